//! The shim and the rings, as files in memory. They vanish with the launcher, however it ends.

use anyhow::{Context, Result};
use shim::ring::{Control, RINGS, Ring, VARIABLE, total_bytes};
use std::ffi::{CStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::Command;
use std::sync::atomic::Ordering;

static SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libshim.so"));

pub struct Shared {
    shim: File,
    rings: File,
    pub control: &'static Control,
}

pub fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: the name is a C string, and the descriptor is ours alone.
    unsafe {
        match libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok(File::from_raw_fd(fd)),
        }
    }
}

/// Through our own process, so the path outlives scripts that close descriptors, and has no space in it.
pub fn path(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

/// `ulimit -f` also holds for files in memory, and going over it would kill us.
fn rings_allowed() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is ours.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    (1..=RINGS).rfind(|&rings| total_bytes(rings).max(SHIM.len() as u64) <= limit.rlim_cur)
}

impl Shared {
    pub fn new() -> Result<Shared> {
        let allowed = rings_allowed().with_context(|| {
            format!("recording needs files of {} MiB; raise `ulimit -f`", total_bytes(1).div_ceil(1 << 20))
        })?;
        let make = || -> io::Result<Shared> {
            let (mut shim, rings) = (memory_file(c"glreel-shim")?, memory_file(c"glreel-rings")?);
            shim.write_all(SHIM)?;
            rings.set_len(total_bytes(allowed))?;
            let control = Control::map(&rings)?;
            // A lane with no ring looks taken to a process, and finished to us.
            for lane in &control.lanes[allowed..] {
                lane.pid.store(u32::MAX, Ordering::Relaxed);
                lane.closed.store(true, Ordering::Relaxed);
            }
            Ok(Shared { control, shim, rings })
        };
        make().context("cannot make the memory that is shared with the program")
    }

    pub fn ring(&self, lane: usize) -> Result<Ring> {
        Ring::map(&self.rings, self.control, lane).context("cannot map a process's ring")
    }

    pub fn preload_into(&self, command: &mut Command) {
        let mut preload = OsString::from(path(&self.shim));
        if let Some(others) = std::env::var_os("LD_PRELOAD").filter(|others| !others.is_empty()) {
            preload.push(":");
            preload.push(others);
        }
        command.env("LD_PRELOAD", preload).env(VARIABLE, path(&self.rings));
    }
}
