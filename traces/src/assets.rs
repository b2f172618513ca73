//! Makes programs, textures and buffers. Every function needs the context of `gl` to be current, which a borrow of a
//! [`Pbuffer`] ensures.

use anyhow::{Error, Result, ensure};
use glam::{Vec3, vec3};
use glow::HasContext;

use crate::pbuffer::Pbuffer;

/// A square texture's texels.
pub struct Image {
    size: u16,
    rgba: Vec<u8>,
}

impl Image {
    /// `pattern` gives the colour at each point of the unit square.
    pub fn new(size: u16, mut pattern: impl FnMut(f32, f32) -> Vec3) -> Self {
        let centres = || (0..size).map(|texel| (f32::from(texel) + 0.5) / f32::from(size));
        let mut rgba = Vec::new();
        for (u, v) in centres().flat_map(|v| centres().map(move |u| (u, v))) {
            let colour = pattern(u, v) * 255.0;
            rgba.extend_from_slice(&[colour.x as u8, colour.y as u8, colour.z as u8, 255]);
        }
        Self { size, rgba }
    }
}

pub fn rgb(hex: u32) -> Vec3 {
    let [_, red, green, blue] = hex.to_be_bytes().map(f32::from);
    vec3(red, green, blue) / 255.0
}

pub fn program(pbuffer: &Pbuffer, vertex_shader: &str, fragment_shader: &str) -> Result<glow::Program> {
    let gl = pbuffer.gl();
    // SAFETY: the context is current, and every name was just made in it.
    unsafe {
        let program = gl.create_program().map_err(Error::msg)?;
        for (stage, source) in [(glow::VERTEX_SHADER, vertex_shader), (glow::FRAGMENT_SHADER, fragment_shader)] {
            let shader = gl.create_shader(stage).map_err(Error::msg)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            ensure!(gl.get_shader_compile_status(shader), "a shader failed: {}", gl.get_shader_info_log(shader));
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        ensure!(gl.get_program_link_status(program), "linking failed: {}", gl.get_program_info_log(program));
        Ok(program)
    }
}

/// With mipmaps. It is left bound.
pub fn texture(pbuffer: &Pbuffer, image: &Image) -> Result<glow::Texture> {
    let (gl, size, pixels) = (pbuffer.gl(), image.size.into(), glow::PixelUnpackData::Slice(Some(&image.rgba)));
    // SAFETY: the context is current, and an image holds `size` × `size` texels of four bytes.
    unsafe {
        let texture = gl.create_texture().map_err(Error::msg)?;
        gl.bind_texture(glow::TEXTURE_2D, Some(texture));
        gl.tex_image_2d(
            glow::TEXTURE_2D,
            0,
            glow::RGBA8 as i32,
            size,
            size,
            0,
            glow::RGBA,
            glow::UNSIGNED_BYTE,
            pixels,
        );
        gl.generate_mipmap(glow::TEXTURE_2D);
        gl.tex_parameter_i32(glow::TEXTURE_2D, glow::TEXTURE_MIN_FILTER, glow::LINEAR_MIPMAP_NEAREST as i32);
        Ok(texture)
    }
}

/// It is left bound to `target`.
pub fn buffer(pbuffer: &Pbuffer, target: u32, bytes: &[u8], usage: u32) -> Result<glow::Buffer> {
    let gl = pbuffer.gl();
    // SAFETY: the context is current, and the size is the slice's.
    unsafe {
        let buffer = gl.create_buffer().map_err(Error::msg)?;
        gl.bind_buffer(target, Some(buffer));
        gl.buffer_data_u8_slice(target, bytes, usage);
        Ok(buffer)
    }
}
