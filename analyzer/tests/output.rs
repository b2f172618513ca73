//! What a user sees: the table, the chart files and the page.

use std::collections::BTreeSet;
use std::path::Path;

use glreel_analyzer::charts::{Chart, plot};
use glreel_analyzer::picture::Picture;
use glreel_analyzer::results::{Results, Trace};
use glreel_analyzer::table::table;

fn sample() -> Results {
    Results::load(Path::new("tests/format-1.json")).unwrap()
}

fn with_every_text(text: &str) -> Results {
    let mut results = sample();
    let trace = &mut results.traces[0];
    let [.., variant] = &mut trace.variants[..] else { panic!("the sample has variants") };
    variant.passes[0].left.insert(text.to_owned(), 1);
    let names = [&mut trace.file, &mut trace.program, &mut variant.transforms, &mut variant.passes[0].name];
    for field in
        names.into_iter().chain([&mut trace.warnings[0], &mut results.driver.renderer, &mut results.machine.os])
    {
        *field = text.to_owned();
    }
    results
}

fn page(results: &Results, charts: &[Chart]) -> String {
    glreel_analyzer::page::page(std::slice::from_ref(results), charts)
}

fn names(charts: &[Chart]) -> Vec<&str> {
    charts.iter().map(|chart| &*chart.name).collect()
}

#[test]
fn the_table_puts_each_figure_on_its_own_row() {
    let table = table(&sample());
    let lines: Vec<_> = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for expected in [
        "dedup,coalesce,merge 2.00 4.00× (4.00–4.00) faster",
        "beyond dedup 2.00× (2.00–2.00) faster",
        "dedup 2.00 1.00× (0.50–2.00) no measurable change",
        "dedup,coalesce,merge 31 11 exact on 3 frames, 2 fell back",
        "merge changed, per frame: draws joined (90)",
        "left wholly or partly as recorded because the picture changed: frames 11-12",
        "warning: the recording ends early",
    ] {
        assert!(lines.iter().any(|line| line == expected), "no {expected:?} in\n{table}");
    }
}

#[test]
fn text_from_the_file_neither_steers_nor_overflows_the_terminal() {
    let table = table(&with_every_text(&"\x1b[2J\r\u{9b}\u{202e}long".repeat(30)));
    assert!(!table.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']));
    assert!(table.lines().all(|line| line.chars().count() <= 110), "{table}");
}

#[test]
fn a_control_that_shows_a_change_is_a_warning_and_never_the_verdict() {
    let mut results = sample();
    results.traces[0].variants[2].transforms = "none".to_owned();
    results.summarise();
    assert!(table(&results).contains("the unchanged copy (none) measured 4.00×"));
    let page = page(&results, &[]);
    assert!(page.contains("whole frame:</b> dedup is faster, at 2.00×"), "{page}");
    assert!(page.contains("no raster:</b> no measurable change."), "{page}");
}

#[test]
fn markup_from_the_file_stays_text_in_the_charts_and_the_page() {
    let results = with_every_text("<script>\"&\0");
    let charts = plot(std::slice::from_ref(&results)).unwrap();
    assert_eq!(names(&charts), ["speedup", "frame-time", "frame-time-no-raster", "distribution", "calls", "draws"]);
    let page = page(&results, &charts);
    assert_eq!(page.matches("<svg width=\"960\"").count(), charts.len());
    assert!(page.contains("&lt;script&gt;&quot;&amp;") && !page.contains("<script>\"") && !page.contains('\0'));
    assert_eq!(page.matches("<script").count(), 1, "only the page's own");
    for chart in charts {
        let colours: BTreeSet<_> =
            image::load_from_memory(&chart.png).unwrap().into_rgb8().pixels().map(|pixel| pixel.0).collect();
        assert!(
            colours.contains(&[0xe6, 0x9f, 0x00]) || colours.contains(&[0x00, 0x72, 0xb2]),
            "{} is empty",
            chart.name
        );
    }
}

#[test]
fn traces_of_the_same_name_do_not_overwrite_each_other() {
    let mut results = sample();
    let trace = &mut results.traces[0];
    trace.last_frame = trace.first_frame;
    for variant in &mut trace.variants {
        (variant.calls, variant.draws, variant.whole, variant.no_raster) = (vec![], vec![0], None, None);
    }
    assert_eq!(names(&plot(&[results.clone(), results]).unwrap()), ["draws-1", "draws-2"]);
}

#[test]
fn results_without_measurements_cause_no_panic() {
    let results = Results { traces: vec![Trace::default()], ..Results::default() };
    assert!(table(&results).contains("did not finish") && page(&results, &[]).contains("did not finish"));
    let error = plot(&[results]).unwrap_err();
    assert!(error.to_string().contains("no measurements"));
}

#[test]
fn a_picture_is_saved_top_row_first_and_a_short_one_is_refused() {
    let picture = Picture { width: 1, height: 2, rgb: vec![1, 2, 3, 4, 5, 6] };
    assert_eq!(
        image::load_from_memory(&picture.png().unwrap()).unwrap().as_rgb8().unwrap().get_pixel(0, 1).0,
        [4, 5, 6]
    );
    assert!(Picture { width: 2, ..picture }.png().is_err());
}
