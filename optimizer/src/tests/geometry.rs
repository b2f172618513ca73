//! Which draws move and join, and what they then draw.

use super::{assert_becomes, assert_prints, assert_stays, optimised};
use crate::ir::mesh::{Attribute, Layout, Mesh, Reading, list_mode};
use glapi::{Slot, gl};

const ALL: &str = "coalesce,merge";

fn draws(before: &str, frame: &str) -> usize {
    optimised(ALL, before, &[frame])[0].draws().count()
}

fn as_list(mode: u32, count: usize) -> Vec<u32> {
    let layout = Layout(vec![Attribute { slot: Slot::VERTEX, size: 1, ty: gl::FLOAT, reading: Reading::Float }]);
    Mesh::new(layout, vec![0; 4 * count], mode, None).list(list_mode(mode).unwrap())
}

#[test]
fn lists_keep_the_winding_and_the_vertex_that_flat_shading_reads() {
    assert_eq!(as_list(gl::TRIANGLE_STRIP, 5), [0, 1, 2, 2, 1, 3, 2, 3, 4]);
    assert_eq!(as_list(gl::TRIANGLE_FAN, 4), [0, 1, 2, 0, 2, 3]);
    assert_eq!(as_list(gl::POLYGON, 4), [1, 2, 0, 2, 3, 0]);
    assert_eq!(as_list(gl::QUADS, 4), [0, 1, 3, 1, 2, 3]);
    assert_eq!(as_list(gl::QUAD_STRIP, 4), [0, 1, 3, 2, 0, 3]);
    assert_eq!(as_list(gl::LINE_LOOP, 3), [0, 1, 1, 2, 2, 0]);
}

#[test]
fn vertices_left_over_do_not_join_the_next_draw() {
    assert_eq!(as_list(gl::TRIANGLES, 5), [0, 1, 2]);
    assert!(as_list(gl::QUAD_STRIP, 3).is_empty());
    assert!(as_list(gl::LINE_LOOP, 1).is_empty());
    assert_stays("merge", "", "glDrawArrays(GL_TRIANGLES, 0, 4); glDrawArrays(GL_TRIANGLES, 4, 3)");
}

#[test]
fn gl_begin_client_arrays_and_buffers_become_one_draw() {
    let frame = "glBegin(GL_TRIANGLE_FAN); TRIANGLE; glEnd(); glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)
        glBindBuffer(GL_ARRAY_BUFFER, 0); glVertexPointer(2, GL_FLOAT, 0, 4096); reelClientMemory(4096, <24>); DRAW
        glBindBuffer(GL_ARRAY_BUFFER, 1); glVertexPointer(2, GL_FLOAT, 0, 0)";
    assert_prints(ALL, "", frame, &["draw GL_TRIANGLES x12 [vertex:2] shared, in 3"]);
}

#[test]
fn only_ranges_that_touch_join_in_place() {
    let frame = "DRAW; glDrawArrays(GL_TRIANGLES, 3, 3); glDrawArrays(GL_TRIANGLES, 9, 3)";
    assert_becomes("merge", "", frame, "glDrawArrays(GL_TRIANGLES, 0, 6); glDrawArrays(GL_TRIANGLES, 9, 3)");
}

#[test]
fn a_moved_gl_begin_still_leaves_its_colour() {
    let expected = [
        "draw GL_TRIANGLES x3 [vertex:2 color:3] shared, in 1",
        "set glColor3f(0.0, 1.0, 0.0)",
        "draw GL_TRIANGLES x3 [vertex:2] shared, in 1",
    ];
    assert_prints(ALL, "", "glBegin(GL_TRIANGLES); glColor3f(0, 1, 0); TRIANGLE; glEnd(); DRAW", &expected);
}

#[test]
fn draws_do_not_join_across_state_matrices_uniforms_or_barriers() {
    assert_eq!(draws("glUseProgram(1)", "DRAW; DRAW"), 1);
    for between in ["glEnable(GL_BLEND)", "glColor3f(1, 0, 0)", "glScalef(2, 2, 2)", "glUniform1f(0, 1)", "glFlush()"] {
        assert_eq!(draws("glUseProgram(1)", &format!("DRAW; {between}; DRAW")), 2, "{between}");
    }
}

#[test]
fn strips_whose_edges_show_stay_strips() {
    let frame = "glDrawArrays(GL_TRIANGLE_STRIP, 0, 4); glDrawArrays(GL_TRIANGLE_STRIP, 4, 4)";
    assert_eq!(draws("", frame), 1);
    assert_eq!(draws("glPolygonMode(GL_BACK, GL_LINE)", frame), 2);
    assert_eq!(draws("glProvokingVertex(GL_FIRST_VERTEX_CONVENTION)", frame), 2);
}

#[test]
fn smooth_quads_are_split_by_the_driver_alone() {
    assert_eq!(draws("", "glDrawArrays(GL_QUADS, 0, 4); DRAW"), 2);
    assert_eq!(draws("", "glDrawArrays(GL_QUADS, 0, 4); glDrawArrays(GL_QUADS, 8, 4)"), 1);
    assert_eq!(draws("glShadeModel(GL_FLAT); glEnable(GL_LIGHTING)", "glDrawArrays(GL_QUADS, 0, 4); DRAW"), 1);
}

#[test]
fn a_shader_that_numbers_its_vertices_keeps_their_numbers() {
    let (source, attach) = (r#"glShaderSource(2, 1, "gl_VertexID", 0)"#, "glAttachShader(1, 2)");
    for (first, second) in [(source, attach), (attach, source)] {
        let before = format!("{first}; {second}; glLinkProgram(1); glUseProgram(1)");
        assert_stays(ALL, &before, "DRAW; glDrawArrays(GL_TRIANGLES, 3, 3)");
    }
}

#[test]
fn restart_indices_are_not_renumbered() {
    assert_stays(ALL, "glEnable(GL_PRIMITIVE_RESTART)", "glDrawElements(GL_POINTS, 3, GL_UNSIGNED_BYTE, [4 0 5])");
}

#[test]
fn a_buffer_that_the_gpu_can_write_is_not_copied() {
    assert_stays(ALL, "glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, 1)", "DRAW; DRAW");
}

#[test]
fn a_buffer_deleted_by_another_context_is_not_read_under_its_new_name() {
    let before = "glBindBuffer(GL_ARRAY_BUFFER, 0); reelContext(2, 1, 0, 1, 0, 0, 0); reelMakeCurrent(2, 1, 1, 0)
        glDeleteBuffers(1, {1}); glBindBuffer(GL_ARRAY_BUFFER, 1)
        glBufferData(GL_ARRAY_BUFFER, 96, <96+1>, GL_STATIC_DRAW); reelMakeCurrent(1, 1, 1, 0)";
    assert_stays(ALL, before, "DRAW; DRAW");
}
