//! `glreel record`

use crate::terminal::{say, size, warn};
use analyzer::text::plural;
use anyhow::Result;
use recorder::{Key, Options, Recorded, Start};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Once;

/// Run a program and record its OpenGL calls
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel record --checksums -o gears.reel -- glxgears\n\n\
    To set a mark, press F12 in the program's window, or run: pkill -USR1 -x glreel")]
pub struct Args {
    /// The trace to write [default: PROGRAM.reel]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Start the trace at this frame of the program, counted from 0, or at the first mark
    #[arg(long, value_name = "FRAME|mark")]
    from: Option<Start>,
    /// Keep only the last N frames before each mark, or else before the exit or crash
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    last: Option<u64>,
    /// The key that sets a mark, or `none` [default: F12]
    #[arg(long)]
    key: Option<Key>,
    /// Stop recording after this many frames; the program runs on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// End the program once --frames are recorded
    #[arg(long, requires = "frames")]
    quit: bool,
    /// Store a hash of every frame, for `replay --check`; this slows the program
    #[arg(long)]
    checksums: bool,
    /// Store the functions, files and lines that make each draw, for `advise`; this slows the program
    #[arg(long)]
    backtraces: bool,
    /// Store the program's arguments in the trace; they may hold access tokens and your folders
    #[arg(long)]
    arguments: bool,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn summarise(Recorded { path, program, first_frame, result, .. }: Recorded) {
    let name = path.display();
    let index = match result {
        Ok(index) => index,
        Err((cause, 0)) => return say(format!("error: cannot write {name}: {cause:#}; {program} ran on unrecorded")),
        Err((cause, frames)) => {
            return say(format!(
                "error: writing {name} stopped: {cause:#}; its first {} are whole",
                plural(frames, "frame")
            ));
        }
    };
    let calls = plural(index.gl_functions().map(|(_, count)| count).sum(), "call");
    let bytes = size(path.metadata().map_or(0, |metadata| metadata.len()));
    let holes = Vec::from_iter(index.unrecorded.iter().map(String::as_str)).join(", ");
    let holes = if holes.is_empty() { holes } else { format!("; could not record {holes}") };
    let start = if first_frame > 0 { format!(", from its frame {first_frame},") } else { String::new() };
    let frames = plural(index.frames(), "frame");
    say(format!("glreel: recorded {frames} and {calls} of {program}{start} in {name} ({bytes}){holes}"));
    index.inexact.iter().for_each(|reason| warn(format!("{name} may not replay exactly: {reason}")));
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { output, from, last, key, frames, quit, checksums, backtraces, arguments, command } = args;
    let program = Path::new(&command[0]).to_owned();
    let output =
        output.unwrap_or_else(|| format!("{}.reel", program.file_name().unwrap_or("trace".as_ref()).display()).into());
    let options = Options { command, output, arguments, checksums, backtraces, frames, quit, ..Options::default() };
    let options = Options { from, last, key, tell: Some(|text| say(format!("glreel: {text}"))), ..options };
    // The program shares our standard error, and may have left a line of it unfinished.
    let line_break = Once::new();
    let start_line = || line_break.call_once(|| say(""));
    let mut is_whole = true;
    let outcome = recorder::record(&options, |recorded| {
        start_line();
        is_whole &= recorded.result.is_ok();
        summarise(recorded);
    })?;
    if let Some(reason) = &outcome.nothing {
        start_line();
        say(format!("glreel: nothing was recorded from {}: {reason}", program.display()));
    }
    for path in &outcome.strangers {
        warn(format!("{} is not part of this recording, and was left as it is", path.display()));
    }
    if !outcome.granted.is_empty() {
        say(format!("glreel: the sandbox was given {}", outcome.granted.join(OsStr::new(" ")).display()));
    }
    if !outcome.hidden.is_empty() {
        say(format!("glreel: hid extensions that the program looked for: {}", outcome.hidden.join(", ")));
    }
    outcome.warnings.iter().for_each(warn);
    let has_failed = outcome.nothing.is_some() || !is_whole;
    Ok(if outcome.exit_code == 0 && has_failed { ExitCode::FAILURE } else { outcome.exit_code.into() })
}
