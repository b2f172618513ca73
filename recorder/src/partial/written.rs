//! Which objects hold what the GPU drew, copied or computed, and which of those have changed since they were last read.

use super::coverage::Coverage;
use super::doubts::{Doubts, Lost, each_target, gives_storage, is_surface};
use super::restore::{Contents, Destination, Restore, Snapshot};
use driver::{Image, Source};
use glapi::{Class, Effect, Func, Operand, f, gl};
use glstate::{ContextId, Contexts, GroupId, Model, Object};
use reel::event::{ContextSpec, SurfaceSpec};
use reel::{Call, Size};
use rustc_hash::FxHashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

const DEPTH_AND_STENCIL: u32 = gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;

/// What a context is in the middle of, one bit each. A file cannot start there.
const IN_PRIMITIVE: u8 = 1;
const IN_LIST: u8 = 2;
const IN_FEEDBACK: u8 = 4;
const IN_CONDITION: u8 = 8;
const BEFORE_DRAW: u8 = 16;

#[derive(Default)]
struct Context {
    spec: Option<ContextSpec>,
    coverage: Coverage,
    /// How often it has handed its work to the GPU, where other contexts can see it.
    flushes: u64,
    unfinished: u8,
}

/// An object's serial number, and whether a surface's depth and stencil are meant and not its colours.
type Key = (u64, bool);

enum State {
    Changed,
    /// The shim has been asked for it.
    Asked,
    Read(Arc<Contents>),
}

struct Entry {
    object: Weak<Object>,
    group: GroupId,
    /// As bits for `glClear`.
    buffers: u32,
    state: State,
    /// The context that last wrote it, and that one's flushes by then.
    writer: (ContextId, u64),
    /// The framebuffer through which it was last drawn to.
    framebuffer: Weak<Object>,
    /// Whether `glCopyTexImage` gave it storage. A file has to do that in another way.
    was_sized_by_copy: bool,
}

/// What the shim is to read, and where that goes.
pub struct Request {
    pub source: Source,
    key: Key,
    destination: Destination,
}

#[derive(Default)]
struct Tracked {
    contexts: Contexts<Context>,
    entries: FxHashMap<Key, Entry>,
    /// By serial number, the objects that have lost their names, and the number of that call among those that delete.
    deleted: FxHashMap<u64, (Weak<Object>, u64)>,
    /// How many of both there were when those of freed objects were last removed.
    pruned: usize,
    doubts: Doubts,
    frames: u64,
}

#[derive(Default)]
pub struct Written {
    model: Model,
    tracked: Tracked,
    surfaces: FxHashMap<u32, SurfaceSpec>,
    /// The arguments of the last `reelMakeCurrent`.
    binding: [u32; 4],
    deletions: u64,
}

impl Tracked {
    fn mark(&mut self, object: &Rc<Object>, buffers: u32) -> &mut Entry {
        let (object, contexts) = (object.holder(), &self.contexts);
        let writer = (contexts.id(), contexts.current.flushes);
        let key = (object.id.serial, is_surface(&object) && buffers & DEPTH_AND_STENCIL != 0);
        let entry = self.entries.entry(key).or_insert_with(|| Entry {
            object: Rc::downgrade(&object),
            group: contexts.group(),
            buffers,
            state: State::Changed,
            writer,
            framebuffer: Weak::new(),
            was_sized_by_copy: false,
        });
        (entry.state, entry.writer, entry.group) = (State::Changed, writer, contexts.group());
        entry.buffers |= buffers;
        entry
    }

    fn holds(&self, object: &Rc<Object>) -> bool {
        self.entries.contains_key(&(object.holder().id.serial, false))
    }

    /// Takes each call that goes into a display list. The list copies the buffers that it reads, and cannot be read back.
    fn compile(&mut self, model: &Model, call: Call) {
        let arrays = (call.func.canonical == f::glArrayElement).then_some(&Operand::VertexArrays);
        let is_copied =
            |operand: &&Operand| matches!(operand, Operand::VertexArrays | Operand::Binding(Class::Buffer, _));
        let mut is_from_gpu = false;
        for &operand in call.func.work.reads.iter().chain(arrays).filter(is_copied) {
            model.contents(call, operand, false, |buffer| is_from_gpu |= self.holds(buffer));
        }
        if is_from_gpu {
            self.doubts.add_lasting("a display list was made before its start from a buffer that the GPU had written");
        }
    }

