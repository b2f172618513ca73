//! Sums up what replayed frames tell besides their time.

use analyzer::parallel::{Booked, Parallel, Play, Round, Tile};
use analyzer::smoothness::{Interval, Lateness, Load, Pacing, Resolution};
use analyzer::stats::{FrameSummary, frame_summary, mean};
use anyhow::Result;
use replayer::schedules::lens::Adjustment;
use replayer::schedules::limit::Pace;
use replayer::schedules::parallel::{self, Breakdown, Run, Times};
use replayer::schedules::upload;
use replayer::{PlayedFrame, Player, PreparedFrames};

const BREAKDOWN_ROUNDS: u32 = 5;
/// Of the frames, those that must have a GPU time for any to count. The first has none if it makes the context.
const TRUSTED_SHARE: f64 = 0.8;

#[derive(Clone, Default)]
pub struct Meter {
    frames: f64,
    ms: f64,
    submit_ms: f64,
    all_cores_ms: f64,
    cpu_ms: Vec<f64>,
    gpu_ms: Vec<f64>,
    upload_ms: f64,
    swap_ms: f64,
    /// Each with its frame's time.
    paces: Vec<(Pace, f64)>,
    lateness: Vec<u32>,
    adjustments: Vec<Adjustment>,
}

impl Meter {
    pub fn add(&mut self, played: &PlayedFrame) {
        self.frames += 1.0;
        self.ms += played.ms;
        self.submit_ms += played.submit_ms;
        self.all_cores_ms += played.all_cores_ms;
        self.cpu_ms.push(played.cpu_ms);
        self.gpu_ms.extend(played.gpu_ms);
        self.upload_ms += played.upload_ms;
        self.swap_ms += played.swap_ms;
        self.paces.extend(played.reports.get::<Pace>().cloned().map(|pace| (pace, played.ms)));
        self.lateness.extend(played.reports.get::<upload::Lateness>().into_iter().flat_map(|lateness| &lateness.0));
        self.adjustments.extend(played.reports.get::<Adjustment>());
    }

    /// Empty if the wall clock has ruled out too many of the timer's readings.
    fn trusted_gpu_ms(&self) -> &[f64] {
        if self.gpu_ms.len() as f64 >= TRUSTED_SHARE * self.frames { &self.gpu_ms } else { &[] }
    }

    /// The CPU time of submitting, and the GPU's time.
    pub fn cpu_and_gpu(&self) -> [Option<FrameSummary>; 2] {
        [&self.cpu_ms, self.trusted_gpu_ms()].map(frame_summary)
    }

    fn pacing(&self) -> Option<Pacing> {
        let sum = |figure: fn(&Pace) -> f64| self.paces.iter().map(|(pace, _)| figure(pace)).sum::<f64>();
        let errors = Vec::from_iter(self.paces.iter().map(|(pace, ms)| (ms - pace.target_ms).abs()));
        Some(Pacing {
            median_error_ms: frame_summary(&errors)?.median,
            target_fps: 1e3 * self.frames / sum(|pace| pace.target_ms).max(1e-6),
            fps: 1e3 * self.frames / self.ms,
            work_ms: sum(|pace| pace.work_ms) / self.frames,
            waiting_cores: sum(|pace| pace.waiting_cpu_ms) / self.ms,
            latency_ms: sum(|pace| pace.latency_ms.unwrap_or(0.0))
                / sum(|pace| f64::from(pace.latency_ms.is_some())).max(1.0),
            age_ms: sum(|pace| pace.age_ms) / self.frames,
        })
    }

    fn resolution(&self) -> Option<Resolution> {
        let count = |test: fn(&Adjustment) -> bool| self.adjustments.iter().filter(|step| test(step)).count();
        let intervals = self.adjustments.iter().scan(0.0, |seconds, step| {
            *seconds += step.ms / 1e3;
            Some(Interval { seconds: *seconds, fps: step.fps, factor: step.factor })
        });
        Some(Resolution {
            target_fps: self.adjustments.first()?.target_fps,
            fps: 1e3 * self.frames / self.ms,
            changes: count(|step| step.next != step.factor) as u64,
            unreachable: 2 * count(|step| step.is_at_limit) > self.adjustments.len(),
            intervals: intervals.collect(),
        })
    }

    pub fn load(&self) -> Option<Load> {
        let polls = self.paces.iter().map(|(pace, _)| pace.polls as f64).sum::<f64>().max(self.frames);
        let mean_frames =
            self.lateness.iter().map(|&frames| f64::from(frames)).sum::<f64>() / self.lateness.len() as f64;
        (self.ms > 0.0).then(|| Load {
            cpu_cores: self.all_cores_ms / self.ms,
            submit_ms: Some(self.submit_ms / self.frames),
            cpu_ms: mean(&self.cpu_ms),
            gpu_ms: mean(self.trusted_gpu_ms()),
            upload_ms: self.upload_ms / self.frames,
            swap_ms: self.swap_ms / self.frames,
            polls_per_second: 1e3 * polls / self.ms,
            pacing: self.pacing(),
            resolution: self.resolution(),
            lateness: self.lateness.iter().max().map(|&most_frames| Lateness { mean_frames, most_frames }),
        })
    }
}

fn play(Run { frame_ms, workers, tiles }: Run) -> Play {
    let booked = |Times { state, serial, drawing, binning, merging, sync }| Booked {
        state,
        serial,
        drawing,
        binning,
        merging,
        sync,
    };
    let tiles = tiles.into_iter().map(|(borders, ms)| Tile { borders, ms }).collect();
    Play { frame_ms, workers: workers.into_iter().map(booked).collect(), tiles }
}

/// Measures where the workers' time goes. `None` for frames with no parallel schedule.
pub(crate) fn breakdown(
    player: &mut Player,
    prepared: &mut PreparedFrames,
    sweep: String,
    rounds: u32,
) -> Result<Option<Parallel>> {
    let mut measured = Vec::new();
    for _ in 0..BREAKDOWN_ROUNDS.min(rounds) {
        let Some(Breakdown { as_timed, in_turns, solo }) = parallel::breakdown(player, prepared)? else {
            return Ok(None);
        };
        measured.push(Round { as_timed: play(as_timed), in_turns: in_turns.map(play), solo: solo.map(play) });
    }
    Ok(Parallel::of(sweep, prepared.schedules.is_projected(), &measured))
}
