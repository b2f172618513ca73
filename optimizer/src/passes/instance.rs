//! Draws the copies of a mesh with one call. What differs between them becomes attributes, and the vertex shader,
//! recorded or made from fixed function, is rewritten to read those. Instances are drawn in order, so neighbours
//! may blend.

use super::order::gather;
use super::pass::{Pass, PassContext};
use crate::glsl::instancing::Instanced;
use crate::glsl::{Input, Reflection, Reflections};
use crate::ir::frame::{Draw, Frame, Instances, Run};
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::{Version, gl};
use glstate::digest::digest;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PLACE, run: instance };

pub const ENTRY: Entry = Entry {
    name: "instance",
    about: "draw the copies of a mesh once, with matrices, colours, materials and uniforms for each instance",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "instance",
        order: 50,
        needs: &["opaque"],
        section: Section::Keeps,
        findings: Findings::Meshes("draws repeat a mesh"),
        title: "Instance repeated meshes",
        remedy: "Draw the copies of each as one instanced call, with their matrices and colours as attributes.",
        also_costs: None,
    }],
};

const ALONE: Reason = "draws whose mesh and state no other has";

/// How a program's inputs differ among copies.
struct Survey {
    reflection: Rc<Reflection>,
    differences: Vec<u64>,
    slots: u64,
}

/// The draw's program, and what stands for its geometry.
fn identify(draw: &Draw, version: Version, reflections: &mut Reflections) -> Result<(Rc<Reflection>, u64), Reason> {
    let (facts, (mode, meshes)) = (draw.facts()?, draw.meshes()?);
    match mode {
        _ if !version.at_least(33, 30) => Err("draws in a context without instancing"),
        _ if facts.is_multipass => Err("draws that are one of several passes over a surface"),
        gl::POINTS if draw.program.is_none() => Err("fixed-function points"),
        _ => Ok((reflections.of(draw)?, meshes.iter().fold(mode.into(), |id, mesh| digest((id, mesh.digest))))),
    }
}

/// For each draw of a stretch, its program and geometry, if another has them too.
fn copies(
    draws: &[Draw],
    version: Version,
    reflections: &mut Reflections,
) -> Vec<Result<(Rc<Reflection>, u64), Reason>> {
    let found = Vec::from_iter(draws.iter().map(|draw| identify(draw, version, reflections)));
    let mut counts = FxHashMap::<_, u32>::default();
    found
        .iter()
        .flatten()
        .for_each(|(reflection, mesh)| *counts.entry((reflection.program.id, *mesh)).or_default() += 1);
    found
        .into_iter()
        .map(|found| {
            found.and_then(|found| if counts[&(found.0.program.id, found.1)] > 1 { Ok(found) } else { Err(ALONE) })
        })
        .collect()
}

fn without(draw: &Draw, inputs: &[Input]) -> Draw {
    let mut rest = draw.clone();
    inputs.iter().for_each(|input| input.clear(&mut rest));
    rest
}

fn survey(run: &mut Run, reflections: &mut Reflections, surveys: &mut FxHashMap<u64, Survey>) {
    let version = run.version;
    run.stretches(|draws| {
        let mut lasts = FxHashMap::default();
        for (draw, (reflection, mesh)) in
            draws.iter().zip(copies(draws, version, reflections)).filter_map(|(draw, copy)| Some((draw, copy.ok()?)))
        {
            let values = Vec::from_iter(reflection.inputs.iter().map(|input| input.read(draw)));
            let survey = surveys.entry(reflection.program.id).or_insert_with(|| Survey {
                reflection: reflection.clone(),
                differences: vec![0; values.len()],
                slots: 0,
            });
            survey.slots |= draw.meshes().map_or(0, |(_, meshes)| meshes[0].layout.slots());
            if let Some(last) = lasts.insert((mesh, without(draw, &reflection.inputs).state_digest()), values.clone()) {
                let differ =
                    last.iter().zip(&values).map(|(last, value)| last.is_some() && value.is_some() && last != value);
                survey.differences.iter_mut().zip(differ).for_each(|(count, differs)| *count += u64::from(differs));
            }
        }
    });
}

/// One program serves all of a program's copies. What differs most often is first to get attributes.
fn rewrite(
    Survey { reflection, differences, slots }: &Survey,
    pass_context: &PassContext,
) -> Result<Instanced, Reason> {
    let mut wanted = Vec::from_iter(
        reflection.inputs.iter().zip(differences).filter(|(input, count)| **count > 0 || input.len() == 0),
    );
    wanted.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    if differences.iter().all(|&count| count == 0) {
        return Err(ALONE);
    }
    let instanced = Instanced::new(reflection, wanted.into_iter().map(|(input, _)| input.clone()).collect(), *slots)?;
    pass_context.links(&instanced.program).and(Ok(instanced))
}

/// A copy that is ready to be an instance.
struct Copy<'a> {
    reflection: Rc<Reflection>,
    instanced: &'a Instanced,
    rest: Draw,
    attributes: Vec<u8>,
}

fn join(copies: Vec<Copy>) -> Option<Draw> {
    let mut copies = copies.into_iter();
    let Copy { reflection, instanced, rest: mut draw, mut attributes } = copies.next()?;
    for copy in copies {
        attributes.extend(copy.attributes);
        draw.absorb_facts(&copy.rest);
    }
    let (mode, meshes) = draw.meshes().ok().map(|(mode, meshes)| (mode, meshes.to_vec()))?;
    draw.share(mode, meshes);
    draw.use_program(&instanced.program);
    draw.instances = Some(Instances {
        data: Mesh::new(instanced.layout.clone(), attributes, gl::POINTS, None),
        enables: reflection.enables.clone(),
    });
    Some(draw)
}

fn instance(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let (mut reflections, mut surveys) = (Reflections::default(), FxHashMap::default());
    frames.iter_mut().flat_map(|frame| &mut frame.runs).for_each(|run| survey(run, &mut reflections, &mut surveys));
    let programs: FxHashMap<_, _> = surveys.iter().map(|(id, survey)| (*id, rewrite(survey, pass_context))).collect();
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        let version = run.version;
        run.stretches(|draws| {
            let prepare = |(draw, copy): (&Draw, Result<(Rc<Reflection>, u64), Reason>)| {
                let (reflection, mesh) = copy?;
                let instanced = programs[&reflection.program.id].as_ref().map_err(|reason| *reason)?;
                let (attributes, rest) = (instanced.pack(draw)?, without(draw, &instanced.inputs));
                Ok((
                    digest((reflection.program.id, mesh, rest.state_digest())),
                    Copy { reflection, instanced, rest, attributes },
                ))
            };
            let keys = draws
                .iter()
                .zip(copies(draws, version, &mut reflections))
                .map(prepare)
                .map(|key| outcome.unless_left(key))
                .collect();
            for mut same in gather(std::mem::take(draws), keys) {
                if same.len() == 1 {
                    if same[0].1.is_some() {
                        outcome.tally(Err("copies that other state or other draws keep apart"));
                    }
                    draws.extend(same.pop().map(|(draw, _)| draw));
                    continue;
                }
                same.iter().for_each(|_| _ = outcome.tally(Ok("draws that became instances")));
                outcome.tally(Ok("instanced draws"));
                draws.extend(join(same.into_iter().filter_map(|(_, copy)| copy).collect()));
            }
        });
    }
}
