//! What `advise` found, as its JSON has it. Programs read that: add fields, and never rename one or change its meaning.

use serde::{Deserialize, Serialize};

use super::costs::Costs;
use super::frame::{FrameTime, Split};
use super::images::Tiles;
use crate::in_recording::InRecording;
use crate::inspection::Inspection;
use crate::picture::Picture;
use crate::results::{Compared, Results, Variant};
use crate::sequential::Answer;
use crate::shaders::Shader;
use crate::stats::{Interval, Verdict};
use crate::{report, text};

pub const FORMAT: u32 = 1;

#[derive(Default, Serialize)]
pub struct Advice {
    pub format: u32,
    /// Without its folders.
    pub file: String,
    pub program: String,
    /// What the times here were measured on, and the stub device of those for the CPU side, if there was one.
    pub renderer: String,
    pub cpu_renderer: Option<String>,
    /// False with `--gpu`, and then the device on which the pictures were compared.
    pub device_draws: bool,
    pub proven_on: Option<String>,
    /// Whether the whole frame can be made faster with the picture kept.
    pub verdict: Answer,
    pub compared: Compared,
    /// The stretch that findings, costs and pictures are about, as `A-B`, and how the stretches were chosen.
    pub frames: String,
    pub frames_reason: String,
    /// Every other figure is their weighted mean.
    pub stretches: Vec<Stretch>,
    pub frame_ms: FrameTime,
    pub in_recording: Option<InRecording>,
    /// Both have the worst first.
    pub stutters: Vec<Stutter>,
    pub warm_up: Vec<WarmUp>,
    pub split_ms: Split,
    pub bottleneck: &'static str,
    pub best: Best,
    /// All changes that looked promising, if together they are a gain on the CPU side.
    pub together: Option<Change>,
    /// Those that keep the picture and help, the greatest gain first.
    pub changes: Vec<Change>,
    pub no_help: Vec<NoHelp>,
    /// The greatest gain for the least visible change first.
    pub lossy: Vec<Change>,
    pub at_fps: AtRate,
    pub parallel: Vec<Change>,
    /// What no game could quite get.
    pub ceilings: Vec<Change>,
    pub costs: Option<Costs>,
    pub shaders: Vec<Shader>,
    pub warnings: Vec<String>,
    pub seconds: f64,
    /// Of every frame of the recording.
    #[serde(skip)]
    pub recorded_ms: Vec<f64>,
    /// Some of the recording's thumbnails, by frame.
    #[serde(skip)]
    pub thumbnails: Vec<(u64, Picture)>,
    /// The runs behind the figures, with a trace for each stretch; and with one whose rounds are their weighted means.
    #[serde(skip)]
    pub results: Results,
    #[serde(skip)]
    pub overall: Results,
    /// The middle frame, as recorded.
    #[serde(skip)]
    pub before: Option<Picture>,
    /// That frame taken apart, if there was time.
    #[serde(skip)]
    pub inspection: Option<Inspection>,
}

impl Advice {
    /// The game's rate now, and with GL so much faster and `after`'s share of submitting. `None` unless the speedup is
    /// measurable, the GPU's time is in it, and the replay's time is the game's.
    pub fn fps(&self, speedup: Option<Interval>, after: FrameTime) -> Option<[f64; 2]> {
        let holds = self.device_draws && self.in_recording.as_ref().is_none_or(|time| time.is_accounted_for);
        let speedup = speedup.filter(|&speedup| holds && Verdict::of(speedup) != Verdict::NoChange)?;
        let frames = [self.frame_ms, after.at(self.frame_ms.interval / speedup.median)];
        Some(frames.map(|frame| 1e3 / frame.in_game(self.split_ms.game.unwrap_or(0.0))))
    }
}

#[derive(Default, Serialize)]
pub struct Stutter {
    pub frame: u64,
    pub ms: f64,
    pub usual_ms: f64,
    /// The part of `ms` that the program would not have had without the recorder.
    pub recorder_ms: f64,
    pub cause: String,
    /// Whether the recording has the times of this frame's calls.
    #[serde(rename = "measured")]
    pub is_measured: bool,
    /// The function that took most of the excess. `None` if the game did, or if that was not measured.
    pub function: Option<String>,
    pub object: Option<String>,
    pub callers: Vec<String>,
}

/// A program that the driver compiles during play if its shader cache is empty.
#[derive(Serialize, Deserialize)]
pub struct WarmUp {
    pub program: String,
    pub frame: u64,
    pub cold_ms: f64,
    /// Whether it is also linked in that frame.
    #[serde(rename = "linked")]
    pub is_linked: bool,
    /// The enables that make it a new variant, such as `GL_BLEND on`. Empty for its first draw.
    pub state: Vec<String>,
}

/// Some neighbouring frames that were measured.
#[derive(Default, Serialize)]
pub struct Stretch {
    pub first_frame: u64,
    pub last_frame: u64,
    /// Its start in the recording.
    pub seconds: f64,
    /// The share of the play's frames that it stands for.
    pub weight: f64,
    pub frame_ms: f64,
    pub in_recording: Option<InRecording>,
    /// Of the best list, here.
    pub speedup: Option<Interval>,
    /// Its middle frame.
    #[serde(skip)]
    pub picture: Option<Picture>,
}

