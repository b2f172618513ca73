//! The timed loop.

use crate::arena::Reserve;
use crate::clock::{cpu_ms, ms, thread_cpu_ms};
use crate::commands::{CommandBuffer, Event, Frame, Op};
use crate::contexts::Contexts;
use crate::cursor::Cursor;
use crate::flight::{self, Ending, Flight, Landing};
use crate::heap;
use crate::links::{self, RefusedProgram};
use crate::mirror::Mirror;
use crate::names::{NameSlot, Names};
use crate::platform::Platform;
use crate::played::{Picture, PlayedFrame, ReadBack, Upload, Watch};
use crate::type_map::TypeMap;
use crate::watchdog::Track;
use anyhow::{Context, Result, ensure};
use driver::BufferRead;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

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
    /// The frames that have not been collected yet, oldest first: those in flight, and those that have been drawn.
    submitted: VecDeque<(PlayedFrame, Ending)>,
    landed: VecDeque<PlayedFrame>,
    flight: Flight,
    /// What the calls took of the last frame that found none in flight.
    unblocked_ms: f64,
    /// Those that the program usually had in the frames that were played last.
    page_faults: u64,
    /// Whether each frame is finished before the next starts.
    pub is_serial: bool,
    /// Whether each conditional rendering drew, by its frame and its place among the frame's.
    pub conditions: FxHashMap<(u64, u32), bool>,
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
    pub ending: Ending,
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
    /// A pass may add loading of its own within a trace's.
    nested_loading: u32,
    /// Whether all that the driver has queued is this loading's.
    is_drained: bool,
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

    /// The driver would draw for free during loading, so this waits for it first, and that wait counts.
    fn drain(&mut self, contexts: &mut Contexts) {
        if let Some(since) = self.loading.as_mut().filter(|_| !self.is_drained) {
            let start = Instant::now();
            contexts.finish();
            *since += start.elapsed();
            self.is_drained = true;
        }
    }

    fn end_loading(&mut self, contexts: &mut Contexts) {
        if std::mem::take(&mut self.is_drained) {
            contexts.finish();
        }
        self.aside += self.loading.take().map_or(Duration::ZERO, |since| since.elapsed());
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
        // Finding these out takes a context, so it cannot wait until one of the trace's is current.
        platform.traits();
        heap::keep_heap_whole();
        Ok(Session {
            contexts: Contexts::new(platform),
            cursor: Cursor::default(),
            submitted: VecDeque::new(),
            landed: VecDeque::new(),
            flight: Flight::default(),
            unblocked_ms: 0.0,
            page_faults: 0,
            is_serial: false,
            conditions: FxHashMap::default(),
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
        if !commands.is_partial && commands.frames.iter().any(|frame| frame.surface != 0) {
            self.page_faults = heap::usual_page_faults(commands.frames.iter().map(|frame| frame.page_faults).collect());
        }
        for (place, frame) in commands.frames.iter().enumerate() {
            // The GPU would draw for free during whatever is not timed, so the frames land before that.
            let ending = if self.is_serial || commands.is_partial || self.contexts.swap_waits(frame.surface) {
                Ending::Finished
            } else if place + 1 == commands.frames.len() || watch.read_backs || self.looks_at(frame, watch) {
                Ending::Last
            } else {
                Ending::InFlight
            };
            // The driver keeps blocks from one frame to the next, so frames that are not timed are treated alike.
            if !commands.is_partial || frame.surface != 0 {
                heap::allow(self.page_faults, self.submitted.len());
            }
            let request = FrameRequest { commands, frame, checked, watch, ending };
            let played =
                Track::busy(|| executor.submit(self, request)).with_context(|| format!("frame {}", frame.number))?;
            if self.submitted.is_empty() {
                self.unblocked_ms = played.ms;
            }
            self.submitted.push_back((played, ending));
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
        while let Some(Landing { wait_ms, gpu_ms }) = self.flight.landed.pop_front()
            && let Some((mut played, ending)) = self.submitted.pop_front()
        {
            (played.ms, played.overhang_ms) = match ending {
                // A driver that spins while it is blocked has that in its CPU time.
                Ending::Last => flight::last_frame(played.ms, played.cpu_ms.min(self.unblocked_ms), wait_ms),
                _ => (played.ms + wait_ms, 0.0),
            };
            self.landed.push_back(PlayedFrame { gpu_ms, ..played });
        }
        while let Some(mut played) = self.landed.pop_front() {
            if !Track::busy(|| executor.collect(self, &mut played, waits))? {
                self.landed.push_front(played);
                break;
            }
            each(played)?;
        }
        Ok(())
    }

    /// Runs some of a frame's operations.
    pub fn execute(&mut self, request: FrameRequest, ops: Range<usize>, clock: &mut FrameClock) -> Result<()> {
        self.mappings.resize(self.names.len(), Mapping::default());
        let track = Track::ours();
        track.step(request.frame.number);
        self.execute_ops(request, &request.commands.ops[ops], clock, track)
    }

    pub fn execute_ops(
        &mut self,
        request: FrameRequest,
        ops: &[Op],
        clock: &mut FrameClock,
        track: &Track,
    ) -> Result<()> {
        let (FrameRequest { commands, checked, watch, .. }, mut result) = (request, 0);
        let (mut ops, queues_calls) = (ops.iter(), self.contexts.platform.traits().queues_calls);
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
                        // A query has a threaded driver make the calls that it has queued, which are the frame's.
                        let checked =
                            if queues_calls { self.check(check) } else { clock.untimed(|| self.check(check)) };
                        checked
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
                        Event::Condition { nth, args } if checked && watch.pictures => {
                            let (place, words) = ((request.frame.number, nth), [*args, *args.add(1)]);
                            clock.untimed(|| self.note_condition(place, words))?;
                        }
                        Event::Bind(binding) if binding.thread != self.contexts.binding().thread => {
                            // What `trim` and the rewind put together has no marks of its threads' waits.
                            if clock.loading.is_some() || watch.later_frames {
                                self.contexts.note_sync();
                                self.contexts.bind(binding)?;
                            } else {
                                let done = self.visit(binding, request, ops.as_slice(), clock)?;
                                ops = ops.as_slice()[done..].iter();
                            }
                        }
                        Event::Loading(true) if clock.loading.is_some() => clock.nested_loading += 1,
                        Event::Loading(false) if clock.nested_loading > 0 => clock.nested_loading -= 1,
                        Event::Loading(true) => clock.loading = Some(Instant::now()),
                        Event::Loading(false) => clock.end_loading(&mut self.contexts),
                        Event::Drain => clock.drain(&mut self.contexts),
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

    fn looks_at(&self, frame: &Frame, watch: Watch) -> bool {
        watch.pictures || watch.recorded_pictures && self.recorded_pictures.contains(&frame.number)
    }

    /// Times a frame whose calls `work` makes, and shows it.
    pub fn timed(
        &mut self,
        request: FrameRequest,
        work: impl FnOnce(&mut Session, &mut FrameClock) -> Result<()>,
    ) -> Result<PlayedFrame> {
        let (FrameRequest { frame, watch, .. }, mut clock) = (request, FrameClock::default());
        // A query changes how llvmpipe bins a frame, and its timestamps are no GPU's.
        let traits = self.contexts.platform.traits();
        let has_gpu = traits.draws && !traits.rasterizes_on_cpu;
        let is_stamped = has_gpu && request.ending != Ending::Submitted && !request.commands.is_partial;
        let (all_cores, cpu, start) = (cpu_ms(), thread_cpu_ms(), Instant::now());
        let stamps = is_stamped.then(|| self.flight.timer.start(&mut self.contexts)).flatten();
        work(self, &mut clock)?;
        self.flight.depart(&mut self.contexts, request.ending, stamps);
        let looks = self.looks_at(frame, watch);
        if looks || watch.read_backs {
            clock.untimed(|| self.flight.land(&mut self.contexts, true));
        }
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
        let (end, cpu) = (Instant::now(), thread_cpu_ms() - cpu);
        self.flight.land(&mut self.contexts, request.ending != Ending::InFlight);
        let submit_ms = ms((end - start).saturating_sub(clock.aside));
        Ok(PlayedFrame {
            number: frame.number,
            ms: submit_ms,
            submit_ms,
            start: Some(start),
            upload_ms: ms(clock.uploading),
            uploads: clock.uploads,
            swap_ms: ms(end - swap),
            cpu_ms: (cpu - ms(clock.aside)).clamp(0.0, submit_ms),
            all_cores_ms: (cpu_ms() - all_cores - ms(clock.aside)).max(0.0),
            calls: frame.calls,
            draws: frame.draws,
            picture: picture.map(|(spec, rgba)| Picture { width: spec.width, height: spec.height, rgba }),
            checksum: frame.checksum,
            read_backs: clock.read_backs,
            ..PlayedFrame::default()
        })
    }
}
