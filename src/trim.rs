//! `glreel trim`

use crate::excerpt;
use crate::terminal::{self, size};
use analyzer::text::plural;
use anyhow::Result;
use output::{Kind, Outputs};
use reel::FrameRange;
use replayer::Platform;
use std::io::{Write, stdout};
use std::path::PathBuf;

/// Write a small trace of some frames, with only what they use, after checking its pictures
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel trim game.reel --frames 500-509 -o short.reel")]
pub struct Args {
    file: PathBuf,
    /// The frames to keep, which are counted from 0 again
    #[arg(long, value_name = "A-B")]
    frames: FrameRange,
    /// Keep the program's arguments, if the trace has them
    #[arg(long)]
    arguments: bool,
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let (mut reel, range) = terminal::open(&args.file, Some(args.frames))?;
    let output = Outputs::new([&args.file]).file(&args.output, Kind::Trace)?;
    reel.header.redact(args.arguments);
    let platform = Platform::headless()?;
    terminal::driver(&reel, &platform)?;
    output.commit(excerpt::cut(&reel, range, || output.draft(), &platform, true)?.draft)?;
    terminal::clear_progress();
    let (frames, bytes) = (plural(range.count(), "frame"), size(args.output.metadata()?.len()));
    Ok(writeln!(stdout(), "wrote {}: {frames} in {bytes}, with the pictures of frames {range}", args.output.display())?)
}
