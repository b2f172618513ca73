//! Charts of one stacked bar for each variant.

use plotters::style::RGBColor;

use super::Subject;
use super::axis::Axis;
use super::figure::{Anchor, Figure, GRID, INK, LABEL, MARGIN, MUTED, NOTE, PALETTE, WIDTH};
use crate::results::{Mode, Variant};
use crate::text;

const LABEL_WIDTH: f64 = 270.0;
const CAPTION_WIDTH: f64 = 150.0;
const BAR_HEIGHT: f64 = 18.0;
pub const PALE: RGBColor = RGBColor(0xcb, 0xd2, 0xd9);
const YELLOW: RGBColor = RGBColor(0xf0, 0xe4, 0x42);

pub struct Stack {
    pub label: String,
    pub values: Vec<f64>,
    pub caption: String,
}

pub fn draw(figure: &mut Figure, kinds: &[(&str, RGBColor)], stacks: &[Stack], unit: &str) {
    let mut x = MARGIN;
    for (name, colour) in kinds {
        if x + 20.0 + LABEL.width(name) > WIDTH - MARGIN {
            (x, figure.bottom) = (MARGIN, figure.bottom + 24.0);
        }
        figure.rectangle((x, figure.bottom), (x + 14.0, figure.bottom + 14.0), *colour);
        figure.text((x + 20.0, figure.bottom + 7.0), name, LABEL, Anchor::Start);
        x += LABEL.width(name) + 40.0;
    }
    figure.bottom += 34.0;
    let length = |stack: &Stack| stack.values.iter().map(|value| value.max(0.0)).sum::<f64>();
    let right = WIDTH - MARGIN - CAPTION_WIDTH;
    let axis = Axis::from_zero(
        stacks.iter().map(length).fold(0.0, f64::max),
        0.001,
        MARGIN + LABEL_WIDTH + 12.0..right - 12.0,
    );
    for stack in stacks {
        let top = figure.bottom;
        let label = figure.lines((MARGIN, top), &LABEL.wrap(&stack.label, LABEL_WIDTH), LABEL, Anchor::Start);
        figure.bottom +=
            label.max(figure.lines((right, top), &NOTE.wrap(&stack.caption, CAPTION_WIDTH), NOTE, Anchor::Start)) + 8.0;
        axis.ticks().for_each(|(at, _)| figure.line([(at, top - 4.0), (at, figure.bottom - 4.0)], GRID, 1.0));
        let mut start = 0.0;
        for (value, (_, colour)) in stack.values.iter().zip(kinds).filter(|(value, _)| **value > 0.0) {
            figure.rectangle((axis.at(start), top + 1.0), (axis.at(start + value), top + 1.0 + BAR_HEIGHT), *colour);
            start += value;
        }
    }
    axis.ticks().for_each(|(at, label)| figure.text((at, figure.bottom + 8.0), &label, NOTE, Anchor::Middle));
    figure.text(((axis.at(0.0) + right) / 2.0, figure.bottom + 30.0), unit, NOTE, Anchor::Middle);
    figure.bottom += 44.0;
}

/// `None` without parallel variants.
pub fn breakdown(subject: &Subject, mode: Mode) -> Option<Figure> {
    let variants = subject.trace.parallel_variants(mode);
    let [blue, orange, green, red, sky, pink] = PALETTE;
    let colours = [blue, INK, orange, red, pink, YELLOW, green, sky, PALE, MUTED];
    let kinds = Vec::from_iter(variants.first()?.1.parts.named().into_iter().map(|(name, _)| name).zip(colours));
    let stacks = Vec::from_iter(variants.iter().map(|(_, parallel)| {
        let whole = f64::from(parallel.workers) * parallel.frame_ms;
        Stack {
            label: format!("{}, {}", text::short_list(&parallel.sweep), parallel.workers_in_words()),
            values: parallel.parts.named().map(|(_, ms)| ms).into(),
            caption: format!("remainder {:+.0}%", 100.0 * parallel.parts.remainder / whole),
        }
    }));
    let mut figure = subject.figure(&format!("Where the workers' time goes, {}", mode.name()));
    draw(&mut figure, &kinds, &stacks, "workers × frame time, ms");
    figure.paragraph("A negative remainder is not drawn: the parts then come to that much more than the whole.", NOTE);
    Some(figure)
}

/// `None` if no variant has the figures.
pub fn load(subject: &Subject) -> Option<Figure> {
    let stack = |variant: &Variant| {
        let timing = variant.whole.as_ref()?;
        let (load, whole) = (timing.load.as_ref()?, timing.frame_ms?.median);
        let work = load.pacing.map_or(whole, |pacing| pacing.work_ms.min(whole));
        Some(Stack {
            label: variant.label().to_owned(),
            values: vec![work - load.upload_ms - load.swap_ms, load.upload_ms, load.swap_ms, whole - work],
            caption: format!("CPU {:.0}%", 100.0 * load.cpu_cores),
        })
    };
    let stacks =
        Some(Vec::from_iter(subject.trace.variants.iter().filter_map(stack))).filter(|stacks| !stacks.is_empty())?;
    let kinds = [
        ("drawing", PALETTE[0]),
        ("blocked in uploads", PALETTE[1]),
        ("blocked in the swap", PALETTE[2]),
        ("waiting", PALE),
    ];
    let mut figure = subject.figure("A frame's time, and CPU use");
    draw(&mut figure, &kinds, &stacks, "ms per frame; CPU in % of one core");
    Some(figure)
}

/// Each list's frame time in every trace that has it. `None` for a single trace.
pub fn comparison(subjects: &[Subject]) -> Option<Figure> {
    let all =
        || subjects.iter().flat_map(|subject| subject.trace.variants.iter().map(move |variant| (subject, variant)));
    let mut rows = Vec::from_iter(all());
    rows.sort_by_cached_key(|(_, variant)| all().position(|(_, first)| first.transforms == variant.transforms));
    let stack = |(subject, variant): (&Subject, &Variant)| {
        let [whole, bare] = Mode::ALL.map(|mode| variant.timing(mode)?.frame_ms);
        let shown = whole.or(bare)?;
        let bare_ms = bare.map_or(0.0, |ms| ms.median.min(shown.median));
        let [median, low, high] = [shown.median, shown.low, shown.high].map(text::ms);
        let mode = if whole.is_some() { "" } else { ", no raster" };
        Some(Stack {
            label: format!("{}: {}", subject.name, variant.label()),
            values: vec![bare_ms, shown.median - bare_ms],
            caption: format!("{median} ms ({low}–{high}){mode}"),
        })
    };
    let stacks = Vec::from_iter(rows.into_iter().filter_map(stack));
    if subjects.len() < 2 || stacks.is_empty() {
        return None;
    }
    let mut figure =
        Figure::new("Frame time", "Medians with their 95% intervals. Separate runs also differ by the machine's load.");
    for subject in subjects {
        let machine = &subject.results.machine;
        let cores = text::plural(machine.cores.into(), "core");
        let (name, frames, driver) = (&subject.name, subject.frames(), subject.driver());
        figure.paragraph(&format!("{name}, {frames} · {driver} · {}, {cores}", machine.cpu), NOTE);
    }
    figure.bottom += 14.0;
    let kinds = [("calls and geometry", PALETTE[1]), ("pixels", PALETTE[4])];
    draw(&mut figure, &kinds, &stacks, "ms per frame (lower is faster)");
    Some(figure)
}
