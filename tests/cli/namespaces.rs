//! A game in a sandbox is recorded like any other, and the folder that lets the shim in is safe and does not last.

use crate::import::eventually;
use crate::processes::{RECORD, Session, await_info, files};
use crate::sandbox::Sandbox;
use serde_json::json;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Every namespace, and nothing in common but the folders that are bound.
const SEALED: &str = "./container --unshare-all --tmpfs /dev/shm";

fn with_container() -> Sandbox {
    let sandbox = Sandbox::with_program("frames");
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/container.sh"), sandbox.path("container")).unwrap();
    sandbox
}

/// A place for the shim's folder, and the shell's words that choose it.
fn runtime_folder() -> (TempDir, String) {
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir().unwrap();
    let prelude = format!("export XDG_RUNTIME_DIR={};", folder.path().display());
    (folder, prelude)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Where a program finds the shim.
fn shim_path(sandbox: &Sandbox, prelude: &str) -> PathBuf {
    sandbox.script(&format!("{prelude} {RECORD} -- printenv LD_PRELOAD")).out.trim().into()
}

#[test]
fn a_game_is_recorded_in_each_kind_of_sandbox() {
    let sandbox = with_container();
    let (_runtime, prelude) = runtime_folder();
    for wrapper in [
        "./container",
        SEALED,
        "./container --unshare-pid --as-pid-1 --tmpfs /proc --uid 1234",
        "bwrap --unshare-user --unshare-pid --ro-bind / /",
    ] {
        sandbox.script(&format!("{prelude} {RECORD} -- {wrapper} ./frames gl")).ok();
        assert_eq!(files(&sandbox), [3], "{wrapper}");
        assert_eq!(sandbox.glreel("info t.reel --json").json()["complete"], true, "{wrapper}");
        fs::remove_file(sandbox.path("t.reel")).unwrap();
    }
}

#[test]
fn games_with_the_same_pid_in_two_sandboxes_get_a_file_each() {
    let sandbox = with_container();
    sandbox.script(&format!("{RECORD} -- sh -c '{SEALED} ./frames gl 20 & {SEALED} ./frames gl 30; wait'")).ok();
    assert_eq!(files(&sandbox), [30, 20]);
}

#[test]
fn a_file_is_finished_when_its_game_ends_and_not_its_sandbox() {
    let sandbox = with_container();
    let session = Session::of(&sandbox, "", "", &format!("{SEALED} sh -c './frames dies 9; read -r line; true'"));
    await_info(&sandbox, "complete", json!(true));
    session.finish().ok();
    assert_eq!(files(&sandbox), [5]);
}

#[test]
fn a_game_outside_the_launchers_pid_namespace_is_followed_to_its_end() {
    let sandbox = Sandbox::with_program("frames");
    // The launcher is in the sandbox. Its program hands the shim's path out, and waits.
    let launcher =
        format!("bwrap --unshare-pid --dev-bind / / --proc /proc {RECORD} -- sh -c 'echo $LD_PRELOAD; cat done'");
    let game = r#"read -r shim; LD_PRELOAD=$shim ./frames gl 4
        for try in $(seq 600); do "$GLREEL" info t.reel --json | jq -e .complete && break; sleep 0.05; done; : >done"#;
    assert!(sandbox.script(&format!("mkfifo done; {launcher} | ({game})")).ok().out.ends_with("true\n"));
    assert_eq!(files(&sandbox), [4]);
}

#[test]
fn quit_ends_a_game_in_a_sandbox() {
    let sandbox = with_container();
    for wrapper in [SEALED, "./container --unshare-pid --as-pid-1"] {
        // The game shares the script's output, so this returns only once it has ended.
        sandbox.script(&format!("{RECORD} --frames 3 --quit -- {wrapper} ./frames gl 2000000000")).ok();
        assert_eq!(files(&sandbox), [3], "{wrapper}");
    }
}

#[test]
fn a_signal_that_ends_the_sandbox_reaches_its_game() {
    let sandbox = with_container();
    let mut session = Session::of(&sandbox, "", "", &format!("{SEALED} ./frames on_demand"));
    session.draw("4");
    session.signal(&sandbox, "TERM", "");
    assert_eq!(session.wait().code, Some(143));
    assert_eq!(files(&sandbox), [4]);
}

#[test]
fn ctrl_c_reaches_a_game_that_has_a_session_of_its_own() {
    let sandbox = with_container();
    let game = format!("exec {RECORD} -- {SEALED} ./frames gl 2000000000");
    let user = r#"until "$GLREEL" info t.reel >/dev/null 2>&1; do sleep 0.05; done; printf '\003'"#;
    let finished = sandbox.script(&format!("({user}) | timeout 60 script -qec '{game}' /dev/null"));
    assert_eq!(finished.code, Some(130), "{}", finished.out);
    assert_eq!(sandbox.glreel("info t.reel --json").json()["complete"], true);
}

#[test]
fn a_killed_launcher_leaves_the_game_running_and_no_folder() {
    let sandbox = with_container();
    let (runtime, prelude) = runtime_folder();
    let mut session = Session::of(&sandbox, &prelude, "", &format!("{SEALED} ./frames on_demand"));
    session.draw("2");
    let modes =
        |folder: &Path| Vec::from_iter(entries(folder).iter().map(|path| path.metadata().unwrap().mode() & 0o777));
    assert_eq!([modes(runtime.path()), modes(&entries(runtime.path())[0])], [[0o700], [0o700]]);
    session.signal(&sandbox, "KILL", "");
    // More than the ring holds.
    session.draw("24h");
    eventually("the folder is removed", || entries(runtime.path()).is_empty());
    session.finish();
}

#[test]
fn a_dead_recordings_folder_is_removed_and_a_live_ones_is_not() {
    let sandbox = Sandbox::with_program("frames");
    let (runtime, prelude) = runtime_folder();
    let mut session = Session::start(&sandbox, &prelude, "");
    session.draw("2");
    let parent = &entries(runtime.path())[0];
    let live = entries(parent);
    fs::create_dir(parent.join("record-dead")).unwrap();
    fs::write(parent.join("record-dead/libglreel.so"), "").unwrap();
    sandbox.script(&format!(r#"{prelude} "$GLREEL" record -o other.reel -- ./frames gl"#)).ok();
    assert_eq!(entries(parent), live);
    session.finish().ok();
    assert!(entries(runtime.path()).is_empty());
}

#[test]
fn the_shim_is_never_put_where_it_cannot_be_loaded_or_others_could_swap_it() {
    let sandbox = Sandbox::new();
    let (runtime, prelude) = runtime_folder();
    let shim = shim_path(&sandbox, &prelude);
    let parent = shim.ancestors().nth(2).unwrap();
    assert_eq!(parent.parent(), Some(runtime.path()));
    let avoids = |prelude: &str, place: &Path| {
        let shim = shim_path(&sandbox, prelude);
        assert!(shim.is_absolute() && !shim.starts_with(place), "{prelude} {}", shim.display());
    };

    avoids("export XDG_RUNTIME_DIR=\"$PWD\";", &sandbox.path(""));
    let long = runtime.path().join("long".repeat(30));
    fs::create_dir(&long).unwrap();
    avoids(&format!("export XDG_RUNTIME_DIR={};", long.display()), &long);
    symlink(&long, parent).unwrap();
    avoids(&prelude, runtime.path());
    fs::remove_file(parent).unwrap();
    fs::set_permissions(&runtime, Permissions::from_mode(0o777)).unwrap();
    avoids(&prelude, runtime.path());
    // As in /tmp: the name is kept, so that nobody else can take it while a game still preloads from below it.
    fs::set_permissions(&runtime, Permissions::from_mode(0o1777)).unwrap();
    assert!(shim_path(&sandbox, &prelude).starts_with(parent) && entries(parent).is_empty());
    fs::set_permissions(parent, Permissions::from_mode(0o777)).unwrap();
    avoids(&prelude, runtime.path());
}

#[test]
fn having_no_place_for_the_shim_is_explained() {
    let script = format!("bwrap --ro-bind / / --bind \"$PWD\" \"$PWD\" {RECORD} -- true");
    Sandbox::new().script(&script).fails(1, &["set XDG_RUNTIME_DIR", "/var/tmp: Read-only"]);
}

#[test]
fn a_sandbox_that_hides_the_shim_is_told_the_option_that_lets_it_in() {
    let sandbox = Sandbox::with_program("frames");
    let (runtime, prelude) = runtime_folder();
    let record = |option: &str, game: &str| {
        let bwrap = format!("bwrap --dev-bind / / --tmpfs {} {option}", runtime.path().display());
        sandbox.script(&format!("{prelude} {RECORD} -- sh -c '{bwrap} {game}'"))
    };
    let message = record("", "./frames gl").err;
    let option = message.split("give it ").nth(1).and_then(|rest| rest.split(" and").next()).expect(&message);
    record(option, "./frames gl").ok();
    assert_eq!(files(&sandbox), [3]);
    assert!(record(option, "true").err.contains("made no OpenGL context"));
}

#[test]
fn flatpak_is_given_its_options_and_a_script_is_told_them() {
    let sandbox = Sandbox::with_program("frames");
    sandbox.compile("flatpak", "");
    let (_runtime, prelude) = runtime_folder();
    let record = |command: &str| sandbox.script(&format!("{prelude} {RECORD} -- {command}"));
    let message = record("./flatpak --user run ./frames gl 2").ok().err;
    assert!(message.contains("was given --filesystem=") && files(&sandbox) == [2], "{message}");

    let message = record("sh -c './flatpak run ./frames gl 4; true'").err;
    let options = message.split("give it ").nth(1).expect(&message).trim();
    record(&format!("sh -c './flatpak run {options} ./frames gl 4'")).ok();
    assert_eq!(files(&sandbox), [4]);
}
