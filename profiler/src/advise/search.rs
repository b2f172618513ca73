//! Finds the changes and the combination that deserve a proper measurement. No figure from here is reported as a gain.

use super::candidates::{CANDIDATES, Candidate, keeping};
use super::target;
use super::trials::{BASELINE, Question, Trial, Trials, list};
use analyzer::advice::NoHelp;
use analyzer::results::Mode;
use analyzer::sequential::Answer;
use analyzer::text;
use anyhow::Result;
use optimizer::DEDUP;
use std::collections::BTreeSet;
use transform::Side;

/// The plays that the later steps take at the least: for each candidate, and besides.
const PLAYS_EACH: usize = 5;
/// Of a candidate whose whole frame will probably not be timed.
const PLAYS_ON_THE_SIDE: usize = 2;
const PLAYS_BESIDES: usize = 32;
const SCREENING_ROUNDS: std::ops::RangeInclusive<u32> = 2..=10;
const MOST_COMBINATIONS: usize = 7;
/// A change that measured less by itself is left out of the list that has all.
const HARMLESS: f64 = 0.97;
/// What each further transform has to add to a combination.
const PRICE: f64 = 1.006;

#[derive(Default)]
pub struct Search {
    /// Those that changed something.
    pub applied: Vec<Trial>,
    pub idle: Vec<Trial>,
    pub no_help: Vec<NoHelp>,
    /// Places among the applied: those that may add something to others, even if they showed no gain by themselves.
    hopeful: Vec<usize>,
}

/// What the rounds say of a change that is not recommended.
pub fn no_help(trials: &Trials, trial: &Trial) -> NoHelp {
    let describe = |mode| trials.gain(&trial.question, mode).map_or("not timed".to_owned(), text::speedup);
    let [whole, cpu] = trials.modes().map(describe);
    let (verdict, words) = match trials.answer(&trial.question, Mode::Whole) {
        Answer::NoGain => (Answer::NoGain, "no worthwhile gain"),
        _ => (Answer::Inconclusive, "could not tell"),
    };
    let reason = format!("{words}: whole frame {whole}, CPU side {cpu}");
    NoHelp { name: trial.candidate.name.to_owned(), reason, tried: true, verdict, pattern: None }
}

impl Search {
    fn reject(&mut self, candidate: &Candidate, reason: String, verdict: Answer) {
        self.no_help.push(NoHelp { name: candidate.name.to_owned(), reason, tried: true, verdict, pattern: None });
    }

    pub fn skip(&mut self, candidate: &Candidate, why: &str) {
        let (name, reason) = (candidate.name.to_owned(), format!("not tried, {why}"));
        self.no_help.push(NoHelp { name, reason, tried: false, verdict: Answer::Inconclusive, pattern: None });
    }

    pub fn has_dealt_with(&self, candidate: &Candidate) -> bool {
        self.applied.iter().any(|trial| trial.candidate.name == candidate.name)
            || self.no_help.iter().any(|no| no.name == candidate.name)
    }

    /// Why the candidate's own transform changed nothing. `None` if it changed something in any stretch.
    fn idleness(trials: &Trials, trial: &Trial) -> Option<String> {
        let reasons = trials.stretches.iter().map(|stretch| {
            let proof = stretch.benchmark.entries[trial.question.number].proof.as_ref()?;
            proof.report.idle().into_iter().find(|(name, _)| *name == trial.pass()).map(|(_, reason)| reason)
        });
        Some(format!("it did nothing: {}", reasons.collect::<Option<Vec<_>>>()?.first()?))
    }

    /// Proves a candidate if `later_plays` fit in the budget besides, and keeps it if it changes anything.
    pub fn enter(&mut self, trials: &mut Trials, candidate: &'static Candidate, later_plays: usize) -> Result<()> {
        let is_dedup = candidate.name == DEDUP.name;
        let applied = |name: &&str| self.applied.iter().find(|trial| trial.candidate.name == *name);
        let needed = || candidate.needs.iter().filter_map(applied);
        let names = BTreeSet::from_iter(needed().map(|trial| trial.candidate.name).chain([candidate.name]));
        let transforms = list(&names)?;
        if !trials.can_afford(later_plays + (trials.preparation(&transforms) / trials.play) as usize) {
            self.skip(candidate, "for lack of time; give it a larger --budget");
            return Ok(());
        }
        let brought = applied(&DEDUP.name).filter(|_| !transforms.passes.is_empty());
        let bases =
            Vec::from_iter(brought.into_iter().chain(needed()).map(|trial| trial.question.number).chain([BASELINE]));
        match trials.enter(transforms) {
            Ok(number) => {
                let trial = Trial { candidate, names, question: Question { number, bases }, early_gain: None };
                match Search::idleness(trials, &trial) {
                    Some(reason) => {
                        self.reject(candidate, reason, Answer::NoGain);
                        self.idle.push(trial);
                    }
                    None => self.applied.push(trial),
                }
            }
            // Every pass brings it.
            Err(cause) if is_dedup => return Err(cause),
            Err(cause) => self.reject(candidate, format!("it failed: {cause:#}"), Answer::Inconclusive),
        }
        Ok(())
    }

