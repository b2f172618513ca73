//! Calls to frames of draws.
//!
//! Every call either changes the model, becomes a step, or is a barrier. A barrier's own effects are then
//! followed *muted*: the model learns them, and nothing is added to the frame.

mod access;
mod array_formats;
mod arrays;
mod attrib_stacks;
mod batch;
mod decode;
mod draws;
mod effects;
mod framebuffers;
mod group;
mod immediate;
mod indexed;
mod inputs;
mod lists;
mod objects;
mod pending;
mod programs;
pub mod range;
mod regions;
mod settings;
mod stalls;
mod storage;
pub mod suspects;
mod textures;
mod units;

pub(crate) use immediate::slot_of;

pub(crate) use access::units;

use crate::glsl::Dialect;
use crate::ir::access::Access;
use crate::ir::frame::{Frame, Run, Span, Step, Traffic};
use crate::ir::framebuffer::Framebuffers;
use crate::ir::mesh::Mesh;
use crate::ir::state::{Block, Owner, State};
use crate::ir::wants::Wants;
use crate::lift::suspects::Suspects;
use attrib_stacks::{SavedClient, SavedServer};
use glapi::state::Key;
use glapi::{Effect, Slot, Version, f, gl};
use glstate::{ContextChange, ContextId, Contexts, Model, Position};
use group::Group;
use immediate::{Primitive, fits_in_primitive};
use reel::{Call, Calls};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;

#[derive(Default)]
struct Context {
    version: Version,
    dialect: Rc<Dialect>,
    state: State,
    vertex_arrays: FxHashMap<u32, arrays::VertexArray>,
    saved: Vec<SavedServer>,
    saved_client: Vec<SavedClient>,
    /// A key that is absent from the settings and from here still has GL's initial value.
    ever_set: FxHashSet<Key>,
    list_base: u32,
    compiling: Option<lists::Compiling>,
    /// Inside a `glBegin` that turned out to be a barrier.
    in_barrier_primitive: bool,
    /// Vertices are being captured or selected, so their number and order show.
    captures_vertices: bool,
    /// Queries that count what is drawn, and conditional rendering.
    open_queries: u32,
    /// Some state has been set that neither the model nor the probe knows, such as a viewport's swizzle.
    has_unknown_state: bool,
    /// The keys that have ever been set for single draw buffers or viewports.
    indexed_keys: BTreeSet<Key>,
    /// Leaving the current program does more than select another: it is deleted and then goes, or another
    /// context may have changed it.
    program_is_pinned: bool,
    /// The same for the bound vertex array object.
    arrays_are_pinned: bool,
    /// Something changed the selectors in a way that is not modelled. Every call is a barrier from then on.
    lost: bool,
}

#[derive(Default)]
pub struct Lifter {
    pub wants: Wants,
    pub suspects: Suspects,
    model: Model,
    textures: textures::Textures,
    records: storage::Records,
    inputs: inputs::Inputs,
    stalls: stalls::Stalls,
    contexts: Contexts<Context, Group>,
    /// Equal meshes are kept once, until [`Lifter::forget_meshes`].
    meshes: FxHashMap<u64, Rc<Mesh>>,
    pub mesh_bytes: usize,

    runs: Vec<Run>,
    /// The open run: its start, the objects that it changed as they were then, and its steps.
    start: State,
    changed: Vec<(Owner, Block)>,
    steps: Vec<Step>,
    state_calls: u64,
    uniforms: Traffic,
    stretch: u32,
    /// The origin of the last draw, and its place among that call's draws.
    last_draw: (usize, u32),
    /// The last draw's settings, those of them that it sees, and whether it is fixed function.
    last_seen: (Block, Block, bool),
    /// Whether the open run has taken in no call at all.
    is_empty: bool,
    /// The frame's call that is being followed, and whether it has to stay as it is.
    origin: usize,
    is_suspect: bool,
    muted: bool,
    /// Whether the frame is wanted, and what its call reads and writes if the graph is too.
    is_lifting: bool,
    access: Option<Access>,
    primitive: Option<Primitive>,
    /// The `reelClientMemory` events of the draw that follows.
    client_memory: Vec<Span>,
    list_depth: usize,
    list_calls: usize,
    pending: pending::Pending,
}

