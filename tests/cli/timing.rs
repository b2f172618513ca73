//! What a frame's time is made of. No test depends on a time, unless one part is many times all the rest. What a replay
//! does is seen by recording the replay.

use crate::sandbox::{GLREEL, Sandbox};
use serde_json::{Value, json};

const FRAMES: u64 = 30;

fn recorded(mode: &str, flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("timing", "-lEGL -lGL -lpthread");
    sandbox.glreel(&format!("record {flags} -o t.reel -- ./timing {mode}")).ok();
    sandbox
}

fn count(sandbox: &Sandbox, file: &str, function: &str) -> u64 {
    reel::Reel::open(&sandbox.path(file)).unwrap().index.functions.get(function).copied().unwrap_or(0)
}

/// How often a replay of `t.reel` calls each of the functions.
fn calls_of_replay<const N: usize>(sandbox: &Sandbox, options: &str, functions: [&str; N]) -> [u64; N] {
    let mut record = sandbox.command(GLREEL);
    record.args(["record", "-o", "replay.reel", "--", GLREEL, "replay", "t.reel"]).args(options.split_whitespace());
    crate::sandbox::Finished::from(record.output().unwrap()).ok();
    functions.map(|function| count(sandbox, "replay.reel", function))
}

fn advice(sandbox: &Sandbox, options: &str) -> Value {
    sandbox.glreel(&format!("advise t.reel --json -o report {options}")).json()
}

#[test]
fn frames_stay_in_flight_unless_they_are_to_be_serial() {
    let sandbox = recorded("plain", "");
    let [finishes, waits] = calls_of_replay(&sandbox, "", ["glFinish", "glClientWaitSync"]);
    assert!(finishes < 5 && waits >= FRAMES, "{finishes} {waits}");
    assert!(calls_of_replay(&sandbox, "--serial", ["glFinish"])[0] >= FRAMES);
}

#[test]
fn cpu_and_gpu_times_lie_within_the_frames() {
    let replay = recorded("multi", "").glreel("replay t.reel --serial --frames 5-25 --json").json();
    let mean = |part: &str| replay[part]["mean"].as_f64();
    assert!(mean("cpu_ms") > Some(0.0) && mean("cpu_ms") <= mean("frame_ms"), "{replay}");
    if replay["renderer"].as_str().unwrap().starts_with("llvmpipe") {
        assert_eq!(replay["gpu_ms"], Value::Null);
    } else {
        assert!(mean("gpu_ms") > Some(0.0) && mean("gpu_ms") <= mean("frame_ms").map(|ms| 1.1 * ms), "{replay}");
    }
}

#[test]
fn a_loading_threads_turn_finishes_a_context_only_where_the_program_could_have_waited() {
    let sandbox = recorded("loader", "--checksums");
    assert_eq!(sandbox.glreel("replay t.reel --check --json").json()["check"]["pictures"], FRAMES);
    assert!(calls_of_replay(&sandbox, "", ["glFinish"])[0] < 5);
    assert!(calls_of_replay(&recorded("fenced", ""), "", ["glFinish"])[0] >= 20 * FRAMES);
}

#[test]
fn of_a_large_mapping_only_what_was_written_is_stored() {
    let sandbox = recorded("mapped", "--checksums");
    assert_eq!(sandbox.glreel("replay t.reel --check --json").json()["check"]["pictures"], FRAMES);
    let bytes = reel::Reel::open(&sandbox.path("t.reel")).unwrap().index.data_bytes;
    // A whole page while the shadow is new, which it is twice, and after each orphaning. Otherwise what changed in it.
    assert_eq!(Vec::from_iter((0..bytes.len()).filter(|&frame| bytes[frame] > 1000)), [0, 1, 9, 19, 29]);
    assert!(bytes[1..].iter().all(|&stored| stored < 5000), "{bytes:?}");
}

