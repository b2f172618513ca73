//! Times a frame three ways: whole, with a wait after each pass, and with a wait after each command.
//!
//! A wait costs time, and ends the overlap of the driver's threads. So a pass has the time that it measured with one wait,
//! and its commands only share that out.

use analyzer::advice::apportion;
use analyzer::inspection::Inspection;
use analyzer::stats::median;
use anyhow::Result;
use optimizer::outline::Outline;
use replayer::{Player, PreparedFrames, Watch, dissect};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// After the fewest runs, more follow until this much time has gone.
const PASS_RUNS: (RangeInclusive<usize>, Duration) = (3..=25, Duration::from_secs(4));
const COMMAND_RUNS: (RangeInclusive<usize>, Duration) = (3..=9, Duration::from_secs(2));

fn repeat<Run>(
    (counts, time): (RangeInclusive<usize>, Duration),
    mut run: impl FnMut(u64) -> Result<Run>,
) -> Result<Vec<Run>> {
    let (start, mut runs) = (Instant::now(), Vec::new());
    while runs.len() < *counts.start() || runs.len() < *counts.end() && start.elapsed() < time {
        runs.push(run(runs.len() as u64)?);
    }
    Ok(runs)
}

pub fn measure(
    player: &mut Player,
    frames: &mut PreparedFrames,
    outline: &Outline,
    inspection: &mut Inspection,
) -> Result<()> {
    player.is_serial = true;
    let mut whole = |player: &mut Player| {
        let mut ms = 0.0;
        player.play(frames, Watch::default(), |played| {
            ms = played.ms;
            Ok(())
        })?;
        anyhow::Ok(ms)
    };
    (0..PreparedFrames::CHECKED_RUNS).try_for_each(|_| whole(player).map(drop))?;
    let pieces = PreparedFrames::new(player.reel.frames(player.range))?;

    // An operation may lie in the middle of a pass.
    let stretches = Vec::from_iter(outline.commands.chunk_by(|a, b| a.node == b.node).filter_map(<[_]>::last));
    let ends = Vec::from_iter(stretches.iter().map(|last| last.calls.end));
    let (frame_ms, by_stretch): (Vec<_>, Vec<_>) = repeat(PASS_RUNS, |done| {
        (player.progress)("timing each pass", done, *PASS_RUNS.0.end() as u64);
        Ok((whole(player)?, dissect::time_pieces(player, &pieces, |_| &ends)?))
    })?
    .into_iter()
    .unzip();
    inspection.frame_ms = median(&frame_ms);

    let ends = Vec::from_iter(outline.commands.iter().map(|command| command.calls.end));
    let by_command = repeat(COMMAND_RUNS, |done| {
        (player.progress)("timing each draw", done, *COMMAND_RUNS.0.end() as u64);
        dissect::time_pieces(player, &pieces, |_| &ends)
    })?;
    for pass in inspection.passes.iter_mut().chain(&mut inspection.operations) {
        let own = |run: &Vec<f64>| {
            run.iter().zip(&stretches).filter(|(_, last)| last.node == pass.node).map(|(ms, _)| ms).sum()
        };
        pass.ms = median(&Vec::from_iter(by_stretch.iter().map(own)));
        let places = Vec::from_iter((0..ends.len()).filter(|&place| outline.commands[place].node == pass.node));
        let runs = Vec::from_iter(by_command.iter().map(|run| places.iter().map(|&place| run[place]).collect()));
        let fills = Vec::from_iter(places.iter().map(|&place| inspection.commands[place].fragments != Some(0)));
        for (&place, ms) in places.iter().zip(apportion(&runs, &fills, pass.ms.unwrap_or(0.0)).0) {
            inspection.commands[place].ms = Some(ms);
        }
    }
    Ok(())
}
