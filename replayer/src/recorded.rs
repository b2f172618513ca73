//! Holds a replay against what the recording kept of the program's own pictures. Every other check compares one replay
//! with another, and so means nothing unless this one has passed.

use crate::links::RefusedProgram;
use crate::platform::Platform;
use crate::played::{Picture, PlayedFrame};
use crate::{settings, support};
use anyhow::{Result, bail};
use reel::{Reel, Thumbnail};
use std::collections::BTreeMap;
use std::rc::Rc;
use transform::PictureClass;

/// By how many steps of 255 a patch of a thumbnail may differ: on the driver that recorded it, and on another, which
/// filters textures and rounds edges in its own way.
const SAME_DRIVER_STEPS: u32 = 2;
const OTHER_DRIVER_STEPS: u32 = 10;

const OTHER_CHECKSUM: &str = "its checksum is another";

/// How many of the things that a recording keeps.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Counts {
    pub checksums: u64,
    /// Those of frames that have no checksum which could be used.
    pub thumbnails: u64,
    pub read_backs: u64,
}

pub struct Comparison<'a> {
    reel: &'a Reel,
    platform: Rc<Platform>,
    is_same_driver: bool,
    applied: PictureClass,
    /// Whether hashes have to match, and how far thumbnails may differ. `None` if they say nothing about this trace.
    is_exact: bool,
    steps: Option<u32>,
    pub agreed: Counts,
    /// What was compared, whether or not it agreed. Thumbnails are not counted here.
    pub checked: Counts,
    /// How each frame differs, if it does.
    pub differing: BTreeMap<u64, String>,
}

/// The greatest difference between two thumbnails of `size`, and the pixel where it is.
///
/// Each difference is first averaged with its neighbours, with its sign. An edge that a driver rounds to the next pixel
/// brightens one block as it darkens the next, and so cancels out. A missing object does not. The border of a large
/// shape has no such partner, so `edge_slack` of the contrast that both pictures have there comes off the difference.
fn worst_patch(a: &[u8], b: &[u8], [width, height]: [u32; 2], edge_slack: f32) -> (u32, [u32; 2]) {
    const WEIGHTS: [(i32, i32); 3] = [(-1, 1), (0, 2), (1, 1)];
    let patch = |x: u32, y: u32, channel: usize| {
        let (mut sum, mut least, mut most) = (0, [u8::MAX; 2], [0; 2]);
        for ((across, column_weight), (down, row_weight)) in WEIGHTS.iter().flat_map(|&x| WEIGHTS.map(|y| (x, y))) {
            let [x, y] = [(x, across, width), (y, down, height)]
                .map(|(at, step, side)| at.saturating_add_signed(step).min(side - 1) as usize);
            let at = 3 * (y * width as usize + x) + channel;
            sum += column_weight * row_weight * (i32::from(a[at]) - i32::from(b[at]));
            (least, most) = ([least[0].min(a[at]), least[1].min(b[at])], [most[0].max(a[at]), most[1].max(b[at])]);
        }
        let contrast = (most[0] - least[0]).min(most[1] - least[1]);
        ((sum.unsigned_abs() + 8) / 16).saturating_sub((edge_slack * f32::from(contrast)) as u32)
    };
    let pixels = (0..height).flat_map(|y| (0..width).map(move |x| [x, y]));
    let steps = |[x, y]: [u32; 2]| ((0..3).map(|channel| patch(x, y, channel)).max().unwrap_or(0), [x, y]);
    pixels.map(steps).max().unwrap_or_default()
}

/// How the picture differs from the thumbnail by more than `allowed` steps, if it does.
fn difference(recorded: &Thumbnail, picture: &Picture, allowed: u32) -> Option<String> {
    let (size, rgb) = driver::thumbnail(&picture.rgba, [picture.width, picture.height]);
    let [width, height] = recorded.full_size;
    if [picture.width, picture.height] != recorded.full_size || size != recorded.size {
        return Some(format!("it has {}x{} pixels, and had {width}x{height}", picture.width, picture.height));
    }
    // Another driver may move an edge by one pixel of the frame.
    let edge_slack = if allowed > SAME_DRIVER_STEPS { size[0] as f32 / width as f32 } else { 0.0 };
    let (steps, [x, y]) = worst_patch(&recorded.rgb, &rgb, size, edge_slack);
    let centre = |at: u32, small: u32, full: u32| (2 * at + 1) * full / (2 * small);
    (steps > allowed).then(|| match rgb.iter().all(|&channel| channel == 0) {
        true => "it is black".to_owned(),
        false => {
            let (x, y) = (centre(x, size[0], width), height - centre(y, size[1], height));
            format!("it is off by {steps} of 255 around x {x}, y {y} from the top left")
        }
    })
}

