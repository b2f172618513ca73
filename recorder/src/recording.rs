//! One process's records on their way from its ring into its file.

mod slow_calls;
mod unread;

use crate::Options;
use crate::key::{Key, KeyListener};
use crate::outputs::{Outputs, Recorded};
use crate::partial::{End, Next, Partial, Start, Unfinished};
use crate::symbols::Symbols;
use anyhow::{Context, Result};
use glapi::{Func, MAX_SLOTS, f};
use output::Draft;
use reel::{Arg, Header, Index, Thumbnail, Value, Writer, event};
use shim::ring::{Head, Ring, Sample};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use slow_calls::SlowCalls;
use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// Small enough to stay in the cache between being copied and being hashed.
const BATCH_BYTES: usize = 256 << 10;
/// The most that is lost if the launcher is killed.
const FLUSH_EVERY: Duration = Duration::from_secs(1);
pub const OVERWRITTEN: &str = "the program overwrote the shared memory";

pub struct Recording {
    pub ring: Ring,
    header: Header,
    keeps_arguments: bool,
    /// What has left the ring and is not yet a whole record.
    pending: Vec<u8>,
    path: PathBuf,
    /// Whether the process has said who it is.
    is_open: bool,
    /// The file that calls go straight into. There is none while `partial` waits, or holds the last frames.
    writer: Option<Writer<File>>,
    partial: Option<Partial>,
    /// Whether a mark waits for the frame to end, and how many frames had ended at the last that got a file.
    wants_file: bool,
    last_mark: Option<u64>,
    unfinished: VecDeque<Unfinished>,
    key: Option<Key>,
    listener: Option<KeyListener>,
    tell: Option<fn(String)>,
    /// Whether the user counts on the key, and so has to hear if it cannot work.
    needs_key: bool,
    failure: Option<anyhow::Error>,
    frame_limit: u64,
    started: Instant,
    flushed: Instant,
    /// The surface that is drawn to, once a context has been current.
    surface: Option<u64>,
    symbols: Symbols,
    slow_calls: SlowCalls,
    eraser: unread::Eraser,
}

/// Splits off the first record, if all of it is there, and gives its kind and how many values it has.
fn parse<'a>(bytes: &mut &'a [u8], args: &mut [Arg<'a>; MAX_SLOTS]) -> Option<(u16, usize)> {
    let (head, rest) = bytes.split_first_chunk()?;
    let head = Head::of(u64::from_le_bytes(*head));
    let count = Func::from_index(head.func.into()).map_or(1, |func| func.slots.len());
    let (words, mut rest) = rest.split_at_checked(8 * count)?;
    for (slot, word) in words.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        args[slot] = match (head.data >> slot & 1, head.addresses >> slot & 1) {
            (1, _) => Value::Data(rest.split_off(..word as usize)?),
            (_, 1) => Value::Address(word),
            _ => Value::Word(word),
        };
    }
    *bytes = rest;
    Some((head.func, count))
}

/// A function of its own, since the arguments may borrow from the recording's other fields.
fn write(partial: &mut Option<Partial>, writer: &mut Option<Writer<File>>, func: Func, args: &mut [Arg]) -> Result<()> {
    let Some(partial) = partial else { return writer.as_mut().context(OVERWRITTEN)?.call(func, args) };
    partial.call(func, args)?;
    let Some(writer) = writer else { return Ok(()) };
    if func == f::reelSwap {
        for reason in partial.new_reasons() {
            writer.call(f::reelInexact, &[Value::Data(reason.as_bytes())])?;
        }
    }
    writer.call(func, args)
}

impl Recording {
    pub fn new(ring: Ring, options: &Options) -> Recording {
        let command = options.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let key = options.key.clone().unwrap_or_default();
        Recording {
            partial: Partial::new(&ring.lane.snapshots, options.from, options.last),
            slow_calls: SlowCalls::new(ring.lane),
            ring,
            header: Header {
                command,
                imported: options.imported,
                checksums: options.checksums,
                has_syncs: true,
                ..Header::default()
            },
            keeps_arguments: options.arguments,
            pending: Vec::new(),
            path: options.output.clone(),
            is_open: false,
            writer: None,
            wants_file: false,
            last_mark: None,
            unfinished: VecDeque::new(),
            key: Some(key).filter(|key| !key.is_none() && !options.imported),
            listener: None,
            tell: options.tell,
            needs_key: options.key.is_some() || options.from == Some(Start::Mark) || options.last.is_some(),
            failure: None,
            frame_limit: options.frames.unwrap_or(u64::MAX),
            started: Instant::now(),
            flushed: Instant::now(),
            surface: None,
            symbols: Symbols::default(),
            eraser: unread::Eraser::default(),
        }
    }

