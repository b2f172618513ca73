//! `glreel twins`: is the advice true? Compares what each pass predicts with what the scene gains by doing the same.

use crate::baseline::Baseline;
use crate::bench::{self, BenchSpec};
use crate::demo;
use crate::device::DeviceArgs;
use crate::plan::{Case, Plan};
use crate::terminal::{self, say};
use crate::transforms;
use analyzer::smoothness::Smoothness;
use analyzer::stats::MIN_ROUNDS;
use analyzer::twins::{TOLERANCE, miss, misses};
use anyhow::{Error, Result, ensure};
use reel::FrameRange;
use replayer::{PreparedFrames, Watch};
use std::io::{Write, stdout};
use std::path::Path;

const UPLOADS: &str = "async-upload";
/// The first frames load the scene.
const MEASURED: FrameRange = FrameRange { first: 2, last: 5 };

/// Time each pass on the bundled scenes, beside the twin that makes the same change in the scene's source
///
/// Fails if a predicted gain is measurably more than 10% off its twin's.
#[derive(clap::Args)]
pub struct Args {
    /// [default: all that have twins]
    scenes: Vec<String>,
    /// How often each variant is timed; fewer than 6 rounds cannot confirm a prediction
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    rounds: u32,
}

/// For each round, its p99 over its median.
fn unevenness(rounds: &[Vec<f64>]) -> Vec<Vec<f32>> {
    let figures = rounds.iter().filter_map(|ms| Smoothness::of(ms.iter().copied()));
    figures.map(|round| vec![(round.p99_ms / round.median_ms) as f32]).collect()
}

/// A recording has one thread, so this twin is timed as it runs, in turns with the replays. Its times then include the
/// scene's own work, so what is compared is how even the frames are. Returns the prediction's miss, if it has one.
fn smoothness(scene: &traces::Scene, file: &Path, rounds: u32) -> Result<Option<String>> {
    const FRAMES: FrameRange = FrameRange { first: 9, last: 48 };
    demo::record(scene, "", FRAMES.last + 1, file)?;
    let (reel, range) = terminal::open(file, Some(FRAMES))?;
    let device = DeviceArgs::default();
    let mut player = device.player(&reel, range, &device.headless(&reel)?);
    let expected = Baseline::play(&mut player)?.hashes;
    player.try_looping_in_place(&expected);
    let lists = ["none", "async-upload:mode=multibuffer", "async-upload:mode=pbo", UPLOADS];
    let mut variants = Vec::new();
    for list in lists {
        let proof = transforms::prove(&mut player, &list.parse().map_err(Error::msg)?, &expected)?;
        variants.push((proof.prepared(&reel)?, Vec::new()));
    }
    let mut twin = Vec::new();
    for round in 0..rounds + PreparedFrames::CHECKED_RUNS {
        let is_timed = round >= PreparedFrames::CHECKED_RUNS;
        for (prepared, rounds) in &mut variants {
            let mut ms = Vec::new();
            player.play(prepared, Watch::default(), |played| {
                ms.push(played.ms);
                Ok(())
            })?;
            if is_timed {
                rounds.push(ms);
            }
        }
        if is_timed {
            twin.push(traces::time(scene.name, UPLOADS, FRAMES.last as u32)?.split_off(FRAMES.first as usize - 1));
        }
    }
    let missed = miss(&unevenness(&variants[lists.len() - 1].1), &unevenness(&twin));
    terminal::clear_progress();
    writeln!(stdout(), "  {:<32}median ms  p99 ms  p99 / median", scene.name)?;
    for (name, ms) in lists.into_iter().zip(variants.into_iter().map(|(_, ms)| ms)).chain([("twin", twin)]) {
        let Smoothness { median_ms, p99_ms, .. } = Smoothness::of(ms.concat()).unwrap_or_default();
        writeln!(stdout(), "  {name:<32}{median_ms:>9.2}{p99_ms:>8.2}{:>14.2}", p99_ms / median_ms)?;
    }
    Ok(missed.map(|cause| format!("{UPLOADS}, p99 / median: {cause}")))
}

pub fn run(args: Args) -> Result<()> {
    let scenes: Vec<_> = match &args.scenes[..] {
        [] => traces::SCENES.iter().filter(|scene| !scene.twins.is_empty()).collect(),
        names => names.iter().map(|name| traces::find(name)).collect::<Result<_>>()?,
    };
    let mut missed = Vec::new();
    for scene in scenes {
        ensure!(!scene.twins.is_empty(), "the scene {} has no twins", scene.name);
        say(format!("{}: {}", scene.name, scene.about));
        let folder = tempfile::tempdir()?;
        let of_scene = |miss: String| format!("{} {miss}", scene.name);
        if scene.twins == [UPLOADS] {
            missed.extend(smoothness(scene, &folder.path().join(scene.name), args.rounds)?.map(of_scene));
            continue;
        }
        let record = |twin: &str, plan: Plan| {
            let file = folder.path().join(if twin.is_empty() { scene.name } else { twin });
            demo::record(scene, twin, MEASURED.last + 1, &file).map(|()| (file, plan))
        };
        let case = |twin: &&str| Ok(Case { name: (*twin).to_owned(), transforms: twin.parse().map_err(Error::msg)? });
        let cases = scene.twins.iter().map(case);
        let mut traces = vec![record("", Plan { cases: cases.collect::<Result<_>>()?, ..Plan::default() })?];
        for twin in scene.twins {
            traces.push(record(twin, Plan::default())?);
        }
        let output = folder.path().join("results.json");
        let results = bench::measure(&BenchSpec {
            traces,
            frames: Some(MEASURED),
            no_raster: false,
            rounds: Some(args.rounds),
            device: DeviceArgs::default(),
            output,
        })?;
        writeln!(stdout(), "{}", analyzer::table::twins(&results))?;
        missed.extend(misses(&results).into_iter().map(of_scene));
    }
    let percent = 100.0 * TOLERANCE;
    if (args.rounds as usize) < MIN_ROUNDS {
        terminal::warn(format!("no prediction was checked: that takes --rounds {MIN_ROUNDS} or more"));
        return Ok(());
    }
    ensure!(missed.is_empty(), "predictions are not within {percent}% of their twins: {}", missed.join("; "));
    writeln!(stdout(), "No prediction is measurably more than {percent}% off its twin.")?;
    Ok(())
}
