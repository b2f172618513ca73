//! The passes that change what draws sample, on a real driver.

use crate::sandbox::{GLREEL, Sandbox};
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

#[test]
fn a_target_with_fewer_samples_or_pixels_stands_in_for_the_programs_own() {
    let sandbox = Sandbox::new();
    sandbox.compile("offscreen", "-lEGL -lGL -lm");
    sandbox.glreel("record --checksums -o t.reel -- ./offscreen").ok();
    let replay = |list: &str| sandbox.glreel(&format!("replay t.reel --frames 2-3 --loop 2 -t {list} --json")).json();
    let ssim = |list: &str| replay(list)["ssim"].as_f64().unwrap();
    let [same, half, quarter] = ["1", "0.5", "0.25"].map(|factor| ssim(&format!("pass-scale:factor={factor}")));
    assert!(same == 1.0 && (0.7..1.0).contains(&half) && quarter < half, "{same}, {half} and {quarter}");
    assert!((0.9..1.0).contains(&ssim("samples")));
    for idle in ["samples:count=4", "pass-scale:pass=2"] {
        assert_eq!(replay(idle)["changed"][idle.split(':').next().unwrap()], json!({}), "{idle}");
    }
    // The frames after the range are compared exactly, so this passes only if the program has its own images back.
    sandbox.glreel("optimize t.reel --frames 2-2 -t samples,pass-scale -o o.reel").ok();
    let later =
        |file: &str| sandbox.glreel(&format!("replay {file} --frames 4-5 --check --json")).json()["check"].take();
    assert_eq!(later("o.reel"), later("t.reel"));
}

#[test]
fn a_target_that_the_next_frame_reads_keeps_its_size() {
    let sandbox = Sandbox::new();
    sandbox.compile("offscreen", "-lEGL -lGL -lm");
    sandbox.glreel("record -o t.reel -- ./offscreen late").ok();
    let err = sandbox.glreel("replay t.reel --frames 2-3 -t pass-scale:pass=2").ok().err;
    assert!(err.split_whitespace().collect::<Vec<_>>().join(" ").contains("a later frame reads"), "{err}");
}

#[test]
fn the_driver_draws_nothing_while_untimed_copies_are_made() {
    let sandbox = sandbox();
    sandbox.glreel("record -o t.reel -- ./sprites 2 3 plain").ok();
    sandbox.glreel("optimize t.reel --frames 1-2 -t mipmap -o o.reel").ok();
    sandbox.glreel(&format!("record -o replay.reel -- {GLREEL} replay o.reel")).ok();
    let calls = sandbox.glreel("dump replay.reel --grep gl(Finish|CopyImage|Draw[AE]|Begin)").ok().out;
    let letter =
        |line: &str| ["Finish", "Copy"].into_iter().find(|name| line.contains(name)).map_or("d", |name| &name[..1]);
    let order = String::from_iter(calls.lines().map(letter));
    assert!(order.contains("FC") && !order.contains("dC") && !order.contains("Cd"), "{order}");
}
