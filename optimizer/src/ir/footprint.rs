//! Where in its viewport a draw may put fragments: the tiles that its primitives' bounds touch.

use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use glstate::live::Setup;
use reel::Rectangle;
use serde::{Deserialize, Serialize};

/// Tiles across and down.
pub const GRID: usize = 64;
/// What is nearer to the eye's plane than this, or behind it, is not drawn.
const LEAST_W: f32 = 1e-6;

#[derive(Clone, Serialize, Deserialize)]
pub struct Footprint {
    first_row: usize,
    /// A bit for each tile.
    rows: Vec<u64>,
    /// The corners of what is drawn, with the viewport and the depth range going from -1 to 1.
    pub bounds: [Vec3; 2],
    /// The clip-space depth of its middle, which grows with the distance. `None` if nothing is known of its place.
    pub distance: Option<f32>,
    /// Its larger side in pixels, on screen or off.
    pub pixels: f32,
    /// Its least and greatest w, and the `a` and `b` for which z = a × w + b, if those are far enough apart to tell.
    pub reach: Option<[f32; 2]>,
    pub depth_line: Option<[f32; 2]>,
}

fn row_bits(first: usize, last: usize) -> u64 {
    u64::MAX >> (GRID - 1 - last) & u64::MAX << first
}

/// The bounds of the part of a primitive that is in front of the eye.
fn project(primitive: &[Vec4]) -> [Vec3; 2] {
    let mut bounds = [Vec3::INFINITY, Vec3::NEG_INFINITY];
    let mut add = |point: Vec3| bounds = [bounds[0].min(point), bounds[1].max(point)];
    for (index, &corner) in primitive.iter().enumerate() {
        let next = primitive[(index + 1) % primitive.len()];
        if corner.w >= LEAST_W {
            add(corner.xyz() / corner.w);
        }
        if (corner.w >= LEAST_W) != (next.w >= LEAST_W) {
            add(corner.lerp(next, (LEAST_W - corner.w) / (next.w - corner.w)).xyz() / LEAST_W);
        }
    }
    bounds
}

impl Footprint {
    pub fn unknown() -> Footprint {
        Footprint {
            first_row: 0,
            rows: vec![u64::MAX; GRID],
            bounds: [Vec3::NEG_ONE, Vec3::ONE],
            distance: None,
            pixels: f32::INFINITY,
            reach: None,
            depth_line: None,
        }
    }

    /// `corners` has the clip-space positions of points, lines or triangles, `size` for each.
    pub fn of(corners: &[Vec4], size: usize, setup: &Setup) -> Footprint {
        let width = match size {
            1 => setup.point_size,
            2 => setup.line_width,
            _ if setup.fills_polygons => 0.0,
            _ => setup.point_size.max(setup.line_width),
        };
        if !width.is_finite() || corners.iter().any(|corner| !corner.is_finite()) {
            return Footprint::unknown();
        }
        let viewport = Vec2::new(setup.viewport.width() as f32, setup.viewport.height() as f32).max(Vec2::ONE);
        let margin = ((width + 2.0) / viewport).extend(1e-3);
        let view = Vec2::ONE.extend(if setup.clamps_depth { f32::INFINITY } else { 1.0 });
        let (mut rows, mut whole, mut bounds) = ([0; GRID], project(&[]), project(&[]));
        for [low, high] in corners.chunks_exact(size).map(project) {
            whole = [whole[0].min(low), whole[1].max(high)];
            if (low - margin).cmpgt(view).any() || (high + margin).cmplt(-view).any() {
                continue;
            }
            bounds = [bounds[0].min(low.max(-view)), bounds[1].max(high.min(view))];
            let tile =
                |point: Vec3| ((point.truncate() + 1.0) * (GRID / 2) as f32).as_usizevec2().min([GRID - 1; 2].into());
            let (first, last) = (tile(low - margin), tile(high + margin));
            rows[first.y..=last.y].iter_mut().for_each(|row| *row |= row_bits(first.x, last.x));
        }
        let depths = corners
            .iter()
            .fold([f32::INFINITY, f32::NEG_INFINITY], |[low, high], corner| [low.min(corner.z), high.max(corner.z)]);
        let by_w = |a: &&Vec4, b: &&Vec4| a.w.total_cmp(&b.w);
        let ends = corners.iter().min_by(by_w).zip(corners.iter().max_by(by_w));
        let line = |(near, far): (&Vec4, &Vec4)| {
            let slope = (far.z - near.z) / (far.w - near.w);
            (far.w - near.w > 1e-2 * far.w.abs()).then_some([slope, near.z - slope * near.w])
        };
        let mut footprint = Footprint {
            reach: ends.map(|(near, far)| [near.w, far.w]),
            depth_line: ends.and_then(line),
            first_row: 0,
            rows: Vec::new(),
            bounds,
            distance: Some(if corners.is_empty() { 0.0 } else { depths[0].midpoint(depths[1]) }),
            pixels: ((whole[1] - whole[0]).truncate() * viewport / 2.0).max_element(),
        };
        footprint.set_rows(&rows);
        footprint
    }

