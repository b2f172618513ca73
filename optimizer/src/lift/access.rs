//! Notes what each call reads and writes. `glstate` knows what is bound, and the program says which of that it uses.

use super::Lifter;
use crate::ir::access::{Access, Operation};
use crate::ir::program::{Program, Sampler, Usage};
use crate::ir::state::Block;
use crate::ir::wants::Wants;
use glapi::state::Key;
use glapi::{Func, Operand, f, gl};
use glstate::{Object, Version};
use reel::Call;
use std::rc::Rc;

/// The unit of each element of a sampler that is active.
pub(super) fn units(sampler: &Sampler, program: &Program, uniforms: &Block) -> Vec<u32> {
    let element = |index: u32| program.location(&format!("{}[{index}]", sampler.name));
    let locations = program.location(&sampler.name).map_or_else(|| (0..).map_while(element).collect(), |one| vec![one]);
    let unit = |(index, location): (u32, u32)| {
        let key = Key::new(f::glUniform1f, location, 0);
        let Some(setting) = uniforms.get(key) else {
            return sampler.first_unit.map_or(0, |first| first.wrapping_add(index));
        };
        let (call, place) = (setting.call(), setting.keys.iter().position(|other| *other == key).unwrap_or(0));
        call.elements(call.words.len() - 1).nth(place).unwrap_or(0) as u32
    };
    (0..).zip(locations).map(unit).collect()
}

impl Lifter {
    /// The current program and its uniforms, if its source is known.
    pub(super) fn program(&self) -> Option<(&Program, &Block)> {
        let object = self.contexts.shared.programs.get(&self.contexts.current.state.selectors.program)?;
        Some((object.program.as_deref()?, &object.uniforms))
    }

    /// `None` if it may be any that is bound.
    fn sampled_textures(&self) -> Option<Vec<Rc<Object>>> {
        if self.is_fixed_function() {
            let is_on = |&(unit, target): &(u32, u32)| {
                let key = Key::on_unit(f::glEnable, unit, target);
                !self.is_initial_or(key, |call| call.func == f::glDisable)
            };
            let textures = self.model.bindings().units.textures.iter();
            return Some(textures.filter(|(place, _)| is_on(place)).map(|(_, texture)| texture.clone()).collect());
        }
        let (program, uniforms) = self.program()?;
        let textures = |sampler: &Sampler| {
            Vec::from_iter(
                units(sampler, program, uniforms)
                    .into_iter()
                    .filter_map(|unit| self.model.texture_on(unit, sampler.target)),
            )
        };
        Some(program.code.samplers()?.iter().flat_map(textures).collect())
    }

    fn shader_reads(&self) -> Vec<Version> {
        let (bindings, is_fixed) = (self.model.bindings(), self.is_fixed_function());
        let textures = self.sampled_textures().unwrap_or_else(|| bindings.units.textures.values().cloned().collect());
        let program = self.program().map(|(program, _)| program);
        let blocks = program.and_then(Program::block_bindings);
        let is_used = |&(target, index): &(u32, u32)| match target {
            gl::UNIFORM_BUFFER => blocks.as_ref().is_none_or(|blocks| blocks.contains(&index)),
            gl::SHADER_STORAGE_BUFFER => program.is_none_or(Program::has_storage_blocks),
            _ => true,
        };
        let buffers = bindings.indexed_buffers.iter().filter(|(place, _)| is_used(place)).map(|(_, buffer)| buffer);
        let others = buffers.chain(bindings.images.values().map(|(image, _)| image)).filter(|_| !is_fixed);
        textures.iter().chain(others).map(Object::version).collect()
    }

    fn access_of(&self, call: Call) -> Access {
        let mut access = Access { target: self.model.target(call), ..Access::default() };
        for &operand in call.func.work.reads {
            match operand {
                Operand::ShaderResources => access.reads.extend(self.shader_reads()),
                Operand::VertexArrays => access.vertices = self.model.read_by(call, operand),
                _ => access.reads.extend(self.model.read_by(call, operand)),
            }
        }
        let writes = call.func.work.writes.iter().filter(|&&operand| self.may_write(operand));
        access.writes = writes.flat_map(|&operand| self.model.written_by(call, operand)).collect();
        access
    }

    fn may_write(&self, operand: Operand) -> bool {
        operand != Operand::ShaderResources
            || self.model.bindings().is_capturing
            || !self.is_fixed_function()
                && self.program().is_none_or(|(program, _)| program.code.has(Usage::WritesMemory))
    }

    /// Runs `take_in` for a call that touches contents. If that makes no step of it, the call is an operation of a barrier.
    pub(super) fn with_access(&mut self, call: Call, take_in: impl FnOnce(&mut Lifter)) {
        if !self.wants.has(Wants::GRAPH) {
            return take_in(self);
        }
        self.access = self.is_lifting.then(|| self.access_of(call));
        take_in(self);
        if self.primitive.is_none() && (self.muted || self.is_empty) {
            self.add_operation(self.origin, call.func);
        }
        for &operand in call.func.work.writes {
            if self.may_write(operand) {
                self.model.write(call, operand);
            }
        }
    }

    /// For a call of the last barrier.
    pub(super) fn add_operation(&mut self, origin: usize, func: Func) {
        if let (Some(run), Some(access)) = (self.runs.last_mut(), self.access.take()) {
            run.operations.push(Operation { origin, func, access });
        }
    }
}
