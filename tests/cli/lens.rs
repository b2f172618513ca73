//! The schedules that trade pixels for speed, on a picture whose geometry is known.

use crate::sandbox::{GLREEL, Sandbox};
use image::{GenericImageView, RgbImage};

const KINDS: [&str; 4] = ["fixed", "glsl", "es", "texture"];
const SIDE: u32 = 240;
/// Each bar's distance, and a row through it.
const BARS: [(f32, u32); 3] = [(5.0, 36), (10.0, 84), (20.0, 132)];

fn depths(kind: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("depths", "-lEGL -lGL");
    sandbox.glreel(&format!("record -o t.reel -- ./depths {kind}")).ok();
    sandbox
}

fn picture(sandbox: &Sandbox, list: &str) -> RgbImage {
    sandbox.glreel(&format!("replay t.reel --frames 1-2 --snapshots shots -t {list}")).ok();
    image::open(sandbox.path("shots/000002.png")).unwrap().to_rgb8()
}

/// How many pixels of a rectangle differ by more than `tolerance`.
fn differing(a: &RgbImage, b: &RgbImage, [x, y, width, height]: [u32; 4], tolerance: u8) -> usize {
    let [a, b] = [a, b].map(|image| image.view(x, y, width, height).to_image());
    a.pixels().zip(b.pixels()).filter(|(a, b)| a.0.iter().zip(b.0).any(|(a, b)| a.abs_diff(b) > tolerance)).count()
}

/// Where a bar is in an off-axis view from `eye`, as a part of the view's width.
fn predicted(eye: f32, distance: f32) -> f32 {
    0.5 + eye * (1.0 / 10.0 - 1.0 / distance) / 2.0
}

fn middle_of_bar(picture: &RgbImage, columns: std::ops::Range<u32>, row: u32) -> f32 {
    let light = |x: u32| f32::from(picture[(x, row)][2]);
    let total: f32 = columns.clone().map(light).sum();
    columns.clone().map(|x| (x - columns.start) as f32 * light(x)).sum::<f32>() / total + 0.5
}

#[test]
fn parallax_is_as_the_geometry_predicts_at_before_and_behind_the_focus() {
    for (kind, sandbox) in KINDS.map(|kind| (kind, depths(kind))) {
        for more in ["", ",instance", ",depth-reuse:split=15"] {
            let picture = picture(&sandbox, &format!("views:separation=4{more}"));
            for (view, eye) in [(0, -2.0), (1, 2.0)] {
                for (distance, row) in BARS {
                    let found = middle_of_bar(&picture, 120 * view..120 * (view + 1), row);
                    assert!(
                        (found - 120.0 * predicted(eye, distance)).abs() < 0.6,
                        "{kind}{more}: {found} at {distance}"
                    );
                }
                assert_eq!(middle_of_bar(&picture, 120 * view..120 * (view + 1), SIDE - 1), 60.0, "the HUD is flat");
            }
        }
    }
}

#[test]
fn every_subpixel_and_every_row_shows_its_own_view() {
    let (sandbox, (distance, first_row)) = (depths("glsl"), BARS[0]);
    type Pattern = fn(u32, u32) -> u32;
    let layouts: [(&str, u32, Pattern); 3] = [
        ("lenticular", 8, |subpixel, row| subpixel + row),
        ("lenticular:count=5:slant=2:phase=3", 5, |subpixel, row| subpixel + 2 * row + 3),
        ("interlaced", 2, |_, row| row),
    ];
    for (layout, count, view_of) in layouts {
        let picture = picture(&sandbox, &format!("views:separation=2:layout={layout}"));
        for (subpixel, row) in
            (first_row..first_row + 8).flat_map(|row| (0..3 * SIDE).map(move |subpixel| (subpixel, row)))
        {
            let eye = 2.0 * ((view_of(subpixel, row) % count) as f32 - (count - 1) as f32 / 2.0);
            let off = ((subpixel / 3) as f32 + 0.5 - SIDE as f32 * predicted(eye, distance)).abs();
            let light = picture[(subpixel / 3, row)][subpixel as usize % 3];
            assert!(
                if off < 3.0 { light > 200 } else { off < 9.5 || light == 0 },
                "{layout}: {light} at {subpixel}, {row}"
            );
        }
    }
}

