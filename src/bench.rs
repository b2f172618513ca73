//! `glreel bench`

use crate::benchmark::Benchmark;
use crate::device::DeviceArgs;
use crate::gate::Gate;
use crate::likeness::in_rgb;
use crate::plan::{Case, Plan};
use crate::terminal::{self, say};
use crate::{inputs, transforms};
use analyzer::names;
use analyzer::results::{Driver, Mode, Results};
use analyzer::thumbnail::Thumbnail;
use anyhow::{Context, Result, bail};
use output::{Kind, Output, Outputs};
use reel::{FrameRange, Reel};
use replayer::watchdog::Fault;
use replayer::{Player, PreparedFrames, Transforms, Watch};
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// With fewer, one stalled round hides a gain.
const FEWEST_ROUNDS: u32 = 12;
const MOST_ROUNDS: u32 = 60;
/// Quick traces get more rounds, until they take about this long.
const TIME_PER_MODE: Duration = Duration::from_secs(8);
const THUMBNAILS: u64 = 8;

/// Measure what transforms gain, with intervals, after checking their pictures
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  glreel bench game.reel --frames 500-559 -t dedup -t dedup,coalesce,merge -o results.json"
)]
pub struct Args {
    /// Further traces are also compared with the first, where the same frames are measured
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// One variant: transforms separated by commas, or `none` as a control; the baseline is always added
    #[arg(short, long, value_name = "LIST")]
    transforms: Vec<Transforms>,
    /// Named variants from a file, measured before those of -t
    #[arg(long, value_name = "FILE.toml")]
    plan: Option<PathBuf>,
    /// The frames to measure, counted from 0 [default: the plan's, or those that `info` suggests]
    #[arg(long, value_name = "A-B")]
    frames: Option<FrameRange>,
    /// Measure only without filling pixels [default: both with and without]
    #[arg(long)]
    no_raster: bool,
    /// How often each variant is timed [default: 12 to 60, by how long that takes]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    rounds: Option<u32>,
    /// Earlier results to compare with; their frames are measured unless others are given
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// Exit with 3 if a frame is over this much slower than in OLD.json, and with 4 if anything there could not be compared
    #[arg(long, value_name = "PERCENT", requires = "baseline", value_parser = percent)]
    pub fail_over: Option<f64>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Saved after every round; finished results there stay until the new ones are finished too
    #[arg(short, long, value_name = "RESULTS.json")]
    output: PathBuf,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number.filter(|percent| (0.0..f64::INFINITY).contains(percent)).ok_or("expected a percentage such as 5 or 2.5")
}

/// One interleaved run. The plans' own settings are not looked at.
pub struct BenchSpec {
    pub traces: Vec<(PathBuf, Plan)>,
    pub frames: Option<FrameRange>,
    pub no_raster: bool,
    pub rounds: Option<u32>,
    pub device: DeviceArgs,
    pub output: PathBuf,
}

/// The plan's cases, after those that they are compared with.
fn cases(plan: &Plan) -> Vec<Case> {
    // Every list includes dedup, so its gain is measured once by itself.
    let lists = || plan.cases.iter().map(|case| &case.transforms);
    let lacks_dedup = lists().any(|list| !list.passes.is_empty()) && lists().all(|list| list.to_string() != "dedup");
    let mut cases =
        Vec::from_iter(lacks_dedup.then(|| Transforms::dedup().into()).into_iter().chain(plan.cases.clone()));
    for reference in lists().filter_map(Transforms::reference) {
        let is_there = cases.iter().any(|case: &Case| case.transforms.to_string() == reference.to_string());
        cases.extend((!is_there).then(|| reference.into()));
    }
    cases
}

