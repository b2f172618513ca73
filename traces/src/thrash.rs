//! A field of small gems in no useful order, so that nearly every draw switches program and texture. Each has a cut of
//! its own and spins, which leaves nothing to bake, and no copies to instance.

use fastrand::Rng;
use glam::{Vec3, vec3};

use crate::assets::Image;
use crate::shape::{Shape, around};
use crate::world::{Camera, Material, Object, World, placed};
use crate::{Scene, gouraud, renderer};

pub const SCENE: Scene = Scene {
    name: "thrash",
    about: "900 small objects that switch among 6 programs and 8 textures on nearly every draw",
    twins: &["sort-state", "instance"],
    load: |pbuffer, twin| renderer::load(pbuffer, world(), twin),
};

const ROWS: u8 = 30;
const TEXTURES: usize = 8;
const FINISHES: [&str; 6] = [
    "",
    "colour = sqrt(colour);",
    "colour *= colour;",
    "colour *= 0.7 + 0.3 * sin(30.0 * texel.y);",
    "colour = mix(colour, colour.gbr, texel.y);",
    "colour += 0.3 * smoothstep(0.8, 0.9, lit.g);",
];

fn world() -> World {
    let mut random = Rng::with_seed(3);
    let rows = || (0..ROWS).map(|row| f32::from(row) - f32::from(ROWS - 1) / 2.0);
    let gem = |(no, at)| Object {
        material: Material { program: random.usize(..FINISHES.len()), texture: random.usize(..TEXTURES) },
        tint: Vec3::splat(0.95).extend(1.0),
        spin: 1.0,
        ..Object::new(no, placed(at, 6.0 * random.f32(), 0.4))
    };
    let cut = |phase: f32| Shape::blob(20, |to| 1.0 + 0.1 * (phase + 3.0 * to.x).sin());
    let stripes = |no| Image::new(32, |u, _| gouraud::colour(no) * if (4.0 * u).fract() < 0.5 { 1.0 } else { 0.75 });
    World {
        shapes: (0..u16::from(ROWS).pow(2)).map(|no| (cut(f32::from(no)), 0)).collect(),
        textures: (0..TEXTURES).map(stripes).collect(),
        fragment_shaders: FINISHES.map(gouraud::fragment_shader).into(),
        objects: rows().flat_map(|z| rows().map(move |x| vec3(x, 0.0, z))).enumerate().map(gem).collect(),
        ..gouraud::world(|seconds| Camera::new(around(0.3 + 0.2 * seconds, 27.0, 30.0), Vec3::NEG_Y * 3.0))
    }
}
