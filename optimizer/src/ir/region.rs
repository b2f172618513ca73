//! Parts of uniform buffers as state. The setting of a region is the upload that filled it.

use super::state::{Block, Needs, Setting};
use glapi::state::Key;
use glapi::{f, gl};
use reel::{Call, Calls, Value};
use std::ops::Range;

pub fn key(buffer: u32, start: u64) -> Key {
    Key::new(f::glBufferSubData, buffer, start as u32)
}

/// Whether an upload makes the buffer anew.
pub fn replaces_all(upload: Call) -> bool {
    matches!(upload.func.canonical, f::glBufferData | f::glNamedBufferData)
}

fn data_slot(upload: Call) -> usize {
    if replaces_all(upload) { 2 } else { 3 }
}

/// The bytes of its buffer that an upload fills.
pub fn span(upload: Call) -> Range<u64> {
    let start = if replaces_all(upload) { 0 } else { upload.words[1] };
    start..start.saturating_add(upload.bytes(data_slot(upload)).len() as u64)
}

/// Bytes that a draw reads through a binding point, as they lie in one region.
pub struct Bound<'a> {
    pub key: Key,
    upload: &'a Setting,
    within: Range<usize>,
}

impl<'a> Bound<'a> {
    pub fn find(settings: &Block, regions: &'a Block, binding: u32, bytes: Range<u64>) -> Option<Bound<'a>> {
        let bind = settings.get(Key::new(f::glBindBufferBase, gl::UNIFORM_BUFFER, binding))?.call();
        let base = bind.func.position("offset").map_or(0, |slot| bind.words[slot]);
        let (start, end) = (base.checked_add(bytes.start)?, base.checked_add(bytes.end)?);
        regions.iter().filter(|(key, _)| key.which[0] == bind.u32(2)).find_map(|(key, upload)| {
            let filled = span(upload.call());
            let within = || (start - filled.start) as usize..(end - filled.start) as usize;
            (filled.start <= start && end <= filled.end).then(|| Bound { key, upload, within: within() })
        })
    }

    pub fn bytes(&self) -> &'a [u8] {
        let call = self.upload.call();
        &call.bytes(data_slot(call))[self.within.clone()]
    }

    /// These bytes and the rest of the region.
    pub fn onwards(&self) -> &'a [u8] {
        let call = self.upload.call();
        &call.bytes(data_slot(call))[self.within.start..]
    }

    /// The region's upload, with these bytes changed.
    pub fn changed(&self, change: impl FnOnce(&mut [u8])) -> (Calls, Needs) {
        let (call, mut changed) = (self.upload.call(), Calls::default());
        let mut data = call.bytes(data_slot(call)).to_vec();
        change(&mut data[self.within.clone()]);
        let mut values: Vec<_> = call.values().collect();
        values[data_slot(call)] = Value::Data(data.into());
        changed.push(call.func, values);
        (changed, self.upload.needs.clone())
    }
}
