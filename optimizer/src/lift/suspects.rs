//! The calls that the picture check keeps out of the passes' reach.

use glapi::Func;
use std::collections::BTreeSet;

/// A call that is in all three sets is a barrier.
#[derive(Clone, Default)]
pub struct Suspects {
    pub frames: BTreeSet<u64>,
    pub funcs: BTreeSet<Func>,
    /// A frame's calls are cut into [`Suspects::PARTS`] equal parts, counted from 0.
    pub parts: BTreeSet<usize>,
    /// Apart from those: the programs of ours that the driver would not link.
    pub unlinked: BTreeSet<u32>,
}

impl Suspects {
    pub const PARTS: usize = 32;

    /// For the call at `index`, of the `count` that the frame has.
    pub(crate) fn include(&self, frame: u64, index: usize, count: usize, func: Func) -> bool {
        self.frames.contains(&frame)
            && self.funcs.contains(&func)
            && self.parts.contains(&(index * Self::PARTS / count))
    }
}
