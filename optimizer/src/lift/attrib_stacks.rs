//! `glPushAttrib` and `glPushClientAttrib`. Both ends are barriers; this works out what a pop restores.

use super::arrays::VertexArray;
use super::{Context, Lifter};
use crate::ir::frame::Span;
use crate::ir::state::{Block, Setting, State};
use glapi::state::{Key, attrib_bits, is_client_state};
use glapi::{Class, Slot, f, gl};
use reel::Call;
use rustc_hash::FxHashSet;

/// The depth of both stacks in every driver that we know.
pub const DEPTH: usize = 16;

pub struct SavedServer {
    mask: u32,
    state: State,
    ever_set: FxHashSet<Key>,
    list_base: u32,
}

impl SavedServer {
    pub fn forget(&mut self, unknown: impl Fn(Key, &Setting) -> bool) {
        self.state.settings.forget(unknown);
    }
}

pub struct SavedClient {
    mask: u32,
    state: State,
    arrays: VertexArray,
}

impl SavedClient {
    /// Whether a pop would bind this object again.
    pub fn needs(&self, class: Class, name: u32, refers: impl Fn(Key, &Setting) -> bool) -> bool {
        let selectors = self.state.selectors;
        self.mask & gl::CLIENT_VERTEX_ARRAY_BIT != 0
            && ([(Class::Buffer, selectors.array_buffer), (Class::VertexArray, selectors.vertex_array)]
                .contains(&(class, name))
                || self.arrays.block.iter().any(|(key, setting)| refers(key, setting)))
    }
}

/// A key that has the same value now as it had then keeps it. Of the others, those that are `restored` get
/// the old one, and the rest are unknown.
fn merged(saved: &Block, now: &Block, restored: impl Fn(Key) -> bool) -> Block {
    let mut merged = now.clone();
    merged.forget(|key, setting| !saved.holds(&[key], setting.digest));
    saved.iter().filter(|(key, _)| restored(*key)).for_each(|(key, setting)| merged.insert(key, setting));
    merged
}

impl Lifter {
    /// Current values and materials that a pop overwrites are not set for it. Mesa would fail to pop one that no draw
    /// has seen.
    pub(super) fn pop_attrib(&mut self, span: Span, call: Call) {
        let Context { saved, state, .. } = &mut self.contexts.current;
        let mask = saved.last().map_or(0, |saved| saved.mask);
        if mask & gl::CURRENT_BIT != 0 {
            let stays_in_material = state.selectors.color_material && mask & gl::LIGHTING_BIT == 0;
            state.forget_current((Slot::GENERIC0.bit() - 1) & !if stays_in_material { Slot::COLOR.bit() } else { 0 });
        }
        if mask & gl::LIGHTING_BIT != 0 {
            state.settings.forget(|key, _| key.family == f::glMaterialf);
        }
        self.barrier(span, |lifter| lifter.attrib_stack(call));
    }

    pub(super) fn attrib_stack(&mut self, call: Call) {
        let context = &mut self.contexts.current;
        let state = &mut context.state;
        match call.func.canonical {
            f::glPushAttrib if context.saved.len() < DEPTH => {
                context.saved.push(SavedServer {
                    mask: call.u32(0),
                    state: state.clone(),
                    ever_set: context.ever_set.clone(),
                    list_base: context.list_base,
                });
            }
            f::glPushClientAttrib if context.saved_client.len() < DEPTH => {
                let arrays = context.vertex_arrays.entry(state.selectors.vertex_array).or_default().clone();
                context.saved_client.push(SavedClient { mask: call.u32(0), state: state.clone(), arrays });
            }
            f::glPopAttrib => {
                let Some(SavedServer { mask, state: saved, ever_set, list_base }) = context.saved.pop() else { return };
                let has = |bits: u32| mask & bits != 0;
                // Mesa's outer pops overlook a change that was made inside this push, if this pop does not undo it.
                let is_unchanged =
                    |key: Key| state.settings.get(key).is_some_and(|now| saved.settings.holds(&[key], now.digest));
                for outer in &mut context.saved {
                    outer.forget(|key, _| !has(attrib_bits(key)) && !is_unchanged(key));
                    outer.ever_set.extend(context.ever_set.iter().filter(|&&key| !has(attrib_bits(key))));
                }
                // What had its initial value at the push has it again.
                context.ever_set.retain(|key| ever_set.contains(key) || !has(attrib_bits(*key)));
                let (now, then) = (&mut state.selectors, saved.selectors);
                if has(gl::TEXTURE_BIT) {
                    now.texture_unit = then.texture_unit;
                    self.contexts.shared.textures.clear();
                }
                if has(gl::TRANSFORM_BIT) {
                    now.matrix_mode = then.matrix_mode;
                }
                if has(gl::LIGHTING_BIT | gl::ENABLE_BIT) {
                    now.color_material = then.color_material;
                }
                if has(gl::LIGHTING_BIT) {
                    now.tracking = then.tracking;
                }
                if has(gl::LIST_BIT) {
                    context.list_base = list_base;
                }
                if has(gl::CURRENT_BIT) {
                    state.current =
                        merged(&saved.current, &state.current, |key| key.which[0] < Slot::GENERIC0.index() as u32);
                }
                state.settings = merged(&saved.settings, &state.settings, |key| has(attrib_bits(key)));
                state.forget_tracked_material();
            }
            f::glPopClientAttrib => {
                let Some(SavedClient { mask, state: saved, arrays }) = context.saved_client.pop() else { return };
                if mask & gl::CLIENT_PIXEL_STORE_BIT != 0 {
                    state.settings.forget(|key, _| is_client_state(key));
                }
                if mask & gl::CLIENT_VERTEX_ARRAY_BIT != 0 {
                    let (now, then) = (&mut state.selectors, saved.selectors);
                    (now.client_unit, now.vertex_array, now.array_buffer) =
                        (then.client_unit, then.vertex_array, then.array_buffer);
                    context.vertex_arrays.insert(then.vertex_array, arrays);
                    state.settings.forget(|key, _| {
                        key.family == f::glPrimitiveRestartIndex
                            || key == Key::new(f::glEnable, gl::PRIMITIVE_RESTART, 0)
                    });
                }
            }
            _ => {}
        }
    }
}
