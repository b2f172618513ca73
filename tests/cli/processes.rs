//! However a program starts and ends, and whatever befalls the launcher, finished frames are kept.

use crate::sandbox::{Finished, GLREEL, Sandbox};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::{Duration, Instant};

pub const RECORD: &str = r#""$GLREEL" record --checksums -o t.reel"#;

/// The frames of `t.reel`, `t.2.reel` and so on, each of which must replay.
#[track_caller]
pub fn files(sandbox: &Sandbox) -> Vec<u64> {
    let names = std::iter::once("t.reel".to_owned()).chain((2..).map(|number| format!("t.{number}.reel")));
    names.take_while(|name| sandbox.path(name).exists()).map(|name| sandbox.checked_frames(&name)).collect()
}

#[track_caller]
fn record(command: &str, code: i32) -> Vec<u64> {
    let sandbox = Sandbox::with_program("frames");
    let finished = sandbox.script(&format!("ulimit -c 0; {RECORD} -- {command}"));
    assert_eq!(finished.code, Some(code), "{}", finished.err);
    files(&sandbox)
}

/// A recording, in a process group of its own.
pub struct Session {
    launcher: Child,
    orders: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Session {
    pub fn start(sandbox: &Sandbox, prelude: &str, options: &str) -> Session {
        Session::of(sandbox, prelude, options, "./frames on_demand")
    }

    pub fn of(sandbox: &Sandbox, prelude: &str, options: &str, command: &str) -> Session {
        let mut shell = sandbox.command("sh");
        shell.args(["-c", &format!("{prelude} exec {RECORD} {options} -- {command}")]).env("GLREEL", GLREEL);
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut launcher = shell.spawn().unwrap();
        let (orders, answers) = (launcher.stdin.take().unwrap(), BufReader::new(launcher.stdout.take().unwrap()));
        Session { launcher, orders, answers }
    }

    #[track_caller]
    pub fn draw(&mut self, order: &str) {
        let mut answer = String::new();
        writeln!(self.orders, "{order}").unwrap();
        self.answers.read_line(&mut answer).unwrap();
        assert_eq!(answer, "drawn\n");
    }

    /// `target` is empty for the launcher, and `-` for its group.
    pub fn signal(&self, sandbox: &Sandbox, name: &str, target: &str) {
        sandbox.script(&format!("kill -s {name} -- {target}{}", self.launcher.id())).ok();
    }

    /// Waits while the program's input is still open, so that something else has to end it.
    pub fn wait(self) -> Finished {
        self.launcher.wait_with_output().unwrap().into()
    }

    pub fn finish(self) -> Finished {
        drop(self.orders);
        self.launcher.wait_with_output().unwrap().into()
    }
}

/// Waits until `info` finds this in the file that is being written.
#[track_caller]
pub fn await_info(sandbox: &Sandbox, key: &str, wanted: serde_json::Value) {
    let start = Instant::now();
    loop {
        let info = sandbox.glreel("info t.reel --json").out;
        if serde_json::from_str::<serde_json::Value>(&info).is_ok_and(|info| info[key] == wanted) {
            return;
        }
        assert!(start.elapsed() < Duration::from_secs(30), "no {key} of {wanted} in {info}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_launch_script_is_followed_and_keeps_its_exit_code() {
    assert_eq!(record("sh -c 'mkdir sub && cd sub && ../frames gl; exit 5'", 5), [3]);
}

#[test]
fn a_game_that_outlives_its_script_is_recorded() {
    assert_eq!(record("sh -c 'setsid ./frames gl &'", 0), [3]);
}

#[test]
fn the_game_and_not_its_scripts_probe_gets_the_file_name() {
    assert_eq!(record("sh -c './frames gl 1; ./frames gl 6'", 0), [6, 1]);
}

#[test]
fn processes_that_draw_at_once_get_a_file_each() {
    let mut frames = record("sh -c './frames gl 20 & ./frames gl 30 & ./frames gl 40; wait'", 0);
    frames[1..].sort_unstable();
    assert_eq!(frames, [40, 20, 30]);
}

#[test]
fn a_new_folder_and_closed_descriptors_do_not_lose_the_file() {
    assert_eq!(record("./frames changes_folder", 0), [3]);
}

#[test]
fn a_forked_child_without_gl_leaves_the_trace_alone() {
    assert_eq!(record("./frames forks_without_gl", 0), [4]);
}

#[test]
fn a_forked_child_that_draws_gets_its_own_file() {
    assert_eq!(record("./frames forks_and_both_draw", 0), [4, 2]);
}

#[test]
fn frames_before_and_after_an_exec_are_kept() {
    assert_eq!(record("./frames restarts_itself", 0), [4, 2]);
}

#[test]
fn a_sudden_end_loses_no_finished_frame() {
    for (signal, code) in [(0, 7), (6, 134), (9, 137), (11, 139)] {
        assert_eq!(record(&format!("./frames dies {signal}"), code), [5]);
    }
}

#[test]
fn the_call_that_crashed_the_driver_is_not_replayed() {
    assert_eq!(record("./frames crashes_in_the_driver", 139), [5]);
}

#[test]
fn an_interrupt_ends_the_program_and_completes_the_file() {
    for (signal, target, code) in [("INT", "-", 130), ("TERM", "", 143)] {
        let sandbox = Sandbox::with_program("frames");
        let mut session = Session::start(&sandbox, "", "");
        session.draw("4");
        session.signal(&sandbox, signal, target);
        assert_eq!(session.wait().code, Some(code));
        assert_eq!(sandbox.glreel("info t.reel --json").json()["complete"], true);
        assert_eq!(files(&sandbox), [4]);
    }
}

#[test]
fn the_game_outlives_a_killed_launcher() {
    let sandbox = Sandbox::with_program("frames");
    let mut session = Session::start(&sandbox, "", "");
    session.draw("5");
    await_info(&sandbox, "frames", json!(5));
    session.launcher.kill().unwrap();
    // More than the ring holds.
    session.draw("24h");
    session.finish();
    assert_eq!(sandbox.glreel("info t.reel --json").json()["complete"], false);
    assert_eq!(files(&sandbox), [5]);
}

#[test]
fn the_game_outlives_a_full_disk() {
    let sandbox = Sandbox::with_program("frames");
    let mut session = Session::start(&sandbox, "", "");
    session.draw("4");
    // Only now, since the limit would also hold for the memory that the launcher shares.
    sandbox.script(&format!("prlimit --pid {} --fsize=3000000", session.launcher.id())).ok();
    session.draw("24h");
    let Finished { code, err: message, .. } = session.finish();
    assert_eq!(code, Some(1), "{message}");
    let frames = files(&sandbox)[0];
    assert!(frames >= 4 && message.contains(&format!("first {frames} frames are whole")), "{frames}: {message}");
}

#[test]
fn a_limit_on_file_sizes_does_not_stop_a_recording_that_fits() {
    let sandbox = Sandbox::with_program("frames");
    let mut session = Session::start(&sandbox, "ulimit -f 100000;", "");
    session.draw("3");
    session.finish().ok();
    assert_eq!(files(&sandbox), [3]);
}

#[test]
fn a_limit_on_file_sizes_that_is_too_low_is_named() {
    Sandbox::new().script(&format!("ulimit -f 100; {RECORD} -- true")).fails(1, &["ulimit -f"]);
}

#[test]
fn a_frame_limit_completes_the_file_while_the_game_runs_on() {
    let sandbox = Sandbox::with_program("frames");
    let mut session = Session::start(&sandbox, "", "--frames 3");
    session.draw("5");
    await_info(&sandbox, "complete", json!(true));
    session.draw("24h");
    session.finish().ok();
    assert_eq!(files(&sandbox), [3]);
}

#[test]
fn quit_ends_the_game_at_the_frame_limit() {
    let sandbox = Sandbox::with_program("frames");
    let mut session = Session::start(&sandbox, "", "--frames 3 --quit");
    writeln!(session.orders, "5").unwrap();
    session.wait().ok();
    assert_eq!(files(&sandbox), [3]);
}

#[test]
fn quit_ends_a_game_behind_a_script() {
    let sandbox = Sandbox::with_program("frames");
    sandbox.script(&format!("{RECORD} --frames 3 --quit -- sh -c 'trap : TERM; ./frames gl 2000000000; exit $?'")).ok();
    assert_eq!(files(&sandbox), [3]);
}

#[test]
fn a_mark_names_the_frame_that_was_being_drawn() {
    let sandbox = Sandbox::with_program("frames");
    let mut session = Session::start(&sandbox, "", "");
    session.draw("1");
    // The next frames are still in the ring when the mark is seen.
    session.signal(&sandbox, "STOP", "");
    session.draw("3h");
    session.signal(&sandbox, "USR1", "");
    session.signal(&sandbox, "CONT", "");
    await_info(&sandbox, "marks", json!([4]));
    session.draw("2");
    session.finish().ok();
    assert!(sandbox.glreel("info t.reel").ok().out.contains("mark       frame 4"));
    assert_eq!(files(&sandbox), [6]);
}

#[test]
fn the_summary_does_not_continue_the_programs_last_line() {
    let script = format!("{RECORD} -- sh -c './frames gl; printf loading... >&2'");
    let message = Sandbox::with_program("frames").script(&script).ok().err;
    assert!(message.contains("loading...\nglreel: recorded 3 frames"), "{message}");
}

#[track_caller]
fn records_nothing(sandbox: &Sandbox, command: &str, reason: &str) {
    let earlier = include_bytes!("../../traces/samples/format-1.reel");
    std::fs::write(sandbox.path("t.reel"), earlier).unwrap();
    let Finished { code, err: message, .. } = sandbox.glreel(&format!("record -o t.reel -- {command}"));
    assert_eq!(code, Some(1), "{message}");
    assert!(message.contains("nothing was recorded") && message.contains(reason), "{message}");
    assert_eq!(std::fs::read(sandbox.path("t.reel")).unwrap(), earlier);
    assert!(!sandbox.path("t.2.reel").exists());
}

#[test]
fn a_static_program_is_called_static() {
    let sandbox = Sandbox::new();
    sandbox.compile("bare", "-nostdlib -static");
    records_nothing(&sandbox, "./bare", "it is statically linked");
}

#[test]
fn a_32_bit_program_is_called_32_bit() {
    let sandbox = Sandbox::new();
    sandbox.compile("bare", "-m32 -nostdlib -static");
    // Not every kernel runs one, so the exit code is left open.
    let message = sandbox.glreel("record -- ./bare").err;
    assert!(message.contains("it is a 32-bit program"), "{message}");
}

#[test]
fn an_empty_recording_is_explained_and_replaces_nothing() {
    let sandbox = Sandbox::with_program("frames");
    records_nothing(&sandbox, "true", "made no OpenGL context");
    records_nothing(&sandbox, "./frames refused_context", "the driver refused");
    records_nothing(&sandbox, "env -u LD_PRELOAD ./frames gl", "without LD_PRELOAD");
    assert_eq!(sandbox.script(&format!("{RECORD} -- sh -c 'exit 5'")).code, Some(5));
}

#[test]
fn a_helper_that_only_asks_for_the_version_leaves_no_file() {
    let sandbox = Sandbox::with_program("builds");
    let helper = "./builds asks_version";
    sandbox.script(&format!("{RECORD} -- sh -c '{helper}; {helper}; ./builds level 4; {helper}'")).ok();
    assert_eq!((files(&sandbox), sandbox.path("").read_dir().unwrap().count()), (vec![4], 2));
    records_nothing(&sandbox, helper, "before its first frame");
}

#[test]
fn numbered_files_of_an_earlier_run_go_with_it_and_the_users_own_stay() {
    let sandbox = Sandbox::with_program("frames");
    let record = |script: &str| sandbox.script(&format!("{RECORD} -- sh -c '{script}'")).ok().err;
    record("./frames gl 9; ./frames gl 8; ./frames gl 7");
    assert_eq!(files(&sandbox), [9, 8, 7]);
    record("./frames gl 2; ./frames gl 3");
    assert_eq!(files(&sandbox), [3, 2]);
    std::fs::remove_file(sandbox.path("t.reel")).unwrap();
    record("./frames gl 4");
    assert_eq!((files(&sandbox), sandbox.path("").read_dir().unwrap().count()), (vec![4], 2));

    std::fs::copy(sandbox.path("t.reel"), sandbox.path("t.2.reel")).unwrap();
    assert!(record("./frames gl 6; ./frames gl 5").contains("t.2.reel is not part of this recording"));
    assert_eq!(files(&sandbox), [6, 4, 5]);
}

#[test]
fn two_recordings_to_one_name_both_survive() {
    for (has_earlier, long_ends_first) in [(false, false), (false, true), (true, false), (true, true)] {
        let sandbox = Sandbox::with_program("frames");
        if has_earlier {
            sandbox.script(&format!("{RECORD} -- ./frames gl 1")).ok();
        }
        let mut long = Session::start(&sandbox, "", "");
        long.draw("5");
        crate::import::eventually("it has a file", || {
            sandbox.path(["t.reel", "t.2.reel"][has_earlier as usize]).exists()
        });
        let mut short = Session::start(&sandbox, "", "");
        short.draw("2");
        let ends = if long_ends_first { [(long, 5), (short, 2)] } else { [(short, 2), (long, 5)] };
        for (message, frames) in ends.map(|(session, frames)| (session.finish().ok().err, frames)) {
            let file = message.split(" in ").nth(1).unwrap().split(' ').next().unwrap();
            assert!(["t.reel", "t-2.reel"].contains(&file), "{message}");
            assert_eq!(sandbox.checked_frames(file), frames, "{message}");
        }
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), 3);
    }
}

#[test]
fn no_other_command_replaces_a_running_recording() {
    let sandbox = Sandbox::with_program("frames");
    sandbox.glreel("record -o other.reel -- ./frames gl").ok();
    let mut session = Session::start(&sandbox, "", "");
    session.draw("4");
    await_info(&sandbox, "frames", json!(4));
    sandbox.glreel("trim other.reel --frames 1 -o t.reel").fails(1, &["a running recording"]);
    session.finish().ok();
    assert_eq!(files(&sandbox), [4]);
}

#[test]
fn a_trace_that_was_removed_meanwhile_is_not_reported_as_recorded() {
    let sandbox = Sandbox::with_program("frames");
    let mut session = Session::start(&sandbox, "", "");
    session.draw("4");
    await_info(&sandbox, "frames", json!(4));
    sandbox.script("rm t.reel; echo mine >t.reel").ok();
    let finished = session.finish();
    assert!(finished.code == Some(1) && finished.err.contains("removed or renamed"), "{}", finished.err);
    assert_eq!(std::fs::read(sandbox.path("t.reel")).unwrap(), b"mine\n");
}
