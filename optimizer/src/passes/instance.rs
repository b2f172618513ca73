//! Makes one call of the draws that differ only in their matrices and uniforms. What differs becomes attributes, and the
//! vertex shader, recorded or made from fixed function, is rewritten to read those. The copies of a mesh become its
//! instances, and different meshes become the commands of an indirect multi-draw. Both are drawn in order, so
//! neighbours may blend.

use super::order::{arrange, permuted};
use super::pass::{Pass, PassContext};
use super::surfaces::{shares_surface, surfaces};
use crate::glsl::instancing::Instanced;
use crate::glsl::{Input, Reflection, Reflections};
use crate::ir::frame::{Draw, DrawId, Frame, Geometry, Instances, Part, Span};
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::ir::state::INDIRECT_BUFFER;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::{DrawKind, Effect, Version, f, gl};
use glstate::digest::digest;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use transform::{Advice, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PLACE, run: instance };

const MESHES: OptionSpec = OptionSpec::new(
    "meshes",
    "any",
    Kind::OneOf(&["any", "same"]),
    "any also joins different meshes, by an indirect multi-draw of GL 4.3",
);

pub const ENTRY: Entry = Entry {
    name: "instance",
    about: "join draws that differ in their matrices, colours, materials and uniforms, with those as per-draw data",
    class: PictureClass::Near,
    options: &[MESHES],
    advice: &[Advice {
        name: "instance",
        order: 50,
        eases: Side::Calls,
        needs: &["opaque"],
        section: Section::Keeps,
        findings: Findings::Meshes("draws repeat a mesh, or share all but their mesh, matrices and uniforms"),
        title: "Instance repeated meshes",
        remedy: "Make their matrices and colours per-instance attributes, in the depth and shadow passes too. Draw the \
                 copies of a mesh as one instanced call, and several meshes with glMultiDrawElementsIndirect.",
        also_costs: None,
    }],
};

const ALONE: Reason = "draws whose mesh and state no other has";

/// A draw that can be an instance.
struct Candidate {
    reflection: Rc<Reflection>,
    mesh: u64,
    /// Equal for draws whose geometry one call can take.
    geometry: u64,
}

struct Candidates {
    reflections: Reflections,
    joins_meshes: bool,
    /// Then the program's own buffer of commands has to be bound again after ours.
    program_draws_indirectly: bool,
}

fn is_indirect(draw: &Draw) -> bool {
    let Geometry::Recorded(recorded) = &draw.geometry else { return false };
    let mut calls = recorded.calls.iter().flat_map(Span::iter);
    recorded.mesh.is_err()
        && calls.any(|call| matches!(call.func.effect, Effect::Draw(draw) if draw.kind == DrawKind::Indirect))
}

impl Candidates {
    fn of(&mut self, draw: &Draw, version: Version) -> Result<Candidate, Reason> {
        let (_, (mode, meshes)) = (draw.facts()?, draw.meshes()?);
        if !version.at_least(33, 30) {
            return Err("draws in a context without instancing");
        }
        if mode == gl::POINTS && draw.program.is_none() {
            return Err("fixed-function points");
        }
        let joins_meshes = self.joins_meshes
            && version.at_least(43, 0)
            && (!self.program_draws_indirectly || draw.state.settings.get(INDIRECT_BUFFER).is_some());
        let mesh = meshes.iter().fold(mode.into(), |id, mesh| digest((id, mesh.digest)));
        let geometry = if joins_meshes { digest((mode, &meshes[0].layout)) } else { mesh };
        Ok(Candidate { reflection: self.reflections.of(draw)?, mesh, geometry })
    }

