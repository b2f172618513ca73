//! Current values, and the vertices between `glBegin` and `glEnd`.

use super::Lifter;
use crate::ir::frame::{Geometry, Recorded, Source, Span};
use crate::ir::mesh::{Attribute, Layout, Mesh};
use crate::ir::reason::Reason;
use crate::ir::state::{Block, CURRENT_VALUE, Needs, Setting, floats, floats_call, slot_key};
use glapi::{Effect, Func, Slot, f, gl};
use reel::{Call, Calls};
use std::rc::Rc;

/// A `glBegin` whose `glEnd` is yet to come. The model stays as it was at the `glBegin`.
pub struct Primitive {
    origin: usize,
    mode: u32,
    spans: Vec<Span>,
    /// The last call that set each slot.
    last: Vec<(Slot, Span)>,
    /// The slots that were set before the first vertex.
    supplied: Option<u64>,
}

pub fn slot_of(call: Call) -> Option<Slot> {
    let Effect::Attribute { input, .. } = call.func.effect else { return None };
    input.slot(call.words[0], 0)
}

/// Between `glBegin` and `glEnd`, GL refuses every other call (GL 4.6 compatibility, section 10.7.5).
pub fn fits_in_primitive(func: Func) -> bool {
    matches!(func.effect, Effect::Event | Effect::Attribute { .. } | Effect::Set { family: f::glMaterialf, .. })
        || matches!(func.canonical, f::glEnd | f::glArrayElement | f::glCallList | f::glCallLists)
}

pub fn initial_values() -> Block {
    let mut block = Block::default();
    let initial: [(Func, &[f32]); 3] =
        [(f::glColor4fv, &[1.0; 4]), (f::glNormal3fv, &[0.0, 0.0, 1.0]), (f::glTexCoord2fv, &[0.0; 2])];
    for (func, value) in initial {
        set_current(&mut block, floats_call(func, &[], value).get(0));
    }
    block
}

fn set_current(block: &mut Block, call: Call) {
    if let Some(slot) = slot_of(call) {
        block.assign(call, vec![slot_key(CURRENT_VALUE, slot)], Needs::default());
    }
}

impl Primitive {
    fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.spans.iter().flat_map(Span::iter)
    }

    /// `current` has the values of slots that the first vertices do not set.
    fn mesh(&self, current: &Block) -> Result<Rc<Mesh>, Reason> {
        const ODD: Reason = "glBegin draws with attributes that are not plain floats";
        let (mut sizes, mut values) = ([0; Slot::COUNT], [[0.0; 4]; Slot::COUNT]);
        for call in self.calls() {
            if let (Effect::Attribute { size, .. }, Some(slot)) = (call.func.effect, slot_of(call)) {
                sizes[slot.index()] =
                    sizes[slot.index()].max(if slot == Slot::VERTEX { 2 } else { 1 }).max(size.into());
            }
        }
        let supplied = self.supplied.ok_or("draws of nothing")?;
        for (slot, _) in self.last.iter().filter(|(slot, _)| supplied & slot.bit() == 0) {
            let setting =
                current.get(slot_key(CURRENT_VALUE, *slot)).ok_or("glBegin draws that start from an unknown value")?;
            values[slot.index()] = floats(setting.call()).ok_or(ODD)?;
            // Mesa cuts the value down to the size of the later ones, and other drivers do not.
            let size = sizes[slot.index()] as usize;
            if values[slot.index()][size..] != [0.0, 0.0, 0.0, 1.0][size..] {
                return Err("glBegin draws that start from a longer value than they set");
            }
        }
        if sizes[Slot::VERTEX.index()] > 0 && sizes[Slot::GENERIC0.index()] > 0 {
            return Err(ODD);
        }
        let used = Slot::each((1 << Slot::COUNT) - 1).filter(|slot| sizes[slot.index()] > 0);
        let layout = Layout(used.map(|slot| Attribute::floats(slot, sizes[slot.index()])).collect());
        let mut vertices = Vec::new();
        for (call, slot) in self.calls().filter_map(|call| Some((call, slot_of(call)?))) {
            values[slot.index()] = floats(call).ok_or(ODD)?;
            for attribute in layout.0.iter().filter(|_| slot.is_position()) {
                vertices.extend_from_slice(
                    values[attribute.slot.index()].map(f32::to_le_bytes)[..attribute.size as usize].as_flattened(),
                );
            }
        }
        Ok(Mesh::new(layout, vertices, self.mode, None))
    }

    fn leaves(&self) -> Vec<Rc<Setting>> {
        let setting = |(slot, span): &(Slot, Span)| {
            Setting::new(span.calls.get(span.range.start), vec![slot_key(CURRENT_VALUE, *slot)], Needs::default())
        };
        self.last.iter().map(setting).collect()
    }
}

