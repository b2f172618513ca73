//! A renderer that is wasteful on purpose, in the ways that real ones are. Each mesh has its own vertex array and
//! buffers, and each draw sets all state again, looks every uniform up by name and asks for errors.

use anyhow::{Error, Result, ensure};
use bytemuck::cast_slice;
use glam::{Mat4, Vec3};
use glow::HasContext;

use crate::assets::{self, Image};
use crate::mesh::{Mesh, Vertex};
use crate::pbuffer::{HEIGHT, Pbuffer, WIDTH};

const TEXTURE_SIZE: u16 = 32;

const VERTEX_SHADER: &str = "#version 330 core
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 colour;
layout(location = 3) in vec2 uv;
uniform mat4 view_projection;
uniform mat4 model;
uniform vec3 sun;
uniform float texture_scale;
out vec4 lit;
out vec2 texel;
void main() {
    gl_Position = view_projection * (model * vec4(position, 1.0));
    vec3 facing = mat3(model) * normal;
    vec3 light = vec3(0.56, 0.60, 0.70) + vec3(0.66, 0.56, 0.38) * max(dot(facing, sun), 0.0);
    lit = vec4(colour * light, smoothstep(45.0, 150.0, gl_Position.w));
    texel = uv * texture_scale;
}";

const FRAGMENT_SHADER: &str = "#version 330 core
uniform sampler2D pattern;
uniform vec3 sky;
in vec4 lit;
in vec2 texel;
out vec4 pixel;
void main() {
    pixel = vec4(mix(lit.rgb * texture(pattern, texel).rgb, sky, lit.a), 1.0);
}";

/// What all the draws of a frame share.
pub struct View {
    pub view_projection: Mat4,
    /// The direction to the sun, of unit length.
    pub sun: Vec3,
    /// The colour of the background and of the haze.
    pub sky: Vec3,
}

#[derive(Clone, Copy)]
pub struct Material {
    texture: glow::Texture,
    repeats_a_unit: f32,
}

pub struct Object {
    vertex_array: glow::VertexArray,
    indices: i32,
    material: Material,
}

/// Borrows the pbuffer, so its context is current in every method. GL objects live as long as that context.
pub struct Engine<'gl> {
    pbuffer: &'gl Pbuffer,
    gl: &'gl glow::Context,
    program: glow::Program,
}

impl<'gl> Engine<'gl> {
    pub fn new(pbuffer: &'gl Pbuffer) -> Result<Self> {
        Ok(Self { pbuffer, gl: pbuffer.gl(), program: assets::program(pbuffer, VERTEX_SHADER, FRAGMENT_SHADER)? })
    }

    /// `pattern` gives the colour at each point of the unit square. It is multiplied with a mesh's own colours.
    pub fn material(&self, repeats_a_unit: f32, pattern: impl FnMut(f32, f32) -> Vec3) -> Result<Material> {
        Ok(Material { texture: assets::texture(self.pbuffer, &Image::new(TEXTURE_SIZE, pattern))?, repeats_a_unit })
    }

    pub fn upload(&self, mesh: &Mesh, material: Material) -> Result<Object> {
        let (vertices, indices) = (cast_slice(&mesh.vertices), cast_slice(&mesh.indices));
        let gl = self.gl;
        // SAFETY: the context is current, and the attributes are offsets within a `Vertex` of the bound buffer.
        unsafe {
            let vertex_array = gl.create_vertex_array().map_err(Error::msg)?;
            gl.bind_vertex_array(Some(vertex_array));
            for (target, bytes) in [(glow::ARRAY_BUFFER, vertices), (glow::ELEMENT_ARRAY_BUFFER, indices)] {
                assets::buffer(self.pbuffer, target, bytes, glow::STATIC_DRAW)?;
            }
            for (location, floats, offset) in [(0, 3, 0), (1, 3, 12), (2, 3, 24), (3, 2, 36)] {
                gl.enable_vertex_attrib_array(location);
                gl.vertex_attrib_pointer_f32(location, floats, glow::FLOAT, false, size_of::<Vertex>() as i32, offset);
            }
            gl.bind_vertex_array(None);
            Ok(Object { vertex_array, indices: mesh.indices.len() as i32, material })
        }
    }

    pub fn clear(&self, view: &View) {
        // SAFETY: the context is current, and no call takes a pointer.
        unsafe {
            self.gl.viewport(0, 0, WIDTH as i32, HEIGHT as i32);
            self.gl.clear_color(view.sky.x, view.sky.y, view.sky.z, 1.0);
            self.gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
        }
    }

    /// `model` may turn and move the object, but not scale it.
    pub fn draw(&self, object: &Object, model: Mat4, view: &View) -> Result<()> {
        let gl = self.gl;
        // SAFETY: the context is current, and the vertex array has an index buffer of `object.indices` indices.
        let error = unsafe {
            gl.use_program(Some(self.program));
            gl.enable(glow::DEPTH_TEST);
            gl.enable(glow::CULL_FACE);
            gl.disable(glow::BLEND);
            gl.active_texture(glow::TEXTURE0);
            gl.bind_texture(glow::TEXTURE_2D, Some(object.material.texture));

            let uniform = |name| gl.get_uniform_location(self.program, name);
            for (name, matrix) in [("view_projection", view.view_projection), ("model", model)] {
                gl.uniform_matrix_4_f32_slice(uniform(name).as_ref(), false, &matrix.to_cols_array());
            }
            for (name, vector) in [("sun", view.sun), ("sky", view.sky)] {
                gl.uniform_3_f32(uniform(name).as_ref(), vector.x, vector.y, vector.z);
            }
            gl.uniform_1_f32(uniform("texture_scale").as_ref(), object.material.repeats_a_unit);
            gl.uniform_1_i32(uniform("pattern").as_ref(), 0);

            gl.bind_vertex_array(Some(object.vertex_array));
            gl.draw_elements(glow::TRIANGLES, object.indices, glow::UNSIGNED_SHORT, 0);
            gl.bind_vertex_array(None);
            gl.get_error()
        };
        ensure!(error == glow::NO_ERROR, "OpenGL reported error {error:#06x}");
        Ok(())
    }
}
