//! Digests all that decides what a call writes, and leaves out what cannot: a shadow map does not depend on the fog.

use super::Lifter;
use super::immediate::slot_of;
use super::storage::builds_mipmaps;
use crate::ir::access::Access;
use crate::ir::effects::{Effects, Read};
use crate::ir::frame::{Draw, Geometry, Source, Span};
use crate::ir::part::{Part, Storage};
use crate::ir::program::Program;
use crate::ir::reason::Reason;
use crate::ir::state::{CURRENT_VALUE, slot_key};
use crate::ir::wants::Wants;
use glapi::state::Key;
use glapi::{Class, Effect, Slot, f, gl};
use glstate::digest::digest;
use glstate::{Object, ObjectId, Version, Write};
use reel::Call;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::rc::Rc;

const UNKNOWN_STATE: Reason = "work under state that is not known, as after some glPopAttrib calls";
/// A draw that covers its target has no more than two triangles.
const MOST_COVERING_VERTICES: usize = 6;
/// How the names start with which a shader gets at fixed-function state.
const FIXED_STATE: [&str; 18] = [
    "ftransform",
    "gl_Back",
    "gl_ClipPlane",
    "gl_ClipVertex",
    "gl_Color",
    "gl_EyePlane",
    "gl_Fog",
    "gl_FrontLight",
    "gl_FrontMaterial",
    "gl_Light",
    "gl_ModelView",
    "gl_MultiTexCoord",
    "gl_Normal",
    "gl_ObjectPlane",
    "gl_Projection",
    "gl_SecondaryColor",
    "gl_TextureEnv",
    "gl_TextureMatrix",
];

/// What a program may do, going by the words in its text.
#[derive(Clone, Copy)]
pub struct Traits {
    /// It can read any level, whatever the filter is.
    pub fetches_texels: bool,
    pub reads_target: bool,
    uses_fixed_state: bool,
}

impl Traits {
    const FIXED: Traits = Traits { fetches_texels: false, reads_target: false, uses_fixed_state: true };
    const UNKNOWN: Traits = Traits { fetches_texels: true, reads_target: true, ..Traits::FIXED };

    fn of(program: &Program) -> Traits {
        let mentions = |word: &str| program.stages.iter().any(|stage| stage.source.contains(word));
        // A macro can paste any word together.
        let pastes = mentions("##");
        let may_use = |word: &str| pastes || mentions(word);
        let [has_vertex, has_fragment] =
            [gl::VERTEX_SHADER, gl::FRAGMENT_SHADER].map(|kind| program.source(kind).is_some());
        Traits {
            fetches_texels: may_use("texelFetch"),
            reads_target: mentions("_framebuffer_fetch"),
            uses_fixed_state: !has_vertex || !has_fragment || FIXED_STATE.into_iter().any(may_use),
        }
    }
}

#[derive(Default)]
pub struct Inputs {
    /// By the program's id.
    traits: FxHashMap<u64, Traits>,
    /// Counts the calls that change something which draws depend on, and which no digest has.
    epoch: u64,
    /// A bit for each slot that has been given a current value.
    slots: u64,
    /// Until the program copies from its window, nothing that is drawn there can be kept.
    copies_window: bool,
    /// For each uniform buffer: its last write, the bytes that were last digested, and their digest.
    blocks: FxHashMap<ObjectId, (Option<Write>, Range<u64>, u64)>,
}

impl Lifter {
    pub(super) fn traits(&mut self) -> Traits {
        if self.is_fixed_function() {
            return Traits::FIXED;
        }
        let object = self.contexts.shared.programs.get(&self.contexts.current.state.selectors.program);
        let Some(program) = object.and_then(|object| object.program.as_ref()) else { return Traits::UNKNOWN };
        *self.inputs.traits.entry(program.id).or_insert_with(|| Traits::of(program))
    }

