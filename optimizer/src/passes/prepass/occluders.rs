//! Chooses the draws for a depth pre-pass, and makes their depth-only copies.
//!
//! A copy's depth is pushed back a little, and the draws themselves stay as they are. So they pass their own test, settle
//! ties as before and leave the same depths, and no two programs have to agree bit for bit. The only fragments that now
//! fail are those which an occluder was going to cover.
//!
//! The exception is a draw that writes depth and lets what is beneath it show. An occluder behind that never gets to
//! cover anything, so it must not keep out what is beneath.

use super::layers::{Layer, Role};
use super::settings::Settings;
use crate::glsl::outputs;
use crate::ir::footprint::GRID;
use crate::ir::frame::Draw;
use crate::ir::program::Program;
use crate::ir::reason::Reason;
use crate::ir::state::{Needs, words_call};
use crate::passes::pass::PassContext;
use glapi::state::Key;
use glapi::{f, gl};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What a copy costs, in fragments with one texture: for the call, for a triangle and for a sample.
const DRAW_COST: f32 = 400.0;
const TRIANGLE_COST: f32 = 8.0;
const SAMPLE_COST: f32 = 0.2;
/// The polygon offset's factor and units.
const OFFSET: [f32; 2] = [1.0, 4.0];
/// Depths that are closer than this count as one. It is about that offset in a buffer of 24 bits.
const SAME_DEPTH: f32 = 3e-7;
/// No occluder is looked for after so many draws that are seen through.
const MOST_WINDOWS: usize = 64;
/// Added to the `nth` of an occluder, whose copy takes over its id.
const SHADED_LATER: u32 = 1 << 31;

/// A draw that writes depth and is seen through.
struct Window {
    tiles: [u64; GRID],
    /// From its own nearest depth to the farthest of what may show through it.
    reach: [f32; 2],
}

impl Window {
    /// `earlier` ends with it.
    fn new(layer: &Layer, earlier: &[Layer], sign: i8) -> Window {
        let (mut tiles, [near, far]) = ([0; GRID], layer.reach(sign));
        layer.facts.footprint.mark(&mut tiles);
        let beneath = earlier.iter().filter(|other| other.tests_depth() && other.facts.footprint.touches(&tiles));
        Window { reach: [near, beneath.map(|other| other.reach(sign)[1]).fold(far, f32::max)], tiles }
    }
}

fn is_plain(layer: &Layer) -> Result<(), Reason> {
    let (setup, draw) = (&layer.facts.setup, &layer.draw);
    if layer.stage.discards || setup.alpha_test.is_some() || setup.drops_samples {
        return Err("draws that discard fragments");
    }
    if setup.depth.has_offset || !setup.fills_polygons || layer.facts.cover.triangles == 0 {
        return Err("points, lines, and draws with a polygon offset or an unknown place");
    }
    draw.program.as_ref().map_or(Ok(()), |program| program.copyable())
}

/// Shares out what is shaded in vain among the layers that hide it. What they do not cover of each other, each is taken to
/// cover of itself.
fn savings(layers: &[Layer], backdrop: usize) -> Vec<f32> {
    let of_hiders = |part: &dyn Fn(&Layer) -> f32| {
        layers.iter().filter(|layer| layer.role == Role::Hides).map(part).sum::<f32>().max(1.0)
    };
    let own_share = (1.0 - of_hiders(&|layer| layer.on_others) / of_hiders(&Layer::hidden)).max(0.0);
    let covers = |layer: &Layer| layer.on_others * layer.shown / layer.shaded.max(1.0) + own_share * layer.hidden();
    let waste = |layer: &Layer| if layer.tests_depth() { layer.waste() } else { 0.0 };
    let per_covered = layers[backdrop..].iter().map(waste).sum::<f32>() / of_hiders(&covers);
    let per_shown = layers[..backdrop].iter().map(Layer::waste).sum::<f32>() / of_hiders(&|layer| layer.shown);
    let saving = |so_far: &mut f32, layer: &Layer| {
        *so_far += waste(layer);
        Some(so_far.min(per_covered * covers(layer)) + per_shown * layer.shown)
    };
    layers.iter().scan(0.0, saving).collect()
}

