//! Says why a program gave no recording.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, elf};
use shim::ring::Control;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering;

/// What about the program's file keeps the shim out.
fn obstacle(program: &OsStr) -> Option<&'static str> {
    let file = File::open(which::which(program).ok()?).ok()?;
    let is_set_id = file.metadata().ok()?.mode() & (libc::S_ISUID | libc::S_ISGID) != 0;
    let data = &ReadCache::new(file);
    if FileKind::parse(data).ok()? == FileKind::Elf32 {
        return Some("it is a 32-bit program, and glreel records only 64-bit ones");
    }
    let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    if !header.program_headers(endian, data).ok()?.iter().any(|segment| segment.p_type(endian) == elf::PT_INTERP) {
        return Some("it is statically linked, so no library can be preloaded into it");
    }
    is_set_id.then_some("it is set-user-ID or set-group-ID, so it ignores LD_PRELOAD; record a copy without that bit")
}

pub fn why_nothing(program: &OsStr, control: &Control) -> &'static str {
    match obstacle(program) {
        _ if control.context_failed.load(Ordering::Relaxed) => {
            "the driver refused every OpenGL context that it asked for"
        }
        Some(obstacle) => obstacle,
        None if !control.shim_loaded.load(Ordering::Relaxed) => {
            "it did not load the shim; a sandbox may hide /proc from it"
        }
        None => {
            "it made no OpenGL context through GLX or EGL. It may have failed first, use Vulkan, or start a game that \
             is 32-bit, static, sandboxed or run without LD_PRELOAD"
        }
    }
}
