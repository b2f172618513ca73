//! Drifting sprites that have to be blended in their order. The next one nearly always has another texture, so each
//! is a batch of its own.

use std::collections::HashMap;

use anyhow::{Error, Result};
use fastrand::Rng;
use glam::{Vec2, vec2};
use glow::HasContext;

use crate::assets::{self, Image};
use crate::pbuffer::{HEIGHT, Pbuffer, WIDTH};
use crate::twin::Twin;
use crate::{DrawFrame, Scene, gouraud};

pub const SCENE: Scene = Scene {
    name: "sprites",
    about: "1,500 blended sprites that alternate among 4 small textures",
    twins: &["atlas"],
    load,
};

const SPRITES: usize = 1500;
const TEXTURES: u16 = 4;
/// Of a texture, and of a sprite on screen.
const SIDE: u16 = 16;
const CORNERS: [Vec2; 6] = [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::Y, Vec2::X, Vec2::ONE];

const VERTEX_SHADER: &str = "#version 330 core
layout(location = 0) in vec2 place;
layout(location = 1) in vec2 uv;
out vec2 at;
void main() { gl_Position = vec4(place, 0.0, 1.0); at = uv; }";

const FRAGMENT_SHADER: &str = "#version 330 core
uniform sampler2D image;
in vec2 at;
out vec4 colour;
void main() { colour = texture(image, at) * vec4(1.0, 1.0, 1.0, 0.7); }";

/// A row of `count` textures from `first` on, in the lower part of a square.
fn image(first: u16, count: u16) -> Image {
    Image::new(SIDE * count, |u, v| {
        let at = vec2(u, v) * f32::from(count);
        gouraud::colour(usize::from(first) + at.x as usize) * (1.2 - (at.fract() - 0.5).length())
    })
}

/// Places are whole pixels, and so each pixel has one texel.
fn vertices(frame: u32, has_atlas: bool) -> Vec<u8> {
    let (mut random, window, mut bytes) = (Rng::with_seed(5), vec2(WIDTH as f32, HEIGHT as f32), Vec::new());
    for texture in (0..TEXTURES).cycle().take(SPRITES) {
        let start = vec2(random.u32(..WIDTH) as f32, random.u32(..HEIGHT) as f32);
        let place = (start + frame as f32 * vec2(random.i8(-2..3).into(), random.i8(-2..3).into())).rem_euclid(window);
        for corner in CORNERS {
            let uv = if has_atlas { (corner + Vec2::X * f32::from(texture)) / f32::from(TEXTURES) } else { corner };
            let place = 2.0 * (place + corner * f32::from(SIDE)) / window - 1.0;
            bytes.extend([place.x, place.y, uv.x, uv.y].into_iter().flat_map(f32::to_le_bytes));
        }
    }
    bytes
}

fn load(pbuffer: &Pbuffer, twin: Twin) -> Result<DrawFrame<'_>> {
    let (gl, program) = (pbuffer.gl(), assets::program(pbuffer, VERTEX_SHADER, FRAGMENT_SHADER)?);
    let images = if twin.atlas { vec![image(0, TEXTURES)] } else { (0..TEXTURES).map(|no| image(no, 1)).collect() };
    let mut textures = Vec::new();
    // SAFETY: the context is current, and every name was just made in it.
    unsafe {
        for image in images {
            textures.push(assets::texture(pbuffer, &image)?);
            for filter in [glow::TEXTURE_MIN_FILTER, glow::TEXTURE_MAG_FILTER] {
                gl.tex_parameter_i32(glow::TEXTURE_2D, filter, glow::NEAREST as i32);
            }
        }
        gl.bind_vertex_array(Some(gl.create_vertex_array().map_err(Error::msg)?));
        assets::buffer(pbuffer, glow::ARRAY_BUFFER, &vertices(0, twin.atlas), glow::STREAM_DRAW)?;
        for attribute in 0..2 {
            gl.vertex_attrib_pointer_f32(attribute, 2, glow::FLOAT, false, 16, 8 * attribute as i32);
            gl.enable_vertex_attrib_array(attribute);
        }
        gl.use_program(Some(program));
        gl.enable(glow::BLEND);
        gl.blend_func(glow::SRC_ALPHA, glow::ONE_MINUS_SRC_ALPHA);
        gl.clear_color(0.1, 0.1, 0.2, 1.0);
    }
    let mut known = HashMap::new();
    Ok(Box::new(move |frame| {
        known.retain(|_, _| twin.is_timed);
        let bytes = known.entry(frame).or_insert_with(|| vertices(frame, twin.atlas));
        let (batches, corners) = if twin.atlas { (1, SPRITES * CORNERS.len()) } else { (SPRITES, CORNERS.len()) };
        // SAFETY: the context is current, and the buffer holds the vertices of all sprites.
        unsafe {
            gl.clear(glow::COLOR_BUFFER_BIT);
            gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytes, glow::STREAM_DRAW);
            for (batch, &texture) in (0..batches).zip(textures.iter().cycle()) {
                gl.bind_texture(glow::TEXTURE_2D, Some(texture));
                gl.draw_arrays(glow::TRIANGLES, (batch * corners) as i32, corners as i32);
            }
        }
        Ok(())
    }))
}
