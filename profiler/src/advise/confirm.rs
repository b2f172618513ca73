//! Measures what the search chose once more, in new contexts, and ranks it. Every reported gain is from these runs.

use super::candidates::CANDIDATES;
use super::search::{Search, WORTHWHILE, no_gain};
use super::trials::{BASELINE, Trial, Trials};
use super::{costs, findings};
use crate::transforms::Transforms;
use analyzer::advice::{Advice, Best, Change, NoHelp, Split};
use analyzer::picture::Picture;
use analyzer::results::{Mode, Variant};
use analyzer::stats::{Interval, MIN_ROUNDS, Verdict};
use anyhow::Result;
use optimizer::COALESCE;
use optimizer::survey::Survey;
use replayer::schedules::parallel;
use replayer::{PreparedFrames, dissect, watchdog};
use std::collections::{BTreeMap, BTreeSet};
use transform::Section;

const ROUNDS: std::ops::RangeInclusive<u32> = MIN_ROUNDS as u32..=40;
/// A variant that is timed for the whole frame only is added if all can still be played this often.
const PLAYS_EACH: usize = 16;

/// What is measured again.
pub struct Finalists {
    pub search: Search,
    /// Places in the search's applied trials.
    pub promising: Vec<usize>,
    /// The variants of the fastest combination, and of all promising changes together.
    pub winner: Option<usize>,
    pub together: Option<usize>,
}

/// The frame that findings are about.
#[derive(Clone, Copy)]
pub struct Middle<'a> {
    pub survey: &'a Survey,
    /// Its number in the recording, and that of the excerpt's first frame.
    pub frame: u64,
    pub offset: u64,
}

/// Several changes are tried, and now and then luck lifts an interval just above 1.
fn is_clear(gain: &Interval, least: f64) -> bool {
    gain.median >= least && gain.low > least.midpoint(1.0)
}

/// The greater the better: first by the whole frame, then by the CPU side. `None` for a change that is not worthwhile.
fn rank(gains: [Option<Interval>; 2]) -> Option<[f64; 2]> {
    let proven = |mode: usize| gains[mode].filter(|gain| is_clear(gain, WORTHWHILE[mode]));
    let is_slower = gains[0].is_some_and(|whole| Verdict::of(whole) == Verdict::Slower);
    proven(0).or(proven(1).filter(|_| !is_slower))?;
    Some([0, 1].map(|mode| proven(mode).map_or(1.0, |gain| gain.median)))
}

impl Finalists {
    /// Returns the variants that are timed in both modes, and those that are timed at all.
    fn enter_the_rest(&mut self, trials: &mut Trials) -> Result<[BTreeSet<usize>; 2]> {
        let promising = self.promising.iter().flat_map(|&no| self.search.applied[no].numbers());
        let both = BTreeSet::from_iter(
            promising.chain(self.winner).chain(self.together).chain([BASELINE, trials.enter(Transforms::default())?]),
        );
        let first = self.search.applied.len();
        for candidate in CANDIDATES.iter().filter(|candidate| candidate.section != Section::Keeps) {
            if candidate.section == Section::Parallel && parallel::cores() < 2 {
                self.search.skip(candidate, "with a single core");
            } else {
                let plays = PLAYS_EACH * (both.len() + self.search.applied.len() - first + 1);
                self.search.enter(trials, candidate, plays)?;
            }
        }
        let all = both.iter().copied().chain(self.search.applied[first..].iter().flat_map(Trial::numbers)).collect();
        Ok([both, all])
    }

    /// Adds frames that draw next to no vertices. Returns the variant that they are made from, and theirs.
    fn thin_out(&self, trials: &mut Trials) -> Result<[usize; 2]> {
        // In shared buffers, a draw's calls stay the same whatever its length.
        let shared = self.search.applied.iter().find(|trial| trial.candidate.name == COALESCE.name);
        let base = shared.map_or(BASELINE, |trial| trial.number);
        let frames = trials.benchmark.entries[base].prepared.frames();
        let thin = PreparedFrames::new(frames.iter().map(|calls| Ok(dissect::without_geometry(calls))))?;
        Ok([base, trials.benchmark.add(thin, None, Variant::default())])
    }

