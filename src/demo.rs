//! `glreel demo`

use crate::bench;
use crate::plan::Plan;
use crate::terminal::say;
use anyhow::{Context, Result, ensure};
use reel::FrameRange;
use replayer::Transforms;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

const FRAMES: u64 = 24;
/// The first frames load the scene.
const MEASURED: FrameRange = FrameRange { first: 4, last: FRAMES - 1 };
const VARIANTS: &[&str] = &["dedup", "dedup,coalesce", "dedup,coalesce,merge"];

/// Record a bundled scene, benchmark it and write a page of charts; needs no game, GPU or display
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel demo -o demo && xdg-open demo/index.html")]
pub struct Args {
    /// The folder for the trace, the results, the charts and index.html
    #[arg(short, long, value_name = "DIR", default_value = "glreel-demo")]
    output: PathBuf,
}

/// How to record a bundled scene: this program runs it, under the shim like any other.
pub fn recording(scene: &traces::Scene, frames: u64, output: PathBuf) -> Result<recorder::Options> {
    let command = vec![std::env::current_exe()?.into(), "scene".into(), scene.name.into(), frames.to_string().into()];
    Ok(recorder::Options { command, output, checksums: true, ..Default::default() })
}

/// Records a scene, or the twin of it that `twin` lists.
pub fn record(scene: &traces::Scene, twin: &str, frames: u64, output: &Path) -> Result<()> {
    let mut options = recording(scene, frames, output.to_owned())?;
    options.command.extend((!twin.is_empty()).then(|| format!("--twin={twin}").into()));
    let outcome = recorder::record(&options, drop)?;
    ensure!(
        outcome.exit_code == 0 && outcome.nothing.is_none(),
        "the scene did not run; `glreel doctor` says what is missing"
    );
    Ok(())
}

pub fn run(Args { output: folder }: Args) -> Result<()> {
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let scene = &traces::SCENES[0];
    let trace = folder.join(format!("{}.reel", scene.name));
    say(format!("recording the scene {}: {}", scene.name, scene.about));
    record(scene, "", FRAMES, &trace)?;

    let cases = VARIANTS.iter().map(|list| list.parse::<Transforms>().map(Into::into).map_err(anyhow::Error::msg));
    let results = bench::measure(&bench::Job {
        traces: vec![(trace, Plan { cases: cases.collect::<Result<_>>()?, ..Plan::default() })],
        frames: Some(MEASURED),
        no_raster: false,
        rounds: None,
        output: folder.join("results.json"),
    })?;
    let charts = analyzer::charts::plot(std::slice::from_ref(&results), &folder)?;
    let page = analyzer::page::write_page(&results, &charts, &folder)?;
    Ok(writeln!(stdout(), "{}\nopen {}", analyzer::table::table(&results), page.display())?)
}
