//! Parts of textures, renderbuffers, windows and buffers, and sets of them.

use glapi::{Class, gl};
use reel::Rectangle;
use rustc_hash::FxHashMap;

/// A set that would need more parts for one object stays larger than it has to be.
const MOST_PARTS: usize = 64;

/// An object by its recorded name, which an excerpt shares with the trace that it was cut from. A window is a framebuffer
/// with the number of its surface.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Storage(pub Class, pub u32);

#[derive(Clone, Copy)]
pub enum Axis {
    /// For a buffer, its bytes.
    X,
    Y,
    /// Also the face of a cube map. A window's back buffer is layer 0.
    Layer,
    Level,
    /// As in [`PLANES`].
    Plane,
}

pub const PLANES: [u32; 3] = [gl::COLOR_BUFFER_BIT, gl::DEPTH_BUFFER_BIT, gl::STENCIL_BUFFER_BIT];
pub const DEPTH_AND_STENCIL: u32 = gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;

/// A box, with a start and an end on each [`Axis`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Part {
    pub storage: Storage,
    spans: [[i64; 2]; 5],
}

impl Part {
    pub fn whole(storage: Storage) -> Part {
        Part { storage, spans: [[0, i64::MAX]; 5] }
    }

    /// What it has of `length` places from `start` on.
    pub fn cut(mut self, axis: Axis, start: i64, length: i64) -> Part {
        let [low, high] = self.spans[axis as usize];
        self.spans[axis as usize] = [low.max(start), high.min(start.saturating_add(length))];
        self
    }

    pub fn within(self, area: Rectangle) -> Part {
        self.cut(Axis::X, area.left.into(), area.width().into()).cut(Axis::Y, area.bottom.into(), area.height().into())
    }

    /// One part for each of the buffers in `mask`, with its bit.
    pub fn planes(self, mask: u32) -> impl Iterator<Item = (u32, Part)> {
        let planes = (0..).zip(PLANES).filter(move |(_, bit)| mask & bit != 0);
        planes.map(move |(plane, bit)| (bit, self.cut(Axis::Plane, plane, 1)))
    }

    pub fn length(&self, axis: Axis) -> i64 {
        self.spans[axis as usize][1].saturating_sub(self.spans[axis as usize][0]).max(0)
    }

    pub fn is_empty(&self) -> bool {
        self.spans.iter().any(|[start, end]| start >= end)
    }

    fn on_every_axis(&self, other: &Part, holds: fn([i64; 2], [i64; 2]) -> bool) -> bool {
        let (a, b) = (&self.spans, &other.spans);
        holds(a[0], b[0])
            && holds(a[1], b[1])
            && holds(a[2], b[2])
            && holds(a[3], b[3])
            && holds(a[4], b[4])
            && self.storage == other.storage
    }

    pub fn overlaps(&self, other: &Part) -> bool {
        self.on_every_axis(other, |a, b| a[0] < b[1] && b[0] < a[1])
    }

    pub fn contains(&self, other: &Part) -> bool {
        self.on_every_axis(other, |a, b| a[0] <= b[0] && b[1] <= a[1])
    }

    /// The smallest part that contains both.
    pub fn around(mut self, other: &Part) -> Part {
        for (ours, theirs) in self.spans.iter_mut().zip(other.spans) {
            *ours = [ours[0].min(theirs[0]), ours[1].max(theirs[1])];
        }
        self
    }

    /// Appends the boxes that are left of it around `hole`.
    fn push_without(mut self, hole: &Part, rest: &mut Vec<Part>) {
        if !self.overlaps(hole) {
            return rest.push(self);
        }
        for axis in (0..self.spans.len()).rev() {
            let ([start, end], [from, to]) = (self.spans[axis], hole.spans[axis]);
            for span in [[start, from], [to, end]].into_iter().filter(|[start, end]| start < end) {
                self.spans[axis] = span;
                rest.push(self);
            }
            self.spans[axis] = [start.max(from), end.min(to)];
        }
    }
}

/// `None` if that takes too many parts.
fn without(parts: &[Part], hole: &Part) -> Option<Vec<Part>> {
    let mut rest = Vec::new();
    parts.iter().for_each(|part| part.push_without(hole, &mut rest));
    (rest.len() <= MOST_PARTS).then_some(rest)
}

/// Where it cannot be exact, it holds too much.
#[derive(Clone, Default)]
pub struct Parts {
    /// Whether it holds all of each object that has no entry.
    has_others: bool,
    entries: FxHashMap<Storage, Vec<Part>>,
}

impl Parts {
    pub fn everything() -> Parts {
        Parts { has_others: true, entries: FxHashMap::default() }
    }

    pub fn touches(&self, part: &Part) -> bool {
        self.entries.get(&part.storage).map_or(self.has_others, |own| own.iter().any(|own| own.overlaps(part)))
    }

    fn entry(&mut self, storage: Storage) -> &mut Vec<Part> {
        self.entries.entry(storage).or_insert_with(|| Vec::from_iter(self.has_others.then(|| Part::whole(storage))))
    }

    /// Says whether any of it was missing.
    pub fn add(&mut self, part: Part) -> bool {
        let own = self.entry(part.storage);
        let missing = || own.iter().try_fold(vec![part], |missing, own| without(&missing, own));
        if own.iter().any(|own| own.contains(&part)) || missing().is_some_and(|missing| missing.is_empty()) {
            return false;
        }
        own.retain(|own| !part.contains(own));
        own.push(part);
        if own.len() > MOST_PARTS {
            *own = vec![Part::whole(part.storage)];
        }
        true
    }

    pub fn remove(&mut self, part: &Part) {
        if self.touches(part) {
            let own = self.entry(part.storage);
            without(own, part).into_iter().for_each(|rest| *own = rest);
        }
    }

    /// Says whether any of them was missing.
    pub fn add_all(&mut self, other: &Parts) -> bool {
        let mut parts = Vec::from_iter(other.entries.values().flatten().copied());
        let gains_others = other.has_others && !self.has_others;
        if other.has_others {
            parts.extend(self.entries.keys().filter(|own| !other.entries.contains_key(own)).copied().map(Part::whole));
            other.entries.keys().for_each(|&storage| _ = self.entry(storage));
            self.has_others = true;
        }
        parts.into_iter().fold(gains_others, |grew, part| self.add(part) | grew)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_just_the_texels_that_were_added_last_and_not_removed() {
        let whole = Part::whole(Storage(Class::Texture, 1));
        let texel = |at: i64| whole.cut(Axis::X, at % 8, 1).cut(Axis::Y, at / 8, 1);
        for seed in 0..200u64 {
            let number = |step: u64, which: u64| (glstate::digest::digest((seed, step, which)) % 8) as i32;
            let starts_full = seed % 2 == 0;
            let (mut set, mut texels) =
                (if starts_full { Parts::everything() } else { Parts::default() }, [starts_full; 64]);
            for step in 0..8 {
                let [x, y, width, height] = [0, 1, 2, 3].map(|which| number(step, which));
                let (part, adds) =
                    (whole.within(Rectangle::from_gl([x, y, width + 1, height + 1])), number(step, 4) < 3);
                if adds {
                    let mut one = Parts::default();
                    one.add(part);
                    set.add_all(&one);
                    assert!(!set.add(part));
                } else {
                    set.remove(&part);
                }
                (0..64).filter(|&at| part.contains(&texel(at))).for_each(|at| texels[at as usize] = adds);
                assert!((0..64).all(|at| set.touches(&texel(at)) == texels[at as usize]), "seed {seed}, step {step}");
            }
        }
    }
}
