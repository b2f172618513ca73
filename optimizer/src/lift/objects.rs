//! What barriers do to objects: buffer contents, programs, deletions, and state that becomes unknown.

use super::Lifter;
use super::lists::List;
use crate::matrix::Matrices;
use crate::state::{Block, INDEX_BUFFER, Setting};
use glapi::state::Key;
use glapi::{Area, Class, Effect, f, gl};
use reel::{Call, Memory, event};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// GLSL inputs that change when geometry moves within a buffer or joins another draw.
const NUMBERING: [&str; 5] = ["gl_VertexID", "gl_PrimitiveID", "gl_BaseVertex", "gl_BaseInstance", "gl_DrawID"];

pub struct Buffer {
    pub memory: Memory,
    /// Only vertex and index fetches read it.
    pub only_geometry: bool,
    /// Then `memory` may be out of date.
    pub written_by_gpu: bool,
}

impl Default for Buffer {
    fn default() -> Self {
        Buffer { memory: Memory::default(), only_geometry: true, written_by_gpu: false }
    }
}

/// A GLSL program or shader.
#[derive(Default)]
pub struct Program {
    pub uniforms: Block,
    /// For the location of an array's element, that of the next one.
    pub next_element: FxHashMap<u32, u32>,
    last_location: u32,
    pub counts_vertices: bool,
}

/// The objects of a share group.
#[derive(Default)]
pub struct Group {
    pub buffers: FxHashMap<u32, Buffer>,
    pub programs: FxHashMap<u32, Program>,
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

    pub fn forget_uniforms(&mut self) {
        self.programs.values_mut().for_each(|program| program.uniforms = Block::default());
    }
}

/// The names of a class among a call's arguments.
fn names(call: Call, class: Class) -> impl Iterator<Item = u32> {
    let slots = (0..call.words.len()).filter(move |&slot| call.func.slots[slot].class == Some(class));
    slots.flat_map(move |slot| call.elements(slot)).map(|name| name as u32).filter(|&name| name != 0)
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
            f::glShaderSource | f::glCreateShaderProgramv => {
                let source = event::texts(call.bytes(2)).unwrap_or_default().concat();
                let source = String::from_utf8_lossy(&source);
                let counts_vertices = NUMBERING.iter().any(|input| source.contains(input));
                self.group.programs.extend(
                    names(call, Class::Program).map(|name| (name, Program { counts_vertices, ..Program::default() })),
                );
                // A separable program may be in any pipeline, and draws through one have program 0.
                self.group.programs.entry(0).or_default().counts_vertices |= counts_vertices && call.func.returns;
            }
            f::glCreateProgram => _ = self.group.programs.insert(call.u32(0), Program::default()),
            f::glAttachShader | f::glUseProgramStages => {
                let (part, whole) = if call.func.canonical == f::glAttachShader {
                    (call.u32(1), call.u32(0))
                } else {
                    (call.u32(2), 0)
                };
                let counts_vertices = self.group.programs.get(&part).is_some_and(|part| part.counts_vertices);
                self.group.programs.entry(whole).or_default().counts_vertices |= counts_vertices;
            }
            f::glLinkProgram | f::reelLoadBinary => {
                let program = self.group.programs.entry(call.u32(0)).or_default();
                *program =
                    Program { counts_vertices: program.counts_vertices || call.func.is_event(), ..Program::default() };
            }
            f::reelUniform => {
                let (program, name) = (self.group.programs.entry(call.u32(0)).or_default(), call.bytes(2));
                if name.ends_with(b"]") && !name.ends_with(b"[0]") {
                    program.next_element.insert(program.last_location, call.u32(1));
                }
                program.last_location = call.u32(1);
            }
            _ if call.func.effect == Effect::Delete => self.delete(call),
            _ => {
                names(call, Class::Buffer).for_each(|name| self.group.bound_buffer(gl::NONE, name));
                if let Effect::Clobbers(area) = call.func.effect {
                    self.clobber(call, area);
                }
            }
        }
    }

    /// Deleting an object unbinds it.
    fn delete(&mut self, call: Call) {
        let Some(class) = call.func.slots.iter().find_map(|param| param.class) else { return };
        let (context, group) = (&mut self.context, &mut self.group);
        for name in names(call, class) {
            let refers = |_: Key, setting: &Setting| {
                names(setting.call(), class).any(|other| other == name)
                    || class == Class::Buffer && setting.needs.array_buffer == Some(name)
            };
            group.bound_before.remove(&(class, if class.is_shared() { 0 } else { context.id }, name));
            context.state.settings.forget(refers);
            context.saved.iter_mut().for_each(|saved| saved.forget(refers));
            let selectors = &mut context.state.selectors;
            match class {
                Class::Texture => _ = group.textures.remove(&name),
                Class::Program => context.program_is_doomed |= selectors.program == name,
                Class::VertexArray => {
                    context.vertex_arrays.remove(&name);
                    selectors.vertex_array *= u32::from(selectors.vertex_array != name);
                }
                Class::Buffer => {
                    group.buffers.remove(&name);
                    selectors.array_buffer *= u32::from(selectors.array_buffer != name);
                    for (&id, object) in context
                        .vertex_arrays
                        .iter_mut()
                        .filter(|(_, object)| object.block.iter().any(|(key, setting)| refers(key, setting)))
                    {
                        // An object that is not bound keeps the buffer, under a name that may be used again.
                        object.opaque |= id != selectors.vertex_array;
                        object.block.forget(refers);
                    }
                }
                _ => {}
            }
        }
    }

    fn clobber(&mut self, call: Call, area: Area) {
        let hits = |part: Area| area == part || area == Area::Everything;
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
        }
    }
}
