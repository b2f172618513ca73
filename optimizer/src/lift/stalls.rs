//! Finds the calls that wait for the GPU, and what the program could do in their place.

use super::Lifter;
use super::storage::mapping_access;
use crate::ir::effects::{Remedy, Stall};
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use glapi::pixels::{Layout, Store};
use glapi::state::Key;
use glapi::{Class, Effect, Operand, f, gl};
use glstate::Object;
use glstate::digest::digest;
use reel::{Bytes, Call, Calls, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// A buffer is filled afresh if that takes no more uploads than this, and no more bytes than twice the new ones and these.
const MOST_PIECES: usize = 8;
const SPARE_BYTES: usize = 4096;
const MOST_PIXEL_BYTES: u64 = 1 << 28;

/// A buffer that was mapped while in use, with no call since but the writes to it.
struct Mapping {
    call: usize,
    buffer: Rc<Object>,
    writes: Vec<(u64, Bytes)>,
}

#[derive(Default)]
pub struct Stalls {
    frame: u64,
    /// Those of this frame.
    fences: FxHashSet<u64>,
    ended_queries: FxHashSet<u32>,
    /// By target.
    open_queries: FxHashMap<u32, u32>,
    /// The last call, if it asked whether a query's result is there.
    poll: Option<u64>,
    mapping: Option<Mapping>,
    /// Whether the program has ever taken on itself to keep out of the GPU's way.
    maps_unsynchronized: bool,
}

fn poll(call: Call) -> Option<u64> {
    (call.func.effect == Effect::ReadBack && call.named_u32("pname") == Some(gl::QUERY_RESULT_AVAILABLE))
        .then(|| digest(call.words[0]))
}

impl Lifter {
    /// Takes any call, after [`Lifter::stall`].
    pub(super) fn follow_stalls(&mut self, call: Call) {
        let stalls = &mut self.stalls;
        if std::mem::replace(&mut stalls.frame, self.model.now.frame) != self.model.now.frame
            || call.func == f::reelSwap
        {
            (stalls.fences, stalls.ended_queries) = Default::default();
        }
        stalls.poll = poll(call);
        let access = mapping_access(call);
        stalls.maps_unsynchronized |=
            access.is_some_and(|bits| bits & (gl::MAP_UNSYNCHRONIZED_BIT | gl::MAP_PERSISTENT_BIT) != 0);
        match (call.func.canonical, &mut stalls.mapping) {
            (f::reelBufferWrite, Some(mapping)) if call.u32(0) == mapping.buffer.id.name => {
                return mapping.writes.extend(call.data(2).map(|data| (call.words[1], data.clone())));
            }
            (f::reelMapped | f::glFlushMappedBufferRange, _) => return,
            (f::glFenceSync, _) => _ = stalls.fences.insert(call.words[2]),
            (f::glBeginQuery, _) => _ = stalls.open_queries.insert(call.u32(0), call.u32(1)),
            (f::glEndQuery, _) => stalls.ended_queries.extend(stalls.open_queries.remove(&call.u32(0))),
            (f::glQueryCounter, _) => _ = stalls.ended_queries.insert(call.u32(0)),
            _ => {}
        }
        let waits = access.is_some_and(|bits| bits & !gl::MAP_FLUSH_EXPLICIT_BIT == gl::MAP_WRITE_BIT) && !self.muted;
        let buffer = call.func.work.configures.filter(|_| waits).and_then(|operand| self.busy_buffer(call, operand));
        self.stalls.mapping = buffer.map(|buffer| Mapping { call: self.origin, buffer, writes: Vec::new() });
    }

    /// The operand's buffer, if a draw of this frame or the last, which may still be in flight, reads it.
    fn busy_buffer(&mut self, call: Call, operand: Operand) -> Option<Rc<Object>> {
        let buffer = self.model.operand(call, operand).filter(|object| object.id.class == Class::Buffer)?;
        self.records.of(&buffer).used_in.is_some_and(|frame| frame + 1 >= self.model.now.frame).then_some(buffer)
    }

    /// Whether nothing but the program's own pace depends on its waiting for the GPU.
    fn may_skip_wait(&mut self) -> Result<(), Reason> {
        if self.stalls.maps_unsynchronized {
            Err("waits that may guard a buffer which is mapped unsynchronized")
        } else if self.contexts.sharing_mut().next().is_some() {
            Err("waits that another context may count on")
        } else {
            Ok(())
        }
    }

    /// Calls that make the writes without waiting. `like` names the buffer as they have to. The lifter's copy of the buffer
    /// has the writes, unless they are `pending`.
    fn rewrite(
        &mut self,
        like: Call,
        buffer: &Rc<Object>,
        writes: &[(u64, Bytes)],
        pending: bool,
    ) -> Result<Calls, Reason> {
        let [data, sub_data] = match like.func.slots[0].class {
            Some(_) => [f::glNamedBufferData, f::glNamedBufferSubData],
            None => [f::glBufferData, f::glBufferSubData],
        };
        let record = self.records.of(buffer);
        let [size, usage] = record.mutable.ok_or("writes to a buffer in use whose storage is immutable")?;
        let lifted = self.contexts.shared.buffers.get(&buffer.id.name);
        let lifted = lifted.filter(|lifted| !lifted.written_by_gpu && !record.is_computed && !buffer.is_deleted.get());
        // Copying a streamed buffer's many pieces at each write would take quadratic time.
        let lifted = lifted.filter(|lifted| lifted.memory.pieces(0..size).nth(8 * MOST_PIECES).is_none());
        let mut memory = lifted.map(|lifted| lifted.memory.clone());
        if let Some(memory) = memory.as_mut().filter(|_| pending) {
            writes.iter().for_each(|(at, bytes)| memory.write(*at, bytes.clone()));
        }
        let length = |pieces: &[(u64, Bytes)]| pieces.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        let all = match writes {
            [(0, bytes)] if bytes.len() as u64 == size => Some(writes.to_vec()),
            _ => memory.map(|memory| Vec::from_iter(memory.pieces(0..size).take(MOST_PIECES + 1))),
        };
        let all = all.filter(|all| all.len() <= MOST_PIECES && length(all) <= 2 * length(writes) + SPARE_BYTES);
        let (mut calls, word) = (Calls::default(), Value::Word);
        if all.is_some() {
            calls.push_words(data, &[like.words[0], size, 0, usage]);
        } else if pending || writes.len() > MOST_PIECES {
            return Err("writes to a small part of a buffer in use");
        }
        for (at, bytes) in all.unwrap_or_else(|| writes.to_vec()) {
            calls.push(sub_data, [word(like.words[0]), word(at), word(bytes.len() as u64), Value::Data(bytes)]);
        }
        Ok(calls)
    }

    fn delay_pixels(&self, call: Call) -> Result<Remedy, Reason> {
        let value = |name: u32, initial: u32| {
            let setting = self.setting(Key::new(f::glPixelStorei, name, 0)).ok()?;
            Some(setting.map_or(initial, |call| call.func.slots[1].ty.number(call.words[1]) as u32))
        };
        let bytes = || {
            let skip = [value(gl::PACK_SKIP_PIXELS, 0)?, value(gl::PACK_SKIP_ROWS, 0)?, 0];
            let (alignment, row_length) = (value(gl::PACK_ALIGNMENT, 4)?, value(gl::PACK_ROW_LENGTH, 0)?);
            let store = Store { alignment, row_length, skip, ..Store::default() };
            Some(Layout::of(call.func.slots.last()?.pointer?.extent, call.words, &store)?.end())
        };
        let bytes =
            bytes().filter(|bytes| (1..=MOST_PIXEL_BYTES).contains(bytes)).ok_or("read-backs of unknown size")?;
        let can_map = self.contexts.current.version.at_least(30, 30);
        can_map.then_some(Remedy::Delay(bytes)).ok_or("read-backs in a context older than version 3.0")
    }

    /// Before the call is taken in.
    pub(super) fn stall(&mut self, call: Call) -> Option<Stall> {
        if self.muted || !self.wants.has(Wants::STALLS) {
            return None;
        }
        let (func, is_of_this_frame) = (call.func, self.stalls.frame == self.model.now.frame);
        let into = |target: u32| self.model.bound(Class::Buffer, target).is_some();
        let (has_pack_buffer, has_query_buffer) = (into(gl::PIXEL_PACK_BUFFER), into(gl::QUERY_BUFFER));
        let remedy = match func.canonical {
            f::glFinish => self.may_skip_wait().map(|()| Remedy::Drop("calls of glFinish dropped")),
            f::glClientWaitSync | f::glGetSynciv if is_of_this_frame && self.stalls.fences.contains(&call.words[0]) => {
                self.may_skip_wait().map(|()| Remedy::Drop("waits for a fence of the same frame dropped"))
            }
            f::glClientWaitSync => Err("waits for a fence of an earlier frame, which pace the program"),
            f::glReadPixels if !has_pack_buffer => self.delay_pixels(call),
            f::glBufferSubData | f::glNamedBufferSubData => {
                let (buffer, write) =
                    (self.busy_buffer(call, func.work.writes[0])?, (call.words[1], call.data(3)?.clone()));
                let is_uniforms = self.contexts.shared.buffers.get(&buffer.id.name).is_some_and(|it| it.holds_uniforms);
                let calls = self.rewrite(call, Some(&buffer).filter(|_| !is_uniforms)?, &[write], true);
                calls.map(|calls| {
                    Remedy::Replace("writes to a buffer in use that get fresh storage", calls, self.whole(&buffer))
                })
            }
            f::glUnmapBuffer | f::glUnmapNamedBuffer => {
                let unmapped = self.model.operand(call, func.work.configures?)?;
                let mapping = self.stalls.mapping.take().filter(|mapping| Rc::ptr_eq(&mapping.buffer, &unmapped))?;
                let calls = self.rewrite(call, &mapping.buffer, &mapping.writes, false);
                let remedy = calls.map(|calls| {
                    Remedy::Replace("mappings of a buffer in use that become uploads", calls, self.whole(&unmapped))
                });
                return Some(Stall { call: mapping.call, remedy });
            }
            _ if mapping_access(call).is_some_and(|bits| bits == gl::MAP_READ_BIT) => Err("read-backs of buffers"),
            _ if func.effect != Effect::ReadBack || !func.work.waits => return None,
            _ if func.position("id").is_some() => {
                let is_fresh =
                    is_of_this_frame && self.stalls.ended_queries.contains(&call.u32(0)) && !has_query_buffer;
                let spins = poll(call).is_some() && poll(call) == self.stalls.poll;
                let waits = is_fresh && (spins || call.named_u32("pname") == Some(gl::QUERY_RESULT));
                Ok(waits.then_some(Remedy::Drop("waits for a query of the same frame dropped"))?)
            }
            _ if func.work.writes.is_empty() => Err("read-backs of buffers"),
            _ if has_pack_buffer => return None,
            _ => Err("read-backs of textures"),
        };
        Some(Stall { call: self.origin, remedy })
    }
}
