//! Follows how each texture, renderbuffer, window and buffer got its storage, and who else can reach it.

use super::Lifter;
use super::group::names;
use crate::ir::part::Storage;
use glapi::{Class, Effect, Func, f, gl};
use glstate::digest::digest;
use glstate::{Object, ObjectId, buffers};
use reel::Call;
use reel::event::SurfaceSpec;
use rustc_hash::FxHashMap;
use std::rc::{Rc, Weak};

/// The arguments that decide which storage a call gives.
const SHAPE: [&str; 12] = [
    "internalformat",
    "format",
    "type",
    "width",
    "height",
    "depth",
    "border",
    "samples",
    "levels",
    "size",
    "usage",
    "flags",
];

#[derive(Default)]
pub struct Record {
    object: Weak<Object>,
    /// By level and face, a digest of the shape.
    shapes: FxHashMap<[u32; 2], u64>,
    /// The bits for `glClear` of what its texels are.
    pub buffers: Option<u32>,
    pub is_multisampled: bool,
    /// Whether a framebuffer draws to some of its layers at once, which the model does not follow.
    pub is_multiview: bool,
    /// Whether a mipmap build would find all its levels there.
    pub has_mipmaps: bool,
    /// Whether a `glPopAttrib` may have set its parameters back.
    pub has_popped_parameters: bool,
    /// The size and usage of a buffer that `glBufferData` made.
    pub mutable: Option<[u64; 2]>,
    pub was_mapped: bool,
    /// Whether the program can read it at any time.
    is_exposed: bool,
    /// Whether a copy or a clear has given it bytes that the lifter does not have.
    pub is_computed: bool,
    /// The last frame that used it on the GPU, since it got its storage.
    pub used_in: Option<u64>,
}

#[derive(Default)]
pub struct Records {
    /// Objects of other share groups, and deleted ones that are still attached, can have the same name.
    by_name: FxHashMap<Storage, Vec<Record>>,
    surfaces: FxHashMap<ObjectId, u32>,
}

impl Records {
    pub fn storage(&self, object: &Object) -> Storage {
        let surface = (object.id.class == Class::Framebuffer).then(|| self.surfaces.get(&object.id)).flatten();
        Storage(object.id.class, surface.copied().unwrap_or(object.id.name))
    }

    fn namesakes(&mut self, object: &Object) -> &mut Vec<Record> {
        let records = self.by_name.entry(self.storage(object)).or_default();
        records.retain(|record| record.object.strong_count() > 0);
        records
    }

    pub fn of(&mut self, object: &Rc<Object>) -> &mut Record {
        let records = self.namesakes(object);
        let place =
            records.iter().position(|record| record.object.as_ptr() == Rc::as_ptr(object)).unwrap_or_else(|| {
                records.push(Record { object: Rc::downgrade(object), ..Record::default() });
                records.len() - 1
            });
        &mut records[place]
    }

    /// Whether its [`Storage`] stands for no other object.
    pub fn is_alone(&mut self, object: &Rc<Object>) -> bool {
        self.of(object);
        self.namesakes(object).len() == 1
    }

    pub fn is_exposed(&self, storage: Storage) -> bool {
        storage.0 == Class::Buffer && self.by_name.get(&storage).into_iter().flatten().any(|record| record.is_exposed)
    }

    pub fn buffers(&self) -> impl Iterator<Item = Storage> {
        self.by_name.keys().copied().filter(|storage| storage.0 == Class::Buffer)
    }
}

pub fn face(call: Call) -> Option<u32> {
    call.named_u32("target")?.checked_sub(gl::TEXTURE_CUBE_MAP_POSITIVE_X).filter(|&face| face < 6)
}

pub fn builds_mipmaps(func: Func) -> bool {
    func.effect == Effect::Copy && func.work.reads == func.work.writes
}

pub fn gives_storage(func: Func) -> bool {
    matches!(func.effect, Effect::Upload | Effect::Copy)
        && ["internalformat", "usage", "flags"].iter().any(|name| func.position(name).is_some())
}

