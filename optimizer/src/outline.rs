//! One frame as `inspect` shows it: its render passes, the operations between them, and the commands of each.
//!
//! A command is something that a replay can stop around, so a display list is one draw, whatever it holds.

use crate::ir::frame::Frame;
use crate::ir::graph::{Graph, NodeKind};
use crate::ir::wants::Wants;
use crate::lift::range::Lifting;
use crate::survey::{Whereabouts, triangles};
use anyhow::{Context, Result};
use glapi::{Class, Effect, Func, f};
use glstate::{Image, ObjectId};
use reel::{Calls, FrameRange, Reel};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// With its number, as `dump --draws` has it.
    RenderPass(usize),
    /// Neighbouring calls of one function.
    Operation(Func),
    /// Those between two render passes. One within a pass counts as a part of the next command.
    Uploads,
}

pub struct Node {
    pub kind: Kind,
    pub first_call: usize,
    /// The images that it draws, clears or blits to.
    pub images: Vec<Image>,
    /// Each with the node of this frame that wrote it last, if one did.
    pub reads: BTreeSet<(ObjectId, Option<usize>)>,
    pub writes: BTreeSet<ObjectId>,
}

/// A draw, a clear or an operation.
pub struct Command {
    pub calls: Range<usize>,
    pub node: usize,
    /// Its place among the frame's draws.
    pub draw: Option<usize>,
    pub triangles: Option<u64>,
    /// Those that it may sample. Only the driver knows which of them its compiler has kept.
    pub textures: BTreeSet<u32>,
    /// The debug groups around it, outermost first, and the functions that made it, innermost first.
    pub groups: Vec<String>,
    pub callers: Vec<String>,
}

pub struct Outline {
    pub calls: Rc<Calls>,
    pub nodes: Vec<Node>,
    pub commands: Vec<Command>,
    /// By program: the type and source of each shader.
    pub sources: BTreeMap<u32, Vec<(u32, Rc<str>)>>,
}

/// For each call, the calls around it that nothing may come between: those of its `glBegin`, or of its `glNewList`.
pub fn unbroken(calls: &Calls) -> Vec<Range<usize>> {
    let (mut all, mut closer) = (Vec::new(), None);
    for (place, call) in calls.iter().enumerate() {
        closer = match (closer, call.func) {
            (None, f::glBegin) => Some(f::glEnd),
            (None, f::glNewList) => Some(f::glEndList),
            (closer, func) => closer.filter(|&closer| closer != func && place + 1 < calls.len()),
        };
        if closer.is_none() {
            all.resize(place + 1, all.len()..place + 1);
        }
    }
    all.resize(calls.len(), all.len()..calls.len());
    all
}

/// The nodes, and for each of the graph's the one that it has become a part of.
fn nodes(graph: &Graph) -> (Vec<Node>, Vec<Option<usize>>) {
    let (mut nodes, mut places, mut pass_ends) = (Vec::<Node>::new(), Vec::new(), 0);
    for node in &graph.nodes {
        let (kind, images) = match &node.kind {
            NodeKind::RenderPass { number, target, .. } => {
                pass_ends = *node.calls.end();
                (Kind::RenderPass(*number), target.0.clone())
            }
            NodeKind::Operation(func)
                if matches!(func.effect, Effect::Upload | Effect::Event) && *func != f::reelSwap =>
            {
                (Kind::Uploads, Vec::new())
            }
            NodeKind::Operation(func) => (Kind::Operation(*func), Vec::new()),
        };
        let is_idle = node.reads.is_empty() && node.writes.is_empty() && kind != Kind::Operation(f::reelSwap);
        if (kind == Kind::Uploads || is_idle) && *node.calls.start() < pass_ends && !matches!(kind, Kind::RenderPass(_))
        {
            places.push(None);
            continue;
        }
        let blits = matches!(kind, Kind::Operation(func) if func.work.writes_to(Class::Framebuffer));
        if blits || nodes.last().is_none_or(|last| last.kind != kind) {
            nodes.push(Node {
                kind,
                first_call: *node.calls.start(),
                images,
                reads: BTreeSet::new(),
                writes: BTreeSet::new(),
            });
        }
        places.push(Some(nodes.len() - 1));
    }
    let by_start = BTreeMap::from_iter(graph.nodes.iter().map(|node| *node.calls.start()).zip(places.iter().copied()));
    for (node, place) in graph.nodes.iter().zip(&places).filter_map(|(node, place)| Some((node, (*place)?))) {
        let producer = |version| by_start[graph.producer(version)?.calls.start()].filter(|&from| from != place);
        nodes[place].reads.extend(node.reads.iter().map(|version| (version.object, producer(version))));
        nodes[place].writes.extend(&node.writes);
    }
    (nodes, places)
}

