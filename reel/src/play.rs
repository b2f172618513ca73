//! Guesses which frames are play, and not menus or loading.

use crate::{FrameRange, Index};

const FRAMES: usize = 60;

impl Index {
    /// The stretch whose lightest frame is the heaviest. A frame that brings far more data than its
    /// neighbours is loading, and counts as empty.
    pub fn play(&self) -> Option<FrameRange> {
        let length = (self.calls.len() / 4).clamp(1, FRAMES);
        let score = |first: usize| {
            let frames = first..first + length;
            let data = &self.data_bytes[frames.clone()];
            let is_loading = data.iter().max()
                > data.iter().min().map(|least| least.saturating_mul(8).saturating_add(1 << 20)).as_ref();
            let lightest = frames.map(|frame| 20 * u64::from(self.draws[frame]) + u64::from(self.calls[frame])).min();
            // Among equals, the middle of the trace is furthest from start-up and shutdown.
            (first > 0 && !is_loading, lightest, std::cmp::Reverse(first.abs_diff((self.calls.len() - length) / 2)))
        };
        let first = (0..=self.calls.len().checked_sub(length)?).max_by_key(|&first| score(first))? as u64;
        Some(FrameRange { first, last: first + length as u64 - 1 })
    }
}
