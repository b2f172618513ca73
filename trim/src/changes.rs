//! Calls that write state or an object's contents, and what each depends on.

use super::follow::Tracker;
use super::graph::{Node, Object, Place};
use super::running::Upload;
use super::subject::{Subject, at_target, binding, binds, copies_by_name, framebuffer, place, selector};
use glapi::state::{ARRAY_POINTER, ARRAY_SWITCH, CURRENT_VALUE, INDEX_BUFFER, slot_key};
use glapi::state::{Key, TEXTURE_TARGETS, captures_modelview, keys};
use glapi::{Access, Class, Effect, Operand, Slot, Target, f, gl};
use glstate::digest::digest;
use reel::Call;
use std::rc::Rc;

fn copies_from_framebuffer(call: Call) -> bool {
    call.func.work.reads == [Operand::READ_FRAMEBUFFER] && call.func.work.writes_to(Class::Texture)
}

fn makes_mipmaps(call: Call) -> bool {
    call.func.work.reads == call.func.work.writes && call.func.work.writes_to(Class::Texture)
}

fn maps(call: Call) -> bool {
    call.func.effect == Effect::Map && call.func.work.waits
}

fn unmaps(call: Call) -> bool {
    matches!(call.func.canonical, f::glUnmapBuffer | f::glUnmapNamedBuffer)
}

/// Whether the call makes the object of a name that has only been generated.
fn makes_object(call: Call) -> bool {
    binds(call) || call.func.canonical == f::glBindVertexBuffer
}

impl Tracker {
    /// Whatever a call reads besides its arguments and its subject, as it is now.
    pub fn inputs(&mut self, call: Call) -> Vec<Rc<Node>> {
        let mut needs = Vec::new();
        let (mut sources, mut bytes) = (Vec::new(), 0..u64::MAX);
        if call
            .func
            .slots
            .iter()
            .any(|param| param.pointer.is_some_and(|pointer| pointer.buffer == Some(Target::PixelUnpack)))
        {
            let is_transfer = |place: &Place| matches!(place, Place::State(key) if matches!(key.family, f::glPixelStorei | f::glPixelTransferf));
            let is_map = |call: Call| matches!(call.func, f::glPixelMapfv | f::glPixelMapuiv | f::glPixelMapusv);
            needs.extend(
                self.contexts
                    .current
                    .cells
                    .iter()
                    .filter(|(place, node)| is_transfer(place) || is_map(node.call()))
                    .map(|(_, node)| node.clone()),
            );
            sources.push(Subject::Bound(Class::Buffer, binding(f::glBindBuffer, gl::PIXEL_UNPACK_BUFFER)));
            if self.is_running && self.model.bound(Class::Buffer, gl::PIXEL_UNPACK_BUFFER).is_some() {
                bytes = self.unpacked_bytes(call);
            }
        }
        match call.func.canonical {
            f::glCopyBufferSubData => sources.extend(at_target(call, 0, 0)),
            _ if copies_by_name(call) => sources.push(Subject::Named(0)),
            _ if copies_from_framebuffer(call) => sources.push(framebuffer(gl::READ_FRAMEBUFFER)),
            // It goes through the pipeline as a vertex does.
            _ if matches!(call.func.effect, Effect::RasterPos { .. }) => {
                let others = self.contexts.current.cells.iter().filter(|(other, _)| **other != place(call));
                needs.extend(others.map(|(_, node)| node.clone()).chain(self.matrices(false)));
            }
            f::reelLoadBinary => needs.extend(self.binaries.get(&call.u32(1)).into_iter().flatten().cloned()),
            _ => {}
        }
        for (object, bindings) in sources.iter().filter_map(|source| self.resolve(call, source)) {
            needs.extend(bindings.into_iter().chain(object.contents_within(bytes.clone())));
        }
        needs
    }

    /// The bindings that a call overwrites which puts each texture at its own target, and 0 at all.
    fn texture_places(&self, call: Call) -> Vec<Place> {
        let mut places = Vec::new();
        for (unit, name) in glstate::units(call) {
            let own = self.model.named(Class::Texture, name).map(|texture| texture.target.get());
            let targets = TEXTURE_TARGETS.into_iter().filter(|&target| name == 0 || own == Some(target));
            places.extend(targets.map(|target| Place::State(Key::on_unit(f::glBindTexture, unit, target))));
        }
        places
    }

