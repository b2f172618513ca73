//! Reads from a draw what the search for rigid groups needs: its mesh, and the matrices that put that in place.

use super::rigid::{Moving, Sighting};
use crate::glsl::{Input, Motion, Pose, Reflection, Reflections};
use crate::ir::frame::Draw;
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::ir::state::{CURRENT_VALUE, floats, slot_key};
use glam::{DVec4, Mat3, Mat4, Vec4};
use glapi::Slot;
use glstate::digest::digest;
use rustc_hash::FxHashMap;

/// The matrices that are searched. Those of normals follow from the modelview.
pub fn movers(pose: &Pose) -> impl Iterator<Item = (Slot, Motion, &Input)> {
    let all = pose.0.iter().flat_map(|(slot, motion, inputs)| inputs.iter().map(|input| (*slot, *motion, input)));
    all.take(if pose.is_modelview() { 1 } else { usize::MAX })
}

/// An attribute as its matrix multiplies it, from the mesh or else from the current value.
pub fn operands(draw: &Draw, mesh: &Mesh, slot: Slot, motion: Motion) -> Result<Vec<Vec4>, Reason> {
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

/// Remembers what it has worked out about programs and meshes.
#[derive(Default)]
pub struct Sightings {
    pub reflections: Reflections,
    corners: Corners,
}

impl Sightings {
    /// With a digest of its matrices' names. Programs that agree in those are taken to have the same camera.
    pub fn of(&mut self, draw: &Draw) -> Result<(u64, Sighting), Reason> {
        let reflection = self.reflections.of(draw)?;
        let names = reflection.pose.iter().flat_map(movers).map(|(_, motion, input)| (motion, &input.name));
        Ok((digest(Vec::from_iter(names)), sighting(draw, &reflection, &mut self.corners)?))
    }
}
