//! Declares a scene's uniforms and sends their values: loose, in one block, or in one block for each rate of change.
//!
//! All are made of `vec4`s, so their std140 layout is their values one after the other.

use std::ops::Range;

use anyhow::Result;
use bytemuck::cast_slice;
use glam::{Mat4, Vec4};
use glow::HasContext;

use crate::assets;
use crate::pbuffer::Pbuffer;
use crate::shape::normal_matrix;
use crate::twin::Twin;
use crate::world::{Camera, World};

/// The attribute at which an instance's values start, after those of a vertex.
pub const FIRST_INSTANCE_ATTRIBUTE: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Rate {
    Object,
    Frame,
    Never,
}

struct Uniform {
    name: &'static str,
    is_matrix: bool,
    rate: Rate,
    /// Where its floats are among all values.
    floats: Range<usize>,
}

impl Uniform {
    fn declaration(&self, prefix: &str) -> String {
        match (self.is_matrix, self.floats.len() / 4) {
            (true, _) => format!("mat4 {prefix}{};\n", self.name),
            (false, 1) => format!("vec4 {prefix}{};\n", self.name),
            (false, length) => format!("vec4 {prefix}{}[{length}];\n", self.name),
        }
    }
}

struct Block {
    name: &'static str,
    floats: Range<usize>,
    buffer: glow::Buffer,
    sent: Vec<f32>,
}

/// A uniform outside any block, in one program.
struct Loose {
    location: glow::UniformLocation,
    is_matrix: bool,
    rate: Rate,
    floats: Range<usize>,
    sent: Vec<f32>,
}

/// A program's loose uniforms, those of the object first.
pub struct Locations {
    loose: Vec<Loose>,
    /// Whether the program has been used in this frame, so that only those can have changed.
    is_current: bool,
}

/// Borrows the pbuffer, so its context is current in every method.
pub struct Uniforms<'gl> {
    gl: &'gl glow::Context,
    uniforms: Vec<Uniform>,
    values: Vec<f32>,
    /// None if the uniforms are loose. A block's place here is its binding point.
    blocks: Vec<Block>,
    bound: Option<glow::Buffer>,
}

impl<'gl> Uniforms<'gl> {
    pub fn new(pbuffer: &'gl Pbuffer, world: &World, twin: Twin) -> Result<Self> {
        let mut this =
            Self { gl: pbuffer.gl(), uniforms: Vec::new(), values: Vec::new(), blocks: Vec::new(), bound: None };
        let (matrix, vector) = ([Vec4::ZERO; 4], [Vec4::ZERO]);
        this.add("model", true, Rate::Object, &matrix);
        this.add("normal_matrix", true, Rate::Object, &matrix);
        if world.objects.iter().any(|object| object.tint != Vec4::ONE) {
            this.add("tint", false, Rate::Object, &vector);
        }
        let object_end = this.values.len();
        this.add("view", true, Rate::Frame, &matrix);
        this.add("projection", true, Rate::Frame, &matrix);
        this.add("eye", false, Rate::Frame, &vector);
        let frame_end = this.values.len();
        world.constants.iter().for_each(|(name, values)| this.add(name, false, Rate::Never, values));

        let end = this.values.len();
        let blocks = match (world.uniform_block, twin.split_uniforms) {
            (false, _) => vec![],
            (true, false) => vec![("Scene", 0..end)],
            (true, true) => {
                vec![("Object", 0..object_end), ("Frame", object_end..frame_end), ("Level", frame_end..end)]
            }
        };
        for (binding, (name, floats)) in (0..).zip(blocks) {
            let sent = this.values[floats.clone()].to_vec();
            let buffer = assets::buffer(pbuffer, glow::UNIFORM_BUFFER, cast_slice(&sent), glow::DYNAMIC_DRAW)?;
            // SAFETY: the context is current, and no call takes a pointer.
            unsafe { this.gl.bind_buffer_base(glow::UNIFORM_BUFFER, binding, Some(buffer)) };
            this.blocks.push(Block { name, floats, buffer, sent });
        }
        Ok(this)
    }

    fn add(&mut self, name: &'static str, is_matrix: bool, rate: Rate, values: &[Vec4]) {
        let first = self.values.len();
        self.values.extend(values.iter().flat_map(Vec4::to_array));
        self.uniforms.push(Uniform { name, is_matrix, rate, floats: first..self.values.len() });
    }

    fn at_rate(&self, rate: Rate) -> impl Iterator<Item = &Uniform> {
        self.uniforms.iter().filter(move |uniform| uniform.rate == rate)
    }

