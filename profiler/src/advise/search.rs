//! Finds the changes and the combination that deserve a proper measurement. No figure from here is reported as a gain.

use super::candidates::{CANDIDATES, Candidate, keeping};
use super::trials::{BASELINE, Question, Trial, Trials, list};
use analyzer::advice::NoHelp;
use analyzer::results::Mode;
use analyzer::sequential::Answer;
use analyzer::text;
use anyhow::Result;
use optimizer::DEDUP;
use std::collections::BTreeSet;

/// The plays that the later steps take at the least: for each candidate, and besides.
const PLAYS_EACH: usize = 8;
const PLAYS_BESIDES: usize = 40;
const SCREENING_ROUNDS: std::ops::RangeInclusive<u32> = 2..=10;
const MOST_COMBINATIONS: usize = 7;
/// What each further transform has to add to a combination.
const PRICE: f64 = 1.006;

#[derive(Default)]
pub struct Search {
    /// Those that changed something.
    pub applied: Vec<Trial>,
    pub idle: Vec<Trial>,
    pub no_help: Vec<NoHelp>,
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
                let trial = Trial { candidate, names, question: Question { number, bases } };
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
    /// open, each with the best first.
    pub fn screen(&mut self, trials: &mut Trials) -> Result<[Vec<usize>; 2]> {
        for candidate in CANDIDATES.iter() {
            let transforms = list(&[candidate.name].into())?;
            trials.stretches.iter_mut().for_each(|stretch| stretch.benchmark.baseline.facts.foresee(&transforms));
        }
        for candidate in keeping(trials.slower) {
            self.enter(trials, candidate, PLAYS_EACH * (self.applied.len() + 1) + PLAYS_BESIDES)?;
        }
        let questions = Vec::from_iter(self.applied.iter().map(|trial| trial.question.clone()));
        if !questions.is_empty() {
            trials.time("trying each change", &questions, Mode::Whole, 0.25, SCREENING_ROUNDS)?;
            trials.time_cpu_side("trying each change", &questions, 0.08, SCREENING_ROUNDS)?;
        }
        if !questions.is_empty() && trials.cpu_mode == Mode::NoRaster {
            trials.stretches.iter_mut().for_each(|stretch| stretch.benchmark.player.start_afresh());
        }

        let median = |question, mode| trials.gain(question, mode).map_or(1.0, |gain| gain.median);
        let gains = Vec::from_iter(questions.iter().map(|question| trials.modes().map(|mode| median(question, mode))));
        let mut order = Vec::from_iter(0..gains.len());
        order.sort_by(|&a, &b| (gains[b][0] + gains[b][1] / 10.0).total_cmp(&(gains[a][0] + gains[a][1] / 10.0)));
        let least = trials.modes().map(|mode| trials.stakes(mode).worthwhile);
        let (promising, mut rest): (Vec<_>, Vec<_>) =
            order.into_iter().partition(|&no| gains[no].into_iter().zip(least).any(|(gain, least)| gain >= least));
        self.no_help.extend(rest.iter().map(|&no| no_help(trials, &self.applied[no])));
        rest.retain(|&no| trials.answer(&questions[no], Mode::Whole) != Answer::NoGain);
        Ok([promising, rest])
    }

    /// Times combinations of the `promising` changes. Returns the winner's variant, and the one that has them all.
    pub fn combine(&self, trials: &mut Trials, promising: &[usize]) -> Result<[Option<usize>; 2]> {
        let union = |members: &mut dyn Iterator<Item = &Trial>| {
            BTreeSet::from_iter(members.flat_map(|trial| trial.names.clone()))
        };
        let ranked = || promising.iter().map(|&no| &self.applied[no]);
        // Some changes pay only together, as sorting and merging do. So all are tried at once too.
        let mut lists = vec![union(&mut ranked()), union(&mut ranked().take(1)), union(&mut self.applied.iter())];
        lists.extend((2..promising.len().min(4)).map(|count| union(&mut ranked().take(count))));
        // Others get in each other's way, as the two sorts do.
        let without =
            |left_out: &Trial| union(&mut ranked().filter(|trial| trial.question.number != left_out.question.number));
        lists.extend(ranked().skip(1).chain(ranked().take(1)).map(without));

        let together = promising.first().filter(|_| trials.can_afford(PLAYS_BESIDES / 2));
        let together = together.and_then(|_| trials.enter(list(&lists[0]).ok()?).ok());
        let mut numbers = BTreeSet::from_iter(together.or(ranked().next().map(|trial| trial.question.number)));
        for names in lists.iter().filter(|names| !names.is_empty()) {
            let plays = 5 * numbers.len() + PLAYS_EACH * promising.len() + PLAYS_BESIDES;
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
