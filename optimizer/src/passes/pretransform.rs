//! Bakes the objects that stand still into the world, so that they share the camera's matrices, and joins them.
//! Shaders stay as they are.

use super::order::gather;
use super::pass::{Pass, PassContext};
use super::rigid::{Moving, Sighting, World};
use super::{instance, merge};
use crate::glsl::{Input, Motion, Pose, Reflection, Reflections};
use crate::ir::digest::digest;
use crate::ir::frame::{Draw, Frame};
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::ir::state::{CURRENT_VALUE, floats, slot_key};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glam::{DMat3, DMat4, DVec4, Mat3, Mat4, Vec4};
use glapi::Slot;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PLACE, run: pretransform };

pub const ENTRY: Entry = Entry {
    name: "pretransform",
    about: "bake objects that stand still into world space, and join them",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "pretransform",
        order: 90,
        needs: &["opaque"],
        section: Section::Keeps,
        findings: Findings::Materials("draws are of objects that kept their places among each other"),
        title: "Bake still objects together",
        remedy: "If they always do, transform them into one space while loading, and draw those of one material at once.",
        also_costs: None,
    }],
};

/// The scenery is one world. The HUD and the like are others, each with a camera of its own.
const WORLDS: usize = 3;
/// Baking stores each copy of a mesh. Where `instance` follows, it gets the repeated meshes that are larger.
const MOST_COPIED_VERTICES: usize = 64;

/// A draw, by its frame's place in the window and its origin.
type DrawId = (usize, usize, u32);

/// The matrices that are searched. Those of normals follow from the modelview.
fn movers(pose: &Pose) -> impl Iterator<Item = (Slot, Motion, &Input)> {
    let all = pose.0.iter().flat_map(|(slot, motion, inputs)| inputs.iter().map(|input| (*slot, *motion, input)));
    all.take(if pose.is_modelview() { 1 } else { usize::MAX })
}

/// An attribute as its matrix multiplies it, from the mesh or else from the current value.
fn operands(draw: &Draw, mesh: &Mesh, slot: Slot, motion: Motion) -> Result<Vec<Vec4>, Reason> {
    let current = || {
        let value = match slot {
            Slot::NORMAL => draw.facts().ok()?.matrices.as_ref()?.normal.extend(0.0),
            _ => floats(draw.state.current.get(slot_key(CURRENT_VALUE, slot))?.call())?.into(),
        };
        Some(vec![value; mesh.vertex_count()])
    };
    let is_in_mesh = mesh.layout.slots() & slot.bit() != 0;
    let values = if is_in_mesh { mesh.values(slot) } else { current() }
        .ok_or("draws whose positions or normals are packed or unknown")?;
    let operand = |value: Vec4| match motion {
        Motion::Homogeneous => value,
        Motion::Point | Motion::CutPoint => value.with_w(1.0),
        Motion::Direction | Motion::Normal => value.with_w(0.0),
    };
    Ok(values.into_iter().map(operand).collect())
}

type Corners = FxHashMap<(u64, Slot, Motion), Result<[DVec4; 2], Reason>>;

