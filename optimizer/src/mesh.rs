//! Geometry by content, the same whether it came from `glBegin`, client arrays, buffers or a display list.

use crate::state::digest;
use glapi::{Slot, gl, vertex_bytes};
use std::rc::Rc;

/// How a shader gets an attribute's components.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reading {
    Float,
    Normalised,
    Integer,
    Double,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub slot: Slot,
    pub size: u32,
    pub ty: u32,
    pub reading: Reading,
}

impl Attribute {
    pub fn bytes(self) -> usize {
        vertex_bytes(self.size, self.ty) as usize
    }
}

/// The attributes of an interleaved vertex, by slot. Each starts at a multiple of four bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Layout(pub Vec<Attribute>);

impl Layout {
    pub fn offsets(&self) -> impl Iterator<Item = (Attribute, usize)> {
        self.0.iter().scan(0, |end, &attribute| {
            Some((attribute, std::mem::replace(end, *end + attribute.bytes().next_multiple_of(4))))
        })
    }

    /// One bit for each slot.
    pub fn slots(&self) -> u64 {
        self.0.iter().map(|attribute| attribute.slot.bit()).sum()
    }

    pub fn stride(&self) -> usize {
        self.0.iter().map(|attribute| attribute.bytes().next_multiple_of(4)).sum()
    }
}

pub struct Mesh {
    pub layout: Layout,
    pub vertices: Vec<u8>,
    pub mode: u32,
    /// `None` takes the vertices in order.
    pub indices: Option<Vec<u32>>,
    /// Of the layout and the vertices.
    pub vertices_digest: u64,
    pub digest: u64,
}

/// The vertices of each primitive, for a mode whose primitives share none.
pub fn primitive_size(mode: u32) -> Option<usize> {
    match mode {
        gl::POINTS => Some(1),
        gl::LINES => Some(2),
        gl::TRIANGLES => Some(3),
        gl::QUADS => Some(4),
        _ => None,
    }
}

/// The mode that [`Mesh::list`] can turn this one into.
pub fn list_mode(mode: u32) -> Option<u32> {
    match mode {
        gl::POINTS => Some(gl::POINTS),
        gl::LINES | gl::LINE_STRIP | gl::LINE_LOOP => Some(gl::LINES),
        gl::TRIANGLES..=gl::POLYGON => Some(gl::TRIANGLES),
        _ => None,
    }
}

impl Mesh {
    pub fn new(layout: Layout, vertices: Vec<u8>, mode: u32, indices: Option<Vec<u32>>) -> Rc<Mesh> {
        let vertices_digest = digest((&layout, &vertices));
        Rc::new(Mesh {
            digest: digest((vertices_digest, mode, &indices)),
            layout,
            vertices,
            mode,
            indices,
            vertices_digest,
        })
    }

    pub fn vertex_count(&self) -> usize {
        self.vertices.len() / self.layout.stride()
    }

    /// How many vertices a draw of it sends.
    pub fn count(&self) -> usize {
        self.indices.as_ref().map_or(self.vertex_count(), Vec::len)
    }

    pub fn bytes(&self) -> usize {
        self.vertices.len() + self.indices.as_ref().map_or(0, |indices| 4 * indices.len())
    }

    /// The indices that draw it in `mode`, which is its own or its [`list_mode`]. Winding and order are kept,
    /// and each primitive ends in the vertex that flat shading took its colour from.
    pub fn list(&self, mode: u32) -> Vec<u32> {
        let count = self.count();
        let every = |step: usize, span: usize| (0..(count + 1).saturating_sub(span)).step_by(step);
        let mut order: Vec<usize> = match self.mode {
            own if own == mode => (0..count - primitive_size(own).map_or(0, |size| count % size)).collect(),
            gl::LINE_STRIP => every(1, 2).flat_map(|at| [at, at + 1]).collect(),
            gl::LINE_LOOP if count > 1 => (0..count).flat_map(|at| [at, (at + 1) % count]).collect(),
            gl::TRIANGLE_STRIP => every(1, 3).flat_map(|at| [at + at % 2, at + 1 - at % 2, at + 2]).collect(),
            gl::TRIANGLE_FAN => every(1, 3).flat_map(|at| [0, at + 1, at + 2]).collect(),
            gl::POLYGON => every(1, 3).flat_map(|at| [at + 1, at + 2, 0]).collect(),
            gl::QUADS => every(4, 4).flat_map(|at| [0, 1, 3, 1, 2, 3].map(|corner| at + corner)).collect(),
            gl::QUAD_STRIP => every(2, 4).flat_map(|at| [0, 1, 3, 2, 0, 3].map(|corner| at + corner)).collect(),
            _ => Vec::new(),
        };
        if let Some(indices) = &self.indices {
            order.iter_mut().for_each(|at| *at = indices[*at] as usize);
        }
        order.into_iter().map(|index| index as u32).collect()
    }
}
