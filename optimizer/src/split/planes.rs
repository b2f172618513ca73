//! How each buffer of a target gets to memory and back without loss.

use crate::ir::reason::Reason;
use glapi::gl;
use reel::marks::{Formats, Plane};

const RARE: Reason = "draws to targets of a format that cannot be read back as it is";

/// An internal format that holds it, a type, and the bytes of a pixel. GLES reads only a few types (3.2, section 16.1.2).
fn colour(format: u32, is_es: bool) -> Result<(u32, u32, u32), Reason> {
    Ok(match format {
        gl::RGBA8 | gl::RGB8 | gl::RG8 | gl::R8 | gl::RGB565 | gl::RGB5_A1 | gl::RGBA4 => {
            (gl::RGBA8, gl::UNSIGNED_BYTE, 4)
        }
        gl::SRGB8_ALPHA8 => (format, gl::UNSIGNED_BYTE, 4),
        gl::RGB10_A2 => (format, gl::UNSIGNED_INT_2_10_10_10_REV, 4),
        gl::RGBA16 | gl::RGB16 | gl::RG16 | gl::R16 => (gl::RGBA16, gl::UNSIGNED_SHORT, 8),
        gl::RGBA16F | gl::RGB16F | gl::RG16F | gl::R16F | gl::R11F_G11F_B10F if is_es => (gl::RGBA16F, gl::FLOAT, 16),
        gl::RGBA16F | gl::RGB16F | gl::RG16F | gl::R16F => (gl::RGBA16F, gl::HALF_FLOAT, 8),
        gl::R11F_G11F_B10F => (format, gl::UNSIGNED_INT_10F_11F_11F_REV, 4),
        gl::RGBA32F | gl::RGB32F | gl::RG32F | gl::R32F => (gl::RGBA32F, gl::FLOAT, 16),
        _ => return Err(RARE),
    })
}

/// Depth can be copied only between buffers of one format.
fn depth(internal: u32) -> Result<Plane, Reason> {
    let (alone, with_stencil) =
        ((gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT), (gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH_STENCIL));
    let ((attachment, format), ty, bytes) = match internal {
        gl::DEPTH_COMPONENT16 => (alone, gl::UNSIGNED_SHORT, 2),
        gl::DEPTH_COMPONENT24 | gl::DEPTH_COMPONENT32 => (alone, gl::UNSIGNED_INT, 4),
        gl::DEPTH_COMPONENT32F => (alone, gl::FLOAT, 4),
        gl::DEPTH24_STENCIL8 => (with_stencil, gl::UNSIGNED_INT_24_8, 4),
        gl::DEPTH32F_STENCIL8 => (with_stencil, gl::FLOAT_32_UNSIGNED_INT_24_8_REV, 8),
        _ => return Err(RARE),
    };
    Ok(Plane { attachment, internal, format, ty, bytes })
}

/// Those with the largest pixels come first, so that each is aligned.
pub fn of(formats: Formats, is_es: bool) -> Result<Vec<Plane>, Reason> {
    let mut planes = Vec::new();
    for number in formats.attachments() {
        let (internal, ty, bytes) = colour(formats.colours[number], is_es)?;
        let format = if internal == gl::R11F_G11F_B10F { gl::RGB } else { gl::RGBA };
        planes.push(Plane { attachment: gl::COLOR_ATTACHMENT0 + number as u32, internal, format, ty, bytes });
    }
    match formats.depth {
        0 => {}
        _ if is_es => return Err("draws whose depth is used later, which GLES cannot read back"),
        format => planes.push(depth(format)?),
    }
    planes.sort_by_key(|plane| std::cmp::Reverse(plane.bytes));
    Ok(planes)
}