    /// Takes any call.
    pub(super) fn follow_inputs(&mut self, call: Call) {
        let (func, work) = (call.func, &call.func.work);
        let subject = || {
            work.configures
                .into_iter()
                .chain(work.writes.iter().copied())
                .find(|operand| operand.class() == Some(Class::Texture))
        };
        if func.effect == Effect::Copy {
            let mut sources = work.reads.iter().filter_map(|&operand| self.model.operand(call, operand));
            self.inputs.copies_window |=
                sources.any(|source| (source.id.class, source.id.name) == (Class::Framebuffer, 0));
        }
        let changes_draws = match func.effect {
            Effect::Attribute { .. } => {
                self.inputs.slots |= slot_of(call).filter(|slot| !slot.is_position()).map_or(0, Slot::bit);
                false
            }
            Effect::Configure => {
                let class = func.slots.first().and_then(|slot| slot.class);
                let is_digested = matches!(class, Some(Class::Program | Class::Sampler)) || func == f::glListBase;
                !is_digested || func.canonical == f::glShaderStorageBlockBinding
            }
            _ => subject()
                .is_some_and(|texture| func.effect == Effect::Attach || self.model.operand(call, texture).is_none()),
        };
        self.inputs.epoch += u64::from(changes_draws);
    }

    pub(super) fn read_whole(&mut self, object: &Rc<Object>, effects: &mut Effects) {
        effects.read(self.whole(object));
        let holder = object.holder();
        if holder.id.class == Class::Buffer {
            self.records.of(&holder).used_in = Some(self.model.now.frame);
            // Its uploads may be lifted as state, and are then no work of their own.
            if self.contexts.shared.buffers.get(&holder.id.name).is_some_and(|buffer| buffer.holds_uniforms) {
                effects.mix(holder.version().written.map(|write| write.at));
            }
        }
    }

    /// The bytes that a binding point gives its block. `None` if they are not known.
    fn block_digest(&mut self, index: u32, buffer: &Rc<Object>) -> Option<u64> {
        let bind = self.setting(Key::new(f::glBindBufferBase, gl::UNIFORM_BUFFER, index)).ok()??;
        let word = |name: &str| bind.func.position(name).map(|slot| bind.words[slot]);
        let start = word("offset").unwrap_or(0);
        let (bytes, written) =
            (start..start.saturating_add(word("size").unwrap_or(u64::MAX)), buffer.version().written);
        let lifted = self.contexts.shared.buffers.get(&buffer.id.name).filter(|lifted| !lifted.written_by_gpu)?;
        if buffer.is_deleted.get() || self.records.of(buffer).is_computed {
            return None;
        }
        let known = self.inputs.blocks.get(&buffer.id).filter(|known| (known.0, &known.1) == (written, &bytes));
        let pieces =
            || lifted.memory.pieces(bytes.clone()).fold(0, |sum, (at, piece)| digest((sum, at - start, &*piece)));
        let sum = known.map_or_else(pieces, |known| known.2);
        self.inputs.blocks.insert(buffer.id, (written, bytes, sum));
        Some(sum)
    }

    pub(super) fn read_shader_resources(&mut self, effects: &mut Effects) {
        let digests = self.wants.has(Wants::INPUTS);
        for (unit, texture) in self.sampled_textures() {
            let part = self.sampled_part(unit, &texture);
            if part.storage.0 == Class::Buffer {
                self.read_whole(&texture, effects);
            } else {
                effects.read(part);
            }
            if digests {
                let sampler =
                    self.model.bindings().samplers.get(&unit).map(|sampler| digest(self.textures.sampler(sampler)));
                effects.mix((unit, texture.id, &self.textures.entry(&texture).parameters, sampler));
                if self.records.of(&texture).has_popped_parameters {
                    effects.inputs = Err(UNKNOWN_STATE);
                }
            }
        }
        for (block, object) in self.other_shader_resources() {
            match block.filter(|_| digests).and_then(|index| Some((index, self.block_digest(index, &object)?))) {
                Some(bytes) => {
                    effects.reads.push(Read { part: self.whole(&object), is_digested: true });
                    effects.mix(bytes);
                }
                None => {
                    self.read_whole(&object, effects);
                    let bind =
                        block.map(|index| self.setting(Key::new(f::glBindBufferBase, gl::UNIFORM_BUFFER, index)));
                    effects.mix(bind);
                }
            }
        }
    }

