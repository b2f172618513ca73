//! Which extensions a recorded program sees, and what it is told of the others.

use crate::processes::RECORD;
use crate::sandbox::Sandbox;

#[test]
fn the_summary_names_the_hidden_extensions_that_the_program_looked_for() {
    let sandbox = Sandbox::with_program("hidden");
    let hidden = |case: &str| {
        let message = sandbox.script(&format!("{RECORD} -- ./hidden {case}")).ok().err;
        message.split_once("looked for: ").map(|(_, names)| names.trim().to_owned())
    };
    assert_eq!(hidden("wants_none"), None);
    assert_eq!(hidden("looks_up").as_deref(), Some("GL_EXT_memory_object"));
    sandbox.compile("hidden", "-DSEARCHES -lEGL -lGL");
    assert_eq!(hidden("searches").as_deref(), Some("GL_AMD_pinned_memory"));
}

/// llvmpipe has none of these extensions and refuses the calls, so this shows only what is stored.
#[test]
fn the_data_of_old_and_rare_extensions_is_stored_to_its_last_byte() {
    let sandbox = Sandbox::with_program("hidden");
    sandbox.records_whole("./hidden calls_rare_ones");
    let dump = sandbox.glreel("dump t.reel").ok().out;
    for (function, data) in [
        ("glWindowRectanglesEXT", "1, 2, 3, 4, 5, 6, 7, 8"),
        ("glFramebufferSampleLocationsfvARB", "0.25, 0.5, 0.75, 1.0"),
        ("glColorSubTable", "<9 bytes>"),
        ("glGenFencesNV", "11, 12"),
        ("glGenOcclusionQueriesNV", "11, 12"),
    ] {
        assert!(dump.lines().any(|line| line.contains(function) && line.contains(data)), "{function} in {dump}");
    }
}
