//! Vertex array objects, the draws that read them, and uploads to their buffers.

use super::Lifter;
use crate::ir::frame::{Change, Geometry, Recorded, Source, Span, Step, Upload};
use crate::ir::state::{ARRAY_DIVISOR, ARRAY_POINTER, ARRAY_SWITCH, Block, Needs, Owner, Setting, slot_key};
use glapi::state::Key;
use glapi::{DrawKind, Input, Slot, f, gl};
use reel::Call;

#[derive(Clone, Default)]
pub struct VertexArray {
    /// What is absent has its initial value.
    pub block: Block,
    /// Changed by calls that are not modelled, so every later change is a barrier.
    pub opaque: bool,
    /// How its generic attributes have been set up so far.
    pub style: Option<Style>,
}

/// `glVertexAttribPointer` and `glVertexAttribDivisor` overwrite parts of what the separate calls set. So the calls
/// stand for an object's state only as long as it keeps to one style.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Pointers,
    SeparateFormats,
}

impl VertexArray {
    /// Says whether the object has had another style, and so stops being modelled here.
    pub fn mixes(&mut self, style: Style) -> bool {
        self.style.replace(style).is_some_and(|last| last != style)
    }

    pub fn enabled(&self) -> impl Iterator<Item = Slot> {
        let is_on = |call: Call| {
            matches!(call.func.canonical, f::glEnable | f::glEnableClientState | f::glEnableVertexAttribArray)
        };
        let on = self.block.iter().filter(|(key, setting)| key.family == ARRAY_SWITCH && is_on(setting.call()));
        Slot::each(on.map(|(key, _)| 1 << key.which[0]).sum())
    }
}

impl Lifter {
    pub(super) fn vertex_array(&mut self) -> &mut VertexArray {
        self.contexts.current.vertex_arrays.entry(self.contexts.current.state.selectors.vertex_array).or_default()
    }

    pub(super) fn forget_arrays(&mut self, name: u32) {
        self.contexts.current.vertex_arrays.insert(name, VertexArray { opaque: true, ..VertexArray::default() });
    }

    /// Sets `key` of the bound vertex array object. `None` is for a call that GL will refuse.
    pub(super) fn array_state(&mut self, span: Span, call: Call, eager: bool, key: Option<Key>, needs: Needs) {
        let Some(key) = key else { return self.barrier(span, |_| {}) };
        let name = self.contexts.current.state.selectors.vertex_array;
        let is_generic = key.which[0] >= Slot::GENERIC0.index() as u32;
        if matches!(key.family, ARRAY_POINTER | ARRAY_DIVISOR)
            && is_generic
            && self.vertex_array().mixes(Style::Pointers)
        {
            return self.barrier(span, |lifter| lifter.forget_arrays(name));
        }
        let (owner, object) = (Owner::VertexArray(name), self.vertex_array());
        let (repeats, opaque) = (object.block.holds(&[key], Setting::digest_of(call, &needs)), object.opaque);
        let knew = object.block.knows(&[key]);
        self.learn(knew);
        self.change(span, eager || opaque, |lifter| {
            if !repeats {
                lifter.block_to_change(owner).assign(call, vec![key], needs);
            }
        });
    }

    pub(super) fn array_pointer(&mut self, span: Span, call: Call, input: Input) {
        let selectors = self.contexts.current.state.selectors;
        let key = input.slot(call.words[0], selectors.client_unit).map(|slot| slot_key(ARRAY_POINTER, slot));
        let client_unit = (input == Input::TexCoord).then_some(selectors.client_unit);
        self.array_state(
            span,
            call,
            false,
            key,
            Needs { client_unit, array_buffer: Some(selectors.array_buffer), ..Needs::default() },
        );
    }

    pub(super) fn array_switch(&mut self, span: Span, call: Call) {
        let slot = match call.func.slots[0].name {
            "index" => Slot::generic(call.u32(0)),
            _ => Slot::of_cap(call.u32(0), self.contexts.current.state.selectors.client_unit),
        };
        // The one other client state is primitive restart.
        self.contexts.current.lost |= slot.is_none() && call.u32(0) == gl::PRIMITIVE_RESTART_NV;
        let family = if call.func.canonical == f::glVertexAttribDivisor { ARRAY_DIVISOR } else { ARRAY_SWITCH };
        let needs = Needs { client_unit: slot.and_then(Slot::texture_unit), ..Needs::default() };
        self.array_state(span, call, false, slot.map(|slot| slot_key(family, slot)), needs);
    }

    pub(super) fn draw_arrays(&mut self, span: Span, call: Call, draw: glapi::Draw) {
        if draw.kind == DrawKind::Feedback || self.muted {
            return self.barrier(span, |_| {});
        }
        let mesh = self.movable().and_then(|()| self.decode(call, draw)).map(|mesh| self.intern(mesh));
        let mut calls = std::mem::take(&mut self.client_memory);
        span.append_to(&mut calls);
        let object = self.vertex_array();
        let supplied = if object.opaque { 0 } else { object.enabled().map(Slot::bit).sum() };
        let source = Source::Arrays(object.block.clone());
        self.draw(self.origin, supplied, Geometry::Recorded(Recorded { calls, source, mesh, joined: false }));
    }

    pub(super) fn upload(&mut self, span: Span, call: Call) {
        let (func, target) = (call.func.canonical, Some(call.u32(0)).filter(|_| !call.func.is_event()));
        let buffer = target
            .map_or(Some(call.u32(0)), |target| self.buffer_at(target))
            .filter(|name| self.contexts.shared.buffers.get(name).is_some_and(|buffer| buffer.only_geometry));
        let buffer = match (buffer, func) {
            (Some(buffer), _) => buffer,
            (None, f::glBufferData | f::glBufferSubData) => return self.upload_uniforms(span, call),
            (None, _) => return self.barrier(span, |lifter| lifter.follow_objects(call)),
        };
        let name = self.contexts.current.state.selectors.vertex_array;
        let through = (target == Some(gl::ELEMENT_ARRAY_BUFFER)).then(|| (name, self.vertex_array().block.clone()));
        let from_offset = |length: u64| call.words[1]..call.words[1].saturating_add(length);
        let change = match func {
            f::glBufferData => Change::Whole,
            f::glBufferSubData => Change::Part(from_offset(call.words[2])),
            f::reelBufferWrite => Change::Mapped(from_offset(call.bytes(2).len() as u64)),
            _ => Change::Flush,
        };
        let access = self.access.take().map(Box::new);
        self.step(Step::Upload(Upload { origin: self.origin, span, buffer, access, through, change }));
        self.follow_objects(call);
    }
}