    /// Of the settings that count.
    fn settings_digest(&self, counts: impl Fn(Key) -> bool) -> Result<u64, Reason> {
        let context = &self.contexts.current;
        let is_unknown = |key: Key| match context.state.settings.get(key) {
            Some(setting) => setting.is_partial(),
            None => !context.state.knows(key),
        };
        let is_doubtful =
            context.has_unknown_state || context.ever_set.iter().any(|&key| is_unknown(key) && counts(key));
        if is_doubtful { Err(UNKNOWN_STATE) } else { Ok(context.state.settings.digest(counts)) }
    }

    /// For any call, once its reads and writes are known. That of a draw is completed by [`Lifter::digest_draw`].
    pub(super) fn digest_call(&self, call: Call, effects: &mut Effects) {
        let func = call.func;
        let has = |buffer: u32| effects.writes.iter().any(|write| write.buffer == buffer);
        let is_of_framebuffers =
            |key: Key| key.family == f::glEnable && matches!(key.which[0], gl::FRAMEBUFFER_SRGB | gl::DITHER);
        let of_clear = |key: Key| match key.family {
            f::glClearColor | f::glColorMask => has(gl::COLOR_BUFFER_BIT),
            f::glClearDepth | f::glDepthMask => has(gl::DEPTH_BUFFER_BIT),
            f::glClearStencil | f::glStencilMask => has(gl::STENCIL_BUFFER_BIT),
            _ => is_of_framebuffers(key),
        };
        let is_scissor = |key: Key| key.family == f::glScissor || key == Key::new(f::glEnable, gl::SCISSOR_TEST, 0);
        let is_inexact = effects.writes.iter().any(|write| write.buffer != 0 && !write.replaces);
        let is_unpacking = |key: Key| matches!(key.family, f::glPixelStorei | f::glPixelTransferf);
        let is_to_window = effects.writes.iter().any(|write| write.part.storage.0 == Class::Framebuffer);
        let state = match func.effect {
            _ if !self.wants.has(Wants::INPUTS) => Err("inputs not looked at"),
            _ if is_to_window && !self.inputs.copies_window => Err("work on the window"),
            _ if func.work.draws.is_some() => return effects.mix(effects.draw_buffers.clone()),
            _ if self.contexts.current.open_queries > 0 => Err("clears and copies inside a query"),
            _ if builds_mipmaps(func) => self.settings_digest(|key| key.family == f::glHint),
            Effect::Clear => self.settings_digest(|key| of_clear(key) || is_inexact && is_scissor(key)),
            Effect::Copy => self.settings_digest(|key| {
                is_of_framebuffers(key) || key.family == f::glPixelTransferf || is_inexact && is_scissor(key)
            }),
            Effect::Upload if func.work.writes_to(Class::Texture) => self.settings_digest(is_unpacking),
            Effect::Upload | Effect::Invalidate => Ok(0),
            _ if func == f::reelBufferWrite => Ok(0),
            _ => Err("dispatches"),
        };
        effects.inputs = effects.inputs.and_then(|reads| Ok(digest((reads, state?, call))));
    }

    pub(super) fn generates_coordinates(&self, unit: u32) -> bool {
        let is_off = |cap| self.is_initial_or(Key::on_unit(f::glEnable, unit, cap), |call| call.func == f::glDisable);
        !(gl::TEXTURE_GEN_S..=gl::TEXTURE_GEN_Q).chain([gl::TEXTURE_GEN_STR_OES]).all(is_off)
    }

