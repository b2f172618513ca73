//! The latest frames, as a row of small traces in files that have no names. A file of the last frames starts at the latest
//! snapshot before them, and draws the frames in between as a part of its loading.

use super::End;
use super::past::{self, Past};
use super::restore::Snapshot;
use anyhow::Result;
use glapi::f;
use output::Draft;
use reel::event::is_about_its_frame;
use reel::{Calls, Header, Index, Reel, Thumbnail, Value, Writer};
use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;
use trim::Running;

/// A place where a file can start, and the calls from there to the next.
#[derive(Clone)]
struct Stretch {
    /// How many frames had ended, and when the last one did.
    frame: u64,
    nanoseconds: u64,
    /// `None` at the program's own start.
    snapshot: Option<Arc<Snapshot>>,
    files: Vec<Arc<Draft>>,
}

pub struct Queue {
    /// How many frames a file has.
    length: u64,
    /// Oldest first, and never empty.
    stretches: VecDeque<Stretch>,
    /// Of the last file of the last stretch.
    pub writer: Writer<File>,
    thumbnails: VecDeque<Thumbnail>,
}

/// All that goes into one file.
pub struct Excerpt {
    stretches: Vec<Stretch>,
    thumbnails: Vec<Thumbnail>,
    /// It has the first frame.
    pub header: Header,
    /// How many frames the program had ended.
    frames: u64,
    /// Why it may not be exact.
    reasons: Vec<String>,
    /// At the exit, it also gets the calls after the last frame.
    end: End,
}

fn writer(file: &Draft) -> Result<Writer<File>> {
    file.fill(|file| Writer::new(file.try_clone()?, &Header::default()))
}

impl Queue {
    pub fn new(length: u64, frame: u64, nanoseconds: u64, snapshot: Option<Snapshot>, file: Draft) -> Result<Queue> {
        let (writer, files) = (writer(&file)?, vec![Arc::new(file)]);
        let first = Stretch { frame, nanoseconds, snapshot: snapshot.map(Arc::new), files };
        Ok(Queue { length, stretches: [first].into(), writer, thumbnails: VecDeque::new() })
    }

    /// The frame at which a file would start now.
    pub fn start(&self) -> u64 {
        self.stretches[0].frame
    }

    pub fn thumbnail(&mut self, thumbnail: Thumbnail) {
        self.thumbnails.push_back(thumbnail);
    }

    /// Finishes the file that is being written, and goes on in another.
    fn turn_to(&mut self, file: Draft) -> Result<Arc<Draft>> {
        std::mem::replace(&mut self.writer, writer(&file)?).finish(None)?;
        Ok(Arc::new(file))
    }

    pub fn add_start(&mut self, frame: u64, nanoseconds: u64, snapshot: Snapshot, file: Draft) -> Result<()> {
        let files = vec![self.turn_to(file)?];
        self.stretches.push_back(Stretch { frame, nanoseconds, snapshot: Some(Arc::new(snapshot)), files });
        Ok(())
    }

    /// Hands on what no file needs any more, now that so many frames have ended.
    pub fn shorten(&mut self, frames: u64, past: &Past) {
        let first = frames.saturating_sub(self.length);
        while self.stretches.get(1).is_some_and(|second| second.frame <= first) {
            self.stretches
                .pop_front()
                .into_iter()
                .flat_map(|oldest| oldest.files)
                .for_each(|file| past.follow_file(file));
            self.thumbnails.retain(|thumbnail| thumbnail.frame >= first);
        }
    }

    /// The last of `frames` frames. The queue goes on in `file`.
    pub fn excerpt(
        &mut self,
        frames: u64,
        header: &Header,
        reasons: Vec<String>,
        end: End,
        file: Draft,
    ) -> Result<Excerpt> {
        let next = self.turn_to(file)?;
        let first_frame = frames.saturating_sub(self.length).max(self.start());
        let is_kept = |thumbnail: &&Thumbnail| (first_frame..frames).contains(&thumbnail.frame);
        let excerpt = Excerpt {
            stretches: self.stretches.iter().cloned().collect(),
            thumbnails: self.thumbnails.iter().filter(is_kept).cloned().collect(),
            header: Header { first_frame, ..header.clone() },
            frames,
            reasons,
            end,
        };
        self.stretches.back_mut().expect("there is always one").files.push(next);
        Ok(excerpt)
    }
}

impl Excerpt {
    /// `running` has followed all before its first stretch.
    pub fn write(self, running: &mut Running, file: &File) -> Result<Index> {
        let Stretch { mut frame, nanoseconds: mut zero, ref snapshot, .. } = self.stretches[0];
        let (first, mut writer) = (self.header.first_frame, Writer::new(file, &self.header)?);
        let is_marked = matches!(self.end, End::Mark);
        for reason in &self.reasons {
            writer.call(f::reelInexact, &[Value::Data(reason.as_bytes())])?;
        }
        let loading =
            |writer: &mut Writer<&File>, starts: bool| writer.call(f::reelLoading, &[Value::Word(starts.into())]);
        match snapshot {
            Some(snapshot) => writer.calls(&past::setup(running, snapshot)?)?,
            None if first > 0 => loading(&mut writer, true)?,
            None => {}
        }
        if frame == first && first > 0 {
            loading(&mut writer, false)?;
        }
        for file in self.stretches.iter().flat_map(|stretch| &stretch.files) {
            for calls in Reel::open(&file.path())?.frames_from(0) {
                let calls = calls?;
                let swap = calls.is_frame().then(|| calls.get(calls.len() - 1).words);
                let others = calls.range(0..calls.len() - usize::from(swap.is_some()));
                if frame < first {
                    writer.calls(&Calls::from_iter(others.filter(|call| !is_about_its_frame(call.func))))?;
                } else if frame < self.frames || !is_marked {
                    writer.calls(&Calls::from_iter(others))?;
                }
                let Some(&[surface, nanoseconds]) = swap else { continue };
                frame += 1;
                if frame == first {
                    zero = nanoseconds;
                    // Or the GPU would draw the frames before in the time of the first.
                    writer.call(f::glFinish, &[])?;
                    loading(&mut writer, false)?;
                } else if frame > first {
                    if frame == self.frames && is_marked {
                        writer.call(f::reelMark, &[])?;
                    }
                    writer.call(f::reelSwap, &[surface, nanoseconds.saturating_sub(zero)].map(Value::Word))?;
                }
            }
        }
        for thumbnail in self.thumbnails {
            writer.thumbnail(&Thumbnail { frame: thumbnail.frame - first, ..thumbnail })?;
        }
        writer.finish(if let End::Exit(ending) = self.end { ending } else { None })
    }
}
