//! Decides from where a frame's window is split, which runs can be drawn again, and which draws are dealt out.

use super::{Split, hazards};
use crate::ir::facts::DrawFacts;
use crate::ir::frame::{Draw, Frame, Geometry, Recorded, Run, Source, Span, Step};
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::passes::order::{Class, class};
use glapi::{f, gl};
use std::ops::Range;
use std::rc::Rc;

/// About as many fragments as cost what one triangle does.
pub const FRAGMENTS_A_TRIANGLE: u64 = 16;
/// A merge by depth has to be paid for by this part of the frame's weight, at least.
const LEAST_DEALT: f64 = 0.2;

/// A step, by its run's place in the frame and its own in the run.
pub type Place = (usize, usize);

pub struct Plan {
    /// The first run that is split.
    pub start: usize,
    /// The last of the runs from `start` on that can be drawn again.
    pub repeats_until: Option<usize>,
    pub dealt: Option<Dealt>,
    pub keeps: bool,
}

pub struct Dealt {
    pub first: Place,
    pub last: Place,
    pub sign: i8,
    /// Nothing is drawn after them.
    pub is_last: bool,
}

/// Its facts, if a worker can leave the draw out with no effect but on its target's pixels.
pub fn divisible(draw: &Draw) -> Result<&DrawFacts, Reason> {
    let facts = draw.facts()?;
    match &draw.geometry {
        Geometry::Recorded(Recorded { source: Source::Immediate { .. }, .. }) => {
            Err("glBegin draws that stay as they are")
        }
        _ => Ok(facts),
    }
}

fn in_window(draw: &Draw) -> Option<&DrawFacts> {
    divisible(draw).ok().filter(|facts| facts.setup.is_window)
}

pub fn weight(draw: &Draw) -> u64 {
    let count = |meshes: &[Rc<Mesh>]| meshes.iter().map(|mesh| mesh.list_len(gl::TRIANGLES) / 3).sum::<usize>();
    let triangles = draw.meshes().map_or(0, |(_, meshes)| match &draw.instances {
        Some(instances) => instances.split(meshes).map(|(meshes, times)| count(meshes) * times).sum(),
        None => count(meshes),
    });
    let fragments = draw.facts().map_or(0, |facts| facts.samples);
    1 + triangles as u64 + fragments / FRAGMENTS_A_TRIANGLE
}

/// The direction of its depth test, if its pixels are the same whoever draws it and when.
pub fn dealable(draw: &Draw) -> Option<i8> {
    let facts = in_window(draw).filter(|facts| !facts.is_multipass)?;
    // The samples of a pixel cannot be read one by one, and so not merged.
    if matches!(facts.setup.formats, Some(Ok(formats)) if formats.samples > 1) {
        return None;
    }
    let Class::Covers { depth_sign, color_mask: [true, true, true, _] } = class(facts).ok()? else { return None };
    Some(depth_sign)
}

/// Whether all that lies between the first run's start and the last one's barrier can be made again.
pub fn can_repeat_all(runs: &[Run]) -> bool {
    let mut depth = 0;
    let mut is_harmless = |run| {
        hazards::repeatable(run).is_some_and(|mut steps| {
            steps.all(|step| {
                depth += step;
                depth >= 0
            })
        })
    };
    runs.iter().all(|run| steps_repeat(run, |_| true))
        && runs[..runs.len() - 1].iter().all(&mut is_harmless)
        && depth == 0
}

fn can_repeat(run: &Run) -> bool {
    steps_repeat(run, |draw| in_window(draw).is_some())
}

