//! Indexed state, direct state access, separate attribute formats and multi-draws.

use super::{assert_becomes, assert_prints, assert_stays, optimised};
use crate::ir::facts::UNPROBED;
use crate::ir::reason::Reason;

/// Why the frame's last draw is left alone. `None` if it can be probed.
fn pin(before: &str, frame: &str) -> Option<Reason> {
    let frames = optimised("cull", before, &[frame]);
    frames[0].draws().last().unwrap().1.facts().err().filter(|&reason| reason != UNPROBED)
}

const TWO_DRAW_BUFFERS: &str =
    "glBindFramebuffer(GL_FRAMEBUFFER, 1); glDrawBuffers(2, {GL_COLOR_ATTACHMENT0 GL_COLOR_ATTACHMENT1})";

#[test]
fn indexed_state_pins_only_the_draws_whose_buffers_differ_in_it() {
    assert_eq!(pin("glColorMaski(0, 1, 1, 1, 1)", "DRAW"), None);
    assert_eq!(pin("glEnablei(GL_BLEND, 0)", "DRAW"), None);
    assert_eq!(pin(TWO_DRAW_BUFFERS, "glColorMaski(1, 1, 1, 1, 1); DRAW"), None);
    assert!(pin(TWO_DRAW_BUFFERS, "glColorMaski(1, 0, 0, 0, 0); DRAW").is_some());
    assert_eq!(pin(TWO_DRAW_BUFFERS, "glColorMaski(1, 0, 0, 0, 0); DRAW; glColorMask(1, 1, 1, 1); DRAW"), None);
    assert!(
        pin(TWO_DRAW_BUFFERS, "glEnablei(GL_BLEND, 1); glBindTransformFeedback(GL_TRANSFORM_FEEDBACK, 0); DRAW")
            .is_some()
    );
    assert!(pin("", "glViewportIndexedf(1, 0, 0, 8, 8); DRAW").is_some());
    assert_eq!(pin("glViewportIndexedf(1, 0, 0, 8, 8)", "glViewport(0, 0, 8, 8); DRAW"), None);
}

#[test]
fn a_whole_setter_is_not_dropped_after_an_indexed_one() {
    assert_stays("dedup", "glDisable(GL_BLEND)", "glEnablei(GL_BLEND, 1); DRAW; glDisable(GL_BLEND); DRAW");
    assert_becomes("dedup", "glDisable(GL_BLEND); glEnablei(GL_BLEND, 1)", "glEnablei(GL_BLEND, 1); DRAW", "DRAW");
    assert_stays("dedup", "glScissorIndexed(0, 0, 0, 4, 4)", "glScissorIndexed(1, 0, 0, 8, 8); DRAW");
}

#[test]
fn bindings_by_unit_are_the_same_state_as_those_by_target() {
    assert_becomes(
        "dedup",
        "",
        "glBindTextureUnit(0, 1); glBindTextureUnit(0, 2); glBindTextureUnit(0, 1); DRAW",
        "glBindTextureUnit(0, 1); DRAW",
    );
    assert_stays("dedup", "", "glBindTextureUnit(0, 0); DRAW; glBindTexture(GL_TEXTURE_2D, 2); DRAW");
    assert_becomes(
        "dedup",
        "glBindTextures(3, 2, {1 2})",
        "glBindTextures(3, 2, {1 1}); DRAW",
        "glBindTextureUnit(4, 1); DRAW",
    );
}

#[test]
fn binding_several_buffers_leaves_the_general_binding() {
    let expected = "glBindBufferBase(GL_UNIFORM_BUFFER, 2, 5); glBindBuffer(GL_UNIFORM_BUFFER, 6); DRAW";
    assert_becomes(
        "dedup",
        "glBindBuffer(GL_UNIFORM_BUFFER, 6)",
        "glBindBuffersBase(GL_UNIFORM_BUFFER, 2, 1, {5}); DRAW",
        expected,
    );
}

const SEPARATE: &str = "glCreateVertexArrays(1, {7}); glVertexArrayAttribFormat(7, 0, 2, GL_FLOAT, 0, 4)
    glVertexArrayAttribBinding(7, 0, 3); glVertexArrayVertexBuffer(7, 3, 1, 0, 12); glEnableVertexArrayAttrib(7, 0)
    glBindVertexArray(7)";

#[test]
fn draws_with_separate_formats_are_decoded_and_merged_across_a_change_of_offset() {
    let frame = "DRAW; glBindVertexBuffer(3, 1, 36, 12); DRAW; glVertexArrayVertexBuffer(7, 3, 1, 0, 12)";
    assert_prints("coalesce,merge", SEPARATE, frame, &["draw GL_TRIANGLES x6 [attrib0:2] shared, in 2"]);
    let frames = optimised("coalesce", SEPARATE, &["glBindVertexBuffer(3, 1, 36, 12); DRAW"]);
    let expected = [40, 52, 64].map(|start| Vec::from_iter(start..start + 8u8)).concat();
    assert_eq!(frames[0].draws().next().unwrap().1.meshes().unwrap().1[0].vertices, expected);
}

#[test]
fn an_object_that_mixes_pointers_with_separate_formats_keeps_its_calls() {
    let frame = "glVertexAttribPointer(3, 2, GL_FLOAT, 0, 0, 8); DRAW; glVertexArrayVertexBuffer(7, 3, 1, 0, 12); DRAW";
    assert_stays("coalesce", SEPARATE, frame);
}

#[test]
fn a_multi_draw_of_triangles_is_one_mesh_without_its_spare_vertices() {
    let frame = "glMultiDrawArrays(GL_TRIANGLES, {0 6}, {4 3}, 2); DRAW";
    assert_prints("coalesce,merge", "", frame, &["draw GL_TRIANGLES x9 [vertex:2] shared, in 2"]);
    assert_stays("coalesce", "", "glMultiDrawArrays(GL_TRIANGLES, {0 3}, {3 -1}, 2)");
    assert_stays("coalesce", "", "glMultiDrawArrays(GL_TRIANGLE_STRIP, {0 6}, {4 3}, 2)");
}

#[test]
fn a_rectangle_is_a_draw() {
    assert_prints(
        "coalesce,merge",
        "",
        "glRectf(0, 0, 1, 1); glRecti(1, 1, 2, 2)",
        &["draw GL_QUADS x8 [vertex:2] shared, in 2"],
    );
    let quad = "glBegin(GL_QUADS); TRIANGLE; glVertex2f(1, 1); glEnd()";
    assert_stays("merge", "", &format!("glRectf(0, 0, 1, 1); glRectf(1, 1, 2, 2); {quad}; glRectf(0, 0, 1, 1)"));
}

#[test]
fn a_stride_of_0_does_not_let_indices_reach_without_bound() {
    let frame = "glDrawElements(GL_LINES, 2, GL_UNSIGNED_INT, [0 0 0 0 254 255 255 255])";
    assert_stays("coalesce", &format!("{SEPARATE}; glBindVertexBuffer(3, 1, 0, 0)"), frame);
}

#[test]
fn opaque_leaves_blending_that_is_known_for_only_one_draw_buffer() {
    let before = "glEnable(GL_BLEND); glBindTransformFeedback(GL_TRANSFORM_FEEDBACK, 0); glEnablei(GL_BLEND, 0)";
    assert_stays("opaque", before, "DRAW; where blends solid");
}