#[test]
fn a_replay_has_page_faults_in_every_frame_only_if_the_program_had() {
    let [trimmed, untrimmed] = [("trimmed", true), ("untrimmed", false)].map(|(mode, has_faults)| {
        let sandbox = recorded(mode, "");
        assert_eq!(count(&sandbox, "t.reel", "reelPageFaults") > FRAMES / 2, has_faults, "{mode}");
        // The eleventh field is the page faults of the shell's children.
        let script = "\"$0\" replay t.reel --frames 5-24 --loop 10 >&2 && cut -d' ' -f11 /proc/$$/stat";
        let output = sandbox.command("sh").args(["-c", script, GLREEL]).output().unwrap();
        crate::sandbox::Finished::from(output).json().as_u64().unwrap()
    });
    // Each of the 200 frames takes 2.4 MB.
    assert!((untrimmed + 200 * 400..untrimmed + 200 * 900).contains(&trimmed), "{trimmed} {untrimmed}");
}

#[test]
fn traces_that_are_compared_get_one_kind_of_heap() {
    let [trimmed, untrimmed] = ["trimmed", "untrimmed"].map(|mode| recorded(mode, ""));
    std::fs::copy(untrimmed.path("t.reel"), trimmed.path("other.reel")).unwrap();
    let heaps = |sandbox: &Sandbox, arguments: &str| {
        sandbox.glreel(&format!("bench {arguments} --frames 5-8 --rounds 1 -o r.json")).ok();
        let traces = crate::bench::results(sandbox, "r.json")["traces"].take();
        Vec::from_iter(traces.as_array().unwrap().iter().map(|trace| trace["page_faults"].as_u64() > Some(0)))
    };
    assert_eq!(heaps(&trimmed, "t.reel other.reel"), [false, false]);
    assert_eq!(heaps(&trimmed, "t.reel"), [true]);
    std::fs::copy(trimmed.path("r.json"), untrimmed.path("before.json")).unwrap();
    assert_eq!(heaps(&untrimmed, "t.reel --baseline before.json"), [true]);
}

#[test]
fn a_threaded_driver_gets_the_checks_in_a_run_of_their_own() {
    let sandbox = recorded("plain", "");
    let [alone] = calls_of_replay(&sandbox, "", ["glDrawArrays"]);
    sandbox.glreel("record -o t.reel -- env mesa_glthread=true ./timing plain").ok();
    assert_eq!([alone, calls_of_replay(&sandbox, "", ["glDrawArrays"])[0]], [FRAMES, 2 * FRAMES]);
}

#[test]
fn every_kind_of_draw_counts_as_geometry_and_a_dispatch_as_compute() {
    for (mode, part) in
        [("multi", "geometry"), ("indirect", "geometry"), ("conditional", "geometry"), ("compute", "compute")]
    {
        let split = advice(&recorded(mode, ""), "--frames 10-11 --budget 4")["split_ms"].take();
        let ms = |part: &str| split[part].as_f64().unwrap();
        assert!(ms(part) > 2.0 * ms("calls") && ms(part) > ms("pixels") / 5.0, "{mode}: {split}");
    }
}

#[test]
fn a_replay_that_is_not_the_games_frame_gives_no_frame_rate() {
    let sandbox = recorded("dawdling", "");
    let time = sandbox.glreel("replay t.reel --json").json()["in_recording"].take();
    assert!(time["gl_ms"].as_f64() >= Some(29.0) && time["is_accounted_for"] == false, "{time}");
    for command in ["replay t.reel", "bench t.reel --rounds 2 -o r.json", "advise t.reel --budget 2 -o report"] {
        let out = sandbox.glreel(command).ok().out.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            out.contains("in GL in the recording; nothing known accounts")
                && !out.contains(" fps:")
                && !out.contains(" fps."),
            "{out}"
        );
    }
}

#[test]
fn three_stretches_stand_for_their_parts_of_the_play() {
    let sandbox = recorded("phases", "");
    let whole = advice(&sandbox, "--budget 4");
    let stretches = whole["stretches"].as_array().unwrap();
    assert_eq!(stretches.len(), 3, "{whole}");
    for (stretch, (frames, weight)) in stretches.iter().zip([(1..61, 0.2), (61..241, 0.6), (241..300, 0.2)]) {
        let is_within =
            ["first_frame", "last_frame"].iter().all(|end| frames.contains(&stretch[end].as_u64().unwrap()));
        assert!(is_within && (stretch["weight"].as_f64().unwrap() - weight).abs() < 0.02, "{stretch}");
    }
    let page = std::fs::read_to_string(sandbox.path("report/index.html")).unwrap();
    assert_eq!(page.matches("<figure class=\"measured\">").count(), 3);

    let [start, end] = [&stretches[1], &stretches[2]].map(|stretch| stretch["seconds"].as_f64().unwrap() + 1e-6);
    let replay = sandbox.glreel(&format!("replay t.reel --frames {start}s-{end}s --json")).json();
    assert_eq!(
        json!([replay["first_frame"], replay["last_frame"]]),
        json!([stretches[1]["first_frame"], stretches[2]["first_frame"]])
    );
}

