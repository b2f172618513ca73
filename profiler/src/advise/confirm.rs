//! Measures what the search chose once more. Every reported gain is from these rounds, which had no say in the choice.

use super::candidates::CANDIDATES;
use super::search::Search;
use super::target::{self, Target};
use super::trials::{BASELINE, Question, Trials, involved};
use crate::transforms::Transforms;
use analyzer::results::Mode;
use analyzer::stats::MIN_ROUNDS;
use anyhow::Result;
use replayer::PreparedFrames;
use replayer::schedules::parallel;
use std::collections::BTreeSet;
use transform::Section;

const MOST_ROUNDS: u32 = 60;
/// Of the time left, that for the whole frame. The rest is for the CPU side, the frame's parts and the report.
const SHARE: f64 = 0.68;
/// About what the report's pictures and the frame's parts take.
const PLAYS_FOR_THE_REPORT: usize = 8;
/// A variant that is only nice to have is added if all can still be played this often.
const PLAYS_EACH: usize = 14;

pub struct Finalists {
    pub search: Search,
    /// Places in the search's applied trials: those that look worthwhile, and those whose answer is still open.
    pub promising: Vec<usize>,
    pub open: Vec<usize>,
    /// The variants of the fastest combination, and of all promising changes together.
    pub winner: Option<usize>,
    pub together: Option<usize>,
    /// That of the winner with lossy changes that are to reach the wanted frame rate.
    pub at_rate: Option<usize>,
}

impl Finalists {
    fn questions(&self, places: &[usize]) -> Vec<Question> {
        places.iter().map(|&place| self.search.applied[place].question.clone()).collect()
    }

    fn combinations(&self) -> Vec<Question> {
        self.winner.into_iter().chain(self.together).map(Question::against_baseline).collect()
    }

    /// The questions that the time left allows, the most important first.
    fn choose(&mut self, trials: &mut Trials, target: Target) -> Result<Vec<Question>> {
        let mut chosen = Vec::new();
        let mut admit = |trials: &Trials, questions: Vec<Question>, plays: usize| {
            for question in questions {
                chosen.push(question);
                if (plays * involved(&chosen).len()) as f64 * trials.play > SHARE * trials.budget.left() {
                    chosen.pop();
                }
            }
            involved(&chosen).len()
        };
        let fewest = MIN_ROUNDS + PreparedFrames::CHECKED_RUNS as usize;
        // All of the search would be lost without the winner, and the change to start with.
        let (first, further) = self.promising.split_at(self.promising.len().min(1));
        admit(trials, Vec::from_iter(self.winner.map(Question::against_baseline)), 0);
        admit(trials, self.questions(first), 0);
        let mut count = admit(trials, self.combinations(), fewest);
        if trials.cpu_mode != Mode::Whole {
            let later_plays = MIN_ROUNDS * count + fewest + PLAYS_FOR_THE_REPORT;
            self.at_rate = target::choose(trials, &mut self.search, self.winner, target, later_plays)?;
            admit(trials, Vec::from_iter(self.at_rate.map(Question::against_baseline)), 0);
        }
        count = admit(trials, self.questions(further), fewest);
        for candidate in CANDIDATES.iter().filter(|candidate| candidate.section != Section::Keeps) {
            let (is_new, later_plays) =
                (!self.search.has_dealt_with(candidate), (PLAYS_EACH as f64 / SHARE) as usize * (count + 1));
            match candidate.section {
                _ if !is_new => {}
                _ if trials.cpu_mode == Mode::Whole => {
                    self.search.skip(candidate, "since its gain is on the GPU, whose time is unknown")
                }
                Section::Parallel if parallel::cores() < 2 => self.search.skip(candidate, "with a single core"),
                _ => self.search.enter(trials, candidate, later_plays)?,
            }
            let place = self.search.applied.iter().position(|trial| trial.candidate.name == candidate.name);
            count = admit(trials, self.questions(place.as_slice()), if is_new { 0 } else { PLAYS_EACH });
        }
        // An unchanged copy shows how much the machine's noise looks like a gain.
        if count > 1 && trials.can_afford(PLAYS_EACH * (count + 1)) {
            let control = Question::against_baseline(trials.enter(Transforms::default())?);
            admit(trials, vec![control], PLAYS_EACH);
        }
        admit(trials, self.questions(&self.open), PLAYS_EACH);
        Ok(chosen)
    }

    /// Times the whole frame. Returns the variants that were timed.
    pub fn time(&mut self, trials: &mut Trials, target: Target) -> Result<BTreeSet<usize>> {
        let questions = self.choose(trials, target)?;
        trials.forget_rounds();
        trials.beside_baseline = self.winner;
        let fewest = if questions.is_empty() && !trials.can_afford(4 * MIN_ROUNDS) { 2 } else { MIN_ROUNDS as u32 };
        trials.time("measuring again", &questions, Mode::Whole, SHARE, fewest..=MOST_ROUNDS)?;
        Ok(involved(&questions))
    }

    /// Times the CPU side of those that were `timed` and that keep the picture.
    pub fn time_cpu_side(&self, trials: &mut Trials, timed: &BTreeSet<usize>) -> Result<()> {
        let mut questions = [self.combinations(), self.questions(&self.promising)].concat();
        questions.retain(|question| question.number != BASELINE && timed.contains(&question.number));
        trials.time_cpu_side("measuring again", &questions, 0.6, MIN_ROUNDS as u32..=MOST_ROUNDS)
    }
}
