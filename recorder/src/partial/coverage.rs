//! Which of a framebuffer's buffers a call overwrites completely, and which it tests against.

use glapi::{Effect, f, gl};
use reel::{Call, Size};

/// The depth of the attribute stack in every driver that we know.
const STACK_DEPTH: usize = 16;

/// Sets of buffers are bits for `glClear`.
#[derive(Clone, Copy, Default)]
struct Settings {
    has_scissor: bool,
    /// `None` until the program sets it, and after a call that is not followed here.
    scissor: Option<[i64; 4]>,
    masked: u32,
    tested: u32,
}

/// One context's.
#[derive(Default)]
pub struct Coverage {
    now: Settings,
    pushed: Vec<(u32, Settings)>,
}

fn set(bits: &mut u32, bit: u32, is_on: bool) {
    *bits = if is_on { *bits | bit } else { *bits & !bit };
}

fn covers([left, bottom, right, top]: [i64; 4], size: Option<Size>) -> bool {
    size.is_some_and(|size| left <= 0 && bottom <= 0 && right >= size.width.into() && top >= size.height.into())
}

impl Coverage {
    pub fn follow(&mut self, call: Call) {
        let (now, is_indexed) = (&mut self.now, matches!(call.func.effect, Effect::SetIndexed { .. }));
        let last = call.words.last().copied().unwrap_or(0);
        match call.func.effect.family().unwrap_or(call.func) {
            f::glEnable => {
                let is_on = matches!(call.func.canonical, f::glEnable | f::glEnablei);
                match call.u32(0) {
                    gl::SCISSOR_TEST => now.has_scissor = is_on || is_indexed && now.has_scissor,
                    gl::DEPTH_TEST => set(&mut now.tested, gl::DEPTH_BUFFER_BIT, is_on),
                    gl::STENCIL_TEST => set(&mut now.tested, gl::STENCIL_BUFFER_BIT, is_on),
                    _ => {}
                }
            }
            f::glScissor if is_indexed => now.scissor = None,
            f::glScissor => {
                let [x, y, width, height] = std::array::from_fn(|slot| i64::from(call.u32(slot) as i32));
                now.scissor = Some([x, y, x + width, y + height]);
            }
            f::glColorMask if is_indexed && !call.words[1..].contains(&0) => {}
            f::glColorMask => set(&mut now.masked, gl::COLOR_BUFFER_BIT, is_indexed || call.words.contains(&0)),
            f::glDepthMask => set(&mut now.masked, gl::DEPTH_BUFFER_BIT, last == 0),
            f::glStencilMask if call.words.len() == 2 && call.u32(0) == gl::BACK => {}
            f::glStencilMask => set(&mut now.masked, gl::STENCIL_BUFFER_BIT, last as u8 != u8::MAX),
            f::glPushAttrib if self.pushed.len() < STACK_DEPTH => self.pushed.push((call.u32(0), *now)),
            f::glPopAttrib => {
                let Some((mask, saved)) = self.pushed.pop() else { return };
                let switches = if mask & gl::ENABLE_BIT != 0 { u32::MAX } else { mask };
                // The groups of the three buffers have the bits that `glClear` has for them.
                now.masked = saved.masked & mask | now.masked & !mask;
                now.tested = saved.tested & switches | now.tested & !switches;
                now.has_scissor = if switches & gl::SCISSOR_BIT != 0 { saved.has_scissor } else { now.has_scissor };
                now.scissor = if mask & gl::SCISSOR_BIT != 0 { saved.scissor } else { now.scissor };
            }
            _ => {}
        }
    }

    /// The buffers that a draw reads.
    pub fn tested(&self) -> u32 {
        self.now.tested
    }

    /// For a call that writes to a framebuffer: the buffers of this size in which nothing earlier is left.
    pub fn overwritten(&self, call: Call, size: Option<Size>) -> u32 {
        let Settings { has_scissor, scissor, masked, .. } = self.now;
        let is_whole = !has_scissor || scissor.is_some_and(|scissor| covers(scissor, size));
        match (call.func.effect, call.func.position("dstX0")) {
            (Effect::Clear, _) if is_whole => glstate::buffers(call, true) & !masked,
            (Effect::Copy, Some(first)) if is_whole => {
                let [x0, y0, x1, y1] = std::array::from_fn(|at| i64::from(call.u32(first + at) as i32));
                let rectangle = [x0.min(x1), y0.min(y1), x0.max(x1), y0.max(y1)];
                if covers(rectangle, size) { glstate::buffers(call, true) } else { 0 }
            }
            _ => 0,
        }
    }
}