    /// Completes a shader. An instanced vertex shader takes each object's values from attributes instead.
    pub fn shader(&self, body: &str, instanced: bool) -> String {
        let mut text = "#version 330 core\n".to_owned();
        for block in &self.blocks {
            let members = self.uniforms.iter().filter(|uniform| block.floats.contains(&uniform.floats.start));
            let members: String = members.map(|uniform| format!("    {}", uniform.declaration(""))).collect();
            text += &format!("layout(std140) uniform {} {{\n{members}}};\n", block.name);
        }
        let is_used = |uniform: &&Uniform| {
            body.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == uniform.name)
        };
        for uniform in self.uniforms.iter().filter(is_used) {
            if instanced && uniform.rate == Rate::Object {
                let (name, location) = (uniform.name, FIRST_INSTANCE_ATTRIBUTE as usize + uniform.floats.start / 4);
                text += &format!("layout(location = {location}) in {}", uniform.declaration("instance_"));
                text += &format!("#define {name} instance_{name}\n");
            } else if self.blocks.is_empty() {
                text += &format!("uniform {}", uniform.declaration(""));
            }
        }
        text + body
    }

    /// Ties a newly linked program to the blocks, or finds its loose uniforms.
    pub fn locate(&self, program: glow::Program) -> Locations {
        let gl = self.gl;
        // SAFETY: the context is current, and the program is linked.
        unsafe {
            for (binding, block) in (0..).zip(&self.blocks) {
                if let Some(index) = gl.get_uniform_block_index(program, block.name) {
                    gl.uniform_block_binding(program, index, binding);
                }
            }
            let find = |Uniform { name, is_matrix, rate, floats }: &Uniform| {
                let location = gl.get_uniform_location(program, name)?;
                Some(Loose { location, is_matrix: *is_matrix, rate: *rate, floats: floats.clone(), sent: Vec::new() })
            };
            let loose = self.uniforms.iter().filter(|_| self.blocks.is_empty()).filter_map(find).collect();
            Locations { loose, is_current: false }
        }
    }

    /// Forgets what earlier frames sent, constants apart, so that a frame's calls do not depend on them.
    pub fn begin_frame<'a>(&mut self, camera: &Camera, programs: impl Iterator<Item = &'a mut Locations>) {
        let (view, projection) = (camera.view.to_cols_array(), camera.projection.to_cols_array());
        let values = [&view[..], &projection, &camera.eye.extend(1.0).to_array()].concat();
        let first = self.object_floats();
        self.values[first..][..values.len()].copy_from_slice(&values);

        self.bound = None;
        let changing = self.blocks.iter_mut().filter(|block| block.floats.start < first + values.len());
        changing.for_each(|block| block.sent.clear());
        for locations in programs {
            locations.is_current = false;
            locations.loose.iter_mut().filter(|loose| loose.rate != Rate::Never).for_each(|loose| loose.sent.clear());
        }
    }

    pub fn object_floats(&self) -> usize {
        self.at_rate(Rate::Object).map(|uniform| uniform.floats.len()).sum()
    }

    /// What an object's uniforms hold, and so does its instance.
    pub fn object_values(&self, model: Mat4, tint: Vec4) -> impl Iterator<Item = f32> + use<> {
        let matrices = [model, normal_matrix(model)].into_iter().flat_map(|matrix| matrix.to_cols_array());
        matrices.chain(tint.to_array()).take(self.object_floats())
    }

    pub fn set_object(&mut self, values: &[f32]) {
        self.values[..values.len()].copy_from_slice(values);
    }

    /// Sends each uniform of the program in use, or each whole block, if it has changed.
    pub fn send(&mut self, locations: &mut Locations) {
        let gl = self.gl;
        for block in &mut self.blocks {
            if changed(&mut block.sent, &self.values[block.floats.clone()]) {
                // SAFETY: the context is current, and the size is the slice's.
                unsafe {
                    if self.bound.replace(block.buffer) != Some(block.buffer) {
                        gl.bind_buffer(glow::UNIFORM_BUFFER, Some(block.buffer));
                    }
                    gl.buffer_sub_data_u8_slice(glow::UNIFORM_BUFFER, 0, cast_slice(&block.sent));
                }
            }
        }
        let is_current = std::mem::replace(&mut locations.is_current, true);
        for loose in locations.loose.iter_mut().take_while(|loose| loose.rate == Rate::Object || !is_current) {
            let values = &self.values[loose.floats.clone()];
            if changed(&mut loose.sent, values) {
                // SAFETY: the context is current, and the count is the slice's.
                unsafe {
                    match loose.is_matrix {
                        true => gl.uniform_matrix_4_f32_slice(Some(&loose.location), false, values),
                        false => gl.uniform_4_f32_slice(Some(&loose.location), values),
                    }
                }
            }
        }
    }
}

/// Brings `sent` up to date, and says whether it was not.
fn changed(sent: &mut Vec<f32>, values: &[f32]) -> bool {
    let differs = cast_slice::<f32, u8>(sent) != cast_slice::<f32, u8>(values);
    if differs {
        values.clone_into(sent);
    }
    differs
}
