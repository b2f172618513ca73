//! Follows the textures, renderbuffers and buffers of a whole recording: their memory, their use, and what leaks.

use super::formats;
use analyzer::inspection::{Leak, Memory, Resource};
use anyhow::Result;
use glapi::{Class, Effect, Func, f, gl};
use glstate::{Model, Object, ObjectId, Position};
use optimizer::survey::last_text;
use reel::{Call, Reel};
use replayer::Progress;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};

/// Objects of one kind leak if some that are never deleted are made in so many frames, and in each quarter of the recording
/// after the first. Loading stops sooner, and streaming deletes.
const LEAKING_FRAMES: usize = 8;

struct Storage {
    object: Weak<Object>,
    about: String,
    /// The bytes of each level of each face.
    images: BTreeMap<(u32, u32), f64>,
    has_generated_mipmaps: bool,
    made: (Position, Func),
    last_use: u64,
}

impl Storage {
    fn bytes(&self) -> u64 {
        let counted = self.images.iter().filter(|((_, level), _)| *level == 0 || !self.has_generated_mipmaps);
        (counted.map(|(_, bytes)| bytes).sum::<f64>() * if self.has_generated_mipmaps { 4.0 / 3.0 } else { 1.0 }) as u64
    }

    /// For a call that gives a texture or a renderbuffer an image, or all of its levels.
    fn define(&mut self, call: Call, slot: usize, target: u32) {
        // GL 1.0 gave the number of components.
        let format = match call.u32(slot) {
            count @ 1..=4 => ["GL_LUMINANCE", "GL_LUMINANCE_ALPHA", "GL_RGB", "GL_RGBA"][count as usize - 1].to_owned(),
            _ => call.arg_text(slot).to_string(),
        };
        let sides = ["width", "height", "depth"].map(|name| call.named_u32(name));
        let (first, levels) = (call.named_u32("level").unwrap_or(0), call.named_u32("levels"));
        let face = call
            .named_u32("target")
            .filter(|face| (gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z).contains(face));
        let faces = if target == gl::TEXTURE_CUBE_MAP && face.is_none() { 6.0 } else { 1.0 };
        let samples = call.named_u32("samples").unwrap_or(0);
        for level in 0..levels.unwrap_or(1).min(u32::BITS) {
            let [width, height, depth] = sides.map(|side| side.unwrap_or(1));
            let shrunk = |side: u32| f64::from((side >> level).max(side.min(1)));
            let texels =
                shrunk(width) * shrunk(height) * if target == gl::TEXTURE_3D { shrunk(depth) } else { depth.into() };
            let bytes = texels * faces * f64::from(samples.max(1)) * formats::bits(&format) / 8.0;
            self.images.insert((face.unwrap_or(0), first.saturating_add(level)), bytes);
        }
        if first == 0 {
            let size = Vec::from_iter(sides.iter().flatten().map(u32::to_string)).join("×");
            let cube = if target == gl::TEXTURE_CUBE_MAP { " cube" } else { "" };
            let samples = if samples > 1 { format!(", {samples} samples") } else { String::new() };
            self.about = format!("{size}{cube} {format}{samples}");
        }
    }
}

#[derive(Default)]
pub struct Inventory {
    alive: BTreeMap<ObjectId, Storage>,
    labels: BTreeMap<(Class, u32), String>,
    /// The objects and the labels of the frame in question.
    in_frame: BTreeMap<ObjectId, Resource>,
    labels_in_frame: BTreeMap<(Class, u32), String>,
    pub memory: Memory,
    pub leaks: Vec<Leak>,
}

impl Inventory {
    fn follow_storage(&mut self, model: &Model, call: Call) {
        let (func, &[operand]) = (call.func, call.func.work.writes) else { return };
        let Some(object) = model.operand(call, operand) else { return };
        let format = func.position("internalformat").filter(|_| func.position("width").is_some());
        let size = func.position("size").filter(|_| func.effect == Effect::Upload && func.position("offset").is_none());
        if format.is_none() && size.is_none() {
            let generates =
                func.effect == Effect::Copy && func.work.reads == func.work.writes && object.id.class == Class::Texture;
            self.alive.get_mut(&object.id).into_iter().for_each(|storage| storage.has_generated_mipmaps |= generates);
            return;
        }
        let storage = self.alive.entry(object.id).or_insert_with(|| Storage {
            object: Rc::downgrade(&object),
            about: String::new(),
            images: BTreeMap::new(),
            has_generated_mipmaps: false,
            made: (model.now, func),
            last_use: model.now.frame,
        });
        if let Some(slot) = format {
            storage.define(call, slot, object.target.get());
        } else if let Some(slot) = size {
            storage.images.insert((0, 0), (call.words[slot] as i64).max(0) as f64);
            storage.about = call.arg_text(call.words.len() - 1).to_string();
        }
    }

