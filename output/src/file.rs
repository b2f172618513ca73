//! Single files, which appear whole or not at all.

use crate::Kind;
use crate::target::{Target, path_of};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

/// A file that a command has claimed.
pub struct Output {
    target: Target,
    kind: Kind,
}

/// Contents that have no name yet, so nothing is left behind however the command ends.
pub struct Draft {
    pub(crate) file: File,
    /// What errors call it.
    name: String,
}

impl Draft {
    /// One that is never committed, in the folder for temporary files.
    pub fn temporary() -> Result<Draft> {
        let name = format!("a temporary file in {}", std::env::temp_dir().display());
        Ok(Draft { file: tempfile::tempfile().with_context(|| format!("cannot write {name}"))?, name })
    }

    /// One on the target's file system.
    pub(crate) fn beside(target: &Target) -> Result<Draft> {
        Ok(Draft { file: target.unnamed()?, name: target.to_string() })
    }

    /// Where this process can open what has been written so far.
    pub fn path(&self) -> PathBuf {
        path_of(&self.file)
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
        Draft::beside(&self.target)
    }

    /// Gives a draft the output's name.
    pub fn commit(&self, draft: Draft) -> Result<()> {
        draft.fill(|file| Ok(file.sync_all()?))?;
        self.check()?;
        self.target.replace_with(&draft.file)
    }

    pub fn write(&self, contents: impl AsRef<[u8]>) -> Result<()> {
        let draft = self.draft()?;
        draft.fill(|mut file| Ok(file.write_all(contents.as_ref())?))?;
        self.commit(draft)
    }

    /// Removes the file, if one of the claimed kind is there.
    pub fn remove(&self) -> Result<()> {
        if self.target.real.exists() && self.check().is_ok() {
            fs::remove_file(&self.target.real).with_context(|| format!("cannot remove {}", self.target))?;
        }
        Ok(())
    }
}
