//! A backdrop is the draws that start a stretch, write no depth, and land only on cleared depth: a sky, or distant
//! scenery. With a depth test at the far plane, it can come after whatever replaces its colour and writes depth.

use super::layers::{Layer, Role, Scene};
use super::settings::Settings;
use crate::ir::reason::Reason;
use glapi::gl;

/// The least share of the viewport's pixels that it has to shade in vain.
const LEAST_WASTE: f32 = 0.02;

#[derive(Clone, Copy)]
pub struct Backdrop {
    /// How many layers it has.
    pub count: usize,
    pub far: f32,
}

fn can_be_tested(layer: &Layer, far: f32) -> bool {
    let (setup, stage) = (&layer.facts.setup, layer.stage);
    layer.role == Role::OffScreen
        || layer.role == Role::Paints
            && layer.facts.cover.is_all_on_cleared
            && setup.depth.clear_value == far
            && !(stage.reads_depth || stage.writes_depth || setup.depth_func == Some(gl::EQUAL))
}

fn shown_by_hiders(layers: &[Layer]) -> f32 {
    layers.iter().filter(|layer| layer.role == Role::Hides).map(|layer| layer.shown).sum()
}

impl Backdrop {
    pub fn find(scene: &Scene) -> Option<Backdrop> {
        let far = if scene.sign > 0 { 1.0 } else { 0.0 };
        let count = scene.layers.iter().take_while(|layer| can_be_tested(layer, far)).count();
        let viewport = scene.layers.first()?.facts.setup.viewport;
        let waste: f32 = scene.layers[..count].iter().map(Layer::waste).sum();
        (waste > LEAST_WASTE * viewport.width() as f32 * viewport.height() as f32).then_some(Backdrop { count, far })
    }

    /// The layer before which it can go, and the share of all that hides it which then comes first. It has to stay
    /// beneath any draw that could mix with it in another frame, which is every translucent one but a layer on a surface.
    pub fn latest_place(self, scene: &Scene) -> Result<(usize, f32), Reason> {
        let ignores_it = |layer: &&Layer| match layer.role {
            Role::OffScreen | Role::Hides => true,
            Role::Paints if layer.facts.setup.depth_func == Some(gl::EQUAL) => layer.facts.depths() != [self.far; 2],
            Role::Paints | Role::SeeThrough => layer.facts.ties && layer.facts.cover.is_all_on_drawn,
            Role::Disturbs(_) => false,
        };
        let rest = &scene.layers[self.count..];
        let passed = &rest[..rest.iter().take_while(ignores_it).count()];
        let last = passed.iter().rposition(|layer| layer.role == Role::Hides && layer.shown > 0.0);
        let last = last.ok_or("backdrop draws that a translucent draw lies on before anything covers them")?;
        Ok((self.count + last + 1, shown_by_hiders(passed) / shown_by_hiders(rest)))
    }

    /// Has all its fragments tested as if they were at `depth`. Those that failed their own test keep it.
    pub fn test_at(self, depth: f32, scene: &mut Scene, settings: &mut Settings) {
        let func = if scene.sign > 0 { gl::LEQUAL } else { gl::GEQUAL };
        for layer in scene.layers[..self.count].iter_mut().filter(|layer| layer.facts.samples > 0) {
            settings.change(&mut layer.draw.state.settings, &mut layer.facts.setup, |setup| {
                let state = &mut setup.depth;
                (state.is_tested, state.func, state.mask) = (true, func, false);
                (state.range, state.has_offset) = ([depth; 2], false);
            });
        }
    }

    /// Moves it before the layer at `place`. `share` of what it wasted is then gone.
    pub fn defer(self, (place, share): (usize, f32), scene: &mut Scene, settings: &mut Settings) {
        self.test_at(self.far, scene, settings);
        for layer in &mut scene.layers[..self.count] {
            layer.shaded -= share * (layer.shaded - layer.shown);
        }
        scene.layers[..place].rotate_left(self.count);
    }
}
