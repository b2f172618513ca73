//! The model of `RESULTS.json`.
//!
//! Every later release must open these files: add fields with a default, and never rename one or change its meaning.

use crate::stats::Interval;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::in_recording::InRecording;
use crate::map::Map;
use crate::parallel::Parallel;
use crate::shaders::Shader;
use crate::smoothness::{Load, Smoothness};
use crate::thumbnail::Thumbnail;

/// The format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// Everything that one `bench` measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub format: u32,
    /// The release that wrote the file.
    pub glreel: String,
    /// False until the last round is in.
    pub complete: bool,
    pub machine: Machine,
    pub driver: Driver,
    /// False for a stub device, on which no picture is compared and the GPU's work takes no time.
    pub device_draws: bool,
    /// With `--gpu`, the device on which the pictures were compared.
    pub proven_on: Option<String>,
    /// Whether each frame was finished before the next began. A file without this field was measured so.
    pub serial: bool,
    pub traces: Vec<Trace>,
}

impl Default for Results {
    fn default() -> Self {
        let (glreel, machine, driver, traces) = Default::default();
        Self {
            format: 0,
            glreel,
            complete: false,
            machine,
            driver,
            device_draws: true,
            proven_on: None,
            serial: true,
            traces,
        }
    }
}

impl Results {
    /// Empty results for this release and this machine.
    pub fn new(driver: Driver) -> Self {
        let glreel = env!("CARGO_PKG_VERSION").to_owned();
        Self { format: FORMAT, glreel, machine: Machine::this(), driver, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub cpu: String,
    /// The cores that the process was allowed to use.
    pub cores: u32,
    pub memory_gib: f64,
    pub os: String,
    pub kernel: String,
    /// The variables that were set and that steer GL drivers. Paths in them are left out.
    pub environment: BTreeMap<String, String>,
}

/// `GL_VENDOR`, `GL_RENDERER` and `GL_VERSION` of the driver that replayed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Driver {
    pub vendor: String,
    pub renderer: String,
    pub version: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// Without its folders.
    pub file: String,
    pub program: String,
    pub first_frame: u64,
    /// Inclusive.
    pub last_frame: u64,
    pub width: u32,
    pub height: u32,
    pub compared: Compared,
    /// The baseline's time beside the recording's, if that has one.
    pub in_recording: Option<InRecording>,
    /// On a stub device, what its driver's compiler says of the shaders.
    pub shaders: Vec<Shader>,
    /// Some of the frames as recorded, by which `bench --baseline` knows the scene again. Only `bench` stores them.
    pub thumbnails: Vec<Thumbnail>,
    /// Whether each round had to replay the trace from its start, because the frames cannot be looped.
    pub restarted: bool,
    /// The most pages of the driver's that went back to the kernel in each frame, as they did in a recording.
    pub page_faults: u64,
    /// The lists that crashed or hung the driver, and so have no variant.
    pub crashed: Vec<String>,
    pub warnings: Vec<String>,
    /// The baseline comes first.
    pub variants: Vec<Variant>,
}

/// What of the baseline's replay was held against the program's own pictures, and agreed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Compared {
    /// Frames that are the same in every pixel.
    pub checksums: u64,
    /// Further frames that agree with the recording's small picture of them.
    pub thumbnails: u64,
    pub read_backs: u64,
    /// Why all three are 0, if that is known.
    pub why_not: Option<String>,
}

impl Compared {
    pub fn not(why: &str) -> Compared {
        Compared { why_not: Some(why.to_owned()), ..Compared::default() }
    }

    pub fn is_nothing(&self) -> bool {
        self.checksums + self.thumbnails + self.read_backs == 0
    }
}

impl std::fmt::Display for Compared {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let counts = [(self.checksums, "checksum"), (self.thumbnails, "thumbnail"), (self.read_backs, "read-back")];
        match (crate::text::counts(&counts), &self.why_not) {
            (Some(counts), _) => write!(out, "compared with the game: agrees with {counts}"),
            (None, Some(why)) => write!(out, "not compared with the game: {why}"),
            (None, None) => out.write_str("not compared with the game"),
        }
    }
}

impl Trace {
    /// Without its folders, which older results have.
    pub fn file_name(&self) -> &str {
        std::path::Path::new(&self.file).file_name().and_then(|name| name.to_str()).unwrap_or(&self.file)
    }

    /// Its parallel variants, by sweep and then by their number of workers.
    pub(crate) fn parallel_variants(&self, mode: Mode) -> Vec<(&Variant, &Parallel)> {
        let all =
            || self.variants.iter().filter_map(|variant| Some((variant, variant.timing(mode)?.parallel.as_ref()?)));
        let mut variants = Vec::from_iter(all());
        variants.sort_by_key(|(_, own)| (all().position(|(_, other)| other.sweep == own.sweep), own.workers));
        variants
    }

    /// How many frames were measured; at least 1.
    pub fn frames(&self) -> u64 {
        self.last_frame.saturating_sub(self.first_frame).saturating_add(1)
    }

