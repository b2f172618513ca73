//! Chooses the lossy changes that reach a frame rate with the least visible change.

use super::search::Search;
use super::trials::{BASELINE, Question, Trial, Trials};
use analyzer::advice::worth;
use analyzer::results::Mode;
use anyhow::Result;
use replayer::schedules::lens::{FOVEATE, SCALE};
use transform::Section;

const SCREENING_ROUNDS: std::ops::RangeInclusive<u32> = 3..=6;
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

/// The factor for `scale` that gains `wanted`, if the factor `tried` has gained `gain`. Time falls with the pixels' number.
fn factor(tried: f64, gain: f64, wanted: f64) -> f64 {
    let pixels = ((1.0 - 1.0 / gain) / (1.0 - tried * tried)).min(1.0);
    let area = (1.0 / wanted - 1.0 + pixels) / pixels;
    ((20.0 * area.max(0.0).sqrt()).floor() / 20.0).clamp(LEAST_FACTOR, 0.95)
}

/// The variant that adds lossy changes to the `winner`. `None` if that needs none, or none helps.
pub fn choose(trials: &mut Trials, search: &Search, winner: Option<usize>, target: Target) -> Result<Option<usize>> {
    let gain =
        |trials: &Trials, question: &Question| trials.gain(question, Mode::Whole).map_or(1.0, |gain| gain.median);
    let kept = winner.map_or(1.0, |winner| gain(trials, &Question::against_baseline(winner)));
    let Some(mut wanted) = target.speedup(trials).map(|speedup| speedup / kept).filter(|&wanted| wanted > 1.0) else {
        return Ok(None);
    };
    // Where the player looks is not known.
    let is_usable = |trial: &&Trial| trial.candidate.section == Section::Lossy && trial.pass() != FOVEATE.name;
    let mut lossy = Vec::from_iter(search.applied.iter().filter(is_usable));
    if lossy.is_empty() || !trials.can_afford(*SCREENING_ROUNDS.end() as usize * (lossy.len() + 4)) {
        return Ok(None);
    }
    let questions = Vec::from_iter(lossy.iter().map(|trial| trial.question.clone()));
    trials.time("trying lossy changes", &questions, Mode::Whole, 0.12, SCREENING_ROUNDS)?;
    lossy.retain(|trial| gain(trials, &trial.question) >= LEAST_GAIN);
    let value = |trial: &Trial| worth(gain(trials, &trial.question), trials.ssim(trial.question.number));
    lossy.sort_by(|a, b| value(b).total_cmp(&value(a)));

    let (mut added, scale) = (Vec::<&Trial>::new(), lossy.iter().find(|trial| trial.pass() == SCALE.name));
    wanted *= MARGIN;
    for trial in lossy.iter().filter(|trial| trial.pass() != SCALE.name) {
        if wanted > 1.0 && added.iter().all(|other| other.pass() != trial.pass()) {
            wanted /= gain(trials, &trial.question);
            added.push(trial);
        }
    }
    // The resolution is the one that can be set to just what is missing.
    let scale = scale.filter(|_| wanted > 1.0).and_then(|trial| {
        let tried = trial.candidate.name.rsplit_once('=')?.1.parse().ok()?;
        Some(format!("{}:factor={}", SCALE.name, factor(tried, gain(trials, &trial.question), wanted)))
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
