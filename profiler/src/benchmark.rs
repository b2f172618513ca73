//! The variants of one trace. They share one replay, so that they draw to the same surface with the same objects.

use crate::baseline::Baseline;
use crate::meter::{self, Meter};
use crate::plan::Case;
use crate::proof::Proof;
use crate::rewind::loop_in_place;
use analyzer::names;
use analyzer::results::{Cost, Mode, Overdraw, PassOutcome, PictureCheck, Trace, Variant};
use anyhow::Result;
use replayer::watchdog::trying;
use replayer::{Player, PreparedFrames, Watch};
use std::collections::BTreeMap;
use transform::PictureClass;

pub struct Entry {
    pub prepared: PreparedFrames,
    /// `None` for frames as they were recorded.
    pub proof: Option<Proof>,
    /// For the rounds that are being timed.
    meter: Meter,
    /// Its list as it was asked for; empty if nothing can be measured without it.
    task: String,
}

pub struct Benchmark<'a> {
    pub player: Player<'a>,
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
        let baseline = Baseline::play(&mut player)?;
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
        if !loop_in_place(&mut player, &baseline.hashes) {
            trace.restarted = true;
            trace.warnings.push(
                "these frames cannot be looped, so each round replays the trace from its start and includes the driver's \
                 first-use costs; frames in the middle of a scene measure better"
                    .to_owned(),
            );
        }
        let mut benchmark = Benchmark { player, entries: Vec::new(), trace, baseline };
        let (transforms, name) = ("baseline".to_owned(), baseline_name.to_owned());
        benchmark.add(recorded, None, Variant { transforms, name, ..Variant::default() });
        Ok(benchmark)
    }

    /// Returns the variant's number.
    pub fn add(&mut self, prepared: PreparedFrames, proof: Option<Proof>, variant: Variant) -> usize {
        self.entries.push(Entry { prepared, proof, meter: Meter::default(), task: String::new() });
        self.trace.variants.push(variant);
        self.entries.len() - 1
    }

    /// Checks a variant's pictures and keeps its frames. Returns its number.
    pub fn enter(&mut self, case: &Case) -> Result<usize> {
        let task = case.transforms.to_string();
        trying(&task, || self.prove(case)).inspect(|&number| self.entries[number].task = task)
    }

    fn prove(&mut self, Case { name, transforms }: &Case) -> Result<usize> {
        let Benchmark { player, baseline, .. } = self;
        let (reel, range, transforms) = (player.reel, player.range, &transforms.for_benchmark());
        let proof = (!transforms.is_empty()).then(|| Proof::find(player, baseline, transforms)).transpose()?;
        let prepared =
            proof.as_ref().map_or_else(|| PreparedFrames::new(reel.frames(range)), |proof| proof.prepared(reel))?;
        let inexact = proof.as_ref().filter(|_| transforms.class() != PictureClass::Exact);
        let likeness = inexact.map(|proof| proof.likeness(player, baseline)).transpose()?.flatten();
        let is_compared = baseline.hashes.iter().any(|hashes| !hashes.is_empty());
        let variant = Variant {
            transforms: names::list(&transforms.to_string()),
            name: name.clone(),
            likeness,
            reference: transforms.reference().map(|views| views.to_string()),
            ..proof.as_ref().map(|proof| proven_variant(proof, range.count(), is_compared)).unwrap_or_default()
        };
        let notes = Vec::from_iter(player.notes().filter(|note| !self.trace.warnings.contains(note)).cloned());
        self.trace.warnings.extend(notes);
        Ok(self.add(prepared, proof, variant))
    }

    /// Runs `work` on a variant's frames, as the task that the watchdog knows them by.
    pub fn with_frames<T>(
        &mut self,
        number: usize,
        work: impl FnOnce(&mut Player, &mut PreparedFrames, &mut Meter) -> Result<T>,
    ) -> Result<T> {
        let Entry { prepared, meter, task, .. } = &mut self.entries[number];
        trying(task, || work(&mut self.player, prepared, meter))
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
            self.with_frames(number, |player, prepared, _| meter::breakdown(player, prepared, sweep, rounds))?;
        self.trace.variants[number].timing_mut(mode).get_or_insert_default().parallel = parallel;
        Ok(())
    }

    fn is_idle(&self, number: usize) -> bool {
        self.trace.variants[number].did_nothing.is_some()
    }

    /// Plays a variant once, and adds its times as a round unless `mode` is `None`. One that did nothing is not timed.
    pub fn play_once(&mut self, number: usize, mode: Option<Mode>) -> Result<()> {
        if mode.is_some() && self.is_idle(number) {
            return Ok(());
        }
        let mut frames = Vec::new();
        self.with_frames(number, |player, prepared, meter| {
            player.play(prepared, Watch::default(), |played| {
                if mode.is_some() {
                    meter.add(&played);
                }
                frames.push((played.ms as f32, played.calls, played.draws));
                Ok(())
            })
        })?;
        let variant = &mut self.trace.variants[number];
        let ms;
        (ms, variant.calls, variant.draws) = frames.into_iter().collect();
        if let Some(timing) = mode.map(|mode| variant.timing_mut(mode).get_or_insert_default()) {
            timing.rounds.push(ms);
            timing.load = self.entries[number].meter.load();
        }
        Ok(())
    }

    /// Ends the replay by counting the overdraw of the `wanted` variants. The timings stand without it, so a failure is
    /// only a warning.
    pub fn count_overdraw(self, wanted: impl Fn(usize) -> bool) -> Trace {
        let Benchmark { player, entries, mut trace, baseline } = self;
        // Frames with a schedule's marks can be played only under it.
        let is_plain = |number: usize| entries[number].prepared.schedules.is_empty();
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
