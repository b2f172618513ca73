//! Finds the HUD of a frame that has no perspective to tell it by: the last draws to a target, as far back as their
//! materials cover little.

use super::targets::{area, framebuffer};
use crate::ir::frame::Draw;
use crate::split::Place;
use glapi::Class;
use glstate::digest::digest;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Of all that has been drawn by its end, a HUD is at most this part. Its last material may have as much of the window.
const MOST_AREA: f32 = 0.25;
/// A material of the scene has less than this part of its area among the last draws.
const LEAST_SHARE: f32 = 0.25;

fn material(draw: &Draw) -> u64 {
    let reads = draw.access.iter().flat_map(|access| &access.reads).map(|read| read.object);
    let textures = Vec::from_iter(reads.filter(|object| object.class == Class::Texture));
    let facts = draw.facts().ok();
    let projection =
        facts.and_then(|facts| facts.matrices.as_ref()).map(|matrices| matrices.projection.to_cols_array());
    let setup = facts.map(|facts| (facts.setup.blend, facts.setup.depth_func));
    digest((draw.state.selectors.program, textures, setup, projection.map(|floats| floats.map(f32::to_bits))))
}

/// `draws` are those to targets of the window's size, of which `filters` are neither scene nor HUD.
pub fn flat_hud(draws: &[(Place, &Draw)], filters: &BTreeSet<Place>) -> BTreeSet<Place> {
    let tests_depth = |draw: &Draw| draw.facts().is_ok_and(|facts| facts.setup.depth_func.is_some());
    // For each target: its draws with their materials, and the area of all draws up to its last.
    let (mut targets, mut areas, mut total) = (FxHashMap::<u32, (Vec<_>, f32)>::default(), FxHashMap::default(), 0.0);
    let mut first_material = None;
    for &(place, draw) in draws {
        total += area(draw);
        if !filters.contains(&place) {
            let (material, (own, so_far)) = (material(draw), targets.entry(framebuffer(&draw.state)).or_default());
            *areas.entry(material).or_insert(0.0) += area(draw);
            first_material.get_or_insert(material);
            own.push((place, draw, material));
            *so_far = total;
        }
    }
    let mut hud = BTreeSet::new();
    for (own, so_far) in targets.values() {
        // For each material, its area among the draws that have been passed.
        let (mut passed, mut sum, mut start) = (FxHashMap::<u64, f32>::default(), 0.0, own.len());
        for (index, &(_, draw, material)) in own.iter().enumerate().rev() {
            sum += if passed.contains_key(&material) { 0.0 } else { areas[&material] };
            *passed.entry(material).or_default() += area(draw);
            let is_light = sum <= MOST_AREA * if passed.len() == 1 { so_far.max(1.0) } else { *so_far };
            // An orthographic scene tests depth where its HUD does not, and may lie on the depths of earlier draws.
            let goes_with_last = own.last().is_some_and(|(_, last, _)| tests_depth(last) == tests_depth(draw));
            let ties = draw.facts().is_ok_and(|facts| facts.setup.writes_depth && facts.ties);
            if !is_light || !goes_with_last || ties || first_material == Some(material) {
                break;
            }
            if passed[&material] >= LEAST_SHARE * areas[&material] {
                start = index;
            }
        }
        hud.extend(own[start..].iter().map(|(place, ..)| place));
    }
    hud
}
