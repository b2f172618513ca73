//! What the charts of lines and points share: each series' look, the axes and the legend.

use std::f64::consts::TAU;

use plotters::style::{RGBColor, WHITE};

use super::axis::Axis;
use super::figure::{Anchor, Figure, GRID, INK, LABEL, MARGIN, MUTED, NOTE, PALETTE, Point, WIDTH};

const LINE_WIDTH: f64 = 2.0;
const DASH: f64 = 7.0;

pub struct Series {
    /// The variant's place in its trace, which gives it the same look in every chart.
    pub look: usize,
    pub label: String,
    /// How many earlier lines this one would hide.
    pub covers: usize,
}

impl Series {
    fn colour(&self) -> RGBColor {
        self.look.checked_sub(1).map_or(INK, |no| PALETTE[no % PALETTE.len()])
    }

    /// Five shapes against six colours: no pair comes twice in thirty variants.
    pub fn marker(&self, figure: &mut Figure, (x, y): Point, is_hollow: bool) {
        let shapes = [(20, 0.0, 4.5), (4, 0.125, 5.5), (3, 0.0, 6.2), (4, 0.0, 5.8), (3, 0.5, 6.2)];
        let (corners, turn, radius) = shapes[self.look % shapes.len()];
        for (radius, colour) in [(radius * 1.3, WHITE), (radius, self.colour())]
            .into_iter()
            .chain(is_hollow.then_some((radius * 0.6, WHITE)))
        {
            let angles = (0..corners).map(|corner| (f64::from(corner) / f64::from(corners) + turn) * TAU);
            let corners = angles.map(|angle| (x + radius * angle.sin(), y - radius * angle.cos()));
            figure.polygon(corners.collect::<Vec<_>>(), colour);
        }
    }

    /// A line that lies on others is dashed, ever more sparsely, so that they show through it.
    pub fn stroke(&self, figure: &mut Figure, points: &[Point]) {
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

/// The first and last value across, and what they are.
type Across<'a> = ((f64, f64), &'a str);

/// Without ticks across. The other axis runs from 0 to `max`, in steps of at least `least_step`.
pub fn bare_axes(
    figure: &mut Figure,
    ((first, last), name): Across,
    (max, least_step): (f64, f64),
    height: f64,
) -> (Axis, Axis) {
    let top = figure.bottom + 16.0;
    let bottom = top + height;
    let y = Axis::from_zero(max, least_step, bottom..top);
    let left = MARGIN + y.ticks().map(|(_, label)| NOTE.width(&label)).fold(30.0, f64::max) + 10.0;
    let right = WIDTH - MARGIN.max(NOTE.width(&last.to_string()) / 2.0 + 8.0);
    for (at, label) in y.ticks() {
        figure.line([(left, at), (right, at)], GRID, 1.0);
        figure.text((left - 10.0, at), &label, NOTE, Anchor::End);
    }
    figure.line([(left, bottom), (right, bottom)], MUTED, 1.0);
    figure.text(((left + right) / 2.0, bottom + 38.0), name, NOTE, Anchor::Middle);
    figure.bottom = bottom + 58.0;
    (Axis::frames(first, last, left..right), y)
}

/// With ticks across, at whole numbers.
pub fn axes(figure: &mut Figure, across: Across, up: (f64, f64), height: f64) -> (Axis, Axis) {
    let (x, y) = bare_axes(figure, across, up, height);
    for (at, label) in x.ticks() {
        figure.line([(at, y.at(0.0)), (at, y.at(0.0) + 5.0)], MUTED, 1.0);
        figure.text((at, y.at(0.0) + 17.0), &label, NOTE, Anchor::Middle);
    }
    (x, y)
}

/// The point of a line at `x`.
pub fn point_at(points: &[Point], x: f64) -> Point {
    let next = points.partition_point(|point| point.0 < x).min(points.len() - 1);
    let ((x0, y0), (x1, y1)) = (points[next.saturating_sub(1)], points[next]);
    if x1 > x0 { (x, y0 + (y1 - y0) * (x - x0) / (x1 - x0)) } else { (x1, y1) }
}

/// One row if that fits, or else as many columns as the longest label allows.
pub fn legend(figure: &mut Figure, series: &[Series]) {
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
            series.marker(figure, (x + SAMPLE / 2.0, y), false);
            let label = LABEL.wrap(&series.label, pitch - AROUND_LABEL);
            height = height.max(figure.lines((x + SAMPLE + 8.0, top), &label, LABEL, Anchor::Start));
            x += pitch;
        }
        figure.bottom += height + 4.0;
    }
}
