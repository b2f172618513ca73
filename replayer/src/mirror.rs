//! A stand-in for the recorded program's memory, in which client arrays keep their distances and strides.
//!
//! How far an array reaches is unknown when its pointer is set. So each gigabyte of the program's address
//! space that it points into gets a window of reserved memory, which runs on past the gigabyte's end.

use crate::arena::Reserve;
use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;
use std::ops::Range;

const GRANULE: u64 = 1 << 30;
/// The longest client array that always fits.
const REACH: u64 = 256 << 20;
const MAX_WINDOWS: usize = 256;

#[derive(Default)]
pub struct Mirror {
    /// Each with the recorded address that it starts at.
    windows: Vec<(u64, Reserve)>,
    /// The draws that have found an array pointing outside the windows, by where their arguments lie.
    pub stale_draws: FxHashSet<*const u64>,
}

impl Mirror {
    /// The live pointer for a recorded one.
    pub fn translate(&mut self, address: u64) -> Result<u64> {
        let base = address / GRANULE * GRANULE;
        let index = self.windows.iter().position(|(start, _)| *start == base).unwrap_or(self.windows.len());
        if index == self.windows.len() {
            ensure!(index < MAX_WINDOWS, "its client arrays are spread over more than {MAX_WINDOWS} GiB");
            self.windows.push((base, Reserve::new((GRANULE + REACH) as usize)?));
        }
        Ok(self.windows[index].1.start as u64 + (address - base))
    }

    /// Where `length` bytes written at a recorded address go: each live place, and which of the bytes.
    pub fn places(&mut self, address: u64, length: usize) -> Result<impl Iterator<Item = (*mut u8, Range<usize>)>> {
        self.translate(address)?;
        Ok(self.windows.iter().filter_map(move |(base, window)| {
            let from = address.max(*base);
            let to = address.saturating_add(length as u64).min(base.saturating_add(window.length as u64));
            (from < to).then(|| {
                (window.start.wrapping_add((from - base) as usize), (from - address) as usize..(to - address) as usize)
            })
        }))
    }

    /// Whether these live addresses lie within one window.
    pub fn contains(&self, bytes: &Range<u64>) -> bool {
        let mut windows = self.windows.iter().map(|(_, window)| (window.start as u64, window.length as u64));
        windows.any(|(start, length)| start <= bytes.start && bytes.end <= start + length)
    }
}
