//! How even frames are, and what they cost besides time.

use serde::{Deserialize, Serialize};

use crate::stats::frame_summary;

/// A frame that takes this many times the median is a stutter.
const STUTTER: f64 = 2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Smoothness {
    pub frames: u64,
    pub median_ms: f64,
    pub p99_ms: f64,
    /// The rate of the slowest 1% and 0.1% of the frames, or of the slowest one where that is more.
    pub low_1_fps: f64,
    pub low_01_fps: f64,
    pub stutters: u64,
}

impl Smoothness {
    pub fn of(ms: impl IntoIterator<Item = f64>) -> Option<Smoothness> {
        let mut ms = Vec::from_iter(ms.into_iter().filter(|ms| ms.is_finite() && *ms > 0.0));
        ms.sort_unstable_by(|a, b| b.total_cmp(a));
        let summary = frame_summary(&ms)?;
        let low = |one_in: usize| {
            let slowest = &ms[..(ms.len() / one_in).max(1)];
            1e3 * slowest.len() as f64 / slowest.iter().sum::<f64>()
        };
        Some(Smoothness {
            frames: ms.len() as u64,
            median_ms: summary.median,
            p99_ms: summary.p99,
            low_1_fps: low(100),
            low_01_fps: low(1000),
            stutters: ms.partition_point(|&ms| ms > STUTTER * summary.median) as u64,
        })
    }
}

/// Means over all timed frames.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Load {
    /// CPU time over wall time; 1 is one core.
    pub cpu_cores: f64,
    /// Until the swap returned, with the waits in calls. The rest of a frame's time is the wait for frames in flight.
    pub submit_ms: Option<f64>,
    /// The CPU time of the thread that submits, and the GPU's time if it has a timer that the wall clock bears out.
    pub cpu_ms: Option<f64>,
    pub gpu_ms: Option<f64>,
    /// Blocked in texture uploads and in buffer uploads of 16 kB or more.
    pub upload_ms: f64,
    pub swap_ms: f64,
    /// How often a loop that polls input between frames runs.
    pub polls_per_second: f64,
    pub pacing: Option<Pacing>,
    pub lateness: Option<Lateness>,
    pub resolution: Option<Resolution>,
}

/// Under `dynamic-res`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resolution {
    pub target_fps: f64,
    pub fps: f64,
    pub changes: u64,
    /// For most of the time, the target asked for a factor beyond the range.
    pub unreachable: bool,
    pub intervals: Vec<Interval>,
}

/// From one correction to the next, by its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub seconds: f64,
    pub fps: f64,
    pub factor: f64,
}

/// Under `limit`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pacing {
    pub target_fps: f64,
    pub fps: f64,
    pub median_error_ms: f64,
    pub work_ms: f64,
    /// The CPU time of waiting, over wall time.
    pub waiting_cores: f64,
    /// From a frame's start until it is complete, and until its deadline.
    pub latency_ms: f64,
    pub age_ms: f64,
}

/// For how many frames the old texture showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lateness {
    pub mean_frames: f64,
    pub most_frames: u32,
}

impl Load {
    /// What a schedule adds to the figures that every variant has.
    pub fn details(&self) -> Vec<String> {
        let pacing = self.pacing.map(|pacing| {
            let Pacing { target_fps, fps, median_error_ms, work_ms, waiting_cores, latency_ms, age_ms } = pacing;
            format!(
                "limit: {fps:.2} of {target_fps:.2} fps, median error {median_error_ms:.3} ms; work {work_ms:.2} ms a frame; \
                 waiting costs {:.1}% of a core; complete after {latency_ms:.2} ms and due after {age_ms:.2} ms",
                100.0 * waiting_cores
            )
        });
        let late = |Lateness { mean_frames, most_frames }| {
            format!("textures were {mean_frames:.2} frames late, and {most_frames} at most")
        };
        let resolution = self.resolution.as_ref().map(|Resolution { target_fps, fps, changes, unreachable, intervals }| {
            let factor = intervals.last().map_or(1.0, |last| last.factor);
            let verdict = if *unreachable { "; the target is out of reach between min and max" } else { "" };
            format!("dynamic-res: {fps:.2} of {target_fps:.2} fps; {changes} changes of the factor, which ends at {factor:.2}{verdict}")
        });
        pacing.into_iter().chain(self.lateness.map(late)).chain(resolution).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lows_and_stutters_come_from_the_slowest_frames() {
        let found = Smoothness::of([vec![10.0; 1980], vec![20.0; 18], vec![50.0; 2]].concat()).unwrap();
        assert_eq!((found.median_ms, found.low_01_fps, found.stutters), (10.0, 20.0, 2));
        assert_eq!(found.low_1_fps, 1e3 / 23.0);
    }
}
