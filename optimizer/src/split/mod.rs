//! Lowers a frame for several workers. Each has a context of its own and makes every call that sets state, so
//! they differ only in what they draw to the window. Whatever draws elsewhere, and all that comes before the last
//! call that reads the window, every worker does in full.

pub(crate) mod hazards;
mod piece;
mod plan;

pub(crate) use piece::bounds;
pub(crate) use plan::{Place, can_repeat_all, weight};

use crate::ir::frame::{Draw, Frame, Geometry, Span, Step};
use crate::ir::mesh::list_mode;
use crate::ir::wants::Wants;
use crate::lower::Lowering;
use crate::lower::emit::Emitter;
use crate::outcome::Outcome;
use crate::passes::order::gather;
use glapi::{f, gl};
use piece::{FEWEST_TO_BIN, Shapes};
use plan::{Plan, dealable, divisible};
use reel::Calls;
use reel::marks::{Mark, Piece, Split, SplitMark, Triangles};

pub(crate) fn wants(split: Split) -> Wants {
    if split.bins { Wants::PLACEMENT } else { Wants::PLACE }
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

    fn add<'a>(&mut self, part: SplitMark, calls: impl Iterator<Item = reel::Call<'a>>) {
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

    fn add_draw(&mut self, emitter: &mut Emitter, draw: &Draw, calls: &Calls, plan: Option<&Plan>, place: plan::Place) {
        let is_split = plan.is_some_and(|plan| plan.start <= place.0);
        let serial = if self.split.repeats {
            "draws before a call that reads the window, or that cannot be made twice"
        } else {
            "draws before a call that reads the window"
        };
        let Some(facts) = self.outcome.unless_left(
            divisible(draw).and(draw.facts().and_then(|facts| if is_split { Ok(facts) } else { Err(serial) })),
        ) else {
            self.add_state(emitter);
            return self.add(SplitMark::Serial, calls.iter());
        };
        emitter.out.extend(calls.iter().filter(|call| call.func == f::reelClientMemory));
        self.add_state(emitter);
        let dealt =
            plan.and_then(|plan| plan.dealt.as_ref()).filter(|dealt| (dealt.first..=dealt.last).contains(&place));
        let piece = piece::piece(draw, facts, calls, self.split.bins.then_some(&mut self.shapes));
        let piece = Piece { is_dealt: dealt.is_some() && !facts.footprint.is_empty(), ..piece };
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

    pub fn lower(&mut self, lowering: &mut Lowering, frame: &Frame) -> Calls {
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
                self.add_draw(&mut lowering.emitter, draw, &calls, plan.as_ref(), (index, at));
            }
            lowering.counted(|emitter| emitter.finish(run));
            self.add_state(&mut lowering.emitter);
            if let Some(plan) = plan.as_ref().filter(|plan| plan.repeats_until == Some(index)) {
                self.add(
                    SplitMark::Restore,
                    lowering.emitter.calls_back_to(&before, &frame.runs[plan.start..=index]).iter(),
                );
            }
            let part = match hazards::repeatable(run) {
                Some(_) => SplitMark::State { scissors: true },
                None if hazards::only_clears_window(run) => SplitMark::Clear,
                None => SplitMark::Serial,
            };
            self.add(part, run.barrier.iter().flat_map(Span::iter));
        }
        std::mem::take(&mut self.out)
    }
}
