//! The baseline is held against the recording, and what is written against the whole trace.

use crate::bench::results;
use crate::sandbox::Sandbox;
use glapi::f;
use reel::{Reel, Value};
use serde_json::json;

/// Recorded as by default, with no checksums.
fn recorded(args: &str) -> Sandbox {
    let sandbox = Sandbox::with_program("results");
    sandbox.glreel(&format!("record -o t.reel -- ./results {args}")).ok();
    sandbox
}

/// Makes `altered.reel`, which claims `renderer` as its driver if there is one, and whose square lacks `red`.
fn fade_square(sandbox: &Sandbox, renderer: Option<&'static str>, red: f32) {
    sandbox.alter(|_, call, values| match (call.func, renderer) {
        (f::reelDriver, Some(renderer)) => values[1] = Value::Data(renderer.as_bytes().into()),
        (f::glColor3f, _) if call.words[2] == 0 => values[0] = Value::Word((1.0 - red).to_bits().into()),
        _ => {}
    });
}

#[test]
fn a_recording_keeps_a_small_picture_about_once_a_second() {
    let sandbox = recorded("square 6");
    let reel = Reel::open(&sandbox.path("t.reel")).unwrap();
    let frames = Vec::from_iter(reel.index.thumbnails.keys().copied());
    // A frame takes 150 ms at least.
    assert!(frames[0] == 0 && frames.windows(2).all(|pair| pair[1] - pair[0] <= 7) && frames.len() > 6, "{frames:?}");
    let replay = sandbox.glreel("replay t.reel --check --json").json();
    assert_eq!(replay["compared"]["thumbnails"], frames.len());
}

#[test]
fn taking_thumbnails_disturbs_no_name_and_no_state_of_the_programs() {
    let sandbox = recorded("made_up_buffer_names");
    assert!(sandbox.glreel("replay t.reel --check --json").json()["compared"]["thumbnails"].as_u64() >= Some(5));
}

#[test]
fn taking_pictures_neither_adds_a_gl_error_nor_hides_one() {
    let sandbox = recorded("error_over_a_swap");
    sandbox.glreel("replay t.reel").ok();
    sandbox.glreel("record --checksums -o t.reel -- ./results error_over_a_swap").ok();
}

#[test]
fn a_baseline_that_lacks_an_object_is_not_timed_by_any_command() {
    let sandbox = recorded("square");
    fade_square(&sandbox, None, 0.1);
    // None of frames 20 to 24 has a thumbnail of its own, unless the machine stalled.
    for command in [
        "replay altered.reel --frames 20-24",
        "replay altered.reel --frames 20-24 --no-raster",
        "replay altered.reel --frames 36-38 --loop 2",
        "replay altered.reel -t dedup --json",
        "bench altered.reel --frames 20-24 -o r.json",
        "advise altered.reel --frames 20-24 -o report",
        "trim altered.reel --frames 20-24 -o short.reel",
        "optimize altered.reel -t dedup -o faster.reel",
    ] {
        let finished = sandbox.glreel(command);
        assert_eq!((finished.code, &*finished.out), (Some(1), ""), "{command}");
        assert!(
            ["differs from the recording", "first in frame", "likely cause"]
                .iter()
                .all(|words| finished.err.contains(words)),
            "{command}: {}",
            finished.err
        );
    }
    assert!(
        ["r.json", "report/index.html", "short.reel", "faster.reel"].iter().all(|name| !sandbox.path(name).exists())
    );
    let table = sandbox.glreel("bench altered.reel --frames 20-24 --rounds 1 --no-compare -o r.json").ok().out;
    assert!(table.contains("not compared with the game"), "{table}");
}

#[test]
fn on_another_driver_rounding_passes_and_a_missing_object_fails() {
    let sandbox = Sandbox::with_program("results");
    sandbox.round_trip("./results square");
    let bench = || sandbox.glreel("bench altered.reel --frames 14-17 --rounds 1 -o r.json");
    fade_square(&sandbox, None, 1.0 / 255.0);
    bench().fails(1, &["frame 14", "checksum"]);
    fade_square(&sandbox, Some("Another GPU"), 5.0 / 255.0);
    assert!(!bench().ok().out.contains("not compared"));
    assert!(results(&sandbox, "r.json")["traces"][0]["compared"]["thumbnails"].as_u64() >= Some(1));
    sandbox.glreel("replay altered.reel --check").fails(1, &["40 frames", "Another GPU"]);
    fade_square(&sandbox, Some("Another GPU"), 0.5);
    bench().fails(1, &["Another GPU", "around x"]);
}

#[test]
fn the_excerpt_that_advise_cuts_is_held_to_the_checksums() {
    let sandbox = Sandbox::with_program("results");
    sandbox.round_trip("./results square");
    // An hour between frames leaves no time for replaying the whole trace.
    sandbox.alter(|frame, call, values| match call.func {
        f::reelSwap => values[1] = Value::Word((frame + 1) * 3_600_000_000_000),
        f::reelChecksum if frame == 22 => values[2] = Value::Word(1),
        _ => {}
    });
    sandbox.glreel("advise altered.reel --frames 20-24 --budget 5 -o report").fails(1, &["frame 22", "checksum"]);
}

