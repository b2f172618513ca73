//! Lifts the frames of a range, after following those before it.

use super::Lifter;
use crate::ir::frame::Frame;
use crate::ir::wants::Wants;
use anyhow::{Context, Result};
use reel::{Calls, FrameRange, Frames, Reel};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// How many frames before the range are lifted too, if any are wanted.
const LEAD_IN: u64 = 4;

pub(crate) struct Lifting<'a> {
    frames: Frames<'a>,
    pub lifter: Lifter,
    wants: Wants,
    pub range: FrameRange,
    /// The number of the frame that is read next.
    pub next: u64,
    pub time: Duration,
    /// Once the range has been reached.
    pub lead_in: Vec<Frame>,
}

impl<'a> Lifting<'a> {
    pub fn new(reel: &'a Reel, range: FrameRange, wants: Wants) -> Lifting<'a> {
        let lifter = Lifter { wants: wants.before_range(), ..Lifter::default() };
        Lifting {
            frames: reel.frames_from(0),
            lifter,
            wants,
            range,
            next: 0,
            time: Duration::ZERO,
            lead_in: Vec::new(),
        }
    }

    fn read(&mut self) -> Result<(Rc<Calls>, Frame)> {
        loop {
            let (number, calls) = (self.next, Rc::new(self.frames.next().context("the trace ends early")??));
            self.next += 1;
            let leads_in = self.wants.has(Wants::LEAD_IN) && number + LEAD_IN >= self.range.first;
            if number < self.range.first && !leads_in {
                self.lifter.follow(number, &calls);
                continue;
            }
            self.lifter.wants = self.wants;
            if number < self.range.first {
                self.lead_in.push(self.lifter.lift(number, &calls));
                continue;
            }
            let start = Instant::now();
            let frame = self.lifter.lift(number, &calls);
            self.time += start.elapsed();
            return Ok((calls, frame));
        }
    }
}

impl Iterator for Lifting<'_> {
    type Item = Result<(Rc<Calls>, Frame)>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.next <= self.range.last).then(|| self.read().inspect_err(|_| self.next = u64::MAX))
    }
}
