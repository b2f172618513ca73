//! Traces that are well formed, and that no sane program makes.

use super::{assert_stays, lowered, script};

const ALL: &str = "coalesce,merge";

#[test]
fn a_frame_that_ends_inside_gl_begin_or_a_list_loses_no_call() {
    let inside_begin = ["glBegin(GL_TRIANGLES); glColor3f(1, 0, 0); TRIANGLE", "glColor3f(1, 0, 0); TRIANGLE; glEnd()"];
    for frames in [inside_begin, ["glNewList(1, GL_COMPILE); DRAW", "DRAW; DRAW; glEndList()"]] {
        for (calls, text) in lowered(ALL, "", &frames).iter().zip(frames) {
            assert_eq!(Vec::from_iter(calls.range(0..calls.len() - 1)), Vec::from_iter(script::calls(text).iter()));
        }
    }
}

#[test]
fn draws_that_reach_outside_their_buffer_stay_as_they_are() {
    assert_stays(ALL, "", "glDrawElements(GL_POINTS, 2, GL_UNSIGNED_INT, [0 0 0 0 255 255 255 255])");
    assert_stays(ALL, "", "glDrawArrays(GL_POINTS, -1, 1); glDrawArrays(GL_POINTS, 2147483647, 2147483647)");
    assert_stays(ALL, "glVertexPointer(2, GL_FLOAT, -1, -1)", "glDrawArrays(GL_POINTS, 2147483647, 4000000)");
}

#[test]
fn pops_of_empty_stacks_stay_as_they_are() {
    assert_stays(ALL, "", "glPopMatrix(); glScalef(2, 2, 2); glPopAttrib(); glPopClientAttrib(); glEnd(); glEndList()");
}

#[test]
fn a_matrix_that_is_never_loaded_again_loses_no_step() {
    assert_stays("dedup", "", &"glRotatef(1, 0, 0, 1);".repeat(200));
}
