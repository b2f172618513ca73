//! A very small picture of a frame, kept in a results file as a PNG in base64. It tells one scene from another.

use std::io::Cursor;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, ImageReader, Limits, RgbImage, imageops};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::map::png_in_base64;
use crate::picture::Picture;

/// In pixels, whatever the window's shape. So few that a small movement changes little.
const SIDE: u32 = 16;
/// Two pictures are of one scene if they differ by at most this share of their contrast. A picture and a blank one differ
/// by all of it or more, and two frames of a racing game that are two seconds apart by about a fifth.
const SAME_SCENE: f64 = 0.5;

#[derive(Clone, Debug, PartialEq)]
pub struct Thumbnail(RgbImage);

impl Thumbnail {
    /// `None` if the picture has no pixels.
    pub fn of(picture: Picture) -> Option<Thumbnail> {
        let image = RgbImage::from_raw(picture.width, picture.height, picture.rgb).filter(|image| !image.is_empty())?;
        Some(Thumbnail(imageops::thumbnail(&image, SIDE, SIDE)))
    }

    /// The summed distance of all values from their channel's median: how far the picture is from a blank one.
    fn contrast(&self) -> u32 {
        let of_channel = |channel: usize| {
            let mut values = Vec::from_iter(self.0.pixels().map(|pixel| pixel[channel]));
            values.sort_unstable();
            values.iter().map(|value| u32::from(value.abs_diff(values[values.len() / 2]))).sum::<u32>()
        };
        (0..3).map(of_channel).sum()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.contrast() == 0
    }

    /// The difference is weighed against the contrast, so that a few objects on a plain background count as much as a
    /// full screen does.
    pub(crate) fn resembles(&self, other: &Thumbnail) -> bool {
        let difference: u32 = self.0.iter().zip(other.0.iter()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        f64::from(difference) <= SAME_SCENE * f64::from(self.contrast().max(other.contrast()))
    }

    fn decode(text: &str) -> Result<Thumbnail> {
        let mut limits = Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(SIDE), Some(SIDE));
        let mut reader = ImageReader::with_format(Cursor::new(BASE64_STANDARD.decode(text)?), ImageFormat::Png);
        reader.limits(limits);
        let image = reader.decode()?.into_rgb8();
        anyhow::ensure!(image.dimensions() == (SIDE, SIDE), "it is too small");
        Ok(Thumbnail(image))
    }
}

impl Serialize for Thumbnail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        png_in_base64(&self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Thumbnail {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let thumbnail = Self::decode(&String::deserialize(deserializer)?);
        thumbnail.context("a thumbnail is not a PNG of 16×16 pixels in base64").map_err(de::Error::custom)
    }
}
