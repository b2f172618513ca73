//! Which writes are seen later: by the player, by the program, or by work that is itself seen.

use super::effects::{Effects, Read, Role};
use super::frame::Frame;
use super::part::{Part, Parts};
use glapi::{Class, Effect, Func};
use glstate::digest::digest;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// How often the frames are gone through as a loop, before everything counts as seen after them.
const MOST_LAPS: usize = 16;

/// One call, or neighbouring draws to the same pixels, which are needed together or not at all.
pub struct Job {
    /// Its places in [`Frame::work`].
    pub work: Range<usize>,
    /// `None` for draws.
    pub func: Option<Func>,
    pub effects: Effects,
}

impl Job {
    pub fn all_of(frame: &Frame) -> Vec<Job> {
        let (mut jobs, mut read) = (Vec::<Job>::new(), FxHashSet::<Read>::default());
        let unknown = Effects { role: Role::Unknown, ..Effects::default() };
        for (place, work) in frame.work().enumerate() {
            let effects = work.access.effects.as_ref().unwrap_or(&unknown);
            let func = work.func.filter(|func| func.work.draws.is_none());
            let goes_on = |last: &&mut Job| {
                last.func.or(func).is_none()
                    && (last.effects.role, &last.effects.writes) == (effects.role, &effects.writes)
                    && last.effects.draw_buffers == effects.draw_buffers
                    && effects.writes.iter().all(|write| !write.replaces)
            };
            if let Some(Job { work, effects: all, .. }) = jobs.last_mut().filter(goes_on) {
                if work.len() == 1 {
                    read = all.reads.iter().copied().collect();
                }
                work.end += 1;
                all.reads.extend(effects.reads.iter().filter(|&&part| read.insert(part)));
                all.inputs = all.inputs.and_then(|before| Ok(digest((before, effects.inputs?))));
            } else {
                jobs.push(Job { work: place..place + 1, func, effects: effects.clone() });
            }
        }
        jobs
    }

    /// Which of these it is: draws, or a clear, a copy, a mipmap build, an upload or a dispatch.
    pub fn kind<T>(&self, [draws, clear, copy, mipmaps, upload, dispatch]: [T; 6]) -> T {
        match self.func.map(|func| (func.effect, func.work.reads == func.work.writes)) {
            None => draws,
            Some((Effect::Clear | Effect::Invalidate, _)) => clear,
            Some((Effect::Copy, false)) => copy,
            Some((Effect::Copy, true)) => mipmaps,
            Some((Effect::Dispatch, _)) => dispatch,
            Some(_) => upload,
        }
    }

    /// Turns what is seen after the job into what is seen before it. Returns for each of its writes whether that is seen.
    ///
    /// A job that nothing sees, and that `stays`, still gets its buffers: stale indices could take a draw anywhere.
    pub fn step_back(&self, seen: &mut Parts, stays: bool) -> Vec<bool> {
        let Effects { role, reads, writes, .. } = &self.effects;
        if *role == Role::Unknown {
            *seen = Parts::everything();
        }
        let mut verdicts = Vec::from_iter(writes.iter().map(|write| *role == Role::Shows || seen.touches(&write.part)));
        let is_needed = matches!(role, Role::Shows | Role::Unknown) || verdicts.contains(&true);
        for (write, verdict) in writes.iter().zip(&mut verdicts) {
            *verdict |= is_needed && reads.iter().any(|read| read.part.overlaps(&write.part));
            if write.replaces && *role != Role::Unknown {
                seen.remove(&write.part);
            }
        }
        let counts = |read: &&Read| is_needed || stays && read.part.storage.0 == Class::Buffer;
        reads.iter().filter(counts).for_each(|read| _ = seen.add(read.part));
        verdicts
    }
}

/// The frames on either side of those that a pass gets.
#[derive(Clone, Copy)]
pub struct Neighbours<'a> {
    /// A few that come right before, if the pass gets the whole range.
    pub before: &'a [Frame],
    /// What the rest of the recording sees of the contents that a frame leaves. Outside the parts that it is asked about,
    /// the answer may hold too much.
    pub seen_after: &'a dyn Fn(u64, &[Part]) -> Parts,
}

/// What is seen of one frame.
pub struct Seen {
    /// For each write of each job.
    pub writes: Vec<Vec<bool>>,
    /// Of the contents that it leaves.
    pub after: Parts,
}

/// The jobs of some frames, each with its frame's number.
pub struct Liveness(pub Vec<(u64, Vec<Job>)>);

impl Liveness {
    pub fn of(frames: &[Frame]) -> Liveness {
        Liveness(frames.iter().map(|frame| (frame.number, Job::all_of(frame))).collect())
    }

    /// Also returns all that is seen at the start of any frame.
    fn sweep(&self, mut seen: Parts) -> (Vec<Seen>, Parts) {
        let (mut frames, mut at_starts, mut next) = (Vec::new(), Parts::default(), None);
        for (number, jobs) in self.0.iter().rev() {
            if next.replace(*number).is_some_and(|next| next != number + 1) {
                seen = Parts::everything();
            }
            let after = seen.clone();
            let step = |job: &Job| job.step_back(&mut seen, job.effects.role != Role::Removable);
            let mut writes = Vec::from_iter(jobs.iter().rev().map(step));
            writes.reverse();
            frames.push(Seen { writes, after });
            if *number > 0 {
                at_starts.add_all(&seen);
            }
        }
        frames.reverse();
        (frames, at_starts)
    }

    /// What one frame leaves to the next counts as seen after the last too. Measured frames are played in a loop, and a
    /// game does not know which frame is its last.
    fn looped(&self, mut after: Parts) -> Vec<Seen> {
        for _ in 0..MOST_LAPS {
            let (frames, at_starts) = self.sweep(after.clone());
            if !after.add_all(&at_starts) {
                return frames;
            }
        }
        self.sweep(Parts::everything()).0
    }

    /// Has `decide` go by what is seen of each frame. The rest of the recording is read only if it makes a difference.
    pub fn decide<Decision: PartialEq>(
        &self,
        neighbours: Neighbours,
        decide: impl Fn(&[Seen]) -> Decision,
    ) -> Decision {
        let careful = decide(&self.sweep(Parts::everything()).0);
        let Some((last, _)) = self.0.last().filter(|_| decide(&self.looped(Parts::default())) != careful) else {
            return careful;
        };
        let removable = self.0.iter().flat_map(|(_, jobs)| jobs).filter(|job| job.effects.role == Role::Removable);
        let written = FxHashSet::from_iter(removable.flat_map(|job| &job.effects.writes).map(|write| write.part));
        decide(&self.looped((neighbours.seen_after)(*last, &Vec::from_iter(written))))
    }
}