/// For a call that maps a buffer: its access, as `glMapBufferRange` takes it.
pub fn mapping_access(call: Call) -> Option<u32> {
    let access = call.named_u32("access").filter(|_| call.func.effect == Effect::Map)?;
    Some(match access {
        _ if call.func.position("length").is_some() => access,
        gl::READ_ONLY => gl::MAP_READ_BIT,
        gl::WRITE_ONLY => gl::MAP_WRITE_BIT,
        _ => gl::MAP_READ_BIT | gl::MAP_WRITE_BIT,
    })
}

fn shape(call: Call) -> ([u32; 2], u64) {
    let words = SHAPE.map(|name| call.func.position(name).map(|slot| call.words[slot]));
    ([call.named_u32("level").unwrap_or(0), face(call).unwrap_or(0)], digest(words))
}

impl Record {
    /// Whether a call that gives storage gives just what the object has.
    pub fn has_shape_of(&self, call: Call) -> bool {
        let (image, shape) = shape(call);
        self.shapes.get(&image) == Some(&shape)
    }

    fn take_storage(&mut self, call: Call) {
        let (image, shape) = shape(call);
        if self.shapes.insert(image, shape) != Some(shape) {
            self.has_mipmaps = call.func.position("levels").is_some();
        }
        self.buffers = Some(buffers(call, true));
        self.is_multisampled = call.named_u32("samples").is_some_and(|samples| samples > 0);
        self.mutable = call.named_u32("usage").map(|usage| [call.words[1], usage.into()]);
        (self.is_computed, self.used_in) = (false, None);
    }
}

impl Lifter {
    /// Takes in a call after its effects have been worked out.
    pub(super) fn follow_records(&mut self, call: Call) {
        let (func, work) = (call.func, &call.func.work);
        if func == f::reelSurface
            && let Some(surface) = self.model.surface(call.u32(0))
        {
            self.records.surfaces.insert(surface.id, call.u32(0));
            self.records.of(surface).is_multisampled = SurfaceSpec::of(call.words).samples > 1;
        } else if func.effect == Effect::Delete {
            for class in [Class::Texture, Class::Renderbuffer, Class::Buffer] {
                for storage in names(call, class).map(|name| Storage(class, name)) {
                    let is_gone = |all: &Vec<Record>| all.iter().all(|record| record.object.strong_count() == 0);
                    if self.records.by_name.get(&storage).is_some_and(is_gone) {
                        self.records.by_name.remove(&storage);
                    }
                }
            }
        } else if func.effect == Effect::Attach && func.position("numViews").is_some() {
            let textures = names(call, Class::Texture).filter_map(|name| self.model.named(Class::Texture, name));
            textures.for_each(|texture| self.records.of(texture).is_multiview = true);
        } else if let Some(object) = work.configures.and_then(|operand| self.model.operand(call, operand)) {
            if let Some(access) = mapping_access(call) {
                let record = self.records.of(&object);
                record.was_mapped = true;
                record.is_exposed |= access & gl::MAP_PERSISTENT_BIT != 0 && access & gl::MAP_READ_BIT != 0;
            } else if object.id.class == Class::Texture {
                let is_pushed = self.model.bindings().pushed_textures().any(|pushed| Rc::ptr_eq(pushed, &object));
                let record = self.records.of(&object);
                record.has_popped_parameters |= is_pushed;
                // A build stops at the last level that is in use.
                record.has_mipmaps &=
                    !matches!(call.named_u32("pname"), Some(gl::TEXTURE_BASE_LEVEL | gl::TEXTURE_MAX_LEVEL));
            }
        } else if let &[operand] = work.writes
            && operand.class() != Some(Class::Framebuffer)
            && let Some(object) = self.model.operand(call, operand)
        {
            let record = self.records.of(&object);
            if gives_storage(func) {
                record.take_storage(call);
            } else {
                record.has_mipmaps |= builds_mipmaps(func);
                record.is_computed |= !matches!(func.effect, Effect::Upload | Effect::Event);
            }
        }
    }
}
