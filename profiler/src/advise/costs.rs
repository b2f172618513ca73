//! Times the middle frame's draws one by one, and sums them up by program and texture.

use super::budget::Budget;
use super::findings;
use super::trials::{BASELINE, Stretch};
use crate::benchmark::Benchmark;
use crate::inspect::{Dissection, Wanted};
use crate::likeness::in_rgb;
use analyzer::advice::{Costly, Costs, apportion};
use analyzer::inspection::{Command, Inspection};
use analyzer::results::Mode;
use analyzer::stats::median;
use anyhow::{Context, Result};
use optimizer::DrawId;
use optimizer::survey::{Item, Survey};
use reel::Reel;
use replayer::dissect;
use std::collections::BTreeMap;
use std::time::Duration;

/// A median takes three, after one that warms up. More follow while they take under this share of the time left.
const RUNS: std::ops::RangeInclusive<usize> = 4..=10;
const SHARE: f64 = 0.04;
/// About what waiting for the driver costs.
const SECONDS_A_PIECE: f64 = 1e-4;
const DRAWS: usize = 20;
const OBJECTS: usize = 10;

fn costly(name: String, about: String, items: &[&Item], ms: f64) -> Costly {
    let draws = Vec::from_iter(items.iter().copied().filter(|item| item.is_draw));
    Costly {
        name,
        about,
        callers: findings::callers(&draws),
        ms,
        draws: draws.len() as u64,
        triangles: findings::triangles(&draws).filter(|_| !draws.is_empty()),
        fragments: draws.iter().map(|draw| draw.samples).sum::<Option<u64>>().filter(|_| !draws.is_empty()),
        tiles: findings::tiles(&draws),
        picture: None,
    }
}

/// The most costly groups of draws that share one of their `keys`.
fn by(timed: &[(&Item, f64)], keys: fn(&Item) -> &[u32], name: impl Fn(u32) -> String) -> Vec<(u32, Costly)> {
    let mut groups = BTreeMap::<u32, (Vec<&Item>, f64)>::new();
    for (&key, &(draw, ms)) in
        timed.iter().filter(|(item, _)| item.is_draw).flat_map(|pair| keys(pair.0).iter().map(move |key| (key, pair)))
    {
        let group = groups.entry(key).or_default();
        group.0.push(draw);
        group.1 += ms;
    }
    let mut rows = Vec::from_iter(
        groups.into_iter().map(|(key, (draws, ms))| (key, costly(name(key), String::new(), &draws, ms))),
    );
    rows.sort_by(|a, b| b.1.ms.total_cmp(&a.1.ms));
    rows.truncate(OBJECTS);
    rows
}

/// Takes the middle frame apart for the report's second page, and gives the survey's draws what the driver says of them: their
/// fragments, and which textures the compiled shader samples.
pub fn inspect(recording: &Reel, stretch: &mut Stretch, survey: &mut Survey, budget: &Budget) -> Result<Inspection> {
    let (offset, pictures) =
        (stretch.offset, Some(Duration::from_secs_f64(SHARE * budget.seconds().min(budget.left().max(0.0) * 4.0))));
    let Benchmark { player, entries, .. } = stretch.bench();
    let dissection = Dissection::new(player, &entries[BASELINE].prepared, Wanted { pictures, call: None })?;
    let inspection = dissection.finish_quickly(recording, player, offset)?;
    for draws in survey.items.chunk_by_mut(|a, b| a.id.call == b.id.call) {
        let found = inspection.commands.binary_search_by_key(&draws[0].id.call, |command| command.call);
        // The draws of one display list are not told apart there.
        if let (Ok(place), [draw @ Item { is_draw: true, .. }]) = (found, draws) {
            let Command { fragments, textures, .. } = &inspection.commands[place];
            draw.samples = fragments.or(draw.samples);
            draw.textures.retain(|name| textures.contains(name));
            draw.textures.extend(Vec::from_iter(textures.iter().filter(|name| !draw.textures.contains(name))));
        }
    }
    Ok(inspection)
}

