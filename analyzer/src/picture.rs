//! A frame's pixels.

use anyhow::{Result, ensure};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// Three bytes a pixel, top row first.
    pub rgb: Vec<u8>,
}

impl Picture {
    /// 8-bit RGB, compressed for speed because a replay saves every frame.
    pub fn png(&self) -> Result<Vec<u8>> {
        self.compressed(CompressionType::Fast)
    }

    /// No side is longer than `most` afterwards.
    pub fn shrunk(self, most: u32) -> Picture {
        let image = image::RgbImage::from_raw(self.width, self.height, self.rgb).filter(|image| !image.is_empty());
        let small = image.map(|image| crate::advice::images::fit(&image, most)).unwrap_or_default();
        Picture { width: small.width(), height: small.height(), rgb: small.into_raw() }
    }

    pub(crate) fn compressed(&self, compression: CompressionType) -> Result<Vec<u8>> {
        let Self { width, height, rgb } = self;
        let expected = u128::from(*width) * u128::from(*height) * 3;
        ensure!(rgb.len() as u128 == expected, "{} bytes are not a {width}×{height} RGB picture", rgb.len());
        let mut png = Vec::new();
        let encoder = PngEncoder::new_with_quality(&mut png, compression, FilterType::Up);
        encoder.write_image(rgb, *width, *height, ExtendedColorType::Rgb8)?;
        Ok(png)
    }
}