    /// Fills in the advice, and returns the variants that its results are to have.
    pub fn confirm(
        mut self,
        trials: &mut Trials,
        middle: Middle,
        own_ms: Option<f64>,
        advice: &mut Advice,
    ) -> Result<BTreeSet<usize>> {
        trials.benchmark.player.start_afresh();
        let [both, all] = self.enter_the_rest(trials)?;
        let promising = self.promising.iter().map(|&no| self.search.applied[no].number);
        let lossy = self.search.applied.iter().filter(|trial| trial.candidate.section == Section::Lossy);
        let mut pictures = BTreeMap::new();
        for number in
            lossy.map(|trial| trial.number).chain(self.winner).chain(self.together).chain(promising).chain([BASELINE])
        {
            pictures.extend(trials.picture(number)?.map(|picture| (number, picture)));
        }
        let [whole, bare] = Mode::ALL.map(|mode| trials.ms(BASELINE, mode).unwrap_or(1.0));
        trials.beside_baseline = self.winner;
        trials.time("measuring again", &all, Mode::Whole, (whole / (whole + bare) - 0.1).clamp(0.5, 0.7), ROUNDS)?;
        match watchdog::trying("timing each draw", || costs::measure(trials, middle.survey, middle.frame)) {
            Ok(costs) => advice.costs = Some(costs),
            Err(cause) => advice.warnings.push(format!("the draws were not timed one by one: {cause:#}")),
        }

        let [base, thin] = self.thin_out(trials)?;
        trials.benchmark.player.suppress_raster();
        trials.time(
            "measuring again",
            &both.iter().copied().chain([base, thin]).collect(),
            Mode::NoRaster,
            0.85,
            ROUNDS,
        )?;
        let [with, without] = [base, thin].map(|number| trials.ms(number, Mode::NoRaster).unwrap_or(0.0));
        advice.split_ms = Split::new(own_ms, trials.variant(BASELINE), with - without);
        advice.bottleneck = advice.split_ms.largest().0;
        advice.before = pictures.remove(&BASELINE);
        self.sort_into(advice, trials, middle, pictures);
        Ok(all)
    }

    fn sort_into(self, advice: &mut Advice, trials: &Trials, middle: Middle, pictures: BTreeMap<usize, Picture>) {
        let Finalists { search: Search { applied, mut no_help }, promising, winner, together } = self;
        let (split, mut trace) = (advice.split_ms, trials.benchmark.trace.clone());
        trace.renumber(middle.offset);
        let change = |number: usize, [whole, cpu]: [Option<Interval>; 2]| Change {
            whole,
            cpu,
            total: trials.speedup(BASELINE, number, Mode::Whole),
            fps: split.fps(whole),
            after: pictures.get(&number).cloned(),
            ..Change::of(&trace, &trace.variants[number])
        };
        if let Some(winner) = winner
            && let gains @ [Some(whole), _] = Mode::ALL.map(|mode| trials.speedup(BASELINE, winner, mode))
            && is_clear(&whole, WORTHWHILE[0])
        {
            let (name, title) = ("best".to_owned(), "The best combination".to_owned());
            let action = "Of the lists that keep the picture, this one was the fastest.".to_owned();
            let best = Change { name, title, action, ..change(winner, gains) };
            advice.best = Best { transforms: best.transforms.clone(), speedup: whole.median, measured: Some(best) };
        }
        if let Some(together) = together
            && let gains @ [_, Some(cpu)] = Mode::ALL.map(|mode| trials.speedup(BASELINE, together, mode))
            && is_clear(&cpu, WORTHWHILE[1])
        {
            let (name, title) = ("together".to_owned(), "All promising changes together".to_owned());
            let action = "Where pixels are cheap, as on a fast GPU, the CPU side is what counts.".to_owned();
            advice.together = Some(Change { name, title, action, ..change(together, gains) });
        }
        let described = |trial: &Trial, gains| {
            let (action, findings) = findings::describe(trials, trial, middle.survey, middle.frame);
            let (name, title) = (trial.candidate.name.to_owned(), trial.candidate.title.to_owned());
            let change = change(trial.number, gains);
            let cost =
                trial.candidate.also_costs.map_or(change.cost.clone(), |more| format!("{}; and {more}", change.cost));
            Change { name, title, action, findings, cost, ..change }
        };

        let mut ranked = Vec::new();
        for trial in promising.iter().map(|&no| &applied[no]) {
            let gains = Mode::ALL.map(|mode| trials.gain(trial, mode));
            match rank(gains) {
                Some(rank) => ranked.push((rank, described(trial, gains))),
                None => no_help.push(NoHelp {
                    name: trial.candidate.name.to_owned(),
                    reason: format!("no gain that holds when measured again: {}", no_gain(gains)),
                    tried: true,
                }),
            }
        }
        ranked.sort_by(|(a, _), (b, _)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
        advice.changes = ranked.into_iter().map(|(_, change)| change).collect();
        advice.changes.iter_mut().skip(1).for_each(|change| change.after = None);
        for trial in &applied {
            let section = match trial.candidate.section {
                Section::Keeps => continue,
                Section::Lossy => &mut advice.lossy,
                Section::Parallel => &mut advice.parallel,
                Section::Ceiling => &mut advice.ceilings,
            };
            section.push(described(trial, [trials.gain(trial, Mode::Whole), None]));
        }
        no_help.sort_by_key(|no| CANDIDATES.iter().position(|candidate| candidate.name == no.name));
        advice.no_help = no_help;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gain_that_is_measurable_and_worthwhile_ranks() {
        let gain = |low: f64, median: f64, high: f64| Some(Interval { median, low, high });
        let (none, cpu) = (gain(0.9, 1.1, 1.3), gain(1.4, 1.5, 1.6));
        assert_eq!(rank([none, none]), None);
        assert_eq!(rank([gain(1.001, 1.01, 1.02), none]), None);
        assert_eq!(rank([gain(1.005, 1.1, 1.3), none]), None);
        assert_eq!(rank([none, cpu]), Some([1.0, 1.5]));
        assert_eq!(rank([gain(0.7, 0.8, 0.9), cpu]), None);
    }
}
