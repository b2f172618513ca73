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

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "" | "s" => Some(1.0),
        "m" | "min" => Some(60.0),
        _ => None,
    };
    let seconds = number.trim_end().parse().ok().zip(unit).map(|(number, unit): (f64, f64)| number * unit);
    let seconds = seconds.filter(|seconds| (1.0..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds such as 90 or minutes such as 5m, from 1 s to a day")
}
