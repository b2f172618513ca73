//! The passes that save fragments, or make them cheaper.

use super::{assert_becomes, assert_stays, optimised};
use crate::ir::frame::{Draw, Frame};
use glapi::{Slot, gl};

const OTHER: &str = "glDrawArrays(GL_TRIANGLES, 3, 3)";
const SKY: &str =
    "glDisable(GL_DEPTH_TEST); DRAW; where no-depth on-cleared samples=90000 shown=0; glEnable(GL_DEPTH_TEST)";
const DEPTH_ONLY: &str = "glColorMask(0, 0, 0, 0); glEnable(GL_POLYGON_OFFSET_FILL); glPolygonOffset(1, 4)";

/// The frame's draws by their recorded places, with `z` after a depth-only copy.
fn plan(frame: &str) -> String {
    let draws = |list| optimised(list, "glEnable(GL_DEPTH_TEST)", &[frame]).remove(0);
    let recorded = Vec::from_iter(draws("dedup").draws().map(|(_, draw)| draw.origin));
    let name = |(_, draw): (_, &Draw)| {
        let is_copy = draw.facts().unwrap().setup.color_mask == [false; 4];
        format!("{}{}", recorded.binary_search(&draw.origin).unwrap(), if is_copy { "z" } else { "" })
    };
    Vec::from_iter(draws("prepass").draws().map(name)).join(" ")
}

fn draws(facts: &[&str]) -> String {
    facts.iter().map(|facts| format!("DRAW; where {facts};")).collect()
}

#[test]
fn a_sky_moves_behind_the_scene_and_state_that_was_never_set_is_put_back() {
    let expected = format!(
        "glDepthFunc(GL_LESS); glDepthMask(1); glDepthRange(0, 1); {OTHER}
        glDepthFunc(GL_LEQUAL); glDepthMask(0); glDepthRange(1, 1); DRAW
        glDepthFunc(GL_LESS); glDepthMask(1); glDepthRange(0, 1)"
    );
    assert_becomes("prepass", "glEnable(GL_DEPTH_TEST)", &format!("{SKY}; {OTHER}; where"), &expected);
}

#[test]
fn a_sky_stays_beneath_what_blends_with_it() {
    let after_sky = |facts: &[&str]| plan(&format!("{SKY}; {}", draws(facts)));
    assert_eq!(after_sky(&["", "adds on-drawn ties", "", "adds"]), "1 2 3 0 4");
    assert_eq!(after_sky(&["", "adds on-drawn"]), "1 0 2", "it may lie on the sky in another frame");
    assert_eq!(after_sky(&["", "blends opaque-in-front fades"]), "1 0 2");
    assert_eq!(after_sky(&["blends opaque-in-front", "blends"]), "1 0 2");
    assert_eq!(after_sky(&["adds", "samples=90000"]), "2z 0 1 2");
    assert_eq!(after_sky(&["stencil", "samples=90000"]), "0 1 2");
    assert_eq!(plan(&draws(&["no-depth samples=90000 shown=0", ""])), "0 1", "it lies on earlier depths");
}

#[test]
fn an_occluder_lays_down_its_depth_first_and_is_then_drawn_as_before() {
    let frame = format!("DRAW; where z=0.5 samples=90000 shown=0; {OTHER}; where samples=90000");
    let before = "glEnable(GL_TEXTURE_2D)";
    let expected = format!(
        "{DEPTH_ONLY}; glDisable(GL_TEXTURE_2D); {OTHER}
        glColorMask(1, 1, 1, 1); glDisable(GL_POLYGON_OFFSET_FILL); glPolygonOffset(0, 0); glEnable(GL_TEXTURE_2D)
        DRAW; {OTHER}"
    );
    assert_becomes("prepass", before, &frame, &expected);
}

#[test]
fn no_pre_pass_is_added_where_it_saves_nothing() {
    assert_stays("prepass", "", &draws(&["samples=90000", "z=0.5 samples=0"]));
    assert_eq!(plan(&draws(&["samples=90000 shown=0", "samples=90000 triangles=50000"])), "0 1");
}

#[test]
fn an_occluder_behind_a_window_does_not_keep_out_what_shows_through_it() {
    let with = |window: &str| plan(&draws(&["z=0.9 samples=90000 shown=0", window, "z=0.5 samples=90000"]));
    assert_eq!(with("blends z=0"), "0 1 2");
    assert_eq!(with("blends z=0.7"), "2z 0 1 2");
    assert_eq!(with("blends z=0 x=0.5..1"), "2z 0 1 2");
}

#[test]
fn a_sky_is_tested_no_farther_than_the_fog_that_it_shows_through() {
    let frame = format!("{SKY}; {}", draws(&["blends z=0", "z=0.5 samples=90000"]));
    let frames = optimised("prepass", "glEnable(GL_DEPTH_TEST)", &[&frame]);
    assert_eq!(frames[0].draws().nth(1).unwrap().1.facts().unwrap().setup.depth.range, [0.5; 2]);
}

/// A texture of 8×8 of which only one texel shows.
fn dot([x, y]: [usize; 2], more: &str) -> String {
    let texels = Vec::from_iter((0..64).map(|at| if at == 8 * y + x { "9 9 9 9" } else { "9 9 9 0" })).join(" ");
    format!(
        "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, 9729); glEnable(GL_TEXTURE_2D)
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, [{texels}]); {more}"
    )
}

