//! What only a driver knows about each draw. A probe replay finds it out, and the passes get it as data.

use super::footprint::Footprint;
use super::reason::Reason;
use super::track::{ObjectKey, Track};
use super::triangles::LargeTriangle;
use super::variety::Variety;
use glam::Mat4;
use glapi::Slot;
use glstate::ContextId;
use glstate::live::{DepthState, FixedVertex, Interface, Matrices, Setup};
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

/// How a draw lies over the others of its stretch. The default is what is safe to assume.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cover {
    /// 0 for points and lines, and where its primitives are not known.
    pub triangles: u64,
    /// How many samples would pass after the rest of its stretch.
    pub final_samples: u64,
    /// How many of its samples land where the depth buffer still has its clear value, if it may hide others.
    pub samples_on_cleared: u64,
    /// It blends, but has an alpha of 1 wherever it is nearer than what was there.
    pub is_opaque_in_front: bool,
    /// All its fragments are where the depth buffer still has its clear value, or none is.
    pub is_all_on_cleared: bool,
    pub is_all_on_drawn: bool,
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
    /// If textures are wanted.
    pub large_triangles: Vec<LargeTriangle>,
    /// The attribute with its positions, and the matrix that its shader applies to them, if it does no more.
    #[serde(skip)]
    pub placement: Option<(Slot, Mat4)>,
    /// How many samples passed the tests, and whether any would after the rest of its stretch.
    pub samples: u64,
    pub shows_at_last: bool,
    pub cover: Cover,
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
    /// Of its program's uniforms over the whole play, if that was scanned.
    #[serde(skip)]
    pub variety: Option<Rc<Variety>>,
}

impl DrawFacts {
    /// For two draws with equal state that become one.
    pub fn absorb(&mut self, other: &DrawFacts) {
        let was_empty = self.footprint.is_empty();
        self.footprint.add(&other.footprint);
        self.samples += other.samples;
        self.placement = None;
        self.large_triangles.clear();
        self.ties |= other.ties;
        self.is_multipass |= other.is_multipass;
        let (ours, theirs) = (self.cover, other.cover);
        // A draw that is off screen was not tried, and has no fragment to contradict the other's.
        let both =
            |fact: fn(&Cover) -> bool| (was_empty || fact(&ours)) && (other.footprint.is_empty() || fact(&theirs));
        self.cover = Cover {
            triangles: ours.triangles + theirs.triangles,
            final_samples: ours.final_samples + theirs.final_samples,
            samples_on_cleared: ours.samples_on_cleared + theirs.samples_on_cleared,
            is_opaque_in_front: both(|cover| cover.is_opaque_in_front),
            is_all_on_cleared: both(|cover| cover.is_all_on_cleared),
            is_all_on_drawn: both(|cover| cover.is_all_on_drawn),
        };
    }

    /// The least and the greatest depth that its primitives have in the window.
    pub fn depths(&self) -> [f32; 2] {
        let DepthState { range: [near, far], is_zero_to_one, has_offset, .. } = self.setup.depth;
        let [from, to] = self.footprint.bounds.map(|corner| {
            let along = if is_zero_to_one { corner.z } else { corner.z.midpoint(1.0) };
            near + (far - near) * along.clamp(0.0, 1.0)
        });
        if has_offset { [0.0, 1.0] } else { [from.min(to), from.max(to)] }
    }

    /// Whether it can write another depth than the clear value, unless its shader does that.
    pub fn changes_depth(&self) -> bool {
        self.setup.writes_depth && self.depths() != [self.setup.depth.clear_value; 2]
    }
}
