//! The charts over frames: one line for each variant.

use std::f64::consts::TAU;

use plotters::style::{RGBColor, WHITE};

use super::Subject;
use super::axis::Axis;
use super::figure::{Anchor, Figure, GRID, INK, LABEL, MARGIN, MUTED, NOTE, PALETTE, Point, WIDTH};
use crate::results::{Mode, Variant};
use crate::{stats, text};

const PLOT_HEIGHT: f64 = 300.0;
const LINE_WIDTH: f64 = 2.0;
const MARKERS_A_LINE: usize = 4;
/// About as many strokes as fit side by side in the plot.
const MAX_BUCKETS: usize = 400;
const DASH: f64 = 7.0;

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

struct Series {
    /// The variant's place in its trace, which gives it the same look in every chart.
    variant: usize,
    label: String,
    values: Vec<f64>,
    /// How many earlier lines this one would hide.
    covers: usize,
}

impl Series {
    fn colour(&self) -> RGBColor {
        self.variant.checked_sub(1).map_or(INK, |no| PALETTE[no % PALETTE.len()])
    }

    /// Five shapes against six colours: no pair comes twice in thirty variants.
    fn marker(&self, figure: &mut Figure, (x, y): Point) {
        let shapes = [(20, 0.0, 4.5), (4, 0.125, 5.5), (3, 0.0, 6.2), (4, 0.0, 5.8), (3, 0.5, 6.2)];
        let (corners, turn, radius) = shapes[self.variant % shapes.len()];
        for (radius, colour) in [(radius * 1.3, WHITE), (radius, self.colour())] {
            let angles = (0..corners).map(|corner| (f64::from(corner) / f64::from(corners) + turn) * TAU);
            let corners = angles.map(|angle| (x + radius * angle.sin(), y - radius * angle.cos()));
            figure.polygon(corners.collect::<Vec<_>>(), colour);
        }
    }

    /// A line that lies on others is dashed, ever more sparsely, so that they show through it.
    fn stroke(&self, figure: &mut Figure, points: &[Point]) {
        if self.covers == 0 {
            return figure.line(points, self.colour(), LINE_WIDTH);
        }
        let (start, end) = (points[0].0, points[points.len() - 1].0);
        let period = DASH * (self.covers + 1) as f64;
        for from in (0..).map(|no| start + f64::from(no) * period).take_while(|&from| from < end) {
            let to = (from + DASH).min(end);
            let inside = points.iter().copied().filter(|&(x, _)| from < x && x < to);
            let dash = [point_at(points, from)].into_iter().chain(inside).chain([point_at(points, to)]);
            figure.line(dash.collect::<Vec<_>>(), self.colour(), LINE_WIDTH);
        }
    }
}

/// `None` if no variant has this quantity.
pub fn figure(subject: &Subject, quantity: Quantity) -> Option<Figure> {
    let mut series = Vec::new();
    for (no, variant) in subject.trace.variants.iter().enumerate() {
        let values = quantity.per_frame(variant);
        if let Some(overall) = quantity.overall(variant, &values).filter(|_| !values.is_empty()) {
            series.push(Series { variant: no, label: format!("{}: {overall}", variant.label()), values, covers: 0 });
        }
    }
    let frames = series.iter().map(|series| series.values.len()).max()?;
    let max = series.iter().flat_map(|series| &series.values).copied().fold(0.0, f64::max);
    for no in 0..series.len() {
        let close =
            |other: &&Series| other.values.iter().zip(&series[no].values).all(|(a, b)| (a - b).abs() <= max / 100.0);
        series[no].covers = series[..no].iter().filter(close).count();
    }

    let (title, unit) = quantity.names();
    let subtitle = format!("{} · {}", subject.driver(), subject.frames());
    let mut figure = Figure::new(&format!("{title}: {}", subject.name), &subtitle);
    figure.paragraph(unit, NOTE);
    let first = subject.trace.first_frame as f64;
    let least_step = if matches!(quantity, Quantity::Time(_)) { 0.001 } else { 1.0 };
    let (x, y) = axes(&mut figure, (first, first + (frames - 1) as f64), max, least_step);

    let place = |(frame, value): (usize, f64)| (x.at(first + frame as f64), y.at(value));
    let lines: Vec<Vec<_>> = series.iter().map(|series| outline(&series.values).map(place).collect()).collect();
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
            one.marker(&mut figure, (x + aside, y));
        }
    }
    legend(&mut figure, &series);
    Some(figure)
}

fn axes(figure: &mut Figure, (first, last): (f64, f64), max: f64, least_step: f64) -> (Axis, Axis) {
    let top = figure.bottom + 16.0;
    let bottom = top + PLOT_HEIGHT;
    let y = Axis::from_zero(max, least_step, bottom..top);
    let left = MARGIN + y.ticks().map(|(_, label)| NOTE.width(&label)).fold(0.0, f64::max) + 10.0;
    let right = WIDTH - MARGIN.max(NOTE.width(&last.to_string()) / 2.0 + 8.0);
    let x = Axis::frames(first, last, left..right);
    for (at, label) in y.ticks() {
        figure.line([(left, at), (right, at)], GRID, 1.0);
        figure.text((left - 10.0, at), &label, NOTE, Anchor::End);
    }
    figure.line([(left, bottom), (right, bottom)], MUTED, 1.0);
    for (at, label) in x.ticks() {
        figure.line([(at, bottom), (at, bottom + 5.0)], MUTED, 1.0);
        figure.text((at, bottom + 17.0), &label, NOTE, Anchor::Middle);
    }
    figure.text(((left + right) / 2.0, bottom + 38.0), "frame number", NOTE, Anchor::Middle);
    figure.bottom = bottom + 58.0;
    (x, y)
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

/// The point of a line at `x`.
fn point_at(points: &[Point], x: f64) -> Point {
    let next = points.partition_point(|point| point.0 < x).min(points.len() - 1);
    let ((x0, y0), (x1, y1)) = (points[next.saturating_sub(1)], points[next]);
    if x1 > x0 { (x, y0 + (y1 - y0) * (x - x0) / (x1 - x0)) } else { (x1, y1) }
}

/// One row if that fits, or else as many columns as the longest label allows.
fn legend(figure: &mut Figure, series: &[Series]) {
    const SAMPLE: f64 = 35.0;
    const AROUND_LABEL: f64 = SAMPLE + 8.0 + 16.0;
    let room = WIDTH - 2.0 * MARGIN;
    let mut pitches: Vec<_> = series.iter().map(|series| LABEL.width(&series.label) + AROUND_LABEL).collect();
    if pitches.iter().sum::<f64>() > room {
        let columns = (room / pitches.iter().copied().fold(0.0, f64::max)).floor().max(2.0);
        pitches = vec![room / columns; columns as usize];
    }
    for row in series.chunks(pitches.len()) {
        let (mut x, top, mut height) = (MARGIN, figure.bottom, 0f64);
        for (series, pitch) in row.iter().zip(&pitches) {
            let y = top + LABEL.line_height() / 2.0;
            series.stroke(figure, &[(x, y), (x + SAMPLE, y)]);
            series.marker(figure, (x + SAMPLE / 2.0, y));
            let label = LABEL.wrap(&series.label, pitch - AROUND_LABEL);
            height = height.max(figure.lines((x + SAMPLE + 8.0, top), &label, LABEL, Anchor::Start));
            x += pitch;
        }
        figure.bottom += height + 4.0;
    }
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
