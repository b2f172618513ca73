//! `glreel bench`

use crate::likeness::Samples;
use crate::meter::{self, Meter};
use crate::output::Output;
use crate::plan::{Case, Plan};
use crate::terminal::{self, say};
use crate::transforms;
use analyzer::results::{Cost, Driver, Mode, Overdraw, PassOutcome, PictureCheck, Results, Trace, Variant};
use anyhow::Result;
use optimizer::PictureClass;
use reel::{FrameRange, Reel};
use replayer::Transforms;
use replayer::{Platform, Player, Prepared, Proof, Watch};
use std::collections::BTreeMap;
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
    /// Saved after every round
    #[arg(short, long, value_name = "RESULTS.json")]
    output: PathBuf,
}

/// One interleaved run. The plans' own settings are not looked at.
pub struct Job {
    pub traces: Vec<(PathBuf, Plan)>,
    pub frames: Option<FrameRange>,
    pub no_raster: bool,
    pub rounds: Option<u32>,
    pub output: PathBuf,
}

/// A trace's variants share one replay, so that they draw to the same surface with the same objects.
struct Contender<'a> {
    player: Player<'a>,
    variants: Vec<Prepared>,
    /// Of each variant, in the mode that is being timed.
    meters: Vec<Meter>,
}

fn proven_variant(transforms: &Transforms, proof: &Proof, frames: u64) -> Variant {
    let owned = |counts: &BTreeMap<&str, u64>| counts.iter().map(|(&what, &count)| (what.to_owned(), count)).collect();
    let passes = proof.report.outcomes.iter().map(|(name, outcome)| PassOutcome {
        name: (*name).to_owned(),
        changed: owned(&outcome.changed),
        left: owned(&outcome.left),
        figures: outcome.figures().map(|(figure, values)| (figure.to_owned(), values)).collect(),
    });
    Variant {
        picture: Some(PictureCheck {
            class: transforms.class().to_string(),
            frames,
            fallen_back: proof.spared.iter().copied().collect(),
        }),
        passes: passes.collect(),
        cost: Some(Cost {
            optimise_ms_per_frame: proof.report.time.as_secs_f64() * 1e3 / frames as f64,
            uploaded_once_bytes: proof.report.uploaded_once,
            uploaded_per_frame_bytes: proof.report.uploaded_per_use / frames,
        }),
        ..Variant::default()
    }
}

/// Checks each variant's pictures and keeps its frames.
fn prepare<'a>(mut player: Player<'a>, plan: &Plan) -> Result<(Contender<'a>, Trace)> {
    let (reel, range) = (player.reel, player.range);
    let mut variants = vec![Prepared::new(reel.frames(range))?];
    let mut trace = Trace {
        file: reel.path.display().to_string(),
        program: reel.header.program().to_owned(),
        first_frame: range.first,
        last_frame: range.last,
        variants: vec![Variant {
            transforms: "baseline".to_owned(),
            name: plan.baseline_name.clone(),
            ..Variant::default()
        }],
        ..Trace::default()
    };
    let (samples, expected) = Samples::of(&mut player)?;
    (trace.width, trace.height) = samples.size();
    if !player.try_looping_in_place(&expected) {
        trace.warnings.push(format!(
            "frames {range} cannot be looped, so each round replays the trace from its start and includes the driver's \
             first-use costs; frames in the middle of a scene measure better"
        ));
    }
    plan.cases.iter().for_each(|case| player.foresee(&case.transforms));
    // Every list includes dedup, so its gain is measured once by itself.
    let lists = || plan.cases.iter().map(|case| &case.transforms);
    let lacks_dedup = lists().any(|list| !list.passes.is_empty()) && lists().all(|list| list.to_string() != "dedup");
    let mut cases =
        Vec::from_iter(lacks_dedup.then(|| Transforms::dedup().into()).into_iter().chain(plan.cases.clone()));
    for reference in lists().filter_map(Transforms::reference) {
        let is_there = cases.iter().any(|case: &Case| case.transforms.to_string() == reference.to_string());
        cases.extend((!is_there).then(|| reference.into()));
    }
    for Case { name, transforms } in &cases {
        let transforms = &transforms.clone().for_benchmark();
        let proof =
            (!transforms.is_empty()).then(|| transforms::prove(&mut player, transforms, &expected)).transpose()?;
        let prepared =
            proof.as_ref().map_or_else(|| Prepared::new(reel.frames(range)), |proof| proof.prepared(reel))?;
        let inexact = proof.as_ref().filter(|_| transforms.class() != PictureClass::Exact);
        let likeness =
            inexact.map(|proof| transforms::likeness(&mut player, proof, &samples, &expected)).transpose()?.flatten();
        let reference = transforms.reference().map(|views| views.to_string());
        let variant = proof.map(|proof| proven_variant(transforms, &proof, range.count())).unwrap_or_default();
        trace.variants.push(Variant {
            transforms: transforms.to_string(),
            name: name.clone(),
            likeness,
            reference,
            ..variant
        });
        variants.push(prepared);
    }
    trace.warnings.extend(player.notes().cloned());
    Ok((Contender { player, variants, meters: Vec::new() }, trace))
}

