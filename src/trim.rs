//! `glreel trim`

use crate::device::DeviceArgs;
use crate::terminal::{self, size};
use analyzer::text::plural;
use anyhow::Result;
use output::{Kind, Outputs};
use profiler::excerpt::{self, Check, Excerpt};
use profiler::{baseline, require_drawing};
use reel::Selection;
use std::io::{Write, stdout};
use std::path::PathBuf;

/// Write a small trace of some frames, with only what they use, after checking what they show
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel trim game.reel --frames 500-509 -o short.reel")]
pub struct Args {
    file: PathBuf,
    /// The frames to keep, or times such as 10s-20s; they are counted from 0 again
    #[arg(long, value_name = "A-B")]
    frames: Selection,
    /// Keep the program's arguments, if the trace has them
    #[arg(long)]
    arguments: bool,
    #[command(flatten)]
    device: DeviceArgs,
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let options = args.device.options();
    let (mut reel, range) = options.open(&args.file, Some(args.frames))?;
    let output = Outputs::new([&args.file]).file(&args.output, Kind::Trace)?;
    reel.header.redact(args.arguments);
    let platform = options.headless(&reel)?;
    options.driver(&reel, &platform)?;
    require_drawing(&platform, "check what is cut")?;
    let mut whole = options.player(&reel, range, &platform);
    let Excerpt { draft, check, keeps_all, hashes, .. } = excerpt::cut(&mut whole, None, || output.draft(), true)?;
    output.commit(draft)?;
    terminal::clear_progress();

    let (frames, bytes) = (plural(range.count(), "frame"), size(args.output.metadata()?.len()));
    let mut out = stdout().lock();
    writeln!(out, "wrote {}: frames {range}, {frames} in {bytes}", args.output.display())?;
    let Some(shown) = baseline::count(&hashes) else {
        return Ok(writeln!(out, "they show no picture and read nothing back, so every earlier call is kept")?);
    };
    if keeps_all {
        terminal::warn("the frames came out right only with every earlier call kept");
    }
    match check {
        Check::Replay(whole) => {
            writeln!(out, "{shown} compared with a replay of the whole trace, which was {}", whole.compared)?
        }
        _ => writeln!(out, "{shown} compared with the game's checksums")?,
    }
    Ok(())
}
