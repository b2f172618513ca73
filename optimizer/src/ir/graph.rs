//! A frame as render passes and the operations between them, joined by the versions that they read and write.

use super::access::Access;
use super::frame::{Frame, Geometry, Span, Step};
use glapi::{Effect, Func};
use glstate::{ObjectId, Target, Version};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// One draw or operation.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub origin: usize,
    /// `None` for a lifted draw, which may stand for several calls by now.
    pub func: Option<Func>,
    pub access: &'a Access,
    reads_vertices: bool,
}

impl<'a> Work<'a> {
    pub fn reads(&self) -> impl Iterator<Item = &'a Version> {
        self.access.reads.iter().chain(if self.reads_vertices { &self.access.vertices[..] } else { &[] })
    }

    fn is_clear(&self) -> bool {
        self.func.is_some_and(|func| func.effect == Effect::Clear)
    }

    /// The target, if this is a part of a render pass.
    pub fn renders_to(&self) -> Option<&'a Target> {
        let is_draw = self.func.is_none_or(|func| func.work.draws.is_some());
        self.access.target.as_ref().filter(|_| is_draw || self.is_clear())
    }
}

impl Frame {
    /// The calls that draw. These are what `inspect` and `skip` number, so a display list is one draw.
    pub fn draw_calls(&self) -> BTreeSet<usize> {
        let draws = self.work().filter(|work| work.func.is_none_or(|func| func.work.draws.is_some()));
        draws.map(|work| work.origin).collect()
    }

    /// In the order in which it is lowered. Empty unless the graph was wanted.
    pub fn work(&self) -> impl Iterator<Item = Work<'_>> {
        self.runs.iter().flat_map(|run| {
            let steps = run.steps.iter().filter_map(|step| match step {
                Step::Draw(draw) => {
                    let reads_vertices = matches!(draw.geometry, Geometry::Recorded(_));
                    Some(Work { origin: draw.origin, func: None, access: draw.access.as_deref()?, reads_vertices })
                }
                Step::Upload(upload) => {
                    let func = Span::iter(&upload.span).next().map(|call| call.func);
                    Some(Work { origin: upload.origin, func, access: upload.access.as_deref()?, reads_vertices: false })
                }
                Step::Idle { .. } => None,
            });
            steps.chain(run.operations.iter().map(|operation| Work {
                origin: operation.origin,
                func: Some(operation.func),
                access: &operation.access,
                reads_vertices: true,
            }))
        })
    }
}

pub enum NodeKind {
    /// Draws and clears of one target, with nothing between them that uses its images in another way. The frame's
    /// render passes are numbered from 1.
    RenderPass {
        number: usize,
        target: Target,
        draws: usize,
        clears: usize,
    },
    Operation(Func),
}

pub struct Node {
    pub kind: NodeKind,
    /// From the first to the last call that it came from. Uploads can lie within a render pass's range.
    pub calls: RangeInclusive<usize>,
    pub reads: BTreeSet<Version>,
    pub writes: BTreeSet<ObjectId>,
}

pub struct Graph {
    frame: u64,
    /// In the order in which they start.
    pub nodes: Vec<Node>,
}

impl Graph {
    pub fn of(frame: &Frame) -> Graph {
        let (mut nodes, mut open, mut passes) = (Vec::<Node>::new(), None::<(usize, &Target)>, 0);
        for work in frame.work() {
            let mut add = |kind| {
                nodes.push(Node {
                    kind,
                    calls: work.origin..=work.origin,
                    reads: BTreeSet::new(),
                    writes: BTreeSet::new(),
                });
                nodes.len() - 1
            };
            let index = match (work.renders_to(), open, work.func) {
                (Some(target), Some((index, open)), _) if target == open => index,
                (Some(target), ..) => {
                    passes += 1;
                    let index =
                        add(NodeKind::RenderPass { number: passes, target: target.clone(), draws: 0, clears: 0 });
                    open = Some((index, target));
                    index
                }
                (None, _, Some(func)) => {
                    let mut used = work.reads().map(|version| version.object).chain(work.access.writes.iter().copied());
                    open.take_if(|(_, target)| used.any(|object| target.has(object)));
                    add(NodeKind::Operation(func))
                }
                (None, _, None) => continue,
            };
            let node = &mut nodes[index];
            if let NodeKind::RenderPass { draws, clears, .. } = &mut node.kind {
                *if work.is_clear() { clears } else { draws } += 1;
            }
            node.calls = work.origin.min(*node.calls.start())..=work.origin.max(*node.calls.end());
            node.reads.extend(work.reads());
            node.writes.extend(&work.access.writes);
        }
        Graph { frame: frame.number, nodes }
    }

    /// `None` for a version from an earlier frame, or from an upload to a uniform buffer, which is lifted as state.
    pub fn producer(&self, version: &Version) -> Option<&Node> {
        let write = version.written.filter(|write| write.at.frame == self.frame)?;
        self.nodes.iter().rfind(|node| node.calls.contains(&write.at.call) && node.writes.contains(&version.object))
    }
}
