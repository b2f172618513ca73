//! Calls that would go past a preloaded library are recorded too, or else are named.

use crate::processes::RECORD;
use crate::sandbox::Sandbox;
use serde_json::json;

fn compile_as(sandbox: &Sandbox, file: &str, flags: &str) {
    sandbox.compile("plugin", flags);
    std::fs::rename(sandbox.path("plugin"), sandbox.path(file)).unwrap();
}

const OWNS_CONTEXT: &str = "-DHOST -DOWNS_CONTEXT -lEGL";

#[test]
fn a_deeply_bound_plugin_is_recorded_from_its_constructor_on() {
    let sandbox = Sandbox::new();
    compile_as(&sandbox, "renderer.so", "-shared -fPIC -lEGL -lGL");
    // The plugin brings both of the driver's libraries, one, or none.
    for host in ["-DHOST", OWNS_CONTEXT, &format!("{OWNS_CONTEXT} -Wl,--no-as-needed -lGL")] {
        sandbox.compile("plugin", host);
        for command in ["./plugin", "./plugin lazily"] {
            let calls = &sandbox.records_whole(command)["functions"];
            for name in ["glClearColor", "glClear", "glColor3ub", "glRectf", "glReadPixels"] {
                assert_eq!(calls[name], 2, "{name} of {command}, built with {host}");
            }
        }
    }
}

#[test]
fn a_plugin_keeps_the_gl_functions_that_it_brings_along() {
    let sandbox = Sandbox::new();
    compile_as(&sandbox, "libsoftware.so", "-DSOFTWARE -shared -fPIC");
    compile_as(&sandbox, "renderer.so", "-DUSES_SOFTWARE -shared -fPIC -L. -lsoftware -Wl,-rpath,$ORIGIN");
    sandbox.compile("plugin", &format!("{OWNS_CONTEXT} -Wl,--no-as-needed -lGL"));
    assert_eq!(sandbox.script(&format!("{RECORD} -- sh -c './plugin && ./plugin lazily && echo kept'")).out, "kept\n");
}

#[test]
fn a_plugin_that_has_run_before_it_is_noticed_is_named() {
    let sandbox = Sandbox::new();
    compile_as(&sandbox, "renderer.so", "-shared -fPIC -lEGL -lGL");
    sandbox.compile("plugin", &format!("{OWNS_CONTEXT} -pg"));
    let message = sandbox.script(&format!("{RECORD} -- ./plugin")).ok().err;
    assert!(message.contains("could not record calls") && message.contains("renderer.so"), "{message}");
    let calls = &sandbox.glreel("info t.reel --json").json()["functions"];
    assert_eq!((&calls["glClearColor"], &calls["glClear"]), (&json!(1), &json!(2)));
}

#[test]
fn a_function_from_the_c_librarys_own_dlsym_is_recorded() {
    let info = Sandbox::with_program("detours").records_whole("./detours asks_the_c_library");
    assert_eq!(info["functions"]["glLineWidth"], 1);
}

#[test]
fn drawing_in_a_context_that_was_bound_unseen_is_named_and_drawing_in_none_is_not() {
    let sandbox = Sandbox::with_program("detours");
    sandbox.records_whole("./detours binds_by_address");
    let offset = "$(nm -D $(cc -print-file-name=libEGL.so) | grep -w eglMakeCurrent)";
    let message = sandbox.script(&format!("{RECORD} -- ./detours binds_by_address {offset}")).ok().err;
    assert!(message.contains("could not record calls in a context"), "{message}");
}

#[test]
fn address_sanitizer_still_finds_the_programs_fault() {
    let sandbox = Sandbox::new();
    for (flags, settings) in [("", "env ASAN_OPTIONS=detect_leaks=0"), ("-DOWN_DEFAULTS", ""), ("-static-libasan", "")]
    {
        sandbox.compile("detours", &format!("-fsanitize=address {flags} -lEGL -lGL"));
        // GCC 12's runtimes fail now and then where the kernel randomises more bits than they expect.
        let message = sandbox.script(&format!("{RECORD} -- setarch -R {settings} ./detours overruns 8")).err;
        assert!(message.contains("heap-buffer-overflow") && message.contains("in overruns"), "{flags}: {message}");
        assert_eq!(sandbox.checked_frames("t.reel"), 2, "{flags}");
        std::fs::remove_file(sandbox.path("t.reel")).unwrap();
    }
}

#[test]
fn thread_sanitizer_finds_no_race_in_the_shim() {
    let sandbox = Sandbox::new();
    sandbox.compile("detours", "-fsanitize=thread -lEGL -lGL");
    let message = sandbox.script(&format!("{RECORD} -- setarch -R ./detours uploads_on_threads")).err;
    // It may find some in the driver.
    assert!(!message.lines().any(|line| line.starts_with("SUMMARY") && line.contains("libglreel")), "{message}");
    assert_eq!(sandbox.checked_frames("t.reel"), 2);
}
