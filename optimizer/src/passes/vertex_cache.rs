//! Reorders the triangles of static meshes, so that a vertex is used again while the GPU still has it.

use super::order::class;
use super::pass::{Pass, PassContext};
use super::repeats::Repeats;
use crate::ir::frame::{Draw, Frame};
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::gl;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::OWN_TIES, run: vertex_cache };

pub const ENTRY: Entry = Entry {
    name: "vertex-cache",
    about: "reorder the triangles of static meshes for the vertex cache",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "vertex-cache",
        order: 110,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Meshes("draws have their triangles in an order that shades vertices again and again"),
        title: "Reorder triangles for the vertex cache",
        remedy: "Run these meshes through a vertex cache optimiser when they are built.",
        also_costs: None,
    }],
};

/// Misses are counted for a first-in, first-out cache of this many vertices.
const CACHE: u32 = 16;
/// A mesh of fewer vertices has nothing to gain.
pub const FEWEST_TO_REORDER: usize = 3 * CACHE as usize;

fn misses(indices: &[u32], mesh: &Mesh) -> u64 {
    meshopt::analyze_vertex_cache(indices, mesh.vertex_count(), CACHE, 0, 0).vertices_transformed.into()
}

fn candidate<'a>(draw: &'a Draw, repeats: &Repeats) -> Result<&'a Rc<Mesh>, Reason> {
    let (mesh, facts) = (repeats.static_triangles(draw)?, draw.facts()?);
    class(facts)?;
    match mesh.count() {
        ..FEWEST_TO_REORDER => Err("meshes that fit in the cache"),
        _ if facts.ties_with_itself => Err("meshes whose own triangles tie in depth"),
        _ => Ok(mesh),
    }
}

fn vertex_cache(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    let (repeats, mut done) = (Repeats::of(frames), FxHashMap::default());
    for draw in frames.iter_mut().flat_map(Frame::draws_mut) {
        let Some(mesh) = outcome.unless_left(candidate(draw, &repeats)) else { continue };
        let (better, [before, after]) = done.entry(mesh.digest).or_insert_with(|| {
            let indices = meshopt::optimize_vertex_cache(&mesh.welded_triangles(), mesh.vertex_count());
            let counts = [misses(&mesh.list(gl::TRIANGLES), mesh), misses(&indices, mesh)];
            (mesh.with_triangles(indices), counts)
        });
        outcome.measure(
            "cache misses per triangle",
            [*before, *before.min(after)],
            mesh.list_len(gl::TRIANGLES) as u64 / 3,
        );
        if outcome.tally(if after < before { Ok("draws reordered") } else { Err("meshes that are in a good order") }) {
            draw.share(gl::TRIANGLES, vec![better.clone()]);
        }
    }
}
