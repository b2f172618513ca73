//! Rocks on a plain before ranges of mountains: costly pixels, most of them far away.

use fastrand::Rng;
use glam::{Mat4, Vec3, vec3};

use crate::assets::{Image, rgb};
use crate::shape::Shape;
use crate::world::{Camera, Object, World, placed};
use crate::{Scene, gouraud, renderer};

pub const SCENE: Scene = Scene {
    name: "landscape",
    about: "ranges of mountains far behind a few rocks, all with costly pixels",
    twins: &[],
    load: |pbuffer, twin| renderer::load(pbuffer, world(64, 400), twin),
};

pub const SURGE: Scene = Scene {
    name: "surge",
    about: "the landscape with cheaper pixels, which cost about twice as much from frame 200 on",
    twins: &[],
    load: |pbuffer, twin| {
        let (mut calm, mut heavy) =
            (renderer::load(pbuffer, world(2, 100), twin)?, renderer::load(pbuffer, world(10, 100), twin)?);
        Ok(Box::new(move |frame| if frame < 200 { calm(frame) } else { heavy(frame) }))
    },
};

const MOUNTAINS: u8 = 24;
const ROCKS: u8 = 10;

/// Strata, bent again and again.
fn shader(bends: u32) -> String {
    let bend = |no: u32| {
        format!("p += {:.3} * sin({:.1} * p.yx + {no}.0);\n", 0.5 / f64::from(no), 0.7 + 0.02 * f64::from(no))
    };
    let bends: String = (1..=bends).map(bend).collect();
    gouraud::fragment_shader(&format!("vec2 p = texel * 9.0;\n{bends}colour *= 0.88 + 0.12 * sin(p.x + p.y);"))
}

fn world(bends: u32, triangles: u32) -> World {
    let mut random = Rng::with_seed(3);
    let tinted = |shape, place, colour| Object { tint: rgb(colour).extend(1.0), ..Object::new(shape, place) };
    let mut objects = Vec::new();
    for no in 0..ROCKS {
        let at = vec3(14.0 * (random.f32() - 0.5), 0.0, -4.0 - 1.5 * f32::from(no));
        objects.push(tinted(1, placed(at, 6.0 * random.f32(), 0.3 + 0.4 * random.f32()), 0xb9aa98));
    }
    for no in 0..MOUNTAINS {
        let distance = 60.0 + 4.0 * f32::from(no);
        let at = vec3(1.1 * distance * (random.f32() - 0.5), 0.0, -distance);
        let size = Mat4::from_scale(vec3(1.3, 0.5 + 0.06 * f32::from(no) * (1.0 + random.f32()), 0.6));
        objects.push(tinted(
            0,
            placed(at, 6.0 * random.f32(), 0.17 * distance) * size,
            [0x6f8f62, 0x8a8f98, 0xd8dde6][usize::from(no) / 8],
        ));
    }
    objects.push(tinted(
        2,
        placed(vec3(0.0, -1.0, -60.0), std::f32::consts::PI, 1.0) * Mat4::from_scale(vec3(130.0, 1.0, 130.0)),
        0x7fa65a,
    ));
    let rugged = |to: Vec3| 1.0 + 0.12 * (5.0 * to.x).sin() * (4.0 * to.z).cos() + 0.3 * to.y.max(0.0).powi(6);
    World {
        shapes: [Shape::blob(triangles, rugged), Shape::blob(120, rugged), Shape::blob(400, |_| 1.0)]
            .map(|shape| (shape, 0))
            .into(),
        textures: vec![Image::new(64, |_, v| Vec3::splat(1.0 - 0.25 * v))],
        fragment_shaders: vec![shader(bends)],
        sky: rgb(0x9cc4ec),
        objects,
        ..gouraud::world(|seconds| Camera::new(vec3(1.5 * (0.5 * seconds).sin(), 1.5, 2.0), vec3(0.0, 14.0, -60.0)))
    }
}
