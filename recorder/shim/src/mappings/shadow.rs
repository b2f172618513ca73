//! Our copy of one buffer, which the program writes to in place of the driver's mapping.

use super::faults::Stamp;
use super::pages::{PAGE, Pages, WriteWatch};
use super::ranges::Ranges;
use crate::context::{self, Current};
use crate::page_faults;
use crate::sampler::Place;
use crate::stream::Value;
use glapi::{f, gl};
use std::ops::Range;

/// Changes are looked for in blocks of this size, within pages that differ.
const BLOCK: usize = 64;
/// An ordinary mapping under this size is passed on whole.
const LARGE: usize = 64 << 10;
/// A draw compares up to so many bytes that were written earlier, since protecting them would cost their next write a fault.
const MOST_UNPROTECTED: usize = 16 * PAGE;
/// Comparing so many bytes takes about as long as protecting them and a fault. Once that was in vain, they are protected.
const MOST_IN_VAIN: usize = 64 * PAGE;

pub struct Mapping {
    /// The driver's. It is only ever written to.
    pub address: u64,
    pub range: Range<usize>,
    pub access: u32,
}

impl Mapping {
    pub fn is_persistent(&self) -> bool {
        self.access & gl::MAP_PERSISTENT_BIT != 0
    }

    /// Whether the program says what it has written.
    pub fn is_explicit(&self) -> bool {
        self.access & gl::MAP_FLUSH_EXPLICIT_BIT != 0 && self.access & gl::MAP_COHERENT_BIT == 0
    }

    /// Whether we have to find that out.
    fn is_searched(&self) -> bool {
        !self.is_explicit() && (self.is_persistent() || self.range.len() >= LARGE)
    }
}

pub struct Shadow {
    pub buffer: u32,
    memory: Pages,
    /// What was last passed on, where `is_passed`. There the driver's buffer and a replay's are known to hold the same.
    /// Elsewhere they may hold anything, so a write that changes nothing in `memory` still counts.
    passed: Pages,
    is_passed: Ranges,
    pub mapping: Option<Mapping>,
    /// Whether the buffer may have contents that `memory` lacks.
    pub is_stale: bool,
    /// Whether GL may have written into the persistent mapping since that was last refreshed.
    pub is_shared: bool,
    watch: Option<WriteWatch>,
    /// What the last scan left unprotected, and the stamp from before that scan.
    unprotected: Vec<Range<usize>>,
    scanned: Option<Stamp>,
    /// The bytes of unchanged pages that were compared since pages were last protected.
    in_vain: usize,
}

/// Where two ranges of bytes differ. With `is_exact` no equal byte is included, and otherwise whole blocks are.
fn differences(new: &[u8], old: &[u8], is_exact: bool) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    let differing = |range: Range<usize>, size: usize| {
        let piece = move |start: usize| start..range.end.min(start + size);
        (range.start..range.end).step_by(size).map(piece).filter(|piece| new[piece.clone()] != old[piece.clone()])
    };
    let blocks = differing(0..new.len(), PAGE).flat_map(|page| differing(page, BLOCK));
    for piece in blocks.flat_map(|block| differing(block, if is_exact { 1 } else { BLOCK })) {
        match runs.last_mut() {
            Some(last) if last.end == piece.start => last.end = piece.end,
            _ => runs.push(piece),
        }
    }
    runs
}

fn total(ranges: &[Range<usize>]) -> usize {
    ranges.iter().map(Range::len).sum()
}

impl Shadow {
    pub fn new(buffer: u32, length: usize) -> Option<Shadow> {
        Some(Shadow {
            buffer,
            memory: Pages::new(length)?,
            passed: Pages::new(length)?,
            is_passed: Ranges::default(),
            mapping: None,
            is_stale: true,
            is_shared: false,
            watch: None,
            unprotected: Vec::new(),
            scanned: None,
            in_vain: 0,
        })
    }

    pub fn length(&self) -> usize {
        self.memory.length
    }

    /// What the program has in place of the driver's pointer.
    pub fn pointer(&self) -> Option<u64> {
        self.mapping.as_ref().map(|mapping| (self.memory.address() + mapping.range.start) as u64)
    }

    /// After the contents of a range have become undefined, or have been replaced in some other way.
    pub fn forget(&mut self, range: Range<usize>) {
        self.is_passed.remove(range);
    }

    /// Has `fill` put the buffer's own contents into a range that is not mapped.
    pub fn load(&mut self, range: Range<usize>, fill: impl FnOnce(&mut [u8])) {
        self.forget(range.clone());
        fill(&mut self.memory.bytes_mut()[range]);
    }

    /// Follows a call that has put `bytes` into the buffer, and into the trace.
    pub fn upload(&mut self, start: usize, bytes: &[u8]) {
        let range = start..start + bytes.len();
        self.load(range.clone(), |memory| memory.copy_from_slice(bytes));
        if self.mapping.is_some() {
            self.passed.bytes_mut()[range.clone()].copy_from_slice(bytes);
            self.is_passed.insert(range);
        }
    }

