//! Runs a pipeline over a range of a trace, a window of frames at a time so that memory stays bounded.

use crate::ir::frame::{Frame, Span};
use crate::ir::liveness::Neighbours;
use crate::ir::part::Part;
use crate::ir::verify::verify;
use crate::ir::wants::Wants;
use crate::lens::LensMarker;
use crate::lift::range::Lifting;
use crate::lift::suspects::Suspects;
use crate::lower::Lowering;
use crate::lower::pools::Pools;
use crate::outcome::Outcome;
use crate::passes::pass::PassContext;
use crate::passes::{DEDUP, report_traffic};
use crate::pipeline::Pipeline;
use crate::probe::Facts;
use crate::report::Report;
use crate::split::{self, Splitter};
use crate::survey;
use crate::uploads::UploadMarker;
use anyhow::{Context, Result};
use glapi::f;
use reel::marks::Marking;
use reel::{Calls, FrameRange, Reel};
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Instant;

/// Geometry counts as repeating if two frames of one window draw it.
const WINDOW_FRAMES: usize = 128;
const WINDOW_BYTES: usize = 128 << 20;

const VERIFIES: bool = cfg!(debug_assertions);

/// The frames that stay as recorded.
pub type Spared = BTreeSet<u64>;

/// Puts a schedule's marks into the frames.
enum Marker {
    None,
    Split(Box<Splitter>),
    Lens(Box<LensMarker>),
    /// Works on the lowered calls, one frame behind.
    Uploads(Box<UploadMarker>),
}

/// Yields the range's frames, optimised.
pub struct Optimizer<'a> {
    reel: &'a Reel,
    lifting: Lifting<'a>,
    pipeline: Pipeline,
    spared: Spared,
    facts: Rc<Facts>,
    lowering: Lowering,
    marker: Marker,
    ready: VecDeque<Calls>,
    report: Report,
    /// What no transform gets to see, and so all of them leave.
    out_of_reach: Outcome,
}

