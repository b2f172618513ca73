//! Reads the vertices of an array draw out of the client memory and buffers that the trace has written.

use super::Lifter;
use crate::ir::frame::Span;
use crate::ir::mesh::{Attribute, Layout, Mesh, Reading, compact, primitive_size};
use crate::ir::reason::Reason;
use crate::ir::state::{
    ARRAY_BINDING, ARRAY_DIVISOR, ARRAY_FORMAT, ARRAY_POINTER, BINDING_DIVISOR, Block, VERTEX_BUFFER, slot_key,
};
use glapi::state::Key;
use glapi::{Draw, DrawKind, Scalar, Slot, f, gl};
use reel::event::index_lists;
use reel::{Arg, Bytes, Call, Memory, Value};
use std::rc::Rc;

const UNKNOWN: Reason = "draws whose vertices are not all in the trace";
/// A draw that is larger gains nothing from sharing a buffer.
const MOST_VERTICES: u64 = 1 << 22;

struct Array {
    attribute: Attribute,
    buffer: u32,
    start: u64,
    stride: u64,
}

/// The binding point of an attribute whose format is separate.
fn binding(block: &Block, slot: Slot) -> Option<u32> {
    block.get(slot_key(ARRAY_BINDING, slot)).map(|setting| setting.call().u32(1)).or(slot.generic_index())
}

fn has_divisor(block: &Block, slot: Slot) -> bool {
    let of_binding = binding(block, slot).and_then(|binding| block.get(Key::new(BINDING_DIVISOR, binding, 0)));
    block.get(slot_key(ARRAY_DIVISOR, slot)).or(of_binding).is_some_and(|setting| setting.call().u32(1) != 0)
}

fn array(block: &Block, slot: Slot) -> Result<Array, Reason> {
    let setting =
        block.get(slot_key(ARRAY_POINTER, slot)).or(block.get(slot_key(ARRAY_FORMAT, slot))).ok_or(UNKNOWN)?;
    let call = setting.call();
    let reading = match call.func.canonical {
        _ if matches!(slot, Slot::EDGE_FLAG | Slot::INDEX | Slot::POINT_SIZE) => {
            return Err("draws with edge flags, colour indices or point sizes");
        }
        f::glVertexAttribIPointer | f::glVertexAttribIFormat => Reading::Integer,
        f::glVertexAttribLPointer | f::glVertexAttribLFormat => Reading::Double,
        _ if call.named_u32("normalized").is_some_and(|flag| flag != 0) => Reading::Normalised,
        _ => Reading::Float,
    };
    let size = call.named_u32("size").unwrap_or(if slot == Slot::NORMAL { 3 } else { 1 });
    let attribute = Attribute { slot, size, ty: call.named_u32("type").ok_or(UNKNOWN)?, reading };
    let array = if let Some(relative) = call.named_u32("relativeoffset") {
        // Here a stride of 0 gives every vertex the same element, and so nothing would bound the indices.
        let bind = binding(block, slot).and_then(|binding| block.get(Key::new(VERTEX_BUFFER, binding, 0)));
        let bind =
            bind.map(|bind| bind.call()).filter(|bind| bind.u32(1) != 0 && bind.words[3] as i64 > 0).ok_or(UNKNOWN)?;
        Array {
            attribute,
            buffer: bind.u32(1),
            start: bind.words[2].saturating_add(relative.into()),
            stride: bind.u32(3).into(),
        }
    } else {
        let stride = call.named_u32("stride").filter(|&stride| stride != 0).map_or(attribute.bytes() as u64, u64::from);
        Array {
            attribute,
            buffer: setting.needs.array_buffer.unwrap_or(0),
            start: call.words[call.words.len() - 1],
            stride,
        }
    };
    if attribute.bytes() == 0 { Err(UNKNOWN) } else { Ok(array) }
}

impl Lifter {
    fn read(&self, client: &Memory, buffer: u32, start: u64, length: u64) -> Result<Bytes, Reason> {
        let memory = match self.contexts.shared.buffers.get(&buffer) {
            _ if buffer == 0 => client,
            Some(buffer) if buffer.written_by_gpu => return Err("draws from a buffer that the GPU can write"),
            buffer => &buffer.ok_or(UNKNOWN)?.memory,
        };
        memory.read(start..start.checked_add(length).ok_or(UNKNOWN)?).ok_or(UNKNOWN)
    }

    fn indices(&self, call: Call, draw: Draw, source: Arg, count: u64, base: u64) -> Result<Vec<u32>, Reason> {
        let ty = match draw.index_type.map(|slot| call.u32(slot.into())) {
            Some(gl::UNSIGNED_BYTE) => Scalar::U8,
            Some(gl::UNSIGNED_SHORT) => Scalar::U16,
            Some(gl::UNSIGNED_INT) => Scalar::U32,
            _ => return Err(UNKNOWN),
        };
        let bytes = match (source, self.buffer_at(gl::ELEMENT_ARRAY_BUFFER)) {
            (Value::Word(offset), Some(buffer)) => {
                self.read(&Memory::default(), buffer, offset, count * ty.bytes() as u64)?
            }
            (Value::Data(data), _) => Bytes::copy_from_slice(data),
            _ => return Err(UNKNOWN),
        };
        ty.elements(&bytes)
            .take(count as usize)
            .map(|index| u32::try_from(index as i64 + base as i64).map_err(|_| UNKNOWN))
            .collect()
    }