    /// For each call that runs, after the model has taken it in.
    fn follow(&mut self, model: &Model, call: Call) {
        match (call.func.canonical, call.func.effect) {
            (f::glObjectLabel, _) => {
                _ = self.labels.insert((Class::Tagged(0).resolve(call.words), call.u32(1)), last_text(call))
            }
            // A name that is handed out again does not keep its label.
            (_, Effect::Create) if !self.labels.is_empty() => {
                let Some((slot, class)) =
                    call.words.len().checked_sub(1).and_then(|last| Some((last, call.func.slots[last].class?)))
                else {
                    return;
                };
                call.elements(slot).for_each(|name| _ = self.labels.remove(&(class, name as u32)));
            }
            (_, Effect::Upload | Effect::Copy) => self.follow_storage(model, call),
            _ => {}
        }
        for (operands, writes) in [(call.func.work.reads, false), (call.func.work.writes, true)] {
            for &operand in operands {
                model.contents(call, operand, writes, |object| {
                    self.alive
                        .get_mut(&object.holder().id)
                        .into_iter()
                        .for_each(|storage| storage.last_use = model.now.frame)
                });
            }
        }
    }

    /// `is_wanted` says that this is the frame in question.
    fn end_frame(&mut self, is_wanted: bool) {
        let mut totals = [0u64; 2];
        for (id, storage) in &self.alive {
            if is_wanted {
                let (name, about, first_frame) = (id.name, storage.about.clone(), Some(storage.made.0.frame));
                let label = self.labels.get(&(id.class, name)).filter(|label| !label.is_empty()).cloned();
                self.in_frame.insert(
                    *id,
                    Resource { name, label, about, bytes: storage.bytes(), first_frame, ..Resource::default() },
                );
            }
            if let Some(resource) = self.in_frame.get_mut(id) {
                resource.last_use = Some(storage.last_use);
            }
            let total = &mut totals[usize::from(id.class == Class::Buffer)];
            *total = total.saturating_add(if storage.object.strong_count() > 0 { storage.bytes() } else { 0 });
        }
        self.alive.retain(|_, storage| storage.object.strong_count() > 0);
        self.memory.textures.push(totals[0]);
        self.memory.buffers.push(totals[1]);
        if is_wanted {
            self.labels_in_frame.clone_from(&self.labels);
        }
    }

    fn find_leaks(&mut self, frames: u64) {
        let mut kinds = BTreeMap::<_, Vec<&Storage>>::new();
        for (id, storage) in &self.alive {
            kinds.entry((id.class, &storage.about, storage.made.1)).or_default().push(storage);
        }
        for ((class, about, func), objects) in kinds {
            let made_in = BTreeSet::from_iter(objects.iter().map(|storage| storage.made.0.frame));
            let goes_on =
                (1..4).all(|quarter| made_in.range(quarter * frames / 4..(quarter + 1) * frames / 4).next().is_some());
            let last = objects.iter().map(|storage| storage.made.0).max().unwrap_or_default();
            self.leaks.extend((made_in.len() >= LEAKING_FRAMES && goes_on).then(|| Leak {
                kind: match class {
                    Class::Buffer => "buffer",
                    Class::Renderbuffer => "renderbuffer",
                    _ => "texture",
                },
                about: about.clone(),
                count: objects.len() as u64,
                bytes: objects.iter().map(|storage| storage.bytes()).fold(0, u64::saturating_add),
                first_frame: made_in.first().copied().unwrap_or(0),
                frame: last.frame,
                call: last.call,
                function: func.name,
            }));
        }
        self.leaks.sort_by_key(|leak| std::cmp::Reverse(leak.bytes));
    }

    /// `wanted` is the frame whose objects are to be listed.
    pub fn take(reel: &Reel, wanted: u64, progress: &Progress) -> Result<Inventory> {
        let (mut inventory, mut model, frames) = (Inventory::default(), Model::default(), reel.index.frames());
        for (frame, calls) in (0..frames).zip(reel.frames_from(0)) {
            progress("following the textures and buffers", frame, frames);
            for (place, call) in calls?.iter().enumerate() {
                model.now = Position { frame, call: place };
                model.follow_with(call, &mut |model, call| {
                    if !matches!(call.func.effect, Effect::Attribute { .. } | Effect::Matrix(_) | Effect::Uniform) {
                        model.bind(call);
                        inventory.follow(model, call);
                    }
                });
            }
            inventory.end_frame(frame == wanted);
        }
        inventory.find_leaks(frames);
        Ok(inventory)
    }

    /// For one that was taken of an excerpt.
    pub fn without_history(mut self) -> Inventory {
        self.in_frame.values_mut().for_each(|resource| (resource.first_frame, resource.last_use) = (None, None));
        Inventory { memory: Memory::default(), leaks: Vec::new(), ..self }
    }

    pub fn label(&self, class: Class, name: u32) -> Option<String> {
        self.labels_in_frame.get(&(class, name)).filter(|label| !label.is_empty()).cloned()
    }

    /// The largest first.
    pub fn of(&self, class: Class) -> Vec<Resource> {
        let mut all = Vec::from_iter(
            self.in_frame.iter().filter(|(id, _)| id.class == class).map(|(_, resource)| resource.clone()),
        );
        all.sort_by_key(|resource| std::cmp::Reverse(resource.bytes));
        all
    }
}
