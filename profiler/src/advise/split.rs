//! Measures what a frame's time is made of. Each frame is finished here, since only then do the parts add up.

use super::thinning;
use super::trials::{BASELINE, Trials};
use crate::rounds::Rounds;
use analyzer::advice::{Serial, Split};
use analyzer::results::{Mode, Variant};
use analyzer::stats::median;
use anyhow::Result;
use reel::Calls;
use replayer::{PlayedFrame, PreparedFrames};
use std::collections::{BTreeMap, BTreeSet};

const MOST_ROUNDS: u32 = 9;

/// Adds a variant that `thin` makes of another, and returns its number.
fn derive(trials: &mut Trials, base: usize, thin: fn(&Calls) -> Calls) -> Result<usize> {
    let mut number = base;
    trials.each(|benchmark| {
        let frames = benchmark.entries[base].prepared.frames().iter().map(|calls| Ok(thin(calls)));
        number = benchmark.add(PreparedFrames::new(frames)?, None, Variant::default());
        Ok(())
    })?;
    Ok(number)
}

/// The weighted medians of some variants, in a `share` of the time left.
fn time_serially(trials: &mut Trials, numbers: &BTreeSet<usize>, share: f64) -> Result<BTreeMap<usize, Serial>> {
    let (budget, mut times) = (trials.budget, BTreeMap::<usize, Serial>::new());
    let seconds = share * budget.left() / trials.stretches.len() as f64;
    for stretch in &mut trials.stretches {
        let (weight, benchmark, until) = (stretch.weight, stretch.bench(), budget.spent() + seconds);
        let was_serial = std::mem::replace(&mut benchmark.timer(Mode::Whole).is_serial, true);
        let mut rounds = Rounds::new(
            "taking the frame apart".to_owned(),
            numbers.iter().copied(),
            benchmark.player.progress.clone(),
        );
        let mut plays = BTreeMap::<usize, Vec<Vec<PlayedFrame>>>::new();
        rounds.warm_up(|number| benchmark.warm_up(number, Mode::Whole))?;
        for done in (0..MOST_ROUNDS).take_while(|&done| done == 0 || budget.spent() < until) {
            rounds.next(done, MOST_ROUNDS, |number| {
                benchmark.play(number, Mode::Whole).map(|frames| plays.entry(number).or_default().push(frames))
            })?;
        }
        benchmark.timer(Mode::Whole).is_serial = was_serial;
        for (number, plays) in plays {
            let usual = |ms: fn(&PlayedFrame) -> f64| {
                let means = plays.iter().map(|frames| frames.iter().map(ms).sum::<f64>() / frames.len() as f64);
                weight * median(&Vec::from_iter(means)).unwrap_or(0.0)
            };
            let time = times.entry(number).or_default();
            time.ms += usual(|played| played.ms);
            time.upload_ms += usual(|played| played.upload_ms);
            time.swap_ms += usual(|played| played.swap_ms);
        }
    }
    Ok(times)
}

/// `shared` is a variant with its vertices in shared buffers, where a draw's calls stay the same whatever its length.
/// The replays are left without raster.
pub fn measure(trials: &mut Trials, shared: Option<usize>, game: Option<f64>, device_draws: bool) -> Result<Split> {
    let whole = time_serially(trials, &[BASELINE].into(), 0.1)?[&BASELINE];
    if !device_draws {
        return Ok(Split::new(game, whole, whole, 0.0, 0.0));
    }
    let base = shared.unwrap_or(BASELINE);
    let thin = derive(trials, base, thinning::without_geometry)?;
    let mut frames = trials.stretches.iter().flat_map(|stretch| stretch.benchmark.entries[thin].prepared.frames());
    let idle = if frames.any(thinning::dispatches) { derive(trials, thin, thinning::without_compute)? } else { thin };
    trials.stretches.iter_mut().for_each(|stretch| stretch.benchmark.player.suppress_raster());
    let bare = time_serially(trials, &[BASELINE, base, thin, idle].into(), 0.3)?;
    Ok(Split::new(game, whole, bare[&BASELINE], bare[&base].ms - bare[&thin].ms, bare[&thin].ms - bare[&idle].ms))
}
