//! Finds the draws that a driver treats differently inside a display list.
//!
//! Mesa stores a list's neighbouring draws as one array. An attribute that starts late then reaches the earlier
//! vertices too, and the vertices left over from one draw join the next.

use super::immediate::slot_of;
use crate::ir::mesh::{Mesh, primitive_size};
use glapi::{Effect, f};
use reel::Call;

#[derive(Default)]
pub struct Batch {
    /// The mode of the open `glBegin`, and its vertices so far.
    primitive: Option<(u32, usize)>,
    has_vertices: bool,
    slots: u64,
    /// The slots that the list has set outside `glBegin`. Mesa knows what the earlier vertices had of those.
    known: u64,
}

fn is_whole(mode: u32, count: usize) -> bool {
    count > 0 && primitive_size(mode).is_none_or(|size| count.is_multiple_of(size))
}

impl Batch {
    /// Takes in the list's next call, and says whether it does the same outside a list.
    pub fn is_plain(&mut self, call: Call, mesh: Option<&Mesh>) -> bool {
        if let Some(mesh) = mesh {
            return self.add(mesh.layout.slots(), true) && is_whole(mesh.mode, mesh.count());
        }
        if let (Some(slot), Some((_, count))) = (slot_of(call), &mut self.primitive) {
            *count += usize::from(slot.is_position());
            return self.add(slot.bit(), slot.is_position());
        }
        match (call.func, call.func.effect) {
            (f::glBegin, _) => self.primitive = Some((call.u32(0), 0)),
            (f::glEnd, _) => return self.primitive.take().is_some_and(|(mode, count)| is_whole(mode, count)),
            // These end no batch when they repeat.
            (_, Effect::Set { family: f::glMaterialf | f::glShadeModel, .. }) => {}
            (f::glCallList, _) if self.primitive.is_none() => *self = Batch::default(),
            _ if self.primitive.is_none() => {
                *self = Batch { known: self.known | slot_of(call).map_or(0, |slot| slot.bit()), ..Batch::default() }
            }
            _ => {}
        }
        true
    }

    /// Whether none of the slots starts late.
    fn add(&mut self, slots: u64, has_vertices: bool) -> bool {
        let is_late = self.has_vertices && slots & !(self.slots | self.known) != 0;
        self.slots |= slots;
        self.has_vertices |= has_vertices;
        !is_late
    }
}
