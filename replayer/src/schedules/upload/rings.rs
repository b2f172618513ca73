//! The live rings of textures.

use super::background::{Background, Buffer, TextureUpdate};
use super::{Lateness, Mode, Settings};
use crate::execute::{Executor, FrameClock, FrameRequest, Session};
use crate::flight::{Ending, FENCE_NANOSECONDS};
use crate::names::NameSlot;
use crate::platform::Context;
use crate::played::{PlayedFrame, Upload};
use anyhow::{Context as _, Result};
use driver::{Live, gl};
use glapi::gl;
use reel::marks::{Mark, RING_MEMBERS, RingStep, TextureChange};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

const TIMEOUT_IGNORED: u64 = u64::MAX;

#[derive(Clone, Copy, Default)]
struct Member {
    texture: u32,
    buffer: Buffer,
    /// Passes when the last frame that read it is complete.
    fence: Option<u64>,
}

struct Ring {
    target: u32,
    /// The first is the program's own.
    members: [Member; RING_MEMBERS],
    current: usize,
    /// The members that have been started, each with the frame of that.
    started: VecDeque<(usize, u64)>,
}

pub struct Rings {
    settings: Settings,
    /// The thread ends before its context does.
    background: Option<(Background, Option<Context>)>,
    rings: FxHashMap<NameSlot, Ring>,
    changes: Vec<TextureChange>,
    /// By texture: the updates that the render thread can take up.
    ready: FxHashMap<u32, TextureUpdate>,
    /// The members that this frame has stopped using, with their context.
    left: Vec<(NameSlot, usize, u32)>,
    lateness: Vec<u32>,
}

fn pixel_buffer(live: &Live, bytes: u64) -> Buffer {
    const TARGET: u32 = gl::PIXEL_UNPACK_BUFFER;
    let (mut name, flags) = (0u32, gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT);
    // SAFETY: there is room for one name, and the mapping is as long as the buffer.
    unsafe {
        gl!(live, glGenBuffers(1, &raw mut name));
        gl!(live, glBindBuffer(TARGET, name));
        gl!(live, glBufferStorage(TARGET, bytes, 0, flags));
        let address = gl!(live, glMapBufferRange(TARGET, 0, bytes, flags)) as usize;
        gl!(live, glBindBuffer(TARGET, 0));
        // Its pages are touched now, as they would be once a game had run for a moment.
        if address != 0 {
            (address as *mut u8).write_bytes(0, bytes as usize);
        }
        Buffer { name, address, bytes: if address == 0 { 0 } else { bytes as usize } }
    }
}

impl Rings {
    pub(super) fn new(settings: Settings) -> Rings {
        let (background, rings, changes, ready, left, lateness) = Default::default();
        Rings { settings, background, rings, changes, ready, left, lateness }
    }

    /// Steps down to a mode that the driver has.
    fn start_thread(&mut self, session: &mut Session) -> Result<()> {
        let live = session.contexts.live()?;
        let can_map = live.offers(44, 0, "GL_ARB_buffer_storage")
            || live.version.at_least(0, 30) && live.has("GL_EXT_buffer_storage");
        if self.settings.mode >= Mode::Pbo && !(can_map && live.offers(32, 30, "GL_ARB_sync")) {
            session
                .notes
                .insert("async-upload used mode=multibuffer, since the context has no persistent mapping".to_owned());
            self.settings.mode = Mode::Multibuffer;
        }
        if self.settings.mode == Mode::Thread {
            let start = |context: Context| {
                Ok((Background::start(Some(context.lend()), self.settings.jitter_ms)?, Some(context)))
            };
            match session.contexts.sibling().and_then(start) {
                Ok(background) => self.background = Some(background),
                Err(cause) => {
                    session.notes.insert(format!("async-upload used mode=pbo: {cause:#}"));
                    self.settings.mode = Mode::Pbo;
                }
            }
        }
        if self.settings.mode == Mode::Pbo {
            self.background = Some((Background::start(None, self.settings.jitter_ms)?, None));
        }
        Ok(())
    }

    fn update(&self, target: u32, member: Member) -> TextureUpdate {
        let changes = self.changes.iter().map(|change| (change.clone(), None)).collect();
        TextureUpdate { target, texture: member.texture, buffer: member.buffer, changes, fence: None, during: None }
    }

    fn open(&mut self, session: &mut Session, slot: NameSlot, target: u32, bytes: u64) -> Result<()> {
        if self.background.is_none() {
            self.start_thread(session)?;
        }
        let (own, live) = (session.names.get(slot) as u32, session.contexts.live()?);
        let members = std::array::from_fn(|index| {
            let buffer = if self.background.is_some() { pixel_buffer(live, bytes) } else { Buffer::default() };
            let mut member = Member { texture: own, buffer, fence: None };
            if index > 0 {
                // SAFETY: there is room for one name, and a step has the state that an update needs.
                unsafe {
                    gl!(live, glGenTextures(1, &raw mut member.texture));
                    self.update(target, member).upload();
                }
            }
            member
        });
        // Another context may use them only once they are complete.
        session.contexts.finish();
        self.rings.insert(slot, Ring { target, members, current: 0, started: VecDeque::new() });
        Ok(())
    }

