//! What `advise` reports. Which changes measure as faster is left to `make advice`.

use crate::bench::results;
use crate::sandbox::{Finished, Sandbox};
use serde_json::{Value, json};

const PROGRAM: &str = "./=<b>game\x1b[2J";

fn recorded(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("wasteful", "-g -lEGL -lGL");
    std::fs::rename(sandbox.path("wasteful"), sandbox.path(PROGRAM)).unwrap();
    sandbox.glreel(&format!("record {flags} -o t.reel -- {PROGRAM}")).ok();
    sandbox
}

fn list<'a>(advice: &'a Value, section: &str) -> &'a [Value] {
    advice[section].as_array().unwrap()
}

#[test]
fn every_transform_is_accounted_for_and_findings_have_the_programs_own_names() {
    let sandbox = recorded("--backtraces");
    let advice = sandbox.glreel("advise t.reel --frames 20-22 --budget 10m --json -o report").json();
    assert_eq!(advice, results(&sandbox, "report/advice.json"));
    assert_eq!(advice["frames"], "20-22");

    let sections = ["changes", "no_help", "lossy", "parallel", "ceilings"].map(|section| list(&advice, section));
    let names = Vec::from_iter(sections.concat().iter().map(|entry| entry["name"].as_str().unwrap().to_owned()));
    let table = sandbox.glreel("transforms").ok().out;
    let rows = table.lines().take_while(|line| !line.starts_with("Give")).filter_map(|line| line.split(' ').next());
    let others = ["", "pass", "schedule", "limit", "dynamic-res", "views", "depth-reuse", "skip", "replace"];
    for transform in rows.filter(|name| !others.contains(name)) {
        assert!(names.iter().any(|name| name.split(':').next() == Some(transform)), "no {transform} in {names:?}");
    }
    let reason = |name: &str| &list(&advice, "no_help").iter().find(|no| no["name"] == name).unwrap()["reason"];
    assert!(reason("async-upload").as_str().unwrap().starts_with("it did nothing: "));

    // One call in place of 1,200 is a gain on any machine.
    let instance = list(&advice, "changes").iter().find(|change| change["name"] == "instance").expect("instance helps");
    assert!(instance["action"].as_str().unwrap().starts_with("In frame 21, 400 of 400 draws repeat a mesh"));
    let finding = &instance["findings"][0];
    let text = finding["text"].as_str().unwrap();
    assert!(text.starts_with("400 draws repeat one quad with program 1 “trees” and texture 1 “=1+1<"), "{text}");
    assert!(text.ends_with("in “forest”"), "{text}");
    let line =
        1 + include_str!("../programs/wasteful.c").lines().position(|line| line.contains("findings name")).unwrap();
    assert_eq!(finding["callers"][0], format!("plant_trees (wasteful.c:{line})"));
    assert!(finding["callers"][1].as_str().unwrap().starts_with("main (wasteful.c:"));

    let best = advice["best"]["transforms"].as_str().unwrap();
    let replay = sandbox.glreel(&format!("replay t.reel --frames 20-22 -t {best} --json")).json();
    assert_eq!((&replay["ssim"], &replay["fallen_back"]), (&Value::Null, &json!([])), "{best} keeps the picture");

    let stutter = &advice["stutters"][0];
    assert!(stutter["frame"] == 7 && stutter["cause"].as_str().unwrap().contains("links 1 program"), "{stutter}");
    assert_eq!((&stutter["measured"], &stutter["function"]), (&json!(true), &Value::Null), "the program sleeps");
    assert!(advice["split_ms"]["game"].as_f64().unwrap() >= 2.9, "the program sleeps for 3 ms");
    let costs = &advice["costs"];
    assert_eq!(
        json!([costs["frame"], costs["programs"][0]["draws"], costs["textures"][0]["about"]]),
        json!([21, 400, "2×1"])
    );
    assert!(costs["programs"][0]["ms"].as_f64() <= costs["frame_ms"].as_f64().map(|ms| ms * 1.000_001));

    assert_eq!(results(&sandbox, "report/results.json")["traces"][0]["first_frame"], 20);
    sandbox.glreel("plot report/results.json -o charts").ok();
}