#[test]
fn the_hud_stays_sharp_and_scissors_widths_and_coordinates_follow_the_scale() {
    for (kind, sandbox) in KINDS.map(|kind| (kind, depths(kind))) {
        let recorded = picture(&sandbox, "none");
        for list in ["scale", "scale:factor=2", "scale:x=0.5:y=1", "dynamic-res:min=0.5:max=0.5"] {
            let scaled = picture(&sandbox, list);
            assert_eq!(differing(&recorded, &scaled, [0, 220, SIDE, 20], 0), 0, "{kind}, {list}: the HUD");
            let strip = if kind == "fixed" || kind == "texture" { [4, 189, 110, 6] } else { [4, 172, 110, 16] };
            assert_eq!(differing(&recorded, &scaled, strip, 2), 0, "{kind}, {list}: the strip");
            assert_eq!(differing(&recorded, &scaled, [124, 160, 116, 50], 0), 0, "{kind}, {list}: beyond the scissor");
        }
        assert_ne!(differing(&recorded, &picture(&sandbox, "scale:factor=0.3"), [0, 0, SIDE, 160], 2), 0, "{kind}");
        assert_ne!(differing(&recorded, &picture(&sandbox, "scale:hud=0"), [0, 220, SIDE, 20], 2), 0, "{kind}");
    }
}

#[test]
fn the_fovea_follows_the_gaze_and_matches_the_recording() {
    let sandbox = Sandbox::new();
    sandbox.command(GLREEL).args(["record", "-o", "t.reel", "--", GLREEL, "scene", "surge", "3"]).output().unwrap();
    std::fs::write(sandbox.path("Gaze.csv"), "\u{feff}Frame;X;Y\r\n1;160,0;340\r\n2;;\r\n").unwrap();
    let (recorded, [middle, aside]) = (picture(&sandbox, "none"), [[248, 168, 144, 144], [88, 268, 144, 144]]);
    let [centred, moved] = ["foveate", "foveate:gaze=Gaze.csv:rings=1:blur=on"].map(|list| picture(&sandbox, list));
    for (picture, sharp, coarse) in [(&centred, middle, aside), (&moved, aside, middle)] {
        assert!(differing(&recorded, picture, sharp, 2) <= 144 * 144 / 1000);
        assert!(differing(&recorded, picture, coarse, 2) > 200);
    }
    assert!(differing(&recorded, &picture(&sandbox, "foveate:shape=round:edge=0.3"), [290, 210, 60, 60], 2) <= 3);
    sandbox.glreel("replay t.reel -t foveate:gaze=none.csv").fails(2, &["cannot read the gaze file none.csv"]);
}

#[test]
fn dump_shows_what_is_scene_hud_and_offscreen() {
    let draws = depths("glsl").glreel("dump t.reel --frames 1 --draws --json --grep ^draw").json();
    let layers = Vec::from_iter(draws.as_array().unwrap().iter().map(|draw| draw["layer"].as_str().unwrap()));
    assert_eq!(layers, [vec!["offscreen"], vec!["scene"; 4], vec!["HUD"; 10]].concat());
}

#[test]
fn an_unreachable_rate_is_reported_and_a_loss_is_measured_against_the_views() {
    let sandbox = depths("fixed");
    let out = sandbox.glreel("replay t.reel --frames 1-2 --loop 60 -t dynamic-res:fps=0.1:every=0.001").ok().out;
    assert!(out.contains("ends at 2.00; the target is out of reach"), "{out}");
    let bench = "bench t.reel --frames 1-2 --rounds 2 -t views,scale:factor=1 -t dynamic-res:every=0.001 -o r.json";
    let out = sandbox.glreel(bench).ok().out;
    assert!(out.contains("picture against its views alone: SSIM 1.0000"), "{out}");
    sandbox.glreel("plot r.json -o charts").ok();
    assert!(sandbox.path("charts/quality.png").exists());
}
