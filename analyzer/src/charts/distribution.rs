//! The distribution of frame times, stretched toward the slow end, where stutter is.

use super::Subject;
use super::figure::{Anchor, Figure, NOTE};
use super::series::{self, Series};
use crate::text;

/// The axis ends at the slowest frame in this many powers of ten.
const DECADES: f64 = 3.0;

/// `None` if no whole frames were timed.
pub fn figure(subject: &Subject) -> Option<Figure> {
    let mut curves = Vec::new();
    for (look, variant) in subject.trace.variants.iter().enumerate() {
        let Some((timing, figures)) = variant.whole.as_ref().and_then(|timing| Some((timing, timing.smoothness?)))
        else {
            continue;
        };
        let mut ms =
            Vec::from_iter(timing.rounds.iter().flatten().map(|&ms| f64::from(ms)).filter(|ms| ms.is_finite()));
        ms.sort_unstable_by(|a, b| b.total_cmp(a));
        let steps = (0..=120).map(|step| DECADES * f64::from(step) / 120.0);
        let at = |decades: f64| {
            ms.get((ms.len().saturating_sub(1) as f64 * 0.1f64.powf(decades)) as usize).map(|&ms| (decades, ms))
        };
        let label = format!(
            "{}: p99 {} ms, {}",
            variant.label(),
            text::ms(figures.p99_ms),
            text::plural(figures.stutters, "stutter")
        );
        curves.push((Series { look, label, covers: 0 }, Vec::from_iter(steps.filter_map(at))));
    }
    let max = curves.iter().flat_map(|(_, points)| points).map(|point| point.1).reduce(f64::max)?;
    let mut figure = subject.figure("Frame time distribution");
    figure.paragraph("ms per frame", NOTE);
    let (x, y) =
        series::bare_axes(&mut figure, ((0.0, DECADES), "percentile of all timed frames"), (max, 0.001), 300.0);
    for percent in [0.0, 50.0, 90.0, 99.0, 99.9] {
        let at = (x.at(-f64::log10(1.0 - percent / 100.0)), y.at(0.0) + 17.0);
        figure.text(at, &percent.to_string(), NOTE, Anchor::Middle);
    }
    for (no, (one, points)) in curves.iter().enumerate() {
        let points = Vec::from_iter(points.iter().map(|&(decades, ms)| (x.at(decades), y.at(ms))));
        one.stroke(&mut figure, &points);
        points.iter().skip(30 * no / curves.len()).step_by(30).for_each(|&point| one.marker(&mut figure, point, false));
    }
    series::legend(&mut figure, &Vec::from_iter(curves.into_iter().map(|(one, _)| one)));
    Some(figure)
}
