//! The timed loop.

use crate::arena::Reserve;
use crate::clock::{cpu_ms, ms};
use crate::commands::{CommandBuffer, Event, Frame, Op};
use crate::contexts::Contexts;
use crate::cursor::Cursor;
use crate::links::{self, RefusedProgram};
use crate::mirror::Mirror;
use crate::names::{NameSlot, Names};
use crate::platform::Platform;
use crate::type_map::TypeMap;
use crate::watchdog::Track;
use anyhow::{Context, Result, ensure};
use driver::BufferRead;
use reel::event::picture_hash;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// What to look at while replaying. The time that this takes is not counted.
#[derive(Clone, Copy, Default)]
pub struct Watch {
    pub pictures: bool,
    /// Only those pictures that the recording has too.
    pub recorded_pictures: bool,
    pub read_backs: bool,
    pub uploads: bool,
    /// These frames lead up to others, whose pictures may depend on them.
    pub later_frames: bool,
}

impl Watch {
    /// All that can be seen of a frame.
    pub const ALL: Watch =
        Watch { pictures: true, recorded_pictures: true, read_backs: true, uploads: false, later_frames: false };
    pub const LATER_FRAMES: Watch =
        Watch { pictures: false, recorded_pictures: false, read_backs: false, uploads: false, later_frames: true };

    fn needs_right_pixels(self) -> bool {
        self.pictures || self.recorded_pictures || self.later_frames
    }
}

pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// Bottom row first.
    pub rgba: Vec<u8>,
}

impl Picture {
    pub fn hash(&self) -> u64 {
        picture_hash(&self.rgba)
    }

    /// Top row first.
    pub fn rgb(&self) -> Vec<u8> {
        let rows = self.rgba.chunks(4 * self.width.max(1) as usize).rev();
        rows.flat_map(|row| row.as_chunks::<4>().0).flat_map(|&[red, green, blue, _]| [red, green, blue]).collect()
    }
}

#[derive(Clone, Copy)]
pub struct ReadBack {
    /// The hash of what the program got, where the recording has it.
    pub recorded: Option<u64>,
    pub replayed: u64,
}

impl ReadBack {
    pub fn differs(self) -> bool {
        self.recorded.is_some_and(|recorded| recorded != self.replayed)
    }
}

/// When the render thread was blocked in an upload, or a background thread worked on one.
#[derive(Clone)]
pub struct Upload {
    pub during: Range<Instant>,
    pub in_background: bool,
}

/// A frame that has been replayed.
#[derive(Default)]
pub struct PlayedFrame {
    pub number: u64,
    pub start: Option<Instant>,
    pub ms: f64,
    /// The parts of that in which it was blocked in uploads, and in the swap.
    pub upload_ms: f64,
    pub swap_ms: f64,
    /// On all cores.
    pub cpu_ms: f64,
    pub calls: u32,
    pub draws: u32,
    /// `None` also for a frame that ends on no surface.
    pub picture: Option<Picture>,
    /// The hash of the picture that the program showed.
    pub checksum: Option<u64>,
    pub read_backs: Vec<ReadBack>,
    /// If they are watched.
    pub uploads: Vec<Upload>,
    /// What schedules have to tell about it, each in a type of its own.
    pub reports: TypeMap,
}

#[derive(Clone, Copy, Default)]
pub struct Mapping {
    pub address: u64,
    pub offset: u64,
    pub length: u64,
}

/// One replay from the start of a trace: its contexts and objects.
pub struct Session {
    /// First, so that the driver has gone before the memory that it points to.
    pub contexts: Contexts,
    /// What schedules keep from one play to the next, such as GL objects of their own.
    pub schedule_state: TypeMap,
    pub cursor: Cursor,
    /// The frames that have not been collected yet, oldest first.
    submitted: VecDeque<PlayedFrame>,
    pub names: Names,
    pub mirror: Mirror,
    /// Where queries write. Nothing reads it.
    pub scratch: Reserve,
    /// By the buffer's slot.
    pub mappings: Vec<Mapping>,
    pub binaries: FxHashMap<u32, (u32, Vec<u8>)>,
    pub no_raster: bool,
    /// The frames of [`Watch::recorded_pictures`].
    pub recorded_pictures: BTreeSet<u64>,
    /// The persistent mappings for reading: each one's context and live buffer.
    pub read_mappings: Vec<(u32, u32, BufferRead)>,
    /// The first program in use that did not link.
    pub refused: Option<RefusedProgram>,
    /// The programs that passes have added: the one being linked, all that were, and those that failed, with
    /// the first error of each. They stay from round to round, so that compiling them is not timed.
    pub linking: Option<(NameSlot, u32)>,
    pub linked_once: FxHashSet<NameSlot>,
    pub unlinked: BTreeMap<u32, String>,
    /// What the user should know of how schedules were carried out.
    pub notes: BTreeSet<String>,
}

