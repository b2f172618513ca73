//! What the recording itself tells: its stutters, whether its rate was capped, and what it looked like.

use analyzer::advice::Stutter;
use analyzer::picture::Picture;
use analyzer::text::plural;
use anyhow::{Context, Result};
use glapi::f;
use indicatif::DecimalBytes;
use reel::{Reel, Thumbnail};
use std::collections::BTreeSet;

const STUTTERS: usize = 5;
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

/// What a frame does that the one before it does not.
fn cause(reel: &Reel, frame: u64, usual_ms: f64) -> Result<String> {
    let (index, at) = (&reel.index, frame as usize);
    let calls = reel.frames_from(frame).next().context("the trace ends early")??;
    let count = |func| calls.iter().filter(|call| call.func.canonical == func).count() as u64;
    let mut causes = Vec::new();
    for (func, verb, thing) in [
        (f::glCompileShader, "compiles", "shader"),
        (f::glLinkProgram, "links", "program"),
        (f::glTexImage2D, "makes", "texture image"),
        (f::glNewList, "builds", "display list"),
        (f::glReadPixels, "reads back", "picture"),
    ] {
        causes.extend((count(func) > 0).then(|| format!("{verb} {}", plural(count(func), thing))));
    }
    let before = at.saturating_sub(1);
    let (data, draws) = ([at, before].map(|at| index.data_bytes[at]), [at, before].map(|at| index.draws[at]));
    causes.extend(
        (data[0] / 2 > data[1].max(50_000))
            .then(|| format!("brings {} of data, after {}", DecimalBytes(data[0]), DecimalBytes(data[1]))),
    );
    causes.extend((draws[0] / 2 > draws[1]).then(|| format!("has {} draws, after {}", draws[0], draws[1])));
    let own = index.own_nanoseconds.get(&frame).map(|&nanoseconds| nanoseconds as f64 / 1e6);
    causes.extend(own.filter(|&own| own > usual_ms).map(|own| format!("spends {own:.0} ms outside GL")));
    let unexplained = "nothing unusual in GL, so look to the game, the system, or a state's first use in the driver";
    Ok(if causes.is_empty() { unexplained.to_owned() } else { causes.join("; ") })
}

pub fn stutters(reel: &Reel, play: &[u64]) -> Result<Vec<Stutter>> {
    let stutter = |(frame, usual_ms)| {
        Ok(Stutter { frame, ms: reel.index.recorded_ms(frame), usual_ms, cause: cause(reel, frame, usual_ms)? })
    };
    reel.index.stutters(play).into_iter().take(STUTTERS).map(stutter).collect()
}
