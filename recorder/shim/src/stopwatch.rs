//! Divides a thread's frame into the program's own time and the driver's. The rest is the recorder's.

use crate::sampler::{Place, Sampler};
use std::cell::Cell;
use std::time::Instant;

/// Reading the clock four times a call is not free. Where that would add over 1% to a frame, only one in this many is
/// timed.
const EVERY: u32 = 5;
const TICKS_A_CALL: u64 = 150;
const TICKS_OF_A_SLOW_QUERY: u64 = 1000;

/// The nanoseconds of a frame.
pub struct Times {
    pub own: u64,
    pub driver: u64,
}

pub struct Stopwatch {
    /// How many frames are still to be left out.
    skips: Cell<u32>,
    /// The start of a frame that is being timed, on both clocks.
    started: Cell<Option<(Instant, u64)>>,
    /// When the thread last left GL; 0 in a frame that is not timed.
    left: Cell<u64>,
    outside: Cell<u64>,
    in_driver: Cell<u64>,
    calls: Cell<u64>,
    /// These two work in every frame.
    sampler: Sampler,
    last_call: Cell<Place>,
}

#[inline]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the counter.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// What one reading of the counter adds to the stretch that it ends.
fn ticks_a_reading() -> u64 {
    const READINGS: u64 = 16;
    let batch = || {
        let start = ticks();
        (0..READINGS).fold(start, |_, _| ticks()).saturating_sub(start) / READINGS
    };
    batch().min(batch())
}

impl Stopwatch {
    pub const fn new() -> Stopwatch {
        Stopwatch {
            skips: Cell::new(0),
            started: Cell::new(None),
            left: Cell::new(0),
            outside: Cell::new(0),
            in_driver: Cell::new(0),
            calls: Cell::new(0),
            sampler: Sampler::new(),
            last_call: Cell::new(Place::Recorder),
        }
    }

    #[inline]
    fn is_running(&self) -> bool {
        self.left.get() != 0
    }

    /// Leaves the time of `work` out of the program's own.
    #[inline]
    pub fn inside<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.is_running() {
            self.outside.set(self.outside.get() + ticks().saturating_sub(self.left.get()));
        }
        self.sampler.leave(Place::Program);
        let result = work();
        self.sampler.leave(Place::Recorder);
        if self.is_running() {
            self.left.set(ticks());
        }
        result
    }

    /// Takes ticks that the recorder has cost the program off its own time.
    pub fn excuse(&self, ticks: u64) {
        self.outside.set(self.outside.get().saturating_sub(ticks));
    }

    /// Counts `work` as the driver's.
    #[inline]
    pub fn in_driver<T>(&self, call: Place, work: impl FnOnce() -> T) -> T {
        self.sampler.leave(Place::Recorder);
        let start = self.is_running().then(|| (ticks(), self.in_driver.get()));
        let result = work();
        if let Some((start, before)) = start {
            self.in_driver.set(before + ticks().saturating_sub(start));
            self.calls.set(self.calls.get() + 1);
        }
        self.last_call.set(call);
        self.sampler.leave(call);
        result
    }

    /// A threaded driver answers a query only after the program's calls that it has queued, so a slow one counts as theirs.
    pub fn own_query(&self, query: &mut dyn FnMut() -> u64) -> u64 {
        self.sampler.leave(Place::Recorder);
        let (start, answer) = (self.is_running().then(ticks), query());
        let taken = start.map(|start| ticks().saturating_sub(start)).filter(|&taken| taken > TICKS_OF_A_SLOW_QUERY);
        self.in_driver.set(self.in_driver.get() + taken.unwrap_or(0));
        self.sampler.leave(self.last_call.get());
        answer
    }

    /// Called from inside GL. Returns the frame's times, if it was timed. `is_disturbed` if the recorder has waited for
    /// the driver in place of the swap, which spoils the times on both sides of it.
    pub fn end_frame(&self, is_disturbed: bool) -> Option<Times> {
        let (now, calls) = (ticks(), self.calls.take());
        let (outside, in_driver) = (self.outside.take(), self.in_driver.take());
        let times = self.started.take().filter(|_| !is_disturbed).map(|(start, first)| {
            let (whole, readings) = (now.saturating_sub(first).max(1), calls * ticks_a_reading());
            self.skips.set(if 100 * TICKS_A_CALL * calls > whole { EVERY - 1 } else { 0 });
            let nanoseconds = start.elapsed().as_nanos();
            let [own, driver] = [outside, in_driver]
                .map(|part| (nanoseconds * u128::from(part.saturating_sub(readings)) / u128::from(whole)) as u64);
            Times { own, driver }
        });
        let runs = self.skips.replace(self.skips.get().saturating_sub(1)) == 0 && !is_disturbed;
        self.started.set(runs.then(|| (Instant::now(), now)));
        self.left.set(if runs { now } else { 0 });
        times
    }
}
