//! Lowers a frame for several workers. Each has a context of its own and makes every call that sets state, so
//! they differ only in what they draw. The window is split from the last call that reads it on, and gathered when the
//! frame ends. A render pass to a framebuffer object is split by itself, and exchanged when it ends.

pub(crate) mod hazards;
mod offscreen;
mod piece;
mod plan;
mod planes;

pub(crate) use piece::{bounds, placement};
pub(crate) use plan::{Place, can_repeat_all, weight};

use crate::ir::frame::{Draw, Frame, Geometry, Run, Span, Step};
use crate::ir::mesh::list_mode;
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::lower::Lowering;
use crate::lower::emit::Emitter;
use crate::outcome::Outcome;
use crate::passes::order::gather;
use glapi::{Effect, f, gl};
use offscreen::{SharedPass, offscreen_passes};
use piece::{FEWEST_TO_BIN, Shapes};
use plan::{Plan, dealable, divisible};
use reel::marks::{Mark, Piece, Split, SplitMark, Triangles};
use reel::{Call, Calls};

pub(crate) fn wants(split: Split) -> Wants {
    Wants::GRAPH.and(if split.bins { Wants::PLACEMENT } else { Wants::PLACE })
}

/// Comes after the passes. It makes lists of long strips and fans, and brings together what can be dealt out.
pub(crate) fn prepare(split: Split, frames: &mut [Frame]) {
    for draw in frames.iter_mut().flat_map(Frame::draws_mut).filter(|_| split.bins || split.deals) {
        let Geometry::Shared { mode, meshes } = &draw.geometry else { continue };
        let is_long = meshes.iter().map(|mesh| mesh.list_len(gl::TRIANGLES)).sum::<usize>() >= 3 * FEWEST_TO_BIN;
        if list_mode(*mode) == Some(gl::TRIANGLES) && is_long && draw.may_become_list(*mode).is_ok() {
            draw.share(gl::TRIANGLES, meshes.clone());
        }
    }
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs).filter(|_| split.deals) {
        run.stretches(|draws| {
            let keys = draws.iter().map(|draw| dealable(draw).map(|_| (u64::MAX, ()))).collect();
            *draws = gather(std::mem::take(draws), keys).into_iter().flatten().map(|(draw, _)| draw).collect();
        });
    }
}

pub(crate) struct Splitter {
    pub split: Split,
    pub outcome: Outcome,
    shapes: Shapes,
    out: Calls,
}

impl Splitter {
    pub fn new(split: Split) -> Splitter {
        Splitter { split, outcome: Outcome::default(), shapes: Shapes::default(), out: Calls::default() }
    }

    pub fn forget_shapes(&mut self) {
        self.shapes.clear();
    }

