//! Medians, their 95% intervals, and what may be claimed from them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A median with its 95% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

/// With fewer rounds, even all of them agreeing happens by chance more than 5% of the time.
pub const MIN_ROUNDS: usize = 6;

/// The chance that the truth lies beyond one end of an interval.
const TAIL: f64 = 0.025;
const RESAMPLES: usize = 1000;
/// Past this many samples the bootstrap only repeats the order-statistic interval, slowly.
const BOOTSTRAP_LIMIT: usize = 200;
/// Fixed, so that the same rounds always give the same interval.
const SEED: u64 = 0x676c_7265_656c;

/// What a speedup's interval allows one to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Faster,
    Slower,
    NoChange,
}

impl Verdict {
    pub fn of(speedup: Interval) -> Self {
        if speedup.low > 1.0 {
            Self::Faster
        } else if speedup.high < 1.0 {
            Self::Slower
        } else {
            Self::NoChange
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::NoChange => "no measurable change",
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct FrameSummary {
    pub mean: f64,
    pub median: f64,
    /// By nearest rank, so it is the time of a real frame.
    pub p99: f64,
}

/// `None` when there are no frames.
pub fn frame_summary(ms: &[f64]) -> Option<FrameSummary> {
    let mean = mean(ms)?;
    let sorted = sorted(ms);
    Some(FrameSummary { mean, median: middle(&sorted), p99: sorted[(ms.len() * 99).div_ceil(100) - 1] })
}

/// A round's figure: its mean frame time, since a slow frame costs the player as much as it costs the clock.
/// `None` for a round that cannot be a measurement.
pub fn round_ms(round: &[f32]) -> Option<f64> {
    mean(round).filter(|ms| ms.is_finite() && *ms > 0.0)
}

/// The median over rounds of the mean frame time.
pub fn frame_ms(rounds: &[Vec<f32>]) -> Option<Interval> {
    median_interval(&rounds.iter().filter_map(|round| round_ms(round)).collect::<Vec<_>>())
}

/// The median of `before / after` over the rounds that both have. Pairing cancels what drifts between rounds.
/// Under [`MIN_ROUNDS`] pairs the interval is stretched to hold 1, so that no reader finds a change in it.
pub fn speedup(before: &[Vec<f32>], after: &[Vec<f32>]) -> Option<Interval> {
    let ratios = ratios(before, after);
    let interval = median_interval(&ratios)?;
    if ratios.len() < MIN_ROUNDS {
        return Some(Interval { low: interval.low.min(1.0), high: interval.high.max(1.0), ..interval });
    }
    Some(interval)
}

/// The same without its interval, which is slow to find.
pub fn median_speedup(before: &[Vec<f32>], after: &[Vec<f32>]) -> Option<f64> {
    median(&ratios(before, after))
}

fn ratios(before: &[Vec<f32>], after: &[Vec<f32>]) -> Vec<f64> {
    let same_frames = before.iter().zip(after).filter(|(before, after)| before.len() == after.len());
    same_frames.filter_map(|(before, after)| Some(round_ms(before)? / round_ms(after)?)).collect()
}

/// The speedup, with an interval beyond each end of which the truth lies with a chance of at most `tail`. `None` if the
/// rounds are too few for that.
pub(crate) fn speedup_with_tail(before: &[Vec<f32>], after: &[Vec<f32>], tail: f64) -> Option<Interval> {
    let ratios = sorted(&ratios(before, after));
    (0.5f64.powi(ratios.len() as i32) <= tail).then(|| {
        let (low, high) = trimmed_range(&ratios, exact_trim(ratios.len(), tail));
        Interval { median: middle(&ratios), low, high }
    })
}

pub fn mean<T: Copy + Into<f64>>(values: &[T]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().map(|&value| value.into()).sum::<f64>() / values.len() as f64)
}

pub fn median(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| middle(&sorted(values)))
}

/// The mean of the middle half.
pub fn middle_mean(values: &[f64]) -> Option<f64> {
    let quarter = (values.len() + 1) / 4;
    mean(&sorted(values)[quarter..values.len() - quarter])
}

/// A bootstrap of a few samples is too sure of itself, so the exact order-statistic interval is the narrowest allowed.
pub fn median_interval(samples: &[f64]) -> Option<Interval> {
    if samples.is_empty() {
        return None;
    }
    let samples = sorted(samples);
    let (mut low, mut high) = trimmed_range(&samples, exact_trim(samples.len(), TAIL));
    if samples.len() <= BOOTSTRAP_LIMIT {
        let (bootstrap_low, bootstrap_high) = bootstrap(&samples);
        (low, high) = (low.min(bootstrap_low), high.max(bootstrap_high));
    }
    Some(Interval { median: middle(&samples), low, high })
}

fn bootstrap(samples: &[f64]) -> (f64, f64) {
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut resample = samples.to_vec();
    let mut medians = [0.0; RESAMPLES];
    for median in &mut medians {
        resample.fill_with(|| samples[random.u32(..samples.len() as u32) as usize]);
        resample.sort_unstable_by(f64::total_cmp);
        *median = middle(&resample);
    }
    trimmed_range(&sorted(&medians), (RESAMPLES as f64 * TAIL) as usize)
}

/// How many of `n` sorted samples may go from each end while the true median lies beyond each end of the rest
/// with a chance of at `most`.
/// The number of samples below the true median is Binomial(n, ½) whatever their distribution.
fn exact_trim(n: usize, most: f64) -> usize {
    // In logarithms, because 2⁻ⁿ underflows.
    let mut ln_chance = -(n as f64) * std::f64::consts::LN_2;
    let mut tail = ln_chance.exp();
    for trim in 0..n / 2 {
        ln_chance += ((n - trim) as f64 / (trim + 1) as f64).ln();
        tail += ln_chance.exp();
        if tail > most {
            return trim;
        }
    }
    0
}

fn trimmed_range(sorted: &[f64], trim: usize) -> (f64, f64) {
    (sorted[trim], sorted[sorted.len() - 1 - trim])
}

fn middle(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut values = values.to_vec();
    values.sort_unstable_by(f64::total_cmp);
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_statistics_match_the_sign_test_table() {
        let trims = [1, 5, 6, 8, 9, 12, 20, 40, 100, 10_000].map(|n| exact_trim(n, TAIL));
        assert_eq!(trims, [0, 0, 0, 0, 1, 2, 5, 13, 39, 4901]);
    }
}
