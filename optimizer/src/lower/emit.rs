//! Makes the calls that take the driver from one state to another.

use super::loads::Loaded;
use crate::ir::frame::Traffic;
use crate::ir::matrix::{Stack, StackId};
use crate::ir::program::{Program, retarget};
use crate::ir::state::{Block, Needs, Owner, Selectors, Setting, State, UNIFORM_BUFFER, words_call};
use glapi::{Effect, Func, f, gl};
use reel::Calls;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

#[derive(Default)]
pub struct Emitter {
    pub out: Calls,
    /// The driver's state after `out`.
    pub real: State,
    /// The same for the objects that the run changes. Any other is already as its draws want it.
    pub objects: FxHashMap<Owner, Block>,
    /// The programs of ours that have been linked. They are in `objects` from then on.
    pub own_programs: FxHashSet<u32>,
    pub loaded: Loaded,
    pub uniforms: Traffic,
}

impl Emitter {
    fn select(&mut self, field: fn(&mut Selectors) -> &mut u32, value: u32, func: Func, args: &[u32]) {
        if std::mem::replace(field(&mut self.real.selectors), value) != value {
            self.out.push_words(func, args);
        }
    }

    pub fn texture_unit(&mut self, unit: u32) {
        self.select(|real| &mut real.texture_unit, unit, f::glActiveTexture, &[gl::TEXTURE0 + unit]);
    }

    pub fn client_unit(&mut self, unit: u32) {
        self.select(|real| &mut real.client_unit, unit, f::glClientActiveTexture, &[gl::TEXTURE0 + unit]);
    }

    fn matrix_mode(&mut self, mode: u32) {
        self.select(|real| &mut real.matrix_mode, mode, f::glMatrixMode, &[mode]);
    }

    pub fn program(&mut self, name: u32) {
        self.select(|real| &mut real.program, name, f::glUseProgram, &[name]);
    }

    pub fn vertex_array(&mut self, name: u32) {
        self.select(|real| &mut real.vertex_array, name, f::glBindVertexArray, &[name]);
    }

    pub fn array_buffer(&mut self, name: u32) {
        self.select(|real| &mut real.array_buffer, name, f::glBindBuffer, &[gl::ARRAY_BUFFER, name]);
    }

    pub fn uniform_buffer(&mut self, name: u32) {
        let names_it =
            |bind: &Rc<Setting>| bind.call().func.position("buffer").is_some_and(|slot| bind.call().u32(slot) == name);
        if !self.real.settings.get(UNIFORM_BUFFER).is_some_and(names_it) {
            self.bind_uniform_buffer(&words_call(f::glBindBuffer, &[gl::UNIFORM_BUFFER, name]));
        }
    }

    /// For any call that binds the general uniform buffer target.
    pub fn bind_uniform_buffer(&mut self, bind: &Calls) {
        self.real.settings.assign(bind.get(0), vec![UNIFORM_BUFFER], Needs::default());
        self.out.extend(bind.iter());
    }

    pub fn link(&mut self, program: &Program) {
        if self.own_programs.insert(program.name()) {
            program.link(&mut self.out);
            self.objects.insert(Owner::Program(program.name()), Block::default());
        }
    }

    pub fn arrays(&mut self, name: u32, wanted: &Block) {
        self.vertex_array(name);
        self.object(Owner::VertexArray(name), wanted);
    }

    fn stack(&mut self, id: StackId, wanted: &Rc<Stack>) {
        if Rc::ptr_eq(self.real.matrices.get(id), wanted) {
            return;
        }
        let calls = self.real.matrices.get(id).calls_to(wanted);
        if !calls.is_empty() {
            let (mode, unit) = id.selectors();
            if let Some(unit) = unit {
                self.texture_unit(unit);
            }
            self.matrix_mode(mode);
            self.out.extend(calls.iter());
        }
        self.real.matrices.set(id, wanted.clone());
    }