    /// Times each change that keeps the picture. Returns those that look worthwhile and then those whose answer is still
    /// open, each with the best first. `fps` is the rate that lossy changes will aim for.
    pub fn screen(&mut self, trials: &mut Trials, fps: f64) -> Result<[Vec<usize>; 2]> {
        for candidate in CANDIDATES.iter() {
            let transforms = list(&[candidate.name].into())?;
            trials.stretches.iter_mut().for_each(|stretch| stretch.benchmark.baseline.facts.foresee(&transforms));
        }
        // Where drawing is the slower side, a change to the calls has to show its gain there first.
        let slower = trials.slower;
        let is_aside = |candidate: &Candidate| slower == Side::Drawing && candidate.eases == Side::Calls;
        // It never falls, so that a cheap change does not take the place of one that came before it.
        let mut plays = 0;
        for candidate in keeping(slower) {
            let all = self.applied.iter().map(|trial| trial.candidate).chain([candidate]);
            plays = all.map(|it| if is_aside(it) { PLAYS_ON_THE_SIDE } else { PLAYS_EACH }).sum::<usize>().max(plays);
            if is_aside(candidate) && trials.reserved == 0.0 {
                trials.reserved = target::reserve(trials, fps, plays + PLAYS_BESIDES);
            }
            self.enter(trials, candidate, plays + PLAYS_BESIDES)?;
        }
        let questions = Vec::from_iter(self.applied.iter().map(|trial| trial.question.clone()));
        // Where the calls are the slower side, a frame without raster shows little that the whole one does not.
        if !questions.is_empty() && (slower == Side::Drawing || trials.cpu_mode != Mode::NoRaster) {
            trials.time_cpu_side("trying each change", &questions, 0.08, SCREENING_ROUNDS)?;
            if trials.cpu_mode == Mode::NoRaster {
                trials.stretches.iter_mut().for_each(|stretch| stretch.benchmark.player.start_afresh());
            }
        }
        let could_gain = |&no: &usize| {
            let least = trials.stakes(trials.cpu_mode).worthwhile;
            !is_aside(self.applied[no].candidate)
                || trials.gain(&questions[no], trials.cpu_mode).is_none_or(|gain| gain.median >= least)
        };
        self.hopeful = (0..questions.len()).filter(could_gain).collect();
        let hopeful = Vec::from_iter(self.hopeful.iter().map(|&no| questions[no].clone()));
        trials.time("trying each change", &hopeful, Mode::Whole, 0.25, SCREENING_ROUNDS)?;

        let median = |question, mode| trials.gain(question, mode).map_or(1.0, |gain| gain.median);
        let gains = Vec::from_iter(questions.iter().map(|question| trials.modes().map(|mode| median(question, mode))));
        let mut order = Vec::from_iter(0..gains.len());
        order.sort_by(|&a, &b| (gains[b][0] + gains[b][1] / 10.0).total_cmp(&(gains[a][0] + gains[a][1] / 10.0)));
        let least = trials.modes().map(|mode| trials.stakes(mode).worthwhile);
        let (promising, mut rest): (Vec<_>, Vec<_>) =
            order.into_iter().partition(|&no| gains[no].into_iter().zip(least).any(|(gain, least)| gain >= least));
        self.no_help.extend(rest.iter().map(|&no| no_help(trials, &self.applied[no])));
        rest.retain(|&no| trials.answer(&questions[no], Mode::Whole) != Answer::NoGain);
        self.hopeful.retain(|&no| gains[no][0] >= HARMLESS || slower == Side::Calls);
        Ok([promising, rest])
    }

    /// Times combinations of the `promising` changes. Returns the winner's variant, and the one that has them all.
    pub fn combine(&self, trials: &mut Trials, promising: &[usize]) -> Result<[Option<usize>; 2]> {
        let union = |members: &mut dyn Iterator<Item = &Trial>| {
            BTreeSet::from_iter(members.flat_map(|trial| trial.names.clone()))
        };
        let ranked = || promising.iter().map(|&no| &self.applied[no]);
        // Some changes pay only together, as sorting and merging do, and small gains add up. So all are tried at once too.
        let mut lists = vec![
            union(&mut ranked()),
            union(&mut self.hopeful.iter().map(|&no| &self.applied[no])),
            union(&mut ranked().take(1)),
        ];
        lists.extend((2..promising.len().min(4)).map(|count| union(&mut ranked().take(count))));
        // Others get in each other's way, as the two sorts do.
        let without =
            |left_out: &Trial| union(&mut ranked().filter(|trial| trial.question.number != left_out.question.number));
        lists.extend(ranked().skip(1).chain(ranked().take(1)).map(without));

        let together = promising.first().filter(|_| trials.can_afford(PLAYS_BESIDES / 2));
        let together = together.and_then(|_| trials.enter(list(&lists[0]).ok()?).ok());
        let mut numbers =
            BTreeSet::from_iter(ranked().next().map(|trial| trial.question.number).into_iter().chain(together));
        for names in lists.iter().filter(|names| !names.is_empty()) {
            let plays = PLAYS_EACH * (numbers.len() + 2) + PLAYS_BESIDES;
            if numbers.len() < MOST_COMBINATIONS && trials.can_afford(plays) {
                numbers.extend(trials.enter(list(names)?).ok());
            }
        }
        if numbers.len() > 1 {
            let all = Vec::from_iter(numbers.iter().copied().map(Question::against_baseline));
            trials.time("trying combinations", &all, Mode::Whole, 0.2, SCREENING_ROUNDS)?;
        }
        let price = |number: usize| {
            let length = trials.transforms(number).split(',').count();
            let gain = trials.gain(&Question::against_baseline(number), Mode::Whole);
            PRICE.powi(length as i32) / gain.map_or(1.0, |gain| gain.median)
        };
        Ok([numbers.into_iter().min_by(|&a, &b| price(a).total_cmp(&price(b))), together])
    }
}
