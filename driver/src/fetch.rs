//! The program's memory that a draw reads.

use crate::Live;
use glapi::vertices::{Elements, IndexList};
use glapi::{Draw, DrawKind, Effect, Extent, Func, Scalar, Slot, Target, gl, type_bytes};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientRead {
    /// `None` for the indices of a multi-draw.
    pub slot: Option<Slot>,
    /// The pointer that the program gave.
    pub pointer: u64,
    pub elements: Elements,
}

/// The memory that a draw would read if it used every enabled array.
#[derive(Default)]
pub struct ClientReads<'a> {
    pub reads: Vec<ClientRead>,
    pub lists: Vec<IndexList>,
    /// Those of all lists, back to back.
    pub indices: Cow<'a, [u8]>,
}

/// One draw of the several that a command may make.
#[derive(Clone, Copy)]
struct Part {
    /// The first vertex, or the address or offset of the indices.
    first: u64,
    count: u64,
    base_vertex: i64,
    instances: u64,
    base_instance: u64,
}

fn positive(word: u64) -> u64 {
    (word as i32).max(0) as u64
}

/// The least and greatest index, leaving out the one that restarts primitives.
fn bounds<const N: usize>(bytes: &[u8], restart: Option<u32>) -> Option<(u32, u32)> {
    let indices = bytes.as_chunks::<N>().0.iter().map(|index| {
        let mut wide = [0; 4];
        wide[..N].copy_from_slice(index);
        u32::from_le_bytes(wide)
    });
    let widen = |(low, high): (u32, u32), index: u32| (low.min(index), high.max(index));
    let (low, high) = match restart {
        None => indices.fold((u32::MAX, 0), widen),
        Some(restart) => indices.filter(|&index| index != restart).fold((u32::MAX, 0), widen),
    };
    (low <= high).then_some((low, high))
}

/// # Safety
/// The bytes are readable, or there are none.
unsafe fn memory<'a>(address: u64, length: u64) -> &'a [u8] {
    // SAFETY: the caller's.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, length as usize) } }
}

impl Live {
    fn restart_index(&self, index_bytes: u64) -> Option<u32> {
        if self.version.at_least(43, 30) && self.is_enabled(gl::PRIMITIVE_RESTART_FIXED_INDEX) {
            return Some(u32::MAX >> (32 - 8 * index_bytes));
        }
        let enabled = self.version.at_least(31, 0) && self.is_enabled(gl::PRIMITIVE_RESTART);
        enabled.then(|| self.integer(gl::PRIMITIVE_RESTART_INDEX))
    }

    /// # Safety
    /// As for [`Live::client_reads`].
    unsafe fn parts(&self, func: Func, draw: Draw, words: &[u64]) -> Vec<Part> {
        let word = |arg: Option<u8>| arg.map(|arg| words[usize::from(arg)]);
        let single = Part {
            first: word(draw.indices).or(word(draw.first)).unwrap_or(0),
            count: word(draw.count).map_or(0, positive),
            base_vertex: word(draw.base_vertex).unwrap_or(0) as i64,
            instances: word(draw.instances).map_or(1, positive),
            base_instance: word(draw.base_instance).unwrap_or(0),
        };
        let length = |arg: Option<u8>| arg.and_then(|arg| func.slots[usize::from(arg)].bytes(words)).unwrap_or(0);
        match draw.kind {
            DrawKind::Single => vec![single],
            DrawKind::Feedback => Vec::new(),
            DrawKind::Multi => {
                let draws = length(draw.count) / 4;
                let list = |arg: Option<u8>, ty: Scalar| -> Vec<u64> {
                    match word(arg) {
                        None | Some(0) => vec![0; draws as usize],
                        // SAFETY: each list has an element for every draw.
                        Some(at) => ty.elements(unsafe { memory(at, draws * ty.bytes() as u64) }).collect(),
                    }
                };
                let firsts = if draw.indices.is_some() {
                    list(draw.indices, Scalar::U64)
                } else {
                    list(draw.first, Scalar::I32)
                };
                (firsts.into_iter().zip(list(draw.count, Scalar::I32)).zip(list(draw.base_vertex, Scalar::I32)))
                    .map(|((first, count), base)| Part {
                        first,
                        count: positive(count),
                        base_vertex: base as i64,
                        ..single
                    })
                    .collect()
            }
            DrawKind::Indirect => {
                let extent = draw.indices.and_then(|arg| func.slots[usize::from(arg)].pointer).map(|rule| rule.extent);
                let Some(Extent::Strided { stride, bytes, .. }) = extent else { return Vec::new() };
                let commands = match self.bound(Target::DrawIndirect) {
                    // SAFETY: with no buffer bound, the commands are in memory.
                    0 => unsafe { memory(single.first, length(draw.indices)) }.to_vec(),
                    _ => (self.buffer_bytes(gl::DRAW_INDIRECT_BUFFER, single.first, length(draw.indices)))
                        .unwrap_or_default(),
                };
                let index_bytes = word(draw.index_type).map(|ty| type_bytes(ty as u32));
                let stride = word(stride).map(positive).filter(|&stride| stride != 0).unwrap_or(bytes.into());
                let part = |start: usize| {
                    let fields: Vec<u64> =
                        Scalar::U32.elements(commands.get(start..start + usize::from(bytes))?).collect();
                    Some(Part {
                        first: fields[2] * index_bytes.unwrap_or(1),
                        count: fields[0],
                        base_vertex: index_bytes.map_or(0, |_| (fields[3] as i32).into()),
                        instances: fields[1],
                        base_instance: *fields.last()?,
                    })
                };
                let counted = func.position("maxdrawcount").and(func.position("drawcount")).and_then(|offset| {
                    self.buffer_bytes(gl::PARAMETER_BUFFER, words[offset], 4)?.try_into().ok().map(u32::from_le_bytes)
                });
                let starts = (0..commands.len()).step_by(stride as usize);
                starts.take(counted.map_or(usize::MAX, |draws| draws as usize)).filter_map(part).collect()
            }
        }
    }