    /// Takes each call that runs.
    fn run(&mut self, model: &Model, call: Call) {
        self.contexts.current.coverage.follow(call);
        self.doubts.follow(model, &self.contexts.current.coverage, call, self.frames);
        let work = call.func.work;
        // These have the program's data, or only what the object had already, unless their source is the GPU's.
        let is_derived = matches!(call.func.effect, Effect::Upload | Effect::Event) || work.reads == work.writes;
        let mut is_from_gpu = !is_derived;
        for &operand in work.reads.iter().filter(|_| is_derived && !work.writes.is_empty()) {
            model.contents(call, operand, false, |source| is_from_gpu |= self.holds(source));
        }
        // A dispatch reads and writes the same operand too.
        is_from_gpu |= call.func.effect == Effect::Dispatch;
        for &operand in work.writes.iter().filter(|_| call.func.effect != Effect::Invalidate) {
            match model.operand(call, operand) {
                Some(framebuffer) if framebuffer.id.class == Class::Framebuffer => {
                    each_target(call, &framebuffer, |image, buffers| {
                        for part in [buffers & !DEPTH_AND_STENCIL, buffers & DEPTH_AND_STENCIL] {
                            if part != 0 {
                                self.mark(image, part).framebuffer = Rc::downgrade(&framebuffer);
                            }
                        }
                    })
                }
                _ => model.contents(call, operand, true, |object| {
                    if is_from_gpu {
                        let is_sized =
                            call.func.effect == Effect::Copy && call.func.position("internalformat").is_some();
                        self.mark(object, gl::COLOR_BUFFER_BIT).was_sized_by_copy |= is_sized;
                    } else if !self.holds(object) {
                    } else if object.id.class != Class::Texture && gives_storage(call) {
                        self.entries.remove(&(object.id.serial, false));
                    } else {
                        self.mark(object, 0);
                    }
                }),
            }
        }
    }

    fn prune(&mut self) {
        self.entries.retain(|_, entry| entry.object.strong_count() > 0);
        self.deleted.retain(|_, (object, _)| object.strong_count() > 0);
        self.pruned = self.entries.len() + self.deleted.len();
    }
}

impl Written {
    /// Whether a function has no bearing here, whatever its arguments.
    pub fn ignores(func: Func) -> bool {
        matches!(func.effect, Effect::Attribute { .. } | Effect::Matrix(_) | Effect::Uniform | Effect::Query)
    }

    /// Whether the data that its pointers lead to is looked at.
    pub fn reads_data(func: Func) -> bool {
        !matches!(func.effect, Effect::Upload | Effect::Rasterize | Effect::Event | Effect::Draw(_))
    }

    pub fn doubts(&mut self) -> &mut Doubts {
        &mut self.tracked.doubts
    }

    pub fn is_compiling_list(&self) -> bool {
        self.model.is_compiling_list()
    }

    /// Takes the program's next call.
    pub fn follow(&mut self, call: Call) {
        if call.func.is_event() {
            self.event(call);
        }
        let context = &mut self.tracked.contexts.current;
        match call.func.canonical {
            f::reelClientMemory => return context.unfinished |= BEFORE_DRAW,
            f::glBegin => context.unfinished |= IN_PRIMITIVE,
            f::glEnd => context.unfinished &= !(IN_PRIMITIVE | BEFORE_DRAW),
            f::glNewList => context.unfinished |= IN_LIST,
            f::glEndList => context.unfinished &= !(IN_LIST | IN_PRIMITIVE),
            f::glBeginTransformFeedback => context.unfinished |= IN_FEEDBACK,
            f::glEndTransformFeedback => context.unfinished &= !IN_FEEDBACK,
            f::glBeginConditionalRender => context.unfinished |= IN_CONDITION,
            f::glEndConditionalRender => context.unfinished &= !IN_CONDITION,
            f::glFlush | f::glFinish | f::glFenceSync | f::reelSync | f::reelSwap => context.flushes += 1,
            _ if call.func.effect == Effect::Delete => self.delete(call),
            _ => context.unfinished &= !BEFORE_DRAW,
        }
        if call.func.listed && self.model.is_compiling_list() {
            self.tracked.compile(&self.model, call);
        }
        self.model.follow_with(call, &mut |model, call| {
            model.bind(call);
            self.tracked.run(model, call);
        });
        self.tracked.frames += u64::from(call.func == f::reelSwap);
    }

