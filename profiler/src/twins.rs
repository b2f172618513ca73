//! Is the advice true? Compares what each pass predicts for a bundled scene with what the scene gains when its own
//! source makes the same change. That version of the scene is the pass's twin.

use crate::baseline::Baseline;
use crate::bench::{self, BenchSpec};
use crate::options::ReplayOptions;
use crate::plan::{Case, Plan};
use crate::proof::Proof;
use crate::rewind::loop_in_place;
use crate::rounds::Rounds;
use analyzer::smoothness::Smoothness;
use analyzer::twins::{miss, misses};
use anyhow::{Error, Result};
use reel::FrameRange;
use replayer::Watch;
use std::fmt::Write;
use std::path::Path;
use traces::Scene;

const UPLOADS: &str = "async-upload";
/// The first frames load the scene.
const MEASURED: FrameRange = FrameRange { first: 2, last: 5 };

/// Records so many frames of a scene, or of the twin that is named, into a file.
pub type Record = fn(&Scene, &str, u64, &Path) -> Result<()>;

pub struct Compared {
    pub table: String,
    /// The predictions that are measurably off.
    pub misses: Vec<String>,
}

/// For each round, its p99 over its median.
fn unevenness(rounds: &[Vec<f64>]) -> Vec<Vec<f32>> {
    let figures = rounds.iter().filter_map(|ms| Smoothness::of(ms.iter().copied()));
    figures.map(|round| vec![(round.p99_ms / round.median_ms) as f32]).collect()
}

/// A recording has one thread, so this twin is timed as it runs, in turns with the replays. Its times then include the
/// scene's own work, so what is compared is how even the frames are.
fn smoothness(scene: &Scene, record: Record, file: &Path, count: u32, options: &ReplayOptions) -> Result<Compared> {
    const FRAMES: FrameRange = FrameRange { first: 9, last: 48 };
    const LISTS: [&str; 4] = ["none", "async-upload:mode=multibuffer", "async-upload:mode=pbo", UPLOADS];
    const TWIN: usize = LISTS.len();
    record(scene, "", FRAMES.last + 1, file)?;
    let (reel, range) = options.open(file, Some(FRAMES))?;
    let mut player = options.player(&reel, range, &options.headless(&reel)?);
    let mut baseline = Baseline::play(&mut player)?;
    loop_in_place(&mut player, &baseline.hashes);
    let mut variants = Vec::new();
    for list in LISTS {
        let proof = Proof::find(&mut player, &mut baseline, &list.parse().map_err(Error::msg)?)?;
        proof.tell(&player, options.console);
        variants.push(proof.prepared(&reel)?);
    }
    let mut rounds = Rounds::new("timing".to_owned(), 0..=TWIN, player.progress.clone());
    let mut play = |variant: usize| {
        if variant == TWIN {
            return Ok(traces::time(scene.name, UPLOADS, FRAMES.last as u32)?.split_off(FRAMES.first as usize - 1));
        }
        let mut ms = Vec::new();
        let played = player.play(&mut variants[variant], Watch::default(), |played| {
            ms.push(played.ms);
            Ok(())
        });
        played.map(|()| ms)
    };
    rounds.warm_up(|variant| play(variant).map(drop))?;
    let mut times = [const { Vec::new() }; TWIN + 1];
    for done in 0..count {
        rounds.next(done, count, |variant| play(variant).map(|ms| times[variant].push(ms)))?;
    }
    let mut table = format!("  {:<32}median ms  p99 ms  p99 / median", scene.name);
    for (name, ms) in LISTS.into_iter().chain(["twin"]).zip(&times) {
        let Smoothness { median_ms, p99_ms, .. } = Smoothness::of(ms.concat()).unwrap_or_default();
        write!(table, "\n  {name:<32}{median_ms:>9.2}{p99_ms:>8.2}{:>14.2}", p99_ms / median_ms)?;
    }
    let missed = miss(&unevenness(&times[TWIN - 1]), &unevenness(&times[TWIN]));
    Ok(Compared { table, misses: Vec::from_iter(missed.map(|cause| format!("{UPLOADS}, p99 / median: {cause}"))) })
}

pub fn compare(scene: &Scene, record: Record, rounds: u32, options: &ReplayOptions) -> Result<Compared> {
    let folder = tempfile::tempdir()?;
    if scene.twins == [UPLOADS] {
        return smoothness(scene, record, &folder.path().join(scene.name), rounds, options);
    }
    let trace = |twin: &str, plan: Plan| {
        let file = folder.path().join(if twin.is_empty() { scene.name } else { twin });
        record(scene, twin, MEASURED.last + 1, &file).map(|()| (file, plan))
    };
    let case = |twin: &&str| Ok(Case { name: (*twin).to_owned(), transforms: twin.parse().map_err(Error::msg)? });
    let cases = scene.twins.iter().map(case).collect::<Result<_>>()?;
    let mut traces = vec![trace("", Plan { cases, ..Plan::default() })?];
    for twin in scene.twins {
        traces.push(trace(twin, Plan::default())?);
    }
    let spec = BenchSpec {
        traces,
        frames: Some(MEASURED),
        no_raster: false,
        rounds: Some(rounds),
        options: options.clone(),
        output: folder.path().join("results.json"),
    };
    let results = bench::measure(&spec, &[], None)?;
    Ok(Compared { table: analyzer::table::twins(&results), misses: misses(&results) })
}
