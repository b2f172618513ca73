//! Finds the few calls before a range of frames that the range depends on.
//!
//! Every piece of state remembers the call that last wrote it, and every call the earlier ones that gave it
//! its meaning, such as the binding of the texture that it fills. What the range uses is kept with all that it
//! depends on, in the recorded order. Drawing is dropped, except in frames that the caller asks for: only
//! a replay can tell whether the range shows what was drawn before it.

#![forbid(unsafe_code)]

mod changes;
mod follow;
mod graph;
mod lists;
mod rewind;
mod running;
mod stacks;
mod subject;
mod undo;
mod updates;

pub use running::Running;

use anyhow::Result;
use follow::Tracker;
use glapi::f;
use reel::{Calls, FrameRange, Reel};
use std::collections::BTreeSet;

pub struct Setup {
    /// Stands for all frames before the range. It has no swap, and counts as loading.
    pub calls: Calls,
    /// The frames that last drew into the textures and renderbuffers that are used.
    pub sources: BTreeSet<u64>,
}

/// `drawn` are the earlier frames whose drawing is kept.
pub fn setup(reel: &Reel, range: FrameRange, drawn: &BTreeSet<u64>, progress: impl Fn(u64)) -> Result<Setup> {
    let mut tracker = Tracker::default();
    for (number, calls) in (0..=range.last).zip(reel.frames_from(0)) {
        if number == range.first {
            tracker.enter_range();
        }
        tracker.frame(number, &calls?, drawn.contains(&number));
        progress(number + 1);
    }
    let mut calls = Calls::default();
    calls.push_words(f::reelLoading, &[true]);
    let sources = tracker.finish(&mut calls);
    calls.push_words(f::reelLoading, &[false]);
    Ok(Setup { calls, sources })
}

/// The calls that, made after the range, put back the state and the objects that it started with.
pub fn rewind(reel: &Reel, range: FrameRange, progress: impl Fn(u64)) -> Result<Calls> {
    let mut tracker = Tracker::default();
    let mut frames = (0..=range.last).zip(reel.frames_from(0));
    let mut follow = |tracker: &mut Tracker, count: u64| {
        frames.by_ref().take(count as usize).try_for_each(|(number, calls)| {
            progress(number + 1);
            calls.map(|calls| tracker.frame(number, &calls, false))
        })
    };
    follow(&mut tracker, range.first)?;
    let start = rewind::Start::of(&tracker);
    follow(&mut tracker, range.count())?;
    Ok(start.rewind(&tracker))
}
