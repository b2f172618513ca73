//! What the commands say about traces, and about bad input.

use crate::sandbox::{Finished, GLREEL, Sandbox};
use serde_json::json;
use std::fs;

#[test]
fn info_and_dump_agree_with_what_the_program_did() {
    let sandbox = Sandbox::with_scene("plain");
    let info = sandbox.glreel("info t.reel --json").json();
    assert_eq!([&info["calls"], &info["draws"], &info["complete"]], [&json!(12 * 110), &json!(12 * 9), &json!(true)]);
    assert_eq!((&info["command"], &info["functions"]["glBegin"]), (&json!(["scenes"]), &json!(108)));
    let text = sandbox.glreel("info t.reel").ok().out;
    assert!(text.contains("llvmpipe") && text.contains("64x64") && text.contains("--frames 4-6"), "{text}");

    let dump = sandbox.glreel("dump t.reel --frames 5 --grep Clear|BLEND").ok().out;
    let expected = "5:0 glClearColor(0.0, 0.0, 1.0, 1.0)\n5:1 glClear(GL_DEPTH_BUFFER_BIT | GL_COLOR_BUFFER_BIT)\n5:2 glDisable(GL_BLEND)\n";
    assert!(dump.starts_with(expected) && dump.lines().count() == 10, "{dump}");
    let calls = sandbox.glreel("dump t.reel --frames 5-6 --grep glBegin --json").json();
    assert_eq!((calls.as_array().unwrap().len(), &calls[0]["args"]), (18, &json!({ "mode": "GL_QUADS" })));
    assert_eq!(sandbox.glreel("dump t.reel --grep nowhere --json").json(), json!([]));
    assert_eq!(sandbox.glreel("dump t.reel --frames 5 --draws --grep ^draw").ok().out.lines().count(), 9);
}

#[test]
fn a_cut_file_replays_its_whole_frames_and_refuses_the_rest() {
    let sandbox = Sandbox::with_scene("churn");
    let bytes = fs::read(sandbox.path("t.reel")).unwrap();
    let reel = reel::Reel::open(&sandbox.path("t.reel")).unwrap();
    let (offset, frames) = *reel.index.call_chunks.last().unwrap();
    fs::write(sandbox.path("cut.reel"), &bytes[..offset as usize + 30]).unwrap();
    let info = sandbox.glreel("info cut.reel --json").json();
    assert_eq!((&info["frames"], &info["complete"], frames), (&json!(8), &json!(false), 8));
    assert_eq!(sandbox.glreel("replay cut.reel --check --json").json()["check"]["pictures"], 8);
    sandbox.glreel("replay cut.reel --frames 5-9").fails(1, &["ends inside frame 8", "--frames 5-7"]);
}

#[test]
fn bad_input_gets_one_line_with_the_cause_and_the_way_out() {
    let sandbox = Sandbox::with_scene("plain");
    fs::write(sandbox.path("empty"), "").unwrap();
    let cases: [(&str, i32, &[&str]); 15] = [
        ("record -o x.reel -- no-such-game", 1, &["no-such-game", "PATH"]),
        ("record -o no/x.reel -- ./scenes plain", 1, &["no/x.reel", "not found"]),
        ("record -o . -- ./scenes plain", 1, &["not a file"]),
        ("info missing.reel", 1, &["missing.reel", "No such file"]),
        ("info scenes", 1, &["not a glreel trace"]),
        ("dump empty", 1, &["is empty"]),
        ("replay t.reel --frames 10-20", 1, &["0-11", "--frames 10-11"]),
        ("replay t.reel --frames 9-3", 2, &["3-9"]),
        ("replay t.reel -t dedup,colesce", 2, &["colesce", "did you mean coalesce"]),
        ("replay t.reel -t merge:size=3", 2, &["no options"]),
        ("replay t.reel --headles", 2, &["--headless"]),
        ("replay t.reel --check --no-raster", 2, &["--check", "--no-raster"]),
        ("optimize t.reel -t dedup -o no/x.reel", 1, &["no/x.reel"]),
        ("bench t.reel -o no/results.json", 1, &["no/results.json"]),
        ("plot t.reel -o charts", 1, &["t.reel"]),
    ];
    for (args, code, words) in cases {
        sandbox.glreel(&args.replace("bench t.reel", "bench t.reel --frames 2-3")).fails(code, words);
    }
    assert!(!sandbox.path("x.reel").exists());
}

