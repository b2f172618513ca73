//! Tells the scene from its post-processing and from the HUD, and cuts it into passes.

use super::hud::flat_hud;
use super::targets::{LikeWindow, framebuffer, is_in_perspective, pixels};
use super::{barriers, flips, flow};
use crate::ir::frame::{Draw, Frame, Run};
use crate::ir::reason::Reason;
use crate::split::{Place, hazards};
use glstate::live::Setup;
use reel::marks::{Hud, Role};
use std::collections::{BTreeMap, BTreeSet};

/// Draws of the scene that go to one target, which nothing reads between them.
pub struct ScenePass {
    pub first: Place,
    pub last: Place,
    /// The run whose barrier clears the target for it.
    pub cleared_by: Option<usize>,
    pub framebuffer: u32,
    /// Its pixels reach the window, and not only a later pass.
    pub is_shown: bool,
    /// They get there upside down.
    pub is_flipped: bool,
}

pub struct Layers {
    pub roles: BTreeMap<Place, Role>,
    pub passes: Vec<ScenePass>,
}

fn draws(frame: &Frame) -> impl Iterator<Item = (Place, &Draw)> {
    let runs = frame.runs.iter().enumerate();
    runs.flat_map(|(run, each)| {
        each.steps.iter().enumerate().filter_map(move |(at, step)| Some(((run, at), step.draw()?)))
    })
}

pub fn may_write_depth(draw: &Draw) -> bool {
    draw.facts().map_or(true, |facts| facts.setup.writes_depth)
}

/// As a sky is that comes after the scene.
fn is_at_far_plane(draw: &Draw) -> bool {
    draw.facts().is_ok_and(|facts| !facts.footprint.is_empty() && facts.footprint.bounds[0].z > 1.0 - 1e-6)
}

fn is_plainly_scene(draw: &Draw, like_window: &LikeWindow) -> bool {
    let is_large = |setup: &Setup| 4.0 * pixels(setup.viewport) >= pixels(setup.window.into());
    like_window.has(draw) && is_in_perspective(draw) && draw.facts().is_ok_and(|facts| is_large(&facts.setup))
}

/// Whether most of its colour comes from flat draws at the window's size, as in a 2D or an orthographic scene.
fn is_flat(all: &[(Place, &Draw)], like_window: &LikeWindow) -> bool {
    let coloured =
        all.iter().map(|(_, draw)| draw).filter(|draw| draw.facts().is_ok_and(|facts| facts.setup.has_color));
    let flat = coloured.clone().filter(|draw| !is_in_perspective(draw) && like_window.has(draw)).count();
    let unknown = all.iter().filter(|(_, draw)| draw.facts().is_err()).count();
    flat > coloured.filter(|draw| is_in_perspective(draw)).count() + unknown
}

/// The draws that have to be in the scene. Others join it by lying among them.
fn core(all: &[(Place, &Draw)], like_window: &LikeWindow, filters: &BTreeSet<Place>, hud: Hud) -> BTreeSet<Place> {
    let those = |test: &dyn Fn(&Draw) -> bool| Vec::from_iter(all.iter().copied().filter(|(_, draw)| test(draw)));
    let mut scene = those(&|draw| is_plainly_scene(draw, like_window));
    if scene.is_empty() && (hud != Hud::Auto || is_flat(all, like_window)) {
        scene = those(&|draw| like_window.has(draw));
        let flat_hud = if hud == Hud::Auto { flat_hud(&scene, filters) } else { BTreeSet::new() };
        scene.retain(|(place, _)| !filters.contains(place) && !flat_hud.contains(place));
    }
    if let Hud::Last(count) = hud {
        let to_window = those(&|draw| framebuffer(&draw.state) == 0);
        scene.retain(|(_, draw)| framebuffer(&draw.state) != 0);
        scene.extend(&to_window[..to_window.len().saturating_sub(count)]);
    }
    scene.into_iter().map(|(place, _)| place).collect()
}

/// Whether the barrier needs what has been drawn to a framebuffer to be in it.
fn parts(run: &Run, framebuffer: u32) -> bool {
    hazards::reads_any_target(run) || framebuffer != 0 && barriers::changes_attachments(run)
}

