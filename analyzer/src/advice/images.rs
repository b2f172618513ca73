//! The pictures in a report.

use anyhow::{Context, Result};
use image::{Rgb, RgbImage, imageops};

use crate::html::escape;
use crate::map::png_in_base64;
use crate::picture::Picture;

pub const THUMBNAIL: u32 = 120;
pub const LARGE: u32 = 960;
/// Differences are small, so they are shown this much brighter.
pub const GAIN: u8 = 8;

/// A bit for each of 64×64 parts of the screen, bottom row first.
pub type Tiles = [u64; 64];

pub fn whole(picture: &Picture) -> Result<RgbImage> {
    RgbImage::from_raw(picture.width, picture.height, picture.rgb.clone()).context("a picture is too short")
}

/// No side is longer than `most` afterwards.
pub fn fit(image: &RgbImage, most: u32) -> RgbImage {
    let longest = image.width().max(image.height()).max(most);
    let [width, height] = [image.width(), image.height()].map(|side| (side * most / longest).max(1));
    imageops::thumbnail(image, width, height)
}

/// Dims all but the tiles, and draws a line around those.
pub fn highlight(image: &RgbImage, tiles: &Tiles) -> RgbImage {
    let (width, height) = image.dimensions();
    let is_lit =
        |x: u32, y: u32| x < width && y < height && tiles[(63 - y * 64 / height) as usize] >> (x * 64 / width) & 1 == 1;
    RgbImage::from_fn(width, height, |x, y| {
        let around = [(x + 1, y), (x.wrapping_sub(1), y), (x, y + 1), (x, y.wrapping_sub(1))];
        match is_lit(x, y) {
            true => image[(x, y)],
            false if around.iter().any(|&(x, y)| is_lit(x, y)) => Rgb([0xe6, 0x9f, 0x00]),
            false => Rgb(image[(x, y)].0.map(|channel| channel / 4)),
        }
    })
}

pub fn difference(before: &RgbImage, after: &RgbImage) -> RgbImage {
    RgbImage::from_fn(before.width().min(after.width()), before.height().min(after.height()), |x, y| {
        let gap = (0..3).map(|channel| before[(x, y)][channel].abs_diff(after[(x, y)][channel])).fold(0, u8::max);
        Rgb([gap.saturating_mul(GAIN); 3])
    })
}

pub fn tag(image: &RgbImage, about: &str) -> Result<String> {
    Ok(format!("<img alt=\"{}\" src=\"data:image/png;base64,{}\">", escape(about), png_in_base64(image)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_tile_is_at_the_bottom_left() {
        let mut tiles = [0; 64];
        tiles[0] = 1;
        let lit = highlight(&RgbImage::from_pixel(64, 64, Rgb([200; 3])), &tiles);
        assert_eq!([lit[(0, 63)][0], lit[(0, 0)][0], lit[(63, 63)][0]], [200, 50, 50]);
    }
}