#[test]
fn every_command_has_an_example_and_a_manual_page() {
    let sandbox = Sandbox::new();
    let help = sandbox.glreel("--help").ok().out;
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands =
        Vec::from_iter(rows.filter_map(|row| row[2..].split(' ').next()).filter(|name| !["", "help"].contains(name)));
    assert!(commands.contains(&"advise"), "{help}");
    sandbox.glreel("manual .").ok();
    for command in commands {
        let help = sandbox.glreel(&format!("{command} --help")).ok().out;
        assert!(
            help.split_once("Example").is_some_and(|(_, rest)| rest.contains(&format!("glreel {command}"))),
            "{help}"
        );
        assert!(fs::read_to_string(sandbox.path(&format!("glreel-{command}.1"))).unwrap().contains("Example"));
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::with_scene("plain");
    let output =
        sandbox.command("bash").args(["-c", "set -o pipefail; \"$0\" dump t.reel --json | head -c 1", GLREEL]).output();
    assert_eq!(Finished::from(output.unwrap()).ok().err, "");
}

#[test]
fn escape_codes_in_a_command_line_do_not_reach_the_terminal() {
    let sandbox = Sandbox::with_scene("plain");
    sandbox.glreel("record --arguments -o t.reel -- ./scenes plain \x1b[2J").ok();
    let text = sandbox.glreel("info t.reel").ok().out;
    assert!(text.contains("[2J") && !text.contains('\x1b'), "{text:?}");
}

/// They were recorded on llvmpipe 22, and their few flat colours are the same on any driver.
#[test]
fn the_sample_of_each_format_still_replays() {
    let sandbox = Sandbox::new();
    for version in 1..=reel::FORMAT_VERSION {
        let sample = format!("{}/traces/samples/format-{version}.reel", env!("CARGO_MANIFEST_DIR"));
        fs::copy(sample, sandbox.path("t.reel")).unwrap();
        assert_eq!(sandbox.glreel("replay t.reel --check --json").json()["check"]["pictures"], 4, "format {version}");
    }
}

#[test]
fn doctor_tries_the_driver_and_fails_without_one() {
    let sandbox = Sandbox::new();
    let text = sandbox.glreel("doctor").ok().out;
    assert!(
        text.contains("llvmpipe") && text.contains("replayed exactly") && text.contains("missing  replay in a window"),
        "{text}"
    );
    let without = Finished::from(
        sandbox.command(GLREEL).arg("doctor").env("__EGL_VENDOR_LIBRARY_FILENAMES", "none.json").output().unwrap(),
    );
    assert!(without.out.contains("libegl-mesa0"), "{}", without.out);
    without.fails(1, &["cannot work"]);
}

#[test]
fn an_imported_trace_has_the_frames_and_pictures_of_apitrace() {
    let sandbox = Sandbox::with_x();
    sandbox.compile("few_frames", "-shared -fPIC");
    sandbox.script("LD_PRELOAD=./few_frames apitrace trace -o a.trace glxgears").ok();
    sandbox
        .script("apitrace replay -s shot --call-nos=no a.trace && env -u DISPLAY $GLREEL import a.trace -o t.reel")
        .ok();
    assert_eq!(sandbox.glreel("info t.reel --json").json()["frames"], 5);
    // apitrace's replayer resizes its window in the middle of frame 0, which leaves that frame undefined.
    sandbox.glreel("replay t.reel --headless --frames 1-4 --check --snapshots .").ok();
    for frame in 1..5 {
        let [ours, theirs] = [format!("{frame:06}.png"), format!("shot{frame:010}.png")]
            .map(|name| image::open(sandbox.path(&name)).unwrap().to_rgb8());
        assert!(ours == theirs && ours.iter().any(|&byte| byte > 100), "frame {frame}");
    }
    sandbox.glreel("import t.reel -o x.reel").fails(1, &["not a file that apitrace can read"]);
    fs::write(sandbox.path("empty.trace"), "").unwrap();
    sandbox.glreel("import empty.trace -o x.reel").fails(1, &["empty.trace holds no call"]);
}
