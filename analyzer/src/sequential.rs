//! Decides when a comparison has had enough rounds.
//!
//! Looking again and again until a result is significant would make luck look like gain. So there are only a few early
//! looks, which together take a fifth of the 5% of false alarms, and the last look has the rest.

use serde::Serialize;

use crate::stats::{Interval, speedup_with_tail};

/// After so many rounds.
const EARLY_LOOKS: [usize; 5] = [10, 15, 22, 33, 50];
/// The chance of erring to one side, at each early look and at the last.
const EARLY_TAIL: f64 = 0.001;
const LAST_TAIL: f64 = 0.02;
/// A gain needs no more rounds once its interval is this narrow, as a ratio of its ends.
const PRECISE: f64 = 1.1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Faster,
    /// A gain of any size that matters is ruled out.
    NoGain,
    #[default]
    Inconclusive,
}

/// Which speedups matter.
#[derive(Clone, Copy)]
pub struct Stakes {
    /// A gain under this is not worth a programmer's time.
    pub worthwhile: f64,
    /// "No gain" says that the speedup is under this.
    pub ruled_out: f64,
}

impl Stakes {
    pub const WHOLE_FRAME: Stakes = Stakes { worthwhile: 1.02, ruled_out: 1.05 };
    pub const CPU_SIDE: Stakes = Stakes { worthwhile: 1.05, ruled_out: 1.1 };

    fn judge(self, speedup: Option<Interval>) -> Answer {
        match speedup {
            // Several changes are tried, and now and then luck lifts an interval just above 1.
            Some(gain) if gain.median >= self.worthwhile && gain.low > self.worthwhile.midpoint(1.0) => Answer::Faster,
            Some(gain) if gain.high < self.ruled_out => Answer::NoGain,
            _ => Answer::Inconclusive,
        }
    }

    /// Whether the rounds so far are enough.
    pub fn is_settled(self, before: &[Vec<f32>], after: &[Vec<f32>]) -> bool {
        let is_look = EARLY_LOOKS.contains(&before.len().min(after.len()));
        let Some(gain) = speedup_with_tail(before, after, EARLY_TAIL).filter(|_| is_look) else { return false };
        match self.judge(Some(gain)) {
            Answer::Faster => gain.high < PRECISE * gain.low,
            Answer::NoGain => gain.median < self.worthwhile,
            Answer::Inconclusive => false,
        }
    }

    /// Once there will be no more rounds.
    pub fn answer(self, before: &[Vec<f32>], after: &[Vec<f32>]) -> Answer {
        self.judge(speedup_with_tail(before, after, LAST_TAIL))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answer and the rounds that it took, with frames that scatter by `noise` each way.
    fn run(stakes: Stakes, speedup: f32, noise: f32, most: usize, random: &mut fastrand::Rng) -> (Answer, usize) {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        while before.len() < most && !stakes.is_settled(&before, &after) {
            before.push(vec![speedup * (1.0 + noise * (2.0 * random.f32() - 1.0))]);
            after.push(vec![1.0 + noise * (2.0 * random.f32() - 1.0)]);
        }
        (stakes.answer(&before, &after), before.len())
    }

    #[test]
    fn looking_early_keeps_false_alarms_under_their_share() {
        let (mut random, eager) = (fastrand::Rng::with_seed(1), Stakes { worthwhile: 1.0, ruled_out: 1.0 });
        let claims = (0..4000).filter(|_| run(eager, 1.0, 0.05, 60, &mut random).0 != Answer::Inconclusive).count();
        assert!((40..=200).contains(&claims), "{claims} of 4000");
    }

    #[test]
    fn a_clear_answer_stops_early_and_noise_is_never_taken_for_no_gain() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut answer = |speedup, noise, most| run(Stakes::WHOLE_FRAME, speedup, noise, most, &mut random);
        assert_eq!(answer(1.5, 0.01, 60), (Answer::Faster, 10));
        assert_eq!(answer(1.0, 0.01, 60), (Answer::NoGain, 10));
        assert_eq!(answer(1.0, 0.01, 5), (Answer::Inconclusive, 5));
        assert_eq!(answer(1.03, 0.6, 60), (Answer::Inconclusive, 60));
        assert!((0..200).all(|_| answer(1.3, 0.6, 20).0 != Answer::NoGain));
    }
}
