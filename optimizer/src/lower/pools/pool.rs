//! One shared buffer, and where each piece lies in it.

use crate::lower::emit::Emitter;
use glapi::{f, gl};
use reel::Value;
use rustc_hash::FxHashMap;

/// Bytes by content: vertices, or the indices of one draw.
#[derive(Default)]
pub struct Pool {
    pub buffer: u32,
    /// The sizes of the two regions, as allocated and as the planned frames need them.
    pub capacity: [usize; 2],
    pub needed: [usize; 2],
    pub lasting: FxHashMap<u64, usize>,
    pub lasting_end: usize,
    pub this_frame: FxHashMap<u64, usize>,
    /// What this frame adds to each region.
    pub pending: [Vec<u8>; 2],
}

pub const PER_FRAME: usize = 0;
pub const LASTING: usize = 1;

impl Pool {
    pub fn offset(&self, id: u64) -> Option<usize> {
        self.lasting.get(&id).or(self.this_frame.get(&id)).copied()
    }

    pub fn place(&mut self, id: u64, repeats: bool, bytes: impl FnOnce(&mut Vec<u8>)) {
        if self.offset(id).is_none() {
            let (places, start) = if repeats {
                (&mut self.lasting, self.capacity[PER_FRAME] + self.lasting_end)
            } else {
                (&mut self.this_frame, 0)
            };
            let pending = &mut self.pending[usize::from(repeats)];
            places.insert(id, start + pending.len());
            bytes(pending);
        }
    }

    /// Returns how many bytes that was.
    pub fn upload(&mut self, emitter: &mut Emitter, region: usize) -> u64 {
        let bytes = std::mem::take(&mut self.pending[region]);
        let length = bytes.len();
        if length > 0 {
            let offset = if region == LASTING { self.capacity[PER_FRAME] + self.lasting_end } else { 0 };
            self.lasting_end += if region == LASTING { length } else { 0 };
            emitter.array_buffer(self.buffer);
            let [target, offset, size] =
                [gl::ARRAY_BUFFER as usize, offset, length].map(|word| Value::Word(word as u64));
            emitter.out.push(f::glBufferSubData, [target, offset, size, Value::Data(bytes.into())]);
        }
        length as u64
    }
}
