//! Tells the 3D scene from the HUD, and the targets that follow the window's size from those that do not.

use crate::form::{Draw, Frame, Run};
use crate::split::{Place, hazards};
use glapi::state::Key;
use glapi::{f, gl};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Which of the window's draws are the HUD.
#[derive(Clone, Copy, PartialEq)]
pub enum Hud {
    /// Those after the last one in perspective whose viewport is at least a quarter of the window.
    Auto,
    Last(usize),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// To a target of another size, such as a shadow map. Left alone.
    Offscreen,
    /// Drawn before any depth is written or at the far plane, and so taken to be infinitely far.
    Backdrop,
    Scene,
    /// Amid the scene, but not in perspective.
    Flat,
    /// After the scene and over all of its target, as post-processing is.
    Filter,
    Hud,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Offscreen => "offscreen",
            Role::Backdrop => "backdrop",
            Role::Scene => "scene",
            Role::Flat => "flat",
            Role::Filter => "filter",
            Role::Hud => "HUD",
        }
    }

    pub fn is_in_scene(self) -> bool {
        matches!(self, Role::Backdrop | Role::Scene | Role::Flat)
    }
}

/// Draws of the scene that go to one target, which nothing reads between them.
pub struct Shot {
    pub first: Place,
    pub last: Place,
    /// The run whose barrier clears the target for it.
    pub cleared_by: Option<usize>,
    pub framebuffer: u32,
}

pub struct Layers {
    pub roles: BTreeMap<Place, Role>,
    pub shots: Vec<Shot>,
}

fn framebuffer(state: &crate::state::State) -> u32 {
    state.settings.get(Key::new(f::glBindFramebuffer, gl::DRAW_FRAMEBUFFER, 0)).map_or(0, |bind| bind.call().u32(1))
}

pub fn draws(frame: &Frame) -> impl Iterator<Item = (Place, &Draw)> {
    let runs = frame.runs.iter().enumerate();
    runs.flat_map(|(run, each)| {
        each.steps.iter().enumerate().filter_map(move |(at, step)| Some(((run, at), step.draw()?)))
    })
}

fn follows_window(draw: &Draw) -> bool {
    let has_its_size =
        |setup: &crate::facts::Setup| setup.has_color && setup.viewport == [0, 0, setup.window[0], setup.window[1]];
    framebuffer(&draw.state) == 0 || draw.facts().is_ok_and(|facts| has_its_size(&facts.setup))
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

fn is_plainly_scene(draw: &Draw) -> bool {
    let area = |[width, height]: [i32; 2]| i64::from(width) * i64::from(height);
    let is_large = |setup: &crate::facts::Setup| 4 * area([setup.viewport[2], setup.viewport[3]]) >= area(setup.window);
    follows_window(draw) && is_in_perspective(draw) && draw.facts().is_ok_and(|facts| is_large(&facts.setup))
}

/// The shots, each as the first and last of `all`.
fn spans(runs: &[Run], all: &[(Place, &Draw)], hud: Hud) -> Vec<(usize, usize)> {
    let target = |index: usize| framebuffer(&all[index].1.state);
    let to_window = Vec::from_iter((0..all.len()).filter(|&index| target(index) == 0));
    let is_scene = |&index: &usize| match hud {
        Hud::Last(count) if target(index) == 0 => {
            to_window.partition_point(|&other| other < index) + count < to_window.len()
        }
        _ => is_plainly_scene(all[index].1),
    };
    // What is drawn elsewhere may read a texture, but not the window.
    let is_parted = |from: usize, to: usize| {
        runs[all[from].0.0..all[to].0.0].iter().any(hazards::reads_any_target)
            || (from..=to).any(|index| target(index) != target(to) && (target(to) != 0 || index == from))
    };
    let mut spans = Vec::<(usize, usize)>::new();
    for index in (0..all.len()).filter(is_scene) {
        match spans.last_mut() {
            Some((_, last)) if !is_parted(*last, index) => *last = index,
            last => {
                let joins = |&before: &usize| {
                    !is_parted(before, before + 1)
                        && !runs[all[before].0.0..all[before + 1].0.0].iter().any(|run| hazards::cleared(run) != 0)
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
    let outside = |draw: &Draw| match draw.facts() {
        _ if !follows_window(draw) => Role::Offscreen,
        Ok(facts) if framebuffer(&draw.state) != 0 || facts.footprint.fills_view() && facts.setup.blend.is_none() => {
            Role::Filter
        }
        _ => Role::Hud,
    };
    let mut layers =
        Layers { roles: all.iter().map(|(place, draw)| (*place, outside(draw))).collect(), shots: Vec::new() };
    for (first, last) in spans(&frame.runs, &all, hud) {
        let (target, mut has_depth) = (framebuffer(&all[last].1.state), false);
        for (place, draw) in all[first..=last].iter().filter(|(_, draw)| framebuffer(&draw.state) == target) {
            has_depth |= draw.facts().map_or(true, |facts| facts.setup.writes_depth);
            let role = if is_in_perspective(draw) { Role::Scene } else { Role::Flat };
            let has_later_depth =
                || all[first..=last].iter().any(|(_, draw)| draw.facts().is_ok_and(|facts| facts.setup.writes_depth));
            layers.roles.insert(
                *place,
                if is_at_far_plane(draw) || !has_depth && has_later_depth() { Role::Backdrop } else { role },
            );
        }
        let since = first.checked_sub(1).map_or(0, |before| all[before].0.0);
        let runs = (since..all[first].0.0).rev().take_while(|&run| !hazards::reads_any_target(&frame.runs[run]));
        let clears =
            |&run: &usize| hazards::cleared(&frame.runs[run]) != 0 && framebuffer(&frame.runs[run].end) == target;
        layers.shots.push(Shot {
            first: all[first].0,
            last: all[last].0,
            cleared_by: runs.filter(clears).last(),
            framebuffer: target,
        });
    }
    layers
}
