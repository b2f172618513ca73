//! Takes a session from the end of a range back to its start, untimed.

use anyhow::Result;
use glapi::f;
use reel::{Calls, FrameRange, Reel};

/// How many frames before the range are drawn again, for ranges that show earlier pixels. The fewest that do are used.
pub const LEAD_INS: [u64; 3] = [0, 1, 4];

/// The calls that put back what the range changed, and then draw `lead_in` frames up to its start. `None` where
/// contexts or surfaces come or go in those frames or in the range, which no call can take back.
pub fn calls(reel: &Reel, range: FrameRange, lead_in: u64, progress: impl Fn(u64)) -> Result<Option<Calls>> {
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
    let mut calls = optimizer::trim::rewind(reel, FrameRange { first, ..range }, progress)?;
    calls.extend(drawing.iter());
    Ok(Some(calls))
}
