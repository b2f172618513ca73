//! GLSL shaders and programs: their sources, and how each was linked.

use super::objects::{Group, names};
use crate::glsl::{Program, Stage};
use crate::state::{Block, digest};
use glapi::{Class, Version, f};
use reel::{Call, Calls, event};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::rc::Rc;

/// GLSL inputs that change when geometry moves within a buffer or joins another draw.
const NUMBERING: [&str; 5] = ["gl_VertexID", "gl_PrimitiveID", "gl_BaseVertex", "gl_BaseInstance", "gl_DrawID"];

/// A GLSL program or shader.
#[derive(Default)]
pub struct ProgramObject {
    pub uniforms: Block,
    /// For the location of an array's element, that of the next one.
    pub next_element: FxHashMap<u32, u32>,
    last_location: u32,
    pub counts_vertices: bool,
    /// Then draws use it while it is not current.
    pub in_pipeline: bool,
    /// What a copy of the linked program can be made from.
    pub shader: Option<Rc<Program>>,
    attached: BTreeSet<u32>,
    before_link: Calls,
    /// Of a shader: its kind, its last source, and the one that was compiled.
    kind: u32,
    source: Option<Rc<str>>,
    compiled: Option<Rc<str>>,
}

impl Group {
    pub fn forget_uniforms(&mut self) {
        self.programs.values_mut().for_each(|program| (program.uniforms, program.shader) = (Block::default(), None));
    }

    fn program(&mut self, name: u32) -> &mut ProgramObject {
        self.programs.entry(name).or_default()
    }

    /// `None` is for a binary.
    fn set_source(&mut self, name: u32, source: Option<Rc<str>>) {
        let shader = self.program(name);
        shader.counts_vertices = source.as_ref().is_none_or(|text| NUMBERING.iter().any(|input| text.contains(input)));
        shader.source = source;
    }

    fn link(&mut self, name: u32, group: u32, version: Version) {
        let attached = self.program(name).attached.clone();
        let parts = || attached.iter().filter_map(|part| self.programs.get(part));
        let counts_vertices = parts().any(|part| part.counts_vertices);
        let stages: Option<Vec<_>> =
            parts().map(|part| Some(Stage { kind: part.kind, source: part.compiled.clone()? })).collect();
        let program = self.program(name);
        program.counts_vertices |= counts_vertices;
        program.shader = stages.filter(|stages| !stages.is_empty()).map(|stages| {
            Rc::new(Program::new(digest((group, name)), version.es, stages, program.before_link.clone()))
        });
    }

    pub fn follow_programs(&mut self, call: Call, group: u32, version: Version) {
        let source = || Some(String::from_utf8_lossy(&event::texts(call.bytes(2))?.concat()).into());
        match call.func.canonical {
            f::glCreateProgram => _ = self.programs.insert(call.u32(0), ProgramObject::default()),
            f::glCreateShader => {
                _ = self.programs.insert(call.u32(1), ProgramObject { kind: call.u32(0), ..ProgramObject::default() })
            }
            f::glShaderSource => self.set_source(call.u32(0), source()),
            f::glShaderBinary => names(call, Class::Program).for_each(|name| self.set_source(name, None)),
            f::glCompileShader => self.program(call.u32(0)).compiled = self.program(call.u32(0)).source.clone(),
            f::glCreateShaderProgramv => {
                self.programs.remove(&call.u32(3));
                self.set_source(call.u32(3), source());
            }
            f::glAttachShader => _ = self.program(call.u32(0)).attached.insert(call.u32(1)),
            f::glDetachShader => _ = self.program(call.u32(0)).attached.remove(&call.u32(1)),
            // Draws through a pipeline have program 0.
            f::glUseProgramStages => {
                self.program(call.u32(2)).in_pipeline = true;
                self.program(0).counts_vertices |= self.program(call.u32(2)).counts_vertices;
            }
            f::reelAttribute | f::glBindFragDataLocation | f::glBindFragDataLocationIndexed => {
                self.program(call.u32(0)).before_link.extend([call])
            }
            f::glLinkProgram | f::reelLoadBinary => {
                self.link(call.u32(0), group, version);
                let program = self.program(call.u32(0));
                program.counts_vertices |= call.func.is_event();
                program.shader.take_if(|_| call.func.is_event());
                program.uniforms = Block::default();
                program.next_element.clear();
            }
            f::reelUniform | f::reelBlock | f::glUniformBlockBinding => {
                let program = self.program(call.u32(0));
                if call.func == f::reelUniform {
                    if call.bytes(2).ends_with(b"]") && !call.bytes(2).ends_with(b"[0]") {
                        program.next_element.insert(program.last_location, call.u32(1));
                    }
                    program.last_location = call.u32(1);
                }
                program.shader.iter_mut().for_each(|shader| Rc::make_mut(shader).follow(call));
            }
            _ => {}
        }
    }
}
