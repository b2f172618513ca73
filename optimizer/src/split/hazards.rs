//! What a barrier's calls mean for workers that each have only a part of the window.

use crate::form::{Run, Span};
use glapi::state::Key;
use glapi::{Effect, f, gl};
use reel::Call;

fn calls(run: &Run) -> impl Iterator<Item = Call<'_>> {
    run.barrier.iter().flat_map(Span::iter)
}

/// Whether the barrier needs all of the window as it is by then, or goes on with another window.
pub fn needs_window(run: &Run) -> bool {
    let rebinds = calls(run).any(|call| matches!(call.func.canonical, f::glBindFramebuffer | f::glPopAttrib));
    let bound = run.end.settings.get(Key::new(f::glBindFramebuffer, gl::READ_FRAMEBUFFER, 0));
    let reads_window = rebinds || bound.is_none_or(|bind| bind.call().u32(1) == 0);
    calls(run).any(|call| match call.func.canonical {
        f::reelMakeCurrent | f::reelSurface | f::reelDestroySurface | f::reelDestroyContext => true,
        // The result of a query shows only where the GPU itself uses it.
        f::glBeginConditionalRender => true,
        f::glBindBuffer => call.u32(0) == gl::QUERY_BUFFER,
        f::glBlitNamedFramebuffer => call.u32(0) == 0,
        f::glReadPixels | f::glReadnPixels | f::glCopyPixels | f::glBlitFramebuffer | f::glAccum => reads_window,
        func => {
            func.name.starts_with("glGetQueryBuffer")
                || reads_window && ["glCopyTex", "glCopyMultiTex"].iter().any(|stem| func.name.starts_with(stem))
        }
    })
}

pub fn clears_colour(run: &Run) -> bool {
    calls(run).any(|call| match call.func.canonical {
        f::glClear => call.u32(0) & gl::COLOR_BUFFER_BIT != 0,
        f::glClearBufferfv => call.u32(0) == gl::COLOR,
        _ => false,
    })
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

/// Whether the barrier may change pixels.
pub fn may_draw(run: &Run) -> bool {
    const STEMS: [&str; 10] = [
        "glClear",
        "glDraw",
        "glMultiDraw",
        "glCallList",
        "glBegin",
        "glRect",
        "glBitmap",
        "glEval",
        "glBlit",
        "glInvalidate",
    ];
    let draws = |call: Call| call.func == f::glEnd || STEMS.iter().any(|stem| call.func.name.starts_with(stem));
    calls(run).any(|call| draws(call) && !only_sets_state(call))
}

pub fn scissors(call: Call) -> bool {
    call.func.canonical == f::glScissor
        || matches!(call.func, f::glEnable | f::glDisable) && call.u32(0) == gl::SCISSOR_TEST
}
