//! Files that appear whole or not at all.

use anyhow::{Context, Result, ensure};
use std::fs::{File, Permissions};
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Has no name until it is whole, so nothing is left behind however we end.
pub struct Output {
    path: PathBuf,
    file: File,
}

fn in_folder_of<T>(path: &Path, make: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
    let name = path.display();
    ensure!(!path.exists() || path.is_file(), "cannot write {name}: it is not a file");
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let made = make(folder).map_err(|error| io::Error::from(error.kind()));
    made.with_context(|| format!("cannot write {name} into the folder {}", folder.display()))
}

/// A hidden file that can be renamed to `path`, and that is removed when dropped.
pub fn beside(path: &Path) -> Result<NamedTempFile> {
    in_folder_of(path, |folder| {
        tempfile::Builder::new().prefix(".glreel-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
    })
}

pub fn rename(hidden: NamedTempFile, path: &Path) -> Result<()> {
    let renamed = hidden.persist(path).map(drop).map_err(|error| error.error);
    renamed.with_context(|| format!("cannot write {}", path.display()))
}

impl Output {
    pub fn create(path: &Path) -> Result<Output> {
        Ok(Output { path: path.to_owned(), file: in_folder_of(path, |folder| tempfile::tempfile_in(folder))? })
    }

    /// Where what has been written so far can be opened.
    pub fn draft(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.file.as_raw_fd()).into()
    }

    /// Fails now, and not after minutes of work, if the file could not be written then.
    pub fn try_out(path: &Path) -> Result<()> {
        Self::create(path).map(drop)
    }

    pub fn fill<T>(&self, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        fill(&self.file).with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        let mut hidden = beside(&self.path)?;
        self.fill(|mut file| Ok(file.rewind().and_then(|()| io::copy(&mut file, hidden.as_file_mut()))?))?;
        rename(hidden, &self.path)
    }

    pub fn write<T>(path: &Path, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        let output = Output::create(path)?;
        let result = output.fill(fill)?;
        output.commit().map(|()| result)
    }
}