/// The least and greatest position of a sprite that goes from 0 to 8, once it is cut.
fn extent(before: &str, facts: &str) -> [[f32; 2]; 2] {
    let corner = |(x, y)| format!("glTexCoord2f({x}, {y}); glVertex2f({}, {});", 8 * x, 8 * y);
    let frame =
        format!("glBegin(GL_QUADS); {} glEnd(); where {facts}", [(0, 0), (1, 0), (1, 1), (0, 1)].map(corner).concat());
    let frames = optimised("tighten", before, &[&frame]);
    let positions = frames[0].draws().next().unwrap().1.meshes().unwrap().1[0].values(Slot::VERTEX).unwrap();
    [glam::Vec4::min, glam::Vec4::max]
        .map(|extreme| positions.iter().copied().reduce(extreme).unwrap())
        .map(|at| [at.x, at.y])
}

const WHOLE: [[f32; 2]; 2] = [[0.0; 2], [8.0; 2]];

#[test]
fn a_sprite_is_cut_to_its_texels_and_the_reach_of_their_filter() {
    assert_eq!(extent(&dot([3, 4], ""), "blends no-depth sprite=200"), [[2.0, 3.0], [5.0, 6.0]]);
    assert_eq!(extent(&dot([0, 4], ""), "blends no-depth sprite=200"), [[0.0, 3.0], [8.0, 6.0]], "it repeats");
    let clamped = dot([0, 4], "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, 33071)");
    assert_eq!(extent(&clamped, "blends no-depth sprite=200"), [[0.0, 3.0], [2.0, 6.0]]);
}

#[test]
fn a_sprite_that_reaches_smaller_mipmaps_keeps_a_wider_margin() {
    let before =
        dot([3, 4], "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, 9987); glGenerateMipmap(GL_TEXTURE_2D)");
    assert_eq!(extent(&before, "blends no-depth sprite=200"), [[2.0, 3.0], [5.0, 6.0]]);
    assert_eq!(extent(&before, "blends no-depth sprite=4"), [[0.0, 1.0], [7.0, 8.0]]);
}

#[test]
fn a_sprite_stays_whole_where_its_clear_texels_have_an_effect() {
    for facts in ["blends", "adds", "no-depth", "blends no-depth stencil", "blends no-depth ties"] {
        assert_eq!(extent(&dot([3, 4], ""), &format!("{facts} sprite=200")), WHOLE, "{facts}");
    }
}

fn program(vertex: &str, fragment: &str) -> String {
    format!(
        r#"glCreateShader(GL_VERTEX_SHADER, 1); glShaderSource(1, 1, "{vertex}", 0); glCompileShader(1)
        glCreateShader(GL_FRAGMENT_SHADER, 2); glShaderSource(2, 1, "{fragment}", 0); glCompileShader(2)
        glCreateProgram(3); glAttachShader(3, 1); glAttachShader(3, 2); glLinkProgram(3)
        reelUniform(3, 0, "a"); reelUniform(3, 1, "b"); glUseProgram(3)"#
    )
}

fn fragment_shaders(frames: &[Frame]) -> Vec<&str> {
    let draws = frames.iter().flat_map(Frame::draws);
    draws.map(|(_, draw)| draw.program.as_ref().unwrap().source(gl::FRAGMENT_SHADER).unwrap()).collect()
}

const PLAIN: &str = "void main() { gl_Position = gl_Vertex$ }";

#[test]
fn only_a_uniform_that_never_changes_becomes_a_constant() {
    let before = program(PLAIN, "uniform vec4 a$ uniform vec4 b$ void main() { gl_FragColor = a * b$ }");
    let frame =
        |x| format!("glUniform4f(0, 1, 2, 0.5, 0); glUniform4f(1, {x}, 0, 0, 0); DRAW; where uniform=a uniform=b");
    let frames = optimised("specialize", &before, &[&frame(1), &frame(2)]);
    for shader in fragment_shaders(&frames) {
        assert!(shader.contains("a = vec4(1.0, 2.0, 0.5, 0.0);") && shader.contains("uniform vec4 b;"), "{shader}");
    }
    assert_eq!(frames[1].draws().next().unwrap().1.uniforms.iter().count(), 1);
}

#[test]
fn a_switch_gets_a_variant_for_each_of_a_few_values() {
    let before = program(PLAIN, "uniform int a$ void main() { gl_FragColor = vec4(a)$ }");
    let frame =
        |count| String::from_iter((0..count).map(|value| format!("glUniform1i(0, {value}); DRAW; where int=a;")));
    let frames = optimised("specialize", &before, &[&frame(3)]);
    assert!((0..).zip(fragment_shaders(&frames)).all(|(value, shader)| shader.contains(&format!("a = int({value});"))));
    assert_stays("specialize", &before, &frame(9));
}

#[test]
fn a_float_that_moves_vertices_stays_a_uniform() {
    let vertex = "uniform vec4 a$ void main() { gl_Position = gl_Vertex * a$ }";
    let before = program(vertex, "uniform vec4 a$ void main() { gl_FragColor = a$ }");
    assert_stays("specialize", &before, "glUniform4f(0, 1, 2, 3, 4); DRAW; where uniform=a");
}

#[test]
fn colours_that_go_nowhere_are_not_worked_out() {
    let after = |fragment: &str, facts: &str| {
        let frames = optimised("specialize", &program(PLAIN, fragment), &[&format!("DRAW; where {facts}")]);
        fragment_shaders(&frames)[0].to_owned()
    };
    assert!(after("void main() { gl_FragColor = vec4(1)$ }", "depth-only").contains("void main() {}"));
    assert!(!after("void main() { if (gl_Color.a < 0.5) discard$ }", "depth-only").contains("void main() {}"));
    let two = "layout(location = 0) out vec4 c$ layout(location = 1) out vec4 n$ void main() { c = n = vec4(1)$ }";
    assert_eq!(after(two, "").matches("out vec4").count(), 1);
}
