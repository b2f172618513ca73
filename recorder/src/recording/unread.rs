//! Keeps the bytes that GL does not read out of the client memory in a trace.
//!
//! The shim copies whole ranges, and says which elements of them the draw reads. The other bytes become zeros, with one
//! exception. Draws that each read a part of one static array would then undo each other's bytes, and a replay would
//! copy the array again for each. So a draw that reads nothing new gets the bytes that earlier draws read there.

use super::OVERWRITTEN;
use anyhow::{Context, Result};
use glapi::vertices::{self, Elements, IndexList};
use std::collections::HashMap;
use std::ops::Range;

const PAGE: usize = 16 << 10;
/// Beyond 128 MiB, all is forgotten. That costs a replay some copying, and changes no picture.
const MOST_PAGES: usize = 8 << 10;
/// Memory that the program has rewritten usually differs within this many bytes.
const STEP: usize = 512;

#[derive(Default)]
pub struct Eraser {
    /// What the draw reads, by address.
    elements: Vec<Elements>,
    /// The runs of elements that its indices name, and which of them belong to each list.
    runs: Vec<Range<u64>>,
    lists: Vec<Range<usize>>,
    history: History,
    /// These three are kept only to save allocating them.
    is_named: Vec<bool>,
    mask: Vec<u8>,
    out: Vec<u8>,
}

/// The bytes that draws have read, by address, and 0 where none has.
#[derive(Default)]
struct History(HashMap<u64, Box<[u8]>>);

/// How the bytes that a draw reads relate to the history.
#[derive(PartialEq)]
enum Novelty {
    Known,
    /// Some are read for the first time.
    Added,
    Rewritten,
}

/// Cuts `length` bytes at `start` into pages: each one's number, the bytes within it, and the same among the whole.
fn pages(start: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let address = start.wrapping_add(done as u64);
        let offset = address as usize % PAGE;
        let size = (PAGE - offset).min(length - done);
        done += size;
        (size > 0).then_some((address / PAGE as u64, offset..offset + size, done - size..done))
    })
}

impl History {
    fn page(&mut self, number: u64) -> &mut [u8] {
        if self.0.len() > MOST_PAGES {
            self.0.clear();
        }
        self.0.entry(number).or_insert_with(|| vec![0; PAGE].into())
    }

    fn write(&mut self, start: u64, bytes: &[u8]) {
        pages(start, bytes.len()).for_each(|(page, to, from)| self.page(page)[to].copy_from_slice(&bytes[from]));
    }

    fn add(&mut self, start: u64, bytes: &[u8]) {
        for (page, to, from) in pages(start, bytes.len()) {
            self.page(page)[to].iter_mut().zip(&bytes[from]).for_each(|(old, new)| *old |= new);
        }
    }

    /// Appends the bytes to `out`, for as long as they are [`Novelty::Known`].
    fn compare(&mut self, start: u64, bytes: &[u8], mask: &[u8], out: &mut Vec<u8>) -> Novelty {
        let mut novelty = Novelty::Known;
        for (page, within, part) in pages(start, bytes.len()) {
            let old = &self.page(page)[within];
            for ((old, new), mask) in
                old.chunks(STEP).zip(bytes[part.clone()].chunks(STEP)).zip(mask[part].chunks(STEP))
            {
                let (mut differs, mut conflicts) = (0, 0);
                for ((old, new), mask) in old.iter().zip(new).zip(mask) {
                    let difference = (old ^ new) & mask;
                    differs |= difference;
                    conflicts |= difference.min(*old);
                }
                if conflicts != 0 {
                    return Novelty::Rewritten;
                }
                if differs != 0 {
                    novelty = Novelty::Added;
                }
            }
            if novelty == Novelty::Known {
                out.extend_from_slice(old);
            }
        }
        novelty
    }
}

/// Appends the runs of elements that the indices name, counted from the lowest.
fn name_runs<const N: usize>(list: IndexList, indices: &[u8], is_named: &mut Vec<bool>, runs: &mut Vec<Range<u64>>) {
    let places = indices.as_chunks::<N>().0.iter().map(|index| {
        let mut wide = [0; 4];
        wide[..N].copy_from_slice(index);
        u32::from_le_bytes(wide).wrapping_sub(list.lowest) as usize
    });
    let restart = list.restart.map(|index| index.wrapping_sub(list.lowest) as usize);
    let count = list.highest.wrapping_sub(list.lowest) as usize + 1;
    // A few indices can be billions apart.
    if count / 64 > indices.len() {
        let named = places.filter(|&place| Some(place) != restart);
        return runs.extend(named.map(|place| place as u64..place as u64 + 1));
    }
    is_named.clear();
    is_named.resize(count, false);
    for place in places {
        if let Some(named) = is_named.get_mut(place) {
            *named = true;
        }
    }
    if let Some(named) = restart.and_then(|place| is_named.get_mut(place)) {
        *named = false;
    }
    let mut start = 0;
    for run in is_named.chunk_by(|a, b| a == b) {
        let end = start + run.len() as u64;
        if run[0] {
            runs.push(start..end);
        }
        start = end;
    }
}

/// Sets the first `N` of each `stride` bytes. A size that is known here saves a call for each element.
fn mark_each<const N: usize>(mask: &mut [u8], stride: usize) {
    mask.chunks_mut(stride).for_each(|element| match element.first_chunk_mut() {
        Some(whole) => *whole = [0xff; N],
        None => element.fill(0xff),
    });
}

