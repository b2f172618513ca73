//! Copies the client arrays that a draw reads, at the addresses where the program has them.

use crate::context::Current;
use crate::stream::Value;
use crate::sys::{PAGE, readable_prefix};
use glapi::{Func, Slot, f};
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
        let reads = unsafe { self.live.client_reads(func, words, readable) };
        let mut ranges: Vec<Range<u64>> = (reads.into_iter())
            .map(|read| {
                let certainly_live = read.slot == Some(Slot::VERTEX) || self.client.fresh.contains(&read.pointer);
                read.bytes.start..self.client.readable_end(&read.bytes, certainly_live)
            })
            .filter(|range| !range.is_empty())
            .collect();
        if !self.in_primitive {
            self.client.fresh.clear();
        }
        // Interleaved arrays overlap, and are stored as one.
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        for range in ranges {
            // SAFETY: the pages are readable.
            let bytes =
                unsafe { std::slice::from_raw_parts(range.start as *const u8, (range.end - range.start) as usize) };
            self.record(f::reelClientMemory, &[Value::Word(range.start), Value::of(bytes)]);
        }
    }
}
