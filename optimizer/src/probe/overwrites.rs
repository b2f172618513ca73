//! Finds the draws that replace every pixel of their viewport, as those of post-processing do. Such a draw gives one
//! fragment for each pixel, from triangles that do not overlap.

use super::{Facts, Probe};
use crate::ir::effects::Role;
use crate::ir::frame::{Draw, Frame, Run, Step};
use crate::ir::part::{Axis, Part};
use crate::ir::wants::Wants;
use crate::lift::range::Lifting;
use crate::lower::Lowering;
use anyhow::Result;
use glam::{Vec2, Vec4, Vec4Swizzles};
use glapi::gl;
use glstate::live::{Driver, Trial};
use reel::{FrameRange, Reel};
use rustc_hash::{FxHashMap, FxHashSet};

/// Each try waits for the driver. After so many in vain, a frame's other draws with that program and target are sprites.
const MOST_MISSES: u32 = 4;

/// By frame, call and place among that call's draws.
#[derive(Default)]
pub struct Overwrites(FxHashSet<(u64, usize, u32)>);

impl Overwrites {
    pub(crate) fn attach(&self, frame: &mut Frame) {
        let number = frame.number;
        for draw in frame.draws_mut().filter(|draw| self.0.contains(&(number, draw.origin, draw.nth))) {
            let effects = draw.access.as_mut().and_then(|access| std::rc::Rc::make_mut(access).effects.as_mut());
            let writes =
                effects.filter(|effects| effects.is_opaque).into_iter().flat_map(|effects| &mut effects.writes);
            writes.for_each(|write| write.replaces = write.buffer == gl::COLOR_BUFFER_BIT);
        }
    }
}

/// The pixels that it would replace.
fn candidate(run: &Run, draw: &Draw) -> Option<Part> {
    let effects = draw.access.as_ref()?.effects.as_ref()?;
    let colour = effects.writes.iter().find(|write| write.buffer == gl::COLOR_BUFFER_BIT)?;
    // GLES only says whether any sample passed.
    (effects.is_opaque && effects.role == Role::Removable && run.version.at_least(30, 0)).then_some(colour.part)
}

/// One triangle, or two that lie on either side of an edge that they share.
fn are_apart(corners: &[Vec4]) -> bool {
    let flat = Vec::from_iter(corners.iter().map(|corner| corner.xy() / corner.w));
    let side = |from: Vec2, to: Vec2, point: Vec2| (to - from).perp_dot(point - from);
    match flat.as_chunks::<3>().0 {
        [_] => true,
        [first, second] if corners.iter().all(|corner| corner.w > 0.0) => (0..3).any(|at| {
            let [from, to, own] = [0, 1, 2].map(|step| first[(at + step) % 3]);
            let other = second.iter().find(|&&corner| corner != from && corner != to);
            let is_shared = second.contains(&from) && second.contains(&to);
            is_shared && other.is_some_and(|&other| side(from, to, own) * side(from, to, other) < 0.0)
        }),
        _ => false,
    }
}

impl Probe<'_> {
    /// Makes the draw.
    fn overwrites(&mut self, frame: &Frame, run: &Run, draw: &Draw, pixels: Part) -> Result<bool> {
        let calls = self.stage(frame, run, draw)?;
        let ticket = self.driver.count(&calls, Trial::Real)?;
        if self.driver.counts()?[ticket] as i64 != pixels.length(Axis::X) * pixels.length(Axis::Y) {
            return Ok(false);
        }
        let facts = self.describe(frame, run, draw)?;
        let corners = self.corners(frame, run, draw, &facts, gl::TRIANGLES)?;
        self.driver.counts()?;
        Ok(corners.is_some_and(|corners| are_apart(&corners)))
    }
}

/// `driver` stands before the range's first frame, and is left after its last.
pub fn run(reel: &Reel, range: FrameRange, driver: &mut dyn Driver) -> Result<Overwrites> {
    let (mut lifting, lowering) = (Lifting::new(reel, range, Wants::LIVENESS), Lowering::new(reel, range));
    let (mut probe, mut found) =
        (Probe { driver, wants: Wants::PLACE, lowering, facts: Facts::default() }, Overwrites::default());
    while let Some((_, frame)) = lifting.next().transpose()? {
        probe.lowering.pools.plan(std::slice::from_ref(&frame));
        let mut misses = FxHashMap::<(u32, Part), u32>::default();
        for run in &frame.runs {
            probe.lowering.emitter.start(run);
            for step in run.steps.iter().filter(|step| !matches!(step, Step::Idle { .. })) {
                let tried =
                    step.draw().and_then(|draw| Some((draw, (draw.state.selectors.program, candidate(run, draw)?))));
                match tried.filter(|(_, key)| misses.get(key).is_none_or(|&misses| misses < MOST_MISSES)) {
                    Some((draw, (_, pixels))) if probe.overwrites(&frame, run, draw, pixels)? => {
                        found.0.insert((frame.number, draw.origin, draw.nth));
                    }
                    Some((_, key)) => *misses.entry(key).or_default() += 1,
                    None => probe.lowering.step(&frame, run, step),
                }
            }
            probe.lowering.emitter.finish(run);
            probe.lowering.emitter.spans(&run.barrier);
        }
        let calls = std::mem::take(&mut probe.lowering.emitter.out);
        let is_last = frame.number == range.last;
        probe.driver.run(&if is_last { probe.lowering.release(calls, lifting.lifter.context()) } else { calls })?;
        lifting.lifter.forget_meshes();
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quad_that_is_folded_over_has_as_many_fragments_and_covers_less() {
        let square = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|[x, y]| Vec4::new(x, y, 0.0, 1.0));
        let apart = |order: [usize; 6]| are_apart(&order.map(|corner| square[corner]));
        assert!(apart([0, 1, 2, 0, 2, 3]) && apart([0, 1, 3, 3, 1, 2]));
        assert!(!apart([0, 1, 2, 2, 1, 3]) && !apart([0, 1, 2, 0, 1, 2]));
    }
}
