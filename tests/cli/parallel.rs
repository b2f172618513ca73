//! The parallel schedules keep the picture without the check's help, account for their time, and end cleanly.

use crate::sandbox::{Finished, GLREEL, Sandbox};
use serde_json::{Value, json};
use std::process::{Child, Stdio};
use std::time::Duration;

const TILED: [&str; 4] = [
    "sort-first:threads=2",
    "sort-first:threads=2:tiles=3x2:balance=queue",
    "sort-middle:tiles=2x2:balance=static",
    "sort-middle:threads=3:balance=queue:timing=projected",
];
const DEALT: [&str; 3] = [
    "opaque,sort-last:threads=2",
    "sort-last:threads=3:assign=runs",
    "sort-last:threads=2:assign=queue:timing=projected",
];

fn recorded(sandbox: Sandbox, program: &str, args: &str) -> Sandbox {
    sandbox.compile(program, "-lEGL -lGL -lm");
    sandbox.glreel(&format!("record --checksums -o t.reel -- ./{program} {args}")).ok();
    sandbox
}

/// Requires that nothing fell back, and returns what the schedule did.
#[track_caller]
fn replay(sandbox: &Sandbox, list: &str, options: &str) -> Value {
    let replay = sandbox.glreel(&format!("replay t.reel -t {list} --json {options}")).json();
    assert_eq!(replay["fallen_back"], json!([]), "{list}");
    let schedule = list.rsplit(',').next().unwrap().split(':').next().unwrap();
    assert_ne!(replay["changed"][schedule], json!({}), "{list} split nothing");
    replay["changed"][schedule].clone()
}

fn stays_correct(kinds: &[&str]) {
    for kind in kinds {
        let sandbox = recorded(Sandbox::new(), "targets", &format!("{kind} 4"));
        // Mesa 25 cannot read the program's multisampled pbuffer. The baseline is held to any checksums there are.
        let check = if *kind == "multisampled" { "" } else { "--check" };
        TILED[..2].iter().for_each(|list| _ = replay(&sandbox, list, check));
        replay(&sandbox, DEALT[0], "");
    }
}

#[test]
fn textures_copies_and_read_backs_get_the_whole_picture() {
    stays_correct(&["texture", "copy", "read"]);
}

#[test]
fn a_query_counts_in_every_tile() {
    stays_correct(&["query"]);
}

#[test]
fn stencil_scissor_and_samples_hold_in_tiles() {
    stays_correct(&["stencil", "scissor", "multisampled"]);
}

#[test]
fn a_frame_builds_on_the_last_although_borders_move() {
    stays_correct(&["trails"]);
}

#[test]
fn random_worlds_keep_their_picture() {
    for seed in 1..=3 {
        let sandbox = recorded(Sandbox::new(), "passes_world", &format!("{seed} 4"));
        let done = TILED.map(|list| replay(&sandbox, list, "--frames 1-3 --check"));
        assert!(done[2]["draws whose triangles can be binned"].as_u64() > Some(0), "seed {seed}: {done:?}");
        DEALT.iter().for_each(|list| _ = replay(&sandbox, list, "--frames 1-3"));
    }
}

#[test]
#[ignore = "Mesa 22's llvmpipe can crash when threads draw at once; `make test-drivers` brings a newer one"]
fn threads_keep_the_picture_as_processes_do() {
    let sandbox = recorded(Sandbox::new(), "passes_world", "1 4");
    replay(&sandbox, "sort-middle:tiles=2x2:balance=static:workers=threads", "--frames 1-3 --check");
}

#[test]
fn large_draws_are_dealt_in_batches_and_merged_by_depth() {
    let sandbox = Sandbox::new();
    sandbox.command(GLREEL).args(["record", "-o", "t.reel", "--", GLREEL, "scene", "study", "3"]).output().unwrap();
    assert!(replay(&sandbox, "sort-last:threads=3", "--frames 1-2")["draws dealt out"].as_u64() > Some(100));
}

#[test]
fn no_draw_is_said_to_be_dealt_out_or_sorted_where_none_is() {
    let [plain, multisampled] = ["plain 3", "multisampled 3"].map(|args| recorded(Sandbox::new(), "targets", args));
    let dealt = |sandbox, list| replay(sandbox, list, "--frames 1-2")["draws dealt out"].as_u64();
    assert!(dealt(&plain, DEALT[0]) > Some(0));
    assert_eq!([dealt(&plain, "opaque,sort-last:threads=1"), dealt(&multisampled, DEALT[0])], [None; 2]);
    let unsorted = replay(&plain, "sort-middle:threads=2:bin=none", "--frames 1-2");
    assert!(unsorted.as_object().unwrap().keys().eq(["draws that go to every tile"]), "{unsorted}");
}