    /// For each draw of a stretch. One that no other could join still has to follow the others on its surface.
    fn of_stretch(&mut self, draws: &[Draw], version: Version) -> Vec<Result<Candidate, Reason>> {
        let found = Vec::from_iter(draws.iter().map(|draw| self.of(draw, version)));
        let key = |candidate: &Candidate| (candidate.reflection.program.id, candidate.geometry);
        let mut counts = FxHashMap::<_, u32>::default();
        found.iter().flatten().for_each(|candidate| *counts.entry(key(candidate)).or_default() += 1);
        let unless_alone = |(draw, found): (&Draw, Result<Candidate, Reason>)| {
            found
                .and_then(|found| if counts[&key(&found)] > 1 || shares_surface(draw) { Ok(found) } else { Err(ALONE) })
        };
        draws.iter().zip(found).map(unless_alone).collect()
    }
}

/// How a program's inputs differ among draws that could be joined.
struct Survey {
    reflection: Rc<Reflection>,
    differences: Vec<u64>,
    slots: u64,
    shares_surfaces: bool,
}

/// For each of a program's inputs. `None` where it is not known, or is not among those that were read.
type Values = Rc<[Option<Vec<f32>>]>;

/// Reads some of the inputs, and takes them out of the draw's state.
fn take(draw: &mut Draw, inputs: &[Input], is_wanted: impl Fn(&Input) -> bool) -> Values {
    let values = inputs.iter().map(|input| if is_wanted(input) { input.read(draw) } else { None }).collect();
    inputs.iter().filter(|input| is_wanted(input)).for_each(|input| input.clear(draw));
    values
}

fn survey(draws: &[Draw], candidates: Vec<Result<Candidate, Reason>>, surveys: &mut FxHashMap<u64, Survey>) {
    // An engine's blocks have a hundred members, and stay the same from draw to draw.
    let (mut lasts, mut blocks) = (FxHashMap::<_, [Values; 2]>::default(), FxHashMap::default());
    for (draw, candidate) in draws.iter().zip(candidates) {
        let Ok(Candidate { reflection, geometry, .. }) = candidate else { continue };
        let (program, inputs, mut rest) = (reflection.program.id, &reflection.inputs, draw.clone());
        let survey = surveys.entry(program).or_insert_with(|| Survey {
            reflection: reflection.clone(),
            differences: vec![0; inputs.len()],
            slots: 0,
            shares_surfaces: false,
        });
        survey.slots |= draw.meshes().map_or(0, |(_, meshes)| meshes[0].layout.slots());
        survey.shares_surfaces |= shares_surface(draw);
        let bindings = draw.state.settings.digest(|key| key.family == f::glBindBufferBase);
        let (members, regions) = blocks
            .entry((program, bindings, draw.state.regions.digest(|_| true)))
            .or_insert_with(|| (take(&mut rest, inputs, |input| input.block().is_some()), rest.state.regions.clone()));
        rest.state.regions = regions.clone();
        let values = [members.clone(), take(&mut rest, inputs, |input| input.block().is_none())];
        let last = lasts.insert((program, geometry, rest.state_digest()), values.clone());
        for (last, values) in last.iter().flatten().zip(&values).filter(|(last, values)| !Rc::ptr_eq(last, values)) {
            let differ =
                last.iter().zip(&**values).map(|(last, value)| last.is_some() && value.is_some() && last != value);
            survey.differences.iter_mut().zip(differ).for_each(|(count, differs)| *count += u64::from(differs));
        }
    }
}

