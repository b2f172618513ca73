//! Lists that are entered one by one, and timed in groups within the budget.

use super::budget::Budget;
use super::candidates::Candidate;
use crate::benchmark::Benchmark;
use crate::likeness::in_rgb;
use crate::rounds::Rounds;
use crate::transforms::Transforms;
use analyzer::picture::Picture;
use analyzer::results::{Mode, Variant};
use analyzer::stats;
use analyzer::stats::Interval;
use anyhow::{Error, Result};
use optimizer::Outcome;
use replayer::Watch;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Instant;

pub const BASELINE: usize = 0;

/// A candidate whose frames are ready.
pub struct Trial {
    pub candidate: &'static Candidate,
    /// The names in its list.
    pub names: BTreeSet<&'static str>,
    /// Its variant, and those that it builds on.
    pub number: usize,
    pub bases: Vec<usize>,
}

impl Trial {
    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        self.bases.iter().copied().chain([self.number])
    }

    pub fn pass(&self) -> &str {
        self.candidate.name.split(':').next().unwrap_or_default()
    }
}

pub struct Trials<'a> {
    pub benchmark: Benchmark<'a>,
    pub budget: &'a Budget,
    /// A machine's speed wanders, so the variant that matters most is played right before or after the baseline.
    pub beside_baseline: Option<usize>,
    /// The seconds that playing the baseline once takes.
    play: f64,
}

pub fn list(names: &BTreeSet<&str>) -> Result<Transforms> {
    Vec::from_iter(names.iter().copied()).join(",").parse().map_err(Error::msg)
}

impl<'a> Trials<'a> {
    pub fn new(mut benchmark: Benchmark<'a>, budget: &'a Budget) -> Result<Trials<'a>> {
        let start = Instant::now();
        benchmark.play_once(BASELINE, None)?;
        Ok(Trials { benchmark, budget, beside_baseline: None, play: start.elapsed().as_secs_f64() })
    }

    pub fn can_afford(&self, plays: usize) -> bool {
        self.budget.left() > plays as f64 * self.play
    }

    /// The variant's number. A list is proven only once.
    pub fn enter(&mut self, list: Transforms) -> Result<usize> {
        let known = self.benchmark.trace.variants.iter().position(|variant| variant.transforms == list.to_string());
        known.map_or_else(|| self.benchmark.enter(&list.into()), Ok)
    }

    pub fn variant(&self, number: usize) -> &Variant {
        &self.benchmark.trace.variants[number]
    }

    /// What the candidate's own transform did.
    pub fn outcome(&self, trial: &Trial) -> Option<&Outcome> {
        let outcomes = &self.benchmark.entries[trial.number].proof.as_ref()?.report.outcomes;
        outcomes.iter().find(|(name, _)| *name == trial.pass()).map(|(_, outcome)| outcome)
    }

    /// Times variants against each other, for as many rounds within `limits` as a `share` of the time left allows.
    pub fn time(
        &mut self,
        task: &str,
        numbers: &BTreeSet<usize>,
        mode: Mode,
        share: f64,
        limits: RangeInclusive<u32>,
    ) -> Result<()> {
        let (benchmark, until) = (&mut self.benchmark, self.budget.spent() + share * self.budget.left());
        let task = format!("{task}, {}", mode.name());
        let mut rounds = Rounds::new(task, numbers.iter().copied(), benchmark.player.progress.clone());
        rounds.neighbours = self.beside_baseline.map(|number| [BASELINE, number]);
        let seconds = rounds.warm_up(|number| benchmark.play_once(number, None))?;
        let count = (((until - self.budget.spent()) / seconds) as u32).clamp(*limits.start(), *limits.end());
        numbers.iter().for_each(|&number| benchmark.reset(number, mode));
        (0..count).try_for_each(|done| rounds.next(done, count, |number| benchmark.play_once(number, Some(mode))))
    }

    pub fn ms(&self, number: usize, mode: Mode) -> Option<f64> {
        Some(stats::frame_ms(&self.variant(number).timing(mode)?.rounds)?.median)
    }

    /// For two variants that were last timed together.
    pub fn speedup(&self, before: usize, after: usize, mode: Mode) -> Option<Interval> {
        stats::speedup(&self.variant(before).timing(mode)?.rounds, &self.variant(after).timing(mode)?.rounds)
    }

    /// Against the fastest of its bases, so that it gets credit neither for their gains nor for undoing their losses.
    pub fn gain(&self, trial: &Trial, mode: Mode) -> Option<Interval> {
        let speedups = trial.bases.iter().filter_map(|&base| self.speedup(base, trial.number, mode));
        speedups.min_by(|a, b| a.median.total_cmp(&b.median))
    }

    /// Of the middle frame.
    pub fn picture(&mut self, number: usize) -> Result<Option<Picture>> {
        let (middle, mut picture) = (self.benchmark.player.range.middle(), None);
        self.benchmark.with_frames(number, |player, prepared, _| {
            player.play(prepared, Watch { pictures: true, ..Watch::default() }, |played| {
                if let Some(played) = played.picture.filter(|_| played.number == middle) {
                    picture = Some(in_rgb(&played));
                }
                Ok(())
            })
        })?;
        Ok(picture)
    }
}
