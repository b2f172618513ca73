//! `instance` on a depth pre-pass and its colour pass.

use crate::sandbox::Sandbox;
use serde_json::json;

#[test]
fn both_passes_over_a_surface_are_rewritten_or_neither() {
    let sandbox = Sandbox::new();
    sandbox.compile("instanced", "-lEGL -lGL -lm");
    // The last object's colour pass is a draw of its own. If that stays as recorded, so does its depth pass.
    for (case, list, draws) in
        [("plain", "instance", 3), ("numbered", "instance", 4), ("plain", "instance:meshes=same", 13)]
    {
        sandbox.glreel(&format!("record --checksums -o t.reel -- ./instanced {case}")).ok();
        let replay = sandbox.glreel(&format!("replay t.reel --frames 1-2 -t {list} --json")).json();
        assert_eq!(replay["fallen_back"], json!([]), "{case}, {list}");
        assert_eq!(replay["draws_per_frame"], f64::from(draws), "{case}, {list}: {replay}");
    }
}
