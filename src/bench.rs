//! `glreel bench`

use crate::contender::Contender;
use crate::plan::{Case, Plan};
use crate::terminal::{self, say};
use crate::transforms;
use analyzer::gate::Gate;
use analyzer::results::{Driver, Mode, Results};
use anyhow::{Result, ensure};
use reel::{FrameRange, Reel};
use replayer::watchdog::Fault;
use replayer::{Platform, Player, Prepared, Transforms};
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// With fewer, one stalled round hides a gain.
const FEWEST_ROUNDS: u32 = 12;
const MOST_ROUNDS: u32 = 60;
/// Quick traces get more rounds, until they take about this long.
const TIME_PER_MODE: Duration = Duration::from_secs(8);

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
    /// Exit with 1 if a frame has measurably become more than this much slower than in OLD.json
    #[arg(long, value_name = "PERCENT", requires = "baseline", value_parser = percent)]
    pub fail_over: Option<f64>,
    /// Saved after every round
    #[arg(short, long, value_name = "RESULTS.json")]
    output: PathBuf,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number.filter(|percent| (0.0..f64::INFINITY).contains(percent)).ok_or("expected a percentage such as 5 or 2.5")
}

/// One interleaved run. The plans' own settings are not looked at.
pub struct Job {
    pub traces: Vec<(PathBuf, Plan)>,
    pub frames: Option<FrameRange>,
    pub no_raster: bool,
    pub rounds: Option<u32>,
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

fn prepare<'a>(player: Player<'a>, plan: &Plan) -> Result<Contender<'a>> {
    let mut contender = Contender::new(player, &plan.baseline_name)?;
    plan.cases.iter().for_each(|case| contender.player.foresee(&case.transforms));
    for case in cases(plan) {
        match contender.enter(&case) {
            Ok(number) => contender.entries[number].proof.iter().for_each(transforms::warn_of_fall_back),
            Err(cause) if cause.is::<Fault>() => {
                contender.trace.warnings.push(format!("{} was not measured: {cause:#}", case.transforms));
            }
            Err(cause) => return Err(cause),
        }
    }
    Ok(contender)
}

/// Every variant of every trace.
fn turns(contenders: &[Contender]) -> Vec<(usize, usize)> {
    let of_trace = |(trace, each): (usize, &Contender)| (0..each.entries.len()).map(move |variant| (trace, variant));
    contenders.iter().enumerate().flat_map(of_trace).collect()
}

/// Plays each once, in a new order, and adds the times unless `mode` is `None`.
fn round(contenders: &mut [Contender], mode: Option<Mode>) -> Result<()> {
    let mut turns = turns(contenders);
    fastrand::shuffle(&mut turns);
    turns.into_iter().try_for_each(|(trace, variant)| contenders[trace].turn(variant, mode))
}

pub fn measure(args: &Job) -> Result<Results> {
    let mut reels: Vec<(Reel, FrameRange)> = Vec::new();
    for (file, _) in &args.traces {
        let (reel, mut range) = terminal::open(file, args.frames)?;
        if args.frames.is_none() {
            // Traces of the same length are taken for versions of one, and measured on the same frames.
            let first = reels.first().filter(|(first, _)| first.index.frames() == reel.index.frames());
            range = first.map(|(_, range)| *range).or(reel.index.play()).unwrap_or(range);
            say(format!("measuring frames {range} of {}; --frames chooses others", file.display()));
        }
        reels.push((reel, range));
    }
    let output = output::Outputs::new(args.traces.iter().map(|(file, _)| file)).file(&args.output, output::Kind::Results)?;

    let (platform, mut results, mut contenders) = (Platform::headless()?, Results::new(Driver::default()), Vec::new());
    for ((reel, range), (_, plan)) in reels.iter().zip(&args.traces) {
        let (player, driver) = terminal::player(reel, *range, &platform)?;
        results.driver = terminal::describe(driver);
        contenders.push(prepare(player, plan)?);
    }

    for mode in Mode::ALL.into_iter().filter(|&mode| mode == Mode::NoRaster || !args.no_raster) {
        if mode == Mode::NoRaster {
            contenders.iter_mut().for_each(|contender| contender.player.suppress_raster());
        }
        let mut last = Duration::ZERO;
        for warm_up in 0..Prepared::CHECKED_RUNS {
            terminal::progress(&format!("warming up, {}", mode.name()), warm_up.into(), Prepared::CHECKED_RUNS.into());
            let start = Instant::now();
            round(&mut contenders, None)?;
            last = start.elapsed();
        }
        // Settled beforehand: stopping once a result looks significant would make luck look like gain.
        let rounds =
            args.rounds.unwrap_or((TIME_PER_MODE.div_duration_f64(last) as u32).clamp(FEWEST_ROUNDS, MOST_ROUNDS));
        let turns = turns(&contenders);
        for (done, &(trace, variant)) in (0..).zip(&turns) {
            terminal::progress(&format!("taking parallel frames apart, {}", mode.name()), done, turns.len() as u64);
            contenders[trace].reset(variant, mode);
            contenders[trace].take_apart(variant, mode, rounds)?;
        }
        for done in 0..rounds {
            terminal::progress(&format!("timing, {}", mode.name()), done.into(), rounds.into());
            round(&mut contenders, Some(mode))?;
            results.complete = mode == Mode::NoRaster && done + 1 == rounds;
            results.traces = contenders.iter().map(|contender| contender.trace.clone()).collect();
            results.summarise();
            output.write(results.to_json()?)?;
        }
    }
    results.traces = contenders.into_iter().map(|contender| contender.count_overdraw(|_| true)).collect();
    results.summarise();
    output.write(results.to_json()?)?;
    terminal::clear_progress();
    Ok(results)
}

pub fn run(args: Args) -> Result<()> {
    let mut plan = args.plan.as_deref().map(Plan::load).transpose()?.unwrap_or_default();
    plan.cases.extend(args.transforms.into_iter().map(Case::from));
    let old = args.baseline.as_deref().map(Results::load).transpose()?;
    let place = |path: &PathBuf| path.canonicalize().ok();
    ensure!(
        old.is_none() || args.baseline.as_ref().and_then(place) != place(&args.output),
        "the new results would replace the baseline; give -o another file"
    );
    let old_frames = old.as_ref().filter(|_| args.files.len() == 1).and_then(|old| match &old.traces[..] {
        [only] => Some(FrameRange { first: only.first_frame, last: only.last_frame }),
        _ => None,
    });
    let job = Job {
        traces: args.files.into_iter().map(|file| (file, plan.clone())).collect(),
        frames: args.frames.or(plan.frames).or(old_frames),
        no_raster: args.no_raster || plan.no_raster,
        rounds: args.rounds,
        output: args.output,
    };
    let results = measure(&job)?;
    write!(stdout(), "{}", analyzer::table::table(&results))?;
    let Some(old) = old else { return Ok(()) };
    let gate = Gate::new(&old, &results)?;
    write!(stdout(), "\n{}", gate.table())?;
    args.fail_over.map_or(Ok(()), |percent| gate.pass(percent))
}
