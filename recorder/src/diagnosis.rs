//! Says why a program gave no recording.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, elf};
use shim::link::mount_namespace;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What the shim has told us about the processes that the program started.
#[derive(Default)]
pub struct Evidence {
    pub context_refused: bool,
    /// The names of the programs that loaded the shim.
    programs: BTreeSet<String>,
    /// Whether one of them had mounts of its own.
    entered_sandbox: bool,
}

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

/// What a sandbox that this program makes has to be given, so that it shares `folder`.
fn permission(program: &str, folder: &Path) -> Option<String> {
    let folder = folder.display();
    match program {
        "flatpak" => Some(format!(
            "Flatpak kept the shim out. Record `flatpak run` itself, or have the script give it \
             --filesystem={folder}:ro --env=LD_PRELOAD=\"$LD_PRELOAD\""
        )),
        "bwrap" => Some(format!(
            "bwrap kept the shim out. After its other mounts, give it --ro-bind {folder} {folder} and, if it drops \
             variables, have a script add --setenv LD_PRELOAD \"$LD_PRELOAD\""
        )),
        _ => None,
    }
}

impl Evidence {
    /// Takes the text of a notice that the shim was loaded.
    pub fn note_load(&mut self, text: &str) {
        let (namespace, program) = text.split_once(' ').unwrap_or_default();
        self.entered_sandbox |= namespace != mount_namespace();
        self.programs.insert(program.to_owned());
    }

    /// `folder` is the one that a sandbox has to share.
    pub fn why_nothing(&self, program: &OsStr, folder: &Path) -> String {
        if self.context_refused {
            return "the driver refused every OpenGL context that it asked for".to_owned();
        }
        // A set-user-ID bwrap does not load the shim, and is known only by the command.
        let first = Path::new(program).file_name().and_then(OsStr::to_str);
        let mut programs = first.into_iter().chain(self.programs.iter().rev().map(String::as_str));
        let sandbox = programs.find_map(|name| permission(name, folder)).filter(|_| !self.entered_sandbox);
        sandbox.or(obstacle(program).map(str::to_owned)).unwrap_or_else(|| {
            let folder = folder.display();
            if self.programs.is_empty() {
                format!("it did not load the shim. A sandbox has to pass on LD_PRELOAD, and let it read {folder}")
            } else {
                "it made no OpenGL context through GLX or EGL. It may have failed first, use Vulkan, or start a game \
                 that is 32-bit, static, sandboxed or run without LD_PRELOAD"
                    .to_owned()
            }
        })
    }
}
