//! Sort-last: cuts the opaque draws into batches, says whose each is, and merges the workers' pictures by depth.

use super::Assign;
use super::shared::SharedState;
use crate::commands::Marked;
use reel::Rectangle;
use reel::marks::{Piece, SplitMark};
use std::ops::Range;

const BATCH_TRIANGLES: u32 = 2048;
const QUEUED_LOTS_A_WORKER: u64 = 8;

/// Batches go in lots, and a lot goes to one worker.
pub struct Dealer {
    assign: Assign,
    workers: u64,
    total: u64,
    /// The weight and the number of the batches so far.
    weight: u64,
    batches: u64,
}

/// The batches of a draw, each with its triangles unless it is all of it.
pub fn batches(piece: &Piece) -> impl Iterator<Item = (Option<Range<u32>>, u64)> {
    let triangles = piece.triangles.as_ref().map_or(0, |triangles| u64::from(triangles.count));
    let count = triangles.div_ceil(BATCH_TRIANGLES.into()).max(1);
    let end = move |batch: u64| (triangles * batch / count) as u32;
    (0..count).map(move |batch| ((count > 1).then(|| end(batch)..end(batch + 1)), piece.weight / count))
}

impl Dealer {
    pub fn new(assign: Assign, workers: usize, parts: &[Marked]) -> Dealer {
        let weight = |marked: &Marked| match marked.mark.split() {
            Some(SplitMark::Draw(piece)) if piece.is_dealt => piece.weight,
            _ => 0,
        };
        Dealer { assign, workers: workers as u64, total: parts.iter().map(weight).sum(), weight: 0, batches: 0 }
    }

    pub fn has_queue(&self) -> bool {
        self.assign == Assign::Queue
    }

    /// The lot of the next batch. Without a queue, that is its worker.
    pub fn lot(&mut self, weight: u64) -> usize {
        let middle = self.weight + weight / 2;
        (self.weight, self.batches) = (self.weight + weight, self.batches + 1);
        (match self.assign {
            Assign::RoundRobin => (self.batches - 1) % self.workers,
            Assign::Runs => middle * self.workers / (self.total + 1),
            Assign::Queue => middle * self.workers * QUEUED_LOTS_A_WORKER / (self.total + 1),
        }) as usize
    }
}

/// Without a branch, so that the compiler does several pixels at once. `flip` has all bits set if greater is nearer.
fn merge_row(colours: &mut [u32], depths: &mut [u32], their_colours: &[u32], their_depths: &[u32], flip: u32) {
    for ((colour, depth), (their_colour, their_depth)) in
        colours.iter_mut().zip(depths).zip(their_colours.iter().zip(their_depths))
    {
        let theirs = u32::from(their_depth ^ flip < *depth ^ flip).wrapping_neg();
        *colour = their_colour & theirs | *colour & !theirs;
        *depth = their_depth & theirs | *depth & !theirs;
    }
}

/// Merges the others' pixels in a worker's strip into its own. Where depths are equal its own stay, since only it has
/// what was drawn there before.
///
/// # Safety
/// The strip spans the picture, lies within the layers, and is this worker's alone until the next barrier.
pub unsafe fn merge(
    shared: &SharedState,
    (worker, workers): (usize, usize),
    Rectangle { bottom, right: width, top, .. }: Rectangle,
    sign: i8,
) {
    let (start, length) = ((bottom * width) as usize, ((top - bottom) * width) as usize);
    // SAFETY: the caller's.
    let strip = |layer: *mut u32| unsafe { std::slice::from_raw_parts_mut(layer.add(start), length) };
    let strips = |worker| shared.layers_of(worker).map(strip);
    let [colours, depths] = strips(worker);
    for [their_colours, their_depths] in (0..workers).filter(|&other| other != worker).map(strips) {
        merge_row(colours, depths, their_colours, their_depths, if sign < 0 { u32::MAX } else { 0 });
    }
}
