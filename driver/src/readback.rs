//! Reading pixels back without disturbing the program's state.

use crate::Live;
use glapi::{Func, Target, f, gl};

/// The pixel-transfer parameters that act on colours, with their neutral values.
const TRANSFER: [(u32, f32); 9] = [
    (gl::MAP_COLOR, 0.0),
    (gl::RED_SCALE, 1.0),
    (gl::GREEN_SCALE, 1.0),
    (gl::BLUE_SCALE, 1.0),
    (gl::ALPHA_SCALE, 1.0),
    (gl::RED_BIAS, 0.0),
    (gl::GREEN_BIAS, 0.0),
    (gl::BLUE_BIAS, 0.0),
    (gl::ALPHA_BIAS, 0.0),
];

impl Live {
    /// Runs `work` with the window's own framebuffer bound for drawing and reading.
    pub fn with_window<T>(&self, work: impl FnOnce() -> T) -> T {
        let targets: &[(u32, u32)] = if self.offers(30, 30, "GL_ARB_framebuffer_object") {
            &[
                (gl::DRAW_FRAMEBUFFER, gl::DRAW_FRAMEBUFFER_BINDING),
                (gl::READ_FRAMEBUFFER, gl::READ_FRAMEBUFFER_BINDING),
            ]
        } else if self.offers(0, 20, "GL_OES_framebuffer_object") || self.has("GL_EXT_framebuffer_object") {
            &[(gl::FRAMEBUFFER, gl::FRAMEBUFFER_BINDING)]
        } else {
            &[]
        };
        let bound: Vec<_> = targets.iter().map(|&(target, binding)| (target, self.integer(binding))).collect();
        let rebind = |restore: bool| {
            for &(target, name) in bound.iter().filter(|(_, name)| *name != 0) {
                // SAFETY: no pointers.
                unsafe { gl!(self, glBindFramebuffer(target, if restore { name } else { 0 })) };
            }
        };
        rebind(false);
        let result = work();
        rebind(true);
        result
    }

    /// Runs `work` with the window's back buffer as the read buffer, or its front buffer if asked or if it has no other.
    pub fn with_shown_buffer<T>(&self, front: bool, work: impl FnOnce() -> T) -> T {
        // SAFETY: no pointers.
        self.with_window(|| unsafe {
            let read_buffer = self.version.at_least(10, 30).then(|| self.integer(gl::READ_BUFFER));
            if read_buffer.is_some() {
                let front = !self.version.es && (front || self.integer(gl::DOUBLEBUFFER) == 0);
                gl!(self, glReadBuffer(if front { gl::FRONT } else { gl::BACK }));
            }
            let result = work();
            if let Some(buffer) = read_buffer {
                gl!(self, glReadBuffer(buffer));
            }
            result
        })
    }

    /// Takes the error that GL has waiting, or 0.
    pub fn take_error(&self) -> u32 {
        // SAFETY: no pointers.
        unsafe { gl!(self, glGetError()) as u32 }
    }

    /// The picture that the next swap would show: RGBA, bottom row first.
    /// Where the driver's buffer is smaller than this, the bytes are `fill`.
    pub fn read_window(&self, width: u32, height: u32, fill: u8) -> Vec<u8> {
        self.with_shown_buffer(false, || self.read_rgba([0, 0, width as i32, height as i32], fill))
    }

    /// The same for a rectangle of the current read buffer.
    pub fn read_rgba(&self, [x, y, width, height]: [i32; 4], fill: u8) -> Vec<u8> {
        let mut pixels = vec![fill; width.max(0) as usize * height.max(0) as usize * 4];
        // SAFETY: with the pack state at its defaults, the driver writes exactly `pixels`.
        self.with_plain_packing(|| unsafe {
            gl!(self, glReadPixels(x, y, width, height, gl::RGBA, gl::UNSIGNED_BYTE, pixels.as_mut_ptr()));
        });
        pixels
    }

