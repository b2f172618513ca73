//! Decides what `depth-reuse` draws once for all views, and whether that pays.

use super::{Role, SceneDraw};
use crate::form::Reason;
use glam::Vec2;
use serde::{Deserialize, Serialize};

/// With `split=auto`, this part of the scene's weight has to be saved.
const LEAST_SAVING: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct Reuse {
    /// The distance from which things are far. `None` chooses it for each scene.
    pub split: Option<f32>,
    /// The least distance at which no view is off by more than is allowed, for each pixel that a unit at a distance of
    /// one takes in the window.
    pub distance_per_pixel: f32,
    /// The part of its cost that what is far still has.
    pub cost: f32,
}

/// Where a scene is split.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Distances {
    pub split: f32,
    /// One over the distance that the far part is shifted for.
    pub nearness: f32,
}

impl SceneDraw {
    pub fn is_beyond(&self, distance: f32) -> bool {
        self.role == Role::Backdrop || self.role == Role::Scene && self.reach.is_some_and(|[near, _]| near >= distance)
    }
}

/// One over the distance of what is beyond the split, in the mean by weight.
fn nearness(split: f32, looks: &[SceneDraw]) -> f32 {
    let weighed = looks.iter().filter(|look| look.is_beyond(split)).map(|look| {
        let reach = look.reach.filter(|_| look.role == Role::Scene);
        Vec2::new(reach.map_or(0.0, |[near, far]| near.midpoint(far).recip()), 1.0) * look.weight as f32
    });
    let sums = weighed.sum::<Vec2>();
    if sums.y > 0.0 { sums.x / sums.y } else { 0.5 / split }
}

impl Reuse {
    fn best_split(self, pixels_a_unit: f32, looks: &[SceneDraw]) -> Option<f32> {
        let mut nearest = Vec::from_iter(looks.iter().filter_map(|look| Some(look.reach?[0])));
        nearest.sort_by(f32::total_cmp);
        let by_parallax = pixels_a_unit * self.distance_per_pixel;
        let split = if by_parallax > 0.0 { by_parallax } else { *nearest.get(nearest.len() / 2)? };
        let weight = |look: &SceneDraw| look.weight as f32;
        let far: f32 = looks.iter().filter(|look| look.is_beyond(split)).map(weight).sum();
        (split > 0.0 && far * (1.0 - self.cost) >= LEAST_SAVING * looks.iter().map(weight).sum::<f32>())
            .then_some(split)
    }

    /// `looks` are the draws of one scene.
    pub(super) fn distances(self, pixels_a_unit: f32, looks: &[SceneDraw]) -> Result<Distances, Reason> {
        let split = self.split.or_else(|| self.best_split(pixels_a_unit, looks));
        let split = split.ok_or("scenes of which under a tenth would be saved")?;
        let crosses = |look: &SceneDraw| look.depth_line.and(look.reach).is_some_and(|[_, far]| far > split);
        if !looks.iter().any(|look| look.is_beyond(split) || crosses(look)) {
            return Err("scenes with nothing beyond the split");
        }
        Ok(Distances { split, nearness: nearness(split, looks) })
    }
}
