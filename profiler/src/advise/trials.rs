//! Lists that are entered one by one, and timed in groups within the budget. Each is proven and timed on every stretch,
//! and a round's figure is the stretches' weighted mean.

use super::budget::{Budget, Prices};
use super::candidates::Candidate;
use crate::benchmark::Benchmark;
use crate::facts::{has_premise, premises, premises_seconds};
use crate::likeness::in_rgb;
use crate::rounds::Rounds;
use crate::transforms::Transforms;
use analyzer::advice::FrameTime;
use analyzer::picture::Picture;
use analyzer::results::Mode;
use analyzer::sequential::{Answer, Stakes};
use analyzer::stats::{self, Interval};
use anyhow::{Error, Result};
use optimizer::Outcome;
use replayer::{Player, PreparedFrames, Watch, watchdog};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Instant;
use transform::{PictureClass, Side};

pub const BASELINE: usize = 0;
/// From this share of a frame in CPU time on, the thread that makes the calls is taken for the slower side.
const BUSY: f64 = 0.5;
/// About what the probe takes.
const PROBE_PLAYS: f64 = 6.0;
const PROBE_SECONDS_A_DRAW: f64 = 9e-4;
/// Looking for GL errors takes as long as following the recording so many times.
const ERROR_SEARCH_REACHES: f64 = 2.0;

/// A candidate whose frames are ready.
pub struct Trial {
    pub candidate: &'static Candidate,
    /// The names in its list.
    pub names: BTreeSet<&'static str>,
    pub question: Question,
    /// Of a lossy one that was timed on the way to a frame rate. It stands if there is no time to measure it again.
    pub early_gain: Option<Interval>,
}

/// Is this variant faster than those that it builds on?
#[derive(Clone)]
pub struct Question {
    pub number: usize,
    pub bases: Vec<usize>,
}

impl Question {
    pub fn against_baseline(number: usize) -> Question {
        Question { number, bases: vec![BASELINE] }
    }

    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        self.bases.iter().copied().chain([self.number])
    }
}

/// The variants that `questions` are about, and the baseline.
pub fn involved(questions: &[Question]) -> BTreeSet<usize> {
    questions.iter().flat_map(Question::numbers).chain([BASELINE]).collect()
}

impl Trial {
    pub fn pass(&self) -> &str {
        self.candidate.name.split(':').next().unwrap_or_default()
    }
}

pub struct Stretch<'a> {
    /// A variant has the same number in each stretch's.
    pub benchmark: Benchmark<'a>,
    /// The excerpt's start in the recording.
    pub offset: u64,
    pub weight: f64,
}

