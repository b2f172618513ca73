//! The overdraw that `bench` counts, on frames where it is known.

use crate::sandbox::Sandbox;
use analyzer::results::Results;

#[test]
fn every_fragment_that_passes_is_counted_whatever_it_is_drawn_to() {
    let sandbox = Sandbox::new();
    sandbox.compile("overdraw", "-lEGL -lGL");
    for (scene, final_pass) in [("fixed", 0), ("es", 0), ("es-target", 1), ("float", 1), ("multisample", 1)] {
        sandbox.glreel(&format!("record -o t.reel -- ./overdraw {scene}")).ok();
        let table = sandbox.glreel("bench t.reel --frames 2-4 -t coalesce --no-raster --rounds 1 -o r.json").ok().out;
        let expected: Vec<u8> = (0..64 * 64)
            .map(|pixel| 1 + final_pass + u8::from(pixel / 64 < 32) + if pixel % 64 < 8 { 200 } else { 0 })
            .collect();
        for variant in &Results::load(&sandbox.path("r.json")).unwrap().traces[0].variants {
            let overdraw = variant.overdraw.as_ref().unwrap_or_else(|| panic!("{scene}: {table}"));
            assert_eq!((overdraw.frame, overdraw.mean), (3, 26.5 + f64::from(final_pass)), "{scene}: {table}");
            assert!(overdraw.map.as_ref().unwrap().values() == expected, "{scene}, {}", variant.transforms);
        }
    }
}
