//! A framebuffer of ours with the formats of one of the program's.

use crate::undo::{Undo, delete, generate};
use driver::{Live, gl};
use glam::IVec2;
use glapi::{f, gl};

/// The internal formats of the colours that are drawn to, and that of depth and stencil or 0.
#[derive(Clone, PartialEq)]
pub struct Formats {
    pub colours: Vec<u32>,
    depth: u32,
}

impl Formats {
    /// Of the target that is bound. `None` if one of its colours is absent or holds integers.
    pub fn of_target(live: &Live) -> Option<Formats> {
        let ask = |attachment: u32, pname: u32| {
            let mut value = 0u32;
            // SAFETY: the answer is one integer.
            unsafe {
                gl!(
                    live,
                    glGetFramebufferAttachmentParameteriv(gl::DRAW_FRAMEBUFFER, attachment, pname, &raw mut value)
                )
            };
            value
        };
        let of = |attachment, pname| {
            if ask(attachment, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == gl::NONE { 0 } else { ask(attachment, pname) }
        };
        let is_window = live.integer(gl::DRAW_FRAMEBUFFER_BINDING) == 0;
        let mut buffers =
            Vec::from_iter((0..live.integer(gl::MAX_DRAW_BUFFERS)).map(|no| live.integer(gl::DRAW_BUFFER0 + no)));
        while buffers.pop_if(|buffer| *buffer == gl::NONE).is_some() {}
        let colour = |buffer: u32| {
            let side = if live.integer(gl::DOUBLEBUFFER) == 0 { gl::FRONT_LEFT } else { gl::BACK_LEFT };
            let buffer = if is_window && !live.version.es { side } else { buffer };
            let encodes = of(buffer, gl::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == gl::SRGB
                && (live.version.es || live.is_enabled(gl::FRAMEBUFFER_SRGB));
            match (
                of(buffer, gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE),
                of(buffer, gl::FRAMEBUFFER_ATTACHMENT_RED_SIZE),
            ) {
                (0 | gl::INT | gl::UNSIGNED_INT, _) => None,
                _ if encodes => Some(gl::SRGB8_ALPHA8),
                (gl::UNSIGNED_NORMALIZED, ..=10) if of(buffer, gl::FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE) == 0 => {
                    Some(gl::RGB8)
                }
                (gl::UNSIGNED_NORMALIZED, ..=10) => Some(gl::RGBA8),
                (_, ..=16) => Some(gl::RGBA16F),
                _ => Some(gl::RGBA32F),
            }
        };
        let colours = buffers
            .into_iter()
            .map(|buffer| colour(Some(buffer).filter(|&buffer| buffer != gl::NONE)?))
            .collect::<Option<Vec<_>>>()?;
        let [depth, stencil] =
            if is_window { [gl::DEPTH, gl::STENCIL] } else { [gl::DEPTH_ATTACHMENT, gl::STENCIL_ATTACHMENT] };
        let depth = match (
            of(depth, gl::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE),
            of(stencil, gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE),
        ) {
            (0, 0) => 0,
            (16, 0) => gl::DEPTH_COMPONENT16,
            (32, 0) => gl::DEPTH_COMPONENT32F,
            (32, _) => gl::DEPTH32F_STENCIL8,
            (_, 0) => gl::DEPTH_COMPONENT24,
            _ => gl::DEPTH24_STENCIL8,
        };
        (!colours.is_empty()).then_some(Formats { colours, depth })
    }
}

pub struct Atlas {
    pub formats: Formats,
    pub size: IVec2,
    pub framebuffer: u32,
    pub textures: Vec<u32>,
    depth: u32,
}

impl Atlas {
    /// `None` if the driver cannot make it.
    pub fn new(live: &Live, formats: Formats, size: IVec2) -> Option<Atlas> {
        let (framebuffer, depth, mut undo) =
            (generate(live, f::glGenFramebuffers), generate(live, f::glGenRenderbuffers), Undo::default());
        let textures = Vec::from_iter(formats.colours.iter().map(|_| generate(live, f::glGenTextures)));
        let attachments = Vec::from_iter((gl::COLOR_ATTACHMENT0..).take(textures.len()));
        undo.bind(live, f::glBindFramebuffer, [gl::DRAW_FRAMEBUFFER, framebuffer], gl::DRAW_FRAMEBUFFER_BINDING);
        undo.bind(live, f::glBindRenderbuffer, [gl::RENDERBUFFER, depth], gl::RENDERBUFFER_BINDING);
        // SAFETY: the count is the list's.
        let is_complete = unsafe {
            for ((&texture, &format), &attachment) in textures.iter().zip(&formats.colours).zip(&attachments) {
                undo.bind(live, f::glBindTexture, [gl::TEXTURE_2D, texture], gl::TEXTURE_BINDING_2D);
                gl!(live, glTexStorage2D(gl::TEXTURE_2D, 1, format, size.x, size.y));
                gl!(live, glTexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::LINEAR));
                for axis in [gl::TEXTURE_WRAP_S, gl::TEXTURE_WRAP_T] {
                    gl!(live, glTexParameteri(gl::TEXTURE_2D, axis, gl::CLAMP_TO_EDGE));
                }
                gl!(live, glFramebufferTexture2D(gl::DRAW_FRAMEBUFFER, attachment, gl::TEXTURE_2D, texture, 0));
            }
            gl!(live, glDrawBuffers(attachments.len(), attachments.as_ptr()));
            if formats.depth != 0 {
                let has_stencil = matches!(formats.depth, gl::DEPTH24_STENCIL8 | gl::DEPTH32F_STENCIL8);
                let attachment = if has_stencil { gl::DEPTH_STENCIL_ATTACHMENT } else { gl::DEPTH_ATTACHMENT };
                gl!(live, glRenderbufferStorage(gl::RENDERBUFFER, formats.depth, size.x, size.y));
                gl!(live, glFramebufferRenderbuffer(gl::DRAW_FRAMEBUFFER, attachment, gl::RENDERBUFFER, depth));
            }
            gl!(live, glCheckFramebufferStatus(gl::DRAW_FRAMEBUFFER)) as u32 == gl::FRAMEBUFFER_COMPLETE
        };
        undo.run(live);
        let atlas = Atlas { formats, size, framebuffer, textures, depth };
        if !is_complete {
            delete(live, f::glDeleteFramebuffers, &[atlas.framebuffer]);
            delete(live, f::glDeleteRenderbuffers, &[atlas.depth]);
            delete(live, f::glDeleteTextures, &atlas.textures);
        }
        is_complete.then_some(atlas)
    }
}

/// Copies the buffers that `bits` name from one framebuffer's corners to another's.
pub fn blit(live: &Live, (from, [a, b]): (u32, [IVec2; 2]), (to, [c, d]): (u32, [IVec2; 2]), bits: u32) {
    let mut undo = Undo::default();
    undo.bind(live, f::glBindFramebuffer, [gl::READ_FRAMEBUFFER, from], gl::READ_FRAMEBUFFER_BINDING);
    undo.bind(live, f::glBindFramebuffer, [gl::DRAW_FRAMEBUFFER, to], gl::DRAW_FRAMEBUFFER_BINDING);
    undo.switch(live, gl::SCISSOR_TEST, false);
    // SAFETY: no pointers.
    unsafe { gl!(live, glBlitFramebuffer(a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y, bits, gl::NEAREST)) };
    undo.run(live);
}