/// Whether the fewest runs fit into a third of the time left, where a play of the stretch takes so many seconds.
pub fn is_affordable(survey: &Survey, play: f64, budget: &Budget) -> bool {
    (*RUNS.start() + 1) as f64 * (2.0 * play + SECONDS_A_PIECE * survey.items.len() as f64) < budget.left() / 3.0
}

/// Each draw's share of the frame's time.
pub type Shares = BTreeMap<DrawId, f64>;

/// The baseline has just been timed with raster.
pub fn measure(stretch: &mut Stretch, survey: &Survey, budget: &Budget) -> Result<(Costs, Shares)> {
    let range = stretch.benchmark.player.range;
    let frame = stretch.offset + range.middle();
    let rounds =
        stretch.benchmark.trace.variants[BASELINE].timing(Mode::Whole).into_iter().flat_map(|timing| &timing.rounds);
    let frame_ms = Vec::from_iter(rounds.map(|round| f64::from(round[(range.middle() - range.first) as usize])));
    let frame_ms = median(&frame_ms).context("the frame was not timed")?;

    // The draws of one display list cannot be timed apart.
    let pieces = Vec::from_iter(survey.items.chunk_by(|a, b| a.end >= b.end).map(Vec::from_iter));
    let ends = Vec::from_iter(pieces.iter().map(|items| items[0].end));
    let Benchmark { player, entries, .. } = stretch.bench();
    let (baseline, mut runs, until) = (&entries[BASELINE].prepared, Vec::new(), budget.spent() + SHARE * budget.left());
    while runs.len() < *RUNS.start() || runs.len() < *RUNS.end() && budget.spent() < until {
        (player.progress)("timing each draw", runs.len() as u64, *RUNS.end() as u64);
        runs.push(dissect::time_pieces(player, baseline, |frame| if frame == range.middle() { &ends } else { &[] })?);
    }
    let fills =
        Vec::from_iter(pieces.iter().map(|items| items.iter().any(|item| item.is_draw && item.samples != Some(0))));
    let (ms, pieces_ms) = apportion(&runs[1..], &fills, frame_ms);

    let mut draws = Vec::from_iter(pieces.iter().zip(&ms));
    draws.sort_by(|a, b| b.1.total_cmp(a.1));
    let draw = |(items, &ms): (&Vec<&Item>, &f64)| {
        let about = findings::material(survey, &Vec::from_iter(items.iter().copied().filter(|item| item.is_draw)));
        costly(format!("{}, call {}", items[0].function, items[0].id.call), about, items, ms)
    };
    let evenly =
        pieces.iter().zip(&ms).flat_map(|(items, ms)| items.iter().map(move |&item| (item, ms / items.len() as f64)));
    let timed = Vec::from_iter(evenly);
    let programs = by(&timed, |draw| std::slice::from_ref(&draw.program), |name| findings::program(survey, name));
    let (names, mut textures): (Vec<_>, Vec<_>) =
        by(&timed, |draw| &draw.textures, |name| findings::texture(survey, name)).into_iter().unzip();
    for (texture, picture) in textures.iter_mut().zip(dissect::textures(player, baseline, &names)?) {
        texture.about =
            picture.as_ref().map(|picture| format!("{}×{}", picture.width, picture.height)).unwrap_or_default();
        texture.picture = picture.as_ref().map(in_rgb);
    }
    let costs = Costs {
        frame,
        frame_ms,
        pieces_ms,
        draws: draws.into_iter().take(DRAWS).map(draw).collect(),
        programs: programs.into_iter().map(|(_, costly)| costly).collect(),
        textures,
    };
    Ok((costs, timed.iter().filter(|(item, _)| item.is_draw).map(|(draw, ms)| (draw.id, ms / frame_ms)).collect()))
}