impl Lifter {
    pub fn lift(&mut self, number: u64, calls: &Rc<Calls>) -> Frame {
        self.is_lifting = !self.muted;
        (self.list_calls, self.last_draw) = (0, (usize::MAX, 0));
        let (attached, read) = (self.attached(), self.read_framebuffer());
        for (index, stays) in self.pending.frame(calls).into_iter().enumerate() {
            (self.origin, self.model.now) = (index, Position { frame: number, call: index });
            self.is_suspect = stays || self.suspects.include(number, index, calls.len(), calls.get(index).func);
            self.call(calls, index);
            if stays && self.is_empty && self.primitive.is_none() {
                self.forget_values();
            }
        }
        Frame {
            number,
            runs: std::mem::take(&mut self.runs),
            state_calls: std::mem::take(&mut self.state_calls),
            uniforms: std::mem::take(&mut self.uniforms),
            framebuffers: Framebuffers { attached, read: [read, self.read_framebuffer()] },
        }
    }

    /// After a barrier that the driver may have left other current values and materials at than GL says.
    fn forget_values(&mut self) {
        let state = &mut self.contexts.current.state;
        state.forget_current(Slot::GENERIC0.bit() - 1);
        state.settings.forget(|key, _| key.family == f::glMaterialf);
        self.start = state.clone();
    }

    /// Brings the model past a frame that is not wanted.
    pub fn follow(&mut self, number: u64, calls: &Rc<Calls>) {
        self.muted = true;
        self.lift(number, calls);
        self.muted = false;
        self.start = self.contexts.current.state.clone();
    }

    /// The context that is current after the frames so far.
    pub fn context(&self) -> ContextId {
        self.contexts.id()
    }

    pub fn forget_meshes(&mut self) {
        self.meshes.clear();
        self.mesh_bytes = 0;
    }

    fn intern(&mut self, mesh: Rc<Mesh>) -> Rc<Mesh> {
        let known = self.meshes.entry(mesh.digest).or_insert_with(|| {
            self.mesh_bytes += mesh.bytes();
            mesh
        });
        known.clone()
    }

    fn call(&mut self, calls: &Rc<Calls>, index: usize) {
        let call = calls.get(index);
        // These describe the program, and not what a pass makes of it.
        if matches!(call.func, f::reelCaller | f::reelOwnTime | f::reelDriverTime | f::reelSlowCall)
            || self.primitive.is_some() && self.continue_primitive(calls, index)
        {
            return;
        }
        let span = Span::one(calls, index);
        if call.func == f::reelClientMemory && !self.contexts.current.in_barrier_primitive {
            return span.append_to(&mut self.client_memory);
        }
        let compiling = self.contexts.current.compiling.is_some() && self.list_depth == 0;
        if compiling && call.func.listed {
            let runs_now = self.compile(call);
            self.barrier(span.clone(), |lifter| {
                if runs_now {
                    lifter.dispatch(span, call)
                }
            });
        } else if compiling
            || self.is_suspect
            || self.contexts.current.in_barrier_primitive
            || self.contexts.current.lost
        {
            self.barrier(span.clone(), |lifter| lifter.dispatch(span, call));
        } else {
            self.dispatch(span, call);
        }
    }

    fn dispatch(&mut self, span: Span, call: Call) {
        // A call whose memory could not be read was refused by the driver.
        let is_unread = |slot: usize| {
            call.func.slots[slot].pointer.is_some_and(|pointer| pointer.access == glapi::Access::Read)
                && (matches!(call.arg(slot), reel::Value::Address(_))
                    || call
                        .data(slot)
                        .is_some_and(|data| call.func.slots[slot].bytes(call.words) > Some(data.len() as u64)))
        };
        let is_misplaced = self.contexts.current.in_barrier_primitive && !fits_in_primitive(call.func);
        if is_misplaced || (0..call.words.len()).any(is_unread) {
            return self.barrier(span, |_| {});
        }
        let follows_textures = self.wants.has(Wants::TEXTURES);
        if follows_textures {
            self.settle_textures(call);
        }
        self.model.bind(call);
        let follows_effects = self.wants.has(Wants::EFFECTS);
        if call.func.work.touches_contents() || follows_effects && effects::has_hidden_effects(call) {
            self.with_access(call, |lifter| lifter.take_in(span, call));
        } else {
            self.take_in(span, call);
        }
        if follows_textures {
            self.follow_textures(call);
            self.follow_storage(call);
        }
        if follows_effects {
            self.follow_records(call);
            self.follow_inputs(call);
            self.follow_stalls(call);
        }
    }

