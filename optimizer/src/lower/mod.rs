//! Frames of draws to calls.

pub mod emit;
mod loads;
pub mod pools;

use crate::ir::frame::{Change, Draw, Frame, Geometry, Run, Source, Span, Step, Upload};
use crate::ir::state::Owner;
use crate::lower::emit::Emitter;
use crate::lower::pools::Pools;
use glapi::f;
use glstate::ContextId;
use reel::{Calls, FrameRange, Reel};

impl Emitter {
    pub fn spans<'a>(&mut self, spans: impl IntoIterator<Item = &'a Span>) {
        self.out.extend(spans.into_iter().flat_map(Span::iter));
    }

    pub fn start(&mut self, run: &Run) {
        self.real = run.start.clone();
        self.objects.retain(|owner, _| matches!(owner, Owner::Program(name) if self.own_programs.contains(name)));
        self.objects.extend(run.objects.iter().map(|(owner, start, _)| (*owner, start.clone())));
        self.load(run);
    }

    /// Sets the state that a step needs, apart from the shared buffers.
    pub fn prepare(&mut self, step: &Step) {
        match step {
            Step::Idle { .. } | Step::Upload(Upload { change: Change::Mapped(_), .. }) => {}
            Step::Upload(upload) => match &upload.through {
                Some((name, block)) => self.arrays(*name, block),
                None => self.array_buffer(upload.buffer),
            },
            Step::Draw(draw) => self.prepare_draw(draw),
        }
    }

    fn prepare_draw(&mut self, Draw { state, uniforms, geometry, program, .. }: &Draw) {
        if let Some(program) = program.as_ref().filter(|program| program.is_ours) {
            self.link(program);
        }
        self.visible(state);
        self.object(Owner::Program(state.selectors.program), uniforms);
        match geometry {
            Geometry::Shared { .. } => {}
            Geometry::Recorded(recorded) => match &recorded.source {
                Source::Arrays(block) => self.arrays(state.selectors.vertex_array, block),
                Source::Immediate { leaves, .. } => leaves.iter().for_each(|setting| self.real.current.apply(setting)),
            },
        }
    }

    pub fn snapshot(&self) -> Emitter {
        Emitter { real: self.real.clone(), objects: self.objects.clone(), ..Emitter::default() }
    }

    /// The calls that lead from here back to an earlier snapshot. `ended` are the runs that have ended since.
    pub fn calls_back_to(&self, before: &Emitter, ended: &[Run]) -> Calls {
        let (mut back, mut starts) = (self.snapshot(), before.objects.clone());
        for (owner, start, _) in ended.iter().flat_map(|run| &run.objects) {
            starts.entry(*owner).or_insert_with(|| start.clone());
        }
        for (owner, _, end) in ended.iter().rev().flat_map(|run| &run.objects) {
            back.objects.entry(*owner).or_insert_with(|| end.clone());
        }
        starts.iter().for_each(|(owner, start)| back.object(*owner, start));
        back.everything(&before.real);
        back.out
    }

    /// Sets the state that the run's barrier, and all that follows it, counts on.
    pub fn finish(&mut self, run: &Run) {
        run.objects.iter().for_each(|(owner, _, end)| self.object(*owner, end));
        self.everything(&run.end);
    }
}

/// What lasts from frame to frame: the buffers and programs that the passes have added.
pub struct Lowering {
    pub emitter: Emitter,
    pub pools: Pools,
    /// How many of the calls so far set state.
    pub state_calls: u64,
}

impl Lowering {
    pub fn new(reel: &Reel, range: FrameRange) -> Lowering {
        Lowering {
            emitter: Emitter::default(),
            pools: Pools::new(range.first, reel.header.history.len()),
            state_calls: 0,
        }
    }

    pub fn counted(&mut self, work: impl FnOnce(&mut Emitter)) {
        let before = self.emitter.out.len();
        work(&mut self.emitter);
        self.state_calls += (self.emitter.out.len() - before) as u64;
    }

    /// Emits all that a draw needs, and returns the calls that then make it.
    pub fn stage(&mut self, frame: &Frame, run: &Run, draw: &Draw) -> Calls {
        self.pools.send_groups(&mut self.emitter, run.context, &draw.groups);
        self.counted(|emitter| emitter.prepare_draw(draw));
        match &draw.geometry {
            Geometry::Recorded(recorded) => recorded.calls.iter().flat_map(Span::iter).collect(),
            Geometry::Shared { mode, meshes } => {
                self.pools.draw(&mut self.emitter, frame, run, (*mode, meshes, draw.instances.as_ref()))
            }
        }
    }

    pub fn step(&mut self, frame: &Frame, run: &Run, step: &Step) {
        match step {
            Step::Idle { span, .. } => self.emitter.spans([span]),
            Step::Upload(upload) => {
                self.counted(|emitter| emitter.prepare(step));
                self.emitter.spans([&upload.span]);
            }
            Step::Draw(draw) => {
                let calls = self.stage(frame, run, draw);
                self.emitter.out.extend(calls.iter());
            }
        }
    }

    pub fn frame(&mut self, frame: &Frame) -> Calls {
        for run in &frame.runs {
            self.emitter.start(run);
            run.steps.iter().for_each(|step| self.step(frame, run, step));
            self.counted(|emitter| emitter.finish(run));
            self.emitter.spans(&run.barrier);
        }
        std::mem::take(&mut self.emitter.out)
    }

    /// Adds to the range's last calls those that delete our buffers, so that it can be played again and again.
    pub fn release(&mut self, calls: Calls, context: ContextId) -> Calls {
        let end = calls
            .iter()
            .rposition(|call| !matches!(call.func, f::reelSwap | f::reelChecksum))
            .map_or(0, |last| last + 1);
        let deletions = [self.pools.release(context), self.emitter.loaded.release(context)];
        calls.range(0..end).chain(deletions.iter().flat_map(Calls::iter)).chain(calls.range(end..calls.len())).collect()
    }
}
