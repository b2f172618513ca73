//! `bench --plan`

use crate::bench::results;
use crate::sandbox::Sandbox;
use serde_json::{Value, json};

const FORMAT_1: &str = include_str!("../../traces/samples/plan-format-1.toml");

fn bench(sandbox: &Sandbox, plan: impl AsRef<[u8]>, options: &str) -> crate::sandbox::Finished {
    std::fs::write(sandbox.path("plan.toml"), plan).unwrap();
    sandbox.glreel(&format!("bench t.reel --plan plan.toml --rounds 1 -o results.json {options}"))
}

/// The frames, whether pixels were filled, and each variant's name and list.
fn measured(sandbox: &Sandbox) -> Value {
    let trace = &results(sandbox, "results.json")["traces"][0];
    let variants: Vec<_> =
        trace["variants"].as_array().unwrap().iter().map(|each| json!([each["name"], each["transforms"]])).collect();
    json!([trace["first_frame"], trace["last_frame"], !trace["variants"][0]["whole"].is_null(), variants])
}

#[test]
fn a_kept_plan_means_the_same_however_it_was_saved() {
    let sandbox = Sandbox::with_scene("plain");
    let from_windows = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    let retyped =
        [("[case]", "[Case]"), ("no-raster", "No_Raster"), ("format =", "FORMAT ="), ("coalesce", " Coalesce")];
    let retyped = retyped.iter().fold(FORMAT_1.to_owned(), |plan, (old, new)| plan.replace(old, new));
    for plan in [FORMAT_1, &from_windows, &retyped] {
        let table = bench(&sandbox, plan, "").ok().out;
        assert!(table.contains("as shipped") && table.contains("batched (dedup,coalesce,merge)"), "{table}");
        let variants = json!([
            ["as shipped", "baseline"],
            ["", "dedup"],
            ["shared buffers", "dedup,coalesce"],
            ["batched", "dedup,coalesce,merge"]
        ]);
        assert_eq!(measured(&sandbox), json!([2, 5, false, variants]));
    }
}

#[test]
fn options_add_to_a_plan_and_its_names_reach_the_charts() {
    let sandbox = Sandbox::with_scene("plain");
    let plan = "format = 1\nframes = '2-5'\n[[case]]\nname = '<b> & control'\ntransforms = 'none'";
    bench(&sandbox, plan, "--frames 3-4 -t dedup").ok();
    assert_eq!(measured(&sandbox), json!([3, 4, true, [["", "baseline"], ["<b> & control", "none"], ["", "dedup"]]]));
    sandbox.glreel("plot results.json -o charts").ok();
    for chart in ["speedup", "draws", "overdraw"] {
        let svg = std::fs::read_to_string(sandbox.path(&format!("charts/{chart}.svg"))).unwrap();
        assert!(svg.contains("&lt;b&gt; &amp; control"), "{chart}");
    }
}

#[test]
fn a_bad_plan_gets_one_line_with_the_cause() {
    let (sandbox, with) = (Sandbox::new(), |old, new| FORMAT_1.replacen(old, new, 1));
    for (plan, cause) in [
        (String::new(), "format = 1"),
        (with("format = 1", "format = 2\nlater = 1"), "upgrade glreel"),
        (with("\"2-5\"", "2-5"), "line 3 is not TOML"),
        (with("\"2-5\"", "2"), "a range in quotes"),
        (with("2-5", "5-2"), "runs backwards"),
        (with("true", "\"yes\""), "true or false"),
        (with("frames", "frame"), "no key \"frame\""),
        (with("frames", "No-Raster"), "two ways"),
        ("format = 1\n[case]\nname = 'a'".to_owned(), "[[case]]"),
        (with("name = \"batched\"", ""), "number 3: it needs a name"),
        (with("batched", "as shipped"), "also named"),
        (with("\"coalesce\"", "7"), "number 2: it needs a list"),
        (with("\"coalesce\"", "\"coalese\""), "did you mean coalesce"),
        (with("\"coalesce\"", "\"baseline\""), "the baseline already"),
        ("#".repeat(1 << 21), "too large"),
    ] {
        bench(&sandbox, plan, "").fails(1, &["plan.toml", cause]);
    }
    bench(&sandbox, b"\xff\xfef\0", "").fails(1, &["UTF-8"]);
    sandbox.glreel("bench t.reel --plan missing.toml -o results.json").fails(1, &["missing.toml", "No such file"]);
}