    /// For frames that were measured in an excerpt which starts at frame `offset`.
    pub fn renumber(&mut self, offset: u64) {
        (self.first_frame, self.last_frame) = (self.first_frame + offset, self.last_frame + offset);
        for Variant { picture, likeness, overdraw, .. } in &mut self.variants {
            let frames = picture.iter_mut().flat_map(|check| &mut check.fallen_back);
            let frames = frames.chain(likeness.iter_mut().map(|likeness| &mut likeness.worst_frame));
            frames.chain(overdraw.iter_mut().map(|overdraw| &mut overdraw.frame)).for_each(|frame| *frame += offset);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variant {
    /// `baseline`, `none` (an unchanged copy, as a control), or a list such as `dedup,coalesce,merge`.
    pub transforms: String,
    /// What a plan calls it; empty without one.
    pub name: String,
    /// One count for each frame.
    pub calls: Vec<u32>,
    /// One count for each frame.
    pub draws: Vec<u32>,
    /// Why its transforms changed nothing, if so. It is then neither timed nor compared.
    pub did_nothing: Option<String>,
    pub picture: Option<PictureCheck>,
    /// Only where the transforms may change the picture.
    pub likeness: Option<Likeness>,
    /// The `transforms` of the variant that the likeness is to, unless that is the baseline.
    pub reference: Option<String>,
    pub overdraw: Option<Overdraw>,
    pub passes: Vec<PassOutcome>,
    pub cost: Option<Cost>,
    pub whole: Option<Timing>,
    pub no_raster: Option<Timing>,
    /// On a stub device beside the one that the others are from. Only `advise` has it.
    pub stub: Option<Timing>,
}

impl Variant {
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.transforms } else { &self.name }
    }

    pub fn timing(&self, mode: Mode) -> Option<&Timing> {
        match mode {
            Mode::Whole => self.whole.as_ref(),
            Mode::NoRaster => self.no_raster.as_ref(),
            Mode::Stub => self.stub.as_ref(),
        }
    }

    pub fn timing_mut(&mut self, mode: Mode) -> &mut Option<Timing> {
        match mode {
            Mode::Whole => &mut self.whole,
            Mode::NoRaster => &mut self.no_raster,
            Mode::Stub => &mut self.stub,
        }
    }
}

/// Picks one of a variant's timings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Whole,
    NoRaster,
    Stub,
}

impl Mode {
    /// Those of one device.
    pub const ALL: [Self; 2] = [Self::Whole, Self::NoRaster];

    pub fn name(self) -> &'static str {
        match self {
            Self::Whole => "whole frame",
            Self::NoRaster => "no raster",
            Self::Stub => "on the stub device",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PictureCheck {
    /// The promise that the frames were held to, such as `exact`, or `not compared`.
    pub class: String,
    /// How many were compared; 0 on a device that draws nothing.
    pub frames: u64,
    /// The frames left wholly or partly as recorded because the picture changed.
    pub fallen_back: Vec<u64>,
}

/// How some of a variant's pictures compare with the baseline's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Likeness {
    /// How many were compared.
    pub frames: u64,
    /// Of luma, in windows of 8×8 pixels. Equal pictures give 1.
    pub mean_ssim: f64,
    pub worst_ssim: f64,
    pub worst_frame: u64,
    /// The share of pixels in which a channel differs by more than 2/255.
    pub differing_share: f64,
    /// The largest difference of any channel, in the worst frame.
    pub difference: Option<Map>,
}

/// The fragments that passed the depth, stencil and alpha tests in one frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overdraw {
    pub frame: u64,
    /// Over all of the window's pixels, empty ones included.
    pub mean: f64,
    pub map: Option<Map>,
}

impl Overdraw {
    /// `fragments` has a count for each pixel, top row first.
    pub fn new(frame: u64, width: u32, height: u32, fragments: &[u16]) -> Self {
        let mean = fragments.iter().map(|&count| f64::from(count)).sum::<f64>() / fragments.len().max(1) as f64;
        let count = |pixel: usize| fragments.get(pixel).map_or(0, |&count| count.try_into().unwrap_or(u8::MAX));
        Self { frame, mean, map: Some(Map::sampled(width, height, count)) }
    }
}

/// What a pass did, counted by reason and totalled over the frame range.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PassOutcome {
    pub name: String,
    pub changed: BTreeMap<String, u64>,
    pub left: BTreeMap<String, u64>,
    /// What it measured, such as uniform bytes a frame: before and after itself.
    pub figures: BTreeMap<String, [f64; 2]>,
}

/// What a program would pay to do the same as the passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    pub optimise_ms_per_frame: f64,
    pub uploaded_once_bytes: u64,
    pub uploaded_per_frame_bytes: u64,
    /// Of further textures and pixel buffers.
    pub extra_bytes: u64,
}

/// The raw rounds, and the figures that [`Results::summarise`] derives from them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timing {
    /// Milliseconds for each frame of each round. Round `i` of every variant of every trace ran back to back in
    /// shuffled order, so rounds pair by index.
    pub rounds: Vec<Vec<f32>>,
    pub frame_ms: Option<Interval>,
    /// Against the trace's own baseline, which has none.
    pub speedup: Option<Interval>,
    /// Against the variant `dedup`, for longer lists that start with it, so that other passes do not get its credit.
    pub beyond_dedup: Option<Interval>,
    /// Against the first trace's baseline, on the baselines of later traces with the same frame range.
    pub against_first: Option<Interval>,
    /// Against the variant's `reference`.
    pub against_reference: Option<Interval>,
    /// Of all frames of all rounds.
    pub smoothness: Option<Smoothness>,
    /// These two are measured, like the rounds.
    pub load: Option<Load>,
    pub parallel: Option<Parallel>,
}
