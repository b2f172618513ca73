//! The schedules that trade pixels for speed, on a picture whose geometry is known.

use crate::sandbox::{GLREEL, Sandbox};
use image::{GenericImageView, RgbImage};
use serde_json::{Value, json};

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

    std::fs::write(sandbox.path("unclear.csv"), "frame,x,y\n1,25,70.833\n").unwrap();
    sandbox.glreel("replay t.reel -t foveate:gaze=unclear.csv").fails(2, &["line 2", "25", ":gaze-unit="]);
    assert!(picture(&sandbox, "foveate:gaze=unclear.csv:gaze-unit=percent:rings=1:blur=on") == moved);
    sandbox.glreel("replay t.reel -t foveate:gaze=Gaze.csv:gaze-unit=fraction").fails(1, &["outside the window"]);
}

/// The side of `lenses.c`'s window, and all of that.
const PANELS_SIDE: u32 = 128;
const WHOLE: [u32; 4] = [0, 0, PANELS_SIDE, PANELS_SIDE];
const NEUTRAL: [&str; 5] = [
    "scale:factor=1",
    "dynamic-res:min=1:max=1",
    "foveate:periphery=1",
    "views:count=1",
    "depth-reuse:split=10:far-scale=1:far-every=1",
];

/// Records each case of `lenses.c` in turn as `t.reel`, and hands over its name and last picture.
fn for_each_case<'a>(cases: impl IntoIterator<Item = &'a str>, mut check: impl FnMut(&Sandbox, &str, RgbImage)) {
    let sandbox = Sandbox::new();
    sandbox.compile("lenses", "-lEGL -lGL");
    for case in cases {
        sandbox.glreel(&format!("record -o t.reel -- ./lenses {case}")).ok();
        check(&sandbox, case, picture(&sandbox, "none"));
    }
}

/// The last picture, where the list changed both frames, so that the check of pictures took nothing back.
#[track_caller]
fn changed_picture(sandbox: &Sandbox, case: &str, list: &str) -> RgbImage {
    let replay = sandbox.glreel(&format!("replay t.reel --frames 1-2 --snapshots shots --json -t {list}")).json();
    assert_eq!(replay["fallen_back"], json!([]), "{case}, {list}");
    if !list.starts_with("depth-reuse") {
        assert_eq!(replay["changed"][list.split(':').next().unwrap()]["frames"], 2, "{case}, {list}: {replay}");
    }
    image::open(sandbox.path("shots/000002.png")).unwrap().to_rgb8()
}

/// At neutral settings the picture is kept. At others, only the panels' edges differ.
fn keeps_the_picture(cases: &[&str]) {
    for_each_case(cases.iter().copied(), |sandbox, case, recorded| {
        let pixels = (PANELS_SIDE * PANELS_SIDE) as usize;
        for list in NEUTRAL {
            let off = differing(&recorded, &changed_picture(sandbox, case, list), WHOLE, 2);
            assert!(off <= pixels / 1000, "{case}, {list}: {off} pixels differ");
        }
        for list in ["scale:factor=0.5", "foveate:periphery=0.5:fovea=0.5"] {
            let off = differing(&recorded, &changed_picture(sandbox, case, list), WHOLE, 4);
            assert!(0 < off && off < pixels / 5, "{case}, {list}: {off} pixels differ");
        }
    });
}

#[test]
fn every_attachment_gets_its_own_part_of_the_scene() {
    keeps_the_picture(&["several_targets", "uncleared_target", "reattached"]);
}

#[test]
fn depth_stencil_and_masked_channels_reach_the_draws_that_need_them() {
    keeps_the_picture(&["depth_pass", "depth_pass_apart", "stencil_and_masks"]);
}

#[test]
fn a_multisampled_scene_keeps_its_samples() {
    keeps_the_picture(&["multisampled_target"]);
    // A driver may give a window other samples than a framebuffer object, and the frames then stay as recorded.
    for_each_case(["multisampled_window"], |sandbox, _, recorded| {
        assert_eq!(differing(&recorded, &picture(sandbox, "scale:factor=1"), WHOLE, 2), 0);
    });
}

#[test]
fn frag_coord_keeps_its_meaning_however_it_is_declared() {
    keeps_the_picture(&["integer_centres", "upper_left", "initialiser"]);
}

/// What each transform of a list did to frames 1 and 2, by name.
pub fn outcomes(sandbox: &Sandbox, list: &str) -> Value {
    sandbox.glreel(&format!("bench t.reel --frames 1-2 --no-raster --rounds 1 -t {list} -o r.json")).ok();
    let results: Value = serde_json::from_slice(&std::fs::read(sandbox.path("r.json")).unwrap()).unwrap();
    let passes =
        results["traces"][0]["variants"].as_array().unwrap().last().unwrap()["passes"].as_array().unwrap().iter();
    passes.map(|pass| (pass["name"].as_str().unwrap(), pass.clone())).collect()
}