fn prepare<'a>(player: Player<'a>, plan: &Plan) -> Result<Benchmark<'a>> {
    let mut benchmark = Benchmark::new(player, &plan.baseline_name)?;
    if benchmark.player.platform.draws() {
        benchmark.trace.thumbnails = thumbnails(&mut benchmark)?;
    }
    plan.cases.iter().for_each(|case| benchmark.player.foresee(&case.transforms));
    for case in cases(plan) {
        match benchmark.enter(&case) {
            Ok(number) => benchmark.entries[number].proof.iter().for_each(transforms::warn_of_fall_back),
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
fn turns(benchmarks: &[Benchmark]) -> Vec<(usize, usize)> {
    let of_trace = |(trace, each): (usize, &Benchmark)| (0..each.entries.len()).map(move |variant| (trace, variant));
    benchmarks.iter().enumerate().flat_map(of_trace).collect()
}

/// Plays each once, in a new order, and adds the times unless `mode` is `None`.
fn round(benchmarks: &mut [Benchmark], mode: Option<Mode>) -> Result<()> {
    let mut turns = turns(benchmarks);
    fastrand::shuffle(&mut turns);
    turns.into_iter().try_for_each(|(trace, variant)| benchmarks[trace].turn(variant, mode))
}

/// The pictures of some frames, spread evenly over the range, as they were recorded.
fn thumbnails(benchmark: &mut Benchmark) -> Result<Vec<Thumbnail>> {
    let range = benchmark.player.range;
    let frames = Vec::from_iter((0..THUMBNAILS).map(|no| range.first + no * (range.count() - 1) / (THUMBNAILS - 1)));
    let mut thumbnails = Vec::new();
    benchmark.with_frames(0, |player, prepared, _| {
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
        let (reel, mut range) = terminal::open(file, spec.frames)?;
        if spec.frames.is_none() {
            let earlier = gate.and_then(|gate| gate.earlier(&names, place));
            let earlier = earlier.map(|trace| FrameRange { first: trace.first_frame, last: trace.last_frame });
            if let Some(earlier) = earlier.filter(|earlier| range.contains(earlier.last)) {
                range = earlier;
            } else {
                // Traces of the same length are taken for versions of one, and measured on the same frames.
                let first = reels.first().filter(|(first, _)| first.index.frames() == reel.index.frames());
                range = first.map(|(_, range)| *range).or(reel.index.play()).unwrap_or(range);
                say(format!("measuring frames {range} of {}; --frames chooses others", file.display()));
            }
        }
        reels.push((reel, range));
    }
    Ok(reels)
}

/// A driver reads its settings once, so one run cannot give two traces different ones.
fn require_same_settings(a: &Reel, b: &Reel) -> Result<()> {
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
    rounds: Option<u32>,
    results: &mut Results,
    files: &ResultsFiles,
) -> Result<()> {
    let mut last = Duration::ZERO;
    for warm_up in 0..PreparedFrames::CHECKED_RUNS {
        terminal::progress(
            &format!("warming up, {}", mode.name()),
            warm_up.into(),
            PreparedFrames::CHECKED_RUNS.into(),
        );
        let start = Instant::now();
        round(benchmarks, None)?;
        last = start.elapsed();
    }
    // Settled beforehand: stopping once a result looks significant would make luck look like gain.
    let rounds = rounds.unwrap_or((TIME_PER_MODE.div_duration_f64(last) as u32).clamp(FEWEST_ROUNDS, MOST_ROUNDS));
    let turns = turns(benchmarks);
    for (done, &(trace, variant)) in (0..).zip(&turns) {
        terminal::progress(&format!("taking parallel frames apart, {}", mode.name()), done, turns.len() as u64);
        benchmarks[trace].reset(variant, mode);
        benchmarks[trace].take_apart(variant, mode, rounds)?;
    }
    for done in 0..rounds {
        terminal::progress(&format!("timing, {}", mode.name()), done.into(), rounds.into());
        round(benchmarks, Some(mode))?;
        results.traces = benchmarks.iter().map(|benchmark| benchmark.trace.clone()).collect();
        results.summarise();
        files.save(results)?;
    }
    Ok(())
}

pub fn measure(spec: &BenchSpec) -> Result<Results> {
    measure_against(spec, &[], None)
}

/// `other_inputs` are the files besides those of `spec` that the results must not replace.
fn measure_against(spec: &BenchSpec, other_inputs: &[&Path], mut gate: Option<&mut Gate>) -> Result<Results> {
    let reels = open(spec, gate.as_deref())?;
    let mut inputs = other_inputs.to_vec();
    for (file, plan) in &spec.traces {
        inputs.push(file);
        inputs.extend(plan.cases.iter().flat_map(|case| inputs::of(&case.transforms)));
    }
    let files = ResultsFiles::claim(Outputs::new(inputs), &spec.output)?;

    reels.iter().try_for_each(|(reel, _)| require_same_settings(&reels[0].0, reel))?;
    let platform = spec.device.headless(&reels[0].0)?;
    let mut results = Results { device_draws: platform.draws(), ..Results::new(Driver::default()) };
    let mut benchmarks = Vec::new();
    for ((reel, range), (_, plan)) in reels.iter().zip(&spec.traces) {
        results.driver = terminal::describe(terminal::driver(reel, &platform)?);
        let prepared = prepare(spec.device.player(reel, *range, &platform), plan);
        benchmarks.push(prepared.with_context(|| format!("cannot measure {}", reel.path.display()))?);
    }

    for mode in Mode::ALL.into_iter().filter(|&mode| mode == Mode::NoRaster || !spec.no_raster) {
        if mode == Mode::NoRaster {
            benchmarks.iter_mut().for_each(|benchmark| benchmark.player.suppress_raster());
        }
        time(&mut benchmarks, mode, spec.rounds, &mut results, &files)?;
        if let Some(gate) = &mut gate {
            gate.take(&mut results, mode, |results| time(&mut benchmarks, mode, spec.rounds, results, &files))?;
        }
    }
    results.traces = benchmarks.into_iter().map(|benchmark| benchmark.count_overdraw(|_| true)).collect();
    results.complete = true;
    results.summarise();
    files.save(&results)?;
    terminal::clear_progress();
    Ok(results)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut plan = args.plan.as_deref().map(Plan::load).transpose()?.unwrap_or_default();
    plan.cases.extend(args.transforms.into_iter().map(Case::from));
    let mut gate = args.baseline.as_deref().map(|baseline| Gate::open(baseline, args.fail_over)).transpose()?;
    let spec = BenchSpec {
        traces: args.files.into_iter().map(|file| (file, plan.clone())).collect(),
        frames: args.frames.or(plan.frames),
        no_raster: args.no_raster || plan.no_raster,
        rounds: args.rounds,
        device: args.device,
        output: args.output,
    };
    let other_inputs = Vec::from_iter(args.plan.as_deref().into_iter().chain(args.baseline.as_deref()));
    let table = analyzer::table::table(&measure_against(&spec, &other_inputs, gate.as_mut())?);
    match gate {
        Some(gate) => gate.finish(&table),
        None => Ok(write!(stdout(), "{table}").map(|()| ExitCode::SUCCESS)?),
    }
}