    /// Whether a draw can see a setting. `shades` says whether its colours matter.
    fn sees(&self, key: Key, uses_fixed_state: bool, shades: bool) -> bool {
        let is_on = |cap: u32| !self.is_disabled(cap);
        let by_feature = |is_on: bool| if self.is_fixed_function() { shades && is_on } else { uses_fixed_state };
        match key.family {
            f::glBindTexture | f::glBindSampler | f::glBindBuffer | f::glBindFramebuffer | f::glBindRenderbuffer => {
                false
            }
            f::glClearColor | f::glClearDepth | f::glClearStencil | f::glClearAccum => false,
            f::glPixelStorei | f::glPixelTransferf | f::glPixelZoom => false,
            f::glBindBufferBase => key.which[0] != gl::UNIFORM_BUFFER,
            f::glScissor => is_on(gl::SCISSOR_TEST),
            f::glBlendFunc | f::glBlendEquation | f::glBlendColor => is_on(gl::BLEND),
            f::glAlphaFunc => is_on(gl::ALPHA_TEST),
            f::glStencilFunc | f::glStencilMask | f::glStencilOp => is_on(gl::STENCIL_TEST),
            f::glClipPlane => is_on(key.which[0]) || !self.is_fixed_function() && uses_fixed_state,
            f::glLightf | f::glLightModelf | f::glMaterialf => by_feature(is_on(gl::LIGHTING)),
            f::glFogf => by_feature(is_on(gl::FOG)),
            f::glTexGenf => by_feature(key.unit.is_none_or(|unit| self.generates_coordinates(unit))),
            f::glTexEnvf if key.which[0] == gl::TEXTURE_ENV => by_feature(true),
            _ => true,
        }
    }

    /// Of the matrices and current values that a draw can see.
    fn vertex_state_digest(
        &self,
        draw: &Draw,
        supplied: u64,
        uses_fixed_state: bool,
        shades: bool,
    ) -> Result<u64, Reason> {
        let is_fixed = self.is_fixed_function();
        let textures = if is_fixed && shades { self.sampled_textures() } else { Vec::new() };
        let units = Vec::from_iter(textures.into_iter().map(|(unit, _)| unit));
        let sees_unit = |unit: u32| if is_fixed { units.contains(&unit) } else { uses_fixed_state };
        let sees_slot = |slot: &Slot| match slot.texture_unit() {
            Some(unit) => sees_unit(unit),
            None if *slot >= Slot::GENERIC0 => !is_fixed,
            None if *slot == Slot::EDGE_FLAG => !self.fills_polygons(),
            None if is_fixed && *slot == Slot::NORMAL => {
                shades
                    && (units.iter().any(|&unit| self.generates_coordinates(unit)) || !self.is_disabled(gl::LIGHTING))
            }
            None => uses_fixed_state && (shades || !is_fixed),
        };
        let initial = Slot::COLOR.bit() | Slot::NORMAL.bit() | Slot::tex_coord(0).map_or(0, Slot::bit);
        let mut sum = 0;
        for slot in Slot::each((self.inputs.slots | initial | known_slots(draw)) & !supplied).filter(sees_slot) {
            sum = digest([sum, draw.state.current.get(slot_key(CURRENT_VALUE, slot)).ok_or(UNKNOWN_STATE)?.digest]);
        }
        let sees_stack = |place: u32| place.checked_sub(2).map_or(uses_fixed_state, sees_unit);
        for (_, top) in (0..).zip(draw.state.matrices.tops()).filter(|(place, _)| sees_stack(*place)) {
            sum = digest([sum, Some(top).filter(|&top| top != 0).ok_or(UNKNOWN_STATE)?]);
        }
        Ok(sum)
    }

    /// For the draw that is being taken in. Where one of fixed function lands is worked out from its vertices, and a
    /// streamed buffer may have the same vertices in another place.
    pub(super) fn effects_need_mesh(&self) -> bool {
        let Some(Access { effects: Some(effects), vertices, .. }) = &self.access else { return false };
        let is_streamed = |buffer: &Version| buffer.written.is_some_and(|write| write.at.frame == self.model.now.frame);
        effects.is_opaque && self.is_fixed_function() || effects.inputs.is_ok() && vertices.iter().any(is_streamed)
    }

