//! Finds the sprites in a mesh, and puts polygons in their place.
//!
//! A sprite is two neighbouring triangles that make a parallelogram in every attribute. A point in it then has the same
//! values whichever triangles it is drawn with.

use crate::glsl::sprites::Input;
use crate::ir::mesh::{Attribute, Mesh};
use crate::ir::triangles::LargeTriangle;
use glam::{DVec2, DVec4, Vec4};
use glapi::{Slot, gl};
use std::rc::Rc;

pub struct Sprite {
    /// The number of its first triangle.
    pub first: usize,
    /// The vertices at (0, 0), (1, 0), (1, 1) and (0, 1) of its own coordinates, which is their winding.
    corners: [u32; 4],
    /// As of a [`LargeTriangle`].
    pub area: f32,
    pub height: f32,
    pub reaches_behind_eye: bool,
}

pub struct Quads<'a> {
    mesh: &'a Mesh,
    triangles: Vec<u32>,
    /// A bit for each slot that the draw reads. Programs leave arrays enabled that hold anything.
    used: u64,
    /// Each of those that can be read as floats: its slot, its size and its values.
    values: Vec<(Slot, u32, Vec<Vec4>)>,
}

impl<'a> Quads<'a> {
    pub fn new(mesh: &'a Mesh, used: u64) -> Quads<'a> {
        let values = mesh.layout.0.iter().filter(|it| used & it.slot.bit() != 0);
        let values = values.filter_map(|it| Some((it.slot, it.size, mesh.values(it.slot)?)));
        Quads { mesh, triangles: mesh.list(gl::TRIANGLES), used, values: values.collect() }
    }

    pub fn triangle_count(&self) -> usize {
        self.triangles.len() / 3
    }

    fn bytes(&self, vertex: u32) -> &'a [u8] {
        let stride = self.mesh.layout.stride();
        &self.mesh.vertices[vertex as usize * stride..][..stride]
    }

    fn are_equal(&self, one: u32, other: u32) -> bool {
        let mut used = self.mesh.layout.offsets().filter(|(attribute, _)| self.used & attribute.slot.bit() != 0);
        used.all(|(it, offset)| self.bytes(one)[offset..][..it.bytes()] == self.bytes(other)[offset..][..it.bytes()])
    }

    fn is_parallelogram(&self, corners: [u32; 4]) -> bool {
        let closes = |(.., values): &(Slot, u32, Vec<Vec4>)| {
            let [a, b, c, d] = corners.map(|corner| values[corner as usize]);
            let slack = 1e-4 * (b - a).abs().max((d - a).abs()).max_element() + 4.0 * f32::EPSILON * a.abs();
            (a + c - b - d).abs().cmple(slack).all()
        };
        let is_same = |(attribute, offset): (Attribute, usize)| {
            let part = |corner| &self.bytes(corner)[offset..][..attribute.bytes()];
            self.used & attribute.slot.bit() == 0
                || self.values.iter().any(|(slot, ..)| *slot == attribute.slot)
                || corners.iter().all(|&corner| part(corner) == part(corners[0]))
        };
        self.values.iter().all(closes) && self.mesh.layout.offsets().all(is_same)
    }

    fn corners(&self, first: usize) -> Option<[u32; 4]> {
        let (one, other) = self.triangles.get(3 * first..3 * first + 6)?.split_at(3);
        let turned = |triangle: &[u32], by: usize| [0, 1, 2].map(|corner| triangle[(corner + by) % 3]);
        (0..9).find_map(|turns| {
            let ([a, b, d], [c, d_too, b_too]) = (turned(one, turns / 3), turned(other, turns % 3));
            let share_edge = self.are_equal(b, b_too) && self.are_equal(d, d_too);
            Some([a, b, c, d]).filter(|&corners| share_edge && self.is_parallelogram(corners))
        })
    }

    pub fn are_all_parallelograms(&self) -> bool {
        (0..self.triangle_count()).step_by(2).all(|first| self.corners(first).is_some())
    }

    /// Those that have a triangle among `large`.
    pub fn sprites(&self, large: &[LargeTriangle]) -> Vec<Sprite> {
        let mut sprites = Vec::<Sprite>::new();
        for &LargeTriangle { nth, area, height, reaches_behind_eye } in large {
            let (nth, free) = (nth as usize, sprites.last().map_or(0, |last| last.first + 2));
            if let Some(last) = sprites.last_mut().filter(|_| nth < free) {
                (last.area, last.height) = (last.area + area, last.height.min(height));
                last.reaches_behind_eye |= reaches_behind_eye;
                continue;
            }
            let mut firsts = [nth & !1, nth.saturating_sub(1), nth].into_iter().filter(|&first| first >= free);
            let found = firsts.find_map(|first| Some((first, self.corners(first)?)));
            sprites.extend(found.map(|(first, corners)| Sprite { first, corners, area, height, reaches_behind_eye }));
        }
        sprites
    }

    /// At each of the sprite's corners. `None` if the mesh lacks it, or it is not floats.
    pub fn at_corners(&self, sprite: &Sprite, input: Input) -> Option<[f32; 4]> {
        let (.., values) = self.values.iter().find(|(slot, ..)| *slot == input.slot)?;
        Some(sprite.corners.map(|corner| values[corner as usize][input.component]))
    }

    /// The components that differ between the corners of some sprite.
    pub fn varying(&self, sprites: &[Sprite]) -> Vec<Input> {
        let all = self.values.iter().flat_map(|&(slot, ..)| (0..4).map(move |component| Input { slot, component }));
        let varies_in = |sprite, input| self.at_corners(sprite, input).is_some_and(|values| values != [values[0]; 4]);
        all.filter(|&input| sprites.iter().any(|sprite| varies_in(sprite, input))).collect()
    }

    /// Each cut is a sprite and a convex polygon in its coordinates. They are in the order of their triangles.
    pub fn with(&self, cuts: &[(&Sprite, Vec<DVec2>)], varying: &[Input]) -> Rc<Mesh> {
        let mut changing = self.values.clone();
        changing.retain(|(slot, ..)| varying.iter().any(|input| input.slot == *slot));
        let (mut vertices, mut indices, mut done) = (self.mesh.vertices.clone(), Vec::new(), 0);
        for (sprite, polygon) in cuts {
            indices.extend(&self.triangles[done..3 * sprite.first]);
            done = 3 * sprite.first + 6;
            let first = (vertices.len() / self.mesh.layout.stride()) as u32;
            indices.extend((2..polygon.len() as u32).flat_map(|last| [first, first + last - 1, first + last]));
            for &DVec2 { x, y } in polygon {
                vertices.extend(self.bytes(sprite.corners[0]));
                for (.., values) in &mut changing {
                    let [a, b, c, d] = sprite.corners.map(|corner| values[corner as usize].as_dvec4());
                    values.push(DVec4::lerp(a.lerp(b, x), d.lerp(c, x), y).as_vec4());
                }
            }
        }
        indices.extend(&self.triangles[done..]);
        // A mesh has at least one triangle, if only one without area.
        indices.resize(indices.len().max(3), 0);
        let mesh = Mesh::new(self.mesh.layout.clone(), vertices, gl::TRIANGLES, None);
        changing
            .iter()
            .fold(mesh, |mesh, (slot, size, values)| mesh.with_values(*slot, *size, values))
            .with_triangles(indices)
    }
}
