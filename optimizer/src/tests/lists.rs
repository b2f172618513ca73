//! Display lists.

use super::{assert_becomes, assert_prints, assert_stays};

fn list(calls: &str) -> String {
    format!("glNewList(1, GL_COMPILE); {calls}; glEndList()")
}

#[test]
fn state_set_by_a_list_is_followed() {
    let before = format!("glDisable(GL_BLEND); {}", list("glEnable(GL_BLEND)"));
    assert_stays("dedup", &before, "glCallList(1); glDisable(GL_BLEND); DRAW");
    assert_becomes("dedup", &before, "glCallList(1); glEnable(GL_BLEND); DRAW", "glCallList(1); DRAW");
}

#[test]
fn compiling_neither_sets_state_nor_loses_repeats() {
    let frame = format!("{}; glEnable(GL_BLEND); DRAW", list("glEnable(GL_BLEND); glEnable(GL_BLEND)"));
    assert_stays("dedup", "", &frame);
}

#[test]
fn a_list_that_runs_as_it_is_compiled_sets_state() {
    let frame = "glNewList(1, GL_COMPILE_AND_EXECUTE); glEnable(GL_BLEND); glEndList(); glDisable(GL_BLEND); DRAW";
    assert_stays("dedup", "glDisable(GL_BLEND)", frame);
}

#[test]
fn a_colour_is_set_again_after_a_list_that_draws_colours_from_an_array() {
    let colors = "glColorPointer(4, GL_UNSIGNED_BYTE, 0, 0); glEnableClientState(GL_COLOR_ARRAY)";
    let before = format!("{colors}; {}; glDisableClientState(GL_COLOR_ARRAY); glColor3f(1, 0, 0)", list("DRAW"));
    assert_stays("dedup", &before, "glCallList(1); glColor3f(1, 0, 0); DRAW");
}

#[test]
fn a_list_keeps_the_arrays_that_it_was_compiled_from() {
    let before = format!("{}; glVertexPointer(3, GL_FLOAT, 0, 0)", list("DRAW"));
    let expected = ["draw GL_TRIANGLES x6 [vertex:2] shared, in 2"];
    assert_prints("coalesce,merge", &before, "glCallList(1); glCallList(1)", &expected);
}

#[test]
fn a_list_that_the_driver_draws_in_its_own_way_stays_closed() {
    let late_colour =
        "glBegin(GL_TRIANGLES); TRIANGLE; glEnd(); glBegin(GL_TRIANGLES); glColor3f(1, 0, 0); TRIANGLE; glEnd()";
    for calls in [late_colour, "glDrawArrays(GL_QUADS, 0, 6); glDrawArrays(GL_QUADS, 6, 6)"] {
        assert_stays("coalesce", &list(calls), "glCallList(1)");
    }
    assert_stays("coalesce", &list("DRAW"), "glPolygonMode(GL_BACK, GL_LINE); glCallList(1)");
}

#[test]
fn a_list_that_calls_itself_stops_at_the_nesting_limit() {
    let expected = ["draw GL_TRIANGLES x192 [vertex:2] shared, in 64"];
    assert_prints("coalesce,merge", &list("DRAW; glCallList(1)"), "glCallList(1)", &expected);
}
