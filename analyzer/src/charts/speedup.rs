//! The speedup chart: a bar with its interval for each variant and timing, all on one axis.

use plotters::style::RGBColor;

use super::Subject;
use super::axis::Axis;
use super::figure::{Anchor, Figure, Font, GRID, HEADING, INK, LABEL, MARGIN, MUTED, NOTE, PALETTE, WIDTH};
use crate::results::{Mode, Timing, Variant};
use crate::stats::{Interval, MIN_ROUNDS, Verdict};
use crate::{report, text};

const MAX_LABEL_WIDTH: f64 = 230.0;
const BAR_PITCH: f64 = 21.0;
const BAR_HEIGHT: f64 = 17.0;
const ROW_PADDING: f64 = 7.0;
const GAP: f64 = 14.0;

struct Row {
    label: String,
    /// A caveat that must be read with the bars.
    note: Option<String>,
    bars: Vec<(Mode, Interval)>,
}

/// Where the columns are: labels, bars, then each bar in words.
struct Columns {
    label_width: f64,
    axis: Axis,
    captions: f64,
}

/// `None` if nothing was timed.
pub fn figure(subjects: &[Subject]) -> Option<Figure> {
    let timed = |mode| subjects.iter().any(|subject| report::rounds(subject.trace, mode).is_some());
    let modes: Vec<_> = Mode::ALL.into_iter().filter(|&mode| timed(mode)).collect();
    let first = subjects.first().filter(|_| !modes.is_empty())?;
    let one_driver = subjects.iter().all(|subject| subject.driver() == first.driver());
    let mut figure = match subjects {
        [only] => only.figure("Speedup"),
        _ if one_driver => Figure::new("Speedup", &first.driver()),
        _ => Figure::new("Speedup", "Each trace against its own baseline, on the driver named with it"),
    };
    legend(&mut figure, &modes);

    let groups: Vec<_> = subjects.iter().map(rows).collect();
    let columns = columns(&groups);
    for (subject, rows) in subjects.iter().zip(&groups) {
        if subjects.len() > 1 {
            let driver = if one_driver { String::new() } else { format!(" · {}", subject.driver()) };
            figure.bottom += 8.0;
            figure.paragraph(&format!("{}, {}{driver}", subject.name, subject.frames()), HEADING);
        }
        figure.paragraph(&baseline(subject), NOTE);
        figure.bottom += 8.0;
        group(&mut figure, rows, &columns);
    }
    let middle = (columns.axis.at(0.0) + columns.captions - GAP) / 2.0;
    figure.text((middle, figure.bottom + 10.0), "speedup (× baseline, higher is faster)", NOTE, Anchor::Middle);
    figure.bottom += 20.0;
    Some(figure)
}

fn rows(subject: &Subject) -> Vec<Row> {
    let bars = |variant: &Variant, pick: fn(&Timing) -> Option<Interval>| -> Vec<_> {
        Mode::ALL.into_iter().filter_map(|mode| Some((mode, pick(variant.timing(mode)?)?))).collect()
    };
    let mut rows = Vec::new();
    for variant in &subject.trace.variants {
        let against = format!("against {}", subject.results.traces[0].file_name());
        let label = variant.label().to_owned();
        rows.push(Row {
            label: label.clone(),
            note: Some(against),
            bars: bars(variant, |timing| timing.against_first),
        });
        let caveat = match variant.picture.as_ref().map_or(0, |check| check.fallen_back.len()) {
            0 => (variant.transforms == "none").then(|| "an unchanged copy".to_owned()),
            fallen => Some(format!("{} fell back", text::plural(fallen as u64, "frame"))),
        };
        let note = report::caveat(variant).into_iter().chain(caveat).reduce(|loss, caveat| format!("{loss}, {caveat}"));
        rows.push(Row { label, note, bars: bars(variant, |timing| timing.speedup) });
    }
    rows.retain(|row| !row.bars.is_empty());
    rows
}

/// Says what 1× stands for.
fn baseline(subject: &Subject) -> String {
    let describe = |mode: Mode| {
        let ms = subject.trace.variants.first()?.timing(mode)?.frame_ms?.median;
        let rounds = report::rounds(subject.trace, mode)?;
        let caveat = if rounds < MIN_ROUNDS { ", too few to show a change" } else { "" };
        Some(format!("{} {} ms ({}{caveat})", mode.name(), text::ms(ms), text::plural(rounds as u64, "round")))
    };
    let timings: Vec<_> = Mode::ALL.into_iter().filter_map(describe).collect();
    format!("Baseline: {}", if timings.is_empty() { "not timed".to_owned() } else { timings.join(", ") })
}