impl<'a> Optimizer<'a> {
    /// `spared` frames stay as recorded, and `suspects` become barriers. Without facts, the passes that want them leave
    /// every draw.
    pub fn new(
        reel: &'a Reel,
        range: FrameRange,
        pipeline: &Pipeline,
        facts: Rc<Facts>,
        spared: Spared,
        suspects: Suspects,
    ) -> Result<Optimizer<'a>> {
        let marker = match pipeline.marking {
            Some(Marking::Split(split)) => Marker::Split(Splitter::new(split).into()),
            Some(Marking::Lens(lens)) => Marker::Lens(LensMarker::new(lens, pipeline.without_lens.clone()).into()),
            Some(Marking::Uploads(uploads)) => {
                Marker::Uploads(UploadMarker::new(reel, range, uploads, &spared | &suspects.frames)?.into())
            }
            None => Marker::None,
        };
        let mut lifting =
            Lifting::new(reel, range, pipeline.wants().and(if VERIFIES { Wants::GRAPH } else { Wants::NOTHING }));
        lifting.lifter.suspects = suspects;
        let outcomes = pipeline.passes().map(|pass| (pass.entry.name, Outcome::default())).collect();
        Ok(Optimizer {
            reel,
            lifting,
            pipeline: pipeline.clone(),
            spared,
            facts,
            lowering: Lowering::new(reel, range),
            marker,
            ready: VecDeque::new(),
            report: Report { outcomes, named: pipeline.named.clone(), ..Report::default() },
            out_of_reach: Outcome::default(),
        })
    }

    pub fn into_report(mut self) -> Report {
        match &self.marker {
            Marker::Split(splitter) => self.report.outcomes.push((splitter.split.name, splitter.outcome.clone())),
            Marker::Lens(marker) => self.report.outcomes.extend(marker.outcomes()),
            Marker::Uploads(_) | Marker::None => {}
        }
        for (_, outcome) in &mut self.report.outcomes {
            for (&reason, &count) in &self.out_of_reach.left {
                *outcome.left.entry(reason).or_default() += count;
            }
        }
        if let Marker::Uploads(marker) = self.marker {
            self.report.outcomes.push(marker.into_outcome());
        }
        let Pools { uploaded_once, uploaded_per_use, .. } = self.lowering.pools;
        Report { time: self.report.time + self.lifting.time, uploaded_once, uploaded_per_use, ..self.report }
    }

    fn lower(&mut self, frame: &Frame) -> Calls {
        let calls = match &mut self.marker {
            Marker::Split(splitter) => splitter.lower(&mut self.lowering, frame),
            Marker::Lens(marker) => marker.lower(&mut self.lowering, frame),
            Marker::Uploads(_) | Marker::None => self.lowering.frame(frame),
        };
        let state_calls = std::mem::take(&mut self.lowering.state_calls);
        let traffic = [frame.uniforms, std::mem::take(&mut self.lowering.emitter.uniforms)];
        for (pass, (name, outcome)) in self.pipeline.passes().zip(&mut self.report.outcomes) {
            // Lowering drops redundant state for every list, and that gain is shown once.
            if *name == DEDUP.name {
                *outcome.changed.entry("state calls dropped").or_default() +=
                    frame.state_calls.saturating_sub(state_calls);
                *outcome.left.entry("state calls that a draw or barrier needs").or_default() += state_calls;
                *outcome.left.entry("barriers").or_default() += frame.runs.len() as u64;
            }
            report_traffic(pass, outcome, traffic);
        }
        calls
    }

    fn count_draws_in_barriers(&mut self, frame: &Frame) {
        let reason = if self.lifting.lifter.suspects.frames.contains(&frame.number) {
            "draws that stay as recorded, in frames whose picture changed otherwise"
        } else {
            "draws that glreel cannot look into, such as some display lists"
        };
        let calls = frame.runs.iter().flat_map(|run| &run.barrier).flat_map(Span::iter);
        for _ in calls.filter(|call| call.func.work.draws_geometry()) {
            self.out_of_reach.tally(Err(reason));
        }
    }

    fn optimise_window(&mut self) -> Result<()> {
        self.lifting.lifter.forget_meshes();
        let (mut recorded, mut frames, mut bytes) = (Vec::new(), Vec::new(), 0);
        // Windows are of about equal length, since a short last one would not show what repeats.
        let remaining =
            (self.lifting.range.last + 1).saturating_sub(self.lifting.next.max(self.lifting.range.first)) as usize;
        while recorded.len() < remaining.div_ceil(remaining.div_ceil(WINDOW_FRAMES).max(1))
            && (recorded.len() < 2 || bytes + self.lifting.lifter.mesh_bytes < WINDOW_BYTES)
        {
            let Some((calls, frame)) = self.lifting.next().transpose()? else { break };
            bytes += calls.bytes();
            recorded.push((frame.number, self.lifting.lifter.context(), calls));
            if self.spared.contains(&frame.number) {
                self.out_of_reach.tally(Err("frames with no picture to check a change against"));
            } else if !self.pipeline.is_empty() {
                self.count_draws_in_barriers(&frame);
                frames.push(frame);
            }
        }

        let start = Instant::now();
        if self.pipeline.wants().has(Wants::PROBE) {
            frames.iter_mut().try_for_each(|frame| self.facts.attach(frame))?;
        }
        if self.pipeline.wants().has(Wants::LIVENESS) {
            frames.iter_mut().for_each(|frame| self.facts.overwrites.borrow().attach(frame));
        }
        let is_whole_range = frames.len() as u64 == self.lifting.range.count();
        let before = Vec::from_iter(self.lifting.lead_in.drain(..).filter(|_| is_whole_range));
        let seen_after = |frame: u64, asked: &[Part]| self.facts.later.borrow().seen_after(self.reel, frame, asked);
        let neighbours = Neighbours { before: &before, seen_after: &seen_after };
        let pass_context =
            PassContext { list: self.pipeline.list(), unlinked: &self.lifting.lifter.suspects.unlinked, neighbours };
        let middle = frames.iter().position(|frame| frame.number == self.lifting.range.middle());
        let mut prints = middle.map(|middle| survey::fingerprints(&frames[middle]));
        for (pass, (_, outcome)) in self.pipeline.passes().zip(&mut self.report.outcomes) {
            (pass.run)(&mut frames, &pass_context, outcome);
            for frame in frames.iter().filter(|_| VERIFIES) {
                verify(frame).with_context(|| format!("{} has broken frame {}", pass.entry.name, frame.number))?;
            }
            outcome.patterns.retain(|pattern| pattern.frame == self.lifting.range.middle());
            if let Some((middle, before)) = middle.zip(prints.take()) {
                outcome.touched = survey::touched(&before, prints.insert(survey::fingerprints(&frames[middle])));
            }
        }
        match &mut self.marker {
            Marker::Split(splitter) => {
                split::prepare(splitter.split, &mut frames);
                splitter.forget_shapes();
            }
            Marker::Lens(marker) => marker.prepare(&mut frames, &pass_context),
            Marker::Uploads(_) | Marker::None => {}
        }
        self.lowering.pools.plan(&frames);
        let mut frames = frames.into_iter().peekable();
        for (number, context, calls) in recorded {
            let mut calls = frames.next_if(|frame| frame.number == number).map_or_else(
                || calls.iter().filter(|call| call.func != f::reelPart).collect(),
                |frame| self.lower(&frame),
            );
            if number == self.lifting.range.last {
                calls = self.lowering.release(calls, context);
            }
            if let Marker::Uploads(marker) = &mut self.marker {
                self.ready.extend(marker.push(Some(calls)));
                if number == self.lifting.range.last {
                    self.ready.extend(marker.push(None));
                }
            } else {
                self.ready.push_back(calls);
            }
        }
        self.report.time += start.elapsed();
        Ok(())
    }
}

impl Iterator for Optimizer<'_> {
    type Item = Result<Calls>;

    fn next(&mut self) -> Option<Result<Calls>> {
        if self.ready.is_empty()
            && let Err(error) = self.optimise_window()
        {
            return Some(Err(error));
        }
        self.ready.pop_front().map(Ok)
    }
}
