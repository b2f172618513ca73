//! A small picture of a frame, as the program showed it.

use anyhow::{Context, Result, ensure};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Thumbnail {
    pub frame: u64,
    /// The width and height of the frame itself.
    pub full_size: [u32; 2],
    pub size: [u32; 2],
    /// Bottom row first.
    pub rgb: Vec<u8>,
}

impl Thumbnail {
    pub fn from_bytes(bytes: &[u8]) -> Result<Thumbnail> {
        let (head, rgb) = bytes.split_first_chunk::<24>().context("a thumbnail ends inside its header")?;
        let [low, high, full_width, full_height, width, height] =
            std::array::from_fn(|at| u32::from_le_bytes(head.as_chunks().0[at]));
        ensure!(
            rgb.len() as u128 == 3 * u128::from(width) * u128::from(height),
            "a thumbnail of {width}x{height} pixels has {} bytes",
            rgb.len()
        );
        let frame = u64::from(high) << 32 | u64::from(low);
        Ok(Thumbnail { frame, full_size: [full_width, full_height], size: [width, height], rgb: rgb.to_vec() })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let sides = [self.full_size, self.size].concat().into_iter().flat_map(u32::to_le_bytes);
        self.frame.to_le_bytes().into_iter().chain(sides).chain(self.rgb.iter().copied()).collect()
    }
}