/// Plays every variant of every trace once, in a new order, and adds the times unless `mode` is `None`.
fn round(
    contenders: &mut [Contender],
    results: &mut Results,
    mode: Option<Mode>,
    order: &mut fastrand::Rng,
) -> Result<()> {
    let mut turns: Vec<_> = contenders
        .iter()
        .enumerate()
        .flat_map(|(trace, each)| (0..each.variants.len()).map(move |variant| (trace, variant)))
        .collect();
    order.shuffle(&mut turns);
    for (trace, index) in turns {
        let (Contender { player, variants, meters }, variant) =
            (&mut contenders[trace], &mut results.traces[trace].variants[index]);
        let mut frames = Vec::new();
        player.play(&mut variants[index], Watch::default(), |shown| {
            mode.inspect(|_| meters[index].add(&shown));
            frames.push((shown.ms as f32, shown.calls, shown.draws));
            Ok(())
        })?;
        let ms;
        (ms, variant.calls, variant.draws) = frames.into_iter().collect();
        if let Some(timing) = mode.map(|mode| variant.timing_mut(mode).get_or_insert_default()) {
            timing.rounds.push(ms);
            timing.load = meters[index].load();
        }
    }
    Ok(())
}

/// The timings stand without it, so a failure is only a warning.
fn count_overdraw(Contender { player, variants, .. }: Contender, trace: &mut Trace) {
    // Frames with a schedule's marks can be played only under it.
    let plain =
        variants.iter().zip(&mut trace.variants).filter(|(prepared, _)| prepared.transforms.schedules().is_empty());
    let (variants, results): (Vec<_>, Vec<_>) = plain.unzip();
    match replayer::overdraw(player, &variants, (trace.width, trace.height)) {
        Ok(counts) => {
            for (variant, replayer::Overdraw { frame, width, height, fragments }) in results.into_iter().zip(counts) {
                variant.overdraw = Some(Overdraw::new(frame, width, height, &fragments));
            }
        }
        Err(cause) => trace.warnings.push(format!("overdraw was not counted: {cause:#}")),
    }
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
    Output::try_out(&args.output)?;

    let (platform, mut results, mut contenders) = (Platform::headless()?, Results::new(Driver::default()), Vec::new());
    for ((reel, range), (_, plan)) in reels.iter().zip(&args.traces) {
        let (player, driver) = terminal::player(reel, *range, &platform)?;
        results.driver = Driver { vendor: driver.vendor, renderer: driver.renderer, version: driver.version };
        let (contender, trace) = prepare(player, plan)?;
        contenders.push(contender);
        results.traces.push(trace);
    }

    let mut order = fastrand::Rng::new();
    for mode in Mode::ALL.into_iter().filter(|&mode| mode == Mode::NoRaster || !args.no_raster) {
        if mode == Mode::NoRaster {
            contenders.iter_mut().for_each(|contender| contender.player.suppress_raster());
        }
        let mut last = Duration::ZERO;
        for warm_up in 0..Prepared::CHECKED_RUNS {
            terminal::progress(&format!("warming up, {}", mode.name()), warm_up.into(), Prepared::CHECKED_RUNS.into());
            let start = Instant::now();
            round(&mut contenders, &mut results, None, &mut order)?;
            last = start.elapsed();
        }
        // Settled beforehand: stopping once a result looks significant would make luck look like gain.
        let rounds =
            args.rounds.unwrap_or((TIME_PER_MODE.div_duration_f64(last) as u32).clamp(FEWEST_ROUNDS, MOST_ROUNDS));
        for (Contender { player, variants, meters }, trace) in contenders.iter_mut().zip(&mut results.traces) {
            *meters = vec![Meter::default(); variants.len()];
            for (done, (prepared, variant)) in (0..).zip(variants.iter_mut().zip(&mut trace.variants)) {
                terminal::progress(
                    &format!("taking parallel frames apart, {}", mode.name()),
                    done,
                    meters.len() as u64,
                );
                variant.timing_mut(mode).get_or_insert_default().parallel = meter::breakdown(player, prepared, rounds)?;
            }
        }
        for done in 0..rounds {
            terminal::progress(&format!("timing, {}", mode.name()), done.into(), rounds.into());
            round(&mut contenders, &mut results, Some(mode), &mut order)?;
            results.complete = mode == Mode::NoRaster && done + 1 == rounds;
            results.summarise();
            results.save(&args.output)?;
        }
    }
    for (contender, trace) in contenders.into_iter().zip(&mut results.traces).filter(|(_, trace)| trace.width > 0) {
        count_overdraw(contender, trace);
    }
    results.save(&args.output)?;
    terminal::clear_progress();
    Ok(results)
}

pub fn run(args: Args) -> Result<()> {
    let mut plan = args.plan.as_deref().map(Plan::load).transpose()?.unwrap_or_default();
    plan.cases.extend(args.transforms.into_iter().map(Case::from));
    let job = Job {
        traces: args.files.into_iter().map(|file| (file, plan.clone())).collect(),
        frames: args.frames.or(plan.frames),
        no_raster: args.no_raster || plan.no_raster,
        rounds: args.rounds,
        output: args.output,
    };
    Ok(write!(stdout(), "{}", analyzer::table::table(&measure(&job)?))?)
}
