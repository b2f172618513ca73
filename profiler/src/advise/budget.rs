//! The time that `advise` has left.

use reel::Index;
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

    pub fn seconds(&self) -> f64 {
        self.whole.as_secs_f64()
    }

    pub fn is_young(&self) -> bool {
        self.start.elapsed() < self.whole / 4
    }

    pub fn is_overrun(&self) -> bool {
        self.start.elapsed() > self.whole.mul_f64(1.2)
    }
}

/// Rough seconds of glreel's own work for a call and for a draw: to follow it, and to lift, lower and compile it.
const TO_FOLLOW: [f64; 2] = [0.25e-6, 1e-6];
const TO_REWRITE: [f64; 2] = [1e-6, 6e-6];

/// What work on a recording will cost, as far as its index tells.
pub struct Prices<'a>(pub &'a Index);

impl Prices<'_> {
    fn of(&self, frame: u64, [call, draw]: [f64; 2]) -> f64 {
        call * f64::from(self.0.calls[frame as usize]) + draw * f64::from(self.0.draws[frame as usize])
    }

    /// To replay a frame on the device that recorded it.
    pub fn play(&self, frame: u64) -> f64 {
        let index = self.0;
        let timed = index.driver_nanoseconds.range(frame..).next().or(index.driver_nanoseconds.last_key_value());
        timed.map_or(index.recorded_ms(frame) / 1e3, |(_, &nanoseconds)| nanoseconds as f64 / 1e9)
    }

    pub fn rewrite(&self, frame: u64) -> f64 {
        self.of(frame, TO_REWRITE)
    }

    /// To follow the recording up to a frame.
    pub fn reach(&self, frame: u64) -> f64 {
        (0..=frame).map(|frame| self.of(frame, TO_FOLLOW) + self.0.data_bytes[frame as usize] as f64 / 2e9).sum()
    }
}
