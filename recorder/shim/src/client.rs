//! Copies the client arrays that a draw reads, at the addresses where the program has them.
//!
//! Whole ranges are copied, which is quick. If the draw reads only a part of them, a record that describes that part
//! comes first, and the launcher erases the rest. Both kinds travel as `reelClientMemory`:
//!
//! | first value | second value |
//! |---|---|
//! | data: what the draw reads, from [`vertices::encode`] | its indices |
//! | an address: the start of a range that the last such record describes | the range |
//! | a word: the start of a range that is read whole | the range |

use crate::context::Current;
use crate::stream::{self, Value};
use crate::sys::{PAGE, readable_prefix};
use driver::ClientRead;
use glapi::{Func, Slot, f, vertices};
use std::ops::Range;

/// Programs leave arrays enabled that no shader reads and that point to freed memory, so pages are tried
/// before they are copied. That takes a system call, which the rest of this saves.
#[derive(Default)]
pub struct ClientMemory {
    /// Whether the program has ever given a pointer to its own memory.
    pub in_use: bool,
    /// The pointers that it has given since the last draw.
    fresh: Vec<u64>,
    /// Pages that were readable earlier in this frame.
    tried: Vec<Range<u64>>,
    /// Kept only to save allocating it.
    description: Vec<u8>,
}

impl ClientMemory {
    pub fn pointed_at(&mut self, address: u64) {
        self.in_use = true;
        if self.fresh.len() < Slot::COUNT {
            self.fresh.push(address);
        }
    }

    pub fn forget_pages(&mut self) {
        self.tried.clear();
    }

    /// The end of the part of `bytes` that can be read.
    fn readable_end(&mut self, bytes: &Range<u64>, certainly_live: bool) -> u64 {
        let was_tried = || self.tried.iter().any(|pages| pages.start <= bytes.start && bytes.end <= pages.end);
        if certainly_live && was_tried() {
            return bytes.end;
        }
        let end = bytes.start + readable_prefix(bytes.start, (bytes.end - bytes.start).min(1 << 30));
        if certainly_live && end == bytes.end {
            self.tried.truncate(31);
            self.tried.insert(0, bytes.start / PAGE * PAGE..end.next_multiple_of(PAGE));
        }
        end
    }
}

impl Current {
    /// # Safety
    /// `words` are the arguments of a draw, or a `glArrayElement`, whose own pointers can be read.
    pub unsafe fn record_client_memory(&mut self, func: Func, words: &[u64]) {
        if self.client.in_use && !self.in_primitive {
            self.live.survey_arrays();
        }
        let readable =
            |bytes: &Range<u64>| readable_prefix(bytes.start, bytes.end - bytes.start) == bytes.end - bytes.start;
        // SAFETY: the caller's.
        let all = unsafe { self.live.client_reads(func, words, readable) };
        let mut ranges: Vec<Range<u64>> = (all.reads.iter())
            .map(|read| {
                let certainly_live = read.slot == Some(Slot::VERTEX) || self.client.fresh.contains(&read.pointer);
                read.elements.start..self.client.readable_end(&read.elements.bytes(), certainly_live)
            })
            .filter(|range| !range.is_empty())
            .collect();
        if !self.in_primitive {
            self.client.fresh.clear();
        }
        if ranges.is_empty() {
            return;
        }
        // Interleaved arrays overlap, and are stored as one.
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });

        let inputs = self.live.inputs(func).possible;
        let is_read = |read: &&ClientRead| read.slot.is_none_or(|slot| inputs & slot.bit() != 0);
        let is_whole = all.reads.iter().all(|read| is_read(&read) && read.elements.is_dense());
        let mut records = Vec::with_capacity(1 + ranges.len());
        if !is_whole {
            let description = &mut self.client.description;
            description.clear();
            vertices::encode(&all.lists, all.reads.iter().filter(is_read).map(|read| read.elements), description);
            records.push([Value::of(description), Value::of(&all.indices)]);
        }
        records.extend(ranges.iter().map(|range| {
            // SAFETY: the pages are readable.
            let bytes =
                unsafe { std::slice::from_raw_parts(range.start as *const u8, (range.end - range.start) as usize) };
            [if is_whole { Value::Word(range.start) } else { Value::Address(range.start) }, Value::of(bytes)]
        }));
        stream::together(
            self.binding,
            &Vec::from_iter(records.iter().map(|values| (f::reelClientMemory, &values[..]))),
        );
    }
}
