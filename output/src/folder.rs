//! Output folders, in which a command replaces and removes only what it wrote itself.
//!
//! A CSV or JSON file has no room to say who wrote it. So each command keeps a hidden list in the folder, with a line for
//! each of its files: a hash of the contents, and the name. A file that has been edited since is no longer the command's.

use crate::Outputs;
use crate::target::Target;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::Xxh3;

pub struct Folder {
    path: PathBuf,
    outputs: Outputs,
    list: Target,
    /// The list's lines from earlier runs, and from this one.
    earlier: BTreeSet<String>,
    written: BTreeSet<String>,
}

fn line(name: &str, mut contents: impl Read) -> io::Result<String> {
    let (mut hash, mut buffer) = (Xxh3::new(), vec![0; 1 << 16]);
    while let length @ 1.. = contents.read(&mut buffer)? {
        hash.update(&buffer[..length]);
    }
    Ok(format!("{:016x} {name}", hash.digest()))
}

/// `None` for a name that would lead out of the folder, since the list may have come with it from someone else.
fn name_in(line: &str) -> Option<&str> {
    line.split_once(' ').map(|(_, name)| name).filter(|name| !name.contains('/'))
}

impl Folder {
    pub(crate) fn open(path: &Path, command: &str, outputs: Outputs) -> Result<Folder> {
        let list = Target::of(&path.join(format!(".glreel-{command}")))?;
        ensure!(
            !list.given.is_symlink(),
            "cannot write {list}: it is a link, and glreel keeps its list of files there"
        );
        let text = if list.is_vacant() { Ok(String::new()) } else { fs::read_to_string(&list.real) };
        let earlier = text.with_context(|| format!("cannot read {list}"))?.lines().map(str::to_owned).collect();
        Ok(Folder { path: path.to_owned(), outputs, list, earlier, written: BTreeSet::new() })
    }

    fn line_of(&self, name: &str) -> io::Result<String> {
        line(name, File::open(self.path.join(name))?)
    }

    /// Fails unless the name is free, or has what this command left there.
    pub(crate) fn target(&self, name: &str) -> Result<Target> {
        let target = Target::of(&self.path.join(name))?;
        self.outputs.check(&target)?;
        ensure!(
            target.is_vacant() || self.line_of(name).is_ok_and(|line| self.earlier.contains(&line)),
            "cannot write {target}: it exists, and is not as this command left it; remove it, or choose another folder"
        );
        Ok(target)
    }

    /// Lists a file before it appears, so that an interrupted run leaves none that the next one would refuse to replace.
    fn append(&mut self, line: String) -> Result<()> {
        let list = File::options().create(true).append(true).open(&self.list.real);
        let appended = list.and_then(|mut list| list.write_all(format!("{line}\n").as_bytes()));
        self.written.insert(line);
        appended.with_context(|| format!("cannot write {}", self.list))
    }

    /// Returns the file's path.
    pub fn write(&mut self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let target = self.target(name)?;
        self.append(line(name, contents)?)?;
        target.write(contents).map(|()| target.given)
    }

    /// Lists a file that this run has put into the folder by itself.
    pub(crate) fn adopt(&mut self, name: &str) -> Result<()> {
        self.append(self.line_of(name).with_context(|| format!("cannot read {name}"))?)
    }

    /// Removes what earlier runs wrote and this one has not.
    pub(crate) fn remove_stale(&mut self) -> Result<()> {
        let fresh = BTreeSet::from_iter(self.written.iter().filter_map(|line| name_in(line)));
        for name in self.earlier.iter().filter_map(|line| name_in(line)).filter(|name| !fresh.contains(name)) {
            if let Some(target) =
                self.target(name).ok().filter(|target| !target.is_vacant() && !target.is_being_recorded())
            {
                fs::remove_file(&target.given).with_context(|| format!("cannot remove {target}"))?;
            }
        }
        self.earlier.clear();
        Ok(())
    }

    /// Removes the stale files, and their lines from the list.
    pub fn finish(mut self) -> Result<()> {
        self.remove_stale()?;
        if !self.written.is_empty() {
            self.list.write(String::from_iter(self.written.iter().map(|line| format!("{line}\n"))).as_bytes())?;
        } else if self.list.real.exists() {
            fs::remove_file(&self.list.real).with_context(|| format!("cannot remove {}", self.list))?;
        }
        Ok(())
    }
}
