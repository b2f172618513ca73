//! `glreel inspect`

use crate::device::DeviceArgs;
use crate::terminal::{self, say};
use analyzer::inspection::{PAGE, html, summary};
use analyzer::text::printable_json;
use anyhow::Result;
use output::Outputs;
use profiler::ReplayOptions;
use profiler::inspect::{Wanted, inspect};
use reel::Selection;
use replayer::devices::Gpu;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

const JSON: &str = "inspect.json";
/// How long the page's pictures of single draws may take.
const PICTURES: Duration = Duration::from_secs(10);

/// Show what one frame is made of: its passes and draws with their time and state, its objects, and its GL errors
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel inspect game.reel --frame 500 -o frame && xdg-open frame/index.html")]
pub struct Args {
    file: PathBuf,
    /// The frame, counted from 0, or a time such as 12.5s [default: a typical frame of play]
    #[arg(long, value_name = "N", value_parser = one_frame)]
    frame: Option<Selection>,
    /// Print the state that this call of the frame meets; `dump` has the same numbers
    #[arg(long, value_name = "N")]
    call: Option<usize>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Time Mesa's driver for this GPU on a stub device, and list its compiler's statistics; needs mesa-drm-shim
    #[arg(long, value_name = "NAME")]
    pub gpu: Option<Gpu>,
    #[command(flatten)]
    device: DeviceArgs,
    /// The folder for index.html and inspect.json [default: no page]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

fn one_frame(text: &str) -> Result<Selection, &'static str> {
    let selection = text.parse().ok().filter(|_| !text.contains(['-', '–']));
    selection.ok_or("expected one frame such as 500, or a time such as 12.5s")
}

pub fn run(Args { file, frame, call, json, gpu, device, output }: Args) -> Result<()> {
    let options = ReplayOptions { times_on_stub: gpu.is_some(), ..device.options() };
    let (reel, range) = options.open(&file, frame)?;
    let folder = output.map(|path| Outputs::new([&file]).folder(&path, "inspect", [PAGE, JSON])).transpose()?;
    let wanted = Wanted { pictures: folder.is_some().then_some(PICTURES), call };
    let inspection = inspect(&reel, frame.map(|_| range.first), wanted, &options)?;
    let document = printable_json(&inspection)? + "\n";
    let mut page = None;
    if let Some(mut folder) = folder {
        page = Some(folder.write(PAGE, html(&inspection)?.as_bytes())?);
        folder.write(JSON, document.as_bytes())?;
        folder.finish()?;
    }
    terminal::clear_progress();
    write!(stdout(), "{}", if json { document } else { summary(&inspection) })?;
    page.iter().for_each(|page| say(format!("open {}", page.display())));
    Ok(())
}
