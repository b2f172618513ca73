//! Arrays whose buffer was deleted. GL leaves them with their offset, which it then takes for a pointer.

use super::{ClientArray, Pointed};
use crate::Live;
use glapi::{Slot, gl};

impl Live {
    /// The enabled arrays that have no buffer and a null pointer, as one bit for each [`Slot`].
    pub fn null_arrays(&self) -> u64 {
        self.arrays.null
    }

    /// The enabled arrays that have no buffer and a pointer that is neither null nor `is_memory`, likewise.
    pub fn stale_arrays(&self, is_memory: impl Fn(u64) -> bool) -> u64 {
        let stale = self.arrays.client.iter().filter(|array| !is_memory(array.pointer));
        stale.fold(0, |slots, array| slots | array.slot.bit())
    }

    /// Gives the [`Live::stale_arrays`] a null pointer, where that changes nothing else that later draws could use.
    pub fn null_stale_arrays(&mut self, is_memory: impl Fn(u64) -> bool) {
        self.with_buffer(0, |_| {
            self.arrays
                .client
                .iter()
                .filter(|array| !is_memory(array.pointer))
                .for_each(|array| self.point_at_null(array))
        });
        self.resurvey_arrays();
    }

    /// Surveys the arrays although no change has been noted.
    pub fn resurvey_arrays(&mut self) {
        self.arrays.stale = true;
        self.survey_arrays();
    }

    fn point_at_null(&self, array: &ClientArray) {
        // SAFETY: each pointer is null.
        unsafe {
            match (array.pointed, array.slot) {
                (Pointed::Mixed, _) => 0,
                (Pointed::Binding(binding), _) => gl!(self, glBindVertexBuffer(binding, 0, 0, array.stride)),
                // A fixed-function array gets its whole format again with its next pointer.
                (_, Slot::VERTEX) => gl!(self, glVertexPointer(2, gl::FLOAT, 0, 0)),
                (_, Slot::NORMAL) => gl!(self, glNormalPointer(gl::FLOAT, 0, 0)),
                (_, Slot::COLOR) => gl!(self, glColorPointer(4, gl::FLOAT, 0, 0)),
                (_, Slot::SECONDARY_COLOR) => gl!(self, glSecondaryColorPointer(3, gl::FLOAT, 0, 0)),
                (_, Slot::FOG_COORD) => gl!(self, glFogCoordPointer(gl::FLOAT, 0, 0)),
                (_, Slot::INDEX) => gl!(self, glIndexPointer(gl::FLOAT, 0, 0)),
                (_, Slot::EDGE_FLAG) => gl!(self, glEdgeFlagPointer(0, 0)),
                (_, Slot::POINT_SIZE) => gl!(self, glPointSizePointerOES(gl::FLOAT, 0, 0)),
                (_, slot) => match (slot.generic_index(), slot.texture_unit()) {
                    (Some(index), _) => self.point_generic_at_null(index),
                    (_, unit) => {
                        let active = self.integer(gl::CLIENT_ACTIVE_TEXTURE);
                        gl!(self, glClientActiveTexture(gl::TEXTURE0 + unit.unwrap_or(0)));
                        gl!(self, glTexCoordPointer(2, gl::FLOAT, 0, 0));
                        gl!(self, glClientActiveTexture(active))
                    }
                },
            };
        }
    }

    /// Keeps the format, since `glBindVertexBuffer` can give the array a buffer again without one.
    fn point_generic_at_null(&self, index: u32) -> u64 {
        let ask = |pname: u32| self.attribute_parameter(index, pname);
        let [size, ty, stride] =
            [gl::VERTEX_ATTRIB_ARRAY_SIZE, gl::VERTEX_ATTRIB_ARRAY_TYPE, gl::VERTEX_ATTRIB_ARRAY_STRIDE].map(ask);
        // SAFETY: each pointer is null.
        unsafe {
            if self.version.at_least(30, 30) && ask(gl::VERTEX_ATTRIB_ARRAY_INTEGER) != 0 {
                gl!(self, glVertexAttribIPointer(index, size, ty, stride, 0))
            } else if self.version.at_least(43, 0) && ask(gl::VERTEX_ATTRIB_ARRAY_LONG) != 0 {
                gl!(self, glVertexAttribLPointer(index, size, ty, stride, 0))
            } else {
                gl!(self, glVertexAttribPointer(index, size, ty, ask(gl::VERTEX_ATTRIB_ARRAY_NORMALIZED), stride, 0))
            }
        }
    }
}
