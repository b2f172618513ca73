//! Files that appear whole or not at all.

use anyhow::{Context, Result, ensure};
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub struct Output {
    path: PathBuf,
    pub temporary: NamedTempFile,
}

impl Output {
    pub fn create(path: &Path) -> Result<Output> {
        let name = path.display();
        ensure!(!path.exists() || path.is_file(), "cannot write {name}: it is not a file");
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let temporary =
            tempfile::Builder::new().prefix(".glreel-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
        let temporary = temporary.map_err(|error| std::io::Error::from(error.kind()));
        Ok(Output {
            path: path.to_owned(),
            temporary: temporary
                .with_context(|| format!("cannot write {name} into the folder {}", folder.display()))?,
        })
    }

    /// Fails now, and not after minutes of work, if the file could not be written then.
    pub fn try_out(path: &Path) -> Result<()> {
        Self::create(path).map(drop)
    }

    pub fn fill<T>(&self, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        fill(self.temporary.as_file()).with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        self.temporary
            .persist(&self.path)
            .map(drop)
            .map_err(|error| error.error)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn write<T>(path: &Path, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        let output = Output::create(path)?;
        let result = output.fill(fill)?;
        output.commit().map(|()| result)
    }
}
