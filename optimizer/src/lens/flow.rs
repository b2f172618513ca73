//! Follows the scene and the HUD from image to image, to find the post-processing that can be scaled with the scene.

use super::scene::ScenePass;
use super::targets::{LikeWindow, area, images, is_in_perspective};
use crate::ir::access::Access;
use crate::ir::frame::{Draw, Frame};
use crate::split::Place;
use glapi::Class;
use glstate::ObjectId;
use reel::marks::Role;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// A draw that shows an image over less of the window is a sprite.
const LEAST_FILTER_AREA: f32 = 0.25;

/// What each draw and operation reads and writes, in order. An operation has no draw.
fn accesses(frame: &Frame) -> impl Iterator<Item = (Option<(Place, &Draw)>, &Access)> {
    frame.runs.iter().enumerate().flat_map(|(index, run)| {
        let draws = run.steps.iter().enumerate().filter_map(move |(at, step)| {
            let draw = step.draw()?;
            Some((Some(((index, at), draw)), draw.access.as_deref()?))
        });
        draws.chain(run.operations.iter().map(|operation| (None, &operation.access)))
    })
}

fn reads_any(access: &Access, objects: &FxHashSet<ObjectId>) -> bool {
    access.reads.iter().any(|read| objects.contains(&read.object))
}

/// The flat draws that spread what this frame has drawn over a target of the window's size.
pub fn filters(frame: &Frame, like_window: &LikeWindow) -> BTreeSet<Place> {
    let (mut drawn, mut filters) = (FxHashSet::default(), BTreeSet::new());
    for (draw, access) in accesses(frame) {
        let reads_drawn = reads_any(access, &drawn);
        if let Some((place, draw)) = draw.filter(|(_, draw)| reads_drawn && like_window.has(draw))
            && !is_in_perspective(draw)
            && area(draw) >= LEAST_FILTER_AREA
        {
            filters.insert(place);
        }
        if reads_drawn || draw.is_some() {
            drawn.extend(&access.writes);
        }
    }
    filters
}

/// Gives a role to each of `filters` that is outside the scene and works on that. It can be scaled as long as no HUD has
/// got into what it reads or draws to. Without a shader it only copies, as scaling up would.
pub fn classify(frame: &Frame, filters: &BTreeSet<Place>, may_scale: bool, roles: &mut BTreeMap<Place, Role>) {
    let (mut with_scene, mut with_hud) = (FxHashSet::default(), FxHashSet::default());
    for (draw, access) in accesses(frame) {
        let (mut has_scene, mut has_hud) = (reads_any(access, &with_scene), reads_any(access, &with_hud));
        if let Some((place, draw)) = draw
            && let Some(role) = roles.get_mut(&place)
        {
            if role.is_in_scene() {
                (has_scene, has_hud) = (true, false);
                access.writes.iter().for_each(|object| _ = with_hud.remove(object));
            } else if filters.contains(&place) && (has_scene || has_hud) {
                let reads = |object: ObjectId| access.reads.iter().any(|read| read.object == object);
                let is_free = images(draw).all(|image| !with_hud.contains(&image.object) && !reads(image.object));
                let scales = may_scale && is_free && !has_hud && draw.program.is_some();
                *role = if scales { Role::Filter } else { Role::Composite };
            } else {
                has_hud |= *role == Role::Hud;
            }
        }
        with_scene.extend(access.writes.iter().filter(|_| has_scene));
        with_hud.extend(access.writes.iter().filter(|_| has_hud));
    }
}

/// Notes which passes reach the window at full size, and not only by way of a later pass.
pub fn mark_shown(frame: &Frame, roles: &BTreeMap<Place, Role>, passes: &mut [ScenePass]) {
    let mut sources = FxHashMap::<ObjectId, BTreeSet<usize>>::default();
    for (draw, access) in accesses(frame) {
        match draw.map(|(place, _)| (place, roles[&place])) {
            Some((_, Role::Offscreen)) => {}
            Some((place, role)) if role.is_in_scene() => {
                let pass = passes.partition_point(|pass| pass.last < place);
                access.writes.iter().for_each(|&object| _ = sources.insert(object, BTreeSet::from([pass])));
            }
            _ => {
                let read = access.reads.iter().filter_map(|read| sources.get(&read.object));
                let read = Vec::from_iter(read.flatten().copied());
                access.writes.iter().for_each(|&object| sources.entry(object).or_default().extend(&read));
            }
        }
    }
    let windows = sources.iter().filter(|(object, _)| object.class == Class::Framebuffer);
    let shown = BTreeSet::from_iter(windows.flat_map(|(_, passes)| passes));
    for (number, pass) in passes.iter_mut().enumerate() {
        pass.is_shown = shown.is_empty() || shown.contains(&number);
    }
}
