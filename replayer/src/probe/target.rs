//! Asks the driver for the formats of the framebuffer that is bound for drawing.

use driver::{Live, gl};
use glapi::gl;
use glstate::live::NoCopy;
use reel::marks::{COLOUR_ATTACHMENTS, Formats};

/// Each with the type of its channels, and their bits.
const COLOUR_FORMATS: [(u32, u32, [u32; 4]); 28] = [
    (gl::RGBA8, gl::UNSIGNED_NORMALIZED, [8, 8, 8, 8]),
    (gl::RGB8, gl::UNSIGNED_NORMALIZED, [8, 8, 8, 0]),
    (gl::RG8, gl::UNSIGNED_NORMALIZED, [8, 8, 0, 0]),
    (gl::R8, gl::UNSIGNED_NORMALIZED, [8, 0, 0, 0]),
    (gl::RGB565, gl::UNSIGNED_NORMALIZED, [5, 6, 5, 0]),
    (gl::RGB5_A1, gl::UNSIGNED_NORMALIZED, [5, 5, 5, 1]),
    (gl::RGBA4, gl::UNSIGNED_NORMALIZED, [4, 4, 4, 4]),
    (gl::RGB10_A2, gl::UNSIGNED_NORMALIZED, [10, 10, 10, 2]),
    (gl::RGB10_A2, gl::UNSIGNED_NORMALIZED, [10, 10, 10, 0]),
    (gl::RGBA16, gl::UNSIGNED_NORMALIZED, [16, 16, 16, 16]),
    (gl::RGB16, gl::UNSIGNED_NORMALIZED, [16, 16, 16, 0]),
    (gl::RG16, gl::UNSIGNED_NORMALIZED, [16, 16, 0, 0]),
    (gl::R16, gl::UNSIGNED_NORMALIZED, [16, 0, 0, 0]),
    (gl::RGBA8_SNORM, gl::SIGNED_NORMALIZED, [8, 8, 8, 8]),
    (gl::RGB8_SNORM, gl::SIGNED_NORMALIZED, [8, 8, 8, 0]),
    (gl::RG8_SNORM, gl::SIGNED_NORMALIZED, [8, 8, 0, 0]),
    (gl::RGBA16_SNORM, gl::SIGNED_NORMALIZED, [16, 16, 16, 16]),
    (gl::RGB16_SNORM, gl::SIGNED_NORMALIZED, [16, 16, 16, 0]),
    (gl::RG16_SNORM, gl::SIGNED_NORMALIZED, [16, 16, 0, 0]),
    (gl::R11F_G11F_B10F, gl::FLOAT, [11, 11, 10, 0]),
    (gl::RGBA16F, gl::FLOAT, [16, 16, 16, 16]),
    (gl::RGB16F, gl::FLOAT, [16, 16, 16, 0]),
    (gl::RG16F, gl::FLOAT, [16, 16, 0, 0]),
    (gl::R16F, gl::FLOAT, [16, 0, 0, 0]),
    (gl::RGBA32F, gl::FLOAT, [32, 32, 32, 32]),
    (gl::RGB32F, gl::FLOAT, [32, 32, 32, 0]),
    (gl::RG32F, gl::FLOAT, [32, 32, 0, 0]),
    (gl::R32F, gl::FLOAT, [32, 0, 0, 0]),
];