impl<'a> Comparison<'a> {
    /// Hashes count on the driver that recorded the trace. On another, only thumbnails do. `applied` is the weakest promise
    /// of the passes that have rewritten the trace.
    pub fn new(reel: &'a Reel, platform: &Rc<Platform>, applied: PictureClass) -> Result<Comparison<'a>> {
        let driver = support::describe_any(platform)?;
        let is_same_driver = reel.index.drivers.iter().any(|recorded| support::is_same_driver(recorded, &driver));
        let (is_exact, steps) = match applied {
            PictureClass::Exact if is_same_driver => (true, Some(SAME_DRIVER_STEPS)),
            PictureClass::Exact | PictureClass::Near => (false, Some(OTHER_DRIVER_STEPS)),
            PictureClass::Lossy => (false, None),
        };
        let (agreed, checked, differing) = Default::default();
        Ok(Comparison {
            reel,
            platform: platform.clone(),
            is_same_driver,
            applied,
            is_exact,
            steps,
            agreed,
            checked,
            differing,
        })
    }

    /// Hashes count on any driver.
    pub fn exactly(self) -> Comparison<'a> {
        Comparison { is_exact: true, steps: self.steps.or(Some(OTHER_DRIVER_STEPS)), ..self }
    }

    /// For a program whose pictures differ slightly from run to run.
    pub fn without_hashes(self) -> Comparison<'a> {
        Comparison { is_exact: false, ..self }
    }

    /// Whether this trace's thumbnails can be compared.
    pub fn uses_thumbnails(&self) -> bool {
        self.steps.is_some()
    }

    /// Compares what was watched of a frame. A read-back that differs counts only if `with_read_backs`, since programs
    /// also read pixels that GL leaves undefined.
    pub fn take(&mut self, played: &PlayedFrame, with_read_backs: bool) -> Result<()> {
        let mut found = None;
        self.checked.checksums += u64::from(played.checksum.is_some() && played.picture.is_some());
        if let Some(picture) = &played.picture {
            let matches = played.checksum.map(|checksum| checksum == picture.hash());
            let thumbnail = if matches == Some(true) { None } else { self.reel.thumbnail(played.number)? };
            let small = thumbnail.zip(self.steps).map(|(thumbnail, steps)| difference(&thumbnail, picture, steps));
            match (matches, small) {
                (Some(true), _) => self.agreed.checksums += 1,
                (_, Some(Some(how))) => found = Some(how),
                (Some(false), _) if self.is_exact => found = Some(OTHER_CHECKSUM.to_owned()),
                (_, Some(None)) => self.agreed.thumbnails += 1,
                (_, None) => {}
            }
        }
        for read_back in played.read_backs.iter().filter(|read_back| read_back.recorded.is_some()) {
            self.checked.read_backs += 1;
            if !read_back.differs() {
                self.agreed.read_backs += 1;
            } else if with_read_backs && self.is_exact {
                found.get_or_insert_with(|| "the program read back something else".to_owned());
            }
        }
        self.differing.extend(found.map(|how| (played.number, how)));
        Ok(())
    }

    /// Whether frames differ, and none so much that a thumbnail shows it.
    pub fn only_hashes_differ(&self) -> bool {
        !self.differing.is_empty() && self.differing.values().all(|how| how == OTHER_CHECKSUM)
    }

    pub fn has_seen_a_picture(&self) -> bool {
        self.agreed.checksums + self.agreed.thumbnails > 0 || !self.differing.is_empty()
    }

    /// Why nothing could be compared.
    pub fn obstacle(&self) -> &'static str {
        let index = &self.reel.index;
        if self.steps.is_none() {
            "lossy passes have changed its pictures"
        } else if !self.is_exact && index.thumbnails.is_empty() && index.count(glapi::f::reelChecksum) > 0 {
            "it has only checksums, which hold for the driver that recorded them"
        } else if index.surfaces.is_empty() {
            "the program showed no picture"
        } else {
            "the trace has no picture of it"
        }
    }

    fn likely_cause(&self) -> String {
        let (Reel { header, index, .. }, overruled) = (self.reel, settings::overruled(&self.reel.header));
        let inexact =
            |surface: &&reel::event::SurfaceSpec| !self.platform.config(surface).is_ok_and(|(_, exact)| exact);
        let other = index.drivers.last().filter(|_| !self.is_same_driver);
        if !index.unrecorded.is_empty() {
            let names = Vec::from_iter(index.unrecorded.iter().map(String::as_str));
            format!("the trace lacks the program's calls of {}", names.join(", "))
        } else if let Some(reason) = index.inexact.first() {
            reason.clone()
        } else if !overruled.is_empty() {
            format!("the program ran with {}, and this replay does not", overruled.join(" "))
        } else if let Some(surface) = index.surfaces.iter().find(inexact) {
            format!("this driver has no {surface}")
        } else if let Some(other) = other {
            format!("it was recorded on another driver ({}, {})", other.renderer, other.version)
        } else if self.applied != PictureClass::Exact {
            "`optimize` has applied passes that may change pixels".to_owned()
        } else {
            format!(
                "{} may draw from undefined memory, timers or a race between threads, or have had a driver setting that \
                 is not recorded",
                header.program()
            )
        }
    }

    /// Fails, with the frame and the likely cause, unless the replay was the program's. `refused` is the first program
    /// that it used and that this driver did not link.
    pub fn verdict(&self, refused: Option<RefusedProgram>) -> Result<Counts> {
        match (self.differing.first_key_value(), refused) {
            (None, None) => Ok(self.agreed),
            (None, Some(refused)) => Err(refused.into_error()),
            (Some((frame, how)), refused) => {
                let cause = refused.map_or_else(|| self.likely_cause(), |refused| refused.to_string());
                let frames = if self.differing.len() == 1 { "frame" } else { "frames" };
                bail!(
                    "the replay differs from the recording in {} {frames}, first in frame {frame}, where {how}; likely \
                     cause: {cause}",
                    self.differing.len()
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A grey frame, with a rectangle of `shade` from `left` on.
    fn frame(left: usize, [width, height]: [usize; 2], shade: u8) -> Picture {
        let is_inside =
            |at: usize| (left..left + width).contains(&(at % 800)) && (300..300 + height).contains(&(at / 800));
        let rgba = (0..800 * 600).flat_map(|at| [if is_inside(at) { shade } else { 40 }; 4]).collect();
        Picture { width: 800, height: 600, rgba }
    }

    fn differs(recorded: Picture, replayed: Picture, steps: u32) -> bool {
        let (size, rgb) = driver::thumbnail(&recorded.rgba, [800, 600]);
        difference(&Thumbnail { frame: 0, full_size: [800, 600], size, rgb }, &replayed, steps).is_some()
    }

    #[test]
    fn on_another_driver_a_shifted_line_passes_and_a_missing_object_fails_wherever_they_lie() {
        for left in 396..405 {
            assert!(!differs(frame(left, [1, 200], 255), frame(left + 1, [1, 200], 255), OTHER_DRIVER_STEPS), "{left}");
            assert!(!differs(frame(left, [200, 200], 200), frame(left, [200, 200], 204), OTHER_DRIVER_STEPS), "{left}");
            let [square, shifted] = [left, left + 1].map(|left| move || frame(left, [200, 200], 255));
            assert!(
                !differs(square(), shifted(), OTHER_DRIVER_STEPS) && differs(square(), shifted(), SAME_DRIVER_STEPS)
            );
            assert!(differs(square(), frame(left + 9, [200, 200], 255), OTHER_DRIVER_STEPS), "{left}");
            assert!(differs(frame(left, [12, 12], 120), frame(left, [0, 0], 120), OTHER_DRIVER_STEPS), "{left}");
            assert!(differs(frame(left, [5, 5], 120), frame(left, [0, 0], 120), SAME_DRIVER_STEPS), "{left}");
        }
    }
}
