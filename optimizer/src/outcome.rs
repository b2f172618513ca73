//! What a transform changed and, by reason, what it left.

use crate::ir::frame::DrawId;
use crate::ir::reason::Reason;
use glapi::Func;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default, Debug)]
pub struct Outcome {
    pub changed: BTreeMap<&'static str, u64>,
    pub left: BTreeMap<Reason, u64>,
    /// The draws of the range's middle frame that it changed, moved or dropped.
    pub touched: BTreeSet<DrawId>,
    /// In that frame too, once the pass has run.
    pub patterns: Vec<Pattern>,
    pub waits: Vec<Wait>,
    /// Of the objects that it adds outside the shared buffers.
    pub extra_bytes: u64,
    /// Sums before and after the pass, and the sum that they are divided by.
    sums: BTreeMap<&'static str, [u64; 3]>,
}

/// Draws that a pass can describe better than by their number, whether or not it could rewrite them.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub frame: u64,
    pub text: String,
    pub draws: BTreeSet<DrawId>,
    pub obstacle: Option<Reason>,
}

/// A recorded call that can wait for the GPU.
#[derive(Clone, Debug)]
pub struct Wait {
    pub frame: u64,
    pub call: usize,
    pub func: Func,
    /// Why it stays, if it does.
    pub left: Option<Reason>,
    /// 0 until a replay has timed it.
    pub ms: f64,
}

impl Outcome {
    /// Counts the result of one attempt, and says whether it succeeded.
    pub fn tally(&mut self, attempt: Result<&'static str, Reason>) -> bool {
        match attempt {
            Ok(what) => *self.changed.entry(what).or_default() += 1,
            Err(reason) => *self.left.entry(reason).or_default() += 1,
        }
        attempt.is_ok()
    }

    /// Counts a failure.
    pub(crate) fn unless_left<Value>(&mut self, attempt: Result<Value, Reason>) -> Option<Value> {
        attempt.inspect_err(|reason| _ = self.tally(Err(reason))).ok()
    }

    pub fn measure(&mut self, figure: &'static str, [before, after]: [u64; 2], per: u64) {
        let sums = self.sums.entry(figure).or_default();
        *sums = [sums[0] + before, sums[1] + after, sums[2] + per];
    }

    /// What the pass measured, before and after itself.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, [f64; 2])> {
        self.sums
            .iter()
            .map(|(name, [before, after, per])| (*name, [before, after].map(|&sum| sum as f64 / (*per).max(1) as f64)))
    }
}
