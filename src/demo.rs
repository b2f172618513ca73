//! `glreel demo`

use crate::advise;
use crate::terminal::say;
use anyhow::{Context, Result, ensure};
use output::Outputs;
use std::path::{Path, PathBuf};
use std::time::Duration;

const FRAMES: u64 = 24;

/// Record a bundled scene and write the report of `advise` on it; needs no game, GPU or display
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel demo -o demo && xdg-open demo/index.html")]
pub struct Args {
    /// The folder for the trace and the report
    #[arg(short, long, value_name = "DIR", default_value = "glreel-demo")]
    output: PathBuf,
    /// About how many seconds the advice may take
    #[arg(long, value_name = "SECONDS", default_value = "45", value_parser = advise::seconds)]
    budget: Duration,
}

/// How to record a bundled scene: this program runs it, under the shim like any other.
pub fn recording(scene: &traces::Scene, frames: u64, output: PathBuf) -> Result<recorder::Options> {
    let command = vec![std::env::current_exe()?.into(), "scene".into(), scene.name.into(), frames.to_string().into()];
    Ok(recorder::Options { command, output, checksums: true, ..Default::default() })
}

/// Records a scene on the EGL device of this index.
pub fn record(scene: &traces::Scene, device: usize, frames: u64, output: &Path) -> Result<()> {
    let mut options = recording(scene, frames, output.to_owned())?;
    options.command.push(format!("--device={device}").into());
    let mut failure = None;
    let outcome = recorder::record(&options, |recorded| failure = recorded.result.err())?;
    if let Some((cause, _)) = failure {
        return Err(cause.context(format!("cannot write {}", output.display())));
    }
    ensure!(
        outcome.exit_code == 0 && outcome.nothing.is_none(),
        "the scene did not run; `glreel doctor` says what is missing"
    );
    Ok(())
}

pub fn run(Args { output: folder, budget }: Args) -> Result<()> {
    let scene = &traces::SCENES[0];
    let name = format!("{}.reel", scene.name);
    let mut trace_folder = Outputs::without_inputs().folder(&folder, "demo", [&name])?;
    advise::claim(&folder, &folder.join(&name))?;
    say(format!("recording the scene {}: {}", scene.name, scene.about));
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    record(scene, replayer::devices::choose(None, &[])?.device.index, FRAMES, &scratch.path().join(&name))?;
    let trace = trace_folder.write(&name, &std::fs::read(scratch.path().join(&name))?)?;
    trace_folder.finish()?;
    drop(scratch);

    advise::run(advise::Args {
        fps: advise::FPS,
        file: trace,
        frames: None,
        budget,
        json: false,
        device: Default::default(),
        output: folder,
    })
}
