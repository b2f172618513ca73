//! Attribute formats that are set apart from their buffers, and direct access to vertex array objects.
//!
//! A call that names its object is kept as the call that does the same to the bound one (GL 4.6, section 10.3).

use super::Lifter;
use super::arrays::Style;
use super::group::names;
use crate::ir::frame::Span;
use crate::ir::state::{
    ARRAY_BINDING, ARRAY_FORMAT, ARRAY_SWITCH, BINDING_DIVISOR, INDEX_BUFFER, Needs, Owner, VERTEX_BUFFER, slot_key,
};
use glapi::state::Key;
use glapi::{Class, Func, Slot, f, gl};
use reel::{Call, Calls};

/// Every driver has this many binding points.
const BINDINGS: u64 = 16;
/// What a binding point gets where a call has no array of strides.
const INITIAL_STRIDE: u64 = 16;

const BOUND_FORMS: [(Func, Func); 9] = [
    (f::glVertexArrayAttribFormat, f::glVertexAttribFormat),
    (f::glVertexArrayAttribIFormat, f::glVertexAttribIFormat),
    (f::glVertexArrayAttribLFormat, f::glVertexAttribLFormat),
    (f::glVertexArrayAttribBinding, f::glVertexAttribBinding),
    (f::glVertexArrayBindingDivisor, f::glVertexBindingDivisor),
    (f::glVertexArrayVertexBuffer, f::glBindVertexBuffer),
    (f::glVertexArrayVertexBuffers, f::glBindVertexBuffers),
    (f::glEnableVertexArrayAttrib, f::glEnableVertexAttribArray),
    (f::glDisableVertexArrayAttrib, f::glDisableVertexAttribArray),
];

/// Calls on the bound object that each set one thing, and together do the same.
fn singles(call: Call, first: usize) -> Calls {
    let (func, mut singles) = (call.func.canonical, Calls::default());
    let bound = BOUND_FORMS.iter().find(|(named, _)| *named == func).map_or(func, |(_, bound)| *bound);
    match bound {
        f::glVertexArrayElementBuffer => singles.push_words(f::glBindBuffer, &[gl::ELEMENT_ARRAY_BUFFER, call.u32(1)]),
        f::glBindVertexBuffers => {
            for index in 0..call.words[first + 1].min(BINDINGS + 1) {
                let element = |array: usize| call.elements(first + array).nth(index as usize);
                let [buffer, offset, stride] = match element(2) {
                    Some(buffer) => [buffer, element(3).unwrap_or(0), element(4).unwrap_or(0)],
                    None => [0, 0, INITIAL_STRIDE],
                };
                singles.push_words(f::glBindVertexBuffer, &[call.words[first] + index, buffer, offset, stride]);
            }
        }
        _ => singles.push_words(bound, &call.words[first..]),
    }
    singles
}

/// `None` for a call that GL may refuse.
fn key(single: Call) -> Option<Key> {
    let of_attribute = |family| Slot::generic(single.u32(0)).map(|slot| slot_key(family, slot));
    match single.func {
        f::glBindBuffer => Some(INDEX_BUFFER),
        f::glEnableVertexAttribArray | f::glDisableVertexAttribArray => of_attribute(ARRAY_SWITCH),
        ARRAY_BINDING => of_attribute(ARRAY_BINDING).filter(|_| single.words[1] < BINDINGS),
        VERTEX_BUFFER | BINDING_DIVISOR => {
            (single.words[0] < BINDINGS).then(|| Key::new(single.func, single.u32(0), 0))
        }
        _ => of_attribute(ARRAY_FORMAT),
    }
}

impl Lifter {
    pub(super) fn array_format(&mut self, span: Span, call: Call) {
        let is_named = call.func.slots[0].class == Some(Class::VertexArray);
        let name = if is_named { call.u32(0) } else { self.contexts.current.state.selectors.vertex_array };
        names(call, Class::Buffer).for_each(|buffer| self.contexts.shared.bound_buffer(gl::ARRAY_BUFFER, buffer));
        let (singles, creates) = (singles(call, is_named.into()), self.binds_new_name(call));
        let object = self.contexts.current.vertex_arrays.entry(name).or_default();
        let is_separate = |key: &Key| key.family != ARRAY_SWITCH && *key != INDEX_BUFFER;
        let keys = singles.iter().map(key).collect::<Option<Vec<_>>>();
        let Some(keys) = keys.filter(|keys| !keys.iter().any(is_separate) || !object.mixes(Style::SeparateFormats))
        else {
            return self.barrier(span, |lifter| lifter.forget_arrays(name));
        };
        let (knew, is_opaque) = (object.block.knows(&keys), object.opaque);
        self.learn(knew);
        self.change(span, creates || is_opaque, |lifter| {
            let block = lifter.block_to_change(Owner::VertexArray(name));
            singles.iter().zip(keys).for_each(|(single, key)| block.assign(single, vec![key], Needs::default()));
        });
    }
}
