//! Tries out how a draw lies over those before it, for the pass that keeps hidden fragments from being shaded.

use super::Probe;
use crate::ir::facts::{Cover, DrawFacts};
use crate::ir::frame::{Draw, Frame, Run};
use anyhow::Result;
use glapi::gl;
use glstate::live::Trial;

/// How far a stretch has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Start,
    /// No draw has changed the depth buffer yet.
    Backdrop,
    /// One has, after a backdrop or with none.
    Scene {
        has_backdrop: bool,
    },
}

/// The places of a draw's counts among those to come.
#[derive(Clone, Copy, Default)]
pub struct CoverTrials {
    on_drawn: Option<usize>,
    on_cleared: Option<usize>,
    translucent: Option<usize>,
}

impl CoverTrials {
    pub fn finish(self, cover: &mut Cover, counts: &[u64]) {
        let found_none = |trial: Option<usize>| trial.is_some_and(|trial| counts[trial] == 0);
        cover.is_all_on_cleared = found_none(self.on_drawn);
        cover.is_all_on_drawn = found_none(self.on_cleared);
        cover.samples_on_cleared = self.on_cleared.map_or(0, |trial| counts[trial]);
        cover.is_opaque_in_front |= found_none(self.translucent);
    }
}

impl Probe<'_> {
    fn trial(&mut self, frame: &Frame, run: &Run, draw: &Draw, trial: Trial) -> Result<Option<usize>> {
        let calls = self.stage(frame, run, draw)?;
        self.driver.count(&calls, trial).map(Some)
    }

    /// Comes before the draw is made.
    pub(super) fn try_cover(
        &mut self,
        (frame, run, draw): (&Frame, &Run, &Draw),
        facts: &mut DrawFacts,
        phase: &mut Phase,
    ) -> Result<CoverTrials> {
        let (setup, mut trials) = (facts.setup, CoverTrials::default());
        if !setup.depth.has_buffer || facts.footprint.is_empty() {
            return Ok(trials);
        }
        *phase = match *phase {
            Phase::Start | Phase::Backdrop if !facts.changes_depth() => Phase::Backdrop,
            Phase::Scene { has_backdrop } => Phase::Scene { has_backdrop },
            before => Phase::Scene { has_backdrop: before == Phase::Backdrop },
        };
        match *phase {
            Phase::Backdrop => trials.on_drawn = self.trial(frame, run, draw, Trial::AtClearDepth(gl::NOTEQUAL))?,
            Phase::Scene { has_backdrop } if has_backdrop || setup.writes_depth && setup.writes_color() => {
                trials.on_cleared = self.trial(frame, run, draw, Trial::AtClearDepth(gl::EQUAL))?
            }
            _ => {}
        }
        let depends_on_alpha = setup.blend.is_some_and(|blend| blend.does_nothing(true) && !blend.does_nothing(false));
        if let Some(sign) =
            setup.depth_sign().filter(|_| setup.writes_depth && setup.has_plain_target && depends_on_alpha)
        {
            // Only a context with fixed function has an alpha test, and a draw can have only one.
            if facts.matrices.is_some() && setup.alpha_test.is_none() {
                let nearer = if sign > 0 { gl::LESS } else { gl::GREATER };
                trials.translucent = self.trial(frame, run, draw, Trial::Translucent(nearer))?;
            } else {
                let (calls, rectangle) = (self.stage(frame, run, draw)?, facts.footprint.rectangle(setup.viewport));
                facts.cover.is_opaque_in_front = !self.driver.is_translucent(&calls, rectangle)?;
            }
        }
        Ok(trials)
    }

    /// Comes after the draw's stretch. Counts a backdrop's samples on the pixels that are still as they were cleared.
    pub(super) fn try_backdrop_again(
        &mut self,
        (frame, run, draw): (&Frame, &Run, &Draw),
        trials: CoverTrials,
    ) -> Result<Option<usize>> {
        if trials.on_drawn.is_some() { self.trial(frame, run, draw, Trial::AtClearDepth(gl::EQUAL)) } else { Ok(None) }
    }
}