    fn set_rows(&mut self, rows: &[u64; GRID]) {
        self.first_row = rows.iter().position(|&row| row != 0).unwrap_or(0);
        self.rows = rows[self.first_row..rows.iter().rposition(|&row| row != 0).map_or(0, |last| last + 1)].to_vec();
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn fills_view(&self) -> bool {
        self.reach.is_some()
            && self.bounds[0].truncate().max_element() < -0.99
            && self.bounds[1].truncate().min_element() > 0.99
    }

    fn rows(&self) -> impl Iterator<Item = (usize, u64)> {
        (self.first_row..).zip(self.rows.iter().copied())
    }

    pub fn tiles(&self) -> impl Iterator<Item = usize> {
        self.rows().flat_map(|(row, bits)| {
            let remaining = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            remaining.take_while(|&bits| bits != 0).map(move |bits| row * GRID + bits.trailing_zeros() as usize)
        })
    }

    pub fn mark(&self, rows: &mut [u64; GRID]) {
        self.rows().for_each(|(row, bits)| rows[row] |= bits);
    }

    pub fn touches(&self, rows: &[u64; GRID]) -> bool {
        self.rows().any(|(row, bits)| rows[row] & bits != 0)
    }

    pub fn add(&mut self, other: &Footprint) {
        let mut rows = [0; GRID];
        self.mark(&mut rows);
        other.mark(&mut rows);
        self.set_rows(&rows);
        self.reach = self.reach.zip(other.reach).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]);
        self.depth_line = self.depth_line.or(other.depth_line);
        self.bounds = [self.bounds[0].min(other.bounds[0]), self.bounds[1].max(other.bounds[1])];
    }

    pub fn contains(&self, other: &Footprint) -> bool {
        const SLACK: f32 = 1e-5;
        (self.bounds[0] - SLACK).cmple(other.bounds[0]).all() && (self.bounds[1] + SLACK).cmpge(other.bounds[1]).all()
    }

    /// The pixels of its tiles.
    pub fn rectangle(&self, viewport: Rectangle) -> Rectangle {
        let [x, y, width, height] = viewport.to_gl();
        let columns = self.rows.iter().fold(0, |all, row| all | row);
        let [left, right] = [columns.trailing_zeros(), GRID as u32 - columns.leading_zeros()]
            .map(|tile| tile as i32 * width / GRID as i32);
        let [bottom, top] =
            [self.first_row, self.first_row + self.rows.len()].map(|tile| tile as i32 * height / GRID as i32);
        Rectangle {
            left: x + left,
            bottom: y + bottom,
            right: x + (right + 1).min(width),
            top: y + (top + 1).min(height),
        }
    }
}
