//! Where the time of a parallel frame goes, from plays that each leave a part of the work out.

use serde::{Deserialize, Serialize};

use crate::stats::median;

/// A frame on several workers. Times are milliseconds a frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parallel {
    /// The list without its number of workers. Variants that have the same make one curve.
    pub sweep: String,
    pub workers: u32,
    /// The variant's times are those of workers that took turns, as if each had a core.
    pub projected: bool,
    /// In the plays that the parts are from: the frame as the variant is timed, and as projected.
    pub frame_ms: f64,
    pub projected_ms: f64,
    pub parts: Parts,
    /// How long each worker was busy.
    pub worker_ms: Vec<f64>,
    /// Those of the middle frame.
    pub tiles: Vec<Tile>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tile {
    /// Left, bottom, right and top, from 0 to 1.
    pub borders: [f32; 4],
    pub ms: f64,
}

/// Summed over the workers. They add up to `workers` × `frame_ms`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parts {
    pub useful: f64,
    pub serial: f64,
    pub repeated_state: f64,
    pub repeated_geometry: f64,
    pub extra_raster: f64,
    pub binning: f64,
    pub merging: f64,
    pub synchronisation: f64,
    pub idle: f64,
    /// Negative if the others come to more than the whole.
    pub remainder: f64,
}

impl Parts {
    pub fn named(&self) -> [(&'static str, f64); 10] {
        [
            ("useful work", self.useful),
            ("serial part", self.serial),
            ("repeated state", self.repeated_state),
            ("repeated geometry", self.repeated_geometry),
            ("extra rasterisation", self.extra_raster),
            ("binning", self.binning),
            ("merging", self.merging),
            ("synchronisation", self.synchronisation),
            ("idle", self.idle),
            ("remainder", self.remainder),
        ]
    }
}

/// What a worker booked in a frame.
#[derive(Clone, Copy, Default)]
pub struct Booked {
    pub state: f64,
    pub serial: f64,
    pub drawing: f64,
    pub binning: f64,
    pub merging: f64,
    pub sync: f64,
}

#[derive(Clone, Default)]
pub struct Play {
    pub frame_ms: f64,
    pub workers: Vec<Booked>,
    pub tiles: Vec<Tile>,
}

/// The plays in the arrays leave the split draws out, make them without pixels, and make them whole.
pub struct Round {
    pub as_timed: Play,
    /// Each worker has the machine to itself.
    pub in_turns: [Play; 3],
    /// One worker does all of it.
    pub solo: [Play; 3],
}

impl Booked {
    fn calls(&self) -> f64 {
        self.state + self.serial + self.drawing
    }

    fn busy(&self) -> f64 {
        self.calls() + self.binning + self.merging
    }
}

impl Play {
    fn sum(&self, figure: impl Fn(&Booked) -> f64) -> f64 {
        self.workers.iter().map(figure).sum()
    }
}

/// State changes, geometry and rasterisation: what each play adds to the one before.
fn layers([calls, geometry, whole]: &[Play; 3]) -> [f64; 3] {
    let [none, some, all] = [calls, geometry, whole].map(|play| play.sum(Booked::calls));
    [calls.sum(|booked| booked.state), some - none, all - some]
}

impl Parallel {
    /// `8 workers, projected`
    pub fn workers_in_words(&self) -> String {
        crate::text::plural(self.workers.into(), "worker") + if self.projected { ", projected" } else { "" }
    }

