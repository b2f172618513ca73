//! Notes what each call reads and writes. `glstate` knows what is bound, and the program says which of that it uses.

use super::Lifter;
use crate::ir::access::{Access, Dispatch, Operation};
use crate::ir::frame::Span;
use crate::ir::program::{Program, Sampler, Usage};
use crate::ir::reason::Reason;
use crate::ir::state::Block;
use crate::ir::wants::Wants;
use glapi::state::Key;
use glapi::{Func, Operand, f, gl};
use glstate::{Object, Version};
use reel::Call;
use std::rc::Rc;

/// The unit of each element of a sampler that is active.
pub(crate) fn units(sampler: &Sampler, program: &Program, uniforms: &Block) -> Vec<u32> {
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

    /// Each with its unit.
    pub(super) fn sampled_textures(&self) -> Vec<(u32, Rc<Object>)> {
        let bound = self.model.bindings().units.textures.iter();
        let with_unit = |(&(unit, _), texture): (&(u32, u32), &Rc<Object>)| (unit, texture.clone());
        let is_on = |&(unit, target): &(u32, u32)| {
            !self.is_initial_or(Key::on_unit(f::glEnable, unit, target), |call| call.func == f::glDisable)
        };
        let enabled = bound.clone().filter(|(place, _)| is_on(place)).map(with_unit);
        if self.is_fixed_function() {
            return enabled.collect();
        }
        let known = self.program().and_then(|(program, uniforms)| Some((program, uniforms, program.code.samplers()?)));
        let Some((program, uniforms, samplers)) = known else { return bound.map(with_unit).collect() };
        let of_sampler = |sampler: &Sampler| {
            let texture = |unit: u32| Some((unit, self.model.texture_on(unit, sampler.target)?));
            Vec::from_iter(units(sampler, program, uniforms).into_iter().filter_map(texture))
        };
        let has_fixed_fragments = program.source(gl::FRAGMENT_SHADER).is_none();
        samplers.iter().flat_map(of_sampler).chain(enabled.take_while(|_| has_fixed_fragments)).collect()
    }

    /// The buffers and images that shaders may use, each uniform buffer with its binding point.
    pub(super) fn other_shader_resources(&self) -> Vec<(Option<u32>, Rc<Object>)> {
        if self.is_fixed_function() {
            return Vec::new();
        }
        let (bindings, program) = (self.model.bindings(), self.program().map(|(program, _)| program));
        let blocks = program.and_then(Program::block_bindings);
        let is_used = |&(target, index): &(u32, u32)| match target {
            gl::UNIFORM_BUFFER => blocks.as_ref().is_none_or(|blocks| blocks.contains(&index)),
            gl::SHADER_STORAGE_BUFFER => program.is_none_or(Program::has_storage_blocks),
            _ => true,
        };
        let buffers = bindings.indexed_buffers.iter().filter(|(place, _)| is_used(place));
        let buffers =
            buffers.map(|(&(target, index), buffer)| ((target == gl::UNIFORM_BUFFER).then_some(index), buffer.clone()));
        buffers.chain(bindings.images.values().map(|(image, _)| (None, image.clone()))).collect()
    }

    fn shader_reads(&self) -> Vec<Version> {
        let textures = self.sampled_textures().into_iter().map(|(_, texture)| texture.version());
        textures.chain(self.other_shader_resources().into_iter().map(|(_, object)| object.version())).collect()
    }

    fn access_of(&mut self, call: Call) -> Access {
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
        access.effects = self.wants.has(Wants::EFFECTS).then(|| self.effects_of(call));
        access
    }

    pub(super) fn may_write(&self, operand: Operand) -> bool {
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
        let name = self.contexts.current.state.selectors.program;
        let object = self.contexts.shared.programs.get(&name).filter(|_| func.effect == glapi::Effect::Dispatch);
        let dispatch =
            object.and_then(|it| Some(Dispatch { name, program: it.program.clone()?, uniforms: it.uniforms.clone() }));
        if let (Some(run), Some(mut access)) = (self.runs.last_mut(), self.access.take()) {
            let last = run.barrier.last().filter(|_| !self.muted && func.work.draws.is_none());
            let call = last.map(|span| Span::one(&span.calls, span.range.end - 1));
            if let Some(effects) = access.effects.as_mut().filter(|_| call.is_none()) {
                const AS_RECORDED: Reason = "calls that stay as recorded, such as those of some display lists";
                effects.pin(AS_RECORDED);
                effects.inputs = Err(AS_RECORDED);
            }
            run.operations.push(Operation { origin, func, access, call, dispatch });
        }
    }
}
