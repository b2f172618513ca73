//! A chart as shapes at positions, in the SVG's pixels. It grows downwards, so long labels cost height, not clarity.

use std::sync::Once;

use image::RgbImage;
use plotters::style::{FontDesc, FontFamily, FontStyle, RGBColor, register_font};

use crate::text;

pub const WIDTH: f64 = 960.0;
pub const MARGIN: f64 = 28.0;

pub const INK: RGBColor = RGBColor(0x1f, 0x29, 0x33);
pub const MUTED: RGBColor = RGBColor(0x52, 0x60, 0x6d);
pub const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xeb);
/// Okabe and Ito's colours, which stay distinct under colour blindness, less the yellow that vanishes on white.
pub const PALETTE: [RGBColor; 6] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xcc, 0x79, 0xa7),
];

pub const TITLE: Font = Font { size: 23.0, style: FontStyle::Bold, colour: INK };
pub const HEADING: Font = Font { size: 16.0, style: FontStyle::Bold, colour: INK };
pub const LABEL: Font = Font { size: 16.0, style: FontStyle::Normal, colour: INK };
pub const NOTE: Font = Font { size: 15.0, style: FontStyle::Normal, colour: MUTED };

/// The name of the embedded font, and in the SVG the list that a viewer chooses from.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// Text longer than this many lines is cut short.
const MAX_LINES: usize = 5;

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub style: FontStyle,
    pub colour: RGBColor,
}

impl Font {
    pub fn face(self, scale: f64) -> FontDesc<'static> {
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| {
            for (style, bytes) in
                [(FontStyle::Normal, dejavu::sans::regular()), (FontStyle::Bold, dejavu::sans::bold())]
            {
                assert!(register_font(FAMILY, style, bytes).is_ok(), "the embedded font is valid");
            }
        });
        FontDesc::new(FontFamily::Name(FAMILY), self.size * scale, self.style)
    }

    pub fn width(self, text: &str) -> f64 {
        self.face(1.0).box_size(text).map_or(0.0, |(width, _)| width.into())
    }

    pub fn line_height(self) -> f64 {
        (self.size * 1.25).round()
    }

    pub fn wrap(self, text: &str, width: f64) -> Vec<String> {
        // No line holds this many characters, and measuring a huge name would take long.
        let text: String = text.chars().take(MAX_LINES * 400).collect();
        let mut lines = text::wrap(&text::printable(&text), |line| self.width(line) <= width);
        if lines.len() > MAX_LINES {
            lines.truncate(MAX_LINES - 1);
            lines.push("…".to_owned());
        }
        lines
    }
}

#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

pub enum Shape {
    /// One line, centred vertically on `at`.
    Text {
        at: Point,
        text: String,
        font: Font,
        anchor: Anchor,
    },
    Line {
        points: Vec<Point>,
        colour: RGBColor,
        width: f64,
    },
    Polygon {
        corners: Vec<Point>,
        colour: RGBColor,
    },
    /// Stretched to `size`, from its top left corner. It is painted over every other shape.
    Image {
        at: Point,
        size: Point,
        image: RgbImage,
    },
}

pub struct Figure {
    pub title: String,
    /// In painting order.
    pub shapes: Vec<Shape>,
    /// Where the next thing goes.
    pub bottom: f64,
}

impl Figure {
    pub fn new(title: &str, subtitle: &str) -> Self {
        let mut figure = Self { title: text::printable(title), shapes: Vec::new(), bottom: 20.0 };
        figure.paragraph(title, TITLE);
        figure.bottom += 2.0;
        figure.paragraph(subtitle, NOTE);
        figure.bottom += 16.0;
        figure
    }

    pub fn height(&self) -> f64 {
        (self.bottom + 18.0).ceil()
    }

    /// Adds text across the whole width, below everything else.
    pub fn paragraph(&mut self, text: &str, font: Font) {
        self.bottom += self.lines((MARGIN, self.bottom), &font.wrap(text, WIDTH - 2.0 * MARGIN), font, Anchor::Start);
    }

    /// Adds lines downwards from `top`, and returns their height.
    pub fn lines(&mut self, (x, top): Point, lines: &[String], font: Font, anchor: Anchor) -> f64 {
        for (no, line) in lines.iter().enumerate() {
            self.text((x, top + (no as f64 + 0.5) * font.line_height()), line, font, anchor);
        }
        lines.len() as f64 * font.line_height()
    }

    pub fn text(&mut self, at: Point, text: &str, font: Font, anchor: Anchor) {
        self.shapes.push(Shape::Text { at, text: text::printable(text), font, anchor });
    }

    pub fn line(&mut self, points: impl Into<Vec<Point>>, colour: RGBColor, width: f64) {
        self.shapes.push(Shape::Line { points: points.into(), colour, width });
    }

    pub fn polygon(&mut self, corners: impl Into<Vec<Point>>, colour: RGBColor) {
        self.shapes.push(Shape::Polygon { corners: corners.into(), colour });
    }

    pub fn rectangle(&mut self, (left, top): Point, (right, bottom): Point, colour: RGBColor) {
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], colour);
    }
}