/// A frame to be played.
#[derive(Clone, Copy)]
pub struct FrameRequest<'a> {
    pub commands: &'a CommandBuffer,
    pub frame: &'a Frame,
    pub checked: bool,
    pub watch: Watch,
    /// Whether its time includes waiting until the driver has drawn it.
    pub finishes: bool,
}

/// Takes the frames of one play of a range, each in two steps. Later frames may be submitted between the two.
pub trait Executor {
    /// Makes the frame's calls, and returns what is known of it by then.
    fn submit(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame>;

    /// Adds the times that arrive late, and says whether the frame has all of them. It gets the frames in their order.
    /// With `waits`, it waits for the driver if need be.
    fn collect(&mut self, _: &mut Session, _frame: &mut PlayedFrame, _waits: bool) -> Result<bool> {
        Ok(true)
    }
}

/// Every call in its order, on this thread, as fast as it goes.
pub struct Plain;

impl Executor for Plain {
    fn submit(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame> {
        session.timed(request, |session, clock| session.execute(request, request.frame.ops.clone(), clock))
    }
}

/// The times and read-backs of a frame, while it is being played.
#[derive(Default)]
pub struct FrameClock {
    /// The time that does not count.
    pub aside: Duration,
    uploading: Duration,
    pub uploads: Vec<Upload>,
    read_backs: Vec<ReadBack>,
    loading: Option<Instant>,
}

impl FrameClock {
    pub fn leave_out(&mut self, time: Duration) {
        self.aside += if self.loading.is_some() { Duration::ZERO } else { time };
    }

    /// For an upload that has just ended.
    pub fn count_upload(&mut self, start: Instant, watch: Watch) {
        if self.loading.is_none() {
            let end = Instant::now();
            self.uploading += end - start;
            self.uploads.extend(watch.uploads.then_some(Upload { during: start..end, in_background: false }));
        }
    }

    fn untimed<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.leave_out(start.elapsed());
        result
    }
}

impl Session {
    pub fn new(platform: Rc<Platform>) -> Result<Session> {
        Ok(Session {
            contexts: Contexts::new(platform),
            cursor: Cursor::default(),
            submitted: VecDeque::new(),
            names: Names::default(),
            mirror: Mirror::default(),
            scratch: Reserve::new(reel::limits::MAX_BLOB_BYTES)?,
            mappings: Vec::new(),
            binaries: FxHashMap::default(),
            no_raster: false,
            recorded_pictures: BTreeSet::new(),
            read_mappings: Vec::new(),
            refused: None,
            linking: None,
            linked_once: FxHashSet::default(),
            unlinked: BTreeMap::new(),
            notes: BTreeSet::new(),
            schedule_state: TypeMap::default(),
        })
    }

    /// Affects what is compiled from now on, and every context from when it is next made current.
    pub fn suppress_raster(&mut self) {
        self.no_raster = true;
        self.contexts.suppress_raster();
    }

    /// Runs commands that this session compiled. With `checked`, the driver is asked whether each call's offsets and
    /// arrays are safe, which is needed unless the commands have already run from the same state.
    pub fn run(
        &mut self,
        commands: &CommandBuffer,
        checked: bool,
        watch: Watch,
        executor: &mut dyn Executor,
        mut each: impl FnMut(PlayedFrame) -> Result<()>,
    ) -> Result<()> {
        if let Some(first) = commands.frames.first() {
            self.contexts.resume(first.binding)?;
        }
        for frame in &commands.frames {
            let request = FrameRequest { commands, frame, checked, watch, finishes: true };
            let played =
                Track::busy(|| executor.submit(self, request)).with_context(|| format!("frame {}", frame.number))?;
            self.submitted.push_back(played);
            self.collect(executor, false, &mut each)?;
            self.contexts.platform.poll()?;
        }
        Ok(())
    }

    /// Hands on the submitted frames whose times have all arrived. With `waits`, which ends a play, that is every one.
    pub fn collect(
        &mut self,
        executor: &mut dyn Executor,
        waits: bool,
        mut each: impl FnMut(PlayedFrame) -> Result<()>,
    ) -> Result<()> {
        while let Some(mut played) = self.submitted.pop_front() {
            if !Track::busy(|| executor.collect(self, &mut played, waits))? {
                self.submitted.push_front(played);
                break;
            }
            each(played)?;
        }
        Ok(())
    }

