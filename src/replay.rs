//! `glreel replay`

use crate::device::TimingArgs;
use crate::terminal::{self, say, warn};
use analyzer::names;
use analyzer::results::Compared;
use analyzer::smoothness::{Load, Smoothness};
use analyzer::stats::frame_summary;
use analyzer::table::printable;
use analyzer::text::{counts, plural};
use anyhow::{Context, Result, bail, ensure};
use glapi::f;
use output::{Kind, Outputs, Snapshots};
use profiler::baseline::{self, Baseline};
use profiler::{
    Meter, Proof, ReplayOptions, Replayed, Timeline, Transforms, in_recording, in_rgb, loop_in_place, require_drawing,
    shader_statistics,
};
use reel::{Calls, FrameRange, Reel, Selection};
use replayer::{Platform, PlayedFrame, PreparedFrames, Watch};
use serde_json::json;
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::rc::Rc;
use transform::PictureClass;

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
    /// Only these frames, counted from 0, or times such as 10s-20s; earlier ones run untimed, for their state
    #[arg(long, value_name = "A-B")]
    frames: Option<Selection>,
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
    #[arg(long, value_name = "DIR", conflicts_with = "gpu")]
    snapshots: Option<PathBuf>,
    /// Compare all that the recording has, checksums on any driver, and fail if it has nothing
    #[arg(long, conflicts_with_all = ["no_compare", "gpu"])]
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
    #[command(flatten)]
    pub device: TimingArgs,
}

#[derive(Default)]
struct Tally {
    ms: Vec<f64>,
    /// That of the last frame.
    overhang_ms: f64,
    calls: u64,
    draws: u64,
    log: String,
    meter: Meter,
    timeline: Timeline,
    snapshots: Option<Snapshots>,
    snapshot_count: u64,
}

impl Tally {
    fn take(&mut self, args: &Args, range: FrameRange, round: u32, mut played: PlayedFrame) -> Result<()> {
        if !range.contains(played.number) {
            return Ok(());
        }
        if let (Some(snapshots), Some(picture)) = (&mut self.snapshots, &played.picture) {
            snapshots.write(played.number, &in_rgb(picture).png()?)?;
            self.snapshot_count += 1;
        }
        played.ms += std::mem::replace(&mut self.overhang_ms, played.overhang_ms);
        self.ms.push(played.ms);
        self.meter.add(&played);
        if args.timeline.is_some() {
            self.timeline.add(&played);
        }
        self.calls += u64::from(played.calls);
        self.draws += u64::from(played.draws);
        if args.log.is_some() {
            writeln!(self.log, "{},{:.4},{},{},{round}", played.number, played.ms, played.calls, played.draws)?;
        }
        Ok(())
    }
}

/// The device to replay on, and the stub that takes over for the times once it has proven the pictures of `-t`.
fn platforms(args: &Args, options: &ReplayOptions, reel: &Reel) -> Result<(Rc<Platform>, Option<Rc<Platform>>)> {
    let has_display =
        ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    if has_display && !args.headless && !options.times_on_stub {
        return Ok((options.windowed(reel)?, None));
    }
    let devices = options.devices(reel)?;
    Ok(match devices.timing_stub().cloned() {
        Some(stub) if args.transforms.as_ref().is_none_or(Transforms::is_empty) => (stub, None),
        stub => (devices.main, stub),
    })
}

/// The error of `--check` on frames of which the recording has nothing.
fn nothing_to_compare(reel: &Reel) -> String {
    let name = reel.path.display();
    if reel.index.surfaces.is_empty() {
        format!(
            "{name} has nothing to compare: the program showed no picture, and nothing that it read back is in the trace"
        )
    } else if reel.header.checksums || reel.index.count(f::reelChecksum) > 0 {
        format!("{name} has nothing to compare in these frames: the program showed no picture that could be read")
    } else {
        format!("{name} has nothing to compare in these frames: record it again with --checksums")
    }
}

