//! Which enabled vertex arrays lie in the program's memory.

mod inputs;
mod programs;
mod stale;
mod uniforms;

use crate::Live;
use glapi::{Area, Effect, Func, Slot, f, gl, vertex_bytes};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ClientArray {
    pub slot: Slot,
    pub pointer: u64,
    pub element_bytes: u64,
    pub stride: u64,
    pub divisor: u64,
    pointed: Pointed,
}

/// How an array got its pointer.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Pointed {
    /// From one of the `gl*Pointer` calls.
    Directly,
    /// The same, but it has since been given another binding point or a relative offset.
    Mixed,
    /// It is the offset of this binding point.
    Binding(u32),
}

impl ClientArray {
    fn new(slot: Slot, pointer: u64, [size, ty, stride]: [u32; 3]) -> ClientArray {
        let element_bytes = vertex_bytes(size, ty);
        let stride = if stride == 0 { element_bytes } else { stride.into() };
        ClientArray { slot, pointer, element_bytes, stride, divisor: 0, pointed: Pointed::Directly }
    }
}

/// Remembers the last answer until a call could change it, and asks only about arrays that were ever enabled.
#[derive(Default)]
pub(crate) struct Arrays {
    existing: u64,
    ever_enabled: u64,
    tex_coord_units: u32,
    has_divisors: bool,
    /// Whether the context has `glBindVertexBuffer` and its like, and whether one of them may have been called.
    has_bindings: bool,
    may_use_bindings: bool,
    stages: inputs::Stages,
    uniforms: uniforms::UniformArrays,
    stale: bool,
    pub client: Vec<ClientArray>,
    /// The enabled arrays that have no buffer and a null pointer.
    null: u64,
    /// Whether generic array 0 is enabled in a context that also has the vertex array of fixed function.
    has_generic_position: bool,
}

impl Arrays {
    pub fn new(live: &Live) -> Arrays {
        let mut slots = Vec::new();
        if live.fixed_function {
            let units =
                live.integer(if live.version.at_least(20, 0) { gl::MAX_TEXTURE_COORDS } else { gl::MAX_TEXTURE_UNITS });
            slots.extend((0..units).map_while(Slot::tex_coord));
            slots.extend([Slot::VERTEX, Slot::NORMAL, Slot::COLOR]);
            slots.extend_from_slice(if live.version.es {
                &[Slot::POINT_SIZE]
            } else {
                &[Slot::SECONDARY_COLOR, Slot::FOG_COORD, Slot::INDEX, Slot::EDGE_FLAG]
            });
        }
        if live.offers(20, 20, "GL_ARB_vertex_program") {
            slots.extend((0..live.integer(gl::MAX_VERTEX_ATTRIBS)).map_while(Slot::generic));
        }
        Arrays {
            existing: slots.iter().map(|slot| slot.bit()).sum(),
            tex_coord_units: slots.iter().filter_map(|slot| slot.texture_unit()).count() as u32,
            has_bindings: live.offers(43, 31, "GL_ARB_vertex_attrib_binding") && live.version.at_least(32, 30),
            stages: inputs::Stages::new(live),
            has_divisors: live.offers(33, 30, "GL_ARB_instanced_arrays"),
            ..Arrays::default()
        }
    }
}

