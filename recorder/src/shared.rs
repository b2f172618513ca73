//! Files in memory, which vanish with their last user. Each process gets one for its ring, so it cannot see another's.

use crate::folder::SHIM;
use anyhow::{Result, ensure};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::process::{Resource, getrlimit};
use shim::ring::{Ring, TOTAL_BYTES};
use std::fs::File;
use std::io;

pub fn memory_file(name: &str) -> io::Result<File> {
    Ok(memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?.into())
}

/// `ulimit -f` also holds for files in memory.
pub fn check_size_limit() -> Result<()> {
    let needed = TOTAL_BYTES.max(SHIM.len()) as u64;
    ensure!(
        getrlimit(Resource::Fsize).current.is_none_or(|limit| needed <= limit),
        "recording needs files of {} MiB; raise `ulimit -f`",
        needed.div_ceil(1 << 20)
    );
    Ok(())
}

/// Our end of a new ring, and its memory for the other end.
pub fn new_ring() -> io::Result<(Ring, File)> {
    let memory = memory_file("glreel-ring")?;
    memory.set_len(TOTAL_BYTES as u64)?;
    // We would crash if the program cut it short.
    fcntl_add_seals(&memory, SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok((Ring::map(&memory)?, memory))
}