fn columns(groups: &[Vec<Row>]) -> Columns {
    let rows = || groups.iter().flatten();
    let speedups = || rows().flat_map(|row| &row.bars).map(|&(_, speedup)| speedup);
    let label_width = |row: &Row| LABEL.width(&row.label).max(NOTE.width(row.note.as_deref().unwrap_or("")));
    let label_width = rows().map(label_width).fold(40.0, f64::max).min(MAX_LABEL_WIDTH);
    let captions = WIDTH - MARGIN - speedups().map(|speedup| NOTE.width(&caption(speedup))).fold(0.0, f64::max);
    let max = speedups().map(|speedup| speedup.high).fold(1.0, f64::max);
    let pixels = MARGIN + label_width + GAP..captions - GAP;
    Columns { label_width, axis: Axis::from_zero(max, 0.2, pixels), captions }
}

fn caption(speedup: Interval) -> String {
    match Verdict::of(speedup) {
        Verdict::NoChange => format!("{}, {}", text::times(speedup), Verdict::NoChange),
        Verdict::Faster => text::speedup(speedup),
        Verdict::Slower => format!("{}, {}", text::speedup(speedup), Verdict::Slower),
    }
}

fn colour(mode: Mode) -> RGBColor {
    match mode {
        Mode::Whole => PALETTE[4],
        Mode::NoRaster | Mode::Stub => PALETTE[1],
    }
}

fn pale(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let [red, green, blue] = [red, green, blue].map(|channel| 255 - (255 - channel) / 3);
    RGBColor(red, green, blue)
}

fn legend(figure: &mut Figure, modes: &[Mode]) {
    let (mut x, y) = (MARGIN, figure.bottom + 8.0);
    for &mode in modes {
        let label = if mode == Mode::NoRaster { "no raster (calls and geometry only)" } else { mode.name() };
        figure.rectangle((x, y - 7.0), (x + 22.0, y + 7.0), colour(mode));
        figure.text((x + 30.0, y), label, LABEL, Anchor::Start);
        x += 56.0 + LABEL.width(label);
    }
    whisker(figure, x, x + 22.0, y);
    figure.text((x + 30.0, y), "95% interval; pale if it spans 1×", LABEL, Anchor::Start);
    figure.bottom += 28.0;
}

fn whisker(figure: &mut Figure, low: f64, high: f64, y: f64) {
    figure.line([(low, y), (high, y)], INK, 1.5);
    for x in [low, high] {
        figure.line([(x, y - 4.5), (x, y + 4.5)], INK, 1.5);
    }
}

/// One trace's rows, on a grid with its ticks below.
fn group(figure: &mut Figure, rows: &[Row], columns: &Columns) {
    let Columns { label_width, axis, captions } = columns;
    let (top, behind) = (figure.bottom, figure.shapes.len());
    for row in rows {
        let label = LABEL.wrap(&row.label, *label_width);
        let note = row.note.as_ref().map_or(Vec::new(), |note| NOTE.wrap(note, *label_width));
        let text_height = label.len() as f64 * LABEL.line_height() + note.len() as f64 * NOTE.line_height();
        let bars_height = row.bars.len() as f64 * BAR_PITCH;
        let half = text_height.max(bars_height) / 2.0 + ROW_PADDING;
        let middle = figure.bottom + half;
        figure.bottom = middle + half;

        let (x, mut y) = (MARGIN + label_width, middle - text_height / 2.0);
        y += figure.lines((x, y), &label, LABEL, Anchor::End);
        figure.lines((x, y), &note, NOTE, Anchor::End);
        for (no, &(mode, speedup)) in row.bars.iter().enumerate() {
            let y = middle - bars_height / 2.0 + (no as f64 + 0.5) * BAR_PITCH;
            let changed = Verdict::of(speedup) != Verdict::NoChange;
            let (fill, ink) = if changed { (colour(mode), INK) } else { (pale(colour(mode)), MUTED) };
            figure.rectangle(
                (axis.at(0.0), y - BAR_HEIGHT / 2.0),
                (axis.at(speedup.median), y + BAR_HEIGHT / 2.0),
                fill,
            );
            whisker(figure, axis.at(speedup.low), axis.at(speedup.high), y);
            figure.text((*captions, y), &caption(speedup), Font { colour: ink, ..NOTE }, Anchor::Start);
        }
    }
    let bars = figure.shapes.split_off(behind);
    let (bottom, one) = (figure.bottom, axis.at(1.0));
    figure.text((one, bottom + 13.0), "1×", Font { size: NOTE.size, ..HEADING }, Anchor::Middle);
    let mut free_from = 0.0;
    for (x, label) in axis.ticks() {
        figure.line([(x, top), (x, bottom)], GRID, 1.0);
        let label = format!("{}×", label.trim_end_matches(".0"));
        let half = NOTE.width(&label) / 2.0 + 3.0;
        if (x - one).abs() > half + 12.0 && x - half >= free_from && x + half <= WIDTH {
            figure.text((x, bottom + 13.0), &label, NOTE, Anchor::Middle);
            free_from = x + half;
        }
    }
    figure.shapes.extend(bars);
    figure.line([(one, top), (one, bottom + 3.0)], INK, 1.0);
    figure.bottom += 28.0;
}
