//! The passes, in the order in which they run. A new one is a file here and a row in [`PASSES`].

mod coalesce;
mod cull;
mod dedup;
mod instance;
mod lod;
mod merge;
mod opaque;
mod pretransform;
mod sort_depth;
mod sort_state;
mod split_uniforms;
mod vertex_cache;

pub(crate) use split_uniforms::report_traffic;
pub(crate) use vertex_cache::FEWEST_TO_REORDER;

use crate::form::{Frame, Reason};
use crate::glsl::Program;
use crate::list::{Choice, Entry, Kind};
use crate::pipeline::Pipeline;
use crate::survey::DrawId;
use std::collections::{BTreeMap, BTreeSet};

pub const PASSES: &[Pass] = &[
    dedup::PASS,
    opaque::PASS,
    cull::PASS,
    lod::PASS,
    vertex_cache::PASS,
    coalesce::PASS,
    sort_depth::PASS,
    pretransform::PASS,
    sort_state::PASS,
    merge::PASS,
    instance::PASS,
    split_uniforms::PASS,
];

pub struct Pass {
    pub name: &'static str,
    pub about: &'static str,
    pub class: PictureClass,
    pub options: &'static [Choice],
    pub(crate) wants: Wants,
    /// Gets a window of neighbouring frames, so that it can tell what repeats.
    pub(crate) run: fn(&mut [Frame], &PassContext, &mut Outcome),
}

impl Pass {
    pub fn entry(&self) -> Entry {
        Entry { name: self.name, about: self.about, class: self.class, options: self.options }
    }
}

pub(crate) struct PassContext<'a> {
    pub pipeline: &'a Pipeline,
    pub unlinked: &'a BTreeSet<u32>,
}

impl PassContext<'_> {
    pub fn links(&self, shader: &Program) -> Result<(), Reason> {
        if self.unlinked.contains(&shader.name()) { Err("draws whose rewritten shader did not link") } else { Ok(()) }
    }
}

/// What a pass needs to know. Each part costs time.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Wants(u16);

impl Wants {
    pub const NOTHING: Wants = Wants(0);
    pub(crate) const MESHES: Wants = Wants(1);
    /// Display lists replaced by their contents.
    pub(crate) const OPEN_LISTS: Wants = Wants(2).and(Wants::MESHES);
    /// A probe replay, for each draw's state.
    pub const PROBE: Wants = Wants(4).and(Wants::OPEN_LISTS);
    /// Footprints and ties.
    pub(crate) const PLACE: Wants = Wants(8).and(Wants::PROBE);
    pub(crate) const ALPHA: Wants = Wants(16).and(Wants::PLACE);
    pub(crate) const HIDDEN: Wants = Wants(32).and(Wants::PLACE);
    pub(crate) const OWN_TIES: Wants = Wants(64).and(Wants::PLACE);
    /// The matrix that each shader's draw comes to.
    pub(crate) const PLACEMENT: Wants = Wants(128).and(Wants::PLACE);

    pub const fn and(self, other: Wants) -> Wants {
        Wants(self.0 | other.0)
    }

    pub fn has(self, other: Wants) -> bool {
        self.and(other) == self
    }
}

/// What a transform promises about the picture, strictest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum PictureClass {
    Exact,
    Near,
    Lossy,
}

impl PictureClass {
    pub fn promise(self) -> &'static str {
        match self {
            Self::Exact => "no pixel changed",
            Self::Near => "at most 0.1% of a frame's pixels changed by more than 2/255",
            Self::Lossy => "the picture may have changed",
        }
    }
}

impl std::fmt::Display for PictureClass {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(match self {
            Self::Exact => "exact",
            Self::Near => "near",
            Self::Lossy => "lossy",
        })
    }
}

/// What a pass changed and, by reason, what it left.
#[derive(Clone, Default, Debug)]
pub struct Outcome {
    pub changed: BTreeMap<&'static str, u64>,
    pub left: BTreeMap<Reason, u64>,
    /// The draws of the range's middle frame that it changed, moved or dropped.
    pub touched: BTreeSet<DrawId>,
    /// Of the objects that it adds outside the shared buffers.
    pub extra_bytes: u64,
    /// Sums before and after the pass, and the sum that they are divided by.
    sums: BTreeMap<&'static str, [u64; 3]>,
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
