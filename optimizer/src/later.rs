//! Reads ahead in a recording, to find what its later frames see of the contents that a frame leaves.

use crate::ir::liveness::Job;
use crate::ir::part::{Part, Parts};
use crate::ir::wants::Wants;
use crate::lift::Lifter;
use crate::probe::scan::Undrawn;
use reel::Reel;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

/// How many reads and writes are held in memory. Whatever they leave open counts as seen.
const MOST_USES: usize = 1 << 20;

/// The jobs of the frames from `first` to where the lifter is.
#[derive(Default)]
struct Ahead {
    lifter: Lifter,
    first: u64,
    frames: VecDeque<Vec<Job>>,
    /// Whether the last of them is the recording's.
    has_ended: bool,
}

impl Ahead {
    fn next(&self) -> u64 {
        self.first + self.frames.len() as u64
    }

    /// `None` if the recording cannot be read that far.
    fn skip_to(&mut self, reel: &Reel, first: u64) -> Option<()> {
        if first < self.first {
            *self = Ahead::default();
        }
        self.lifter.wants = Wants::EFFECTS;
        for (number, calls) in (self.next()..first).zip(reel.frames_from(self.next())) {
            self.lifter.follow(number, &Rc::new(Undrawn::default().without_vertices(&calls.ok()?)));
        }
        self.frames.drain(..self.frames.len().min((first - self.first) as usize));
        self.first = first;
        Some(())
    }

    fn read_more(&mut self, reel: &Reel, count: usize) -> Option<()> {
        let uses = self.frames.iter().flatten().map(|job| job.effects.reads.len() + job.effects.writes.len());
        (uses.sum::<usize>() < MOST_USES).then_some(())?;
        let mut frames = reel.frames_from(self.next());
        for _ in 0..count {
            // What follows the last frame can read something back.
            let Some(calls) = frames.next().filter(|_| self.next() <= reel.index.frames()) else {
                self.has_ended = true;
                break;
            };
            let frame = self.lifter.lift(self.next(), &Rc::new(calls.ok()?));
            self.frames.push_back(Job::all_of(&frame));
        }
        Some(())
    }

    /// What the first `count` frames see, given what is seen after them.
    fn seen(&self, count: usize, mut seen: Parts) -> Parts {
        let jobs = self.frames.iter().take(count).flatten();
        jobs.rev().for_each(|job| _ = job.step_back(&mut seen, true));
        seen
    }

    /// Reads on until each of the parts has been seen or overwritten.
    fn settle(&mut self, reel: &Reel, asked: &[Part]) -> Parts {
        let mut count = 1;
        loop {
            let missing = usize::saturating_sub(count, self.frames.len());
            let is_stuck = missing > 0 && !self.has_ended && self.read_more(reel, missing).is_none();
            let [least, most] = [Parts::default(), Parts::everything()].map(|after| self.seen(count, after));
            if self.has_ended && count >= self.frames.len() {
                return least;
            }
            if is_stuck || asked.iter().all(|part| least.touches(part) == most.touches(part)) {
                return most;
            }
            count *= 2;
        }
    }
}

/// Keeps its answers, and its place in the recording, for all the lists that are tried on it.
#[derive(Default)]
pub struct LaterFrames {
    /// The recording that the frames were cut from, if they are an excerpt's.
    recording: Option<Rc<Reel>>,
    ahead: RefCell<Ahead>,
    answers: RefCell<FxHashMap<u64, Parts>>,
}

impl LaterFrames {
    /// For the excerpts of a recording.
    pub fn of(recording: Rc<Reel>) -> LaterFrames {
        LaterFrames { recording: Some(recording), ..LaterFrames::default() }
    }

    pub(crate) fn seen_after(&self, reel: &Reel, frame: u64, asked: &[Part]) -> Parts {
        let recording = self.recording.as_deref().unwrap_or(reel);
        let next = reel.header.first_frame.saturating_sub(recording.header.first_frame).saturating_add(frame + 1);
        let find = || {
            let mut ahead = self.ahead.borrow_mut();
            if ahead.skip_to(recording, next).is_some() {
                return ahead.settle(recording, asked);
            }
            *ahead = Ahead::default();
            Parts::everything()
        };
        self.answers.borrow_mut().entry(next).or_insert_with(find).clone()
    }
}