/// The winner of the search, as it measured afterwards. Unless that is a gain, it is `none` with a speedup of 1.
#[derive(Serialize)]
pub struct Best {
    pub transforms: String,
    pub speedup: f64,
    pub measured: Option<Change>,
}

impl Default for Best {
    fn default() -> Best {
        Best { transforms: "none".to_owned(), speedup: 1.0, measured: None }
    }
}

#[derive(Default, Serialize)]
pub struct Change {
    /// The transform's.
    pub name: String,
    pub title: String,
    /// The list that was measured: this one, after those that it builds on.
    pub transforms: String,
    /// Beyond those, for the whole frame and for the CPU side.
    pub whole: Option<Interval>,
    pub cpu: Option<Interval>,
    /// Of the whole frame, with those included.
    pub total: Option<Interval>,
    /// Before and after.
    pub fps: Option<[f64; 2]>,
    pub picture: String,
    pub ssim: Option<f64>,
    pub cost: String,
    pub action: String,
    pub findings: Vec<Finding>,
    pub details: Vec<String>,
    #[serde(skip)]
    pub after: Option<Picture>,
}

/// A smaller one may well be noise.
const LEAST_UNCONFIRMED_GAIN: f64 = 1.1;

impl Change {
    /// Of a change that was not in the last rounds. It may have had too few for an interval.
    pub fn unconfirmed_gain(&self) -> Option<f64> {
        self.whole.filter(|_| self.total.is_none()).map(|whole| whole.median)
    }

    pub fn is_faster(&self) -> bool {
        match self.unconfirmed_gain() {
            Some(gain) => gain >= LEAST_UNCONFIRMED_GAIN,
            None => self.whole.is_some_and(|whole| Verdict::of(whole) == Verdict::Faster),
        }
    }

    /// With what a variant tells of itself.
    pub fn of(trace: &crate::results::Trace, variant: &Variant) -> Change {
        let cost = variant.cost.unwrap_or_default();
        Change {
            transforms: variant.transforms.clone(),
            picture: variant.picture.as_ref().map(report::picture).unwrap_or_default(),
            ssim: variant.likeness.as_ref().map(|likeness| likeness.mean_ssim),
            cost: format!(
                "{} in new buffers and textures, {} uploaded to them a frame, {} ms a frame for glreel to work it out",
                text::bytes(cost.uploaded_once_bytes + cost.extra_bytes),
                text::bytes(cost.uploaded_per_frame_bytes),
                text::ms(cost.optimise_ms_per_frame),
            ),
            details: report::details(trace, &Variant { cost: None, ..variant.clone() }),
            ..Change::default()
        }
    }
}

/// Some calls that a change is about.
#[derive(Default, Serialize)]
pub struct Finding {
    pub text: String,
    /// The functions that made them, innermost first.
    pub callers: Vec<String>,
    /// Of draws: their frame, and their calls in it.
    pub frame: Option<u64>,
    pub calls: Vec<usize>,
    #[serde(skip)]
    pub tiles: Option<Tiles>,
}

#[derive(Serialize)]
pub struct NoHelp {
    pub name: String,
    pub reason: String,
    pub tried: bool,
    /// For the whole frame: never `faster`.
    pub verdict: Answer,
    pub pattern: Option<Pattern>,
}

/// What a change found in a frame, although it could not rewrite that or did not gain by it.
#[derive(Serialize)]
pub struct Pattern {
    pub text: String,
    /// The largest share of the frame's time that mending it could save on this driver.
    pub at_most: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct AtRate {
    pub target: f64,
    /// The best list, with lossy changes that were to reach that rate. `None` if none is needed, or none was shown to help.
    pub change: Option<Change>,
}

/// A lossy change's gain for what it costs the picture.
pub fn worth(speedup: f64, ssim: Option<f64>) -> f64 {
    /// Nobody sees a change that lowers the SSIM by less.
    const INVISIBLE: f64 = 0.002;
    speedup.ln() / (1.0 - ssim.unwrap_or(0.0)).max(INVISIBLE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_no_frame_rate_for_noise_or_for_a_replay_that_is_not_the_games() {
        let frame_ms = FrameTime { interval: 30.0, submit: 30.0, ..FrameTime::default() };
        let split_ms = Split { game: Some(20.0), ..Split::default() };
        let mut advice = Advice { frame_ms, split_ms, device_draws: true, ..Advice::default() };
        let gain = |low| Some(Interval { median: 1.5, low, high: 1.6 });
        assert_eq!([advice.fps(gain(1.4), frame_ms), advice.fps(gain(0.9), frame_ms)], [Some([20.0, 25.0]), None]);
        advice.in_recording = Some(InRecording { is_accounted_for: false, ..InRecording::default() });
        assert_eq!(advice.fps(gain(1.4), frame_ms), None);
    }
}
