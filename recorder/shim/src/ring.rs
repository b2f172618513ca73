//! The memory that a process shares with the launcher: a [`Lane`], then a ring of bytes.
//!
//! A record is a [`Head`], a word for each slot of the function, and then each piece of data. The word of a
//! slot with data is its length. A process is only ever ahead of the launcher by a ring, and whatever it has
//! written survives its death.

use crate::snapshots::Exchange;
use crate::sys::{madvise, mmap, munmap};
use std::arch::x86_64::{_MM_HINT_ET0, _mm_prefetch};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

const RING_BYTES: usize = 16 << 20;
const LANE_BYTES: usize = size_of::<Lane>().next_multiple_of(4096);
pub const TOTAL_BYTES: usize = LANE_BYTES + RING_BYTES;

/// On a cache line of its own, so that the two sides do not slow each other.
#[repr(C, align(64))]
pub struct Position(pub AtomicU64);

#[repr(C)]
pub struct Lane {
    pub checksums: AtomicBool,
    pub backtraces: AtomicBool,
    /// The launcher wants no more.
    pub closed: AtomicBool,
    pub written: Position,
    pub read: Position,
    /// The launcher counts it up about once a millisecond.
    pub beat: Position,
    pub snapshots: Exchange,
}

#[derive(Clone, Copy)]
pub struct Head {
    /// A function's index, or one of the messages below, each of which has one slot with data.
    pub func: u16,
    /// One bit for each slot that has data, and for each that is an address.
    pub data: u32,
    pub addresses: u32,
}

impl Head {
    /// Comes first: the driver settings in the process's environment, as lines of `NAME=value`.
    pub const SETTINGS: u16 = u16::MAX - 2;
    /// Comes next, and starts the file: the process's command line.
    pub const HELLO: u16 = u16::MAX;
    /// A small picture of some earlier frame, as the file stores it.
    pub const THUMBNAIL: u16 = u16::MAX - 1;
    /// A [`crate::snapshots::Message`].
    pub const SNAPSHOT: u16 = u16::MAX - 3;
    /// A surface shows its first frame: the X window or 0 in four bytes, and the process's `DISPLAY`.
    pub const WINDOW: u16 = u16::MAX - 4;
    /// A [`Sample`].
    pub const SAMPLE: u16 = u16::MAX - 5;

    #[inline]
    pub fn word(self) -> u64 {
        u64::from(self.func) | u64::from(self.data) << 16 | u64::from(self.addresses) << 40
    }

    pub fn of(word: u64) -> Head {
        Head { func: word as u16, data: (word >> 16) as u32 & 0xff_ffff, addresses: (word >> 40) as u32 }
    }
}

/// A stretch of a thread's time, and where that ended.
pub struct Sample<'a> {
    pub thread: u32,
    pub nanoseconds: u64,
    /// That of a function, or one of the two below.
    pub name: &'a str,
    /// As for a `reelCaller`, or empty.
    pub stack: &'a [u8],
}

impl Sample<'_> {
    pub const PROGRAM: &'static str = "program";
    pub const RECORDER: &'static str = "recorder";

    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.thread.to_le_bytes()[..], &self.nanoseconds.to_le_bytes(), self.name.as_bytes(), &[0], self.stack]
            .concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Sample<'_>> {
        let (thread, rest) = bytes.split_first_chunk()?;
        let (nanoseconds, rest) = rest.split_first_chunk()?;
        let (name, stack) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
        let (thread, nanoseconds) = (u32::from_le_bytes(*thread), u64::from_le_bytes(*nanoseconds));
        Some(Sample { thread, nanoseconds, name: str::from_utf8(name).ok()?, stack: &stack[1..] })
    }
}

fn map(file: &File, at: *mut u8, length: usize, offset: usize) -> io::Result<*mut u8> {
    const READ_WRITE: i32 = 3;
    const SHARED: i32 = 1;
    const FIXED: i32 = 0x10;
    let flags = if at.is_null() { SHARED } else { SHARED | FIXED };
    // SAFETY: `at` is null, or lies in a mapping that the caller has just made.
    let address = unsafe { mmap(at.cast(), length, READ_WRITE, flags, file.as_raw_fd(), offset as i64) };
    if address as isize == -1 { Err(io::Error::last_os_error()) } else { Ok(address.cast()) }
}

/// One end of a ring.
pub struct Ring {
    pub lane: &'static Lane,
    /// Mapped twice in a row, so that no copy has to wrap.
    bytes: *mut u8,
    /// This end's position, and how far it may go without looking at the other's.
    position: u64,
    limit: u64,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Ring {}

impl Ring {
    pub fn map(file: &File) -> io::Result<Ring> {
        // SAFETY: the mapping is never removed, and any bytes that either side writes are valid atomics.
        let lane = unsafe { &*map(file, null_mut(), LANE_BYTES, 0)?.cast() };
        let bytes = map(file, null_mut(), 2 * RING_BYTES, LANE_BYTES)?;
        let ring = Ring { lane, bytes, position: 0, limit: 0 };
        map(file, bytes.wrapping_add(RING_BYTES), RING_BYTES, LANE_BYTES)?;
        Ok(ring)
    }

    /// How much of its memory this end has used.
    pub fn touched_bytes(&self) -> u64 {
        self.position.min(RING_BYTES as u64)
    }

    fn here(&self) -> *mut u8 {
        self.bytes.wrapping_add(self.position as usize % RING_BYTES)
    }

    /// Copies as much as there is room for, and returns how much. It shows after [`Ring::publish`].
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> usize {
        if self.limit - self.position < bytes.len() as u64 {
            self.limit = self.lane.read.0.load(Ordering::Acquire) + RING_BYTES as u64;
        }
        let length = bytes.len().min((self.limit - self.position) as usize);
        // SAFETY: the reader has finished with these bytes, and at most a ring of them is mapped from here.
        unsafe { self.here().copy_from_nonoverlapping(bytes.as_ptr(), length) };
        self.position += length as u64;
        length
    }

    #[inline]
    pub fn publish(&self) {
        // The next record takes a lock, which waits for our stores. So their lines are fetched well before.
        for ahead in [512, 576] {
            // SAFETY: a prefetch is harmless at any address.
            unsafe { _mm_prefetch::<_MM_HINT_ET0>(self.here().wrapping_add(ahead).cast()) };
        }
        self.lane.written.0.store(self.position, Ordering::Release);
    }

    /// Appends up to `most` waiting bytes, and returns how many.
    pub fn read(&mut self, into: &mut Vec<u8>, most: usize) -> usize {
        let waiting = self.lane.written.0.load(Ordering::Acquire).saturating_sub(self.position);
        let length = (waiting as usize).min(most).min(RING_BYTES);
        // SAFETY: the writer leaves these bytes alone until `read` moves past them.
        into.extend_from_slice(unsafe { std::slice::from_raw_parts(self.here(), length) });
        self.position += length as u64;
        self.lane.read.0.store(self.position, Ordering::Release);
        length
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        const REMOVE: i32 = 9;
        // SAFETY: nothing else refers to the mapping. The lane's keeps the file, so its pages are freed by hand.
        unsafe {
            madvise(self.bytes.cast(), RING_BYTES, REMOVE);
            munmap(self.bytes.cast(), 2 * RING_BYTES);
        }
    }
}
