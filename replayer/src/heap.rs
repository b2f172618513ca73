//! Makes `malloc` treat the driver as it did in the program.
//!
//! glibc hands the top of its heap back to the kernel once enough is free there, and a driver that frees a frame's
//! memory then pays a page fault for each page of the next frame. Whether that happens depends on all that a process
//! has allocated before, so it is not left to chance: it happens if the recording shows it, and otherwise never.

use std::ffi::c_void;
use std::sync::LazyLock;

/// What glibc starts with for both of its thresholds, and the most that it takes for the one of `mmap`.
const FIRST_THRESHOLD: i32 = 128 << 10;
const LARGEST_THRESHOLD: i32 = 32 << 20;
/// Smaller holes in the heap are left, since a program has those too.
const PLUG_BYTES: usize = 32 << 10;

/// While it lives, the heap is that of the program.
pub struct ProgramHeap {
    /// They fill the holes that the replay's own work has left, so that the driver's memory comes from the top.
    plugs: Vec<*mut c_void>,
}

fn set_thresholds(trim: i32) {
    // SAFETY: no pointers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_THRESHOLD);
        libc::mallopt(libc::M_TRIM_THRESHOLD, trim);
    }
}

impl ProgramHeap {
    /// `None` if the user steers `malloc`, as to see what that would gain.
    pub fn new(is_trimmed: bool) -> Option<ProgramHeap> {
        static IS_STEERED: LazyLock<bool> = LazyLock::new(|| {
            std::env::var_os("MALLOC_TRIM_THRESHOLD_").is_some()
                || std::env::var("GLIBC_TUNABLES").is_ok_and(|tunables| tunables.contains("malloc.trim_threshold"))
        });
        if *IS_STEERED {
            return None;
        }
        let mut plugs = Vec::new();
        set_thresholds(if is_trimmed { FIRST_THRESHOLD } else { i32::MAX });
        if is_trimmed {
            // SAFETY: `sbrk(0)` only asks, and the blocks are never used.
            unsafe {
                // Room for the list is made first, or its own growth would leave holes.
                plugs.reserve(libc::mallinfo2().fordblks / PLUG_BYTES + 2);
                let top = libc::sbrk(0).wrapping_byte_sub(libc::mallinfo2().keepcost);
                while plugs.len() < plugs.capacity() && plugs.last().is_none_or(|&plug| plug < top) {
                    plugs.push(libc::malloc(PLUG_BYTES));
                }
                libc::free(plugs.pop().unwrap_or_default());
            }
        }
        Some(ProgramHeap { plugs })
    }
}

impl Drop for ProgramHeap {
    fn drop(&mut self) {
        if self.plugs.capacity() > 0 {
            set_thresholds(i32::MAX);
        }
        // SAFETY: each came from `malloc`.
        self.plugs.drain(..).for_each(|plug| unsafe { libc::free(plug) });
    }
}
