//! Sorts the finalists into the advice, by what their last rounds showed.

use super::candidates::CANDIDATES;
use super::confirm::Finalists;
use super::costs::Shares;
use super::findings;
use super::search::{Search, no_help};
use super::trials::{Question, Trial, Trials};
use analyzer::advice::{Advice, Best, Change, NoHelp, Pattern, worth};
use analyzer::picture::Picture;
use analyzer::results::{Mode, Trace};
use analyzer::sequential::Answer;
use analyzer::stats::{Interval, Verdict};
use optimizer::survey::Survey;
use std::collections::{BTreeMap, BTreeSet};
use transform::Section;

pub struct Evidence<'a> {
    pub trials: &'a Trials<'a>,
    /// The variants of the last rounds.
    pub timed: &'a BTreeSet<usize>,
    /// The stretches as one trace.
    pub overall: &'a Trace,
    /// Of each stretch's middle frame; and the place of the stretch that pictures are from.
    pub surveys: &'a [Survey],
    pub main: usize,
    pub pictures: BTreeMap<usize, Picture>,
    pub shares: Shares,
}

/// The greater the better: first by the whole frame, then by the CPU side. `None` for a change that is not worthwhile.
fn rank(gains: [Option<Interval>; 2], answers: [Answer; 2]) -> Option<[f64; 2]> {
    let proven = |mode: usize| gains[mode].filter(|_| answers[mode] == Answer::Faster);
    let is_slower = gains[0].is_some_and(|whole| Verdict::of(whole) == Verdict::Slower);
    proven(0).or(proven(1).filter(|_| !is_slower))?;
    Some([0, 1].map(|mode| proven(mode).map_or(1.0, |gain| gain.median)))
}

