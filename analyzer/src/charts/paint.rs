//! Paints a figure with plotters.

use anyhow::Result;
use image::codecs::png::CompressionType;
use image::imageops::FilterType;
use image::{RgbImage, imageops};
use plotters::backend::{BitMapBackend, DrawingBackend, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, WHITE};

use super::figure::{Anchor, Figure, Point, Shape, WIDTH};
use crate::map::png_in_base64;
use crate::picture::Picture;

/// The SVG's units to a pixel. Plotters places things only at whole units.
const SVG_SCALE: u32 = 4;
/// The PNG's pixels to one of the figure's, for dense screens.
const PNG_SCALE: u32 = 2;
/// Only the tallest figures go without smoothing, which takes four times the memory.
const SMOOTH_UP_TO: f64 = 2000.0;

#[derive(Clone, Copy, PartialEq)]
enum Medium {
    Svg,
    Bitmap,
}

pub fn svg(figure: &Figure) -> Result<String> {
    let mut svg = String::new();
    let (width, height) = size(figure, SVG_SCALE);
    paint(figure, SVGBackend::with_string(&mut svg, (width, height)), Medium::Svg, SVG_SCALE)?;
    let shown = format!(r#"width="{WIDTH}" height="{}" stroke-linejoin="round""#, figure.height());
    let svg = svg.replacen(&format!(r#"width="{width}" height="{height}""#), &shown, 1);
    let mut end = String::new();
    for ([x, y, width, height], image) in images(figure, SVG_SCALE) {
        let place = format!(r#"x="{x}" y="{y}" width="{width}" height="{height}" preserveAspectRatio="none""#);
        end += &format!("<image {place} href=\"data:image/png;base64,{}\"/>\n", png_in_base64(image)?);
    }
    Ok(svg.replacen("</svg>", &(end + "</svg>"), 1))
}

pub fn png(figure: &Figure) -> Result<Vec<u8>> {
    // Plotters does not smooth edges, so paint larger and shrink.
    let scale = if figure.height() <= SMOOTH_UP_TO { 2 * PNG_SCALE } else { PNG_SCALE };
    let (large, (width, height)) = (size(figure, scale), size(figure, PNG_SCALE));
    let mut image = RgbImage::new(large.0, large.1);
    paint(figure, BitMapBackend::with_buffer(&mut image, large), Medium::Bitmap, scale)?;
    let mut image = imageops::thumbnail(&image, width, height);
    for ([x, y, width, height], inset) in images(figure, PNG_SCALE) {
        imageops::replace(&mut image, &imageops::resize(inset, width, height, FilterType::Nearest), x.into(), y.into());
    }
    Picture { width, height, rgb: image.into_raw() }.compressed(CompressionType::Default)
}

/// Each image with its left, top, width and height. Plotters would store them at the size that it paints.
fn images(figure: &Figure, scale: u32) -> impl Iterator<Item = ([u32; 4], &RgbImage)> {
    figure.shapes.iter().filter_map(move |shape| match shape {
        Shape::Image { at, size, image } => {
            Some(([at.0, at.1, size.0, size.1].map(|length| (length * f64::from(scale)).round() as u32), image))
        }
        _ => None,
    })
}

fn size(figure: &Figure, scale: u32) -> (u32, u32) {
    (WIDTH as u32 * scale, figure.height() as u32 * scale)
}

fn paint<B: DrawingBackend<ErrorType: 'static>>(
    figure: &Figure,
    mut backend: B,
    medium: Medium,
    scale: u32,
) -> Result<()> {
    let scale = f64::from(scale);
    let place = |&(x, y): &Point| ((x * scale).round() as i32, (y * scale).round() as i32);
    backend.draw_rect((0, 0), place(&(WIDTH, figure.height())), &WHITE.filled(), true)?;
    for shape in &figure.shapes {
        match shape {
            Shape::Text { at, text, font, anchor } => {
                let side = match anchor {
                    Anchor::Start => HPos::Left,
                    Anchor::Middle => HPos::Center,
                    Anchor::End => HPos::Right,
                };
                let style = font.face(scale).color(&font.colour).pos(Pos::new(side, VPos::Center));
                // Plotters centres bitmap text higher than SVG text.
                let drop = if medium == Medium::Bitmap { 0.18 * font.size } else { 0.0 };
                backend.draw_text(text, &style, place(&(at.0, at.1 + drop)))?;
            }
            Shape::Line { points, colour, width } => {
                let (points, width) = (Vec::from_iter(points.iter().map(place)), (width * scale).round() as u32);
                if medium == Medium::Svg {
                    backend.draw_path(points, &colour.stroke_width(width))?;
                    continue;
                }
                // A bitmap path's mitres overshoot at sharp turns, and would read as spikes in the data.
                for (no, segment) in points.windows(2).enumerate() {
                    backend.draw_line(segment[0], segment[1], &colour.stroke_width(width))?;
                    if no > 0 {
                        backend.draw_circle(segment[0], width / 2, &colour.filled(), true)?;
                    }
                }
            }
            Shape::Polygon { corners, colour } => backend.fill_polygon(corners.iter().map(place), &colour.filled())?,
            Shape::Image { .. } => {}
        }
    }
    Ok(backend.present()?)
}

#[cfg(test)]
mod tests {
    use plotters::style::BLACK;

    use super::*;

    #[test]
    fn a_sharp_turn_does_not_overshoot_its_value() {
        let mut figure = Figure { title: String::new(), shapes: Vec::new(), bottom: 200.0 };
        figure.line([(10.0, 200.0), (12.0, 100.0), (14.0, 200.0)], BLACK, 2.0);
        let image = image::load_from_memory(&png(&figure).unwrap()).unwrap().into_rgb8();
        let (_, top, _) = image.enumerate_pixels().find(|(.., pixel)| pixel.0 != [255; 3]).unwrap();
        assert!((98..=100).contains(&(top / PNG_SCALE)), "the line starts at {top}");
    }
}
