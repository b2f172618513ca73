//! Measures how long a thread stays outside GL during a frame: the program's own time.

use std::cell::Cell;
use std::time::Instant;

/// Reading the clock twice a call is not free, so only one frame in this many is timed.
const EVERY: u32 = 5;

pub struct Stopwatch {
    frames: Cell<u32>,
    /// The start of a frame that is being timed, on both clocks.
    started: Cell<Option<(Instant, u64)>>,
    /// When the thread last left GL; 0 in a frame that is not timed.
    left: Cell<u64>,
    outside: Cell<u64>,
}

#[inline]
fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the counter.
    unsafe { std::arch::x86_64::_rdtsc() }
}

impl Stopwatch {
    pub const fn new() -> Stopwatch {
        Stopwatch { frames: Cell::new(0), started: Cell::new(None), left: Cell::new(0), outside: Cell::new(0) }
    }

    /// Leaves the time of `work` out.
    #[inline]
    pub fn inside<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.left.get() != 0 {
            self.outside.set(self.outside.get() + ticks().saturating_sub(self.left.get()));
        }
        let result = work();
        if self.left.get() != 0 {
            self.left.set(ticks());
        }
        result
    }

    /// Called from inside GL. Returns the frame's own nanoseconds, if it was timed.
    pub fn end_frame(&self) -> Option<u64> {
        let (now, frames) = (ticks(), self.frames.replace((self.frames.get() + 1) % EVERY));
        let next = (frames == 1).then(|| (Instant::now(), now));
        self.left.set(next.map_or(0, |_| now));
        let (outside, (start, first)) = (self.outside.take(), self.started.replace(next)?);
        Some((start.elapsed().as_nanos() * u128::from(outside) / u128::from(now.saturating_sub(first).max(1))) as u64)
    }
}
