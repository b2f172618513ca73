//! Single files, which appear whole or not at all.

use crate::Kind;
use crate::target::Target;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

/// A file that a command has claimed.
pub struct Output {
    target: Target,
    kind: Kind,
}

/// Contents that have no name yet, so nothing is left behind however the command ends.
pub struct Draft {
    file: File,
    /// What errors call it.
    name: String,
}

impl Draft {
    /// One that is never committed, in the folder for temporary files.
    pub fn temporary() -> Result<Draft> {
        let name = format!("a temporary file in {}", std::env::temp_dir().display());
        Ok(Draft { file: tempfile::tempfile().with_context(|| format!("cannot write {name}"))?, name })
    }

    /// Where this process can open what has been written so far.
    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.file.as_raw_fd()).into()
    }

    pub fn fill<T>(&self, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        fill(&self.file).with_context(|| format!("cannot write {}", self.name))
    }
}

impl Output {
    pub(crate) fn new(target: Target, kind: Kind) -> Result<Output> {
        let output = Output { target, kind };
        output.check()?;
        output.draft()?;
        Ok(output)
    }

    /// Asked again before each write, since the work between may take minutes.
    fn check(&self) -> Result<()> {
        let target = &self.target;
        target.check_writable()?;
        ensure!(!target.is_being_recorded(), "cannot write {target}: a running recording writes to it");
        self.kind.check(target)
    }

    pub fn path(&self) -> &Path {
        &self.target.given
    }

    /// Whether a file is there now that is not of the given kind.
    pub fn holds_other_than(&self, kind: Kind) -> bool {
        kind.check(&self.target).is_err()
    }

    pub fn draft(&self) -> Result<Draft> {
        Ok(Draft { file: self.target.unnamed()?, name: self.target.to_string() })
    }

    fn replace(&self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        self.check()?;
        self.target.replace(|file| fill(file).and_then(|()| file.sync_all()))
    }

    /// Gives a draft the output's name.
    pub fn commit(&self, mut draft: Draft) -> Result<()> {
        self.replace(|file| draft.file.rewind().and_then(|()| io::copy(&mut draft.file, file)).map(drop))
    }

    pub fn write(&self, contents: impl AsRef<[u8]>) -> Result<()> {
        self.replace(|file| file.write_all(contents.as_ref()))
    }

    /// Removes the file, if one of the claimed kind is there.
    pub fn remove(&self) -> Result<()> {
        if self.target.real.exists() && self.check().is_ok() {
            fs::remove_file(&self.target.real).with_context(|| format!("cannot remove {}", self.target))?;
        }
        Ok(())
    }
}
