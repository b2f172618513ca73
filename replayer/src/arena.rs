//! Memory that operations point into. Nothing in it ever moves.

use anyhow::{Context, Result};
use reel::Bytes;

const CHUNK_WORDS: usize = 1 << 17;
const PAGE: usize = 4096;

#[derive(Default)]
pub struct Arena {
    /// Never pushed past their capacity.
    chunks: Vec<Vec<u64>>,
    shared: Vec<Bytes>,
    pub bytes: usize,
}

/// Room for `bytes`, in huge pages where the kernel has them. Filling small ones would take longer than compiling.
pub fn large_vec<T>(bytes: usize) -> Vec<T> {
    let mut vec = Vec::<T>::with_capacity(bytes / size_of::<T>());
    let skipped = vec.as_ptr().cast::<u8>().align_offset(PAGE);
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(vec.as_mut_ptr().wrapping_byte_add(skipped).cast(), bytes - PAGE, libc::MADV_HUGEPAGE) };
    vec
}

impl Arena {
    pub fn with_room(bytes: usize) -> Arena {
        Arena { chunks: vec![large_vec(bytes)], ..Arena::default() }
    }

    /// Keeps the room that it started with.
    pub fn clear(&mut self) {
        self.chunks.truncate(1);
        self.chunks.iter_mut().for_each(Vec::clear);
        (self.shared, self.bytes) = (Vec::new(), 0);
    }

    /// Room for `count` words, all 0.
    pub fn words(&mut self, count: usize) -> &mut [u64] {
        if self.chunks.last().is_none_or(|chunk| chunk.capacity() - chunk.len() < count) {
            self.chunks.push(Vec::with_capacity(count.max(CHUNK_WORDS)));
        }
        self.bytes += 8 * count;
        let chunk = self.chunks.last_mut().expect("there is a chunk");
        let start = chunk.len();
        chunk.resize(start + count, 0);
        &mut chunk[start..]
    }

    /// An aligned copy that can be written to, with a NUL after it.
    pub fn copy(&mut self, bytes: &[u8]) -> *mut u8 {
        let to = self.words(bytes.len() / 8 + 1).as_mut_ptr().cast::<u8>();
        // SAFETY: we have just made room.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        to
    }

    /// Aligned bytes that are only read. A blob that repeats stays in one place, as it did in the program.
    pub fn keep(&mut self, bytes: &Bytes) -> *const u8 {
        if bytes.len() <= 64 || !bytes.as_ptr().cast::<u64>().is_aligned() {
            return self.copy(bytes);
        }
        self.bytes += bytes.len();
        self.shared.push(bytes.clone());
        bytes.as_ptr()
    }
}

/// Zeroed address space that takes memory only where it is written, and ends in a page that faults.
pub struct Reserve {
    pub start: *mut u8,
    pub length: usize,
}

impl Reserve {
    pub fn new(length: usize) -> Result<Reserve> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping, and the last page of it.
        unsafe {
            let start =
                libc::mmap(std::ptr::null_mut(), length + PAGE, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if start == libc::MAP_FAILED || libc::mprotect(start.add(length), PAGE, libc::PROT_NONE) != 0 {
                return Err(std::io::Error::last_os_error()).context("cannot reserve address space");
            }
            Ok(Reserve { start: start.cast(), length })
        }
    }
}

impl Drop for Reserve {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { libc::munmap(self.start.cast(), self.length + PAGE) };
    }
}