fn sighting(draw: &Draw, reflection: &Reflection, known: &mut Corners) -> Result<Sighting, Reason> {
    let (_, [mesh]) = draw.meshes()? else { return Err("draws of several meshes") };
    if draw.facts()?.is_multipass {
        return Err("draws that are one of several passes over a surface");
    }
    let pose = reflection.pose.as_ref().map_err(|reason| *reason)?;
    let current = |slot: Slot| draw.state.current.get(slot_key(CURRENT_VALUE, slot)).map(|setting| setting.digest);
    let content = pose.0.iter().fold(mesh.digest, |id, (slot, ..)| digest((id, current(*slot))));
    let moving = |(slot, motion, input): (Slot, Motion, &Input)| {
        let value = input.read(draw).ok_or("draws whose matrix is not known")?;
        let mut matrix = if input.columns == 3 {
            Mat4::from_mat3(Mat3::from_cols_slice(&value))
        } else {
            Mat4::from_cols_slice(&value)
        };
        match motion {
            Motion::Direction => matrix = Mat4::from_mat3(Mat3::from_mat4(matrix)),
            Motion::CutPoint => matrix = Mat4::from_mat3_translation(Mat3::from_mat4(matrix), matrix.w_axis.truncate()),
            _ => {}
        }
        let corners = known.entry((content, slot, motion)).or_insert_with(|| {
            let values = operands(draw, mesh, slot, motion)?;
            Ok([Vec4::min, Vec4::max]
                .map(|extreme| values.iter().copied().reduce(extreme).unwrap_or_default().as_dvec4()))
        });
        Ok(Moving { matrix: matrix.as_dmat4(), corners: (*corners)? })
    };
    Ok(Sighting { mesh: content, pose: movers(pose).map(moving).collect::<Result<_, Reason>>()? })
}

/// A draw's place, with the camera of its frame.
struct Still {
    /// Stand for its world, and for its place in that.
    ids: [u64; 2],
    world: Vec<DMat4>,
    camera: Vec<DMat4>,
}

fn find_still(frames: &[Frame], reflections: &mut Reflections) -> FxHashMap<DrawId, Result<Still, Reason>> {
    let (mut verdicts, mut corners) = (FxHashMap::default(), Corners::default());
    // Programs whose matrices have the same names are taken to have the same camera.
    let mut kinds = FxHashMap::<u64, Vec<(Vec<DrawId>, Vec<Sighting>)>>::default();
    for (index, frame) in frames.iter().enumerate() {
        for (_, draw) in frame.draws() {
            let id = (index, draw.origin, draw.nth);
            let seen = reflections.of(draw).and_then(|reflection| {
                let names = reflection.pose.iter().flat_map(movers).map(|(_, motion, input)| (motion, &input.name));
                let (sighting, kind) = (sighting(draw, &reflection, &mut corners)?, digest(Vec::from_iter(names)));
                let (ids, sightings) = &mut kinds
                    .entry(kind)
                    .or_insert_with(|| frames.iter().map(|_| Default::default()).collect())[index];
                ids.push(id);
                sightings.push(sighting);
                Err(if frames.len() < 2 {
                    "draws of a single frame, which does not show what moves"
                } else {
                    "draws that move or change"
                })
            });
            verdicts.insert(id, seen);
        }
    }
    for (kind, seen) in kinds {
        let (mut ids, mut sightings): (Vec<_>, Vec<_>) = seen.into_iter().unzip();
        for round in 0..WORLDS {
            let (world, mut found) = (World::of(&sightings), 0);
            for (((camera, places), ids), sightings) in world.frames.iter().zip(&mut ids).zip(&mut sightings) {
                for (id, place) in ids.iter().zip(places).filter_map(|(id, place)| Some((id, (*place)?))) {
                    let ids = [digest((kind, round)), digest((kind, round, place))];
                    verdicts.insert(
                        *id,
                        Ok(Still { ids, world: world.places[place].world.clone(), camera: camera.clone() }),
                    );
                    found += 1;
                }
                let rest = std::mem::take(ids).into_iter().zip(std::mem::take(sightings)).zip(places);
                (*ids, *sightings) = rest.filter(|(_, place)| place.is_none()).map(|(seen, _)| seen).unzip();
            }
            if found == 0 {
                break;
            }
        }
    }
    verdicts
}

