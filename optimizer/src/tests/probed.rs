//! The passes that go by what a probe has found.

use super::{assert_becomes, lowered, optimised};
use crate::ir::frame::Frame;
use glapi::f;

/// Points that can be told apart: the nth draw starts at vertex n.
fn draws(facts: &[&str]) -> String {
    String::from_iter(
        (0..).zip(facts).map(|(first, facts)| format!("glDrawArrays(GL_POINTS, {first}, 1); where {facts};")),
    )
}

/// The places that the frame's draws had when it was recorded, in their new order.
fn order(list: &str, before: &str, frame: &str) -> Vec<usize> {
    let origins = |list| Vec::from_iter(optimised(list, before, &[frame])[0].draws().map(|(_, draw)| draw.origin));
    let recorded = origins("dedup");
    origins(list).iter().map(|origin| recorded.binary_search(origin).unwrap()).collect()
}

#[test]
fn cull_drops_what_is_off_screen_hidden_or_covered() {
    let frame = draws(&["x=2..3", "hidden", "covered", "", "hidden stencil"]);
    assert_eq!(order("cull", "", &draws(&["x=2..3", "hidden", "covered", ""])), [3]);
    assert_eq!(order("cull:drop=off-screen", "", &frame), [1, 2, 3, 4]);
    assert!(order("cull", "", &frame).contains(&4), "it writes stencil even where its depth fails");
}

#[test]
fn cull_keeps_what_shows_through_a_later_draw_that_blends() {
    assert_eq!(order("cull", "", &draws(&["covered", "blends"])), [0, 1]);
    assert_eq!(order("cull", "", &draws(&["covered", "blends x=0.5..1"])), [1]);
}

#[test]
fn opaque_turns_blending_off_only_for_solid_draws_and_back_on_after() {
    let frame = "DRAW; where blends solid; DRAW; where blends; DRAW; where adds solid";
    assert_becomes("opaque", "glEnable(GL_BLEND)", frame, "glDisable(GL_BLEND); DRAW; glEnable(GL_BLEND); DRAW; DRAW");
}

#[test]
fn sort_depth_orders_opaque_draws_but_not_across_one_that_blends_over_them() {
    assert_eq!(order("sort-depth", "", &draws(&["z=0.5", "z=-0.5", "z=0"])), [1, 2, 0]);
    assert_eq!(order("sort-depth:order=back", "", &draws(&["z=0", "z=-0.5", "z=0.5"])), [2, 0, 1]);
    assert_eq!(order("sort-depth", "", &draws(&["z=0.5", "blends", "z=-0.5"])), [0, 1, 2]);
    assert_eq!(order("sort-depth", "", &draws(&["z=0.5", "z=-0.5 ties"])), [0, 1]);
}

#[test]
fn no_draw_is_sorted_across_a_change_of_target_or_an_upload() {
    for between in ["glBindFramebuffer(GL_FRAMEBUFFER, 0)", "glBufferSubData(GL_ARRAY_BUFFER, 0, 8, <8>)"] {
        let frame = format!("DRAW; where z=0.5; {between}; DRAW; where z=-0.5");
        assert_eq!(order("sort-depth", "glBindFramebuffer(GL_FRAMEBUFFER, 1)", &frame), [0, 1], "{between}");
    }
}

#[test]
fn sort_state_brings_draws_of_one_texture_together_where_they_commute() {
    let frame = |facts: [&str; 3]| {
        let draw = |(texture, facts)| format!("glBindTexture(GL_TEXTURE_2D, {texture}); DRAW; where {facts};");
        String::from_iter([1, 2, 1].into_iter().zip(facts).map(draw))
    };
    assert_eq!(order("sort-state", "", &frame([""; 3])), [0, 2, 1]);
    assert_eq!(order("sort-state", "", &frame(["adds"; 3])), [0, 2, 1]);
    assert_eq!(order("sort-state", "", &frame(["blends"; 3])), [0, 1, 2]);
    assert_eq!(order("sort-state", "", &frame(["blends", "blends x=0.5..1", "blends"])), [0, 2, 1]);
}

