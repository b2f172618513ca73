//! Simplifies static meshes as far as their size on screen allows. A mesh has one level for each doubling of that
//! size, so that its levels repeat as a game's would.

use super::pass::{Pass, PassContext};
use super::repeats::Repeats;
use crate::glsl::Reflections;
use crate::ir::frame::{Draw, Frame};
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::{Slot, gl};
use meshopt::SimplifyOptions;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use transform::{Advice, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};

const ERROR: OptionSpec =
    OptionSpec::new("error", "1", Kind::Number(0.01..=100.0), "how many pixels a surface may move");

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PLACE, run: lod };

pub const ENTRY: Entry = Entry {
    name: "lod",
    about: "simplify static meshes that are small on screen",
    class: PictureClass::Lossy,
    options: &[ERROR],
    advice: &[Advice {
        name: "lod",
        order: 160,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Lossy,
        findings: Findings::None,
        title: "Simplify small meshes",
        remedy: "Keep levels of detail, and choose by the size on screen.",
        also_costs: None,
    }],
};

const FEWEST_TRIANGLES: usize = 32;
/// A mesh that is larger on screen has parts far nearer than its size says.
const MOST_PIXELS: f32 = 1024.0;

/// `error` is a fraction of the mesh's size.
fn simplified(mesh: &Mesh, position: Slot, error: f32) -> Result<Rc<Mesh>, Reason> {
    let positions = mesh.values(position).ok_or("meshes whose positions are packed")?;
    let positions = Vec::from_iter(positions.iter().map(|position| position.truncate().to_array()));
    // Neighbouring meshes share their borders, and would crack apart.
    let indices =
        meshopt::simplify_decoder(&mesh.welded_triangles(), &positions, 3, error, SimplifyOptions::LockBorder, None);
    let is_simpler = !indices.is_empty() && 10 * indices.len() < 9 * mesh.list_len(gl::TRIANGLES);
    if is_simpler { Ok(mesh.with_triangles(indices)) } else { Err("meshes that are as simple as their size allows") }
}

/// The mesh, its positions' slot, and the power of two that bounds its size on screen.
fn candidate(draw: &Draw, repeats: &Repeats, reflections: &mut Reflections) -> Result<(Rc<Mesh>, Slot, i32), Reason> {
    let (mesh, facts) = (repeats.static_triangles(draw)?, draw.facts()?);
    let placed = reflections.of(draw).ok().and_then(|reflection| Some(reflection.pose.as_ref().ok()?.0[0].0));
    let position = placed.or(mesh.layout.0.iter().map(|attribute| attribute.slot).find(|slot| slot.is_position()));
    match position {
        _ if mesh.list_len(gl::TRIANGLES) < 3 * FEWEST_TRIANGLES => Err("meshes of a few triangles"),
        _ if facts.footprint.pixels > MOST_PIXELS => Err("meshes that are large on screen"),
        _ if facts.is_multipass => Err("draws that are one of several passes over a surface"),
        Some(slot) => Ok((mesh.clone(), slot, facts.footprint.pixels.max(4.0).log2().ceil() as i32)),
        None => Err("meshes whose positions were not found"),
    }
}

fn lod(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let error: f32 = pass_context.chosen(&ENTRY).number(&ERROR).unwrap_or(1.0);
    let (repeats, mut reflections, mut levels) = (Repeats::of(frames), Reflections::default(), FxHashMap::default());
    let triangles = |frame: &Frame| {
        let meshes = frame.draws().flat_map(|(_, draw)| draw.meshes().map_or(&[][..], |(_, meshes)| meshes));
        meshes.map(|mesh| mesh.list_len(gl::TRIANGLES) as u64 / 3).sum()
    };
    for frame in frames {
        let before = triangles(frame);
        for draw in frame.draws_mut() {
            let simpler = candidate(draw, &repeats, &mut reflections).and_then(|(mesh, slot, level)| {
                levels
                    .entry((mesh.digest, level))
                    .or_insert_with(|| simplified(&mesh, slot, error / 2f32.powi(level)))
                    .clone()
            });
            outcome.tally(simpler.map(|mesh| draw.share(gl::TRIANGLES, vec![mesh])).and(Ok("draws simplified")));
        }
        outcome.measure("triangles a frame", [before, triangles(frame)], 1);
    }
}
