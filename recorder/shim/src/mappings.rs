//! Records what the program writes into mapped buffers.
//!
//! The program gets the driver's own pointer. An ordinary mapping is copied when it is flushed or unmapped, or
//! compared with what it held when it was mapped if it is large and the trace has those contents. A persistent one is
//! compared with a copy before each call that could read it; catching the writes would take a SIGSEGV handler, which
//! games have their own of, and would make `read(2)` into the mapping fail.

use crate::context::Current;
use crate::stream::{SpinLock, Value};
use glapi::{Func, Scalar, f, gl};
use std::ops::Range;

/// Changes are found in blocks of this size, within pages that differ.
const BLOCK: usize = 64;
const PAGE: usize = 4096;
/// An ordinary mapping under this size is always stored whole.
const LARGE: usize = 64 << 10;
const INVALIDATES: u32 = gl::MAP_INVALIDATE_BUFFER_BIT | gl::MAP_INVALIDATE_RANGE_BIT;

struct Mapping {
    buffer: u32,
    address: u64,
    offset: u64,
    length: usize,
    access: u32,
    /// What the trace has so far of a mapping that is compared.
    copy: Option<Vec<u8>>,
}

/// A range of a buffer whose every byte is in the trace. Elsewhere, a replay's buffer may hold something else than the
/// program's did, so a write that changed nothing here still counts.
struct Known {
    buffer: u32,
    bytes: Range<u64>,
    /// Kept for the next comparison, since fresh memory costs page faults.
    spare: Vec<u8>,
}

/// The writable mappings of a share group.
pub struct Mappings {
    open: SpinLock<Vec<Mapping>>,
    known: SpinLock<Vec<Known>>,
}

impl Default for Mappings {
    fn default() -> Self {
        Mappings { open: SpinLock::new(Vec::new()), known: SpinLock::new(Vec::new()) }
    }
}

impl Mappings {
    fn forget_contents(&self, buffer: u32) {
        self.known.with(|known| known.retain(|known| known.buffer != buffer));
    }

    /// A copy of an ordinary mapping that has just been made, if the trace has all of its bytes.
    fn copy_if_known(&self, mapping: &Mapping) -> Option<Vec<u8>> {
        let mut copy = self.known.with(|known| {
            let known = known.iter_mut().find(|known| known.buffer == mapping.buffer)?;
            let covers = known.bytes.start <= mapping.offset && mapping.range().end <= known.bytes.end;
            covers.then(|| std::mem::take(&mut known.spare))
        })?;
        copy.clear();
        copy.extend_from_slice(mapping.bytes());
        Some(copy)
    }

    /// After a large ordinary mapping has been recorded.
    fn learn(&self, mapping: &mut Mapping) {
        self.known.with(|known| {
            match (known.iter_mut().find(|known| known.buffer == mapping.buffer), mapping.copy.take()) {
                (Some(known), Some(copy)) => known.spare = copy,
                (Some(known), None) => known.bytes = mapping.range(),
                (None, _) => known.push(Known { buffer: mapping.buffer, bytes: mapping.range(), spare: Vec::new() }),
            }
        });
    }
}

impl Mapping {
    fn bytes(&self) -> &[u8] {
        // SAFETY: a mapping is forgotten before the driver removes it.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.length) }
    }

    fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.length as u64
    }

    /// Whether the program may have written only a small part of it, and says nothing of which.
    fn is_large_and_ordinary(&self) -> bool {
        self.length >= LARGE && self.access & (gl::MAP_PERSISTENT_BIT | gl::MAP_FLUSH_EXPLICIT_BIT | INVALIDATES) == 0
    }

    /// Whether writes count without being announced.
    fn is_watched(&self) -> bool {
        self.access & gl::MAP_PERSISTENT_BIT != 0
            && (self.access & gl::MAP_FLUSH_EXPLICIT_BIT == 0 || self.access & gl::MAP_COHERENT_BIT != 0)
    }

    fn record(&self, current: &Current, start: usize, bytes: &[u8]) {
        let place = [self.buffer.into(), self.offset + start as u64].map(Value::Word);
        let [buffer, offset] = place;
        current.record(f::reelBufferWrite, &[buffer, offset, Value::of(bytes)]);
    }

    fn record_changes(&mut self, current: &Current) {
        let now = self.bytes();
        let mut changes: Vec<Range<usize>> = Vec::new();
        match &self.copy {
            // The replay's buffer may start with other contents, so the first time everything counts.
            None => changes.push(0..now.len()),
            Some(copy) => {
                let pages = now.chunks(PAGE).zip(copy.chunks(PAGE)).enumerate().filter(|(_, (new, old))| new != old);
                for (page, (new, old)) in pages {
                    for (block, (new, _)) in
                        new.chunks(BLOCK).zip(old.chunks(BLOCK)).enumerate().filter(|(_, (a, b))| a != b)
                    {
                        let start = page * PAGE + block * BLOCK;
                        match changes.last_mut() {
                            Some(last) if last.end == start => last.end += new.len(),
                            _ => changes.push(start..start + new.len()),
                        }
                    }
                }
            }
        }
        let mut copy = self.copy.take().unwrap_or_else(|| vec![0; self.length]);
        for range in changes {
            // Recorded from the copy, since another thread may still be writing.
            copy[range.clone()].copy_from_slice(&self.bytes()[range.clone()]);
            self.record(current, range.start, &copy[range]);
        }
        self.copy = Some(copy);
    }
}

