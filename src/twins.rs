//! `glreel twins`

use crate::demo;
use crate::device::TimingArgs;
use crate::terminal::{self, say};
use analyzer::stats::MIN_ROUNDS;
use analyzer::twins::TOLERANCE;
use anyhow::{Result, ensure};
use std::io::{Write, stdout};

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
    #[command(flatten)]
    pub device: TimingArgs,
}

pub fn run(args: Args) -> Result<()> {
    let scenes: Vec<_> = match &args.scenes[..] {
        [] => traces::SCENES.iter().filter(|scene| !scene.twins.is_empty()).collect(),
        names => names.iter().map(|name| traces::find(name)).collect::<Result<_>>()?,
    };
    let (mut missed, mut renderer) = (Vec::new(), String::new());
    for scene in scenes {
        ensure!(!scene.twins.is_empty(), "the scene {} has no twins", scene.name);
        say(format!("{}: {}", scene.name, scene.about));
        let compared = profiler::twins::compare(scene, demo::record, args.rounds, &args.device.options())?;
        terminal::clear_progress();
        writeln!(stdout(), "{}", compared.table)?;
        renderer = analyzer::table::printable(&compared.renderer);
        missed.extend(compared.misses.iter().map(|miss| format!("{} {miss}", scene.name)));
    }
    let percent = 100.0 * TOLERANCE;
    if (args.rounds as usize) < MIN_ROUNDS {
        terminal::warn(format!("no prediction was checked: that takes --rounds {MIN_ROUNDS} or more"));
        return Ok(());
    }
    ensure!(
        missed.is_empty(),
        "on {renderer}, predictions are not within {percent}% of their twins: {}",
        missed.join("; ")
    );
    writeln!(stdout(), "No prediction is measurably more than {percent}% off its twin, on {renderer}.")?;
    Ok(())
}
