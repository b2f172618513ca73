//! Puffs of smoke, each in the middle of a sprite that is mostly clear.

use anyhow::{Error, Result};
use glam::Vec2;
use glow::HasContext;

use crate::cards::{Cards, SQUARE, drifting};
use crate::pbuffer::Pbuffer;
use crate::twin::Twin;
use crate::{DrawFrame, Scene};

pub const SCENE: Scene =
    Scene { name: "smoke", about: "60 large blended sprites, four fifths of each clear", twins: &["tighten"], load };

const SIDE: u16 = 128;
/// Of the puff, and with a margin for the filter.
const RADIUS: f32 = 0.25;
const OUTLINE: f32 = RADIUS + 1.5 / SIDE as f32;

fn texels() -> Vec<u8> {
    let texel = |at: u16| {
        let place = (Vec2::new((at % SIDE).into(), (at / SIDE).into()) + 0.5) / f32::from(SIDE);
        let alpha = (1.0 - place.distance(Vec2::splat(0.5)) / RADIUS).max(0.0).sqrt();
        [2.0 * place.x - 0.5, 2.0 * place.y - 0.5, 0.8, alpha].map(|channel| (255.0 * channel) as u8)
    };
    (0..SIDE * SIDE).flat_map(texel).collect()
}

fn load(pbuffer: &Pbuffer, twin: Twin) -> Result<DrawFrame<'_>> {
    let eighth = std::f32::consts::FRAC_PI_4;
    let corner = |no: u8| 0.5 + Vec2::from_angle(eighth * (f32::from(no) + 0.5)) * OUTLINE / (eighth / 2.0).cos();
    let shape = if twin.tighten { (0..8).map(|no| corner(no).to_array()).collect() } else { SQUARE.to_vec() };
    let (gl, puffs) = (pbuffer.gl(), Cards::new(pbuffer, &shape, "void main() { colour = texture(image, texel); }")?);
    // SAFETY: the context is current, and there are `SIDE` × `SIDE` texels of four bytes.
    unsafe {
        let (target, side, texels) = (glow::TEXTURE_2D, SIDE.into(), texels());
        let pixels = glow::PixelUnpackData::Slice(Some(&texels));
        gl.bind_texture(target, Some(gl.create_texture().map_err(Error::msg)?));
        gl.tex_image_2d(target, 0, glow::RGBA8 as i32, side, side, 0, glow::RGBA, glow::UNSIGNED_BYTE, pixels);
        gl.tex_parameter_i32(target, glow::TEXTURE_MIN_FILTER, glow::LINEAR as i32);
        gl.enable(glow::BLEND);
        gl.blend_func(glow::SRC_ALPHA, glow::ONE_MINUS_SRC_ALPHA);
    }
    Ok(Box::new(move |frame| {
        // SAFETY: the context is current.
        unsafe { gl.clear(glow::COLOR_BUFFER_BIT) };
        puffs.draw(drifting(60, 0.45, frame));
        Ok(())
    }))
}
