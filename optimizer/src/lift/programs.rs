//! GLSL shaders and programs: their sources, and how each was linked.

use super::group::{Group, ProgramObject, names};
use crate::glsl::Dialect;
use crate::glsl::usage::{self, Shader};
use crate::ir::program::Stage;
use crate::ir::state::Block;
use glapi::{Class, f};
use glstate::GroupId;
use glstate::digest::digest;
use reel::{Call, event};
use std::rc::Rc;

impl super::Lifter {
    /// The shaders of each program of the current share group whose source is known.
    pub fn sources(&self) -> impl Iterator<Item = (u32, &[Stage])> {
        let programs = self.contexts.shared.programs.iter();
        programs.filter_map(|(&name, object)| Some((name, &object.program.as_ref()?.stages[..])))
    }
}

impl Group {
    pub fn forget_uniforms(&mut self) {
        self.programs.values_mut().for_each(|program| (program.uniforms, program.program) = (Block::default(), None));
    }

    fn program(&mut self, name: u32) -> &mut ProgramObject {
        self.programs.entry(name).or_default()
    }

    fn link(&mut self, name: u32, group: GroupId) {
        let attached = self.program(name).attached.clone();
        let shaders =
            Vec::from_iter(attached.iter().filter_map(|part| Some(self.programs.get(part)?.compiled.clone())));
        let object = self.program(name);
        object.add_linked(shaders.clone());
        let shaders = shaders.into_iter().collect::<Option<Vec<_>>>().filter(|shaders| !shaders.is_empty());
        object.program =
            shaders.map(|shaders| Rc::new(usage::link(digest((group, name)), shaders, object.before_link.clone())));
    }

    pub fn follow_programs(&mut self, call: Call, group: GroupId, dialect: &Rc<Dialect>) {
        let source = || Some(String::from_utf8_lossy(&event::texts(call.bytes(2))?.concat()).into());
        let compile =
            |kind, source: Option<Rc<str>>| Some(Shader::new(Stage { kind, source: source? }, dialect.clone()));
        match call.func.canonical {
            f::glCreateProgram => _ = self.programs.insert(call.u32(0), ProgramObject::default()),
            f::glCreateShader => {
                _ = self.programs.insert(call.u32(1), ProgramObject { kind: call.u32(0), ..ProgramObject::default() })
            }
            f::glShaderSource => self.program(call.u32(0)).source = source(),
            f::glShaderBinary => {
                for name in names(call, Class::Program) {
                    (self.program(name).source, self.program(name).compiled) = (None, None);
                }
            }
            f::glCompileShader => {
                let object = self.program(call.u32(0));
                object.compiled = compile(object.kind, object.source.clone());
            }
            f::glCreateShaderProgramv => {
                let linked = vec![compile(call.u32(0), source())];
                self.programs.insert(call.u32(3), ProgramObject { linked, ..ProgramObject::default() });
            }
            f::glAttachShader => _ = self.program(call.u32(0)).attached.insert(call.u32(1)),
            f::glDetachShader => _ = self.program(call.u32(0)).attached.remove(&call.u32(1)),
            // Draws through a pipeline have program 0.
            f::glUseProgramStages => {
                self.program(call.u32(2)).in_pipeline = true;
                let linked = self.program(call.u32(2)).linked.clone();
                self.program(0).add_linked(linked);
            }
            f::reelAttribute | f::glBindFragDataLocation | f::glBindFragDataLocationIndexed => {
                self.program(call.u32(0)).before_link.extend([call])
            }
            f::glLinkProgram | f::reelLoadBinary => {
                self.link(call.u32(0), group);
                let program = self.program(call.u32(0));
                if call.func.is_event() {
                    program.add_linked([None]);
                    program.program = None;
                }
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
                program.program.iter_mut().for_each(|shader| Rc::make_mut(shader).follow(call));
            }
            _ => {}
        }
    }
}