    /// Keeps the pixels that `work` reads out of the program's histogram and minmax, which may also swallow them.
    fn uncounted(&self, work: impl FnOnce()) {
        let has_imaging = self.fixed_function && self.has("GL_ARB_imaging");
        let enabled =
            Vec::from_iter([gl::HISTOGRAM, gl::MINMAX].into_iter().filter(|&cap| has_imaging && self.is_enabled(cap)));
        // SAFETY: no pointers.
        let switch = |func: Func| enabled.iter().for_each(|&cap| _ = unsafe { self.gl.call(func, &[cap.into()]) });
        switch(f::glDisable);
        work();
        switch(f::glEnable);
    }

    /// Runs `work` with no pack buffer, no pixel transfer, and rows packed tightly.
    pub fn with_plain_packing(&self, work: impl FnOnce()) {
        let mut names = self.store_names(true).to_vec();
        if self.has("GL_MESA_pack_invert") || self.has("GL_ANGLE_pack_reverse_row_order") {
            names.push(if self.version.es { gl::PACK_REVERSE_ROW_ORDER_ANGLE } else { gl::PACK_INVERT_MESA });
        }
        let store: Vec<_> = names.into_iter().map(|pname| (pname, self.integer(pname))).collect();
        let pack_buffer = self.bound(Target::PixelPack);
        let transfers = self.fixed_function && !self.version.es;
        // SAFETY: each answer is one number.
        unsafe {
            let mut transfer = Vec::new();
            for (pname, neutral) in TRANSFER.into_iter().filter(|_| transfers) {
                let mut value = neutral;
                gl!(self, glGetFloatv(pname, &raw mut value));
                transfer.extend((value != neutral).then_some((pname, [neutral, value])));
            }
            let apply = |restore: bool| {
                for &(pname, value) in &store {
                    gl!(
                        self,
                        glPixelStorei(pname, if restore { value } else { u32::from(pname == gl::PACK_ALIGNMENT) })
                    );
                }
                for &(pname, values) in &transfer {
                    gl!(self, glPixelTransferf(pname, values[usize::from(restore)]));
                }
                if pack_buffer != 0 {
                    gl!(self, glBindBuffer(gl::PIXEL_PACK_BUFFER, if restore { pack_buffer } else { 0 }));
                }
            };
            apply(false);
            self.uncounted(work);
            apply(true);
        }
    }

    /// Repeats a `glReadPixels` or `glReadnPixels` into zeroed memory, and returns that. The program's own
    /// memory would not do: GL leaves it as it was between rows, outside the window and after an error.
    pub fn read_again(&self, func: Func, words: &[u64]) -> Option<Vec<u8>> {
        let last = func.slots.len() - 1;
        let end = self.layout(&func.slots[last], words)?.end();
        if end == 0 || end > 1 << 30 {
            return None;
        }
        let mut pixels = vec![0u8; end as usize];
        let pack_buffer = self.bound(Target::PixelPack);
        // The program has been told once what is wrong with the call.
        let reports = self.offers(43, 32, "GL_KHR_debug") && self.is_enabled(gl::DEBUG_OUTPUT);
        // SAFETY: `pixels` is as long as the pack state makes the image.
        unsafe {
            if reports {
                gl!(self, glDisable(gl::DEBUG_OUTPUT));
            }
            if pack_buffer != 0 {
                gl!(self, glBindBuffer(gl::PIXEL_PACK_BUFFER, 0));
            }
            self.uncounted(|| {
                gl!(
                    self,
                    glReadPixels(words[0], words[1], words[2], words[3], words[4], words[5], pixels.as_mut_ptr())
                );
            });
            if pack_buffer != 0 {
                gl!(self, glBindBuffer(gl::PIXEL_PACK_BUFFER, pack_buffer));
            }
            if reports {
                gl!(self, glEnable(gl::DEBUG_OUTPUT));
            }
        }
        Some(pixels)
    }
}
