//! What only a driver knows about each draw. A probe replay finds it out, and the passes get it as data.

use super::footprint::Footprint;
use super::reason::Reason;
use super::track::{ObjectKey, Track};
use glam::Mat4;
use glapi::Slot;
use glstate::ContextId;
use glstate::live::{FixedVertex, Interface, Matrices, Setup};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

pub const UNPROBED: Reason = "draws that were not probed";

/// Digests of what decides a draw's alpha, apart from its uniforms and the contents of its textures. They are the same in
/// an excerpt as in the trace that it was cut from.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Material {
    /// Its program, textures and alpha test, with the alpha of the current colour and of the diffuse one.
    pub id: u64,
    /// With its mesh in place of the colours, so that it stays the same while an object fades.
    pub on_mesh: Option<u64>,
}

/// The probe stores the fields that are skipped in its own way.
#[derive(Clone, Serialize, Deserialize)]
pub struct DrawFacts {
    pub context: ContextId,
    pub setup: Setup,
    /// In a context that has them.
    #[serde(skip)]
    pub matrices: Option<Rc<Matrices>>,
    #[serde(skip)]
    pub fixed: Option<Rc<FixedVertex>>,
    #[serde(skip)]
    pub interface: Option<Rc<Interface>>,
    pub footprint: Footprint,
    /// The attribute with its positions, and the matrix that its shader applies to them, if it does no more.
    #[serde(skip)]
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
    /// Somewhere in the play, its material or the draw itself gave a fragment with an alpha below 1.
    pub is_ever_translucent: bool,
    pub material: Material,
    /// Which object it is, if its mesh is known, and how that moved over the play.
    pub object: Option<ObjectKey>,
    #[serde(skip)]
    pub track: Track,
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
