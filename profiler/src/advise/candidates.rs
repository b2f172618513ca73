//! The changes that `advise` tries. Each comes from its transform's own row.

use crate::transforms::{passes, schedules};
use std::sync::LazyLock;
use transform::{Advice, Section, Side};

pub type Candidate = Advice;

/// In the order in which they are tried.
pub static CANDIDATES: LazyLock<Vec<&Candidate>> = LazyLock::new(|| {
    let mut all = Vec::from_iter(passes().chain(schedules()).flat_map(|entry| entry.advice));
    all.sort_by_key(|candidate| candidate.order);
    all
});

/// Those that keep the picture: first all that ease the `slower` side, each after what it needs.
pub fn keeping(slower: Side) -> Vec<&'static Candidate> {
    let mut all = Vec::from_iter(CANDIDATES.iter().copied().filter(|candidate| candidate.section == Section::Keeps));
    let eases_it = |candidate: &Candidate| [slower, Side::Either].contains(&candidate.eases);
    let needed =
        Vec::from_iter(all.iter().filter(|candidate| eases_it(candidate)).flat_map(|candidate| candidate.needs));
    all.sort_by_key(|candidate| !eases_it(candidate) && !needed.contains(&&candidate.name));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slower_side_goes_first_and_nothing_before_what_it_needs() {
        for (side, [sooner, later]) in
            [(Side::Calls, ["instance", "prepass"]), (Side::Drawing, ["sort-depth", "coalesce"])]
        {
            let order = keeping(side);
            let place = |name: &str| order.iter().position(|candidate| candidate.name == name).unwrap();
            assert!(place(optimizer::DEDUP.name) == 0 && place(sooner) < place(later));
            assert!(order.iter().all(|it| it.needs.iter().all(|needed| place(needed) < place(it.name))));
        }
    }

    #[test]
    fn every_candidate_names_its_own_transform_and_needs_only_earlier_ones() {
        for entry in passes().chain(schedules()) {
            for advice in entry.advice {
                assert_eq!(transform::spell(&transform::parse(advice.name, &[entry]).unwrap()), advice.name);
            }
        }
        for (place, candidate) in CANDIDATES.iter().enumerate() {
            for needed in candidate.needs {
                assert!(CANDIDATES[..place].iter().any(|earlier| earlier.name == *needed), "{}", candidate.name);
            }
        }
        assert_eq!(CANDIDATES[0].name, optimizer::DEDUP.name, "every other pass is compared with it");
    }
}