#[test]
fn the_finished_picture_is_in_the_window() {
    let sandbox = Sandbox::with_x();
    sandbox.glreel("record --checksums --frames 6 --quit -o t.reel -- glxgears");
    replay(&sandbox, "sort-middle:threads=2:bin=none", "--check --frames 2-5 --loop 2");
}

#[test]
fn the_parts_add_up_and_more_workers_than_cores_are_projected() {
    let sandbox = recorded(Sandbox::new(), "targets", "copy 3");
    let bench = "bench t.reel --frames 1-2 --rounds 1 -t sort-first:tiles=1x1:threads=1:balance=queue -t sort-first:threads=3 -o r.json";
    let mut command = sandbox.command("taskset");
    let table = Finished::from(command.args(["-c", "0", GLREEL]).args(bench.split(' ')).output().unwrap()).ok().out;
    assert!(table.contains("projected"), "{table}");
    let results: Value = serde_json::from_slice(&std::fs::read(sandbox.path("r.json")).unwrap()).unwrap();
    for (variant, workers) in results["traces"][0]["variants"].as_array().unwrap()[2..].iter().zip([1, 3]) {
        let parallel = &variant["whole"]["parallel"];
        let sum: f64 = parallel["parts"].as_object().unwrap().values().map(|ms| ms.as_f64().unwrap()).sum();
        assert!((sum - workers as f64 * parallel["frame_ms"].as_f64().unwrap()).abs() < 1e-9);
        assert!(parallel["parts"]["serial"].as_f64() > Some(0.0));
        assert_eq!(
            (parallel["tiles"].as_array().unwrap().len(), &parallel["projected"]),
            (workers, &json!(workers > 1))
        );
    }
    sandbox.glreel("plot r.json -o charts").ok();
    for chart in ["scaling", "breakdown", "workers", "scaling-no-raster", "distribution", "load"] {
        assert!(sandbox.path(&format!("charts/{chart}.svg")).exists(), "{chart}");
    }
}

/// A replay that goes on and on, and the process of its second worker.
fn running(sandbox: &Sandbox) -> (Child, String) {
    let args = "replay t.reel -t sort-first:threads=2:patience=5 --frames 1-2 --loop 100000000";
    let replay = sandbox.command(GLREEL).args(args.split(' ')).stderr(Stdio::piped()).spawn().unwrap();
    let child = |pid: String| {
        let children = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok()?;
        children.split_whitespace().next().map(str::to_owned)
    };
    let wait = |_| std::thread::sleep(Duration::from_millis(50));
    let worker = (0..1200).map(wait).find_map(|()| child(replay.id().to_string()).and_then(child));
    (replay, worker.expect("a worker starts"))
}

/// A process that nobody has waited for yet has no command line.
fn is_there(process: &str) -> bool {
    std::fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|line| !line.is_empty())
}

#[test]
fn a_worker_that_dies_or_hangs_ends_the_replay() {
    let sandbox = recorded(Sandbox::new(), "targets", "plain 3");
    for (signal, cause) in [("KILL", "worker 2 died"), ("STOP", "taken to hang")] {
        let (replay, worker) = running(&sandbox);
        sandbox.script(&format!("kill -s {signal} {worker}")).ok();
        Finished::from(replay.wait_with_output().unwrap()).fails(1, &[cause]);
        assert!(!is_there(&worker));
    }
}

#[test]
fn workers_end_with_the_replay() {
    let sandbox = recorded(Sandbox::new(), "targets", "plain 3");
    let (mut replay, worker) = running(&sandbox);
    replay.kill().and_then(|()| replay.wait()).unwrap();
    assert!((0..200).inspect(|_| std::thread::sleep(Duration::from_millis(50))).any(|_| !is_there(&worker)));
}

#[test]
fn a_combination_that_makes_no_sense_is_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    for (command, cause) in [
        ("replay t.reel -t sort-first,sort-last", "keep one"),
        ("replay t.reel -t sort-middle:threads=2:tiles=2x2", "add :balance=queue"),
        ("replay t.reel -t sort-last:threads=17", "from 1 to 16"),
        ("replay t.reel -t sort-last,async-upload", "uploads for itself"),
        ("optimize t.reel -t sort-first -o o.reel", "give it to replay or bench"),
    ] {
        sandbox.glreel(command).fails(2, &[cause]);
    }
}