/// The enums that query a fixed-function array's buffer, pointer, type and stride.
fn queries(slot: Slot) -> [u32; 4] {
    use gl::*;
    match slot {
        Slot::VERTEX => [VERTEX_ARRAY_BUFFER_BINDING, VERTEX_ARRAY_POINTER, VERTEX_ARRAY_TYPE, VERTEX_ARRAY_STRIDE],
        Slot::NORMAL => [NORMAL_ARRAY_BUFFER_BINDING, NORMAL_ARRAY_POINTER, NORMAL_ARRAY_TYPE, NORMAL_ARRAY_STRIDE],
        Slot::COLOR => [COLOR_ARRAY_BUFFER_BINDING, COLOR_ARRAY_POINTER, COLOR_ARRAY_TYPE, COLOR_ARRAY_STRIDE],
        Slot::SECONDARY_COLOR => [
            SECONDARY_COLOR_ARRAY_BUFFER_BINDING,
            SECONDARY_COLOR_ARRAY_POINTER,
            SECONDARY_COLOR_ARRAY_TYPE,
            SECONDARY_COLOR_ARRAY_STRIDE,
        ],
        Slot::FOG_COORD => {
            [FOG_COORD_ARRAY_BUFFER_BINDING, FOG_COORD_ARRAY_POINTER, FOG_COORD_ARRAY_TYPE, FOG_COORD_ARRAY_STRIDE]
        }
        Slot::INDEX => [INDEX_ARRAY_BUFFER_BINDING, INDEX_ARRAY_POINTER, INDEX_ARRAY_TYPE, INDEX_ARRAY_STRIDE],
        Slot::EDGE_FLAG => [EDGE_FLAG_ARRAY_BUFFER_BINDING, EDGE_FLAG_ARRAY_POINTER, NONE, EDGE_FLAG_ARRAY_STRIDE],
        Slot::POINT_SIZE => [
            POINT_SIZE_ARRAY_BUFFER_BINDING_OES,
            POINT_SIZE_ARRAY_POINTER_OES,
            POINT_SIZE_ARRAY_TYPE_OES,
            POINT_SIZE_ARRAY_STRIDE_OES,
        ],
        _ => [
            TEXTURE_COORD_ARRAY_BUFFER_BINDING,
            TEXTURE_COORD_ARRAY_POINTER,
            TEXTURE_COORD_ARRAY_TYPE,
            TEXTURE_COORD_ARRAY_STRIDE,
        ],
    }
}

impl Live {
    /// Whether [`Live::note`] needs to see calls of this function.
    pub fn watches(func: Func) -> bool {
        matches!(
            func.effect,
            Effect::Array(_) | Effect::ArrayFormat | Effect::Clobbers(Area::Arrays | Area::Everything)
        ) || programs::are_changed_by(func)
            || matches!(
                func.canonical,
                f::glEnable
                    | f::glDisable
                    | f::glEnableClientState
                    | f::glDisableClientState
                    | f::glEnableVertexAttribArray
                    | f::glDisableVertexAttribArray
                    | f::glVertexAttribDivisor
                    | f::glClientActiveTexture
                    | f::glPopClientAttrib
                    | f::glBindVertexArray
                    | f::glDeleteVertexArrays
                    | f::glDeleteBuffers
            )
    }

    /// Takes note of a call that may change the vertex arrays, or which of them a program reads. Asks the driver nothing.
    pub fn note(&mut self, func: Func, words: &[u64]) {
        if programs::are_changed_by(func) {
            return programs::note_change();
        }
        let first = words.first().map_or(0, |&word| word as u32);
        let slot = match func.canonical {
            // The array switches are valid for these two as well.
            f::glEnable | f::glDisable if Slot::of_cap(first, 0).is_none() => return,
            f::glEnable | f::glEnableClientState => Slot::of_cap(first, 0),
            f::glClientActiveTexture => Slot::tex_coord(first.wrapping_sub(gl::TEXTURE0)),
            f::glEnableVertexAttribArray => Slot::generic(first),
            _ => None,
        };
        let any = matches!(func.effect, Effect::ArrayFormat | Effect::Clobbers(_));
        self.arrays.ever_enabled |= self.arrays.existing & if any { u64::MAX } else { slot.map_or(0, Slot::bit) };
        self.arrays.may_use_bindings |= any;
        self.arrays.stale = true;
    }

    /// Whether a call may have changed the arrays since they were last surveyed.
    pub fn arrays_changed(&self) -> bool {
        self.arrays.stale
    }

    /// Brings the list of client arrays up to date. GL allows no query between `glBegin` and `glEnd`.
    pub fn survey_arrays(&mut self) {
        if !std::mem::take(&mut self.arrays.stale) {
            return;
        }
        let several_units = Slot::each(self.arrays.ever_enabled).any(|slot| slot.texture_unit() > Some(0));
        let active_unit = several_units.then(|| self.integer(gl::CLIENT_ACTIVE_TEXTURE));
        // SAFETY: no pointers.
        let select = |unit: u32| unsafe { gl!(self, glClientActiveTexture(unit)) };
        let mut client = Vec::new();
        let mut has_generic_position = false;
        for slot in Slot::each(self.arrays.ever_enabled) {
            if let (Some(unit), true) = (slot.texture_unit(), several_units) {
                select(gl::TEXTURE0 + unit);
            }
            match slot.generic_index() {
                Some(index) if self.attribute_parameter(index, gl::VERTEX_ATTRIB_ARRAY_ENABLED) != 0 => {
                    has_generic_position |= index == 0 && self.fixed_function;
                    self.add_generic_array(slot, index, &mut client);
                }
                Some(_) => {}
                None => client.extend(self.fixed_array(slot)),
            }
        }
        active_unit.map(select);
        let null = client.extract_if(.., |array| array.pointer == 0);
        self.arrays.null = null.fold(0, |slots, array| slots | array.slot.bit());
        (self.arrays.client, self.arrays.has_generic_position) = (client, has_generic_position);
    }