pub fn run(args: Args) -> Result<()> {
    let options = args.device.options();
    let (reel, range) = options.open(&args.file, args.frames)?;
    let mut outputs = Outputs::new(args.transforms.iter().flat_map(Transforms::files).chain([&*args.file]));
    let snapshots =
        args.snapshots.as_ref().map(|path| outputs.snapshots(path, range.first..=range.last)).transpose()?;
    let log = args.log.as_ref().map(|path| outputs.file(path, Kind::FrameLog)).transpose()?;
    let timeline = args.timeline.as_ref().map(|path| outputs.file(path, Kind::Timeline)).transpose()?;

    let (platform, stub) = platforms(&args, &options, &reel)?;
    let mut driver = options.driver(&reel, &platform)?;
    if args.check || args.snapshots.is_some() {
        require_drawing(&platform, "give pictures")?;
    }
    let mut player = options.player(&reel, range, &platform);
    let shaders = options.times_on_stub.then(|| shader_statistics(&player, stub.as_ref().unwrap_or(&platform)));
    let shaders = shaders.transpose()?.unwrap_or_default();
    let list = args.transforms.as_ref().filter(|list| !list.is_empty());
    let loops = args.rounds > 1 && range.first > 0;
    // A plain replay is compared with the recording as it goes. Any other needs a play of the recorded frames first.
    let first_play = (list.is_some() || loops || args.no_raster).then(|| Baseline::play(&mut player)).transpose()?;
    let mut comparison = match &first_play {
        _ if args.check => Some(baseline::exact_comparison(&player)?),
        None => baseline::comparison(&player)?,
        Some(_) => None,
    };
    let compared = first_play.as_ref().map(|baseline| baseline.compared.clone());
    let mut baseline = first_play.unwrap_or_default();
    let in_place = loops && loop_in_place(&mut player, &mut baseline);
    let mut proof = list.map(|list| Proof::find(&mut player, &mut baseline, list)).transpose()?;
    let mut likeness = None;
    if let Some(proof) = &mut proof {
        if let Some(stub) = &stub {
            proof.take_refusals(&mut player.on(stub));
        }
        proof.tell(&player, options.console);
        if proof.transforms.class() == PictureClass::Lossy {
            likeness = proof.likeness(&mut player, &mut baseline)?;
            likeness.iter().for_each(|likeness| say(format!("picture: {likeness}")));
        }
    }
    let mut proven_on = None;
    if let Some(stub) = &stub {
        proven_on = Some(std::mem::replace(&mut driver, options.driver(&reel, stub)?).renderer);
        player = player.on(stub);
    }
    if args.no_raster {
        player.suppress_raster();
    }

    let tail = if args.check && args.frames.is_none() { replayer::tail(&reel)? } else { None };
    let frames = || -> Result<Box<dyn Iterator<Item = Result<Calls>>>> {
        Ok(match &proof {
            Some(proof) => Box::new(proof.frames(&reel)?),
            None => Box::new(reel.frames(range).chain(tail.clone().map(Ok))),
        })
    };
    let watch = Watch {
        pictures: args.check || args.snapshots.is_some(),
        recorded_pictures: comparison.is_some(),
        read_backs: args.check,
        uploads: args.timeline.is_some(),
        later_frames: false,
    };
    let mut prepared = if in_place { PreparedFrames::new(frames()?).ok() } else { None };
    let schedules = list.map(|list| list.schedules.clone()).unwrap_or_default();
    prepared.iter_mut().for_each(|prepared| prepared.schedules = schedules.clone());
    let mut tally = Tally { snapshots, ..Tally::default() };
    // The runs that check the calls are not timed, unless a schedule has to see every frame.
    if let Some(prepared) = prepared.as_mut().filter(|_| schedules.are_plain()) {
        (0..PreparedFrames::CHECKED_RUNS).try_for_each(|_| player.play(prepared, Watch::default(), |_| Ok(())))?;
    }
    for round in 0..args.rounds {
        if !in_place && schedules.are_plain() && !watch.pictures {
            player.rehearse(&schedules, frames)?;
        }
        let each = |played: PlayedFrame| {
            comparison.iter_mut().try_for_each(|comparison| comparison.take(&played, args.check))?;
            tally.take(&args, range, round, played)
        };
        match &mut prepared {
            Some(prepared) => player.play(prepared, watch, each)?,
            None => player.stream_under(&schedules, "replaying", frames()?, watch, each)?,
        }
    }
    terminal::clear_progress();

    if let Some(snapshots) = tally.snapshots.take() {
        ensure!(tally.snapshot_count > 0, "frames {range} show no picture, so there is nothing for --snapshots");
        snapshots.finish()?;
    }
    let check = comparison.as_ref().filter(|_| args.check).map(|comparison| {
        let (checked, differing) = (comparison.checked, Vec::from_iter(comparison.differing.keys()));
        json!({ "pictures": checked.checksums, "read_backs": checked.read_backs, "differing": differing })
    });
    let compared = match compared.filter(|_| !args.check) {
        Some(compared) => compared,
        None => baseline::conclude(&mut player, comparison).inspect_err(|_| {
            // The frames that differ are still a result, where the times are none.
            if args.json && args.check {
                _ = writeln!(stdout(), "{}", json!({ "check": check }));
            }
        })?,
    };
    if let Some(refused) = player.refused_program().filter(|_| stub.is_some()) {
        bail!("on the stub device, {refused}");
    }
    ensure!(!args.check || !compared.is_nothing(), "{}", nothing_to_compare(&reel));
    if let Some(log) = log {
        log.write(format!("frame,ms,calls,draws,round\n{}", tally.log))?;
    }
    if let Some(timeline) = timeline {
        timeline.write(std::mem::take(&mut tally.timeline).into_json(&format!(
            "{} on {}",
            reel.header.program(),
            driver.renderer
        )))?;
    }
    let (count, ms) = (tally.ms.len() as f64, frame_summary(&tally.ms).context("no frame was replayed")?);
    let (calls, draws) = (tally.calls as f64 / count, tally.draws as f64 / count);
    let (load, is_projected) = (tally.meter.load(), schedules.is_projected());
    if let Some(text) = load.as_ref().and_then(|load| analyzer::doubts::waits_for_display(&tally.ms, load)) {
        warn(text);
    }
    let ([cpu_ms, gpu_ms], draws_pixels) = (tally.meter.cpu_and_gpu(), player.platform.draws());
    let rounds = Vec::from_iter(
        tally.ms.chunks(range.count() as usize).map(|ms| Vec::from_iter(ms.iter().map(|&ms| ms as f32))),
    );
    let replayed = Replayed {
        range,
        rounds: &rounds,
        cpu_ms: cpu_ms.map_or(0.0, |cpu| cpu.median),
        renderer: &driver.renderer,
        is_serial: options.is_serial,
    };
    let recorded = (list.is_none() && !args.no_raster).then(|| in_recording(&reel, replayed)).flatten();
    if args.json {
        let outcomes = proof.iter().flat_map(|proof| &proof.report.outcomes);
        let changed = BTreeMap::from_iter(outcomes.map(|(name, outcome)| (name, &outcome.changed)));
        let document = json!({
            "frames": tally.ms.len(), "first_frame": range.first, "last_frame": range.last, "rounds": args.rounds,
            "frame_ms": ms, "calls_per_frame": calls, "draws_per_frame": draws, "no_raster": args.no_raster,
            "renderer": driver.renderer, "device_draws": draws_pixels, "compared": compared, "check": check,
            "did_nothing": BTreeMap::from_iter(proof.iter().flat_map(|proof| proof.report.idle())),
            "transforms": list.map(|list| names::list(&list.to_string())),
            "fallen_back": proof.as_ref().map(|proof| &proof.spared), "looped_in_place": in_place,
            "ssim": likeness.map(|likeness| likeness.mean_ssim),
            "smoothness": Smoothness::of(tally.ms.iter().copied()), "load": load, "projected": is_projected,
            "waits": Vec::from_iter(proof.iter().flat_map(Proof::waits).map(|waits| waits.to_json())), "changed": changed, "cpu_ms": cpu_ms, "gpu_ms": gpu_ms, "serial": options.is_serial,
            "in_recording": recorded, "proven_on": proven_on, "shaders": shaders,
        });
        writeln!(stdout(), "{}", analyzer::text::printable_json(&document)?)?;
    } else {
        let has_rate = draws_pixels && recorded.as_ref().is_none_or(|recorded| recorded.is_accounted_for);
        let rate = if has_rate { format!(" at {:.1} fps", 1e3 / ms.mean) } else { String::new() };
        let frames = plural(count as u64, "frame");
        writeln!(
            stdout(),
            "{frames}{rate}: mean {:.3} ms, median {:.3} ms, p99 {:.3} ms; {calls:.0} calls and {draws:.0} draws a frame",
            ms.mean,
            ms.median,
            ms.p99
        )?;
        let blind = if draws_pixels { "" } else { ", which draws nothing" };
        let proof = proven_on.map_or(String::new(), |device| format!("pictures proven on {device}, "));
        writeln!(stdout(), "{}", printable(&format!("on {}{blind}; {proof}{compared}", driver.renderer)))?;
        let [cpu, gpu] = [cpu_ms, gpu_ms].map(|ms| ms.map_or("unknown".to_owned(), |ms| format!("{:.3} ms", ms.mean)));
        writeln!(stdout(), "CPU time of submitting: {cpu}; GPU time: {gpu}")?;
        let lines = recorded
            .map(|recorded| printable(&recorded.to_string()))
            .into_iter()
            .chain(analyzer::shaders::lines(&shaders));
        lines.into_iter().try_for_each(|line| writeln!(stdout(), "{line}"))?;
        let projected = is_projected.then(|| "these times are projected, as if each worker had a core".to_owned());
        load.iter().flat_map(Load::details).chain(projected).try_for_each(|line| writeln!(stdout(), "{line}"))?;
    }
    if args.check {
        let Compared { checksums, thumbnails, read_backs, .. } = compared;
        let agreed = counts(&[(checksums, "picture"), (thumbnails, "thumbnail"), (read_backs, "read-back")]);
        say(format!("check passed: {} as recorded", agreed.unwrap_or_default()));
    }
    Ok(())
}