/// One rewritten program serves all of a program's draws. What differs most often is first to get attributes. The
/// programs that draw over each other's surfaces go by their counts together, so that they compute positions alike.
fn rewrite(surveys: &FxHashMap<u64, Survey>, pass_context: &PassContext) -> FxHashMap<u64, Result<Instanced, Reason>> {
    let mut on_surfaces = FxHashMap::<&str, u64>::default();
    for survey in surveys.values().filter(|survey| survey.shares_surfaces) {
        for (input, count) in survey.reflection.inputs.iter().zip(&survey.differences) {
            *on_surfaces.entry(&input.name).or_default() += count;
        }
    }
    let rewritten = |Survey { reflection, differences, slots, shares_surfaces }: &Survey| {
        let counted = reflection.inputs.iter().zip(differences);
        let counted =
            counted.map(|(input, &own)| (input, if *shares_surfaces { on_surfaces[&*input.name] } else { own }));
        let mut wanted = Vec::from_iter(counted.filter(|(input, count)| *count > 0 || input.len() == 0));
        if wanted.iter().all(|(_, count)| *count == 0) {
            return Err(ALONE);
        }
        wanted.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let instanced =
            Instanced::new(reflection, wanted.into_iter().map(|(input, _)| input.clone()).collect(), *slots)?;
        pass_context.links(&instanced.program).and(Ok(instanced))
    };
    surveys.iter().map(|(id, survey)| (*id, rewritten(survey))).collect()
}

/// A draw that is ready to be an instance.
struct Instance<'a> {
    reflection: Rc<Reflection>,
    instanced: &'a Instanced,
    rest: Draw,
    attributes: Vec<u8>,
    /// Equal for those that one call can draw, and for those among them that have one mesh.
    call: u64,
    part: u64,
    /// Another draw of its stretch has its `call`.
    has_company: bool,
}

type Prepared<'a> = FxHashMap<DrawId, Result<Instance<'a>, Reason>>;

fn prepare<'a>(
    draws: &[Draw],
    candidates: Vec<Result<Candidate, Reason>>,
    programs: &'a FxHashMap<u64, Result<Instanced, Reason>>,
    prepared: &mut Prepared<'a>,
) {
    let instance = |(draw, candidate): (&Draw, Result<Candidate, Reason>)| {
        let Candidate { reflection, mesh, geometry } = candidate?;
        let instanced = programs[&reflection.program.id].as_ref().map_err(|reason| *reason)?;
        let (attributes, mut rest) = (instanced.pack(draw)?, draw.clone());
        instanced.inputs.iter().for_each(|input| input.clear(&mut rest));
        let call = digest((reflection.program.id, geometry, rest.state_digest()));
        Ok(Instance { reflection, instanced, rest, attributes, call, part: digest((call, mesh)), has_company: false })
    };
    let mut instances = Vec::from_iter(draws.iter().zip(candidates).map(instance));
    let mut counts = FxHashMap::<u64, u32>::default();
    instances.iter().flatten().for_each(|instance| *counts.entry(instance.call).or_default() += 1);
    instances.iter_mut().flatten().for_each(|instance| instance.has_company = counts[&instance.call] > 1);
    prepared.extend(draws.iter().map(Draw::id).zip(instances));
}

/// Whether the draws on a surface can all be rewritten alike, and at least half of them gain by it.
fn check_surface(surface: &[DrawId], prepared: &Prepared) -> Result<(), Reason> {
    const HELD: Reason = "draws whose depths have to match those of a draw that cannot be changed alike";
    let instances = Vec::from_iter(surface.iter().filter_map(|id| prepared[id].as_ref().ok()));
    if 2 * instances.iter().filter(|instance| instance.has_company).count() < instances.len() {
        return Err("draws on a surface of whose passes most could join no other draw");
    }
    let (mut seen, mut carried, mut matrices) = (FxHashSet::default(), FxHashMap::default(), FxHashSet::default());
    for Instance { reflection, instanced, .. } in
        instances.iter().filter(|each| seen.insert(each.reflection.program.id))
    {
        matrices.insert(instanced.inputs.iter().filter(|input| input.columns == 4).count());
        for input in reflection.inputs.iter().filter(|input| input.len() > 0) {
            let is_carried = instanced.inputs.contains(input);
            if *carried.entry(&input.name).or_insert(is_carried) != is_carried {
                return Err(HELD);
            }
        }
    }
    if instances.len() == surface.len() && matrices.len() == 1 { Ok(()) } else { Err(HELD) }
}

