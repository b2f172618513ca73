//! Geometry by content, the same whether it came from `glBegin`, client arrays, buffers or a display list.

use glam::Vec4;
use glapi::{Scalar, Slot, gl, vertex_bytes};
use glstate::digest::digest;
use rustc_hash::FxHashMap;
use std::ops::Range;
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
    pub fn floats(slot: Slot, size: u32) -> Attribute {
        Attribute { slot, size, ty: gl::FLOAT, reading: Reading::Float }
    }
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

/// Renumbers the indices in the order of first use, and returns the vertex that each new number stands for.
pub fn compact(indices: &mut [u32], range: &Range<u64>) -> Vec<u32> {
    let (mut numbers, mut used) = (vec![u32::MAX; (range.end - range.start) as usize], Vec::new());
    for index in indices {
        let offset = *index - range.start as u32;
        if numbers[offset as usize] == u32::MAX {
            numbers[offset as usize] = used.len() as u32;
            used.push(offset);
        }
        *index = numbers[offset as usize];
    }
    used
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

    /// The length of [`Mesh::list`].
    pub fn list_len(&self, mode: u32) -> usize {
        let count = self.count();
        match self.mode {
            own if own == mode => count - primitive_size(own).map_or(0, |size| count % size),
            gl::LINE_STRIP => 2 * count.saturating_sub(1),
            gl::LINE_LOOP if count > 1 => 2 * count,
            gl::TRIANGLE_STRIP | gl::TRIANGLE_FAN | gl::POLYGON => 3 * count.saturating_sub(2),
            gl::QUADS => count / 4 * 6,
            gl::QUAD_STRIP => count.saturating_sub(2) / 2 * 6,
            _ => 0,
        }
    }

    /// An attribute of each vertex as a shader gets it, unless it is absent, packed or not floats.
    pub fn values(&self, slot: Slot) -> Option<Vec<Vec4>> {
        let (attribute, offset) = self.layout.offsets().find(|(attribute, _)| attribute.slot == slot)?;
        let (scalar, unit) = match attribute.ty {
            _ if attribute.size > 4 || matches!(attribute.reading, Reading::Integer | Reading::Double) => return None,
            gl::FLOAT => (Scalar::F32, 1.0),
            gl::DOUBLE => (Scalar::F64, 1.0),
            gl::BYTE => (Scalar::I8, 127.0),
            gl::UNSIGNED_BYTE => (Scalar::U8, 255.0),
            gl::SHORT => (Scalar::I16, 32767.0),
            gl::UNSIGNED_SHORT => (Scalar::U16, 65535.0),
            gl::INT => (Scalar::I32, i32::MAX.into()),
            _ => return None,
        };
        let is_normalised = attribute.reading == Reading::Normalised || matches!(slot, Slot::NORMAL | Slot::COLOR);
        let value = |vertex: &[u8]| {
            let mut value = Vec4::W;
            for (index, word) in scalar.elements(&vertex[offset..][..attribute.bytes()]).enumerate() {
                value[index] = (scalar.number(word) / if is_normalised { unit } else { 1.0 }) as f32;
            }
            value
        };
        Some(self.vertices.chunks_exact(self.layout.stride()).map(value).collect())
    }

    /// A copy in which a slot has `size` floats of each of `values`.
    pub fn with_values(&self, slot: Slot, size: u32, values: &[Vec4]) -> Rc<Mesh> {
        let mut parts: Vec<_> = self.layout.offsets().filter(|(attribute, _)| attribute.slot != slot).collect();
        parts.push((Attribute::floats(slot, size), 0));
        parts.sort_by_key(|(attribute, _)| attribute.slot);
        let mut vertices = Vec::new();
        for (old, value) in self.vertices.chunks_exact(self.layout.stride()).zip(values) {
            let new = value.to_array().map(f32::to_le_bytes);
            for (attribute, offset) in &parts {
                let from = if attribute.slot == slot { new.as_flattened() } else { old };
                vertices.extend_from_slice(&from[*offset..][..attribute.bytes().next_multiple_of(4)]);
            }
        }
        Mesh::new(Layout(parts.into_iter().map(|part| part.0).collect()), vertices, self.mode, self.indices.clone())
    }

    /// These triangles, with only the vertices that they use, in the order of first use.
    pub fn with_triangles(&self, mut indices: Vec<u32>) -> Rc<Mesh> {
        let (used, stride) = (compact(&mut indices, &(0..self.vertex_count() as u64)), self.layout.stride());
        let vertices = used.iter().flat_map(|&index| &self.vertices[index as usize * stride..][..stride]);
        Mesh::new(self.layout.clone(), vertices.copied().collect(), gl::TRIANGLES, Some(indices))
    }

    /// Its triangles, with equal vertices given one index.
    pub fn welded_triangles(&self) -> Vec<u32> {
        let mut firsts = FxHashMap::default();
        let vertices = (0..).zip(self.vertices.chunks_exact(self.layout.stride()));
        let first: Vec<u32> = vertices.map(|(index, bytes)| *firsts.entry(bytes).or_insert(index)).collect();
        self.list(gl::TRIANGLES).into_iter().map(|index| first[index as usize]).collect()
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
