//! The scene of Gogios, "Computational Optimizations for Real-Time 3D Rendering" (2017), rebuilt from its figures: a
//! floating island with 97 objects of nine meshes. 35 objects, with 36% of the triangles, are immobile.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use glam::{Mat4, Vec3, Vec4, vec3, vec4};

use crate::assets::{Image, rgb};
use crate::shape::{Shape, around};
use crate::world::{Camera, Object, World, placed};
use crate::{Scene, renderer};

pub const SCENE: Scene = Scene {
    name: "study",
    about: "97 objects of 172,020 triangles, with a 944-byte uniform block sent for each",
    twins: &[
        "coalesce",
        "split-uniforms",
        "sort-depth",
        "sort-depth:order=back",
        "instance",
        "pretransform",
        "vertex-cache",
    ],
    load: |pbuffer, twin| renderer::load(pbuffer, world(), twin),
};

const ISLAND_RADIUS: f32 = 22.0;
/// The block has room for this many, as an engine's does, and the level uses one.
const MAX_LAMPS: usize = 12;

const VERTEX_SHADER: &str = "layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
out vec3 place;
out vec3 facing;
out vec2 texel;
void main() {
    vec4 world = model * vec4(position, 1.0);
    gl_Position = projection * (view * world);
    place = world.xyz;
    facing = mat3(normal_matrix) * normal;
    texel = uv;
}";

const FRAGMENT_SHADER: &str = "uniform sampler2D atlas;
in vec3 place;
in vec3 facing;
in vec2 texel;
out vec4 pixel;
void main() {
    vec3 n = normalize(facing), halfway = normalize(normalize(eye.xyz - place) + sun_direction.xyz);
    vec3 to_lamp = lamp_position[0].xyz - place;
    float falloff = lamp_falloff[0].x + lamp_falloff[0].y * dot(to_lamp, to_lamp);
    vec3 light = ambient.rgb + sun_colour.rgb * max(dot(n, sun_direction.xyz), 0.0);
    light += lamp_colour[0].rgb * (max(dot(n, to_lamp), 0.0) / falloff);
    vec3 colour = emissive.rgb + diffuse.rgb * texture(atlas, texel).rgb * light;
    colour += specular.rgb * pow(max(dot(n, halfway), 0.0), 32.0);
    pixel = vec4(colour, 1.0);
}";

/// The texture has one band of colour for each mesh.
const COLOURS: [u32; 9] = [0xf2e3c2, 0x7fb865, 0xe5584c, 0x5b9bd9, 0xf0b840, 0x9be3e0, 0x9a948c, 0xf4f0ea, 0x3c8850];

fn ground(angle: f32, radius: f32) -> Vec3 {
    let at = around(angle, radius, 0.0);
    at.with_y(0.5 * (0.45 * at.x).sin() * (0.4 * at.z).cos() + 0.1 * (1.3 * at.x + 1.7 * at.z).sin())
}

fn shapes() -> [Shape; 9] {
    let turned = |triangles, height: f32, radius: fn(f32, f32) -> f32| {
        Shape::lathe(triangles, |angle, v| {
            around(angle, radius(angle, v) * (v * PI).sin().max(0.0).sqrt(), height * (1.0 - v))
        })
    };
    let spire = turned(12_394, 11.0, |angle, v| (0.8 + 2.4 * v) * (1.0 + 0.16 * (5.0 * angle + 16.0 * v).sin()));
    let island = Shape::lathe(49_512, |angle, v| match (v - 0.9) / 0.1 {
        ..0.0 => ground(angle, ISLAND_RADIUS * v / 0.9),
        below => ground(angle, ISLAND_RADIUS * (1.0 - below * below).max(0.0)) - Vec3::Y * 9.0 * below,
    });
    let balloon = turned(1_232, 3.2, |angle, v| (1.9 - 1.5 * v) * (1.0 + 0.05 * (8.0 * angle).cos()));
    let urchin = Shape::blob(19_200, |to| 2.3 + 0.5 * (7.0 * to.x).sin() * (7.0 * to.y).sin() * (7.0 * to.z).sin());
    let boulder = Shape::blob(274, |to| 0.9 + 0.2 * (3.0 * to.x + 2.0 * to.y).sin() * (4.0 * to.z).cos());
    let (crystal, stone) = (turned(6, 4.0, |_, _| 1.2), Shape::blob(30, |_| 0.9));
    let column = turned(1_140, 6.0, |_, v| 0.75 + 0.2 * (v * 2.0 * TAU).cos());
    let tree = turned(80, 5.0, |_, v| 0.3 + 2.4 * v);
    let mut shapes = [spire, island, balloon, urchin, boulder, crystal, stone, column, tree];
    for (band, shape) in (0u8..).zip(&mut shapes) {
        for [.., v] in &mut shape.vertices {
            *v = (f32::from(band) + 0.1 + 0.8 * *v) / COLOURS.len() as f32;
        }
    }
    shapes
}