#[track_caller]
pub fn assert_left(outcome: &Value, reason: &str) {
    let left = Vec::from_iter(outcome["left"].as_object().unwrap());
    assert!(outcome["changed"] == json!({}) && left.len() == 1 && left[0].0.contains(reason), "{reason}: {outcome}");
    assert_eq!(left[0].1, 2, "{outcome}");
}

#[test]
fn a_frame_that_cannot_be_scaled_stays_as_recorded_with_the_true_reason() {
    let reasons = std::collections::BTreeMap::from([
        ("unlinkable", "did not link"),
        ("geometry_stage", "geometry stage"),
        ("integers", "target of integers"),
        ("bitmap", "glBitmap"),
        ("copied_depth", "onto the depths"),
        ("reads_own_depth", "even at full resolution"),
        ("small_canvas", "another size"),
    ]);
    for_each_case(reasons.keys().copied(), |sandbox, case, recorded| {
        assert!(picture(sandbox, "scale") == recorded, "{case}");
        assert_left(&outcomes(sandbox, "scale")["scale"], reasons[case]);
    });
}

/// The layers of a frame's draws, each with how many follow each other.
fn layers(sandbox: &Sandbox) -> String {
    let draws = sandbox.glreel("dump t.reel --frames 1 --draws --json --grep ^draw").json();
    let runs = draws.as_array().unwrap().chunk_by(|a, b| a["layer"] == b["layer"]);
    Vec::from_iter(runs.map(|run| format!("{} {}", run.len(), run[0]["layer"].as_str().unwrap()))).join(", ")
}

#[test]
fn filters_and_flat_scenes_are_scaled_and_their_hud_stays_sharp() {
    let expected = std::collections::BTreeMap::from([
        ("filter_then_hud", "4 scene, 1 filter, 8 HUD, 1 composite"),
        ("hud_then_filter", "4 scene, 8 HUD, 2 composite"),
        ("sprites_in_window", "48 flat, 8 HUD"),
        ("sprites_on_canvas", "48 flat, 1 filter, 8 HUD"),
        ("orthographic", "3 flat, 8 HUD"),
    ]);
    for_each_case(expected.keys().copied(), |sandbox, case, recorded| {
        assert_eq!(layers(sandbox), expected[case], "{case}");
        for list in ["scale", "foveate:periphery=0.5", "dynamic-res:min=0.7:max=0.7"] {
            let changed = changed_picture(sandbox, case, list);
            let off = differing(&recorded, &changed, WHOLE, 4);
            assert!(0 < off && off < (PANELS_SIDE * PANELS_SIDE / 5) as usize, "{case}, {list}: {off} pixels differ");
            assert_eq!(differing(&recorded, &changed, [0, PANELS_SIDE - 8, PANELS_SIDE, 8], 0), 0, "{case}, {list}");
        }
        let views = changed_picture(sandbox, case, "views:separation=0");
        let [left, right] = [0, 64].map(|x| views.view(x, 0, 64, PANELS_SIDE).to_image());
        assert!(differing(&left, &right, [0, 0, 64, PANELS_SIDE], 2) <= 16, "{case}: each view has the whole picture");
    });
}

#[test]
fn the_fovea_is_at_the_gaze_although_the_scene_is_shown_upside_down() {
    for_each_case(["flipped_by_blit", "flipped_by_draw"], |sandbox, case, recorded| {
        std::fs::write(sandbox.path("gaze.csv"), "frame,x,y\n1,0.5,0.25\n").unwrap();
        let changed = changed_picture(sandbox, case, "foveate:fovea=0.4:gaze=gaze.csv");
        let [upper, lower] = [8, 72].map(|y| differing(&recorded, &changed, [40, y, 48, 48], 2));
        assert!(upper <= 2 && lower > 50, "{case}: {upper} and {lower} pixels differ");
    });
}

#[test]
fn the_hud_option_finds_the_scene_of_a_2d_game_on_its_canvas() {
    for_each_case(["canvas"], |sandbox, case, recorded| {
        assert!(changed_picture(sandbox, case, "scale:factor=1:hud=2") == recorded);
        assert!(changed_picture(sandbox, case, "scale:hud=2") != recorded);
    });
}

#[test]
fn depth_reuse_says_that_it_did_nothing_beside_a_schedule_that_did_something() {
    let outcomes = outcomes(&depths("fixed"), "scale,depth-reuse:split=50");
    assert_eq!(outcomes["scale"]["changed"]["frames"], 2);
    assert_left(&outcomes["depth-reuse"], "nothing beyond the split");
}

#[test]
fn dump_shows_what_is_scene_hud_and_offscreen() {
    assert_eq!(layers(&depths("glsl")), "1 offscreen, 4 scene, 10 HUD");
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
