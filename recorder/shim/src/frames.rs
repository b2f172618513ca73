//! Where a frame ends, and the picture that it shows.

use crate::context::{self, Current};
use crate::sampler::Place;
use crate::surface::Surface;
use crate::thumbnails::{self, Transfer};
use crate::{capture, page_faults, snapshots, stream, unknown};
use driver::gl;
use glapi::{f, gl};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

/// An off-screen surface that swaps this often before any window has shown a frame is where the program draws, and the
/// window was made only to get a context.
const SWAPS_BESIDE_AN_UNUSED_WINDOW: u32 = 16;

/// A megabyte. Fewer page faults than this take no time worth replaying.
const MANY_PAGE_FAULTS: u64 = 256;

/// In the surface of a `reelSwap`: the frame ends with a flush, and shows the front buffer.
const FRONT_BUFFER_FRAME: u32 = 1 << 31;

static HAS_WINDOW: AtomicBool = AtomicBool::new(false);
static WINDOW_HAS_SHOWN: AtomicBool = AtomicBool::new(false);
static OFF_SCREEN_SWAPS: AtomicU32 = AtomicU32::new(0);

/// How a context's frame has gone so far.
#[derive(Default)]
pub struct Frame {
    /// Whether anything was drawn.
    pub drew: bool,
    /// Whether the window was resized after the frame began.
    pub resized: bool,
    /// Whether the context has ever chosen a front buffer to draw to.
    pub knows_front: bool,
    /// Whether the frame before was ended by a flush.
    follows_flush: bool,
    /// Whether there was a swap since the front buffer was last flushed.
    has_swapped: bool,
}

pub fn is_front(buffer: u32) -> bool {
    matches!(buffer, gl::FRONT | gl::FRONT_LEFT | gl::FRONT_AND_BACK | gl::LEFT)
}

pub fn note_window() {
    HAS_WINDOW.store(true, Relaxed);
}

/// For a forked child.
pub fn forget_all() {
    [&HAS_WINDOW, &WINDOW_HAS_SHOWN].iter().for_each(|flag| flag.store(false, Relaxed));
    OFF_SCREEN_SWAPS.store(0, Relaxed);
}

fn swap_ends_frame(surface: &Surface) -> bool {
    if surface.is_window {
        WINDOW_HAS_SHOWN.store(true, Relaxed);
        return true;
    }
    let swaps = OFF_SCREEN_SWAPS.load(Relaxed).saturating_add(1);
    OFF_SCREEN_SWAPS.store(swaps, Relaxed);
    !HAS_WINDOW.load(Relaxed) || !WINDOW_HAS_SHOWN.load(Relaxed) && swaps >= SWAPS_BESIDE_AN_UNUSED_WINDOW
}

pub fn swap(handle: u64, forward: impl FnOnce() -> u64) -> u64 {
    let Some(surface) = context::surface_named(handle).filter(|surface| swap_ends_frame(surface)) else {
        return forward();
    };
    let is_current = context::with_current(|current| current.binding[1] == surface.id) == Some(true);
    if !is_current {
        let number = stream::frames();
        surface.note_shown();
        stream::end_frame(None, surface.id, None);
        context::with_current(|current| {
            if snapshots::claim(number) {
                current.take_snapshot(false);
            }
        });
        return forward();
    }
    context::with_current(|current| {
        current.frame.has_swapped = true;
        // A swap straight after a flush that ended a frame shows the same frame.
        if !std::mem::take(&mut current.frame.follows_flush) || current.frame.drew {
            current.end_frame(false);
        }
    });
    let result = forward();
    context::with_current(|current| {
        if stream::is_recording() && surface.remeasure() {
            current.viewports.clear();
        }
        current.collect_thumbnails();
        current.refresh_persistent_mappings();
    });
    result
}

/// `glXWaitGL`, `eglWaitGL` and `eglWaitClient`, which do what `glFinish` does.
pub fn wait(forward: impl FnOnce() -> u64) -> u64 {
    context::with_current(|current| {
        if stream::is_recording() && !current.in_primitive {
            // SAFETY: it has no arguments.
            unsafe { capture::on_behalf(current, f::glFinish, &mut []) };
        }
    });
    forward()
}

impl Current {
    /// Runs `read` with the buffer that the frame shows as the read buffer, and with its size. `None` if the window was
    /// resized and the driver may not have followed, or if GL would refuse our calls or store them in a list.
    ///
    /// Some surfaces cannot be read, such as a multisampled pbuffer of Mesa 25's. `read` then has to return `None` on seeing
    /// the error, which the program must not get.
    pub fn read_shown<T>(&self, shows_front: bool, read: impl FnOnce([u32; 2]) -> Option<T>) -> Option<T> {
        let (live, surface) = (&self.live, self.surface.as_ref()?);
        if surface.measure() != surface.size() || live.version.es && surface.is_float() || !self.hold_error() {
            return None;
        }
        self.reading_draw_surface(|| live.with_shown_buffer(shows_front, || read(surface.size())))
    }

