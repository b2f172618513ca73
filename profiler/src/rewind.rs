//! Takes a session from the end of a range back to its start, untimed.

use crate::baseline::Baseline;
use anyhow::Result;
use glapi::f;
use reel::{Calls, FrameRange, Reel};
use replayer::Player;

/// How many frames before the range are drawn again, for ranges that show earlier pixels. The fewest that do are used.
const LEAD_INS: [u64; 3] = [0, 1, 4];

/// The calls that put back what the range changed, and then draw `lead_in` frames up to its start. `None` where
/// contexts or surfaces come or go in those frames or in the range, which no call can take back.
fn calls(reel: &Reel, range: FrameRange, lead_in: u64, progress: impl Fn(u64)) -> Result<Option<Calls>> {
    let Some(first) = range.first.checked_sub(lead_in).filter(|&first| first > 0) else { return Ok(None) };
    let mut drawing = Calls::default();
    for (number, frame) in (first..).zip(reel.frames(FrameRange { first, ..range })) {
        let frame = frame?;
        if frame.iter().any(|call| matches!(call.func, f::reelContext | f::reelDestroyContext | f::reelDestroySurface))
        {
            return Ok(None);
        }
        if number < range.first {
            drawing.extend(frame.iter().filter(|call| !matches!(call.func, f::reelSwap | f::reelReadBack)));
        }
    }
    let mut calls = trim::rewind(reel, FrameRange { first, ..range }, progress)?;
    calls.extend(drawing.iter());
    Ok(Some(calls))
}

/// Looks for a way back from the range's end to its start, which saves replaying everything before it for each round.
/// One counts if the range then shows its own pictures.
pub fn loop_in_place(player: &mut Player, baseline: &mut Baseline) -> bool {
    let (reel, range, progress) = (player.reel, player.range, player.progress.clone());
    let mut has_tried = false;
    for lead_in in LEAD_INS {
        let progress = |done| progress("finding what the range overwrites", done, range.last + 1);
        let Ok(Some(calls)) = calls(reel, range, lead_in, progress) else { break };
        has_tried = true;
        match player.try_rewind(calls, |played| baseline.shows_the_same((played.number - range.first) as usize, played))
        {
            Ok(false) => {}
            Ok(true) => return true,
            Err(_) => return false,
        }
    }
    has_tried && baseline.look_for_noise(player).unwrap_or(false) && loop_in_place(player, baseline)
}
