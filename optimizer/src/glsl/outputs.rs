//! Rewrites a fragment shader so that it no longer works out colours which go nowhere.

use super::source::Source;
use crate::ir::program::{Program, Stage};
use crate::ir::reason::Reason;
use glapi::gl;

/// How a fragment shader ends once it does nothing.
pub const EMPTY_MAIN: &str = "\nvoid main() {} // depth only\n";

fn with_fragment_shader(
    program: &Program,
    rewrite: impl Fn(Source) -> Result<String, Reason>,
) -> Result<Program, Reason> {
    program.rewritten(|stage: &Stage| match stage.kind {
        gl::FRAGMENT_SHADER => rewrite(Source::new(&stage.source)),
        _ => Ok(stage.source.to_string()),
    })
}

/// A copy whose fragment shader does nothing. Its declarations stay, so that its uniform blocks do.
pub fn depth_only(program: &Program) -> Result<Program, Reason> {
    with_fragment_shader(program, |mut source| {
        source.replace_all(&["main"], "glreel_unused");
        Ok(source.finish()? + EMPTY_MAIN)
    })
}

/// Each `layout(location = N) out` of a single variable: where it starts, and its location.
fn placed_outputs(source: &Source) -> Vec<(usize, u32)> {
    let output = |at: usize| {
        let location = source.at(at + 4).parse().ok().filter(|_| source.spell(at + 5..at + 7) == ") out")?;
        let end = source.find(at..source.tokens.len(), ";")?;
        let is_plain = source.find(at..end, "[").or(source.find(at..end, ",")).is_none();
        (is_plain && !source.tokens[at].in_directive).then_some((at, location))
    };
    source.occurrences(&["layout", "(", "location", "="]).into_iter().filter_map(output).collect()
}

/// A bit for each location at which the fragment shader declares an output.
pub fn declared(program: &Program) -> u32 {
    let source = Source::new(program.source(gl::FRAGMENT_SHADER).unwrap_or_default());
    placed_outputs(&source).iter().filter_map(|(_, location)| 1u32.checked_shl(*location)).fold(0, |all, bit| all | bit)
}

/// A copy in which the outputs with a bit in `unread` are plain variables.
pub fn without(program: &Program, unread: u32) -> Result<Program, Reason> {
    with_fragment_shader(program, |mut source| {
        for (at, location) in placed_outputs(&source) {
            if unread.checked_shr(location).is_some_and(|bits| bits & 1 == 1) {
                source.replace(at..at + 7, String::new());
            }
        }
        source.finish()
    })
}
