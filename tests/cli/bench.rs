//! No test here asserts a time: only that what was measured is complete and is what was asked for.

use crate::sandbox::{GLREEL, Sandbox};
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
fn several_results_are_plotted_side_by_side() {
    let sandbox = Sandbox::with_scene("plain");
    sandbox.glreel("bench t.reel --frames 3-4 --no-raster --rounds 9 -o old.json").ok();
    sandbox.glreel("bench t.reel --frames 3-4 --no-raster --rounds 9 -o new.json").ok();
    sandbox.glreel("plot old.json new.json -o charts").ok();
    assert!(std::fs::read_to_string(sandbox.path("charts/comparison.svg")).unwrap().contains("2. t.reel: baseline"));
    assert_eq!(std::fs::read_to_string(sandbox.path("charts/results.csv")).unwrap().lines().count(), 3);
}

#[test]
fn a_timeline_has_the_frames_the_workers_and_the_uploads() {
    let sandbox = Sandbox::new();
    sandbox.glreel(&format!("record -o t.reel -- {GLREEL} scene hud 14")).ok();
    for (list, track, event) in [
        ("none", "blocked in uploads", "upload"),
        ("async-upload", "uploads in the background", "upload"),
        ("sort-first:threads=2", "worker 2", "drawing"),
    ] {
        sandbox.glreel(&format!("replay t.reel --frames 2-13 -t {list} --timeline timeline.json")).ok();
        let timeline = results(&sandbox, "timeline.json");
        let events = timeline["traceEvents"].as_array().unwrap();
        let spans = |track: &str| {
            let tid = &events.iter().find(|event| event["args"]["name"] == track).expect(track)["tid"];
            Vec::from_iter(events.iter().filter(|event| event["ph"] == "X" && event["tid"] == *tid))
        };
        let frames = spans("frames");
        assert!(frames.len() == 12 && frames[0]["name"] == "frame 2");
        let end = |span: &Value| span["ts"].as_f64().unwrap() + span["dur"].as_f64().unwrap();
        assert!(frames.windows(2).all(|pair| end(pair[0]) <= pair[1]["ts"].as_f64().unwrap()), "{list}");
        assert!(spans(track).iter().any(|span| span["name"] == event), "{list}");
    }
}
