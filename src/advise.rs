//! `glreel advise`

use crate::device::TimingArgs;
use crate::terminal::{self, say};
use analyzer::advice::{Advice, PAGE};
use analyzer::text::printable_json;
use anyhow::Result;
use output::{Folder, Outputs};
use profiler::advise::{Budget, advise};
use reel::Selection;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Say what would make a recorded program faster: a ranked list of changes, each measured and with its pictures checked
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel advise game.reel -o report && xdg-open report/index.html")]
pub struct Args {
    pub file: PathBuf,
    /// The frames to measure, counted from 0, or times such as 10s-20s [default: three stretches of the play]
    #[arg(long, value_name = "A-B")]
    pub frames: Option<Selection>,
    /// About how long it may take; more time finds smaller gains
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub budget: Duration,
    /// The frame rate to find the best picture for, if the game cannot reach it with the picture kept
    #[arg(long, default_value_t = FPS, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub fps: u16,
    /// Print the advice as one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub device: TimingArgs,
    /// The folder for index.html, and for the same as JSON, CSV and Markdown
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
}

pub const FPS: u16 = 60;

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "" | "s" => Some(1.0),
        "m" | "min" => Some(60.0),
        _ => None,
    };
    let seconds = number.trim_end().parse().ok().zip(unit).map(|(number, unit): (f64, f64)| number * unit);
    let seconds = seconds.filter(|seconds| (1.0..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds such as 90 or minutes such as 5m, from 1 s to a day")
}

/// Fails if the report could not be written into `folder` without losing something.
pub fn claim(folder: &Path, trace: &Path) -> Result<Folder> {
    Outputs::new([trace]).folder(folder, "advise", Advice::file_names())
}

pub fn run(Args { file, frames, budget, fps, json, device, output }: Args) -> Result<()> {
    let (budget, options) = (Budget::new(budget), device.options());
    let (reel, range) = options.open(&file, frames)?;
    let mut folder = claim(&output, &file)?;
    let (warm_up, doubt) = profiler::cold::programs_to_warm_up(&reel, &options, budget.seconds())?;
    let mut advice = Advice { warm_up, ..advise(&reel, frames.map(|_| range), fps.into(), &budget, &options)? };
    advice.warnings.extend(doubt);
    for (name, contents) in advice.files()? {
        folder.write(&name, &contents)?;
    }
    folder.finish()?;
    let page = analyzer::table::printable(&output.join(PAGE).display().to_string());
    terminal::clear_progress();
    if json {
        say(format!("open {page}"));
        return Ok(writeln!(stdout(), "{}", printable_json(&advice)?)?);
    }
    Ok(writeln!(stdout(), "{}\nopen {page}", analyzer::advice::summary(&advice))?)
}
