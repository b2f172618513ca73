//! What a barrier's calls mean for workers that each have only a part of a target.

use crate::ir::frame::{Run, Span};
use glapi::state::Key;
use glapi::{Class, Effect, Operand, f, gl};
use reel::Call;

fn calls(run: &Run) -> impl Iterator<Item = Call<'_>> {
    run.barrier.iter().flat_map(Span::iter)
}

/// Whether the barrier needs all of the window as it is by then, or goes on with another window.
pub fn needs_window(run: &Run) -> bool {
    let rebinds = calls(run).any(|call| matches!(call.func.canonical, f::glBindFramebuffer | f::glPopAttrib));
    let bound = run.end.settings.get(Key::new(f::glBindFramebuffer, gl::READ_FRAMEBUFFER, 0));
    reads(run, rebinds || bound.is_none_or(|bind| bind.call().u32(1) == 0))
}

/// The same for a framebuffer object too.
pub fn reads_any_target(run: &Run) -> bool {
    reads(run, true)
}

fn is_context_event(call: Call) -> bool {
    matches!(call.func, f::reelMakeCurrent | f::reelSurface | f::reelDestroySurface | f::reelDestroyContext)
}

pub fn changes_context(run: &Run) -> bool {
    calls(run).any(is_context_event)
}

/// Whether a framebuffer may have other images after the barrier.
pub fn attaches(run: &Run) -> bool {
    calls(run).any(|call| {
        call.func.effect == Effect::Attach && call.func.position("attachment").is_some()
            || matches!(call.func.canonical, f::glDeleteFramebuffers | f::glDeleteRenderbuffers | f::glDeleteTextures)
    })
}

fn reads(run: &Run, reads_window: bool) -> bool {
    calls(run).any(|call| match call.func.canonical {
        _ if is_context_event(call) => true,
        // The result of a query shows only where the GPU itself uses it.
        f::glBeginConditionalRender => true,
        f::glBindBuffer => call.u32(0) == gl::QUERY_BUFFER,
        f::glBlitNamedFramebuffer => call.u32(0) == 0,
        func if func.work.reads.contains(&Operand::READ_FRAMEBUFFER) => reads_window,
        func => func.effect == Effect::ReadBack && matches!(func.work.writes, [Operand::Named(..)]),
    })
}

/// The buffers that the barrier clears, as bits for `glClear`.
pub fn cleared(run: &Run) -> u32 {
    let bits = |call: Call| match (call.func.canonical, call.words.first().map(|&word| word as u32)) {
        (f::glClear, Some(bits)) => bits,
        (f::glClearBufferfv, Some(gl::COLOR)) => gl::COLOR_BUFFER_BIT,
        (f::glClearBufferfv | f::glClearBufferfi, _) => gl::DEPTH_BUFFER_BIT,
        _ => 0,
    };
    calls(run).fold(0, |all, call| all | bits(call))
}

/// Whether a scissor is on that is other than the viewport.
pub fn is_scissored(run: &Run) -> bool {
    let call = |family, which| run.end.settings.get(Key::new(family, which, 0)).map(|setting| setting.call());
    let [scissor, viewport] = [f::glScissor, f::glViewport].map(|family| call(family, 0).map(|call| call.words));
    tests_scissor(run) && scissor != viewport
}

pub fn tests_scissor(run: &Run) -> bool {
    let setting = run.end.settings.get(Key::new(f::glEnable, gl::SCISSOR_TEST, 0));
    setting.is_some_and(|setting| setting.call().func != f::glDisable)
}

pub fn only_clears_window(run: &Run) -> bool {
    let bound = run.end.settings.get(Key::new(f::glBindFramebuffer, gl::DRAW_FRAMEBUFFER, 0));
    calls(run).all(|call| call.func == f::glClear) && bound.is_none_or(|bind| bind.call().u32(1) == 0)
}

/// Whether the call changes only state that the model can set back.
fn only_sets_state(call: Call) -> bool {
    match call.func.effect {
        Effect::Set { family, .. } => family != f::glTexParameterf,
        Effect::Select | Effect::Matrix(_) | Effect::Uniform | Effect::Query | Effect::Array(_) => true,
        Effect::Attribute { input, .. } => input.slot(call.words[0], 0).is_some_and(|slot| !slot.is_position()),
        _ => nesting(call) != 0 || matches!(call.func, f::glFlush | f::glFinish | f::reelMark),
    }
}

fn nesting(call: Call) -> i32 {
    match call.func {
        f::glPushAttrib | f::glPushClientAttrib => 1,
        f::glPopAttrib | f::glPopClientAttrib => -1,
        _ => 0,
    }
}

/// The barrier's pushes and pops of attributes, if its calls can be made again without harm.
pub fn repeatable(run: &Run) -> Option<impl Iterator<Item = i32>> {
    calls(run).all(only_sets_state).then(|| calls(run).map(nesting).filter(|&step| step != 0))
}

/// Whether the barrier may change pixels, or how later draws do.
pub fn may_draw(run: &Run) -> bool {
    calls(run).any(draws)
}

fn draws(call: Call) -> bool {
    let work = &call.func.work;
    // A barrier can be the later part of a primitive.
    work.draws.is_some() || work.writes_to(Class::Framebuffer) || call.func == f::glEnd
        // These change where later draws go, or whether they do.
        || call.func.effect == Effect::Scope || work.configures == Some(Operand::DRAW_FRAMEBUFFER)
}

pub fn scissors(call: Call) -> bool {
    let family = call.func.effect.family();
    family == Some(f::glScissor) || family == Some(f::glEnable) && call.u32(0) == gl::SCISSOR_TEST
}
