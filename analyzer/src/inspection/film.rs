//! A render target after each draw, kept as the pixels that each one changed.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use crate::picture::Picture;

/// How many depths set the scale of greys.
const DEPTH_SAMPLES: usize = 4096;

/// Turns values into colours. Depths bunch up, so they get a grey by their rank, the least the brightest.
fn palette(values: &[u32], is_depth: bool) -> impl Fn(u32) -> [u8; 3] + use<> {
    let sample = values.iter().copied().step_by(values.len() / DEPTH_SAMPLES + 1);
    let mut depths = Vec::from_iter(sample.filter(|&value| is_depth && value != 0 && value != u32::MAX));
    depths.sort_unstable();
    move |value| match value {
        _ if !is_depth => [value as u8, (value >> 8) as u8, (value >> 16) as u8],
        u32::MAX => [0; 3],
        _ => [255 - (200 * depths.partition_point(|&other| other < value) / depths.len().max(1)) as u8; 3],
    }
}

/// Of values with the bottom row first: colours with red in the lowest byte, or depths.
pub fn picture(width: u32, height: u32, is_depth: bool, values: &[u32]) -> Picture {
    let rows = values.chunks(width.max(1) as usize).rev();
    Picture { width, height, rgb: rows.flatten().copied().flat_map(palette(values, is_depth)).collect() }
}

pub struct Film {
    width: u32,
    is_depth: bool,
    last: Vec<u32>,
    pub patches: usize,
    /// For each patch the number of its runs, and then for each run how many pixels it skips and how many it has.
    runs: Vec<u32>,
    values: Vec<u32>,
}

/// A film as the page's script reads it.
#[derive(Serialize)]
pub struct Packed {
    width: u32,
    height: u32,
    /// How many words the runs take. The colours follow them, each as its difference from the one before.
    words: usize,
    /// Deflated, in base64.
    pub data: String,
}

impl Film {
    /// Its first patch is the whole picture at the start. The values are as [`picture`] takes them.
    pub fn new(width: u32, is_depth: bool, start: Vec<u32>) -> Film {
        let runs = vec![1, 0, start.len() as u32];
        Film { width, is_depth, last: start.clone(), patches: 1, runs, values: start }
    }

    /// Adds a patch that leads to this picture, and returns how many pixels that has.
    pub fn add(&mut self, values: Vec<u32>) -> usize {
        let (count, before, mut end) = (self.runs.len(), self.values.len(), None);
        self.runs.push(0);
        for (at, (&value, _)) in (0..).zip(values.iter().zip(&self.last)).filter(|(_, (new, old))| new != old) {
            match self.runs.last_mut().filter(|_| end == Some(at)) {
                Some(length) => *length += 1,
                None => {
                    self.runs.extend([at - end.unwrap_or(0), 1]);
                    self.runs[count] += 1;
                }
            }
            end = Some(at + 1);
            self.values.push(value);
        }
        (self.last, self.patches) = (values, self.patches + 1);
        self.values.len() - before
    }

    pub(super) fn packed(&self) -> Packed {
        let (colour, mut before) = (palette(&self.last, self.is_depth), [0u8; 3]);
        let step = |&value: &u32| {
            let (now, then) = (colour(value), before);
            before = now;
            [0, 1, 2].map(|channel| now[channel].wrapping_sub(then[channel]))
        };
        let bytes = self.runs.iter().flat_map(|word| word.to_le_bytes()).chain(self.values.iter().flat_map(step));
        let data = BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&Vec::from_iter(bytes), 3));
        Packed { width: self.width, height: self.last.len() as u32 / self.width.max(1), words: self.runs.len(), data }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_has_only_the_pixels_that_changed() {
        let mut film = Film::new(3, false, vec![1; 6]);
        assert_eq!([film.add(vec![2, 3, 1, 1, 4, 1]), film.add(vec![2, 3, 1, 1, 4, 1])], [3, 0]);
        assert_eq!((&film.runs[3..], &film.values[6..]), (&[2, 0, 2, 2, 1, 0][..], &[2, 3, 4][..]));
    }

    #[test]
    fn depths_that_bunch_up_get_different_greys() {
        let near = u32::MAX - 2000;
        assert_eq!(picture(3, 1, true, &[near, near + 1, u32::MAX]).rgb, [[255; 3], [155; 3], [0; 3]].concat());
    }
}
