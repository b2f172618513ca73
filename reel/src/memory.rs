//! Memory as a trace has written it: client arrays by address, or a buffer by offset.

use bytes::Bytes;
use std::collections::BTreeMap;
use std::ops::Range;

/// Pieces that never overlap, by where they start. They share the trace's blobs.
#[derive(Clone, Default)]
pub struct Memory(BTreeMap<u64, Bytes>);

fn end(start: u64, bytes: &[u8]) -> u64 {
    start.saturating_add(bytes.len() as u64)
}

impl Memory {
    /// The pieces that overlap `range`, last first.
    fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = (u64, &Bytes)> {
        let before_end = self.0.range(..range.end).rev().map(|(&start, bytes)| (start, bytes));
        before_end.take_while(move |(start, bytes)| end(*start, bytes) > range.start)
    }

    pub fn write(&mut self, start: u64, bytes: Bytes) {
        let range = start..end(start, &bytes);
        if range.is_empty() {
            return;
        }
        let covered: Vec<_> = self.overlapping(range.clone()).map(|(start, bytes)| (start, bytes.clone())).collect();
        for (old_start, old) in covered {
            self.0.remove(&old_start);
            if old_start < range.start {
                self.0.insert(old_start, old.slice(..(range.start - old_start) as usize));
            }
            if end(old_start, &old) > range.end {
                self.0.insert(range.end, old.slice((range.end - old_start) as usize..));
            }
        }
        self.0.insert(start, bytes);
    }

    /// The bytes of `range`, if all of them have been written.
    pub fn read(&self, range: Range<u64>) -> Option<Bytes> {
        let (mut parts, mut missing_end) = (Vec::new(), range.end);
        for (start, bytes) in self.overlapping(range.clone()) {
            let from = start.max(range.start);
            if end(start, bytes) < missing_end {
                return None;
            }
            parts.push(bytes.slice((from - start) as usize..(missing_end - start) as usize));
            missing_end = from;
        }
        parts.reverse();
        (missing_end <= range.start).then(|| if parts.len() == 1 { parts.remove(0) } else { parts.concat().into() })
    }

    /// What has been written of `range`, each piece with its start, the last first.
    pub fn pieces(&self, range: Range<u64>) -> impl Iterator<Item = (u64, Bytes)> {
        self.overlapping(range.clone()).map(move |(start, bytes)| {
            let (from, to) = (start.max(range.start), end(start, bytes).min(range.end));
            (from, bytes.slice((from - start) as usize..(to - start) as usize))
        })
    }

    /// Whether writing `bytes` at `start` would change nothing.
    pub fn holds(&self, start: u64, bytes: &[u8]) -> bool {
        self.read(start..end(start, bytes)).is_some_and(|held| held.as_ptr() == bytes.as_ptr() || held == bytes)
    }

    pub fn bytes(&self) -> usize {
        self.0.values().map(Bytes::len).sum()
    }
}
