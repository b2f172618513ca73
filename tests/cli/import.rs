//! `glreel import`

use crate::sandbox::{Finished, GLREEL, Sandbox};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

impl Sandbox {
    /// With a display, and with three frames in `a.trace`.
    pub fn with_apitrace_file() -> Sandbox {
        let sandbox = Sandbox::with_x();
        sandbox.compile("samples", "-lEGL -lGL -lX11");
        sandbox.script("apitrace trace -o a.trace ./samples fbconfig 0").ok();
        sandbox
    }
}

#[test]
fn the_window_keeps_its_samples_however_it_was_chosen() {
    let sandbox = Sandbox::with_apitrace_file();
    if sandbox.script("./samples fbconfig 4").err.contains("count > 0") {
        // On Mesa 25, Xvfb has no multisampled GLX config, which apitrace's replayer needs.
        sandbox.script("apitrace trace --api egl -o a.trace ./samples egl 4").ok();
        let messages = sandbox.glreel("import a.trace -o t.reel").ok().err;
        return assert!(messages.contains("had 4 samples a pixel"), "{messages}");
    }
    let picture = || {
        sandbox.glreel("replay t.reel --headless --check --frames 2 --snapshots shots").ok();
        image::open(sandbox.path("shots/000002.png")).unwrap().into_rgb8()
    };
    let as_recorded = [0, 4].map(|samples| {
        sandbox.glreel(&format!("record --checksums -o t.reel -- ./samples fbconfig {samples}")).ok();
        (samples, picture())
    });
    assert!(as_recorded[0].1 != as_recorded[1].1, "the samples show");
    for (api, case) in [("gl", "fbconfig"), ("gl", "visual"), ("gl", "search"), ("egl", "egl")] {
        for (samples, expected) in &as_recorded {
            sandbox.script(&format!("apitrace trace --api {api} -o a.trace ./samples {case} {samples}")).ok();
            let messages = sandbox.glreel("import a.trace -o t.reel").ok().err;
            let info = sandbox.glreel("info t.reel --json").json();
            assert_eq!(info["surfaces"].as_array().unwrap().last().unwrap()["samples"], *samples, "{case}: {messages}");
            assert!(picture() == *expected, "{case} with {samples} samples");
        }
    }
}

#[test]
fn an_import_is_marked_and_stays_so() {
    let sandbox = Sandbox::with_apitrace_file();
    sandbox.glreel("import a.trace -o t.reel").ok();
    sandbox.glreel("trim t.reel --frames 1-2 -o trimmed.reel").ok();
    sandbox.glreel("optimize trimmed.reel -t dedup -o optimized.reel").ok();
    let mut header = reel::Reel::open(&sandbox.path("optimized.reel")).unwrap().header;
    assert!(header.imported && sandbox.glreel("info optimized.reel").ok().out.contains("from apitrace"));
    assert_eq!(sandbox.glreel("info optimized.reel --json").json()["imported"], true);
    header.imported = false;
    assert!(header.is_imported(), "the first release wrote no mark");

    sandbox.glreel("record -o t.reel -- ./samples fbconfig 0").ok();
    assert_eq!(sandbox.glreel("info t.reel --json").json()["imported"], false);
}

#[test]
fn advice_on_an_import_leaves_out_the_calls_that_apitrace_adds() {
    let sandbox = Sandbox::with_x();
    sandbox.compile("windows", "-lEGL -lGL -lX11");
    sandbox.script("apitrace trace -o a.trace ./windows one_pointer_many_draws").ok();
    sandbox.glreel("import a.trace -o t.reel").ok();
    assert!(sandbox.glreel("info t.reel --json").json()["functions"]["glVertexPointer"].as_u64() >= Some(1200));
    let advice = sandbox.glreel("advise t.reel --frames 3-4 --budget 3 --json -o report").json();
    assert!(advice["warnings"].to_string().contains("imported from apitrace"));
    assert!(!advice["changes"].to_string().contains("glVertexPointer"), "{}", advice["changes"]);
    let calls = &crate::bench::results(&sandbox, "report/results.json")["traces"][0]["variants"][0]["calls"];
    assert!(calls[0].as_u64().is_some_and(|calls| (202..220).contains(&calls)), "{calls}");
}

#[track_caller]
pub fn eventually(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "{what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn children(pid: u32) -> Vec<u32> {
    let is_child = |child: &u32| {
        let status = fs::read_to_string(format!("/proc/{child}/status")).unwrap_or_default();
        status.contains(&format!("\nPPid:\t{pid}\n"))
    };
    fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(is_child)
        .collect()
}

#[test]
fn a_signal_leaves_no_server_no_replayer_and_no_file() {
    let sandbox = Sandbox::with_apitrace_file();
    // The real replayer, told to repeat its last frame for ever.
    fs::create_dir_all(sandbox.path("work")).unwrap();
    fs::write(sandbox.path("glretrace"), "#!/bin/sh\nPATH=${PATH#*:}\n: >started\nexec glretrace --loop \"$@\"\n")
        .unwrap();
    fs::set_permissions(sandbox.path("glretrace"), fs::Permissions::from_mode(0o755)).unwrap();
    for (signal, code) in [("TERM", Some(143)), ("INT", Some(130)), ("HUP", Some(129)), ("KILL", None)] {
        let mut command = sandbox.command(GLREEL);
        command
            .args(["import", "a.trace", "-o", "work/t.reel"])
            .env_remove("DISPLAY")
            .env("TMPDIR", sandbox.path("work"));
        command.env("PATH", format!("{}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap()));
        let import = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the replayer starts", || fs::remove_file(sandbox.path("started")).is_ok());
        let started = children(import.id());
        assert_eq!(started.len(), 2, "Xvfb and the replayer");
        sandbox.script(&format!("kill -s {signal} {}", import.id())).ok();
        let finished = Finished::from(import.wait_with_output().unwrap());
        assert_eq!(finished.code, code, "{}", finished.err);
        eventually("both end", || started.iter().all(|pid| fs::read_link(format!("/proc/{pid}/exe")).is_err()));
        assert_eq!(sandbox.path("work").read_dir().unwrap().count(), 0, "{signal}");
    }
}
