//! What the scenes of flat cards share. A card is one polygon, which a uniform puts on screen.

use anyhow::{Error, Result};
use bytemuck::cast_slice;
use glow::HasContext;

use crate::assets;
use crate::pbuffer::{HEIGHT, Pbuffer, WIDTH};

/// In texture coordinates.
pub const SQUARE: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];

const VERTEX_SHADER: &str = "#version 330 core
layout(location = 0) in vec2 corner;
uniform vec4 place;
out vec2 texel;
void main() {
    texel = corner;
    gl_Position = vec4(place.xy + place.w * (2.0 * corner - 1.0), place.z, 1.0);
}";

/// A program for cards. It borrows the pbuffer, so its context is current in every method.
pub struct Cards<'gl> {
    gl: &'gl glow::Context,
    pub program: glow::Program,
    place: Option<glow::UniformLocation>,
    corners: i32,
}

/// Makes this convex polygon the shape of all cards.
fn bind_shape(pbuffer: &Pbuffer, corners: &[[f32; 2]]) -> Result<()> {
    let gl = pbuffer.gl();
    assets::buffer(pbuffer, glow::ARRAY_BUFFER, cast_slice(corners), glow::STATIC_DRAW)?;
    // SAFETY: the context is current, and the attribute is an offset into the bound buffer.
    unsafe {
        gl.bind_vertex_array(Some(gl.create_vertex_array().map_err(Error::msg)?));
        gl.vertex_attrib_pointer_f32(0, 2, glow::FLOAT, false, 0, 0);
        gl.enable_vertex_attrib_array(0);
        gl.viewport(0, 0, WIDTH as i32, HEIGHT as i32);
    }
    Ok(())
}

impl<'gl> Cards<'gl> {
    /// `code` has a `main` that makes `colour` of `texel` and `image`. The program is left in use.
    pub fn new(pbuffer: &'gl Pbuffer, corners: &[[f32; 2]], code: &str) -> Result<Cards<'gl>> {
        bind_shape(pbuffer, corners)?;
        let fragment = format!("#version 330 core\nin vec2 texel;\nuniform sampler2D image;\nout vec4 colour;\n{code}");
        let (gl, program) = (pbuffer.gl(), assets::program(pbuffer, VERTEX_SHADER, &fragment)?);
        // SAFETY: the context is current, and the program is its own.
        let place = unsafe {
            gl.use_program(Some(program));
            gl.get_uniform_location(program, "place")
        };
        Ok(Cards { gl, program, place, corners: corners.len() as i32 })
    }

    /// Each place is a centre, a depth and half a side, with the viewport going from -1 to 1.
    pub fn draw(&self, places: impl IntoIterator<Item = [f32; 4]>) {
        // SAFETY: the context is current, and the bound array has that many corners.
        unsafe {
            self.gl.use_program(Some(self.program));
            for place in places {
                self.gl.uniform_4_f32_slice(self.place.as_ref(), &place);
                self.gl.draw_arrays(glow::TRIANGLE_FAN, 0, self.corners);
            }
        }
    }
}

/// So many cards of one size that drift about the middle of the screen, the farthest first.
pub fn drifting(count: u16, size: f32, frame: u32) -> impl Iterator<Item = [f32; 4]> {
    (0..count).map(move |no| {
        let (turn, reach) = (2.4 * f32::from(no) + 0.01 * frame as f32, 1.05 - size);
        [reach * turn.sin(), reach * (1.7 * turn).cos(), 0.9 - f32::from(no) / f32::from(count), size]
    })
}
