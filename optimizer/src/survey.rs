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
    /// Those that it samples, the one on the lowest unit first.
    pub textures: Vec<u32>,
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

/// The string that is its last argument, as of a label or a debug group.
pub fn last_text(call: Call) -> String {
    String::from_utf8_lossy(call.bytes(call.func.params().len() - 1)).trim_end_matches('\0').to_owned()
}

/// What it samples, by unit.
fn textures(draw: &Draw) -> Vec<u32> {
    let mut sampled =
        Vec::from_iter(draw.textures.iter().flatten().map(|sampled| (sampled.unit, sampled.texture.id.name)));
    sampled.sort_unstable();
    let mut seen = BTreeSet::new();
    sampled.into_iter().map(|(_, name)| name).filter(|&name| seen.insert(name)).collect()
}

pub(crate) fn triangles(draw: &Draw) -> Option<u64> {
    let mesh = draw.meshes().ok()?.1.first().filter(|mesh| list_mode(mesh.mode) == Some(gl::TRIANGLES))?;
    Some(mesh.list_len(gl::TRIANGLES) as u64 / 3)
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
        triangles: triangles(draw),
        program: draw.state.selectors.program,
        textures: textures(draw),
        tiles: on_screen.map(|facts| {
            let mut tiles = [0; GRID];
            facts.footprint.mark(&mut tiles);
            tiles
        }),
        samples: facts.map(|facts| facts.samples),
        ..Item::default()
    }
}

/// Follows where in the program a frame's calls come from.
#[derive(Default)]
pub(crate) struct Whereabouts {
    read: usize,
    pub groups: Vec<String>,
    /// Of the last draw.
    pub callers: Vec<String>,
}

impl Whereabouts {
    pub fn move_to(&mut self, calls: &Calls, place: usize) {
        for call in calls.range(self.read..self.read.max(place + 1)) {
            match call.func.name.trim_end_matches("KHR") {
                "glPushDebugGroup" | "glPushGroupMarkerEXT" => self.groups.push(last_text(call)),
                "glPopDebugGroup" | "glPopGroupMarkerEXT" => _ = self.groups.pop(),
                "reelCaller" => self.callers = last_text(call).lines().map(str::to_owned).collect(),
                _ => {}
            }
            self.read += 1;
        }
    }
}

/// The items are in the order of their calls.
fn name_places(items: &mut [Item], calls: &Calls) {
    let mut at = Whereabouts::default();
    for item in items {
        at.move_to(calls, item.id.call);
        item.groups.clone_from(&at.groups);
        item.callers = if item.is_draw { at.callers.clone() } else { Vec::new() };
    }
}

pub fn survey(reel: &Reel, number: u64, facts: &Facts) -> Result<Survey> {
    let mut survey = Survey::default();
    for calls in reel.frames(FrameRange { first: 0, last: number }) {
        for call in calls?.iter().filter(|call| call.func.canonical == f::glObjectLabel) {
            survey.labels.insert((call.u32(0), call.u32(1)), last_text(call));
        }
    }
    let mut lifting =
        Lifting::new(reel, FrameRange { first: number, last: number }, Wants::OPEN_LISTS.and(Wants::TEXTURES));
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
