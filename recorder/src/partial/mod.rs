//! Records only a part of a run: from some frame on, or the last frames before each mark.
//!
//! The frames that are not kept go to the [`Past`], which keeps the calls that the live objects and the state depend on.
//! What the GPU has written is in no call. So a file can start only at a *snapshot*, where the shim reads that back.

mod coverage;
mod doubts;
mod past;
mod queue;
mod restore;
mod written;

use crate::outputs::Outputs;
use crate::recording::OVERWRITTEN;
use anyhow::{Context, Result};
use driver::Image;
use glapi::{Func, f};
use output::Draft;
use past::Past;
use queue::Queue;
use reel::{Arg, Bytes, Calls, Header, Index, Thumbnail, Value};
use shim::snapshots::{Exchange, Message, SOURCES};
use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::Instant;
use written::{Request, Written};

/// The calls that go to the past at one time.
const BATCH_CALLS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;
/// So many snapshots are taken in the length of a file, which draws the frames since the last one while it loads.
const SNAPSHOTS_A_FILE: u64 = 8;
const LEAST_INTERVAL: u64 = 8;
/// They are taken less often if the program would otherwise run for less than this many times as long as it waits.
const RUNS_PER_PAUSE: f64 = 25.0;
/// But at least once in a file's length, or in so many frames.
const LONGEST_INTERVAL: u64 = 120;
/// For so many frames a snapshot is put off, while another thread is in the middle of a command.
const MOST_DELAYS: u32 = 8;

/// Where the frames that may be kept begin.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Start {
    Frame(u64),
    Mark,
}

impl std::str::FromStr for Start {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Start, &'static str> {
        if text == "mark" {
            Ok(Start::Mark)
        } else {
            text.parse().map(Start::Frame).or(Err("it is a frame's number, or `mark`"))
        }
    }
}

enum Stage {
    Waiting,
    /// For the last frames.
    Queueing(Box<Queue>),
    /// The caller writes the calls into its file.
    Writing,
}

/// A snapshot that the shim is taking.
struct Taking {
    began: Instant,
    /// The first of them are with the shim.
    requests: VecDeque<Request>,
    images: Vec<(Image, Vec<u8>)>,
    /// The one whose bytes come next.
    announced: Option<Image>,
}

/// What a file of the last frames ends at.
pub enum End {
    Mark,
    /// With how the program ended, if that is known.
    Exit(Option<String>),
}

/// A file of the last frames that is being written.
pub struct Unfinished {
    pub first_frame: u64,
    result: Receiver<Result<(Draft, Index)>>,
}

impl Unfinished {
    /// `None` if it is not there yet.
    pub fn result(&self, waits: bool) -> Option<Result<(Draft, Index)>> {
        match self.result.try_recv() {
            Ok(result) => Some(result),
            Err(TryRecvError::Empty) if !waits => None,
            Err(_) => Some(past::result(&self.result)),
        }
    }
}

/// What the caller has to do after a message from the shim.
pub enum Next {
    Nothing,
    /// The frames that may be kept start here. Unless they are queued, the caller's file starts with these calls.
    /// Then it has to [`Partial::release`] the program.
    Begin(Option<Calls>),
}

pub struct Partial {
    exchange: &'static Exchange,
    pub start: Start,
    /// How many frames each file has, if those are the last ones.
    last: Option<u64>,
    stage: Stage,
    past: Option<Past>,
    /// `None` once it has nothing more to tell.
    written: Option<Written>,
    batch: Calls,
    batch_bytes: usize,
    taking: Option<Taking>,
    delays: u32,
    /// The frame and the moment at which the last snapshot ended.
    resumed: (u64, Instant),
    /// How many frames the program has ended, and how many of those came before the first that may be kept.
    pub frames: u64,
    pub skipped: u64,
    /// When the last frame ended on the trace's clock, and by how much that is behind the shim's.
    nanoseconds: u64,
    lag: u64,
    /// The reasons that the caller's file has already.
    told: BTreeSet<String>,
}

fn interval(length: u64) -> u64 {
    (length / SNAPSHOTS_A_FILE).max(LEAST_INTERVAL)
}

impl Partial {
    /// `None` if all frames are kept. The shim must not have started yet.
    pub fn new(exchange: &'static Exchange, start: Option<Start>, last: Option<u64>) -> Option<Partial> {
        let start = start.unwrap_or(Start::Frame(0));
        let (first_kept, due) = match start {
            Start::Frame(0) => (0, interval(last?)),
            Start::Frame(frame) => (u64::MAX, frame),
            Start::Mark => (u64::MAX, 0),
        };
        exchange.first_kept.store(first_kept, Relaxed);
        exchange.due.store(due, Relaxed);
        Some(Partial {
            exchange,
            start,
            last,
            stage: Stage::Waiting,
            past: Some(Past::start()),
            written: Some(Written::default()),
            batch: Calls::default(),
            batch_bytes: 0,
            taking: None,
            delays: 0,
            resumed: (0, Instant::now()),
            frames: 0,
            skipped: 0,
            nanoseconds: 0,
            lag: 0,
            told: BTreeSet::new(),
        })
    }