impl Lifter {
    pub(super) fn current_value(&mut self, span: Span, call: Call) {
        match slot_of(call) {
            Some(Slot::VERTEX | Slot::GENERIC0) | None => self.barrier(span, |_| {}),
            Some(slot) => self.change(span, false, |lifter| {
                lifter.learn(lifter.contexts.current.state.current.knows(&[slot_key(CURRENT_VALUE, slot)]));
                set_current(&mut lifter.contexts.current.state.current, call);
            }),
        }
    }

    pub(super) fn begin(&mut self, span: Span, call: Call) {
        if call.u32(0) > gl::PATCHES {
            self.barrier(span, |_| {});
        } else if self.muted {
            self.contexts.current.in_barrier_primitive = true;
        } else {
            self.primitive = Some(Primitive {
                origin: self.origin,
                mode: call.u32(0),
                spans: vec![span],
                last: Vec::new(),
                supplied: None,
            });
        }
    }

    /// `glRect` is a polygon of four vertices (GL 4.6 compatibility, section 10.9). Its call is never joined to another.
    pub(super) fn rectangle(&mut self, span: Span, call: Call) {
        if self.muted {
            return;
        }
        let is_fixed_point = !call.func.extensions.is_empty();
        let numbers = (0..call.words.len())
            .flat_map(|slot| call.elements(slot).map(move |word| call.func.slots[slot].ty.number(word) as f32));
        let mesh = self.movable().and_then(|()| match Vec::from_iter(numbers)[..] {
            [left, bottom, right, top] if !is_fixed_point => {
                let corners = [left, bottom, right, bottom, right, top, left, top].map(f32::to_le_bytes);
                Ok(Mesh::new(Layout(vec![Attribute::floats(Slot::VERTEX, 2)]), corners.concat(), gl::QUADS, None))
            }
            _ => Err("rectangles in fixed point"),
        });
        let (mesh, source) =
            (mesh.map(|mesh| self.intern(mesh)), Source::Immediate { leaves: Vec::new(), sets_all_first: false });
        self.draw(self.origin, 0, Geometry::Recorded(Recorded { calls: vec![span], source, mesh, joined: false }));
    }

    /// Takes the call into the open primitive if it can. If not, the primitive has become a barrier.
    pub(super) fn continue_primitive(&mut self, calls: &Rc<Calls>, index: usize) -> bool {
        let call = calls.get(index);
        if self.is_idle_material(call) {
            self.state_calls += 1;
            return true;
        }
        let Some(primitive) = &mut self.primitive else { return false };
        let slot = slot_of(call);
        if slot.is_some() || call.func == f::glEnd {
            Span::one(calls, index).append_to(&mut primitive.spans);
        }
        match slot {
            Some(slot) if slot.is_position() => {
                primitive.supplied.get_or_insert_with(|| primitive.last.iter().map(|(slot, _)| slot.bit()).sum());
            }
            Some(slot) => match primitive.last.iter_mut().find(|(other, _)| *other == slot) {
                Some(last) => last.1 = Span::one(calls, index),
                None => primitive.last.push((slot, Span::one(calls, index))),
            },
            None => self.close_primitive(call.func == f::glEnd),
        }
        slot.is_some() || call.func == f::glEnd
    }

    fn close_primitive(&mut self, ended: bool) {
        let Some(primitive) = self.primitive.take() else { return };
        let leaves = primitive.leaves();
        let leave = |lifter: &mut Lifter| {
            leaves.iter().for_each(|setting| lifter.contexts.current.state.current.apply(setting))
        };
        if !ended {
            primitive.spans.iter().for_each(|span| self.barrier(span.clone(), |_| {}));
            self.add_operation(primitive.origin, f::glBegin);
            self.contexts.current.in_barrier_primitive = true;
            leave(self);
            self.start = self.contexts.current.state.clone();
            return;
        }
        let mesh = self
            .movable()
            .and_then(|()| primitive.mesh(&self.contexts.current.state.current))
            .map(|mesh| self.intern(mesh));
        let supplied = primitive.supplied.unwrap_or(0);
        let source = Source::Immediate {
            leaves: leaves.clone(),
            sets_all_first: supplied.count_ones() as usize == leaves.len(),
        };
        let recorded = Recorded { calls: primitive.spans, source, mesh, joined: false };
        self.learn(leaves.iter().all(|setting| self.contexts.current.state.current.knows(&setting.keys)));
        self.draw(primitive.origin, supplied, Geometry::Recorded(recorded));
        leave(self);
    }
}