    fn geometry_digest(&mut self, draw: &Draw, vertex_buffers: &[Part], effects: &mut Effects) -> Result<u64, Reason> {
        match (draw.meshes(), &draw.geometry) {
            (Ok((_, [mesh])), _) => {
                for part in vertex_buffers {
                    let read = effects.reads.iter_mut().rfind(|read| read.part == *part && !read.is_digested);
                    read.into_iter().for_each(|read| read.is_digested = true);
                }
                Ok(mesh.digest)
            }
            (_, Geometry::Recorded(recorded)) => {
                let arrays = match &recorded.source {
                    Source::Arrays(_) if self.vertex_array().opaque => return Err(UNKNOWN_STATE),
                    Source::Arrays(block) => block.digest(|_| true),
                    Source::Immediate { .. } => 0,
                };
                Ok(recorded.calls.iter().flat_map(Span::iter).fold(arrays, |sum, call| digest((sum, call))))
            }
            _ => Err(UNKNOWN_STATE),
        }
    }

    /// Completes the effects of the draw that is being taken in. `supplied` are the slots that its geometry has.
    pub(super) fn digest_draw(&mut self, draw: &mut Draw, supplied: u64) {
        let Some(mut access) = draw.access.take_if(|access| access.effects.is_some()) else { return };
        let vertex_buffers = access.vertices.iter().map(|version| Storage(Class::Buffer, version.object.name));
        let vertex_buffers = Vec::from_iter(vertex_buffers.map(Part::whole));
        if let Some(effects) = &mut Rc::make_mut(&mut access).effects {
            effects.is_opaque &= vertex_count(draw).is_some_and(|count| count <= MOST_COVERING_VERTICES);
            effects.inputs = effects.inputs.and_then(|reads| {
                if !self.is_fixed_function() && draw.program.is_none() {
                    return Err("draws whose shader is not known");
                }
                let geometry = self.geometry_digest(draw, &vertex_buffers, effects)?;
                let shades = effects.writes.iter().any(|write| write.buffer == gl::COLOR_BUFFER_BIT)
                    || [gl::ALPHA_TEST, gl::SAMPLE_ALPHA_TO_COVERAGE].iter().any(|&cap| !self.is_disabled(cap));
                let (uses_fixed_state, selectors) = (self.traits().uses_fixed_state, draw.state.selectors);
                let settings = self.settings_digest(|key| self.sees(key, uses_fixed_state, shades))?;
                let vertex_state = self.vertex_state_digest(draw, supplied, uses_fixed_state, shades)?;
                let program = draw.program.as_ref().map(|program| (program.id, draw.uniforms.digest(|_| true)));
                let tracking = selectors.color_material.then_some(selectors.tracking);
                Ok(digest((
                    [reads, geometry, settings, vertex_state, self.inputs.epoch],
                    program,
                    tracking,
                    self.context(),
                )))
            });
        }
        draw.access = Some(access);
    }
}

fn known_slots(draw: &Draw) -> u64 {
    draw.state.current.iter().fold(0, |all, (key, _)| all | 1 << key.which[0])
}

/// `None` if it is not known, or the draw has instances.
fn vertex_count(draw: &Draw) -> Option<usize> {
    let Geometry::Recorded(recorded) = &draw.geometry else { return Some(draw.meshes().ok()?.1.first()?.count()) };
    let mut calls = recorded.calls.iter().flat_map(Span::iter).filter(|call| !call.func.is_event());
    let first = calls.next()?;
    match first.func.effect {
        Effect::Draw(glapi::Draw { kind: glapi::DrawKind::Single, instances: None, count, .. }) => {
            Some(first.u32(count?.into()) as usize)
        }
        Effect::Draw(_) => None,
        Effect::Rasterize => Some(4),
        _ => Some(
            calls.filter(|&call| slot_of(call).is_some_and(Slot::is_position)).take(MOST_COVERING_VERTICES + 1).count(),
        ),
    }
}
