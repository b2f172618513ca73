//! Calls that write state or an object's contents, and what each depends on.

use super::follow::Tracker;
use super::graph::{Node, Object, Place};
use super::subject::{Subject, at_target, binding, binds, copies_by_name, framebuffer, place, selector};
use glapi::state::{ARRAY_POINTER, ARRAY_SWITCH, CURRENT_VALUE, INDEX_BUFFER, slot_key};
use glapi::state::{Key, TEXTURE_TARGETS, captures_modelview, keys};
use glapi::{Access, Class, Effect, Operand, Slot, Target, f, gl};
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
        let mut sources = Vec::new();
        if call
            .func
            .slots
            .iter()
            .any(|param| param.pointer.is_some_and(|pointer| pointer.buffer == Some(Target::PixelUnpack)))
        {
            let is_transfer = |place: &Place| matches!(place, Place::State(key) if matches!(key.family, f::glPixelStorei | f::glPixelTransferf));
            needs.extend(
                self.contexts
                    .current
                    .cells
                    .iter()
                    .filter(|(place, _)| is_transfer(place))
                    .map(|(_, node)| node.clone()),
            );
            sources.push(Subject::Bound(Class::Buffer, binding(f::glBindBuffer, gl::PIXEL_UNPACK_BUFFER)));
        }
        match call.func.canonical {
            f::glCopyBufferSubData => sources.extend(at_target(call, 0, 0)),
            _ if copies_by_name(call) => sources.push(Subject::Named(0)),
            _ if copies_from_framebuffer(call) => sources.push(framebuffer(gl::READ_FRAMEBUFFER)),
            _ if call.func.effect == (Effect::RasterPos { is_transformed: true }) => needs.extend(self.matrices(false)),
            _ => {}
        }
        for (object, bindings) in sources.iter().filter_map(|source| self.resolve(call, source)) {
            needs.extend(bindings.into_iter().chain(object.contents()));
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
        let places = self.places(call);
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
                self.contexts.current.cells.extend(places.into_iter().map(|place| (place, node.clone())));
            }
        }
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
        needs.extend(object.mapping.borrow().iter().filter(|_| !unmaps(call)).cloned());
        let earlier = |wanted: &dyn Fn(Call) -> bool| -> Vec<_> {
            object.cells.borrow().values().filter(|node| wanted(node.call())).cloned().collect()
        };
        match call.func.canonical {
            f::glBufferData | f::glNamedBufferData => object.cells.borrow_mut().clear(),
            f::glLinkProgram => {
                let linked = earlier(&|call| call.func.effect != Effect::Uniform);
                needs.extend(
                    linked
                        .iter()
                        .flat_map(|node| &node.refers)
                        .flat_map(|shader| shader.contents())
                        .chain(linked.clone()),
                );
            }
            f::glCompileShader => needs.extend(earlier(&|call| call.func.canonical == f::glShaderSource)),
            _ if makes_mipmaps(call) => needs.extend(earlier(&|call| !makes_mipmaps(call))),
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
        node.subject.get_or_init(|| Rc::downgrade(object));
        self.note_first_binding(&node);
        match call.func.canonical {
            _ if maps(call) || call.func == f::reelMapped => object.mapping.borrow_mut().push(node),
            _ if unmaps(call) => object.mapping.take().first().into_iter().for_each(|map| self.kept.pair(map, &node)),
            _ => object.cells.borrow_mut().extend(places.into_iter().map(|place| (place, node.clone()))),
        }
    }
}
