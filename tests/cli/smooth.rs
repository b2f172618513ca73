//! `async-upload` and `limit`. How close the limiter comes is a benchmark; here it only may not be early.

use crate::sandbox::{GLREEL, Sandbox};
use serde_json::{Value, json};

fn streams(seed: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("streams", "-lEGL -lGL");
    sandbox.glreel(&format!("record --checksums -o t.reel -- ./streams {seed} 24")).ok();
    sandbox
}

/// Requires every picture to be as recorded, with no fall-back.
#[track_caller]
fn exact(sandbox: &Sandbox, args: &str) -> Value {
    let replay = sandbox.glreel(&format!("replay t.reel --check --json -t {args}")).json();
    assert_eq!(replay["fallen_back"], json!([]), "{args}");
    replay
}

fn moved(replay: &Value) -> u64 {
    replay["changed"]["async-upload"]["updates moved"].as_u64().unwrap_or(0)
}

#[test]
fn every_mode_follows_partial_updates_mipmaps_and_bindings() {
    for sandbox in (1..=4).map(streams) {
        for mode in ["multibuffer", "pbo", "thread"] {
            assert!(moved(&exact(&sandbox, &format!("async-upload:mode={mode}"))) > 20);
        }
        assert!(moved(&exact(&sandbox, "coalesce,merge,async-upload --frames 4-20 --loop 3")) > 20);
    }
}

#[test]
fn random_delays_never_show_a_half_written_texture() {
    let sandbox = streams(5);
    for mode in ["pbo", "thread"] {
        exact(
            &sandbox,
            &format!("async-upload:mode={mode}:jitter=3,limit:fps=5000:in-flight=3 --frames 2-23 --loop 3"),
        );
    }
}

#[test]
fn a_late_texture_is_an_older_whole_one_and_no_later_than_allowed() {
    let sandbox = Sandbox::new();
    sandbox.command(GLREEL).args(["record", "-o", "t.reel", "--", GLREEL, "scene", "hud", "12"]).output().unwrap();
    sandbox.glreel("replay t.reel --snapshots recorded").ok();
    let replay =
        sandbox.glreel("replay t.reel -t async-upload:late=2:jitter=100 --frames 1-11 --snapshots late --json").json();
    assert_eq!(replay["load"]["lateness"]["most_frames"], 2);
    assert!(replay["ssim"].as_f64() < Some(1.0));
    let panel = |folder: &str, frame: u32| {
        image::open(sandbox.path(&format!("{folder}/{frame:06}.png"))).unwrap().crop_imm(20, 330, 280, 130)
    };
    for frame in 2..12 {
        assert!((frame - 2..=frame).any(|shown| panel("late", frame) == panel("recorded", shown)), "frame {frame}");
    }
}

#[test]
fn the_extra_memory_is_bounded() {
    assert_eq!(moved(&exact(&streams(1), "async-upload:memory=0")), 0);
}

#[test]
fn updates_that_cannot_be_moved_are_told_from_no_updates() {
    let direct = Sandbox::new();
    direct.compile("direct_uploads", "-lEGL -lGL");
    direct.round_trip("./direct_uploads direct");
    for (sandbox, reason) in [(direct, "direct state access"), (Sandbox::with_scene("plain"), "update no texture")] {
        crate::lens::assert_left(&crate::lens::outcomes(&sandbox, "async-upload")["async-upload"], reason);
    }
}

#[test]
fn without_persistent_mapping_a_lower_mode_is_used_and_named() {
    let sandbox = streams(1);
    let mut command = sandbox.command(GLREEL);
    command.env("MESA_EXTENSION_OVERRIDE", "-GL_ARB_buffer_storage").env("MESA_GL_VERSION_OVERRIDE", "3.3COMPAT");
    let output = command.args(["replay", "t.reel", "--check", "-t", "async-upload"]).output().unwrap();
    assert!(crate::sandbox::Finished::from(output).ok().err.contains("used mode=multibuffer"));
}

#[test]
fn the_limiter_is_never_early_and_reports_work_apart_from_waiting() {
    let sandbox = streams(1);
    for options in ["", ":wait=before", ":in-flight=2", ":timer=poll", ":timer=sleep"] {
        let replay = exact(&sandbox, &format!("limit:fps=40{options} --frames 12-19"));
        let figure = |name: &str| replay["load"]["pacing"][name].as_f64().unwrap();
        assert!(figure("fps") <= 40.01 && (figure("target_fps") - 40.0).abs() < 1e-3, "{options}: {replay}");
        assert!(0.0 < figure("latency_ms") && figure("work_ms") < 1e3 / figure("fps"), "{options}: {replay}");
    }
}

#[test]
fn recorded_pacing_is_the_programs_own() {
    let sandbox = streams(1);
    let ends = reel::Reel::open(&sandbox.path("t.reel")).unwrap().index.nanoseconds;
    let replay = exact(&sandbox, "limit:fps=recorded --frames 4-13");
    let (target, recorded) =
        (replay["load"]["pacing"]["target_fps"].as_f64().unwrap(), 1e10 / (ends[13] - ends[3]) as f64);
    assert!((target / recorded - 1.0).abs() < 1e-6, "{target} against {recorded}");
}
