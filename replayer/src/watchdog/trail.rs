//! Where each replaying thread is, in memory that outlives its process.

use crate::shared_memory::SharedMemory;
use anyhow::Result;
use glapi::Func;
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{LazyLock, OnceLock};

/// How many threads or processes can replay at once.
pub const TRACKS: usize = 16;

/// The place of a call in a part of a frame, which says nothing about the frame.
pub const NO_PLACE: u32 = u32::MAX;
const NO_CALL: u64 = u64::MAX;

/// One thread's.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Track {
    /// Whether it is in a frame, and waits for nothing but the driver.
    is_busy: AtomicBool,
    steps: AtomicU64,
    frame: AtomicU64,
    /// The function's index, above the call's place in the frame.
    call: AtomicU64,
}

/// Longer text is cut.
pub struct Text {
    length: AtomicUsize,
    bytes: [AtomicU8; 2048],
}

/// As a whole, all 0 is valid.
#[derive(Default)]
#[repr(C)]
pub struct Trail {
    pub tracks: [Track; TRACKS],
    /// The recording's number for the first frame of the trace that is replayed.
    pub first_frame: AtomicU64,
    /// The work that can be done without, and why it ended the process if the process knew.
    pub task: Text,
    pub cause: Text,
}

static SHARED: OnceLock<SharedMemory> = OnceLock::new();

thread_local!(static WORKER: Cell<usize> = const { Cell::new(0) });

impl Default for Text {
    fn default() -> Text {
        Text { length: 0.into(), bytes: std::array::from_fn(|_| 0.into()) }
    }
}

impl Text {
    pub fn get(&self) -> String {
        let bytes = self.bytes.iter().take(self.length.load(Relaxed)).map(|byte| byte.load(Relaxed));
        String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
    }

    pub fn set(&self, text: &str) {
        self.bytes.iter().zip(text.bytes()).for_each(|(to, byte)| to.store(byte, Relaxed));
        self.length.store(text.len(), Relaxed);
    }
}

impl Trail {
    /// Makes the trail that forked processes inherit, or opens the one at `path`.
    pub fn share(path: Option<&Path>) -> Result<()> {
        if SHARED.get().is_none() {
            _ = SHARED.set(match path {
                Some(path) => SharedMemory::open(path, size_of::<Trail>())?,
                None => SharedMemory::new(c"glreel trail", size_of::<Trail>())?,
            });
        }
        Ok(())
    }

    pub fn path() -> Option<PathBuf> {
        SHARED.get().map(SharedMemory::path)
    }

    pub fn get() -> &'static Trail {
        static UNSEEN: LazyLock<Trail> = LazyLock::new(Trail::default);
        // SAFETY: the mapping is as long as a trail and is never removed, and any bits will do for atomics.
        SHARED.get().map_or_else(|| &*UNSEEN, |memory| unsafe { &*memory.start.cast() })
    }

    /// For a new process.
    pub fn wipe(&self) {
        for track in &self.tracks {
            track.is_busy.store(false, Relaxed);
            track.call.store(NO_CALL, Relaxed);
        }
        self.first_frame.store(0, Relaxed);
        [&self.task, &self.cause].iter().for_each(|text| text.set(""));
    }
}

impl Track {
    /// Gives this thread the track of a further worker.
    pub fn adopt(worker: usize) {
        WORKER.set(worker);
    }

    pub fn ours() -> &'static Track {
        &Trail::get().tracks[WORKER.get()]
    }

    /// Before some of a frame's calls.
    pub fn step(&self, frame: u64) {
        self.steps.store(self.steps.load(Relaxed) + 1, Relaxed);
        self.frame.store(frame, Relaxed);
    }

    #[inline]
    pub fn call(&self, func: Func, place: u32) {
        self.call.store((func.index() as u64) << 32 | u64::from(place), Relaxed);
    }

    fn during<T>(is_busy: bool, work: impl FnOnce() -> T) -> T {
        let track = Track::ours();
        let (before, result) = (track.is_busy.swap(is_busy, Relaxed), work());
        track.step(track.frame.load(Relaxed));
        track.is_busy.store(before, Relaxed);
        result
    }

    /// Standing still in `work` is a hang.
    pub fn busy<T>(work: impl FnOnce() -> T) -> T {
        Track::during(true, work)
    }

    /// For a wait that has an end of its own.
    pub fn waiting<T>(work: impl FnOnce() -> T) -> T {
        Track::during(false, work)
    }

    /// Changes as the thread gets on. `None` unless it is busy.
    pub fn progress(&self) -> Option<[u64; 2]> {
        self.is_busy.load(Relaxed).then(|| [self.steps.load(Relaxed), self.call.load(Relaxed)])
    }

    /// ` in frame 12, at call 345 (glClear)`. A driver may put a call's work off, so the culprit can be an earlier one.
    pub fn whereabouts(&self) -> String {
        let call = self.call.load(Relaxed);
        let Some(func) = Func::from_index((call >> 32) as usize) else { return String::new() };
        let frame = Trail::get().first_frame.load(Relaxed) + self.frame.load(Relaxed);
        let when = if self.is_busy.load(Relaxed) { ["in", "at"] } else { ["after", "last at"] };
        let call =
            if call as u32 == NO_PLACE { func.name.to_owned() } else { format!("call {} ({func:?})", call as u32) };
        format!(" {} frame {frame}, {} {call}", when[0], when[1])
    }
}
