//! Tells the launcher where a thread's time goes, in every frame and without reading a clock for each call.
//!
//! The launcher counts up a *beat* in the shared memory, about once a millisecond. A thread looks at it wherever it passes
//! between the program, the recorder and the driver. If it has moved, the time since the last sample goes to what has just
//! ended. So a long call is timed to within a beat, and many short ones get their share.

use crate::ring::{Head, Lane, Sample};
use crate::{callers, stream, sys};
use glapi::Func;
use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::time::{Duration, Instant};

/// A shorter sample gets a stack only if it is in the same place as the last.
const LONG: Duration = Duration::from_millis(2);

static NO_BEAT: AtomicU64 = AtomicU64::new(0);
static BEAT: AtomicPtr<AtomicU64> = AtomicPtr::new((&raw const NO_BEAT).cast_mut());

/// Where a thread has just been.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Program,
    Recorder,
    Gl(Func),
    WindowSystem(&'static CStr),
}

pub fn follow(lane: &'static Lane) {
    BEAT.store((&raw const lane.beat.0).cast_mut(), Relaxed);
}

#[inline]
fn beat() -> u64 {
    // SAFETY: it points to a static or into a lane, which is never unmapped.
    unsafe { (*BEAT.load(Relaxed)).load(Relaxed) }
}

pub struct Sampler {
    beat: Cell<u64>,
    last: Cell<Option<(Instant, Place)>>,
}

impl Sampler {
    pub const fn new() -> Sampler {
        Sampler { beat: Cell::new(0), last: Cell::new(None) }
    }

    #[inline]
    pub fn leave(&self, place: Place) {
        if beat() != self.beat.get() {
            self.sample(place);
        }
    }

    #[cold]
    fn sample(&self, place: Place) {
        if let Some((since, before)) = self.last.get() {
            let time = since.elapsed();
            let name = match place {
                Place::Program => Sample::PROGRAM,
                Place::Recorder => Sample::RECORDER,
                Place::Gl(func) => func.name,
                Place::WindowSystem(name) => name.to_str().unwrap_or_default(),
            };
            let has_stack = stream::wants_backtraces() && place != Place::Recorder && (time > LONG || place == before);
            let stack = if has_stack { callers::here() } else { Vec::new() };
            let sample =
                Sample { thread: sys::gettid() as u32, nanoseconds: time.as_nanos() as u64, name, stack: &stack };
            stream::message(None, Head::SAMPLE, &sample.to_bytes());
        }
        self.beat.set(beat());
        self.last.set(Some((Instant::now(), place)));
    }
}
