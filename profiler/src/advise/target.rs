//! Chooses the lossy changes that reach a frame rate with the least visible change.

use super::candidates::CANDIDATES;
use super::search::Search;
use super::trials::{BASELINE, Question, Trial, Trials};
use analyzer::advice::worth;
use analyzer::results::Mode;
use anyhow::Result;
use replayer::PreparedFrames;
use replayer::schedules::lens::{FOVEATE, SCALE};
use transform::Section;

/// The share of the time that is kept for this step, where the frame is too slow.
const SHARE: f64 = 0.3;
const ROUNDS: std::ops::RangeInclusive<u32> = 3..=9;
/// A smaller gain is not worth any change to the picture.
const LEAST_GAIN: f64 = 1.03;
/// The gains are rough, so the aim is a little higher.
const MARGIN: f64 = 1.05;
const LEAST_FACTOR: f64 = 0.4;

#[derive(Clone, Copy)]
pub struct Target {
    pub fps: f64,
    /// The game's own milliseconds in a frame.
    pub game: f64,
}

impl Target {
    /// By how much GL has to become faster. `None` if the game's own time is too long.
    fn speedup(&self, trials: &Trials) -> Option<f64> {
        let (frame, ms) = (trials.frame_time(BASELINE)?, 1e3 / self.fps);
        (self.game < ms).then(|| (frame.interval / ms).max(frame.submit / (ms - self.game)))
    }
}

/// The seconds that earlier steps have to leave, as far as their own `plays` allow.
pub fn reserve(trials: &Trials, fps: f64, plays: usize) -> f64 {
    let is_missed = trials.frame_ms > 1e3 / fps && trials.cpu_mode != Mode::Whole;
    let (left, needed) = (trials.budget.left(), plays as f64 * trials.play);
    if is_missed { (left - needed).clamp(0.0, SHARE * left) } else { 0.0 }
}

/// The factor for `scale` that gains `wanted`, if the factor `tried` has gained `gain`. Time falls with the pixels' number.
fn factor(tried: f64, gain: f64, wanted: f64) -> f64 {
    let pixels = ((1.0 - 1.0 / gain) / (1.0 - tried * tried)).min(1.0);
    let area = (1.0 / wanted - 1.0 + pixels) / pixels;
    ((20.0 * area.max(0.0).sqrt()).floor() / 20.0).clamp(LEAST_FACTOR, 0.95)
}

/// Enters and times the lossy changes for which there is time, besides `later_plays`.
fn measure(trials: &mut Trials, search: &mut Search, later_plays: usize) -> Result<()> {
    // Where the player looks is not known.
    let usable = CANDIDATES.iter().filter(|it| it.section == Section::Lossy && it.name != FOVEATE.name);
    let (first, each) = (search.applied.len(), (ROUNDS.start() + PreparedFrames::CHECKED_RUNS) as usize);
    for candidate in usable {
        // With the baseline and `dedup`, which are warm.
        let variants = search.applied.len() - first + 2;
        search.enter(trials, candidate, later_plays + each * variants)?;
    }
    let questions = Vec::from_iter(search.applied[first..].iter().map(|trial| trial.question.clone()));
    if !questions.is_empty() {
        trials.time("trying lossy changes", &questions, Mode::Whole, 0.2, ROUNDS)?;
    }
    search.applied[first..].iter_mut().for_each(|trial| trial.early_gain = trials.gain(&trial.question, Mode::Whole));
    Ok(())
}

/// The variant that adds lossy changes to the `winner`. `None` if that needs none, or none helps.
pub fn choose(
    trials: &mut Trials,
    search: &mut Search,
    winner: Option<usize>,
    target: Target,
    later_plays: usize,
) -> Result<Option<usize>> {
    let kept = winner.and_then(|winner| trials.gain(&Question::against_baseline(winner), Mode::Whole));
    let kept = kept.map_or(1.0, |gain| gain.median);
    let Some(mut wanted) = target.speedup(trials).map(|speedup| speedup / kept).filter(|&wanted| wanted > 1.0) else {
        return Ok(None);
    };
    measure(trials, search, later_plays)?;
    let gain = |trial: &Trial| trial.early_gain.map_or(1.0, |gain| gain.median);
    let mut lossy = Vec::from_iter(search.applied.iter().filter(|trial| gain(trial) >= LEAST_GAIN));
    let value = |trial: &Trial| worth(gain(trial), trials.ssim(trial.question.number));
    lossy.sort_by(|a, b| value(b).total_cmp(&value(a)));

    let (mut added, scale) = (Vec::<&Trial>::new(), lossy.iter().find(|trial| trial.pass() == SCALE.name));
    wanted *= MARGIN;
    for trial in lossy.iter().filter(|trial| trial.pass() != SCALE.name) {
        if wanted > 1.0 && added.iter().all(|other| other.pass() != trial.pass()) {
            wanted /= gain(trial);
            added.push(trial);
        }
    }
    // The resolution is the one that can be set to just what is missing.
    let scale = scale.filter(|_| wanted > 1.0).and_then(|trial| {
        let tried = trial.candidate.name.rsplit_once('=')?.1.parse().ok()?;
        Some(format!("{}:factor={}", SCALE.name, factor(tried, gain(trial), wanted)))
    });
    let mut names = Vec::from_iter(added.iter().map(|trial| trial.candidate.name.to_owned()).chain(scale));
    if names.is_empty() {
        return Ok(None);
    }
    names.extend(winner.map(|winner| trials.transforms(winner).to_owned()));
    Ok(names.join(",").parse().ok().and_then(|list| trials.enter(list).ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_resolution_falls_as_far_as_the_pixels_share_of_the_frame_asks() {
        // At half the width, 60% of the frame went: pixels are 80% of it.
        let factors = [1.01, 1.5, 2.4, 10.0].map(|wanted| factor(0.5, 2.5, wanted));
        assert_eq!(factors, [0.95, 0.75, 0.5, LEAST_FACTOR]);
    }
}
