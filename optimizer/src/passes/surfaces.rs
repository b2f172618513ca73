//! Finds the draws that lie on one surface, as a depth pre-pass and its colour pass do, or a wall and its decals.
//! Their depths have to stay equal bit for bit, so a pass changes the vertex stage of all of them alike, or of none.

use crate::ir::facts::DrawFacts;
use crate::ir::frame::{Draw, DrawId, Frame};
use glstate::digest::digest;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A draw that is off screen has no depths to match.
pub fn shares_surface(draw: &Draw) -> bool {
    draw.facts().is_ok_and(|facts| facts.is_multipass && !facts.footprint.is_empty())
}

fn overlap(a: &DrawFacts, b: &DrawFacts) -> bool {
    const SLACK: f32 = 1e-5;
    let [[low, high], [other_low, other_high]] = [a, b].map(|facts| facts.footprint.bounds);
    a.setup.viewport == b.setup.viewport
        && (low - SLACK).cmple(other_high).all()
        && (high + SLACK).cmpge(other_low).all()
}

/// Disjoint sets, as each member's parent.
struct Sets(Vec<usize>);

impl Sets {
    fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn unite(&mut self, a: usize, b: usize) {
        let [a, b] = [a, b].map(|member| self.root(member));
        self.0[a.max(b)] = a.min(b);
    }
}

/// A draw with the very bounds of an earlier one is another pass over that. Any other draw that ties in depth may lie on
/// whatever it overlaps.
pub fn surfaces(frame: &Frame) -> Vec<Vec<DrawId>> {
    let draws = frame.draws().filter(|(_, draw)| shares_surface(draw));
    let draws = Vec::from_iter(draws.filter_map(|(_, draw)| Some((draw.id(), draw.facts().ok()?))));
    let (mut sets, mut firsts) = (Sets((0..draws.len()).collect()), FxHashMap::default());
    for (index, (_, facts)) in draws.iter().enumerate() {
        let bounds = facts.footprint.bounds.map(|corner| corner.to_array().map(f32::to_bits));
        let first = *firsts.entry(digest((bounds, facts.setup.viewport))).or_insert(index);
        sets.unite(first, index);
        if facts.ties && first == index {
            let others = (0..draws.len()).filter(|&other| overlap(facts, draws[other].1));
            others.for_each(|other| sets.unite(other, index));
        }
    }
    let mut surfaces = BTreeMap::<usize, Vec<DrawId>>::new();
    for (index, (id, _)) in draws.iter().enumerate() {
        surfaces.entry(sets.root(index)).or_default().push(*id);
    }
    surfaces.into_values().collect()
}
