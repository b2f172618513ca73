//! Takes from a frame whatever would spoil a count. This is done from the trace's start, so that display lists lose
//! such calls too.

use glapi::{Effect, f, gl};
use reel::{Call, Calls, Value};

/// The switches that decide how a fragment's colour is written.
pub const SWITCHES: [u32; 4] = [gl::BLEND, gl::COLOR_LOGIC_OP, gl::DITHER, gl::FRAMEBUFFER_SRGB];

fn spoils_colour(call: Call) -> bool {
    match call.func.canonical {
        f::glEnable | f::glDisable | f::glEnablei | f::glDisablei => SWITCHES.contains(&call.u32(0)),
        f::glClearBufferfv | f::glClearBufferiv | f::glClearBufferuiv => call.u32(0) == gl::COLOR,
        f::glAccum | f::glInvalidateFramebuffer | f::glInvalidateSubFramebuffer | f::glDiscardFramebufferEXT => true,
        func => {
            matches!(func.effect.family(), Some(f::glBlendFunc | f::glBlendEquation | f::glBlendColor | f::glColorMask))
        }
    }
}

fn keep(calls: &Calls, mut wanted: impl FnMut(Call) -> bool) -> Calls {
    let mut kept = Calls::default();
    for call in calls.iter().filter(|&call| wanted(call) && !spoils_colour(call)) {
        let writes_buffers =
            matches!(call.func.canonical, f::glClear | f::glBlitFramebuffer | f::glBlitNamedFramebuffer);
        let mask = writes_buffers.then(|| call.func.position("mask")).flatten();
        let without_colour = |(slot, value)| match value {
            Value::Word(bits) if Some(slot) == mask => Value::Word(bits & !u64::from(gl::COLOR_BUFFER_BIT)),
            value => value,
        };
        kept.push(call.func, call.values().enumerate().map(without_colour));
    }
    kept
}

/// Only draws write colour, and nothing says how.
pub fn drawn(calls: &Calls) -> Calls {
    keep(calls, |_| true)
}

/// The same without the array draws, which take most of the time and leave nothing behind but pixels. Those that
/// are stored in a list or feed a buffer stay.
pub fn state_only(calls: &Calls) -> Calls {
    let mut lasts = false;
    keep(calls, |call| {
        match call.func.canonical {
            f::glNewList | f::glBeginTransformFeedback | f::glResumeTransformFeedback => lasts = true,
            f::glEndList | f::glEndTransformFeedback | f::glPauseTransformFeedback => lasts = false,
            _ => {}
        }
        lasts || !matches!(call.func.effect, Effect::Draw(_))
    })
}
