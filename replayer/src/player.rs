//! Plays a range of frames, or stand-ins for them, as often as asked and each time from the same state.

use crate::commands::CommandBuffer;
use crate::cursor::Cursor;
use crate::devices;
use crate::execute::{Executor, Plain, Session};
use crate::frame_file::FrameFile;
use crate::links::RefusedProgram;
use crate::platform::Platform;
use crate::played::{PlayedFrame, Watch};
use crate::probe::Probe;
use crate::schedule::{Play, Schedules};
use crate::schedules::driver_settings::{DriverSettings, Refusal};
use crate::type_map::TypeMap;
use crate::watchdog::Track;
use anyhow::{Result, ensure};
use glstate::live::Driver;
use reel::{Calls, FrameRange, Reel};
use rustc_hash::FxHashMap;
use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

/// How much is compiled ahead while streaming.
const BATCH_BYTES: usize = 32 << 20;
const BATCH_FRAMES: usize = 64;
/// The most that frames which are kept in memory may take.
const PREPARED_BYTES: usize = 4 << 30;

/// Told what is being done, how many frames of it are done, and of how many.
pub type Progress = Rc<dyn Fn(&str, u64, u64)>;

/// Frames that are kept in memory, to be played many times.
pub struct PreparedFrames {
    frames: Vec<Calls>,
    commands: CommandBuffer,
    /// The [`Player::generation`] that `commands` is for, and how often it has run.
    compiled: Option<(u64, u32)>,
    /// What the frames were made for.
    pub schedules: Schedules,
    file: Option<FrameFile>,
    schedule_state: TypeMap,
}

impl PreparedFrames {
    /// The first run and the later ones may start from slightly different states, so two are checked.
    pub const CHECKED_RUNS: u32 = 2;

    pub fn new(frames: impl Iterator<Item = Result<Calls>>) -> Result<PreparedFrames> {
        let mut bytes = 0;
        let within_limit = |frame: Result<Calls>| {
            bytes += frame.as_ref().map_or(0, Calls::bytes);
            ensure!(bytes <= PREPARED_BYTES, "these frames take over 4 GiB of memory; choose fewer with --frames");
            frame
        };
        Ok(PreparedFrames {
            frames: frames.map(within_limit).collect::<Result<_>>()?,
            commands: CommandBuffer::default(),
            compiled: None,
            schedules: Schedules::default(),
            file: None,
            schedule_state: TypeMap::default(),
        })
    }

    pub fn frames(&self) -> &[Calls] {
        &self.frames
    }
}

pub struct Player<'a> {
    pub reel: &'a Reel,
    pub range: FrameRange,
    pub platform: Rc<Platform>,
    /// False if the user wants times even of a replay that is not the program's.
    pub compares_with_recording: bool,
    /// Whether each frame is finished before the next starts, which gives its latency. Otherwise frames are in flight.
    pub is_serial: bool,
    pub progress: Progress,
    /// A session that has played the frames before the range, and its cursor then.
    session: Option<(Session, Cursor)>,
    /// The calls that make the session fit to play the range again. Without them, each round gets a new session.
    pub(crate) rewind: Option<Calls>,
    /// The session's cursor at the range's end, once frames have been compiled that far.
    end: Option<Cursor>,
    /// Whether the last play got to the range's end, which is where the rewind starts.
    at_end: bool,
    no_raster: bool,
    /// Changes whenever compiled commands become invalid. No two players share one.
    generation: u64,
    /// Whether the frames that are streamed next have just been checked in a rehearsal.
    is_rehearsed: bool,
    /// What an earlier session learned of conditional rendering, and the program that it found refused.
    conditions: FxHashMap<(u64, u32), bool>,
    refused: Option<RefusedProgram>,
    /// Changes each frame before the range.
    alter: Option<fn(&Calls) -> Calls>,
    schedule_state: TypeMap,
    /// The first GL error of the recording, once it has been looked for and found. It rules `no-error` out.
    pub first_error: Option<String>,
    others: Vec<Other<'a>>,
}

/// What plays a player's frames under other settings of the driver.
struct Other<'a> {
    wanted: DriverSettings,
    refusals: Vec<Refusal>,
    /// `None` if all were refused.
    player: Option<Player<'a>>,
}

fn new_generation() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

