//! A framebuffer for trying draws out in.

use crate::undo::{Undo, delete, generate};
use driver::{Live, gl};
use glapi::{f, gl};

const ATTACHMENTS: [(u32, u32); 2] =
    [(gl::COLOR_ATTACHMENT0, gl::RGBA8), (gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT24)];
const LARGEST_SIDE: i32 = 8192;

pub struct Scratch {
    framebuffer: u32,
    renderbuffers: [u32; 2],
    size: [i32; 2],
}

impl Scratch {
    pub fn new(live: &Live) -> Scratch {
        let renderbuffers = [(); 2].map(|()| generate(live, f::glGenRenderbuffers));
        Scratch { framebuffer: generate(live, f::glGenFramebuffers), renderbuffers, size: [0; 2] }
    }

    /// Binds it, with the rectangle white, at the farthest depth, and alone open to drawing. Returns the part of the
    /// rectangle that a framebuffer can have.
    pub fn enter(&mut self, live: &Live, [x, y, width, height]: [i32; 4], undo: &mut Undo) -> [i32; 4] {
        let [left, bottom, right, top] =
            [x, y, x.saturating_add(width), y.saturating_add(height)].map(|edge| edge.clamp(0, LARGEST_SIDE));
        for (target, binding) in
            [(gl::DRAW_FRAMEBUFFER, gl::DRAW_FRAMEBUFFER_BINDING), (gl::READ_FRAMEBUFFER, gl::READ_FRAMEBUFFER_BINDING)]
        {
            undo.set(live, f::glBindFramebuffer, &[target, self.framebuffer], &[target, live.integer(binding)]);
        }
        if right > self.size[0] || top > self.size[1] {
            self.size = [right.max(self.size[0]), top.max(self.size[1])].map(|side| (side / 512 + 1) * 512);
            for (name, (attachment, format)) in self.renderbuffers.into_iter().zip(ATTACHMENTS) {
                undo.set(
                    live,
                    f::glBindRenderbuffer,
                    &[gl::RENDERBUFFER, name],
                    &[gl::RENDERBUFFER, live.integer(gl::RENDERBUFFER_BINDING)],
                );
                // SAFETY: no pointers.
                unsafe {
                    gl!(live, glRenderbufferStorage(gl::RENDERBUFFER, format, self.size[0], self.size[1]));
                    gl!(live, glFramebufferRenderbuffer(gl::FRAMEBUFFER, attachment, gl::RENDERBUFFER, name));
                }
            }
        }
        let rectangle = [left, bottom, (right - left).max(0), (top - bottom).max(0)];
        undo.switch(live, gl::SCISSOR_TEST, true);
        undo.state(live, f::glScissor, &rectangle.map(|number| number as u32), gl::SCISSOR_BOX);
        undo.state(live, f::glColorMask, &[1; 4], gl::COLOR_WRITEMASK);
        undo.state(live, f::glDepthMask, &[1], gl::DEPTH_WRITEMASK);
        for buffer in [gl::COLOR, gl::DEPTH] {
            // SAFETY: a colour is four floats, and a depth one.
            unsafe { gl!(live, glClearBufferfv(buffer, 0, [1f32; 4].as_ptr())) };
        }
        rectangle
    }

    pub fn delete(&self, live: &Live) {
        delete(live, f::glDeleteFramebuffers, &[self.framebuffer]);
        delete(live, f::glDeleteRenderbuffers, &self.renderbuffers);
    }
}
