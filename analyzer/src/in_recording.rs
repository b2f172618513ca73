//! Holds a replay's time against the time that the program spent in the driver while it was recorded.

use serde::{Deserialize, Serialize};

use crate::text;

/// By how much the two may differ: as a share of the recording's, or in milliseconds.
const TOLERANCE: f64 = 0.2;
const SLACK_MS: f64 = 0.2;
/// The most that the recorder's work slows the driver, as a share of that work's time.
const DISTURBANCE: f64 = 0.05;
/// About what X takes for a software rasteriser's picture.
const MS_A_COPIED_PIXEL: f64 = 3e-6;

/// Milliseconds a frame, of the same frames on both sides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InRecording {
    pub replay_ms: f64,
    /// The program's time in the driver, and outside GL.
    pub gl_ms: f64,
    pub own_ms: f64,
    /// Why the replay differs from `gl_ms`, if it does and that is known.
    pub explanation: Option<String>,
    /// Whether the two agree, or their difference is explained. Otherwise no frame rate is given.
    pub is_accounted_for: bool,
}

/// What may set a replay apart from its recording.
#[derive(Clone, Copy, Default)]
pub struct Circumstances<'a> {
    /// The recording's device, if the replay has another.
    pub other_device: Option<&'a str>,
    /// Whether vsync or a limiter held the program's rate.
    pub was_capped: bool,
    /// Whether the recorder finished each frame, for its checksum; and whether the replay did.
    pub had_checksums: bool,
    pub is_serial: bool,
    /// The pixels of the window, if a software rasteriser copied them to the display in each swap.
    pub copied_pixels: u64,
    /// The recorder's own time. `None` for a trace in which it is part of the GL time.
    pub recorder_ms: Option<f64>,
    /// The CPU time of submitting, in the replay.
    pub cpu_ms: f64,
}

fn is_at_most(ms: f64, limit: f64) -> bool {
    ms <= limit + (TOLERANCE * limit).max(SLACK_MS)
}

fn agree(replay_ms: f64, gl_ms: f64) -> bool {
    (replay_ms - gl_ms).abs() <= (TOLERANCE * gl_ms).max(SLACK_MS)
}

impl InRecording {
    /// Of several stretches, each with its weight. `None` without any.
    pub fn overall(parts: &[(f64, &InRecording)]) -> Option<InRecording> {
        let total = parts.iter().map(|(weight, _)| weight).sum::<f64>();
        let mean =
            |ms: fn(&InRecording) -> f64| parts.iter().map(|(weight, part)| weight * ms(part)).sum::<f64>() / total;
        let (replay_ms, gl_ms) = (mean(|part| part.replay_ms), mean(|part| part.gl_ms));
        // What is explained in one stretch does not count against the others.
        let rest = mean(|part| if part.explanation.is_some() { part.gl_ms } else { part.replay_ms });
        let is_accounted_for = agree(rest, gl_ms) || agree(replay_ms, gl_ms);
        let explanation = parts.iter().find_map(|(_, part)| part.explanation.clone());
        let explanation = explanation.filter(|_| is_accounted_for && !agree(replay_ms, gl_ms));
        parts.first().map(|_| InRecording {
            replay_ms,
            gl_ms,
            own_ms: mean(|part| part.own_ms),
            explanation,
            is_accounted_for,
        })
    }

    pub fn new(replay_ms: f64, gl_ms: f64, own_ms: f64, circumstances: Circumstances) -> InRecording {
        let Circumstances { other_device, was_capped, had_checksums, is_serial, copied_pixels, recorder_ms, cpu_ms } =
            circumstances;
        let agrees = agree(replay_ms, gl_ms);
        let explanation = match other_device {
            Some(device) => Some(format!("it was recorded on {device}")),
            None if agrees => None,
            None if replay_ms < gl_ms && was_capped => Some("the game's swaps waited for the display".to_owned()),
            None if replay_ms < gl_ms && gl_ms - replay_ms < DISTURBANCE * recorder_ms.unwrap_or(0.0) => {
                Some("the recorder's own copying kept the processor's caches cold".to_owned())
            }
            None if replay_ms < gl_ms
                && is_at_most(gl_ms, replay_ms + MS_A_COPIED_PIXEL * copied_pixels as f64)
                && copied_pixels > 0 =>
            {
                Some("the game's swaps also copied the picture to its window".to_owned())
            }
            None if replay_ms < gl_ms => (had_checksums && !is_serial && is_at_most(gl_ms, replay_ms + cpu_ms))
                .then(|| "for its checksum, each frame was finished before the next began".to_owned()),
            None if is_serial && !had_checksums && is_at_most(replay_ms, 2.0 * (gl_ms + own_ms)) => {
                Some("the game had frames in flight, and --serial has none".to_owned())
            }
            None => (is_at_most(cpu_ms, gl_ms) && is_at_most(replay_ms, gl_ms + own_ms + recorder_ms.unwrap_or(0.0)))
                .then(|| "the driver worked on while the game and the recorder did".to_owned()),
        };
        InRecording { replay_ms, gl_ms, own_ms, is_accounted_for: agrees || explanation.is_some(), explanation }
    }
}

impl std::fmt::Display for InRecording {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [replay, gl] = [self.replay_ms, self.gl_ms].map(text::ms);
        write!(out, "{replay} ms a frame in the replay, against {gl} ms in GL in the recording")?;
        match &self.explanation {
            Some(explanation) => write!(out, " ({explanation})"),
            None if self.is_accounted_for => Ok(()),
            None => out.write_str(
                "; nothing known accounts for that difference, so no frame rate is given (was the machine busy during one \
                 of the two?)",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_accounted_for_only_by_a_cause_that_could_be_so_large() {
        let plain = Circumstances { recorder_ms: Some(1.0), cpu_ms: 2.0, ..Circumstances::default() };
        let verdict = |replay, gl, own, circumstances| {
            let found = InRecording::new(replay, gl, own, circumstances);
            (found.is_accounted_for, found.explanation.is_some())
        };
        assert_eq!(verdict(11.9, 10.0, 0.0, plain), (true, false));
        assert_eq!(verdict(0.25, 0.1, 0.0, plain), (true, false));
        assert_eq!(verdict(0.9, 10.0, 0.0, plain), (false, false));
        assert_eq!(verdict(0.9, 10.0, 0.0, Circumstances { was_capped: true, ..plain }), (true, true));
        assert_eq!(verdict(0.9, 10.0, 0.0, Circumstances { other_device: Some("a GPU"), ..plain }), (true, true));
        let windowed = Circumstances { copied_pixels: 800 * 600, ..plain };
        assert_eq!(
            [verdict(1.0, 2.5, 0.0, windowed), verdict(0.9, 10.0, 0.0, windowed)],
            [(true, true), (false, false)]
        );
        // A GPU that draws for 10 ms while the game works for 7.
        assert_eq!(verdict(10.0, 2.0, 7.0, plain), (true, true));
        assert_eq!(verdict(20.0, 2.0, 7.0, plain), (false, false));
        assert_eq!(verdict(10.0, 2.0, 7.0, Circumstances { cpu_ms: 9.0, ..plain }), (false, false));
        let checksums = Circumstances { had_checksums: true, ..plain };
        assert_eq!(
            [verdict(6.0, 8.0, 0.0, checksums), verdict(6.0, 12.0, 0.0, checksums)],
            [(true, true), (false, false)]
        );
    }
}