fn commands(frame: &Frame, calls: &Calls) -> (Vec<Node>, Vec<Command>) {
    let (graph, extents, draws) = (Graph::of(frame), unbroken(calls), Vec::from_iter(frame.draw_calls()));
    let (mut nodes, places) = nodes(&graph);
    let [mut passes, mut operations] = [BTreeMap::new(), BTreeMap::new()];
    for (node, place) in graph.nodes.iter().zip(places) {
        let of_kind = if matches!(node.kind, NodeKind::RenderPass { .. }) { &mut passes } else { &mut operations };
        of_kind.insert(*node.calls.start(), place);
    }
    let (mut commands, mut at) = (Vec::<Command>::new(), Whereabouts::default());
    for work in frame.work() {
        let of_kind = if work.renders_to().is_some() { &passes } else { &operations };
        let Some((_, &Some(node))) = of_kind.range(..=work.origin).next_back() else { continue };
        if let (Some(target), []) = (&work.access.target, &nodes[node].images[..]) {
            nodes[node].images.clone_from(&target.0);
        }
        let textures = work.access.reads.iter().filter(|version| version.object.class == Class::Texture);
        let textures = textures.map(|version| version.object.name);
        if let Some(last) = commands.last_mut().filter(|last| work.origin < last.calls.end) {
            last.textures.extend(textures);
            continue;
        }
        at.move_to(calls, work.origin);
        let draw = draws.binary_search(&work.origin).ok();
        commands.push(Command {
            calls: extents[work.origin].clone(),
            node,
            draw,
            triangles: None,
            textures: textures.collect(),
            groups: at.groups.clone(),
            callers: if draw.is_some() { at.callers.clone() } else { Vec::new() },
        });
    }
    let mut counts = BTreeMap::<usize, Option<u64>>::new();
    for (_, draw) in frame.draws() {
        let count = counts.entry(draw.origin).or_insert(Some(0));
        *count = count.zip(triangles(draw)).map(|(some, more)| some + more);
    }
    commands.iter_mut().for_each(|command| command.triangles = counts.get(&command.calls.start).copied().flatten());
    (nodes, commands)
}

pub fn outline(reel: &Reel, number: u64) -> Result<Outline> {
    let mut lifting =
        Lifting::new(reel, FrameRange { first: number, last: number }, Wants::OPEN_LISTS.and(Wants::GRAPH));
    let (calls, frame) = lifting.next().context("the trace ends early")??;
    let (nodes, commands) = commands(&frame, &calls);
    // A program may be gone by the frame's end.
    let drawn =
        frame.draws().filter_map(|(_, draw)| Some((draw.state.selectors.program, &draw.program.as_ref()?.stages[..])));
    let programs = BTreeMap::from_iter(lifting.lifter.sources().chain(drawn));
    let sources = programs
        .into_iter()
        .map(|(name, stages)| (name, stages.iter().map(|stage| (stage.kind, stage.source.clone())).collect()));
    Ok(Outline { sources: sources.collect(), calls, nodes, commands })
}
