//! Times every variant of some traces in one interleaved run, and saves the results after each round.

use crate::benchmark::Benchmark;
use crate::gate::Gate;
use crate::likeness::in_rgb;
use crate::options::{Console, Devices, ReplayOptions, shader_statistics};
use crate::plan::{Case, Plan};
use crate::proof::Proof;
use crate::rounds::Rounds;
use crate::transforms::Transforms;
use analyzer::names;
use analyzer::results::{Mode, Results};
use analyzer::thumbnail::Thumbnail;
use anyhow::{Context, Result, bail};
use glapi::f;
use output::{Kind, Output, Outputs};
use reel::{Calls, FrameRange, Reel, Selection};
use replayer::watchdog::Fault;
use replayer::{Player, Watch};
use std::path::{Path, PathBuf};

/// With fewer, one stalled round hides a gain.
const FEWEST_ROUNDS: u32 = 12;
const MOST_ROUNDS: u32 = 60;
/// Quick traces get more rounds, until they take about this long.
const SECONDS_PER_MODE: f64 = 8.0;
const THUMBNAILS: u64 = 8;
const OTHER_HEAP: &str = "malloc trimmed the heap far more in one of the recordings that are compared; that \
                          differs from run to run, so all are replayed alike";

/// The plans' own settings are not looked at.
pub struct BenchSpec {
    pub traces: Vec<(PathBuf, Plan)>,
    pub frames: Option<Selection>,
    pub no_raster: bool,
    pub rounds: Option<u32>,
    pub options: ReplayOptions,
    pub output: PathBuf,
}

/// The plan's cases, after those that they are compared with.
fn cases(plan: &Plan) -> Vec<Case> {
    // Every list includes dedup, so its gain is measured once by itself.
    let lists = || plan.cases.iter().map(|case| &case.transforms);
    let lacks_dedup = lists().any(|list| !list.passes.is_empty()) && !lists().any(Transforms::is_dedup);
    let mut cases =
        Vec::from_iter(lacks_dedup.then(|| Transforms::dedup().into()).into_iter().chain(plan.cases.clone()));
    for reference in lists().filter_map(Transforms::reference) {
        let is_there = cases.iter().any(|case: &Case| case.transforms.to_string() == reference.to_string());
        cases.extend((!is_there).then(|| reference.into()));
    }
    cases
}

fn prepare<'a>(player: Player<'a>, plan: &Plan, devices: &Devices, console: Console) -> Result<Benchmark<'a>> {
    let mut benchmark = Benchmark::new(player, &plan.baseline_name)?;
    if let Some(stub) = devices.timing_stub() {
        benchmark.trace.shaders = shader_statistics(&benchmark.player, stub)?;
        benchmark = benchmark.with_stub(devices);
    }
    if benchmark.player.platform.draws() {
        benchmark.trace.thumbnails = thumbnails(&mut benchmark)?;
    }
    plan.cases.iter().for_each(|case| benchmark.baseline.facts.foresee(&case.transforms));
    for case in cases(plan) {
        match benchmark.enter(&case) {
            Ok(number) => {
                benchmark.entries[number].proof.iter().flat_map(Proof::warnings).for_each(|text| (console.warn)(&text))
            }
            Err(cause) if cause.is::<Fault>() => {
                let list = names::list(&case.transforms.to_string());
                benchmark.trace.warnings.push(format!("{list} was not measured: {cause:#}"));
                benchmark.trace.crashed.push(list);
            }
            Err(cause) => return Err(cause),
        }
    }
    Ok(benchmark)
}

/// Every variant of every trace.
fn all_variants(benchmarks: &[Benchmark]) -> Vec<(usize, usize)> {
    let of_trace = |(trace, each): (usize, &Benchmark)| (0..each.entries.len()).map(move |variant| (trace, variant));
    benchmarks.iter().enumerate().flat_map(of_trace).collect()
}

/// The pictures of some frames, spread evenly over the range, as they were recorded.
fn thumbnails(benchmark: &mut Benchmark) -> Result<Vec<Thumbnail>> {
    let range = benchmark.player.range;
    let frames = Vec::from_iter((0..THUMBNAILS).map(|no| range.first + no * (range.count() - 1) / (THUMBNAILS - 1)));
    let mut thumbnails = Vec::new();
    benchmark.with_frames(0, None, |player, prepared| {
        player.play(prepared, Watch { pictures: true, ..Watch::default() }, |played| {
            let picture = played.picture.as_ref().filter(|_| frames.contains(&played.number));
            thumbnails.extend(picture.and_then(|picture| Thumbnail::of(in_rgb(picture))));
            Ok(())
        })
    })?;
    Ok(thumbnails)
}

