//! However a program reaches GL and ends its frames, the recorder sees it.

use crate::sandbox::Sandbox;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

#[track_caller]
fn has_frames(sandbox: &Sandbox, command: &str, frames: u64) {
    assert_eq!(sandbox.records_whole(command)["frames"], frames, "{command}");
}

/// Counts a call and not the frames, since a toolkit may swap on its own.
#[track_caller]
fn toolkit_is_seen(sandbox: &Sandbox, command: &str) {
    let info = sandbox.records_whole(command);
    assert!(info["frames"].as_u64() >= Some(3) && info["functions"]["glBindFramebuffer"] == 3, "{command}: {info}");
}

fn with_x(program: &str, flags: &str) -> Sandbox {
    let sandbox = Sandbox::with_x();
    sandbox.compile(program, flags);
    sandbox
}

#[test]
fn every_library_that_is_linked_with_egl_is_seen() {
    let sandbox = Sandbox::new();
    for (library, case) in [("GL", "gl"), ("OpenGL", "gl"), ("GLESv2", "es 2"), ("GLESv2", "es 3")] {
        sandbox.compile("frames", &format!("-lEGL -l{library}"));
        has_frames(&sandbox, &format!("./frames {case}"), 3);
    }
}

#[test]
fn every_library_that_is_linked_with_glx_is_seen() {
    let sandbox = Sandbox::with_x();
    for libraries in ["-lGL", "-lGLX -lOpenGL -Wl,-z,now"] {
        sandbox.compile("windows", &format!("{libraries} -lEGL -lX11"));
        has_frames(&sandbox, "./windows plain", 3);
    }
}

#[test]
fn egl_that_is_opened_closed_and_opened_again_is_seen() {
    let sandbox = Sandbox::new();
    sandbox.compile("opened", "-lX11 -ldl");
    for library in ["libGL.so.1", "libOpenGL.so.0", "libGLESv2.so.2", "proc"] {
        has_frames(&sandbox, &format!("./opened libEGL.so.1 {library}"), 4);
    }
}

#[test]
fn glx_that_is_opened_closed_and_opened_again_is_seen() {
    let sandbox = with_x("opened", "-lX11 -ldl");
    for libraries in ["libGL.so.1 libGL.so.1", "libGL.so.1 proc", "libGLX.so.0 libOpenGL.so.0", "libGLX.so.0 proc"] {
        has_frames(&sandbox, &format!("./opened {libraries}"), 4);
    }
}

#[test]
fn sdl_is_seen_on_glx_and_egl() {
    let sandbox = with_x("toolkits", "-DSDL -lSDL2 -lEGL -lOpenGL");
    toolkit_is_seen(&sandbox, "env SDL_VIDEODRIVER=x11 ./toolkits run");
    toolkit_is_seen(&sandbox, "env SDL_VIDEODRIVER=x11 SDL_VIDEO_X11_FORCE_EGL=1 ./toolkits run");
}

#[test]
fn glfw_is_seen_on_glx_and_egl() {
    let sandbox = with_x("toolkits", "-DGLFW -lglfw -lEGL -lOpenGL");
    toolkit_is_seen(&sandbox, "./toolkits run");
    toolkit_is_seen(&sandbox, "./toolkits run egl");
}

#[test]
fn glew_is_seen() {
    toolkit_is_seen(&with_x("toolkits", "-DGLEW -lGLEW -lEGL -lGL -lX11"), "./toolkits run");
}

#[test]
fn epoxy_is_seen_on_gl_and_gles() {
    let sandbox = Sandbox::new();
    sandbox.compile("toolkits", "-DEPOXY -lepoxy");
    toolkit_is_seen(&sandbox, "./toolkits run");
    toolkit_is_seen(&sandbox, "./toolkits run es");
}

