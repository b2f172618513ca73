//! Sets the gains that passes predict beside those of programs that really make the change.

use crate::report::{ABSENT, Grid};
use crate::smoothness::Smoothness;
use crate::stats::{self, Interval};
use crate::{table, text};

/// By how much a prediction may be off its twin.
pub const TOLERANCE: f64 = 0.1;

/// The rounds of a replay, and of the program that it stands for. Each has its frames' milliseconds. In a list of pairs,
/// the first is of the scene as it was written.
pub struct Pair {
    pub name: String,
    pub replayed: Vec<Vec<f32>>,
    pub run: Vec<Vec<f32>>,
}

/// What a change is meant to improve.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    /// The mean frame time.
    Speed,
    /// The 99th percentile over the median.
    Evenness,
}

impl Measure {
    /// For each round, one figure of which less is better.
    fn figures(self, rounds: &[Vec<f32>]) -> Vec<Vec<f32>> {
        let figure = |round: &Vec<f32>| match self {
            Measure::Speed => stats::round_ms(round),
            Measure::Evenness => Smoothness::of(round.iter().map(|&ms| ms.into())).map(|it| it.p99_ms / it.median_ms),
        };
        rounds.iter().map(|round| Vec::from_iter(figure(round).map(|figure| figure as f32))).collect()
    }

    /// The predicted gain, the twin's, and the first over the second.
    fn gains(self, scene: &Pair, twin: &Pair) -> [Option<Interval>; 3] {
        let [replayed, run] = [[&scene.replayed, &twin.replayed], [&scene.run, &twin.run]]
            .map(|both| both.map(|rounds| self.figures(rounds)));
        let each_round = |[before, after]: &[Vec<Vec<f32>>; 2]| {
            Vec::from_iter(
                before.iter().zip(after).map(|(before, after)| before.iter().zip(after).map(|(a, b)| a / b).collect()),
            )
        };
        [
            stats::speedup(&replayed[0], &replayed[1]),
            stats::speedup(&run[0], &run[1]),
            stats::speedup(&each_round(&replayed), &each_round(&run)),
        ]
    }

    /// Each prediction that fails, by name and with the cause: all of the interval of predicted / twin is beyond the
    /// tolerance, or there are too few rounds for an interval.
    pub fn misses(self, pairs: &[Pair]) -> Vec<String> {
        let miss = |twin: &Pair| match self.gains(&pairs[0], twin)[2].filter(|_| twin.run.len() >= stats::MIN_ROUNDS) {
            None => Some(format!("{}: it was not measured", twin.name)),
            Some(ratio) if ratio.low > 1.0 + TOLERANCE || ratio.high < 1.0 - TOLERANCE => {
                Some(format!("{}: the predicted gain is {} the twin's", twin.name, text::speedup(ratio)))
            }
            Some(_) => None,
        };
        pairs.iter().skip(1).filter_map(miss).collect()
    }

    /// For a terminal. It ends with a line break.
    pub fn table(self, pairs: &[Pair]) -> String {
        let row = |(place, pair): (usize, &Pair)| {
            let figure =
                |rounds| stats::frame_ms(&self.figures(rounds)).map_or(ABSENT.to_owned(), |it| text::ms(it.median));
            let gains = self
                .gains(&pairs[0], pair)
                .map(|gain| gain.filter(|_| place > 0).map_or(ABSENT.to_owned(), text::speedup));
            [pair.name.clone(), figure(&pair.replayed), figure(&pair.run)].into_iter().chain(gains).collect()
        };
        let unit = if self == Measure::Speed { "ms" } else { "p99 / median" };
        let columns = [unit, "#replayed", "#run", "predicted", "twin", "predicted / twin"];
        table::aligned(&[Grid::new(&columns, pairs.iter().enumerate().map(row))]).concat().join("\n") + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rounds of one frame, which takes from `ms` to `ms` × (1 + `spread`).
    fn rounds(ms: f32, spread: f32) -> Vec<Vec<f32>> {
        (0..8).map(|round| vec![ms * (1.0 + spread * round as f32 / 7.0)]).collect()
    }

    /// For a twin that runs twice as fast as its scene.
    fn misses(replayed: Vec<Vec<f32>>) -> Vec<String> {
        let scene = Pair { name: "scene".to_owned(), replayed: rounds(20.0, 0.0), run: rounds(30.0, 0.0) };
        let run = rounds(15.0, 0.0)[..replayed.len()].to_vec();
        Measure::Speed.misses(&[scene, Pair { name: "cull".to_owned(), replayed, run }])
    }

    #[test]
    fn a_prediction_fails_only_where_it_is_measurably_beyond_the_tolerance() {
        for (ms, spread) in [(10.0, 0.0), (9.2, 0.01), (10.9, 0.01), (8.0, 0.2), (10.5, 0.5)] {
            assert!(misses(rounds(ms, spread)).is_empty(), "{ms} ms");
        }
        assert_eq!(misses(rounds(8.0, 0.0)), ["cull: the predicted gain is 1.25× (1.25–1.25) the twin's"]);
        assert!(misses(rounds(12.5, 0.0))[0].contains("0.80×"));
        assert_eq!(misses(rounds(10.0, 0.0)[..stats::MIN_ROUNDS - 1].to_vec()), ["cull: it was not measured"]);
    }
}
