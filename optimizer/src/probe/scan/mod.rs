//! Replays the whole play without drawing it, and looks at some frames, the witnesses, for what moves and what is
//! translucent. Uniforms take no driver to see, so they are followed through every frame of play.

mod alpha;
mod motion;
mod undrawn;
mod witnesses;

pub(crate) use undrawn::Undrawn;
pub use witnesses::seconds;

use super::premises::Premises;
use super::{Facts, Probe, keys};
use crate::ir::facts::{DrawFacts, UNPROBED};
use crate::ir::frame::{Draw, Frame, Run, Span, Step};
use crate::ir::variety::Variety;
use crate::ir::wants::Wants;
use crate::lift::Lifter;
use crate::lower::Lowering;
use alpha::Alphas;
use anyhow::Result;
use glapi::{Class, Effect, f};
use glstate::live::Driver;
use motion::Motions;
use reel::{Call, Calls, FrameRange, Index, Reel};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use witnesses::{Role, Witnesses};

struct Scan<'a> {
    probe: Probe<'a>,
    undrawn: Undrawn,
    alphas: Alphas,
    motions: Motions,
    programs: keys::Programs,
    uniforms: FxHashMap<u64, Variety>,
}

impl Scan<'_> {
    fn emit_undrawn<'a>(&mut self, calls: impl Iterator<Item = Call<'a>>) {
        self.undrawn.copy(calls, &mut self.probe.lowering.emitter.out);
    }

    fn examine(&mut self, frame: &Frame, run: &Run, draw: &Draw) -> Result<DrawFacts> {
        let mut facts = self.probe.describe(frame, run, draw)?;
        let trial = self.alphas.trial_for(draw, &facts);
        if trial.is_some() || self.motions.needs_footprint(draw) {
            self.probe.locate(frame, run, draw, &mut facts)?;
        }
        if let Some(trial) = trial.filter(|_| !facts.footprint.is_empty()) {
            let (calls, rectangle) =
                (self.probe.stage(frame, run, draw)?, facts.footprint.rectangle(facts.setup.viewport));
            self.alphas.note(trial, rectangle, self.probe.driver.is_translucent(&calls, rectangle)?);
        }
        Ok(facts)
    }

    /// Returns the draw's facts, unless it is one that may not be probed.
    fn draw(&mut self, frame: &Frame, run: &Run, draw: &Draw) -> Result<Option<DrawFacts>> {
        let is_open = draw.facts().err() == Some(UNPROBED);
        let facts = if is_open { Some(self.examine(frame, run, draw)?) } else { None };
        let calls = self.probe.lowering.stage(frame, run, draw);
        if self.alphas.needs_pixels_of(draw) {
            self.probe.lowering.emitter.out.extend(calls.iter());
        } else {
            self.emit_undrawn(calls.iter());
        }
        Ok(facts)
    }

    fn observe_uniforms(&mut self, frame: &Frame) {
        for (_, draw) in frame.draws() {
            if let Some(program) = self.programs.key(draw) {
                self.uniforms.entry(program).or_default().observe(draw);
            }
        }
    }

    fn witness(&mut self, frame: &Frame) -> Result<()> {
        self.observe_uniforms(frame);
        self.probe.lowering.pools.plan(std::slice::from_ref(frame));
        let mut found = Vec::new();
        for run in &frame.runs {
            self.probe.lowering.emitter.start(run);
            let found_before = found.len();
            for step in &run.steps {
                match step {
                    Step::Draw(draw) => found.extend(self.draw(frame, run, draw)?.map(|facts| (&**draw, facts))),
                    Step::Upload(_) => self.probe.lowering.step(frame, run, step),
                    Step::Idle { .. } => {}
                }
            }
            if found.len() > found_before {
                // The trials' objects have to go while their context is current.
                self.probe.driver.counts()?;
            }
            self.probe.lowering.emitter.finish(run);
            self.emit_undrawn(run.barrier.iter().flat_map(Span::iter));
        }
        keys::number_objects(&mut found);
        self.motions.witness(frame.number, found);
        Ok(())
    }
}

fn uploads_texture(calls: &Calls) -> bool {
    calls.iter().any(|call| call.func.effect == Effect::Upload && call.func.work.writes_to(Class::Texture))
}

/// The frames that a scan replays. `None` if there are none.
pub fn range(index: &Index) -> Option<FrameRange> {
    index.frames_of_play().last().map(|&last| FrameRange { first: 0, last })
}

/// `driver` stands before the trace's first frame. `range` is that of [`range`].
pub fn run(reel: &Reel, range: FrameRange, driver: &mut dyn Driver) -> Result<Premises> {
    let (mut witnesses, mut lifter) = (Witnesses::of(&reel.index), Lifter::default());
    let probe = Probe { driver, wants: Wants::PLACE, lowering: Lowering::new(reel, range), facts: Facts::default() };
    let alphas = Alphas::new(witnesses.planned());
    let (undrawn, motions, programs, uniforms) = Default::default();
    let (mut scan, mut has_programs) = (Scan { probe, undrawn, alphas, motions, programs, uniforms }, false);
    for (number, calls) in range.iter().zip(reel.frames(range)) {
        let calls = calls?;
        has_programs = has_programs || calls.iter().any(|call| call.func.canonical == f::glLinkProgram);
        match witnesses.role(number, || uploads_texture(&calls)) {
            Some(role) => {
                lifter.wants = Wants::PLACE.and(Wants::GRAPH);
                scan.alphas.start_frame(number, role == Role::AfterUpload);
                scan.witness(&lifter.lift(number, &Rc::new(calls)))?;
                lifter.forget_meshes();
            }
            None => {
                let calls = Rc::new(scan.undrawn.without_vertices(&calls));
                lifter.wants = Wants::GRAPH;
                if has_programs && witnesses.is_play(number) {
                    scan.observe_uniforms(&lifter.lift(number, &calls));
                } else {
                    lifter.follow(number, &calls);
                }
                scan.emit_undrawn(calls.iter());
            }
        }
        scan.probe.flush()?;
    }
    Ok(Premises {
        witnesses: witnesses.taken,
        frames: witnesses.frames_of_play(),
        meshes: scan.motions.finish(),
        translucent: scan.alphas.translucent,
        uniforms: scan.uniforms.into_iter().map(|(program, variety)| (program, Rc::new(variety))).collect(),
    })
}