#[test]
fn a_trace_without_pictures_is_timed_and_its_reports_say_so() {
    let sandbox = recorded("square");
    let reel = Reel::open(&sandbox.path("t.reel")).unwrap();
    let mut writer = reel::Writer::new(std::fs::File::create(sandbox.path("old.reel")).unwrap(), &reel.header).unwrap();
    reel.frames_from(0).for_each(|calls| writer.calls(&calls.unwrap()).unwrap());
    writer.finish(None).unwrap();
    for command in [
        "replay old.reel",
        "bench old.reel --frames 20-22 --rounds 1 -o r.json",
        "advise old.reel --budget 3 -o report",
        "trim old.reel --frames 20-22 -o short.reel",
    ] {
        let out = sandbox.glreel(command).ok().out.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(out.contains("not compared with the game"), "{command}: {out}");
    }
    sandbox.glreel("plot r.json -o charts").ok();
    for page in ["report/index.html", "charts/index.html"] {
        assert!(std::fs::read_to_string(sandbox.path(page)).unwrap().contains("not compared with the game"), "{page}");
    }
    sandbox.glreel("replay old.reel --check").fails(1, &["nothing to compare", "--checksums"]);
}

#[test]
fn a_shader_that_does_not_link_is_found_without_any_picture() {
    let sandbox = Sandbox::with_program("results");
    sandbox.script("allow_glsl_extension_directive_midshader=true $GLREEL record -o t.reel -- ./results directive_in_mid_shader").ok();
    let strict =
        "allow_glsl_extension_directive_midshader=false GALLIUM_NOOP=1 $GLREEL bench t.reel --frames 5-6 -o r.json";
    let refused = sandbox.script(strict);
    assert!(refused.code == Some(1) && refused.err.contains("which frame 0 uses, does not link"), "{}", refused.err);
}

#[test]
fn trim_keeps_the_buffer_contents_that_a_program_reads() {
    let sandbox = Sandbox::with_program("results");
    for way in ["map", "copy", "map-to-write-too", "persistent"] {
        sandbox.glreel(&format!("record --checksums -o t.reel -- ./results compute {way}")).ok();
        let said = sandbox.glreel("trim t.reel --frames 5-7 -o short.reel").ok().out;
        assert!(said.contains("3 read-backs") && !said.contains("3 pictures"), "{way}: {said}");
        let dispatches = sandbox.glreel("info short.reel --json").json()["functions"]["glDispatchCompute"].take();
        // The trace holds all of a mapping that may be written, so the steps before that are not needed.
        assert_eq!(dispatches, if way == "map-to-write-too" { 4 } else { 8 }, "{way}");
    }
}

#[test]
fn check_compares_buffer_contents_and_never_asks_for_checksums_twice() {
    let sandbox = Sandbox::with_program("results");
    sandbox.glreel("record --checksums -o t.reel -- ./results compute map").ok();
    assert_eq!(sandbox.glreel("replay t.reel --check --json").json()["check"]["read_backs"], 12);
    sandbox.alter(|frame, call, values| {
        if frame == 11 && call.func == f::glDispatchCompute {
            values[0] = Value::Word(0);
        }
    });
    sandbox.glreel("replay altered.reel --check").fails(1, &["frame 12", "read back"]);

    sandbox.glreel("record --checksums -o t.reel -- ./results compute never").ok();
    let check = sandbox.glreel("replay t.reel --check");
    assert!(!check.err.contains("--checksums"), "{}", check.err);
    check.fails(1, &["nothing to compare"]);
    let said = sandbox.glreel("trim t.reel --frames 5-7 -o short.reel").ok().out;
    assert!(said.contains("every earlier call is kept"), "{said}");
    assert_eq!(sandbox.glreel("info short.reel --json").json()["functions"]["glDispatchCompute"], 8);
}

#[test]
fn optimize_keeps_the_frames_after_its_range() {
    let sandbox = Sandbox::with_program("results");
    sandbox.round_trip("./results shown_later");
    let optimized = sandbox.glreel("optimize t.reel -t dedup --frames 1-4 -o part.reel").ok();
    assert!(
        optimized.err.contains("first: 2") && optimized.out.contains("7 pictures"),
        "{}{}",
        optimized.err,
        optimized.out
    );
    assert_eq!(sandbox.glreel("replay part.reel --check --json").json()["check"]["pictures"], 8);
}

#[test]
fn trim_and_optimize_carry_the_thumbnails_over() {
    let sandbox = recorded("square");
    sandbox.glreel("trim t.reel --frames 15-17 -o short.reel").ok();
    sandbox.glreel("optimize t.reel -t coalesce -o faster.reel").ok();
    for file in ["short.reel", "faster.reel"] {
        let replay = sandbox.glreel(&format!("replay {file} --check --json")).json();
        assert!(replay["compared"]["thumbnails"].as_u64() >= Some(1), "{file}");
    }
}

#[test]
fn a_transform_that_did_nothing_gets_no_speedup_and_no_ssim() {
    let sandbox = recorded("square");
    let table = sandbox.glreel("bench t.reel --frames 14-17 --rounds 2 -t lod -t coalesce -o r.json").ok().out;
    assert!(table.contains("did nothing") && !table.contains("SSIM"), "{table}");
    let results = results(&sandbox, "r.json");
    let [lod, coalesce] = [2, 3].map(|number| &results["traces"][0]["variants"][number]);
    assert_eq!((&lod["whole"], &lod["likeness"]), (&json!(null), &json!(null)), "{lod}");
    assert!(lod["did_nothing"].is_string() && coalesce["did_nothing"].is_null() && coalesce["whole"].is_object());
    sandbox.glreel("plot r.json -o charts").ok();

    let replay = sandbox.glreel("replay t.reel -t lod --json");
    assert!(replay.err.contains("lod did nothing"), "{}", replay.err);
    assert_eq!(replay.json()["ssim"], json!(null));
}
