//! Devices, driver settings, and drivers that draw nothing.

use crate::bench::results;
use crate::sandbox::Sandbox;
use serde_json::json;

#[test]
fn a_device_is_chosen_by_index_or_name_and_named_beside_the_time() {
    let sandbox = Sandbox::with_scene("plain");
    let renderer = sandbox.glreel("replay t.reel --json").json()["renderer"].as_str().unwrap().to_owned();
    let doctor = sandbox.glreel("doctor").ok().out;
    let line = doctor.lines().find(|line| line.contains("device ") && line.contains(&renderer)).unwrap();
    let index = line.split_whitespace().nth(2).unwrap();
    for device in [index, "LLVMPIPE"] {
        assert!(sandbox.glreel(&format!("replay t.reel --device {device}")).ok().out.contains(&renderer));
    }
    for command in
        ["replay t.reel", "bench t.reel --frames 1 -o r.json", "advise t.reel -o report", "trim t.reel --frames 1 -o s"]
    {
        sandbox.glreel(&format!("{command} --device voodoo")).fails(1, &["voodoo", &renderer]);
    }
}

/// zink leaves an unused depth buffer out of a render pass, unless the pass is interrupted by a read.
#[test]
fn reading_a_checksum_does_not_change_how_the_driver_clips() {
    Sandbox::with_program("clipped").round_trip("./clipped");
}

/// zink gets this wrong unless it runs without its driver thread.
#[test]
fn an_upload_does_not_overtake_the_calls_before_it() {
    let sandbox = Sandbox::with_program("atlas");
    sandbox.round_trip("env GALLIUM_THREAD=0 ./atlas");
}

#[test]
fn a_trace_from_a_driver_that_drew_nothing_replays_uncompared() {
    let sandbox = Sandbox::with_program("clipped");
    sandbox.script("GALLIUM_NOOP=1 $GLREEL record -o t.reel -- ./clipped").ok();
    let replay = sandbox.glreel("replay t.reel").ok().out;
    assert!(replay.contains("not compared with the game"), "{replay}");
}

#[test]
fn a_device_that_draws_nothing_is_timed_and_proves_no_picture() {
    let sandbox = Sandbox::with_scene("plain");
    assert_eq!(sandbox.glreel("replay t.reel --json").json()["device_draws"], true);
    let blind = |command: &str| sandbox.script(&format!("GALLIUM_NOOP=1 $GLREEL {command}"));

    let replay = blind("replay t.reel -t coalesce,merge --json").json();
    assert_eq!((&replay["device_draws"], &replay["compared"]["checksums"]), (&json!(false), &json!(0)));
    let table = blind("bench t.reel --frames 4-5 --rounds 2 -t coalesce,merge -o r.json").ok().out;
    assert!(table.contains("not compared") && !table.contains("exact"), "{table}");
    let results = results(&sandbox, "r.json");
    assert_eq!(results["device_draws"], false);
    let merged = &results["traces"][0]["variants"][2];
    assert_eq!((&merged["picture"]["frames"], &merged["overdraw"]), (&json!(0), &json!(null)));

    for command in [
        "replay t.reel --check",
        "replay t.reel --snapshots shots",
        "replay t.reel -t cull",
        "trim t.reel --frames 4-5 -o short.reel",
        "optimize t.reel -t dedup -o faster.reel",
        "advise t.reel -o report",
    ] {
        blind(command).fails(1, &["draws nothing"]);
    }
}

#[test]
fn the_replay_gets_the_profile_for_the_programs_name() {
    let sandbox = Sandbox::with_program("results");
    let profile = r#"<driconf><device><application name="test" executable="lenient">
        <option name="allow_glsl_extension_directive_midshader" value="true"/></application></device></driconf>"#;
    std::fs::create_dir(sandbox.path("profiles")).unwrap();
    std::fs::write(sandbox.path("profiles/test.conf"), profile).unwrap();
    // Older versions of Mesa know only the second place.
    std::fs::write(sandbox.path(".drirc"), profile).unwrap();
    let with_profile = |command: &str| sandbox.script(&format!("HOME=$PWD DRIRC_CONFIGDIR=profiles {command}"));
    with_profile("cp results lenient && HOME=$PWD DRIRC_CONFIGDIR=profiles $GLREEL record --checksums -o t.reel -- ./lenient directive_in_mid_shader").ok();
    with_profile("$GLREEL replay t.reel --check -t sort-first:threads=2").ok();
    // Mesa 25 crashes if its cache knows a shader that no longer compiles.
    sandbox
        .script("MESA_SHADER_CACHE_DISABLE=true $GLREEL bench t.reel --frames 4-6 -o r.json")
        .fails(1, &["frame 4", "program 1", "does not link"]);
}

#[test]
fn the_replay_gets_the_driver_settings_of_the_programs_environment() {
    let sandbox = Sandbox::with_program("results");
    sandbox.round_trip("env allow_glsl_extension_directive_midshader=true ./results directive_in_mid_shader");
    let settings = json!({ "MESA_GL_VERSION_OVERRIDE": "4.6COMPAT", "MESA_GLSL_VERSION_OVERRIDE": "460" });
    assert_eq!(sandbox.round_trip("./results raised_version")["settings"], settings);
    let overruled = sandbox.script("MESA_GL_VERSION_OVERRIDE=3.3COMPAT $GLREEL replay t.reel");
    overruled.fails(1, &["GLSL 460", "MESA_GL_VERSION_OVERRIDE=4.6COMPAT"]);
}

#[test]
fn traces_with_different_settings_are_not_timed_with_one_of_them() {
    let sandbox = Sandbox::with_program("clipped");
    sandbox
        .script("$GLREEL record -o a.reel -- ./clipped && glsl_zero_init=true $GLREEL record -o b.reel -- ./clipped")
        .ok();
    let bench = "$GLREEL bench a.reel b.reel --frames 4 --rounds 1 -o r.json";
    sandbox.script(bench).fails(1, &["a.reel and b.reel", "glsl_zero_init"]);
    sandbox.script(&format!("glsl_zero_init=false {bench}")).ok();
}

#[test]
fn a_trace_sets_nothing_that_is_not_on_the_list() {
    let sandbox = Sandbox::with_scene("plain");
    let mut reel = reel::Reel::open(&sandbox.path("t.reel")).unwrap();
    for (name, value) in [("GALLIUM_NOOP", "1"), ("GALLIUM_TRACE", "made"), ("MESA_GL_VERSION_OVERRIDE", "1.0/..")] {
        reel.header.settings.insert(name.to_owned(), value.to_owned());
    }
    let mut writer = reel::Writer::new(std::fs::File::create(sandbox.path("set.reel")).unwrap(), &reel.header).unwrap();
    reel.frames_from(0).for_each(|calls| writer.calls(&calls.unwrap()).unwrap());
    writer.finish(None).unwrap();
    sandbox.glreel("bench set.reel --frames 4-5 --rounds 1 -o r.json").ok();
    let results = results(&sandbox, "r.json");
    assert_eq!(results["device_draws"], true);
    assert_eq!(results["machine"]["environment"]["MESA_GL_VERSION_OVERRIDE"], json!(null));
    assert!(!sandbox.path("made").exists());
}
