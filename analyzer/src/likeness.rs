//! How far a variant's pictures are from the baseline's.

use anyhow::{Result, bail, ensure};
use image::{RgbImage, imageops};
use image_compare::{Algorithm, gray_similarity_structure};

use crate::map::Map;
use crate::picture::Picture;
use crate::results::Likeness;
use crate::text;

/// A pixel differs if one of its channels does by more than this.
const TOLERANCE: u8 = 2;

/// Takes frame numbers with the baseline's picture and the variant's. `None` if there are none.
pub fn compare<'a>(pairs: impl IntoIterator<Item = (u64, &'a Picture, &'a Picture)>) -> Result<Option<Likeness>> {
    let each: Vec<_> = pairs.into_iter().map(|(frame, a, b)| compare_frame(frame, a, b)).collect::<Result<_>>()?;
    let mean = |figure: fn(&Likeness) -> f64| each.iter().map(figure).sum::<f64>() / each.len() as f64;
    let worst = each.iter().min_by(|a, b| a.worst_ssim.total_cmp(&b.worst_ssim));
    Ok(worst.map(|worst| Likeness {
        frames: each.len() as u64,
        mean_ssim: mean(|frame| frame.mean_ssim),
        differing_share: mean(|frame| frame.differing_share),
        ..worst.clone()
    }))
}

fn compare_frame(frame: u64, expected: &Picture, shown: &Picture) -> Result<Likeness> {
    let Picture { width, height, .. } = *expected;
    let luma = |picture: &Picture| {
        let image = RgbImage::from_raw(picture.width, picture.height, picture.rgb.clone());
        image
            .filter(|image| image.dimensions() == (width, height) && !image.is_empty())
            .map(|image| imageops::grayscale(&image))
    };
    let (Some(a), Some(b)) = (luma(expected), luma(shown)) else {
        bail!("the pictures of frame {frame} are empty or differ in size");
    };
    let ssim = gray_similarity_structure(&Algorithm::MSSIMSimple, &a, &b)?.score.clamp(-1.0, 1.0);
    ensure!(ssim.is_finite(), "the pictures of frame {frame} are too small to compare");

    let pixels = expected.rgb.as_chunks::<3>().0.iter().zip(shown.rgb.as_chunks::<3>().0);
    let gaps: Vec<u8> =
        pixels.map(|(a, b)| (0..3).map(|channel| a[channel].abs_diff(b[channel])).fold(0, u8::max)).collect();
    Ok(Likeness {
        frames: 1,
        mean_ssim: ssim,
        worst_ssim: ssim,
        worst_frame: frame,
        differing_share: gaps.iter().filter(|&&gap| gap > TOLERANCE).count() as f64 / gaps.len() as f64,
        difference: Some(Map::peaks(width, height, |pixel| gaps[pixel])),
    })
}

impl std::fmt::Display for Likeness {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "SSIM {} over {} (worst {}, frame {}); {} of pixels differ by more than {TOLERANCE}/255",
            text::ssim(self.mean_ssim),
            text::plural(self.frames, "frame"),
            text::ssim(self.worst_ssim),
            self.worst_frame,
            text::percent(self.differing_share),
        )
    }
}
