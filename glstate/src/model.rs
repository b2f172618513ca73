//! Follows the calls that create, bind, attach and delete objects.

use crate::bindings::{Bindings, set};
use crate::contexts::{ContextId, Contexts, GroupId};
use crate::lists::{ListState, Lists};
use crate::object::{Object, ObjectId, Position};
use glapi::{Access, Class, Effect, Input, Slot, f, gl};
use reel::event::SurfaceSpec;
use reel::{Call, Size};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// GL's own limit on the nesting of display lists, and how many of their calls are followed for one of the trace's.
const LIST_DEPTH: usize = 64;
const MOST_LIST_CALLS: usize = 1 << 20;

type Names = FxHashMap<(Class, u32), Rc<Object>>;

#[derive(Default)]
struct Context {
    bindings: Bindings,
    /// Of the classes that are not shared, and the vertex array and transform feedback objects that are called 0.
    names: Names,
    lists: ListState,
}

#[derive(Default)]
struct Group {
    names: Names,
    lists: Lists,
}

#[derive(Default)]
pub struct Model {
    contexts: Contexts<Context, Group>,
    surfaces: FxHashMap<u32, Rc<Object>>,
    objects_made: u64,
    /// The place of the call that is being followed. A client that looks at versions keeps it up to date.
    pub now: Position,
}

/// Programs, lists and the like have nothing that is modelled as an object.
fn is_modelled(class: Class) -> bool {
    use Class::*;
    matches!(class, Buffer | Texture | Renderbuffer | Sampler | Framebuffer | VertexArray | TransformFeedback)
}

/// For a call that binds to a unit that it names, or to several from a first on: each unit with the name that it gets.
/// With no array, they all get 0.
pub fn units(call: Call) -> impl Iterator<Item = (u32, u32)> {
    /// More than any driver has.
    const MOST_UNITS: usize = 1024;
    let (first, count, names) = match call.func.position("first") {
        Some(first) => (first, (call.words[first + 1] as i32).max(0) as usize, first + 2),
        None => (0, 1, 1),
    };
    let names = call.elements(names).map(|name| name as u32).chain(std::iter::repeat(0));
    (call.u32(first)..=u32::MAX).zip(names).take(count.min(MOST_UNITS))
}

impl Model {
    pub fn context(&self) -> ContextId {
        self.contexts.id()
    }

    pub fn group(&self) -> GroupId {
        self.contexts.group()
    }

    /// Of the current context.
    pub fn bindings(&self) -> &Bindings {
        &self.contexts.current.bindings
    }

    pub fn is_compiling_list(&self) -> bool {
        self.contexts.current.lists.is_compiling()
    }

    /// What a name means in the current context, if it has been used there or in its share group.
    pub fn named(&self, class: Class, name: u32) -> Option<&Rc<Object>> {
        let names = if class.is_shared() { &self.contexts.shared.names } else { &self.contexts.current.names };
        names.get(&(class, name))
    }

    pub fn surface(&self, id: u32) -> Option<&Rc<Object>> {
        self.surfaces.get(&id)
    }

    /// What is bound to a target: for a texture on the active unit, and for a framebuffer the surface in place of 0.
    /// A vertex array or transform feedback object has the target 0.
    pub fn bound(&self, class: Class, target: u32) -> Option<Rc<Object>> {
        let bindings = self.bindings();
        let bound = |target: u32| bindings.bound.get(&(class, target));
        match (class, target) {
            (Class::Texture, _) => self.texture_on(bindings.units.active, target),
            (Class::Buffer, gl::ELEMENT_ARRAY_BUFFER) => self.bound(Class::VertexArray, 0)?.at(target),
            (Class::Framebuffer, gl::READ_FRAMEBUFFER) => bound(target).or(bindings.surfaces[1].as_ref()).cloned(),
            (Class::Framebuffer, _) => bound(gl::DRAW_FRAMEBUFFER).or(bindings.surfaces[0].as_ref()).cloned(),
            (Class::VertexArray | Class::TransformFeedback, _) => bound(0).or_else(|| self.named(class, 0)).cloned(),
            _ => bound(target).cloned(),
        }
    }

