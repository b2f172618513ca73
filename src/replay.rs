//! `glreel replay`

use crate::inputs;
use crate::likeness::{Samples, in_rgb};
use crate::meter::Meter;
use crate::terminal::{self, say, warn};
use crate::timeline::Timeline;
use crate::transforms;
use analyzer::names;
use analyzer::smoothness::{Load, Smoothness};
use analyzer::stats::frame_summary;
use analyzer::text::plural;
use anyhow::{Context, Result, bail, ensure};
use glapi::f;
use output::{Kind, Outputs, Snapshots};
use reel::{Calls, FrameRange, Reel};
use replayer::Transforms;
use replayer::{Platform, Prepared, Shown, Watch};
use serde_json::json;
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::rc::Rc;

/// Replay a trace, timed, in a window or headless
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  glreel replay game.reel --headless --check\n  glreel replay game.reel -t dedup,coalesce,merge --frames 500-559 --loop 10"
)]
pub struct Args {
    file: PathBuf,
    /// Transforms to apply, separated by commas; `glreel transforms` lists them
    #[arg(short, long, value_name = "LIST")]
    transforms: Option<Transforms>,
    /// Only these frames, counted from 0; earlier ones run untimed, for their state
    #[arg(long, value_name = "A-B")]
    frames: Option<FrameRange>,
    /// Play the frames this many times
    #[arg(long = "loop", value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Open no window; the default where there is no display
    #[arg(long)]
    headless: bool,
    /// Fill no pixels, which leaves the cost of calls and geometry
    #[arg(long, conflicts_with_all = ["check", "snapshots"])]
    no_raster: bool,
    /// Write each frame as DIR/000123.png
    #[arg(long, value_name = "DIR")]
    snapshots: Option<PathBuf>,
    /// Compare each frame and each glReadPixels with the recording, and fail on a difference
    #[arg(long)]
    pub check: bool,
    /// Write each frame's time, calls and draws
    #[arg(long, value_name = "FILE.csv")]
    log: Option<PathBuf>,
    /// Write the frames, workers and uploads as trace events, for Perfetto
    #[arg(long, value_name = "FILE.json")]
    timeline: Option<PathBuf>,
    /// Print the summary as one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Tally {
    ms: Vec<f64>,
    calls: u64,
    draws: u64,
    log: String,
    pictures: u64,
    read_backs: u64,
    /// The frames that differ from the recording, once for each round in which they did.
    differing: Vec<u64>,
    meter: Meter,
    timeline: Timeline,
    snapshots: Option<Snapshots>,
}

impl Tally {
    fn take(&mut self, args: &Args, range: FrameRange, round: u32, shown: Shown) -> Result<()> {
        if args.check {
            let picture =
                shown.checksum.map(|recorded| shown.picture.as_ref().is_some_and(|picture| picture.hash() == recorded));
            self.pictures += u64::from(picture.is_some());
            self.read_backs += shown.read_backs.len() as u64;
            if picture == Some(false) || shown.read_backs.iter().any(|(recorded, ours)| recorded != ours) {
                self.differing.push(shown.number);
            }
        }
        if !range.contains(shown.number) {
            return Ok(());
        }
        if let (Some(snapshots), Some(picture)) = (&mut self.snapshots, &shown.picture) {
            snapshots.write(shown.number, &in_rgb(picture).png()?)?;
        }
        self.ms.push(shown.ms);
        self.meter.add(&shown);
        args.timeline.is_some().then(|| self.timeline.add(&shown));
        self.calls += u64::from(shown.calls);
        self.draws += u64::from(shown.draws);
        if args.log.is_some() {
            writeln!(self.log, "{},{:.4},{},{},{round}", shown.number, shown.ms, shown.calls, shown.draws)?;
        }
        Ok(())
    }
}

fn platform(args: &Args, reel: &Reel) -> Result<Rc<Platform>> {
    let has_display =
        ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    if args.headless || !has_display {
        return Platform::headless();
    }
    Platform::windowed(&format!("glreel: {}", analyzer::table::printable(reel.header.program()))).or_else(|cause| {
        warn(format!("replaying headless: {cause:#}"));
        Platform::headless()
    })
}

/// What the program read back after its last frame, with the calls that lead up to it.
fn tail(reel: &Reel) -> Result<Option<Calls>> {
    let Some(calls) = reel.frames_from(reel.index.frames()).next().transpose()? else { return Ok(None) };
    let last = calls.iter().rposition(|call| call.func == f::reelReadBack);
    Ok(last.map(|last| calls.range(0..last + 1).collect()))
}

