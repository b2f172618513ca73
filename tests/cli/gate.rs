//! `bench --baseline`. Each baseline's times are set by the test, so that no verdict depends on the machine.

use crate::bench::results;
use crate::sandbox::{Finished, GLREEL, Sandbox};
use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const SLOWER: i32 = 3;
const NOT_COMPARED: i32 = 4;
/// Milliseconds a frame that no machine reaches, and that every machine beats.
const QUICK: f64 = 1e-5;
const SLOW: f64 = 500.0;
const GATE: &str = "--rounds 9 --baseline old.json --fail-over 5 -o new.json";

fn record(sandbox: &Sandbox, build: &str) {
    sandbox.glreel(&format!("record -o t.reel -- ./builds {build}")).ok();
}

fn edit_baseline(sandbox: &Sandbox, edit: impl FnOnce(&mut Value)) {
    let mut old = results(sandbox, "old.json");
    edit(&mut old);
    fs::write(sandbox.path("old.json"), old.to_string()).unwrap();
}

/// `ms` gives the time of each frame of a round, from the round's number.
fn set_times(sandbox: &Sandbox, ms: impl Fn(usize) -> f64) {
    edit_baseline(sandbox, |old| {
        for trace in old["traces"].as_array_mut().unwrap() {
            for variant in trace["variants"].as_array_mut().unwrap() {
                let timings = variant.as_object_mut().unwrap().values_mut();
                for rounds in timings.filter_map(|timing| timing.get_mut("rounds")?.as_array_mut()) {
                    for (number, round) in rounds.iter_mut().enumerate() {
                        round.as_array_mut().unwrap().fill(json!(ms(number)));
                    }
                }
            }
        }
    });
}

/// Writes an `old.json` that any build of the same scene beats.
fn make_baseline(sandbox: &Sandbox, options: &str) {
    sandbox.glreel(&format!("bench {options} --frames 2-3 --rounds 9 -o old.json")).ok();
    set_times(sandbox, |_| SLOW);
}

fn with_baseline(options: &str) -> Sandbox {
    let sandbox = Sandbox::with_program("builds");
    record(&sandbox, "level");
    make_baseline(&sandbox, options);
    sandbox
}

fn gate(sandbox: &Sandbox, options: &str) -> Finished {
    sandbox.glreel(&format!("bench {options} {GATE}"))
}

#[track_caller]
fn is_not_compared(finished: Finished, cause: &str) {
    let comparison = finished.out.split_once("against the baseline file").unwrap_or_default().1.to_owned();
    finished.fails(NOT_COMPARED, &["could not compare", cause]);
    assert!(comparison.contains("warning:"), "{comparison}");
}

#[test]
fn only_a_loss_over_the_limit_fails_and_only_after_it_was_measured_again() {
    let sandbox = with_baseline("t.reel --no-raster");
    let passed = gate(&sandbox, "t.reel --no-raster").ok();
    assert!(passed.out.contains("faster") && !passed.err.contains("again"), "{}{}", passed.out, passed.err);

    set_times(&sandbox, |_| QUICK);
    let failed = gate(&sandbox, "t.reel --no-raster");
    assert_eq!(failed.err.matches("measuring again").count(), 2, "{}", failed.err);
    assert!(failed.out.contains("glreel diff OLD.reel t.reel --frames 2-3 -o diff"), "{}", failed.out);
    assert!(!passed.out.contains("glreel diff"));
    failed.fails(SLOWER, &["over 5% slower", "t.reel, baseline, no raster"]);
    assert_eq!(results(&sandbox, "new.json")["complete"], true);

    let bench = |more: &str| sandbox.glreel(&format!("bench t.reel --no-raster --rounds 9 -o new.json {more}"));
    assert!(bench("--baseline old.json --fail-over 1e15%").ok().out.contains("slower"));
    assert!(bench("--baseline old.json").ok().out.contains("slower"));
    bench("--fail-over 5").fails(2, &["--baseline"]);
}

#[test]
fn a_burst_of_load_does_not_fail_an_equal_build() {
    let sandbox = with_baseline("t.reel --no-raster");
    set_times(&sandbox, |_| 100.0);
    sandbox.compile("burst", "-shared -fPIC");
    fs::rename(sandbox.path("burst"), sandbox.path("burst.so")).unwrap();
    fs::write(sandbox.path("burst"), "").unwrap();
    let mut command = sandbox.command(GLREEL);
    command.env("LD_PRELOAD", "./burst.so").args(format!("bench t.reel --no-raster {GATE}").split(' '));
    let mut bench = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(bench.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("measuring again")), "the burst was not seen");
    fs::remove_file(sandbox.path("burst")).unwrap();
    let rest = Vec::from_iter(lines);
    assert_eq!(bench.wait().unwrap().code(), Some(0), "{rest:?}");
}

#[test]
fn a_loss_that_noise_could_explain_does_not_pass() {
    let sandbox = with_baseline("t.reel --no-raster");
    set_times(&sandbox, |round| if round < 5 { QUICK } else { SLOW });
    gate(&sandbox, "t.reel --no-raster").fails(NOT_COMPARED, &["scatter too much"]);
}

