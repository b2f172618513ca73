//! One small number for each place on the screen, kept in a results file as a grey PNG in base64.

use std::io::Cursor;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use image::{EncodableLayout, GrayImage, ImageBuffer, ImageFormat, ImageReader, Limits, Luma, PixelWithColorType};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// Larger screens are reduced by a whole factor, to keep results small.
const MAX_SIDE: u32 = 400;

/// Top row first, and never empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Map(pub(crate) GrayImage);

impl Map {
    /// Takes one pixel from each block, so that the values stay ones that occur.
    pub fn sampled(width: u32, height: u32, value: impl Fn(usize) -> u8) -> Self {
        Self::reduced(width, height, |block| block.next().map(&value))
    }

    /// Takes the highest of each block, so that no single pixel is lost.
    pub fn peaks(width: u32, height: u32, value: impl Fn(usize) -> u8) -> Self {
        Self::reduced(width, height, |block| block.map(&value).max())
    }

    fn reduced(width: u32, height: u32, reduce: impl Fn(&mut dyn Iterator<Item = usize>) -> Option<u8>) -> Self {
        let factor = width.max(height).div_ceil(MAX_SIDE).max(1);
        let span = |block: u32, end: u32| (block * factor) as usize..end.min((block + 1) * factor) as usize;
        Self(GrayImage::from_fn(width.div_ceil(factor).max(1), height.div_ceil(factor).max(1), |x, y| {
            let mut block =
                span(y, height).flat_map(|row| span(x, width).map(move |column| row * width as usize + column));
            Luma([reduce(&mut block).unwrap_or(0)])
        }))
    }

    pub fn values(&self) -> &[u8] {
        self.0.as_raw()
    }

    fn decode(text: &str) -> Result<Self> {
        let mut limits = Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(4 * MAX_SIDE), Some(4 * MAX_SIDE));
        let mut reader = ImageReader::with_format(Cursor::new(BASE64_STANDARD.decode(text)?), ImageFormat::Png);
        reader.limits(limits);
        Ok(Self(reader.decode()?.into_luma8()))
    }
}

pub(crate) fn png_in_base64<P>(image: &ImageBuffer<P, Vec<P::Subpixel>>) -> Result<String>
where
    P: PixelWithColorType,
    [P::Subpixel]: EncodableLayout,
{
    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, ImageFormat::Png)?;
    Ok(BASE64_STANDARD.encode(png.into_inner()))
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        png_in_base64(&self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let map = Self::decode(&String::deserialize(deserializer)?).context("a map is not a small PNG in base64");
        map.map_err(de::Error::custom)
    }
}
