//! What each draw of a stretch does to what lies beneath it, and how much of its shading is in vain.

use crate::glsl::fragment::{FragmentStage, FragmentStages};
use crate::ir::facts::DrawFacts;
use crate::ir::footprint::GRID;
use crate::ir::frame::Draw;
use crate::ir::reason::Reason;
use crate::ir::texture::Sampled;
use glapi::gl;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    OffScreen,
    /// It leaves the depth buffer as it is.
    Paints,
    /// Where it is nearest, it writes depth and replaces the colour.
    Hides,
    /// It writes depth, and what was there may still show.
    SeeThrough,
    /// It would notice other depths in the buffer, or leaves some that the nearest fragment did not have.
    Disturbs(Reason),
}

pub struct Layer {
    pub draw: Draw,
    pub facts: DrawFacts,
    pub stage: FragmentStage,
    pub role: Role,
    /// Its samples that pass the depth test, and those that still would after the rest of the stretch.
    pub shaded: f32,
    pub shown: f32,
    /// Those of the first that land on earlier draws.
    pub on_others: f32,
}

pub struct Scene {
    pub layers: Vec<Layer>,
    /// 1 if the nearest fragment has the least depth, and -1 if the greatest.
    pub sign: i8,
}

fn role(draw: &Draw, facts: &DrawFacts, stage: FragmentStage, sign: i8, painted: [bool; 4]) -> Role {
    let setup = &facts.setup;
    // The layers of one surface, such as a terrain's, are translucent only where they lie on each other.
    let is_solid = facts.cover.is_opaque_in_front && (!facts.is_ever_translucent || facts.is_multipass);
    let is_opaque = setup.blend.is_none_or(|blend| blend.does_nothing(is_solid));
    let has_all_channels = painted.iter().zip(setup.color_mask).all(|(&is_painted, has)| has || !is_painted);
    let replaces = is_opaque
        && has_all_channels
        && setup.writes_color()
        && !setup.has_logic_op
        && !stage.reads_target
        && !stage.writes_depth;
    let changes_depth = facts.changes_depth() || setup.writes_depth && stage.writes_depth;
    match setup.depth_func {
        _ if facts.footprint.is_empty() => Role::OffScreen,
        _ if setup.tests_stencil => Role::Disturbs("draws with a stencil test"),
        _ if draw.state.has_indexed_settings() => Role::Disturbs("draws with state for single draw buffers"),
        None | Some(gl::EQUAL | gl::NEVER) => Role::Paints,
        Some(gl::ALWAYS) if !setup.writes_depth || !changes_depth && facts.cover.is_all_on_cleared => Role::Paints,
        _ if setup.depth_sign() != Some(sign) => Role::Disturbs("draws whose depth test does not keep the nearest"),
        _ if !changes_depth => Role::Paints,
        _ if replaces => Role::Hides,
        _ => Role::SeeThrough,
    }
}

impl Layer {
    /// Its nearest and its farthest depth, in an order in which the nearer is less.
    pub fn reach(&self, sign: i8) -> [f32; 2] {
        let [least, greatest] = if self.stage.writes_depth { [0.0, 1.0] } else { self.facts.depths() };
        if sign > 0 { [least, greatest] } else { [-greatest, -least] }
    }

    pub fn tests_depth(&self) -> bool {
        self.facts.setup.depth_sign().is_some() || self.facts.setup.depth_func == Some(gl::EQUAL)
    }

    /// What is spent on fragments that later draws cover, in fragments with one texture.
    pub fn waste(&self) -> f32 {
        let setup = &self.facts.setup;
        if !setup.writes_color() || self.stage.writes_depth {
            return 0.0;
        }
        let lookup = |sampled: &Sampled| if sampled.sampling().anisotropy() > 1.0 { 3.0 } else { 0.5 };
        (self.stage.cost.max(0.5) + self.draw.textures.iter().flatten().map(lookup).sum::<f32>()) * self.hidden()
    }

    pub fn hidden(&self) -> f32 {
        (self.shaded - self.shown).max(0.0)
    }
}

impl Scene {
    /// Takes the draws out, unless none of them writes depth.
    pub fn of(draws: &mut Vec<Draw>, stages: &mut FragmentStages) -> Result<Scene, Reason> {
        let facts = draws.iter().map(|draw| draw.facts().cloned()).collect::<Result<Vec<_>, _>>()?;
        let sign = facts
            .iter()
            .filter(|facts| !facts.footprint.is_empty() && facts.changes_depth())
            .find_map(|facts| facts.setup.depth_sign())
            .ok_or("draws among which none writes depth")?;
        let painted = [0, 1, 2, 3].map(|channel| facts.iter().any(|facts| facts.setup.color_mask[channel]));
        let layer = |(draw, facts): (Draw, DrawFacts)| {
            let stage = stages.of(&draw);
            let (shaded, shown) = (facts.samples as f32, facts.cover.final_samples as f32);
            let on_others = facts.samples.saturating_sub(facts.cover.samples_on_cleared) as f32;
            Layer { role: role(&draw, &facts, stage, sign, painted), draw, facts, stage, shaded, shown, on_others }
        };
        Ok(Scene { layers: draws.drain(..).zip(facts).map(layer).collect(), sign })
    }

    /// GLES says only whether any sample passed. This goes by tiles instead, and takes a draw to fill half of its own.
    pub fn estimate_samples(&mut self) {
        let mut nearest = vec![f32::INFINITY; GRID * GRID];
        for layer in self.layers.iter_mut().rev().filter(|layer| layer.facts.samples > 0) {
            let (footprint, viewport) = (&layer.facts.footprint, layer.facts.setup.viewport);
            let samples = 0.5 * viewport.width() as f32 * viewport.height() as f32 / (GRID * GRID) as f32;
            let [near, far] = if layer.tests_depth() { layer.reach(self.sign) } else { [f32::MAX; 2] };
            let depth = near.midpoint(far);
            layer.shaded = samples * footprint.tiles().count() as f32;
            layer.on_others = layer.shaded;
            layer.shown = samples * footprint.tiles().filter(|&tile| depth <= nearest[tile]).count() as f32;
            if layer.role == Role::Hides {
                footprint.tiles().for_each(|tile| nearest[tile] = nearest[tile].min(depth));
            }
        }
    }
}
