//! Follows the calls that set a context's state, its matrices and its programs' uniforms.

use super::{Context, Lifter};
use crate::ir::frame::Span;
use crate::ir::matrix::{Matrix, Stack, StackId};
use crate::ir::state::{CURRENT_VALUE, INDEX_BUFFER, Needs, Owner, Setting, State, floats, floats_call, slot_key};
use glapi::state::{Key, captures_modelview, keys, tracked_material};
use glapi::{Class, Effect, MatrixOp, Slot, f, gl};
use glstate::ContextId;
use reel::Call;
use std::rc::Rc;

impl Lifter {
    /// The first binding of a name creates its object, so it cannot be dropped.
    pub(super) fn binds_new_name(&mut self, call: Call) -> bool {
        let named =
            call.func.slots.iter().zip(call.words).filter(|(param, name)| param.pointer.is_none() && **name != 0);
        named.filter_map(|(param, &name)| Some((param.class?, name as u32))).any(|(class, name)| {
            let owner = if class.is_shared() { ContextId::NONE } else { self.context() };
            self.contexts.shared.bound_before.insert((class, owner, name))
        })
    }

    pub(super) fn set(&mut self, span: Span, call: Call) {
        let unit = self.contexts.current.state.selectors.texture_unit;
        let keys = keys(call.func, call.words, unit);
        let key = keys[0];
        let mut creates = self.binds_new_name(call);
        if matches!(key.family, f::glBindBuffer | f::glBindBufferBase) {
            self.contexts.shared.bound_buffer(key.which[0], call.u32(call.func.position("buffer").unwrap_or(1)));
            creates |= self.has_stale_regions();
        }
        match (key.family, key.which[0]) {
            (f::glTexParameterf, _) => self.texture_parameter(span, call, keys),
            (f::glEnable, cap) if Slot::of_cap(cap, 0).is_some() => self.array_switch(span, call),
            (f::glEnable, gl::COLOR_MATERIAL) | (f::glColorMaterial, _) => self.color_material(span, call),
            (f::glBindBuffer, gl::ARRAY_BUFFER) => {
                self.change(span, creates, |lifter| lifter.contexts.current.state.selectors.array_buffer = call.u32(1))
            }
            (f::glBindBuffer, gl::ELEMENT_ARRAY_BUFFER) => {
                self.array_state(span, call, creates, Some(INDEX_BUFFER), Needs::default())
            }
            // A binding of this kind belongs to the transform feedback object.
            (f::glBindBuffer | f::glBindBufferBase, gl::TRANSFORM_FEEDBACK_BUFFER) => self.barrier(span, |_| {}),
            _ => {
                let modelview = captures_modelview(key)
                    .then(|| self.contexts.current.state.matrices.get(StackId::MODELVIEW).clone());
                let is_unknown = modelview.as_ref().is_some_and(|stack| stack.top().is_none());
                self.change(span, creates || is_unknown, |lifter| {
                    let state = &lifter.contexts.current.state;
                    lifter.learn(match key.family {
                        f::glBindFramebuffer | f::glViewport => {
                            state.settings.holds(&keys, Setting::digest_of(call, &Needs::default()))
                        }
                        _ => {
                            keys.iter().all(|&key| state.knows(key))
                                && !state.settings.get(key).is_some_and(|last| last.is_partial())
                        }
                    });
                    let context = &mut lifter.contexts.current;
                    context.ever_set.extend(&keys);
                    if is_unknown {
                        return context.state.settings.forget(|other, _| other == key);
                    }
                    context.state.settings.assign(
                        call,
                        keys,
                        Needs { texture_unit: key.unit, modelview, ..Needs::default() },
                    );
                    if key.family == f::glMaterialf {
                        context.state.forget_tracked_material();
                    }
                });
            }
        }
    }

    /// Draws do not carry the state of their textures, so a change is a barrier and a repeat is dropped.
    fn texture_parameter(&mut self, span: Span, call: Call, keys: Vec<Key>) {
        let state = &self.contexts.current.state;
        // While the binding is not among the settings, another context may have changed the texture.
        let binding = Key { unit: Some(state.selectors.texture_unit), ..Key::new(f::glBindTexture, call.u32(0), 0) };
        let bound = self.model.bound(Class::Texture, call.u32(0)).filter(|_| state.settings.get(binding).is_some());
        let Some(texture) = bound.map(|texture| texture.id.name) else {
            return self.barrier(span, |lifter| lifter.contexts.shared.textures.clear());
        };
        let digest = Setting::digest_of(call, &Needs::default());
        let repeats = self.contexts.shared.textures.get(&texture).is_some_and(|block| block.holds(&keys, digest));
        self.change(span, !repeats, |lifter| {
            lifter.contexts.shared.textures.entry(texture).or_default().assign(call, keys, Needs::default())
        });
    }

    /// Whether the call sets material to what it is, or material that follows the current colour.
    pub(super) fn is_idle_material(&self, call: Call) -> bool {
        let State { selectors, settings, .. } = &self.contexts.current.state;
        let is_tracked = |key: &Key| {
            selectors.color_material && tracked_material(selectors.tracking[0], selectors.tracking[1]).contains(key)
        };
        let is_idle =
            |key: &Key| is_tracked(key) || settings.holds(&[*key], Setting::digest_of(call, &Needs::default()));
        matches!(call.func.effect, Effect::Set { family: f::glMaterialf, .. })
            && keys(call.func, call.words, 0).iter().all(is_idle)
    }

