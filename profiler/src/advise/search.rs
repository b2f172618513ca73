//! Finds the changes and the combination that deserve a proper measurement. No figure from here is reported as a gain.

use super::candidates::{CANDIDATES, Candidate};
use super::trials::{BASELINE, Trial, Trials, list};
use analyzer::advice::NoHelp;
use analyzer::results::Mode;
use analyzer::stats::Interval;
use analyzer::text;
use anyhow::Result;
use optimizer::DEDUP;
use std::collections::BTreeSet;
use transform::Section;

/// The plays that the later steps take at the least: for each candidate, and besides.
const PLAYS_EACH: usize = 11;
const PLAYS_BESIDES: usize = 60;
const SCREENING_ROUNDS: std::ops::RangeInclusive<u32> = 2..=12;
/// Gains under these are not worth a programmer's time, for the whole frame and for the CPU side.
pub const WORTHWHILE: [f64; 2] = [1.02, 1.05];
const MOST_COMBINATIONS: usize = 7;
/// What each further transform has to add to a combination.
const PRICE: f64 = 1.006;

#[derive(Default)]
pub struct Search {
    /// Those that changed something.
    pub applied: Vec<Trial>,
    pub no_help: Vec<NoHelp>,
}

pub fn no_gain([whole, cpu]: [Option<Interval>; 2]) -> String {
    let describe = |gain: Option<Interval>| gain.map_or("not timed".to_owned(), text::speedup);
    format!("whole frame {}, CPU side {}", describe(whole), describe(cpu))
}

impl Search {
    pub fn reject(&mut self, candidate: &Candidate, reason: String) {
        self.no_help.push(NoHelp { name: candidate.name.to_owned(), reason, tried: true });
    }

    pub fn skip(&mut self, candidate: &Candidate, why: &str) {
        self.no_help.push(NoHelp {
            name: candidate.name.to_owned(),
            reason: format!("not tried, {why}"),
            tried: false,
        });
    }

    /// Why the candidate's own transform changed nothing. `None` if it changed something.
    fn idleness(trials: &Trials, trial: &Trial) -> Option<String> {
        let proof = trials.benchmark.entries[trial.number].proof.as_ref()?;
        let (_, reason) = proof.report.idle().into_iter().find(|(name, _)| *name == trial.pass())?;
        Some(format!("it did nothing: {reason}"))
    }

    /// Proves a candidate if `later_plays` fit in the budget besides, and keeps it if it changes anything.
    pub fn enter(&mut self, trials: &mut Trials, candidate: &'static Candidate, later_plays: usize) -> Result<()> {
        let is_dedup = candidate.name == DEDUP.name;
        if !is_dedup && !trials.can_afford(later_plays) {
            self.skip(candidate, "for lack of time; give it a larger --budget");
            return Ok(());
        }
        let applied = |name: &&str| self.applied.iter().find(|trial| trial.candidate.name == *name);
        let needed = || candidate.needs.iter().filter_map(applied);
        let names = BTreeSet::from_iter(needed().map(|trial| trial.candidate.name).chain([candidate.name]));
        let transforms = list(&names)?;
        let brought = applied(&DEDUP.name).filter(|_| !transforms.passes.is_empty());
        let bases = Vec::from_iter(brought.into_iter().chain(needed()).map(|trial| trial.number).chain([BASELINE]));
        match trials.enter(transforms) {
            Ok(number) => {
                let trial = Trial { candidate, names, number, bases };
                match Search::idleness(trials, &trial) {
                    Some(reason) => self.reject(candidate, reason),
                    None => self.applied.push(trial),
                }
            }
            // Every pass brings it.
            Err(cause) if is_dedup => return Err(cause),
            Err(cause) => self.reject(candidate, format!("it failed: {cause:#}")),
        }
        Ok(())
    }

    /// Times each change that keeps the picture. Returns those that look worthwhile, the best first.
    pub fn screen(&mut self, trials: &mut Trials) -> Result<Vec<usize>> {
        for candidate in CANDIDATES.iter() {
            trials.benchmark.baseline.facts.foresee(&list(&[candidate.name].into())?);
        }
        for candidate in CANDIDATES.iter().filter(|candidate| candidate.section == Section::Keeps) {
            self.enter(trials, candidate, PLAYS_EACH * (self.applied.len() + 1) + PLAYS_BESIDES)?;
        }
        let numbers = BTreeSet::from_iter(self.applied.iter().flat_map(Trial::numbers).chain([BASELINE]));
        trials.time("trying each change", &numbers, Mode::Whole, 0.22, SCREENING_ROUNDS)?;
        trials.benchmark.player.suppress_raster();
        trials.time("trying each change", &numbers, Mode::NoRaster, 0.1, SCREENING_ROUNDS)?;
        trials.benchmark.player.start_afresh();

        let gains = Vec::from_iter(self.applied.iter().map(|trial| Mode::ALL.map(|mode| trials.gain(trial, mode))));
        let medians = |no: usize| gains[no].map(|gain| gain.map_or(1.0, |gain| gain.median));
        let (mut promising, rest): (Vec<_>, Vec<_>) = (0..gains.len())
            .partition(|&no| medians(no).into_iter().zip(WORTHWHILE).any(|(gain, least)| gain >= least));
        for no in rest {
            self.reject(self.applied[no].candidate, format!("no worthwhile gain: {}", no_gain(gains[no])));
        }
        let promise = |no: usize| medians(no)[0] + medians(no)[1] / 10.0;
        promising.sort_by(|&a, &b| promise(b).total_cmp(&promise(a)));
        Ok(promising)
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
        let without = |left_out: &Trial| union(&mut ranked().filter(|trial| trial.number != left_out.number));
        lists.extend(ranked().skip(1).chain(ranked().take(1)).map(without));

        let together = promising.first().and_then(|_| trials.enter(list(&lists[0]).ok()?).ok());
        let mut numbers = BTreeSet::from_iter(together);
        for names in lists.iter().filter(|names| !names.is_empty()) {
            let plays = 5 * numbers.len() + PLAYS_EACH * promising.len() + PLAYS_BESIDES;
            if numbers.is_empty() || numbers.len() < MOST_COMBINATIONS && trials.can_afford(plays) {
                numbers.extend(trials.enter(list(names)?).ok());
            }
        }
        if numbers.len() > 1 {
            let all = numbers.iter().copied().chain([BASELINE]).collect();
            trials.time("trying combinations", &all, Mode::Whole, 0.22, SCREENING_ROUNDS)?;
        }
        let price = |number: usize| {
            let length = trials.variant(number).transforms.split(',').count();
            trials.ms(number, Mode::Whole).unwrap_or(0.0) * PRICE.powi(length as i32)
        };
        Ok([numbers.into_iter().min_by(|&a, &b| price(a).total_cmp(&price(b))), together])
    }
}
