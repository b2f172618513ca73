//! The plays that tell where a parallel frame's time goes.

use super::Parallel;
use super::sync::Times;
use super::tiles::Borders;
use super::worker::{Level, Shares, Trial};
use crate::played::Watch;
use crate::player::{Player, PreparedFrames};
use crate::schedule::Schedules;
use anyhow::Result;

/// Means over the frames of one play.
#[derive(Clone, Default)]
pub struct Run {
    pub frame_ms: f64,
    pub workers: Vec<Times>,
    /// Those of the middle frame, each with its milliseconds.
    pub tiles: Vec<(Borders, f64)>,
}

/// The plays in the arrays leave the split draws out, make them without pixels, and make them whole.
pub struct Breakdown {
    pub as_timed: Run,
    /// Each worker has the machine to itself.
    pub in_turns: [Run; 3],
    /// One worker does all of it.
    pub solo: [Run; 3],
}

fn run(player: &mut Player, prepared: &mut PreparedFrames, schedules: &Schedules) -> Result<Run> {
    let (mut run, range) = (Run::default(), player.range);
    let part = 1.0 / range.count() as f64;
    player.play_under(schedules, prepared, Watch::default(), |mut played| {
        let shares = played.reports.remove::<Shares>().unwrap_or_default();
        run.frame_ms += part * played.ms;
        run.workers.resize(shares.workers.len(), Times::default());
        for (sum, times) in run.workers.iter_mut().zip(shares.workers) {
            sum.state += part * times.state;
            sum.serial += part * times.serial;
            sum.drawing += part * times.drawing;
            sum.binning += part * times.binning;
            sum.merging += part * times.merging;
            sum.sync += part * times.sync;
        }
        if played.number == range.first.midpoint(range.last) {
            run.tiles = shares.tiles;
        }
        Ok(())
    })?;
    Ok(run)
}

/// `None` for frames with no parallel schedule.
pub fn breakdown(player: &mut Player, prepared: &mut PreparedFrames) -> Result<Option<Breakdown>> {
    let schedules = prepared.schedules.clone();
    let Some(&parallel) = schedules.find::<Parallel>() else { return Ok(None) };
    let as_timed = run(player, prepared, &schedules)?;
    let mut levels = |is_solo: bool| -> Result<[Run; 3]> {
        let mut at = |level| {
            run(player, prepared, &Schedules::only(Parallel { trial: Some(Trial { level, is_solo }), ..parallel }))
        };
        Ok([at(Level::Calls)?, at(Level::Geometry)?, at(Level::Whole)?])
    };
    Ok(Some(Breakdown { as_timed, in_turns: levels(false)?, solo: levels(true)? }))
}
