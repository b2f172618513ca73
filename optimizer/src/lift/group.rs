//! What the lifter keeps for each share group.

use super::lists::List;
use crate::glsl::usage::Shader;
use crate::ir::program::{Program, Usage};
use crate::ir::state::Block;
use glapi::{Class, gl};
use glstate::ContextId;
use reel::{Call, Calls, Memory};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;

/// A GLSL program or shader.
#[derive(Default)]
pub struct ProgramObject {
    pub uniforms: Block,
    /// For the location of an array's element, that of the next one.
    pub next_element: FxHashMap<u32, u32>,
    pub last_location: u32,
    /// All the shaders that it has been linked from, since a link that fails leaves the last in use. `None` is a binary.
    pub linked: Vec<Option<Rc<Shader>>>,
    /// Then draws use it while it is not current.
    pub in_pipeline: bool,
    /// What a copy of the linked program can be made from.
    pub program: Option<Rc<Program>>,
    pub attached: BTreeSet<u32>,
    pub before_link: Calls,
    /// Of a shader: its kind, its last source, and what was compiled.
    pub kind: u32,
    pub source: Option<Rc<str>>,
    pub compiled: Option<Rc<Shader>>,
}

impl ProgramObject {
    pub fn add_linked(&mut self, shaders: impl IntoIterator<Item = Option<Rc<Shader>>>) {
        for shader in shaders {
            if !self.linked.iter().any(|other| other.as_ref().map(Rc::as_ptr) == shader.as_ref().map(Rc::as_ptr)) {
                self.linked.push(shader);
            }
        }
    }

    pub fn numbers_vertices(&self) -> bool {
        self.linked.iter().any(|shader| shader.as_ref().is_none_or(|shader| shader.has(Usage::NumbersVertices)))
    }
}

pub struct Buffer {
    pub memory: Memory,
    /// Only vertex and index fetches read it.
    pub only_geometry: bool,
    pub holds_uniforms: bool,
    /// Then `memory` may be out of date.
    pub written_by_gpu: bool,
}

impl Default for Buffer {
    fn default() -> Self {
        Buffer { memory: Memory::default(), only_geometry: true, holds_uniforms: false, written_by_gpu: false }
    }
}

#[derive(Default)]
pub struct Group {
    pub buffers: FxHashMap<u32, Buffer>,
    pub programs: FxHashMap<u32, ProgramObject>,
    pub textures: FxHashMap<u32, Block>,
    pub lists: FxHashMap<u32, Rc<List>>,
    /// With the context, for a class that is not shared.
    pub bound_before: FxHashSet<(Class, ContextId, u32)>,
}

impl Group {
    pub fn bound_buffer(&mut self, target: u32, name: u32) {
        if name != 0 {
            let buffer = self.buffers.entry(name).or_default();
            buffer.only_geometry &= matches!(target, gl::ARRAY_BUFFER | gl::ELEMENT_ARRAY_BUFFER);
            buffer.holds_uniforms |= target == gl::UNIFORM_BUFFER;
            buffer.written_by_gpu |= !matches!(
                target,
                gl::ARRAY_BUFFER
                    | gl::ELEMENT_ARRAY_BUFFER
                    | gl::UNIFORM_BUFFER
                    | gl::COPY_READ_BUFFER
                    | gl::COPY_WRITE_BUFFER
            );
        }
    }
}

/// The names of a class among a call's arguments.
pub fn names(call: Call, class: Class) -> impl Iterator<Item = u32> {
    let slots = (0..call.words.len()).filter(move |&slot| call.func.slots[slot].class == Some(class));
    slots.flat_map(move |slot| call.elements(slot)).map(|name| name as u32).filter(|&name| name != 0)
}