pub fn run(args: Args) -> Result<()> {
    let (reel, range) = terminal::open(&args.file, args.frames)?;
    let nothing_to_compare = "has nothing to compare: record it again with --checksums";
    let hashes = reel.index.count(f::reelChecksum) + reel.index.count(f::reelReadBack);
    ensure!(!args.check || hashes > 0, "{} {nothing_to_compare}", args.file.display());
    let mut outputs = Outputs::new(args.transforms.iter().flat_map(inputs::of).chain([&*args.file]));
    let snapshots =
        args.snapshots.as_ref().map(|path| outputs.snapshots(path, range.first..=range.last)).transpose()?;
    let log = args.log.as_ref().map(|path| outputs.file(path, Kind::FrameLog)).transpose()?;
    let timeline = args.timeline.as_ref().map(|path| outputs.file(path, Kind::Timeline)).transpose()?;

    let (mut player, driver) = terminal::player(&reel, range, &platform(&args, &reel)?)?;
    let list = args.transforms.as_ref().filter(|list| !list.is_empty());
    let loops = args.rounds > 1 && range.first > 0;
    let (samples, expected) =
        (list.is_some() || loops).then(|| Samples::of(&mut player)).transpose()?.unwrap_or_default();
    let in_place = loops && player.try_looping_in_place(&expected);
    let proof = list.map(|list| transforms::prove(&mut player, list, &expected)).transpose()?;
    let loss = |proof| transforms::loss(&mut player, proof, &samples, &expected);
    let likeness = proof.as_ref().map(loss).transpose()?.flatten();
    likeness.as_ref().inspect(|likeness| say(format!("picture: {likeness}")));
    if args.no_raster {
        player.suppress_raster();
    }

    let tail = if args.check && args.frames.is_none() { tail(&reel)? } else { None };
    let frames = || -> Result<Box<dyn Iterator<Item = Result<Calls>>>> {
        Ok(match &proof {
            Some(proof) => Box::new(proof.frames(&reel)?),
            None => Box::new(reel.frames(range).chain(tail.clone().map(Ok))),
        })
    };
    let watch = Watch {
        pictures: args.check || args.snapshots.is_some(),
        read_backs: args.check,
        uploads: args.timeline.is_some(),
    };
    let mut prepared = if in_place { Prepared::new(frames()?).ok() } else { None };
    let chosen = list.cloned().unwrap_or_default();
    prepared.iter_mut().for_each(|prepared| prepared.transforms = chosen.clone());
    let mut tally = Tally { snapshots, ..Tally::default() };
    for round in 0..args.rounds {
        let each = |shown| tally.take(&args, range, round, shown);
        match &mut prepared {
            Some(prepared) => player.play(prepared, watch, each)?,
            None => player.stream_as(&chosen, "replaying", frames()?, watch, each)?,
        }
    }
    terminal::clear_progress();

    if let Some(snapshots) = tally.snapshots.take() {
        snapshots.finish()?;
    }
    if let Some(log) = log {
        log.write(format!("frame,ms,calls,draws,round\n{}", tally.log))?;
    }
    if let Some(timeline) = timeline {
        timeline.write(std::mem::take(&mut tally.timeline).into_json(reel.header.program()))?;
    }
    tally.differing.sort_unstable();
    tally.differing.dedup();
    let (count, ms) = (tally.ms.len() as f64, frame_summary(&tally.ms).context("no frame was replayed")?);
    let (calls, draws) = (tally.calls as f64 / count, tally.draws as f64 / count);
    let (load, is_projected) = (tally.meter.load(), chosen.parallel.is_some_and(|settings| settings.is_projected));
    load.as_ref().and_then(|load| analyzer::doubts::waits_for_display(&tally.ms, load)).inspect(|text| warn(text));
    if args.json {
        let check = args.check.then(
            || json!({ "pictures": tally.pictures, "read_backs": tally.read_backs, "differing": tally.differing }),
        );
        let outcomes = proof.iter().flat_map(|proof| &proof.report.outcomes);
        let changed = BTreeMap::from_iter(outcomes.map(|(name, outcome)| (name, &outcome.changed)));
        let document = json!({
            "frames": tally.ms.len(), "first_frame": range.first, "last_frame": range.last, "rounds": args.rounds,
            "frame_ms": ms, "calls_per_frame": calls, "draws_per_frame": draws, "no_raster": args.no_raster,
            "renderer": driver.renderer, "check": check, "transforms": list.map(|list| names::list(&list.to_string())),
            "fallen_back": proof.as_ref().map(|proof| &proof.spared), "looped_in_place": in_place,
            "ssim": likeness.map(|likeness| likeness.mean_ssim),
            "smoothness": Smoothness::of(tally.ms.iter().copied()), "load": load, "projected": is_projected,
            "changed": changed,
        });
        writeln!(stdout(), "{document}")?;
    } else {
        let (frames, fps) = (plural(count as u64, "frame"), 1e3 / ms.mean);
        writeln!(
            stdout(),
            "{frames} at {fps:.1} fps: mean {:.3} ms, median {:.3} ms, p99 {:.3} ms; {calls:.0} calls and {draws:.0} draws a frame",
            ms.mean,
            ms.median,
            ms.p99
        )?;
        let projected = is_projected.then(|| "these times are projected, as if each worker had a core".to_owned());
        load.iter().flat_map(Load::details).chain(projected).try_for_each(|line| writeln!(stdout(), "{line}"))?;
    }
    if args.check { verdict(&tally, &reel, &driver, nothing_to_compare) } else { Ok(()) }
}

fn verdict(tally: &Tally, reel: &Reel, driver: &reel::DriverInfo, nothing_to_compare: &str) -> Result<()> {
    ensure!(tally.pictures + tally.read_backs > 0, "that range {nothing_to_compare}");
    if let Some(first) = tally.differing.first() {
        let is_same = |recorded: &reel::DriverInfo| {
            (&recorded.renderer, &recorded.version) == (&driver.renderer, &driver.version)
        };
        let other = reel.index.drivers.last().filter(|_| !reel.index.drivers.iter().any(is_same));
        let hint =
            other.map(|other| format!("; it was recorded on another driver ({}, {})", other.renderer, other.version));
        bail!(
            "the replay differs from the recording in {}, first in frame {first}{}",
            plural(tally.differing.len() as u64, "frame"),
            hint.unwrap_or_default()
        );
    }
    say(format!(
        "check passed: {} and {} are as recorded",
        plural(tally.pictures, "picture"),
        plural(tally.read_backs, "read-back")
    ));
    Ok(())
}
