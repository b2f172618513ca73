//! The recorded frames' pictures, for telling how far another is from them.

use anyhow::Result;
use optimizer::SpillFile;
use replayer::Picture;

/// The near class: a channel may differ by this much, and one pixel in so many by more.
const UNSEEN_DIFFERENCE: u8 = 2;
const PIXELS_PER_DIFFERENCE: usize = 1000;

pub struct Reference {
    pictures: SpillFile,
    count: usize,
}

impl Reference {
    pub fn new() -> Result<Reference> {
        Ok(Reference { pictures: SpillFile::new()?, count: 0 })
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// Adds the next frame.
    pub fn push(&mut self, picture: Option<&Picture>) -> Result<()> {
        self.count += 1;
        self.pictures.push(picture.map_or(&[], |picture| &picture.rgba))
    }

    /// How many pixels differ visibly from those of a frame, and of how many. `index` counts from the first frame that
    /// was added. `None` if the sizes differ.
    fn differing(&self, index: usize, picture: &Picture) -> Result<Option<[usize; 2]>> {
        let recorded = self.pictures.get(index)?;
        let pairs = recorded.as_chunks::<4>().0.iter().zip(picture.rgba.as_chunks::<4>().0);
        let differing =
            pairs.filter(|(a, b)| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > UNSEEN_DIFFERENCE)).count();
        Ok((recorded.len() == picture.rgba.len()).then_some([differing, recorded.len() / 4]))
    }

    pub fn is_near(&self, index: usize, picture: &Picture) -> Result<bool> {
        Ok(self.differing(index, picture)?.is_some_and(|[differing, all]| differing * PIXELS_PER_DIFFERENCE <= all))
    }

    pub fn differs_only_faintly(&self, index: usize, picture: &Picture) -> Result<bool> {
        Ok(self.differing(index, picture)?.is_some_and(|[differing, _]| differing == 0))
    }
}
