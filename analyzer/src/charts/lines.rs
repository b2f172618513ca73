//! The charts over frames: one line for each variant.

use super::Subject;
use super::figure::{Figure, NOTE};
use super::series::{Series, axes, legend, point_at};
use crate::results::{Mode, Variant};
use crate::{stats, text};

const PLOT_HEIGHT: f64 = 300.0;
const MARKERS_A_LINE: usize = 4;
/// About as many strokes as fit side by side in the plot.
const MAX_BUCKETS: usize = 400;

#[derive(Clone, Copy)]
pub enum Quantity {
    Time(Mode),
    Calls,
    Draws,
}

impl Quantity {
    /// The chart's title and its axis's.
    fn names(self) -> (&'static str, &'static str) {
        const MS: &str = "ms per frame (median across rounds)";
        match self {
            Self::Time(Mode::Whole) => ("Frame time", MS),
            Self::Time(Mode::NoRaster) => ("Frame time, no raster", MS),
            Self::Time(Mode::Stub) => ("Frame time on the stub device", MS),
            Self::Calls => ("Calls per frame", "GL calls"),
            Self::Draws => ("Draws per frame", "draw calls"),
        }
    }

    fn per_frame(self, variant: &Variant) -> Vec<f64> {
        let counts = |counts: &[u32]| counts.iter().map(|&count| count.into()).collect();
        match self {
            Self::Calls => counts(&variant.calls),
            Self::Draws => counts(&variant.draws),
            Self::Time(mode) => {
                let rounds = variant.timing(mode).map_or(&[][..], |timing| &timing.rounds);
                let times = |frame: usize| -> Vec<f64> {
                    rounds.iter().filter_map(|round| round.get(frame)).map(|&ms| ms.into()).collect()
                };
                (0..).map_while(|frame| stats::median(&times(frame))).collect()
            }
        }
    }

    /// The same figure as the table gives.
    fn overall(self, variant: &Variant, values: &[f64]) -> Option<String> {
        match self {
            Self::Time(mode) => Some(format!("{} ms", text::ms(variant.timing(mode)?.frame_ms?.median))),
            Self::Calls | Self::Draws => Some(format!("mean {}", text::count(stats::mean(values)?))),
        }
    }
}

/// `None` if no variant has this quantity.
pub fn figure(subject: &Subject, quantity: Quantity) -> Option<Figure> {
    let (mut series, mut all) = (Vec::new(), Vec::new());
    for (no, variant) in subject.trace.variants.iter().enumerate() {
        let values = quantity.per_frame(variant);
        if let Some(overall) = quantity.overall(variant, &values).filter(|_| !values.is_empty()) {
            series.push(Series { look: no, label: format!("{}: {overall}", variant.label()), covers: 0 });
            all.push(values);
        }
    }
    let frames = all.iter().map(Vec::len).max()?;
    let max = all.iter().flatten().copied().fold(0.0, f64::max);
    for (no, series) in series.iter_mut().enumerate() {
        let close = |other: &&Vec<f64>| other.iter().zip(&all[no]).all(|(a, b)| (a - b).abs() <= max / 100.0);
        series.covers = all[..no].iter().filter(close).count();
    }

    let (title, unit) = quantity.names();
    let mut figure = subject.figure(title);
    figure.paragraph(unit, NOTE);
    let first = subject.trace.first_frame as f64;
    let least_step = if matches!(quantity, Quantity::Time(_)) { 0.001 } else { 1.0 };
    let (x, y) =
        axes(&mut figure, ((first, first + (frames - 1) as f64), "frame number"), (max, least_step), PLOT_HEIGHT);

    let place = |(frame, value): (usize, f64)| (x.at(first + frame as f64), y.at(value));
    let lines: Vec<Vec<_>> = all.iter().map(|values| outline(values).map(place).collect()).collect();
    for (series, points) in series.iter().zip(&lines) {
        series.stroke(&mut figure, points);
    }
    // Each line has its markers at places of its own, so that none hides another's.
    for (no, (one, points)) in series.iter().zip(&lines).enumerate() {
        let (start, end) = (points[0].0, points[points.len() - 1].0);
        for marker in 0..MARKERS_A_LINE {
            let share = ((marker * series.len() + no) as f64 + 0.5) / (MARKERS_A_LINE * series.len()) as f64;
            let aside = if frames == 1 { (no as f64 - (series.len() - 1) as f64 / 2.0) * 4.0 } else { 0.0 };
            let (x, y) = point_at(points, start + share * (end - start));
            one.marker(&mut figure, (x + aside, y), false);
        }
    }
    legend(&mut figure, &series);
    Some(figure)
}

/// Frames and their values. Where frames outnumber pixels only each bucket's extremes stay, so no spike is lost.
fn outline(values: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    let size = values.len().div_ceil(MAX_BUCKETS);
    (0..values.len()).step_by(size).flat_map(move |start| {
        let bucket = start..values.len().min(start + size);
        let by_value = |a: &usize, b: &usize| values[*a].total_cmp(&values[*b]);
        let mut frames = Vec::from_iter(bucket.clone().min_by(by_value).into_iter().chain(bucket.max_by(by_value)));
        frames.sort_unstable();
        frames.dedup();
        frames.into_iter().map(|frame| (frame, values[frame]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_frame_among_many_is_still_drawn() {
        let mut values = vec![10.0; 100_000];
        values[54_321] = 90.0;
        let drawn: Vec<_> = outline(&values).collect();
        assert!(drawn.contains(&(54_321, 90.0)));
        assert!(drawn.len() <= 2 * MAX_BUCKETS);
    }
}