#[test]
fn each_of_several_traces_is_measured_on_its_own_frames_of_the_baseline() {
    let sandbox = Sandbox::with_program("builds");
    record(&sandbox, "menu 30");
    fs::rename(sandbox.path("t.reel"), sandbox.path("menu.reel")).unwrap();
    record(&sandbox, "level");
    make_baseline(&sandbox, "t.reel menu.reel --no-raster");
    edit_baseline(&sandbox, |old| {
        old["traces"][1]["first_frame"] = json!(27);
        old["traces"][1]["last_frame"] = json!(28);
    });
    gate(&sandbox, "menu.reel t.reel --no-raster").ok();
    let traces = &results(&sandbox, "new.json")["traces"];
    assert_eq!([0, 1].map(|trace| &traces[trace]["first_frame"]), [27, 2]);
    is_not_compared(gate(&sandbox, "t.reel --no-raster"), "menu.reel is in the baseline");
}

#[test]
fn whatever_is_in_the_baseline_has_to_be_measured() {
    let sandbox = with_baseline("t.reel -t dedup");
    assert!(gate(&sandbox, "t.reel -t dedup -t none").ok().out.contains("none on t.reel is new"));
    is_not_compared(gate(&sandbox, "t.reel"), "dedup is in the baseline");
    is_not_compared(gate(&sandbox, "t.reel -t dedup --no-raster"), "whole frame");
    fs::rename(sandbox.path("t.reel"), sandbox.path("renamed.reel")).unwrap();
    is_not_compared(gate(&sandbox, "renamed.reel -t dedup --frames 2-3 --no-raster"), "t.reel is in");
}

#[test]
fn a_variant_that_crashes_the_driver_does_not_pass() {
    let sandbox = crate::faults::recorded();
    make_baseline(&sandbox, "t.reel -t instance --no-raster");
    let args = format!("bench t.reel -t instance --no-raster {GATE}");
    let crashed = crate::faults::with_fault(&sandbox, &format!("crash {} 1", crate::faults::INSTANCED), &[], &args);
    is_not_compared(crashed, "dedup,instance crashed");
}

#[test]
fn times_that_were_taken_in_another_way_are_not_compared() {
    let sandbox = with_baseline("t.reel --no-raster");
    let original = results(&sandbox, "old.json");
    for (field, value, cause) in [
        ("/driver/version", json!("4.6 Mesa 99"), "the driver differs"),
        ("/machine/cores", json!(999), "the processor differs"),
        ("/machine/environment", json!({ "LP_NUM_THREADS": "77" }), "LP_NUM_THREADS=77"),
        ("/glreel", json!("0.0.1"), "version differs"),
        ("/traces/0/width", json!(640), "640×64"),
        ("/traces/0/restarted", json!(true), "looped in only one"),
        ("/traces/0/thumbnails", json!([]), "holds no picture"),
    ] {
        edit_baseline(&sandbox, |old| {
            *old = original.clone();
            *old.pointer_mut(field).unwrap() = value;
        });
        let finished = gate(&sandbox, "t.reel --no-raster");
        assert!(!finished.out.contains("faster"), "{}", finished.out);
        is_not_compared(finished, cause);
    }
    edit_baseline(&sandbox, |old| *old = original);
    is_not_compared(gate(&sandbox, "t.reel --no-raster --frames 4-5"), "frames 4-5");
    is_not_compared(sandbox.glreel(&format!("bench t.reel --no-raster {}", GATE.replace('9', "2"))), "rounds");
    record(&sandbox, "level 3");
    let too_short = gate(&sandbox, "t.reel --no-raster");
    assert!(too_short.code == Some(NOT_COMPARED) && too_short.err.contains("baseline frames 2-3"), "{}", too_short.err);
    record(&sandbox, "level");
    edit_baseline(&sandbox, |old| old["complete"] = json!(false));
    is_not_compared(gate(&sandbox, "t.reel --no-raster"), "did not finish");
}

#[test]
fn a_build_that_draws_nothing_or_another_scene_is_not_called_faster() {
    let sandbox = with_baseline("t.reel --no-raster");
    for (build, cause) in [("no_draws", "draws nothing"), ("invisible", "draws nothing"), ("menu", "another scene")] {
        record(&sandbox, build);
        let finished = gate(&sandbox, "t.reel --no-raster");
        assert!(!finished.out.contains("faster"), "{}", finished.out);
        is_not_compared(finished, cause);
    }
    record(&sandbox, "later");
    gate(&sandbox, "t.reel --no-raster").ok();
}

#[test]
fn a_closed_pipe_passes_no_check() {
    let sandbox = with_baseline("t.reel --no-raster");
    let into_closed_pipe = |args: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        sandbox.command(GLREEL).args(args.split(' ')).stdout(writer).output().unwrap().status.code()
    };
    assert_eq!(into_closed_pipe("bench t.reel --no-raster --rounds 1 -o new.json"), Some(0));
    assert_eq!(into_closed_pipe(&format!("bench t.reel --no-raster {GATE}")), Some(1));
    assert_eq!(into_closed_pipe(&format!("bench t.reel --no-raster --frames 4-5 {GATE}")), Some(NOT_COMPARED));
    sandbox.glreel("record --checksums -o t.reel -- ./builds level").ok();
    assert_eq!(into_closed_pipe("replay t.reel --check"), Some(1));
}
