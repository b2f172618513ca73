//! Recordings of a part of a run: `--from` and `--last`.

use crate::sandbox::{GLREEL, Sandbox};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

impl Sandbox {
    /// Requires every frame of a trace to replay exactly, and returns its `info`.
    #[track_caller]
    fn exact(&self, file: &str) -> Value {
        let info = self.glreel(&format!("info {file} --json")).json();
        let replay = self.glreel(&format!("replay {file} --headless --check --json")).json();
        assert_eq!(replay["check"]["pictures"], info["frames"], "every frame of {file} has a checksum");
        assert_eq!((&info["complete"], &info["inexact"]), (&json!(true), &json!([])), "{file}");
        info
    }

    /// The program's frames that an exact trace has.
    #[track_caller]
    fn span(&self, file: &str) -> std::ops::Range<u64> {
        let info = self.exact(file);
        let first = info["first_frame"].as_u64().unwrap();
        first..first + info["frames"].as_u64().unwrap()
    }

    fn traces(&self) -> Vec<String> {
        let names = self.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names.filter(|name| name.ends_with(".reel") && !name.starts_with('.')));
        names.sort();
        names
    }
}

macro_rules! stays_exact {
    ($($case:ident)+) => {$(
        #[test]
        fn $case() {
            let sandbox = Sandbox::with_program("midway");
            for (part, frames) in [("--from 20 --frames 5", 20..25), ("--last 5", 35..40)] {
                sandbox.glreel(&format!("record --checksums {part} -o t.reel -- ./midway {}", stringify!($case))).ok();
                assert_eq!(sandbox.span("t.reel"), frames, "{part}");
            }
        }
    )+};
}

stays_exact! {
    targets_of_every_format targets_of_every_format_in_gles a_surface_that_is_never_cleared layers_faces_levels_and_copies
    buffers_that_shaders_and_copies_wrote images_that_are_deleted_and_still_attached what_a_context_made_that_is_gone
    a_material_that_followed_the_color samples_that_are_cleared what_another_thread_drew mappings_that_stay_open
    the_second_of_two_that_were_created_together_and_deleted a_binary_whose_program_is_gone
}

#[test]
fn a_file_that_cannot_be_exact_says_so_wherever_it_is_used() {
    let sandbox = Sandbox::with_program("midway");
    for (part, case, cause) in [
        ("--from 20", "samples_that_are_kept", "renderbuffer 1"),
        ("--last 5", "samples_that_are_kept", "renderbuffer 1"),
        ("--from 20", "an_old_query_as_a_condition", "query"),
        ("--from 20", "a_list_of_vertices_that_were_copied", "display list"),
    ] {
        let record = sandbox.glreel(&format!("record {part} -o t.reel -- ./midway {case}")).ok();
        let (info, replay) = (sandbox.glreel("info t.reel").ok(), sandbox.glreel("replay t.reel --headless"));
        for said in [record.err, info.out, replay.err] {
            assert!(said.contains(cause), "{part} {case}: {said}");
        }
    }
}

#[test]
fn the_frames_since_the_snapshot_stay_untimed_when_a_pass_adds_loading_among_them() {
    let sandbox = Sandbox::with_program("midway");
    sandbox.glreel("record --last 5 -o t.reel -- ./midway one_upload_a_frame").ok();
    sandbox.glreel("replay t.reel --headless -t coalesce,merge --timeline t.json").ok();
    let timeline: Value = serde_json::from_slice(&std::fs::read(sandbox.path("t.json")).unwrap()).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    assert_eq!(events.iter().filter(|event| event["name"] == "upload").count(), 5);
}

