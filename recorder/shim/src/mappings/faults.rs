//! Tells cheaply that no protected page can have been written: each first write is a page fault, and the kernel counts those.
//!
//! Some drivers fault in every draw. A draw writes to none of the program's memory, so those faults are left out.

use crate::context::Current;
use crate::sys::{self, Usage};
use std::cell::Cell;

/// For how many draws faults are counted after one that had some, or after a scan that found no new page.
const DRAWS_TO_COUNT: u32 = 16;

/// Two are equal only if the process had no page fault between them, other than in the draws of one context.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    context: u32,
    faults: u64,
}

#[derive(Default)]
pub struct DrawFaults {
    counted: Cell<u64>,
    draws_left: Cell<u32>,
}

impl DrawFaults {
    pub fn suspect_draws(&self) {
        self.draws_left.set(DRAWS_TO_COUNT);
    }

    #[inline]
    pub fn around<T>(&self, draw: impl FnOnce() -> T) -> T {
        let Some(draws_left) = self.draws_left.get().checked_sub(1) else { return draw() };
        let (before, result) = (sys::page_faults(Usage::Thread), draw());
        let faults = sys::page_faults(Usage::Thread).saturating_sub(before);
        self.counted.set(self.counted.get() + faults);
        self.draws_left.set(if faults > 0 { DRAWS_TO_COUNT } else { draws_left });
        result
    }
}

impl Current {
    pub(super) fn fault_stamp(&self) -> Stamp {
        let faults = sys::page_faults(Usage::Process).wrapping_sub(self.draw_faults.counted.get());
        Stamp { context: self.binding[0], faults }
    }
}