    fn start(&mut self, live: &Live, slot: NameSlot, member: usize, frame: u64) {
        let Some(ring) = self.rings.get_mut(&slot) else { return };
        if let Some(fence) = ring.members[member].fence.take() {
            // SAFETY: the fence is ours.
            unsafe {
                gl!(live, glClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, FENCE_NANOSECONDS));
                gl!(live, glDeleteSync(fence));
            }
        }
        ring.started.push_back((member, frame));
        let (target, member) = (ring.target, ring.members[member]);
        match (&self.background, self.update(target, member)) {
            (Some((background, _)), update) => background.send(update),
            (None, update) => _ = self.ready.insert(update.texture, update),
        }
    }

    /// Whether the render thread would have to wait for the ring's next texture.
    fn would_wait(&mut self, slot: NameSlot) -> bool {
        let Some(((background, _), ring)) = self.background.as_ref().zip(self.rings.get(&slot)) else { return false };
        self.ready.extend(background.done.try_iter().map(|update| (update.texture, update)));
        ring.started.front().is_some_and(|&(member, _)| !self.ready.contains_key(&ring.members[member].texture))
    }

    /// Returns when the background thread worked on the texture that now shows.
    fn switch(&mut self, session: &mut Session, slot: NameSlot, frame: u64) -> Result<Option<Range<Instant>>> {
        let Some((&(member, started), ring)) =
            self.rings.get(&slot).and_then(|ring| Some((ring.started.front()?, ring)))
        else {
            return Ok(None);
        };
        let texture = ring.members[member].texture;
        while let Some((background, _)) = self.background.as_ref().filter(|_| !self.ready.contains_key(&texture)) {
            let update = background.done.recv().context("the upload thread has ended")?;
            self.ready.insert(update.texture, update);
        }
        let (Some(update), Some(ring)) = (self.ready.remove(&texture), self.rings.get_mut(&slot)) else {
            return Ok(None);
        };
        let live = session.contexts.live()?;
        // SAFETY: the fence is ours, and a step has the state that an update needs.
        unsafe {
            match update.fence {
                Some(fence) => _ = (gl!(live, glWaitSync(fence, 0, TIMEOUT_IGNORED)), gl!(live, glDeleteSync(fence))),
                None => update.upload(),
            }
        }
        ring.started.pop_front();
        self.left.push((slot, std::mem::replace(&mut ring.current, member), session.contexts.current()));
        self.lateness.extend((self.settings.late > 0).then_some((frame - started) as u32));
        session.names.set(slot, texture.into());
        Ok(update.during)
    }

    fn close(&mut self, session: &mut Session, slot: NameSlot) -> Result<()> {
        let (Some(Ring { target, members, .. }), live) = (self.rings.remove(&slot), session.contexts.live()?) else {
            return Ok(());
        };
        // SAFETY: a step has the state that an update needs, each pointer is to one name, and the fences are ours.
        unsafe {
            self.update(target, members[0]).upload();
            for (index, Member { texture, buffer, fence }) in members.into_iter().enumerate() {
                if index > 0 {
                    gl!(live, glDeleteTextures(1, &raw const texture));
                }
                if buffer.name != 0 {
                    gl!(live, glDeleteBuffers(1, &raw const buffer.name));
                }
                fence.map(|fence| gl!(live, glDeleteSync(fence)));
            }
        }
        session.names.set(slot, members[0].texture.into());
        Ok(())
    }

    /// Fences the members that this frame has stopped using.
    fn fence(&mut self, session: &mut Session) -> Result<()> {
        for (slot, member, context) in self.left.drain(..) {
            let Some(ring) = self.rings.get_mut(&slot).filter(|_| self.background.is_some()) else { continue };
            if context == session.contexts.current() {
                // SAFETY: no pointers.
                let fence = unsafe { gl!(session.contexts.live()?, glFenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0)) };
                ring.members[member].fence = Some(fence);
            }
        }
        Ok(())
    }

    fn work(&mut self, session: &mut Session, request: FrameRequest, clock: &mut FrameClock) -> Result<()> {
        session.execute(request, request.frame.unmarked(), clock)?;
        for marked in &request.frame.parts {
            if let (Mark::Upload(_, step), Some(slot)) = (&marked.mark, marked.texture) {
                let waits = matches!(step, RingStep::Switch { .. }) && self.would_wait(slot);
                if waits && matches!(step, RingStep::Switch { is_due: true }) {
                    // The driver can draw what there is meanwhile.
                    // SAFETY: no pointers.
                    unsafe { gl!(session.contexts.live()?, glFlush()) };
                }
                let (start, frame) = (Instant::now(), request.frame.number);
                match *step {
                    RingStep::Change(ref change) => self.changes.push(change.clone()),
                    RingStep::Open { target, bytes } => self.open(session, slot, target, bytes)?,
                    RingStep::Start { member } => self.start(session.contexts.live()?, slot, member, frame),
                    RingStep::Switch { is_due: false } if waits => {}
                    RingStep::Switch { .. } => {
                        let during = self.switch(session, slot, frame)?.filter(|_| request.watch.uploads);
                        clock.uploads.extend(during.map(|during| Upload { during, in_background: true }));
                    }
                    RingStep::Close => self.close(session, slot)?,
                }
                match step {
                    RingStep::Change(_) => {}
                    RingStep::Open { .. } | RingStep::Close => clock.leave_out(start.elapsed()),
                    _ => clock.count_upload(start, request.watch),
                }
                self.changes.retain(|_| matches!(step, RingStep::Change(_)));
            }
            session.execute(request, marked.ops.clone(), clock)?;
        }
        // Before fences, which would do the drawing on some drivers and count as uploading.
        if request.ending == Ending::Finished {
            session.contexts.finish();
        }
        self.fence(session)
    }
}

impl Executor for Rings {
    fn submit(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame> {
        let mut played = session.timed(request, |session, clock| self.work(session, request, clock))?;
        played.reports.insert(Lateness(std::mem::take(&mut self.lateness)));
        Ok(played)
    }
}
