//! A frame is runs of draws, each ended by a barrier.

use super::access::{Access, Operation};
use super::facts::DrawFacts;
use super::framebuffer::Framebuffers;
use super::load::Load;
use super::mesh::Mesh;
use super::program::Program;
use super::reason::Reason;
use super::state::{Block, Owner, Setting, State};
use super::texture::Sampled;
use glapi::state::Key;
use glapi::{Version, f, gl};
use glstate::ContextId;
use glstate::digest::digest;
use reel::{Bytes, Call, Calls};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct DrawId {
    /// The call of its frame that the draw came from.
    pub call: usize,
    /// How many draws that call made before it.
    pub nth: u32,
}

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
    pub uniforms: Traffic,
    /// If textures are wanted.
    pub framebuffers: Framebuffers,
}

/// Calls that send uniforms, loose or to a buffer, and their bytes.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub uploads: u64,
    pub bytes: u64,
}

impl Traffic {
    pub fn add(&mut self, call: Call) {
        let floats = call.func.slots.iter().filter(|param| param.name.starts_with('v') && param.pointer.is_none());
        let data = (0..call.words.len()).map(|slot| call.bytes(slot).len());
        self.uploads += 1;
        self.bytes += floats.map(|param| param.ty.bytes()).chain(data).sum::<usize>() as u64;
    }
}

pub struct Run {
    pub context: ContextId,
    pub version: Version,
    /// The driver's state before the run, and what it must be at the barrier.
    pub start: State,
    pub end: State,
    /// The same two, for each object whose state changes.
    pub objects: Vec<(Owner, Block, Block)>,
    pub loads: Vec<Rc<Load>>,
    pub steps: Vec<Step>,
    /// Calls that need all state to be as it was recorded, and the place of the first in its frame.
    pub barrier: Vec<Span>,
    pub origin: usize,
    /// Those of them that read or write contents, if the graph is wanted.
    pub operations: Vec<Operation>,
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

/// To a buffer that holds nothing but geometry.
pub struct Upload {
    pub origin: usize,
    pub span: Span,
    pub buffer: u32,
    /// If the graph is wanted.
    pub access: Option<Box<Access>>,
    /// For the index target: the vertex array object that it goes through, and that object's state.
    pub through: Option<(u32, Block)>,
    pub change: Change,
}

#[derive(Clone)]
pub enum Change {
    Whole,
    Part(Range<u64>),
    /// Bytes that are written through a mapping, which needs no binding.
    Mapped(Range<u64>),
    /// Hands the driver earlier writes to a mapping.
    Flush,
}

#[derive(Clone)]
pub struct Draw {
    /// The call of the frame that it came from, and how many draws that call made before it.
    pub origin: usize,
    pub nth: u32,
    /// Only neighbours of one stretch may change places: they have one target, and the same state is known.
    pub stretch: u32,
    /// Without the current values that the geometry overrides.
    pub state: State,
    pub uniforms: Block,
    /// Whether strips, fans and quads may become lists under this state.
    pub decomposable: Result<(), Reason>,
    pub geometry: Geometry,
    /// If the graph is wanted.
    pub access: Option<Rc<Access>>,
    /// Its GLSL program, if it has one whose source is known.
    pub program: Option<Rc<Program>>,
    /// As they were recorded, if they are wanted. A pass that binds one of its own has to amend them.
    pub textures: Result<Vec<Sampled>, Reason>,
    /// An error for a draw that is not probed, and so keeps its place and its calls.
    pub facts: Result<DrawFacts, Reason>,
    pub instances: Option<Instances>,
    pub groups: Vec<Group>,
}

#[derive(Clone)]
pub struct Instances {
    /// One vertex for each instance.
    pub data: Rc<Mesh>,
    /// They take the draw's meshes and the instances in turn. Several are the commands of an indirect multi-draw.
    pub parts: Vec<Part>,
    /// Capabilities that are on for this draw alone.
    pub enables: Vec<u32>,
}

/// So many meshes, which are drawn as one, so many times.
#[derive(Clone, Copy, Hash)]
pub struct Part {
    pub meshes: usize,
    pub instances: usize,
}

impl Instances {
    /// Each part's share of the draw's meshes, and how often that is drawn.
    pub fn split<'a>(&'a self, mut meshes: &'a [Rc<Mesh>]) -> impl Iterator<Item = (&'a [Rc<Mesh>], usize)> {
        self.parts.iter().map_while(move |part| Some((meshes.split_off(..part.meshes)?, part.instances)))
    }
}

/// The contents of a uniform buffer of ours.
#[derive(Clone)]
pub struct Group {
    pub buffer: u64,
    pub binding: u32,
    pub bytes: Bytes,
}

#[derive(Clone)]
pub enum Geometry {
    Recorded(Recorded),
    /// Meshes of one layout in the shared buffers, drawn in `mode` by one call.
    Shared {
        mode: u32,
        meshes: Vec<Rc<Mesh>>,
    },
}

