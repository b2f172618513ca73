//! Frames of draws to calls.

use crate::emit::Emitter;
use crate::form::{Draw, Frame, Geometry, Run, Source, Span, Step};
use crate::pools::Pools;
use crate::state::Owner;
use reel::Calls;

impl Emitter {
    pub fn spans<'a>(&mut self, spans: impl IntoIterator<Item = &'a Span>) {
        self.out.extend(spans.into_iter().flat_map(Span::iter));
    }

    pub fn start(&mut self, run: &Run) {
        self.real = run.start.clone();
        self.objects = run.objects.iter().map(|(owner, start, _)| (*owner, start.clone())).collect();
    }

    /// Sets the state that a step needs, apart from the shared buffers.
    pub fn prepare(&mut self, step: &Step) {
        let arrays = match step {
            Step::Idle { .. } => None,
            Step::Upload(upload) => {
                upload.through.is_none().then(|| self.array_buffer(upload.buffer));
                upload.through.as_ref().map(|(name, block)| (*name, block))
            }
            Step::Draw(draw) => {
                let Draw { state, uniforms, geometry, .. } = &**draw;
                self.visible(state);
                self.object(Owner::Program(state.selectors.program), uniforms);
                match geometry {
                    Geometry::Shared { .. } => None,
                    Geometry::Recorded(recorded) => match &recorded.source {
                        Source::Arrays(block) => Some((state.selectors.vertex_array, block)),
                        Source::Immediate { leaves, .. } => {
                            leaves.iter().for_each(|setting| self.real.current.apply(setting));
                            None
                        }
                    },
                }
            }
        };
        if let Some((name, block)) = arrays {
            self.vertex_array(name);
            self.object(Owner::VertexArray(name), block);
        }
    }

    /// Sets the state that the run's barrier, and all that follows it, counts on.
    pub fn finish(&mut self, run: &Run) {
        run.objects.iter().for_each(|(owner, _, end)| self.object(*owner, end));
        self.everything(&run.end);
    }
}

/// The frame's calls, and how many of them set state.
pub fn lower(frame: &Frame, pools: &mut Pools) -> (Calls, u64) {
    let (mut emitter, mut state_calls) = (Emitter::default(), 0);
    let mut counted = |emitter: &mut Emitter, work: &dyn Fn(&mut Emitter)| {
        let before = emitter.out.len();
        work(emitter);
        state_calls += (emitter.out.len() - before) as u64;
    };
    for run in &frame.runs {
        emitter.start(run);
        for step in &run.steps {
            counted(&mut emitter, &|emitter| emitter.prepare(step));
            match step {
                Step::Idle { span, .. } => emitter.spans([span]),
                Step::Upload(upload) => emitter.spans([&upload.span]),
                Step::Draw(draw) => match &draw.geometry {
                    Geometry::Recorded(recorded) => emitter.spans(&recorded.calls),
                    Geometry::Shared { mode, meshes } => pools.draw(&mut emitter, frame, run.context, *mode, meshes),
                },
            }
        }
        counted(&mut emitter, &|emitter| emitter.finish(run));
        emitter.spans(&run.barrier);
    }
    (emitter.out, state_calls)
}
