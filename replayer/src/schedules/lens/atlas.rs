//! A framebuffer of ours with the formats of one of the program's.

use crate::schedules::framebuffers::{
    attach_renderbuffer, attach_texture, attachment, copy_colour, drawing_to, is_complete,
};
use crate::undo::{delete, generate};
use driver::{Live, gl};
use glam::IVec2;
use glapi::{f, gl};
use reel::marks::{COLOUR_ATTACHMENTS, Formats};

pub struct Atlas {
    pub formats: Formats,
    pub size: IVec2,
    /// What is drawn to.
    pub framebuffer: u32,
    /// The one with the textures. It is the same, unless that has several samples a pixel.
    resolved: u32,
    /// By attachment, with 0 for none.
    pub textures: [u32; COLOUR_ATTACHMENTS],
}

impl Atlas {
    /// `None` if the driver cannot make it.
    pub fn new(live: &Live, formats: Formats, size: IVec2) -> Option<Atlas> {
        let (resolved, mut textures) = (generate(live, f::glGenFramebuffers), [0; COLOUR_ATTACHMENTS]);
        let has_textures = drawing_to(live, resolved, formats.attachments(), || {
            for number in formats.attachments() {
                textures[number] = attach_texture(live, attachment(number), formats.colours[number], size);
            }
            formats.attachments().next().is_none() || is_complete(live)
        });
        let framebuffer = if formats.samples == 0 { resolved } else { generate(live, f::glGenFramebuffers) };
        let mut renderbuffers = Vec::new();
        let can_be_drawn_to = drawing_to(live, framebuffer, formats.attachments(), || {
            // Mesa keeps a window upside down, which mirrors the places of its samples.
            if formats.is_window
                && formats.samples != 0
                && live.version.at_least(43, 31)
                && live.has("GL_MESA_framebuffer_flip_y")
            {
                // SAFETY: no pointers.
                unsafe { gl!(live, glFramebufferParameteri(gl::DRAW_FRAMEBUFFER, gl::FRAMEBUFFER_FLIP_Y_MESA, 1)) };
            }
            let colours = formats.attachments().map(|number| (attachment(number), formats.colours[number]));
            let depth = match formats.depth {
                0 => None,
                gl::STENCIL_INDEX8 => Some(gl::STENCIL_ATTACHMENT),
                gl::DEPTH24_STENCIL8 | gl::DEPTH32F_STENCIL8 => Some(gl::DEPTH_STENCIL_ATTACHMENT),
                _ => Some(gl::DEPTH_ATTACHMENT),
            };
            for (attachment, format) in colours.filter(|_| formats.samples != 0).chain(depth.zip(Some(formats.depth))) {
                renderbuffers.push(attach_renderbuffer(live, attachment, (format, formats.samples), size));
            }
            is_complete(live)
        });
        if !has_textures || !can_be_drawn_to {
            delete(live, f::glDeleteFramebuffers, &[resolved, framebuffer]);
            delete(live, f::glDeleteRenderbuffers, &renderbuffers);
            delete(live, f::glDeleteTextures, &textures);
            return None;
        }
        Some(Atlas { formats, size, framebuffer, resolved, textures })
    }

    /// Brings the textures up to date, from the origin to `corner`.
    pub fn resolve(&self, live: &Live, corner: IVec2) {
        let all = [IVec2::ZERO, corner];
        for number in self.formats.attachments().filter(|_| self.resolved != self.framebuffer) {
            copy_colour(live, (self.framebuffer, all), (self.resolved, all), number);
        }
    }
}
