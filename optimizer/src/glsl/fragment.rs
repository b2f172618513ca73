//! What a fragment shader does besides giving colours, as far as it matters to the depth test.

use super::outputs::EMPTY_MAIN;
use super::source::Source;
use crate::ir::frame::Draw;
use crate::ir::program::Program;
use glapi::gl;
use rustc_hash::FxHashMap;

/// What a shader costs at least, what each of these calls adds, and how much a loop multiplies that by.
const PLAIN_COST: f32 = 1.0;
const COSTLY_CALLS: [&str; 12] =
    ["sin", "cos", "tan", "atan", "pow", "exp", "exp2", "log", "log2", "sqrt", "length", "normalize"];
const CALL_COST: f32 = 0.2;
const LOOP_ROUNDS: f32 = 8.0;

/// The default is fixed function. Code that `main` never reaches counts too.
#[derive(Clone, Copy, Default)]
pub struct FragmentStage {
    /// It can drop fragments or samples.
    pub discards: bool,
    /// Or stencil. Drivers then run it before the depth test.
    pub writes_depth: bool,
    /// Its own depth, or the depth range.
    pub reads_depth: bool,
    /// Through framebuffer fetch.
    pub reads_target: bool,
    /// A rough cost of its arithmetic, where a fixed-function fragment with one texture is 1. It is 0 for an empty `main`.
    pub cost: f32,
}

impl FragmentStage {
    /// For an assembly program, or shaders that cannot be read.
    const UNKNOWN: FragmentStage =
        FragmentStage { discards: true, writes_depth: true, reads_depth: true, reads_target: true, cost: PLAIN_COST };

    pub fn of(program: &Program) -> FragmentStage {
        let mut shaders = program.stages.iter().filter(|stage| stage.kind == gl::FRAGMENT_SHADER);
        let text = match (shaders.next(), shaders.next()) {
            (_, Some(_)) => return FragmentStage::UNKNOWN,
            (Some(stage), _) if !stage.source.ends_with(EMPTY_MAIN) => &stage.source,
            _ => return FragmentStage::default(),
        };
        let Some(source) = program.code.preprocessed(gl::FRAGMENT_SHADER).map(Source::new) else {
            return FragmentStage::UNKNOWN;
        };
        let has = |stems: &[&str]| source.words().any(|word| stems.iter().any(|stem| word.starts_with(stem)));
        let is_flat =
            |at: usize| source.at(at + 1) == "." && source.at(at + 2).chars().all(|part| "xyst".contains(part));
        let has_statement =
            |at| source.find(at..source.tokens.len(), "{").is_some_and(|open| source.at(open + 1) != "}");
        let works = source.occurrences(&["main", "("]).into_iter().any(has_statement);
        let calls = source.words().filter(|word| COSTLY_CALLS.contains(word)).count();
        let rounds = if source.mentions("for") || source.mentions("while") { LOOP_ROUNDS } else { 1.0 };
        FragmentStage {
            discards: source.mentions("discard") || source.mentions("demote") || has(&["gl_SampleMask"]),
            writes_depth: has(&["gl_FragDepth", "gl_FragStencilRef"]),
            reads_depth: program.stages.iter().any(|stage| stage.source.contains("gl_DepthRange"))
                || !source.occurrences(&["gl_FragCoord"]).into_iter().all(is_flat),
            reads_target: text.contains("framebuffer_fetch"),
            cost: if works { rounds * (PLAIN_COST + CALL_COST * calls as f32) } else { 0.0 },
        }
    }
}

/// Reads each program only once.
#[derive(Default)]
pub struct FragmentStages(FxHashMap<u64, FragmentStage>);

impl FragmentStages {
    pub fn of(&mut self, draw: &Draw) -> FragmentStage {
        match &draw.program {
            Some(program) => *self.0.entry(program.id).or_insert_with(|| FragmentStage::of(program)),
            None if draw.facts().is_ok_and(|facts| facts.fixed.is_some()) => FragmentStage::default(),
            None => FragmentStage::UNKNOWN,
        }
    }
}
