//! Finds what the recording says of the time of some frames.

use analyzer::doubts::locked_rate;
use analyzer::in_recording::{Circumstances, InRecording};
use analyzer::stats::{mean, median, middle_mean};
use reel::{FrameRange, Index, Reel};

/// With fewer timed frames among those that were replayed, similar ones within this distance stand in.
const FEWEST_FRAMES: usize = 5;
const NEIGHBOURS: u64 = 30;
/// By what share a frame's calls may differ from those of the frames that it stands in for.
const SIMILAR: f64 = 0.1;
/// A frame of over so many times the mean is more than a burst's end.
const HITCH: f64 = 4.0;

/// A replay of some frames as they were recorded.
pub struct Replayed<'a> {
    pub range: FrameRange,
    /// Each has the milliseconds of each frame.
    pub rounds: &'a [Vec<f32>],
    /// The CPU time of submitting a frame.
    pub cpu_ms: f64,
    pub renderer: &'a str,
    pub is_serial: bool,
}

fn timed_within(index: &Index, range: FrameRange) -> impl Iterator<Item = u64> {
    index.own_nanoseconds.range(range.iter()).map(|(&frame, _)| frame).filter(|&frame| frame < index.frames())
}

/// The nearest frames that the recorder timed and that have about the range's work.
fn stand_ins(index: &Index, range: FrameRange) -> Vec<u64> {
    let calls = |frame: u64| f64::from(index.calls[frame as usize]);
    let usual = median(&Vec::from_iter(range.iter().map(calls))).unwrap_or(0.0);
    let around = FrameRange { first: range.first.saturating_sub(NEIGHBOURS), last: range.last + NEIGHBOURS };
    let is_alike = |&frame: &u64| range.contains(frame) || (calls(frame) - usual).abs() <= SIMILAR * usual;
    let mut frames = Vec::from_iter(timed_within(index, around).filter(is_alike));
    frames.sort_by_key(|frame| frame.abs_diff(range.middle()));
    frames.truncate(3 * FEWEST_FRAMES);
    frames
}

/// A driver with a long queue takes some frames at once, and then holds one up for them all. The few that the recorder
/// timed say little then.
fn are_bursts(mut gl_ms: Vec<f64>) -> bool {
    gl_ms.sort_by(f64::total_cmp);
    let quarter = gl_ms.len() / 4;
    gl_ms.len() >= FEWEST_FRAMES && gl_ms[gl_ms.len() - 1 - quarter] > 2.0 * gl_ms[quarter]
}

fn mean_without_hitches(mut ms: Vec<f64>) -> Option<f64> {
    let longest = HITCH * mean(&ms)?;
    ms.retain(|&ms| ms <= longest);
    mean(&ms)
}

/// `None` if the recording has no times of these frames, as after `optimize`.
pub fn in_recording(reel: &Reel, replayed: Replayed) -> Option<InRecording> {
    let (index, Replayed { range, rounds, cpu_ms, renderer, is_serial }) = (&reel.index, replayed);
    let own_frames = Vec::from_iter(timed_within(index, range));
    let (recorded, replayed) = match own_frames.len() {
        FEWEST_FRAMES.. => (own_frames.clone(), own_frames),
        _ => (stand_ins(index, range), range.iter().collect()),
    };
    let over = |frames: &[u64], ms: &dyn Fn(u64) -> Option<f64>| {
        middle_mean(&Vec::from_iter(frames.iter().filter_map(|&frame| ms(frame))))
    };
    let in_replay = |frame: u64| {
        let times = rounds.iter().filter_map(|round| round.get((frame - range.first) as usize));
        median(&Vec::from_iter(times.map(|&ms| f64::from(ms))))
    };
    let own = |frame: u64| Some(*index.own_nanoseconds.get(&frame)? as f64 / 1e6);
    let driver = |frame: u64| Some(*index.driver_nanoseconds.get(&frame)? as f64 / 1e6);
    let inside = |frame: u64| Some(index.recorded_ms(frame) - own(frame)?);
    let around = range.first.saturating_sub(NEIGHBOURS)..index.frames().min(range.last + NEIGHBOURS);
    let window = index.surfaces.iter().rfind(|surface| surface.window && renderer.contains("llvmpipe"));
    let circumstances = Circumstances {
        other_device: index
            .drivers
            .last()
            .map(|driver| &*driver.renderer)
            .filter(|_| index.drivers.iter().all(|driver| driver.renderer != renderer)),
        was_capped: locked_rate(&Vec::from_iter(around.map(|frame| index.recorded_ms(frame)))).is_some(),
        had_checksums: reel.header.checksums,
        is_serial,
        copied_pixels: window.map_or(0, |window| u64::from(window.width) * u64::from(window.height)),
        recorder_ms: over(&recorded, &|frame| Some((inside(frame)? - driver(frame)?).max(0.0))),
        cpu_ms,
    };
    let gl = |frame: u64| driver(frame).or(inside(frame));
    let gl_ms = if are_bursts(Vec::from_iter(recorded.iter().filter_map(|&frame| gl(frame)))) {
        let span = *recorded.iter().min()?..=*recorded.iter().max()?;
        let outside = over(&recorded, &|frame| Some(index.recorded_ms(frame) - gl(frame)?))?;
        (mean_without_hitches(Vec::from_iter(span.map(|frame| index.recorded_ms(frame))))? - outside).max(0.0)
    } else {
        over(&recorded, &gl)?
    };
    Some(InRecording::new(over(&replayed, &in_replay)?, gl_ms, over(&recorded, &own)?, circumstances))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_in_bursts_count_with_their_mean_and_a_hitch_does_not() {
        let bursts = [5.0, 5.0, 140.0, 50.0].repeat(4);
        assert!(are_bursts(bursts.clone()) && !are_bursts(vec![48.0, 50.0, 52.0, 55.0, 900.0]));
        assert_eq!(mean_without_hitches([bursts, vec![900.0]].concat()), Some(50.0));
    }
}
