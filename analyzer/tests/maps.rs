//! Picture comparison, and the maps that results keep and charts draw.

use std::fs;
use std::path::Path;

use glreel_analyzer::charts::plot;
use glreel_analyzer::likeness::compare;
use glreel_analyzer::page::page;
use glreel_analyzer::picture::Picture;
use glreel_analyzer::results::{Overdraw, Results};
use glreel_analyzer::table::table;

fn sample() -> Results {
    Results::load(Path::new("tests/format-1.json")).unwrap()
}

fn grey(width: u32, height: u32, value: impl Fn(u32, u32) -> u8) -> Picture {
    Picture { width, height, rgb: (0..width * height).flat_map(|at| [value(at % width, at / width); 3]).collect() }
}

#[test]
fn the_worst_frame_is_the_one_whose_difference_is_kept() {
    let (flat, within) = (grey(16, 8, |_, _| 100), grey(16, 8, |_, _| 102));
    let darker = grey(16, 8, |x, _| if x < 8 { 50 } else { 100 });
    let likeness = compare([(4, &flat, &flat), (5, &flat, &darker), (6, &flat, &within)]).unwrap().unwrap();
    // Of two flat windows, one is equal and the other has only the luminance term: (2ab + C1) / (a² + b² + C1).
    let expected = (1.0 + (2.0 * 100.0 * 50.0 + 6.5025) / (100.0 * 100.0 + 50.0 * 50.0 + 6.5025)) / 2.0;
    assert!(
        (likeness.worst_ssim - expected).abs() < 1e-4 && (likeness.mean_ssim - (2.0 + expected) / 3.0).abs() < 1e-3
    );
    assert_eq!((likeness.frames, likeness.worst_frame, likeness.differing_share), (3, 5, 0.5 / 3.0));
    assert_eq!(likeness.difference.unwrap().values()[6..10], [50, 50, 0, 0]);
}

#[test]
fn one_wrong_pixel_survives_reduction_and_rounding() {
    let (black, spotted) = (grey(801, 601, |_, _| 0), grey(801, 601, |x, y| if (x, y) == (800, 599) { 9 } else { 0 }));
    let likeness = compare([(0, &black, &spotted)]).unwrap().unwrap();
    assert!(likeness.to_string().contains("SSIM 0.9999") && likeness.to_string().contains("<0.01%"), "{likeness}");
    let values = likeness.difference.as_ref().unwrap().values();
    assert!(values.len() <= 400 * 400 && values.contains(&9));
}

#[test]
fn pictures_of_any_size_are_compared_or_refused() {
    let (dot, empty) = (grey(1, 1, |_, _| 7), Picture::default());
    assert!(compare([(0, &dot, &dot)]).unwrap().unwrap().to_string().starts_with("SSIM 1.0000"));
    assert!(compare([(0, &dot, &grey(2, 1, |_, _| 7))]).is_err() && compare([(0, &empty, &empty)]).is_err());
    assert_eq!(compare([]).unwrap(), None);
}

#[test]
fn a_lossy_speedup_is_never_shown_without_its_loss() {
    let (mut results, dir) = (sample(), tempfile::tempdir().unwrap());
    let variant = &mut results.traces[0].variants[2];
    variant.likeness = compare([(11, &grey(8, 8, |_, _| 100), &grey(8, 8, |_, _| 50))]).unwrap();
    variant.picture.as_mut().unwrap().class = "lossy".to_owned();
    let path = dir.path().join("results.json");
    fs::write(&path, results.to_json().unwrap()).unwrap();
    assert_eq!(Results::load(&path).unwrap().traces[0].variants[2].likeness.as_ref().unwrap().worst_frame, 11);

    assert!(table(&results).lines().any(|line| line.contains("4.00×") && line.ends_with("faster, SSIM 0.8001")));
    let charts = plot(std::slice::from_ref(&results)).unwrap();
    let svg = |name: &str| &charts.iter().find(|chart| chart.name == name).unwrap().svg;
    assert!(svg("speedup").contains("SSIM 0.8001") && svg("difference").contains("speedup 4.00×"));
    let page = page(std::slice::from_ref(&results), &charts);
    assert!(page.contains("fell back; SSIM 0.8001") && page.contains("<image "));
}

#[test]
fn heat_maps_share_one_scale() {
    let mut results = sample();
    for (variant, fragments) in results.traces[0].variants.iter_mut().zip([[3, 12], [3, 0]]) {
        variant.overdraw = Some(Overdraw::new(11, 2, 1, &fragments));
    }
    let chart = plot(&[results]).unwrap().into_iter().find(|chart| chart.name == "overdraw").unwrap();
    let image = image::load_from_memory(&chart.png).unwrap().into_rgb8();
    let [three, twelve, three_again, none] = [1, 3, 5, 7].map(|eighth| image[(image.width() * eighth / 8, 500)].0);
    let lightness = |[red, green, blue]: [u8; 3]| 2 * u32::from(red) + 7 * u32::from(green) + u32::from(blue);
    assert!(three == three_again && [none, three, twelve].map(lightness).is_sorted_by(|a, b| a < b));
}

#[test]
fn a_damaged_map_or_figure_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (field, cause) in [
        (r#""overdraw": {"map": "AAAA"}"#, "not a small PNG"),
        (r#""overdraw": {"mean": -1}"#, "no overdraw"),
        (r#""likeness": {"mean_ssim": 1e300}"#, "no SSIM"),
    ] {
        fs::write(&file, format!(r#"{{"format": 1, "traces": [{{"variants": [{{{field}}}]}}]}}"#)).unwrap();
        assert!(format!("{:#}", Results::load(file.path()).unwrap_err()).contains(cause), "{field}");
    }
}
