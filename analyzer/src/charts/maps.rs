//! The charts of the screen: a heat map for each variant, all on one scale.

use image::{Rgb, RgbImage};
use plotters::style::RGBColor;
use plotters::style::colors::colormaps::ViridisRGB;

use super::Subject;
use super::figure::{Anchor, Figure, LABEL, MARGIN, NOTE, Shape, WIDTH};
use crate::map::Map;
use crate::results::{Mode, Variant};
use crate::text;

const GAP: f64 = 18.0;
const LEGEND_WIDTH: f64 = 560.0;
/// The share of pixels that may lie beyond the scale's top, so that a few do not flatten the rest.
const OUTLIERS: f64 = 0.002;

#[derive(Clone, Copy)]
pub enum Quantity {
    Overdraw,
    Difference,
}

impl Quantity {
    /// A variant's map, and the figures that go under it.
    fn panel(self, variant: &Variant) -> Option<(&Map, String)> {
        let speedup = variant.timing(Mode::Whole).and_then(|timing| timing.speedup);
        let speedup = speedup.map_or(String::new(), |speedup| format!("; speedup {}", text::speedup(speedup)));
        match self {
            Self::Overdraw => {
                let overdraw = variant.overdraw.as_ref()?;
                Some((overdraw.map.as_ref()?, format!("mean {:.2}{speedup}", overdraw.mean)))
            }
            Self::Difference => {
                let likeness = variant.likeness.as_ref()?;
                let (ssim, frame) = (text::ssim(likeness.worst_ssim), likeness.worst_frame);
                Some((likeness.difference.as_ref()?, format!("SSIM {ssim} in frame {frame}{speedup}")))
            }
        }
    }

    /// The value that gets the brightest colour, in the maps of all the subjects.
    fn top(self, subjects: &[Subject]) -> u8 {
        let variants = subjects.iter().flat_map(|subject| &subject.trace.variants);
        let top = |(map, _): (&Map, String)| {
            let mut lit: Vec<_> = map.values().iter().copied().filter(|&value| value > 0).collect();
            lit.sort_unstable();
            lit.get((lit.len() as f64 * (1.0 - OUTLIERS)) as usize).copied()
        };
        let least = match self {
            Self::Overdraw => 4,
            Self::Difference => 16,
        };
        variants.filter_map(|variant| top(self.panel(variant)?)).fold(least, u8::max)
    }

    /// Viridis, which rises evenly in lightness and so reads the same under colour blindness. Most values are low,
    /// so the root spreads those.
    fn colour(value: u8, top: u8) -> RGBColor {
        ViridisRGB::get_color((f64::from(value.min(top)) / f64::from(top)).powf(0.75))
    }
}

/// `None` if no variant has this map.
pub fn figure(subject: &Subject, all: &[Subject], quantity: Quantity) -> Option<Figure> {
    let variants = &subject.trace.variants;
    let panels: Vec<_> =
        variants.iter().filter_map(|variant| Some((variant.label(), quantity.panel(variant)?))).collect();
    let (title, frames, unit) = match quantity {
        _ if panels.is_empty() => return None,
        Quantity::Overdraw => {
            let frame = variants.iter().find_map(|variant| variant.overdraw.as_ref())?.frame;
            ("Overdraw", format!("frame {frame}"), "fragments that pass, per pixel")
        }
        Quantity::Difference => {
            ("Difference from the baseline", "each variant's worst frame".to_owned(), "largest difference, of 255")
        }
    };
    let mut figure = Figure::new(&format!("{title}: {}", subject.name), &format!("{} · {frames}", subject.driver()));
    let top = quantity.top(all);
    legend(&mut figure, top, unit);

    let palette: Vec<_> =
        (0..=u8::MAX).map(|value| Quantity::colour(value, top)).map(|c| Rgb([c.0, c.1, c.2])).collect();
    let columns = if panels.len() <= 4 { 2 } else { 3 };
    let room = ((WIDTH - 2.0 * MARGIN + GAP) / columns as f64 - GAP).floor();
    for row in panels.chunks(columns) {
        let (y, mut bottom) = (figure.bottom, figure.bottom);
        for (column, (label, (Map(map), caption))) in row.iter().enumerate() {
            let x = MARGIN + column as f64 * (room + GAP);
            let zoom = room / f64::from(map.width().max(map.height()));
            let [width, height] = [map.width(), map.height()].map(|side| (f64::from(side) * zoom).round().max(1.0));
            let image = RgbImage::from_fn(map.width(), map.height(), |x, y| palette[usize::from(map[(x, y)][0])]);
            figure.shapes.push(Shape::Image { at: (x, y), size: (width, height), image });
            let mut below = y + height + 6.0;
            below += figure.lines((x, below), &LABEL.wrap(label, room), LABEL, Anchor::Start);
            below += figure.lines((x, below), &NOTE.wrap(caption, room), NOTE, Anchor::Start);
            bottom = bottom.max(below);
        }
        figure.bottom = (bottom + GAP).ceil();
    }
    Some(figure)
}

/// One swatch for each value, with as many numbers as fit.
fn legend(figure: &mut Figure, top: u8, unit: &str) {
    let (y, pitch) = (figure.bottom, LEGEND_WIDTH / (f64::from(top) + 1.0));
    let step = [1, 2, 5, 10, 20].into_iter().find(|&step| f64::from(step) * pitch >= 40.0).unwrap_or(50);
    for value in 0..=top {
        let left = MARGIN + f64::from(value) * pitch;
        figure.rectangle((left, y), (left + pitch, y + 16.0), Quantity::colour(value, top));
        if value == top || value % step == 0 && top - value >= step {
            let label = format!("{value}{}", if value == top { "+" } else { "" });
            figure.text((left + pitch / 2.0, y + 29.0), &label, NOTE, Anchor::Middle);
        }
    }
    figure.text((MARGIN + LEGEND_WIDTH + GAP, y + 8.0), unit, LABEL, Anchor::Start);
    figure.bottom = (y + 50.0).ceil();
}
