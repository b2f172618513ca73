//! No test here asserts a time: only that what was measured is complete and is what was asked for.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

pub fn results(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(sandbox.path(name)).unwrap()).unwrap()
}

#[test]
fn every_variant_gets_the_same_rounds_and_the_charts_follow() {
    let sandbox = Sandbox::with_scene("plain");
    let table =
        sandbox.glreel("bench t.reel --frames 2-5 -t merge,coalesce -t none --rounds 6 -o results.json").ok().out;
    assert!(
        table.contains("beyond dedup") && table.contains("exact on 4 frames") && !table.contains("cannot be looped"),
        "{table}"
    );
    let results = results(&sandbox, "results.json");
    assert!(results["complete"] == true && results["driver"]["renderer"].as_str().unwrap().contains("llvmpipe"));
    let variants = results["traces"][0]["variants"].as_array().unwrap();
    let seen: Vec<_> = variants.iter().map(|variant| json!([variant["transforms"], variant["draws"][1]])).collect();
    assert_eq!(json!(seen), json!([["baseline", 9], ["dedup", 9], ["dedup,coalesce,merge", 2], ["none", 9]]));
    for timing in variants.iter().flat_map(|variant| [&variant["whole"], &variant["no_raster"]]) {
        let rounds = timing["rounds"].as_array().unwrap();
        assert!(rounds.len() == 6 && rounds.iter().all(|round| round.as_array().unwrap().len() == 4));
    }

    sandbox.glreel("plot results.json -o charts").ok();
    for chart in ["speedup", "frame-time", "calls", "draws"] {
        assert!(image::open(sandbox.path(&format!("charts/{chart}.png"))).unwrap().width() > 500);
        assert!(
            std::fs::read_to_string(sandbox.path(&format!("charts/{chart}.svg")))
                .unwrap()
                .contains("dedup,coalesce,merge")
        );
    }
}

#[test]
fn a_second_trace_is_compared_with_the_first_and_an_unloopable_range_is_said_to_be() {
    let sandbox = Sandbox::with_scene("trail");
    let table = sandbox.glreel("bench t.reel t.reel --no-raster --rounds 6 -o results.json").ok().out;
    assert!(table.contains("cannot be looped"), "{table}");
    let baseline = &results(&sandbox, "results.json")["traces"][1]["variants"][0];
    assert!(
        baseline["whole"].is_null() && baseline["no_raster"]["against_first"]["median"].as_f64() > Some(0.0),
        "{baseline}"
    );
}

#[test]
fn demo_needs_no_display_and_ends_in_a_page_of_charts() {
    let sandbox = Sandbox::new();
    sandbox.glreel("demo -o demo").ok();
    let page = std::fs::read_to_string(sandbox.path("demo/index.html")).unwrap();
    assert!(page.contains("dedup,coalesce,merge") && page.contains("exact on 20 frames") && page.contains("<svg"));
    assert_eq!(sandbox.glreel("replay demo/town.reel --check --json").json()["check"]["pictures"], 24);
}
