//! Contexts and windows of every kind, a program's own errors, and what the driver or the recorder lacks.

use crate::cases::cases;
use crate::sandbox::Sandbox;
use serde_json::{Value, json};

cases! { "contexts":
    unshared_contexts_have_their_own_names
    shared_objects_outlive_the_context_that_made_them
    a_loading_thread_needs_no_surface_and_ends_no_frame
    threads_that_draw_at_once_keep_their_calls_apart
    a_terminated_display_can_start_again
    drawing_and_reading_can_use_different_surfaces
    calls_with_no_context_do_no_harm
    refused_calls_raise_their_error_and_read_no_further
    a_refused_begin_starts_no_primitive
    an_error_waits_for_the_program_and_is_reported_once
}

fn in_window(case: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::with_x();
    sandbox.compile("windows", "-lEGL -lGL -lX11");
    let info = sandbox.records_whole(&format!("./windows {case}"));
    // A replay in a window takes another path to its surfaces.
    sandbox.glreel("replay t.reel --check").ok();
    (sandbox, info)
}

fn frame_sizes(sandbox: &Sandbox, frames: usize) -> Vec<(u32, u32)> {
    sandbox.glreel("replay t.reel --headless --snapshots shots").ok();
    (0..frames).map(|frame| image::image_dimensions(sandbox.path(&format!("shots/{frame:06}.png"))).unwrap()).collect()
}

#[test]
fn frames_have_the_windows_size_and_not_the_viewports() {
    assert_eq!(frame_sizes(&in_window("resized").0, 5), [(64, 64), (200, 100), (200, 100), (70, 150), (70, 150)]);
}

#[test]
fn two_windows_keep_their_own_sizes() {
    assert_eq!(frame_sizes(&in_window("two_windows").0, 4), [(64, 64), (90, 80), (64, 64), (90, 80)]);
}

/// The surface of a case's trace through EGL, and through GLX too where Xvfb has such a config. On Mesa 25 it has none.
fn surfaces_of(case: &str) -> Vec<Value> {
    let sandbox = Sandbox::with_x();
    let mut surfaces = Vec::new();
    for program in ["egl_windows", "windows"] {
        sandbox.compile(program, "-lEGL -lGL -lX11");
        let command = format!("./{program} {case}");
        if program == "egl_windows" || !sandbox.script(&command).err.contains("count > 0") {
            surfaces.push(sandbox.records_whole(&command)["surfaces"][0].take());
            sandbox.glreel("replay t.reel --check").ok();
        }
    }
    surfaces
}

#[test]
fn a_multisampled_window_keeps_its_samples() {
    surfaces_of("multisampled").iter().for_each(|surface| assert_eq!(surface["samples"], 4));
}

#[test]
fn an_srgb_window_keeps_its_encoding() {
    surfaces_of("srgb").iter().for_each(|surface| assert_eq!(surface["srgb"], true));
}

#[test]
fn gles_1_replays_fixed_point_arrays_and_palettes_or_is_refused_by_name() {
    let sandbox = Sandbox::with_program("contexts");
    if sandbox.script("./contexts gles1").code == Some(0) {
        sandbox.records_whole("./contexts gles1");
        return;
    }
    // Debian builds Mesa 25 without GLES 1.
    sandbox.round_trip("./contexts gles3");
    sandbox.alter(|_, call, values| {
        if call.func == glapi::f::reelContext {
            values[3] = reel::Value::Word(1);
        }
    });
    sandbox.glreel("replay altered.reel").fails(1, &["OpenGL ES 1"]);
}

#[test]
fn gles_2_is_asked_nothing_that_only_gles_3_knows() {
    Sandbox::with_program("contexts").records_whole("env MESA_GLES_VERSION_OVERRIDE=2.0 ./contexts gles2");
}

#[test]
fn gles_3_replays_instanced_client_arrays_and_mappings() {
    Sandbox::with_program("contexts").records_whole("./contexts gles3");
}

#[test]
fn an_old_driver_is_asked_nothing_that_it_does_not_know() {
    let sandbox = Sandbox::with_program("arrays");
    for version in ["1.5", "2.1", "3.0"] {
        let case = "indices_in_a_buffer_say_which_vertices_are_read";
        sandbox.records_whole(&format!("env MESA_GL_VERSION_OVERRIDE={version} ./arrays {case}"));
    }
}

#[test]
fn a_missing_version_is_named_before_the_replay_starts() {
    let sandbox = Sandbox::with_program("contexts");
    sandbox.records_whole("./contexts core_4_5");
    sandbox.script("MESA_GL_VERSION_OVERRIDE=3.3 \"$GLREEL\" replay t.reel").fails(1, &["OpenGL 4.5"]);
}

#[test]
fn a_missing_extension_is_named_before_the_replay_starts() {
    let sandbox = Sandbox::with_program("contexts");
    sandbox.records_whole("./contexts buffer_storage");
    let lesser = "MESA_GL_VERSION_OVERRIDE=3.3COMPAT MESA_EXTENSION_OVERRIDE=-GL_ARB_buffer_storage";
    let replay = sandbox.script(&format!("{lesser} \"$GLREEL\" replay t.reel"));
    replay.fails(1, &["glBufferStorage", "GL_ARB_buffer_storage"]);
}

#[test]
fn only_extensions_that_cannot_be_recorded_are_hidden() {
    let sandbox = Sandbox::with_program("contexts");
    let offered = sandbox.script("./contexts extensions").ok().out;
    let shown = sandbox.glreel("record -- ./contexts extensions").ok().out;
    let hidden: Vec<_> = offered.split(' ').filter(|name| !shown.split(' ').any(|other| other == *name)).collect();
    assert!(hidden.contains(&"GL_OES_EGL_image"), "{hidden:?}");
    // Bindless handles reach the driver inside buffers, where a replay cannot find them.
    let is_standard = |name: &&str| name.starts_with("GL_ARB_") && *name != "GL_ARB_bindless_texture";
    assert!(hidden.len() < 15 && !hidden.iter().any(is_standard), "{hidden:?}");
}

/// Mesa puts the oldest first, for games that copy the string into a short buffer.
#[test]
fn the_extension_string_keeps_the_drivers_order() {
    let sandbox = Sandbox::with_program("contexts");
    let offered = sandbox.script("./contexts extensions").ok().out;
    let shown = sandbox.glreel("record -- ./contexts extensions").ok().out;
    let mut rest = offered.split(' ');
    assert_eq!(shown.split(' ').find(|name| !rest.any(|other| other == *name)), None);
}

#[test]
fn every_type_of_query_counts_the_same_extensions() {
    Sandbox::with_program("contexts").records_whole("./contexts extensions every-type");
}

#[test]
fn calls_that_the_trace_lacks_are_named_everywhere() {
    let sandbox = Sandbox::with_program("contexts");
    let names = ["glEGLImageTargetTexture2DOES", "glInventedCallXYZ", "glPrimitiveRestart"];
    let summary = sandbox.glreel("record -o t.reel -- ./contexts holes").ok().err;
    for text in [summary, sandbox.glreel("info t.reel").ok().out, sandbox.glreel("replay t.reel").ok().err] {
        assert!(names.iter().all(|name| text.contains(name)), "{text}");
    }
    assert_eq!(sandbox.glreel("info t.reel --json").json()["unrecorded"], json!(names));
}
