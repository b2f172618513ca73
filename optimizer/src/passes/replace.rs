//! The user's own experiment: a program's draws get a copy of it, with edited shaders in place of the recorded ones.
//!
//! Uniforms, blocks and attributes are matched by name. A uniform that only the edit has keeps its initial value.

use super::pass::{Pass, PassContext};
use crate::ir::access::{Access, Dispatch};
use crate::ir::frame::{Frame, Span};
use crate::ir::program::{Program, Usage};
use crate::ir::reason::Reason;
use crate::ir::state::Owner;
use crate::ir::wants::Wants;
use crate::lower::emit::Emitter;
use crate::outcome::Outcome;
use glapi::{Class, f, gl};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use transform::{Chosen, Entry, Kind, OptionSpec, PictureClass};

const PROGRAM: OptionSpec =
    OptionSpec::new("program", "0", Kind::Whole(0..=u32::MAX), "its recorded name, as `inspect` lists it");

const fn stage(name: &'static str) -> OptionSpec {
    OptionSpec::new(name, "recorded", Kind::File(&["recorded"]), "that shader's source")
}

/// Each type of shader, with the option that replaces it.
pub const STAGES: [(u32, &OptionSpec); 6] = [
    (gl::VERTEX_SHADER, &OPTIONS[1]),
    (gl::TESS_CONTROL_SHADER, &OPTIONS[2]),
    (gl::TESS_EVALUATION_SHADER, &OPTIONS[3]),
    (gl::GEOMETRY_SHADER, &OPTIONS[4]),
    (gl::FRAGMENT_SHADER, &OPTIONS[5]),
    (gl::COMPUTE_SHADER, &OPTIONS[6]),
];

const OPTIONS: &[OptionSpec] = &[
    PROGRAM,
    stage("vertex"),
    stage("tess-control"),
    stage("tess-evaluation"),
    stage("geometry"),
    stage("fragment"),
    stage("compute"),
];

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::GRAPH, run: replace };

pub const ENTRY: Entry = Entry {
    name: "replace",
    about: "your experiment: draw with edited shaders in place of a program's own",
    class: PictureClass::Lossy,
    options: OPTIONS,
    advice: &[],
};

fn edited(program: &Program, chosen: &Chosen) -> Result<Program, Reason> {
    let edits = Vec::from_iter(STAGES.iter().filter_map(|(kind, option)| Some((*kind, chosen.text(option)?))));
    for (kind, _) in &edits {
        match program.stages.iter().filter(|stage| stage.kind == *kind).count() {
            0 => return Err("draws whose program has no shader of that stage"),
            1 => {}
            _ => return Err("draws whose program has several shaders of that stage"),
        }
    }
    if program.code.has(Usage::HasSubroutines) {
        return Err("draws whose shader has subroutines");
    }
    program.rewritten(|stage| {
        Ok(edits.iter().find(|(kind, _)| *kind == stage.kind).map_or(&*stage.source, |(_, text)| text).to_owned())
    })
}

/// A dispatch is in a barrier, so it brings its own state calls, and leaves the program's state as it was.
fn dispatch_with(copy: &Program, Dispatch { name, uniforms, .. }: &Dispatch, call: &Span) -> Span {
    let mut emitter = Emitter::default();
    emitter.link(copy);
    emitter.program(copy.name());
    emitter.object(Owner::Program(copy.name()), uniforms);
    emitter.spans([call]);
    emitter.out.push_words(f::glUseProgram, &[*name]);
    Span::all(emitter.out)
}

fn replace(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let (chosen, mut copies) = (pass_context.chosen(&ENTRY), FxHashMap::default());
    let wanted = chosen.number::<u32>(&PROGRAM);
    let mut copy = |name: u32, program: Option<&Rc<Program>>, access: Option<&Access>| {
        if Some(name) != wanted {
            return Err("draws with other programs");
        }
        let program = program.ok_or("draws whose shader source is not known")?;
        let writes_buffers =
            access.is_some_and(|access| access.writes.iter().any(|object| object.class == Class::Buffer));
        if writes_buffers && !program.code.has(Usage::WritesMemory) {
            return Err("draws whose vertices are captured");
        }
        let make = || edited(program, &chosen).and_then(|copy| pass_context.links(&copy).and(Ok(Rc::new(copy))));
        copies.entry(program.id).or_insert_with(make).clone()
    };
    for frame in frames {
        for draw in frame.draws_mut() {
            let copy = copy(draw.state.selectors.program, draw.program.as_ref(), draw.access.as_deref());
            if let Some(copy) = outcome.unless_left(copy) {
                draw.use_program(&copy);
                // Otherwise `reuse` would take the draw for the one before the range, which had the recorded shader.
                let effects = draw.access.as_mut().and_then(|access| Rc::make_mut(access).effects.as_mut());
                effects.into_iter().for_each(|effects| effects.mix(copy.id));
                outcome.tally(Ok("draws with the edited shader"));
            }
        }
        for run in &mut frame.runs {
            let mut operations = std::mem::take(&mut run.operations);
            for operation in &mut operations {
                let (Some(dispatch), Some(call)) = (&operation.dispatch, &operation.call) else { continue };
                if let Some(copy) = outcome.unless_left(copy(dispatch.name, Some(&dispatch.program), None)) {
                    run.replace(call, Some(dispatch_with(&copy, dispatch, call)));
                    outcome.tally(Ok("dispatches with the edited shader"));
                    operation.call = None;
                }
            }
            run.operations = operations;
        }
    }
}
