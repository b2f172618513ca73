//! The front buffer of a double-buffered window. An off-screen surface has one buffer only, so once a trace
//! uses the front, a second surface stands in for it. The two do not share depth or stencil.

use crate::platform::{Context, GL, Platform, Surface};
use anyhow::Result;
use driver::{Live, gl};
use glapi::{f, gl};
use reel::Call;
use reel::event::ContextSpec;
use std::rc::Rc;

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

/// Whether the call draws to the back of the window from now on.
pub fn selects_back(call: Call) -> bool {
    matches!(call.func.canonical, f::glDrawBuffer | f::glDrawBuffers)
        && call.elements(call.words.len() - 1).map(side).eq([Some(Side::Back)])
}

/// Mesa calls an off-screen surface's one buffer the front. It draws there when told to draw to the back,
/// but `glClearBuffer` then clears nothing.
pub fn draw_to_only_buffer(live: &Live) {
    if !live.version.es
        && live.integer(gl::DOUBLEBUFFER) == 0
        && side(live.integer(gl::DRAW_BUFFER).into()) == Some(Side::Back)
    {
        // SAFETY: no pointers.
        unsafe { gl!(live, glDrawBuffer(gl::FRONT)) };
    }
}

/// A context of our own, so that none of the program's state affects the copy.
pub struct Copier(Context);

impl Copier {
    pub fn new(platform: &Rc<Platform>) -> Result<Copier> {
        platform.context(ContextSpec { es: false, major: 3, minor: 0, profile: 2, flags: 0 }, None).map(Copier)
    }

    /// Leaves the copier current.
    pub fn copy(&self, platform: &Platform, from: &Surface, to: &Surface) -> Result<()> {
        platform.make_current(&self.0, Some(to), Some(from))?;
        let [width, height] = [from.spec.width, from.spec.height].map(u64::from);
        // SAFETY: no pointers.
        unsafe {
            GL.call(
                f::glBlitFramebuffer,
                &[0, 0, width, height, 0, 0, width, height, gl::COLOR_BUFFER_BIT.into(), gl::NEAREST.into()],
            );
            GL.call(f::glFinish, &[]);
        }
        Ok(())
    }
}
