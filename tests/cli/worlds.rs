//! The passes that reorder and rewrite draws, on random worlds and on the study scene.

use crate::sandbox::{GLREEL, Sandbox};
use serde_json::{Value, json};

const ALONE: [&str; 9] = [
    "opaque",
    "cull",
    "vertex-cache",
    "sort-depth",
    "sort-depth:order=back",
    "sort-state",
    "pretransform",
    "instance",
    "split-uniforms",
];
const COMBINED: [&str; 4] = [
    "unstall,dead-work,reuse,tighten,prepass,specialize",
    "coalesce,merge,opaque,sort-state,instance,pretransform",
    "opaque,tighten,sort-depth,instance,prepass,specialize,split-uniforms",
    "unstall,dead-work,reuse,opaque,cull,vertex-cache,coalesce,sort-depth,pretransform,sort-state,merge,instance,split-uniforms",
];

/// The variants of one benchmark, after the baseline and `dedup`.
fn variants(sandbox: &Sandbox, lists: &[&str]) -> Vec<Value> {
    let lists = String::from_iter(lists.iter().map(|list| format!(" -t {list}")));
    sandbox.glreel(&format!("bench t.reel --frames 1-3 --no-raster --rounds 1 -o r.json{lists}")).ok();
    let results: Value = serde_json::from_slice(&std::fs::read(sandbox.path("r.json")).unwrap()).unwrap();
    results["traces"][0]["variants"].as_array().unwrap()[2..].to_vec()
}

fn pass<'a>(variant: &'a Value, name: &str) -> &'a Value {
    variant["passes"].as_array().unwrap().iter().find(|pass| pass["name"] == name).unwrap()
}

fn world(seed: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("passes_world", "-lEGL -lGL -lm");
    sandbox.glreel(&format!("record --checksums -o t.reel -- ./passes_world {seed} 4")).ok();
    sandbox
}

/// A seed's remainder from 3 is its world's `style`. A pass may find nothing to change in one world, but not in all.
fn worlds_keep_their_class(style: u32, idle_pass: &str) {
    let mut idle = Vec::from_iter(ALONE.into_iter().filter(|list| *list != idle_pass));
    for seed in crate::passes::seeds(6).filter(|seed| seed % 3 == style) {
        let variants = variants(&world(seed), &[&ALONE[..], &COMBINED].concat());
        for variant in &variants {
            assert_eq!(variant["picture"]["fallen_back"], json!([]), "seed {seed}, {}", variant["transforms"]);
        }
        for (list, variant) in ALONE.iter().zip(&variants) {
            if pass(variant, list.split(':').next().unwrap())["changed"] != json!({}) {
                idle.retain(|other| other != list);
            }
        }
    }
    assert!(idle.is_empty(), "{idle:?}");
}

#[test]
fn fixed_function_worlds_need_no_fall_back() {
    worlds_keep_their_class(0, "split-uniforms");
}

#[test]
fn worlds_with_loose_uniforms_need_no_fall_back() {
    worlds_keep_their_class(1, "");
}

#[test]
fn worlds_with_a_uniform_block_need_no_fall_back() {
    worlds_keep_their_class(2, "");
}

#[test]
fn a_trace_with_rewritten_shaders_replays_loops_and_trims() {
    let sandbox = world(2);
    sandbox.glreel("optimize t.reel -t instance,split-uniforms -o fast.reel").ok();
    let [recorded, fast] =
        ["t", "fast"].map(|file| sandbox.glreel(&format!("replay {file}.reel --frames 2-3 --loop 2 --json")).json());
    assert!(fast["draws_per_frame"].as_f64() < recorded["draws_per_frame"].as_f64());
    sandbox.glreel("trim fast.reel --frames 2-3 -o part.reel").ok();
}

#[test]
fn a_lossy_pass_says_what_it_costs() {
    let sandbox = world(1);
    let ssim = |error: u32| {
        sandbox.glreel(&format!("replay t.reel -t lod:error={error} --json")).json()["ssim"].as_f64().unwrap()
    };
    let [fine, coarse] = [1, 8].map(ssim);
    assert!(0.5 < coarse && coarse < fine && fine <= 1.0, "{fine} and {coarse}");
}

#[test]
fn the_study_scene_comes_to_nine_draws_and_few_uniform_bytes() {
    let sandbox = Sandbox::new();
    sandbox.command(GLREEL).args(["record", "-o", "t.reel", "--", GLREEL, "scene", "study", "4"]).output().unwrap();
    let variants = variants(
        &sandbox,
        &["coalesce,instance:meshes=same", "coalesce,split-uniforms", "sort-depth", "sort-depth:order=back"],
    );
    variants.iter().for_each(|variant| assert_eq!(variant["picture"]["fallen_back"], json!([])));
    assert_eq!(variants[0]["draws"], json!([9, 9, 9]));
    let bytes = &pass(&variants[1], "split-uniforms")["figures"]["uniform bytes a frame"];
    assert_eq!(bytes[0], 97.0 * 944.0);
    assert!(bytes[1].as_f64().unwrap() <= 0.4 * 97.0 * 944.0, "{bytes}");
    assert!(variants[2]["overdraw"]["mean"].as_f64() < variants[3]["overdraw"]["mean"].as_f64());
}
