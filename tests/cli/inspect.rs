//! `inspect`, and the experiments that its page offers, on a frame whose contents are known.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

pub fn recorded(mode: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("inspected", "-g -lEGL -lGL");
    sandbox.glreel(&format!("record --checksums --backtraces -o t.reel -- ./inspected {mode}")).ok();
    sandbox
}

/// Some fields of each entry of a list.
fn columns(list: &Value, fields: &[&str]) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|entry| Value::from_iter(fields.iter().map(|field| entry[field].clone())))
        .collect()
}

fn named(list: &Value, name: u32) -> &Value {
    list.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
}

#[test]
fn passes_are_told_apart_and_costs_go_to_what_is_sampled() {
    let sandbox = recorded("leak");
    let frame = sandbox.glreel("inspect t.reel --frame 8 --json").json();
    assert_eq!(
        columns(&frame["passes"], &["name", "draws", "fragments"]),
        json!([
            ["shadow map (depth only, 128²)", 2, 64 * 64 + 32 * 32],
            ["scene", 3, 3 * 16 * 16],
            ["post-processing, 32²", 1, 32 * 32],
            ["window, 64²", 1, 64 * 64],
        ])
    );
    assert_eq!(columns(&frame["operations"], &["name"]), json!([["glDispatchCompute"], ["uploads"], ["swap"]]));
    let (shadow, scene) = (&frame["passes"][0], &frame["passes"][1]);
    assert_eq!(columns(&shadow["targets"], &["attachment", "object", "width"]), json!([["depth", "texture 2", 128]]));
    assert!(scene["reads"].as_array().unwrap().contains(&json!({ "object": "texture 2", "from": shadow["node"] })));
    let in_scene = frame["commands"].as_array().unwrap().iter().filter(|command| command["node"] == scene["node"]);
    let sum: f64 = in_scene.map(|command| command["ms"].as_f64().unwrap()).sum();
    assert!((sum / scene["ms"].as_f64().unwrap() - 1.0).abs() < 1e-6, "a pass's commands share out its time");

    let textures = json!([1, 2, 3].map(|name| named(&frame["textures"], name)));
    assert_eq!(columns(&textures, &["draws", "bytes"]), json!([[0, 16], [3, 4 * 128 * 128], [1, 8 * 64 * 64]]));
    assert_eq!(columns(&json!([named(&frame["textures"], 7)]), &["first_frame", "last_use"]), json!([[2, 3]]));
    assert_eq!(named(&frame["buffers"], 2)["bytes"], 48);
    assert_eq!(columns(&frame["leaks"], &["kind", "count", "bytes"]), json!([["texture", 16, 16 * 1024]]));
    let memory = |at: usize| frame["memory"]["textures"][at].as_u64().unwrap();
    assert_eq!(memory(15) - memory(5), 10 * 1024);

    assert_eq!(columns(&frame["errors"], &["function", "error"]), json!([["glEnable", "GL_INVALID_ENUM"]]));
    let dump = sandbox.glreel("dump t.reel --frames 8").ok().out;
    assert!(dump.contains(&format!("8:{} glEnable(0x1234)", frame["errors"][0]["call"])));
    let message = &frame["messages"][0];
    assert!(
        message["function"] == "glBufferSubData" && message["message"].as_str().unwrap().contains("GL_STATIC_DRAW")
    );
}

#[test]
fn a_call_has_its_state_uniforms_sources_and_caller() {
    let sandbox = recorded("");
    let draws = sandbox.glreel("dump t.reel --frames 2 --grep glDrawArrays --json").json();
    let command = format!("inspect t.reel --frame 2 --call {}", draws[3]["call"]);
    let frame = sandbox.glreel(&format!("{command} --json")).json();
    let state = &frame["state"];
    assert_eq!(json!([state["pass"], state["draw"], state["groups"], frame["leaks"]]), json!([2, 3, ["scene"], []]));
    assert_eq!(state["uniforms"]["place"], "-0.5, -0.5, 0.5, 0.5");
    assert_eq!(state["block Light"], json!({ "tint": "1, 0.5, 0.25, 1", "turn": "1, 0; 0, 2" }));
    assert_eq!(
        state["textures"],
        json!({ "shadow": "unit 1: texture 2, GL_NEAREST, GL_LINEAR, GL_REPEAT, GL_REPEAT" })
    );
    assert_eq!(
        json!([state["target"]["GL_VIEWPORT"], state["blending"]["GL_BLEND_SRC_RGB"]]),
        json!(["0, 0, 64, 64", "GL_ONE"])
    );
    assert!(state["callers"][0].as_str().unwrap().starts_with("quad (inspected.c:"));
    let printed = sandbox.glreel(&command).ok().out;
    assert!(
        printed.contains("GL_LESS") && printed.contains("onerror=alert(1)") && !printed.contains('\x1b'),
        "{printed}"
    );

    sandbox.glreel("inspect t.reel --frame 2 --call 9999").fails(1, &["no call 9999"]);
    sandbox.glreel("inspect t.reel --frame 2-3").fails(2, &["one frame"]);
    sandbox.glreel("inspect t.reel --frame 99").fails(1, &["99"]);
}

#[test]
fn skip_and_replace_change_only_what_they_name() {
    let sandbox = recorded("");
    let replay = |list: &str| sandbox.glreel(&format!("replay t.reel --headless --frames 4-5 -t {list} --json"));
    let draws = |list: &str| {
        sandbox.glreel(&format!("optimize t.reel --frames 4-4 -t {list} -o less.reel")).ok();
        let frame = sandbox.glreel("inspect less.reel --frame 4 --json").json();
        columns(&frame["passes"], &["draws", "fragments"])
    };
    assert_eq!(draws("skip:pass=1"), json!([[3, 768], [1, 1024], [1, 4096]]));
    assert_eq!(draws("skip:draws=1-3"), json!([[1, 4096], [1, 256], [1, 1024], [1, 4096]]));
    assert!(replay("skip:pass=9").ok().err.contains("skip did nothing"));

    let frame = sandbox.glreel("inspect t.reel --frame 4 --json").json();
    for (program, stage, old, new) in
        [(4, "fragment", "tint *", "tint.bgra *"), (10, "compute", "= wanted", "= wanted / 2")]
    {
        let sources = named(&frame["programs"], program)["sources"].as_array().unwrap();
        let source = sources.iter().find(|source| source["stage"] == stage).unwrap()["text"].as_str().unwrap();
        let with = |text: &str| {
            std::fs::write(sandbox.path("edit.glsl"), text).unwrap();
            replay(&format!("replace:program={program}:{stage}=edit.glsl"))
        };
        assert_eq!(with(source).json()["ssim"], 1.0, "the copy has the uniforms of the {stage} shader");
        assert!(with(&source.replace(old, new)).json()["ssim"].as_f64().is_some_and(|ssim| ssim < 1.0), "{stage}");
        assert!(with(&source.replace(old, "typo")).ok().err.contains("does not link"), "{stage}");
    }
    replay("replace:program=4:fragment=absent.glsl").fails(2, &["cannot read absent.glsl"]);
    replay("skip:draws=5-2").fails(2, &["10-19"]);
}
