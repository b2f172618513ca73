//! `glreel import`: records apitrace's own replayer as it plays the file.

use crate::record;
use crate::terminal::warn;
use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// Convert an apitrace file; needs apitrace, and a display or xvfb-run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel import game.trace -o game.reel")]
pub struct Args {
    #[arg(value_name = "FILE.trace")]
    file: PathBuf,
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(Args { file, output }: Args) -> Result<()> {
    let name = file.display();
    let path = file.canonicalize().with_context(|| format!("cannot open {name}"))?;
    ensure!(path.is_file(), "{name} is not a file");
    let claimed = output::Outputs::new([&file]).file(&output, output::Kind::Trace)?;
    let info = Command::new("apitrace")
        .arg("info")
        .arg(&path)
        .output()
        .context("cannot run apitrace, which reads its files for us; on Debian: apt install apitrace")?;
    let info: serde_json::Value = serde_json::from_slice(&info.stdout).unwrap_or_default();
    let (Some(api), Some(frames)) = (info["API"].as_str(), info["FramesCount"].as_u64()) else {
        bail!("{name} is not a file that apitrace can read");
    };
    let replayer = match api {
        _ if api.contains("EGL") => "eglretrace",
        _ if api.contains("GL") => "glretrace",
        _ => bail!("{name} is a trace of {api}, and not of OpenGL"),
    };

    let has_display = std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty());
    let display: &[&str] = if has_display { &[] } else { &["xvfb-run", "-a", "-s", "-screen 0 4096x4096x24"] };
    let mut command: Vec<OsString> = display.iter().chain(&[replayer, "--benchmark"]).map(OsString::from).collect();
    command.push(path.into());
    let scratch = tempfile::tempdir()?;
    let options = recorder::Options {
        command,
        output: scratch.path().join("import.reel"),
        imported: true,
        checksums: true,
        quiet: true,
        ..Default::default()
    };
    let mut recorded = None;
    let outcome = recorder::record(&options, |first| _ = recorded.get_or_insert(first))?;
    let mut recorded =
        recorded.with_context(|| format!("{replayer} drew no frame of {name} (exit code {})", outcome.exit_code))?;
    if let Err((cause, _)) = recorded.result {
        _ = std::fs::remove_file(&recorded.path);
        return Err(cause.context(format!("cannot write {}", output.display())));
    }
    let imported = recorded.result.as_ref().map_or(0, reel::Index::frames);
    ensure!(
        outcome.exit_code == 0,
        "{replayer} ended with exit code {} after {imported} of {frames} frames",
        outcome.exit_code
    );
    if imported != frames {
        warn(format!("apitrace counts {frames} frames, and its replayer showed {imported}"));
    }
    claimed.write(std::fs::read(&recorded.path)?)?;
    recorded.path = output;
    record::summarise(recorded);
    Ok(())
}
