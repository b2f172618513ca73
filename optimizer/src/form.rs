//! What passes work on: a frame is runs of draws, each ended by a barrier.

use crate::mesh::Mesh;
use crate::state::{Block, Owner, Setting, State};
use reel::{Call, Calls};
use std::ops::Range;
use std::rc::Rc;

/// Why something stays as it is, in words for the user.
pub type Reason = &'static str;

/// Recorded calls, of a frame or of a display list.
#[derive(Clone)]
pub struct Span {
    pub calls: Rc<Calls>,
    pub range: Range<usize>,
}

impl Span {
    pub fn one(calls: &Rc<Calls>, index: usize) -> Span {
        Span { calls: calls.clone(), range: index..index + 1 }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Call<'_>> {
        self.calls.range(self.range.clone())
    }

    pub fn append_to(self, spans: &mut Vec<Span>) {
        match spans.last_mut() {
            Some(last) if Rc::ptr_eq(&last.calls, &self.calls) && last.range.end == self.range.start => {
                last.range.end = self.range.end
            }
            _ => spans.push(self),
        }
    }
}

pub struct Frame {
    pub number: u64,
    pub runs: Vec<Run>,
    /// How many state calls vanished into the model.
    pub state_calls: u64,
}

pub struct Run {
    pub context: u32,
    /// The driver's state before the run, and what it must be at the barrier.
    pub start: State,
    pub end: State,
    /// The same two, for each object whose state changes.
    pub objects: Vec<(Owner, Block, Block)>,
    pub steps: Vec<Step>,
    /// Calls that are not modelled, and the place of the first in its frame.
    pub barrier: Vec<Span>,
    pub origin: usize,
}

pub enum Step {
    Draw(Box<Draw>),
    Upload(Upload),
    /// A call that no pixel depends on.
    Idle {
        origin: usize,
        span: Span,
        what: &'static str,
    },
}

/// `glBufferData` or `glBufferSubData`, on a buffer that holds nothing but geometry.
pub struct Upload {
    pub origin: usize,
    pub span: Span,
    pub buffer: u32,
    /// For the index target: the vertex array object that it goes through, and that object's state.
    pub through: Option<(u32, Block)>,
    /// `None` replaces the whole buffer.
    pub bytes: Option<Range<u64>>,
}

pub struct Draw {
    /// The call of the frame that it came from.
    pub origin: usize,
    /// Without the current values that the geometry overrides.
    pub state: State,
    pub uniforms: Block,
    /// Whether strips, fans and quads may become lists under this state.
    pub decomposable: Result<(), Reason>,
    pub geometry: Geometry,
}

pub enum Geometry {
    Recorded(Recorded),
    /// Meshes of one layout in the shared buffers, drawn in `mode` by one call.
    Shared {
        mode: u32,
        meshes: Vec<Rc<Mesh>>,
    },
}

/// Geometry where the program had it.
pub struct Recorded {
    pub calls: Vec<Span>,
    pub source: Source,
    /// Its content, if a pass asked for it and it can be moved.
    pub mesh: Result<Rc<Mesh>, Reason>,
}

pub enum Source {
    /// `glBegin` to `glEnd`: the current values that this leaves, and whether it sets each of them before
    /// its first vertex.
    Immediate { leaves: Vec<Rc<Setting>>, sets_all_first: bool },
    /// The state of the bound vertex array object.
    Arrays(Block),
}

impl Frame {
    pub fn draws(&self) -> impl Iterator<Item = (u32, &Draw)> {
        self.runs.iter().flat_map(|run| run.steps.iter().filter_map(|step| Some((run.context, step.draw()?))))
    }
}

impl Step {
    pub fn draw(&self) -> Option<&Draw> {
        if let Step::Draw(draw) = self { Some(draw) } else { None }
    }
}
