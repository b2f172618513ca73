//! The stored format, and the figures derived from it.

use std::fs;

use glreel_analyzer::results::{Results, Timing};
use glreel_analyzer::stats::Interval;

/// Never edit this file: it stands for the results that users have kept.
const FORMAT_1: &str = include_str!("format-1.json");

fn load(text: &str) -> Result<Results, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Results::load(file.path()).map_err(|error| format!("{error:#}"))
}

fn whole(results: &Results, trace: usize, variant: usize) -> &Timing {
    results.traces[trace].variants[variant].whole.as_ref().unwrap()
}

fn exactly(value: f64) -> Option<Interval> {
    Some(Interval { median: value, low: value, high: value })
}

#[test]
fn no_field_of_format_1_is_lost() {
    fn assert_kept(stored: &serde_json::Value, loaded: &serde_json::Value) {
        use serde_json::Value::{Array, Number, Object};
        match stored {
            Object(fields) => fields.iter().for_each(|(name, value)| assert_kept(value, &loaded[name])),
            Array(items) => items.iter().enumerate().for_each(|(no, value)| assert_kept(value, &loaded[no])),
            Number(number) => assert_eq!(number.as_f64(), loaded.as_f64()),
            _ => assert_eq!(stored, loaded),
        }
    }
    assert_kept(&serde_json::from_str(FORMAT_1).unwrap(), &serde_json::to_value(load(FORMAT_1).unwrap()).unwrap());
}

#[test]
fn a_windows_editor_or_an_unknown_field_does_not_spoil_the_file() {
    let edited = FORMAT_1.replace('\n', "\r\n").replacen('{', "\u{feff}{\"later\": [1],", 1);
    assert_eq!(load(&edited).unwrap(), load(FORMAT_1).unwrap());
}

#[test]
fn odd_contents_get_one_line_with_the_cause() {
    let with = |old, new| FORMAT_1.replacen(old, new, 1);
    for (text, cause) in [
        (String::new(), "not a results file"),
        ("GLREEL\0\0".to_owned(), "not a results file"),
        ("{}".to_owned(), "not a results file"),
        (FORMAT_1[..900].to_owned(), "damaged"),
        (r#"{"format": 2, "traces": 7}"#.to_owned(), "upgrade glreel"),
        (r#"{"format": 1}"#.to_owned(), "no measurements"),
        (r#"{"format": 1, "traces": [{"file": "a\nb"}]}"#.to_owned(), "no baseline"),
        (with("\"last_frame\": 12", "\"last_frame\": 9"), "no frame range"),
        (with("\"last_frame\": 12", "\"last_frame\": 18446744073709551615"), "no frame range"),
        (with("[900, 900, 930]", "[900]"), "1 call counts for 3 frames"),
        (with("[7, 8, 9]", "[]"), "0 times for 3 frames"),
        (with("[7, 8, 9]", "[7, 0, 9]"), "no frame time"),
        (with("[7, 8, 9]", "[7, -8, 9]"), "no frame time"),
        (with("[7, 8, 9]", "[7, 1e30, 9]"), "no frame time"),
        (with("1.5", "-1.5"), "no cost"),
    ] {
        let error = load(&text).unwrap_err();
        assert!(error.contains(cause) && !error.contains('\n'), "{error:?} should say {cause:?}");
    }
}

#[test]
fn a_stored_figure_cannot_overrule_the_rounds() {
    assert_eq!(load(&FORMAT_1.replace("\"median\": 8", "\"median\": 1e300")).unwrap(), load(FORMAT_1).unwrap());
}

#[test]
fn dedups_gain_is_not_credited_to_later_passes() {
    let results = load(FORMAT_1).unwrap();
    let figures = |variant| (whole(&results, 0, variant).speedup, whole(&results, 0, variant).beyond_dedup);
    assert_eq!([0, 1, 2].map(figures), [(None, None), (exactly(2.0), None), (exactly(4.0), exactly(2.0))]);
}

#[test]
fn only_baselines_of_the_same_frames_are_compared_across_traces() {
    let mut results = load(FORMAT_1).unwrap();
    let mut faster = results.traces[0].clone();
    faster.variants.remove(0);
    results.traces.extend([faster.clone(), faster]);
    (results.traces[2].first_frame, results.traces[2].last_frame) = (20, 22);
    results.summarise();
    let against_first = [(0, 0), (1, 0), (1, 1), (2, 0)].map(|(t, v)| whole(&results, t, v).against_first);
    assert_eq!(against_first, [None, exactly(2.0), None, None]);
}

#[test]
fn figures_do_not_outlive_their_rounds() {
    let mut results = load(FORMAT_1).unwrap();
    results.traces[0].variants[2].whole.as_mut().unwrap().rounds.clear();
    results.summarise();
    assert_eq!(whole(&results, 0, 2), &Timing::default());
}

#[test]
fn saved_results_load_the_same() {
    let sample = load(FORMAT_1).unwrap();
    let results = Results { traces: sample.traces, ..Results::new(sample.driver) };
    assert_eq!(load(&results.to_json().unwrap()).unwrap(), results);
    assert!(results.machine.cores > 0 && results.machine.memory_gib > 0.0);
}
