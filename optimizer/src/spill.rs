//! A record for each frame, kept in a temporary file so that a long range takes no more memory than a short one.

use anyhow::{Context, Result};
use std::fs::File;
use std::os::unix::fs::FileExt;

const NO_ROOM: &str = "cannot keep the frames' data in a temporary file; choose fewer with --frames, or set TMPDIR";

pub struct SpillFile {
    file: File,
    /// Where each record starts in the file, and where the last one ends.
    bounds: Vec<u64>,
}

impl SpillFile {
    pub fn new() -> Result<SpillFile> {
        Ok(SpillFile { file: tempfile::tempfile().context(NO_ROOM)?, bounds: vec![0] })
    }

    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        let (start, packed) = (self.bounds[self.bounds.len() - 1], zstd::bulk::compress(record, 1)?);
        self.file.write_all_at(&packed, start).context(NO_ROOM)?;
        self.bounds.push(start + packed.len() as u64);
        Ok(())
    }

    /// `index` counts from the first record.
    pub fn get(&self, index: usize) -> Result<Vec<u8>> {
        let mut packed = vec![0; (self.bounds[index + 1] - self.bounds[index]) as usize];
        self.file.read_exact_at(&mut packed, self.bounds[index])?;
        Ok(zstd::decode_all(&*packed)?)
    }
}
