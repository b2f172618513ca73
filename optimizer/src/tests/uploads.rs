//! What goes into the shared buffers, and when.

use super::{assert_prints, lowered};
use glapi::f;

/// For each frame, the sizes of the uploads that are timed and of those that count as loading.
fn uploads(frames: &[&str]) -> Vec<(Vec<u64>, Vec<u64>)> {
    let sizes = |calls: &reel::Calls| {
        let (mut timed, mut untimed, mut loading) = (Vec::new(), Vec::new(), false);
        for call in calls.iter() {
            match call.func {
                f::reelLoading => loading = call.words[0] != 0,
                f::glBufferSubData if loading => untimed.push(call.words[2]),
                f::glBufferSubData => timed.push(call.words[2]),
                _ => {}
            }
        }
        (timed, untimed)
    };
    lowered("coalesce", "", frames).iter().map(sizes).collect()
}

#[test]
fn what_repeats_is_uploaded_once_and_what_changes_in_its_own_timed_frame() {
    let frame = |x| {
        format!(
            "DRAW; glBegin(GL_POINTS); glVertex2f({x}, 0); glEnd(); glBegin(GL_POINTS); glVertex2f({x}, 1); glEnd()"
        )
    };
    let expected = [(vec![16], vec![24]), (vec![16], vec![]), (vec![16], vec![])];
    assert_eq!(uploads(&[&frame(1), &frame(2), &frame(3)]), expected);
}

#[test]
fn geometry_that_first_appears_in_a_later_frame_is_timed_there() {
    assert_eq!(uploads(&["", "DRAW", "DRAW"]), [(vec![], vec![]), (vec![24], vec![]), (vec![], vec![])]);
}

#[test]
fn a_streamed_buffer_parts_no_draws_and_keeps_its_last_contents() {
    let frame = "glBufferData(GL_ARRAY_BUFFER, 24, <24+1>, GL_STREAM_DRAW); DRAW
        glBufferData(GL_ARRAY_BUFFER, 32, <32+2>, GL_STREAM_DRAW); DRAW; glBufferSubData(GL_ARRAY_BUFFER, 0, 8, <8>)";
    let expected = [
        "draw GL_TRIANGLES x6 [vertex:2] shared, in 2",
        "upload glBufferData(GL_ARRAY_BUFFER, 32, <32 bytes>, GL_STREAM_DRAW)",
        "upload glBufferSubData(GL_ARRAY_BUFFER, 0, 8, <8 bytes>)",
    ];
    assert_prints("coalesce,merge", "", frame, &expected);
}

#[test]
fn an_upload_stays_before_a_draw_that_could_not_move() {
    let upload = "glBufferSubData(GL_ARRAY_BUFFER, 0, 8, <8>)";
    super::assert_stays("coalesce", "", &format!("{upload}; glDrawArraysInstanced(GL_POINTS, 0, 1, 2); {upload}"));
}
