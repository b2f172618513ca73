//! What barriers do to objects: buffer contents, programs, deletions, and state that becomes unknown.

use super::group::names;
use super::{Context, Lifter};
use crate::ir::matrix::Matrices;
use crate::ir::state::{Block, Setting};
use glapi::state::Key;
use glapi::{Area, Class, Effect, f, gl};
use glstate::ContextId;
use reel::{Call, Memory};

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
    /// The name of the buffer that is bound to a target. `None` also if that name now means another buffer.
    pub(super) fn buffer_at(&self, target: u32) -> Option<u32> {
        let buffer = self.model.bound(Class::Buffer, target)?;
        (!buffer.is_deleted.get()).then_some(buffer.id.name)
    }

    /// Changes the contents of the buffer that an argument names, directly or by its target.
    fn write_buffer(&mut self, call: Call, slot: usize, write: impl Fn(&mut Memory)) {
        let name =
            if call.func.slots[slot].class.is_some() { Some(call.u32(slot)) } else { self.buffer_at(call.u32(slot)) };
        self.contexts.current.state.regions.forget(|key, _| name.is_none_or(|name| name == key.which[0]));
        if let Some(name) = name {
            write(&mut self.contexts.shared.buffers.entry(name).or_default().memory);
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
                names(call, Class::Buffer).for_each(|name| self.contexts.shared.bound_buffer(gl::NONE, name));
                if let Effect::Clobbers(area) = call.func.effect {
                    self.clobber(call, area);
                }
            }
        }
    }

    fn delete(&mut self, call: Call) {
        let Some(class) = call.func.slots.iter().find_map(|param| param.class) else { return };
        let owner = if class.is_shared() { ContextId::NONE } else { self.context() };
        for name in names(call, class) {
            let group = &mut self.contexts.shared;
            group.bound_before.remove(&(class, owner, name));
            match class {
                Class::Texture => _ = group.textures.remove(&name),
                Class::Buffer => _ = group.buffers.remove(&name),
                _ => {}
            }
            self.contexts.current.unbind(class, name, true);
            self.contexts
                .sharing_mut()
                .filter(|_| class.is_shared())
                .for_each(|other| other.unbind(class, name, false));
        }
    }

    fn clobber(&mut self, call: Call, area: Area) {
        let hits = |part: Area| area == part || area == Area::Everything;
        self.contexts.current.has_unknown_state |=
            area == Area::Settings && call.func.slots.iter().all(|param| param.class.is_none());
        if hits(Area::Settings) {
            self.contexts.current.state.settings = Block::default();
        }
        if hits(Area::Matrices) {
            self.contexts.current.state.matrices = Matrices::all(None);
        }
        if hits(Area::Textures) {
            self.contexts.shared.textures.clear();
        }
        if hits(Area::Uniforms) {
            self.contexts.shared.forget_uniforms();
        }
        if area == Area::Arrays {
            let name =
                names(call, Class::VertexArray).next().unwrap_or(self.contexts.current.state.selectors.vertex_array);
            self.forget_arrays(name);
        }
        if area == Area::Everything {
            self.contexts.current.state.current = Block::default();
            self.contexts.current.state.regions = Block::default();
        }
    }
}
