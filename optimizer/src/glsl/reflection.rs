//! What a program, recorded or generated for fixed function, takes from a draw.

use super::fixed;
use super::inputs::{FROM_MODELVIEW, Input, Place};
use super::pose::Pose;
use super::source::Source;
use super::usage::{self, Shader};
use crate::ir::frame::Draw;
use crate::ir::program::{Program, Stage};
use crate::ir::reason::Reason;
use glapi::state::Key;
use glapi::{f, gl};
use glstate::digest::digest;
use glstate::live::Interface;
use reel::Calls;
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Reflection {
    pub program: Rc<Program>,
    pub interface: Rc<Interface>,
    pub inputs: Vec<Input>,
    pub pose: Result<Pose, Reason>,
    /// What a generated shader needs enabled.
    pub enables: Vec<u32>,
}

fn built_in_inputs(sources: &[Source], vertex: &Source) -> Vec<Input> {
    let words = || sources.iter().flat_map(Source::words);
    let input =
        |name: &str, columns: usize, rows: usize, place: Place| Input { name: name.to_owned(), columns, rows, place };
    let mut inputs = Vec::new();
    let modelview = Vec::from_iter(words().filter(|word| {
        word.starts_with("gl_ModelView")
            || word.starts_with("gl_NormalM")
            || ["gl_NormalScale", "ftransform"].contains(word)
    }));
    if !modelview.is_empty() && modelview.iter().all(|word| FROM_MODELVIEW.contains(word) || *word == "ftransform") {
        inputs.push(input("modelview", 4, 4, Place::ModelView));
    }
    inputs.extend(vertex.mentions("gl_Color").then(|| input("color", 1, 4, Place::Color)));
    for (face, material) in [(gl::FRONT, "gl_FrontMaterial"), (gl::BACK, "gl_BackMaterial")] {
        let count = |tokens: &[&str]| sources.iter().map(|source| source.occurrences(tokens).len()).sum::<usize>();
        if count(&[material]) != count(&[material, "."])
            || words().any(|word| word.starts_with("gl_") && word.ends_with("Product"))
        {
            continue;
        }
        // Material that the shader does not read is an input too, so that it does not keep draws apart.
        inputs.extend(fixed::MATERIAL.map(|(which, member)| {
            let place = Place::Material(Key::new(f::glMaterialf, face, which), [material, ".", member]);
            let rows = if which == gl::SHININESS { 1 } else { 4 };
            input(
                &format!("{}_{member}", &material[3..]),
                1,
                if count(&[material, ".", member]) > 0 { rows } else { 0 },
                place,
            )
        }));
    }
    inputs
}

impl Reflection {
    pub(super) fn new(
        program: Rc<Program>,
        interface: Rc<Interface>,
        enables: Vec<u32>,
    ) -> Result<Rc<Reflection>, Reason> {
        program.copyable()?;
        let sources = Vec::from_iter(program.stages.iter().map(|stage| Source::new(&stage.source)));
        let vertex = program.stages.iter().position(|stage| stage.kind == gl::VERTEX_SHADER).unwrap_or(0);
        let mut inputs = built_in_inputs(&sources, &sources[vertex]);
        inputs.extend(
            interface.uniforms.iter().filter_map(|uniform| Input::of_uniform(uniform, &interface, &program, &sources)),
        );
        let pose = Pose::of(&sources, vertex, &interface, &inputs);
        drop(sources);
        Ok(Rc::new(Reflection { program, interface, inputs, pose, enables }))
    }
}

/// Reflects on each program only once.
#[derive(Default)]
pub struct Reflections(FxHashMap<u64, Result<Rc<Reflection>, Reason>>);

impl Reflections {
    pub fn of(&mut self, draw: &Draw) -> Result<Rc<Reflection>, Reason> {
        let (facts, selectors) = (draw.facts()?, draw.state.selectors);
        let known = match (&draw.program, &facts.interface, &facts.fixed) {
            (Some(program), Some(interface), _) => self
                .0
                .entry(program.id)
                .or_insert_with(|| Reflection::new(program.clone(), interface.clone(), Vec::new())),
            (None, _, Some(vertex)) => {
                let id = digest((facts.context, vertex, selectors.color_material.then_some(selectors.tracking)));
                self.0.entry(id).or_insert_with(|| {
                    let stage =
                        Stage { kind: gl::VERTEX_SHADER, source: fixed::vertex_shader(vertex, selectors).into() };
                    let program =
                        usage::link(facts.context.0.into(), vec![Shader::new(stage, Rc::default())], Calls::default());
                    Reflection::new(Rc::new(program), Rc::default(), fixed::enables(vertex))
                })
            }
            _ => return Err("draws with an assembly program"),
        };
        known.clone()
    }
}
