//! No command loses a file. The tests run over two tables, which the first test holds against the commands that there are.

use crate::bench::results;
use crate::sandbox::{Finished, GLREEL, Sandbox};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// Each command that writes a file, with `{}` for its name, and the files that it reads.
const FILES: &[(&str, &[&str])] = &[
    ("record --output {} -- ./samples fbconfig 0 t.reel", &["samples", "t.reel"]),
    ("import a.trace --output {}", &["a.trace"]),
    ("trim t.reel --frames 1-2 --output {}", &["t.reel"]),
    ("optimize t.reel -t dedup --output {}", &["t.reel"]),
    (
        "bench t.reel t.reel --plan plan.toml --baseline old.json --rounds 1 -t foveate:gaze=gaze.csv --output {}",
        &["t.reel", "plan.toml", "old.json", "gaze.csv"],
    ),
    ("replay t.reel --headless -t foveate:gaze=gaze.csv --log {}", &["t.reel", "gaze.csv"]),
    ("replay t.reel --headless --timeline {}", &["t.reel"]),
];

/// Each command that writes into a folder, with some of the names that it uses there.
const FOLDERS: &[(&str, &[&str])] = &[
    ("advise t.reel --budget 1 --output {}", &["index.html", "results.json", "changes.md"]),
    ("plot old.json --output {}", &["index.html", "results.csv", "draws.png"]),
    ("replay t.reel --headless --snapshots {}", &["000002.png"]),
    ("demo --budget 1 --output {}", &["index.html", "town.reel"]),
    ("manual {}", &["glreel-bench.1"]),
    ("inspect t.reel --frame 1 --output {}", &["index.html", "inspect.json"]),
    ("diff t.reel t.reel --frames 1-2 --output {}", &["index.html", "diff.json"]),
];

/// The commands that write nothing but temporary files, and the options that name a file to read.
const OTHERS: &[&str] = &[
    "bench --baseline",
    "bench --plan",
    "cold",
    "completions",
    "doctor",
    "dump",
    "help",
    "info",
    "scene",
    "transforms",
    "twins",
    "worker",
];

#[test]
fn every_command_and_every_option_that_names_a_file_is_in_a_table() {
    let sandbox = Sandbox::new();
    // Unlike the help, a completion script has the hidden commands too.
    let script = sandbox.glreel("completions fish").ok().out;
    let commands = script.lines().filter(|line| line.contains("needs_command\" -f -a"));
    let commands = BTreeSet::from_iter(commands.filter_map(|line| line.split("-a \"").nth(1)?.split('"').next()));
    assert!(commands.contains("record") && commands.contains("manual"), "{commands:?}");
    let writers = || FILES.iter().chain(FOLDERS).map(|(line, _)| line);
    for command in commands {
        let own = Vec::from_iter(writers().filter(|line| line.starts_with(&format!("{command} "))));
        assert!(!own.is_empty() || OTHERS.contains(&command), "add {command} to a table in this file");
        let help = sandbox.glreel(&format!("help {command}")).ok().out;
        for pair in Vec::from_iter(help.split_whitespace()).windows(2) {
            let names_a_file =
                pair[1].starts_with('<') && ["FILE", "DIR", "OUTPUT", "."].iter().any(|part| pair[1].contains(part));
            if pair[0].starts_with("--") && names_a_file {
                let (option, is_input) = (pair[0], OTHERS.contains(&&*format!("{command} {}", pair[0])));
                let is_output = own.iter().any(|line| line.contains(&format!("{option} {{}}")));
                assert!(is_input || is_output, "add {command} {option} to a table in this file");
            }
        }
    }
}

/// With every input that the tables name.
fn with_inputs() -> Sandbox {
    let sandbox = Sandbox::with_apitrace_file();
    sandbox.glreel("record --checksums -o t.reel -- ./samples fbconfig 0").ok();
    sandbox.glreel("bench t.reel --frames 1-2 --rounds 1 -o old.json").ok();
    fs::write(sandbox.path("plan.toml"), "format = 1\n[[case]]\nname = 'control'\ntransforms = 'none'").unwrap();
    fs::write(sandbox.path("gaze.csv"), "frame,x,y\n0,0.5,0.5\n").unwrap();
    sandbox
}