    /// Each figure is the median of the rounds'.
    pub fn of(sweep: String, projected: bool, rounds: &[Round]) -> Option<Parallel> {
        let middle = |figure: &dyn Fn(&Round) -> f64| median(&Vec::from_iter(rounds.iter().map(figure))).unwrap_or(0.0);
        let (last, frame_ms) = (&rounds.last()?.as_timed, middle(&|round| round.as_timed.frame_ms));
        let workers = last.workers.len();
        // Where the workers together do less than one does alone, that is all the useful work there is.
        let [state, geometry, raster] = [0, 1, 2].map(|layer| {
            let all = middle(&|round| layers(&round.in_turns)[layer]).max(0.0);
            let useful = middle(&|round| layers(&round.solo)[layer]).clamp(0.0, all);
            (useful, all - useful)
        });
        let idle = |play: &Play| play.sum(|booked| (play.frame_ms - booked.busy() - booked.sync).max(0.0));
        let mut parts = Parts {
            useful: state.0 + geometry.0 + raster.0,
            serial: middle(&|round| round.in_turns[0].sum(|booked| booked.serial)),
            repeated_state: state.1,
            repeated_geometry: geometry.1,
            extra_raster: raster.1,
            binning: middle(&|round| round.as_timed.sum(|booked| booked.binning)),
            merging: middle(&|round| round.as_timed.sum(|booked| booked.merging)),
            synchronisation: middle(&|round| round.as_timed.sum(|booked| booked.sync)),
            idle: middle(&|round| idle(&round.as_timed)),
            remainder: 0.0,
        };
        parts.remainder = workers as f64 * frame_ms - parts.named().iter().map(|(_, ms)| ms).sum::<f64>();
        let busy = |worker: usize| middle(&|round| round.as_timed.workers.get(worker).map_or(0.0, Booked::busy));
        Some(Parallel {
            sweep,
            workers: workers as u32,
            projected,
            frame_ms,
            projected_ms: middle(&|round| round.in_turns[2].frame_ms),
            parts,
            worker_ms: (0..workers).map(busy).collect(),
            tiles: last.tiles.clone(),
        })
    }
}

/// Amdahl's law, as the time relative to the baseline's: `serial + parallel / n`.
#[derive(Clone, Copy, Debug)]
pub struct Amdahl {
    pub serial: f64,
    pub parallel: f64,
}

impl Amdahl {
    /// Fitted to workers and speedups by least squares of the relative error. It takes two different counts.
    pub fn fit(points: &[(f64, f64)]) -> Option<Amdahl> {
        let sum =
            |term: fn(f64, f64) -> f64| points.iter().map(|&(n, speedup)| term(speedup, speedup / n)).sum::<f64>();
        let (aa, ab, bb, a, b) =
            (sum(|a, _| a * a), sum(|a, b| a * b), sum(|_, b| b * b), sum(|a, _| a), sum(|_, b| b));
        let determinant = Some(aa * bb - ab * ab).filter(|determinant| *determinant > 1e-9 * aa * bb)?;
        Some(match ((a * bb - b * ab) / determinant, (b * aa - a * ab) / determinant) {
            (..0.0, _) => Amdahl { serial: 0.0, parallel: b / bb },
            (_, ..0.0) => Amdahl { serial: a / aa, parallel: 0.0 },
            (serial, parallel) => Amdahl { serial, parallel },
        })
    }

    pub fn speedup(self, workers: f64) -> f64 {
        1.0 / (self.serial + self.parallel / workers)
    }

    pub fn serial_share(self) -> f64 {
        self.serial / (self.serial + self.parallel)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_finds_the_serial_share_and_needs_two_counts() {
        let points = [1.0, 2.0, 4.0, 8.0].map(|n| (n, 1.0 / (0.2 + 0.8 / n)));
        assert!((Amdahl::fit(&points).unwrap().serial_share() - 0.2).abs() < 1e-9);
        assert!(Amdahl::fit(&[(2.0, 1.8), (2.0, 1.7)]).is_none());
    }

    #[test]
    fn what_no_play_explains_is_the_remainder() {
        let play = |frame_ms, drawing: &[f64]| {
            let worker = |&drawing| Booked { state: 1.0, serial: 0.5, drawing, merging: 0.25, ..Booked::default() };
            Play { frame_ms, workers: drawing.iter().map(worker).collect(), tiles: Vec::new() }
        };
        let round = Round {
            as_timed: play(12.0, &[10.0, 8.0]),
            in_turns: [play(2.0, &[0.0, 0.0]), play(5.0, &[3.0, 3.0]), play(11.0, &[9.0, 8.0])],
            solo: [play(2.0, &[0.0]), play(6.0, &[4.0]), play(16.0, &[14.0])],
        };
        let parts = Parallel::of(String::new(), false, &[round]).unwrap().parts;
        assert_eq!(parts.named().map(|(_, ms)| ms), [15.0, 1.0, 1.0, 2.0, 1.0, 0.0, 0.5, 0.0, 2.5, 1.0]);
    }
}
