//! The front buffer of a double-buffered window. An off-screen surface has one buffer only, so once a trace
//! uses the front, a second surface stands in for it. The two do not share depth or stencil.

use driver::Live;
use glapi::{f, gl};
use reel::Call;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Side {
    #[default]
    Back,
    Front,
    /// Drawn at the back, and copied to the front when this ends.
    Both,
}

/// Where a context draws and reads while it has the window's own framebuffer bound.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Sides {
    pub draw: Side,
    pub read: Side,
}

impl Sides {
    pub fn reads_front(self) -> bool {
        self.read != Side::Back && self.draw != Side::Both
    }
}

#[derive(Clone, Default)]
pub struct SideTracker {
    pub sides: Sides,
    /// The attribute stack: each mask, and the sides then.
    pushed: Vec<(u32, Sides)>,
}

fn side(buffer: u64) -> Option<Side> {
    match buffer as u32 {
        gl::BACK | gl::BACK_LEFT => Some(Side::Back),
        gl::FRONT | gl::FRONT_LEFT => Some(Side::Front),
        gl::FRONT_AND_BACK | gl::LEFT => Some(Side::Both),
        _ => None,
    }
}

impl SideTracker {
    /// These enums are valid for the window's framebuffer alone, so which one is bound does not matter.
    pub fn follow(&mut self, call: Call) {
        let last =
            || call.elements(call.words.len() - 1).filter_map(side).reduce(|a, b| if a == b { a } else { Side::Both });
        match call.func.canonical {
            f::glDrawBuffer | f::glDrawBuffers | f::glNamedFramebufferDrawBuffer | f::glNamedFramebufferDrawBuffers => {
                self.sides.draw = last().unwrap_or(self.sides.draw);
            }
            f::glReadBuffer | f::glNamedFramebufferReadBuffer => self.sides.read = last().unwrap_or(self.sides.read),
            f::glPushAttrib => self.pushed.push((call.u32(0), self.sides)),
            f::glPopAttrib => {
                let (mask, then) = self.pushed.pop().unwrap_or_default();
                self.sides.draw = if mask & gl::COLOR_BUFFER_BIT != 0 { then.draw } else { self.sides.draw };
                self.sides.read = if mask & gl::PIXEL_MODE_BIT != 0 { then.read } else { self.sides.read };
            }
            _ => {}
        }
    }
}

/// Whether the call chooses the front or the back of the window, for drawing or reading.
pub fn selects_side(call: Call) -> bool {
    matches!(call.func.canonical, f::glDrawBuffer | f::glDrawBuffers | f::glReadBuffer)
        && call.elements(call.words.len() - 1).map(|buffer| side(buffer).is_some()).eq([true])
}

/// Points the draw and the read buffer of the bound framebuffer 0 at what stands for the program's. That is the surface's
/// only buffer, unless it `has_both_sides`.
///
/// Left alone, they can be wrong in two ways. Mesa calls a pbuffer's one buffer the front, and `glClearBuffer` clears
/// nothing at its back. And a context without a configuration takes its defaults from what it was first current on.
pub fn redirect(live: &Live, sides: Sides, has_both_sides: bool) {
    if live.version.es {
        return;
    }
    let only = if live.integer(gl::DOUBLEBUFFER) == 0 { Side::Front } else { Side::Back };
    for (wanted, pname, func) in
        [(sides.draw, gl::DRAW_BUFFER, f::glDrawBuffer), (sides.read, gl::READ_BUFFER, f::glReadBuffer)]
    {
        let wanted = if has_both_sides { wanted } else { only };
        if wanted != Side::Both && side(live.integer(pname).into()).is_some_and(|side| side != wanted) {
            // SAFETY: no pointers.
            unsafe { live.gl.call(func, &[if wanted == Side::Front { gl::FRONT } else { gl::BACK }.into()]) };
        }
    }
}
