//! Smooth closed meshes with any even number of triangles. Y is up, and faces wind anticlockwise seen from outside.

use std::f32::consts::{PI, TAU};

use glam::{Mat4, Vec3, vec3};

/// Position and normal of three floats each, then two of texture coordinates.
pub type Vertex = [f32; 8];

#[derive(Clone, Default)]
pub struct Shape {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

impl Shape {
    /// `surface` takes an angle round the Y axis, and the way from the top pole (0) to the bottom one (1).
    /// Rings may differ in length by a vertex, which is how the count comes out exactly.
    pub fn lathe(triangles: u32, surface: impl Fn(f32, f32) -> Vec3) -> Self {
        const STEP: f32 = 1e-3;
        let edges = triangles / 2;
        let rings = (edges * 2 / 3).isqrt().min(edges / 3).max(1);
        let mut shape = Self::default();
        let mut above = None;
        for ring in 0..=rings + 1 {
            let is_pole = ring == 0 || ring > rings;
            let sides = if is_pole { 0 } else { edges * ring / rings - edges * (ring - 1) / rings };
            let (first, v) = (shape.vertices.len() as u32, ring as f32 / (rings + 1) as f32);
            shape.vertices.extend((0..=sides).map(|side| {
                let u = side as f32 / sides.max(1) as f32;
                let (angle, off_pole) = (u.fract() * TAU, v.clamp(4.0 * STEP, 1.0 - 4.0 * STEP));
                let round = surface(angle + STEP, off_pole) - surface(angle - STEP, off_pole);
                let down = surface(angle, off_pole + STEP) - surface(angle, off_pole - STEP);
                let (at, normal) = (surface(angle, v), down.cross(round).normalize_or(Vec3::Y));
                [at.x, at.y, at.z, normal.x, normal.y, normal.z, u, v]
            }));
            if let Some(above) = above.replace((first, sides)) {
                shape.stitch(above, (first, sides));
            }
        }
        shape
    }

    /// A sphere whose radius varies with the direction.
    pub fn blob(triangles: u32, radius: impl Fn(Vec3) -> f32) -> Self {
        Self::lathe(triangles, |angle, v| {
            let direction = around(angle, (v * PI).sin(), (v * PI).cos());
            direction * radius(direction)
        })
    }

    /// Joins two rings, each given by its first vertex and its number of sides, with one triangle for each side.
    fn stitch(&mut self, (upper, upper_sides): (u32, u32), (lower, lower_sides): (u32, u32)) {
        let (mut up, mut low) = (0, 0);
        while up < upper_sides || low < lower_sides {
            self.indices.extend([upper + up, lower + low]);
            if up == upper_sides || low < lower_sides && low * upper_sides <= up * lower_sides {
                low += 1;
                self.indices.push(lower + low);
            } else {
                up += 1;
                self.indices.push(upper + up);
            }
        }
    }

    pub fn append(&mut self, other: &Self) {
        let first = self.vertices.len() as u32;
        self.indices.extend(other.indices.iter().map(|index| first + index));
        self.vertices.extend(&other.vertices);
    }

    pub fn transformed(&self, model: Mat4) -> Self {
        let normal_matrix = normal_matrix(model);
        let transform = |&[x, y, z, i, j, k, u, v]: &Vertex| {
            let (at, normal) = (model.transform_point3(vec3(x, y, z)), normal_matrix.transform_vector3(vec3(i, j, k)));
            [at.x, at.y, at.z, normal.x, normal.y, normal.z, u, v]
        };
        Self { vertices: self.vertices.iter().map(transform).collect(), indices: self.indices.clone() }
    }

    /// The corners of the box that holds it.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        let positions = self.vertices.iter().map(|vertex| Vec3::from_slice(vertex));
        positions.fold((Vec3::MAX, Vec3::MIN), |(low, high), at| (low.min(at), high.max(at)))
    }
}

/// A point by its angle round the Y axis, its distance from it, and its height.
pub fn around(angle: f32, radius: f32, height: f32) -> Vec3 {
    vec3(radius * angle.sin(), height, radius * angle.cos())
}

pub fn normal_matrix(model: Mat4) -> Mat4 {
    Mat4::from_mat3(glam::Mat3::from_mat4(model).inverse().transpose())
}
