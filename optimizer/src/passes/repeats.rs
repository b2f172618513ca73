//! Which meshes are static: those that two frames of a window draw.

use crate::ir::frame::{Draw, Frame};
use crate::ir::mesh::{Mesh, list_mode};
use crate::ir::reason::Reason;
use glapi::gl;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// For each mesh, the first frame that draws it and whether another does.
pub struct Repeats(FxHashMap<u64, (u64, bool)>);

impl Repeats {
    pub fn of(frames: &[Frame]) -> Repeats {
        let mut seen = FxHashMap::default();
        for frame in frames {
            for mesh in frame.draws().filter_map(|(_, draw)| draw.meshes().ok()).flat_map(|(_, meshes)| meshes) {
                let (first, repeats) = seen.entry(mesh.digest).or_insert((frame.number, false));
                *repeats |= *first != frame.number;
            }
        }
        Repeats(seen)
    }

    /// The draw's mesh, if it is static and may be drawn as a list of triangles.
    pub fn static_triangles<'a>(&self, draw: &'a Draw) -> Result<&'a Rc<Mesh>, Reason> {
        let (mode, [mesh]) = draw.meshes()? else { return Err("draws of several meshes") };
        match mode {
            _ if list_mode(mode) != Some(gl::TRIANGLES) => Err("points and lines"),
            _ if !self.0.get(&mesh.digest).is_some_and(|(_, repeats)| *repeats) => {
                Err("meshes that only one frame draws")
            }
            gl::TRIANGLES => Ok(mesh),
            _ => draw.may_become_list(mode).and(Ok(mesh)),
        }
    }
}
