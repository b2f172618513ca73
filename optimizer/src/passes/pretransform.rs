//! Bakes the objects that stand still into the world, so that they share the camera's matrices, and joins them.
//! Shaders stay as they are. Objects that move against each other elsewhere in the play are not joined.

use super::order::gather;
use super::pass::{Pass, PassContext};
use super::rigid::{Sighting, World};
use super::sighting::{Sightings, movers, operands};
use super::{instance, merge};
use crate::glsl::{Motion, Pose, Reflection};
use crate::ir::frame::{Draw, Frame};
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::ir::track::{Track, rigid_groups};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glam::{DMat3, DMat4, Mat3};
use glstate::digest::digest;
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::take;
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PLACE.and(Wants::PREMISES), run: pretransform };

pub const ENTRY: Entry = Entry {
    name: "pretransform",
    about: "bake objects that stand still into world space, and join them",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "pretransform",
        order: 90,
        eases: Side::Calls,
        needs: &["opaque"],
        section: Section::Keeps,
        findings: Findings::Materials("draws are of objects that keep their places among each other"),
        title: "Bake still objects together",
        remedy: "Transform them into one space while loading, and draw those of one material at once.",
        also_costs: None,
    }],
};

/// The scenery is one world. The HUD and the like are others, each with a camera of its own.
const WORLDS: usize = 3;
/// Baking stores each copy of a mesh. Where `instance` follows, it gets the repeated meshes that are larger.
const MOST_COPIED_VERTICES: usize = 64;

/// A draw, by its frame's place in the window and its origin.
type DrawId = (usize, usize, u32);

struct Object {
    id: DrawId,
    track: Track,
}

/// A draw's place, with the camera of its frame.
struct Still {
    /// Stand for the objects that it may be joined with, and for its place in the world.
    group: u64,
    place: u64,
    world: Vec<DMat4>,
    camera: Vec<DMat4>,
}

/// A draw that was found in a world, and its place there.
type Placed = (Object, usize);

/// The rigid group of each, among those that move alike throughout the play. `None` if nothing moves with it.
fn groups_over_play(world: &World, placed: &[Placed]) -> Vec<Option<usize>> {
    let groups = rigid_groups(&Vec::from_iter(placed.iter().map(|(object, _)| &object.track)));
    let (mut first_places, mut has_several) = (FxHashMap::default(), FxHashSet::default());
    for ((_, place), &group) in placed.iter().zip(&groups) {
        let matrices = &world.places[*place].world;
        if *first_places.entry(group).or_insert(matrices) != matrices {
            has_several.insert(group);
        }
    }
    groups
        .into_iter()
        .map(|group| Some(group).filter(|_| first_places.len() == 1 || has_several.contains(&group)))
        .collect()
}

fn find_still(frames: &[Frame], reader: &mut Sightings) -> FxHashMap<DrawId, Result<Still, Reason>> {
    let mut verdicts = FxHashMap::default();
    let mut kinds = FxHashMap::<u64, Vec<(Vec<Object>, Vec<Sighting>)>>::default();
    for (index, frame) in frames.iter().enumerate() {
        for (_, draw) in frame.draws() {
            let id = (index, draw.origin, draw.nth);
            let seen = reader.of(draw).and_then(|(kind, sighting)| {
                let (objects, sightings) = &mut kinds
                    .entry(kind)
                    .or_insert_with(|| frames.iter().map(|_| Default::default()).collect())[index];
                objects.push(Object { id, track: draw.facts()?.track.clone() });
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
        let (mut objects, mut sightings): (Vec<_>, Vec<_>) = seen.into_iter().unzip();
        for round in 0..WORLDS {
            let (world, mut placed) = (World::of(&sightings), Vec::<Placed>::new());
            for (((_, places), objects), sightings) in world.frames.iter().zip(&mut objects).zip(&mut sightings) {
                for ((object, sighting), place) in take(objects).into_iter().zip(take(sightings)).zip(places) {
                    match place {
                        Some(place) => placed.push((object, *place)),
                        None => {
                            objects.push(object);
                            sightings.push(sighting);
                        }
                    }
                }
            }
            if placed.is_empty() {
                break;
            }
            for (Object { id, .. }, _) in placed.extract_if(.., |(object, _)| object.track.is_lost()) {
                verdicts.insert(id, Err("draws of a mesh whose copies come and go, and some move in other frames"));
            }
            for ((Object { id, .. }, place), group) in placed.iter().zip(groups_over_play(&world, &placed)) {
                let still = group.map(|group| Still {
                    group: digest((kind, round, group)),
                    place: digest((kind, round, place)),
                    world: world.places[*place].world.clone(),
                    camera: world.frames[id.0].0.clone(),
                });
                verdicts.insert(*id, still.ok_or("draws that stand still here, and move in other frames"));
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
    let mesh = meshes.entry(digest((still.place, slots))).or_insert_with(|| bake(draw, pose, &still.world)).clone()?;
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
    let (mut reader, mut meshes) = (Sightings::default(), FxHashMap::default());
    let verdicts = find_still(frames, &mut reader);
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
                let baked = baked(draw, &*reader.reflections.of(draw)?, still, &mut meshes)?;
                Ok((digest((still.group, baked.state_digest(), merge::kind(&baked))), baked))
            };
            let keys = draws.iter().map(|draw| outcome.unless_left(prepare(draw))).collect();
            for same in gather(take(draws), keys) {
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