    fn event(&mut self, call: Call) {
        let tracked = &mut self.tracked;
        tracked.contexts.follow(call);
        match call.func {
            f::reelMakeCurrent => self.binding = std::array::from_fn(|slot| call.u32(slot)),
            f::reelContext => {
                if let Some(context) = tracked.contexts.get_mut(ContextId(call.u32(0))) {
                    context.spec = Some(ContextSpec::of(call.words));
                }
            }
            f::reelSurface => {
                self.surfaces.insert(call.u32(0), SurfaceSpec::of(call.words));
                // A replay clears a surface that gets a new size.
                let serial = self.model.surface(call.u32(0)).map(|surface| surface.id.serial);
                tracked.entries.retain(|key, _| Some(key.0) != serial);
            }
            f::reelDestroySurface => _ = self.surfaces.remove(&call.u32(0)),
            _ => {}
        }
    }

    fn delete(&mut self, call: Call) {
        self.deletions += 1;
        let tracked = &mut self.tracked;
        let mut named = call.func.slots.iter().enumerate().filter_map(|(slot, param)| Some((slot, param.class?)));
        let Some((slot, class)) = named.next() else { return };
        for object in call.elements(slot).filter_map(|name| self.model.named(class, name as u32)) {
            tracked.deleted.insert(object.id.serial, (Rc::downgrade(object), self.deletions));
        }
        if tracked.entries.len() + tracked.deleted.len() > 2 * tracked.pruned + 64 {
            tracked.prune();
        }
    }

    /// After the last snapshot.
    pub fn forget_contents(&mut self) {
        self.tracked.entries.clear();
    }

    /// Whether a file can start here.
    pub fn is_between_commands(&self) -> bool {
        self.tracked.contexts.iter().all(|(_, context)| context.unfinished == 0)
    }

    /// How the current context can read an entry, if it can.
    fn request(&self, key: Key, entry: &Entry, shows_front: bool) -> Option<Request> {
        let (object, contexts) = (entry.object.upgrade()?, &self.tracked.contexts);
        let is_unflushed =
            |(id, writer): (ContextId, &Context)| (id, writer.flushes) == entry.writer && id != contexts.id();
        if entry.group != contexts.group() || contexts.iter().any(is_unflushed) {
            return None;
        }
        let (name, target, sizes) = (object.id.name, object.target.get(), entry.was_sized_by_copy);
        let (source, destination) = match object.id.class {
            Class::Framebuffer => {
                let (id, is_depth) = (self.binding[1], key.1);
                let spec = self
                    .surfaces
                    .get(&id)
                    .filter(|_| self.model.surface(id).is_some_and(|ours| Rc::ptr_eq(ours, &object)))?;
                if is_depth && spec.depth + spec.stencil == 0 {
                    return None;
                }
                let source = Source::Surface { size: [spec.width, spec.height], is_depth, shows_front };
                (source, Destination::Surface { id, has_front: shows_front && !is_depth })
            }
            _ if object.is_deleted.get() => self.through_framebuffer(entry, &object)?,
            Class::Buffer => (Source::Buffer(name), Destination::Buffer(name)),
            Class::Renderbuffer => (Source::Renderbuffer(name), Destination::Renderbuffer(name)),
            _ => (Source::Texture { name, target }, Destination::Texture { name, target, sizes, image: None }),
        };
        Some(Request { source, key, destination })
    }

