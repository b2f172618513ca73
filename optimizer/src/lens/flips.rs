//! Finds the passes whose target reaches the window upside down, as a canvas with its origin at the top does. A flip
//! shows in a blit's corners, or in texture coordinates that run against the positions. One in a shader does not.

use super::barriers;
use super::scene::ScenePass;
use crate::ir::access::Access;
use crate::ir::frame::{Draw, Frame};
use crate::split::{Place, placement};
use glapi::{Class, f};
use glstate::ObjectId;
use reel::Call;
use reel::marks::Role;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

fn draw_flips(draw: &Draw) -> Option<bool> {
    let (_, [mesh]) = draw.meshes().ok()? else { return None };
    let (slot, matrix) = placement(draw.facts().ok()?, mesh)?;
    let heights = Vec::from_iter(mesh.values(slot)?.into_iter().map(|position| (matrix * position).y));
    let mean = heights.iter().sum::<f32>() / heights.len() as f32;
    let pairs = mesh
        .layout
        .0
        .iter()
        .filter(|other| other.slot != slot && (other.size == 2 || other.slot.texture_unit().is_some()));
    let trends = pairs.filter_map(|attribute| mesh.values(attribute.slot)).map(|coordinates| {
        heights.iter().zip(coordinates).map(|(height, coordinate)| (height - mean) * coordinate.y).sum::<f32>()
    });
    trends.into_iter().find(|trend| trend.abs() > 1e-3).map(|trend| trend < 0.0)
}

fn blit_flips(call: Call) -> bool {
    let descends = |from, to| call.named_u32(from).map(|y| y as i32) > call.named_u32(to).map(|y| y as i32);
    descends("srcY0", "srcY1") != descends("dstY0", "dstY1")
}

/// For each image that reaches the window, whether it does so upside down.
#[derive(Default)]
struct Flipped(FxHashMap<ObjectId, bool>);

impl Flipped {
    fn of_target(&self, access: &Access) -> Option<bool> {
        let of =
            |object: &ObjectId| self.0.get(object).copied().or((object.class == Class::Framebuffer).then_some(false));
        access.writes.iter().find_map(of)
    }

    fn follow_back(&mut self, access: &Access, flips: bool) {
        if let Some(is_flipped) = self.of_target(access) {
            self.0.extend(access.reads.iter().map(|read| (read.object, is_flipped != flips)));
        }
    }
}

pub fn mark_flipped(frame: &Frame, roles: &BTreeMap<Place, Role>, passes: &mut [ScenePass]) {
    let (mut flipped, mut passes) = (Flipped::default(), passes.iter_mut().rev().peekable());
    let is_blit = |func: glapi::Func| matches!(func.canonical, f::glBlitFramebuffer | f::glBlitNamedFramebuffer);
    for (index, run) in frame.runs.iter().enumerate().rev() {
        let mut blits = Vec::from_iter(barriers::calls(run).filter(|call| is_blit(call.func)));
        for operation in run.operations.iter().rev() {
            flipped.follow_back(&operation.access, is_blit(operation.func) && blits.pop().is_some_and(blit_flips));
        }
        for (at, draw) in run.steps.iter().enumerate().rev().filter_map(|(at, step)| Some((at, step.draw()?))) {
            let Some(access) = &draw.access else { continue };
            if let Some(pass) = passes.next_if(|pass| pass.last == (index, at)) {
                pass.is_flipped = flipped.of_target(access) == Some(true);
            }
            if matches!(roles[&(index, at)], Role::Filter | Role::Composite) {
                flipped.follow_back(access, draw_flips(draw) == Some(true));
            }
        }
    }
}
