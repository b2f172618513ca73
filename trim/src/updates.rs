//! The uploads into parts of a buffer or texture. A game streams them for as long as it runs, so those that later ones have
//! overwritten completely are let go.

use super::graph::Node;
use glapi::gl;
use reel::Call;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

/// About what a node and the bindings that it needs take, besides its data.
pub const NODE_BYTES: u64 = 512;
/// How many of the latest writes through a mapping may still wait for their flush.
const UNFLUSHED: usize = 256;

/// The bytes of a buffer, or the texels of a texture's level. The faces of a cube map are its layers.
#[derive(Clone, PartialEq)]
pub struct Region {
    pub target: u32,
    pub level: u32,
    pub sides: [Range<u64>; 3],
}

impl Region {
    pub fn bytes(range: Range<u64>) -> Region {
        Region { target: 0, level: 0, sides: [range, 0..1, 0..1] }
    }

    /// What a call that uploads to a texture writes.
    pub fn texels(call: Call) -> Region {
        let side = |offset: &str, size: &str| {
            let [offset, size] = [(offset, 0), (size, 1)]
                .map(|(name, absent)| call.named_u32(name).map_or(absent, |value| (value as i32).max(0) as u64));
            offset..offset + size
        };
        let mut sides = [side("xoffset", "width"), side("yoffset", "height"), side("zoffset", "depth")];
        let mut target = call.named_u32("target").unwrap_or(0);
        if let gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z = target {
            let face = u64::from(target - gl::TEXTURE_CUBE_MAP_POSITIVE_X);
            (target, sides[2]) = (gl::TEXTURE_CUBE_MAP, face..face + 1);
        }
        Region { target, level: call.named_u32("level").unwrap_or(0), sides }
    }

    fn contains(&self, other: &Region) -> bool {
        let holds = |(ours, theirs): (&Range<u64>, &Range<u64>)| ours.start <= theirs.start && theirs.end <= ours.end;
        (self.target, self.level) == (other.target, other.level) && self.sides.iter().zip(&other.sides).all(holds)
    }

    fn overlaps_bytes(&self, range: &Range<u64>) -> bool {
        self.sides[0].start < range.end && range.start < self.sides[0].end
    }
}

/// For each row, the runs that have been written: by target, level, layer, row and start, their ends.
#[derive(Default)]
struct Coverage(BTreeMap<([u64; 4], u64), u64>);

impl Coverage {
    /// Says whether any of the region was not covered yet.
    fn add(&mut self, Region { target, level, sides: [run, rows, layers] }: &Region) -> bool {
        let mut is_new = false;
        for layer in layers.clone() {
            for row in rows.clone() {
                is_new |= self.add_run([(*target).into(), (*level).into(), layer, row], run.clone());
            }
        }
        is_new
    }

    fn add_run(&mut self, row: [u64; 4], mut run: Range<u64>) -> bool {
        while let Some((&(_, start), &end)) =
            self.0.range((row, 0)..=(row, run.end)).next_back().filter(|(_, end)| **end >= run.start)
        {
            if start <= run.start && run.end <= end {
                return false;
            }
            self.0.remove(&(row, start));
            run = start.min(run.start)..end.max(run.end);
        }
        self.0.insert((row, run.start), run.end);
        true
    }
}

/// Oldest first.
#[derive(Default)]
pub struct Updates {
    all: Vec<(Region, Rc<Node>)>,
    /// What has been added since the last search for hidden ones, and what that search left.
    added: u64,
    left: u64,
}

impl Updates {
    pub fn nodes(&self) -> impl Iterator<Item = &Rc<Node>> {
        self.all.iter().map(|(_, node)| node)
    }

    /// Those of a buffer that wrote any of these bytes.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = &Rc<Node>> {
        self.all.iter().filter(move |(region, _)| region.overlaps_bytes(&range)).map(|(_, node)| node)
    }

    /// The writes through a mapping that a flush of these bytes makes known to GL.
    pub fn flushed_by(&self, range: Range<u64>, mapped_at: u64) -> impl Iterator<Item = &Rc<Node>> {
        let latest = self.all.iter().rev().take(UNFLUSHED).take_while(move |(_, node)| node.order > mapped_at);
        latest.filter(move |(region, _)| region.overlaps_bytes(&range)).map(|(_, node)| node)
    }

    pub fn forget_within(&mut self, region: &Region) {
        self.all.retain(|(older, _)| !region.contains(older));
    }

    pub fn add(&mut self, region: Region, node: Rc<Node>) {
        while self.all.pop_if(|(last, _)| region.contains(last)).is_some() {}
        self.added += node.bytes();
        self.all.push((region, node));
        // Waiting for as much again keeps the search's cost in proportion to the uploads.
        if self.added > self.left.max(8 * NODE_BYTES) {
            let mut coverage = Coverage::default();
            self.all.reverse();
            self.all.retain(|(region, _)| coverage.add(region));
            self.all.reverse();
            (self.added, self.left) = (0, self.nodes().map(|node| node.bytes()).sum());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_is_hidden_only_if_later_ones_cover_all_of_it_together() {
        let region = |x: Range<u64>, y: Range<u64>| Region { target: 1, level: 0, sides: [x, y, 0..1] };
        let mut coverage = Coverage::default();
        assert!(coverage.add(&region(0..4, 0..4)) && coverage.add(&region(5..9, 0..4)));
        assert!(coverage.add(&region(2..7, 0..3)), "column 4 is new");
        assert!(!coverage.add(&region(0..9, 0..3)));
        assert!(coverage.add(&region(0..9, 0..4)), "one texel is new");
        assert!(coverage.add(&Region { level: 1, ..region(0..1, 0..1) }));
    }
}