fn bake(draw: &Draw, pose: &Pose, world: &[DMat4]) -> Result<Rc<Mesh>, Reason> {
    let (mut mesh, mut index) = (draw.meshes()?.1[0].clone(), 0);
    for (slot, motion, inputs) in &pose.0 {
        let matrix = match motion {
            Motion::Normal => DMat4::from_mat3(DMat3::from_mat4(world[0]).inverse().transpose()),
            _ => world[index],
        };
        // One attribute cannot be in two places.
        let searched = if pose.is_modelview() { 0 } else { inputs.len() };
        if !world[index..][..searched].iter().all(|other| other.abs_diff_eq(matrix, 1e-3)) || !matrix.is_finite() {
            return Err("draws whose matrices disagree");
        }
        index += searched;
        let values = Vec::from_iter(
            operands(draw, &mesh, *slot, *motion)?.iter().map(|value| (matrix * value.as_dvec4()).as_vec4()),
        );
        let has_four = *motion == Motion::Homogeneous && values.iter().any(|value| value.w != 1.0);
        mesh = mesh.with_values(*slot, if has_four { 4 } else { 3 }, &values);
    }
    Ok(mesh)
}

/// The draw with its mesh baked, under the camera's matrices.
fn baked(
    draw: &Draw,
    reflection: &Reflection,
    still: &Still,
    meshes: &mut FxHashMap<u64, Result<Rc<Mesh>, Reason>>,
) -> Result<Draw, Reason> {
    let pose = reflection.pose.as_ref().map_err(|reason| *reason)?;
    let slots = Vec::from_iter(pose.0.iter().map(|(slot, motion, _)| (slot, motion)));
    let mesh = meshes.entry(digest((still.ids[1], slots))).or_insert_with(|| bake(draw, pose, &still.world)).clone()?;
    let mut baked = draw.clone();
    baked.share(mesh.mode, vec![mesh]);
    baked.facts.iter_mut().for_each(|facts| facts.placement = None);
    // A matrix that moves both positions and directions is written last with its translation.
    for ((.., input), camera) in Vec::from_iter(movers(pose).zip(&still.camera)).into_iter().rev() {
        let camera = camera.as_mat4();
        let (small, large) = (Mat3::from_mat4(camera).to_cols_array(), camera.to_cols_array());
        input.write(&mut baked, if input.columns == 3 { &small } else { &large });
    }
    Ok(baked)
}

fn pretransform(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let (mut reflections, mut meshes) = (Reflections::default(), FxHashMap::default());
    let verdicts = find_still(frames, &mut reflections);
    let instance_follows = pass_context.has(&instance::ENTRY);
    for (index, run) in
        frames.iter_mut().enumerate().flat_map(|(index, frame)| frame.runs.iter_mut().map(move |run| (index, run)))
    {
        run.stretches(|draws| {
            let mut copies = FxHashMap::<u64, u32>::default();
            draws
                .iter()
                .filter_map(|draw| draw.meshes().ok())
                .for_each(|(_, meshes)| *copies.entry(meshes[0].digest).or_default() += 1);
            let mut prepare = |draw: &Draw| {
                let (still, mesh) = (
                    verdicts[&(index, draw.origin, draw.nth)].as_ref().map_err(|reason| *reason)?,
                    &draw.meshes()?.1[0],
                );
                if instance_follows && copies[&mesh.digest] > 1 && mesh.vertex_count() > MOST_COPIED_VERTICES {
                    return Err("large meshes that repeat, which are left to instance");
                }
                let baked = baked(draw, &*reflections.of(draw)?, still, &mut meshes)?;
                Ok((digest((still.ids[0], baked.state_digest(), merge::kind(&baked))), baked))
            };
            let keys = draws.iter().map(|draw| outcome.unless_left(prepare(draw))).collect();
            for same in gather(std::mem::take(draws), keys) {
                // Draws that have one matrix already are for `merge` to join.
                let gains = same.iter().any(|(draw, _)| draw.state_digest() != same[0].0.state_digest());
                let mut joined = Vec::new();
                for (draw, baked) in same {
                    if baked.is_some() {
                        outcome.tally(if gains { Ok("draws baked") } else { Err("still draws with no other to join") });
                    }
                    joined.push(baked.filter(|_| gains).unwrap_or(draw));
                }
                joined.dedup_by(|next, last| gains && merge::absorb(last, next).is_ok());
                draws.append(&mut joined);
            }
        });
    }
}