pub struct Choice {
    /// For each layer, whether it is an occluder.
    pub verdicts: Vec<Result<(), Reason>>,
    /// The farthest depth at which a backdrop can be tested, in the order in which the nearer is less.
    pub backdrop_depth: f32,
}

/// No layer disturbs. The first `backdrop` of them will get the depth test that the choice names.
pub fn choose(layers: &[Layer], backdrop: usize, sign: i8) -> Choice {
    let (savings, mut windows, mut backdrop_depth) = (savings(layers, backdrop), Vec::<Window>::new(), f32::INFINITY);
    let judge = |(index, layer): (usize, &Layer)| {
        match layer.role {
            Role::Hides if windows.len() < MOST_WINDOWS => is_plain(layer)?,
            Role::Hides => return Err("draws after many that blend and write depth"),
            Role::SeeThrough => {
                if windows.len() < MOST_WINDOWS && layer.facts.samples > 0 {
                    windows.push(Window::new(layer, &layers[backdrop..index], sign));
                }
                return Err("draws that blend");
            }
            Role::OffScreen => return Err("draws off screen"),
            Role::Paints | Role::Disturbs(_) => return Err("draws that write no depth"),
        }
        let cost = DRAW_COST + TRIANGLE_COST * layer.facts.cover.triangles as f32 + SAMPLE_COST * layer.shaded;
        if savings[index] <= cost {
            return Err("draws that hide too little to pay for a second draw");
        }
        let ([near, far], mut nearest) = (layer.reach(sign), f32::INFINITY);
        for window in windows.iter().filter(|window| window.reach[0] <= far) {
            if layer.facts.footprint.touches(&window.tiles) {
                if window.reach[0].max(near) + SAME_DEPTH < window.reach[1] {
                    return Err("draws that may be behind an earlier one that blends and writes depth");
                }
                nearest = nearest.min(window.reach[0]);
            }
        }
        backdrop_depth = backdrop_depth.min(nearest);
        Ok(())
    };
    Choice { verdicts: layers.iter().enumerate().map(judge).collect(), backdrop_depth }
}

/// Turns off the fixed-function stages that only colours depend on.
fn stop_shading(draw: &mut Draw) {
    let settings = &mut draw.state.settings;
    let shades = |key: Key| key.unit.is_some() || matches!(key.which[0], gl::LIGHTING | gl::FOG);
    let switches = settings.iter().filter(|(key, setting)| setting.call().func == f::glEnable && shades(*key));
    for key in Vec::from_iter(switches.map(|(key, _)| key)) {
        let needs = Needs { texture_unit: key.unit, ..Needs::default() };
        settings.assign(words_call(f::glDisable, &[key.which[0]]).get(0), vec![key], needs);
    }
    let unseen = [f::glBindTexture, f::glTexEnvf, f::glTexGenf, f::glFogf];
    settings.forget(|key, _| unseen.contains(&key.family));
}

/// The depth-only programs, by the ones that they are copies of.
#[derive(Default)]
pub struct Copier(FxHashMap<u64, Result<Rc<Program>, Reason>>);

impl Copier {
    pub fn copy(
        &mut self,
        layer: &mut Layer,
        sign: i8,
        settings: &mut Settings,
        pass_context: &PassContext,
    ) -> Result<Draw, Reason> {
        let (mut copy, mut facts) = (layer.draw.clone(), layer.facts.clone());
        match layer.draw.program.as_ref().filter(|program| program.source(gl::FRAGMENT_SHADER).is_some()) {
            Some(program) => {
                let make = || outputs::depth_only(program).and_then(|it| pass_context.links(&it).and(Ok(Rc::new(it))));
                copy.use_program(self.0.entry(program.id).or_insert_with(make).as_ref().map_err(|reason| *reason)?);
            }
            None => stop_shading(&mut copy),
        }
        settings.change(&mut copy.state.settings, &mut facts.setup, |setup| {
            setup.color_mask = [false; 4];
            (setup.depth.has_offset, setup.depth.offset) = (true, OFFSET.map(|part| part * f32::from(sign)));
        });
        layer.draw.nth |= SHADED_LATER;
        Ok(Draw { facts: Ok(facts), ..copy })
    }
}
