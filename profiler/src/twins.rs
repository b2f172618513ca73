//! Is the advice true? Compares what each pass predicts for a bundled scene with what the scene gains when its own
//! source makes the same change. That version of the scene is the pass's twin. The scene and its twins run as programs
//! of their own and time themselves, in turns with the replays.

use crate::benchmark::Benchmark;
use crate::options::ReplayOptions;
use crate::rounds::Rounds;
use crate::transforms::Transforms;
use analyzer::results::Mode;
use analyzer::twins::{Measure, Pair};
use anyhow::{Context, Error, Result, bail};
use reel::{FrameRange, Selection};
use replayer::devices;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use tempfile::NamedTempFile;
use traces::Scene;

const UPLOADS: &str = "async-upload";
/// The frames that count. Evenness takes more than speed does, and so do a GPU's quick frames.
const FEW: FrameRange = FrameRange { first: 4, last: 9 };
const MANY: FrameRange = FrameRange { first: 9, last: 48 };
/// The frames before them that are replayed too. As in a program that is running, they fill the driver's queue.
const LEAD: u64 = 2;
/// One process can be twice as fast as the next for all its life, so the programs are started again after so many rounds.
const ROUNDS_A_PROCESS: u32 = 3;

/// Records so many frames of a scene into a file, on the EGL device of an index.
pub type Record = fn(&Scene, usize, u64, &Path) -> Result<()>;

pub struct Compared {
    pub renderer: String,
    pub table: String,
    /// The predictions that are measurably off.
    pub misses: Vec<String>,
}

/// A scene or a twin, waiting for its next lap.
struct Running {
    child: Child,
    answers: BufReader<ChildStdout>,
    /// A stub device has something to say of every process.
    errors: NamedTempFile,
}

impl Running {
    fn start(scene: &Scene, twin: &str, range: FrameRange, device: usize, is_serial: bool) -> Result<Running> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["scene", scene.name, &(range.last + 1).to_string(), "--time"])
            .args(is_serial.then_some("--serial"));
        command.args([format!("--twin={twin}"), format!("--device={device}")]);
        let errors = NamedTempFile::new()?;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.reopen()?).spawn()?;
        Ok(Running { answers: BufReader::new(child.stdout.take().context("the scene has no output")?), child, errors })
    }

    /// The milliseconds of the range's frames.
    fn lap(&mut self, range: FrameRange) -> Result<Vec<f32>> {
        let mut line = String::new();
        // If it has ended, there is no answer either.
        _ = self.child.stdin.as_mut().map(|input| writeln!(input));
        self.answers.read_line(&mut line)?;
        let Ok(ms) = serde_json::from_str::<Vec<f32>>(&line) else {
            bail!("the scene ended without giving its times: {}", std::fs::read_to_string(&self.errors)?.trim());
        };
        Ok(ms.into_iter().skip(range.first as usize).collect())
    }
}

impl Drop for Running {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}

pub fn compare(scene: &Scene, record: Record, count: u32, options: &ReplayOptions) -> Result<Compared> {
    let measure = if scene.twins == [UPLOADS] { Measure::Evenness } else { Measure::Speed };
    // With frames in flight, a stall is spread over its neighbours.
    let options = &ReplayOptions { is_serial: options.is_serial || measure == Measure::Evenness, ..options.clone() };
    let (folder, chosen) = (tempfile::tempdir()?, devices::choose(options.device.as_deref(), &[])?.device);
    let (device, is_slow) = (chosen.index, chosen.is_software && !options.times_on_stub);
    let range = if measure == Measure::Speed && is_slow { FEW } else { MANY };
    let replayed = FrameRange { first: range.first - LEAD, ..range };
    record(scene, device, range.last + 1, &folder.path().join(scene.name))?;
    let (reel, _) = options.open(&folder.path().join(scene.name), Some(Selection::Frames(range)))?;
    // The scenes have page faults only in their first lap, which is the one that was recorded.
    replayer::overrule_page_faults(0);
    let devices = options.devices(&reel)?;
    let renderer = devices.results(&reel, options)?.driver.renderer;
    let timed_device = devices.stub.as_ref().filter(|_| options.times_on_stub).map_or(device, |(_, index)| *index);

    let mut benchmark = Benchmark::new(options.player(&reel, replayed, &devices.main), "")?.with_stub(&devices);
    let lists = scene.twins.iter().map(|twin| twin.parse().map_err(Error::msg)).collect::<Result<Vec<Transforms>>>()?;
    lists.iter().for_each(|list| benchmark.baseline.facts.foresee(list));
    lists.into_iter().try_for_each(|list| benchmark.enter(&list.into()).map(drop))?;
    let twins = Vec::from_iter([""].iter().chain(scene.twins));

    // Each variant is either replayed or run.
    let variants = (0..twins.len()).flat_map(|number| [(number, false), (number, true)]);
    let mut rounds = Rounds::new("timing".to_owned(), variants, benchmark.player.progress.clone());
    let mut replay = |number: usize| {
        let frames = benchmark.play(number, Mode::Whole)?;
        Ok(Vec::from_iter(frames.iter().skip(LEAD as usize).map(|played| played.ms as f32)))
    };
    rounds.warm_up(|(number, runs)| if runs { Ok(()) } else { replay(number).map(drop) })?;
    let (mut programs, mut times) = (Vec::new(), vec![[const { Vec::new() }; 2]; twins.len()]);
    for done in 0..count {
        if done % ROUNDS_A_PROCESS == 0 {
            programs.clear();
            for twin in &twins {
                let mut program = Running::start(scene, twin, range, timed_device, options.is_serial)?;
                program.lap(range)?;
                programs.push(program);
            }
        }
        rounds.next(done, count, |(number, runs)| {
            let ms = if runs { programs[number].lap(range) } else { replay(number) };
            ms.map(|ms| times[number][usize::from(runs)].push(ms))
        })?;
    }
    let pair = |(name, [replayed, run]): (&&str, [Vec<Vec<f32>>; 2])| Pair { name: (*name).to_owned(), replayed, run };
    let pairs = Vec::from_iter([scene.name].iter().chain(scene.twins).zip(times).map(pair));
    Ok(Compared { renderer, table: measure.table(&pairs), misses: measure.misses(&pairs) })
}
