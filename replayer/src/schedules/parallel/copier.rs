//! Carries pixels between a surface and memory, in a context of our own so that no state of the program's matters.

use crate::execute::Session;
use crate::platform::{Context, GL, Platform};
use anyhow::{Context as _, Result};
use driver::{Live, gl};
use glapi::gl;
use reel::Rectangle;
use reel::event::ContextSpec;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub enum Plane {
    Colour,
    Depth,
}

impl Plane {
    /// Either takes one word a pixel.
    fn format(self) -> (u32, u32) {
        match self {
            Plane::Colour => (gl::BGRA, gl::UNSIGNED_BYTE),
            Plane::Depth => (gl::DEPTH_COMPONENT, gl::UNSIGNED_INT),
        }
    }
}

pub struct PixelCopier {
    pub context: Context,
    live: Option<Live>,
    /// The framebuffer that colours pass through, and its size.
    stage: u32,
    size: [i32; 2],
}

/// Makes the context that [`with_copier`] needs, which takes a while.
pub fn make_copier(session: &mut Session) -> Result<()> {
    if session.schedule_state.get::<PixelCopier>().is_none() {
        session.schedule_state.insert(PixelCopier::new(&session.contexts.platform)?);
    }
    Ok(())
}

/// Runs `work` in a context of our own, on the surface that is being drawn to.
pub fn with_copier(session: &mut Session, work: impl FnOnce(&PixelCopier) -> Result<()>) -> Result<()> {
    let mut copier: PixelCopier = session.schedule_state.remove().context("there is no context for moving pixels")?;
    let (binding, spec) = session.contexts.hand_to(&copier.context)?;
    copier.set_surface_size([spec.width as i32, spec.height as i32]);
    let result = work(&copier);
    copier.finish();
    session.schedule_state.insert(copier);
    session.contexts.resume(binding).and(result)
}

impl PixelCopier {
    fn new(platform: &Rc<Platform>) -> Result<PixelCopier> {
        let context = platform.context(ContextSpec { es: false, major: 3, minor: 0, profile: 2, flags: 0 }, None)?;
        Ok(PixelCopier { context, live: None, stage: 0, size: [0; 2] })
    }

    /// Its context has to be current, on a surface of `size`, for as long as it is used after this.
    pub fn set_surface_size(&mut self, size: [i32; 2]) {
        // SAFETY: the context is current, and each pointer is to one name.
        unsafe {
            let live = self.live.get_or_insert_with(|| {
                let (live, mut texture) = (Live::new(&GL), 0u32);
                gl!(live, glGenTextures(1, &raw mut texture));
                gl!(live, glBindTexture(gl::TEXTURE_2D, texture));
                gl!(live, glGenFramebuffers(1, &raw mut self.stage));
                gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, self.stage));
                gl!(
                    live,
                    glFramebufferTexture2D(gl::READ_FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0)
                );
                gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, 0));
                gl!(live, glDepthFunc(gl::ALWAYS));
                gl!(live, glDisable(gl::DITHER));
                live
            });
            if std::mem::replace(&mut self.size, size) != size {
                let (format, ty) = Plane::Colour.format();
                gl!(live, glTexImage2D(gl::TEXTURE_2D, 0, gl::RGBA, size[0], size[1], 0, format, ty, 0));
                gl!(live, glPixelStorei(gl::PACK_ROW_LENGTH, size[0]));
                gl!(live, glPixelStorei(gl::UNPACK_ROW_LENGTH, size[0]));
            }
        }
    }

    fn corner(&self, layer: *mut u32, Rectangle { left, bottom, .. }: Rectangle) -> *mut u32 {
        layer.wrapping_add((bottom * self.size[0] + left) as usize)
    }

    /// # Safety
    /// `layer` has a word for each pixel of the surface, and the area lies within that.
    pub unsafe fn read(&self, plane: Plane, area @ Rectangle { left, bottom, right, top }: Rectangle, layer: *mut u32) {
        let (Some(live), (format, ty)) = (&self.live, plane.format()) else { return };
        // SAFETY: the caller's.
        unsafe {
            gl!(live, glReadPixels(left, bottom, right - left, top - bottom, format, ty, self.corner(layer, area)))
        };
    }

    /// Turns the area upside down. A window's rows lie top first, and a blit from rows in that order is a plain copy.
    ///
    /// # Safety
    /// As for [`PixelCopier::read`].
    pub unsafe fn flip(&self, Rectangle { left, bottom, right, top }: Rectangle, layer: *mut u32) {
        for step in 0..(top - bottom) / 2 {
            let [low, high] = [bottom + step, top - 1 - step]
                .map(|row| self.corner(layer, Rectangle { left, bottom: row, right, top }));
            // SAFETY: the caller's.
            unsafe { std::ptr::swap_nonoverlapping(low, high, (right - left) as usize) };
        }
    }

    /// Colours have to be flipped first.
    ///
    /// # Safety
    /// As for [`PixelCopier::read`].
    pub unsafe fn write(
        &self,
        plane: Plane,
        area @ Rectangle { left, bottom, right, top }: Rectangle,
        layer: *mut u32,
    ) {
        let (Some(live), (format, ty)) = (&self.live, plane.format()) else { return };
        let (width, height, pixels) = (right - left, top - bottom, self.corner(layer, area));
        // SAFETY: the caller's.
        unsafe {
            match plane {
                Plane::Colour => {
                    gl!(live, glTexSubImage2D(gl::TEXTURE_2D, 0, left, bottom, width, height, format, ty, pixels));
                    gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, self.stage));
                    let (mask, filter) = (gl::COLOR_BUFFER_BIT, gl::NEAREST);
                    gl!(live, glBlitFramebuffer(left, top, right, bottom, left, bottom, right, top, mask, filter));
                    gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, 0));
                }
                // Unlike a blit, this suits every depth format.
                Plane::Depth => {
                    gl!(live, glEnable(gl::DEPTH_TEST));
                    gl!(live, glColorMask(0, 0, 0, 0));
                    gl!(live, glWindowPos2i(left, bottom));
                    gl!(live, glDrawPixels(width, height, format, ty, pixels));
                    gl!(live, glColorMask(1, 1, 1, 1));
                }
            }
        }
    }

    pub fn finish(&self) {
        if let Some(live) = self.live.as_ref() {
            // SAFETY: no pointers.
            unsafe { gl!(live, glFinish()) };
        }
    }
}
