//! What barriers do to objects: buffer contents, programs, deletions, and state that becomes unknown.

use super::lists::List;
use super::programs::ProgramObject;
use super::{Context, Lifter};
use crate::matrix::Matrices;
use crate::state::{Block, INDEX_BUFFER, Setting};
use glapi::state::Key;
use glapi::{Area, Class, Effect, f, gl};
use reel::{Call, Memory};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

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

/// The objects of a share group.
#[derive(Default)]
pub struct Group {
    pub buffers: FxHashMap<u32, Buffer>,
    pub programs: FxHashMap<u32, ProgramObject>,
    pub textures: FxHashMap<u32, Block>,
    pub lists: FxHashMap<u32, Rc<List>>,
    /// With the context, for a class that is not shared.
    pub bound_before: FxHashSet<(Class, u32, u32)>,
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

impl Context {
    /// Deleting an object unbinds it from the current context and from its bound vertex array object.
    /// Everything else keeps the object, under a name that may be used again.
    fn unbind(&mut self, class: Class, name: u32, is_current: bool) {
        let refers = |_: Key, setting: &Setting| {
            names(setting.call(), class).any(|other| other == name)
                || class == Class::Buffer && setting.needs.array_buffer == Some(name)
        };
        self.state.settings.forget(refers);
        self.saved.iter_mut().for_each(|saved| saved.forget(refers));
        // Drivers differ in what they pop in place of a deleted object.
        self.lost |= self.saved_client.iter().any(|saved| saved.needs(class, name, refers));
        let selectors = &mut self.state.selectors;
        match class {
            Class::Program => self.program_is_pinned |= selectors.program == name,
            Class::VertexArray => {
                self.vertex_arrays.remove(&name);
                if selectors.vertex_array == name {
                    selectors.vertex_array = 0;
                }
            }
            Class::Buffer => {
                if selectors.array_buffer == name {
                    selectors.array_buffer = 0;
                    self.lost |= !is_current;
                }
                for (&id, object) in &mut self.vertex_arrays {
                    if object.block.iter().any(|(key, setting)| refers(key, setting)) {
                        object.opaque |= !is_current || id != selectors.vertex_array;
                        object.block.forget(refers);
                    }
                }
            }
            _ => {}
        }
    }
}

impl Lifter {
    /// The buffer that is bound to a target, if that is known.
    pub(super) fn buffer_at(&self, target: u32) -> Option<u32> {
        let state = &self.context.state;
        let setting = match target {
            gl::ARRAY_BUFFER => return Some(state.selectors.array_buffer),
            gl::ELEMENT_ARRAY_BUFFER => self
                .context
                .vertex_arrays
                .get(&state.selectors.vertex_array)
                .filter(|object| !object.opaque)?
                .block
                .get(INDEX_BUFFER),
            _ => state.settings.get(Key::new(f::glBindBuffer, target, 0)),
        };
        names(setting?.call(), Class::Buffer).next()
    }

    /// Changes the contents of the buffer that an argument names, directly or by its target.
    fn write_buffer(&mut self, call: Call, slot: usize, write: impl Fn(&mut Memory)) {
        let name =
            if call.func.slots[slot].class.is_some() { Some(call.u32(slot)) } else { self.buffer_at(call.u32(slot)) };
        self.context.state.regions.forget(|key, _| name.is_none_or(|name| name == key.which[0]));
        match name {
            Some(name) => write(&mut self.group.buffers.entry(name).or_default().memory),
            // It may be any buffer that was ever bound to that target.
            None => (self
                .group
                .buffers
                .values_mut()
                .filter(|buffer| !buffer.only_geometry || call.u32(slot) == gl::ELEMENT_ARRAY_BUFFER))
            .for_each(|buffer| buffer.memory = Memory::default()),
        }
    }

    pub(super) fn follow_objects(&mut self, call: Call) {
        let data = |slot: usize| call.data(slot).cloned().unwrap_or_default();
        match call.func.canonical {
            f::glBufferData | f::glBufferStorage | f::glNamedBufferData | f::glNamedBufferStorage => {
                self.write_buffer(call, 0, |memory| {
                    *memory = Memory::default();
                    memory.write(0, data(2));
                })
            }
            f::glBufferSubData | f::glNamedBufferSubData => {
                self.write_buffer(call, 0, |memory| memory.write(call.words[1], data(3)))
            }
            f::reelBufferWrite => self.write_buffer(call, 0, |memory| memory.write(call.words[1], data(2))),
            f::glCopyBufferSubData => self.write_buffer(call, 1, |memory| *memory = Memory::default()),
            f::glClearBufferData | f::glClearBufferSubData => {
                self.write_buffer(call, 0, |memory| *memory = Memory::default())
            }
            f::reelMapped
            | f::glGenBuffers
            | f::glCreateBuffers
            | f::glMapNamedBuffer
            | f::glMapNamedBufferRange
            | f::glUnmapNamedBuffer => {}
            _ if call.func.effect == Effect::Delete => self.delete(call),
            _ => {
                names(call, Class::Buffer).for_each(|name| self.group.bound_buffer(gl::NONE, name));
                if let Effect::Clobbers(area) = call.func.effect {
                    self.clobber(call, area);
                }
            }
        }
    }

    fn delete(&mut self, call: Call) {
        let Some(class) = call.func.slots.iter().find_map(|param| param.class) else { return };
        let (context, group) = (&mut self.context, &mut self.group);
        for name in names(call, class) {
            group.bound_before.remove(&(class, if class.is_shared() { 0 } else { context.id }, name));
            match class {
                Class::Texture => _ = group.textures.remove(&name),
                Class::Buffer => _ = group.buffers.remove(&name),
                _ => {}
            }
            context.unbind(class, name, true);
            let sharing = self.contexts.values_mut().filter(|other| class.is_shared() && other.group == context.group);
            sharing.for_each(|other| other.unbind(class, name, false));
        }
    }

    fn clobber(&mut self, call: Call, area: Area) {
        let hits = |part: Area| area == part || area == Area::Everything;
        self.context.has_indexed_state |=
            area == Area::Settings && call.func.slots.iter().all(|param| param.class.is_none());
        if hits(Area::Settings) {
            self.context.state.settings = Block::default();
        }
        if hits(Area::Matrices) {
            self.context.state.matrices = Matrices::all(None);
        }
        if hits(Area::Textures) {
            self.group.textures.clear();
        }
        if hits(Area::Uniforms) {
            self.group.forget_uniforms();
        }
        if area == Area::Arrays {
            let name = names(call, Class::VertexArray).next().unwrap_or(self.context.state.selectors.vertex_array);
            self.context
                .vertex_arrays
                .insert(name, super::arrays::VertexArray { block: Block::default(), opaque: true });
        }
        if area == Area::Everything {
            self.context.state.current = Block::default();
            self.context.state.regions = Block::default();
        }
    }
}