/// 0 for an attachment that is empty, of which GL allows no other question.
fn parameter(live: &Live, attachment: u32, pname: u32) -> u32 {
    let ask = |pname: u32| {
        let mut value = 0u32;
        // SAFETY: the answer is one integer.
        unsafe {
            gl!(live, glGetFramebufferAttachmentParameteriv(gl::DRAW_FRAMEBUFFER, attachment, pname, &raw mut value))
        };
        value
    };
    if ask(gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == gl::NONE { 0 } else { ask(pname) }
}

fn is_layered(live: &Live, attachment: u32) -> bool {
    live.version.at_least(32, 32)
        && parameter(live, attachment, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == gl::TEXTURE
        && parameter(live, attachment, gl::FRAMEBUFFER_ATTACHMENT_LAYERED) != 0
}

fn colour_format(live: &Live, attachment: u32) -> Result<u32, NoCopy> {
    let ask = |pname: u32| parameter(live, attachment, pname);
    let (ty, bits) = (
        ask(gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE),
        [0, 1, 2, 3].map(|channel| ask(gl::FRAMEBUFFER_ATTACHMENT_RED_SIZE + channel)),
    );
    let encodes = ask(gl::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == gl::SRGB
        && (live.version.es || live.is_enabled(gl::FRAMEBUFFER_SRGB));
    let known = COLOUR_FORMATS.iter().find(|format| (format.1, format.2) == (ty, bits));
    match ty {
        gl::NONE => Ok(0),
        gl::INT | gl::UNSIGNED_INT => Err(NoCopy::Integers),
        _ if encodes => Ok(gl::SRGB8_ALPHA8),
        _ => known.map(|format| format.0).ok_or(NoCopy::RareFormat),
    }
}

/// Depth can be copied only between buffers of one format.
fn depth_format(live: &Live, [depth, stencil]: [u32; 2]) -> u32 {
    let has_stencil = parameter(live, stencil, gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE) != 0;
    match (parameter(live, depth, gl::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE), has_stencil) {
        (0, false) => 0,
        (0, true) => gl::STENCIL_INDEX8,
        (16, false) => gl::DEPTH_COMPONENT16,
        (32, false) if live.version.es => gl::DEPTH_COMPONENT32F,
        (32, false) if parameter(live, depth, gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) == gl::FLOAT => {
            gl::DEPTH_COMPONENT32F
        }
        (32, false) => gl::DEPTH_COMPONENT32,
        (32, true) => gl::DEPTH32F_STENCIL8,
        (_, false) => gl::DEPTH_COMPONENT24,
        (_, true) => gl::DEPTH24_STENCIL8,
    }
}

/// For each output of a fragment shader, the colour attachment that it goes to, or `GL_NONE`. A window's colour counts
/// as the first attachment.
pub fn draw_buffers(live: &Live) -> [u32; COLOUR_ATTACHMENTS] {
    let (count, is_window) = (live.integer(gl::MAX_DRAW_BUFFERS), live.integer(gl::DRAW_FRAMEBUFFER_BINDING) == 0);
    std::array::from_fn(|output| match output as u32 {
        0 if is_window && live.integer(gl::DRAW_BUFFER0) != gl::NONE => gl::COLOR_ATTACHMENT0,
        output if output < count && !is_window => live.integer(gl::DRAW_BUFFER0 + output),
        _ => gl::NONE,
    })
}

pub fn formats(live: &Live) -> Result<Formats, NoCopy> {
    if !live.version.at_least(33, 30) || !live.offers(42, 30, "GL_ARB_texture_storage") {
        return Err(NoCopy::OldContext);
    }
    let is_window = live.integer(gl::DRAW_FRAMEBUFFER_BINDING) == 0;
    let drawn = draw_buffers(live).into_iter().filter(|&buffer| buffer != gl::NONE);
    if !is_window && drawn.chain([gl::DEPTH_ATTACHMENT]).any(|attachment| is_layered(live, attachment)) {
        return Err(NoCopy::RareFormat);
    }
    let mut colours = [0; COLOUR_ATTACHMENTS];
    for buffer in draw_buffers(live).into_iter().filter(|&buffer| buffer != gl::NONE) {
        let attachment = match is_window {
            false => buffer,
            true if live.version.es => gl::BACK,
            true if live.integer(gl::DOUBLEBUFFER) == 0 => gl::FRONT_LEFT,
            true => gl::BACK_LEFT,
        };
        let colour = colours.get_mut((buffer - gl::COLOR_ATTACHMENT0) as usize).ok_or(NoCopy::RareFormat)?;
        *colour = colour_format(live, attachment)?;
    }
    let depth = if is_window { [gl::DEPTH, gl::STENCIL] } else { [gl::DEPTH_ATTACHMENT, gl::STENCIL_ATTACHMENT] };
    Ok(Formats { colours, depth: depth_format(live, depth), samples: live.integer(gl::SAMPLES), is_window })
}
