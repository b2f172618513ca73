//! A driver's answers about its state and its programs. Unlike the model, it also knows what was never set.

use anyhow::Result;
use glam::{Mat4, Vec3, Vec4};
use glapi::gl;
use reel::marks::Formats;
use reel::{Calls, Rectangle, Size};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// How a draw is made for counting.
#[derive(Clone, Copy)]
pub enum Trial {
    /// As recorded.
    Real,
    /// With this depth function, and writing nothing.
    Ghost(u32),
    /// The same, with all fragments at the depth that `glClear` would write.
    AtClearDepth(u32),
    /// The same as a ghost, with only the fragments whose alpha is below 1. It takes a context with an alpha test.
    Translucent(u32),
}

/// A live replay. Apart from `run` and a real trial, nothing here changes its state or its pixels.
pub trait Driver {
    fn run(&mut self, calls: &Calls) -> Result<()>;
    fn setup(&mut self) -> Result<Setup>;
    fn matrices(&mut self) -> Result<Option<Matrices>>;
    /// `None` if something else transforms the vertices.
    fn fixed_vertex(&mut self) -> Result<Option<FixedVertex>>;
    fn interface(&mut self) -> Result<Interface>;
    /// The positions of each point, line or triangle of `mode`, if the current program captures them.
    fn capture(&mut self, draw: &Calls, mode: u32) -> Result<Option<Vec<Vec4>>>;
    /// Starts counting the samples that pass, and returns where in the next [`Driver::counts`] the answer is.
    fn count(&mut self, draw: &Calls, trial: Trial) -> Result<usize>;
    /// A driver that cannot count says 1 for any. This also frees what the trials needed.
    fn counts(&mut self) -> Result<Vec<u64>>;
    /// Whether a fragment in the rectangle, hidden or not, has an alpha below 1.
    fn is_translucent(&mut self, draw: &Calls, rectangle: Rectangle) -> Result<bool>;
    /// How many pixels depend on whether the first or the last of the draw's fragments at one depth wins.
    fn own_ties(&mut self, draw: &Calls, rectangle: Rectangle) -> Result<u64>;
}

/// Why no framebuffer like a draw's can be made.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum NoCopy {
    OldContext,
    Integers,
    RareFormat,
}

/// Each for colour and for alpha.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blend {
    pub source: [u32; 2],
    pub destination: [u32; 2],
    pub equation: [u32; 2],
}

/// The state around the depth test, whether or not it has an effect.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct DepthState {
    pub has_buffer: bool,
    pub is_tested: bool,
    pub func: u32,
    pub mask: bool,
    pub clear_value: f32,
    pub range: [f32; 2],
    /// Whether `glClipControl` has the range start at a z of 0, and not of -1.
    pub is_zero_to_one: bool,
    /// `GL_POLYGON_OFFSET_FILL`, with its factor and units.
    pub has_offset: bool,
    pub offset: [f32; 2],
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Setup {
    pub blend: Option<Blend>,
    pub has_logic_op: bool,
    pub color_mask: [bool; 4],
    /// `None` if the test is off, or there is no depth buffer.
    pub depth_func: Option<u32>,
    pub writes_depth: bool,
    pub clamps_depth: bool,
    pub depth: DepthState,
    /// Its function and reference, if it is on.
    pub alpha_test: Option<(u32, f32)>,
    /// Alpha to coverage, a sample mask, a stipple or the like is on.
    pub drops_samples: bool,
    pub tests_stencil: bool,
    /// There is one colour target, and it holds numbers from 0 to 1.
    pub has_plain_target: bool,
    /// The target is the surface, and not a framebuffer object.
    pub is_window: bool,
    pub has_color: bool,
    /// A bit for each output of a fragment shader that has a draw buffer.
    pub outputs: u32,
    /// Of the target. The probe always finds them.
    pub formats: Option<Result<Formats, NoCopy>>,
    /// The size of the surface, whatever the target is.
    pub window: Size,
    pub viewport: Rectangle,
    pub line_width: f32,
    /// Infinite if it differs from point to point.
    pub point_size: f32,
    pub fills_polygons: bool,
}