/// Opens the traces, and settles which frames of each are measured.
fn open(spec: &BenchSpec, gate: Option<&Gate>) -> Result<Vec<(Reel, FrameRange)>> {
    let names = Vec::from_iter(spec.traces.iter().map(|(file, _)| names::file(file)));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let mut reels: Vec<(Reel, FrameRange)> = Vec::new();
    for (place, (file, _)) in spec.traces.iter().enumerate() {
        let (reel, mut range) = spec.options.open(file, spec.frames)?;
        if spec.frames.is_none() {
            let earlier = gate.and_then(|gate| gate.earlier(&names, place));
            let earlier = earlier.map(|trace| FrameRange { first: trace.first_frame, last: trace.last_frame });
            if let Some(earlier) = earlier.filter(|earlier| range.contains(earlier.last)) {
                range = earlier;
            } else {
                // Traces of the same length are taken for versions of one, and measured on the same frames.
                let first = reels.first().filter(|(first, _)| first.index.frames() == reel.index.frames());
                range = first.map(|(_, range)| *range).or(reel.index.play()).unwrap_or(range);
                (spec.options.console.say)(&format!(
                    "measuring frames {range} of {}; --frames chooses others",
                    file.display()
                ));
            }
        }
        reels.push((reel, range));
    }
    Ok(reels)
}

/// A driver reads its settings once, so one run cannot give two traces different ones.
pub(crate) fn require_same_settings(a: &Reel, b: &Reel) -> Result<()> {
    let (ours, theirs) = (&a.header.settings, &b.header.settings);
    let differs = |name: &&String| ours.get(*name) != theirs.get(*name) && std::env::var(name).is_err();
    if let Some(name) = ours.keys().chain(theirs.keys()).find(differs) {
        bail!(
            "{} and {} were recorded with different values of {name}; measure them one at a time, or set it for both",
            a.path.display(),
            b.path.display()
        );
    }
    Ok(())
}

/// Those that the program usually had in these frames.
pub(crate) fn page_faults(reel: &Reel, range: FrameRange) -> Result<u64> {
    let of_frame = |calls: Calls| calls.iter().find(|call| call.func == f::reelPageFaults).map_or(0, |it| it.words[0]);
    Ok(replayer::usual_page_faults(reel.frames(range).map(|calls| calls.map(of_frame)).collect::<Result<_>>()?))
}

/// How much of a program's heap `malloc` trims in each frame differs from run to run, and can treble a frame's time. So traces
/// that are compared, with each other or with earlier results, all get the same page faults. Returns those, and each one's own.
fn settle_heap(reels: &[(Reel, FrameRange)], gate: Option<&Gate>) -> Result<(u64, Vec<u64>)> {
    let recorded = reels.iter().map(|(reel, range)| page_faults(reel, *range)).collect::<Result<Vec<u64>>>()?;
    let names = Vec::from_iter(reels.iter().map(|(reel, _)| names::file(&reel.path)));
    let earlier = gate.and_then(|gate| gate.earlier(&Vec::from_iter(names.iter().map(String::as_str)), 0));
    let faults = earlier.map(|trace| trace.page_faults).or(recorded.iter().copied().min()).unwrap_or(0);
    replayer::overrule_page_faults(faults);
    Ok((faults, recorded))
}

/// Where the results go.
struct ResultsFiles {
    finished: Output,
    /// Takes the rounds so far, where they would replace finished results.
    unfinished: Output,
}

impl ResultsFiles {
    fn claim(mut outputs: Outputs, path: &Path) -> Result<ResultsFiles> {
        let finished = outputs.file(path, Kind::Results)?;
        let is_json = path.extension().is_some_and(|extension| extension == "json");
        let mut beside = if is_json { path.with_extension("") } else { path.to_owned() }.into_os_string();
        beside.push(".partial.json");
        let unfinished = outputs.file(beside.as_ref(), Kind::UnfinishedResults)?;
        Ok(ResultsFiles { finished, unfinished })
    }