    fn places(&self, call: Call) -> Vec<Place> {
        let client_unit = self.model.bindings().client_unit;
        let of_slot =
            |family, slot: Option<Slot>| vec![slot.map_or(place(call), |slot| Place::State(slot_key(family, slot)))];
        match (call.func.effect, call.func.canonical) {
            (Effect::Set { .. }, _) => {
                keys(call.func, call.words, self.texture_unit()).into_iter().map(Place::State).collect()
            }
            (_, f::glBindTextureUnit | f::glBindTextures) => self.texture_places(call),
            (_, f::glVertexArrayElementBuffer) => vec![Place::State(INDEX_BUFFER)],
            (Effect::Attribute { input, .. }, _) => of_slot(CURRENT_VALUE, input.slot(call.words[0], 0)),
            (Effect::Array(input), _) => of_slot(ARRAY_POINTER, input.slot(call.words[0], client_unit)),
            (_, f::glEnableClientState | f::glDisableClientState) => {
                of_slot(ARRAY_SWITCH, Slot::of_cap(call.u32(0), client_unit))
            }
            (_, f::glEnableVertexAttribArray | f::glDisableVertexAttribArray) => {
                of_slot(ARRAY_SWITCH, Slot::generic(call.u32(0)))
            }
            _ => vec![place(call)],
        }
    }

    /// A call that writes state of the context or of an object.
    pub fn change(&mut self, call: Call, subject: &Subject) {
        let is_copy = call.func.effect == Effect::Copy && !makes_mipmaps(call);
        if self.is_running && (is_copy || call.func.effect == Effect::Clear) {
            return;
        }
        let places = self.places(call);
        if call.func == f::glColorMaterial {
            self.note_tracked_material(None);
        }
        let (object, mut needs) = self.resolve(call, subject).unzip();
        let needs = needs.get_or_insert_default();
        let mut refers = self.all_named(call);
        refers.retain(|named| object.as_ref().is_none_or(|object| !Rc::ptr_eq(named, object)));
        needs.extend(self.inputs(call).into_iter().chain(self.pushes()));
        if !matches!(call.func.effect, Effect::Select | Effect::Attribute { .. }) {
            needs.extend(self.selectors());
        }
        if places.iter().any(|place| matches!(place, Place::State(key) if captures_modelview(*key))) {
            needs.extend(self.matrices(true));
        }
        if matches!(subject, Subject::Bound(Class::VertexArray, _)) {
            needs.extend(self.contexts.current.cells.get(&selector(f::glClientActiveTexture)).cloned());
            if call
                .func
                .slots
                .last()
                .is_some_and(|param| param.pointer.is_some_and(|pointer| pointer.access == Access::Keep))
            {
                let (buffer, bind) = self
                    .resolve(call, &Subject::Bound(Class::Buffer, binding(f::glBindBuffer, gl::ARRAY_BUFFER)))
                    .unzip();
                refers.extend(buffer);
                needs.extend(bind.into_iter().flatten());
            }
        }
        match object {
            Some(object) => self.change_object(call, &object, places, std::mem::take(needs), refers),
            None => {
                let node = self.node(call, std::mem::take(needs), refers);
                self.note_first_binding(&node);
                if self.keeps_drawing && self.contexts.current.in_primitive {
                    self.kept.keep(&node);
                }
                if call.func == f::glDisable && call.u32(0) == gl::COLOR_MATERIAL {
                    self.note_tracked_material(Some(&node));
                }
                self.contexts.current.cells.extend(places.into_iter().map(|place| (place, node.clone())));
            }
        }
    }

    /// Before a material stops following the current colour, which it then keeps.
    pub fn note_tracked_material(&mut self, disabling: Option<&Rc<Node>>) {
        let cell = |key: Key| self.contexts.current.cells.get(&Place::State(key)).cloned();
        let switch = cell(Key::new(f::glEnable, gl::COLOR_MATERIAL, 0));
        let Some(enabling) = switch.filter(|switch| switch.call().func == f::glEnable) else { return };
        let (mode, color) = (cell(Key::new(f::glColorMaterial, 0, 0)), cell(slot_key(CURRENT_VALUE, Slot::COLOR)));
        let place = Place::Same(digest((f::glColorMaterial, mode.as_ref().map(|mode| mode.call().words))));
        if let Some(disabling) = disabling {
            self.kept.pair(&enabling, disabling);
        }
        let needs = [Some(enabling.clone()), mode, color].into_iter().flatten().collect();
        self.contexts.current.cells.insert(place, Rc::new(Node::stand_in(&enabling, needs)));
    }