    /// The memory that a draw or `glArrayElement` reads beyond its own arguments, as of the last
    /// [`Live::survey_arrays`]. Range hints are ignored, since programs get them wrong. `readable` is asked
    /// before the indices of a multi-draw are scanned.
    ///
    /// # Safety
    /// Every pointer in `words` is valid for the call, for as long as the result is in use.
    pub unsafe fn client_reads<'a>(
        &self,
        func: Func,
        words: &[u64],
        readable: impl Fn(&Range<u64>) -> bool,
    ) -> ClientReads<'a> {
        let (parts, index_bytes, lists) = match func.effect {
            Effect::Draw(draw) => {
                let lists = draw.kind == DrawKind::Multi && draw.indices.is_some();
                if self.arrays.client.is_empty() && (!lists || self.bound(Target::ElementArray) != 0) {
                    return ClientReads::default();
                }
                let index_bytes = draw.index_type.map(|ty| type_bytes(words[usize::from(ty)] as u32));
                let no_indices = draw.kind == DrawKind::Indirect
                    && draw.index_type.is_some()
                    && self.bound(Target::ElementArray) == 0;
                if no_indices || !matches!(index_bytes, None | Some(1 | 2 | 4)) {
                    return ClientReads::default();
                }
                // SAFETY: the caller's.
                (unsafe { self.parts(func, draw, words) }, index_bytes, lists)
            }
            _ => {
                (vec![Part { first: words[0], count: 1, base_vertex: 0, instances: 1, base_instance: 0 }], None, false)
            }
        };

        let mut all = ClientReads::default();
        let in_buffer = index_bytes.is_some() && self.bound(Target::ElementArray) != 0;
        let restart = index_bytes.and_then(|size| self.restart_index(size));
        for part in parts.into_iter().filter(|part| part.count > 0 && part.instances > 0) {
            let (low, count, list) = match index_bytes {
                None => (i64::from(part.first as i32), part.count, None),
                Some(size) => {
                    let elements = Elements::dense(part.first, part.count * size);
                    if lists && !in_buffer {
                        all.reads.push(ClientRead { slot: None, pointer: part.first, elements });
                        if !readable(&elements.bytes()) {
                            continue;
                        }
                    }
                    let indices = if in_buffer {
                        let copy = self.buffer_bytes(gl::ELEMENT_ARRAY_BUFFER, part.first, part.count * size);
                        Cow::Owned(copy.unwrap_or_default())
                    } else {
                        // SAFETY: a single draw's indices are the caller's to vouch for; a list's were just checked.
                        Cow::Borrowed(unsafe { memory(part.first, part.count * size) })
                    };
                    let Some(list) = all.add_list(indices, size, restart) else { continue };
                    let count = u64::from(list.highest - list.lowest) + 1;
                    (i64::from(list.lowest) + part.base_vertex, count, Some(all.lists.len() - 1))
                }
            };
            let Ok(low) = u64::try_from(low) else { continue };
            all.reads.extend(self.arrays.client.iter().map(|array| {
                let (low, count, list) = match (part.instances - 1).checked_div(array.divisor) {
                    None => (low, count, list),
                    Some(further) => (part.base_instance, further + 1, None),
                };
                let start = array.pointer.saturating_add(low.saturating_mul(array.stride));
                let elements =
                    Elements { start, stride: array.stride, element_bytes: array.element_bytes, count, list };
                ClientRead { slot: Some(array.slot), pointer: array.pointer, elements }
            }));
        }
        all
    }
}

impl<'a> ClientReads<'a> {
    /// Adds nothing for indices that name no vertex.
    fn add_list(&mut self, indices: Cow<'a, [u8]>, index_bytes: u64, restart: Option<u32>) -> Option<IndexList> {
        let scan = [bounds::<1>, bounds::<2>, bounds::<4>][index_bytes as usize / 2];
        let (lowest, highest) = scan(&indices, restart)?;
        let list = IndexList { index_bytes, count: indices.len() as u64 / index_bytes, lowest, highest, restart };
        let whole = (list.count * index_bytes) as usize;
        if self.lists.is_empty() && whole == indices.len() {
            self.indices = indices;
        } else {
            self.indices.to_mut().extend_from_slice(&indices[..whole]);
        }
        self.lists.push(list);
        Some(list)
    }
}
