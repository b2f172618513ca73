//! Reads back what the GPU has written, between two frames at which a file may start.
//!
//! Only the launcher follows the program's objects, so the shim asks it what to read, and waits for the answer. The
//! program stands still meanwhile, and the launcher takes that time off its clock.

use crate::context::{self, Current};
use crate::ring::Head;
use crate::sampler::Place;
use crate::stream;
use driver::{Image, Source, gl};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Instant;

/// How many sources one answer has.
pub const SOURCES: usize = 128;

/// The part of a lane through which the launcher directs snapshots.
#[repr(C)]
pub struct Exchange {
    /// The next one is due once so many frames have ended. 0 for never.
    pub due: AtomicU64,
    /// The first frame that may be kept. It is `u64::MAX` until that is known.
    pub first_kept: AtomicU64,
    answers: AtomicU32,
    count: AtomicU32,
    sources: [[AtomicU32; Source::WORDS]; SOURCES],
}

/// What the shim says, each as a [`Head::SNAPSHOT`].
pub enum Message {
    /// It waits for an answer, and takes one without sources as the snapshot's end.
    Ask { shows_front: bool },
    /// The next such record has only the bytes of this image.
    Image(Image),
    /// The images since the last one of these were those of the next source.
    SourceRead { is_whole: bool },
    /// The program has stood still for so long.
    Paused { nanoseconds: u64 },
}

impl Message {
    pub fn of(bytes: &[u8]) -> Option<Message> {
        Some(match *bytes {
            [0, shows_front] => Message::Ask { shows_front: shows_front != 0 },
            [1, ref image @ ..] => Message::Image(Image::of(image.try_into().ok()?)),
            [2, is_whole] => Message::SourceRead { is_whole: is_whole != 0 },
            [3, ref time @ ..] => Message::Paused { nanoseconds: u64::from_le_bytes(time.try_into().ok()?) },
            _ => return None,
        })
    }

    fn bytes(self) -> Vec<u8> {
        match self {
            Message::Ask { shows_front } => vec![0, shows_front.into()],
            Message::Image(image) => [1].into_iter().chain(image.to_bytes()).collect(),
            Message::SourceRead { is_whole } => vec![2, is_whole.into()],
            Message::Paused { nanoseconds } => [&[3], &nanoseconds.to_le_bytes()[..]].concat(),
        }
    }
}

impl Exchange {
    /// Whether the frames that may be kept have begun.
    pub fn may_keep_frames(&self) -> bool {
        self.first_kept.load(Ordering::Relaxed) != u64::MAX
    }

    /// The launcher's answer to a [`Message::Ask`], with at most [`SOURCES`].
    pub fn answer(&self, sources: impl Iterator<Item = Source>) {
        let mut count = 0;
        for (slot, source) in self.sources.iter().zip(sources) {
            slot.iter().zip(source.words()).for_each(|(slot, word)| slot.store(word, Ordering::Relaxed));
            count += 1;
        }
        self.count.store(count, Ordering::Relaxed);
        self.answers.fetch_add(1, Ordering::Release);
    }
}

/// How many frames that may be kept come before this one. `None` if it is not one of them.
pub(crate) fn kept_before(frame: u64) -> Option<u64> {
    frame.checked_sub(stream::lane()?.snapshots.first_kept.load(Ordering::Relaxed))
}

/// Whether one is due after this frame. If so, this thread has to take it.
pub(crate) fn claim(frame: u64) -> bool {
    let Some(due) = stream::lane().map(|lane| &lane.snapshots.due) else { return false };
    (1..=frame + 1).contains(&due.load(Ordering::Relaxed)) && due.swap(0, Ordering::Relaxed) != 0
}

impl Current {
    fn tell(&self, message: Message) {
        stream::message(Some(self.binding), Head::SNAPSHOT, &message.bytes());
    }

    /// Empty at the end, and if the launcher has gone.
    fn ask(&self, exchange: &Exchange, shows_front: bool) -> Vec<Source> {
        let answers = exchange.answers.load(Ordering::Relaxed);
        self.tell(Message::Ask { shows_front });
        if !stream::wait_until(|| exchange.answers.load(Ordering::Acquire) != answers) {
            return Vec::new();
        }
        let sources = exchange.sources.iter().take(exchange.count.load(Ordering::Relaxed) as usize);
        sources.map(|words| Source::of(words.each_ref().map(|word| word.load(Ordering::Relaxed)))).collect()
    }

    fn read(&self, source: Source, shows_front: bool) -> bool {
        let mut send = |image: Image, bytes: &[u8]| {
            self.tell(Message::Image(image));
            stream::message(None, Head::SNAPSHOT, bytes);
        };
        match source {
            Source::Surface { .. } if self.frame.resized => false,
            Source::Surface { .. } => {
                self.read_shown(shows_front, |_| Some(self.live.snapshot(source, &mut send))).unwrap_or(false)
            }
            _ => self.hold_error() && self.live.snapshot(source, &mut send),
        }
    }

    /// After a frame has ended, and before it is swapped.
    pub(crate) fn take_snapshot(&self, shows_front: bool) {
        let Some(exchange) = stream::lane().map(|lane| &lane.snapshots) else { return };
        // The swap would wait for a software rasteriser, so that wait is the program's. It would not wait for a GPU.
        if !self.in_primitive && self.live.rasterizes_on_cpu() {
            // SAFETY: it has no arguments.
            context::in_driver(Place::Recorder, || unsafe { gl!(self.live, glFinish()) });
        }
        let start = Instant::now();
        while let sources @ [_, ..] = &self.ask(exchange, shows_front)[..] {
            sources
                .iter()
                .for_each(|&source| self.tell(Message::SourceRead { is_whole: self.read(source, shows_front) }));
        }
        self.tell(Message::Paused { nanoseconds: start.elapsed().as_nanos() as u64 });
    }
}