    /// Before the first call.
    pub fn open(&mut self, outputs: &Outputs) -> Result<()> {
        if let (Start::Frame(0), Some(length)) = (self.start, self.last) {
            self.stage = Stage::Queueing(Box::new(Queue::new(length, 0, 0, None, outputs.draft()?)?));
        }
        Ok(())
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting)
    }

    pub fn is_queueing(&self) -> bool {
        matches!(self.stage, Stage::Queueing(_))
    }

    /// How many frames there have been that may be kept.
    pub fn kept_frames(&self) -> u64 {
        if self.is_waiting() { 0 } else { self.frames - self.skipped }
    }

    /// Whether client memory can be dropped unseen: only a display list keeps it beyond its draw.
    pub fn drops_client_memory(&self) -> bool {
        self.is_waiting() && self.written.as_ref().is_some_and(|written| !written.is_compiling_list())
    }

    /// Asks for the first snapshot at the end of the frame that is being drawn.
    pub fn start_now(&mut self) {
        if self.taking.is_none() {
            self.exchange.due.store(1, Relaxed);
        }
    }

    /// Takes each of the program's calls. It puts the time of a `reelSwap` on the trace's clock.
    pub fn call(&mut self, func: Func, args: &mut [Arg]) -> Result<()> {
        if let (f::reelSwap, [_, Value::Word(nanoseconds)]) = (func, &mut *args) {
            // Another thread may end a frame during a pause.
            self.nanoseconds = nanoseconds.saturating_sub(self.lag).max(self.nanoseconds);
            *nanoseconds = self.nanoseconds;
            self.frames += 1;
        }
        if let Stage::Queueing(queue) = &mut self.stage {
            queue.writer.call(func, args)?;
        }
        let is_waiting = self.is_waiting();
        let Some(written) = self.written.as_mut().filter(|_| is_waiting || !Written::ignores(func)) else {
            return Ok(());
        };
        let keeps_data = is_waiting || Written::reads_data(func);
        self.batch.push(
            func,
            args.iter().map(|arg| match *arg {
                Value::Word(word) => Value::Word(word),
                Value::Address(address) => Value::Address(address),
                Value::Data(_) if !keeps_data => Value::Data(Bytes::new()),
                Value::Data(data) => {
                    self.batch_bytes += data.len();
                    Value::Data(Bytes::copy_from_slice(data))
                }
            }),
        );
        if !Written::ignores(func) {
            written.follow(self.batch.get(self.batch.len() - 1));
        }
        if !is_waiting {
            self.batch.clear();
        } else if self.batch.len() >= BATCH_CALLS || self.batch_bytes >= BATCH_BYTES {
            self.hand_on_batch();
        }
        Ok(())
    }

    fn hand_on_batch(&mut self) {
        self.batch_bytes = 0;
        self.past.iter().for_each(|past| past.follow(std::mem::take(&mut self.batch)));
    }

    /// Returns it with the number of its frame in the caller's file, if that is where it goes.
    pub fn thumbnail(&mut self, thumbnail: Thumbnail) -> Option<Thumbnail> {
        match &mut self.stage {
            Stage::Waiting => {}
            Stage::Queueing(queue) => queue.thumbnail(thumbnail),
            Stage::Writing => {
                return Some(Thumbnail { frame: thumbnail.frame.checked_sub(self.skipped)?, ..thumbnail });
            }
        }
        None
    }

    /// What has turned out since the last time about why the caller's file may not be exact.
    pub fn new_reasons(&mut self) -> Vec<String> {
        let (Stage::Writing, Some(written)) = (&self.stage, &mut self.written) else { return Vec::new() };
        let reasons = written.doubts().reasons(self.skipped).filter(|&reason| self.told.insert(reason.clone()));
        let reasons = reasons.cloned().collect();
        if written.doubts().are_settled() {
            self.written = None;
        }
        reasons
    }

    /// Takes a record of the kind `SNAPSHOT`.
    pub fn message(&mut self, bytes: &[u8], outputs: &Outputs) -> Result<Next> {
        if let Some(taking) = &mut self.taking
            && let Some(image) = taking.announced.take()
        {
            taking.images.push((image, bytes.to_vec()));
            return Ok(Next::Nothing);
        }
        match (Message::of(bytes).context(OVERWRITTEN)?, &mut self.taking, &mut self.written) {
            (Message::Paused { nanoseconds }, ..) => self.lag = self.lag.saturating_add(nanoseconds),
            // A mark may have asked for the first snapshot just as it began.
            (Message::Ask { .. }, None, _) if matches!(self.stage, Stage::Writing) => self.release(),
            (Message::Ask { .. }, None, Some(written))
                if !written.is_between_commands() && self.delays < MOST_DELAYS =>
            {
                self.delays += 1;
                self.start_now();
                self.release();
            }
            (Message::Ask { shows_front }, taking, Some(written)) => {
                let Taking { requests, began, .. } = taking.get_or_insert_with(|| Taking {
                    began: Instant::now(),
                    requests: written.requests(shows_front).into(),
                    images: Vec::new(),
                    announced: None,
                });
                if requests.is_empty() {
                    let began = *began;
                    return self.end_snapshot(began, outputs);
                }
                self.exchange.answer(requests.iter().take(SOURCES).map(|request| request.source));
            }
            (Message::Image(image), Some(taking), _) => taking.announced = Some(image),
            (Message::SourceRead { is_whole }, Some(taking), Some(written)) => {
                let request = taking.requests.pop_front().context(OVERWRITTEN)?;
                let contents = written.receive(request, std::mem::take(&mut taking.images), is_whole);
                if let (Some(contents), Some(past), Some(_)) = (contents, &self.past, self.last) {
                    past.compress(contents);
                }
            }
            _ => anyhow::bail!(OVERWRITTEN),
        }
        Ok(Next::Nothing)
    }

    fn end_snapshot(&mut self, began: Instant, outputs: &Outputs) -> Result<Next> {
        (self.taking, self.delays) = (None, 0);
        let snapshot = self.written.as_mut().context(OVERWRITTEN)?.snapshot();
        if let Stage::Queueing(queue) = &mut self.stage {
            queue.add_start(self.frames, self.nanoseconds, snapshot, outputs.draft()?)?;
            self.shorten();
            self.plan_snapshot(began);
            self.release();
            return Ok(Next::Nothing);
        }
        self.hand_on_batch();
        self.skipped = self.frames;
        self.exchange.first_kept.store(self.frames, Relaxed);
        if let Some(length) = self.last {
            let queue = Queue::new(length, self.frames, self.nanoseconds, Some(snapshot), outputs.draft()?)?;
            self.stage = Stage::Queueing(Box::new(queue));
            self.plan_snapshot(began);
            return Ok(Next::Begin(None));
        }
        let mut setup = self.past.take().context(OVERWRITTEN)?.setup(snapshot)?;
        setup.push_words(f::reelLoading, &[false]);
        self.lag += std::mem::take(&mut self.nanoseconds);
        self.stage = Stage::Writing;
        self.written.iter_mut().for_each(Written::forget_contents);
        Ok(Next::Begin(Some(setup)))
    }

    fn plan_snapshot(&mut self, began: Instant) {
        let (length, (frame, resumed)) = (self.last.unwrap_or(0), self.resumed);
        let frame_time = (began - resumed).as_secs_f64() / (self.frames - frame).max(1) as f64;
        let affordable = (RUNS_PER_PAUSE * began.elapsed().as_secs_f64() / frame_time) as u64;
        let frames = affordable.clamp(interval(length), length.max(LONGEST_INTERVAL));
        self.exchange.due.store(self.frames.saturating_add(frames), Relaxed);
        self.resumed = (self.frames, Instant::now());
    }

    /// Lets the program go on after a snapshot.
    pub fn release(&self) {
        self.exchange.answer(std::iter::empty());
    }

    fn shorten(&mut self) {
        if let (Stage::Queueing(queue), Some(past), Some(written)) = (&mut self.stage, &self.past, &mut self.written) {
            queue.shorten(self.frames, past);
            written.doubts().forget_before(queue.start());
        }
    }

    /// Starts to write the last frames.
    pub fn write_last(&mut self, header: &Header, end: End, outputs: &Outputs) -> Result<Unfinished> {
        self.shorten();
        let (Stage::Queueing(queue), Some(past), Some(written)) = (&mut self.stage, &self.past, &mut self.written)
        else {
            anyhow::bail!("no frames are waiting");
        };
        let reasons = written.doubts().reasons(queue.start()).cloned().collect();
        let excerpt = queue.excerpt(self.frames, header, reasons, end, outputs.draft()?)?;
        Ok(Unfinished { first_frame: excerpt.header.first_frame, result: past.write(excerpt, outputs.draft()?) })
    }
}
