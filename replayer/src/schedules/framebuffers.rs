//! Makes framebuffer objects and copies between them, in the program's context and leaving its state as it was.

use crate::probe::draw_buffers;
use crate::undo::{Undo, generate};
use driver::{Live, gl};
use glam::IVec2;
use glapi::{f, gl};
use reel::marks::COLOUR_ATTACHMENTS;

/// A framebuffer, and the corners of a part of it.
pub type Region = (u32, [IVec2; 2]);

pub fn attachment(number: usize) -> u32 {
    gl::COLOR_ATTACHMENT0 + number as u32
}

/// For the framebuffer object that is bound for drawing.
pub fn set_draw_buffers(live: &Live, buffers: [u32; COLOUR_ATTACHMENTS]) {
    let count = buffers.iter().rposition(|&buffer| buffer != gl::NONE).map_or(1, |last| last + 1);
    // SAFETY: the array has at least that count.
    unsafe { gl!(live, glDrawBuffers(count, buffers.as_ptr())) };
}

/// Runs `work` with a framebuffer bound for drawing, where each of `attachments` gets the output of its own number.
pub fn drawing_to<T>(
    live: &Live,
    framebuffer: u32,
    attachments: impl Iterator<Item = usize>,
    work: impl FnOnce() -> T,
) -> T {
    let (mut undo, mut buffers) = (Undo::default(), [gl::NONE; COLOUR_ATTACHMENTS]);
    undo.bind(live, f::glBindFramebuffer, [gl::DRAW_FRAMEBUFFER, framebuffer], gl::DRAW_FRAMEBUFFER_BINDING);
    attachments.for_each(|number| buffers[number] = attachment(number));
    let before = Some(draw_buffers(live)).filter(|&before| framebuffer != 0 && before != buffers);
    if before.is_some() {
        set_draw_buffers(live, buffers);
    }
    let result = work();
    if let Some(before) = before {
        set_draw_buffers(live, before);
    }
    undo.run(live);
    result
}

/// Copies the depth or the stencil or both, as `bits` say.
pub fn copy_depth(live: &Live, (from, [a, b]): Region, (to, [c, d]): Region, bits: u32) {
    let mut undo = Undo::default();
    undo.bind(live, f::glBindFramebuffer, [gl::READ_FRAMEBUFFER, from], gl::READ_FRAMEBUFFER_BINDING);
    undo.bind(live, f::glBindFramebuffer, [gl::DRAW_FRAMEBUFFER, to], gl::DRAW_FRAMEBUFFER_BINDING);
    undo.switch(live, gl::SCISSOR_TEST, false);
    // SAFETY: no pointers.
    unsafe { gl!(live, glBlitFramebuffer(a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y, bits, gl::NEAREST)) };
    undo.run(live);
}

/// Copies one colour attachment. A blit by itself would copy the read buffer to every draw buffer.
pub fn copy_colour(live: &Live, (from, [a, b]): Region, (to, [c, d]): Region, number: usize) {
    let mut undo = Undo::default();
    undo.bind(live, f::glBindFramebuffer, [gl::READ_FRAMEBUFFER, from], gl::READ_FRAMEBUFFER_BINDING);
    if from != 0 {
        undo.state(live, f::glReadBuffer, &[attachment(number)], gl::READ_BUFFER);
    }
    undo.switch(live, gl::SCISSOR_TEST, false);
    drawing_to(live, to, [number].into_iter(), || {
        // SAFETY: no pointers.
        unsafe {
            gl!(live, glBlitFramebuffer(a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y, gl::COLOR_BUFFER_BIT, gl::NEAREST))
        }
    });
    undo.run(live);
}

/// Adds a renderbuffer to the framebuffer that is bound for drawing, and returns it.
pub fn attach_renderbuffer(live: &Live, attachment: u32, (format, samples): (u32, u32), size: IVec2) -> u32 {
    let (name, mut undo) = (generate(live, f::glGenRenderbuffers), Undo::default());
    undo.bind(live, f::glBindRenderbuffer, [gl::RENDERBUFFER, name], gl::RENDERBUFFER_BINDING);
    // SAFETY: no pointers.
    unsafe {
        gl!(live, glRenderbufferStorageMultisample(gl::RENDERBUFFER, samples, format, size.x, size.y));
        gl!(live, glFramebufferRenderbuffer(gl::DRAW_FRAMEBUFFER, attachment, gl::RENDERBUFFER, name));
    }
    undo.run(live);
    name
}

/// The same with a texture.
pub fn attach_texture(live: &Live, attachment: u32, format: u32, size: IVec2) -> u32 {
    let (name, mut undo) = (generate(live, f::glGenTextures), Undo::default());
    undo.bind(live, f::glBindTexture, [gl::TEXTURE_2D, name], gl::TEXTURE_BINDING_2D);
    // SAFETY: no pointers.
    unsafe {
        gl!(live, glTexStorage2D(gl::TEXTURE_2D, 1, format, size.x, size.y));
        gl!(live, glTexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::LINEAR));
        for axis in [gl::TEXTURE_WRAP_S, gl::TEXTURE_WRAP_T] {
            gl!(live, glTexParameteri(gl::TEXTURE_2D, axis, gl::CLAMP_TO_EDGE));
        }
        gl!(live, glFramebufferTexture2D(gl::DRAW_FRAMEBUFFER, attachment, gl::TEXTURE_2D, name, 0));
    }
    undo.run(live);
    name
}

pub fn is_complete(live: &Live) -> bool {
    // SAFETY: no pointers.
    unsafe { gl!(live, glCheckFramebufferStatus(gl::DRAW_FRAMEBUFFER)) as u32 == gl::FRAMEBUFFER_COMPLETE }
}
