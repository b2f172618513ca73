//! The changes that `advise` tries. Each comes from its transform's own row.

use crate::transforms::{passes, schedules};
use std::sync::LazyLock;
use transform::Advice;

pub type Candidate = Advice;

/// In the order in which they are tried.
pub static CANDIDATES: LazyLock<Vec<&Candidate>> = LazyLock::new(|| {
    let mut all = Vec::from_iter(passes().chain(schedules()).flat_map(|entry| entry.advice));
    all.sort_by_key(|candidate| candidate.order);
    all
});

#[cfg(test)]
mod tests {
    use super::*;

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
