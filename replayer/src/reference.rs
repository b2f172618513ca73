//! The recorded frames' pictures, for telling how far another is from them. They are kept in a temporary file.

use crate::execute::Picture;
use anyhow::{Context, Result};
use std::fs::File;
use std::os::unix::fs::FileExt;

/// The near class: a channel may differ by this much, and one pixel in so many by more.
const UNSEEN_DIFFERENCE: u8 = 2;
const PIXELS_PER_DIFFERENCE: usize = 1000;

pub struct Reference {
    file: File,
    /// Where each frame's picture ends in the file.
    ends: Vec<u64>,
}

impl Reference {
    pub fn new() -> Result<Reference> {
        Ok(Reference {
            file: tempfile::tempfile().context("cannot make a temporary file for the pictures")?,
            ends: vec![0],
        })
    }

    /// Adds the next frame.
    pub fn push(&mut self, picture: Option<&Picture>) -> Result<()> {
        let (start, packed) =
            (self.ends[self.ends.len() - 1], zstd::bulk::compress(picture.map_or(&[], |picture| &picture.rgba), 1)?);
        self.file
            .write_all_at(&packed, start)
            .context("cannot keep the pictures in a temporary file; choose fewer with --frames, or set TMPDIR")?;
        self.ends.push(start + packed.len() as u64);
        Ok(())
    }

    /// `index` counts from the first frame that was added.
    pub fn is_near(&self, index: usize, picture: &Picture) -> Result<bool> {
        let mut packed = vec![0; (self.ends[index + 1] - self.ends[index]) as usize];
        self.file.read_exact_at(&mut packed, self.ends[index])?;
        let recorded = zstd::decode_all(&*packed)?;
        let pairs = recorded.as_chunks::<4>().0.iter().zip(picture.rgba.as_chunks::<4>().0);
        let differing =
            pairs.filter(|(a, b)| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > UNSEEN_DIFFERENCE)).count();
        Ok(recorded.len() == picture.rgba.len() && differing * PIXELS_PER_DIFFERENCE <= recorded.len() / 4)
    }
}