fn steps_repeat(run: &Run, is_wanted: fn(&Draw) -> bool) -> bool {
    let reads_memory = |draw: &Draw| match &draw.geometry {
        Geometry::Recorded(recorded) => {
            recorded.calls.iter().flat_map(Span::iter).any(|call| call.func == f::reelClientMemory)
        }
        Geometry::Shared { .. } => false,
    };
    // An upload after the last draw from the program's own buffers is only wasted when it is made again.
    let reads_buffers =
        run.steps.iter().filter_map(Step::draw).any(|draw| matches!(draw.geometry, Geometry::Recorded(_)));
    run.steps.iter().all(|step| match step {
        Step::Draw(draw) => is_wanted(draw) && !reads_memory(draw),
        Step::Upload(_) => !reads_buffers,
        Step::Idle { .. } => true,
    })
}

/// The heaviest runs that can be drawn again: nothing between them draws or lasts, and attribute stacks balance.
fn repeatable(runs: &[Run], from: usize) -> Option<Range<usize>> {
    // For each level of the stacks: the run that it starts at, and the weight before that.
    let (mut starts, mut total, mut best) = (vec![(from, 0)], 0, (0, None));
    for (index, run) in runs.iter().enumerate().skip(from) {
        total += run.steps.iter().filter_map(Step::draw).map(weight).sum::<u64>();
        let (next, (first, before)) = ((index + 1, total), starts[starts.len() - 1]);
        if can_repeat(run) && total - before > best.0 {
            best = (total - before, Some(first..index + 1));
        }
        let Some(steps) = hazards::repeatable(run).filter(|_| can_repeat(run)) else {
            starts = vec![next];
            continue;
        };
        for step in steps {
            match step {
                1 => starts.push(next),
                _ if starts.len() > 1 => _ = starts.pop(),
                _ => starts[0] = next,
            }
        }
    }
    best.1
}

/// The heaviest sequence of draws that can be dealt out, with nothing else drawn between them.
fn dealt(runs: &[Run], from: usize) -> Option<Dealt> {
    let (mut sequences, mut is_open, mut total) = (Vec::<(u64, Dealt)>::new(), false, 0);
    for (index, run) in runs.iter().enumerate().skip(from) {
        let draws = run.steps.iter().enumerate().filter_map(|(at, step)| Some(((index, at), step.draw()?)));
        let is_seen = |draw: &Draw| in_window(draw).is_none_or(|facts| !facts.footprint.is_empty());
        for (place, draw) in draws.filter(|(_, draw)| is_seen(draw)) {
            total += weight(draw);
            match (dealable(draw), sequences.last_mut()) {
                (Some(sign), Some((sum, open))) if is_open && open.sign == sign => {
                    (*sum, open.last) = (*sum + weight(draw), place)
                }
                (Some(sign), _) => {
                    sequences.push((weight(draw), Dealt { first: place, last: place, sign, is_last: false }))
                }
                (None, _) => {}
            }
            is_open = dealable(draw).is_some();
        }
        is_open &= !hazards::may_draw(run);
    }
    sequences.last_mut().into_iter().for_each(|(_, last)| last.is_last = is_open);
    let (sum, best) = sequences.into_iter().max_by_key(|(sum, _)| *sum)?;
    (sum as f64 >= LEAST_DEALT * total as f64).then_some(best)
}

/// `None` if all that is drawn to the window is serial.
pub fn plan(frame: &Frame, split: Split) -> Option<Plan> {
    let runs = &frame.runs;
    let from = runs.iter().rposition(hazards::needs_window).map_or(0, |last| last + 1);
    let has_work = |run: &Run| run.steps.iter().filter_map(Step::draw).any(|draw| in_window(draw).is_some());
    let first = from + runs[from..].iter().position(has_work)?;
    let span = if split.repeats { Some(repeatable(runs, first)?) } else { None };
    Some(Plan {
        start: span.as_ref().map_or(from, |span| span.start),
        repeats_until: span.map(|span| span.end - 1),
        dealt: dealt(runs, first).filter(|_| split.deals),
        keeps: from > 0 || !runs[..first].iter().any(|run| hazards::cleared(run) & gl::COLOR_BUFFER_BIT != 0),
    })
}
