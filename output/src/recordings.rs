//! The traces of one recording: `game.reel`, and `game.2.reel` and so on for further processes.
//!
//! Unlike other outputs they have names while they are written, so that they are there even if the launcher is killed. Each
//! takes the first name that is free, and holds a lock that keeps other commands off it. They get their final names at the
//! end, and only then is an earlier recording replaced.

use crate::target::Target;
use crate::{Draft, Folder, Kind, Outputs};
use anyhow::{Context, Result};
use rustix::fs::{FlockOperation, flock};
use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub struct Recordings {
    /// A link is followed, so that all files lie beside the one that it leads to.
    wanted: PathBuf,
    target: Target,
    outputs: Outputs,
    /// The file that had the wanted name at the start, unless another recording was still writing it.
    earlier: Option<Version>,
    locks: BTreeMap<PathBuf, File>,
    /// The first of the files that were added whole.
    first_added: Option<PathBuf>,
}

/// Tells a file from one that takes its name later, and perhaps its inode too.
type Version = (u64, u64, i64, i64);

fn version(metadata: Metadata) -> Version {
    (metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// `game.reel` with text added after `game`.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(suffix);
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

/// `game.2.reel`, `game.3.reel` and so on, if the separator is a dot.
fn numbered(path: &Path, separator: char) -> impl Iterator<Item = PathBuf> {
    (2u64..).map(move |number| with_suffix(path, &format!("{separator}{number}")))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// Creates the first of the names that is free. `None` if none is.
fn create_first(names: impl IntoIterator<Item = PathBuf>) -> Result<Option<(PathBuf, File)>> {
    for path in names {
        match File::create_new(&path) {
            Ok(file) => {
                // Where a file system has no locks, a recording still replaces only the file that it found at its start.
                _ = flock(&file, FlockOperation::LockExclusive);
                return Ok(Some((path, file)));
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error).with_context(|| format!("cannot create {}", path.display())),
        }
    }
    Ok(None)
}

fn rename(path: &mut PathBuf, to: PathBuf) -> Result<()> {
    fs::rename(&path, &to).with_context(|| format!("cannot rename {} to {}", path.display(), to.display()))?;
    *path = to;
    Ok(())
}

/// Renames a file to the first of the names that is free, unless its own comes before that. Says whether it did.
fn move_to_first(path: &mut PathBuf, names: impl IntoIterator<Item = PathBuf>) -> Result<bool> {
    // Creating the name first keeps another recording from taking it in between.
    match create_first(names.into_iter().take_while(|name| name != path))? {
        Some((name, _lock)) => rename(path, name).map(|()| true),
        None => Ok(false),
    }
}

impl Recordings {
    pub(crate) fn new(target: Target, outputs: Outputs) -> Result<Recordings> {
        Kind::Trace.check(&target)?;
        target.unnamed()?;
        let wanted = if target.given.is_symlink() { target.real.clone() } else { target.given.clone() };
        let earlier = wanted.metadata().ok().filter(|_| !target.is_being_recorded()).map(version);
        let recordings = Recordings { wanted, target, outputs, earlier, locks: BTreeMap::new(), first_added: None };
        recordings.siblings(&recordings.wanted)?;
        Ok(recordings)
    }

    pub fn wanted(&self) -> &Path {
        &self.wanted
    }

    /// The list of the numbered files that belong to `main`.
    fn siblings(&self, main: &Path) -> Result<Folder> {
        Folder::open(self.target.folder(), &format!("record-{}", file_name(main)), self.outputs.clone())
    }

    /// A file for one more process.
    pub fn create(&mut self) -> Result<(PathBuf, File)> {
        let names = std::iter::once(self.wanted.clone()).chain(numbered(&self.wanted, '.'));
        let (path, file) = create_first(names)?.expect("the names never end");
        self.target.pass_on_mode(&file);
        self.locks.insert(path.clone(), file.try_clone()?);
        Ok((path, file))
    }

    pub fn draft(&self) -> Result<Draft> {
        Draft::beside(&self.target)
    }

    /// Gives a finished trace its final name at once: the wanted one to the first, and a number to each after it. A
    /// recording uses either this, or `create` and `settle`.
    pub fn add(&mut self, draft: Draft) -> Result<PathBuf> {
        let main = self.first_added.as_ref().unwrap_or(&self.wanted);
        let names = self.first_added.is_none().then(|| main.clone()).into_iter().chain(numbered(main, '.'));
        let (mut path, _lock) = create_first(names)?.expect("the names never end");
        let placed = Target::of(&path).and_then(|target| target.replace_with(&draft.file));
        placed.inspect_err(|_| _ = fs::remove_file(&path))?;
        self.target.pass_on_mode(&draft.file);
        match &self.first_added {
            Some(main) => self.siblings(main)?.adopt(&file_name(&path))?,
            None => {
                self.settle(&mut path, true, &mut [])?;
                self.first_added = Some(path.clone());
            }
        }
        Ok(path)
    }

    /// Whether the file that `create` made still has its name.
    pub fn is_in_place(&self, path: &Path) -> bool {
        let inode = |metadata: std::io::Result<Metadata>| metadata.ok().map(|metadata| metadata.ino());
        self.locks.get(path).is_some_and(|file| inode(file.metadata()) == inode(path.metadata()))
    }

    /// Removes a file that `create` made. An empty recording is no loss, so it is no error if that fails.
    pub fn discard(&mut self, path: &Path) {
        if self.is_in_place(path) {
            _ = fs::remove_file(path);
        }
        self.locks.remove(path);
    }

    /// Renames `path` over the file that was there at the start, if that is still there. Says whether it did.
    fn replace_earlier(&self, path: &mut PathBuf) -> Result<bool> {
        let Ok(file) = File::open(&self.wanted) else { return Ok(false) };
        // Of two recordings that end together, one gets the lock, and the other then finds the file changed.
        let is_taken = flock(&file, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK);
        let is_unchanged = self.wanted.metadata().is_ok_and(|now| Some(version(now)) == self.earlier);
        if is_taken || !is_unchanged || self.target.check_writable().is_err() {
            return Ok(false);
        }
        rename(path, self.wanted.clone()).map(|()| true)
    }

    /// Gives the files their final names. `main` gets the wanted one, unless another recording has taken that, or unless
    /// it would replace an earlier one without being finished itself. Then it becomes `game-2.reel`.
    pub fn settle(&mut self, main: &mut PathBuf, is_finished: bool, others: &mut [&mut PathBuf]) -> Result<()> {
        if let Some(other) = others.iter_mut().find(|other| ***other == self.wanted) {
            move_to_first(other, numbered(&self.wanted, '.'))?;
        }
        let has_wanted_name = *main == self.wanted
            || move_to_first(main, [self.wanted.clone()])?
            || (is_finished || self.target.is_vacant()) && self.replace_earlier(main)?;
        if !has_wanted_name {
            move_to_first(main, numbered(&self.wanted, '-'))?;
        }
        let mut siblings = self.siblings(main)?;
        siblings.remove_stale()?;
        for other in others {
            move_to_first(other, numbered(main, '.'))?;
            siblings.adopt(&file_name(other))?;
        }
        self.locks.clear();
        siblings.finish()
    }

    /// The files that are named like numbered traces of `main`, whoever wrote them.
    pub fn numbered_beside(&self, main: &Path) -> Vec<PathBuf> {
        let stem = format!("{}.", main.file_stem().unwrap_or_default().display());
        let path_of = |name: &str| {
            let number: u64 = name.strip_prefix(&stem)?.split('.').next()?.parse().ok()?;
            Some(with_suffix(main, &format!(".{number}"))).filter(|path| file_name(path) == name)
        };
        let entries = fs::read_dir(self.target.folder()).into_iter().flatten().flatten();
        entries.filter_map(|entry| path_of(entry.file_name().to_str()?)).collect()
    }
}
