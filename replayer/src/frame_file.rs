//! Frames in a temporary trace, where other processes can read them.

use crate::shared_memory::path_of;
use anyhow::{Context, Result};
use reel::{Calls, Header, Writer};
use std::borrow::Borrow;
use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct FrameFile {
    /// No other of this process has the same, whereas paths come back.
    pub id: u64,
    file: File,
}

impl FrameFile {
    /// `rewind` follows the last frame.
    pub fn new(frames: impl Iterator<Item = Result<impl Borrow<Calls>>>, rewind: Option<&Calls>) -> Result<FrameFile> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        const CAUSE: &str =
            "cannot keep the workers' frames in a temporary file; choose fewer with --frames, or set TMPDIR";
        let file = tempfile::tempfile().context(CAUSE)?;
        let mut writer = Writer::new(BufWriter::new(&file), &Header::default()).context(CAUSE)?;
        for frame in frames {
            writer.calls(frame?.borrow()).context(CAUSE)?;
        }
        rewind.map(|calls| writer.calls(calls)).transpose().and_then(|_| writer.finish(None)).context(CAUSE)?;
        Ok(FrameFile { id: MADE.fetch_add(1, Ordering::Relaxed), file })
    }

    pub fn path(&self) -> PathBuf {
        path_of(&self.file)
    }
}
