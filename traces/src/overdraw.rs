//! A deep wall of marbled spheres, painted from the back with blending on although nothing is translucent.

use fastrand::Rng;
use glam::{Vec3, vec3};

use crate::assets::Image;
use crate::shape::Shape;
use crate::world::{Camera, Object, World, placed};
use crate::{Scene, gouraud, renderer};

pub const SCENE: Scene = Scene {
    name: "overdraw",
    about: "56 large spheres with costly pixels, drawn back to front with blending left on",
    twins: &["opaque", "opaque,sort-depth"],
    load: |pbuffer, twin| renderer::load(pbuffer, world(), twin),
};

const SPHERES: u8 = 56;
const EYE_DISTANCE: f32 = 30.0;

pub const MARBLE: &str = "vec2 p = texel * 18.0;
    p += sin(p.yx + 1.7);
    p += 0.5 * sin(2.0 * p.yx);
    colour *= 0.8 + 0.2 * sin(p.x + p.y);";

fn world() -> World {
    let mut random = Rng::with_seed(5);
    let sphere = |no: u8| {
        // Sizes grow with distance, so that every sphere covers about as much of the screen.
        let distance = 20.0 * 1.03f32.powi((SPHERES - no).into());
        let across = vec3(random.f32() - 0.5, 0.75 * (random.f32() - 0.5), 0.0) * 0.55;
        let place = placed(across * distance + Vec3::Z * (EYE_DISTANCE - distance), random.f32(), 0.11 * distance);
        Object { tint: gouraud::colour(no.into()).extend(1.0), spin: 0.4, ..Object::new(0, place) }
    };
    World {
        shapes: vec![(Shape::blob(160, |_| 1.0), 0)],
        textures: vec![Image::new(64, |_, v| Vec3::splat(1.0 - 0.2 * v))],
        fragment_shaders: vec![gouraud::fragment_shader(MARBLE)],
        blending: true,
        objects: (0..SPHERES).map(sphere).collect(),
        ..gouraud::world(|seconds| Camera::new(vec3(seconds.sin(), 0.0, EYE_DISTANCE), Vec3::NEG_Z * 20.0))
    }
}
