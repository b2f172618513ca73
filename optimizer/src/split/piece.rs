//! Tells workers where a draw lands and what it is made of.

use super::plan::weight;
use crate::ir::facts::DrawFacts;
use crate::ir::frame::{Draw, Geometry};
use crate::ir::mesh::Mesh;
use glam::{Mat4, Vec3};
use glapi::{Slot, f, gl};
use glstate::digest::digest;
use reel::marks::{Piece, Triangles};
use reel::{Bytes, Calls, Rectangle};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Drawing fewer triangles whole costs less than binning them.
pub const FEWEST_TO_BIN: usize = 48;

/// The positions and corners of the geometry that has been met.
pub type Shapes = FxHashMap<u64, Option<[Bytes; 2]>>;

pub fn bounds(facts: &DrawFacts) -> Rectangle {
    if facts.footprint.is_empty() {
        return Rectangle::default();
    }
    let (covered, view) = (facts.footprint.rectangle(facts.setup.viewport), facts.setup.viewport);
    // Wide lines and points reach beyond the viewport.
    let open = |edge: i32, limit: i32, beyond: i32| if edge == limit { beyond } else { edge };
    Rectangle {
        left: open(covered.left, view.left, i32::MIN),
        bottom: open(covered.bottom, view.bottom, i32::MIN),
        right: open(covered.right, view.right, i32::MAX),
        top: open(covered.top, view.top, i32::MAX),
    }
}

/// The attribute that has the positions, and the matrix that takes them to clip space.
pub fn placement(facts: &DrawFacts, mesh: &Mesh) -> Option<(Slot, Mat4)> {
    let fixed = facts.matrices.as_ref().filter(|_| facts.fixed.is_some());
    let slot = if mesh.layout.slots() & Slot::GENERIC0.bit() != 0 { Slot::GENERIC0 } else { Slot::VERTEX };
    fixed.map(|matrices| (slot, matrices.projection * matrices.modelview)).or(facts.placement)
}

fn shape(meshes: &[Rc<Mesh>], slot: Slot) -> Option<[Bytes; 2]> {
    let (mut positions, mut corners) = (Vec::new(), Vec::new());
    for mesh in meshes {
        let first = (positions.len() / size_of::<[f32; 4]>()) as u32;
        positions.extend(mesh.values(slot)?.iter().flat_map(|position| position.to_array()).flat_map(f32::to_le_bytes));
        corners.extend(mesh.list(gl::TRIANGLES).into_iter().flat_map(|index| (first + index).to_le_bytes()));
    }
    Some([positions.into(), corners.into()])
}

/// `calls` make the draw. With `shapes`, its triangles can be binned.
fn triangles(draw: &Draw, facts: &DrawFacts, calls: &Calls, shapes: Option<&mut Shapes>) -> Option<Triangles> {
    let Geometry::Shared { mode: gl::TRIANGLES, meshes } = &draw.geometry else { return None };
    let (corners, start, is_indexed) = match calls.iter().map(|call| (call.func, call.words)).next_back()? {
        (f::glDrawArrays, &[_, first, count]) => (count, first, false),
        (f::glDrawElements, &[_, count, _, offset]) => (count, offset, true),
        _ => return None,
    };
    let is_worth_it = corners as usize >= 3 * FEWEST_TO_BIN && facts.setup.fills_polygons;
    let binned = shapes.filter(|_| is_worth_it).and_then(|shapes| {
        let (slot, matrix) = placement(facts, &meshes[0]).filter(|(_, matrix)| matrix.is_finite())?;
        let id = meshes.iter().fold(slot.index() as u64, |id, mesh| digest((id, mesh.digest)));
        let [x, y, width, height] = facts.setup.viewport.to_gl().map(|number| number as f32);
        let half = Vec3::new(width / 2.0, height / 2.0, 1.0);
        let viewport = Mat4::from_translation(Vec3::new(x + half.x, y + half.y, 0.0)) * Mat4::from_scale(half);
        Some(((viewport * matrix).to_cols_array(), shapes.entry(id).or_insert_with(|| shape(meshes, slot)).clone()?))
    });
    let (to_window, shape) = binned.unzip();
    let (count, [positions, corners]) = ((corners / 3) as u32, shape.unwrap_or_default());
    Some(Triangles { count, start, is_indexed, to_window, positions, corners })
}

pub fn piece(draw: &Draw, facts: &DrawFacts, calls: &Calls, shapes: Option<&mut Shapes>) -> Piece {
    Piece {
        pass: None,
        bounds: bounds(facts),
        weight: weight(draw),
        is_dealt: false,
        triangles: triangles(draw, facts, calls, shapes),
    }
}