    /// Material that stops following the current colour keeps the last one.
    fn color_material(&mut self, span: Span, call: Call) {
        let state = &self.contexts.current.state;
        let (was, mut now) = (state.selectors, state.selectors);
        match call.func {
            f::glColorMaterial => now.tracking = [call.u32(0), call.u32(1)],
            _ => now.color_material = call.func == f::glEnable,
        }
        let releases = was.color_material && was != now;
        let color = state.current.get(slot_key(CURRENT_VALUE, Slot::COLOR)).and_then(|setting| floats(setting.call()));
        self.change(span, releases && color.is_none(), |lifter| {
            let tracked = tracked_material(now.tracking[0], now.tracking[1]);
            lifter.learn(!now.color_material || tracked.iter().all(|&key| lifter.contexts.current.state.knows(key)));
            let state = &mut lifter.contexts.current.state;
            if let Some(color) = color.filter(|_| releases) {
                let call = floats_call(f::glMaterialfv, &was.tracking, &color);
                state.settings.assign(
                    call.get(0),
                    tracked_material(was.tracking[0], was.tracking[1]),
                    Needs::default(),
                );
            }
            state.selectors = now;
            state.forget_tracked_material();
        });
    }

    pub(super) fn select(&mut self, span: Span, call: Call) {
        let (value, func) = (call.u32(0), call.func.canonical);
        let unit = value.wrapping_sub(gl::TEXTURE0);
        if matches!(func, f::glActiveTexture | f::glClientActiveTexture)
            && unit >= if func == f::glActiveTexture { 192 } else { 8 }
        {
            return self.barrier(span, |_| {});
        }
        let Context { state, program_is_pinned, arrays_are_pinned, .. } = &mut self.contexts.current;
        let unpin = |pinned: &mut bool, bound: u32| std::mem::replace(pinned, *pinned && bound == value);
        let was_pinned = match func {
            f::glUseProgram => unpin(program_is_pinned, state.selectors.program),
            f::glBindVertexArray => unpin(arrays_are_pinned, state.selectors.vertex_array),
            _ => false,
        };
        let creates = func == f::glBindVertexArray && self.binds_new_name(call);
        self.change(span, creates || was_pinned, |lifter| {
            let selectors = &mut lifter.contexts.current.state.selectors;
            match func {
                f::glActiveTexture => selectors.texture_unit = unit,
                f::glClientActiveTexture => selectors.client_unit = unit,
                f::glMatrixMode => selectors.matrix_mode = value,
                f::glUseProgram => selectors.program = value,
                _ => selectors.vertex_array = value,
            }
        });
    }

    pub(super) fn matrix(&mut self, span: Span, call: Call, op: MatrixOp) {
        let state = &self.contexts.current.state;
        let Some(id) = StackId::of(state.selectors.matrix_mode, state.selectors.texture_unit) else {
            return self.barrier(span, |_| {});
        };
        let before = state.matrices.get(id);
        let (mut after, top) = (Stack::clone(before), before.top());
        let level = after.0.len() - 1;
        match op {
            MatrixOp::Load => after.0[level] = Matrix::new(None, call),
            MatrixOp::Multiply => after.0[level] = top.clone().and_then(|top| Matrix::new(Some(top), call)),
            MatrixOp::Push if after.0.len() < id.depth() => after.0.push(top.clone()),
            MatrixOp::Pop if level > 0 => after.0.truncate(level),
            // Whether the driver refuses this is not known, and so neither is the stack.
            MatrixOp::Push | MatrixOp::Pop => after = Stack(vec![None]),
        }
        self.change(span, top.is_none() || after.top().is_none(), |lifter| {
            lifter.contexts.current.state.matrices.set(id, Rc::new(after))
        });
    }

    pub(super) fn uniform(&mut self, span: Span, call: Call) {
        let current = self.contexts.current.state.selectors.program;
        let named = usize::from(call.func.slots[0].class == Some(Class::Program));
        let (program, location) = (if named == 1 { call.u32(0) } else { current }, call.u32(named));
        if program == 0 {
            return self.barrier(span, |lifter| lifter.contexts.shared.forget_uniforms());
        }
        let count =
            if call.func.slots[named + 1].name == "count" { (call.words[named + 1] as i64).max(0) as usize } else { 1 };
        self.uniforms.add(call);
        let object = self.contexts.shared.programs.entry(program).or_default();
        let locations = std::iter::successors(Some(location), |location| object.next_element.get(location).copied());
        let keys: Vec<_> = locations
            .take(count.min(1 << 16))
            .filter(|&at| at as i32 != -1)
            .map(|at| Key::new(f::glUniform1f, at, 0))
            .collect();
        if object.uniforms.holds(&keys, Setting::digest_of(call, &Needs::default())) {
            return self.change(span, false, |_| {});
        }
        // A draw carries only its own program's uniforms, and a pipeline may use others.
        let eager = program != current || object.in_pipeline;
        let knew = object.uniforms.knows(&keys);
        self.learn(knew);
        self.change(span, eager, |lifter| {
            lifter.block_to_change(Owner::Program(program)).assign(call, keys, Needs::default())
        });
    }
}
