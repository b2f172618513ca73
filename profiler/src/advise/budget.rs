//! The time that `advise` has left.

use std::time::{Duration, Instant};

/// What is kept for counting overdraw and writing the report, and as a margin.
const RESERVE: f64 = 0.08;

pub struct Budget {
    start: Instant,
    whole: Duration,
}

impl Budget {
    pub fn new(whole: Duration) -> Budget {
        Budget { start: Instant::now() - replayer::watchdog::time_lost(), whole }
    }

    pub fn spent(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// In seconds, for measuring.
    pub fn left(&self) -> f64 {
        ((1.0 - RESERVE) * self.whole.as_secs_f64() - self.spent()).max(0.0)
    }

    pub fn is_young(&self) -> bool {
        self.start.elapsed() < self.whole / 4
    }

    pub fn is_overrun(&self) -> bool {
        self.start.elapsed() > self.whole
    }
}
