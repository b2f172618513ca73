//! What `advise` found, as its JSON has it. Programs read that: add fields, and never rename one or change its meaning.

use serde::Serialize;

use super::costs::Costs;
use super::images::Tiles;
use crate::picture::Picture;
use crate::results::{Compared, Mode, Results, Variant};
use crate::stats::{self, Interval, Verdict};
use crate::{report, text};

pub const FORMAT: u32 = 1;

#[derive(Default, Serialize)]
pub struct Advice {
    pub format: u32,
    /// Without its folders.
    pub file: String,
    pub program: String,
    /// What every time here was measured on.
    pub renderer: String,
    pub compared: Compared,
    /// Those that were measured, as `A-B`, and why those.
    pub frames: String,
    pub frames_reason: String,
    pub stutters: Vec<Stutter>,
    pub split_ms: Split,
    pub bottleneck: &'static str,
    pub best: Best,
    /// All changes that looked promising, if together they are a gain on the CPU side.
    pub together: Option<Change>,
    /// Those that keep the picture and help, the greatest gain first.
    pub changes: Vec<Change>,
    pub no_help: Vec<NoHelp>,
    pub lossy: Vec<Change>,
    pub parallel: Vec<Change>,
    /// What no game could quite get.
    pub ceilings: Vec<Change>,
    pub costs: Option<Costs>,
    pub warnings: Vec<String>,
    pub seconds: f64,
    /// Of every frame of the recording.
    #[serde(skip)]
    pub recorded_ms: Vec<f64>,
    /// The runs behind the figures.
    #[serde(skip)]
    pub results: Results,
    /// The middle frame, as recorded.
    #[serde(skip)]
    pub before: Option<Picture>,
}

#[derive(Default, Serialize)]
pub struct Stutter {
    pub frame: u64,
    pub ms: f64,
    pub usual_ms: f64,
    pub cause: String,
}

/// The parts of a frame's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Split {
    /// Outside GL, while it was recorded. `None` if the recording does not tell.
    pub game: Option<f64>,
    pub calls: f64,
    pub geometry: f64,
    pub pixels: f64,
    pub uploads: f64,
    pub presenting: f64,
}

impl Split {
    /// `geometry` is what a frame without raster saves by drawing next to no vertices. The GL parts add up to the whole
    /// frame: where noise makes the measurements overlap, the later part gives way.
    pub fn new(game: Option<f64>, baseline: &Variant, geometry: f64) -> Split {
        let figures = |mode| {
            let timing = baseline.timing(mode)?;
            Some((stats::frame_ms(&timing.rounds)?.median, timing.load.clone()?))
        };
        let [(mut rest, whole), (bare_ms, bare)] = Mode::ALL.map(|mode| figures(mode).unwrap_or_default());
        let mut take = |ms: f64| {
            let taken = ms.clamp(0.0, rest);
            rest -= taken;
            taken
        };
        // With raster, an upload also waits for the pixels before it.
        let (presenting, uploads) = (take(whole.swap_ms), take(bare.upload_ms));
        let drawing = (bare_ms - bare.swap_ms - bare.upload_ms).max(0.0);
        let geometry = take(geometry.min(drawing));
        let calls = take(drawing - geometry);
        Split { game, calls, geometry, pixels: rest, uploads, presenting }
    }

    pub fn named(&self) -> [(&'static str, f64); 6] {
        [
            ("the game's own time", self.game.unwrap_or(0.0)),
            ("GL calls", self.calls),
            ("geometry", self.geometry),
            ("pixels", self.pixels),
            ("uploads", self.uploads),
            ("presenting", self.presenting),
        ]
    }

    pub fn total(&self) -> f64 {
        self.named().iter().map(|(_, ms)| ms).sum()
    }

    pub fn largest(&self) -> (&'static str, f64) {
        self.named().into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    /// The game's rate now, and with GL so much faster. `None` unless the speedup is measurable.
    pub fn fps(&self, speedup: Option<Interval>) -> Option<[f64; 2]> {
        let speedup = speedup.filter(|&speedup| Verdict::of(speedup) != Verdict::NoChange)?;
        let game = self.game.unwrap_or(0.0);
        Some([1.0, speedup.median].map(|speedup| 1e3 / (game + (self.total() - game) / speedup)))
    }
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
    /// Beyond those, for the whole frame and without raster.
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

impl Change {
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
    #[serde(skip)]
    pub tiles: Option<Tiles>,
}

#[derive(Serialize)]
pub struct NoHelp {
    pub name: String,
    pub reason: String,
    pub tried: bool,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Timing;
    use crate::smoothness::Load;

    fn baseline(whole: f32, bare: f32) -> Variant {
        let timing = |ms, upload_ms| {
            let load = Some(Load { upload_ms, swap_ms: 1.0, ..Load::default() });
            Some(Timing { rounds: vec![vec![ms]], load, ..Timing::default() })
        };
        Variant { whole: timing(whole, 9.0), no_raster: timing(bare, 2.0), ..Variant::default() }
    }

    #[test]
    fn the_parts_add_up_to_the_frame_even_where_the_measurements_disagree() {
        let split = Split::new(Some(20.0), &baseline(30.0, 10.0), 3.0);
        assert_eq!(split.named().map(|(_, ms)| ms), [20.0, 4.0, 3.0, 20.0, 2.0, 1.0]);
        assert_eq!(
            Split::new(None, &baseline(9.0, 10.0), 8.0).named().map(|(_, ms)| ms),
            [0.0, 0.0, 6.0, 0.0, 2.0, 1.0]
        );
    }

    #[test]
    fn the_games_own_time_is_not_sped_up_and_noise_changes_no_rate() {
        let split = Split { game: Some(20.0), pixels: 30.0, ..Split::default() };
        assert_eq!(split.fps(Some(Interval { median: 1.5, low: 1.4, high: 1.6 })), Some([20.0, 25.0]));
        assert_eq!(split.fps(Some(Interval { median: 1.5, low: 0.9, high: 1.6 })), None);
    }
}
