//! The charts that only advice has.

use super::figure::{Anchor, Figure, INK, NOTE, PALETTE};
use super::series::{self, Series};
use super::stacks::{self, PALE, Stack};
use crate::advice::model::{Advice, Stretch};
use crate::{stats, text};

/// More frames than this are drawn as the slowest of each group.
const POINTS: usize = 800;

pub fn split(advice: &Advice) -> Figure {
    let mut figure =
        Figure::new("A frame's work", &format!("{}, with each frame finished before the next", advice.file));
    let (split, [blue, orange, green, red, sky, pink]) = (&advice.split_ms, PALETTE);
    let colours = [pink, orange, green, sky, INK, red, blue];
    let parts = Vec::from_iter(split.shown().map(|(place, part)| (part, colours[place])));
    let caption = |ms: f64| format!("{} ms, {:.0}%", text::ms(ms), 100.0 * ms / split.total());
    let values = Vec::from_iter(parts.iter().map(|((_, ms), _)| *ms));
    let mut rows = vec![Stack { label: "all parts".to_owned(), values, caption: caption(split.total()) }];
    for (no, &((name, ms), _)) in parts.iter().enumerate() {
        rows.push(Stack { label: name.to_owned(), values: [vec![0.0; no], vec![ms]].concat(), caption: caption(ms) });
    }
    stacks::draw(&mut figure, &Vec::from_iter(parts.iter().map(|((name, _), colour)| (*name, *colour))), &rows, "ms");
    figure
}

pub fn recording(advice: &Advice) -> Figure {
    let ms = &advice.recorded_ms;
    let mut figure =
        Figure::new("The recording", "Each frame's time in ms while it was recorded; longer ones are cut off");
    let recorded =
        |stretch: &Stretch| stats::median(ms.get(stretch.first_frame as usize..=stretch.last_frame as usize)?);
    let measured = advice.stretches.iter().filter_map(recorded).fold(0.0, f64::max);
    let top = 4.0 * measured.max(stats::median(ms).unwrap_or(0.0));
    let (x, y) = series::axes(&mut figure, ((0.0, ms.len().saturating_sub(1) as f64), "frame"), (top, 0.01), 200.0);
    for stretch in &advice.stretches {
        let (left, right) = (x.at(stretch.first_frame as f64), x.at(stretch.last_frame as f64));
        figure.rectangle((left - 2.0, y.at(top)), (right + 2.0, y.at(0.0)), PALE);
        figure.text((left.midpoint(right).min(880.0), y.at(top) - 10.0), "measured", NOTE, Anchor::Middle);
    }
    let group = ms.len().div_ceil(POINTS).max(1);
    let point =
        |(no, ms): (usize, &[f64])| (x.at((no * group) as f64), y.at(ms.iter().copied().fold(0.0, f64::max).min(top)));
    figure.line(Vec::from_iter(ms.chunks(group).enumerate().map(point)), INK, 1.0);
    let stutters = Series { look: 4, label: "stutters".to_owned(), covers: 0 };
    for stutter in &advice.stutters {
        stutters.marker(&mut figure, (x.at(stutter.frame as f64), y.at(stutter.ms.min(top))), false);
    }
    if !advice.stutters.is_empty() {
        series::legend(&mut figure, &[stutters]);
    }
    figure
}