    /// The face of a cube map stands for the cube map.
    pub fn texture_on(&self, unit: u32, target: u32) -> Option<Rc<Object>> {
        let is_face = (gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z).contains(&target);
        self.bindings().units.textures.get(&(unit, if is_face { gl::TEXTURE_CUBE_MAP } else { target })).cloned()
    }

    /// Takes the trace's next call, with all that it does, and runs the display lists that it calls.
    pub fn follow(&mut self, call: Call) {
        self.follow_with(call, &mut |model, call| {
            model.bind(call);
            call.func.work.writes.iter().for_each(|&operand| model.write(call, operand));
        });
    }

    /// Hands `each` the calls that run now: this one unless a list only stores it, and those of the lists that it calls.
    /// `each` has to [`Model::bind`] them.
    pub fn follow_with(&mut self, call: Call, each: &mut impl FnMut(&mut Model, Call)) {
        let Contexts { current, shared, .. } = &mut self.contexts;
        if current.lists.compile(call, &mut shared.lists) {
            self.run(call, 0, &mut { MOST_LIST_CALLS }, each);
        }
    }

    fn run(&mut self, call: Call, depth: usize, budget: &mut usize, each: &mut impl FnMut(&mut Model, Call)) {
        each(self, call);
        let Contexts { current, shared, .. } = &mut self.contexts;
        for list in current.lists.called(call, &shared.lists).into_iter().filter(|_| depth < LIST_DEPTH) {
            for call in list.iter() {
                let Some(left) = budget.checked_sub(1) else { return };
                *budget = left;
                self.run(call, depth + 1, budget, each);
            }
        }
    }

    /// The object with this name, which is made if there is none.
    fn object(&mut self, class: Class, name: u32) -> Rc<Object> {
        let Contexts { current, shared, .. } = &mut self.contexts;
        let names = if class.is_shared() { &mut shared.names } else { &mut current.names };
        let make = || {
            self.objects_made += 1;
            Object::new(ObjectId { class, name, serial: self.objects_made })
        };
        names.entry((class, name)).or_insert_with(make).clone()
    }

    pub(crate) fn unless_0(&mut self, class: Class, name: u32) -> Option<Rc<Object>> {
        (name != 0).then(|| self.object(class, name))
    }

    /// The bound vertex array or transform feedback object.
    fn container(&mut self, class: Class) -> Rc<Object> {
        self.bound(class, 0).unwrap_or_else(|| self.object(class, 0))
    }

    fn bindings_mut(&mut self) -> &mut Bindings {
        &mut self.contexts.current.bindings
    }

    /// All that a call which runs does, apart from writing contents. A client that goes through display lists
    /// by itself calls this and [`Model::write`], and not [`Model::follow`].
    #[inline]
    pub fn bind(&mut self, call: Call) {
        match call.func.effect {
            Effect::Attribute { .. } | Effect::Matrix(_) | Effect::Uniform | Effect::Query | Effect::Draw(_) => {}
            Effect::Set { family, .. } => match family {
                f::glBindTexture => self.bind_texture(self.bindings().units.active, Some(call.u32(0)), call.u32(1)),
                f::glBindSampler => self.bind_sampler(call.u32(0), call.u32(1)),
                f::glBindBuffer => self.bind_to(Class::Buffer, call.u32(0), call.u32(1)),
                f::glBindRenderbuffer => self.bind_to(Class::Renderbuffer, call.u32(0), call.u32(1)),
                f::glBindFramebuffer => self.bind_to(Class::Framebuffer, call.u32(0), call.u32(1)),
                f::glBindBufferBase => {
                    self.bind_to(Class::Buffer, call.u32(0), call.u32(2));
                    self.bind_indexed(call.u32(0), call.u32(1), call.u32(2));
                }
                _ => {}
            },
            Effect::Event => self.event(call),
            Effect::Create => self.create(call),
            Effect::Delete => self.delete(call),
            Effect::Array(input) => self.array_pointer(call, input),
            Effect::Attach => self.attach(call),
            Effect::Upload | Effect::Copy => self.note_size(call),
            _ => self.other(call),
        }
    }

