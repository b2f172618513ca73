//! What the recording itself tells: its stutters, whether its rate was capped, and what it looked like.

mod stutters;

pub use stutters::stutters;

use analyzer::picture::Picture;
use anyhow::Result;
use reel::{Reel, Thumbnail};
use std::collections::BTreeSet;

/// How many of the recording's thumbnails are on the film strip.
const THUMBNAILS: usize = 6;

/// Spread evenly over the recording.
pub fn thumbnails(reel: &Reel) -> Result<Vec<(u64, Picture)>> {
    let nearest = |no: u64| {
        let frame = (2 * no + 1) * reel.index.frames() / (2 * THUMBNAILS as u64);
        reel.index.thumbnails.keys().copied().min_by_key(|other| other.abs_diff(frame))
    };
    let mut pictures = Vec::new();
    for frame in BTreeSet::from_iter((0..THUMBNAILS as u64).filter_map(nearest)) {
        let Some(Thumbnail { size: [width, height], rgb, .. }) = reel.thumbnail(frame)? else { continue };
        let rgb = rgb.chunks(3 * width.max(1) as usize).rev().flatten().copied().collect();
        pictures.push((frame, Picture { width, height, rgb }));
    }
    Ok(pictures)
}

/// A warning if the game kept to a display's rate.
pub fn capped(reel: &Reel, play: &[u64]) -> Option<String> {
    let ms = Vec::from_iter(play.iter().map(|&frame| reel.index.recorded_ms(frame)));
    analyzer::doubts::locked_rate(&ms).map(|rate| {
        format!(
            "vsync or a limiter held the game to {rate} fps; under that cap a speedup saves power and not time, and a \
             limiter's sleep counts as the game's own time"
        )
    })
}