#[test]
fn pictures_that_differ_faintly_from_run_to_run_still_get_advice() {
    for flags in ["", "--checksums"] {
        let advice = advice(&recorded("noisy", flags), "--frames 10-12 --budget 6");
        assert!(advice["warnings"].to_string().contains("from run to run"), "{advice}");
        assert!(!advice["warnings"].to_string().contains("cannot be looped"), "{advice}");
        let listed = [&advice["changes"], &advice["no_help"]].map(|list| list.as_array().unwrap().clone()).concat();
        let dedup = listed.iter().find(|entry| entry["name"] == "dedup").unwrap();
        assert!(!dedup.to_string().contains("did nothing") && !dedup.to_string().contains("fell back"), "{dedup}");
    }
}

#[test]
fn a_gpu_without_its_stub_names_the_package() {
    let sandbox = recorded("plain", "");
    sandbox.glreel("replay t.reel --gpu 4090").fails(2, &["vangogh", "nv134"]);
    let mut replay = sandbox.command(GLREEL);
    replay.env_remove("LD_LIBRARY_PATH").args(["replay", "t.reel", "--gpu", "vangogh"]);
    let finished = crate::sandbox::Finished::from(replay.output().unwrap());
    match std::path::Path::new("/usr/lib/x86_64-linux-gnu/libamdgpu_noop_drm_shim.so").exists() {
        true => assert!(finished.ok().out.contains("draws nothing")),
        false => finished.fails(1, &["mesa-drm-shim"]),
    }
}

#[test]
#[ignore = "it needs the stub devices, which `make test-drivers` brings"]
fn a_stub_gives_times_and_shader_statistics_and_another_device_the_pictures() {
    let sandbox = recorded("dawdling", "--checksums");
    for (gpu, registers) in [("vangogh", "VGPRS"), ("nv134", "gpr")] {
        let replay = sandbox.glreel(&format!("replay t.reel --gpu {gpu} -t dedup,cull --frames 5-7 --json")).json();
        assert_eq!(
            json!([replay["device_draws"], replay["gpu_ms"], replay["compared"]["checksums"]]),
            json!([false, null, 3])
        );
        assert!(
            replay["proven_on"].as_str().unwrap().contains("llvmpipe") && replay["renderer"] != replay["proven_on"]
        );
        let has = |stage: &str| {
            let mut shaders = replay["shaders"].as_array().unwrap().iter();
            shaders.any(|shader| {
                shader["program"] == 1 && shader["stage"] == stage && shader["statistics"][registers].as_u64() > Some(0)
            })
        };
        assert!(has("vertex") && has("fragment"), "{replay}");
    }
    let bench = sandbox.glreel("bench t.reel --gpu vangogh -t dedup --rounds 2 --frames 5-7 -o r.json").ok().out;
    assert!(bench.contains("exact on 3 frames") && bench.contains("VGPRs") && bench.contains("unknown"), "{bench}");

    let on_stub = advice(&sandbox, "--gpu vangogh --frames 5-7 --budget 3");
    assert!(
        on_stub["renderer"].as_str().unwrap().contains("vangogh") && on_stub["split_ms"]["pixels"] == 0.0,
        "{on_stub}"
    );
    if !std::path::Path::new("/dev/dri").exists() && std::env::var("GALLIUM_DRIVER").as_deref() == Ok("llvmpipe") {
        let beside = advice(&sandbox, "--frames 5-7 --budget 3");
        assert!(
            beside["cpu_renderer"].as_str().unwrap().contains("vangogh") && beside["device_draws"] == true,
            "{beside}"
        );
    }
}
