//! The rules by which every command writes files. `docs/files.md` states them for users.
//!
//! A command lists its inputs in an [`Outputs`] and claims each output from it before it does any work. A claim fails if
//! writing there would lose something. Files are then replaced in one step, so none is ever half written.

#![forbid(unsafe_code)]

mod file;
mod folder;
mod kind;
mod recordings;
mod snapshots;
mod target;

pub use file::{Draft, Output};
pub use folder::Folder;
pub use kind::Kind;
pub use recordings::Recordings;
pub use snapshots::Snapshots;

use anyhow::{Context, Result, bail, ensure};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use target::Target;

/// The files that one run of a command reads, and those that it has claimed.
#[derive(Clone)]
pub struct Outputs {
    inputs: Vec<PathBuf>,
    claimed: Vec<PathBuf>,
}

impl Outputs {
    /// Inputs that do not exist are ignored.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Outputs {
        Outputs { inputs: inputs.into_iter().map(|path| path.as_ref().to_owned()).collect(), claimed: Vec::new() }
    }

    /// For a command that reads no file of the user's.
    pub fn without_inputs() -> Outputs {
        Outputs { inputs: Vec::new(), claimed: Vec::new() }
    }

    /// Fails if the target is an input, under any name or link, or is no file that the user lets us write.
    fn check(&self, target: &Target) -> Result<()> {
        let inode = |path: &Path| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
        if let Some(existing) = inode(&target.real)
            && let Some(input) = self.inputs.iter().find(|input| inode(input) == Some(existing))
        {
            bail!("cannot write {target}: it would replace the input {}; choose another name", input.display());
        }
        target.check_writable()
    }

    fn claim(&mut self, path: &Path) -> Result<Target> {
        let target = Target::of(path)?;
        self.check(&target)?;
        ensure!(!self.claimed.contains(&target.real), "cannot write {target} twice; give each output its own name");
        self.claimed.push(target.real.clone());
        Ok(target)
    }

    /// A file that may replace an earlier one of the same kind.
    pub fn file(&mut self, path: &Path, kind: Kind) -> Result<Output> {
        Output::new(self.claim(path)?, kind)
    }

    /// A folder, made if need be, into which `command` may write files of these names.
    pub fn folder(
        &mut self,
        path: &Path,
        command: &str,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Folder> {
        make_folder(path)?;
        let folder = Folder::open(path, command, self.clone())?;
        for name in names {
            self.claim(&path.join(name.as_ref()))?;
            folder.target(name.as_ref())?;
        }
        Ok(folder)
    }

    /// A folder, made if need be, for the pictures of these frames.
    pub fn snapshots(&mut self, path: &Path, frames: std::ops::RangeInclusive<u64>) -> Result<Snapshots> {
        make_folder(path)?;
        Snapshots::open(path, frames, self.clone())
    }

    /// The traces of one recording: one at `path`, and a numbered one for each further process.
    pub fn recordings(&mut self, path: &Path) -> Result<Recordings> {
        Recordings::new(self.claim(path)?, self.clone())
    }
}

fn make_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).with_context(|| format!("cannot make the folder {}", path.display()))?;
    Target::of(&path.join(".glreel"))?.unnamed().map(drop)
}
