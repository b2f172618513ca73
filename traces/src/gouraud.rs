//! The world that the smaller scenes start from: loose uniforms, and one sun worked out at the vertices.

use glam::{Vec3, vec3};

use crate::assets::rgb;
use crate::world::{Camera, World};

const VERTEX_SHADER: &str = "layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
out vec3 lit;
out vec2 texel;
void main() {
    gl_Position = projection * (view * (model * vec4(position, 1.0)));
    vec3 facing = normalize(mat3(normal_matrix) * normal);
    lit = tint.rgb * (0.45 + 0.55 * max(dot(facing, sun.xyz), 0.0));
    texel = uv;
}";

const COLOURS: [u32; 8] = [0xe5584c, 0xf7c531, 0x4f9be0, 0xf4f4f4, 0x5fbf7a, 0xe08ad0, 0xf09040, 0x62d6d0];

pub fn colour(no: usize) -> Vec3 {
    rgb(COLOURS[no % COLOURS.len()])
}

/// `statements` may change `colour`, which starts as the lit texel.
pub fn fragment_shader(statements: &str) -> String {
    format!(
        "uniform sampler2D pattern;
in vec3 lit;
in vec2 texel;
out vec4 pixel;
void main() {{
    vec3 colour = lit * texture(pattern, texel).rgb;
    {statements}
    pixel = vec4(colour, 1.0);
}}"
    )
}

/// It has nothing in it yet. Its objects need tints.
pub fn world(camera: fn(f32) -> Camera) -> World {
    World {
        shapes: Vec::new(),
        textures: Vec::new(),
        vertex_shader: VERTEX_SHADER,
        fragment_shaders: vec![fragment_shader("")],
        constants: vec![("sun", vec![vec3(0.4, 0.7, 0.6).normalize().extend(0.0)])],
        uniform_block: false,
        blending: false,
        sky: rgb(0x16222f),
        objects: Vec::new(),
        camera,
    }
}