impl Current {
    fn buffer_parameter(&self, buffer: u32, pname: u32) -> u32 {
        self.live.with_buffer(buffer, |target| self.live.buffer_parameter(target, pname))
    }

    /// After one of the four ways to map a buffer. Returns the arguments of a `reelMapped`, if it is for writing.
    pub fn mapped(&self, func: Func, words: &[u64]) -> Option<[u64; 3]> {
        let address = words[words.len() - 1];
        let buffer = self.live.buffer_of(func, words).filter(|_| address != 0)?;
        let (offset, length, access) = match *words {
            [_, offset, length, access, _] => (offset, length, access as u32),
            _ if words[1] as u32 == gl::READ_ONLY => return None,
            _ => (0, self.buffer_parameter(buffer, gl::BUFFER_SIZE).into(), gl::MAP_WRITE_BIT),
        };
        (access & gl::MAP_WRITE_BIT != 0).then(|| {
            let mut mapping = Mapping { buffer, address, offset, length: length as usize, access, copy: None };
            if access & (INVALIDATES | gl::MAP_FLUSH_EXPLICIT_BIT) != 0 {
                self.mappings.forget_contents(buffer);
            } else if mapping.is_large_and_ordinary() {
                mapping.copy = self.mappings.copy_if_known(&mapping);
            }
            self.mappings.open.with(|mappings| {
                mappings.retain(|mapping| mapping.buffer != buffer);
                mappings.push(mapping);
            });
            [buffer.into(), offset, length]
        })
    }

    /// Before a call that flushes `range` of a mapping or, with `None`, unmaps it.
    pub fn before_flush(&self, func: Func, words: &[u64], range: Option<Range<usize>>) {
        let buffer = self.live.buffer_of(func, words);
        self.mappings.open.with(|mappings| {
            let Some(index) = mappings.iter().position(|mapping| Some(mapping.buffer) == buffer) else { return };
            let mapping = &mut mappings[index];
            // `glBufferData` unmaps without our knowing.
            if self.buffer_parameter(mapping.buffer, gl::BUFFER_MAPPED) == 0 {
                mappings.remove(index);
                return;
            }
            match (range.clone(), mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT != 0) {
                _ if mapping.is_watched() => mapping.record_changes(self),
                (Some(range), true) => {
                    _ = mapping.bytes().get(range.clone()).map(|bytes| mapping.record(self, range.start, bytes))
                }
                (None, false) if mapping.copy.is_some() => mapping.record_changes(self),
                (None, false) => mapping.record(self, 0, mapping.bytes()),
                _ => {}
            }
            if range.is_none() {
                if mapping.is_large_and_ordinary() {
                    self.mappings.learn(mapping);
                }
                mappings.remove(index);
            }
        });
    }

    /// Before a call that may leave a buffer's contents undefined.
    pub fn before_discarding_contents(&self, func: Func, words: &[u64]) {
        if self.mappings.known.with(|known| !known.is_empty())
            && let Some(buffer) = self.live.buffer_of(func, words)
        {
            self.mappings.forget_contents(buffer);
        }
    }

    pub fn before_deleting_buffers(&self, names: &[u8]) {
        Scalar::U32.elements(names).for_each(|name| self.mappings.forget_contents(name as u32));
        let is_deleted = |mapping: &Mapping| Scalar::U32.elements(names).any(|name| name == mapping.buffer.into());
        self.mappings.open.with(|mappings| mappings.retain(|mapping| !is_deleted(mapping)));
    }

    /// Before a call that could read a persistently mapped buffer.
    pub fn record_persistent_writes(&self) {
        self.mappings.open.with(|mappings| {
            mappings.iter_mut().filter(|mapping| mapping.is_watched()).for_each(|mapping| mapping.record_changes(self));
        });
    }
}
