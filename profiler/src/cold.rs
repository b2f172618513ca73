//! Measures what compiling costs during play on a first run, when the driver's shader cache is still empty.
//!
//! A driver decides on its cache as it is loaded, so this takes a process of its own. That replays the recording without
//! its drawing, but for each draw that is the first of its kind. Such a draw is made twice, and the difference is the compiler's.

use crate::first_uses::{FirstUse, FirstUses, Program, linked, program_name};
use crate::options::ReplayOptions;
use analyzer::advice::WarmUp;
use anyhow::{Context, Result, bail, ensure};
use glapi::{Effect, f};
use reel::{Call, Calls, FrameRange, Reel};
use replayer::dissect::PiecewiseReplay;
use std::collections::{BTreeSet, HashSet};
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The hidden subcommand that calls [`serve`].
pub const COMMAND: &str = "cold";
/// Mesa's switch, and NVIDIA's.
const NO_CACHE: [(&str, &str); 2] = [("MESA_SHADER_CACHE_DISABLE", "true"), ("__GL_SHADER_DISK_CACHE", "0")];
/// A program that takes less in one frame makes no hitch.
const LEAST_MS: f64 = 4.0;
/// The most that it takes of the time that `advise` has.
const BUDGET_SHARE: f64 = 0.1;

/// The frames of play but for the first of each stretch, whose compiling is a part of loading.
fn frames_in_play(reel: &Reel) -> BTreeSet<u64> {
    reel.index.frames_of_play().windows(2).filter(|two| two[0] + 1 == two[1]).map(|two| two[1]).collect()
}

/// The programs that are linked or used in a new way in these frames, and the last frame in which that happens.
fn suspects(reel: &Reel, frames: &BTreeSet<u64>) -> Result<(HashSet<Program>, Option<u64>)> {
    let (mut uses, mut programs, mut last) = (FirstUses::default(), HashSet::new(), None);
    for (frame, calls) in (0..=frames.last().copied().unwrap_or(0)).zip(reel.frames_from(0)) {
        for call in calls?.iter() {
            let program = uses.follow(call).map(|first| first.program);
            let program = program.or(linked(call).map(|name| (uses.model.group(), name)));
            if let Some(program) = program.filter(|_| frames.contains(&frame)) {
                programs.insert(program);
                last = Some(frame);
            }
        }
    }
    Ok((programs, last))
}

/// Whether the call only makes or reads pixels.
fn is_needless(call: Call) -> bool {
    matches!(call.func.effect, Effect::Clear | Effect::ReadBack)
        || matches!(call.func.canonical, f::glBlitFramebuffer | f::reelReadBack | f::reelLoading)
}

struct ColdReplay {
    replay: PiecewiseReplay,
    uses: FirstUses,
    suspects: HashSet<Program>,
    /// Calls that have not been played yet.
    pending: Calls,
    /// What the shaders since the last link took.
    compile_ms: f64,
}

impl ColdReplay {
    /// Plays the pending calls, and then times `calls`.
    fn time(&mut self, frame: u64, calls: &Calls) -> Result<f64> {
        let pending = std::mem::take(&mut self.pending);
        if !pending.is_empty() {
            self.replay.play(frame, &pending)?;
        }
        self.replay.play(frame, calls)
    }

