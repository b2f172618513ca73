//! Keeps fragments from being shaded when a later draw is going to cover them. A backdrop moves behind the scene, and
//! draws that hide much lay down their depth first. No other draw changes its place, and none crosses a barrier.

mod backdrop;
mod layers;
mod occluders;
mod settings;

use super::pass::{Pass, PassContext};
use crate::glsl::fragment::FragmentStages;
use crate::ir::frame::{Draw, Frame};
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use backdrop::Backdrop;
use layers::{Layer, Role, Scene};
use occluders::{Choice, Copier};
use settings::Settings;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass =
    Pass { entry: ENTRY, wants: Wants::COVER.and(Wants::TEXTURES).and(Wants::PREMISES), run: prepass };

pub const ENTRY: Entry = Entry {
    name: "prepass",
    about: "shade each pixel once: draw backdrops last, and lay down depth first where that pays",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "prepass",
        order: 14,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Materials("draws are a backdrop that gets covered, or cover what was shaded before them"),
        title: "Shade each pixel once",
        remedy: "Draw the sky after the opaque scene, with a depth test at the far plane. Draw large occluders first with \
                 depth only: no colour, no textures, and a small polygon offset.",
        also_costs: None,
    }],
};

/// A backdrop moves if that puts this share of what hides it first. Otherwise a depth pre-pass is tried for it.
const MOST_OF_IT: f32 = 0.75;

struct Prepass<'a> {
    pass_context: &'a PassContext<'a>,
    outcome: &'a mut Outcome,
    copier: Copier,
}

impl Prepass<'_> {
    fn tally_backdrop(&mut self, backdrop: Backdrop, verdict: Result<&'static str, Reason>) {
        (0..backdrop.count).for_each(|_| _ = self.outcome.tally(verdict));
    }

    /// Moves the backdrop, or gives it a test against the depth pre-pass. Returns the choice that this counts on.
    fn place_backdrop(&mut self, scene: &mut Scene, settings: &mut Settings) -> Option<Choice> {
        let backdrop = Backdrop::find(scene)?;
        let place = backdrop.latest_place(scene);
        if !place.is_ok_and(|(_, share)| share >= MOST_OF_IT) {
            let layers = scene.layers.split(is_disturbing).next().unwrap_or_default();
            let choice = occluders::choose(layers, backdrop.count, scene.sign);
            if choice.verdicts.iter().any(Result::is_ok) {
                let sign = f32::from(scene.sign);
                backdrop.test_at(sign * choice.backdrop_depth.min(sign * backdrop.far), scene, settings);
                self.tally_backdrop(backdrop, Ok("backdrop draws tested against a depth pre-pass"));
                return Some(choice);
            }
        }
        let moved = place.map(|place| backdrop.defer(place, scene, settings));
        self.tally_backdrop(backdrop, moved.and(Ok("backdrop draws moved after what covers them")));
        None
    }

    fn scene(&mut self, mut scene: Scene, settings: &mut Settings, draws: &mut Vec<Draw>) {
        let mut chosen = self.place_backdrop(&mut scene, settings);
        for part in scene.layers.split_inclusive_mut(is_disturbing) {
            let calm = part.len() - usize::from(part.last().is_some_and(is_disturbing));
            let choice = chosen.take().unwrap_or_else(|| occluders::choose(&part[..calm], 0, scene.sign));
            let mut copies = Vec::new();
            for (layer, verdict) in part.iter_mut().zip(choice.verdicts) {
                let copy = verdict.and_then(|()| self.copier.copy(layer, scene.sign, settings, self.pass_context));
                self.outcome.tally(copy.map(|copy| copies.push(copy)).and(Ok("draws in a depth pre-pass")));
            }
            if let Some(Layer { role: Role::Disturbs(reason), .. }) = part.last() {
                self.outcome.tally(Err(reason));
            }
            draws.extend(copies);
            draws.extend(part.iter().map(|layer| Draw { facts: Ok(layer.facts.clone()), ..layer.draw.clone() }));
        }
    }
}

fn is_disturbing(layer: &Layer) -> bool {
    matches!(layer.role, Role::Disturbs(_))
}

fn prepass(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let (mut pass, mut stages) =
        (Prepass { pass_context, outcome, copier: Copier::default() }, FragmentStages::default());
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        let (version, mut settings) = (run.version, Settings::new(run.version));
        run.stretches(|draws| match Scene::of(draws, &mut stages) {
            Ok(mut scene) => {
                if version.es {
                    scene.estimate_samples();
                }
                pass.scene(scene, &mut settings, draws);
            }
            Err(reason) => draws.iter().for_each(|_| _ = pass.outcome.tally(Err(reason))),
        });
        settings.put_back(run);
    }
}