    /// A binding for transform feedback is the bound object's as well as the context's.
    pub fn bind_for_feedback(&mut self, call: Call) {
        let feedback = Subject::Bound(Class::TransformFeedback, selector(f::glBindTransformFeedback));
        self.change(call, &feedback);
        let Some((object, _)) = self.resolve(call, &feedback) else { return };
        let general = binding(f::glBindBuffer, gl::TRANSFORM_FEEDBACK_BUFFER);
        let node = object.cells.borrow_mut().remove(&general);
        self.contexts.current.cells.extend(node.map(|node| (general, node)));
    }

    /// The first binding of a name makes its object.
    fn note_first_binding(&mut self, node: &Rc<Node>) {
        for object in node.refers.iter().filter(|_| makes_object(node.call())) {
            let is_first = !object.origin.borrow().iter().any(|origin| makes_object(origin.call()));
            if is_first {
                // A copy that refers to nothing, since the object would otherwise keep itself alive.
                let mut first = Node::default();
                (first.order, first.binding, first.calls, first.needs) =
                    (node.order, node.binding, node.calls.clone(), node.needs.clone());
                first.subject = node.subject.clone();
                object.origin.borrow_mut().push(Rc::new(first));
            }
        }
    }

    fn change_object(
        &mut self,
        call: Call,
        object: &Rc<Object>,
        places: Vec<Place>,
        mut needs: Vec<Rc<Node>>,
        refers: Vec<Rc<Object>>,
    ) {
        needs.extend(object.origin.borrow().iter().cloned());
        let replaces_storage = call.func.effect == Effect::Upload
            && call.func.work.writes_to(Class::Buffer)
            && call.func.position("offset").is_none();
        if replaces_storage {
            object.buffer_bytes.set(call.words[1]);
            drop((object.cells.take(), object.updates.take(), object.mapping.take()));
        }
        needs.extend(object.mapping.borrow().iter().filter(|_| !unmaps(call)).cloned());
        let earlier = |wanted: &dyn Fn(Call) -> bool| -> Vec<_> {
            object.cells.borrow().values().filter(|node| wanted(node.call())).cloned().collect()
        };
        match call.func.canonical {
            f::glLinkProgram => {
                let linked = earlier(&|call| call.func.effect != Effect::Uniform && call.func != f::reelSaveBinary);
                needs.extend(
                    linked
                        .iter()
                        .flat_map(|node| &node.refers)
                        .flat_map(|shader| shader.contents())
                        .chain(linked.clone()),
                );
            }
            f::glCompileShader => needs.extend(earlier(&|call| call.func.canonical == f::glShaderSource)),
            _ if makes_mipmaps(call) => {
                needs.extend(earlier(&|call| !makes_mipmaps(call)));
                needs.extend(object.updates.borrow().nodes().cloned());
            }
            _ if maps(call) => {
                needs.extend(earlier(&|call| call.func.position("usage").or(call.func.position("flags")).is_some()))
            }
            _ if call.func.effect == Effect::Upload && call.func.work.writes_to(Class::Texture) => {
                needs.extend(earlier(&|call| call.words.get(1) == Some(&gl::GENERATE_MIPMAP.into())))
            }
            _ if copies_from_framebuffer(call) => object.drawn_in.set(Some(self.frame)),
            _ => {}
        }
        let node = self.node(call, needs, refers);
        object.note_change(&node);
        node.subject.get_or_init(|| Rc::downgrade(object));
        self.note_first_binding(&node);
        match call.func.canonical {
            _ if maps(call) || call.func == f::reelMapped => object.mapping.borrow_mut().push(node),
            _ if unmaps(call) => object.mapping.take().first().into_iter().for_each(|map| self.kept.pair(map, &node)),
            f::reelSaveBinary => _ = self.binaries.insert(call.u32(1), [object.contents(), vec![node]].concat()),
            f::glFlushMappedBufferRange | f::glFlushMappedNamedBufferRange if self.is_running => {
                // The offset counts from the mapping's start.
                let mapping = object.mapping.borrow();
                let Some(mapped) = mapping.last().filter(|last| last.call().func == f::reelMapped) else { return };
                let start = mapped.call().words[1].saturating_add(call.words[1]);
                for write in
                    object.updates.borrow().flushed_by(start..start.saturating_add(call.words[2]), mapped.order)
                {
                    self.kept.pair(write, &node);
                }
            }
            _ => match self.is_running.then(|| self.upload(call, object)).flatten() {
                Some(Upload::Part(region)) => object.updates.borrow_mut().add(region, node),
                Some(Upload::Image(place, region)) => {
                    object.updates.borrow_mut().forget_within(&region);
                    object.cells.borrow_mut().insert(place, node);
                }
                None => object.cells.borrow_mut().extend(places.into_iter().map(|place| (place, node.clone()))),
            },
        }
    }
}
