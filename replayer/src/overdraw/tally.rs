//! Turns the colour buffer that is being drawn to into a counter.

use super::Overdraw;
use super::colourless::SWITCHES;
use anyhow::{Result, ensure};
use driver::{Live, gl};
use glapi::{f, gl};

/// Multiplying by this lowers an 8-bit channel by exactly one, from 255 down to 128.
const STEP: f32 = 254.0 / 255.0;

pub struct Tally {
    /// 0 for the window.
    framebuffer: u32,
    samples: u32,
}

impl Tally {
    /// `None` if draws now go to something that is not laid over the window, such as a shadow map.
    pub fn start(live: &Live, width: u32, height: u32) -> Result<Option<Tally>> {
        ensure!(live.version.at_least(14, 20), "it takes OpenGL 1.4 or OpenGL ES 2.0");
        let tally = Tally { framebuffer: live.integer(gl::FRAMEBUFFER_BINDING), samples: live.integer(gl::SAMPLES) };
        if tally.framebuffer == 0 {
            // A core profile does not say, and no such window has fewer.
            ensure!(matches!(live.integer(gl::GREEN_BITS), 0 | 8), "it takes a window with 8 bits a channel");
        } else if live.integers(gl::VIEWPORT)[..4] != [0, 0, width as i32, height as i32]
            || !attach_counter(live, tally.samples, width, height)
        {
            return Ok(None);
        }
        // SAFETY: no pointers.
        unsafe {
            SWITCHES.into_iter().for_each(|switch| _ = gl!(live, glDisable(switch)));
            gl!(live, glColorMask(true, true, true, true));
            gl!(live, glClearColor(1f32, 1f32, 1f32, 1f32));
            unconfined(live, || _ = gl!(live, glClear(gl::COLOR_BUFFER_BIT)));
            gl!(live, glEnable(gl::BLEND));
            gl!(live, glBlendEquation(gl::FUNC_ADD));
            gl!(live, glBlendFunc(gl::ZERO, gl::CONSTANT_COLOR));
            gl!(live, glBlendColor(STEP, STEP, STEP, STEP));
        }
        Ok(Some(tally))
    }

    pub fn add_to(&self, live: &Live, overdraw: &mut Overdraw) {
        let Overdraw { width, height, .. } = *overdraw;
        let rgba = match self.framebuffer {
            0 => live.read_window(width, height, u8::MAX),
            _ => self.read_framebuffer(live, width, height),
        };
        let pixels = rgba.rchunks_exact(4 * width.max(1) as usize).flat_map(|row| row.as_chunks::<4>().0);
        for (fragments, [_, green, ..]) in overdraw.fragments.iter_mut().zip(pixels) {
            *fragments = fragments.saturating_add((u8::MAX - green).into());
        }
    }

    fn read_framebuffer(&self, live: &Live, width: u32, height: u32) -> Vec<u8> {
        let (reading, mut resolved) = (live.integer(gl::READ_FRAMEBUFFER_BINDING), 0u32);
        // SAFETY: each pointer is to one name. What GLES 2.0 lacks of this, it needs not, and refuses harmlessly.
        unsafe {
            gl!(live, glBindFramebuffer(gl::FRAMEBUFFER, self.framebuffer));
            gl!(live, glReadBuffer(gl::COLOR_ATTACHMENT0));
            if self.samples > 0 {
                gl!(live, glGenFramebuffers(1, &raw mut resolved));
                gl!(live, glBindFramebuffer(gl::FRAMEBUFFER, resolved));
                attach_counter(live, 0, width, height);
                gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, self.framebuffer));
                let (w, h) = (width, height);
                unconfined(live, || {
                    gl!(live, glBlitFramebuffer(0, 0, w, h, 0, 0, w, h, gl::COLOR_BUFFER_BIT, gl::NEAREST));
                });
                gl!(live, glBindFramebuffer(gl::FRAMEBUFFER, resolved));
            }
            for (name, dense) in
                [(gl::PACK_ALIGNMENT, 4), (gl::PACK_ROW_LENGTH, 0), (gl::PACK_SKIP_PIXELS, 0), (gl::PACK_SKIP_ROWS, 0)]
            {
                gl!(live, glPixelStorei(name, dense));
            }
            let words = [0, 0, width, height, gl::RGBA, gl::UNSIGNED_BYTE, 0].map(u64::from);
            let rgba = live.read_again(f::glReadPixels, &words).unwrap_or_default();
            gl!(live, glDeleteFramebuffers(1, &raw const resolved));
            gl!(live, glBindFramebuffer(gl::FRAMEBUFFER, self.framebuffer));
            gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, reading));
            rgba
        }
    }
}

/// Gives the bound framebuffer one colour buffer of 8 bits a channel in place of its own, whose format may not count
/// in steps. Depth and stencil stay. Says whether it can then be drawn to.
fn attach_counter(live: &Live, samples: u32, width: u32, height: u32) -> bool {
    let [renderbuffer, drawing, reading] =
        [gl::RENDERBUFFER_BINDING, gl::FRAMEBUFFER_BINDING, gl::READ_FRAMEBUFFER_BINDING]
            .map(|name| live.integer(name));
    let (mut counter, attachment) = (0u32, gl::COLOR_ATTACHMENT0);
    // SAFETY: each pointer is to one name or enum.
    unsafe {
        gl!(live, glGenRenderbuffers(1, &raw mut counter));
        gl!(live, glBindRenderbuffer(gl::RENDERBUFFER, counter));
        match samples {
            0 => gl!(live, glRenderbufferStorage(gl::RENDERBUFFER, gl::RGBA8, width, height)),
            _ => gl!(live, glRenderbufferStorageMultisample(gl::RENDERBUFFER, samples, gl::RGBA8, width, height)),
        };
        gl!(live, glFramebufferRenderbuffer(gl::FRAMEBUFFER, attachment, gl::RENDERBUFFER, counter));
        gl!(live, glDrawBuffers(1, &raw const attachment));
        gl!(live, glBindRenderbuffer(gl::RENDERBUFFER, renderbuffer));
        // Deleted while its framebuffer is not bound, it stays attached, and goes when it is replaced.
        gl!(live, glBindFramebuffer(gl::FRAMEBUFFER, 0));
        gl!(live, glDeleteRenderbuffers(1, &raw const counter));
        gl!(live, glBindFramebuffer(gl::FRAMEBUFFER, drawing));
        gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, reading));
        gl!(live, glCheckFramebufferStatus(gl::FRAMEBUFFER)) as u32 == gl::FRAMEBUFFER_COMPLETE
    }
}

/// Runs `work` with nothing keeping it from any pixel.
fn unconfined(live: &Live, work: impl FnOnce()) {
    let on: Vec<_> =
        [gl::SCISSOR_TEST, gl::RASTERIZER_DISCARD].into_iter().filter(|&cap| live.is_enabled(cap)).collect();
    // SAFETY: no pointers.
    let switch = |func| on.iter().for_each(|&cap| _ = unsafe { live.gl.call(func, &[cap.into()]) });
    switch(f::glDisable);
    work();
    switch(f::glEnable);
}
