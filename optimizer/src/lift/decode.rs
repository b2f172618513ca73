//! Reads the vertices of an array draw out of the client memory and buffers that the trace has written.

use super::Lifter;
use crate::form::{Reason, Span};
use crate::mesh::{Attribute, Layout, Mesh, Reading, compact};
use crate::state::{ARRAY_DIVISOR, ARRAY_POINTER, Setting, slot_key};
use glapi::{Draw, DrawKind, Scalar, Slot, f, gl};
use reel::{Bytes, Call, Memory, Value};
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

fn array(slot: Slot, setting: &Setting) -> Result<Array, Reason> {
    let call = setting.call();
    let arg = |name: &str| call.func.position(name).map(|slot| call.u32(slot));
    let reading = match call.func.canonical {
        _ if matches!(slot, Slot::EDGE_FLAG | Slot::INDEX | Slot::POINT_SIZE) => {
            return Err("draws with edge flags, colour indices or point sizes");
        }
        f::glVertexAttribIPointer => Reading::Integer,
        f::glVertexAttribLPointer => Reading::Double,
        _ if arg("normalized").is_some_and(|flag| flag != 0) => Reading::Normalised,
        _ => Reading::Float,
    };
    let size = arg("size").unwrap_or(if slot == Slot::NORMAL { 3 } else { 1 });
    let attribute = Attribute { slot, size, ty: arg("type").ok_or(UNKNOWN)?, reading };
    let stride = arg("stride").filter(|&stride| stride != 0).map_or(attribute.bytes() as u64, u64::from);
    let array = Array {
        attribute,
        buffer: setting.needs.array_buffer.unwrap_or(0),
        start: call.words[call.words.len() - 1],
        stride,
    };
    if attribute.bytes() == 0 { Err(UNKNOWN) } else { Ok(array) }
}

impl Lifter {
    fn read(&self, client: &Memory, buffer: u32, start: u64, length: u64) -> Result<Bytes, Reason> {
        let memory = match self.group.buffers.get(&buffer) {
            _ if buffer == 0 => client,
            Some(buffer) if buffer.written_by_gpu => return Err("draws from a buffer that the GPU can write"),
            buffer => &buffer.ok_or(UNKNOWN)?.memory,
        };
        memory.read(start..start.checked_add(length).ok_or(UNKNOWN)?).ok_or(UNKNOWN)
    }

    fn indices(&self, call: Call, draw: Draw, slot: usize, count: u64) -> Result<Vec<u32>, Reason> {
        let ty = match draw.index_type.map(|slot| call.u32(slot.into())) {
            Some(gl::UNSIGNED_BYTE) => Scalar::U8,
            Some(gl::UNSIGNED_SHORT) => Scalar::U16,
            Some(gl::UNSIGNED_INT) => Scalar::U32,
            _ => return Err(UNKNOWN),
        };
        let bytes = match (call.arg(slot), self.buffer_at(gl::ELEMENT_ARRAY_BUFFER)) {
            (Value::Word(offset), Some(buffer)) => {
                self.read(&Memory::default(), buffer, offset, count * ty.bytes() as u64)?
            }
            _ => call.data(slot).ok_or(UNKNOWN)?.clone(),
        };
        let base = draw.base_vertex.map_or(0, |slot| call.words[usize::from(slot)] as i64);
        ty.elements(&bytes)
            .take(count as usize)
            .map(|index| u32::try_from(index as i64 + base).map_err(|_| UNKNOWN))
            .collect()
    }

    pub(super) fn decode(&self, call: Call, draw: Draw) -> Result<Rc<Mesh>, Reason> {
        let word = |slot: Option<u8>| slot.map(|slot| (call.words[usize::from(slot)] as i64).max(0) as u64);
        let object = self.context.vertex_arrays.get(&self.context.state.selectors.vertex_array).ok_or(UNKNOWN)?;
        let has_divisor = |slot: Slot| {
            object.block.get(slot_key(ARRAY_DIVISOR, slot)).is_some_and(|setting| setting.call().u32(1) != 0)
        };
        let count = word(draw.count).unwrap_or(0);
        let obstacles = [
            (draw.kind != DrawKind::Single, "multi-draws and indirect draws"),
            (
                word(draw.instances).is_some_and(|instances| instances != 1) || object.enabled().any(has_divisor),
                "instanced draws",
            ),
            (object.opaque, "draws whose arrays were set in a way that is not modelled"),
            (count == 0 || object.enabled().next().is_none(), "draws of nothing"),
            (count > MOST_VERTICES, "draws of millions of vertices"),
        ];
        if let Some((_, reason)) = obstacles.iter().find(|(applies, _)| *applies) {
            return Err(reason);
        }
        let arrays =
            object.enabled().map(|slot| array(slot, object.block.get(slot_key(ARRAY_POINTER, slot)).ok_or(UNKNOWN)?));
        let arrays = arrays.collect::<Result<Vec<_>, _>>()?;

        let mut indices = draw.indices.map(|slot| self.indices(call, draw, slot.into(), count)).transpose()?;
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
