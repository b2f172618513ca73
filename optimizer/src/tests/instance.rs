//! Which draws `instance` joins, and into what calls.

use super::lowered;
use glapi::f;
use reel::Calls;

const QUAD: &str = "TRIANGLE; TRIANGLE";

/// A mesh at a place of its own.
fn placed(x: u32, mesh: &str, facts: &str) -> String {
    format!(
        "glLoadIdentity(); glTranslatef({x}, 0, 0); glBegin(GL_TRIANGLES); {mesh}; glEnd(); where moved={x} {facts};"
    )
}

/// Three copies of a triangle, each at a depth of its own.
fn copies(facts: &str) -> String {
    [1, 2, 3].map(|x| placed(x, "TRIANGLE", &format!("z=0.{x} {facts}"))).concat()
}

fn frame(list: &str, before: &str, frame: &str) -> Calls {
    lowered(list, &format!("glLoadIdentity(); {before}"), &[frame]).remove(0)
}

fn draws(list: &str, before: &str, text: &str) -> Vec<&'static str> {
    let calls = frame(list, before, text);
    let draws = calls.iter().filter(|call| call.func.work.draws.is_some());
    draws.map(|call| call.func.name.trim_start_matches("glDraw").trim_end_matches("BaseInstance")).collect()
}

#[test]
fn the_copies_of_a_mesh_become_its_instances() {
    let calls = frame("instance", "", &copies(""));
    let draws = Vec::from_iter(calls.iter().filter(|call| call.func.work.draws.is_some()).map(|call| call.to_string()));
    assert_eq!(draws, ["glDrawArraysInstancedBaseInstance(GL_TRIANGLES, 0, 3, 3, 0)"]);
}

#[test]
fn different_meshes_become_commands_that_keep_their_order_where_they_blend() {
    let commands = |facts: &str| {
        let text = [(1, "TRIANGLE"), (2, QUAD), (3, "TRIANGLE")].map(|(x, mesh)| placed(x, mesh, facts)).concat();
        let calls = frame("instance", "", &text);
        let draw = calls.iter().find(|call| call.func == f::glMultiDrawElementsIndirect).unwrap();
        let indices = calls.iter().rfind(|call| call.func == f::glBufferSubData).unwrap().bytes(3);
        let words = indices[draw.words[2] as usize..].as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        assert_eq!(words.len() as u64, 5 * draw.words[3]);
        Vec::from_iter(words)
    };
    assert_eq!(commands(""), [[3, 2, 0, 0, 0], [6, 1, 3, 0, 2]].concat());
    assert_eq!(commands("blends"), [[3, 1, 0, 0, 0], [6, 1, 3, 0, 1], [3, 1, 0, 0, 2]].concat());
}

#[test]
fn different_meshes_stay_apart_on_request_and_before_gl_4_3() {
    let text = copies("") + &placed(4, QUAD, "");
    assert_eq!(draws("instance", "", &text), ["glMultiDrawElementsIndirect"]);
    assert_eq!(draws("instance:meshes=same", "", &text), ["ArraysInstanced", "glBegin"]);
    assert_eq!(draws("instance", r#"reelDriver("", "", "4.2", "")"#, &text), ["ArraysInstanced", "glBegin"]);
}

#[test]
fn the_programs_own_indirect_buffer_is_bound_again() {
    let calls = frame("instance", "glBindBuffer(GL_DRAW_INDIRECT_BUFFER, 9)", &(copies("") + &placed(4, QUAD, "")));
    let draw = calls.iter().position(|call| call.func == f::glMultiDrawElementsIndirect).unwrap();
    assert_eq!(calls.get(draw + 1).to_string(), "glBindBuffer(GL_DRAW_INDIRECT_BUFFER, 9)");
}

#[test]
fn a_depth_pass_and_its_colour_pass_are_both_instanced() {
    let text = format!("{} glClear(GL_COLOR_BUFFER_BIT); {}", copies("multipass"), copies("multipass ties"));
    assert_eq!(draws("instance", "", &text), ["ArraysInstanced"; 2]);
}

#[test]
fn a_lone_pass_over_an_instance_is_rewritten_too() {
    let text =
        format!("{} glClear(GL_COLOR_BUFFER_BIT); {}", copies("multipass"), placed(1, QUAD, "z=0.1 multipass ties"));
    assert_eq!(draws("instance", "", &text), ["ArraysInstanced"; 2]);
}

#[test]
fn a_pass_that_cannot_be_rewritten_holds_back_only_its_own_surface() {
    // Fixed-function points cannot be. They are a second pass over the first copy, or a decal on it.
    for place in ["", "x=-0.5..-0.4"] {
        let text = format!("{} glDrawArrays(GL_POINTS, 0, 3); where z=0.1 {place} multipass ties", copies("multipass"));
        assert_eq!(draws("instance", "", &text), ["glBegin", "ArraysInstanced", "Arrays"], "{place}");
    }
}
