//! The calls that make objects and describe vertex arrays.

use crate::ir::mesh::{Attribute, Reading};
use crate::lower::emit::Emitter;
use glapi::{Func, Slot, f};
use reel::{Calls, Value};

pub fn point_at(emitter: &mut Emitter, Attribute { slot, size, ty, reading }: Attribute, stride: u32, offset: u32) {
    let index = slot.generic_index().unwrap_or(0);
    let (func, args): (Func, &[u32]) = match (slot, reading) {
        (Slot::VERTEX, _) => (f::glVertexPointer, &[size, ty]),
        (Slot::NORMAL, _) => (f::glNormalPointer, &[ty]),
        (Slot::COLOR, _) => (f::glColorPointer, &[size, ty]),
        (Slot::SECONDARY_COLOR, _) => (f::glSecondaryColorPointer, &[size, ty]),
        (Slot::FOG_COORD, _) => (f::glFogCoordPointer, &[ty]),
        _ if slot.texture_unit().is_some() => (f::glTexCoordPointer, &[size, ty]),
        (_, Reading::Integer) => (f::glVertexAttribIPointer, &[index, size, ty]),
        (_, Reading::Double) => (f::glVertexAttribLPointer, &[index, size, ty]),
        _ => (f::glVertexAttribPointer, &[index, size, ty, u32::from(reading == Reading::Normalised)]),
    };
    if let Some(unit) = slot.texture_unit() {
        emitter.client_unit(unit);
    }
    emitter.out.push_words(func, &[args, &[stride, offset]].concat());
}

pub fn enable(emitter: &mut Emitter, slot: Slot) {
    if let Some(unit) = slot.texture_unit() {
        emitter.client_unit(unit);
    }
    let (func, name) = slot
        .cap()
        .map_or((f::glEnableVertexAttribArray, slot.generic_index().unwrap_or(0)), |cap| (f::glEnableClientState, cap));
    emitter.out.push_words(func, &[name]);
}

pub fn on_names(out: &mut Calls, func: Func, names: &[u32]) {
    out.push(
        func,
        [Value::Word(names.len() as u64), Value::Data(names.iter().flat_map(|name| name.to_le_bytes()).collect())],
    );
}
