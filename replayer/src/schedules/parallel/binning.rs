//! Sort-middle's first stage: each worker transforms its share of the positions and notes each triangle's tiles.
//! A tile then draws its own triangles from the shared index buffer, in their order.

use super::shared::MOST_TRIANGLES;
use super::sync::WorkerSync;
use crate::commands::Marked;
use driver::{Live, gl};
use glam::{Mat4, Vec4, Vec4Swizzles};
use glapi::gl;
use reel::marks::{Piece, SplitMark, Triangles};
use reel::{Rectangle, Size};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Pixels by which the driver's position of a vertex may differ from ours.
const MARGIN: f32 = 1.5;
/// Drawing this many of another tile's triangles costs less than starting a new run.
const GAP: u32 = 8;

#[derive(Default)]
pub struct Bins {
    /// For each part of the frame that is binned, where its triangles are in the shared memory.
    places: Vec<Option<Range<usize>>>,
    /// For each column, then each row, from one before the screen to one after: the tiles that start before its
    /// end, and those that end after its start.
    reach: [Vec<[u64; 2]>; 2],
    /// For each vertex, the tiles that it is not wholly to the left of, to the right of, below and above.
    vertices: Vec<[u64; 4]>,
}

/// Triangles that follow each other in a draw.
#[derive(Default)]
pub struct Runs {
    runs: Vec<Range<u32>>,
    counts: Vec<u32>,
    firsts: Vec<u32>,
    offsets: Vec<u64>,
}

fn binnable(part: &SplitMark, tiles: &[Rectangle]) -> Option<(Mat4, usize)> {
    let SplitMark::Draw(Piece { bounds, triangles: Some(triangles), .. }) = part else { return None };
    tiles.iter().filter(|&&tile| tile.overlap(*bounds).is_some()).nth(1)?;
    Some((Mat4::from_cols_array(triangles.to_window.as_ref()?), triangles.count as usize))
}

impl Bins {
    fn survey(&mut self, tiles: &[Rectangle], size: Size) {
        for (axis, reach) in self.reach.iter_mut().enumerate() {
            let those = |test: &dyn Fn(&Rectangle) -> bool| {
                (0..).zip(tiles).map(|(bit, tile)| u64::from(test(tile)) << bit).sum()
            };
            reach.clear();
            reach.extend((-1..=[size.width, size.height][axis] as i32).map(|at| {
                [those(&|tile| [tile.left, tile.bottom][axis] <= at), those(&|tile| [tile.right, tile.top][axis] > at)]
            }));
        }
    }

    fn transform(&mut self, matrix: Mat4, positions: &[u8]) {
        let [columns, rows] = &self.reach;
        let at = |reach: &[[u64; 2]], pixel: f32| reach[((pixel + 1.0) as usize).min(reach.len() - 1)];
        self.vertices.clear();
        self.vertices.extend(positions.as_chunks::<16>().0.iter().map(|bytes| {
            let place =
                matrix * Vec4::from_array(std::array::from_fn(|part| f32::from_le_bytes(bytes.as_chunks().0[part])));
            // What is behind the eye can land anywhere.
            if place.w <= 0.0 || !place.is_finite() {
                return [u64::MAX; 4];
            }
            let [low, high] = [-MARGIN, MARGIN].map(|margin| place.xy() / place.w + margin);
            [at(columns, high.x)[0], at(columns, low.x)[1], at(rows, high.y)[0], at(rows, low.y)[1]]
        }));
    }

    /// Bins this worker's share of a render pass, or else of the window. Returns whether that has anything to bin, and so
    /// whether to wait for the others.
    pub fn fill(
        &mut self,
        sync: &WorkerSync,
        parts: &[Marked],
        pass: Option<usize>,
        tiles: &[Rectangle],
        size: Size,
    ) -> bool {
        let (first, mut total) = (if pass.is_some() { MOST_TRIANGLES } else { 0 }, 0);
        let is_ours = |part: &&SplitMark| matches!(part, SplitMark::Draw(piece) if piece.pass == pass);
        self.places.clear();
        self.places.extend(parts.iter().map(|marked| {
            let (_, count) = binnable(marked.mark.split().filter(is_ours)?, tiles)
                .filter(|(_, count)| total + count <= MOST_TRIANGLES)?;
            total += count;
            Some(first + total - count..first + total)
        }));
        if total == 0 {
            return false;
        }
        self.survey(tiles, size);
        let share = first + total * sync.index / sync.size..first + total * (sync.index + 1) / sync.size;
        for (index, marked) in parts.iter().enumerate() {
            let (Some(place), Some(part @ SplitMark::Draw(Piece { triangles: Some(triangles), .. }))) =
                (self.places[index].clone(), marked.mark.split())
            else {
                continue;
            };
            let ours = place.start.max(share.start)..place.end.min(share.end);
            let Some((matrix, _)) = binnable(part, tiles).filter(|_| !ours.is_empty()) else { continue };
            self.transform(matrix, &triangles.positions);
            let corners = triangles.corners.as_chunks::<12>().0.iter().skip(ours.start - place.start);
            for (bin, corners) in sync.shared.bins()[ours].iter().zip(corners) {
                let [a, b, c] =
                    [0, 1, 2].map(|at| &self.vertices[u32::from_le_bytes(corners.as_chunks().0[at]) as usize]);
                bin.store((0..4).fold(u64::MAX, |tiles, side| tiles & (a[side] | b[side] | c[side])), Relaxed);
            }
        }
        true
    }

    pub fn place(&self, part: usize) -> Option<Range<usize>> {
        self.places.get(part)?.clone()
    }
}

impl Runs {
    pub fn of_tile(&mut self, bins: &[AtomicU64], tile: usize) {
        self.runs.clear();
        for (triangle, _) in (0..).zip(bins).filter(|(_, bin)| bin.load(Relaxed) >> tile & 1 == 1) {
            match self.runs.last_mut() {
                Some(run) if run.end + GAP >= triangle => run.end = triangle + 1,
                _ => self.runs.push(triangle..triangle + 1),
            }
        }
    }

    pub fn set(&mut self, runs: impl Iterator<Item = Range<u32>>) {
        self.runs.clear();
        self.runs.extend(runs);
    }

    /// The state has to be that of the whole draw.
    pub fn draw(&mut self, live: &Live, triangles: &Triangles) {
        let Runs { runs, counts, firsts, offsets } = self;
        counts.splice(.., runs.iter().map(|run| 3 * (run.end - run.start)));
        firsts.splice(.., runs.iter().map(|run| triangles.start as u32 + 3 * run.start));
        offsets.splice(.., runs.iter().map(|run| triangles.start + 12 * u64::from(run.start)));
        let (mode, ty) = (gl::TRIANGLES, gl::UNSIGNED_INT);
        // SAFETY: each run is a part of a draw from buffers, and the lists are equally long.
        unsafe {
            match (triangles.is_indexed, live.version.es) {
                _ if runs.is_empty() => {}
                (true, false) => {
                    _ = gl!(live, glMultiDrawElements(mode, counts.as_ptr(), ty, offsets.as_ptr(), runs.len()))
                }
                (false, false) => _ = gl!(live, glMultiDrawArrays(mode, firsts.as_ptr(), counts.as_ptr(), runs.len())),
                (true, true) => {
                    (0..runs.len()).for_each(|at| _ = gl!(live, glDrawElements(mode, counts[at], ty, offsets[at])))
                }
                (false, true) => {
                    (0..runs.len()).for_each(|at| _ = gl!(live, glDrawArrays(mode, firsts[at], counts[at])))
                }
            }
        }
    }
}
