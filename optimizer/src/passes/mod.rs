//! The passes, in the order in which they run. A new one is a file here and a row in [`PASSES`].

mod coalesce;
mod dedup;
mod merge;

use crate::form::{Frame, Reason};
use crate::lift::Wants;
use std::collections::BTreeMap;

pub const PASSES: &[Pass] = &[dedup::PASS, coalesce::PASS, merge::PASS];

pub struct Pass {
    pub name: &'static str,
    pub about: &'static str,
    pub class: PictureClass,
    pub(crate) wants: Wants,
    pub(crate) run: fn(&mut Frame, &mut Outcome),
}

/// What a transform promises about the picture, strictest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum PictureClass {
    /// No pixel differs.
    Exact,
}

impl std::fmt::Display for PictureClass {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(match self {
            Self::Exact => "exact",
        })
    }
}

/// What a pass changed and, by reason, what it left.
#[derive(Clone, Default, Debug)]
pub struct Outcome {
    pub changed: BTreeMap<&'static str, u64>,
    pub left: BTreeMap<Reason, u64>,
}

impl Outcome {
    /// Counts the result of one attempt, and says whether it succeeded.
    pub(crate) fn tally(&mut self, attempt: Result<&'static str, Reason>) -> bool {
        match attempt {
            Ok(what) => *self.changed.entry(what).or_default() += 1,
            Err(reason) => *self.left.entry(reason).or_default() += 1,
        }
        attempt.is_ok()
    }
}
