//! The size on screen of a draw's large triangles.

use glam::{DVec2, DVec3, DVec4, Vec4, Vec4Swizzles};
use reel::Rectangle;
use serde::{Deserialize, Serialize};

/// In pixels.
const LEAST_AREA: f64 = 64.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LargeTriangle {
    /// Its place among those of its draw.
    pub nth: u32,
    /// Of the part that is in view, in pixels.
    pub area: f32,
    /// Its least height in pixels, if all of it were as foreshortened as the most distant part that is in view.
    pub height: f32,
    pub reaches_behind_eye: bool,
}

pub fn area(polygon: &[DVec2]) -> f64 {
    polygon.iter().zip(polygon.iter().cycle().skip(1)).map(|(from, to)| from.perp_dot(*to)).sum::<f64>() / 2.0
}

/// The part of a convex polygon where `beyond` is not positive.
pub fn clip(polygon: &[DVec2], beyond: impl Fn(DVec2) -> f64) -> Vec<DVec2> {
    let mut kept = Vec::new();
    for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let (start, end) = (beyond(from), beyond(to));
        kept.extend((start <= 0.0).then_some(from));
        kept.extend((start * end < 0.0).then(|| from.lerp(to, start / (start - end))));
    }
    kept
}

fn measure(nth: u32, [a, b, c]: [DVec4; 3], half: DVec2) -> Option<LargeTriangle> {
    let on_screen = |point: DVec4| point.xy() / point.w * half;
    let reaches_behind_eye = DVec3::new(a.w, b.w, c.w).min_element() <= 0.0;
    if !reaches_behind_eye && area(&[a, b, c].map(on_screen)).abs() < LEAST_AREA {
        return None;
    }
    let point = |at: DVec2| a + at.x * (b - a) + at.y * (c - a);
    let sides = [DVec4::X, DVec4::Y, DVec4::NEG_X, DVec4::NEG_Y].map(|side| side - DVec4::W);
    let whole = vec![DVec2::ZERO, DVec2::X, DVec2::Y];
    let in_view = sides.into_iter().fold(whole, |polygon, side| clip(&polygon, |at| side.dot(point(at))));
    let height = |at: &DVec2| {
        let here = point(*at);
        let [one, other] = [b - a, c - a].map(|edge| (edge.xy() * half - on_screen(here) * edge.w) / here.w);
        one.perp_dot(other).abs() / one.length().max(other.length()).max(one.distance(other))
    };
    let area = area(&Vec::from_iter(in_view.iter().map(|&at| on_screen(point(at))))).abs();
    let height = in_view.iter().map(height).fold(f64::INFINITY, f64::min);
    (area >= LEAST_AREA && height.is_normal()).then_some(LargeTriangle {
        nth,
        area: area as f32,
        height: height as f32,
        reaches_behind_eye,
    })
}

impl LargeTriangle {
    /// `corners` are in clip space, three for each triangle.
    pub fn all(corners: &[Vec4], viewport: Rectangle) -> Vec<LargeTriangle> {
        let half = DVec2::new(viewport.width().into(), viewport.height().into()) / 2.0;
        let triangles = (0..).zip(corners.as_chunks().0);
        triangles.filter_map(|(nth, triangle)| measure(nth, triangle.map(|corner| corner.as_dvec4()), half)).collect()
    }
}