    fn save(&self, results: &Results) -> Result<()> {
        if !results.complete && self.finished.holds_other_than(Kind::UnfinishedResults) {
            return self.unfinished.write(results.to_json()?);
        }
        self.finished.write(results.to_json()?)?;
        self.unfinished.remove()
    }
}

/// Times every variant in one mode, in place of any earlier rounds in it.
fn time(
    benchmarks: &mut [Benchmark],
    mode: Mode,
    count: Option<u32>,
    results: &mut Results,
    files: &ResultsFiles,
) -> Result<()> {
    let (variants, progress) = (all_variants(benchmarks), benchmarks[0].player.progress.clone());
    let mut rounds = Rounds::new(format!("timing, {}", mode.name()), variants.clone(), progress.clone());
    let seconds = rounds.warm_up(|(trace, variant)| benchmarks[trace].play(variant, mode).map(drop))?;
    let count = count.unwrap_or(((SECONDS_PER_MODE / seconds) as u32).clamp(FEWEST_ROUNDS, MOST_ROUNDS));
    for (done, &(trace, variant)) in (0..).zip(&variants) {
        progress(&format!("taking parallel frames apart, {}", mode.name()), done, variants.len() as u64);
        benchmarks[trace].reset(variant, mode);
        benchmarks[trace].take_apart(variant, mode, count)?;
    }
    for done in 0..count {
        rounds.next(done, count, |(trace, variant)| benchmarks[trace].time_once(variant, mode))?;
        for benchmark in benchmarks.iter_mut().filter(|_| mode == Mode::Whole) {
            benchmark.hold_against(benchmark.player.reel, 0, &results.driver.renderer);
        }
        results.traces = benchmarks.iter().map(|benchmark| benchmark.trace.clone()).collect();
        results.summarise();
        files.save(results)?;
    }
    Ok(())
}

/// `other_inputs` are the files besides those of `spec` that the results must not replace.
pub fn measure(spec: &BenchSpec, other_inputs: &[&Path], mut gate: Option<&mut Gate>) -> Result<Results> {
    let reels = open(spec, gate.as_deref())?;
    let mut inputs = other_inputs.to_vec();
    for (file, plan) in &spec.traces {
        inputs.push(file);
        inputs.extend(plan.cases.iter().flat_map(|case| case.transforms.files()));
    }
    let files = ResultsFiles::claim(Outputs::new(inputs), &spec.output)?;

    reels.iter().try_for_each(|(reel, _)| require_same_settings(&reels[0].0, reel))?;
    // Times are comparable only if they were taken in the same way.
    let is_serial = spec.options.is_serial || gate.as_ref().is_some_and(|gate| gate.is_serial);
    let options = &ReplayOptions { is_serial, ..spec.options.clone() };
    let (faults, recorded_faults) = settle_heap(&reels, gate.as_deref())?;
    let devices = options.devices(&reels[0].0)?;
    let (mut results, mut benchmarks) = (Results::default(), Vec::new());
    for ((reel, range), (_, plan)) in reels.iter().zip(&spec.traces) {
        results = devices.results(reel, options)?;
        let prepared = prepare(options.player(reel, *range, &devices.main), plan, &devices, options.console);
        benchmarks.push(prepared.with_context(|| format!("cannot measure {}", reel.path.display()))?);
    }
    for (Benchmark { trace, .. }, own) in benchmarks.iter_mut().zip(recorded_faults) {
        trace.page_faults = faults;
        trace.warnings.extend((own.max(faults) > 2 * own.min(faults)).then(|| OTHER_HEAP.to_owned()));
    }

    for mode in Mode::ALL.into_iter().filter(|&mode| mode == Mode::NoRaster || !spec.no_raster) {
        if mode == Mode::NoRaster {
            benchmarks.iter_mut().for_each(|benchmark| benchmark.timer(mode).suppress_raster());
        }
        time(&mut benchmarks, mode, spec.rounds, &mut results, &files)?;
        if let Some(gate) = &mut gate {
            gate.take(&mut results, mode, spec.options.console, |results| {
                time(&mut benchmarks, mode, spec.rounds, results, &files)
            })?;
        }
    }
    results.traces = benchmarks.into_iter().map(|benchmark| benchmark.count_overdraw(|_| true)).collect();
    results.complete = true;
    results.summarise();
    files.save(&results)?;
    Ok(results)
}