impl Blend {
    /// Whether the result is the source, for the given knowledge of its alpha.
    pub fn does_nothing(&self, is_solid: bool) -> bool {
        (0..2).all(|part| {
            self.equation[part] == gl::FUNC_ADD
                && (self.source[part] == gl::ONE || is_solid && self.source[part] == gl::SRC_ALPHA)
                && (self.destination[part] == gl::ZERO || is_solid && self.destination[part] == gl::ONE_MINUS_SRC_ALPHA)
        })
    }

    /// Whether it adds a term that does not depend on the target.
    pub fn adds(&self) -> bool {
        self.equation == [gl::FUNC_ADD; 2]
            && self.destination == [gl::ONE; 2]
            && self.source.iter().all(|factor| matches!(*factor, gl::ZERO..=gl::ONE_MINUS_SRC_ALPHA))
    }
}

impl Setup {
    pub fn writes_color(&self) -> bool {
        self.has_color && self.color_mask != [false; 4]
    }

    /// If the nearest fragment wins: 1 where that is the one of least depth, and -1 where of the greatest.
    pub fn depth_sign(&self) -> Option<i8> {
        match self.depth_func? {
            gl::LESS | gl::LEQUAL => Some(1),
            gl::GREATER | gl::GEQUAL => Some(-1),
            _ => None,
        }
    }

    /// Whether a fragment that is nearer replaces what was there, and nothing else has an effect.
    pub fn covers(&self) -> bool {
        self.depth_sign().is_some()
            && self.writes_depth
            && self.blend.is_none()
            && !self.has_logic_op
            && !self.tests_stencil
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Matrices {
    pub modelview: Mat4,
    pub projection: Mat4,
    /// The current normal. Drivers differ in what they make of one that is given as integers.
    pub normal: Vec3,
}

#[derive(Clone, Copy, Hash)]
pub struct Light {
    pub index: u32,
    pub is_local: bool,
    pub is_spot: bool,
}

/// What a texture unit's result is a multiple of.
#[derive(Clone, Copy, Default, Hash)]
pub struct Factors {
    pub texel: bool,
    pub previous: bool,
}

/// What the fixed-function vertex stage computes.
#[derive(Clone, Default, Hash)]
pub struct FixedVertex {
    pub is_lit: bool,
    pub lights: Vec<Light>,
    pub local_viewer: bool,
    pub two_sided: bool,
    pub separate_specular: bool,
    pub sums_colors: bool,
    /// The switch that makes a shader's back colours count.
    pub has_two_sided_programs: bool,
    pub normalises: bool,
    pub rescales: bool,
    /// Where the fog's distance comes from.
    pub fog: Option<u32>,
    pub clips: bool,
    /// Each unit that textures, with the mode that generates each coordinate, or 0.
    pub units: Vec<(u32, [u32; 4])>,
    /// For each of those, of its colour and of its alpha.
    pub factors: Vec<[Factors; 2]>,
    pub is_flat: bool,
}

pub struct VertexInput {
    pub name: String,
    pub ty: u32,
    pub count: u32,
    pub location: u32,
}

impl VertexInput {
    /// No fewer than it takes.
    pub fn locations(&self) -> Range<u32> {
        // Between these two, the matrices are the only types that an attribute can have.
        let is_matrix = (gl::FLOAT_MAT2..gl::UNSIGNED_INT_VEC2).contains(&self.ty);
        self.location..self.location.saturating_add(self.count * if is_matrix { 4 } else { 1 })
    }
}

pub struct Uniform {
    pub name: String,
    pub ty: u32,
    pub block: Option<usize>,
    pub offset: u32,
    pub matrix_stride: u32,
    pub is_row_major: bool,
}

impl Uniform {
    /// GL puts the block's name in front if the block has an instance name.
    pub fn member_name(&self, block: &str) -> &str {
        self.name.strip_prefix(block).and_then(|rest| rest.strip_prefix('.')).unwrap_or(&self.name)
    }
}

pub struct UniformBlock {
    pub name: String,
    pub binding: u32,
    pub size: u32,
}

/// What is active in a linked program.
#[derive(Default)]
pub struct Interface {
    pub attributes: Vec<VertexInput>,
    pub uniforms: Vec<Uniform>,
    pub blocks: Vec<UniformBlock>,
}
