//! The place that a file is written to, with symbolic links followed.

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, FlockOperation, access, flock};
use std::fs::{File, Permissions};
use std::io;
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

    /// Fills a hidden file, and renames it to the target.
    pub fn replace(&self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".glreel-").permissions(Permissions::from_mode(0o666));
        let mut hidden = in_folder(&self.given, self.folder(), builder.tempfile_in(self.folder()))?;
        self.pass_on_mode(hidden.as_file());
        let written = fill(hidden.as_file_mut()).and_then(|()| Ok(hidden.persist(&self.real)?));
        written.map(drop).with_context(|| format!("cannot write {self}"))
    }
}