    /// Returns what each program cost in the frame.
    fn frame(&mut self, frame: u64, calls: &Calls) -> Result<Vec<WarmUp>> {
        let (mut costs, mut calls) = (Vec::<WarmUp>::new(), calls.iter());
        let mut charge = |name: u32, is_linked: bool, state: Vec<String>, cold_ms: f64| {
            let program = program_name(name);
            match costs.iter_mut().find(|cost| cost.program == program) {
                Some(cost) => (cost.cold_ms, cost.is_linked) = (cost.cold_ms + cold_ms, cost.is_linked || is_linked),
                None => costs.push(WarmUp { program, frame, cold_ms, is_linked, state }),
            }
        };
        while let Some(call) = calls.next() {
            let (is_draw, first) = (self.uses.is_draw(call), self.uses.follow(call));
            let own = || Calls::from_iter([call]);
            if is_draw {
                let mut draw = own();
                while call.func == f::glBegin
                    && draw.get(draw.len() - 1).func != f::glEnd
                    && let Some(next) = calls.next()
                {
                    draw.extend([next]);
                }
                if let Some(FirstUse { program, state }) = first.filter(|first| self.suspects.contains(&first.program))
                {
                    let ms = self.time(frame, &draw)? - self.time(frame, &draw)?;
                    charge(program.1, false, state, ms.max(0.0));
                }
            } else if call.func.canonical == f::glCompileShader {
                self.compile_ms += self.time(frame, &own())?;
            } else if let Some(name) = linked(call) {
                let ms = self.time(frame, &own())? + std::mem::take(&mut self.compile_ms);
                charge(name, true, Vec::new(), ms);
            } else if !is_needless(call) {
                self.pending.extend([call]);
            }
        }
        self.replay.play(frame, &std::mem::take(&mut self.pending))?;
        self.compile_ms = 0.0;
        Ok(costs)
    }
}

/// The child's side: prints a line of JSON for each program to warm up. It ends early if its input closes.
pub fn serve(file: &Path, options: &ReplayOptions) -> Result<()> {
    let reel = Reel::open(file)?;
    let frames = frames_in_play(&reel);
    let (suspects, Some(last)) = suspects(&reel, &frames)? else { return Ok(()) };
    let range = FrameRange { first: 0, last };
    let replay = PiecewiseReplay::new(&options.player(&reel, range, &options.headless(&reel)?))?;
    std::thread::spawn(|| {
        _ = std::io::stdin().read(&mut [0]);
        std::process::exit(1)
    });
    let mut cold =
        ColdReplay { replay, uses: FirstUses::default(), suspects, pending: Calls::default(), compile_ms: 0.0 };
    for (frame, calls) in range.iter().zip(reel.frames(range)) {
        for cost in
            cold.frame(frame, &calls?)?.iter().filter(|cost| frames.contains(&frame) && cost.cold_ms >= LEAST_MS)
        {
            writeln!(std::io::stdout(), "{}", serde_json::to_string(cost)?)?;
        }
    }
    Ok(())
}

fn run(reel: &Reel, options: &ReplayOptions, limit: Duration, output: &std::fs::File) -> Result<()> {
    let mut command = Command::new("/proc/self/exe");
    command
        .arg(COMMAND)
        .args(options.device.iter().map(|device| format!("--device={device}")))
        .arg("--")
        .arg(&reel.path);
    command.envs(NO_CACHE).stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(Stdio::null());
    let (start, mut child) = (Instant::now(), command.spawn().context("its process did not start")?);
    while start.elapsed() < limit {
        (options.console.progress)(
            "compiling without the shader cache",
            start.elapsed().as_secs(),
            limit.as_secs() + 1,
        );
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "its replay ended with {status}");
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait())?;
    bail!("it needs more time, which a larger --budget gives")
}

/// The most costly first, and a warning if the list may lack some.
pub fn programs_to_warm_up(
    reel: &Reel,
    options: &ReplayOptions,
    budget_seconds: f64,
) -> Result<(Vec<WarmUp>, Option<String>)> {
    let limit = Duration::from_secs_f64(BUDGET_SHARE * budget_seconds);
    let (mut output, mut lines) = (tempfile::tempfile()?, String::new());
    let failure = run(reel, options, limit, &output).err();
    output.rewind()?;
    output.read_to_string(&mut lines)?;
    let mut programs = Vec::from_iter(lines.lines().filter_map(|line| serde_json::from_str::<WarmUp>(line).ok()));
    programs.sort_by(|a, b| b.cold_ms.total_cmp(&a.cold_ms));
    Ok((programs, failure.map(|cause| format!("the search for programs to warm up did not reach the end: {cause:#}"))))
}
