//! The place that a file is written to, with symbolic links followed.

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, AtFlags, CWD, FlockOperation, access, flock, linkat};
use std::fs::{File, Permissions};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

#[derive(Clone)]
pub struct Target {
    /// As the user wrote it.
    pub given: PathBuf,
    /// Absolute, and no link. A link to it stays a link.
    pub real: PathBuf,
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.given.display().fmt(out)
    }
}

/// Where this process can open a file that has no name.
pub fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Drops the name of a temporary file from the error, since that would mean nothing to the user.
fn in_folder<T>(path: &Path, folder: &Path, result: io::Result<T>) -> Result<T> {
    let result = result.map_err(|error| io::Error::from(error.kind()));
    result.with_context(|| format!("cannot write {} into the folder {}", path.display(), folder.display()))
}

impl Target {
    pub fn of(path: &Path) -> Result<Target> {
        let not_a_file = || format!("cannot write {}: it is not a file", path.display());
        ensure!(path.is_file() || !path.exists() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"), not_a_file());
        // `canonicalize` would fail on a link to a file that does not exist yet.
        let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
        let end = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).find(|end| !end.is_symlink());
        let end = end.with_context(|| format!("cannot write {}: its links form a loop", path.display()))?;
        let folder = in_folder(path, folder_of(&end), folder_of(&end).canonicalize())?;
        Ok(Target { given: path.to_owned(), real: folder.join(end.file_name().with_context(not_a_file)?) })
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.real)
    }

    /// Whether there is nothing to lose. An empty file, as `mktemp` makes it, is nothing.
    pub fn is_vacant(&self) -> bool {
        !self.real.metadata().is_ok_and(|metadata| metadata.len() > 0)
    }

    /// Renaming needs no permission on the file that it replaces, and root needs none at all, so both are asked here.
    pub fn check_writable(&self) -> Result<()> {
        let Ok(metadata) = self.real.metadata() else { return Ok(()) };
        let is_writable = !metadata.permissions().readonly() && access(&self.real, Access::WRITE_OK).is_ok();
        ensure!(is_writable, "cannot write {self}: it is read-only; choose another name");
        Ok(())
    }

    /// A running recording holds a lock on each of its files.
    pub fn is_being_recorded(&self) -> bool {
        let lock = |file| flock(file, FlockOperation::NonBlockingLockShared);
        File::open(&self.real).is_ok_and(|file| lock(file) == Err(rustix::io::Errno::WOULDBLOCK))
    }

    /// A file without a name, on the target's file system.
    pub fn unnamed(&self) -> Result<File> {
        in_folder(&self.given, self.folder(), tempfile::tempfile_in(self.folder()))
    }

    /// Gives `file` the mode and owner of the file that it will replace.
    pub fn pass_on_mode(&self, file: &File) {
        if let Ok(old) = self.real.metadata() {
            // Only root can give a file away, and some file systems have neither owners nor modes.
            _ = fchown(file, None, Some(old.gid()));
            _ = fchown(file, Some(old.uid()), None);
            _ = file.set_permissions(Permissions::from_mode(old.mode() & 0o777));
        }
    }

    /// Replaces the target with a file from [`Target::unnamed`]. Only a rename can replace in one step, so the file first
    /// gets a hidden name, which a signal at that moment would leave behind.
    pub fn replace_with(&self, mut file: &File) -> Result<()> {
        self.pass_on_mode(file);
        let link_or_copy = |hidden: &Path| {
            linkat(CWD, path_of(file), CWD, hidden, AtFlags::SYMLINK_FOLLOW).or_else(|_| {
                // NFS, FAT and others cannot give a name to a file that has none.
                let mut copy = File::create_new(hidden)?;
                self.pass_on_mode(&copy);
                let copied = file.rewind().and_then(|()| io::copy(&mut file, &mut copy)).and_then(|_| copy.sync_all());
                copied.inspect_err(|_| _ = std::fs::remove_file(hidden))
            })
        };
        let hidden = tempfile::Builder::new().prefix(".glreel-").make_in(self.folder(), link_or_copy);
        let renamed = hidden.and_then(|hidden| Ok(hidden.persist(&self.real)?));
        renamed.with_context(|| format!("cannot write {self}"))
    }

    pub fn write(&self, contents: &[u8]) -> Result<()> {
        let mut file = self.unnamed()?;
        file.write_all(contents).with_context(|| format!("cannot write {self}"))?;
        self.replace_with(&file)
    }
}
