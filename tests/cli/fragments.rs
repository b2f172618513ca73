//! The passes that save fragments, on random layers of cards and on the scenes that they have twins of.

use crate::sandbox::{GLREEL, Sandbox};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const LISTS: [&str; 4] = ["prepass", "tighten", "specialize", "opaque,tighten,coalesce,merge,prepass,specialize"];

/// The baseline, `dedup`, and then the lists.
fn variants(sandbox: &Sandbox, frames: &str, lists: &[&str]) -> Vec<Value> {
    let lists = String::from_iter(lists.iter().map(|list| format!(" -t {list}")));
    sandbox.glreel(&format!("bench t.reel --frames {frames} --no-raster --rounds 1 -o r.json{lists}")).ok();
    let results: Value = serde_json::from_slice(&std::fs::read(sandbox.path("r.json")).unwrap()).unwrap();
    results["traces"][0]["variants"].as_array().unwrap().clone()
}

fn layers(seed: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("passes_layers", "-lEGL -lGL -lm");
    sandbox.glreel(&format!("record --checksums -o t.reel -- ./passes_layers {seed} 14")).ok();
    sandbox
}

/// A seed's remainder from 3 is its `style`.
fn layers_keep_their_picture(style: u32, more: &[&str]) {
    let mut changes = BTreeSet::new();
    for seed in crate::passes::seeds(6).filter(|seed| seed % 3 == style) {
        for variant in &variants(&layers(seed), "1-12", &LISTS)[2..] {
            assert_eq!(variant["picture"]["fallen_back"], json!([]), "seed {seed}, {}", variant["transforms"]);
            let passes = variant["passes"].as_array().unwrap();
            changes.extend(passes.iter().flat_map(|pass| pass["changed"].as_object().unwrap().keys().cloned()));
        }
    }
    let always = [
        "backdrop draws moved after what covers them",
        "backdrop draws tested against a depth pre-pass",
        "draws in a depth pre-pass",
        "draws with sprites cut",
    ];
    assert!(always.iter().chain(more).all(|&change| changes.contains(change)), "{changes:?}");
}

#[test]
fn fixed_function_layers_need_no_fall_back() {
    layers_keep_their_picture(0, &[]);
}

#[test]
fn layers_with_loose_uniforms_need_no_fall_back() {
    layers_keep_their_picture(1, &["draws with constants", "depth-only draws with an empty fragment shader"]);
}

#[test]
fn layers_with_a_uniform_block_need_no_fall_back() {
    layers_keep_their_picture(2, &["draws with constants"]);
}

#[test]
fn a_uniform_that_changes_only_outside_the_range_stays_a_uniform() {
    for seed in [1, 2] {
        let sandbox = layers(seed);
        sandbox.glreel("optimize t.reel --frames 2-3 -t specialize -o fast.reel").ok();
        let reel = reel::Reel::open(&sandbox.path("fast.reel")).unwrap();
        let mut sources = String::new();
        for calls in reel.frames_from(0) {
            let calls = calls.unwrap();
            let shaders = calls.iter().filter(|call| call.func == glapi::f::glShaderSource);
            sources.extend(shaders.map(|call| String::from_utf8_lossy(call.bytes(2))));
        }
        assert!(
            sources.contains("haze = vec4(0.1, 0.0, 0.2, 0.0)") && sources.contains("cuts = bool(false)"),
            "{seed}"
        );
        assert!(!sources.contains("gain = "), "{seed}");
    }
}

#[test]
fn tighten_leaves_as_few_fragments_as_its_twin() {
    let overdraw = |twin: &str, list: &str| {
        let (sandbox, twin) = (Sandbox::new(), format!("--twin={twin}"));
        sandbox
            .command(GLREEL)
            .args(["record", "-o", "t.reel", "--", GLREEL, "scene", "smoke", "2", &twin])
            .output()
            .unwrap();
        variants(&sandbox, "1", &[list]).last().unwrap()["overdraw"]["mean"].as_f64().unwrap()
    };
    let ratio = overdraw("", "tighten") / overdraw("tighten", "dedup");
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
}