/// Geometry where the program had it.
#[derive(Clone)]
pub struct Recorded {
    pub calls: Vec<Span>,
    pub source: Source,
    /// Its content, if a pass asked for it and it can be moved.
    pub mesh: Result<Rc<Mesh>, Reason>,
    /// Then `mesh` is only the first of several.
    pub joined: bool,
}

#[derive(Clone)]
pub enum Source {
    /// `glBegin` to `glEnd`: the current values that this leaves, and whether it sets each of them before
    /// its first vertex.
    Immediate { leaves: Vec<Rc<Setting>>, sets_all_first: bool },
    /// The state of the bound vertex array object.
    Arrays(Block),
}

impl Frame {
    pub fn draws(&self) -> impl Iterator<Item = (ContextId, &Draw)> {
        self.runs.iter().flat_map(|run| run.steps.iter().filter_map(|step| Some((run.context, step.draw()?))))
    }

    pub fn draws_mut(&mut self) -> impl Iterator<Item = &mut Draw> {
        let steps = self.runs.iter_mut().flat_map(|run| &mut run.steps);
        steps.filter_map(|step| if let Step::Draw(draw) = step { Some(&mut **draw) } else { None })
    }
}

impl Run {
    /// Hands `work` each sequence of draws that may change places.
    pub fn stretches(&mut self, mut work: impl FnMut(&mut Vec<Draw>)) {
        let mut steps = std::mem::take(&mut self.steps).into_iter().peekable();
        while let Some(step) = steps.next() {
            let Step::Draw(first) = step else {
                self.steps.push(step);
                continue;
            };
            let mut draws = vec![*first];
            while let Some(Step::Draw(next)) =
                steps.next_if(|step| step.draw().is_some_and(|next| draws[0].goes_with(next)))
            {
                draws.push(*next);
            }
            work(&mut draws);
            self.steps.extend(draws.into_iter().map(|draw| Step::Draw(Box::new(draw))));
        }
    }
}

impl Draw {
    pub fn id(&self) -> DrawId {
        DrawId { call: self.origin, nth: self.nth }
    }

    fn goes_with(&self, other: &Draw) -> bool {
        self.stretch == other.stretch && self.facts.is_ok() && other.facts.is_ok()
    }

    pub fn facts(&self) -> Result<&DrawFacts, Reason> {
        self.facts.as_ref().map_err(|reason| *reason)
    }

    /// What it draws, and in which mode.
    pub fn meshes(&self) -> Result<(u32, &[Rc<Mesh>]), Reason> {
        match &self.geometry {
            Geometry::Shared { mode, meshes } => Ok((*mode, meshes)),
            Geometry::Recorded(Recorded { joined: true, .. }) => Err("draws merged in place"),
            Geometry::Recorded(Recorded { mesh: Err(reason), .. }) => Err(reason),
            Geometry::Recorded(Recorded { mesh: Ok(mesh), .. }) => Ok((mesh.mode, std::slice::from_ref(mesh))),
        }
    }

    /// Makes it draw these from the shared buffers.
    pub fn share(&mut self, mode: u32, meshes: Vec<Rc<Mesh>>) {
        self.state.forget_current(meshes[0].layout.slots());
        self.geometry = Geometry::Shared { mode, meshes };
    }

    /// Equal for draws that differ in nothing but their geometry.
    pub fn state_digest(&self) -> u64 {
        digest((self.state.digest(), self.uniforms.digest(|_| true)))
    }

    /// For a draw that takes in another. If they are of two stretches, the whole belongs to neither.
    pub fn absorb_facts(&mut self, other: &Draw) {
        match (&mut self.facts, &other.facts) {
            (Ok(ours), Ok(theirs)) if self.stretch == other.stretch => ours.absorb(theirs),
            (Ok(_), theirs) => self.facts = theirs.clone().and(Err("draws merged across a change of what is known")),
            _ => {}
        }
    }

    /// Whether its primitives of this mode look the same as a list of lines or triangles.
    pub fn may_become_list(&self, mode: u32) -> Result<(), Reason> {
        self.decomposable?;
        // A quad has to be split through its last vertex if both halves take their colour from that.
        let call = |family, which| self.state.settings.get(Key::new(family, which, 0)).map(|setting| setting.call());
        let fixes_diagonals = self.state.selectors.program == 0
            && call(f::glShadeModel, 0).is_some_and(|call| call.u32(0) == gl::FLAT)
            && call(f::glEnable, gl::LIGHTING).is_some_and(|call| call.func == f::glEnable);
        if mode == gl::QUADS && !fixes_diagonals { Err("quads whose diagonal the driver chooses") } else { Ok(()) }
    }

    pub fn use_program(&mut self, program: &Rc<Program>) {
        self.state.selectors.program = program.name();
        self.program = Some(program.clone());
    }
}

impl Step {
    pub fn draw(&self) -> Option<&Draw> {
        if let Step::Draw(draw) = self { Some(draw) } else { None }
    }
}
