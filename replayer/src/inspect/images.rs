//! Reads a render target small, through framebuffers of our own that last only as long as that takes.

use super::{has_failed, integer};
use crate::undo::{Undo, delete, generate};
use driver::{Live, gl};
use glapi::{Class, f, gl};
use glstate::Image;
use reel::Size;

/// GLES resolves samples only into their own format, so these are tried in turn.
const RESOLVED: [u32; 7] =
    [gl::RGBA8, gl::RGB8, gl::SRGB8_ALPHA8, gl::RGBA16F, gl::R11F_G11F_B10F, gl::RGB10_A2, gl::RGB565];

pub struct Pixels {
    pub size: Size,
    pub is_depth: bool,
    /// Bottom row first. A colour has red in its lowest byte, and a depth takes all 32 bits.
    pub values: Vec<u32>,
}

impl Pixels {
    pub fn without_alpha(mut self) -> Pixels {
        self.values.iter_mut().filter(|_| !self.is_depth).for_each(|value| *value &= 0xff_ffff);
        self
    }
}

#[derive(Default)]
struct Scratch {
    framebuffers: Vec<u32>,
    renderbuffers: Vec<u32>,
}

impl Scratch {
    fn bind_new(&mut self, live: &Live, target: u32) -> u32 {
        let framebuffer = generate(live, f::glGenFramebuffers);
        self.framebuffers.push(framebuffer);
        // SAFETY: no pointers.
        unsafe { gl!(live, glBindFramebuffer(target, framebuffer)) };
        framebuffer
    }

    /// Copies the read framebuffer into a new one, which is then the one that is read.
    fn blit(&mut self, live: &Live, point: u32, format: u32, [from, to]: [Size; 2]) {
        let (framebuffer, storage) = (self.bind_new(live, gl::DRAW_FRAMEBUFFER), generate(live, f::glGenRenderbuffers));
        self.renderbuffers.push(storage);
        let (mask, filter) = match point {
            gl::DEPTH_ATTACHMENT => (gl::DEPTH_BUFFER_BIT, gl::NEAREST),
            _ => (gl::COLOR_BUFFER_BIT, if from == to { gl::NEAREST } else { gl::LINEAR }),
        };
        // SAFETY: no pointers.
        unsafe {
            gl!(live, glBindRenderbuffer(gl::RENDERBUFFER, storage));
            gl!(live, glRenderbufferStorage(gl::RENDERBUFFER, format, to.width, to.height));
            gl!(live, glFramebufferRenderbuffer(gl::DRAW_FRAMEBUFFER, point, gl::RENDERBUFFER, storage));
            gl!(live, glBlitFramebuffer(0, 0, from.width, from.height, 0, 0, to.width, to.height, mask, filter));
            gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, framebuffer));
        }
    }
}

/// To the read framebuffer. Which call takes a texture depends on its target, so they are tried in turn.
fn attach(live: &Live, point: u32, &Image { object, level, layer, .. }: &Image, name: u32) -> bool {
    const READ: u32 = gl::READ_FRAMEBUFFER;
    let face = gl::TEXTURE_CUBE_MAP_POSITIVE_X + layer.unwrap_or(0) % 6;
    // SAFETY: no pointers.
    unsafe {
        if object.class == Class::Renderbuffer {
            gl!(live, glFramebufferRenderbuffer(READ, point, gl::RENDERBUFFER, name));
            return !has_failed(live);
        }
        [gl::TEXTURE_2D, gl::TEXTURE_2D_MULTISAMPLE, gl::TEXTURE_RECTANGLE, face].into_iter().any(|target| {
            gl!(live, glFramebufferTexture2D(READ, point, target, name, level));
            !has_failed(live)
        }) || {
            gl!(live, glFramebufferTextureLayer(READ, point, name, level, layer.unwrap_or(0)));
            !has_failed(live)
        }
    }
}

