//! Builds small flat-shaded meshes. Y is up, and faces wind anticlockwise seen from outside.

use std::f32::consts::TAU;

use glam::{Vec3, vec3};

/// Position, normal and colour of three floats each, then two of texture coordinates.
pub type Vertex = [f32; 11];

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u16>,
}

impl Mesh {
    /// Adds a convex face. Its texture repeats once a unit, from the first corner along the first edge.
    pub fn face(mut self, corners: &[Vec3], colour: Vec3) -> Self {
        let across = (corners[1] - corners[0]).normalize();
        let normal = across.cross(corners[2] - corners[0]).normalize();
        let first = self.vertices.len() as u16;
        self.vertices.extend(corners.iter().map(|&p| {
            let (u, v) = ((p - corners[0]).dot(across), (p - corners[0]).dot(normal.cross(across)));
            [p.x, p.y, p.z, normal.x, normal.y, normal.z, colour.x, colour.y, colour.z, u, v]
        }));
        self.indices.extend((2..corners.len() as u16).flat_map(|corner| [first, first + corner - 1, first + corner]));
        self
    }

    /// Adds a level rectangle.
    pub fn floor(self, centre: Vec3, size: Vec3, colour: Vec3) -> Self {
        self.face(&footprint(centre, size), colour)
    }

    /// Adds the four sides of a box that stands on `base`.
    pub fn walls(self, base: Vec3, size: Vec3, colour: Vec3) -> Self {
        let (feet, up) = (footprint(base, size), Vec3::Y * size.y);
        (0..4).fold(self, |mesh, side| {
            let (a, b) = (feet[side], feet[(side + 1) % 4]);
            mesh.face(&[a, b, b + up, a + up], colour)
        })
    }

    /// Adds a box with a top and no bottom.
    pub fn block(self, base: Vec3, size: Vec3, colour: Vec3) -> Self {
        self.walls(base, size, colour).floor(base + Vec3::Y * size.y, size, colour)
    }

    /// Adds a roof of two slopes, its ridge along X.
    pub fn gable(self, base: Vec3, size: Vec3, colour: Vec3) -> Self {
        let [a, b, c, d] = footprint(base, size);
        let [west, east] = [-0.5, 0.5].map(|side| base + vec3(side * size.x, size.y, 0.0));
        self.face(&[a, b, east, west], colour)
            .face(&[c, d, west, east], colour)
            .face(&[b, c, east], colour)
            .face(&[d, a, west], colour)
    }

    /// Adds the sides of a cone. A negative height hangs it below `base`.
    pub fn cone(self, base: Vec3, radius: f32, height: f32, sides: u16, colour: Vec3) -> Self {
        let rim = |side: u16| {
            let angle = (f32::from(side % sides) + 0.5) / f32::from(sides) * TAU * height.signum();
            base + radius * vec3(angle.sin(), 0.0, angle.cos())
        };
        (0..sides).fold(self, |mesh, side| mesh.face(&[rim(side), rim(side + 1), base + Vec3::Y * height], colour))
    }
}

fn footprint(centre: Vec3, size: Vec3) -> [Vec3; 4] {
    [(-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5)].map(|(x, z)| centre + vec3(x * size.x, 0.0, z * size.z))
}
