//! A few spheres under three monitors, whose pictures are all drawn again in every frame, and waited for. One shows a
//! picture that moves, one a still, and one is switched off.

use anyhow::{Error, Result};
use glam::{Vec3, vec3};
use glow::HasContext;

use crate::assets::{self, Image};
use crate::pbuffer::{HEIGHT, Pbuffer, WIDTH};
use crate::shape::{Shape, around};
use crate::twin::Twin;
use crate::world::{Camera, Object, World, placed};
use crate::{DrawFrame, Scene, gouraud, renderer};

pub const SCENE: Scene = Scene {
    name: "monitors",
    about: "three monitors that are drawn and waited for in every frame, although one shows a still and one is off",
    twins: &["dead-work", "reuse", "unstall"],
    load,
};

const SIDE: i32 = 512;

const VERTEX_SHADER: &str = "#version 330 core
uniform vec4 place;
out vec2 texel;
void main() {
    texel = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(place.xy + texel * place.zw, -1.0, 1.0);
}";

const PICTURE_SHADER: &str = "#version 330 core
uniform float seconds;
in vec2 texel;
out vec4 pixel;
void main() {
    vec2 p = texel * 9.0;
    for (int octave = 1; octave < 7; octave++) p += sin(float(octave) * p.yx + seconds) / float(octave);
    pixel = vec4(0.5 + 0.5 * sin(p.xyx + vec3(0.0, 1.0, 2.0)), 1.0);
}";

const SCREEN_SHADER: &str = "#version 330 core
uniform sampler2D picture;
in vec2 texel;
out vec4 pixel;
void main() {
    pixel = texture(picture, texel);
}";

#[derive(Clone, Copy, PartialEq)]
enum Shows {
    Film,
    Still,
    Nothing,
}

struct Monitor {
    shows: Shows,
    texture: glow::Texture,
    framebuffer: glow::Framebuffer,
    is_drawn: bool,
}

fn world() -> World {
    let sphere = |no: u8| {
        let place = placed(around(f32::from(no) * 0.7, 4.0, 1.0), 0.0, 1.5);
        Object { tint: gouraud::colour(no.into()).extend(1.0), orbit: 0.6, ..Object::new(0, place) }
    };
    World {
        shapes: vec![(Shape::blob(3000, |_| 1.0), 0)],
        textures: vec![Image::new(64, |u, v| Vec3::splat(1.0 - 0.3 * (8.0 * u).fract() * v))],
        objects: (0..9).map(sphere).collect(),
        ..gouraud::world(|_| Camera::new(vec3(0.0, 6.0, 12.0), Vec3::Y))
    }
}

fn monitor(gl: &glow::Context, shows: Shows) -> Result<Monitor> {
    let (target, none) = (glow::TEXTURE_2D, glow::PixelUnpackData::Slice(None));
    // SAFETY: the context is current, and no pixels are read.
    unsafe {
        let (texture, framebuffer) =
            (gl.create_texture().map_err(Error::msg)?, gl.create_framebuffer().map_err(Error::msg)?);
        gl.bind_texture(target, Some(texture));
        gl.tex_image_2d(target, 0, glow::RGBA8 as i32, SIDE, SIDE, 0, glow::RGBA, glow::UNSIGNED_BYTE, none);
        gl.tex_parameter_i32(target, glow::TEXTURE_MIN_FILTER, glow::LINEAR as i32);
        gl.bind_framebuffer(glow::FRAMEBUFFER, Some(framebuffer));
        gl.framebuffer_texture_2d(glow::FRAMEBUFFER, glow::COLOR_ATTACHMENT0, target, Some(texture), 0);
        Ok(Monitor { shows, texture, framebuffer, is_drawn: false })
    }
}

fn load(pbuffer: &Pbuffer, twin: Twin) -> Result<DrawFrame<'_>> {
    let (gl, mut view) = (pbuffer.gl(), renderer::load(pbuffer, world(), twin)?);
    let picture = assets::program(pbuffer, VERTEX_SHADER, PICTURE_SHADER)?;
    let screen = assets::program(pbuffer, VERTEX_SHADER, SCREEN_SHADER)?;
    let mut monitors = [Shows::Film, Shows::Still, Shows::Nothing]
        .map(|shows| monitor(gl, shows))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    // SAFETY: the context is current.
    let (seconds, place, no_arrays) = unsafe {
        gl.use_program(Some(picture));
        gl.uniform_4_f32(gl.get_uniform_location(picture, "place").as_ref(), -1.0, -1.0, 2.0, 2.0);
        let no_arrays = gl.create_vertex_array().map_err(Error::msg)?;
        (gl.get_uniform_location(picture, "seconds"), gl.get_uniform_location(screen, "place"), no_arrays)
    };
    // SAFETY: the context is current, and no draw reads an array.
    Ok(Box::new(move |frame| unsafe {
        gl.use_program(Some(picture));
        gl.bind_vertex_array(Some(no_arrays));
        gl.viewport(0, 0, SIDE, SIDE);
        for monitor in &mut monitors {
            let is_spared = match monitor.shows {
                Shows::Film => false,
                Shows::Still => twin.reuse && monitor.is_drawn,
                Shows::Nothing => twin.dead_work,
            };
            if !is_spared {
                gl.bind_framebuffer(glow::FRAMEBUFFER, Some(monitor.framebuffer));
                gl.uniform_1_f32(
                    seconds.as_ref(),
                    if monitor.shows == Shows::Still { 0.0 } else { frame as f32 / 30.0 },
                );
                gl.draw_arrays(glow::TRIANGLE_STRIP, 0, 4);
                monitor.is_drawn = true;
            }
        }
        if !twin.unstall {
            gl.finish();
        }
        gl.bind_framebuffer(glow::FRAMEBUFFER, None);
        gl.viewport(0, 0, WIDTH as i32, HEIGHT as i32);
        view(frame)?;
        gl.use_program(Some(screen));
        gl.bind_vertex_array(Some(no_arrays));
        for (monitor, left) in monitors.iter().filter(|monitor| monitor.shows != Shows::Nothing).zip([-0.95, -0.3]) {
            gl.bind_texture(glow::TEXTURE_2D, Some(monitor.texture));
            gl.uniform_4_f32(place.as_ref(), left, 0.35, 0.6, 0.6);
            gl.draw_arrays(glow::TRIANGLE_STRIP, 0, 4);
        }
        Ok(())
    }))
}