    fn take_in(&mut self, span: Span, call: Call) {
        match (call.func.effect, call.func.canonical) {
            (Effect::Query, _) => self.idle(span, "queries dropped"),
            (_, f::glLockArraysEXT | f::glUnlockArraysEXT) => self.idle(span, "array locks dropped"),
            (Effect::Set { .. }, _) => self.set(span, call),
            (Effect::SetIndexed { .. }, _) => self.set_indexed(span, call),
            (Effect::BindUnits, _) => self.bind_units(span, call),
            (Effect::ArrayFormat, _) => self.array_format(span, call),
            (Effect::Select, _) => self.select(span, call),
            (Effect::Matrix(op), _) => self.matrix(span, call, op),
            (Effect::Uniform, _) => self.uniform(span, call),
            (Effect::Attribute { .. }, _) => self.current_value(span, call),
            (Effect::Array(input), _) => self.array_pointer(span, call, input),
            (Effect::Draw(draw), _) => self.draw_arrays(span, call, draw),
            (_, f::glEnableClientState | f::glDisableClientState) => self.array_switch(span, call),
            (_, f::glEnableVertexAttribArray | f::glDisableVertexAttribArray | f::glVertexAttribDivisor) => {
                self.array_switch(span, call)
            }
            (Effect::Rasterize, _) if call.func.position("x1").or(call.func.position("v1")).is_some() => {
                self.rectangle(span, call)
            }
            (_, f::glBegin) => self.begin(span, call),
            (_, f::glPopAttrib) => self.pop_attrib(span, call),
            (_, f::glCallList | f::glCallLists) => self.call_lists(span, call),
            (_, f::glBufferData | f::glBufferSubData) => self.upload(span, call),
            (_, f::reelBufferWrite | f::glFlushMappedBufferRange) => self.upload(span, call),
            (_, f::glNamedBufferData | f::glNamedBufferSubData) => self.upload_uniforms(span, call),
            _ => self.barrier(span, |lifter| lifter.unmodelled(call)),
        }
    }

    fn follow_contexts(&mut self, call: Call) {
        match self.contexts.follow(call) {
            Some(ContextChange::Created(id)) => {
                if let Some(context) = self.contexts.get_mut(id) {
                    context.state.current = immediate::initial_values();
                }
            }
            Some(ContextChange::Switched) => {
                let Context { state, program_is_pinned, arrays_are_pinned, .. } = &mut self.contexts.current;
                // Binding an object again is how a context gets to see another's changes to it.
                state.settings.forget(|_, setting| setting.call().func.slots.iter().any(|slot| slot.class.is_some()));
                state.regions = Block::default();
                *program_is_pinned = state.selectors.program != 0;
                *arrays_are_pinned = state.selectors.vertex_array != 0;
            }
            Some(ContextChange::Destroyed(_)) | None => {}
        }
    }

