//! What traces, results and reports must not tell a stranger.

use crate::bench::results;
use crate::sandbox::{Finished, GLREEL, Sandbox};
use serde_json::{Value, json};
use std::fs;

/// The name of a folder of the user's.
const PRIVATE: &str = "private-folder";

/// Read from the file, so that it is not `info` that hides anything.
fn command_lines(sandbox: &Sandbox, file: &str) -> Value {
    let header = reel::Reel::open(&sandbox.path(file)).unwrap().header;
    json!([header.command, header.process])
}

fn with_private_program() -> Sandbox {
    let sandbox = Sandbox::with_program("builds");
    sandbox.script(&format!("mkdir {PRIVATE} && mv builds {PRIVATE}")).ok();
    sandbox
}

#[test]
fn a_trace_has_the_programs_name_and_its_arguments_only_on_request() {
    let sandbox = with_private_program();
    let record = |options: &str| {
        sandbox.glreel(&format!("record {options} -o t.reel -- /usr/bin/env {PRIVATE}/builds level 3 --token=7")).ok();
        command_lines(&sandbox, "t.reel")
    };
    assert_eq!(record(""), json!([["env"], ["builds"]]));
    assert_eq!(record("--arguments")[1], json!(["builds", "level", "3", "--token=7"]));

    // As Wine gives it, and as a program does that sets its title in `ps`.
    for (title, name) in [("Z:\\home\\me\\game.exe", "game.exe"), ("/opt/A - B/my game --token=a/b", "my game")] {
        let script = format!("$GLREEL record -o t.reel -- bash -c 'exec -a \"{title}\" {PRIVATE}/builds level'");
        sandbox.script(&script).ok();
        assert_eq!(command_lines(&sandbox, "t.reel"), json!([["bash"], [name]]));
    }
}

#[test]
fn trim_and_optimize_drop_the_arguments_of_an_old_trace_unless_asked() {
    let sandbox = with_private_program();
    sandbox.glreel(&format!("record -o t.reel -- {PRIVATE}/builds level 3")).ok();
    let reel = reel::Reel::open(&sandbox.path("t.reel")).unwrap();
    let line = vec!["/home/me/game".to_owned(), "--token=7".to_owned()];
    let header = reel::Header { command: line.clone(), process: line, ..Default::default() };
    let mut writer = reel::Writer::new(fs::File::create(sandbox.path("old.reel")).unwrap(), &header).unwrap();
    reel.frames_from(0).for_each(|calls| writer.calls(&calls.unwrap()).unwrap());
    writer.finish(None).unwrap();

    for command in ["trim old.reel --frames 1-2", "optimize old.reel -t dedup"] {
        sandbox.glreel(&format!("{command} -o new.reel")).ok();
        assert_eq!(command_lines(&sandbox, "new.reel"), json!([["game"], ["game"]]));
        sandbox.glreel(&format!("{command} --arguments -o new.reel")).ok();
        assert_eq!(command_lines(&sandbox, "new.reel"), json!([["game", "--token=7"], ["game", "--token=7"]]));
    }
}

/// Requires the folder to have files with all these extensions, and none of them to name a folder of the user's.
#[track_caller]
fn names_no_folder(sandbox: &Sandbox, folder: &str, extensions: &[&str]) {
    let files = Vec::from_iter(sandbox.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()));
    for extension in extensions {
        assert!(files.iter().any(|file| file.extension().is_some_and(|found| found == *extension)), "{extension}");
    }
    for file in files {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains("private") && !text.contains("glreel test"), "{}", file.display());
    }
}

#[test]
fn results_and_reports_name_files_and_never_folders() {
    let sandbox = with_private_program();
    let private = sandbox.path(PRIVATE);
    fs::create_dir(sandbox.path("out")).unwrap();
    fs::write(private.join("gaze.csv"), "frame,x,y\n0,0.5,0.5\n").unwrap();
    sandbox.glreel(&format!("record --arguments -o {PRIVATE}/t.reel -- {PRIVATE}/builds level 12 {PRIVATE}")).ok();
    let run = |args: &str| {
        let mut command = sandbox.command(GLREEL);
        command.args(args.split(' ')).arg(private.join("t.reel")).env("MESA_SHADER_CACHE_DIR", &private);
        Finished::from(command.output().unwrap()).ok()
    };
    run(&format!("bench --frames 2-3 --rounds 2 -t foveate:gaze={PRIVATE}/gaze.csv -o out/results.json"));
    run("replay --log out/log.csv --timeline out/timeline.json");
    names_no_folder(&sandbox, "out", &["json", "csv"]);
    let saved = results(&sandbox, "out/results.json");
    assert!(saved["traces"][0]["file"] == "t.reel" && saved.to_string().contains("gaze=gaze.csv"));

    sandbox.glreel("plot out/results.json -o charts").ok();
    names_no_folder(&sandbox, "charts", &["html", "csv", "md", "svg"]);
    assert!(!run("advise --frames 4-6 --budget 1 --json -o report").out.contains(PRIVATE));
    names_no_folder(&sandbox, "report", &["html", "csv", "md", "json"]);
}

#[test]
fn charts_of_old_results_lose_their_folders() {
    let sandbox = Sandbox::new();
    let mut old: Value = serde_json::from_str(include_str!("../../analyzer/tests/format-1.json")).unwrap();
    let list = format!("foveate:gaze=/{PRIVATE}/gaze.csv");
    old["machine"]["environment"] = json!({ "LIBGL_DRIVERS_PATH": format!("/{PRIVATE}") });
    old["traces"][0]["file"] = json!(format!("/{PRIVATE}/town.reel"));
    old["traces"][0]["variants"][2]["transforms"] = json!(list);
    old["traces"][0]["warnings"] = json!([format!("{list} was not measured: /{PRIVATE}/town.reel is damaged")]);
    fs::write(sandbox.path("old.json"), old.to_string()).unwrap();
    sandbox.glreel("plot old.json -o charts").ok();
    names_no_folder(&sandbox, "charts", &["html", "csv", "md", "svg"]);
}