    pub fn open(&mut self, mapping: Mapping, watch: impl FnOnce() -> Option<WriteWatch>) {
        if mapping.is_searched() {
            self.watch = self.watch.or_else(|| watch().inspect(|watch| watch.follow(&self.memory)));
            // So far only we have written.
            (self.scanned, self.unprotected) = (None, Vec::new());
            self.watch = self.watch.filter(|watch| watch.written(&self.memory, mapping.range.clone(), true).is_some());
        }
        (self.mapping, self.is_shared) = (Some(mapping), false);
    }

    /// Gives a range of the mapping to the driver and to the trace.
    pub fn pass_on(&mut self, current: &Current, range: Range<usize>) {
        let Some(mapping) = &self.mapping else { return };
        let bytes = if mapping.is_searched() || mapping.is_persistent() {
            // Both get a copy, since another thread may still be writing.
            self.passed.bytes_mut()[range.clone()].copy_from_slice(&self.memory.bytes()[range.clone()]);
            self.is_passed.insert(range.clone());
            &self.passed.bytes()[range.clone()]
        } else {
            self.is_passed.remove(range.clone());
            &self.memory.bytes()[range.clone()]
        };
        let to = (mapping.address as *mut u8).wrapping_add(range.start - mapping.range.start);
        // SAFETY: the range lies in the driver's mapping, which is forgotten before the driver removes it.
        context::in_driver(Place::Recorder, || unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) });
        let [buffer, offset] = [self.buffer.into(), range.start as u64].map(Value::Word);
        current.record(f::reelBufferWrite, &[buffer, offset, Value::of(bytes)]);
    }

    /// The parts of `range` that the program may have written to since it was last asked.
    fn written(&mut self, current: &Current, range: Range<usize>, stamp: impl FnOnce() -> Stamp) -> Vec<Range<usize>> {
        let Some(watch) = self.watch else { return vec![range] };
        // With no new fault, no further page was written, and a scan takes time for each page that is mapped.
        let (now, is_wasteful) = (stamp(), self.in_vain > MOST_IN_VAIN);
        if self.scanned.replace(now) == Some(now) && !is_wasteful {
            return self.unprotected.clone();
        }
        let known = total(&std::mem::take(&mut self.unprotected));
        let mut written = watch.written(&self.memory, range.clone(), is_wasteful);
        match &written {
            _ if is_wasteful => self.in_vain = 0,
            Some(few) if total(few) <= MOST_UNPROTECTED => self.unprotected.clone_from(few),
            _ => (written, self.in_vain) = (watch.written(&self.memory, range.clone(), true), 0),
        }
        let Some(written) = written else {
            self.watch = None;
            return vec![range];
        };
        let pages = total(&written).saturating_sub(known).div_ceil(PAGE) as u64;
        if pages == 0 && !is_wasteful && self.mapping.as_ref().is_some_and(Mapping::is_persistent) {
            current.draw_faults.suspect_draws();
        }
        page_faults::excuse(pages);
        context::excuse(pages * watch.ticks_a_fault);
        written
    }

    /// Passes on what the program has written without saying so.
    pub fn pass_on_writes(&mut self, current: &Current, stamp: impl FnOnce() -> Stamp) {
        let Some(mapping) = self.mapping.as_ref().filter(|mapping| !mapping.is_explicit()) else { return };
        if !mapping.is_searched() {
            return self.pass_on(current, mapping.range.clone());
        }
        for written in self.written(current, mapping.range.clone(), stamp) {
            for (piece, is_passed) in self.is_passed.divide(written) {
                let [new, old] = [&self.memory, &self.passed].map(|pages| &pages.bytes()[piece.clone()]);
                if is_passed {
                    let changes = differences(new, old, self.is_shared);
                    if !self.unprotected.is_empty() {
                        self.in_vain += piece.len().saturating_sub(changes.len() * PAGE);
                    }
                    changes
                        .into_iter()
                        .for_each(|run| self.pass_on(current, piece.start + run.start..piece.start + run.end));
                } else {
                    self.pass_on(current, piece);
                }
            }
        }
    }

    /// Before GL writes to the buffer. From then on, passing on a whole page of a persistent mapping could undo that.
    pub fn share(&mut self, current: &Current) {
        self.is_stale = true;
        if let Some(mapping) = self.mapping.as_ref().filter(|mapping| mapping.is_persistent() && !self.is_shared) {
            let pieces = self.is_passed.divide(mapping.range.clone()).into_iter();
            pieces.filter(|(_, is_passed)| !is_passed).for_each(|(piece, _)| self.pass_on(current, piece));
            self.is_shared = true;
        }
    }

    /// Takes over what GL has written into a persistent mapping, which `contents` now holds from `start` on. The program
    /// may read it, and a write that undoes it has to count as a change.
    pub fn refresh(&mut self, start: usize, contents: &[u8]) {
        for run in differences(contents, &self.passed.bytes()[start..][..contents.len()], true) {
            for pages in [&mut self.passed, &mut self.memory] {
                pages.bytes_mut()[start..][run.clone()].copy_from_slice(&contents[run.clone()]);
            }
        }
    }
}
