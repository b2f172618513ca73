//! A frame's pixels.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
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
    /// Writes 8-bit RGB, compressed for speed because a replay saves every frame.
    pub fn save_png(&self, path: &Path) -> Result<()> {
        self.save_compressed(path, CompressionType::Fast)
    }

    pub(crate) fn save_compressed(&self, path: &Path, compression: CompressionType) -> Result<()> {
        let write = || -> Result<()> {
            let Self { width, height, rgb } = self;
            let expected = u128::from(*width) * u128::from(*height) * 3;
            ensure!(rgb.len() as u128 == expected, "{} bytes are not a {width}×{height} RGB picture", rgb.len());
            let mut png = Vec::new();
            let encoder = PngEncoder::new_with_quality(&mut png, compression, FilterType::Up);
            encoder.write_image(rgb, *width, *height, ExtendedColorType::Rgb8)?;
            Ok(fs::write(path, png)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