    fn event(&mut self, call: Call) {
        self.contexts.follow(call);
        match call.func {
            f::reelSurface => {
                let SurfaceSpec { width, height, .. } = SurfaceSpec::of(call.words);
                self.objects_made += 1;
                let id = ObjectId { class: Class::Framebuffer, name: 0, serial: self.objects_made };
                self.surfaces
                    .entry(call.u32(0))
                    .or_insert_with(|| Object::new(id))
                    .size
                    .set(Some(Size { width, height }));
            }
            f::reelDestroySurface => _ = self.surfaces.remove(&call.u32(0)),
            f::reelMakeCurrent => {
                self.bindings_mut().surfaces = [1, 2].map(|slot| self.surface(call.u32(slot)).cloned())
            }
            _ => {}
        }
    }

    fn create(&mut self, call: Call) {
        let Some((slot, param)) = call.func.slots.iter().enumerate().next_back() else { return };
        let makes_names = param.pointer.is_some_and(|pointer| pointer.access == Access::Create);
        let Some(class) = param.class.filter(|&class| makes_names && is_modelled(class)) else { return };
        for name in call.elements(slot).filter(|&name| name != 0) {
            let object = self.object(class, name as u32);
            if call.func.canonical == f::glCreateTextures {
                object.target.set(call.u32(0));
            }
        }
    }

    fn delete(&mut self, call: Call) {
        let Contexts { current, shared, .. } = &mut self.contexts;
        current.bindings.programs.follow(call);
        let Some((slot, class)) = (0..).zip(call.func.slots).find_map(|(slot, param)| Some((slot, param.class?)))
        else {
            return;
        };
        for name in call.elements(slot).filter(|&name| name != 0) {
            let names = if class.is_shared() { &mut shared.names } else { &mut current.names };
            if let Some(object) = names.remove(&(class, name as u32)) {
                object.is_deleted.set(true);
                let defaults =
                    [Class::VertexArray, Class::TransformFeedback].map(|class| current.names.get(&(class, 0)));
                current.bindings.unbind(&object, defaults.into_iter().flatten());
            }
        }
    }

    fn bind_to(&mut self, class: Class, target: u32, name: u32) {
        let object = self.unless_0(class, name);
        match target {
            gl::ELEMENT_ARRAY_BUFFER => self.container(Class::VertexArray).attach(target, object, 0, None),
            gl::FRAMEBUFFER => {
                set(&mut self.bindings_mut().bound, (class, gl::DRAW_FRAMEBUFFER), object.clone());
                set(&mut self.bindings_mut().bound, (class, gl::READ_FRAMEBUFFER), object);
            }
            _ => set(&mut self.bindings_mut().bound, (class, target), object),
        }
    }

    fn bind_indexed(&mut self, target: u32, index: u32, name: u32) {
        let buffer = self.unless_0(Class::Buffer, name);
        if target == gl::TRANSFORM_FEEDBACK_BUFFER {
            self.container(Class::TransformFeedback).attach(index, buffer, 0, None);
        } else {
            set(&mut self.bindings_mut().indexed_buffers, (target, index), buffer);
        }
    }

    /// Without a target, a texture goes to its own, and 0 to every one.
    fn bind_texture(&mut self, unit: u32, target: Option<u32>, name: u32) {
        let texture = self.unless_0(Class::Texture, name);
        let textures = &mut self.bindings_mut().units.textures;
        match (texture, target) {
            (None, Some(target)) => _ = textures.remove(&(unit, target)),
            (None, None) => textures.retain(|&(other, _), _| other != unit),
            (Some(texture), _) => {
                if texture.target.get() == 0 {
                    texture.target.set(target.unwrap_or(0));
                }
                // GL refuses a texture at another target than its own.
                let own = texture.target.get();
                if own != 0 && target.is_none_or(|target| target == own) {
                    textures.insert((unit, own), texture);
                }
            }
        }
    }

    fn bind_sampler(&mut self, unit: u32, name: u32) {
        let sampler = self.unless_0(Class::Sampler, name);
        set(&mut self.bindings_mut().samplers, unit, sampler);
    }

    fn bind_image(&mut self, unit: u32, name: u32, is_writable: bool) {
        let image = self.unless_0(Class::Texture, name).map(|texture| (texture, is_writable));
        set(&mut self.bindings_mut().images, unit, image);
    }

