//! The recorded frames' pictures, for telling how far another is from them.

use anyhow::Result;
use optimizer::SpillFile;
use replayer::Picture;

/// The near class: a channel may differ by this much, and one pixel in so many by more.
const UNSEEN_DIFFERENCE: u8 = 2;
const PIXELS_PER_DIFFERENCE: usize = 1000;

pub struct Reference(SpillFile);

impl Reference {
    pub fn new() -> Result<Reference> {
        SpillFile::new().map(Reference)
    }

    /// Adds the next frame.
    pub fn push(&mut self, picture: Option<&Picture>) -> Result<()> {
        self.0.push(picture.map_or(&[], |picture| &picture.rgba))
    }

    /// `index` counts from the first frame that was added.
    pub fn is_near(&self, index: usize, picture: &Picture) -> Result<bool> {
        let recorded = self.0.get(index)?;
        let pairs = recorded.as_chunks::<4>().0.iter().zip(picture.rgba.as_chunks::<4>().0);
        let differing =
            pairs.filter(|(a, b)| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > UNSEEN_DIFFERENCE)).count();
        Ok(recorded.len() == picture.rgba.len() && differing * PIXELS_PER_DIFFERENCE <= recorded.len() / 4)
    }
}
