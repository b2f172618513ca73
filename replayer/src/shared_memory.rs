//! Memory that processes share. It has no name, so it goes with the last of them.

use anyhow::{Context, Result};
use std::ffi::CStr;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::{Path, PathBuf};

/// All 0 at first. Only the pages that are used take memory.
pub struct SharedMemory {
    file: File,
    pub start: *mut u8,
    length: usize,
}

// SAFETY: the mapping belongs to no thread, and reaching into it is unsafe by itself.
unsafe impl Send for SharedMemory {}
// SAFETY: as above.
unsafe impl Sync for SharedMemory {}

/// A path by which other processes can open the file.
pub fn path_of(file: &File) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
}

impl SharedMemory {
    pub fn new(name: &CStr, length: usize) -> Result<SharedMemory> {
        // SAFETY: the name is a C string, and the descriptor is new.
        let file = unsafe {
            let descriptor = libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC);
            (descriptor >= 0).then(|| File::from_raw_fd(descriptor)).ok_or_else(std::io::Error::last_os_error)
        };
        let sized = file.and_then(|file| file.set_len(length as u64).map(|()| file));
        SharedMemory::map(sized.context("cannot make shared memory")?, length)
    }

    /// `length` is the one that it was made with.
    pub fn open(path: &Path, length: usize) -> Result<SharedMemory> {
        let file = File::options().read(true).write(true).open(path).context("cannot open shared memory")?;
        SharedMemory::map(file, length)
    }

    fn map(file: File, length: usize) -> Result<SharedMemory> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_NORESERVE);
        // SAFETY: a new mapping, as long as the file.
        match unsafe { libc::mmap(std::ptr::null_mut(), length, access, flags, file.as_raw_fd(), 0) } {
            libc::MAP_FAILED => Err(std::io::Error::last_os_error()).context("cannot map shared memory"),
            start => Ok(SharedMemory { file, start: start.cast(), length }),
        }
    }

    pub fn path(&self) -> PathBuf {
        path_of(&self.file)
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}