/// A flat grid of 12 by 12 squares, whose triangles come in an order that no cache gains from.
fn grid(facts: &str) -> String {
    let square = |at: u32| {
        let (x, y) = (at % 12, at / 12);
        [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)]
            .map(|(dx, dy)| format!("glVertex2f({}, {});", x + dx, y + dy))
            .concat()
    };
    format!(
        "glBegin(GL_TRIANGLES); {} glEnd(); where {facts}",
        String::from_iter((0..144).map(|at| square(at * 55 % 144)))
    )
}

/// The distinct vertices and the corners of the first draw.
fn size(frames: &[Frame]) -> [usize; 2] {
    let (_, draw) = frames[0].draws().next().unwrap();
    let mesh = &draw.meshes().unwrap().1[0];
    [mesh.vertex_count(), mesh.count()]
}

#[test]
fn vertex_cache_welds_static_meshes_unless_their_order_shows() {
    let after = |facts: &str, frames: usize| size(&optimised("vertex-cache", "", &vec![&*grid(facts); frames]));
    assert_eq!(after("", 2), [169, 864]);
    for (facts, frames) in [("", 1), ("blends", 2), ("self-ties", 2), ("no-depth", 2)] {
        assert_eq!(after(facts, frames), [864, 864], "{facts}");
    }
}

#[test]
fn lod_simplifies_a_static_mesh_unless_another_pass_has_to_match_it() {
    let bytes = |bytes: Vec<u32>| Vec::from_iter(bytes.iter().map(u32::to_string)).join(" ");
    let vertices = bytes((0..169).flat_map(|at| [at % 13, 0, at / 13, 0]).collect());
    let indices = bytes((0..144).flat_map(|at| [0, 1, 14, 0, 14, 13].map(|corner| at + at / 12 + corner)).collect());
    let before =
        format!("glBufferData(GL_ARRAY_BUFFER, 676, [{vertices}], GL_STATIC_DRAW); glVertexPointer(2, GL_SHORT, 0, 0)");
    let corners = |facts: &str| {
        let frame = format!("glDrawElements(GL_TRIANGLES, 864, GL_UNSIGNED_BYTE, [{indices}]); where {facts}");
        size(&optimised("lod", &before, &[&frame, &frame]))[1]
    };
    assert!(corners("") < 864 / 4, "{}", corners(""));
    assert_eq!(corners("multipass"), 864);
}

/// Three copies of a triangle, each at a place of its own.
fn copies(facts: &str) -> String {
    let copy = |x| {
        format!(
            "glLoadIdentity(); glTranslatef({x}, 0, 0); glBegin(GL_TRIANGLES); TRIANGLE; glEnd(); where moved={x} {facts};"
        )
    };
    [1, 2, 3].map(copy).concat()
}

fn draw_calls(list: &str, frames: &[&str]) -> Vec<String> {
    let calls = &lowered(list, "", frames)[0];
    calls.iter().filter(|call| call.func.work.draws.is_some()).map(|call| call.to_string()).collect()
}

#[test]
fn pretransform_joins_objects_that_stand_still() {
    let frame = copies("");
    assert_eq!(draw_calls("pretransform", &[&frame, &frame, &frame]).len(), 1);
    let frame = copies("multipass");
    assert_eq!(draw_calls("pretransform", &[&frame, &frame, &frame]).len(), 3);
}

#[test]
fn split_uniforms_sends_those_that_change_together_as_one_array() {
    let program = r#"glCreateShader(GL_VERTEX_SHADER, 1)
        glShaderSource(1, 1, "uniform vec4 a$ uniform vec4 b$ void main() { gl_Position = gl_Vertex * a + b$ }", 0)
        glCompileShader(1); glCreateProgram(2); glAttachShader(2, 1); glLinkProgram(2)
        reelUniform(2, 0, "a"); reelUniform(2, 1, "b"); glUseProgram(2)"#;
    let draw =
        |x| format!("glUniform4f(0, {x}, 0, 0, 0); glUniform4f(1, 0, {x}, 0, 0); DRAW; where uniform=a uniform=b;");
    let calls = &lowered("split-uniforms", program, &[&[1, 2, 3].map(draw).concat()])[0];
    let before_last_draw = calls.range(0..calls.iter().rposition(|call| call.func == f::glDrawArrays).unwrap());
    let uniforms = before_last_draw.filter(|call| call.func.effect == glapi::Effect::Uniform);
    assert_eq!(Vec::from_iter(uniforms.map(|call| (call.func, call.words[1]))), [(f::glUniform4fv, 2); 3]);
}