    /// Runs some of a frame's operations.
    pub fn execute(&mut self, request: FrameRequest, ops: Range<usize>, clock: &mut FrameClock) -> Result<()> {
        self.mappings.resize(self.names.len(), Mapping::default());
        let (FrameRequest { commands, checked, watch, .. }, mut result) = (request, 0);
        let (mut ops, track) = (commands.ops[ops].iter(), Track::ours());
        track.step(request.frame.number);
        while let Some(op) = ops.next() {
            // SAFETY: compiling made every pointer, and measured every blob. What depends on the driver's
            // state is checked on this run, or was on the last.
            unsafe {
                match *op {
                    Op::Call { func, place, thunk, address, args } => {
                        track.call(func, place);
                        result = thunk(address, args);
                    }
                    Op::Upload { to_texture } => {
                        let Some(&Op::Call { func, place, thunk, address, args }) = ops.next() else { continue };
                        if to_texture && watch.needs_right_pixels() {
                            self.contexts.keep_upload_in_order();
                        }
                        let start = Instant::now();
                        track.call(func, place);
                        result = thunk(address, args);
                        clock.count_upload(start, watch);
                    }
                    Op::Name { slot, to } => *to = self.names.get(slot),
                    Op::NameElement { slot, to } => *to = self.names.get(slot) as u32,
                    Op::KeepResult { slot, mask } => self.names.set(slot, result & mask),
                    Op::KeepElement { slot, from } => self.names.set(slot, (*from).into()),
                    Op::Forget(slot) => self.names.forget(slot),
                    Op::Copy { from, to, length } => to.copy_from_nonoverlapping(from, length),
                    Op::Mapped { buffer, offset, length } => {
                        self.mappings[buffer.index()] = Mapping { address: result, offset, length }
                    }
                    Op::WriteMapped { buffer, offset, from, length } => {
                        let mapping = self.mappings[buffer.index()];
                        let at = offset.wrapping_sub(mapping.offset);
                        let fits = mapping.address != 0 && at.saturating_add(length.into()) <= mapping.length;
                        ensure!(fits, "a write lies outside the mapped part of its buffer");
                        ((mapping.address + at) as *mut u8).copy_from_nonoverlapping(from, length as usize);
                    }
                    Op::Check(index) if checked => {
                        let check = &commands.checks[index as usize];
                        clock
                            .untimed(|| self.check(check))
                            .with_context(|| format!("call {} ({:?}) cannot be replayed", check.call, check.func))?;
                    }
                    Op::Check(_) if self.mirror.stale_draws.is_empty() => {}
                    Op::Check(index) => {
                        let check = &commands.checks[index as usize];
                        if self.has_found_stale_arrays(check) {
                            clock.untimed(|| self.check_afresh(check))?;
                        }
                    }
                    Op::Event(index) => match commands.events[index as usize] {
                        Event::ReadBack { func, args, recorded } if watch.read_backs && clock.loading.is_none() => {
                            let words = std::slice::from_raw_parts(args, func.params().len());
                            let replayed = clock.untimed(|| self.hash_read(func, words))?;
                            clock.read_backs.push(ReadBack { recorded, replayed });
                        }
                        Event::FirstUse(slot, name) if checked && self.refused.is_none() => {
                            let (program, live) = (self.names.get(slot) as u32, self.contexts.live()?);
                            self.refused = clock.untimed(|| links::refused(live, program, name, request.frame.number));
                        }
                        Event::Loading(true) => clock.loading = Some(Instant::now()),
                        Event::Loading(false) => {
                            clock.aside += clock.loading.take().map_or(Duration::ZERO, |since| since.elapsed())
                        }
                        Event::Once(slot, _) if self.linked_once.contains(&slot) => {
                            ops.find(|op| matches!(op, Op::Event(index) if matches!(commands.events[*index as usize], Event::EndOnce)));
                        }
                        event => self.event(event)?,
                    },
                }
            }
        }
        Ok(())
    }

    /// Times a frame whose calls `work` makes, and shows it.
    pub fn timed(
        &mut self,
        request: FrameRequest,
        work: impl FnOnce(&mut Session, &mut FrameClock) -> Result<()>,
    ) -> Result<PlayedFrame> {
        let (FrameRequest { frame, watch, .. }, mut clock) = (request, FrameClock::default());
        let (cpu, start) = (cpu_ms(), Instant::now());
        work(self, &mut clock)?;
        if request.finishes {
            self.contexts.finish();
        }
        let looks = watch.pictures || watch.recorded_pictures && self.recorded_pictures.contains(&frame.number);
        let picture =
            if looks { clock.untimed(|| self.contexts.picture(frame.surface, frame.shows_front))? } else { None };
        if watch.read_backs {
            let mappings = clock.untimed(|| self.hash_read_mappings());
            clock.read_backs.extend(mappings);
        }
        let swap = Instant::now();
        if !frame.shows_front {
            // A hidden window may hold the swap up for as long as it likes.
            Track::waiting(|| self.contexts.swap(frame.surface))?;
        }
        let end = Instant::now();
        Ok(PlayedFrame {
            number: frame.number,
            ms: ms((end - start).saturating_sub(clock.aside)),
            start: Some(start),
            upload_ms: ms(clock.uploading),
            uploads: clock.uploads,
            swap_ms: ms(end - swap),
            cpu_ms: (cpu_ms() - cpu - ms(clock.aside)).max(0.0),
            calls: frame.calls,
            draws: frame.draws,
            picture: picture.map(|(spec, rgba)| Picture { width: spec.width, height: spec.height, rgba }),
            checksum: frame.checksum,
            read_backs: clock.read_backs,
            ..PlayedFrame::default()
        })
    }
}
