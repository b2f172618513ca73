//! What the whole play shows of the things that passes take to be always so. It is keyed by content, so it also holds for
//! the excerpts of a trace.

use crate::ir::facts::Material;
use crate::ir::track::{ObjectKey, Track};
use crate::ir::variety::Variety;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

#[derive(Default)]
pub(super) struct MeshTracks {
    /// One for each copy, if every frame that draws the mesh has the same number. Their order then tells them apart.
    pub each: Vec<Track>,
    /// For any copy, otherwise.
    pub any: Track,
}

#[derive(Default)]
pub struct Premises {
    /// How many frames were looked at, and of how many frames of play.
    pub witnesses: u64,
    pub frames: u64,
    pub(super) meshes: FxHashMap<u64, MeshTracks>,
    /// Both kinds of key of a [`Material`].
    pub(super) translucent: FxHashSet<u64>,
    /// By [`super::keys::Programs`].
    pub(super) uniforms: FxHashMap<u64, Rc<Variety>>,
}

impl Premises {
    pub(super) fn is_translucent(&self, material: Material) -> bool {
        [material.id].into_iter().chain(material.on_mesh).any(|key| self.translucent.contains(&key))
    }

    /// `None` if no play was scanned. Of a program that it did not use, nothing is known.
    pub(super) fn variety(&self, program: u64) -> Option<Rc<Variety>> {
        (self.frames > 0).then(|| self.uniforms.get(&program).cloned().unwrap_or_default())
    }

    pub(super) fn track(&self, object: ObjectKey) -> Track {
        match self.meshes.get(&object.mesh) {
            Some(tracks) if tracks.each.len() == object.copies as usize => tracks.each[object.nth as usize].clone(),
            Some(tracks) => tracks.any.clone(),
            None => Track::Unseen,
        }
    }
}