fn objects() -> Vec<Object> {
    let mut random = Rng::with_seed(2017);
    let mut objects =
        vec![Object { spin: 0.6, ..Object::new(0, placed(Vec3::NEG_Y, 0.0, 1.0)) }, Object::new(1, Mat4::IDENTITY)];
    // The shape, how many, how far out, how high, and how fast they circle.
    for (shape, count, radius, height, orbit) in [
        (2, 5u8, 11.0, 7.0, -0.2),
        (3, 4, 7.5, 3.0, 0.3),
        (4, 26, 15.0, 2.0, -0.25),
        (4, 26, 17.5, 4.0, 0.15),
        (4, 12, 20.0, 0.3, 0.0),
        (5, 3, 4.2, -1.0, 0.0),
        (6, 8, 16.0, 0.2, 0.0),
        (7, 8, 12.5, -0.6, 0.0),
        (8, 3, 19.0, -0.6, 0.0),
    ] {
        for no in 0..count {
            let at = ground((f32::from(no) + 0.4 * random.f32()) / f32::from(count) * TAU + radius, radius);
            let at = if orbit == 0.0 { at + Vec3::Y * height } else { at.with_y(height + random.f32()) };
            let place = placed(at, random.f32() * TAU, 0.85 + 0.3 * random.f32());
            objects.push(Object { orbit, spin: 4.0 * orbit, ..Object::new(shape, place) });
        }
    }
    random.shuffle(&mut objects);
    objects
}

fn world() -> World {
    let lamps = |first: Vec4| [&[first][..], &[Vec4::ZERO; MAX_LAMPS - 1]].concat();
    let colours = COLOURS.map(rgb);
    let atlas = Image::new(2048, |u, v| {
        let (band, down) = ((v * colours.len() as f32) as usize, (v * 180.0) as u32);
        colours[band] * if ((u * 32.0) as u32 + down).is_multiple_of(2) { 1.0 } else { 0.9 }
    });
    World {
        shapes: shapes().into_iter().zip((0..4).cycle()).collect(),
        textures: vec![atlas],
        vertex_shader: VERTEX_SHADER,
        fragment_shaders: vec![FRAGMENT_SHADER.to_owned()],
        constants: vec![
            ("diffuse", vec![Vec4::ONE]),
            ("specular", vec![Vec4::splat(0.3)]),
            ("emissive", vec![Vec4::ZERO]),
            ("ambient", vec![vec4(0.34, 0.37, 0.44, 0.0)]),
            ("sun_direction", vec![vec3(0.4, 0.75, 0.5).normalize().extend(0.0)]),
            ("sun_colour", vec![vec4(0.7, 0.65, 0.55, 0.0)]),
            ("lamp_position", lamps(vec4(-10.0, 6.0, 8.0, 1.0))),
            ("lamp_colour", lamps(vec4(0.9, 0.5, 0.2, 0.0))),
            ("lamp_falloff", lamps(vec4(4.0, 0.2, 0.0, 0.0))),
        ],
        uniform_block: true,
        blending: false,
        sky: rgb(0xcfe6f5),
        objects: objects(),
        camera: |seconds| Camera::new(around(0.4 + 0.3 * seconds, 48.0, 16.0), Vec3::Y),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_meshes_and_their_uses_are_the_studys() {
        let (triangles, objects) = (shapes().map(|shape| shape.indices.len() / 3), objects());
        let uses: Vec<_> = (0..9).map(|shape| objects.iter().filter(|object| object.shape == shape).count()).collect();
        assert_eq!(triangles, [12_394, 49_512, 1_232, 19_200, 274, 6, 30, 1_140, 80]);
        assert_eq!(uses, [1, 1, 5, 4, 64, 3, 8, 8, 3]);

        let immobile: Vec<_> =
            objects.iter().filter(|object| !object.moves()).map(|object| triangles[object.shape]).collect();
        assert_eq!((100 * immobile.len() / 97, 100 * immobile.iter().sum::<usize>() / 172_020), (36, 36));
    }
}
