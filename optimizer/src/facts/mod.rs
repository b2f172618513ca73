//! What only a driver knows about each draw. A probe replay finds it out, and the passes get it as data.

mod footprint;
mod placement;
mod probe;
mod setup;

pub use footprint::{Footprint, GRID};
pub use probe::{Driver, Trial, probe};
pub use setup::{Blend, FixedVertex, Interface, Light, Matrices, Setup, Uniform, UniformBlock, VertexInput};

use crate::form::{Frame, Reason};
use glam::Mat4;
use glapi::Slot;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

pub const UNPROBED: Reason = "draws that were not probed";

#[derive(Clone)]
pub struct DrawFacts {
    pub context: u32,
    pub setup: Setup,
    /// In a context that has them.
    pub matrices: Option<Rc<Matrices>>,
    pub fixed: Option<Rc<FixedVertex>>,
    pub interface: Option<Rc<Interface>>,
    pub footprint: Footprint,
    /// The attribute with its positions, and the matrix that its shader applies to them, if it does no more.
    pub placement: Option<(Slot, Mat4)>,
    /// How many samples passed the tests, and whether any would after the rest of its stretch.
    pub samples: u64,
    pub shows_at_last: bool,
    /// Many of its fragments have the depth of earlier ones, so order decides between them.
    pub ties: bool,
    /// It is one of several passes over a surface, whose depths have to stay equal bit for bit.
    pub is_multipass: bool,
    /// Its own triangles tie, in this frame or another.
    pub ties_with_itself: bool,
    /// In all the probed frames, its material gave fragments, and none with an alpha below 1.
    pub is_solid: bool,
    material: u64,
}

impl DrawFacts {
    /// For two draws with equal state that become one.
    pub fn absorb(&mut self, other: &DrawFacts) {
        self.footprint.add(&other.footprint);
        self.samples += other.samples;
        self.placement = None;
        self.ties |= other.ties;
        self.is_multipass |= other.is_multipass;
    }
}

#[derive(Default)]
pub struct Facts {
    /// By frame, origin and place among that call's draws.
    draws: FxHashMap<(u64, usize, u32), DrawFacts>,
    /// For each material that gave fragments, whether all had an alpha of 1.
    solid: FxHashMap<u64, bool>,
    self_tying_meshes: FxHashSet<u64>,
}

impl Facts {
    pub(crate) fn attach(&self, frame: &mut Frame) {
        let number = frame.number;
        for draw in frame.draws_mut() {
            if let Some(facts) = self.draws.get(&(number, draw.origin, draw.nth)) {
                let meshes = draw.meshes().map_or(&[][..], |(_, meshes)| meshes);
                draw.facts = Ok(DrawFacts {
                    is_solid: self.solid.get(&facts.material) == Some(&true),
                    ties_with_itself: meshes.iter().any(|mesh| self.self_tying_meshes.contains(&mesh.digest)),
                    ..facts.clone()
                });
            }
        }
    }
}
