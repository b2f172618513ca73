//! What a list of transforms did to a range, and which of them did nothing.

use crate::outcome::Outcome;
use std::time::Duration;

/// An idle transform's reason names at most this many kinds of thing that it left.
const MOST_REASONS: usize = 3;

/// Totals over the range.
#[derive(Default)]
pub struct Report {
    pub outcomes: Vec<(&'static str, Outcome)>,
    /// The transforms that the list names, without the passes that they bring along, such as `dedup`.
    pub(crate) named: Vec<&'static str>,
    /// Spent lifting, in the passes, and lowering.
    pub time: Duration,
    /// The transforms that are not applied at all, each with the reason.
    pub refusals: Vec<(&'static str, String)>,
    /// Bytes that go into the shared buffers once, and bytes that go in every frame that draws them.
    pub uploaded_once: u64,
    pub uploaded_per_use: u64,
}

impl Report {
    /// Each named transform that changed nothing, with a phrase that can follow "NAME did nothing: ".
    pub fn idle(&self) -> Vec<(&'static str, String)> {
        let named = self.outcomes.iter().filter(|(name, _)| self.named.contains(name));
        let idle = named.filter(|(_, outcome)| outcome.changed.values().all(|&count| count == 0));
        idle.map(|(name, outcome)| (*name, why_idle(outcome))).chain(self.refusals.clone()).collect()
    }

    /// Whether every named transform changed nothing. Any change of speed is then noise, or is due to a pass that they
    /// brought along.
    pub fn is_idle(&self) -> bool {
        !self.named.is_empty() && self.idle().len() == self.named.len()
    }
}

/// What a transform left, the most frequent first.
fn why_idle(outcome: &Outcome) -> String {
    let mut left = Vec::from_iter(outcome.left.iter().filter(|(_, count)| **count > 0));
    left.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let reasons = Vec::from_iter(left.iter().take(MOST_REASONS).map(|(reason, _)| **reason)).join("; ");
    match left.len() {
        0 => "these frames have nothing of the kind that it changes".to_owned(),
        1..=MOST_REASONS => format!("it found only {reasons}"),
        _ => format!("it found mostly {reasons}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(attempts: &[Result<&'static str, &'static str>]) -> Outcome {
        let mut outcome = Outcome::default();
        for &attempt in attempts {
            outcome.tally(attempt);
        }
        outcome
    }

    #[test]
    fn only_named_transforms_that_changed_nothing_are_idle() {
        let mut dedup = Outcome::default();
        dedup.changed.insert("state calls dropped", 0);
        let outcomes = vec![
            ("dedup", dedup),
            ("cull", outcome(&[Ok("draws hidden"), Err("draws that show")])),
            ("merge", outcome(&[Err("draws apart"), Err("draws with other state"), Err("draws with other state")])),
        ];
        let mut report = Report { outcomes, named: vec!["cull", "merge"], ..Report::default() };
        assert_eq!(report.idle(), [("merge", "it found only draws with other state; draws apart".to_owned())]);
        assert!(!report.is_idle());
        report.named = vec!["dedup", "merge"];
        assert_eq!(report.idle()[0], ("dedup", "these frames have nothing of the kind that it changes".to_owned()));
        assert!(report.is_idle());
        report.named = vec!["merge", "limit"];
        assert!(!report.is_idle(), "a schedule that counts nothing still acts");
    }
}
