//! What a pass takes to be always so has to hold over the whole play, and not only in the frames that it changes.

use crate::sandbox::Sandbox;
use serde_json::Value;

const MOVES: &str = "draws that stand still here, and move in other frames";
const COPIES_MOVE: &str = "draws of a mesh whose copies come and go, and some move in other frames";
const FADES: &str = "draws that are opaque here, and translucent in other frames";
const FRAMES: u64 = 3;

/// What a pass makes of three frames in which nothing moves or fades yet.
struct Outcome {
    pass: Value,
    draws: u64,
}

impl Outcome {
    fn of(pass: &str, case: &str) -> Outcome {
        let sandbox = Sandbox::new();
        sandbox.compile("premises", "-lEGL -lGL -lm");
        sandbox.glreel(&format!("record -o t.reel -- ./premises {case}")).ok();
        sandbox.glreel(&format!("bench t.reel --frames 1-{FRAMES} --no-raster --rounds 1 -o r.json -t {pass}")).ok();
        let results: Value = serde_json::from_slice(&std::fs::read(sandbox.path("r.json")).unwrap()).unwrap();
        let variant = results["traces"][0]["variants"].as_array().unwrap().last().unwrap();
        let pass = variant["passes"].as_array().unwrap().iter().find(|other| other["name"] == pass).unwrap();
        Outcome { pass: pass.clone(), draws: variant["draws"][0].as_u64().unwrap() }
    }

    /// In each frame.
    fn changed(&self) -> u64 {
        self.pass["changed"].as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>() / FRAMES
    }

    fn left(&self, reason: &str) -> u64 {
        self.pass["left"][reason].as_u64().unwrap_or(0) / FRAMES
    }
}

#[test]
fn objects_that_move_later_are_not_baked_and_their_neighbours_are() {
    for (case, movers) in [("hop", 3), ("creep", 1)] {
        let outcome = Outcome::of("pretransform", case);
        assert_eq!([outcome.changed(), outcome.left(MOVES)], [12 - movers, movers], "{case}: {}", outcome.pass);
    }
}

#[test]
fn groups_that_move_against_each_other_later_are_baked_apart() {
    let outcome = Outcome::of("pretransform", "limb");
    assert_eq!([outcome.changed(), outcome.draws], [12, 2], "{}", outcome.pass);
}

#[test]
fn culling_is_not_taken_for_motion_and_does_not_hide_it() {
    for stage in ["", "shader"] {
        let still = Outcome::of("pretransform", &format!("culled {stage}"));
        assert!(still.changed() >= 14 && still.left(COPIES_MOVE) == 0, "{stage}: {}", still.pass);
        let hopping = Outcome::of("pretransform", &format!("culled-hop {stage}"));
        assert_eq!([hopping.changed(), hopping.left(COPIES_MOVE)], [0, still.changed()], "{stage}: {}", hopping.pass);
    }
}

#[test]
fn a_material_that_is_translucent_in_one_later_frame_keeps_its_blending() {
    for case in ["texture", "drawn-texture", "vertex-color", "color", "uniform"] {
        let outcome = Outcome::of("opaque", case);
        assert_eq!([outcome.changed(), outcome.left(FADES)], [12, 1], "{case}: {}", outcome.pass);
    }
}

#[test]
fn a_play_that_is_too_long_to_look_at_in_every_frame_still_counts() {
    let limb = Outcome::of("pretransform", "limb long");
    assert_eq!([limb.changed(), limb.draws], [12, 2], "{}", limb.pass);
    let fade = Outcome::of("opaque", "texture long");
    assert_eq!([fade.changed(), fade.left(FADES)], [12, 1], "{}", fade.pass);
}

#[test]
fn leaving_the_drawing_out_of_the_scan_does_not_make_a_drawn_texture_translucent() {
    let outcome = Outcome::of("opaque", "opaque-drawn-texture");
    assert_eq!(outcome.changed(), 13, "{}", outcome.pass);
}
