//! Which processes get a file, and which of them gets the name that the user gave.

use crate::Options;
use anyhow::{Result, anyhow};
use glapi::{Effect, Func, f};
use output::{Draft, Recordings};
use reel::Index;
use std::cell::RefCell;
use std::fs::File;
use std::path::PathBuf;

pub struct Recorded {
    pub path: PathBuf,
    pub program: String,
    /// How many frames the program had drawn before the file's first.
    pub first_frame: u64,
    /// The index of the finished file, or why writing stopped and how many frames are in the file.
    pub result: Result<Index, (anyhow::Error, u64)>,
    /// A file that was written in one go, until it gets its name.
    pub(crate) draft: Option<Draft>,
}

impl Recorded {
    fn rank(&self) -> (u64, u64) {
        match &self.result {
            Ok(index) if index.frames() == 0 => (0, 0),
            Ok(index) => (self.first_frame + index.frames(), index.calls.iter().map(|&calls| u64::from(calls)).sum()),
            Err((_, frames)) => (*frames, 0),
        }
    }

    /// Whether the process ended no frame, or made a context only to ask what the driver offers, as engines' helper
    /// processes do. What a process without frames did is stored as one frame.
    fn is_empty(&self) -> bool {
        let makes_nothing = |func: Func| {
            matches!(func.effect, Effect::Query | Effect::Set { .. } | Effect::Select)
                || matches!(func, f::glFlush | f::glFinish)
        };
        self.result.as_ref().is_ok_and(|index| match index.frames() {
            0 => true,
            1 if self.first_frame == 0 => index.gl_functions().all(|(func, _)| makes_nothing(func)),
            _ => false,
        })
    }
}

pub enum Outputs {
    Named(Box<RefCell<Recordings>>),
    /// An import's one file, which its caller has made and will name. The first process takes it.
    Draft(PathBuf, RefCell<Option<File>>),
}

impl Outputs {
    /// Fails now, and not after the user has played, if the file cannot be written.
    pub fn new(Options { command, output, imported, .. }: &Options) -> Result<Outputs> {
        if *imported {
            return Ok(Outputs::Draft(output.clone(), Some(File::options().write(true).open(output)?).into()));
        }
        // Any argument may name a file that the program reads.
        let program = command.first().and_then(|program| which::which(program).ok());
        let inputs = command.iter().skip(1).map(PathBuf::from).chain(program);
        Ok(Outputs::Named(Box::new(output::Outputs::new(inputs).recordings(output)?.into())))
    }

    /// The file for one more process.
    pub fn create(&self) -> (PathBuf, Result<File>) {
        match self {
            Outputs::Draft(path, file) => (path.clone(), file.take().ok_or(anyhow!("a second process used OpenGL"))),
            Outputs::Named(recordings) => {
                let created = recordings.borrow_mut().create();
                match created {
                    Ok((path, file)) => (path, Ok(file)),
                    Err(cause) => (PathBuf::new(), Err(cause)),
                }
            }
        }
    }

    /// A file without a name, beside those that get one.
    pub fn draft(&self) -> Result<Draft> {
        match self {
            Outputs::Draft(..) => Draft::temporary(),
            Outputs::Named(recordings) => recordings.borrow().draft(),
        }
    }

    /// Gives a file that was written in one go its final name.
    pub fn name(&self, recorded: &mut Recorded) {
        let Outputs::Named(recordings) = self else { return };
        let mut recordings = recordings.borrow_mut();
        recorded.path = recordings.wanted().to_owned();
        match recorded.draft.take().map(|draft| recordings.add(draft)) {
            Some(Ok(path)) => recorded.path = path,
            Some(Err(cause)) => recorded.result = Err((cause, 0)),
            None => {}
        }
    }

    /// Removes a file that has no frames. Returns the recording unless there is nothing to say about it.
    pub fn keep(&self, mut recorded: Recorded) -> Option<Recorded> {
        if let (Outputs::Named(recordings), None) = (self, &recorded.draft) {
            let mut recordings = recordings.borrow_mut();
            if recorded.rank().0 > 0 && !recorded.is_empty() && !recordings.is_in_place(&recorded.path) {
                recorded.result = Err((anyhow!("it was removed or renamed while it was being recorded"), 0));
            }
            if recorded.is_empty() || recorded.rank().0 == 0 {
                recordings.discard(&recorded.path);
                recorded.path = recordings.wanted().to_owned();
            }
        }
        Some(recorded).filter(|recorded| !recorded.is_empty())
    }

    /// Gives the wanted name to the longest recording, which is the game and not a tool that its script ran, and puts that
    /// one first. Returns the files beside it that are numbered like the others, and are not from this run.
    pub fn settle(&self, all: &mut [Recorded]) -> Result<Vec<PathBuf>> {
        all.sort_by_key(|recorded| std::cmp::Reverse(recorded.rank()));
        if all.iter().any(|recorded| recorded.draft.is_some()) {
            all.iter_mut().for_each(|recorded| self.name(recorded));
            return Ok(Vec::new());
        }
        let mut with_frames = all.iter_mut().filter(|recorded| recorded.rank().0 > 0);
        let (Outputs::Named(recordings), Some(longest)) = (self, with_frames.next()) else { return Ok(Vec::new()) };
        let mut others = Vec::from_iter(with_frames.map(|recorded| &mut recorded.path));
        recordings.borrow_mut().settle(&mut longest.path, longest.result.is_ok(), &mut others)?;
        let mut strangers = recordings.borrow().numbered_beside(&longest.path);
        strangers.retain(|path| others.iter().all(|other| *other != path));
        Ok(strangers)
    }
}
