//! Finds the materials that are translucent in some witness. A trial is slow, so it makes as few as it can.

use crate::ir::facts::{DrawFacts, Material};
use crate::ir::frame::Draw;
use crate::ir::state::Block;
use crate::probe::keys::textures;
use glapi::{Class, Effect};
use glstate::digest::digest;
use glstate::{ObjectId, Version};
use reel::Rectangle;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many pixels the trials of one scan may cover, and what a trial counts for besides its own.
const BUDGET_PIXELS: u64 = 100_000_000;
const TRIAL_PIXELS: u64 = 5_000;

pub struct Trial {
    material: Material,
    inputs: u64,
}

#[derive(Default)]
pub struct Alphas {
    /// Both kinds of key of a material.
    pub translucent: FxHashSet<u64>,
    /// The inputs of the trials so far.
    tried: FxHashSet<u64>,
    /// The textures that trials read, each with the frame that first did. What draws into them has to be drawn.
    sampled: FxHashMap<ObjectId, u64>,
    frame: u64,
    makes_trials: bool,
    /// In pixels: what each witness adds, what they have added, and what trials have taken.
    allowance: u64,
    allowed: u64,
    spent: u64,
}

/// A digest of all that may change a draw's alpha. Matrices, and the lights and planes that they move, only change
/// where it lands.
fn inputs(draw: &Draw, facts: &DrawFacts, frame: u64) -> u64 {
    let values = |block: &Block| {
        let is_matrix =
            |call: reel::Call| call.func.effect == Effect::Uniform && call.func.position("transpose").is_some();
        let counted =
            block.iter().filter(|(_, setting)| setting.needs.modelview.is_none() && !is_matrix(setting.call()));
        counted.fold(0, |before, (_, setting)| digest((before, setting.digest)))
    };
    let versions = |reads: &[Version]| {
        digest(Vec::from_iter(reads.iter().map(|read| (read.object, read.written.map(|write| write.at)))))
    };
    let blocks = [&draw.state.settings, &draw.state.current, &draw.state.regions, &draw.uniforms].map(values);
    // Geometry that is not known may be other geometry each time.
    let geometry = facts.material.on_mesh.ok_or((frame, draw.origin));
    digest((facts.material.id, geometry, blocks, draw.access.as_ref().map(|access| versions(&access.reads))))
}

impl Alphas {
    pub fn new(witnesses: usize) -> Alphas {
        Alphas { allowance: BUDGET_PIXELS / witnesses.max(1) as u64, ..Alphas::default() }
    }

    /// A witness gets all of its trials or none, so that its late draws have the same chance as its early ones.
    pub fn start_frame(&mut self, frame: u64, must_try: bool) {
        self.allowed += self.allowance;
        (self.frame, self.makes_trials) = (frame, must_try || self.spent < self.allowed);
    }

    /// Whether the texture has here what it had in the program, although most drawing is left out.
    fn is_as_recorded(&self, texture: &Version) -> bool {
        texture.written.is_none_or(|write| {
            let work = write.func.work;
            let is_drawn = work.draws.is_some() || work.writes_to(Class::Framebuffer);
            let was_wanted = self.sampled.get(&texture.object).is_some_and(|&since| since < self.frame);
            let is_copied = work.reads.iter().any(|operand| operand.class() == Some(Class::Framebuffer));
            if is_drawn { was_wanted && write.at.frame == self.frame } else { !is_copied }
        })
    }

    fn note_sampled(&mut self, draw: &Draw) {
        for texture in textures(draw) {
            self.sampled.entry(texture.object).or_insert(self.frame);
        }
    }

    /// Whether the draw goes into a texture that a trial may read.
    pub fn needs_pixels_of(&mut self, draw: &Draw) -> bool {
        let mut written = draw.access.iter().flat_map(|access| &access.writes);
        let is_needed = self.makes_trials && written.any(|object| self.sampled.contains_key(object));
        if is_needed {
            self.note_sampled(draw);
        }
        is_needed
    }

    /// `None` if trying the draw would show nothing new.
    pub fn trial_for(&mut self, draw: &Draw, facts: &DrawFacts) -> Option<Trial> {
        let (setup, material) = (&facts.setup, facts.material);
        setup.blend.filter(|blend| blend.does_nothing(true) && !blend.does_nothing(false) && setup.has_plain_target)?;
        if self.translucent.contains(&material.id) {
            self.translucent.extend(material.on_mesh);
            return None;
        }
        self.note_sampled(draw);
        if !self.makes_trials || !textures(draw).all(|texture| self.is_as_recorded(texture)) {
            return None;
        }
        Some(Trial { material, inputs: inputs(draw, facts, self.frame) })
            .filter(|trial| !self.tried.contains(&trial.inputs))
    }

    pub fn note(&mut self, Trial { material, inputs }: Trial, rectangle: Rectangle, is_translucent: bool) {
        self.tried.insert(inputs);
        self.spent += TRIAL_PIXELS + rectangle.width() as u64 * rectangle.height() as u64;
        if is_translucent {
            self.translucent.extend([material.id].into_iter().chain(material.on_mesh));
        }
    }
}
