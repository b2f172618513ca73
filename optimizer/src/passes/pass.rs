//! What a pass is, and what it is told besides the frames.

use crate::ir::frame::Frame;
use crate::ir::liveness::Neighbours;
use crate::ir::program::Program;
use crate::ir::reason::{Reason, UNLINKED};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use std::collections::BTreeSet;
use transform::{Chosen, Entry};

pub struct Pass {
    pub entry: Entry,
    pub(crate) wants: Wants,
    /// Gets a window of neighbouring frames, so that it can tell what repeats.
    pub(crate) run: fn(&mut [Frame], &PassContext, &mut Outcome),
}

pub(crate) struct PassContext<'a> {
    /// All passes of the pipeline, with their options.
    pub list: &'a [Chosen],
    /// The rewritten programs that the driver has refused.
    pub unlinked: &'a BTreeSet<u32>,
    pub neighbours: Neighbours<'a>,
}

impl PassContext<'_> {
    pub fn has(&self, pass: &Entry) -> bool {
        self.list.iter().any(|chosen| chosen.is(pass))
    }

    /// The pass with its options.
    pub fn chosen(&self, pass: &Entry) -> Chosen {
        self.list.iter().find(|chosen| chosen.is(pass)).cloned().unwrap_or_else(|| (*pass).into())
    }

    pub fn links(&self, program: &Program) -> Result<(), Reason> {
        if self.unlinked.contains(&program.name()) { Err(UNLINKED[0]) } else { Ok(()) }
    }
}