    /// Before calls of our own, takes the error that GL has waiting for the program. Says whether GL would run them.
    pub fn hold_error(&self) -> bool {
        let live = &self.live;
        if self.in_primitive || live.fixed_function && !live.version.es && live.integer(gl::LIST_INDEX) != 0 {
            return false;
        }
        let waiting = live.take_error();
        if self.held_error.get() == 0 {
            self.held_error.set(waiting);
        }
        true
    }

    fn picture(&self, shows_front: bool) -> Option<([u32; 2], Vec<u8>)> {
        let read = |size @ [width, height]: [u32; 2]| {
            let read = |fill: u8| self.live.read_rgba([0, 0, width as i32, height as i32], fill);
            let pixels = read(0);
            // A buffer that still has the old size leaves some of the fill.
            let is_whole = !self.frame.resized || pixels == read(0xff);
            (self.live.take_error() == 0 && is_whole).then_some((size, pixels))
        };
        self.read_shown(shows_front, read)
    }

    fn end_frame(&mut self, shows_front: bool) {
        if !stream::is_recording() {
            return;
        }
        self.surface.iter().for_each(|surface| surface.note_shown());
        let number = stream::frames();
        let (kept_before, takes_snapshot) = (snapshots::kept_before(number), snapshots::claim(number));
        // After a swap the buffer is undefined, so a frame that draws nothing has no picture to hold a replay to.
        let wants_thumbnail = self.frame.drew
            && !self.frame.resized
            && kept_before.is_some_and(|kept| thumbnails::is_due(kept, takes_snapshot));
        // The first frame loads, so waiting for it is not noticed, and it may be the only one.
        let waits =
            stream::wants_checksums() || number == 0 || wants_thumbnail && !thumbnails::can_transfer(&self.live);
        if stream::wants_checksums() && !self.in_primitive {
            // Reading the picture would wait for this, and the wait belongs to the frame.
            // SAFETY: it has no arguments.
            context::in_driver(Place::Gl(f::glFinish), || unsafe { gl!(self.live, glFinish()) });
        }
        if let Some(faults) = page_faults::since_mark().filter(|&faults| faults >= MANY_PAGE_FAULTS) {
            self.plain(f::reelPageFaults, &[faults]);
        }
        let picture =
            if waits && (wants_thumbnail || stream::wants_checksums()) { self.picture(shows_front) } else { None };
        match &picture {
            Some((size, pixels)) if wants_thumbnail => thumbnails::send(number, *size, pixels),
            None if wants_thumbnail && !waits => {
                if let Some(transfer) = self.read_shown(shows_front, |size| Transfer::start(&self.live, number, size)) {
                    self.follow_transfer(transfer);
                }
            }
            _ => {}
        }
        unknown::report();
        self.callers.end_frame();
        if let Some(times) = context::frame_times(takes_snapshot || wants_thumbnail && !stream::wants_checksums()) {
            self.plain(f::reelOwnTime, &[times.own]);
            self.plain(f::reelDriverTime, &[times.driver]);
        }
        let surface = self.binding[1] | if shows_front { FRONT_BUFFER_FRAME } else { 0 };
        stream::end_frame(Some(self.binding), surface, picture.filter(|_| stream::wants_checksums()));
        if takes_snapshot {
            self.take_snapshot(shows_front);
        }
        self.client.forget_pages();
        page_faults::mark();
        (self.frame.drew, self.frame.resized) = (false, false);
    }

    /// Before a `glFlush` or `glFinish`. It ends a frame if the program draws to the front of a double-buffered window in
    /// place of swapping. One that also swaps every frame only lays something over that frame.
    ///
    /// The picture is read before the flush, since zink may hand out an older front buffer once it has shown this one.
    pub fn before_flush_of_front(&mut self) {
        if self.frame.knows_front
            && self.frame.drew
            && !self.in_primitive
            && self.surface.as_ref().is_some_and(|surface| surface.is_window && surface.is_double())
            && is_front(self.live.with_window(|| self.live.integer(gl::DRAW_BUFFER)))
            && !std::mem::take(&mut self.frame.has_swapped)
        {
            WINDOW_HAS_SHOWN.store(true, Relaxed);
            self.end_frame(true);
        }
    }

    /// After a `glFlush` or `glFinish`, which is how a program with nothing to swap ends a frame.
    pub fn flushed(&mut self) {
        let window = self.surface.as_ref().filter(|surface| surface.is_window);
        let has_nothing_to_swap = match window {
            Some(window) => !window.is_double(),
            None => !HAS_WINDOW.load(Relaxed) && OFF_SCREEN_SWAPS.load(Relaxed) == 0,
        };
        if self.frame.drew && has_nothing_to_swap {
            WINDOW_HAS_SHOWN.fetch_or(window.is_some(), Relaxed);
            self.end_frame(false);
            self.frame.follows_flush = true;
        }
        self.collect_thumbnails();
    }
}