fn join(instances: Vec<Instance>) -> Option<Draw> {
    let (mut meshes, mut parts, mut attributes) = (Vec::new(), Vec::new(), Vec::new());
    for same in instances.chunk_by(|a, b| a.part == b.part) {
        let (_, own) = same[0].rest.meshes().ok()?;
        meshes.extend_from_slice(own);
        parts.push(Part { meshes: own.len(), instances: same.len() });
        attributes.extend(same.iter().flat_map(|instance| &instance.attributes));
    }
    let mut instances = instances.into_iter();
    let Instance { reflection, instanced, rest: mut draw, .. } = instances.next()?;
    instances.for_each(|other| draw.absorb_facts(&other.rest));
    draw.share(draw.meshes().ok()?.0, meshes);
    draw.use_program(&instanced.program);
    draw.instances = Some(Instances {
        data: Mesh::new(instanced.layout.clone(), attributes, gl::POINTS, None),
        parts,
        enables: reflection.enables.clone(),
    });
    Some(draw)
}

/// Brings together the draws of each call, and within it those of each mesh, as far as they commute with the others.
fn join_stretch(draws: &mut Vec<Draw>, prepared: &mut Prepared, outcome: &mut Outcome) {
    let instances = Vec::from_iter(draws.iter().map(|draw| outcome.unless_left(prepared.remove(&draw.id())?)));
    if instances.iter().all(Option::is_none) {
        return;
    }
    let key =
        |(index, instance): (u64, &Option<Instance>)| instance.as_ref().map_or([index; 2], |it| [it.part, it.call]);
    let keys = Vec::from_iter((0..).zip(&instances).map(key));
    let order = arrange(draws, &keys, |index| index);
    let mut ordered = permuted(std::mem::take(draws).into_iter().zip(instances).collect(), &order).into_iter();
    for same in order.chunk_by(|&a, &b| keys[a][1] == keys[b][1]) {
        let (recorded, instances): (Vec<Draw>, Vec<_>) = ordered.by_ref().take(same.len()).unzip();
        let instances = Vec::from_iter(instances.into_iter().flatten());
        match &instances[..] {
            [] => {}
            [_] if shares_surface(&recorded[0]) => {
                outcome.tally(Ok("draws rewritten so that their depths match those of instances"));
            }
            [_] => {
                outcome.tally(Err("copies that other state or other draws keep apart"));
                draws.extend(recorded);
                continue;
            }
            [first, rest @ ..] => {
                instances.iter().for_each(|_| _ = outcome.tally(Ok("draws that became instances")));
                let is_one_mesh = rest.iter().all(|other| other.part == first.part);
                outcome.tally(Ok(if is_one_mesh { "instanced draws" } else { "multi-draws of several meshes" }));
            }
        }
        draws.extend(join(instances).map_or(recorded, |joined| vec![joined]));
    }
}

fn instance(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let mut candidates = Candidates {
        reflections: Reflections::default(),
        joins_meshes: pass_context.chosen(&ENTRY).word(&MESHES) == "any",
        program_draws_indirectly: frames.iter().flat_map(Frame::draws).any(|(_, draw)| is_indirect(draw)),
    };
    let mut surveys = FxHashMap::default();
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        let version = run.version;
        run.stretches(|draws| survey(draws, candidates.of_stretch(draws, version), &mut surveys));
    }
    let programs = rewrite(&surveys, pass_context);
    for frame in frames {
        let mut prepared = Prepared::default();
        for run in &mut frame.runs {
            let version = run.version;
            run.stretches(|draws| prepare(draws, candidates.of_stretch(draws, version), &programs, &mut prepared));
        }
        for surface in surfaces(frame) {
            let Err(reason) = check_surface(&surface, &prepared) else { continue };
            for id in surface {
                prepared.entry(id).and_modify(|instance| *instance = Err(instance.as_ref().err().unwrap_or(&reason)));
            }
        }
        for run in &mut frame.runs {
            run.stretches(|draws| join_stretch(draws, &mut prepared, outcome));
        }
    }
}
