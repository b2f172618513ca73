//! `glreel twins`: is the advice true? Compares what each pass predicts with what the scene gains by doing the same.

use crate::bench::{self, Job};
use crate::demo;
use crate::plan::Plan;
use crate::terminal::say;
use anyhow::{Error, Result, ensure};
use reel::FrameRange;
use replayer::Transforms;
use std::io::{Write, stdout};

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

pub fn run(args: Args) -> Result<()> {
    let scenes: Vec<_> = match &args.scenes[..] {
        [] => traces::SCENES.iter().filter(|scene| !scene.twins.is_empty()).collect(),
        names => names.iter().map(|name| traces::find(name)).collect::<Result<_>>()?,
    };
    for scene in scenes {
        ensure!(!scene.twins.is_empty(), "the scene {} has no twins", scene.name);
        say(format!("{}: {}", scene.name, scene.about));
        let folder = tempfile::tempdir()?;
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
            output,
        })?;
        writeln!(stdout(), "{}", analyzer::table::twins(&results))?;
    }
    Ok(())
}
