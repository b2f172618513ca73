//! `glreel diff`

use crate::device::DeviceArgs;
use crate::terminal::{self, say};
use analyzer::diff::{FILES, summary};
use analyzer::text::printable_json;
use anyhow::Result;
use output::Outputs;
use reel::Selection;
use std::io::{Write, stdout};
use std::path::PathBuf;

/// Say why recording B is slower or faster than A, and why it looks different
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel diff old.reel new.reel -o changes && xdg-open changes/index.html")]
pub struct Args {
    a: PathBuf,
    b: PathBuf,
    /// The frames to compare, counted from 0, or times such as 10s-20s [default: a few typical ones]
    #[arg(long, value_name = "A-B")]
    frames: Option<Selection>,
    /// B's frames, if it shows the same scene at another time
    #[arg(long, value_name = "A-B")]
    b_frames: Option<Selection>,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
    /// The folder for index.html and diff.json
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(Args { a, b, frames, b_frames, json, device, output }: Args) -> Result<()> {
    let options = device.options();
    let reels = [options.open(&a, None)?.0, options.open(&b, None)?.0];
    let mut folder = Outputs::new([a, b]).folder(&output, "diff", FILES)?;
    let diff = profiler::diff::diff(reels.each_ref(), [frames, b_frames], &options)?;
    for (name, contents) in diff.files()? {
        folder.write(&name, &contents)?;
    }
    folder.finish()?;
    let page = analyzer::table::printable(&output.join(FILES[0]).display().to_string());
    terminal::clear_progress();
    if json {
        say(format!("open {page}"));
        return Ok(writeln!(stdout(), "{}", printable_json(&diff)?)?);
    }
    Ok(writeln!(stdout(), "{}\nopen {page}", summary(&diff))?)
}
