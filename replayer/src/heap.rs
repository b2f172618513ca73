//! Gives the driver the page faults that `malloc` gave it in the program.
//!
//! glibc hands the top of its heap back to the kernel once enough is free there, and a driver that frees a frame's
//! memory then pays a page fault for each page of the next frame. How much goes back depends on all that a process has
//! allocated before, so it is not left to chance. Here `malloc` keeps its heap whole, and `free` hands large blocks back
//! until that has cost a frame what the recording's page faults would. A variant that frees less pays less.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;
/// From this size on, a block is large. It is just under that of llvmpipe's blocks.
const LARGE_BYTES: usize = 60 << 10;
/// A prime, so that the blocks which are looked at fall in with no rhythm of the driver's.
const LOOK_EVERY: usize = 13;
/// The most that glibc takes for its `mmap` threshold.
const LARGEST_THRESHOLD: i32 = 32 << 20;

/// How many more nanoseconds handing back may cost in this frame.
static ALLOWANCE: AtomicU64 = AtomicU64::new(0);
pub(crate) static OVERRULED: OnceLock<u64> = OnceLock::new();

/// The nanoseconds of a page's fault, and of its share in handing a heap's top back at once.
static PRICES: OnceLock<[u64; 2]> = OnceLock::new();

fn prices() -> [u64; 2] {
    const PAGES: usize = 256;
    let mut memory = vec![1u8; (PAGES + 1) * PAGE];
    let first = memory.as_ptr().align_offset(PAGE);
    let pages = &mut memory[first..][..PAGES * PAGE];
    let mut rounds = [(); 5].map(|()| {
        let start = Instant::now();
        // SAFETY: whole pages of our own, which then read as zeros.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_DONTNEED) };
        let released = start.elapsed();
        std::hint::black_box(&mut *pages).iter_mut().step_by(PAGE).for_each(|byte| *std::hint::black_box(byte) = 1);
        [start.elapsed() - released, released].map(|time| time.as_nanos() as u64 / PAGES as u64)
    });
    rounds.sort_unstable();
    rounds[rounds.len() / 2]
}

/// Whether the user steers `malloc`, as to see what that would gain.
static IS_STEERED: LazyLock<bool> = LazyLock::new(|| {
    std::env::var_os("MALLOC_TRIM_THRESHOLD_").is_some()
        || std::env::var("GLIBC_TUNABLES").is_ok_and(|tunables| tunables.contains("malloc.trim_threshold"))
});

/// For a program whose times are not to depend on whether its heap happens to be trimmed.
pub fn keep_heap_whole() {
    if !*IS_STEERED {
        // SAFETY: no pointers.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_THRESHOLD);
            libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        }
    }
}

/// Has all frames from now on played with so many page faults, whatever their recordings show.
pub fn overrule_page_faults(faults: u64) {
    _ = OVERRULED.set(faults);
}

/// Of frames that had so many each. Those of a few frames are loading's, and not the heap's.
pub fn usual_page_faults(mut faults: Vec<u64>) -> u64 {
    faults.sort_unstable();
    faults.get(faults.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

/// Before a frame, with the page faults that the program had in such a one. The frames `in_flight` keep what they have not
/// used, since a driver's thread may not have got to them.
pub(crate) fn allow(faults: u64, in_flight: usize) {
    let faults = if *IS_STEERED { 0 } else { OVERRULED.get().copied().unwrap_or(faults) };
    let each = if faults == 0 { 0 } else { faults.saturating_mul(PRICES.get_or_init(prices).iter().sum()) };
    let kept = each.saturating_mul(in_flight as u64);
    _ = ALLOWANCE.fetch_update(Relaxed, Relaxed, |left| Some(left.min(kept).saturating_add(each)));
}

/// Returns what was left before.
fn spend(nanoseconds: u64) -> u64 {
    ALLOWANCE.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(nanoseconds))).unwrap_or(0)
}

/// How many of a block's pages the driver has touched, since only those cost a fault. Asking takes time that the program
/// did not spend, so most blocks are taken to be like the last of their size that was looked at.
fn touched(first_page: *mut c_void, pages: usize) -> u64 {
    static BLOCKS: AtomicUsize = AtomicUsize::new(0);
    static LAST_PAGES: AtomicUsize = AtomicUsize::new(0);
    /// In 256ths.
    static SHARE: AtomicUsize = AtomicUsize::new(0);
    if LAST_PAGES.swap(pages, Relaxed) != pages || BLOCKS.fetch_add(1, Relaxed).is_multiple_of(LOOK_EVERY) {
        let residence = &mut [0u8; 256][..pages.min(256)];
        // SAFETY: there is a byte for each page.
        unsafe { libc::mincore(first_page, residence.len() * PAGE, residence.as_mut_ptr()) };
        SHARE.store(256 * residence.iter().filter(|&byte| byte & 1 != 0).count() / residence.len(), Relaxed);
    }
    (pages * SHARE.load(Relaxed)).div_ceil(256) as u64
}

/// # Safety
/// The block is from `malloc`, and nothing needs its contents.
unsafe fn hand_back(block: *mut c_void) {
    // SAFETY: the caller's.
    let bytes = unsafe { libc::malloc_usable_size(block) };
    if let Some([fault, _]) = PRICES.get().filter(|_| bytes >= LARGE_BYTES) {
        let (first_page, pages) = (block.map_addr(|address| address.next_multiple_of(PAGE)), bytes / PAGE - 1);
        let cost = (touched(first_page, pages) * fault).max(1);
        let (pages, start) = (pages as u64 * spend(cost).min(cost) / cost, Instant::now());
        // SAFETY: those pages lie wholly inside the block.
        unsafe {
            // A huge page would come back with a single fault.
            if bytes >= HUGE_PAGE {
                libc::madvise(first_page, pages as usize * PAGE, libc::MADV_NOHUGEPAGE);
            }
            libc::madvise(first_page, pages as usize * PAGE, libc::MADV_DONTNEED);
        }
        // Each call interrupts the driver's other threads, which the program's single one did once.
        spend(start.elapsed().as_nanos() as u64);
    }
}

/// Comes before the allocator's own `free`, for the whole process. A fuzzer brings an allocator that has to come first.
///
/// # Safety
/// That of C's `free`.
#[cfg_attr(not(fuzzing), unsafe(no_mangle))]
pub unsafe extern "C" fn free(block: *mut c_void) {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    static IS_LOOKED_UP: AtomicBool = AtomicBool::new(false);
    // SAFETY: the name ends with a NUL, and the rest is the caller's.
    unsafe {
        // A block that is freed during the look-up stays.
        if NEXT.load(Relaxed) == 0 && !IS_LOOKED_UP.swap(true, Relaxed) {
            NEXT.store(libc::dlsym(libc::RTLD_NEXT, c"free".as_ptr()) as usize, Relaxed);
        }
        if ALLOWANCE.load(Relaxed) > 0 && !block.is_null() {
            hand_back(block);
        }
        if let Some(next) = std::mem::transmute::<usize, Option<unsafe extern "C" fn(*mut c_void)>>(NEXT.load(Relaxed))
        {
            next(block);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn page_faults_count_only_if_most_frames_have_them() {
        let lists: [&[u64]; 4] = [&[], &[0, 9000], &[90_000, 700, 0, 800], &[500]];
        assert_eq!(lists.map(|faults| usual_page_faults(faults.to_vec())), [0, 0, 700, 500]);
    }
}
