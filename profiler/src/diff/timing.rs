//! Times both recordings in the same rounds: whole, without their waits, and group by group.

use super::Side;
use crate::rounds::Rounds;
use analyzer::advice::apportion;
use analyzer::results::{Mode, Variant};
use analyzer::stats::{MIN_ROUNDS, round_ms};
use anyhow::Result;
use glapi::{Effect, Func, f};
use optimizer::workload::Work;
use reel::Calls;
use replayer::{PreparedFrames, dissect};
use std::collections::BTreeMap;

const ROUNDS: std::ops::RangeInclusive<u32> = 12..=30;
/// Quick frames get more rounds, until they take about this long. Slow ones get the fewest that can show a change.
const SECONDS: f64 = 4.0;
const SLOW_ROUND_SECONDS: f64 = 3.0;

/// Milliseconds a frame, with an entry for each round.
#[derive(Default)]
pub struct Times {
    /// Of each group, without the waits.
    pub groups: Vec<Vec<f64>>,
    /// What the waits add. Empty unless they were timed.
    pub waits: Vec<f64>,
}

fn is_wait(func: Func) -> bool {
    func.work.waits && matches!(func.effect, Effect::Sync | Effect::ReadBack)
}

/// How often the frames call each function that waits for the GPU. Polling for one thing counts once.
pub fn waits(frames: &[Calls]) -> BTreeMap<Func, u64> {
    let mut counts = BTreeMap::new();
    for calls in frames {
        let calls = Vec::from_iter(calls.iter().filter(|call| !call.func.is_event()));
        let is_poll = |a: &reel::Call, b: &reel::Call| a == b && a.func.work.reads.is_empty();
        for same in calls.chunk_by(is_poll).filter(|same| is_wait(same[0].func)) {
            *counts.entry(same[0].func.canonical).or_default() += 1;
        }
    }
    counts
}

impl Side<'_> {
    /// The frames with an event that does nothing in place of some functions, so that every call keeps its place.
    fn without(&self, is_dropped: fn(Func) -> bool) -> Result<PreparedFrames> {
        PreparedFrames::new(self.benchmark.entries[0].prepared.frames().iter().map(|calls| {
            let mut kept = Calls::default();
            for call in calls.iter() {
                if is_dropped(call.func) { kept.push(f::reelMark, []) } else { kept.extend([call]) }
            }
            Ok(kept)
        }))
    }

    pub(super) fn rounds(&self, variant: usize) -> &[Vec<f32>] {
        self.benchmark.trace.variants[variant].timing(Mode::Whole).map_or(&[], |timing| &timing.rounds)
    }

    fn time_pieces(&mut self, variant: usize) -> Result<Vec<f64>> {
        let ends = self.workload.frames.iter().map(|frame| Vec::from_iter(frame.pieces.iter().map(|(end, _)| *end)));
        let (ends, first) = (Vec::from_iter(ends), self.benchmark.player.range.first);
        self.bench().with_frames(variant, None, |player, frames| {
            dissect::time_pieces(player, frames, |frame| &ends[(frame - first) as usize])
        })
    }

    /// `pieces` has the times of the variant's pieces in each round.
    fn times(&self, variant: usize, pieces: Vec<Vec<f64>>) -> Times {
        let (workload, frames) = (&self.workload, self.workload.frames.len() as f64);
        let owners = Vec::from_iter(workload.frames.iter().flat_map(|frame| &frame.pieces).map(|(_, group)| *group));
        let fills = Vec::from_iter(owners.iter().map(|&group| matches!(workload.groups[group].work, Work::Draws(_))));
        let mut times = Times { groups: vec![vec![0.0; pieces.len()]; workload.groups.len()], waits: Vec::new() };
        for (round, pieces) in pieces.into_iter().enumerate() {
            let [whole, own] = [0, variant].map(|variant| round_ms(&self.rounds(variant)[round]).unwrap_or(0.0));
            for (&group, ms) in owners.iter().zip(apportion(&[pieces], &fills, own * frames).0) {
                times.groups[group][round] += ms / frames;
            }
            times.waits.extend((variant != 0).then_some(whole - own));
        }
        times
    }
}

/// A wait costs what the GPU and the program lose by not overlapping, which timing it alone cannot show. So with
/// `times_waits` the frames are also timed without them.
pub fn measure(sides: &mut [Side; 2], times_waits: bool) -> Result<[Times; 2]> {
    let last = usize::from(times_waits);
    for side in sides.iter_mut().filter(|_| times_waits) {
        let frames = side.without(|func| is_wait(func) || func == f::reelReadBack)?;
        side.benchmark.add(frames, None, Variant::default());
    }
    let progress = sides[0].benchmark.player.progress.clone();
    let variants = (0..2).flat_map(|side| (0..=last).map(move |variant| (side, variant)));
    let mut rounds = Rounds::new("timing both".to_owned(), variants, progress);
    let seconds = rounds.warm_up(|(side, variant)| sides[side].bench().play(variant, Mode::Whole).map(drop))?;
    let count = match seconds {
        SLOW_ROUND_SECONDS.. => MIN_ROUNDS as u32,
        _ => ((SECONDS / 2.0 / seconds) as u32).clamp(*ROUNDS.start(), *ROUNDS.end()),
    };
    let mut pieces = [Vec::new(), Vec::new()];
    for done in 0..count {
        rounds.next(done, count, |(side, variant)| sides[side].bench().time_once(variant, Mode::Whole))?;
        for side in if done % 2 == 0 { [0, 1] } else { [1, 0] } {
            pieces[side].push(sides[side].time_pieces(last)?);
        }
    }
    Ok([0, 1].map(|side| sides[side].times(last, std::mem::take(&mut pieces[side]))))
}
