//! A set of byte ranges.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each range's end by its start. No two touch.
#[derive(Default)]
pub struct Ranges(BTreeMap<usize, usize>);

impl Ranges {
    /// Those that overlap or touch `range`, in order.
    fn near(&self, range: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let before = self.0.range(..range.start).next_back().filter(|&(_, &end)| end >= range.start);
        before.into_iter().chain(self.0.range(range.start..=range.end)).map(|(&start, &end)| start..end)
    }

    /// Takes out all that is near `range`, and returns the range that holds both.
    fn take_near(&mut self, range: &Range<usize>) -> Range<usize> {
        let mut hull = range.clone();
        for near in Vec::from_iter(self.near(range)) {
            self.0.remove(&near.start);
            hull = hull.start.min(near.start)..hull.end.max(near.end);
        }
        hull
    }

    pub fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            let hull = self.take_near(&range);
            self.0.insert(hull.start, hull.end);
        }
    }

    pub fn remove(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            let hull = self.take_near(&range);
            let rests = [hull.start..range.start, range.end..hull.end];
            self.0.extend(rests.into_iter().filter(|rest| !rest.is_empty()).map(|rest| (rest.start, rest.end)));
        }
    }

    /// Cuts `range` into pieces, each with whether it is in the set.
    pub fn divide(&self, range: Range<usize>) -> Vec<(Range<usize>, bool)> {
        let (mut pieces, mut done) = (Vec::new(), range.start);
        for near in self.near(&range) {
            let [start, end] = [near.start, near.end].map(|at| at.clamp(range.start, range.end));
            pieces.extend([(done..start, false), (start..end, true)]);
            done = end;
        }
        pieces.push((done..range.end, false));
        pieces.retain(|(piece, _)| !piece.is_empty());
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_three_changes_leave_what_they_would_in_a_list_of_bits() {
        const BYTES: usize = 5;
        let all = Vec::from_iter((0..=BYTES).flat_map(|start| (start..=BYTES).map(move |end| start..end)));
        let changes = Vec::from_iter(all.iter().flat_map(|range| [(range, true), (range, false)]));
        for number in 0..changes.len().pow(3) {
            let (mut set, mut bits) = (Ranges::default(), [false; BYTES]);
            for (range, is_in) in [0, 1, 2].map(|digit| changes[number / changes.len().pow(digit) % changes.len()]) {
                bits[range.clone()].fill(is_in);
                if is_in { set.insert(range.clone()) } else { set.remove(range.clone()) }
            }
            let asked = &all[number % all.len()];
            let pieces = set.divide(asked.clone()).into_iter();
            let found = pieces.flat_map(|(piece, is_in)| piece.map(move |at| (at, is_in)));
            assert!(found.eq(asked.clone().map(|at| (at, bits[at]))), "{number}");
        }
    }
}
