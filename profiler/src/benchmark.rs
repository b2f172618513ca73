//! The variants of one trace. They share one replay, so that they draw to the same surface with the same objects.

use crate::baseline::Baseline;
use crate::in_recording::{Replayed, in_recording};
use crate::meter::{self, Meter};
use crate::options::Devices;
use crate::plan::Case;
use crate::proof::Proof;
use crate::rewind::loop_in_place;
use analyzer::names;
use analyzer::results::{Cost, Mode, Overdraw, PassOutcome, PictureCheck, Trace, Variant};
use anyhow::{Context, Result, anyhow};
use reel::{FrameRange, Reel};
use replayer::watchdog::trying;
use replayer::{PlayedFrame, Player, PreparedFrames, Watch};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use transform::PictureClass;

/// In a play this short, the caches that the variant before it has left cold would count. So it follows an untimed one.
const QUICK: Duration = Duration::from_millis(15);
const NOISE: &str =
    "the program's own pictures differ by up to 2/255 from run to run, so that much counts as the same picture";

pub struct Entry {
    pub prepared: PreparedFrames,
    /// `None` for frames as they were recorded.
    pub proof: Option<Proof>,
    /// For the rounds that are being timed.
    meter: Meter,
    /// Whether its last play took less than [`QUICK`].
    is_quick: bool,
    /// Its list as it was asked for; empty if nothing can be measured without it.
    task: String,
}

pub struct Benchmark<'a> {
    /// Compares the pictures, and times what `stub` does not.
    pub player: Player<'a>,
    /// On a stub device: it times [`Mode::Stub`], or with `times_on_stub` every mode.
    stub: Option<Player<'a>>,
    times_on_stub: bool,
    /// One for each variant of `trace`, the baseline first.
    pub entries: Vec<Entry>,
    pub trace: Trace,
    pub baseline: Baseline,
}

fn proven_variant(proof: &Proof, frames: u64, is_compared: bool) -> Variant {
    let owned = |counts: &BTreeMap<&str, u64>| counts.iter().map(|(&what, &count)| (what.to_owned(), count)).collect();
    let passes = proof.report.outcomes.iter().map(|(name, outcome)| PassOutcome {
        name: (*name).to_owned(),
        changed: owned(&outcome.changed),
        left: owned(&outcome.left),
        figures: outcome.figures().map(|(figure, values)| (figure.to_owned(), values)).collect(),
    });
    Variant {
        did_nothing: proof.report.is_idle().then(|| proof.idle().join("; ")),
        picture: Some(PictureCheck {
            class: if is_compared { proof.transforms.class().to_string() } else { "not compared".to_owned() },
            frames: if is_compared { frames } else { 0 },
            fallen_back: proof.spared.iter().copied().collect(),
        }),
        passes: passes.collect(),
        cost: Some(Cost {
            optimise_ms_per_frame: proof.report.time.as_secs_f64() * 1e3 / frames as f64,
            uploaded_once_bytes: proof.report.uploaded_once,
            uploaded_per_frame_bytes: proof.report.uploaded_per_use / frames,
            extra_bytes: proof.report.outcomes.iter().map(|(_, outcome)| outcome.extra_bytes).sum(),
        }),
        ..Variant::default()
    }
}

impl<'a> Benchmark<'a> {
    /// With the baseline alone.
    pub fn new(mut player: Player<'a>, baseline_name: &str) -> Result<Benchmark<'a>> {
        let (reel, range) = (player.reel, player.range);
        let recorded = PreparedFrames::new(reel.frames(range))?;
        let mut baseline = Baseline::play(&mut player)?;
        let window = reel.index.surfaces.iter().rfind(|surface| surface.window).or(reel.index.surfaces.last());
        let (width, height) =
            baseline.samples.size().or(window.map(|spec| (spec.width, spec.height))).unwrap_or_default();
        let mut trace = Trace {
            file: names::file(&reel.path),
            program: reel.header.program().to_owned(),
            first_frame: range.first,
            last_frame: range.last,
            width,
            height,
            compared: baseline.compared.clone(),
            ..Trace::default()
        };
        if !loop_in_place(&mut player, &mut baseline) {
            trace.restarted = true;
            trace.warnings.push(
                "these frames cannot be looped, so each round replays the trace from its start and includes the driver's \
                 first-use costs; frames in the middle of a scene measure better"
                    .to_owned(),
            );
        }
        let mut benchmark =
            Benchmark { player, stub: None, times_on_stub: false, entries: Vec::new(), trace, baseline };
        let (transforms, name) = ("baseline".to_owned(), baseline_name.to_owned());
        benchmark.add(recorded, None, Variant { transforms, name, ..Variant::default() });
        Ok(benchmark)
    }

    /// Adds the stub among `devices`, if there is one.
    pub fn with_stub(mut self, devices: &Devices) -> Benchmark<'a> {
        self.stub = devices.stub.as_ref().map(|(stub, _)| self.player.on(stub));
        self.times_on_stub = devices.timing_stub().is_some();
        self
    }