    /// The indices of one draw that does what a multi-draw of separate points, lines or triangles does.
    fn joined_indices(&self, call: Call, draw: Draw, counts: &[u64]) -> Result<Vec<u32>, Reason> {
        let array = |slot: Option<u8>| Vec::from_iter(slot.into_iter().flat_map(|slot| call.elements(slot.into())));
        let (firsts, bases) = (array(draw.first), array(draw.base_vertex));
        let (are_addresses, offsets) = index_lists(draw.indices.map_or(&[], |slot| call.bytes(slot.into())));
        let (offsets, size) = (Vec::from_iter(offsets), primitive_size(call.u32(0)).unwrap_or(1) as u64);
        let mut joined = Vec::new();
        for (part, count) in counts.iter().map(|count| count - count % size).enumerate().filter(|(_, count)| *count > 0)
        {
            match (firsts.get(part), offsets.get(part).filter(|_| !are_addresses)) {
                (Some(&first), _) if first as i32 >= 0 => joined.extend((first as u32..).take(count as usize)),
                (_, Some(&offset)) => joined.extend(self.indices(
                    call,
                    draw,
                    Value::Word(offset),
                    count,
                    bases.get(part).copied().unwrap_or(0),
                )?),
                _ => return Err(UNKNOWN),
            }
        }
        Ok(joined)
    }

    pub(super) fn decode(&self, call: Call, draw: Draw) -> Result<Rc<Mesh>, Reason> {
        let word = |slot: Option<u8>| slot.map(|slot| (call.words[usize::from(slot)] as i64).max(0) as u64);
        let object = self
            .contexts
            .current
            .vertex_arrays
            .get(&self.contexts.current.state.selectors.vertex_array)
            .ok_or(UNKNOWN)?;
        let is_multi = draw.kind == DrawKind::Multi;
        let counts = draw.count.into_iter().flat_map(|slot| call.elements(slot.into()));
        // GL refuses the whole call for one negative count.
        let counts =
            counts.map(|count| (count as i64 >= 0).then_some(count)).collect::<Option<Vec<_>>>().unwrap_or_default();
        let count: u64 = counts.iter().sum();
        let obstacles = [
            (draw.kind == DrawKind::Indirect, "indirect draws"),
            (
                is_multi && (call.func.slots[0].pointer.is_some() || primitive_size(call.u32(0)).is_none()),
                "multi-draws of strips, loops or fans",
            ),
            (
                word(draw.instances).is_some_and(|instances| instances != 1)
                    || object.enabled().any(|slot| has_divisor(&object.block, slot)),
                "instanced draws",
            ),
            (object.opaque, "draws whose arrays were set in a way that is not modelled"),
            (count == 0 || object.enabled().next().is_none(), "draws of nothing"),
            (count > MOST_VERTICES, "draws of millions of vertices"),
        ];
        if let Some((_, reason)) = obstacles.iter().find(|(applies, _)| *applies) {
            return Err(reason);
        }
        let arrays = object.enabled().map(|slot| array(&object.block, slot)).collect::<Result<Vec<_>, _>>()?;

        let mut indices = match draw.indices {
            _ if is_multi => Some(self.joined_indices(call, draw, &counts)?),
            Some(slot) => {
                let base = draw.base_vertex.map_or(0, |slot| call.words[usize::from(slot)]);
                Some(self.indices(call, draw, call.arg(slot.into()), count, base)?)
            }
            None => None,
        };
        let range = match &indices {
            Some(indices) => {
                u64::from(*indices.iter().min().ok_or(UNKNOWN)?)..u64::from(*indices.iter().max().ok_or(UNKNOWN)?) + 1
            }
            None => {
                let first = draw.first.map(|slot| call.u32(slot.into())).filter(|&first| first as i32 >= 0);
                first.map(|first| u64::from(first)..u64::from(first) + count).ok_or(UNKNOWN)?
            }
        };
        let mut client = Memory::default();
        for event in self.client_memory.iter().flat_map(Span::iter) {
            client.write(event.words[0], event.data(1).cloned().unwrap_or_default());
        }
        let read = |array: &Array| {
            let length = (range.end - 1 - range.start) * array.stride + array.attribute.bytes() as u64;
            self.read(&client, array.buffer, array.start.saturating_add(range.start * array.stride), length)
        };
        let sources = arrays.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let used = indices.as_mut().map_or_else(|| (0..count as u32).collect(), |indices| compact(indices, &range));

        let layout = Layout(arrays.iter().map(|array| array.attribute).collect());
        let stride = layout.stride();
        let mut vertices = vec![0; used.len() * stride];
        for (((attribute, offset), array), source) in layout.offsets().zip(&arrays).zip(&sources) {
            let bytes = attribute.bytes();
            for (vertex, &from) in vertices.chunks_exact_mut(stride).zip(&used) {
                vertex[offset..][..bytes].copy_from_slice(&source[from as usize * array.stride as usize..][..bytes]);
            }
        }
        Ok(Mesh::new(layout, vertices, call.u32(0), indices))
    }
}