    pub fn frames(&self) -> u64 {
        self.partial.as_ref().map(Partial::kept_frames).or(self.writer.as_ref().map(Writer::frames)).unwrap_or(0)
    }

    pub fn reached_limit(&self) -> bool {
        self.frames() >= self.frame_limit
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Recording) -> Result<()>) {
        if !self.has_failed() && !self.reached_limit() {
            self.failure = work(self).err();
        }
    }

    fn write(&mut self, func: Func, args: &mut [Arg]) -> Result<()> {
        write(&mut self.partial, &mut self.writer, func, args)
    }

    fn say(&self, text: impl std::fmt::Display) {
        self.tell.inspect(|tell| tell(text.to_string()));
    }

    fn create_file(&mut self, outputs: &Outputs) -> Result<&mut Writer<File>> {
        let (path, file) = outputs.create();
        self.path = path;
        Ok(self.writer.insert(Writer::new(file?, &self.header)?))
    }

    /// Moves a batch from the ring to the file, and says whether there was one.
    pub fn drain(&mut self, outputs: &Outputs) -> bool {
        if self.listener.as_ref().is_some_and(KeyListener::was_pressed) {
            self.mark(outputs);
        }
        let moved = self.ring.read(&mut self.pending, BATCH_BYTES) > 0;
        let mut pending = std::mem::take(&mut self.pending);
        let mut rest = &pending[..];
        self.attempt(|recording| {
            let mut args = [Value::Word(0); MAX_SLOTS];
            while let Some((kind, count)) = parse(&mut rest, &mut args).filter(|_| !recording.reached_limit()) {
                recording.take(kind, &mut args[..count], outputs)?;
                if recording.wants_file {
                    recording.write_marked(outputs)?;
                }
            }
            if let Some(writer) = recording.writer.as_mut().filter(|_| recording.flushed.elapsed() > FLUSH_EVERY) {
                recording.flushed = Instant::now();
                writer.flush()?;
            }
            Ok(())
        });
        let used = pending.len() - rest.len();
        pending.drain(..used);
        self.pending = pending;
        moved
    }

    fn take(&mut self, kind: u16, args: &mut [Arg], outputs: &Outputs) -> Result<()> {
        let func = Func::from_index(kind.into());
        match (func, &mut *args) {
            (None, [Value::Data(lines)]) if kind == Head::SETTINGS => {
                let lines = String::from_utf8_lossy(lines);
                let settings = lines.lines().filter_map(|line| line.split_once('='));
                self.header.settings = settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
                return Ok(());
            }
            (None, [Value::Data(bytes)]) if kind == Head::THUMBNAIL => {
                let mut thumbnail = Some(Thumbnail::from_bytes(bytes)?);
                if let Some(partial) = &mut self.partial {
                    thumbnail = thumbnail.and_then(|thumbnail| partial.thumbnail(thumbnail));
                }
                return thumbnail.map_or(Ok(()), |it| self.writer.as_mut().context(OVERWRITTEN)?.thumbnail(&it));
            }
            (None, [Value::Data(bytes)]) if kind == Head::SNAPSHOT => return self.follow_snapshot(bytes, outputs),
            (None, [Value::Data(bytes)]) if kind == Head::WINDOW => {
                let (window, display) = bytes.split_first_chunk().context(OVERWRITTEN)?;
                self.listen_for_key(u32::from_le_bytes(*window), String::from_utf8_lossy(display).into_owned());
                return Ok(());
            }
            (None, [Value::Data(bytes)]) if kind == Head::SAMPLE => {
                self.slow_calls.add(Sample::from_bytes(bytes).context(OVERWRITTEN)?);
                return Ok(());
            }
            (None, [Value::Data(line)]) if !self.is_open => {
                let words = line.strip_suffix(&[0]).unwrap_or(line).split(|&byte| byte == 0);
                self.header.process = words.map(|word| String::from_utf8_lossy(word).into_owned()).collect();
                self.header.redact(self.keeps_arguments);
                self.is_open = true;
                return match &mut self.partial {
                    Some(partial) => partial.open(outputs),
                    None => self.create_file(outputs).map(drop),
                };
            }
            // The shim sends the pixels, so that the program does not pay for hashing them.
            (Some(f::reelChecksum), [.., Value::Data(pixels)]) => args[2] = Value::Word(event::picture_hash(pixels)),
            (Some(f::reelReadBack), [Value::Data(pixels)]) => args[0] = Value::Word(event::read_back_hash(pixels)),
            (Some(f::reelCaller), [Value::Data(stack)]) => {
                let names = self.symbols.name(stack).to_owned();
                return self.write(f::reelCaller, &mut [Value::Data(names.as_bytes())]);
            }
            (Some(f::reelClientMemory), _) if self.partial.as_ref().is_some_and(Partial::drops_client_memory) => {
                return self.write(f::reelClientMemory, &mut [Value::Word(0), Value::Data(&[])]);
            }
            // The shim's `client` module says what these three forms are.
            (Some(f::reelClientMemory), [Value::Data(description), Value::Data(indices)]) => {
                return self.eraser.describe(description, indices);
            }
            (Some(f::reelClientMemory), [Value::Address(start), Value::Data(bytes)]) => {
                let args = &mut [Value::Word(*start), Value::Data(self.eraser.erase(*start, bytes))];
                return write(&mut self.partial, &mut self.writer, f::reelClientMemory, args);
            }
            (Some(f::reelClientMemory), [Value::Word(start), Value::Data(bytes)]) => {
                self.eraser.note_whole(*start, bytes)
            }
            (Some(f::reelMakeCurrent), [_, Value::Word(draw), _, Value::Word(thread)]) => {
                (self.surface, self.slow_calls.thread) = (Some(*draw), *thread as u32)
            }
            (Some(f::reelSwap), [_, Value::Word(now)]) => self.write_slow_calls(*now)?,
            (Some(func), _) => self.slow_calls.calls = self.slow_calls.calls.wrapping_add((!func.is_event()).into()),
            _ => {}
        }
        self.write(func.context(OVERWRITTEN)?, args)
    }

    fn write_slow_calls(&mut self, now: u64) -> Result<()> {
        for (name, call) in self.slow_calls.end_frame(now) {
            let callers = self.symbols.name(&call.stack).to_owned();
            let [calls, nanoseconds, usual] = [call.calls.into(), call.nanoseconds, call.usual].map(Value::Word);
            let [name, callers] = [&name, &callers].map(|text| Value::Data(text.as_bytes()));
            self.write(f::reelSlowCall, &mut [calls, nanoseconds, usual, name, callers])?;
        }
        Ok(())
    }

    fn follow_snapshot(&mut self, message: &[u8], outputs: &Outputs) -> Result<()> {
        let partial = self.partial.as_mut().context(OVERWRITTEN)?;
        let Next::Begin(setup) = partial.message(message, outputs)? else { return Ok(()) };
        let first_frame = partial.skipped;
        self.header.first_frame = first_frame;
        if let Some(setup) = setup {
            let writer = self.create_file(outputs)?;
            writer.calls(&setup)?;
            writer.flush()?;
        }
        self.say(format_args!("recording {} from its frame {first_frame}", self.header.program()));
        self.partial.iter().for_each(Partial::release);
        Ok(())
    }

    /// For each surface that shows a frame. `window` is 0 unless it is an X window.
    fn listen_for_key(&mut self, window: u32, display: String) {
        if let Some(key) = self.key.clone().filter(|_| window != 0 || self.listener.is_none()) {
            self.listener = Some(KeyListener::start(key, window, display, self.tell.filter(|_| self.needs_key)));
        }
    }

    /// Marks the frame that the program is drawing, which may be a ring ahead of the file.
    pub fn mark(&mut self, outputs: &Outputs) {
        let lane = self.ring.lane;
        let now = lane.written.0.load(Ordering::Acquire);
        while lane.read.0.load(Ordering::Relaxed) < now && self.drain(outputs) {}
        match self.partial.as_mut().map(|partial| (partial.is_waiting(), partial.start, partial)) {
            Some((true, Start::Mark, partial)) => partial.start_now(),
            Some((true, Start::Frame(frame @ 1..), _)) => {
                self.say(format_args!("the mark came before frame {frame}, and is not kept"))
            }
            Some((.., partial)) if partial.is_waiting() || partial.is_queueing() => {
                self.wants_file = true;
                self.attempt(|recording| recording.write_marked(outputs));
            }
            _ if self.is_open => self.attempt(|recording| recording.write(f::reelMark, &mut [])),
            _ => {}
        }
    }

    /// Starts the file of a mark, once there is a frame that the file before it lacks.
    fn write_marked(&mut self, outputs: &Outputs) -> Result<()> {
        let frames = self.frames();
        if let Some(partial) = self.partial.as_mut().filter(|_| frames > self.last_mark.unwrap_or(0)) {
            self.unfinished.push_back(partial.write_last(&self.header, End::Mark, outputs)?);
            (self.wants_file, self.last_mark) = (false, Some(frames));
        }
        Ok(())
    }

    fn recorded(&self, file: &Unfinished, result: Result<(Draft, Index)>) -> Recorded {
        let (draft, result) =
            result.map_or_else(|cause| (None, Err((cause, 0))), |(draft, index)| (Some(draft), Ok(index)));
        let program = self.header.program().to_owned();
        Recorded { path: self.path.clone(), program, first_frame: file.first_frame, result, draft }
    }

    /// The next file of a mark, with its final name, if it has been written. With `waits`, if there is one.
    pub fn marked(&mut self, waits: bool, outputs: &Outputs) -> Option<Recorded> {
        let result = self.unfinished.front()?.result(waits)?;
        let file = self.unfinished.pop_front()?;
        let mut recorded = self.recorded(&file, result);
        outputs.name(&mut recorded);
        Some(recorded)
    }

    /// Why it would get no file. `earlier` is another process's reason, which stands unless this one ended a frame.
    pub fn why_no_frames(&self, earlier: Option<String>) -> Option<String> {
        let Some(partial) = self.partial.as_ref().filter(|partial| partial.frames > 0) else {
            return earlier.or(self.is_open.then(|| "it ended before its first frame".to_owned()));
        };
        Some(match partial.start {
            Start::Frame(frame) => {
                format!("its last frame was {}, and the recording was to start at {frame}", partial.frames - 1)
            }
            Start::Mark if partial.is_waiting() => "it ended before a mark was set".to_owned(),
            Start::Mark => "it ended no frame after the mark".to_owned(),
        })
    }

    /// `status` is how the process ended, if it has and if that is known. `None` if the process never got as far as a
    /// file, or if the files of its marks are all that it gets.
    pub fn finish(mut self, status: Option<ExitStatus>, outputs: &Outputs) -> Option<Recorded> {
        let signal = status.and_then(|status| status.signal());
        let was_stopped = signal.is_some_and(|signal| [SIGINT, SIGTERM, SIGHUP].contains(&signal));
        let ending = status.map(|status| status.to_string());
        // Everything that a program did without ever ending a frame is one frame, unless its last call may have killed it.
        let has_ended_none = self.partial.as_ref().map_or(self.frames(), |partial| partial.frames) == 0;
        if let Some(surface) = self.surface.filter(|_| has_ended_none && (signal.is_none() || was_stopped))
            && !self.partial.as_ref().is_some_and(Partial::is_waiting)
        {
            let nanoseconds = self.started.elapsed().as_nanos() as u64;
            self.attempt(|recording| recording.write(f::reelSwap, &mut [surface, nanoseconds].map(Value::Word)));
        }
        if let Some(partial) = self.partial.as_mut().filter(|partial| partial.is_queueing() && self.failure.is_none()) {
            // Engines catch their crashes, and exit with a code.
            let went_wrong = status.is_some_and(|status| !status.success()) && !was_stopped;
            if self.last_mark.is_some() && !went_wrong {
                return None;
            }
            match partial.write_last(&self.header, End::Exit(ending.clone()), outputs) {
                Ok(file) => return Some(self.recorded(&file, file.result(true)?)),
                Err(failure) => self.failure = Some(failure),
            }
        }
        let written = self.writer.as_ref().map_or(0, Writer::written_frames);
        let result = match self.failure {
            Some(failure) => Err(failure),
            None => self.writer?.finish(ending),
        };
        let (result, program) = (result.map_err(|failure| (failure, written)), self.header.program().to_owned());
        Some(Recorded { path: self.path, program, first_frame: self.header.first_frame, result, draft: None })
    }
}
