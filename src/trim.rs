//! `glreel trim`

use crate::output::Output;
use crate::terminal::{self, counted, size};
use anyhow::{Result, ensure};
use glapi::f;
use reel::{Calls, FrameRange, Reel, Writer};
use replayer::{Platform, Player};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::rc::Rc;

/// Write a small trace of some frames, with only what they use, after checking its pictures
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel trim game.reel --frames 500-509 -o short.reel")]
pub struct Args {
    file: PathBuf,
    /// The frames to keep, which are counted from 0 again
    #[arg(long, value_name = "A-B")]
    frames: FrameRange,
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

fn write(file: &File, reel: &Reel, range: FrameRange, setup: impl Iterator<Item = Result<Calls>>) -> Result<()> {
    let mut header = reel.header.clone();
    header.history.push(format!("trim --frames {range}"));
    let mut writer = Writer::new(file, &header)?;
    let start = range.first.checked_sub(1).map_or(0, |before| reel.index.nanoseconds[before as usize]);
    for calls in setup.chain(reel.frames(range)) {
        let calls = calls?;
        let mut rebased: Calls = calls.iter().filter(|call| call.func != f::reelSwap).collect();
        for swap in calls.iter().filter(|call| call.func == f::reelSwap) {
            rebased.push_words(f::reelSwap, &[swap.words[0], swap.words[1].saturating_sub(start)]);
        }
        writer.calls(&rebased)?;
    }
    writer.finish(None).map(drop)
}

/// The frames before the range with nothing left out but their ends.
fn everything_before(reel: &Reel, range: FrameRange) -> impl Iterator<Item = Result<Calls>> {
    let is_end = |call: &reel::Call| matches!(call.func, f::reelSwap | f::reelChecksum | f::reelReadBack | f::reelMark);
    reel.frames_from(0)
        .take(range.first as usize)
        .map(move |calls| Ok(calls?.iter().filter(|call| !is_end(call)).collect()))
}

pub fn run(args: Args) -> Result<()> {
    let (reel, range) = terminal::open(&args.file, Some(args.frames))?;
    Output::try_out(&args.output)?;
    let platform = Platform::headless()?;
    let expected =
        terminal::player(&reel, range, &platform)?.0.evidence("replaying as recorded", reel.frames(range))?;
    let shows_the_same = |output: &Output| -> Result<bool> {
        let trimmed = Reel::open(&output.draft())?;
        let all = trimmed.select(None)?;
        let mut player = Player::new(&trimmed, all, platform.clone(), Rc::new(terminal::progress));
        Ok(player.evidence("checking the pictures", trimmed.frames(all)).is_ok_and(|seen| seen == expected))
    };

    // First with no earlier drawing, then with what drew into the textures in use, then with ever more.
    let (mut drawn, mut lead_in, mut tried_all) = (BTreeSet::new(), 1, false);
    let output = loop {
        let output = Output::create(&args.output)?;
        if tried_all {
            output.fill(|file| write(file, &reel, range, everything_before(&reel, range)))?;
            ensure!(
                shows_the_same(&output)?,
                "frames {range} differ from one replay to the next, so a trimmed trace cannot be checked"
            );
            terminal::warn("the pictures came out right only with every earlier call kept");
            break output;
        }
        let progress = |done| terminal::progress("finding what the frames use", done, range.last + 1);
        let setup = optimizer::trim::setup(&reel, range, &drawn, progress)?;
        output.fill(|file| write(file, &reel, range, [Ok(setup.calls)].into_iter()))?;
        if shows_the_same(&output)? {
            break output;
        }
        tried_all = drawn.len() as u64 == range.first;
        drawn.extend(setup.sources.into_iter().chain(range.first.saturating_sub(lead_in)..range.first));
        lead_in *= 4;
    };
    output.commit()?;
    terminal::clear_progress();
    let (frames, bytes) = (counted(range.count(), "frame"), size(args.output.metadata()?.len()));
    Ok(writeln!(stdout(), "wrote {}: {frames} in {bytes}, with the pictures of frames {range}", args.output.display())?)
}