#[test]
fn neither_memory_nor_the_file_grows_with_the_frames_before_it() {
    let sandbox = Sandbox::with_program("midway");
    let record = |frames: u64| {
        let command = format!("--checksums --from {} -o t.reel -- ./midway streams {frames}", frames - 3);
        // The program's parent is the launcher.
        let script =
            format!("\"$GLREEL\" record {}", command.replace("-- ", "-- sh -c '")) + "; grep VmHWM /proc/$PPID/status'";
        let peak: u64 = sandbox.script(&script).ok().out.split_whitespace().nth(1).unwrap().parse().unwrap();
        (peak, sandbox.exact("t.reel")["calls"].as_u64().unwrap())
    };
    let (short, long) = (record(100), record(1500));
    // The textures that it deletes come to 360,000 kB, and its calls to 45,000. The threads' queue may hold 40,000 kB.
    assert!(long.0 < short.0 + 80_000 && long.1 < short.1 + 1000, "{short:?} {long:?}");
}

#[test]
fn each_mark_gets_a_file_at_once_and_a_crash_gets_one_too() {
    let sandbox = Sandbox::with_program("midway");
    let record =
        |steps: &str| sandbox.glreel(&format!("record --checksums --last 20 -o t.reel -- ./midway script {steps}"));
    assert_eq!(record("7 mark t.reel 200 mark t.2.reel 33 crash").code, Some(137));
    assert_eq!(["t.reel", "t.2.reel", "t.3.reel"].map(|file| sandbox.span(file)), [0..7, 187..207, 220..240]);
    assert_eq!(sandbox.exact("t.2.reel")["marks"], json!([19]));

    // An ordinary exit after a mark adds no file, and the earlier run's are replaced.
    std::fs::remove_file(sandbox.path("t.reel")).unwrap();
    record("30 mark t.reel 30").ok();
    assert_eq!((sandbox.traces(), sandbox.span("t.reel")), (vec!["t.reel".to_owned()], 10..30));
}

#[test]
fn from_and_frames_bound_the_last_frames() {
    let sandbox = Sandbox::with_program("midway");
    for (options, frames) in
        [("--from 30 --last 50", 30..60), ("--from 10 --frames 25 --last 9", 26..35), ("--from 0", 0..60)]
    {
        sandbox.glreel(&format!("record --checksums {options} -o t.reel -- ./midway script 60")).ok();
        assert_eq!(sandbox.span("t.reel"), frames, "{options}");
    }
}

#[test]
fn a_program_that_ends_before_the_start_leaves_an_earlier_trace_alone() {
    let sandbox = Sandbox::with_program("midway");
    sandbox.glreel("record --checksums -o t.reel -- ./midway script 3").ok();
    for (from, cause) in [("9", "last frame was 4"), ("5", "last frame was 4"), ("mark", "before a mark")] {
        let record = sandbox.glreel(&format!("record --from {from} -o t.reel -- ./midway script 5"));
        assert!(record.code == Some(1) && record.err.contains(cause), "{}", record.err);
        assert_eq!(record.err.matches("F12 cannot set a mark").count(), usize::from(from == "mark"), "{}", record.err);
    }
    assert_eq!((sandbox.traces().len(), sandbox.span("t.reel")), (1, 0..3));
    let refused = sandbox.glreel("record --from soon -- ./midway");
    assert!(refused.code == Some(2) && refused.err.contains("`mark`"), "{}", refused.err);
}

#[test]
fn the_key_starts_the_recording_of_a_real_program() {
    let sandbox = Sandbox::with_x();
    let mut record = sandbox.command(GLREEL);
    record.args("record --checksums --from mark --key F9 --frames 4 --quit -o t.reel -- glxgears".split(' '));
    let mut record = record.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    // Without a window manager, the window under the pointer has the keyboard.
    let press = |x: &str| {
        assert!(sandbox.command("xdotool").args(["mousemove", x, x, "key", "F9"]).status().unwrap().success())
    };
    for _ in 0..600 {
        if record.try_wait().unwrap().is_some() {
            break;
        }
        press("100");
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    _ = record.kill();
    let said = Vec::from_iter(BufReader::new(record.stderr.take().unwrap()).lines().map(Result::unwrap));
    assert!(record.wait().unwrap().success(), "{said:?}");
    let frames = sandbox.span("t.reel");
    assert!(frames.start > 0 && frames.end == frames.start + 4, "{frames:?}");
}