/// Every file below a folder, hidden ones too.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let of = |path: PathBuf| match fs::read(&path) {
        Err(_) if path.is_dir() => contents(&path),
        bytes => BTreeMap::from([(path, bytes.unwrap_or_default())]),
    };
    folder.read_dir().unwrap().flat_map(|entry| of(entry.unwrap().path())).collect()
}

fn run(sandbox: &Sandbox, line: &str, output: &str) -> Finished {
    sandbox.glreel(&line.replace("{}", output))
}

/// There is no driver and no display, so a command that started on its work would fail for that reason.
#[track_caller]
fn refuses(sandbox: &Sandbox, line: &str, output: &str, cause: &str) {
    let (before, line) = (contents(&sandbox.path("")), line.replace("{}", output));
    let mut command = sandbox.command(GLREEL);
    command.args(line.split(' ')).env("__EGL_VENDOR_LIBRARY_FILENAMES", "none.json").env_remove("DISPLAY");
    let Finished { code, err, .. } = command.output().unwrap().into();
    assert!(code == Some(1) && err.contains("cannot write") && err.contains(cause), "{line}: {err}");
    assert!(contents(&sandbox.path("")) == before, "{line} changed a file");
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn no_output_replaces_an_input_under_any_name() {
    let sandbox = with_inputs();
    for (line, inputs) in FILES {
        for input in *inputs {
            symlink(input, sandbox.path("soft")).unwrap();
            fs::hard_link(sandbox.path(input), sandbox.path("hard")).unwrap();
            for name in [input, &*format!("./{input}"), "soft", "hard"] {
                refuses(&sandbox, line, name, "replace the input");
            }
            sandbox.script("rm soft hard").ok();
        }
    }
    refuses(&sandbox, "replay t.reel --log {} --timeline ./same", "same", "twice");
    sandbox.script("mkdir report && cp old.json report/index.html").ok();
    refuses(&sandbox, "plot report/index.html -o {}", "report", "replace the input");
}

#[test]
fn a_file_is_replaced_only_by_its_own_kind_and_keeps_its_mode_and_its_links() {
    let sandbox = with_inputs();
    let file_of = |number: usize| format!("out-{number}");
    for (number, (line, _)) in FILES.iter().enumerate() {
        // An empty file is what `mktemp` gives.
        fs::write(sandbox.path(&file_of(number)), "").unwrap();
        run(&sandbox, line, &file_of(number)).ok();
    }
    fs::write(sandbox.path("notes.json"), "{\"format\": 1}").unwrap();
    for (number, (line, _)) in FILES.iter().enumerate() {
        let (name, path) = (file_of(number), sandbox.path(&file_of(number)));
        let is_trace = |name: &str| reel::Reel::open(&sandbox.path(name)).is_ok();
        let others =
            (0..FILES.len()).map(file_of).filter(|other| *other != name && !(is_trace(other) && is_trace(&name)));
        for other in others.chain(["notes.json".to_owned()]) {
            refuses(&sandbox, line, &other, "it exists and is not");
        }
        refuses(&sandbox, line, ".", "not a file");
        refuses(&sandbox, line, "/dev/null", "not a file");
        set_mode(&path, 0o444);
        refuses(&sandbox, line, &name, "read-only");

        set_mode(&path, 0o600);
        let (link, dangling) = (format!("link-{number}"), format!("dangling-{number}"));
        sandbox
            .script(&format!("ln -s {name} {link}; ln -s made-{number} {dangling}; touch -d 2001-01-01 {name}"))
            .ok();
        let (files, earlier) = (contents(&sandbox.path("")).len(), path.metadata().unwrap().modified().unwrap());
        for link in [link, dangling] {
            run(&sandbox, line, &link).ok();
            assert!(sandbox.path(&link).is_symlink() && sandbox.path(&link).is_file(), "{line}");
        }
        assert!(path.metadata().unwrap().modified().unwrap() > earlier && mode(&path) == 0o600, "{line}");
        assert_eq!(mode(&sandbox.path(&format!("made-{number}"))), mode(&sandbox.path("notes.json")), "{line}");
        assert_eq!(contents(&sandbox.path("")).len(), files + 1, "{line} leaves a file behind");
    }
}

#[test]
fn in_a_folder_a_command_replaces_only_what_it_wrote_there() {
    let sandbox = with_inputs();
    for (number, (line, names)) in FOLDERS.iter().enumerate() {
        let folder = format!("folder-{number}");
        let path = |name: &str| sandbox.path(&folder).join(name);
        fs::create_dir(path("")).unwrap();
        for name in *names {
            fs::write(path(name), "a stranger's").unwrap();
            refuses(&sandbox, line, &folder, name);
            fs::rename(path(name), path("999999.png")).unwrap();
        }
        run(&sandbox, line, &folder).ok();
        assert!(names.iter().all(|name| path(name).is_file()), "{line}");
        let first = path(names[0]);
        set_mode(&first, 0o400);
        refuses(&sandbox, line, &folder, "read-only");

        set_mode(&first, 0o600);
        fs::rename(&first, sandbox.path("moved")).unwrap();
        symlink("../moved", &first).unwrap();
        run(&sandbox, line, &folder).ok();
        assert!(first.is_symlink() && mode(&first) == 0o600, "{line}");
        assert_eq!(fs::read(path("999999.png")).unwrap(), b"a stranger's", "{line}");
        fs::rename(sandbox.path("moved"), &first).unwrap();
    }
    // Neither what another command wrote, nor what the user has edited since.
    refuses(&sandbox, FOLDERS[0].0, "folder-1", "index.html");
    sandbox.script("mkdir bench && cp old.json bench/results.json").ok();
    refuses(&sandbox, FOLDERS[0].0, "bench", "results.json");
    sandbox.script("echo note | tee -a folder-1/results.csv folder-2/000002.png").ok();
    refuses(&sandbox, FOLDERS[1].0, "folder-1", "results.csv");
    refuses(&sandbox, FOLDERS[2].0, "folder-2", "000002.png");
}

#[test]
fn stale_files_go_unless_the_user_has_made_them_their_own() {
    let sandbox = with_inputs();
    let exist = |names: [&str; 3]| names.map(|name| sandbox.path(name).exists());
    sandbox.glreel("plot old.json old.json -o charts").ok();
    sandbox.script("cp charts/draws-1.png charts/mine.png; echo '<!-- -->' >>charts/draws-1.svg").ok();
    // A list of files that came with the folder cannot reach out of it.
    fs::copy(sandbox.path("charts/draws-1.png"), sandbox.path("mine.png")).unwrap();
    let list = fs::read_to_string(sandbox.path("charts/.glreel-plot")).unwrap();
    fs::write(sandbox.path("charts/.glreel-plot"), list.replace(" draws-1.png", " ../mine.png") + &list).unwrap();
    sandbox.glreel("plot old.json -o charts").ok();
    assert_eq!(exist(["charts/draws-1.png", "charts/comparison.svg", "charts/draws.png"]), [false, false, true]);
    assert_eq!(exist(["charts/mine.png", "charts/draws-1.svg", "mine.png"]), [true; 3]);

    sandbox.glreel("replay t.reel --headless --snapshots shots").ok();
    sandbox.script("cp charts/mine.png shots/000002.png").ok();
    sandbox.glreel("replay t.reel --headless --frames 1 --snapshots shots").ok();
    assert_eq!(exist(["shots/000000.png", "shots/000001.png", "shots/000002.png"]), [false, true, true]);
}

#[test]
fn an_interrupted_bench_keeps_the_finished_results_and_its_own_rounds_beside_them() {
    let sandbox = Sandbox::with_scene("plain");
    let interrupt_when_there = |name: &str| {
        let mut command = sandbox.command(GLREEL);
        command.args("bench t.reel --frames 2-3 --rounds 10000 -o r.json".split(' ')).stdout(Stdio::piped());
        let bench = command.spawn().unwrap();
        crate::import::eventually("a round is saved", || sandbox.path(name).exists());
        sandbox.script(&format!("kill {}", bench.id())).ok();
        assert!(!bench.wait_with_output().unwrap().status.success());
        let saved = results(&sandbox, name);
        assert!(saved["complete"] == false && saved["traces"][0]["variants"][0]["whole"]["rounds"][0].is_array());
    };
    let finish = || sandbox.glreel("bench t.reel --frames 2-3 --rounds 1 -o r.json").ok();
    interrupt_when_there("r.json");
    finish();
    let finished = results(&sandbox, "r.json");
    interrupt_when_there("r.partial.json");
    assert!(finished["complete"] == true && results(&sandbox, "r.json") == finished);
    finish();
    assert!(results(&sandbox, "r.json") != finished && !sandbox.path("r.partial.json").exists());
}