    /// What the lifter has to learn from a call that it does not take in.
    fn unmodelled(&mut self, call: Call) {
        self.follow_contexts(call);
        let (group, context) = (self.contexts.group(), &mut self.contexts.current);
        match call.func.canonical {
            f::reelDriver => {
                context.version = Version::parse(&String::from_utf8_lossy(call.bytes(2)));
                let extensions = String::from_utf8_lossy(call.bytes(3)).into_owned();
                context.dialect = Rc::new(Dialect { is_es: context.version.es, extensions });
            }
            f::glEnd => context.in_barrier_primitive = false,
            f::glArrayElement => context.state.current = Block::default(),
            f::glBeginTransformFeedback => context.captures_vertices = true,
            f::glEndTransformFeedback => context.captures_vertices = false,
            f::glBeginQuery | f::glEndQuery if call.u32(0) == gl::TIME_ELAPSED => {}
            f::glBeginQuery | f::glBeginQueryIndexed | f::glBeginOcclusionQueryNV | f::glBeginConditionalRender => {
                context.open_queries += 1
            }
            f::glEndQuery | f::glEndQueryIndexed | f::glEndOcclusionQueryNV | f::glEndConditionalRender => {
                context.open_queries = context.open_queries.saturating_sub(1)
            }
            f::glRenderMode => context.captures_vertices = call.u32(0) != gl::RENDER,
            f::glNewList | f::glEndList | f::glDeleteLists | f::glListBase => self.manage_lists(call),
            f::glPushAttrib | f::glPushClientAttrib | f::glPopClientAttrib => self.attrib_stack(call),
            f::glClientAttribDefaultEXT | f::glPushClientAttribDefaultEXT | f::glUseShaderProgramEXT => {
                context.lost = true
            }
            _ => {
                self.contexts.shared.follow_programs(call, group, &context.dialect);
                self.follow_objects(call);
            }
        }
    }

    /// Ends the run at `span`, and then follows what its calls do.
    fn barrier(&mut self, span: Span, effects: impl FnOnce(&mut Lifter)) {
        let mut spans = std::mem::take(&mut self.client_memory);
        let effects = |lifter: &mut Lifter| {
            effects(lifter);
            lifter.forget_stale_regions();
        };
        if self.muted {
            return effects(self);
        }
        span.append_to(&mut spans);
        match self.runs.last_mut().filter(|_| self.is_empty) {
            Some(run) => spans.into_iter().for_each(|span| span.append_to(&mut run.barrier)),
            None => {
                let changed = std::mem::take(&mut self.changed);
                let objects =
                    changed.into_iter().map(|(owner, start)| (owner, start, self.block(owner).clone())).collect();
                let (start, end, steps) =
                    (self.start.clone(), self.contexts.current.state.clone(), std::mem::take(&mut self.steps));
                self.runs.push(Run {
                    context: self.context(),
                    version: self.contexts.current.version,
                    start,
                    end,
                    objects,
                    loads: Vec::new(),
                    steps,
                    barrier: spans,
                    origin: self.origin,
                    operations: Vec::new(),
                });
            }
        }
        self.muted = true;
        effects(self);
        self.muted = false;
        self.start = self.contexts.current.state.clone();
        self.is_empty = true;
    }

    /// Makes a change to the model, as a barrier if `eager`.
    fn change(&mut self, span: Span, eager: bool, change: impl FnOnce(&mut Lifter)) {
        if eager {
            return self.barrier(span, change);
        }
        if !self.muted {
            self.is_empty = false;
            self.state_calls += 1;
        }
        change(self);
    }

    /// Unknown state cannot be set back, so no draw may cross the call that first gives it a value.
    fn learn(&mut self, knew: bool) {
        self.stretch = self.stretch.wrapping_add(u32::from(!knew));
    }

    fn step(&mut self, step: Step) {
        if !self.muted {
            self.is_empty = false;
            self.steps.push(step);
        }
    }

    fn idle(&mut self, span: Span, what: &'static str) {
        self.step(Step::Idle { origin: self.origin, span, what });
    }

    fn block(&mut self, owner: Owner) -> &mut Block {
        match owner {
            Owner::Program(name) => &mut self.contexts.shared.programs.entry(name).or_default().uniforms,
            Owner::VertexArray(name) => &mut self.contexts.current.vertex_arrays.entry(name).or_default().block,
        }
    }

    /// An object's state, to be changed by the open run.
    fn block_to_change(&mut self, owner: Owner) -> &mut Block {
        if !self.muted && !self.changed.iter().rev().any(|(other, _)| *other == owner) {
            let start = self.block(owner).clone();
            self.changed.push((owner, start));
        }
        self.block(owner)
    }
}
