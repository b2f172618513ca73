//! What one context has bound.

use crate::object::Object;
use crate::programs::Programs;
use glapi::{Class, gl};
use std::collections::BTreeMap;
use std::rc::Rc;

/// The depth of both attribute stacks in every driver that we know.
const STACK_DEPTH: usize = 16;

/// The texture bindings, which `glPushAttrib` saves.
#[derive(Clone, Default)]
pub struct Units {
    pub active: u32,
    /// By unit and target.
    pub textures: BTreeMap<(u32, u32), Rc<Object>>,
}

/// What `glPushClientAttrib` saves of the bindings.
struct SavedClient {
    mask: u32,
    client_unit: u32,
    bound: BTreeMap<(Class, u32), Rc<Object>>,
    /// The buffers that the bound vertex array object had.
    arrays: Option<BTreeMap<u32, crate::object::Attachment>>,
}

/// What is absent has 0 bound.
#[derive(Default)]
pub struct Bindings {
    pub units: Units,
    pub client_unit: u32,
    /// By class and target, with target 0 for a class that has none. The index buffer is the vertex array object's.
    pub(crate) bound: BTreeMap<(Class, u32), Rc<Object>>,
    /// By target and index. Those for transform feedback are that object's.
    pub indexed_buffers: BTreeMap<(u32, u32), Rc<Object>>,
    /// By unit, each with whether shaders may write to it.
    pub images: BTreeMap<u32, (Rc<Object>, bool)>,
    pub samplers: BTreeMap<u32, Rc<Object>>,
    pub programs: Programs,
    /// Between `glBeginTransformFeedback` and its end.
    pub is_capturing: bool,
    /// The surfaces that it draws to and reads from.
    pub(crate) surfaces: [Option<Rc<Object>>; 2],
    pushed: Vec<Option<Units>>,
    pushed_client: Vec<SavedClient>,
}

/// Sets an entry, or removes it for `None`.
pub(crate) fn set<Key: Ord, Value>(map: &mut BTreeMap<Key, Value>, key: Key, value: Option<Value>) {
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}

impl Bindings {
    /// The textures that a pop would bind again.
    pub fn pushed_textures(&self) -> impl Iterator<Item = &Rc<Object>> {
        self.pushed.iter().flatten().flat_map(|units| units.textures.values())
    }

    pub(crate) fn push(&mut self, mask: u32) {
        if self.pushed.len() < STACK_DEPTH {
            self.pushed.push((mask & gl::TEXTURE_BIT != 0).then(|| self.units.clone()));
        }
    }

    /// Drivers differ in what they bind in place of a texture that has been deleted. Here it is none.
    pub(crate) fn pop(&mut self) {
        if let Some(units) = self.pushed.pop().flatten() {
            self.units = units;
            self.units.textures.retain(|_, texture| !texture.is_deleted.get());
        }
    }

    pub(crate) fn push_client(&mut self, mask: u32, vertex_array: &Object) {
        if self.pushed_client.len() < STACK_DEPTH {
            let arrays = (mask & gl::CLIENT_VERTEX_ARRAY_BIT != 0).then(|| vertex_array.attached.borrow().clone());
            self.pushed_client.push(SavedClient {
                mask,
                client_unit: self.client_unit,
                bound: self.bound.clone(),
                arrays,
            });
        }
    }

    pub(crate) fn pop_client(&mut self, default_vertex_array: &Rc<Object>) {
        let Some(SavedClient { mask, client_unit, bound, arrays }) = self.pushed_client.pop() else { return };
        let saved = |key: (Class, u32)| bound.get(&key).filter(|object| !object.is_deleted.get()).cloned();
        for (bit, key) in [
            (gl::CLIENT_PIXEL_STORE_BIT, (Class::Buffer, gl::PIXEL_PACK_BUFFER)),
            (gl::CLIENT_PIXEL_STORE_BIT, (Class::Buffer, gl::PIXEL_UNPACK_BUFFER)),
            (gl::CLIENT_VERTEX_ARRAY_BIT, (Class::Buffer, gl::ARRAY_BUFFER)),
            (gl::CLIENT_VERTEX_ARRAY_BIT, (Class::VertexArray, 0)),
        ] {
            if mask & bit != 0 {
                set(&mut self.bound, key, saved(key));
            }
        }
        if let Some(arrays) = arrays {
            self.client_unit = client_unit;
            bound.get(&(Class::VertexArray, 0)).unwrap_or(default_vertex_array).attached.replace(arrays);
        }
    }

    /// Deleting an object takes it out of the current context's bindings, and out of the containers that are bound
    /// there. Other contexts and containers keep it (GL 4.6, section 5.1.2).
    pub(crate) fn unbind<'a>(&mut self, object: &Rc<Object>, defaults: impl Iterator<Item = &'a Rc<Object>>) {
        let stays = |other: &Rc<Object>| !Rc::ptr_eq(other, object);
        self.units.textures.retain(|_, texture| stays(texture));
        self.images.retain(|_, (texture, _)| stays(texture));
        self.samplers.retain(|_, sampler| stays(sampler));
        self.indexed_buffers.retain(|_, buffer| stays(buffer));
        self.bound.retain(|_, bound| stays(bound));
        let detach =
            |container: &Object| container.attached.borrow_mut().retain(|_, attachment| stays(&attachment.object));
        self.bound.values().for_each(|container| detach(container));
        defaults.filter(|default| !self.bound.contains_key(&(default.id.class, 0))).for_each(|default| detach(default));
    }
}