    /// `real` is what the driver has in its place.
    fn setting(&mut self, setting: &Setting, real: Option<&Rc<Setting>>) {
        if setting.is_indexed() {
            let (calls, had) = (setting.calls(), real.map(|real| real.calls()));
            let done = had.filter(|had| had.iter().eq(calls.iter().take(had.len()))).map_or(0, Calls::len);
            return self.out.extend(calls.iter().skip(done));
        }
        let needs = &setting.needs;
        if let Some(stack) = needs.modelview.as_ref() {
            self.stack(StackId::MODELVIEW, stack);
        }
        if let Some(unit) = needs.texture_unit {
            self.texture_unit(unit);
        }
        if let Some(unit) = needs.client_unit {
            self.client_unit(unit);
        }
        if let Some(name) = needs.array_buffer {
            self.array_buffer(name);
        }
        if let Some(name) = needs.uniform_buffer {
            self.uniform_buffer(name);
        }
        let call = setting.call();
        if call.func.effect == Effect::Uniform || setting.keys.iter().any(|key| key.family == f::glBufferSubData) {
            self.uniforms.add(call);
        }
        // A uniform may be for a copy of the program that its call names.
        self.out.push(call.func, retarget(call, self.real.selectors.program));
    }

    /// Returns the block as it then is. A call that sets several keys may undo a later call's work on one
    /// of them, which the next round puts right.
    fn block(&mut self, mut real: Block, wanted: &Block) -> Block {
        while !real.is_same_object(wanted) {
            let mut missing: Vec<_> = wanted.missing_from(&real).cloned().collect();
            if missing.is_empty() {
                break;
            }
            missing.sort_by_key(|setting| {
                (std::cmp::Reverse(setting.keys.len()), setting.needs.texture_unit, setting.needs.client_unit)
            });
            missing.dedup_by_key(|setting| setting.digest);
            for setting in missing {
                let is_wanted = |key: &&glapi::state::Key| wanted.holds(&[**key], setting.digest);
                if setting.keys.iter().filter(is_wanted).any(|&key| !real.holds(&[key], setting.digest)) {
                    self.setting(&setting, real.get(setting.keys[0]));
                    real.apply(&setting);
                }
            }
        }
        real
    }

    pub fn object(&mut self, owner: Owner, wanted: &Block) {
        let Some(real) = self.objects.get(&owner).filter(|real| wanted.missing_from(real).next().is_some()).cloned()
        else {
            return;
        };
        match owner {
            Owner::Program(name) => self.program(name),
            Owner::VertexArray(name) => self.vertex_array(name),
        }
        let real = self.block(real, wanted);
        self.objects.insert(owner, real);
    }

    /// In an order that never lets the current colour overwrite material that it should not.
    fn color_material(&mut self, wanted: Selectors) {
        let real = &mut self.real.selectors;
        if real.color_material && !wanted.color_material {
            self.out.push_words(f::glDisable, &[gl::COLOR_MATERIAL]);
        }
        if real.tracking != wanted.tracking {
            self.out.push_words(f::glColorMaterial, &wanted.tracking);
        }
        if !real.color_material && wanted.color_material {
            self.out.push_words(f::glEnable, &[gl::COLOR_MATERIAL]);
        }
        (real.color_material, real.tracking) = (wanted.color_material, wanted.tracking);
        self.real.forget_tracked_material();
    }

    /// What a draw sees of `wanted`.
    pub fn visible(&mut self, wanted: &State) {
        self.real.regions = self.block(self.real.regions.clone(), &wanted.regions);
        self.color_material(wanted.selectors);
        self.real.settings = self.block(self.real.settings.clone(), &wanted.settings);
        self.real.forget_tracked_material();
        self.real.current = self.block(self.real.current.clone(), &wanted.current);
        StackId::all().for_each(|id| self.stack(id, wanted.matrices.get(id)));
        self.program(wanted.selectors.program);
    }

    pub fn everything(&mut self, wanted: &State) {
        self.visible(wanted);
        let Selectors { texture_unit, client_unit, matrix_mode, vertex_array, array_buffer, .. } = wanted.selectors;
        self.texture_unit(texture_unit);
        self.client_unit(client_unit);
        self.matrix_mode(matrix_mode);
        self.vertex_array(vertex_array);
        self.array_buffer(array_buffer);
    }
}
