//! Where the viewer looks in each frame.

use super::gaze_file::{Track, Unit};
use anyhow::Result;
use std::sync::Arc;

#[derive(Clone)]
pub enum Gaze {
    Centre,
    Mouse,
    Recorded(Arc<Track>),
}

impl Gaze {
    /// From the values of the options `gaze` and `gaze-unit`.
    pub fn of(gaze: &str, unit: &str) -> Result<Gaze, String> {
        match (gaze, Unit::named(unit)) {
            ("centre" | "center" | "mouse", Some(_)) => {
                Err(format!("foveate:gaze-unit is for a gaze file, and not for gaze={gaze}"))
            }
            ("centre" | "center", _) => Ok(Gaze::Centre),
            ("mouse", _) => Ok(Gaze::Mouse),
            (path, unit) => Track::load(path, unit)
                .map(|track| Gaze::Recorded(track.into()))
                .map_err(|cause| format!("cannot read the gaze file {path}: {cause:#}")),
        }
    }

    /// In fractions of a window of `size`, from its bottom left. `seconds` count from the range's start.
    pub fn at(&self, (frame, seconds): (u64, f64), mouse: Option<[f64; 2]>, size: [i32; 2]) -> Result<[f32; 2]> {
        let size = size.map(f64::from);
        let place = match (self, mouse) {
            (Gaze::Mouse, Some([x, y])) => [x / size[0], y / size[1]],
            (Gaze::Recorded(track), _) => track.at(frame, seconds, size)?,
            _ => [0.5; 2],
        };
        let [x, y] = place.map(|fraction| fraction.clamp(0.0, 1.0) as f32);
        Ok([x, 1.0 - y])
    }
}