    fn attribute_parameter(&self, index: u32, pname: u32) -> u32 {
        let mut value = 0u32;
        // SAFETY: each parameter that we ask for is one integer.
        unsafe { gl!(self, glGetVertexAttribiv(index, pname, &raw mut value)) };
        value
    }

    /// Adds an enabled array, unless it has a buffer. If its binding point and its pointer disagree it is added for
    /// each, since drivers differ in which they follow.
    fn add_generic_array(&self, slot: Slot, index: u32, client: &mut Vec<ClientArray>) {
        let ask = |pname: u32| self.attribute_parameter(index, pname);
        if ask(gl::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING) != 0 {
            return;
        }
        let mut pointer = 0u64;
        // SAFETY: the answer is one pointer.
        unsafe { gl!(self, glGetVertexAttribPointerv(index, gl::VERTEX_ATTRIB_ARRAY_POINTER, &raw mut pointer)) };
        let divisor = if self.arrays.has_divisors { ask(gl::VERTEX_ATTRIB_ARRAY_DIVISOR) } else { 0 };
        let format = [gl::VERTEX_ATTRIB_ARRAY_SIZE, gl::VERTEX_ATTRIB_ARRAY_TYPE, gl::VERTEX_ATTRIB_ARRAY_STRIDE];
        let mut array = ClientArray { divisor: divisor.into(), ..ClientArray::new(slot, pointer, format.map(ask)) };
        if self.arrays.has_bindings && self.arrays.may_use_bindings {
            let (binding, relative) = (ask(gl::VERTEX_ATTRIB_BINDING), ask(gl::VERTEX_ATTRIB_RELATIVE_OFFSET));
            let [offset, stride] = [gl::VERTEX_BINDING_OFFSET, gl::VERTEX_BINDING_STRIDE].map(|pname| {
                let mut value = 0u64;
                // SAFETY: the answer is one integer.
                unsafe { gl!(self, glGetInteger64i_v(pname, binding, &raw mut value)) };
                value
            });
            if binding != index || relative != 0 {
                array.pointed = Pointed::Mixed;
            }
            if (offset, stride, array.pointed) != (array.pointer, array.stride, Pointed::Directly) {
                let pointer = if offset == 0 { 0 } else { offset.saturating_add(relative.into()) };
                client.push(ClientArray { pointer, stride, pointed: Pointed::Binding(binding), ..array });
            }
        }
        client.push(array);
    }

    /// The array, if it is enabled and has no buffer.
    fn fixed_array(&self, slot: Slot) -> Option<ClientArray> {
        let [buffer, address, ty, stride] = queries(slot);
        if !self.is_enabled(slot.cap()?) || self.integer(buffer) != 0 {
            return None;
        }
        let mut pointer = 0u64;
        // SAFETY: the answer is one pointer.
        unsafe { gl!(self, glGetPointerv(address, &raw mut pointer)) };
        let size = match slot {
            Slot::VERTEX => self.integer(gl::VERTEX_ARRAY_SIZE),
            Slot::COLOR => self.integer(gl::COLOR_ARRAY_SIZE),
            Slot::SECONDARY_COLOR => self.integer(gl::SECONDARY_COLOR_ARRAY_SIZE),
            Slot::NORMAL => 3,
            _ if slot.texture_unit().is_some() => self.integer(gl::TEXTURE_COORD_ARRAY_SIZE),
            _ => 1,
        };
        let ty = if ty == gl::NONE { gl::UNSIGNED_BYTE } else { self.integer(ty) };
        Some(ClientArray::new(slot, pointer, [size, ty, self.integer(stride)]))
    }
}
