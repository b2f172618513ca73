//! One process's records on their way from its ring into its file.

mod unread;

use crate::Options;
use crate::outputs::{Outputs, Recorded};
use crate::symbols::Symbols;
use anyhow::{Context, Result};
use glapi::{Func, MAX_SLOTS, f};
use reel::{Arg, Header, Thumbnail, Value, Writer, event};
use shim::ring::{Head, Ring};
use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// Small enough to stay in the cache between being copied and being hashed.
const BATCH_BYTES: usize = 256 << 10;
/// The most that is lost if the launcher is killed.
const FLUSH_EVERY: Duration = Duration::from_secs(1);
const OVERWRITTEN: &str = "the program overwrote the shared memory";

pub struct Recording {
    pub ring: Ring,
    header: Header,
    keeps_arguments: bool,
    /// What has left the ring and is not yet a whole record.
    pending: Vec<u8>,
    path: PathBuf,
    writer: Option<Writer<File>>,
    failure: Option<anyhow::Error>,
    frame_limit: u64,
    started: Instant,
    flushed: Instant,
    /// The surface that is drawn to, once a context has been current.
    surface: Option<u64>,
    symbols: Symbols,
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

impl Recording {
    pub fn new(ring: Ring, options: &Options) -> Recording {
        let command = options.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        Recording {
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
            path: PathBuf::new(),
            writer: None,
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
        self.writer.as_ref().map_or(0, Writer::frames)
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

    fn write(&mut self, func: Func, args: &[Arg]) -> Result<()> {
        self.writer.as_mut().context(OVERWRITTEN)?.call(func, args)
    }

    /// Moves a batch from the ring to the file, and says whether there was one.
    pub fn drain(&mut self, outputs: &Outputs) -> bool {
        let moved = self.ring.read(&mut self.pending, BATCH_BYTES) > 0;
        let mut pending = std::mem::take(&mut self.pending);
        let mut rest = &pending[..];
        self.attempt(|recording| {
            let mut args = [Value::Word(0); MAX_SLOTS];
            while let Some((kind, count)) = parse(&mut rest, &mut args).filter(|_| !recording.reached_limit()) {
                recording.take(kind, &mut args[..count], outputs)?;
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
                let writer = self.writer.as_mut().context("the program overwrote the shared memory")?;
                return writer.thumbnail(&Thumbnail::from_bytes(bytes)?);
            }
            (None, [Value::Data(line)]) if self.writer.is_none() => {
                let words = line.strip_suffix(&[0]).unwrap_or(line).split(|&byte| byte == 0);
                self.header.process = words.map(|word| String::from_utf8_lossy(word).into_owned()).collect();
                self.header.redact(self.keeps_arguments);
                let (path, file) = outputs.create();
                self.path = path;
                self.writer = Some(Writer::new(file?, &self.header)?);
                return Ok(());
            }
            // The shim sends the pixels, so that the program does not pay for hashing them.
            (Some(f::reelChecksum), [.., Value::Data(pixels)]) => args[2] = Value::Word(event::picture_hash(pixels)),
            (Some(f::reelReadBack), [Value::Data(pixels)]) => args[0] = Value::Word(event::read_back_hash(pixels)),
            (Some(f::reelCaller), [Value::Data(stack)]) => {
                let names = self.symbols.name(stack).to_owned();
                return self.write(f::reelCaller, &[Value::Data(names.as_bytes())]);
            }
            // The shim's `client` module says what these three forms are.
            (Some(f::reelClientMemory), [Value::Data(description), Value::Data(indices)]) => {
                return self.eraser.describe(description, indices);
            }
            (Some(f::reelClientMemory), [Value::Address(start), Value::Data(bytes)]) => {
                let args = [Value::Word(*start), Value::Data(self.eraser.erase(*start, bytes))];
                return self.writer.as_mut().context(OVERWRITTEN)?.call(f::reelClientMemory, &args);
            }
            (Some(f::reelClientMemory), [Value::Word(start), Value::Data(bytes)]) => {
                self.eraser.note_whole(*start, bytes)
            }
            (Some(f::reelMakeCurrent), [_, Value::Word(draw), ..]) => self.surface = Some(*draw),
            _ => {}
        }
        self.write(func.context(OVERWRITTEN)?, args)
    }

    /// Marks the frame that the program is drawing, which may be a ring ahead of the file.
    pub fn mark(&mut self, outputs: &Outputs) {
        let lane = self.ring.lane;
        let now = lane.written.0.load(Ordering::Acquire);
        while lane.read.0.load(Ordering::Relaxed) < now && self.drain(outputs) {}
        if self.writer.is_some() {
            self.attempt(|recording| recording.write(f::reelMark, &[]));
        }
    }

    /// `crashed` says that the last call may be the one that killed the process. `None` if the process
    /// never got as far as a file.
    pub fn finish(mut self, ending: Option<String>, crashed: bool) -> Option<Recorded> {
        // Everything that a program did without ever ending a frame is one frame.
        if let Some(surface) = self.surface.filter(|_| self.frames() == 0 && !crashed) {
            let nanoseconds = self.started.elapsed().as_nanos() as u64;
            self.attempt(|recording| recording.write(f::reelSwap, &[Value::Word(surface), Value::Word(nanoseconds)]));
        }
        let written = self.writer.as_ref().map_or(0, Writer::written_frames);
        let result = match self.failure {
            Some(failure) => Err(failure),
            None => self.writer?.finish(ending),
        };
        let result = result.map_err(|failure| (failure, written));
        Some(Recorded { path: self.path, program: self.header.program().to_owned(), result })
    }
}
