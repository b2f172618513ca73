//! Drivers that crash or hang, disks that fill, and Ctrl-C.

use crate::bench::results;
use crate::sandbox::{Finished, GLREEL, Sandbox};
use serde_json::Value;

pub const INSTANCED: &str = "glDrawArraysInstancedBaseInstance";

/// Thirty frames of 400 draws, which only `instance` turns into instanced ones.
pub fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("wasteful", "-lEGL -lGL");
    sandbox.compile("faulty", "-shared -fPIC");
    sandbox.glreel("record --checksums -o t.reel -- ./wasteful").ok();
    sandbox
}

pub fn with_fault(sandbox: &Sandbox, fault: &str, variables: &[(&str, &str)], args: &str) -> Finished {
    let mut command = sandbox.command(GLREEL);
    command.env("LD_PRELOAD", "./faulty").env("FAULT", fault).envs(variables.iter().copied());
    command.args(args.split(' ')).output().unwrap().into()
}

fn lists(results: &Value) -> Vec<&str> {
    results["traces"][0]["variants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["transforms"].as_str().unwrap())
        .collect()
}

#[test]
fn a_crash_or_a_hang_is_reported_with_its_frame_and_call() {
    let sandbox = recorded();
    let third = &sandbox.glreel("dump t.reel --frames 2 --grep ^glDrawArrays --json").json()[2];
    let place = format!("in frame 2, at call {} (glDrawArrays)", third["call"]);
    with_fault(&sandbox, "crash glDrawArrays 803", &[], "replay t.reel").fails(1, &["crashed", &place, "SIGSEGV"]);
    with_fault(&sandbox, "hang glDrawArrays 803", &[("GLREEL_PATIENCE", "3")], "bench t.reel --frames 5-6 -o r.json")
        .fails(1, &["hung for 3 s", &place]);
    with_fault(&sandbox, "crash glClear 5", &[("FAULT_IN_WORKER", "1")], "replay t.reel -t sort-first:threads=2")
        .fails(1, &["worker 2 died in frame", "(glClear)"]);
}

#[test]
fn a_measurement_outlives_one_crash_of_the_baseline_and_not_two() {
    let (sandbox, args) = (recorded(), "bench t.reel --frames 5-6 --rounds 1 -o r.json");
    std::fs::write(sandbox.path("once"), "").unwrap();
    let err = with_fault(&sandbox, "crash glDrawArrays 803", &[("FAULT_ONCE", "once")], args).ok().err;
    assert!(
        err.contains("starting again: the driver crashed") && results(&sandbox, "r.json")["complete"] == true,
        "{err}"
    );
    with_fault(&sandbox, "crash glDrawArrays 803", &[], args).fails(1, &["the driver crashed", "glDrawArrays"]);
}

#[test]
fn waiting_for_a_deadline_is_no_hang() {
    let sandbox = recorded();
    let replay = |timer: &str| {
        let args = format!("replay t.reel --frames 1 -t limit:fps=0.2:timer={timer}");
        with_fault(&sandbox, "hang none 1", &[("GLREEL_PATIENCE", "3")], &args).ok();
    };
    std::thread::scope(|scope| ["hybrid", "sleep"].map(|timer| scope.spawn(move || replay(timer))).len());
}

#[test]
fn bench_carries_on_without_a_variant_that_crashes() {
    let sandbox = recorded();
    let args = "bench t.reel --frames 20-21 --rounds 9 -t instance -t coalesce -t sort-first:threads=2 -o r.json";
    // While its pictures are checked, and while it is timed.
    for call in [1, 14] {
        let out = with_fault(&sandbox, &format!("crash {INSTANCED} {call}"), &[], args).ok().out;
        assert!(out.contains("instance was not measured: the driver crashed in frame 2"), "{out}");
        let results = results(&sandbox, "r.json");
        assert_eq!(lists(&results), ["baseline", "dedup", "dedup,coalesce", "dedup,coalesce,sort-first:threads=2"]);
        assert_eq!(results["complete"], true);
    }
    with_fault(&sandbox, "crash glClear 40", &[("FAULT_IN_WORKER", "1")], args).ok();
    assert_eq!(lists(&results(&sandbox, "r.json")), ["baseline", "dedup", "dedup,instance", "dedup,coalesce"]);
}

#[test]
fn advise_carries_on_without_a_change_that_crashes() {
    let (sandbox, args) = (recorded(), "advise t.reel --frames 20-22 --budget 10m --json -o report");
    let advice = with_fault(&sandbox, &format!("crash {INSTANCED} 2"), &[], args).json();
    let instance = advice["no_help"].as_array().unwrap().iter().find(|no| no["name"] == "instance").unwrap();
    assert!(instance["reason"].as_str().unwrap().contains("crashed in frame 21"), "{instance}");
    assert_eq!(advice["changes"][0]["name"], "dedup");
}

const BENCH_ONCE: &str = "bench t.reel --frames 1 --rounds 1 -o old";

/// Runs a command that writes the file `old`, and returns what it wrote.
fn write_old(sandbox: &Sandbox, command: &str) -> Vec<u8> {
    _ = std::fs::remove_file(sandbox.path("old"));
    sandbox.glreel(command).ok();
    std::fs::read(sandbox.path("old")).unwrap()
}

#[test]
fn a_write_that_fails_keeps_the_file_that_was_there() {
    let sandbox = recorded();
    for (command, first_run) in [
        ("optimize t.reel -t dedup -o old", "trim t.reel --frames 1 -o old"),
        ("trim t.reel --frames 1-29 -o old", "trim t.reel --frames 1 -o old"),
        ("bench t.reel --frames 1-29 --rounds 6 -t dedup -t none -t coalesce -o old", BENCH_ONCE),
        ("replay t.reel --loop 20 --log old", "replay t.reel --log old"),
    ] {
        let good = write_old(&sandbox, first_run);
        // With the signal ignored, going over the limit fails as a write to a full disk does.
        let script =
            format!("trap '' XFSZ; ulimit -f 12; GLREEL_PATIENCE=0 MESA_SHADER_CACHE_DISABLE=true $GLREEL {command}");
        let finished = sandbox.script(&script);
        assert!(finished.code == Some(1) && finished.err.contains("too large"), "{command}: {}", finished.err);
        assert!(std::fs::read(sandbox.path("old")).unwrap() == good, "{command}");
        _ = std::fs::remove_file(sandbox.path("old.partial.json"));
        assert!(sandbox.path("").read_dir().unwrap().count() == 4, "{command} leaves a file behind");
    }
}

#[test]
fn an_interrupt_keeps_the_file_that_was_there_and_leaves_nothing_behind() {
    let sandbox = recorded();
    for (command, first_run) in [
        ("optimize t.reel -t dedup -o old", "trim t.reel --frames 1 -o old"),
        ("trim t.reel --frames 1-29 -o old", "trim t.reel --frames 1 -o old"),
        ("bench t.reel -o old", BENCH_ONCE),
    ] {
        let good = write_old(&sandbox, first_run);
        // The driver holds the command up. A process that outlived it would keep the script's output open.
        let hanging = "env LD_PRELOAD=./faulty FAULT='hang glDrawArrays 803' TMPDIR=. MESA_SHADER_CACHE_DISABLE=true";
        let finished = sandbox.script(&format!("timeout --preserve-status -s INT 1 {hanging} $GLREEL {command}"));
        assert_eq!(finished.code, Some(130), "{command}: {}", finished.err);
        assert!(std::fs::read(sandbox.path("old")).unwrap() == good, "{command}");
        assert!(sandbox.path("").read_dir().unwrap().count() == 4, "{command} leaves a file behind");
    }
}