fn stream<Frame: Borrow<Calls>>(
    session: &mut Session,
    checked: bool,
    executor: &mut dyn Executor,
    frames: impl Iterator<Item = Result<Frame>>,
    watch: Watch,
    mut each: impl FnMut(PlayedFrame) -> Result<()>,
) -> Result<()> {
    let (mut frames, mut commands) = (frames.peekable(), CommandBuffer::with_room(BATCH_BYTES));
    while frames.peek().is_some() {
        // The frames before a faulty one still play.
        let mut fault = Ok(());
        while let Some(frame) =
            frames.next_if(|_| fault.is_ok() && commands.bytes() < BATCH_BYTES && commands.frames.len() < BATCH_FRAMES)
        {
            fault = frame.and_then(|frame| session.compile(&mut commands, frame.borrow()));
        }
        session.run(&commands, checked, watch, executor, &mut each)?;
        if fault.is_err() || frames.peek().is_none() {
            session.collect(executor, true, &mut each)?;
        }
        fault?;
        commands = commands.cleared();
    }
    Ok(())
}

impl<'a> Player<'a> {
    pub fn new(reel: &'a Reel, range: FrameRange, platform: Rc<Platform>, progress: Progress) -> Player<'a> {
        devices::provide_for(reel);
        Player {
            reel,
            range,
            platform,
            compares_with_recording: true,
            is_serial: false,
            progress,
            session: None,
            rewind: None,
            end: None,
            at_end: false,
            no_raster: false,
            generation: 0,
            is_rehearsed: false,
            conditions: FxHashMap::default(),
            refused: None,
            alter: None,
            schedule_state: TypeMap::default(),
            first_error: None,
            others: Vec::new(),
        }
    }

    /// `None` for schedules that need no other settings than this player's.
    fn other(&mut self, schedules: &Schedules) -> Option<&mut Other<'a>> {
        let wanted = schedules.driver_settings();
        if wanted == DriverSettings::default() || self.platform.settings != DriverSettings::default() {
            return None;
        }
        if !self.others.iter().any(|other| other.wanted == wanted) {
            let (platform, refusals) = wanted.apply(&self.platform, self.reel, self.first_error.as_deref());
            let mut player = (!Rc::ptr_eq(&platform, &self.platform)).then(|| self.on(&platform));
            player.iter_mut().filter(|_| self.no_raster).for_each(Player::suppress_raster);
            self.others.push(Other { wanted, refusals, player });
        }
        self.others.iter_mut().find(|other| other.wanted == wanted)
    }

