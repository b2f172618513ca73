//! Sums up the shim's samples frame by frame, and keeps those of frames that are slower than the ones before.

use shim::ring::{Lane, Sample};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

const BEAT: Duration = Duration::from_millis(1);
/// How many earlier frames say what is usual.
const HISTORY: usize = 30;
/// A frame is slow if it takes half as long again as the quicker of those, and this much more. Any stutter does.
const SLOW_NANOSECONDS: u64 = 3_000_000;
/// Less is a single sample, which could have landed anywhere.
const LEAST_NANOSECONDS: u64 = 1_500_000;

#[derive(Default)]
pub struct SlowCall {
    pub nanoseconds: u64,
    pub usual: u64,
    /// Of its longest sample: the time, how many calls the frame had by then, and the stack.
    longest: u64,
    pub calls: u32,
    pub stack: Vec<u8>,
}

pub struct SlowCalls {
    /// Dropping it ends the beat.
    _beating: Sender<()>,
    /// The frame's GL calls so far, and the thread that made the last.
    pub calls: u32,
    pub thread: u32,
    /// By thread and name.
    frame: BTreeMap<(u32, String), SlowCall>,
    frame_start: u64,
    /// The nanoseconds of each frame, and of each name in it.
    history: VecDeque<(u64, BTreeMap<String, u64>)>,
}

/// The value that so many quarters of them are below.
fn quartile(values: impl Iterator<Item = u64>, quarters: usize) -> Option<u64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values.get(values.len().checked_sub(1)? * quarters / 4).copied()
}

impl SlowCalls {
    /// The beat has a thread of its own, since the launcher's is busiest when the program uploads the most. If none can be
    /// had, there are no samples.
    pub fn new(lane: &'static Lane) -> SlowCalls {
        let (_beating, ended) = channel();
        _ = std::thread::Builder::new().spawn(move || {
            while ended.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                lane.beat.0.fetch_add(1, Relaxed);
            }
        });
        SlowCalls { _beating, calls: 0, thread: 0, frame: BTreeMap::new(), frame_start: 0, history: VecDeque::new() }
    }

    pub fn add(&mut self, Sample { thread, nanoseconds, name, stack }: Sample) {
        let call = self.frame.entry((thread, name.to_owned())).or_default();
        call.nanoseconds = call.nanoseconds.saturating_add(nanoseconds);
        let is_longest = nanoseconds > call.longest;
        if is_longest {
            (call.longest, call.calls) = (nanoseconds, self.calls);
        }
        if !stack.is_empty() && (is_longest || call.stack.is_empty()) {
            call.stack = stack.to_owned();
        }
    }

    /// Takes the time of a `reelSwap`. If its frame was slow, returns where the thread that ends it has been.
    pub fn end_frame(&mut self, now: u64) -> Vec<(String, SlowCall)> {
        let time = now.saturating_sub(std::mem::replace(&mut self.frame_start, now));
        let own = std::mem::take(&mut self.frame).into_iter().filter(|((thread, _), _)| *thread == self.thread);
        let mut calls = Vec::from_iter(own.map(|((_, name), call)| (name, call)));
        let by_name = calls.iter().map(|(name, call)| (name.clone(), call.nanoseconds)).collect();
        let is_slow = time > SLOW_NANOSECONDS
            && quartile(self.history.iter().map(|(time, _)| *time), 1)
                .is_some_and(|quick| time.saturating_sub(quick) > SLOW_NANOSECONDS.max(quick / 2));
        calls.retain(|(_, call)| is_slow && call.nanoseconds >= LEAST_NANOSECONDS);
        for (name, call) in &mut calls {
            let earlier = self.history.iter().map(|(_, by_name)| by_name.get(name).copied().unwrap_or(0));
            call.usual = quartile(earlier, 2).unwrap_or(0);
        }
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back((time, by_name));
        self.calls = 0;
        calls
    }
}
