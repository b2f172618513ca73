//! `glreel import`: records apitrace's own replayer as it plays the file.

mod samples;

use crate::record;
use crate::terminal::warn;
use anyhow::{Context, Result, bail, ensure};
use output::{Kind, Outputs};
use recorder::Xvfb;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// Convert an apitrace file; needs apitrace, and a display or Xvfb
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel import game.trace -o game.reel")]
pub struct Args {
    #[arg(value_name = "FILE.trace")]
    file: PathBuf,
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

fn apitrace(arguments: &[&str], file: &Path) -> Result<String> {
    let output = recorder::output_of(Command::new("apitrace").args(arguments).arg(file))
        .context("cannot run apitrace, which reads its files for us; on Debian: apt install apitrace")?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}

pub fn run(Args { file, output }: Args) -> Result<ExitCode> {
    let name = file.display();
    let path = file.canonicalize().with_context(|| format!("cannot open {name}"))?;
    ensure!(path.is_file(), "{name} is not a file");
    let output = Outputs::new([&file]).file(&output, Kind::Trace)?;
    let info: serde_json::Value = serde_json::from_str(&apitrace(&["info"], &path)?).unwrap_or_default();
    let (Some(api), Some(frames)) = (info["API"].as_str(), info["FramesCount"].as_u64()) else {
        bail!("{name} is not a file that apitrace can read");
    };
    ensure!(info["ActualDataSize"] != 0, "{name} holds no call (was the program killed while apitrace wrote it?)");
    ensure!(api.contains("GL"), "{name} is a trace of {api}, and not of OpenGL");
    // Left to itself, the replayer gives every window one sample.
    let samples = samples::of_window(&apitrace(&samples::DUMP, &path)?);
    // eglretrace ignores --samples, and glretrace can play EGL's calls through GLX.
    let replayer = if api.contains("EGL") && samples == 1 { "eglretrace" } else { "glretrace" };

    let has_display = std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty());
    let xvfb = if has_display { None } else { Some(Xvfb::start()?) };
    let draft = output.draft()?;
    let options = recorder::Options {
        command: vec![replayer.into(), "--benchmark".into(), format!("--samples={samples}").into(), path.into()],
        environment: xvfb.as_ref().map(Xvfb::environment).unwrap_or_default(),
        output: draft.path(),
        checksums: true,
        imported: true,
        ..Default::default()
    };
    let mut recorded = None;
    let outcome = recorder::record(&options, |first| _ = recorded.get_or_insert(first))?;
    if let Some(signal) = outcome.interrupt {
        return Ok((128 + signal as u8).into());
    }
    let mut recorded =
        recorded.with_context(|| format!("{replayer} drew no frame of {name} (exit code {})", outcome.exit_code))?;
    let index = match recorded.result {
        Ok(ref index) => index,
        Err((cause, _)) => return Err(cause.context(format!("cannot write {}", output.path().display()))),
    };
    let imported = index.frames();
    ensure!(
        outcome.exit_code == 0,
        "{replayer} ended with exit code {} after {imported} of {frames} frames",
        outcome.exit_code
    );
    if imported != frames {
        warn(format!("apitrace counts {frames} frames, and its replayer showed {imported}"));
    }
    let got = index.surfaces.iter().map(|surface| surface.samples).fold(1, u32::max);
    if got < samples {
        warn(format!("the program's window had {samples} samples a pixel, and {replayer} gave it {got}"));
    }
    output.commit(draft)?;
    recorded.path = output.path().to_owned();
    record::summarise(recorded);
    Ok(ExitCode::SUCCESS)
}
