//! Makes `malloc` treat the driver as it did in the program.
//!
//! glibc hands the top of its heap back to the kernel once enough is free there, and a driver that frees a frame's
//! memory then pays a page fault for each page of the next frame. Whether that happens depends on all that a process
//! has allocated before, so it is not left to chance. It happens if the recording shows it, and otherwise never.
//!
//! One block that stays in use keeps all below it in the heap, and a driver with threads keeps some from frame to frame.
//! So its large blocks get mappings of their own, which always go back, at about a quarter more than the cost of trimming.

use crate::clock::page_faults;
use crate::contexts::Contexts;
use crate::gpu_timer;
use std::ffi::c_void;
use std::sync::{LazyLock, OnceLock};

/// From this size on, a block or a hole is large. It is just under that of llvmpipe's blocks.
const LARGE_BYTES: usize = 60 << 10;
/// Half of the least that a recording tells of.
const TRIM_BYTES: i32 = 512 << 10;
/// The most that glibc takes for its `mmap` threshold.
const LARGEST_THRESHOLD: i32 = 32 << 20;
/// Page faults are compared over so many frames, since a driver's threads may have one frame's during the next.
const FRAMES_COMPARED: u32 = 4;
/// After so many comparisons in a row with over twice the program's page faults, those were not the driver's.
const MOST_EXCESSES: u32 = 2;

/// A session's. The driver keeps blocks from one frame to the next, so frames that are not timed are treated alike.
#[derive(Default)]
pub struct Heap {
    is_trimmed: bool,
    /// They fill the holes that the replay's own work has left, which `malloc` would use first.
    plugs: Vec<*mut c_void>,
    faults: u64,
    excesses: Excesses,
}

#[derive(Default)]
struct Excesses {
    frames: u32,
    replayed: u64,
    recorded: u64,
    in_a_row: u32,
}

impl Excesses {
    fn add_frame(&mut self, replayed: u64, recorded: u64) {
        (self.frames, self.replayed, self.recorded) =
            (self.frames + 1, self.replayed + replayed, self.recorded + recorded);
        if self.frames == FRAMES_COMPARED {
            let in_a_row = if self.replayed > 2 * self.recorded { self.in_a_row + 1 } else { 0 };
            *self = Excesses { in_a_row, ..Excesses::default() };
        }
    }
}

/// Whether the user steers `malloc`, as to see what that would gain.
static IS_STEERED: LazyLock<bool> = LazyLock::new(|| {
    std::env::var_os("MALLOC_TRIM_THRESHOLD_").is_some()
        || std::env::var("GLIBC_TUNABLES").is_ok_and(|tunables| tunables.contains("malloc.trim_threshold"))
});

/// Whether llvmpipe draws on the calling thread, so that it can be made to free all of its blocks.
static IS_SEQUENTIAL: LazyLock<bool> =
    LazyLock::new(|| std::env::var("LP_NUM_THREADS").is_ok_and(|count| count == "0"));

fn set_thresholds(is_trimmed: bool, maps_large_blocks: bool) {
    // SAFETY: no pointers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, if maps_large_blocks { LARGE_BYTES as i32 } else { LARGEST_THRESHOLD });
        libc::mallopt(libc::M_TRIM_THRESHOLD, if is_trimmed { TRIM_BYTES } else { i32::MAX });
    }
}

/// For a program whose times are not to depend on whether its heap happens to be trimmed.
pub fn keep_heap_whole() {
    if !*IS_STEERED {
        set_thresholds(false, false);
    }
}

static OVERRULED: OnceLock<bool> = OnceLock::new();

/// Has all frames from now on played with the heap trimmed, or all without, whatever their recordings show.
pub fn overrule_heap(is_trimmed: bool) {
    _ = OVERRULED.set(is_trimmed);
}

impl Heap {
    /// Before some frames are played. `was_trimmed` is `None` for calls that are no whole frames.
    pub fn prepare(&mut self, was_trimmed: Option<bool>) {
        if !*IS_STEERED {
            let wanted = OVERRULED.get().copied().or(was_trimmed);
            self.is_trimmed = wanted.unwrap_or(self.is_trimmed) && self.excesses.in_a_row < MOST_EXCESSES;
            if self.is_trimmed && was_trimmed.is_some() {
                self.plug_holes();
            }
            set_thresholds(self.is_trimmed, self.is_trimmed && !*IS_SEQUENTIAL);
        }
    }

    /// After them, once they have been drawn. The replay's own large blocks then stay out of the driver's way.
    pub fn rest(&self, contexts: &mut Contexts) {
        if self.is_trimmed && *IS_SEQUENTIAL {
            // llvmpipe frees one batch's blocks when it starts the next.
            contexts.live().into_iter().for_each(|live| gpu_timer::submit_empty_batch(live));
            set_thresholds(true, true);
        }
    }

    fn plug_holes(&mut self) {
        set_thresholds(true, false);
        // SAFETY: `sbrk(0)` only asks, and the blocks are never used.
        unsafe {
            // Unused plugs then take no memory.
            libc::malloc_trim(0);
            self.plugs.reserve(libc::mallinfo2().fordblks / LARGE_BYTES + 1);
            let top = libc::sbrk(0).wrapping_byte_sub(libc::mallinfo2().keepcost);
            while self.plugs.len() < self.plugs.capacity() {
                match libc::malloc(LARGE_BYTES) {
                    plug if plug < top && !plug.is_null() => self.plugs.push(plug),
                    on_top => {
                        libc::free(on_top);
                        break;
                    }
                }
            }
        }
        self.faults = page_faults();
    }

    /// After a frame, with the page faults that the program had in it; 0 if they cannot be compared.
    pub fn observe(&mut self, recorded: u64) {
        if self.is_trimmed {
            let before = std::mem::replace(&mut self.faults, page_faults());
            if recorded > 0 {
                self.excesses.add_frame(self.faults - before, recorded);
            }
            self.prepare(None);
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: each came from `malloc`.
        self.plugs.drain(..).for_each(|plug| unsafe { libc::free(plug) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_given_up(replayed: [u64; 8]) -> bool {
        let mut excesses = Excesses::default();
        replayed.into_iter().for_each(|faults| excesses.add_frame(faults, 1000));
        excesses.in_a_row >= MOST_EXCESSES
    }

    #[test]
    fn faults_that_come_in_every_other_frame_count_for_both() {
        assert!(is_given_up([0, 5000, 0, 5000, 0, 5000, 0, 5000]));
        assert!(!is_given_up([0, 2500, 0, 2500, 0, 2500, 0, 2500]));
        assert!(!is_given_up([90_000, 1000, 1000, 1000, 1000, 1000, 1000, 1000]));
    }
}