/// Depth can be copied only between buffers of one format.
fn depth_format(live: &Live) -> u32 {
    let ask = |pname| {
        integer(live, f::glGetFramebufferAttachmentParameteriv, &[gl::READ_FRAMEBUFFER, gl::DEPTH_ATTACHMENT, pname])
    };
    match (ask(gl::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE), ask(gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE)) {
        (16, _) => gl::DEPTH_COMPONENT16,
        (32, 0) if ask(gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) == gl::FLOAT => gl::DEPTH_COMPONENT32F,
        (32, 0) => gl::DEPTH_COMPONENT32,
        (32, _) => gl::DEPTH32F_STENCIL8,
        (_, 0) => gl::DEPTH_COMPONENT24,
        _ => gl::DEPTH24_STENCIL8,
    }
}

fn read(live: &Live, scratch: &mut Scratch, image: &Image, name: u32, side: u32) -> Option<Pixels> {
    let whole = image.size.filter(|size| size.width.min(size.height) > 0 && image.point != gl::STENCIL_ATTACHMENT)?;
    let longest = whole.width.max(whole.height).max(side);
    let shrink = |length: u32| (u64::from(length) * u64::from(side) / u64::from(longest)).max(1) as u32;
    let (size, is_depth) =
        (Size { width: shrink(whole.width), height: shrink(whole.height) }, image.point == gl::DEPTH_ATTACHMENT);
    let point = if is_depth { gl::DEPTH_ATTACHMENT } else { gl::COLOR_ATTACHMENT0 };
    let source = if image.point == 0 { 0 } else { scratch.bind_new(live, gl::READ_FRAMEBUFFER) };
    // SAFETY: no pointers.
    unsafe { gl!(live, glBindFramebuffer(gl::FRAMEBUFFER, source)) };
    if source != 0 && !attach(live, point, image, name) {
        return None;
    }
    let format = if is_depth { depth_format(live) } else { gl::RGBA8 };
    // Samples cannot be resolved and scaled at once.
    if live.integer(gl::SAMPLES) > 0 {
        let formats = if is_depth { &[format] } else { &RESOLVED[..] };
        formats.iter().find(|&&format| {
            // SAFETY: no pointers.
            unsafe { gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, source)) };
            scratch.blit(live, point, format, [whole; 2]);
            !has_failed(live)
        })?;
    }
    scratch.blit(live, point, format, [whole, size]);
    let (format, ty) = if is_depth { (gl::DEPTH_COMPONENT, gl::UNSIGNED_INT) } else { (gl::RGBA, gl::UNSIGNED_BYTE) };
    let mut values = vec![0u32; size.width as usize * size.height as usize];
    // SAFETY: with the pack state at its defaults, the driver writes four bytes a pixel.
    live.with_plain_packing(|| unsafe {
        gl!(live, glReadPixels(0, 0, size.width, size.height, format, ty, values.as_mut_ptr()));
    });
    (!has_failed(live)).then_some(Pixels { size, is_depth, values })
}

/// `name` is the driver's for the image's object.
pub fn look(live: &Live, image: &Image, name: u32, side: u32) -> Option<Pixels> {
    let bound = [gl::DRAW_FRAMEBUFFER_BINDING, gl::READ_FRAMEBUFFER_BINDING, gl::RENDERBUFFER_BINDING];
    let ([drawn, read_from, renderbuffer], mut undo) = (bound.map(|pname| live.integer(pname)), Undo::default());
    for cap in [gl::SCISSOR_TEST, gl::RASTERIZER_DISCARD, gl::FRAMEBUFFER_SRGB] {
        undo.switch(live, cap, false);
    }
    has_failed(live);
    let mut scratch = Scratch::default();
    let mut look = || read(live, &mut scratch, image, name, side);
    let pixels = if image.point == 0 {
        live.with_shown_buffer(false, || {
            let pixels = look();
            // SAFETY: no pointers.
            unsafe { gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, 0)) };
            pixels
        })
    } else {
        look()
    };
    // SAFETY: no pointers.
    unsafe {
        gl!(live, glBindFramebuffer(gl::DRAW_FRAMEBUFFER, drawn));
        gl!(live, glBindFramebuffer(gl::READ_FRAMEBUFFER, read_from));
        gl!(live, glBindRenderbuffer(gl::RENDERBUFFER, renderbuffer));
    }
    delete(live, f::glDeleteFramebuffers, &scratch.framebuffers);
    delete(live, f::glDeleteRenderbuffers, &scratch.renderbuffers);
    undo.run(live);
    pixels
}