    /// Itself, and those for other settings.
    fn all(&self) -> impl Iterator<Item = &Player<'a>> {
        std::iter::once(self).chain(self.others.iter().filter_map(|other| other.player.as_ref()))
    }

    /// The driver settings among the schedules that will not be applied.
    pub fn refusals(&mut self, schedules: &Schedules) -> Vec<Refusal> {
        self.other(schedules).map(|other| other.refusals.clone()).unwrap_or_default()
    }

    /// From now on, frames are replayed without filling pixels.
    pub fn suppress_raster(&mut self) {
        self.others.iter_mut().flat_map(|other| &mut other.player).for_each(Player::suppress_raster);
        if !std::mem::replace(&mut self.no_raster, true) {
            self.generation = new_generation();
        }
    }

    /// From now on, frames are replayed in new contexts and workers, with raster.
    pub fn start_afresh(&mut self) {
        self.others.iter_mut().flat_map(|other| &mut other.player).for_each(Player::start_afresh);
        self.end_session();
        (self.schedule_state, self.no_raster, self.generation) = (TypeMap::default(), false, new_generation());
    }

    fn end_session(&mut self) {
        if let Some((session, _)) = self.session.take() {
            self.conditions.extend(session.conditions);
            self.refused = self.refused.take().or(session.refused);
        }
    }

    fn new_session(&self) -> Result<Session> {
        let mut session = Session::new(self.platform.clone())?;
        session.contexts.trusts_syncs = self.reel.header.has_syncs;
        session.conditions = self.conditions.clone();
        Ok(session)
    }

    /// A player of the same range on another device, which loops as this one does.
    pub fn on(&self, platform: &Rc<Platform>) -> Player<'a> {
        let mut other = Player::new(self.reel, self.range, platform.clone(), self.progress.clone());
        (other.rewind, other.is_serial) = (self.rewind.clone(), self.is_serial);
        other.first_error.clone_from(&self.first_error);
        other
    }

    /// Checking a call asks the driver, which makes a threaded one wait and so changes the frame's time. On such a
    /// driver, this checks `frames` in a session of its own, without raster, so that they can then be streamed as they are.
    pub fn rehearse<Frames: Iterator<Item = Result<Calls>>>(
        &mut self,
        schedules: &Schedules,
        frames: impl FnOnce() -> Result<Frames>,
    ) -> Result<()> {
        if let Some(other) = self.other(schedules).and_then(|other| other.player.as_mut()) {
            return other.rehearse(schedules, frames);
        }
        if self.platform.traits().queues_calls {
            let no_raster = std::mem::replace(&mut self.no_raster, true);
            // Frames before a faulty one are still to be played, with their checks.
            let is_sound = self.stream("checking the calls", frames()?, Watch::default(), |_| Ok(())).is_ok();
            self.is_rehearsed =
                is_sound && self.session.as_ref().is_some_and(|(session, _)| session.mirror.stale_draws.is_empty());
            self.end_session();
            self.no_raster = no_raster;
        }
        Ok(())
    }

    /// The programs of passes that the driver has refused, each with its first error.
    pub fn unlinked(&self) -> impl Iterator<Item = (u32, &str)> {
        self.all()
            .flat_map(|player| &player.session)
            .flat_map(|(session, ..)| &session.unlinked)
            .map(|(&name, log)| (name, &**log))
    }

    /// The first program of the trace's that was in use so far and that the driver has not linked.
    pub fn refused_program(&self) -> Option<&RefusedProgram> {
        self.refused.as_ref().or_else(|| self.session.as_ref()?.0.refused.as_ref())
    }

    /// The frames of the range that have a thumbnail, and a few that may have a checksum.
    fn recorded_pictures(&self) -> BTreeSet<u64> {
        let (index, range) = (&self.reel.index, self.range);
        let mut frames = BTreeSet::from_iter(index.thumbnails.range(range.iter()).map(|(&frame, _)| frame));
        if index.count(glapi::f::reelChecksum) > 0 {
            frames.extend([range.first, range.middle(), range.last]);
        }
        frames
    }

    /// Plays the trace's own frames up to one outside the range, and shows that one. A later frame is reached from
    /// the range's end, if the last play got there.
    pub fn show_other(&mut self, frame: u64) -> Result<PlayedFrame> {
        let is_ahead = frame > self.range.last && std::mem::take(&mut self.at_end);
        let (mut session, first) = match (self.session.take().filter(|_| is_ahead), &self.end) {
            (Some((mut session, _)), Some(end)) => {
                session.cursor = end.clone();
                (session, self.range.last + 1)
            }
            _ => (self.new_session()?, 0),
        };
        session.recorded_pictures = [frame].into();
        let (frames, mut last) = (self.reel.frames(FrameRange { first, last: frame }), PlayedFrame::default());
        stream(
            &mut session,
            true,
            &mut Plain,
            frames,
            Watch { recorded_pictures: true, ..Watch::default() },
            |played| {
                (self.progress)("replaying up to a recorded picture", played.number + 1 - first, frame + 1 - first);
                last = played;
                Ok(())
            },
        )?;
        Ok(last)
    }

    /// What the user should know of how schedules were carried out.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.all().flat_map(|player| &player.session).flat_map(|(session, _)| &session.notes)
    }

    /// Starts over in a new session, with raster, where `alter` changes each frame before the range.
    pub(crate) fn restart(&mut self, alter: fn(&Calls) -> Calls) {
        (self.session, self.no_raster, self.alter) = (None, false, Some(alter));
        self.rewind = self.rewind.as_ref().map(alter);
    }

    /// Goes through the range with `frames` in its place. `play` gets each frame's number and calls, and has to make them.
    pub(crate) fn drive(
        &mut self,
        frames: &PreparedFrames,
        mut play: impl FnMut(&mut Session, u64, &Calls) -> Result<()>,
    ) -> Result<()> {
        let mut frames = self.range.iter().zip(frames.frames());
        let session = self.rewind()?;
        let each = |(number, calls)| play(session, number, calls).map(|()| session.cursor.frame = number + 1);
        Track::busy(|| frames.try_for_each(each)).map(|()| self.note_end())
    }

    /// The session, ready for the range's first frame.
    pub(crate) fn rewind(&mut self) -> Result<&mut Session> {
        if !(std::mem::take(&mut self.at_end) && self.rewind.is_some()) {
            self.end_session();
        }
        let kept = self.session.take();
        let is_new = kept.is_none();
        let (mut session, mut cursor) = match kept {
            Some(kept) => kept,
            None => (self.new_session()?, Cursor::default()),
        };
        if self.no_raster {
            session.suppress_raster();
        }
        if is_new {
            self.generation = new_generation();
            session.recorded_pictures = self.recorded_pictures();
            stream(
                &mut session,
                true,
                &mut Plain,
                (self.reel.frames_from(0).take(self.range.first as usize))
                    .map(|frame| frame.map(|calls| self.alter.map(|alter| alter(&calls)).unwrap_or(calls))),
                Watch::LATER_FRAMES,
                |played| {
                    (self.progress)("replaying the frames before the range", played.number + 1, self.range.first);
                    Ok(())
                },
            )?;
            cursor = session.cursor.clone();
        } else if let (Some(calls), Some(end)) = (&self.rewind, &self.end) {
            session.cursor = end.clone();
            stream(&mut session, true, &mut Plain, [Ok(calls)].into_iter(), Watch::LATER_FRAMES, |_| Ok(()))?;
        }
        (session.cursor, session.is_serial) = (cursor.clone(), self.is_serial);
        Ok(&mut self.session.insert((session, cursor)).0)
    }

    /// Plays `frames` in place of the range, with bounded memory. `task` names this in the progress.
    pub fn stream<Frame: Borrow<Calls>>(
        &mut self,
        task: &str,
        frames: impl Iterator<Item = Result<Frame>>,
        watch: Watch,
        each: impl FnMut(PlayedFrame) -> Result<()>,
    ) -> Result<()> {
        self.stream_through(&mut Plain, task, frames, watch, each)
    }

    /// The same, for frames that were made for `schedules`.
    pub fn stream_under<Frame: Borrow<Calls>>(
        &mut self,
        schedules: &Schedules,
        task: &str,
        frames: impl Iterator<Item = Result<Frame>>,
        watch: Watch,
        each: impl FnMut(PlayedFrame) -> Result<()>,
    ) -> Result<()> {
        if let Some(other) = self.other(schedules).and_then(|other| other.player.as_mut()) {
            return other.stream_under(schedules, task, frames, watch, each);
        }
        let state = &mut TypeMap::default();
        let played = if schedules.needs_file() {
            let file = FrameFile::new(frames, self.rewind.as_ref())?;
            let (reel, mut executor) = (Reel::open(&file.path())?, self.start(schedules, Some(&file), state, false)?);
            self.stream_through(
                &mut *executor,
                task,
                reel.frames_from(0).take(self.range.count() as usize),
                watch,
                each,
            )
        } else {
            let mut executor = self.start(schedules, None, state, false)?;
            self.stream_through(&mut *executor, task, frames, watch, each)
        };
        played.inspect_err(|_| self.schedule_state = TypeMap::default())
    }

    fn start(
        &mut self,
        schedules: &Schedules,
        file: Option<&FrameFile>,
        frames_state: &mut TypeMap,
        is_repeated: bool,
    ) -> Result<Box<dyn Executor>> {
        let Player { reel, range, no_raster, .. } = *self;
        let (device, player_state) = (self.platform.device, &mut self.schedule_state);
        schedules.start(Play { reel, range, device, no_raster, is_repeated, file, frames_state, player_state })
    }

    /// Lends the replay, standing at the range's start, to `work`, which has to take it to the range's end.
    pub fn probe<T>(&mut self, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        let (range, progress) = (self.range, self.progress.clone());
        let on_frame = |frame: u64| progress("probing each draw", frame + 1 - range.first, range.count());
        let session = self.rewind()?;
        session.contexts.resume(session.cursor.binding)?;
        let found = Track::busy(|| work(&mut Probe::new(session, &on_frame)))?;
        self.at_end = self.end.is_some();
        Ok(found)
    }

    pub(crate) fn stream_through<Frame: Borrow<Calls>>(
        &mut self,
        executor: &mut dyn Executor,
        task: &str,
        frames: impl Iterator<Item = Result<Frame>>,
        watch: Watch,
        mut each: impl FnMut(PlayedFrame) -> Result<()>,
    ) -> Result<()> {
        let (progress, range, checked) = (self.progress.clone(), self.range, !std::mem::take(&mut self.is_rehearsed));
        stream(self.rewind()?, checked, executor, frames, watch, |played| {
            progress(task, played.number + 1 - range.first, range.count().max(played.number + 1 - range.first));
            each(played)
        })?;
        self.note_end();
        Ok(())
    }

    /// After frames have been compiled in place of the range, and have run.
    fn note_end(&mut self) {
        let cursor = self.session.as_ref().map(|(session, _)| &session.cursor);
        let end = cursor.filter(|cursor| cursor.frame == self.range.last + 1);
        self.at_end = end.is_some();
        self.end = end.cloned().or(self.end.take());
    }

    /// Plays prepared frames in place of the range. Once they have run twice from the same state, nothing
    /// is left to do between their operations.
    pub fn play(
        &mut self,
        prepared: &mut PreparedFrames,
        watch: Watch,
        each: impl FnMut(PlayedFrame) -> Result<()>,
    ) -> Result<()> {
        self.play_under(&prepared.schedules.clone(), prepared, watch, each)
    }

    pub(crate) fn play_under(
        &mut self,
        schedules: &Schedules,
        prepared: &mut PreparedFrames,
        watch: Watch,
        each: impl FnMut(PlayedFrame) -> Result<()>,
    ) -> Result<()> {
        if let Some(other) = self.other(schedules).and_then(|other| other.player.as_mut()) {
            return other.play_under(schedules, prepared, watch, each);
        }
        if schedules.needs_file() && prepared.file.is_none() {
            prepared.file = Some(FrameFile::new(prepared.frames.iter().map(Ok), self.rewind.as_ref())?);
        }
        let mut executor = self.start(schedules, prepared.file.as_ref(), &mut prepared.schedule_state, true)?;
        self.play_through(&mut *executor, prepared, watch, each)
            .inspect_err(|_| self.schedule_state = TypeMap::default())
    }

    pub(crate) fn play_through(
        &mut self,
        executor: &mut dyn Executor,
        prepared: &mut PreparedFrames,
        watch: Watch,
        mut each: impl FnMut(PlayedFrame) -> Result<()>,
    ) -> Result<()> {
        self.rewind()?;
        let (session, _) = self.session.as_mut().expect("rewinding leaves a session");
        let runs = match prepared.compiled.take() {
            Some((generation, runs)) if generation == self.generation => runs,
            _ => {
                prepared.commands = CommandBuffer::default();
                prepared.frames.iter().try_for_each(|frame| session.compile(&mut prepared.commands, frame))?;
                0
            }
        };
        prepared.compiled = Some((self.generation, runs + 1));
        session.run(&prepared.commands, runs < PreparedFrames::CHECKED_RUNS, watch, executor, &mut each)?;
        session.collect(executor, true, each)?;
        if runs == 0 {
            self.note_end();
        }
        self.at_end = prepared.frames.len() as u64 == self.range.count();
        Ok(())
    }

    /// Whether the frames' next play will have no checks.
    pub fn has_checked(&self, prepared: &PreparedFrames) -> bool {
        let is_ours = |generation: u64| self.all().any(|player| player.generation == generation);
        prepared.compiled.is_some_and(|(generation, runs)| is_ours(generation) && runs >= PreparedFrames::CHECKED_RUNS)
    }

    pub fn loops_in_place(&self) -> bool {
        self.rewind.is_some()
    }

    /// Takes `calls` as the way back from the range's end to its start, if each of its frames then `is_right`. Fails if
    /// the range cannot be played at all.
    pub fn try_rewind(&mut self, calls: Calls, mut is_right: impl FnMut(&PlayedFrame) -> Result<bool>) -> Result<bool> {
        const TASK: &str = "trying the range as a loop";
        if !self.at_end {
            self.stream(TASK, self.reel.frames(self.range), Watch::LATER_FRAMES, |_| Ok(()))?;
        }
        self.rewind = Some(calls);
        let (mut holds, watch) = (true, if self.platform.draws() { Watch::ALL } else { Watch::default() });
        let played = self.stream(TASK, self.reel.frames(self.range), watch, |played| {
            is_right(&played).map(|is_right| holds &= is_right)
        });
        holds &= played.is_ok();
        self.rewind.take_if(|_| !holds);
        Ok(holds)
    }
}
