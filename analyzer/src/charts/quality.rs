//! What lossy variants gain and lose, and how a resolution controller fares over time.

use super::Subject;
use super::figure::{Anchor, Figure, NOTE};
use super::series::{self, Series};
use crate::results::Variant;
use crate::smoothness::Interval;

/// `None` unless a variant is lossy.
pub fn speedup_against_quality(subject: &Subject) -> Option<Figure> {
    let point = |(look, variant): (usize, &Variant)| {
        let timing =
            variant.whole.as_ref().filter(|_| variant.picture.as_ref().is_some_and(|check| check.class == "lossy"))?;
        let speedup = timing.against_reference.or(timing.speedup)?.median;
        let against = variant.reference.as_ref().map_or("", |_| " (against its views)");
        Some((
            Series { look, label: format!("{}{against}", variant.label()), covers: 0 },
            variant.likeness.as_ref()?.mean_ssim.clamp(0.0, 1.0),
            speedup,
        ))
    };
    let points = Vec::from_iter(subject.trace.variants.iter().enumerate().filter_map(point));
    let least = (10.0 * points.iter().map(|point| point.1).reduce(f64::min)?).floor().min(9.0) / 10.0;
    let mut figure = subject.figure("Speedup against quality");
    figure.paragraph("speedup (×)", NOTE);
    let max = points.iter().map(|point| point.2).fold(1.0, f64::max);
    let (x, y) = series::bare_axes(&mut figure, ((least, 1.0), "SSIM (1 is the same picture)"), (max, 0.2), 300.0);
    for ssim in (0..=5).map(|step| least + (1.0 - least) * f64::from(step) / 5.0) {
        figure.text((x.at(ssim), y.at(0.0) + 17.0), &format!("{ssim:.2}"), NOTE, Anchor::Middle);
    }
    points.iter().for_each(|(one, ssim, speedup)| one.marker(&mut figure, (x.at(*ssim), y.at(*speedup)), false));
    series::legend(&mut figure, &Vec::from_iter(points.into_iter().map(|point| point.0)));
    Some(figure)
}

/// `None` without `dynamic-res`.
pub fn resolution(subject: &Subject) -> Option<Figure> {
    let mut curves = Vec::new();
    for (look, variant) in subject.trace.variants.iter().enumerate() {
        let resolution = variant.whole.as_ref().and_then(|timing| timing.load.as_ref()?.resolution.as_ref());
        curves.extend(resolution.filter(|found| !found.intervals.is_empty()).map(|found| {
            (
                Series { look, label: format!("{}: {} changes", variant.label(), found.changes), covers: 0 },
                &found.intervals,
            )
        }));
    }
    let all = || curves.iter().flat_map(|(_, intervals)| *intervals);
    let end = all().map(|interval| interval.seconds).reduce(f64::max)?.max(1.0);
    let mut figure = subject.figure("Dynamic resolution");
    let values: [fn(&Interval) -> f64; 2] = [|at| at.fps, |at| at.factor];
    for (unit, value) in ["frames a second", "factor of the width and height"].into_iter().zip(values) {
        figure.paragraph(unit, NOTE);
        let (x, y) = series::axes(
            &mut figure,
            ((0.0, end), "seconds of timed frames"),
            (all().map(value).fold(0.0, f64::max), 0.1),
            170.0,
        );
        for (one, intervals) in &curves {
            one.stroke(&mut figure, &Vec::from_iter(intervals.iter().map(|at| (x.at(at.seconds), y.at(value(at))))));
        }
    }
    series::legend(&mut figure, &Vec::from_iter(curves.into_iter().map(|(one, _)| one)));
    Some(figure)
}