/// The scene passes, each as the first and last of `all`.
fn spans(runs: &[Run], all: &[(Place, &Draw)], is_scene: impl Fn(Place) -> bool) -> Vec<(usize, usize)> {
    let target = |index: usize| framebuffer(&all[index].1.state);
    // What is drawn elsewhere may read a texture, but not the window.
    let is_parted = |from: usize, to: usize| {
        runs[all[from].0.0..all[to].0.0].iter().any(|run| parts(run, target(to)))
            || (from..=to).any(|index| target(index) != target(to) && (target(to) != 0 || index == from))
    };
    let mut spans = Vec::<(usize, usize)>::new();
    for index in (0..all.len()).filter(|&index| is_scene(all[index].0)) {
        match spans.last_mut() {
            Some((_, last)) if !is_parted(*last, index) => *last = index,
            last => {
                let joins = |&before: &usize| {
                    !is_parted(before, before + 1)
                        && !runs[all[before].0.0..all[before + 1].0.0].iter().any(|run| barriers::cleared(run) != 0)
                };
                let first = (last.map_or(0, |(_, last)| *last + 1)..index).rev().take_while(joins).last();
                spans.push((first.unwrap_or(index), index));
            }
        }
    }
    spans
}

/// Gives the draws of a pass their roles, unless they are in the scene already.
fn admit(span: &[(Place, &Draw)], roles: &mut BTreeMap<Place, Role>) {
    let target = span.last().map(|(_, draw)| framebuffer(&draw.state));
    let mut awaits_depth = span.iter().any(|(_, draw)| draw.facts().is_ok_and(|facts| facts.setup.writes_depth));
    let has_perspective = span.iter().any(|(_, draw)| is_in_perspective(draw));
    for (place, draw) in span.iter().filter(|(_, draw)| Some(framebuffer(&draw.state)) == target) {
        awaits_depth &= !may_write_depth(draw);
        roles.entry(*place).and_modify(|role| match role {
            _ if role.is_in_scene() => {}
            _ if has_perspective && (awaits_depth || is_at_far_plane(draw)) => *role = Role::Backdrop,
            _ if is_in_perspective(draw) => *role = Role::Scene,
            _ => *role = Role::Flat,
        });
    }
}

fn scene_pass(runs: &[Run], all: &[(Place, &Draw)], (first, last): (usize, usize)) -> ScenePass {
    let (target, since) = (framebuffer(&all[last].1.state), first.checked_sub(1).map_or(0, |before| all[before].0.0));
    let before = (since..all[first].0.0).rev().take_while(|&run| !parts(&runs[run], target));
    let clears = |&run: &usize| barriers::cleared(&runs[run]) != 0 && framebuffer(&runs[run].end) == target;
    let cleared_by = before.filter(clears).last();
    ScenePass {
        first: all[first].0,
        last: all[last].0,
        cleared_by,
        framebuffer: target,
        is_shown: true,
        is_flipped: false,
    }
}

/// With `scales_filters`, the scene's post-processing makes passes too.
pub fn layers(frame: &Frame, hud: Hud, scales_filters: bool) -> Layers {
    let all = Vec::from_iter(draws(frame));
    let like_window = LikeWindow::of(&all);
    let outside = |draw: &Draw| match draw.facts() {
        _ if !like_window.has(draw) => Role::Offscreen,
        Ok(facts) if facts.footprint.fills_view() && facts.setup.blend.is_none() => Role::Composite,
        _ => Role::Hud,
    };
    let mut roles = BTreeMap::from_iter(all.iter().map(|(place, draw)| (*place, outside(draw))));
    let mut filters = flow::filters(frame, &like_window);
    let core = core(&all, &like_window, &filters, hud);
    for (first, last) in spans(&frame.runs, &all, |place| core.contains(&place)) {
        admit(&all[first..=last], &mut roles);
    }
    if hud != Hud::Auto {
        all.iter().filter(|(_, draw)| framebuffer(&draw.state) == 0).for_each(|(place, _)| _ = filters.remove(place));
    }
    flow::classify(frame, &filters, scales_filters, &mut roles);
    let mut passes = Vec::new();
    for span @ (first, last) in spans(&frame.runs, &all, |place| roles[&place].is_in_scene()) {
        admit(&all[first..=last], &mut roles);
        passes.push(scene_pass(&frame.runs, &all, span));
    }
    flow::mark_shown(frame, &roles, &mut passes);
    flips::mark_flipped(frame, &roles, &mut passes);
    Layers { roles, passes }
}

/// Why a frame has no scene pass.
pub fn why_no_scene(frame: &Frame, hud: Hud) -> Reason {
    let all = Vec::from_iter(draws(frame).map(|(_, draw)| draw));
    let (known, unknown): (Vec<&Draw>, Vec<_>) = all.iter().copied().partition(|draw| draw.facts().is_ok());
    match hud {
        _ if all.is_empty() => "frames with no draws that can be changed",
        _ if unknown.len() >= known.len() => "frames whose draws could not be examined",
        _ if known.iter().any(|draw| is_in_perspective(draw)) => {
            "frames whose draws in perspective go to a small viewport, or to a target of another size than the window"
        }
        Hud::Auto => "frames whose scene is drawn at another size than the window's",
        Hud::Last(_) => "frames with no more draws at the window's size than the option hud names",
    }
}
