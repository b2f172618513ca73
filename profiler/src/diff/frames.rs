//! Chooses the frames of each recording that are compared.

use anyhow::{Context, Result};
use reel::{FrameRange, Index, Reel, Selection};

const FRAMES: usize = 6;

fn work(index: &Index, range: FrameRange) -> Option<impl Iterator<Item = (&u32, &u32)>> {
    let frames = range.first as usize..=range.last as usize;
    Some(index.draws.get(frames.clone())?.iter().zip(index.calls.get(frames)?))
}

fn typical(reel: &Reel, length: usize) -> Result<FrameRange> {
    let range = reel.index.typical_of_play(length);
    range.with_context(|| format!("{} has no frames of play; choose some with --frames", reel.path.display()))
}

/// The nearest frames of `other` that do just what `range` of `reel` does. Failing that it is the same frames, if they are
/// play there too.
fn counterpart(reel: &Reel, range: FrameRange, other: &Reel) -> Result<FrameRange> {
    let play = other.index.frames_of_play();
    let stretches = play.windows(range.count() as usize).map(|it| FrameRange { first: it[0], last: it[it.len() - 1] });
    let stretches = stretches.filter(|theirs| theirs.count() == range.count());
    let is_twin = |theirs: FrameRange| {
        work(&reel.index, range).zip(work(&other.index, theirs)).is_some_and(|(ours, theirs)| ours.eq(theirs))
    };
    let candidates = stretches.filter(|&theirs| theirs == range || is_twin(theirs));
    // Equally long recordings are taken to be in step, so a few calls more in one frame do not move the choice.
    let is_in_step = reel.index.frames() == other.index.frames();
    let best = candidates.min_by_key(|&theirs| (!is_in_step && !is_twin(theirs), theirs.first.abs_diff(range.first)));
    best.map_or_else(|| if is_in_step { Ok(range) } else { typical(other, range.count() as usize) }, Ok)
}

/// Equally many of each.
pub fn choose([a, b]: [&Reel; 2], given: [Option<Selection>; 2]) -> Result<[FrameRange; 2]> {
    let select = |reel: &Reel, frames: Selection| {
        let range = frames.frames(&reel.index).and_then(|range| reel.select(Some(range)));
        range.with_context(|| format!("cannot compare those frames of {}", reel.path.display()))
    };
    let ranges = match given {
        [Some(ours), theirs] => [select(a, ours)?, select(b, theirs.unwrap_or(ours))?],
        [None, Some(theirs)] => select(b, theirs).and_then(|theirs| Ok([counterpart(b, theirs, a)?, theirs]))?,
        [None, None] => typical(a, FRAMES).and_then(|ours| Ok([ours, counterpart(a, ours, b)?]))?,
    };
    let count = ranges[0].count().min(ranges[1].count());
    Ok(ranges.map(|range| FrameRange { last: range.first + count - 1, ..range }))
}

/// Whether the two stretches differ in their draws, but each by no more than the other recording does from itself.
pub fn are_two_moments(reels: [&Reel; 2], ranges: [FrameRange; 2]) -> bool {
    let draws = |side: usize| ranges[side].iter().map(move |frame| reels[side].index.draws[frame as usize]);
    let is_usual = |side: usize| {
        let other = &reels[1 - side].index;
        let mut usual = Vec::from_iter(other.frames_of_play().into_iter().map(|frame| other.draws[frame as usize]));
        usual.sort_unstable();
        let usual = &usual[usual.len() / 50..usual.len() - usual.len() / 50];
        let mean = draws(side).map(u64::from).sum::<u64>() / ranges[side].count();
        usual.first().zip(usual.last()).is_some_and(|(&least, &most)| (least..=most).contains(&(mean as u32)))
    };
    !draws(0).eq(draws(1)) && is_usual(0) && is_usual(1)
}
