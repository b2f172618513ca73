//! What the calls of a barrier mean for a scene that is being drawn into another target than its own.

use crate::ir::frame::{Run, Span};
use glapi::{Class, Effect, Operand, Work, f, gl};
use reel::Call;

pub fn calls(run: &Run) -> impl Iterator<Item = Call<'_>> {
    run.barrier.iter().flat_map(Span::iter)
}

/// Whether the barrier compiles a display list, whose calls then do not take effect.
pub fn compiles_list(run: &Run) -> bool {
    calls(run).any(|call| call.func == f::glNewList)
}

/// For a clear of the bound target: its bits as for `glClear`, and the draw buffer if it clears only one.
pub fn clears(call: Call) -> Option<(u32, Option<u32>)> {
    match call.func.canonical {
        f::glClear => Some((call.u32(0), None)),
        f::glClearBufferfv | f::glClearBufferfi | f::glClearBufferiv | f::glClearBufferuiv => Some(match call.u32(0) {
            gl::COLOR => (gl::COLOR_BUFFER_BIT, Some(call.u32(1))),
            gl::DEPTH => (gl::DEPTH_BUFFER_BIT, None),
            gl::STENCIL => (gl::STENCIL_BUFFER_BIT, None),
            _ => (gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT, None),
        }),
        _ => None,
    }
}

/// The bits of all its clears.
pub fn cleared(run: &Run) -> u32 {
    calls(run).filter_map(clears).fold(0, |all, (bits, _)| all | bits)
}

/// Whether the barrier may change what a framebuffer has attached, or write to that by its name.
pub fn changes_attachments(run: &Run) -> bool {
    calls(run).any(|call| {
        let Work { configures, writes, .. } = call.func.work;
        matches!(configures, Some(Operand::Bound(Class::Framebuffer, _) | Operand::Named(Class::Framebuffer, _)))
            || call.func.canonical == f::glDeleteFramebuffers
            || call.func.effect == Effect::Clear
                && matches!(writes, [Operand::Named(Class::Framebuffer | Class::Texture, _)])
    })
}

/// Whether the call does the same whatever target, viewport and scissor there are.
pub fn ignores_target(call: Call) -> bool {
    let Work { reads, writes, .. } = call.func.work;
    match call.func.effect {
        Effect::Upload | Effect::Map => {
            reads.iter().chain(writes).all(|operand| matches!(operand.class(), Some(Class::Buffer | Class::Texture)))
        }
        Effect::Set { .. } | Effect::Select | Effect::Uniform | Effect::Array(_) => true,
        _ => call.func == f::reelBufferWrite,
    }
}

/// Whether later draws have their vertices captured, which makes a draw that is repeated capture them twice.
pub fn starts_capture(run: &Run) -> bool {
    calls(run).any(|call| matches!(call.func.canonical, f::glBeginTransformFeedback | f::glResumeTransformFeedback))
}
