//! A ring of tiny rocks with darts flying among them, seen from within, so that much of it is off screen.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Mat4, Vec3, vec3};

use crate::assets::{Image, rgb};
use crate::shape::{Shape, around};
use crate::world::{Camera, Object, World, placed};
use crate::{Scene, gouraud, renderer};

pub const SCENE: Scene = Scene {
    name: "swarm",
    about: "5,000 tiny objects, half of them immobile, with a draw and loose uniforms for each",
    twins: &["instance", "pretransform", "cull"],
    load: |pbuffer, twin| renderer::load(pbuffer, world(), twin),
};

const OBJECTS: usize = 5000;

fn world() -> World {
    let mut random = Rng::with_seed(11);
    let object = |no: usize| {
        let (angle, shape) = (random.f32() * TAU, no % 4);
        let at = around(angle, 8.0 + 30.0 * random.f32().sqrt(), 8.0 * (random.f32() - random.f32()));
        let object = Object::new(shape, placed(at, angle, 0.16 + 0.14 * random.f32()));
        match shape {
            0 | 1 => Object { tint: rgb(0xb9aa98).extend(1.0), ..object },
            _ => Object {
                tint: gouraud::colour(random.usize(..)).extend(1.0),
                orbit: 0.1 + 0.2 * random.f32(),
                ..object
            },
        }
    };
    let mut objects: Vec<_> = (0..OBJECTS).map(object).collect();
    random.shuffle(&mut objects);
    let dart = |triangles| Shape::blob(triangles, |_| 1.0).transformed(Mat4::from_scale(vec3(1.8, 0.5, 0.6)));
    let shapes = [Shape::blob(12, |to| 1.0 + 0.3 * to.x), Shape::blob(16, |to| 1.0 + 0.3 * to.z), dart(6), dart(8)];
    World {
        shapes: shapes.map(|shape| (shape, 0)).into(),
        textures: vec![Image::new(16, |_, v| Vec3::splat(1.0 - 0.3 * v))],
        objects,
        ..gouraud::world(|seconds| Camera::new(around(0.1 * seconds, 30.0, 12.0), Vec3::NEG_Y * 2.0))
    }
}
