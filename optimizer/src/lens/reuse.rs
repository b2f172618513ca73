//! Decides what `depth-reuse` draws once for all views, and whether that pays.

use crate::ir::reason::Reason;
use glam::Vec2;
use reel::marks::{Distances, Reuse, Role, SceneDraw};

/// With `split=auto`, this part of the scene's weight has to be saved.
const LEAST_SAVING: f32 = 0.1;

/// One over the distance of what is beyond the split, in the mean by weight.
fn nearness(split: f32, scene_draws: &[SceneDraw]) -> f32 {
    let weighed = scene_draws.iter().filter(|scene_draw| scene_draw.is_beyond(split)).map(|scene_draw| {
        let reach = scene_draw.reach.filter(|_| scene_draw.role == Role::Scene);
        Vec2::new(reach.map_or(0.0, |[near, far]| near.midpoint(far).recip()), 1.0) * scene_draw.weight as f32
    });
    let sums = weighed.sum::<Vec2>();
    if sums.y > 0.0 { sums.x / sums.y } else { 0.5 / split }
}

fn best_split(reuse: Reuse, pixels_a_unit: f32, scene_draws: &[SceneDraw]) -> Option<f32> {
    let mut nearest = Vec::from_iter(scene_draws.iter().filter_map(|scene_draw| Some(scene_draw.reach?[0])));
    nearest.sort_by(f32::total_cmp);
    let by_parallax = pixels_a_unit * reuse.distance_per_pixel;
    let split = if by_parallax > 0.0 { by_parallax } else { *nearest.get(nearest.len() / 2)? };
    let weight = |scene_draw: &SceneDraw| scene_draw.weight as f32;
    let far: f32 = scene_draws.iter().filter(|scene_draw| scene_draw.is_beyond(split)).map(weight).sum();
    (split > 0.0 && far * (1.0 - reuse.cost) >= LEAST_SAVING * scene_draws.iter().map(weight).sum::<f32>())
        .then_some(split)
}

/// `scene_draws` are the draws of one scene.
pub(super) fn distances(reuse: Reuse, pixels_a_unit: f32, scene_draws: &[SceneDraw]) -> Result<Distances, Reason> {
    let split = reuse.split.or_else(|| best_split(reuse, pixels_a_unit, scene_draws));
    let split = split.ok_or("scenes of which under a tenth would be saved")?;
    let crosses =
        |scene_draw: &SceneDraw| scene_draw.depth_line.and(scene_draw.reach).is_some_and(|[_, far]| far > split);
    if !scene_draws.iter().any(|scene_draw| scene_draw.is_beyond(split) || crosses(scene_draw)) {
        return Err("scenes with nothing beyond the split");
    }
    Ok(Distances { split, nearness: nearness(split, scene_draws) })
}
