//! The stutters that `advise` lists. A busy machine may add some, so these look only for the planted ones.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

#[test]
fn every_stutter_is_listed_with_what_took_the_time_and_a_late_program_is_to_be_warmed_up() {
    let sandbox = Sandbox::new();
    sandbox.compile("stutters", "-g -lEGL -lGL");
    sandbox.glreel("record --backtraces -o t.reel -- ./stutters").ok();
    let advice = sandbox.glreel("advise t.reel --frames 3-4 --budget 10m --json -o report").json();
    let at = |list: &str, frame: u64| {
        let found = advice[list].as_array().unwrap().iter().find(|entry| entry["frame"] == frame);
        found.unwrap_or_else(|| panic!("no frame {frame} in {:#}", advice[list]))
    };
    for stutter in (10..40).step_by(5).map(|frame| at("stutters", frame)) {
        assert_eq!((&stutter["measured"], &stutter["function"]), (&json!(true), &Value::Null), "{stutter}");
    }
    let upload = at("stutters", 45);
    assert_eq!(json!([upload["function"], upload["object"]]), json!(["glTexSubImage2D", "texture 1 (16×8)"]));
    assert!(upload["callers"][0].as_str().unwrap().starts_with("load_level (stutters.c:"), "{upload}");
    let late = at("warm_up", 50);
    assert_eq!(json!([late["program"], late["linked"]]), json!(["program 1", false]));
}
