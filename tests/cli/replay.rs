use crate::sandbox::{Finished, GLREEL, Sandbox};
use glapi::f;
use reel::Value;
use serde_json::json;

#[test]
fn a_real_program_replays_exactly_in_a_window_and_headless() {
    for program in ["glxgears", "es2gears_x11"] {
        let sandbox = Sandbox::with_x();
        sandbox.glreel(&format!("record --checksums --frames 30 --quit -o t.reel -- {program}")).ok();
        for mode in ["", "--headless", "--frames 20-29 --loop 2 -t coalesce,merge"] {
            let replay = sandbox.glreel(&format!("replay t.reel --check --json {mode}"));
            assert!(!replay.err.contains("warning"), "{program} {mode}: {}", replay.err);
            assert!(replay.json()["check"]["pictures"].as_u64() >= Some(20));
        }
    }
}

#[test]
fn check_fails_on_a_wrong_picture_and_names_the_frame() {
    let sandbox = Sandbox::with_scene("plain");
    sandbox.alter(|frame, call, values| {
        if frame == 7 && call.func == f::glClearColor {
            values[0] = Value::Word((1.0f32 / 255.0).to_bits().into());
        }
    });
    sandbox.glreel("replay altered.reel --check").fails(1, &["in 1 frame", "frame 7"]);
    sandbox.glreel("replay altered.reel --check --frames 8-11").ok();
}

#[test]
fn check_compares_read_backs_without_checksums() {
    let sandbox = Sandbox::with_scene("pixels");
    sandbox.glreel("record -o t.reel -- ./scenes pixels").ok();
    assert_eq!(
        sandbox.glreel("replay t.reel --check --json").json()["check"],
        json!({ "pictures": 0, "read_backs": 12, "differing": [] })
    );
    sandbox.alter(|_, call, values| {
        values.iter_mut().filter(|_| call.func == f::glClearColor).for_each(|value| *value = Value::Word(0))
    });
    sandbox.glreel("replay altered.reel --check").fails(1, &["12 frames"]);
}

#[test]
fn snapshots_are_upright_and_only_of_the_selected_frames() {
    let sandbox = Sandbox::with_scene("plain");
    sandbox.glreel("replay t.reel --frames 3-4 --snapshots shots").ok();
    assert_eq!(sandbox.path("shots").read_dir().unwrap().count(), 2);
    let picture = image::open(sandbox.path("shots/000004.png")).unwrap();
    let picture = picture.as_rgb8().unwrap();
    assert_eq!(picture.dimensions(), (64, 64));
    assert_eq!(
        [(1, 1), (1, 62), (17, 32)].map(|(x, y)| picture.get_pixel(x, y).0),
        [[255, 0, 0], [0, 0, 255], [0, 255, 0]]
    );
}

#[test]
fn the_log_and_the_summary_count_every_round() {
    let sandbox = Sandbox::with_scene("plain");
    let summary = sandbox.glreel("replay t.reel --frames 2-5 --loop 3 --no-raster --log log.csv --json").json();
    assert_eq!(
        (&summary["frames"], &summary["calls_per_frame"], &summary["draws_per_frame"]),
        (&json!(12), &json!(110.0), &json!(9.0))
    );
    assert!(["mean", "median", "p99"].iter().all(|figure| summary["frame_ms"][figure].as_f64() > Some(0.0)));
    let log = std::fs::read_to_string(sandbox.path("log.csv")).unwrap();
    let frames: Vec<_> = log.lines().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(frames.join(" "), "frame 2 3 4 5 2 3 4 5 2 3 4 5");
}

#[test]
fn every_round_of_a_loop_shows_the_recorded_pictures() {
    for scene in ["plain", "churn", "trail", "stream"] {
        let sandbox = Sandbox::with_scene(scene);
        for frames in ["4-8", "0-4"] {
            let summary = sandbox.glreel(&format!("replay t.reel --frames {frames} --loop 3 --check --json")).json();
            assert_eq!(summary["check"]["pictures"], 15, "{scene}");
        }
    }
}

#[test]
fn wrong_contents_are_refused_before_the_driver_sees_them() {
    let sandbox = Sandbox::with_scene("churn");
    let cases = [
        (f::glTexImage2D, 8, Value::Data(vec![0; 8].into()), "has 8 bytes"),
        (f::glTexImage2D, 8, Value::Word(0xdead_0000), "no buffer is bound"),
        (f::glGenTextures, 0, Value::Word(1000), "the call reads 4000"),
        (f::reelMakeCurrent, 0, Value::Word(9), "no context 9"),
    ];
    for (func, slot, value, cause) in cases {
        sandbox.alter(|_, call, values| {
            values.get_mut(slot).filter(|_| call.func == func).into_iter().for_each(|old| *old = value.clone())
        });
        sandbox.glreel("replay altered.reel").fails(1, &["frame 0", cause]);
    }
    sandbox.alter(|_, call, values| {
        if call.func == f::reelSurface {
            values[2] = Value::Word(1 << 20);
        }
    });
    sandbox.glreel("replay altered.reel").fails(1, &["1048576", "over the limit"]);
}

#[test]
fn indices_past_a_client_array_are_refused() {
    let sandbox = Sandbox::with_program("arrays");
    sandbox.round_trip("./arrays range_hints_are_not_believed");
    sandbox.alter(|_, call, values| {
        if call.func == f::glDrawRangeElements {
            values[4] = Value::Word(glapi::gl::UNSIGNED_INT.into());
            values[5] = Value::Data([0u32, 1, 1 << 30].map(u32::to_le_bytes).concat().into());
        }
    });
    sandbox.glreel("replay altered.reel").fails(1, &["glDrawRangeElements", "outside the program's memory"]);
}

#[test]
fn a_callback_is_never_called_and_a_huge_name_is_only_a_name() {
    let sandbox = Sandbox::with_program("contexts");
    sandbox.round_trip("./contexts an_error_waits_for_the_program_and_is_reported_once");
    sandbox.alter(|_, call, values| {
        if call.func == f::glDebugMessageCallback {
            values[0] = Value::Word(0xdead_0000);
        }
    });
    sandbox.glreel("replay altered.reel --check").ok();

    let sandbox = Sandbox::with_scene("churn");
    sandbox.alter(|_, call, values| {
        if call.func == f::glBindTexture && call.words[1] != 0 {
            values[1] = Value::Word(u64::from(u32::MAX) - call.words[1]);
        }
    });
    sandbox.glreel("replay altered.reel --check -t coalesce").ok();
}

#[test]
fn a_driver_without_a_shading_language_or_a_format_is_refused_by_name() {
    let sandbox = Sandbox::with_scene("demanding");
    let lesser = [
        ("MESA_GL_VERSION_OVERRIDE", "3.3COMPAT", "GLSL 430"),
        ("MESA_EXTENSION_OVERRIDE", "-GL_EXT_texture_compression_s3tc", "s3tc"),
    ];
    for (variable, value, lacking) in lesser {
        Finished::from(sandbox.command(GLREEL).args(["replay", "t.reel"]).env(variable, value).output().unwrap())
            .fails(1, &[lacking]);
    }
}

#[test]
fn the_front_and_the_back_of_a_window_stay_apart_headless() {
    let sandbox = Sandbox::with_x();
    sandbox.compile("sides", "-lGL -lX11");
    assert_eq!(sandbox.round_trip("./sides")["read_backs"], 6);
}
