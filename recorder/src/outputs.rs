//! Which file each process's recording ends up in.
//!
//! A recording is written under its final name where that is free, so it is there even if the launcher is
//! killed. An existing file is replaced only at the end, and only by a recording with frames in it.

use anyhow::{Context, Result, ensure};
use reel::Index;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub struct Recorded {
    pub path: PathBuf,
    pub program: String,
    /// The index of the finished file, or why writing stopped and how many frames are in the file.
    pub result: Result<Index, (anyhow::Error, u64)>,
}

impl Recorded {
    fn rank(&self) -> (u64, u64) {
        match &self.result {
            Ok(index) => (index.frames(), index.calls.iter().map(|&calls| u64::from(calls)).sum()),
            Err((_, frames)) => (*frames, 0),
        }
    }
}

pub struct Outputs {
    wanted: PathBuf,
    /// Whether a file from before has the wanted name.
    occupied: bool,
}

impl Outputs {
    /// Fails now, and not after the user has played, if the file cannot be written.
    pub fn new(wanted: &Path) -> Result<Outputs> {
        let name = wanted.display();
        let occupied = wanted.exists();
        ensure!(!occupied || wanted.is_file(), "cannot write {name}: it is not a file; name one, such as game.reel");
        let folder = wanted.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let probe = tempfile::tempfile_in(folder).map_err(|error| std::io::Error::from(error.kind()));
        probe.with_context(|| format!("cannot write {name} into the folder {}", folder.display()))?;
        Ok(Outputs { wanted: wanted.to_owned(), occupied })
    }

    /// `game.reel`, `game.2.reel`, `game.3.reel`, and so on.
    fn names(&self) -> impl Iterator<Item = PathBuf> {
        let extension =
            self.wanted.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
        let numbered = (2..).map(move |number| self.wanted.with_extension(format!("{number}{extension}")));
        std::iter::once(self.wanted.clone()).chain(numbered)
    }

    fn free_name(&self) -> PathBuf {
        self.names().find(|path| path.symlink_metadata().is_err()).expect("the names never end")
    }

    pub fn create(&self) -> (PathBuf, Result<File>) {
        let path = self.free_name();
        let file = File::create_new(&path).with_context(|| format!("cannot create {}", path.display()));
        (path, file)
    }

    /// Gives the wanted name to the longest recording, which is the game and not a tool that its script ran.
    /// Returns the recordings that were kept, that one first.
    pub fn settle(&self, mut all: Vec<Recorded>) -> Result<Vec<Recorded>> {
        for empty in all.extract_if(.., |recorded| recorded.result.as_ref().is_ok_and(|index| index.frames() == 0)) {
            fs::remove_file(&empty.path)?;
        }
        all.sort_by_key(|recorded| std::cmp::Reverse(recorded.rank()));
        let Some((best, others)) = all.split_first_mut() else { return Ok(all) };
        if best.path != self.wanted && best.path.exists() && (best.result.is_ok() || !self.occupied) {
            let displaced = others.iter_mut().find(|other| other.path == self.wanted);
            let aside = self.free_name();
            if displaced.is_some() {
                fs::rename(&self.wanted, &aside)?;
            }
            fs::rename(&best.path, &self.wanted).with_context(|| format!("cannot rename {}", best.path.display()))?;
            let vacated = std::mem::replace(&mut best.path, self.wanted.clone());
            if let Some(displaced) = displaced {
                fs::rename(&aside, &vacated)?;
                displaced.path = vacated;
            }
        }
        Ok(all)
    }
}