impl<'a> Stretch<'a> {
    /// For work in which a fault is to be reported with the recording's own frame.
    pub fn bench(&mut self) -> &mut Benchmark<'a> {
        watchdog::count_frames_from(self.offset);
        &mut self.benchmark
    }

    /// What the candidate's own transform did.
    pub fn outcome(&self, trial: &Trial) -> Option<&Outcome> {
        let outcomes = &self.benchmark.entries[trial.question.number].proof.as_ref()?.report.outcomes;
        outcomes.iter().find(|(name, _)| *name == trial.pass()).map(|(_, outcome)| outcome)
    }

    /// Of the middle frame.
    pub fn picture(&mut self, number: usize) -> Result<Option<Picture>> {
        let (middle, mut picture) = (self.benchmark.player.range.middle(), None);
        self.bench().with_frames(number, None, |player, prepared| {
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

pub struct Trials<'a> {
    pub stretches: Vec<Stretch<'a>>,
    /// Of the whole recording, until that has been scanned for what moves or fades; and why that failed, if it did.
    unscanned: Option<Player<'a>>,
    scan_failure: Option<String>,
    /// About the seconds that looking for GL errors in the whole recording takes.
    error_search: f64,
    pub budget: &'a Budget,
    /// How the CPU side is timed. With `--gpu`, the whole frame is nothing else.
    pub cpu_mode: Mode,
    /// A machine's speed wanders, so the variant that matters most is played right before or after the baseline.
    pub beside_baseline: Option<usize>,
    /// The seconds that playing the baseline once takes, and about those of entering a list.
    pub play: f64,
    pub entry: f64,
    /// As far as the baseline's first plays tell.
    pub slower: Side,
    pub frame_ms: f64,
    /// The seconds that are held back for a later step.
    pub reserved: f64,
}

pub fn list(names: &BTreeSet<&str>) -> Result<Transforms> {
    Vec::from_iter(names.iter().copied()).join(",").parse().map_err(Error::msg)
}

impl<'a> Trials<'a> {
    pub fn new(
        stretches: Vec<Stretch<'a>>,
        recording: Player<'a>,
        cpu_mode: Mode,
        budget: &'a Budget,
    ) -> Result<Trials<'a>> {
        let rewrite = |stretch: &Stretch| {
            let player = &stretch.benchmark.player;
            player.range.iter().map(|frame| Prices(&player.reel.index).rewrite(frame)).sum::<f64>()
        };
        let rewrite: f64 = stretches.iter().map(rewrite).sum();
        let index = &recording.reel.index;
        let mut trials = Trials {
            stretches,
            error_search: ERROR_SEARCH_REACHES * Prices(index).reach(index.frames() - 1),
            unscanned: Some(recording),
            scan_failure: None,
            budget,
            cpu_mode,
            beside_baseline: None,
            play: 0.0,
            entry: 0.0,
            slower: Side::Calls,
            frame_ms: 0.0,
            reserved: 0.0,
        };
        for _ in 0..PreparedFrames::CHECKED_RUNS {
            let (start, mut frames) = (Instant::now(), Vec::new());
            trials.each(|benchmark| benchmark.play(BASELINE, Mode::Whole).map(|played| frames.extend(played)))?;
            trials.play = start.elapsed().as_secs_f64();
            let is_busy = frames.iter().map(|played| played.cpu_ms - BUSY * played.ms).sum::<f64>() > 0.0;
            trials.slower = if is_busy { Side::Calls } else { Side::Drawing };
            trials.frame_ms = frames.iter().map(|played| played.ms).sum::<f64>() / frames.len() as f64;
        }
        trials.entry = rewrite + 2.0 * trials.play;
        Ok(trials)
    }

    pub fn each(&mut self, mut work: impl FnMut(&mut Benchmark<'a>) -> Result<()>) -> Result<()> {
        self.stretches.iter_mut().try_for_each(|stretch| work(stretch.bench()))
    }

    fn left(&self) -> f64 {
        (self.budget.left() - self.reserved).max(0.0)
    }

    /// Whether one more list can be entered, and variants then be played this often.
    pub fn can_afford(&self, plays: usize) -> bool {
        self.left() > self.entry + plays as f64 * self.play
    }

    /// About how many seconds of probing and scanning have to come before a list can be entered.
    pub fn preparation(&self, list: &Transforms) -> f64 {
        let draws = self.stretches.iter().flat_map(|stretch| &stretch.benchmark.trace.variants[BASELINE].draws);
        let probe = PROBE_SECONDS_A_DRAW * f64::from(draws.sum::<u32>()) + PROBE_PLAYS * self.play;
        let scan = self
            .unscanned
            .as_ref()
            .filter(|_| has_premise(list))
            .map_or(0.0, |player| premises_seconds(&player.reel.index));
        let errors = if list.schedules.driver_settings().skips_errors { self.error_search } else { 0.0 };
        scan + errors + if self.stretches[0].benchmark.baseline.facts.would_probe(list) { probe } else { 0.0 }
    }

    /// An excerpt does not show what moves or fades in the rest of the play.
    fn scan(&mut self) -> Result<()> {
        if let Some(mut recording) = self.unscanned.take() {
            watchdog::count_frames_from(0);
            match premises(&mut recording) {
                Ok(found) => {
                    self.stretches.iter_mut().for_each(|stretch| stretch.benchmark.baseline.facts.assume(found.clone()))
                }
                Err(cause) => self.scan_failure = Some(format!("{cause:#}")),
            }
        }
        self.scan_failure.clone().map_or(Ok(()), |cause| Err(Error::msg(cause)))
    }

    /// The variant's number. A list is proven only once.
    pub fn enter(&mut self, list: Transforms) -> Result<usize> {
        let variants = &self.stretches[0].benchmark.trace.variants;
        let (known, number) =
            (variants.iter().position(|variant| variant.transforms == list.to_string()), variants.len());
        if let Some(known) = known {
            return Ok(known);
        }
        if has_premise(&list) {
            self.scan()?;
        }
        let probes = self.preparation(&list) > 0.0;
        // The likeness of a list that keeps the picture matters only if it is reported.
        let enter =
            if list.class() == PictureClass::Lossy { Benchmark::enter } else { Benchmark::enter_without_likeness };
        let (case, start) = (list.into(), Instant::now());
        let entered = self.each(|benchmark| enter(benchmark, &case).map(drop));
        if !probes {
            // One slow list is no guide to the others.
            self.entry = self.entry.midpoint(start.elapsed().as_secs_f64().min(2.0 * self.entry));
        }
        let does_something = |stretch: &Stretch| stretch.benchmark.trace.variants[number].did_nothing.is_none();
        let is_timed = entered.is_ok() && self.stretches.iter().any(does_something);
        for Stretch { benchmark: Benchmark { entries, trace, .. }, .. } in &mut self.stretches {
            entries.truncate(number + usize::from(entered.is_ok()));
            trace.variants.truncate(entries.len());
            // It is timed on all stretches or on none.
            trace.variants[number..].iter_mut().for_each(|variant| _ = variant.did_nothing.take_if(|_| is_timed));
        }
        entered.map(|()| number)
    }

    pub fn transforms(&self, number: usize) -> &str {
        &self.stretches[0].benchmark.trace.variants[number].transforms
    }

    /// The lowest of the stretches'.
    pub fn ssim(&self, number: usize) -> Option<f64> {
        let likenesses =
            self.stretches.iter().filter_map(|stretch| stretch.benchmark.trace.variants[number].likeness.as_ref());
        likenesses.map(|likeness| likeness.mean_ssim).min_by(f64::total_cmp)
    }

    pub fn stakes(&self, mode: Mode) -> Stakes {
        if mode == Mode::Whole { Stakes::WHOLE_FRAME } else { Stakes::CPU_SIDE }
    }

    /// Times the variants of `questions` against each other, for as many rounds within `limits` as a `share` of the time
    /// left allows. A question that is settled gets no more rounds, which leaves them to the others.
    pub fn time(
        &mut self,
        task: &str,
        questions: &[Question],
        mode: Mode,
        share: f64,
        limits: RangeInclusive<u32>,
    ) -> Result<()> {
        let (mut open, until) = (questions.to_vec(), self.budget.spent() + share * self.left());
        let progress = self.stretches[0].benchmark.player.progress.clone();
        let mut rounds = Rounds::new(format!("{task}, {}", mode.name()), involved(&open), progress);
        rounds.neighbours = self.beside_baseline.map(|number| [BASELINE, number]);
        // Each stretch has a round of its own, so that the plays which are compared lie close together.
        let mut seconds = self.play * involved(&open).len() as f64;
        for stretch in &mut self.stretches {
            let benchmark = stretch.bench();
            rounds.warm_up(|number| benchmark.warm_up(number, mode))?;
            involved(&open).into_iter().for_each(|number| benchmark.reset(number, mode));
        }
        for done in 0..*limits.end() {
            let start = self.budget.spent();
            if done >= *limits.start() && (start + seconds > until || open.is_empty()) {
                break;
            }
            let count = (done + ((until - start) / seconds) as u32).clamp(done + 1, *limits.end());
            self.each(|benchmark| rounds.next(done, count, |number| benchmark.time_once(number, mode)))?;
            seconds = self.budget.spent() - start;
            open.retain(|question| {
                let [before, after] = self.closest(question, mode);
                !self.stakes(mode).is_settled(&before, &after)
            });
            rounds.retain(|number| involved(&open).contains(number));
        }
        Ok(())
    }

    /// Each has one figure: the weighted mean of the stretches' frame times.
    pub fn rounds(&self, number: usize, mode: Mode) -> Vec<Vec<f32>> {
        let of_round = |round: usize| {
            let part = |stretch: &Stretch| {
                let rounds = &stretch.benchmark.trace.variants[number].timing(mode)?.rounds;
                Some(stretch.weight * stats::round_ms(rounds.get(round)?)?)
            };
            Some(vec![self.stretches.iter().map(part).sum::<Option<f64>>()? as f32])
        };
        (0..).map_while(of_round).collect()
    }

    pub fn ms(&self, number: usize, mode: Mode) -> Option<f64> {
        Some(stats::frame_ms(&self.rounds(number, mode))?.median)
    }

    /// Of a variant's whole frame.
    pub fn frame_time(&self, number: usize) -> Option<FrameTime> {
        let mut mean = FrameTime { gpu: Some(0.0), ..FrameTime::default() };
        for Stretch { benchmark, weight, .. } in &self.stretches {
            let timing = benchmark.trace.variants[number].whole.as_ref()?;
            let load = timing.load.as_ref()?;
            mean.interval += weight * stats::mean(&timing.rounds.concat())?;
            mean.submit += weight * load.submit_ms?;
            mean.cpu += weight * load.cpu_ms?;
            mean.gpu = mean.gpu.zip(load.gpu_ms).map(|(sum, gpu)| sum + weight * gpu);
        }
        Some(mean.at(self.ms(number, Mode::Whole)?))
    }

    /// The rounds of the fastest of its bases and its own, so that a variant gets credit neither for their gains nor for
    /// undoing their losses. They were last timed together.
    fn closest(&self, question: &Question, mode: Mode) -> [Vec<Vec<f32>>; 2] {
        let after = self.rounds(question.number, mode);
        let ms = |rounds: &Vec<Vec<f32>>| stats::median_speedup(rounds, &after).unwrap_or(f64::MAX);
        let bases = question.bases.iter().map(|&base| self.rounds(base, mode));
        [bases.min_by(|a, b| ms(a).total_cmp(&ms(b))).unwrap_or_default(), after]
    }

    pub fn gain(&self, question: &Question, mode: Mode) -> Option<Interval> {
        let [before, after] = self.closest(question, mode);
        stats::speedup(&before, &after)
    }

    pub fn answer(&self, question: &Question, mode: Mode) -> Answer {
        let [before, after] = self.closest(question, mode);
        self.stakes(mode).answer(&before, &after)
    }

    /// The whole frame, and the CPU side.
    pub fn modes(&self) -> [Mode; 2] {
        [Mode::Whole, self.cpu_mode]
    }

    /// Times the CPU side, unless that is the whole frame. Without a stub, that leaves the replays without raster.
    pub fn time_cpu_side(
        &mut self,
        task: &str,
        questions: &[Question],
        share: f64,
        limits: RangeInclusive<u32>,
    ) -> Result<()> {
        if self.cpu_mode == Mode::NoRaster {
            self.stretches.iter_mut().for_each(|stretch| stretch.benchmark.player.suppress_raster());
        }
        if self.cpu_mode == Mode::Whole || questions.is_empty() {
            Ok(())
        } else {
            self.time(task, questions, self.cpu_mode, share, limits)
        }
    }

    /// Forgets every round so far.
    pub fn forget_rounds(&mut self) {
        let modes = self.modes();
        for Stretch { benchmark, .. } in &mut self.stretches {
            (0..benchmark.entries.len())
                .for_each(|number| modes.into_iter().for_each(|mode| benchmark.reset(number, mode)));
        }
    }
}
