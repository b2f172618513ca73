//! The facts of a range. What is true of single draws goes to a temporary file, and what draws share stays in memory.

use super::keys::Programs;
use super::overwrites::Overwrites;
use super::premises::Premises;
use crate::ir::facts::DrawFacts;
use crate::ir::frame::{Draw, DrawId, Frame};
use crate::later::LaterFrames;
use crate::spill::SpillFile;
use anyhow::Result;
use glam::Mat4;
use glapi::Slot;
use glstate::digest::digest;
use glstate::live::{FixedVertex, Interface, Matrices};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

#[derive(Serialize, Deserialize)]
struct StoredFacts {
    facts: DrawFacts,
    matrices: Option<Matrices>,
    fixed: Option<u64>,
    interface: Option<u64>,
    placement: Option<(u64, Mat4)>,
}

#[derive(Default)]
pub struct Facts {
    /// The frames that were probed, and a record for each.
    frames: Option<(Range<u64>, SpillFile)>,
    /// By shader, and by digest.
    pub(super) interfaces: FxHashMap<u64, Rc<Interface>>,
    pub(super) fixed: FxHashMap<u64, Rc<FixedVertex>>,
    /// For each material that gave fragments, whether all had an alpha of 1.
    pub(super) solid: FxHashMap<u64, bool>,
    pub(super) self_tying_meshes: FxHashSet<u64>,
    premises: RefCell<Rc<Premises>>,
    pub(crate) later: RefCell<Rc<LaterFrames>>,
    pub(crate) overwrites: RefCell<Rc<Overwrites>>,
    programs: RefCell<Programs>,
}

impl Facts {
    /// Ready for the frames from `first` on.
    pub(super) fn starting_at(first: u64) -> Result<Facts> {
        Ok(Facts { frames: Some((first..first, SpillFile::new()?)), ..Facts::default() })
    }

    /// Adds what is known of the rest of the play. Until then, the passes go by the range alone.
    pub fn assume(&self, premises: Rc<Premises>) {
        self.premises.replace(premises);
    }

    /// Adds what it takes to tell which work is seen.
    pub fn look_ahead(&self, later: Rc<LaterFrames>, overwrites: Rc<Overwrites>) {
        self.later.replace(later);
        self.overwrites.replace(overwrites);
    }

    /// Adds the next frame.
    pub(super) fn push(&mut self, draws: Vec<(&Draw, DrawFacts)>) -> Result<()> {
        let store = |(draw, facts): (&Draw, DrawFacts)| {
            let stored = StoredFacts {
                matrices: facts.matrices.as_deref().copied(),
                fixed: facts.fixed.as_deref().map(digest),
                interface: draw.program.as_ref().map(|program| program.id),
                placement: facts.placement.map(|(slot, matrix)| (slot.bit(), matrix)),
                facts,
            };
            (draw.id(), stored)
        };
        let (frames, spill) = self.frames.as_mut().expect("the probe starts with a file");
        frames.end += 1;
        spill.push(&postcard::to_allocvec(&FxHashMap::from_iter(draws.into_iter().map(store)))?)
    }

    pub(crate) fn attach(&self, frame: &mut Frame) -> Result<()> {
        let Some((frames, spill)) = self.frames.as_ref().filter(|(frames, _)| frames.contains(&frame.number)) else {
            return Ok(());
        };
        let mut draws: FxHashMap<DrawId, StoredFacts> =
            postcard::from_bytes(&spill.get((frame.number - frames.start) as usize)?)?;
        let premises = self.premises.borrow();
        for draw in frame.draws_mut() {
            if let Some(StoredFacts { facts, matrices, fixed, interface, placement }) = draws.remove(&draw.id()) {
                let meshes = draw.meshes().map_or(&[][..], |(_, meshes)| meshes);
                draw.facts = Ok(DrawFacts {
                    matrices: matrices.map(Rc::new),
                    fixed: fixed.map(|id| self.fixed[&id].clone()),
                    interface: interface.map(|id| self.interfaces[&id].clone()),
                    placement: placement.and_then(|(slot, matrix)| Some((Slot::each(slot).next()?, matrix))),
                    is_solid: self.solid.get(&facts.material.id) == Some(&true),
                    is_ever_translucent: premises.is_translucent(facts.material),
                    track: facts.object.map(|object| premises.track(object)).unwrap_or_default(),
                    variety: self.programs.borrow_mut().key(draw).and_then(|program| premises.variety(program)),
                    ties_with_itself: meshes.iter().any(|mesh| self.self_tying_meshes.contains(&mesh.digest)),
                    ..facts
                });
            }
        }
        Ok(())
    }
}
