//! Executes what a trace holds besides GL calls.

use crate::commands::Event;
use crate::execute::Session;
use crate::links;
use anyhow::{Context, Result};
use driver::gl;
use glapi::gl;

impl Session {
    /// Notes whether the conditional rendering that is about to start with these arguments will draw.
    pub fn note_condition(&mut self, place: (u64, u32), [query, mode]: [u64; 2]) -> Result<()> {
        let (live, mut samples) = (self.contexts.live()?, 1u32);
        // SAFETY: there is room for the answer. With a query buffer bound, GL refuses the address as an offset.
        unsafe { gl!(live, glGetQueryObjectuiv(query, gl::QUERY_RESULT, &raw mut samples)) };
        let is_inverted = (gl::QUERY_WAIT_INVERTED..=gl::QUERY_BY_REGION_NO_WAIT_INVERTED).contains(&(mode as u32));
        self.conditions.insert(place, (samples != 0) != is_inverted);
        Ok(())
    }

    pub fn event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::CreateContext { id, share, spec } => self.contexts.create(id, share, spec)?,
            Event::DestroyContext(id) => self.contexts.destroy(id),
            Event::Surface(id, spec) => self.contexts.surface(id, spec)?,
            Event::DestroySurface(id) => _ = self.contexts.destroy_surface(id),
            Event::Profile { is_core } => self.contexts.ensure_profile(is_core)?,
            Event::Sync => self.contexts.note_sync(),
            Event::ChoseSide => self.contexts.redirect_sides()?,
            Event::MapForReading { func, args } => {
                // SAFETY: these are the call's live arguments, in the arena of the command buffer that is running.
                self.note_read_mapping(func, unsafe { std::slice::from_raw_parts(args, func.params().len()) })?;
            }
            Event::Bind(binding) => self.contexts.bind(binding)?,
            Event::Locate { slot, program, interface, name } => {
                let (live, program) = (self.contexts.live()?, self.names.get(program));
                // SAFETY: the arena ends the name with a NUL.
                let found = unsafe {
                    match interface {
                        gl::UNIFORM => gl!(live, glGetUniformLocation(program, name)),
                        gl::UNIFORM_BLOCK => gl!(live, glGetUniformBlockIndex(program, name)),
                        _ => gl!(live, glGetProgramResourceIndex(program, interface, name)),
                    }
                };
                self.names.set(slot, u64::from(found as u32));
            }
            Event::BindAttribute { program, location, name } => {
                let (live, program) = (self.contexts.live()?, self.names.get(program));
                // SAFETY: the arena ends the name with a NUL.
                unsafe { gl!(live, glBindAttribLocation(program, location, name)) };
            }
            Event::SaveBinary(program, number) => {
                let (live, program) = (self.contexts.live()?, self.names.get(program));
                let (mut length, mut format) = (0u32, 0u32);
                // SAFETY: there is room for each output.
                unsafe {
                    gl!(live, glGetProgramiv(program, gl::PROGRAM_BINARY_LENGTH, &raw mut length));
                    let mut binary = vec![0u8; length as usize];
                    gl!(live, glGetProgramBinary(program, length, 0, &raw mut format, binary.as_mut_ptr()));
                    self.binaries.insert(number, (format, binary));
                }
            }
            Event::LoadBinary(program, number) => {
                let (live, program) = (self.contexts.live()?, self.names.get(program));
                let saved = self.binaries.get(&number).filter(|(_, binary)| !binary.is_empty());
                let (format, binary) = saved.context("the trace loads a program binary, and this driver gave none")?;
                // SAFETY: the length is the binary's.
                unsafe { gl!(live, glProgramBinary(program, *format, binary.as_ptr(), binary.len())) };
            }
            Event::Once(program, recorded) => self.linking = Some((program, recorded)),
            Event::EndOnce => {
                let Some((program, recorded)) = self.linking.take() else { return Ok(()) };
                self.linked_once.insert(program);
                let refused = links::refused(self.contexts.live()?, self.names.get(program) as u32, recorded, 0);
                self.unlinked.extend(refused.map(|refused| (recorded, refused.log)));
            }
            Event::Condition { .. } | Event::ReadBack { .. } | Event::FirstUse(..) => {}
            Event::Loading(_) | Event::Drain => {}
        }
        Ok(())
    }
}