impl Evidence<'_> {
    fn change(&self, advice: &Advice, question: &Question) -> Change {
        let (trials, number) = (self.trials, question.number);
        let [whole, cpu] = trials.modes().map(|mode| trials.gain(question, mode));
        Change {
            whole,
            cpu,
            total: trials.gain(&Question::against_baseline(number), Mode::Whole),
            fps: trials.frame_time(number).and_then(|after| advice.fps(whole, after)),
            after: self.pictures.get(&number).cloned(),
            ..Change::of(self.overall, &self.overall.variants[number])
        }
    }

    /// A list of several changes, if it is faster in `mode`.
    fn combination(&self, advice: &Advice, number: Option<usize>, mode: Mode, words: [&str; 3]) -> Option<Change> {
        let question = Question::against_baseline(number?);
        let [name, title, action] = words.map(str::to_owned);
        (self.trials.answer(&question, mode) == Answer::Faster).then(|| Change {
            name,
            title,
            action,
            ..self.change(advice, &question)
        })
    }

    fn described(&self, advice: &Advice, trial: &Trial) -> Change {
        let touches = |&place: &usize| {
            self.trials.stretches[place].outcome(trial).is_some_and(|outcome| !outcome.touched.is_empty())
        };
        let place = [self.main].into_iter().chain(0..self.surveys.len()).find(touches).unwrap_or(self.main);
        let (action, mut findings) = findings::describe(&self.trials.stretches[place], trial, &self.surveys[place]);
        // They would be marked on another frame's picture.
        findings.iter_mut().for_each(|finding| _ = finding.tiles.take_if(|_| place != self.main));
        let (name, title) = (trial.candidate.name.to_owned(), trial.candidate.title.to_owned());
        let change = self.change(advice, &trial.question);
        let cost =
            trial.candidate.also_costs.map_or(change.cost.clone(), |more| format!("{}; and {more}", change.cost));
        Change { name, title, action, findings, cost, whole: change.whole.or(trial.early_gain), ..change }
    }

    /// What a change that is not recommended saw. One that left the draws could gain no more than all that they cost.
    fn pattern(&self, trial: &Trial) -> Option<Pattern> {
        let (stretch, survey) = (&self.trials.stretches[self.main], self.surveys.get(self.main)?);
        let left = stretch.outcome(trial)?.patterns.iter().filter(|pattern| pattern.obstacle.is_some());
        if let Some(pattern) = left.max_by_key(|pattern| pattern.draws.len()) {
            let share = pattern.draws.iter().map(|draw| self.shares.get(draw)).sum();
            return Some(Pattern { text: pattern.text.clone(), at_most: share });
        }
        let at_most = self.trials.gain(&trial.question, Mode::Whole).map(|gain| (1.0 - 1.0 / gain.high).max(0.0));
        Some(Pattern { text: findings::fault(stretch, trial, survey)?, at_most })
    }

    pub fn sort_into(&self, finalists: Finalists, advice: &mut Advice) {
        let Finalists { search, promising, open, winner, together, at_rate } = finalists;
        let (trials, Search { applied, idle, no_help: mut rest, .. }) = (self.trials, search);
        let words = ["best", "The best combination", "Of the lists that keep the picture, this one was the fastest."];
        if let Some(best) = self.combination(advice, winner, Mode::Whole, words) {
            let speedup = best.whole.map_or(1.0, |whole| whole.median);
            advice.best = Best { transforms: best.transforms.clone(), speedup, measured: Some(best) };
        }
        let words = [
            "together",
            "All promising changes together",
            "This list has every change that looked promising by itself.",
        ];
        advice.together =
            self.combination(advice, together, trials.cpu_mode, words).filter(|_| trials.cpu_mode != Mode::Whole);

        let (mut ranked, mut answers) = (Vec::new(), Vec::new());
        for trial in promising.iter().chain(&open).map(|&place| &applied[place]) {
            let (name, question) = (trial.candidate.name, &trial.question);
            if !self.timed.contains(&question.number) {
                let (name, reason) = (
                    name.to_owned(),
                    "could not tell: there was no time to measure it again; give it a larger --budget".to_owned(),
                );
                let is_listed = rest.iter().any(|no| no.name == name);
                rest.extend((!is_listed).then_some(NoHelp {
                    name,
                    reason,
                    tried: true,
                    verdict: Answer::Inconclusive,
                    pattern: None,
                }));
                continue;
            }
            rest.retain(|no| no.name != name);
            let own = trials.modes().map(|mode| trials.answer(question, mode));
            match rank(trials.modes().map(|mode| trials.gain(question, mode)), own) {
                Some(rank) => ranked.push((rank, self.described(advice, trial))),
                None => rest.push(no_help(trials, trial)),
            }
            answers.push(own[0]);
        }
        ranked.sort_by(|(a, _), (b, _)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
        advice.changes = ranked.into_iter().map(|(_, change)| change).collect();
        advice.changes.iter_mut().skip(1).for_each(|change| change.after = None);
        for trial in applied.iter().filter(|trial| trial.candidate.section != Section::Keeps) {
            let change = self.described(advice, trial);
            match trial.candidate.section {
                Section::Lossy => advice.lossy.push(change),
                Section::Parallel => advice.parallel.push(change),
                _ => advice.ceilings.push(change),
            }
        }
        let value = |change: &Change| worth(change.whole.map_or(1.0, |gain| gain.median), change.ssim);
        advice.lossy.sort_by(|a, b| value(b).total_cmp(&value(a)));
        let title = format!("The best picture at {} fps", advice.at_fps.target);
        let words =
            ["at-fps", &title, "This adds the lossy changes that gain the most for what they cost the picture."];
        advice.at_fps.change = self.combination(advice, at_rate, Mode::Whole, words);
        for no in &mut rest {
            let trial = applied.iter().chain(&idle).find(|trial| trial.candidate.name == no.name);
            no.pattern = trial.and_then(|trial| self.pattern(trial));
        }

        let keeps = |no: &&NoHelp| {
            CANDIDATES.iter().any(|candidate| candidate.name == no.name && candidate.section == Section::Keeps)
        };
        answers.extend(rest.iter().filter(keeps).map(|no| no.verdict));
        answers.extend(winner.map(|winner| trials.answer(&Question::against_baseline(winner), Mode::Whole)));
        advice.verdict = verdict(&answers);
        rest.sort_by_key(|no| CANDIDATES.iter().position(|candidate| candidate.name == no.name));
        advice.no_help = rest;
    }
}

/// "No gain" takes that answer from every change.
fn verdict(answers: &[Answer]) -> Answer {
    let found = [Answer::Faster, Answer::Inconclusive].into_iter().find(|answer| answers.contains(answer));
    found.unwrap_or(Answer::NoGain)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Answer::{Faster, Inconclusive, NoGain};

    #[test]
    fn a_gain_on_the_cpu_side_ranks_last_and_only_if_the_frame_is_no_slower() {
        let gain = |low: f64, median: f64, high: f64| Some(Interval { median, low, high });
        let (none, cpu) = (gain(0.9, 1.1, 1.3), gain(1.4, 1.5, 1.6));
        assert_eq!(rank([none, none], [Inconclusive; 2]), None);
        assert_eq!(rank([none, cpu], [Inconclusive, Faster]), Some([1.0, 1.5]));
        assert_eq!(rank([gain(0.7, 0.8, 0.9), cpu], [NoGain, Faster]), None);
    }

    #[test]
    fn one_open_answer_keeps_the_verdict_from_being_no_gain() {
        let verdicts =
            [[NoGain, NoGain], [NoGain, Inconclusive], [Inconclusive, Faster]].map(|answers| verdict(&answers));
        assert_eq!(verdicts, [NoGain, Inconclusive, Faster]);
    }
}
