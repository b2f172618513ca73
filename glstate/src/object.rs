//! Objects. One lives for as long as a name, a binding or an attachment refers to it, as in GL (4.6, section 5.1.3).

use glapi::{Class, Func, gl};
use reel::Size;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// A call's place in the trace.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Position {
    pub frame: u64,
    pub call: usize,
}

/// A window or pbuffer is the framebuffer with the name 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct ObjectId {
    pub class: Class,
    /// As it was recorded.
    pub name: u32,
    /// Tells it from other objects that have had its name, in this context or another.
    pub serial: u64,
}

impl std::fmt::Display for ObjectId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.class, self.name) {
            (Class::Framebuffer, 0) => out.write_str("the window"),
            (class, name) => write!(out, "{} {name}", format!("{class:?}").to_lowercase()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Write {
    pub at: Position,
    pub func: Func,
}

/// An object's contents at some moment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Version {
    pub object: ObjectId,
    /// The last call before that moment which may have written to it.
    pub written: Option<Write>,
}

#[derive(Clone)]
pub struct Attachment {
    pub object: Rc<Object>,
    pub level: u32,
    /// Or the face of a cube map.
    pub layer: Option<u32>,
}

pub struct Object {
    pub id: ObjectId,
    /// Of a texture: the target that it was created for or first bound to. 0 before that.
    pub target: Cell<u32>,
    /// Of a surface, a renderbuffer, or level 0 of a texture.
    pub size: Cell<Option<Size>>,
    /// Whether its name has been deleted, and so may mean another object.
    pub is_deleted: Cell<bool>,
    pub(crate) written: Cell<Option<Write>>,
    /// The images of a framebuffer by attachment point. The buffers of a vertex array object by binding point, and at
    /// `GL_ELEMENT_ARRAY_BUFFER`. The buffers of a transform feedback object by index.
    pub attached: RefCell<BTreeMap<u32, Attachment>>,
    /// Of a texture view or a buffer texture: the object whose contents it shows, which has its own.
    pub(crate) storage: RefCell<Option<Rc<Object>>>,
    /// Of a framebuffer.
    pub draw_buffers: RefCell<Vec<u32>>,
    pub read_buffer: Cell<u32>,
}

impl Object {
    pub(crate) fn new(id: ObjectId) -> Rc<Object> {
        let is_framebuffer = id.class == Class::Framebuffer;
        let first = if id.name == 0 { gl::BACK } else { gl::COLOR_ATTACHMENT0 };
        Rc::new(Object {
            id,
            target: Cell::new(0),
            size: Cell::new(None),
            is_deleted: Cell::new(false),
            written: Cell::new(None),
            attached: RefCell::default(),
            storage: RefCell::default(),
            draw_buffers: RefCell::new(Vec::from_iter(is_framebuffer.then_some(first))),
            read_buffer: Cell::new(first),
        })
    }

    /// The object that holds its contents: itself, unless it is a view.
    pub fn holder(self: &Rc<Object>) -> Rc<Object> {
        self.storage.borrow().clone().unwrap_or_else(|| self.clone())
    }

    /// Of the object that holds its contents.
    pub fn version(self: &Rc<Object>) -> Version {
        let holder = self.holder();
        Version { object: holder.id, written: holder.written.get() }
    }

    pub fn at(&self, point: u32) -> Option<Rc<Object>> {
        self.attached.borrow().get(&point).map(|attachment| attachment.object.clone())
    }

    pub(crate) fn attach(&self, point: u32, object: Option<Rc<Object>>, level: u32, layer: Option<u32>) {
        match object {
            Some(object) => self.attached.borrow_mut().insert(point, Attachment { object, level, layer }),
            None => self.attached.borrow_mut().remove(&point),
        };
    }
}