    /// A generic attribute's pointer uses the binding point of its own number. Fixed-function arrays come after those.
    fn array_pointer(&mut self, call: Call, input: Input) {
        let Some(slot) = input.slot(call.words[0], self.bindings().client_unit) else { return };
        let point = slot.generic_index().unwrap_or((Slot::COUNT + slot.index()) as u32);
        self.container(Class::VertexArray).attach(point, self.bound(Class::Buffer, gl::ARRAY_BUFFER), 0, None);
    }

    /// For a call that names the vertex array object first, or else means the bound one.
    fn vertex_buffers(&mut self, call: Call) {
        let is_named = call.func.slots[0].class == Some(Class::VertexArray);
        let arrays =
            if is_named { self.object(Class::VertexArray, call.u32(0)) } else { self.container(Class::VertexArray) };
        let first = usize::from(is_named);
        let buffers = match call.func.canonical {
            f::glVertexArrayElementBuffer => vec![(gl::ELEMENT_ARRAY_BUFFER, call.u32(1))],
            f::glBindVertexBuffers | f::glVertexArrayVertexBuffers => units(call).collect(),
            _ => vec![(call.u32(first), call.u32(first + 1))],
        };
        for (point, name) in buffers {
            arrays.attach(point, self.unless_0(Class::Buffer, name), 0, None);
        }
    }

    fn other(&mut self, call: Call) {
        let unit = || call.u32(0).wrapping_sub(gl::TEXTURE0);
        match call.func.canonical {
            f::glActiveTexture => self.bindings_mut().units.active = unit(),
            f::glClientActiveTexture => self.bindings_mut().client_unit = unit(),
            f::glBindVertexArray => self.bind_to(Class::VertexArray, 0, call.u32(0)),
            f::glBindTransformFeedback => self.bind_to(Class::TransformFeedback, 0, call.u32(1)),
            f::glBindMultiTextureEXT => self.bind_texture(unit(), Some(call.u32(1)), call.u32(2)),
            f::glBindTextureUnit | f::glBindTextures => {
                units(call).for_each(|(unit, name)| self.bind_texture(unit, None, name))
            }
            f::glBindSamplers => units(call).for_each(|(unit, name)| self.bind_sampler(unit, name)),
            f::glBindImageTextures => units(call).for_each(|(unit, name)| self.bind_image(unit, name, true)),
            f::glBindImageTexture | f::glBindImageTextureEXT => {
                self.bind_image(call.u32(0), call.u32(1), call.u32(5) != gl::READ_ONLY)
            }
            f::glBindBuffersBase | f::glBindBuffersRange => {
                units(call).for_each(|(index, name)| self.bind_indexed(call.u32(0), index, name))
            }
            f::glTransformFeedbackBufferBase | f::glTransformFeedbackBufferRange => {
                let buffer = self.unless_0(Class::Buffer, call.u32(2));
                self.object(Class::TransformFeedback, call.u32(0)).attach(call.u32(1), buffer, 0, None);
            }
            f::glBindVertexBuffer
            | f::glBindVertexBuffers
            | f::glVertexArrayVertexBuffer
            | f::glVertexArrayVertexBuffers
            | f::glVertexArrayBindVertexBufferEXT
            | f::glVertexArrayElementBuffer => self.vertex_buffers(call),
            f::glBeginTransformFeedback | f::glResumeTransformFeedback => self.bindings_mut().is_capturing = true,
            f::glEndTransformFeedback | f::glPauseTransformFeedback => self.bindings_mut().is_capturing = false,
            f::glPushAttrib => self.bindings_mut().push(call.u32(0)),
            f::glPopAttrib => self.bindings_mut().pop(),
            f::glPushClientAttrib => {
                let arrays = self.container(Class::VertexArray);
                self.bindings_mut().push_client(call.u32(0), &arrays);
            }
            f::glPopClientAttrib => {
                let default = self.object(Class::VertexArray, 0);
                self.bindings_mut().pop_client(&default);
            }
            _ => self.bindings_mut().programs.follow(call),
        }
    }
}
