//! Clears and copies whole surfaces, in a context of our own so that none of the program's state matters.

use crate::platform::{Context, GL, Platform, Surface};
use anyhow::Result;
use glapi::{f, gl};
use std::rc::Rc;

pub struct Blitter(Context);

impl Blitter {
    pub fn new(platform: &Rc<Platform>) -> Result<Blitter> {
        crate::platform::any_context(platform).map(Blitter)
    }

    /// Sets every buffer to 0. A new surface holds whatever its memory held, which would differ from replay to replay.
    /// Leaves the blitter current.
    pub fn clear(&self, platform: &Platform, surface: &Surface) -> Result<()> {
        platform.make_current(&self.0, Some(surface), Some(surface))?;
        // SAFETY: no pointers.
        unsafe {
            GL.call(if self.0.spec.es { f::glClearDepthf } else { f::glClearDepth }, &[0]);
            Self::use_shown_buffers(self.0.spec.es);
            GL.call(f::glClear, &[(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT).into()]);
            GL.call(f::glFinish, &[]);
        }
        Ok(())
    }

    /// Copies the colours. Leaves the blitter current.
    pub fn copy(&self, platform: &Platform, from: &Surface, to: &Surface) -> Result<()> {
        platform.make_current(&self.0, Some(to), Some(from))?;
        let [width, height] = [from.spec.width, from.spec.height].map(u64::from);
        Self::use_shown_buffers(self.0.spec.es);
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

    /// The context moves between windows and pbuffers, whose buffers have different names.
    fn use_shown_buffers(is_es: bool) {
        let mut is_double = 1u32;
        // SAFETY: the answer is one integer.
        unsafe {
            if !is_es {
                GL.call(f::glGetIntegerv, &[gl::DOUBLEBUFFER.into(), &raw mut is_double as u64]);
                let buffer = if is_double == 0 { gl::FRONT } else { gl::BACK };
                [f::glDrawBuffer, f::glReadBuffer].iter().for_each(|&func| _ = GL.call(func, &[buffer.into()]));
            }
        }
    }
}
