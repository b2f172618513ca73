//! Memory of which the kernel can tell what was written: `userfaultfd` protects the pages and lifts that by itself at
//! the first write, and `PAGEMAP_SCAN` lists where it has. That takes Linux 6.7. Unlike a SIGSEGV handler it leaves the
//! game's own in place, and lets `read(2)` write there.

use crate::stopwatch::ticks;
use crate::sys::{self, mmap, munmap};
use std::ffi::{c_int, c_long, c_ulong};
use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::ptr::null_mut;

pub const PAGE: usize = sys::PAGE as usize;

const SYS_USERFAULTFD: c_long = 323;
/// `O_CLOEXEC`, and `UFFD_USER_MODE_ONLY`, which any user may have.
const OPEN_FLAGS: c_long = 0x80001;
const UFFDIO_API: c_ulong = 0xc018_aa3f;
const UFFDIO_REGISTER: c_ulong = 0xc020_aa00;
const UFFD_API: u64 = 0xaa;
const UFFD_FEATURE_WP_UNPOPULATED: u64 = 1 << 13;
const UFFD_FEATURE_WP_ASYNC: u64 = 1 << 15;
const UFFDIO_REGISTER_MODE_WP: u64 = 2;
const PAGEMAP_SCAN: c_ulong = 0xc060_6610;
const PM_SCAN_WP_MATCHING: u64 = 1;
const PM_SCAN_CHECK_WPASYNC: u64 = 2;
const PAGE_IS_WRITTEN: u64 = 2;

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn ioctl(fd: c_int, request: c_ulong, ...) -> c_int;
}

/// `struct pm_scan_arg`.
#[repr(C)]
#[derive(Default)]
struct Scan {
    size: usize,
    flags: u64,
    start: usize,
    end: usize,
    walk_end: usize,
    regions: usize,
    most_regions: usize,
    max_pages: u64,
    category_inverted: u64,
    category_mask: u64,
    category_anyof_mask: u64,
    return_mask: u64,
}

/// Zeros, which take no memory until they are written.
pub struct Pages {
    start: *mut u8,
    pub length: usize,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Pages {}

impl Pages {
    pub fn new(length: usize) -> Option<Pages> {
        const READ_WRITE: i32 = 3;
        const PRIVATE_ANONYMOUS_UNRESERVED: i32 = 0x4022;
        // SAFETY: a new mapping.
        let start = unsafe { mmap(null_mut(), length, READ_WRITE, PRIVATE_ANONYMOUS_UNRESERVED, -1, 0) };
        (start as isize != -1).then(|| Pages { start: start.cast(), length })
    }

    pub fn address(&self) -> usize {
        self.start as usize
    }

    /// The program's other threads may be writing to them.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is that long.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is that long.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.length) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: nothing else refers to the mapping.
        unsafe { munmap(self.start.cast(), self.length) };
    }
}

/// Its descriptors are never closed, since the program may have closed them and used their numbers again.
#[derive(Clone, Copy)]
pub struct WriteWatch {
    faults: c_int,
    pagemap: c_int,
    /// What the first write to a protected page costs the program.
    pub ticks_a_fault: u64,
}

impl WriteWatch {
    /// For this process. `None` if the kernel or a sandbox does not allow it.
    pub fn open() -> Option<WriteWatch> {
        let pagemap = File::open("/proc/self/pagemap").ok()?;
        let mut api = [UFFD_API, UFFD_FEATURE_WP_UNPOPULATED | UFFD_FEATURE_WP_ASYNC, 0];
        // SAFETY: `api` is a `struct uffdio_api`.
        let faults = unsafe {
            let faults = syscall(SYS_USERFAULTFD, OPEN_FLAGS) as c_int;
            (ioctl(faults, UFFDIO_API, &raw mut api) == 0).then_some(faults)?
        };
        let ticks_a_fault = WriteWatch { faults, pagemap: pagemap.as_raw_fd(), ticks_a_fault: 0 }.try_out()?;
        Some(WriteWatch { faults, pagemap: pagemap.into_raw_fd(), ticks_a_fault })
    }

    /// The median ticks of a fault, if the right pages are reported.
    fn try_out(self) -> Option<u64> {
        const TRIALS: usize = 15;
        let mut pages = Pages::new((TRIALS + 1) * PAGE)?;
        pages.bytes_mut().fill(1);
        self.follow(&pages);
        self.written(&pages, 0..pages.length, true)?;
        let mut times: [u64; TRIALS] = std::array::from_fn(|page| {
            let start = ticks();
            // SAFETY: the byte is in the mapping.
            unsafe { pages.start.add(page * PAGE).write_volatile(2) };
            ticks().saturating_sub(start)
        });
        times.sort_unstable();
        let written = self.written(&pages, 0..pages.length, true)?;
        written.iter().eq([&(0..TRIALS * PAGE)]).then_some(times[TRIALS / 2])
    }

    /// If this fails, so does [`WriteWatch::written`].
    pub fn follow(self, pages: &Pages) {
        let length = pages.length.next_multiple_of(PAGE);
        let mut request = [pages.address() as u64, length as u64, UFFDIO_REGISTER_MODE_WP, 0];
        // SAFETY: `request` is a `struct uffdio_register`.
        unsafe { ioctl(self.faults, UFFDIO_REGISTER, &raw mut request) };
    }

    /// The pages in `range` that were written since they were last protected, or that never were. With `protects`, they
    /// are protected in the same step, so that no other thread's write goes unseen.
    pub fn written(self, pages: &Pages, range: Range<usize>, protects: bool) -> Option<Vec<Range<usize>>> {
        let (mut regions, mut written, base) = ([[0usize; 3]; 64], Vec::new(), pages.address());
        let mut scan = Scan {
            size: size_of::<Scan>(),
            flags: PM_SCAN_CHECK_WPASYNC | if protects { PM_SCAN_WP_MATCHING } else { 0 },
            start: base + range.start / PAGE * PAGE,
            end: base + range.end.next_multiple_of(PAGE),
            most_regions: regions.len(),
            category_mask: PAGE_IS_WRITTEN,
            return_mask: PAGE_IS_WRITTEN,
            ..Scan::default()
        };
        while scan.start < scan.end {
            scan.regions = regions.as_mut_ptr() as usize;
            // SAFETY: the kernel fills at most `most_regions` of `regions`, each a `struct page_region`.
            let count = usize::try_from(unsafe { ioctl(self.pagemap, PAGEMAP_SCAN, &raw mut scan) }).ok()?;
            let within = |at: usize| (at - base).clamp(range.start, range.end);
            written.extend(regions.iter().take(count).map(|&[start, end, _]| within(start)..within(end)));
            scan.start = Some(scan.walk_end).filter(|&end| end > scan.start)?;
        }
        Some(written)
    }
}