#[test]
fn egl_on_wayland_is_seen() {
    let sandbox = Sandbox::new();
    sandbox.compile("toolkits", "-DWAYLAND -lwayland-client -lwayland-egl -lEGL -lOpenGL");
    // A socket's path must be short, and here must have no space.
    let runtime = tempfile::tempdir().unwrap();
    let mut weston = sandbox.command("weston");
    weston.args([
        "--backend=headless-backend.so",
        "--shell=kiosk-shell.so",
        "--use-pixman",
        "--socket=w",
        "--no-config",
    ]);
    let mut weston = weston.env("XDG_RUNTIME_DIR", runtime.path()).stderr(Stdio::piped()).spawn().expect("weston");
    // The socket is there by the time that it loads its shell.
    let mut log = BufReader::new(weston.stderr.take().unwrap()).lines();
    let started = log.any(|line| line.unwrap().contains("kiosk-shell.so'"));
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        assert!(started, "weston did not start");
        let display = format!("env XDG_RUNTIME_DIR={} WAYLAND_DISPLAY=w", runtime.path().display());
        toolkit_is_seen(&sandbox, &format!("{display} ./toolkits run"));
    }));
    weston.kill().unwrap();
    weston.wait().unwrap();
    result.unwrap();
}

#[test]
fn a_programs_variable_may_be_named_like_a_gl_function() {
    let sandbox = Sandbox::new();
    sandbox.compile("variables", "-rdynamic -lEGL");
    has_frames(&sandbox, "./variables", 3);
}

fn with_variables_in_a_library(flags: &str) {
    let sandbox = Sandbox::new();
    sandbox.compile("variables", "-DLIBRARY -shared -fPIC -O2 -Wl,-z,relro,-z,now -lEGL");
    std::fs::rename(sandbox.path("variables"), sandbox.path("librenderer.so")).unwrap();
    sandbox.compile("variables", flags);
    has_frames(&sandbox, "./variables", 3);
}

#[test]
fn a_linked_librarys_variable_may_be_named_like_a_gl_function() {
    with_variables_in_a_library("-DLINKS -L. -lrenderer -Wl,-rpath,$ORIGIN");
}

#[test]
fn an_opened_librarys_variable_may_be_named_like_a_gl_function() {
    with_variables_in_a_library("-DOPENS -ldl");
}

fn works_with_an_overlay(record: &str) {
    let sandbox = Sandbox::with_program("frames");
    for flags in ["", "-DBY_HANDLE", "-DBY_HANDLE -DPAST_DLSYM"] {
        sandbox.compile("overlay", &format!("-shared -fPIC -lEGL -lGL -ldl {flags}"));
        assert_eq!(sandbox.script(record).ok().out, "overlay saw a clear\n".repeat(3), "{flags}");
        assert_eq!(sandbox.checked_frames("t.reel"), 3, "{flags}");
    }
}

#[test]
fn an_overlay_behind_the_shim_still_sees_every_frame() {
    works_with_an_overlay(r#"LD_PRELOAD=./overlay "$GLREEL" record --checksums -o t.reel -- ./frames gl"#);
}

#[test]
fn an_overlay_before_the_shim_still_sees_every_frame() {
    works_with_an_overlay(
        r#""$GLREEL" record --checksums -o t.reel -- sh -c 'LD_PRELOAD=./overlay:$LD_PRELOAD exec ./frames gl'"#,
    );
}

#[test]
fn a_swap_with_damage_ends_a_frame() {
    has_frames(&Sandbox::with_program("frames"), "./frames damage", 3);
}

#[test]
fn a_copy_to_the_front_buffer_ends_a_frame() {
    has_frames(&with_x("windows", "-lEGL -lGL -lX11"), "./windows copied", 3);
}

#[test]
fn a_flush_ends_a_frame_in_a_single_buffered_window() {
    has_frames(&with_x("windows", "-lEGL -lGL -lX11"), "./windows single_buffered", 3);
}

#[test]
fn drawing_only_to_the_front_buffer_gives_a_trace_that_replays() {
    let sandbox = with_x("windows", "-lEGL -lGL -lX11");
    sandbox.glreel("record --checksums -o t.reel -- ./windows front_buffer").ok();
    assert!(sandbox.checked_frames("t.reel") > 0);
}

#[test]
fn a_finish_ends_a_frame_where_nothing_swaps() {
    has_frames(&Sandbox::with_program("frames"), "./frames only_finishes", 3);
}

#[test]
fn a_program_that_never_ends_a_frame_is_one_frame() {
    let sandbox = Sandbox::with_program("frames");
    sandbox.glreel("record -o t.reel -- ./frames only_reads").ok();
    assert_eq!(sandbox.checked_frames("t.reel"), 1);
}
