//! Tells the targets that follow the window's size from those that do not, and draws in perspective from flat ones.

use crate::ir::footprint::GRID;
use crate::ir::frame::Draw;
use crate::ir::state::State;
use crate::split::Place;
use glam::Vec4;
use glapi::state::Key;
use glapi::{f, gl};
use glstate::{Image, ObjectId};
use reel::Rectangle;
use std::collections::BTreeSet;

pub fn framebuffer(state: &State) -> u32 {
    state.settings.get(Key::new(f::glBindFramebuffer, gl::DRAW_FRAMEBUFFER, 0)).map_or(0, |bind| bind.call().u32(1))
}

pub fn images(draw: &Draw) -> impl Iterator<Item = &Image> {
    draw.access.iter().flat_map(|access| &access.target).flat_map(|target| &target.0)
}

/// What holds its depth and stencil. A window is one image with all its buffers.
pub fn depth_image(draw: &Draw) -> Option<Image> {
    let image = images(draw).find(|image| matches!(image.point, 0 | gl::DEPTH_ATTACHMENT | gl::STENCIL_ATTACHMENT))?;
    Some(Image { point: 0, ..*image })
}

pub fn pixels(part: Rectangle) -> f32 {
    part.width() as f32 * part.height() as f32
}

/// The part of the window that it may touch. Unlike a count of samples, this is the same on every driver.
pub fn area(draw: &Draw) -> f32 {
    draw.facts().map_or(1.0, |facts| {
        let of_viewport = facts.footprint.tiles().count() as f32 / (GRID * GRID) as f32;
        of_viewport * pixels(facts.setup.viewport) / pixels(facts.setup.window.into()).max(1.0)
    })
}

/// Where its positions are not known, its projection tells, or else that it tests depth. A draw that nothing is known of
/// is taken to be.
pub fn is_in_perspective(draw: &Draw) -> bool {
    let Ok(facts) = draw.facts() else { return true };
    match (facts.footprint.reach, facts.matrices.as_ref().filter(|_| facts.fixed.is_some())) {
        (Some([near, far]), _) => (near - 1.0).abs().max((far - 1.0).abs()) >= 1e-3,
        (None, Some(matrices)) => (matrices.projection * matrices.modelview).row(3) != Vec4::W,
        (None, None) => facts.setup.depth_func.is_some(),
    }
}

fn has_window_size(draw: &Draw) -> bool {
    draw.facts().is_ok_and(|facts| {
        facts.setup.viewport == facts.setup.window.into()
            || images(draw).next().is_some_and(|image| image.size == Some(facts.setup.window))
    })
}

/// The framebuffer objects that get colour at the window's size, and their depth buffers.
pub struct LikeWindow {
    framebuffers: BTreeSet<u32>,
    depths: BTreeSet<ObjectId>,
}

impl LikeWindow {
    pub fn of(all: &[(Place, &Draw)]) -> LikeWindow {
        let counts = |draw: &&Draw| draw.facts().is_ok_and(|facts| facts.setup.has_color) && has_window_size(draw);
        let coloured = || all.iter().map(|(_, draw)| *draw).filter(counts);
        LikeWindow {
            framebuffers: coloured().map(|draw| framebuffer(&draw.state)).collect(),
            depths: coloured().filter_map(depth_image).map(|image| image.object).collect(),
        }
    }

    /// Whether the draw's target follows the window's size. A depth pre-pass does, with the colour that comes after it.
    pub fn has(&self, draw: &Draw) -> bool {
        let target = framebuffer(&draw.state);
        let shares_depth = || depth_image(draw).is_some_and(|image| self.depths.contains(&image.object));
        target == 0 || (self.framebuffers.contains(&target) || shares_depth()) && has_window_size(draw)
    }
}
