//! The passes on a real driver: random frames without the picture check's help, and the check itself.

mod waste;

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

fn recorded(program: &str, args: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(program, "-lEGL -lGL");
    sandbox.glreel(&format!("record --checksums -o t.reel -- ./{program} {args}")).ok();
    sandbox
}

/// Requires every picture to be as it was recorded.
#[track_caller]
fn replay(sandbox: &Sandbox, args: &str) -> Value {
    sandbox.glreel(&format!("replay {args} --check --json")).json()
}

fn calls_and_draws(replay: &Value) -> [f64; 2] {
    ["calls_per_frame", "draws_per_frame"].map(|field| replay[field].as_f64().unwrap())
}

/// The seeds from 1 on, or to the one that `GLREEL_SEEDS` names.
pub fn seeds(last: u32) -> std::ops::RangeInclusive<u32> {
    1..=std::env::var("GLREEL_SEEDS").map_or(last, |last| last.parse().unwrap())
}

fn random_frames_keep_their_pictures(program: &str) {
    for seed in seeds(4) {
        let sandbox = recorded(program, &format!("{seed} 2"));
        let [none, dedup, merge, coalesce, all] =
            ["none", "dedup", "merge", "coalesce", "coalesce,merge"].map(|list| {
                let replay = replay(&sandbox, &format!("t.reel -t {list}"));
                assert!(list == "none" || replay["fallen_back"] == json!([]), "seed {seed}, {list}: {replay}");
                calls_and_draws(&replay)
            });
        assert!(dedup[0] < none[0], "seed {seed}: {dedup:?} against {none:?}");
        assert!(merge[1] < none[1], "seed {seed}: {merge:?} against {none:?}");
        assert!(all[1] < coalesce[1], "seed {seed}: {all:?} against {coalesce:?}");
    }
}

#[test]
fn random_fixed_function_frames_need_no_fall_back() {
    random_frames_keep_their_pictures("passes_fixed");
}

#[test]
fn random_glsl_frames_need_no_fall_back() {
    random_frames_keep_their_pictures("passes_glsl");
}

#[test]
fn a_modern_engines_draws_are_merged_culled_and_instanced_with_no_fall_back() {
    for seed in seeds(2) {
        let sandbox = recorded("engine", &seed.to_string());
        for list in ["coalesce,merge", "opaque,cull", "sort-state,sort-depth,instance"] {
            let replay = sandbox.glreel(&format!("replay t.reel -t {list} --json")).json();
            assert_eq!(replay["fallen_back"], json!([]), "seed {seed}, {list}");
            assert!(calls_and_draws(&replay)[1] < 118.0, "seed {seed}, {list}: {replay}");
        }
    }
}

#[test]
fn a_modern_engines_frames_loop_in_place_and_trim_without_earlier_drawing() {
    let sandbox = recorded("engine", "1");
    assert_eq!(replay(&sandbox, "t.reel --frames 1-2 --loop 2")["looped_in_place"], true);
    sandbox.glreel("trim t.reel --frames 3 -o short.reel").ok();
    assert_eq!(sandbox.glreel("dump short.reel --grep glDispatchCompute").ok().out.lines().count(), 1);
}

#[test]
fn dump_shows_the_render_passes_and_what_each_reads() {
    let dump = recorded("engine", "1").glreel("dump t.reel --frames 2 --draws --grep ^(pass|reads|operation)").ok().out;
    let lines = Vec::from_iter(dump.lines().map(|line| line.split_once(' ').unwrap().1));
    let after = |start: &str| lines[lines.iter().position(|line| line.starts_with(start)).expect(&dump)..].to_vec();
    let both =
        "pass 1: 60 draws and 1 clear to colour0 texture 1 64x64, colour1 texture 2 64x64, depth renderbuffer 1 64x64";
    assert_eq!(after("pass 1")[0], both);
    assert!(after("pass 1")[1].starts_with("reads buffer 2 from glDispatchCompute at 2:"), "{dump}");
    assert_eq!(after("pass 3")[0], "pass 3: 1 draw and 0 clears to the window 64x64");
    assert_eq!(after("pass 3")[1..3], ["reads texture 2 from pass 1", "reads texture 1 from pass 2"]);
}

#[test]
fn an_optimised_trace_keeps_its_pictures_and_can_be_optimised_again() {
    let sandbox = recorded("passes_glsl", "1 2");
    sandbox.glreel("optimize t.reel -t coalesce,merge -o once.reel").ok();
    assert!(calls_and_draws(&replay(&sandbox, "once.reel"))[1] < calls_and_draws(&replay(&sandbox, "t.reel"))[1]);
    assert_eq!(replay(&sandbox, "once.reel -t coalesce,merge")["fallen_back"], json!([]));
    sandbox.glreel("optimize once.reel -t coalesce,merge -o twice.reel").ok();
    assert_eq!(replay(&sandbox, "twice.reel")["check"], replay(&sandbox, "t.reel")["check"]);
}

#[test]
fn frames_outside_the_range_are_copied() {
    let sandbox = recorded("passes_fixed", "1 3");
    sandbox.glreel("optimize t.reel -t coalesce,merge --frames 1-1 -o part.reel").ok();
    let dump = |file: &str, frame: u32| sandbox.glreel(&format!("dump {file} --frames {frame}")).ok().out;
    assert_eq!([0, 1, 2].map(|frame| dump("t.reel", frame) == dump("part.reel", frame)), [true, false, true]);
    assert_eq!(replay(&sandbox, "part.reel")["check"]["pictures"], 3);
}

#[test]
fn a_fault_that_shows_later_costs_only_the_frame_that_causes_it() {
    let sandbox = recorded("passes_refused", "once");
    assert_eq!(replay(&sandbox, "t.reel -t coalesce,merge")["fallen_back"], json!([2]));
}

#[test]
fn a_fault_in_every_frame_does_not_cost_the_draws_around_it() {
    let sandbox = recorded("passes_refused", "");
    let replay = replay(&sandbox, "t.reel -t coalesce,merge");
    assert_eq!(replay["fallen_back"], json!([0, 1, 2, 3, 4, 5, 6, 7]));
    assert_eq!(replay["draws_per_frame"], 2.0, "of 20");
}
