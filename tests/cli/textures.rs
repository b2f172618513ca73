//! The passes that change what draws sample, on a real driver.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

fn replay(sandbox: &Sandbox, args: &str, list: &str) -> Value {
    sandbox.glreel(&format!("record --checksums -o t.reel -- ./sprites {args}")).ok();
    sandbox.glreel(&format!("replay t.reel --frames 1-2 --loop 2 -t {list} --json")).json()
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("sprites", "-lEGL -lGL -lm");
    sandbox
}

#[test]
fn random_sprites_look_the_same_from_an_atlas() {
    let sandbox = sandbox();
    for seed in crate::passes::seeds(4) {
        let replay = replay(&sandbox, &format!("{seed} 3"), "atlas");
        assert_eq!(replay["fallen_back"], json!([]), "seed {seed}");
        assert!(replay["draws_per_frame"].as_f64() < Some(36.0), "seed {seed}: {replay}");
    }
}

#[test]
fn cheaper_sampling_changes_the_picture_where_it_applies_and_nowhere_else() {
    let sandbox = sandbox();
    for (floor, applies, idle) in [("plain", "mipmap", "filtering"), ("anisotropic", "filtering", "mipmap")] {
        let replay = replay(&sandbox, &format!("2 3 {floor}"), &format!("{applies},{idle}"));
        assert_eq!(replay["changed"][idle], json!({}), "{replay}");
        assert!((0.3..0.999).contains(&replay["ssim"].as_f64().unwrap()), "{replay}");
    }
}
