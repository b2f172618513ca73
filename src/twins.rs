//! `glreel twins`: is the advice true? Compares what each pass predicts with what the scene gains by doing the same.

use crate::bench::{self, Job};
use crate::demo;
use crate::baseline::Baseline;
use crate::device::DeviceArgs;
use crate::plan::Plan;
use crate::terminal::{self, say};
use crate::transforms;
use analyzer::smoothness::Smoothness;
use anyhow::{Error, Result, ensure};
use reel::FrameRange;
use replayer::{Prepared, Transforms, Watch};
use std::io::{Write, stdout};
use std::path::Path;

const UPLOADS: &str = "async-upload";
/// The first frames load the scene.
const MEASURED: FrameRange = FrameRange { first: 2, last: 5 };

/// Time each pass on the bundled scenes, beside the twin that makes the same change in the scene's source
#[derive(clap::Args)]
pub struct Args {
    /// [default: all that have twins]
    scenes: Vec<String>,
    /// How often each variant is timed
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    rounds: u32,
}

/// A recording has one thread, so this twin is timed as it runs, in turns with the replays.
fn smoothness(scene: &traces::Scene, file: &Path, rounds: u32) -> Result<()> {
    const FRAMES: FrameRange = FrameRange { first: 9, last: 48 };
    demo::record(scene, "", FRAMES.last + 1, file)?;
    let (reel, range) = terminal::open(file, Some(FRAMES))?;
    let device = DeviceArgs::default();
    let mut player = device.player(&reel, range, &device.headless(&reel)?);
    let expected = Baseline::play(&mut player)?.evidence;
    player.try_looping_in_place(&expected);
    let lists = ["none", "async-upload:mode=multibuffer", "async-upload:mode=pbo", UPLOADS];
    let mut variants = Vec::new();
    for list in lists {
        let proof = transforms::prove(&mut player, &list.parse().map_err(Error::msg)?, &expected)?;
        variants.push((proof.prepared(&reel)?, Vec::new()));
    }
    let mut twin = Vec::new();
    for round in 0..rounds + Prepared::CHECKED_RUNS {
        for (prepared, ms) in &mut variants {
            player.play(prepared, Watch::default(), |shown| {
                ms.extend((round >= Prepared::CHECKED_RUNS).then_some(shown.ms));
                Ok(())
            })?;
        }
        if round >= Prepared::CHECKED_RUNS {
            twin.extend(&traces::time(scene.name, UPLOADS, FRAMES.last as u32)?[FRAMES.first as usize - 1..]);
        }
    }
    terminal::clear_progress();
    writeln!(stdout(), "  {:<32}median ms  p99 ms  p99 / median", scene.name)?;
    for (name, ms) in lists.into_iter().zip(variants.into_iter().map(|(_, ms)| ms)).chain([("twin", twin)]) {
        let Smoothness { median_ms, p99_ms, .. } = Smoothness::of(ms).unwrap_or_default();
        writeln!(stdout(), "  {name:<32}{median_ms:>9.2}{p99_ms:>8.2}{:>14.2}", p99_ms / median_ms)?;
    }
    Ok(())
}

pub fn run(args: Args) -> Result<()> {
    let scenes: Vec<_> = match &args.scenes[..] {
        [] => traces::SCENES.iter().filter(|scene| !scene.twins.is_empty()).collect(),
        names => names.iter().map(|name| traces::find(name)).collect::<Result<_>>()?,
    };
    for scene in scenes {
        ensure!(!scene.twins.is_empty(), "the scene {} has no twins", scene.name);
        say(format!("{}: {}", scene.name, scene.about));
        let folder = tempfile::tempdir()?;
        if scene.twins == [UPLOADS] {
            smoothness(scene, &folder.path().join(scene.name), args.rounds)?;
            continue;
        }
        let record = |twin: &str, plan: Plan| {
            let file = folder.path().join(if twin.is_empty() { scene.name } else { twin });
            demo::record(scene, twin, MEASURED.last + 1, &file).map(|()| (file, plan))
        };
        let cases = scene.twins.iter().map(|twin| twin.parse::<Transforms>().map(Into::into).map_err(Error::msg));
        let mut traces = vec![record("", Plan { cases: cases.collect::<Result<_>>()?, ..Plan::default() })?];
        for twin in scene.twins {
            traces.push(record(twin, Plan::default())?);
        }
        let output = folder.path().join("results.json");
        let results = bench::measure(&Job {
            traces,
            frames: Some(MEASURED),
            no_raster: false,
            rounds: Some(args.rounds),
            device: DeviceArgs::default(),
            output,
        })?;
        writeln!(stdout(), "{}", analyzer::table::twins(&results))?;
    }
    Ok(())
}
