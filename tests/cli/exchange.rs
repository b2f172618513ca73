//! The parallel schedules split render passes to framebuffer objects, and every worker gets the whole result.

use crate::sandbox::Sandbox;
use serde_json::json;

/// Requires every picture and read-back to be as recorded. Returns how many draws of two frames were split.
#[track_caller]
fn split_draws(sandbox: &Sandbox, case: &str, list: &str) -> u64 {
    let replay = sandbox.glreel(&format!("replay t.reel --frames 1-2 --check --json -t {list}")).json();
    assert_eq!(replay["fallen_back"], json!([]), "{case}, {list}");
    let changed = replay["changed"][list.split(':').next().unwrap()].as_object().unwrap();
    changed.values().map(|count| count.as_u64().unwrap()).sum()
}

/// Each case comes with the draws of a frame that are to be split.
fn check(program: &str, cases: &[(&str, u64)], lists: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.compile(program, "-lEGL -lGL");
    for (case, draws) in cases {
        sandbox.glreel(&format!("record --checksums -o t.reel -- ./{program} {case}")).ok();
        lists.iter().for_each(|list| assert_eq!(split_draws(&sandbox, case, list), 2 * draws, "{case}, {list}"));
    }
}

#[test]
fn every_format_arrives_bit_for_bit_or_its_pass_is_not_split() {
    check("exchanged", &[("formats", 32), ("es", 8), ("layered", 4)], &["sort-first:threads=2"]);
}

#[test]
fn every_schedule_splits_a_scene_and_its_filters() {
    check("lenses", &[("filter_then_hud", 14)], &["sort-middle:threads=3", "sort-last:threads=2"]);
    // A queue takes the window's draws only where it can make them twice.
    check("lenses", &[("filter_then_hud", 13)], &["sort-first:threads=2:balance=queue:timing=projected"]);
}

#[test]
fn a_pass_ends_where_its_images_are_read_or_replaced() {
    let cases = [("depth_pass", 10), ("uncleared_target", 6), ("multisampled_target", 0), ("reads_own_depth", 5)];
    check("lenses", &cases, &["sort-first:threads=2"]);
}
