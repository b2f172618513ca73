//! What is said about results, before it is laid out for a terminal or a page. The text is not yet escaped.

use std::collections::BTreeMap;

use crate::parallel::Parallel;
use crate::results::{Mode, PictureCheck, Results, Trace, Variant};
use crate::smoothness::Load;
use crate::stats::{self, Interval, Verdict};
use crate::{shaders, text};

pub const ABSENT: &str = "-";

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

/// A table whose first column names the row. A name that starts with spaces belongs to the row above.
pub struct Grid {
    pub columns: Vec<(String, Align)>,
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    /// A column whose name starts with `#` holds numbers.
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Grid {
        let column = |name: &&str| match name.strip_prefix('#') {
            Some(name) => (name.to_owned(), Align::Right),
            None => ((*name).to_owned(), Align::Left),
        };
        Grid { columns: columns.iter().map(column).collect(), rows: rows.into_iter().collect() }
    }
}

/// `etr.reel (etr), frames 100-159, 800×600`
pub fn heading(trace: &Trace) -> String {
    let Trace { file, program, first_frame, last_frame, width, height, .. } = trace;
    let program = if program.is_empty() { String::new() } else { format!(" ({program})") };
    format!("{file}{program}, frames {first_frame}-{last_frame}, {width}×{height}")
}

/// Where the figures were measured, as names and values.
pub fn setting(results: &Results) -> Vec<(&'static str, String)> {
    let (driver, machine) = (&results.driver, &results.machine);
    let cores = text::plural(machine.cores.into(), "core");
    let (cpu, memory, os, kernel) = (&machine.cpu, machine.memory_gib, &machine.os, &machine.kernel);
    let mut setting = vec![
        ("driver", format!("{}, {}, {}", driver.renderer, driver.version, driver.vendor)),
        ("machine", format!("{cpu}, {cores}, {memory:.1} GiB, {os}, kernel {kernel}")),
    ];
    setting.extend(results.proven_on.clone().map(|device| ("pictures compared on", device)));
    if !machine.environment.is_empty() {
        let variables: Vec<_> = machine.environment.iter().map(|(name, value)| format!("{name}={value}")).collect();
        setting.push(("environment", variables.join(" ")));
    }
    setting
}

/// The timings that were taken, then the work in a frame. `first` is the first trace of the results.
pub fn grids(trace: &Trace, first: &Trace) -> Vec<Grid> {
    let timings = Mode::ALL.into_iter().flat_map(|mode| [timing_grid(trace, first, mode), parallel_grid(trace, mode)]);
    let rest = [overlap_grid(trace), smoothness_grid(trace), Some(work_grid(trace)), shaders::grid(&trace.shaders)];
    timings.chain(rest).flatten().collect()
}

/// What vouches for the baseline: its pictures, and its time.
pub fn baseline(trace: &Trace) -> Vec<String> {
    let pictures = (!trace.compared.is_nothing()).then(|| format!("The baseline was {}.", trace.compared));
    let time = trace.in_recording.as_ref().filter(|time| time.is_accounted_for);
    pictures.into_iter().chain(time.map(|time| format!("It takes {time}."))).collect()
}

/// The fewest rounds that any timed variant has.
pub fn rounds(trace: &Trace, mode: Mode) -> Option<usize> {
    trace.variants.iter().filter_map(|variant| Some(variant.timing(mode)?.rounds.len())).filter(|&n| n > 0).min()
}

fn timing_grid(trace: &Trace, first: &Trace, mode: Mode) -> Option<Grid> {
    let title = format!("{}, {}", mode.name(), text::plural(rounds(trace, mode)? as u64, "round"));
    let row = |name: String, ms: String, speedup: Option<Interval>| match speedup {
        Some(speedup) => vec![name, ms, text::speedup(speedup), Verdict::of(speedup).to_string()],
        None => vec![name, ms, ABSENT.to_owned(), String::new()],
    };
    let mut rows = Vec::new();
    for variant in &trace.variants {
        let timing = variant.timing(mode);
        let ms = timing.and_then(|timing| timing.frame_ms).map_or(ABSENT.to_owned(), |ms| text::ms(ms.median));
        let mut own = row(variant.label().to_owned(), ms, timing.and_then(|timing| timing.speedup));
        if variant.did_nothing.is_some() {
            own[3] = "did nothing".to_owned();
        }
        own[3].extend(caveat(variant).map(|caveat| format!(", {caveat}")));
        rows.push(own);
        if let Some(speedup) = timing.and_then(|timing| timing.beyond_dedup) {
            rows.push(row("  beyond dedup".to_owned(), String::new(), Some(speedup)));
        }
        if let Some(speedup) = timing.and_then(|timing| timing.against_reference) {
            rows.push(row("  against its views alone".to_owned(), String::new(), Some(speedup)));
        }
        if let Some(speedup) = timing.and_then(|timing| timing.against_first) {
            rows.push(row(format!("  against {}", first.file_name()), String::new(), Some(speedup)));
        }
    }
    let columns = vec![
        (title, Align::Left),
        ("frame ms".to_owned(), Align::Right),
        ("speedup (95% interval)".to_owned(), Align::Left),
        ("verdict".to_owned(), Align::Left),
    ];
    Some(Grid { columns, rows })
}

