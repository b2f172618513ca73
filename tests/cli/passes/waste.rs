//! `dead-work`, `reuse` and `unstall` on a real driver, and the driver's own settings.

use crate::sandbox::{GLREEL, Sandbox};
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn recorded(command: &str) -> Sandbox {
    let sandbox = Sandbox::with_program(command.split(' ').next().unwrap());
    sandbox.glreel(&format!("record --checksums -o t.reel -- ./{command}")).ok();
    sandbox
}

/// Requires every picture to be as it was recorded, with no frame fallen back.
#[track_caller]
fn replay(sandbox: &Sandbox, args: &str) -> Value {
    let replay = sandbox.glreel(&format!("replay t.reel {args} --check --json")).json();
    assert_eq!(replay["fallen_back"], json!([]), "{args}");
    replay
}

/// Of one benchmark, the baseline first.
fn variants(sandbox: &Sandbox, args: &str) -> Vec<Value> {
    sandbox.glreel(&format!("bench t.reel --no-raster --rounds 1 -o r.json {args}")).ok();
    let results: Value = serde_json::from_slice(&std::fs::read(sandbox.path("r.json")).unwrap()).unwrap();
    results["traces"][0]["variants"].as_array().unwrap().clone()
}

#[test]
fn random_frame_graphs_need_no_fall_back() {
    let (sandbox, mut changes) = (Sandbox::with_program("passes_graph"), BTreeSet::new());
    for seed in super::seeds(4) {
        sandbox.glreel(&format!("record --checksums -o t.reel -- ./passes_graph {seed} 10")).ok();
        let lists = "-t dead-work -t reuse -t unstall,dead-work,reuse,coalesce,merge";
        for variant in &variants(&sandbox, &format!("--frames 4-7 {lists}"))[1..] {
            assert_eq!(variant["picture"]["fallen_back"], json!([]), "seed {seed}, {}", variant["transforms"]);
            let passes = variant["passes"].as_array().unwrap().iter();
            changes.extend(passes.flat_map(|pass| pass["changed"].as_object().unwrap().keys().cloned()));
        }
        // This also compares the frames after the range.
        let written = sandbox.glreel("optimize t.reel -t dead-work,reuse --frames 2-4 -o part.reel").ok();
        assert!(!written.err.contains("could not be shown"), "seed {seed}: {}", written.err);
    }
    let expected = [
        "draws that nothing sees",
        "draws that lose an attachment",
        "clears that nothing sees",
        "copies that nothing sees",
        "draws whose result is still there",
        "writes to a buffer in use that get fresh storage",
        "mappings of a buffer in use that become uploads",
    ];
    assert_eq!(Vec::from_iter(expected.into_iter().filter(|&change| !changes.contains(change))), [""; 0]);
}

#[test]
fn what_lies_under_an_opaque_quad_goes_unless_that_is_folded() {
    let draws = |case| replay(&recorded(case), "-t dead-work")["draws_per_frame"].clone();
    assert_eq!([draws("waste menu"), draws("waste menu folded")], [1.0, 3.0]);
}

#[test]
fn a_still_picture_is_blurred_once_and_not_even_in_the_first_frame_of_a_loop() {
    let sandbox = recorded("waste blur");
    assert_eq!(replay(&sandbox, "-t reuse --frames 4-6 --loop 2")["draws_per_frame"], 1.0);
    let last = variants(&sandbox, "--frames 4-6 -t pass-scale -t reuse").pop().unwrap();
    assert_eq!((&last["draws"], &last["picture"]["fallen_back"]), (&json!([1, 1, 1]), &json!([])));
}

#[test]
fn advice_on_an_excerpt_goes_by_the_rest_of_the_recording() {
    assert_eq!(replay(&recorded("waste map"), "-t dead-work --frames 10-12")["draws_per_frame"], 1.0);
    let advice = recorded("waste map shown").glreel("advise t.reel --frames 10-11 --budget 10m --json -o out").json();
    let own = advice["no_help"].as_array().unwrap().iter().find(|no| no["name"] == "dead-work");
    assert!(own.is_some_and(|no| no["reason"].as_str().unwrap().contains("did nothing")), "{advice}");
}

#[test]
fn each_wait_is_named_with_its_time_and_what_was_read_back_stays_the_same() {
    let finished = recorded("waste waits").glreel("replay t.reel -t unstall --frames 3-6 --loop 2 --check --json").ok();
    for function in ["glFinish", "glGetQueryObjectuiv", "glReadPixels"] {
        let line =
            finished.err.lines().find(|line| line.starts_with(&format!("{function} waits "))).expect(&finished.err);
        assert!(line.contains(" ms a frame (4 calls in 4 frames)") && !line.contains("left"), "{line}");
    }
    let replay = finished.json();
    assert_eq!((&replay["fallen_back"], &replay["check"]["read_backs"]), (&json!([]), &json!(8)));
    assert!(replay["waits"].as_array().unwrap().iter().all(|waits| waits["ms_per_frame"].as_f64() > Some(0.0)));
}

#[test]
fn driver_settings_are_applied_beside_a_baseline_without_them() {
    let sandbox = recorded("waste waits");
    let replay = replay(&sandbox, "-t driver-thread,no-error --frames 3-6 --loop 2");
    assert_eq!(replay["did_nothing"], json!({}));
    for variant in variants(&sandbox, "--frames 3-6 -t driver-thread -t no-error,dedup") {
        assert!(variant["did_nothing"].is_null() || variant["transforms"] == "dedup", "{variant}");
    }
}

#[test]
fn a_setting_that_is_on_already_or_would_crash_the_program_is_refused() {
    let why = |sandbox: &Sandbox, name: &str, variables: &[(&str, &str)]| {
        let mut glreel = sandbox.command(GLREEL);
        glreel.args(["replay", "t.reel", "--frames", "2-3", "--json", "-t", name]).envs(variables.iter().copied());
        let replay = crate::sandbox::Finished::from(glreel.output().unwrap()).json();
        replay["did_nothing"][name].as_str().unwrap_or_default().to_owned()
    };
    let sandbox = recorded("waste waits");
    assert!(why(&sandbox, "driver-thread", &[("mesa_glthread", "true")]).contains("already"));
    assert_eq!(why(&sandbox, "driver-thread", &[("mesa_glthread", "false")]), "");
    assert!(why(&sandbox, "no-error", &[("MESA_NO_ERROR", "1")]).contains("already"));
    let error = why(&recorded("waste waits faulty"), "no-error", &[]);
    assert!(error.ends_with("glEnable raises GL_INVALID_ENUM in frame 7"), "{error}");
    sandbox.glreel("replay t.reel -t no-error,sort-first").fails(2, &["parallel workers"]);
}