#[test]
fn names_labels_and_shaders_stay_text_in_every_output() {
    let sandbox = recorded("--checksums");
    let mut printed = String::new();
    for command in [
        "advise t.reel --frames 20-21 --budget 10m -o report",
        "plot report/results.json -o report/charts",
        "replay t.reel --timeline report/timeline.json",
        "info t.reel",
        "dump t.reel --frames 0",
        "dump t.reel --frames 0-1 --draws",
    ] {
        let Finished { out, err, .. } = sandbox.glreel(command).ok();
        printed += &(out + &err);
    }
    assert!(printed.contains("alert(1)") && !printed.contains('\x1b'));

    let files = ["report", "report/charts"].into_iter().flat_map(|folder| sandbox.path(folder).read_dir().unwrap());
    for path in files.map(|entry| entry.unwrap().path()) {
        let Ok(text) = std::fs::read_to_string(&path) else { continue };
        assert!(!text.contains('\x1b'), "{path:?}");
        match path.extension().unwrap_or_default().to_str().unwrap() {
            "html" | "svg" | "md" => assert!(!text.contains("<script>alert") && !text.contains("<b>game"), "{path:?}"),
            "csv" => assert!(!text.contains("\"=") && !text.contains(",="), "{path:?}"),
            _ => {}
        }
    }
    let read = |name: &str| std::fs::read_to_string(sandbox.path(name)).unwrap();
    assert!(read("report/charts/results.csv").contains("\"'=<b>game"));
    let page = read("report/index.html");
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("data:image/png"));
    let mut addresses = [" src=\"", " href=\""].into_iter().flat_map(|attribute| page.split(attribute).skip(1));
    assert!(addresses.all(|rest| rest.starts_with("data:") || rest.starts_with("inspect.html")));
}

#[test]
fn a_budget_that_is_too_short_drops_candidates_and_says_so() {
    let sandbox = Sandbox::new();
    let printed = sandbox.glreel("demo --budget 1 -o demo").ok();
    assert!(
        printed.err.contains("needs about --budget") && printed.out.starts_with("Could not tell"),
        "{}{}",
        printed.err,
        printed.out
    );
    let advice = results(&sandbox, "demo/advice.json");
    assert_eq!(advice["verdict"], "inconclusive");
    let is_dropped = |no: &Value| no["name"] == "instance" && no["reason"].as_str().unwrap().contains("--budget");
    assert!(list(&advice, "no_help").iter().any(is_dropped), "{advice}");
    let page = std::fs::read_to_string(sandbox.path("demo/index.html")).unwrap();
    assert!(page.contains("The bottleneck is") && page.contains("<svg") && page.contains("draws on the CPU"));
    assert_eq!(sandbox.glreel("replay demo/town.reel --check --json").json()["check"]["pictures"], 24);
}

#[test]
fn frames_that_cannot_be_looped_give_way_to_others() {
    let sandbox = Sandbox::new();
    sandbox.compile("levels", "-lEGL -lGL");
    sandbox.glreel("record --checksums -o t.reel -- ./levels").ok();
    let warnings =
        |options| sandbox.glreel(&format!("advise t.reel --json -o report {options}")).json()["warnings"].take();
    assert!(warnings("--frames 6-8 --budget 1").to_string().contains("cannot be looped"));
    assert!(!warnings("--budget 30").to_string().contains("cannot be looped"));
}

#[test]
fn bad_arguments_are_refused_before_any_measuring() {
    let sandbox = Sandbox::with_scene("plain");
    sandbox.glreel("advise t.reel --budget soon -o report").fails(2, &["--budget", "seconds"]);
    sandbox.glreel("advise t.reel --frames 900-901 -o report").fails(1, &["900"]);
    sandbox.glreel("advise t.reel -o t.reel").fails(1, &["cannot make the folder t.reel"]);
    sandbox.glreel("info t.reel").ok();
}
