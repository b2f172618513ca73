//! `diff`. Each change here counts as a cause whatever its time, so no result depends on the machine.

use crate::bench::results;
use crate::sandbox::Sandbox;
use serde_json::{Value, json};

fn with_base() -> Sandbox {
    let sandbox = Sandbox::with_program("changes");
    sandbox.glreel("record -o a.reel -- ./changes base").ok();
    sandbox
}

fn against(sandbox: &Sandbox, build: &str) -> Value {
    sandbox.glreel(&format!("record -o b.reel -- ./changes {build}")).ok();
    sandbox.glreel("diff a.reel b.reel --frames 2-3 --json -o out").json()
}

#[test]
fn other_gl_names_are_no_difference() {
    let diff = against(&with_base(), "names");
    assert_eq!(json!([diff["causes"], diff["other_differences"], diff["pictures_differ"]]), json!([[], [], false]));
    assert_eq!(json!([diff["passes"][0]["draws"], diff["passes"][1]["draws"]]), json!([[40.0, 40.0], [1.0, 1.0]]));
}

#[test]
fn each_kind_of_change_is_named_with_the_first_pass_that_it_shows_in() {
    let sandbox = with_base();
    for (kind, change, first_pass) in [
        ("draws", "40 → 1 draws with program 1 “sprites”", None),
        ("target", "colour 64×64 GL_RGBA8 → colour 128×128 GL_RGBA8", Some("pass 1")),
        ("texture", "textures: 4×4 GL_RGBA8 with GL_NEAREST → 32×32 GL_RGBA8 with GL_NEAREST", None),
        ("upload", "0 B → 1.0 MiB uploaded to textures", None),
        ("state", "none → glEnable(GL_CULL_FACE)", Some("pass 1")),
        ("sync", "0 → 1 calls of glReadPixels", None),
        ("shader", "the shader source differs", Some("pass 2")),
    ] {
        let diff = against(&sandbox, kind);
        let is_it =
            |cause: &Value| cause["kind"] == kind && cause["changes"].as_array().unwrap().contains(&json!(change));
        assert!(diff["causes"].as_array().unwrap().iter().any(is_it), "{kind}: {diff:#}");
        assert_eq!(diff["pictures_differ"], first_pass.is_some(), "{kind}");
        assert_eq!(diff["pictures"]["first_pass"]["name"].as_str().map(|name| &name[..6]), first_pass, "{kind}");
        assert_eq!(diff, results(&sandbox, "out/diff.json"));
    }
}

#[test]
fn a_shaders_changed_line_is_shown_and_stays_text() {
    let sandbox = with_base();
    sandbox.glreel("record -o b.reel -- ./changes shader").ok();
    let table = sandbox.glreel("diff a.reel b.reel --frames 2-3 --b-frames 3-5 -o out").ok().out;
    assert!(table.contains("-#define GAIN 1.0") && table.contains("+#define GAIN 0.5"), "{table}");
    assert!(table.contains("frames 3-4") && !table.contains('\x1b'), "{table}");
    let page = std::fs::read_to_string(sandbox.path("out/index.html")).unwrap();
    assert!(page.contains("+#define GAIN 0.5 // &lt;b&gt;copy") && page.contains("data:image/png"));
    sandbox.glreel("diff a.reel b.reel --b-frames 90-99 -o out").fails(1, &["b.reel"]);
}