    fn add<'a>(&mut self, part: SplitMark, calls: impl Iterator<Item = Call<'a>>) {
        Mark::Split(part).write(&mut self.out);
        // Workers act on these marks unchecked, so none may come from a file.
        self.out.extend(calls.filter(|call| call.func != f::reelPart));
    }

    /// Takes what has been emitted since the last time.
    fn add_state(&mut self, emitter: &mut Emitter) {
        let calls = std::mem::take(&mut emitter.out);
        if !calls.is_empty() {
            self.add(SplitMark::State { scissors: calls.iter().any(hazards::scissors) }, calls.iter());
        }
    }

    /// `pass` is the draw's, if that goes to a framebuffer object.
    fn add_draw(
        &mut self,
        emitter: &mut Emitter,
        (place, draw, calls): (Place, &Draw, &Calls),
        plan: Option<&Plan>,
        pass: Option<&Result<SharedPass, Reason>>,
    ) {
        let number = match pass {
            Some(pass) => pass.as_ref().map(|pass| Some(pass.mark.number)).map_err(|reason| *reason),
            None if plan.is_some_and(|plan| plan.start <= place.0) => Ok(None),
            None if self.split.repeats => {
                Err("draws before a call that reads the window, or that cannot be made twice")
            }
            None => Err("draws before a call that reads the window"),
        };
        let Some((facts, pass)) = self.outcome.unless_left(divisible(draw).and_then(|facts| Ok((facts, number?))))
        else {
            self.add_state(emitter);
            return self.add(SplitMark::Serial, calls.iter());
        };
        emitter.out.extend(calls.iter().filter(|call| call.func == f::reelClientMemory));
        self.add_state(emitter);
        let dealt =
            plan.and_then(|plan| plan.dealt.as_ref()).filter(|dealt| (dealt.first..=dealt.last).contains(&place));
        let piece = piece::piece(draw, facts, calls, self.split.bins.then_some(&mut self.shapes));
        let piece = Piece { pass, is_dealt: dealt.is_some() && !facts.footprint.is_empty(), ..piece };
        self.outcome.tally(Ok(match &piece.triangles {
            _ if !self.split.sorts => "draws that go to every tile",
            _ if facts.footprint.is_empty() => "draws off screen",
            _ if piece.is_dealt => "draws dealt out",
            Some(Triangles { to_window: Some(_), .. }) => "draws whose triangles can be binned",
            _ => "draws that go whole to the tiles that they touch",
        }));
        self.add(SplitMark::Draw(piece), calls.iter().filter(|call| call.func != f::reelClientMemory));
        if let Some(dealt) = dealt.filter(|dealt| dealt.last == place) {
            Mark::Split(SplitMark::Merge { sign: dealt.sign, is_last: dealt.is_last }).write(&mut self.out);
        }
    }

    fn add_barrier(&mut self, run: &Run, open: Option<&SharedPass>) {
        let (calls, is_scissored) =
            (Vec::from_iter(run.barrier.iter().flat_map(Span::iter)), hazards::tests_scissor(run));
        let is_clear = |call: &Call| call.func.effect == Effect::Clear;
        let mut clears = run.operations.iter().filter(|operation| operation.func.effect == Effect::Clear);
        // A display list can hold clears, which are then operations without calls, or calls without operations.
        let has_list = calls.iter().any(|call| call.func.work.draws.is_some() || call.func == f::glNewList);
        let is_paired = !has_list && clears.clone().count() == calls.iter().filter(|call| is_clear(call)).count();
        let part = match (hazards::repeatable(run), open) {
            (Some(_), _) => SplitMark::State { scissors: true },
            (None, None) if hazards::only_clears_window(run) => SplitMark::Clear { is_scissored: false },
            (None, Some(pass)) if is_paired => {
                for some in calls.chunk_by(|a, b| !is_clear(a) && !is_clear(b)) {
                    let is_confined = is_clear(&some[0]) && clears.next().is_some_and(|clear| pass.confines(clear));
                    let part = if is_confined { SplitMark::Clear { is_scissored } } else { SplitMark::Serial };
                    self.add(part, some.iter().copied());
                }
                return;
            }
            (None, _) => SplitMark::Serial,
        };
        self.add(part, calls.into_iter());
    }

    fn open<'a>(&mut self, open: &mut Option<&'a SharedPass>, pass: &'a SharedPass) {
        if open.replace(pass).is_none() {
            Mark::Split(SplitMark::Open(pass.mark.clone())).write(&mut self.out);
        }
    }

    pub fn lower(&mut self, lowering: &mut Lowering, frame: &Frame) -> Calls {
        let passes = offscreen_passes(frame);
        let (mut passes, mut open) = (passes.iter().peekable(), None);
        let (plan, mut before) = (plan::plan(frame, self.split), Emitter::default());
        for (index, run) in frame.runs.iter().enumerate() {
            lowering.emitter.start(run);
            if let Some(plan) = plan.as_ref().filter(|plan| plan.start == index) {
                if self.split.repeats {
                    lowering.pools.settle(&mut lowering.emitter, frame, run.context);
                    before = lowering.emitter.snapshot();
                }
                self.add_state(&mut lowering.emitter);
                Mark::Split(SplitMark::Split { keeps: plan.keeps }).write(&mut self.out);
            }
            for (at, step) in run.steps.iter().enumerate() {
                let Step::Draw(draw) = step else {
                    lowering.step(frame, run, step);
                    continue;
                };
                let calls = lowering.stage(frame, run, draw);
                let pass = passes.peek().filter(|(places, _)| places.contains(&(index, at))).map(|(_, pass)| pass);
                if let (Some(Ok(pass)), None) = (pass, open) {
                    self.add_state(&mut lowering.emitter);
                    self.open(&mut open, pass);
                }
                self.add_draw(&mut lowering.emitter, ((index, at), draw, &calls), plan.as_ref(), pass);
                if passes.next_if(|(places, _)| *places.end() == (index, at)).is_some() && open.take().is_some() {
                    Mark::Split(SplitMark::Close).write(&mut self.out);
                }
            }
            lowering.counted(|emitter| emitter.finish(run));
            self.add_state(&mut lowering.emitter);
            if let Some(plan) = plan.as_ref().filter(|plan| plan.repeats_until == Some(index)) {
                self.add(
                    SplitMark::Restore,
                    lowering.emitter.calls_back_to(&before, &frame.runs[plan.start..=index]).iter(),
                );
            }
            if let Some((_, Ok(pass))) = passes.peek()
                && pass.cleared_by == Some(index)
            {
                self.open(&mut open, pass);
            }
            self.add_barrier(run, open);
        }
        std::mem::take(&mut self.out)
    }
}
