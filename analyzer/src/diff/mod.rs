//! What `diff` found between two recordings, and its report.

mod command;
mod page;
mod source;
mod summary;
mod words;

use anyhow::Result;
use serde::Serialize;

use crate::picture::Picture;
use crate::stats::Interval;
use crate::thumbnail::Thumbnail;
use crate::{Files, likeness};

pub use command::command;
pub use source::Source;
pub use summary::summary;

pub const FORMAT: u32 = 1;
/// The first is the one that the user opens.
pub const FILES: [&str; 2] = ["index.html", "diff.json"];

#[derive(Serialize)]
pub struct Diff {
    pub format: u32,
    pub a: Build,
    pub b: Build,
    pub renderer: String,
    pub rounds: u64,
    /// Of B over A.
    pub speedup: f64,
    pub speedup_interval: Interval,
    /// `None` if the frames show nothing.
    pub pictures_differ: Option<bool>,
    /// Both have the greatest change in time first.
    pub causes: Vec<Cause>,
    pub other_differences: Vec<Cause>,
    pub passes: Vec<PassTimes>,
    pub pictures: Option<Pictures>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Build {
    /// Without its folders.
    pub file: String,
    pub program: String,
    pub frames: String,
    pub frame_ms: Interval,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Shader,
    Draws,
    Target,
    Texture,
    Upload,
    State,
    Sync,
}

#[derive(Clone, Serialize)]
pub struct Cause {
    pub kind: Kind,
    /// What B's frame takes more for it.
    pub ms: f64,
    pub ms_interval: [f64; 2],
    #[serde(rename = "measurable")]
    pub is_measurable: bool,
    pub what: String,
    /// Each from A to B. Counts are those of one frame.
    pub changes: Vec<String>,
    pub sources: Vec<Source>,
    pub callers: Vec<String>,
}

impl Cause {
    pub fn new(kind: Kind, what: String) -> Cause {
        let (changes, sources, callers) = Default::default();
        Cause { kind, ms: 0.0, ms_interval: [0.0; 2], is_measurable: false, what, changes, sources, callers }
    }
}

/// For one frame, in A and in B.
#[derive(Serialize)]
pub struct PassTimes {
    pub name: String,
    pub ms: [Option<f64>; 2],
    pub draws: [f64; 2],
}

#[derive(Serialize)]
pub struct Pictures {
    /// How many pairs of frames were compared, and how many of them differ in any pixel.
    pub compared: u64,
    pub differing: u64,
    /// The pair that the rest is about. The two figures are `None` if their sizes differ.
    pub frames: [u64; 2],
    pub ssim: Option<f64>,
    pub differing_share: Option<f64>,
    pub first_pass: Option<DifferingPass>,
    #[serde(skip)]
    pub shown: [Picture; 2],
}

#[derive(Serialize)]
pub struct DifferingPass {
    pub name: String,
    /// How many passes before it are new, or have a target that cannot be read.
    pub not_compared: u64,
    #[serde(skip)]
    pub pictures: [Picture; 2],
}

impl Pictures {
    /// Of one pair alone.
    pub fn of(frames: [u64; 2], shown: [Picture; 2]) -> Pictures {
        let likeness = likeness::compare([(frames[1], &shown[0], &shown[1])]).ok().flatten();
        let (ssim, differing_share) = likeness.map(|it| (it.mean_ssim, it.differing_share)).unzip();
        let differing = (shown[0] != shown[1]).into();
        Pictures { compared: 1, differing, frames, ssim, differing_share, first_pass: None, shown }
    }

    pub fn doubt(&self) -> Option<String> {
        let [a, b] = self.shown.clone().map(Thumbnail::of);
        let text = "the two pictures have little in common; if they are of two scenes, choose frames of one with --frames \
                    and --b-frames";
        (!a?.resembles(&b?)).then(|| text.to_owned())
    }
}

impl Diff {
    pub fn files(&self) -> Result<Files> {
        let contents = [page::html(self)?, serde_json::to_string(self)? + "\n"];
        Ok(FILES.into_iter().zip(contents).map(|(name, text)| (name.to_owned(), text.into())).collect())
    }
}
