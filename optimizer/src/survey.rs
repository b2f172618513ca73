//! One frame's draws in a programmer's terms: what each draws, with what, where on screen, and from where in the source.

use crate::ir::footprint::GRID;
use crate::ir::frame::{Draw, DrawId, Frame, Geometry, Span, Step};
use crate::ir::mesh::list_mode;
use crate::ir::wants::Wants;
use crate::lift::range::Lifting;
use crate::probe::Facts;
use anyhow::{Context, Result};
use glapi::{f, gl};
use glstate::digest::digest;
use reel::{Call, Calls, FrameRange, Reel};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A draw, or calls between draws that are not modelled.
#[derive(Clone, Default)]
pub struct Item {
    pub id: DrawId,
    /// The place after its last call in the frame.
    pub end: usize,
    pub is_draw: bool,
    pub function: &'static str,
    /// Equal for equal geometry.
    pub mesh: Option<u64>,
    pub triangles: Option<u64>,
    pub program: u32,
    /// The one on its lowest unit.
    pub texture: Option<u32>,
    /// A bit for each tile of the screen that it may touch, bottom row first. `None` if that is not known.
    pub tiles: Option<[u64; GRID]>,
    pub samples: Option<u64>,
    /// The debug groups around it, outermost first, and the functions that made it, innermost first.
    pub groups: Vec<String>,
    pub callers: Vec<String>,
}

#[derive(Default)]
pub struct Survey {
    pub items: Vec<Item>,
    /// By `GL_TEXTURE` or `GL_PROGRAM`, and name.
    pub labels: BTreeMap<(u32, u32), String>,
}

/// What a pass can change about each draw of a frame: its state, its geometry, and the draw before it.
pub(crate) fn fingerprints(frame: &Frame) -> FxHashMap<DrawId, u64> {
    let mut before: Option<DrawId> = None;
    let print = |(_, draw): (_, &Draw)| {
        let meshes = draw.meshes().map(|(_, meshes)| Vec::from_iter(meshes.iter().map(|mesh| mesh.digest)));
        let is_shared = matches!(draw.geometry, Geometry::Shared { .. });
        let id = draw.id();
        // A draw that only lost its neighbour has not moved.
        let has_moved = before.replace(id) > Some(id);
        (id, digest((draw.state_digest(), meshes, is_shared, has_moved)))
    };
    frame.draws().map(print).collect()
}

/// The draws that went, changed or jumped ahead between two sets of [`fingerprints`].
pub(crate) fn touched(before: &FxHashMap<DrawId, u64>, after: &FxHashMap<DrawId, u64>) -> BTreeSet<DrawId> {
    before.iter().filter(|(id, print)| after.get(id) != Some(print)).map(|(id, _)| *id).collect()
}

fn last_text(call: Call) -> String {
    String::from_utf8_lossy(call.bytes(call.func.params().len() - 1)).trim_end_matches('\0').to_owned()
}

fn texture(draw: &Draw) -> Option<u32> {
    let is_sampler = |ty: u32| matches!(ty, gl::SAMPLER_1D..=gl::SAMPLER_2D_RECT_SHADOW | gl::SAMPLER_1D_ARRAY..=gl::SAMPLER_CUBE_SHADOW);
    let samples = draw.facts().map_or(true, |facts| match (&facts.interface, &facts.fixed) {
        (Some(interface), _) => interface.uniforms.iter().any(|uniform| is_sampler(uniform.ty)),
        (None, fixed) => fixed.as_ref().is_none_or(|fixed| !fixed.units.is_empty()),
    });
    let bound = draw.state.settings.iter().filter(|(key, _)| samples && key.family == f::glBindTexture);
    let named = bound.filter_map(|(key, setting)| Some((key.unit, *setting.call().words.last()? as u32)));
    named.filter(|&(_, name)| name != 0).min().map(|(_, name)| name)
}

/// Where the spans end, if they are the frame's own calls and not a display list's.
fn end(spans: &[Span], calls: &Rc<Calls>) -> Option<usize> {
    spans.last().filter(|span| Rc::ptr_eq(&span.calls, calls)).map(|span| span.range.end)
}

fn draw_item(draw: &Draw, calls: &Rc<Calls>) -> Item {
    let spans = if let Geometry::Recorded(recorded) = &draw.geometry { &recorded.calls[..] } else { &[] };
    let (mesh, facts) = (draw.meshes().ok().map(|(_, meshes)| &meshes[0]), draw.facts().ok());
    let placed = facts.filter(|facts| facts.footprint.distance.is_some() || facts.footprint.is_empty());
    let on_screen = placed.filter(|facts| facts.setup.viewport == facts.setup.window.into());
    Item {
        id: draw.id(),
        end: end(spans, calls).unwrap_or(draw.origin + 1),
        is_draw: true,
        function: calls.get(draw.origin).func.name,
        mesh: mesh.map(|mesh| mesh.digest),
        triangles: mesh
            .filter(|mesh| list_mode(mesh.mode) == Some(gl::TRIANGLES))
            .map(|mesh| mesh.list_len(gl::TRIANGLES) as u64 / 3),
        program: draw.state.selectors.program,
        texture: texture(draw),
        tiles: on_screen.map(|facts| {
            let mut tiles = [0; GRID];
            facts.footprint.mark(&mut tiles);
            tiles
        }),
        samples: facts.map(|facts| facts.samples),
        ..Item::default()
    }
}

/// The items are in the order of their calls.
fn name_places(items: &mut [Item], calls: &Calls) {
    let (mut groups, mut callers, mut read) = (Vec::new(), Vec::new(), 0);
    for item in items {
        for call in calls.range(read..read.max(item.id.call + 1)) {
            match call.func.name.trim_end_matches("KHR") {
                "glPushDebugGroup" | "glPushGroupMarkerEXT" => groups.push(last_text(call)),
                "glPopDebugGroup" | "glPopGroupMarkerEXT" => _ = groups.pop(),
                "reelCaller" => callers = last_text(call).lines().map(str::to_owned).collect(),
                _ => {}
            }
            read += 1;
        }
        item.groups.clone_from(&groups);
        item.callers = if item.is_draw { callers.clone() } else { Vec::new() };
    }
}

pub fn survey(reel: &Reel, number: u64, facts: &Facts) -> Result<Survey> {
    let mut survey = Survey::default();
    for calls in reel.frames(FrameRange { first: 0, last: number }) {
        for call in calls?.iter().filter(|call| call.func.canonical == f::glObjectLabel) {
            survey.labels.insert((call.u32(0), call.u32(1)), last_text(call));
        }
    }
    let mut lifting = Lifting::new(reel, FrameRange { first: number, last: number }, Wants::OPEN_LISTS);
    let (calls, mut frame) = lifting.next().context("the trace ends early")??;
    facts.attach(&mut frame)?;
    for run in &frame.runs {
        survey.items.extend(run.steps.iter().filter_map(Step::draw).map(|draw| draw_item(draw, &calls)));
        let barrier = || run.barrier.iter().flat_map(Span::iter);
        let bytes = |call: &Call| (0..call.words.len()).map(|slot| call.bytes(slot).len()).sum::<usize>();
        let heaviest = barrier().rev().max_by_key(|call| (!call.func.is_event(), bytes(call), call.func == f::glClear));
        survey.items.extend(heaviest.map(|call| Item {
            id: DrawId { call: run.origin, nth: 0 },
            end: end(&run.barrier, &calls).unwrap_or(run.origin + 1),
            function: call.func.name,
            ..Item::default()
        }));
    }
    name_places(&mut survey.items, &calls);
    Ok(survey)
}