    /// For an object that has no name any more.
    fn through_framebuffer(&self, entry: &Entry, object: &Rc<Object>) -> Option<(Source, Destination)> {
        let framebuffer = entry.framebuffer.upgrade()?;
        self.model.named(Class::Framebuffer, framebuffer.id.name).filter(|ours| Rc::ptr_eq(ours, &framebuffer))?;
        let attached = framebuffer.attached.borrow();
        let (&point, attachment) = attached.iter().find(|(_, attachment)| Rc::ptr_eq(&attachment.object, object))?;
        let (name, target, level) = (object.id.name, object.target.get(), attachment.level);
        let Size { width, height } = object.size.get()?;
        let size = [width, height].map(|side| side.checked_shr(level).unwrap_or(0).max(1));
        let face = match (target, attachment.layer) {
            (0 | gl::TEXTURE_2D | gl::TEXTURE_RECTANGLE, _) => target,
            (gl::TEXTURE_CUBE_MAP, Some(face @ ..6)) => gl::TEXTURE_CUBE_MAP_POSITIVE_X + face,
            _ => return None,
        };
        let is_texture = object.id.class == Class::Texture;
        let destination = match is_texture {
            true => Destination::Texture { name, target, sizes: entry.was_sized_by_copy, image: Some((face, level)) },
            false => Destination::Renderbuffer(name),
        };
        Some((Source::Attachment { framebuffer: framebuffer.id.name, point, size, is_texture }, destination))
    }

    /// All that has changed, and that the current context can read.
    pub fn requests(&mut self, shows_front: bool) -> Vec<Request> {
        self.tracked.prune();
        let changed = self.tracked.entries.iter().filter(|(_, entry)| !matches!(entry.state, State::Read(_)));
        let mut requests = Vec::from_iter(changed.filter_map(|(&key, entry)| self.request(key, entry, shows_front)));
        requests.sort_by_key(|request| request.key);
        for request in &requests {
            self.tracked.entries.entry(request.key).and_modify(|entry| entry.state = State::Asked);
        }
        requests
    }

    /// Takes what the shim has read. Returns the contents, unless another thread has changed the object meanwhile.
    pub fn receive(
        &mut self,
        request: Request,
        images: Vec<(Image, Vec<u8>)>,
        is_whole: bool,
    ) -> Option<Arc<Contents>> {
        let entry = self.tracked.entries.get_mut(&request.key).filter(|entry| matches!(entry.state, State::Asked))?;
        // Resolved colours are nearer to the truth than none.
        if !is_whole && !matches!(request.destination, Destination::Surface { .. }) {
            return None;
        }
        let contents = Arc::new(Contents::new(request.destination, images, is_whole));
        entry.state = State::Read(contents.clone());
        Some(contents)
    }

    /// What a file that starts here has to put back. From now on, the doubts follow what it would lack.
    pub fn snapshot(&mut self) -> Snapshot {
        self.tracked.prune();
        let reason = (!self.is_between_commands())
            .then_some("it starts inside a display list, a primitive, transform feedback or conditional rendering");
        let Tracked { contexts, entries, deleted, doubts, frames, .. } = &mut self.tracked;
        let (mut restores, mut lost) = (Vec::new(), Vec::new());
        for (key, entry) in &*entries {
            let is_in_group = |(id, _): &(ContextId, &Context)| contexts.group_of(*id) == Some(entry.group);
            let sharing =
                contexts.iter().filter(is_in_group).filter_map(|(id, context)| Some((id, context.spec?))).last();
            let contents = if let State::Read(contents) = &entry.state { Some(contents) } else { None };
            let restore = contents.zip(sharing).map(|(contents, (share, spec))| Restore {
                contents: contents.clone(),
                share: share.0,
                spec,
                deletion: deleted.get(&key.0).map(|&(_, number)| number),
            });
            if !restore.as_ref().is_some_and(|restore| restore.contents.is_whole) {
                lost.push(Lost { object: entry.object.clone(), buffers: entry.buffers });
            }
            restores.extend(restore.map(|restore| (*key, restore)));
        }
        doubts.add_start(*frames, lost, reason);
        restores.sort_by_key(|(key, restore)| (restore.share, *key));
        Snapshot { restores: restores.into_iter().map(|(_, restore)| restore).collect(), binding: self.binding }
    }
}
