//! `make advice` and `make twins` can fail. Real advice depends on timing, so the script is given a stand-in for glreel.

use crate::sandbox::{Finished, Sandbox};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

/// Its advice on `FOLDER/NAME.reel` is `NAME.answer`. It cannot record where there is a file `broken`.
const STAND_IN: &str = r#"#!/bin/sh
case $1 in
record) [ ! -e broken ] || { echo "no GL here" >&2; exit 1; } ;;
advise) cat "$(basename "$2" .reel).answer" ;;
esac
"#;

fn advice(changes: &[&str], no_help: &[(&str, bool, &str)]) -> Value {
    let changes = changes.iter().map(|name| json!({"name": name, "whole": {"median": 1.5}}));
    let no_help = no_help.iter().map(|(name, tried, reason)| json!({"name": name, "tried": tried, "reason": reason}));
    json!({"changes": Vec::from_iter(changes), "no_help": Vec::from_iter(no_help)})
}

/// Runs the script on `swarm`, with right answers apart from the file that is `altered`.
fn check_swarm(altered: Option<(&str, Value)>) -> Finished {
    let sandbox = Sandbox::new();
    let right = [
        ("swarm.answer", advice(&["cull:drop=off-screen", "dedup", "instance"], &[])),
        ("swarm-cull.answer", advice(&["instance"], &[("cull:drop=off-screen", true, "nothing to change")])),
        ("swarm-instance.answer", advice(&[], &[("instance", true, "no worthwhile gain")])),
    ];
    for (file, answer) in right.into_iter().chain(altered) {
        std::fs::write(sandbox.path(file), answer.as_str().map_or(answer.to_string(), str::to_owned)).unwrap();
    }
    std::fs::write(sandbox.path("glreel"), STAND_IN).unwrap();
    std::fs::set_permissions(sandbox.path("glreel"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/advice.sh");
    sandbox.command(script).args(["glreel", "out", "swarm"]).output().unwrap().into()
}

#[test]
fn the_check_of_advice_fails_in_every_way_that_advice_can_be_wrong_or_absent() {
    assert!(check_swarm(None).ok().out.contains("swarm --twin instance: nothing"));
    for (file, answer, cause) in [
        ("broken", json!(""), "no GL here"),
        ("swarm.answer", json!(""), "no advice on swarm"),
        ("swarm.answer", advice(&[], &[]), "nothing is advised"),
        ("swarm.answer", advice(&["dedup", "instance"], &[]), "dedup was not planted"),
        ("swarm.answer", advice(&["pretransform"], &[]), "no advice on swarm --twin pretransform"),
        ("swarm-cull.answer", advice(&["dedup", "cull:drop=off-screen"], &[]), "cull is still advised"),
        ("swarm-instance.answer", advice(&["instance"], &[]), "instance is still advised"),
        ("swarm-instance.answer", advice(&[], &[]), "instance was not measured"),
        ("swarm-instance.answer", advice(&[], &[("instance", false, "no time")]), "instance was not measured"),
        ("swarm-instance.answer", advice(&[], &[("instance", true, "it failed: crash")]), "instance was not measured"),
    ] {
        let finished = check_swarm(Some((file, answer)));
        assert!(finished.code == Some(1) && finished.out.contains(cause), "{cause}: {}{}", finished.out, finished.err);
    }
}

#[test]
fn twins_are_paired_with_their_passes_and_too_few_rounds_confirm_nothing() {
    let finished = Sandbox::new().glreel("twins thrash --rounds 1").ok();
    assert_eq!(
        finished.out.lines().filter(|line| line.trim().starts_with("sort-state")).count(),
        1,
        "{}",
        finished.out
    );
    assert!(finished.err.contains("no prediction was checked") && !finished.out.contains("No prediction is"));
}