/// Columns of numbers after one of names. `None` without rows.
fn numbers(columns: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Option<Grid> {
    let aligns = [Align::Left].into_iter().chain(std::iter::repeat(Align::Right));
    let columns = columns.iter().map(|&name| name.to_owned()).zip(aligns).collect();
    Some(Grid { columns, rows: rows.collect() }).filter(|grid| !grid.rows.is_empty())
}

fn parallel_grid(trace: &Trace, mode: Mode) -> Option<Grid> {
    let row = |(variant, parallel): (&Variant, &Parallel)| {
        let whole = f64::from(parallel.workers) * parallel.frame_ms;
        let shares = parallel.parts.named().map(|(_, ms)| format!("{:.0}", 100.0 * ms / whole));
        [variant.label().to_owned()].into_iter().chain(shares).collect()
    };
    let columns = [
        "% of workers × frame time",
        "use",
        "serial",
        "state",
        "geom",
        "raster",
        "bin",
        "merge",
        "sync",
        "idle",
        "rest",
    ];
    numbers(&columns, trace.parallel_variants(mode).into_iter().map(row))
}

fn overlap_grid(trace: &Trace) -> Option<Grid> {
    let row = |variant: &Variant| {
        let (timing, load) = variant.whole.as_ref().and_then(|timing| Some((timing, timing.load.as_ref()?)))?;
        let interval = stats::mean(&timing.rounds.concat())?;
        let gpu = load.gpu_ms.map_or("unknown".to_owned(), text::ms);
        Some(vec![variant.label().to_owned(), text::ms(interval), text::ms(load.cpu_ms?), gpu])
    };
    numbers(&["mean ms", "interval", "CPU submitting", "GPU"], trace.variants.iter().filter_map(row))
}

fn smoothness_grid(trace: &Trace) -> Option<Grid> {
    let has_rate = trace.in_recording.as_ref().is_none_or(|time| time.is_accounted_for);
    let row = |variant: &Variant| {
        let (figures, load) = variant.whole.as_ref().and_then(|timing| timing.smoothness.zip(timing.load.as_ref()))?;
        let lows = format!("{} / {}", text::count(figures.low_1_fps), text::count(figures.low_01_fps));
        Some(vec![
            variant.label().to_owned(),
            text::ms(figures.p99_ms),
            if has_rate { lows } else { ABSENT.to_owned() },
            figures.stutters.to_string(),
            format!("{:.0}%", 100.0 * load.cpu_cores),
            format!("{:.2} / {:.2}", load.upload_ms, load.swap_ms),
        ])
    };
    let columns = ["smoothness", "p99 ms", "1% / 0.1% low fps", "stutters", "CPU", "upload / swap ms"];
    numbers(&columns, trace.variants.iter().filter_map(row))
}

/// What has to stand beside a variant's speedup.
pub fn caveat(variant: &Variant) -> Option<String> {
    let timings = || Mode::ALL.into_iter().filter_map(|mode| variant.timing(mode));
    let is_projected = timings().any(|timing| timing.parallel.as_ref().is_some_and(|parallel| parallel.projected));
    let is_paced = timings().any(|timing| timing.load.as_ref().is_some_and(|load| load.pacing.is_some()));
    let words = [(is_projected, "projected"), (is_paced, "paced")].into_iter().filter(|(applies, _)| *applies);
    words.map(|(_, word)| word.to_owned()).chain(loss(variant)).reduce(|some, more| format!("{some}, {more}"))
}

/// `SSIM 0.9871`, for a variant that is lossy.
fn loss(variant: &Variant) -> Option<String> {
    let is_near = variant.picture.as_ref().is_some_and(|check| check.class == "near");
    variant.likeness.as_ref().filter(|_| !is_near).map(|likeness| format!("SSIM {}", text::ssim(likeness.mean_ssim)))
}

/// `shared buffers (dedup,coalesce)`, or the list alone.
pub fn full_name(variant: &Variant) -> String {
    if variant.name.is_empty() {
        variant.transforms.clone()
    } else {
        format!("{} ({})", variant.name, variant.transforms)
    }
}

fn work_grid(trace: &Trace) -> Grid {
    let mean = |counts: &[u32]| stats::mean(counts).map_or(ABSENT.to_owned(), text::count);
    let has_overdraw = trace.variants.iter().any(|variant| variant.overdraw.is_some());
    let row = |variant: &Variant| {
        let mut row = vec![variant.label().to_owned(), mean(&variant.calls), mean(&variant.draws)];
        let overdraw = variant.overdraw.as_ref().map_or(ABSENT.to_owned(), |overdraw| format!("{:.2}", overdraw.mean));
        row.extend(has_overdraw.then_some(overdraw));
        row.push(variant.picture.as_ref().map_or(ABSENT.to_owned(), picture));
        row
    };
    let columns = [("per frame", Align::Left), ("calls", Align::Right), ("draws", Align::Right)].into_iter();
    let columns = columns.chain(has_overdraw.then_some(("overdraw", Align::Right))).chain([("picture", Align::Left)]);
    Grid {
        columns: columns.map(|(name, align)| (name.to_owned(), align)).collect(),
        rows: trace.variants.iter().map(row).collect(),
    }
}

/// `exact on 60 frames, 2 fell back`
pub fn picture(check: &PictureCheck) -> String {
    if check.frames == 0 {
        return check.class.clone();
    }
    let held = format!("{} on {}", check.class, text::plural(check.frames, "frame"));
    match check.fallen_back.len() {
        0 => held,
        fallen => format!("{held}, {fallen} fell back"),
    }
}

/// A variant's likeness and cost, what each pass changed and left, and the frames that fell back.
pub fn details(trace: &Trace, variant: &Variant) -> Vec<String> {
    let mut lines = Vec::from_iter(variant.did_nothing.clone());
    lines.extend(variant.likeness.as_ref().map(|likeness| {
        format!("picture{}: {likeness}", variant.reference.as_ref().map_or("", |_| " against its views alone"))
    }));
    for (mode, timing) in Mode::ALL.into_iter().filter_map(|mode| Some((mode, variant.timing(mode)?))) {
        let parallel = timing.parallel.as_ref().zip(timing.speedup).map(|(parallel, speedup)| {
            let (efficiency, busy) =
                (speedup.median / f64::from(parallel.workers), parallel.worker_ms.iter().map(|&ms| text::ms(ms)));
            let projection = format!(
                "; projected {} ms against {} measured",
                text::ms(parallel.projected_ms),
                text::ms(parallel.frame_ms)
            );
            let (busy, projection) =
                (Vec::from_iter(busy).join(", "), if parallel.projected { "" } else { &projection });
            format!("efficiency {}; workers busy for {busy} ms{projection}", text::percent(efficiency))
        });
        let unlimited = trace.variants.first().and_then(|baseline| baseline.timing(mode)?.load.as_ref());
        let polls =
            timing.load.as_ref().filter(|load| load.pacing.is_some()).zip(unlimited).map(|(load, unlimited)| {
                let [limited, unlimited] = [load, unlimited].map(|load| text::count(load.polls_per_second));
                format!("input is polled {limited} times a second, against {unlimited} with no limit")
            });
        let all = parallel.into_iter().chain(timing.load.iter().flat_map(Load::details)).chain(polls);
        lines.extend(all.map(|line| format!("{}, {line}", mode.name())));
    }
    if let Some(cost) = variant.cost {
        lines.push(format!(
            "cost: {} ms a frame to optimise (not in the timings); uploads {} once and {} a frame",
            text::ms(cost.optimise_ms_per_frame),
            text::bytes(cost.uploaded_once_bytes),
            text::bytes(cost.uploaded_per_frame_bytes),
        ));
    }
    for pass in &variant.passes {
        let changed = per_frame(&pass.changed, trace.frames());
        lines.push(match changed {
            Some(changed) => format!("{} changed, per frame: {changed}", pass.name),
            None => format!("{} changed nothing", pass.name),
        });
        lines
            .extend(per_frame(&pass.left, trace.frames()).map(|left| format!("{} left, per frame: {left}", pass.name)));
        for (figure, values) in &pass.figures {
            let [before, after] =
                values.map(|value| if value < 10.0 { format!("{value:.2}") } else { text::count(value) });
            lines.push(format!("{}: {before} → {after} {figure}", pass.name));
        }
    }
    if let Some(check) = variant.picture.as_ref().filter(|check| !check.fallen_back.is_empty()) {
        let frames = ranges(&check.fallen_back);
        lines.push(format!("left wholly or partly as recorded because the picture changed: frames {frames}"));
    }
    lines
}

/// The largest count first; `None` if all are zero.
pub fn per_frame(totals: &BTreeMap<String, u64>, frames: u64) -> Option<String> {
    let mut totals: Vec<_> = totals.iter().filter(|(_, total)| **total > 0).collect();
    totals.sort_by_key(|(_, total)| std::cmp::Reverse(**total));
    let counts: Vec<_> = totals
        .iter()
        .map(|(reason, total)| format!("{reason} ({})", text::count(**total as f64 / frames as f64)))
        .collect();
    (!counts.is_empty()).then(|| counts.join("; "))
}

/// `3-5, 9`, cut short when there are many.
fn ranges(frames: &[u64]) -> String {
    const SHOWN: usize = 8;
    let mut runs = frames.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let shown = runs.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    if runs.next().is_some() { shown + ", …" } else { shown }
}
