//! What a scene consists of, before anything is given to GL.

use glam::camera::rh::{proj::opengl::perspective, view::look_at_mat4};
use glam::{Mat4, Vec3, Vec4};

use crate::assets::Image;
use crate::pbuffer::{HEIGHT, WIDTH};
use crate::shape::Shape;
use crate::twin::Twin;

pub struct World {
    /// Each shape with the number of the vertex and index buffer pair that holds it.
    pub shapes: Vec<(Shape, usize)>,
    pub textures: Vec<Image>,
    /// Shaders come without their version and their uniforms, which [`crate::uniforms`] declares.
    pub vertex_shader: &'static str,
    /// One for each program.
    pub fragment_shaders: Vec<String>,
    /// Uniforms that never change: a `vec4` or an array of them.
    pub constants: Vec<(&'static str, Vec<Vec4>)>,
    /// Whether uniforms are in a block, rather than loose.
    pub uniform_block: bool,
    pub blending: bool,
    pub sky: Vec3,
    /// In the order of drawing.
    pub objects: Vec<Object>,
    /// By the time in seconds.
    pub camera: fn(f32) -> Camera,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Material {
    pub program: usize,
    pub texture: usize,
}

#[derive(Clone, Copy)]
pub struct Object {
    pub shape: usize,
    pub material: Material,
    pub tint: Vec4,
    pub place: Mat4,
    /// Radians a second round the world's Y axis, and round its own.
    pub orbit: f32,
    pub spin: f32,
}

impl Object {
    pub fn new(shape: usize, place: Mat4) -> Self {
        Self { shape, material: Material::default(), tint: Vec4::ONE, place, orbit: 0.0, spin: 0.0 }
    }

    pub fn moves(&self) -> bool {
        self.orbit != 0.0 || self.spin != 0.0
    }

    pub fn model(&self, seconds: f32) -> Mat4 {
        match self.moves() {
            true => {
                Mat4::from_rotation_y(self.orbit * seconds) * self.place * Mat4::from_rotation_y(self.spin * seconds)
            }
            false => self.place,
        }
    }
}

/// A model matrix.
pub fn placed(at: Vec3, turn: f32, size: f32) -> Mat4 {
    Mat4::from_translation(at) * Mat4::from_rotation_y(turn) * Mat4::from_scale(Vec3::splat(size))
}

pub struct Camera {
    pub eye: Vec3,
    pub view: Mat4,
    pub projection: Mat4,
}

impl Camera {
    pub fn new(eye: Vec3, target: Vec3) -> Self {
        let projection = perspective(0.8, WIDTH as f32 / HEIGHT as f32, 1.0, 200.0);
        Self { eye, view: look_at_mat4(eye, target, Vec3::Y), projection }
    }
}

impl World {
    /// Makes those of the twin's optimisations that an engine makes once, while it loads a level.
    pub fn optimise(&mut self, twin: Twin) {
        if twin.vertex_cache {
            for (shape, _) in &mut self.shapes {
                shape.indices = meshopt::optimize_vertex_cache(&shape.indices, shape.vertices.len());
            }
        }
        if twin.pretransform {
            self.bake();
        }
        if twin.coalesce || twin.instance {
            self.shapes.iter_mut().for_each(|(_, buffers)| *buffers = 0);
        }
        if twin.sort_state {
            self.objects.sort_by_key(|object| (object.material, self.shapes[object.shape].1));
        }
        self.blending &= !twin.opaque;
    }

    /// Immobile objects that look alike become one shape in world space, drawn where the first of them was.
    fn bake(&mut self) {
        let first_baked = self.shapes.len();
        for object in std::mem::take(&mut self.objects) {
            if object.moves() {
                self.objects.push(object);
                continue;
            }
            let (shape, buffers) = &self.shapes[object.shape];
            let (shape, buffers) = (shape.transformed(object.place), *buffers);
            let is_alike = |other: &&Object| {
                other.shape >= first_baked && (other.material, other.tint) == (object.material, object.tint)
            };
            match self.objects.iter().find(is_alike) {
                Some(baked) => self.shapes[baked.shape].0.append(&shape),
                None => {
                    self.objects.push(Object { shape: self.shapes.len(), place: Mat4::IDENTITY, ..object });
                    self.shapes.push((shape, buffers));
                }
            }
        }
    }
}
