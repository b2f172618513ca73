//! The shim and the rings, as files in memory. They vanish with the launcher, however it ends.

use anyhow::{Context, Result};
use shim::ring::{Control, Ring, TOTAL_BYTES, VARIABLE};
use std::ffi::{CStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::Command;

static SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libshim.so"));

pub struct Shared {
    shim: File,
    rings: File,
    pub control: &'static Control,
}

fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: the name is a C string, and the descriptor is ours alone.
    unsafe {
        match libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok(File::from_raw_fd(fd)),
        }
    }
}

/// Through our own process, so the path outlives scripts that close descriptors, and has no space in it.
fn path(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

impl Shared {
    pub fn new() -> Result<Shared> {
        let make = || -> io::Result<Shared> {
            let (mut shim, rings) = (memory_file(c"glreel-shim")?, memory_file(c"glreel-rings")?);
            shim.write_all(SHIM)?;
            rings.set_len(TOTAL_BYTES)?;
            Ok(Shared { control: Control::map(&rings)?, shim, rings })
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
