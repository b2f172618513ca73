//! Tells the 3D scene from the HUD, and the targets that follow the window's size from those that do not.

use super::barriers;
use crate::ir::frame::{Draw, Frame, Run};
use crate::ir::reason::Reason;
use crate::split::{Place, hazards};
use glapi::state::Key;
use glapi::{f, gl};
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
}

pub struct Layers {
    pub roles: BTreeMap<Place, Role>,
    pub passes: Vec<ScenePass>,
}

pub fn framebuffer(state: &crate::ir::state::State) -> u32 {
    state.settings.get(Key::new(f::glBindFramebuffer, gl::DRAW_FRAMEBUFFER, 0)).map_or(0, |bind| bind.call().u32(1))
}

fn draws(frame: &Frame) -> impl Iterator<Item = (Place, &Draw)> {
    let runs = frame.runs.iter().enumerate();
    runs.flat_map(|(run, each)| {
        each.steps.iter().enumerate().filter_map(move |(at, step)| Some(((run, at), step.draw()?)))
    })
}

fn has_window_size(setup: &Setup) -> bool {
    setup.viewport == setup.window.into()
}

/// The framebuffer objects that get colour at the window's size.
struct LikeWindow(BTreeSet<u32>);

impl LikeWindow {
    fn of(all: &[(Place, &Draw)]) -> LikeWindow {
        let counts =
            |draw: &Draw| draw.facts().is_ok_and(|facts| facts.setup.has_color && has_window_size(&facts.setup));
        LikeWindow(all.iter().filter(|(_, draw)| counts(draw)).map(|(_, draw)| framebuffer(&draw.state)).collect())
    }

    /// Whether the draw's target follows the window's size. A depth pre-pass does, with the colour that comes after it.
    fn has(&self, draw: &Draw) -> bool {
        let target = framebuffer(&draw.state);
        target == 0 || self.0.contains(&target) && draw.facts().is_ok_and(|facts| has_window_size(&facts.setup))
    }
}

pub fn may_write_depth(draw: &Draw) -> bool {
    draw.facts().map_or(true, |facts| facts.setup.writes_depth)
}

/// A draw that nothing is known of is taken to be, unless it is known not to test depth.
fn is_in_perspective(draw: &Draw) -> bool {
    let is_flat = |[near, far]: [f32; 2]| (near - 1.0).abs().max((far - 1.0).abs()) < 1e-3;
    draw.facts()
        .map_or(true, |facts| facts.footprint.reach.map_or(facts.setup.depth_func.is_some(), |reach| !is_flat(reach)))
}

/// As a sky is that comes after the scene.
fn is_at_far_plane(draw: &Draw) -> bool {
    draw.facts().is_ok_and(|facts| !facts.footprint.is_empty() && facts.footprint.bounds[0].z > 1.0 - 1e-6)
}

fn is_plainly_scene(draw: &Draw, like_window: &LikeWindow) -> bool {
    let area = |part: reel::Rectangle| i64::from(part.width()) * i64::from(part.height());
    let is_large = |setup: &Setup| 4 * area(setup.viewport) >= area(setup.window.into());
    like_window.has(draw) && is_in_perspective(draw) && draw.facts().is_ok_and(|facts| is_large(&facts.setup))
}

/// Whether the barrier needs what has been drawn to a framebuffer to be in it.
fn parts(run: &Run, framebuffer: u32) -> bool {
    hazards::reads_any_target(run) || framebuffer != 0 && barriers::changes_attachments(run)
}

/// The scene passes, each as the first and last of `all`.
fn spans(runs: &[Run], all: &[(Place, &Draw)], like_window: &LikeWindow, hud: Hud) -> Vec<(usize, usize)> {
    let target = |index: usize| framebuffer(&all[index].1.state);
    let to_window = Vec::from_iter((0..all.len()).filter(|&index| target(index) == 0));
    let is_2d = !all.iter().any(|(_, draw)| is_plainly_scene(draw, like_window));
    let is_scene = |&index: &usize| match hud {
        Hud::Last(count) if target(index) == 0 => {
            to_window.partition_point(|&other| other < index) + count < to_window.len()
        }
        Hud::Last(_) if is_2d => like_window.has(all[index].1),
        _ => is_plainly_scene(all[index].1, like_window),
    };
    // What is drawn elsewhere may read a texture, but not the window.
    let is_parted = |from: usize, to: usize| {
        runs[all[from].0.0..all[to].0.0].iter().any(|run| parts(run, target(to)))
            || (from..=to).any(|index| target(index) != target(to) && (target(to) != 0 || index == from))
    };
    let mut spans = Vec::<(usize, usize)>::new();
    for index in (0..all.len()).filter(is_scene) {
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

pub fn layers(frame: &Frame, hud: Hud) -> Layers {
    let all = Vec::from_iter(draws(frame));
    let like_window = LikeWindow::of(&all);
    let outside = |draw: &Draw| match draw.facts() {
        _ if !like_window.has(draw) => Role::Offscreen,
        Ok(facts) if framebuffer(&draw.state) != 0 || facts.footprint.fills_view() && facts.setup.blend.is_none() => {
            Role::Filter
        }
        _ => Role::Hud,
    };
    let mut layers =
        Layers { roles: all.iter().map(|(place, draw)| (*place, outside(draw))).collect(), passes: Vec::new() };
    for (first, last) in spans(&frame.runs, &all, &like_window, hud) {
        let (target, mut has_depth) = (framebuffer(&all[last].1.state), false);
        for (place, draw) in all[first..=last].iter().filter(|(_, draw)| framebuffer(&draw.state) == target) {
            has_depth |= may_write_depth(draw);
            let role = if is_in_perspective(draw) { Role::Scene } else { Role::Flat };
            let has_later_depth =
                || all[first..=last].iter().any(|(_, draw)| draw.facts().is_ok_and(|facts| facts.setup.writes_depth));
            layers.roles.insert(
                *place,
                if is_at_far_plane(draw) || !has_depth && has_later_depth() { Role::Backdrop } else { role },
            );
        }
        let since = first.checked_sub(1).map_or(0, |before| all[before].0.0);
        let runs = (since..all[first].0.0).rev().take_while(|&run| !parts(&frame.runs[run], target));
        let clears =
            |&run: &usize| barriers::cleared(&frame.runs[run]) != 0 && framebuffer(&frame.runs[run].end) == target;
        layers.passes.push(ScenePass {
            first: all[first].0,
            last: all[last].0,
            cleared_by: runs.filter(clears).last(),
            framebuffer: target,
        });
    }
    layers
}

/// Why a frame has no scene pass.
pub fn why_no_scene(frame: &Frame, hud: Hud) -> Reason {
    let all = Vec::from_iter(draws(frame).map(|(_, draw)| draw));
    let (known, unknown): (Vec<&Draw>, Vec<_>) = all.iter().copied().partition(|draw| draw.facts().is_ok());
    match hud {
        _ if all.is_empty() => "frames with no draws that can be changed",
        _ if unknown.len() > known.len() => "frames whose draws could not be examined",
        _ if known.iter().any(|draw| is_in_perspective(draw)) => {
            "frames whose draws in perspective go to a small viewport, or to a target of another size than the window"
        }
        Hud::Auto => "frames with no draw in perspective (for a 2D game, give hud=N: the last N draws are the HUD)",
        Hud::Last(_) => "frames with no more draws at the window's size than the option hud names",
    }
}
