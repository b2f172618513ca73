//! State that is set for single draw buffers or viewports, as by `glColorMaski`.

use super::Lifter;
use crate::ir::frame::Span;
use crate::ir::reason::Reason;
use crate::ir::state::{Needs, Setting, words_call};
use glapi::state::{Key, indexed_key, initial_draw_buffer_state};
use glapi::{Class, Effect, f, gl};
use reel::{Call, Calls};
use std::rc::Rc;

/// Every driver has this many draw buffers, and those with several viewports have twice as many of them. What lies
/// beyond may be refused.
const DRAW_BUFFERS: u32 = 8;
const VIEWPORTS: u32 = 16;
/// Ranges of viewports that overlap could otherwise pile up.
const MOST_CALLS: usize = 32;

/// Whether the indexed call sets what `whole` has set for all.
fn repeats(indexed: Call, whole: Call) -> bool {
    let Effect::SetIndexed { family, whole: Some(func) } = indexed.func.effect else { return false };
    let values = if family == f::glEnable { &indexed.words[..1] } else { &indexed.words[1..] };
    whole.func.canonical == func && whole.words == values
}

impl Lifter {
    /// The state of `key` after the call. `None` if it is not known then.
    fn after_indexed(&self, key: Key, call: Call) -> Option<Rc<Setting>> {
        let (context, (_, range)) = (&self.contexts.current, indexed_key(call.func, call.words)?);
        let initial = initial_draw_buffer_state(key);
        let is_of_viewport = key.family != f::glEnable || key.which[0] == gl::SCISSOR_TEST;
        let limit = if initial.is_some() { DRAW_BUFFERS } else { VIEWPORTS * u32::from(is_of_viewport) };
        let initial = initial.filter(|_| !context.ever_set.contains(&key)).map(|(func, words)| words_call(func, words));
        let before = context.state.settings.get(key).map(|setting| setting.calls()).or(initial.as_ref());
        let stays = |earlier: &Call| {
            indexed_key(earlier.func, earlier.words)
                .is_none_or(|(_, its)| its.start < range.start || range.end < its.end)
        };
        let mut calls: Calls = before.into_iter().flat_map(Calls::iter).filter(stays).collect();
        if calls.is_empty() || !repeats(call, calls.get(0)) {
            calls.extend([call]);
        }
        if range.end > limit || calls.len() > MOST_CALLS {
            return None;
        }
        let is_whole = calls.len() == 1 && indexed_key(calls.get(0).func, calls.get(0).words).is_none();
        Some(if is_whole {
            Setting::new(calls.get(0), vec![key], Needs::default())
        } else {
            Setting::indexed(key, calls)
        })
    }

    pub(super) fn set_indexed(&mut self, span: Span, call: Call) {
        let Some((key, _)) = indexed_key(call.func, call.words) else { return };
        let Some(after) = self.after_indexed(key, call) else {
            return self.barrier(span, |lifter| {
                let context = &mut lifter.contexts.current;
                (context.has_unknown_state, context.state.settings) = (true, Default::default());
            });
        };
        self.change(span, false, |lifter| {
            let settings = &lifter.contexts.current.state.settings;
            let can_be_undone = settings.get(key).is_some() && !after.is_partial() && key.family != f::glViewport;
            lifter.learn(can_be_undone || settings.holds(&[key], after.digest));
            let context = &mut lifter.contexts.current;
            context.indexed_keys.insert(key);
            context.ever_set.insert(key);
            context.state.settings.apply(&after);
        });
    }

    /// The probe asks the driver about the first draw buffer and viewport, so all that a draw uses have to be like those.
    pub(super) fn indexed_pin(&self) -> Option<Reason> {
        let context = &self.contexts.current;
        let used = || {
            let framebuffer = self.model.bound(Class::Framebuffer, gl::DRAW_FRAMEBUFFER);
            framebuffer.and_then(|framebuffer| {
                framebuffer.draw_buffers.borrow().iter().rposition(|&buffer| buffer != gl::NONE)
            })
        };
        context.indexed_keys.iter().find_map(|&key| {
            match (context.state.settings.get(key), initial_draw_buffer_state(key)) {
                (None, _) => Some("draws whose indexed state is not known"),
                (Some(setting), _) if !setting.is_indexed() => None,
                (_, Some(_)) => {
                    (used() > Some(0)).then_some("draws whose draw buffers differ in blending or colour mask")
                }
                (_, None) => Some("draws with a viewport or scissor that was set by its index"),
            }
        })
    }
}
