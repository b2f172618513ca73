//! Every kind of surface, and every way to end a frame on one.

use crate::sandbox::Sandbox;
use serde_json::Value;

/// Requires the case to replay exactly, headless and in a window. Returns its `info`.
#[track_caller]
fn recorded(program: &str, case: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::with_x();
    sandbox.compile(program, "-lEGL -lGL -lX11");
    let info = sandbox.round_trip(&format!("./{program} {case}"));
    assert_eq!(info["unrecorded"], serde_json::json!([]));
    sandbox.glreel("replay t.reel --check").ok();
    (sandbox, info)
}

#[test]
fn a_flush_ends_a_frame_that_is_drawn_to_the_front() {
    for case in ["front_buffer", "single_buffered"] {
        assert_eq!(recorded("windows", case).1["frames"], 3, "{case}");
    }
}

#[test]
fn drawing_over_the_front_after_each_swap_adds_no_frames() {
    assert_eq!(recorded("windows", "front_buffer_overlay").1["frames"], 3);
}

#[test]
fn waiting_for_gl_ends_a_frame_on_a_pixmap() {
    for program in ["windows", "egl_windows"] {
        assert_eq!(recorded(program, "pixmap").1["frames"], 3, "{program}");
    }
}

#[test]
fn the_swap_of_a_pbuffer_beside_a_window_is_no_frame() {
    assert_eq!(recorded("windows", "pbuffer_beside_the_window").1["frames"], 20);
}

#[test]
fn a_frame_has_its_picture_while_another_surface_is_read_from() {
    let (sandbox, _) = recorded("windows", "copied_from_a_pbuffer");
    sandbox.glreel("trim t.reel --frames 9-10 -o short.reel").ok();
    sandbox.glreel("replay short.reel --headless --check --snapshots shots").ok();
    let picture = image::open(sandbox.path("shots/000001.png")).unwrap().into_rgb8();
    assert_eq!(picture.get_pixel(5, 60).0, [0, 255, 0]);
}

#[test]
fn what_is_never_drawn_replays_black() {
    let sandbox = Sandbox::with_x();
    sandbox.compile("windows", "-lEGL -lGL -lX11");
    sandbox.glreel("record -o t.reel -- ./windows partly_drawn").ok();
    sandbox.script("MALLOC_PERTURB_=77 $GLREEL replay t.reel --headless --no-compare --snapshots shots").ok();
    for frame in [1, 3, 5, 7, 9] {
        let picture = image::open(sandbox.path(&format!("shots/{frame:06}.png"))).unwrap().into_rgb8();
        assert!(picture.rows().take(20).flatten().all(|pixel| pixel.0 == [0; 3]), "frame {frame}");
        assert_ne!(picture.get_pixel(3, 30).0, [0; 3]);
    }
}

#[test]
fn text_in_an_x_font_is_what_the_driver_would_have_drawn() {
    let (sandbox, _) = recorded("windows", "x_font");
    let untraced = sandbox.script("./windows x_font").ok().out;
    assert!(untraced.split(' ').count() > 50, "{untraced}");
    assert_eq!(sandbox.glreel("record -o again.reel -- ./windows x_font blanks").ok().out, untraced);
}

#[test]
fn an_accumulation_buffer_is_refused_by_name() {
    let sandbox = Sandbox::with_x();
    sandbox.compile("windows", "-lEGL -lGL -lX11");
    sandbox.glreel("record -o t.reel -- ./windows accumulation").ok();
    // Mesa 25 has no config with such a buffer, so the trace is given one.
    sandbox.alter(|_, call, values| {
        if call.func == glapi::f::reelSurface {
            values[11] = reel::Value::Word(16);
        }
    });
    sandbox.glreel("replay altered.reel --headless").fails(1, &["accumulation buffer"]);
}

#[test]
fn a_context_that_starts_without_a_surface_draws_to_the_back_of_its_window() {
    recorded("egl_windows", "first_without_a_surface");
}

#[test]
fn gles_encodes_srgb_also_where_the_driver_has_no_such_pbuffer() {
    let (sandbox, info) = recorded("egl_windows", "gles_srgb");
    assert_eq!(info["surfaces"][0]["srgb"], true);
    sandbox.glreel("replay t.reel --headless --check --frames 2-4 --loop 3 -t coalesce").ok();
}

#[test]
fn gl_3_1_has_the_fixed_functions_if_the_program_had_them() {
    recorded("windows", "gl_3_1");
}

#[test]
fn a_context_keeps_its_no_error_flag() {
    let (sandbox, info) = recorded("windows", "no_error");
    assert_eq!(info["contexts"][1]["flags"], 8);
    // A recording of the replay shows what the replay asks for.
    sandbox.script("GLREEL_PATIENCE=0 $GLREEL record -o replay.reel -- $GLREEL replay t.reel --headless").ok();
    let contexts = sandbox.glreel("info replay.reel --json").json()["contexts"].take();
    assert!(contexts.as_array().unwrap().iter().any(|context| context["flags"] == 8), "{contexts}");
}