/// Sets the bytes of a run of the elements in a mask that starts at address `base`.
fn mark(mask: &mut [u8], base: u64, elements: &Elements, run: &Range<u64>) {
    let start = (elements.start - base).saturating_add(run.start.saturating_mul(elements.stride));
    let bytes = Elements { start, count: run.end - run.start, ..*elements }.bytes();
    let end = (bytes.end as usize).min(mask.len());
    let Some(mask) = mask.get_mut(bytes.start as usize..end) else { return };
    match (elements.element_bytes as usize, elements.stride as usize) {
        (size, stride) if stride <= size => mask.fill(0xff),
        (4, stride) => mark_each::<4>(mask, stride),
        (8, stride) => mark_each::<8>(mask, stride),
        (12, stride) => mark_each::<12>(mask, stride),
        (size, stride) => {
            mask.chunks_mut(stride).for_each(|element| element.iter_mut().take(size).for_each(|byte| *byte = 0xff))
        }
    }
}

impl Eraser {
    /// Takes the description of what the next draw reads, and its indices.
    pub fn describe(&mut self, description: &[u8], mut indices: &[u8]) -> Result<()> {
        let (lists, elements) = vertices::decode(description).context(OVERWRITTEN)?;
        self.elements.clear();
        self.elements.extend(elements);
        self.elements.sort_unstable_by_key(|elements| elements.start);
        self.runs.clear();
        self.lists.clear();
        for list in lists {
            let own = indices.split_off(..list.count.saturating_mul(list.index_bytes) as usize).context(OVERWRITTEN)?;
            let name = match list.index_bytes {
                1 => name_runs::<1>,
                2 => name_runs::<2>,
                _ => name_runs::<4>,
            };
            let first = self.runs.len();
            name(list, own, &mut self.is_named, &mut self.runs);
            self.lists.push(first..self.runs.len());
        }
        Ok(())
    }

    /// Takes note of memory of which a draw reads every byte.
    pub fn note_whole(&mut self, start: u64, bytes: &[u8]) {
        self.history.write(start, bytes);
    }

    /// What to store for memory that the described draw reads a part of.
    pub fn erase<'a>(&'a mut self, start: u64, bytes: &'a [u8]) -> &'a [u8] {
        let Eraser { elements, runs, lists, history, mask, out, .. } = self;
        let end = start.saturating_add(bytes.len() as u64);
        let [first, last] = [start, end].map(|address| elements.partition_point(|each| each.start < address));
        mask.clear();
        for each in &elements[first..last] {
            let all = 0..each.count;
            let named = each.list.and_then(|list| lists.get(list)).map(|list| &runs[list.clone()]);
            let named = named.unwrap_or(std::slice::from_ref(&all));
            if each.stride <= each.element_bytes && each.bytes() == (start..end) && named.first() == Some(&all) {
                history.write(start, bytes);
                return bytes;
            }
            mask.resize(bytes.len(), 0);
            named.iter().for_each(|run| mark(mask, start, each, run));
        }
        mask.resize(bytes.len(), 0);
        out.clear();
        let novelty = history.compare(start, bytes, mask, out);
        if novelty != Novelty::Known {
            out.clear();
            out.extend(bytes.iter().zip(&*mask).map(|(byte, mask)| byte & mask));
        }
        match novelty {
            Novelty::Known => {}
            Novelty::Added => history.add(start, out),
            Novelty::Rewritten => history.write(start, out),
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seven bytes here straddle two pages.
    const START: u64 = 5 * PAGE as u64 - 3;

    /// What is stored for a draw of one-byte elements that are two bytes apart.
    fn stored(eraser: &mut Eraser, indices: &[u8], memory: [u8; 7]) -> Vec<u8> {
        let list =
            IndexList { index_bytes: 1, count: indices.len() as u64, lowest: 10, highest: 13, restart: Some(12) };
        let elements = Elements { start: START, stride: 2, element_bytes: 1, count: 4, list: Some(0) };
        let mut description = Vec::new();
        vertices::encode(&[list], [elements].into_iter(), &mut description);
        eraser.describe(&description, indices).unwrap();
        eraser.erase(START, &memory).to_vec()
    }

    #[test]
    fn draws_that_share_a_static_array_come_to_store_the_same_bytes() {
        let (mut eraser, memory) = (Eraser::default(), [1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(stored(&mut eraser, &[13, 11, 10], memory), [1, 0, 3, 0, 0, 0, 7]);
        assert_eq!(stored(&mut eraser, &[10, 12, 13], memory), [1, 0, 3, 0, 0, 0, 7]);
    }

    #[test]
    fn rewritten_memory_is_stored_without_its_past() {
        let mut eraser = Eraser::default();
        eraser.note_whole(START, &[9; 7]);
        assert_eq!(stored(&mut eraser, &[10, 13], [1, 2, 3, 4, 5, 6, 7]), [1, 0, 0, 0, 0, 0, 7]);
    }

    #[test]
    fn an_unread_byte_never_shows_whatever_was_read_there_before() {
        let mut eraser = Eraser::default();
        eraser.note_whole(START, &[1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(stored(&mut eraser, &[10, 13], [1, 8, 8, 8, 8, 8, 7]), [1, 2, 3, 4, 5, 6, 7]);
    }
}