    /// Fails unless the stub can play the baseline.
    pub fn try_stub(&mut self) -> Result<()> {
        let stub = self.stub.as_mut().context("there is none")?;
        stub.play(&mut self.entries[0].prepared, Watch::default(), |_| Ok(()))?;
        stub.refused_program().map_or(Ok(()), |refused| Err(anyhow!("{refused}")))
    }

    /// The player that times a mode.
    pub fn timer(&mut self, mode: Mode) -> &mut Player<'a> {
        self.stub.as_mut().filter(|_| self.times_on_stub || mode == Mode::Stub).unwrap_or(&mut self.player)
    }

    /// Sets the baseline's rounds beside the time of the same frames in `recording`, where they start at `offset`.
    pub fn hold_against(&mut self, recording: &Reel, offset: u64, renderer: &str) {
        let Player { range, is_serial, .. } = self.player;
        let range = FrameRange { first: offset + range.first, last: offset + range.last };
        self.trace.in_recording = self.trace.variants[0].whole.as_ref().and_then(|timing| {
            let cpu_ms = timing.load.as_ref()?.cpu_ms?;
            in_recording(recording, Replayed { range, rounds: &timing.rounds, cpu_ms, renderer, is_serial })
        });
    }

    /// Returns the variant's number.
    pub fn add(&mut self, prepared: PreparedFrames, proof: Option<Proof>, variant: Variant) -> usize {
        self.entries.push(Entry { prepared, proof, meter: Meter::default(), is_quick: false, task: String::new() });
        self.trace.variants.push(variant);
        self.entries.len() - 1
    }

    /// Checks a variant's pictures and keeps its frames. Returns its number.
    pub fn enter(&mut self, case: &Case) -> Result<usize> {
        let number = self.enter_without_likeness(case)?;
        self.measure_likeness(number).map(|()| number)
    }

    /// Finds how far the pictures of a variant that is not exact are from the baseline's, unless that is known.
    pub fn measure_likeness(&mut self, number: usize) -> Result<()> {
        let (Entry { proof, task, .. }, variant) = (&self.entries[number], &mut self.trace.variants[number]);
        let inexact = proof.as_ref().filter(|proof| proof.transforms.class() != PictureClass::Exact);
        if let Some(proof) = inexact.filter(|_| variant.likeness.is_none()) {
            variant.likeness = trying(task, || proof.likeness(&mut self.player, &mut self.baseline))?;
        }
        Ok(())
    }

    pub fn enter_without_likeness(&mut self, case: &Case) -> Result<usize> {
        let task = case.transforms.to_string();
        trying(&task, || self.prove(case)).inspect(|&number| self.entries[number].task = task)
    }

    fn prove(&mut self, Case { name, transforms }: &Case) -> Result<usize> {
        let Benchmark { player, baseline, .. } = self;
        let (reel, range, transforms) = (player.reel, player.range, &transforms.for_benchmark());
        let mut proof = (!transforms.is_empty()).then(|| Proof::find(player, baseline, transforms)).transpose()?;
        if let Some((stub, proof)) = self.stub.as_mut().zip(proof.as_mut()) {
            stub.first_error.clone_from(&player.first_error);
            if self.times_on_stub {
                proof.take_refusals(stub);
            }
        }
        let prepared =
            proof.as_ref().map_or_else(|| PreparedFrames::new(reel.frames(range)), |proof| proof.prepared(reel))?;
        let is_compared = baseline.hashes.iter().any(|hashes| !hashes.is_empty());
        let variant = Variant {
            transforms: names::list(&transforms.to_string()),
            name: name.clone(),
            reference: transforms.reference().map(|views| views.to_string()),
            ..proof.as_ref().map(|proof| proven_variant(proof, range.count(), is_compared)).unwrap_or_default()
        };
        let notes = player.notes().cloned().chain(baseline.is_noisy().then(|| NOISE.to_owned()));
        let notes = Vec::from_iter(notes.filter(|note| !self.trace.warnings.contains(note)));
        self.trace.warnings.extend(notes);
        Ok(self.add(prepared, proof, variant))
    }

    /// Runs `work` on a variant's frames, as the task that the watchdog knows them by. It gets the player that times
    /// `mode`, or else the one for pictures.
    pub fn with_frames<T>(
        &mut self,
        number: usize,
        mode: Option<Mode>,
        work: impl FnOnce(&mut Player, &mut PreparedFrames) -> Result<T>,
    ) -> Result<T> {
        let Entry { prepared, task, .. } = &mut self.entries[number];
        let is_stubs = mode.is_some_and(|mode| self.times_on_stub || mode == Mode::Stub);
        let Some(stub) = self.stub.as_mut().filter(|_| is_stubs) else {
            return trying(task, || work(&mut self.player, prepared));
        };
        let result = trying(task, || work(stub, prepared))?;
        // Its draws would cost nothing, and no picture would show that.
        stub.refused_program().map_or(Ok(result), |refused| Err(anyhow!("on the stub device, {refused}")))
    }

    /// Forgets a variant's rounds in one mode.
    pub fn reset(&mut self, number: usize, mode: Mode) {
        self.entries[number].meter = Meter::default();
        *self.trace.variants[number].timing_mut(mode) = None;
    }

    /// Measures where the time of a variant's workers goes, if it has any.
    pub fn take_apart(&mut self, number: usize, mode: Mode, rounds: u32) -> Result<()> {
        if self.is_idle(number) {
            return Ok(());
        }
        let sweep = self.entries[number].proof.as_ref().map(|proof| proof.transforms.sweep()).unwrap_or_default();
        let parallel =
            self.with_frames(number, Some(mode), |player, prepared| meter::breakdown(player, prepared, sweep, rounds))?;
        self.trace.variants[number].timing_mut(mode).get_or_insert_default().parallel = parallel;
        Ok(())
    }

    fn is_idle(&self, number: usize) -> bool {
        self.trace.variants[number].did_nothing.is_some()
    }

    /// Plays a variant once, and keeps nothing of it but its counts.
    pub fn play(&mut self, number: usize, mode: Mode) -> Result<Vec<PlayedFrame>> {
        let (mut frames, start) = (Vec::new(), Instant::now());
        self.with_frames(number, Some(mode), |player, prepared| {
            player.play(prepared, Watch::default(), |played| {
                frames.push(played);
                Ok(())
            })
        })?;
        self.entries[number].is_quick = start.elapsed() < QUICK;
        // As in a loop, the first frame follows the last.
        let mut overhang = frames.last().map_or(0.0, |last: &PlayedFrame| last.overhang_ms);
        frames.iter_mut().for_each(|played| played.ms += std::mem::replace(&mut overhang, played.overhang_ms));
        let variant = &mut self.trace.variants[number];
        (variant.calls, variant.draws) = frames.iter().map(|played| (played.calls, played.draws)).collect();
        Ok(frames)
    }

    /// Plays a variant, unless that has been done often enough in this replay.
    pub fn warm_up(&mut self, number: usize, mode: Mode) -> Result<()> {
        let is_warm = self.with_frames(number, Some(mode), |player, prepared| Ok(player.has_checked(prepared)))?;
        if is_warm { Ok(()) } else { self.play(number, mode).map(drop) }
    }

    /// Plays a variant once, and adds its times as a round. One that did nothing is not timed.
    pub fn time_once(&mut self, number: usize, mode: Mode) -> Result<()> {
        if !self.is_idle(number) {
            if self.entries[number].is_quick {
                self.play(number, mode)?;
            }
            let (frames, meter) = (self.play(number, mode)?, &mut self.entries[number].meter);
            frames.iter().for_each(|played| meter.add(played));
            let timing = self.trace.variants[number].timing_mut(mode).get_or_insert_default();
            timing.rounds.push(frames.iter().map(|played| played.ms as f32).collect());
            timing.load = meter.load();
        }
        Ok(())
    }

    /// Ends the replay by counting the overdraw of the `wanted` variants. The timings stand without it, so a failure is
    /// only a warning.
    pub fn count_overdraw(self, wanted: impl Fn(usize) -> bool) -> Trace {
        let Benchmark { player, entries, mut trace, baseline, .. } = self;
        // Frames with a schedule's marks can be played only under it.
        let is_plain = |number: usize| entries[number].prepared.schedules.are_plain();
        let has_pictures = baseline.samples.size().is_some();
        let numbers = Vec::from_iter((0..entries.len()).filter(|&no| has_pictures && wanted(no) && is_plain(no)));
        let variants = Vec::from_iter(numbers.iter().map(|&number| &entries[number].prepared));
        match trying("counting overdraw", || replayer::overdraw(player, &variants, (trace.width, trace.height))) {
            Ok(counts) => {
                for (number, replayer::Overdraw { frame, width, height, fragments }) in numbers.into_iter().zip(counts)
                {
                    trace.variants[number].overdraw = Some(Overdraw::new(frame, width, height, &fragments));
                }
            }
            Err(cause) => trace.warnings.push(format!("overdraw was not counted: {cause:#}")),
        }
        trace
    }
}
