//! Follows a program that is still running, in memory that follows its live objects and not the time played.
//!
//! Nothing says yet what the frames to come will use, so every object that exists is kept. What the GPU drew, copied or
//! computed is not: the caller reads that back from the driver.

use super::follow::Tracker;
use super::graph::{Node, Object, Place};
use super::updates::{NODE_BYTES, Region};
use glapi::pixels::{Layout, Store};
use glapi::state::Key;
use glapi::{Class, Effect, Slot, f, gl};
use glstate::digest::digest;
use glstate::{ContextId, GroupId};
use reel::{Call, Calls};
use std::ops::Range;
use std::rc::Rc;

/// Deleted objects may hold this much before the search for those that nothing refers to.
const DELETED_BYTES: u64 = 4 << 20;

pub struct Running {
    tracker: Tracker,
    /// How many calls the last search found in use.
    in_use: u64,
}

impl Default for Running {
    fn default() -> Running {
        let mut tracker = Tracker::default();
        tracker.is_running = true;
        Running { tracker, in_use: 0 }
    }
}

/// Whether the call neither reads nor sets the current values of vertex inputs.
fn ignores_current_values(call: Call) -> bool {
    match call.func.effect {
        Effect::Set { family: f::glEnable, .. } => call.u32(0) != gl::COLOR_MATERIAL,
        Effect::Set { family, .. } => !matches!(family, f::glColorMaterial | f::glMaterialf),
        Effect::Matrix(_) | Effect::Uniform | Effect::Select | Effect::Array(_) => true,
        _ => matches!(call.func, f::glBegin | f::glEnd),
    }
}

impl Running {
    /// Takes the program's next calls, which need not be a whole frame.
    pub fn follow(&mut self, calls: &Calls) {
        // Most current values are replaced before anything but a draw has seen them.
        let (mut latest, mut waiting) = ([0; Slot::COUNT], 0);
        let catch_up = |tracker: &mut Tracker, latest: &[usize; Slot::COUNT], waiting: &mut u64| {
            Slot::each(std::mem::take(waiting)).for_each(|slot| tracker.call(calls.get(latest[slot.index()])));
        };
        for (index, call) in calls.iter().enumerate() {
            let is_compiled = self.tracker.contexts.current.compiling.is_some();
            match call.func.effect {
                Effect::Query => {}
                _ if is_compiled => self.tracker.call(call),
                Effect::Draw(_) => {}
                Effect::Event if call.func == f::reelClientMemory => {}
                Effect::Attribute { input, .. } => {
                    if let Some(slot) = input.slot(call.words[0], 0).filter(|slot| !slot.is_position()) {
                        latest[slot.index()] = index;
                        waiting |= slot.bit();
                    }
                }
                _ => {
                    if waiting != 0 && !ignores_current_values(call) {
                        catch_up(&mut self.tracker, &latest, &mut waiting);
                    }
                    self.tracker.call(call);
                }
            }
        }
        catch_up(&mut self.tracker, &latest, &mut waiting);
        if self.tracker.deleted_bytes > DELETED_BYTES.max(self.in_use * NODE_BYTES) {
            self.in_use = self.in_use().len() as u64;
        }
    }

    /// The calls that make the contexts and objects what they are now, in their order. It also frees the deleted objects
    /// that nothing refers to: each is a cycle with the calls that bound it.
    fn in_use(&mut self) -> Vec<Rc<Node>> {
        let tracker = &mut self.tracker;
        // A binary can be loaded long after its program was deleted.
        let binaries = tracker.binaries.values().flatten().cloned();
        let state =
            tracker.contexts().flat_map(|(_, context)| Tracker::context_state(context)).chain(binaries).collect();
        let objects = tracker.objects.values().filter(|object| object.deleted.get() == 0).cloned().collect();
        let nodes = tracker.kept.without_keeping(state, objects);
        let is_in_use = |object: &Rc<Object>| tracker.kept.has_just_visited(object);
        tracker.objects.retain(|_, object| is_in_use(object));
        tracker.deleted.extract_if(.., |object| !is_in_use(object)).for_each(|object| object.empty());
        tracker.deleted_bytes = 0;
        nodes
    }

    /// The calls that stand for all so far, but for what the GPU wrote.
    ///
    /// An object that is deleted and still attached has no name by their end. So `before_deletion` may add calls before
    /// each that deletes: it gets that call's number among the program's deletions, from 1, and the arguments of the
    /// `reelMakeCurrent` that holds, which must hold after it too.
    pub fn setup(&mut self, mut before_deletion: impl FnMut(u64, [u32; 4], &mut Calls)) -> Calls {
        let (mut out, mut current) = (Calls::default(), [0; 4]);
        let mut bind = |out: &mut Calls, binding: [u32; 4]| {
            if binding[0] != 0 && std::mem::replace(&mut current, binding) != binding {
                out.push_words(f::reelMakeCurrent, &binding);
            }
        };
        for node in self.in_use() {
            bind(&mut out, node.binding);
            if node.deletion != 0 {
                before_deletion(node.deletion, node.binding, &mut out);
            }
            out.extend(node.calls.iter());
        }
        bind(&mut out, self.tracker.binding);
        out
    }
}

/// What an upload does to its object.
pub enum Upload {
    /// Gives a level, or a face of one, new storage.
    Image(Place, Region),
    Part(Region),
}

/// No driver has a texture with a longer side.
const LONGEST_SIDE: u64 = 1 << 16;

impl Tracker {
    /// `None` for any other call, and for one that GL certainly refuses: that must not count as overwriting anything.
    pub fn upload(&self, call: Call, object: &Object) -> Option<Upload> {
        let last = call.words.len() - 1;
        if matches!(call.func.canonical, f::reelBufferWrite | f::glBufferSubData | f::glNamedBufferSubData) {
            let range = call.words[1]..call.words[1].saturating_add(call.data(last)?.len() as u64);
            let fits = !range.is_empty() && range.end <= object.buffer_bytes.get();
            return fits.then(|| Upload::Part(Region::bytes(range)));
        }
        let &[texture] = call.func.work.writes else { return None };
        if call.func.effect != Effect::Upload || call.func.position("level").is_none() {
            return None;
        }
        let mut region = Region::texels(call);
        if call.func.position("xoffset").is_none() {
            let face = call.named_u32("target").filter(|_| region.target == gl::TEXTURE_CUBE_MAP);
            let layers = if face.is_some() { region.sides[2].clone() } else { 0..u64::MAX };
            region.sides = [0..u64::MAX, 0..u64::MAX, layers];
            return Some(Upload::Image(
                Place::Same(digest((f::glTexImage2D, region.target, face, region.level))),
                region,
            ));
        }
        let size = self.model.operand(call, texture).and_then(|texture| texture.size.get());
        let [width, height] = size.map_or([LONGEST_SIDE; 2], |size| {
            let levels = [region.level, if region.target == gl::TEXTURE_1D_ARRAY { 0 } else { region.level }];
            [0, 1].map(|axis| [size.width, size.height][axis].checked_shr(levels[axis]).unwrap_or(0).max(1).into())
        });
        let fits = region.sides.iter().zip([width, height, LONGEST_SIDE]).all(|(side, most)| side.end <= most);
        let has_source =
            call.data(last).is_some() || self.model.bound(Class::Buffer, gl::PIXEL_UNPACK_BUFFER).is_some();
        (fits && has_source && !region.sides.iter().any(Range::is_empty)).then_some(Upload::Part(region))
    }

    /// The bytes of the unpack buffer that a call may read.
    pub fn unpacked_bytes(&self, call: Call) -> Range<u64> {
        let value = |pname: u32| {
            let node = self.contexts.current.cells.get(&Place::State(Key::new(f::glPixelStorei, pname, 0)))?;
            Some(node.call().func.slots[1].ty.number(node.call().words[1]) as u32)
        };
        let or_0 = |pname: u32| value(pname).unwrap_or(0);
        let store = Store {
            alignment: value(gl::UNPACK_ALIGNMENT).unwrap_or(4),
            row_length: or_0(gl::UNPACK_ROW_LENGTH),
            image_height: or_0(gl::UNPACK_IMAGE_HEIGHT),
            skip: [gl::UNPACK_SKIP_PIXELS, gl::UNPACK_SKIP_ROWS, gl::UNPACK_SKIP_IMAGES].map(or_0),
            block: [
                gl::UNPACK_COMPRESSED_BLOCK_WIDTH,
                gl::UNPACK_COMPRESSED_BLOCK_HEIGHT,
                gl::UNPACK_COMPRESSED_BLOCK_DEPTH,
            ]
            .map(or_0),
            block_bytes: or_0(gl::UNPACK_COMPRESSED_BLOCK_SIZE),
        };
        let pointers = call.func.slots.iter().zip(call.words).filter_map(|(param, &at)| Some((param.pointer?, at)));
        let mut ranges = pointers.filter(|(pointer, _)| pointer.buffer.is_some()).map(|(pointer, offset)| {
            let length = Layout::of(pointer.extent, call.words, &store).map_or(u64::MAX, |layout| layout.end());
            offset..offset.saturating_add(length)
        });
        ranges.next().unwrap_or(0..u64::MAX)
    }

    /// Hands an object that has lost its name to the search for those that nothing refers to.
    pub fn note_deleted(&mut self, object: Rc<Object>) {
        if self.is_running {
            self.deleted_bytes += NODE_BYTES + object.contents().iter().map(|node| node.bytes()).sum::<u64>();
            self.deleted.push(object);
        }
    }

    /// After a context has been destroyed, with its own objects and perhaps those of its group.
    pub fn forget_orphans(&mut self) {
        let contexts = &self.contexts;
        let orphans = self.objects.extract_if(|id, _| match id.class.is_shared() && id.name != 0 {
            true => !contexts.has_group(GroupId(id.owner)),
            false => contexts.group_of(ContextId(id.owner)).is_none(),
        });
        for (_, object) in orphans.collect::<Vec<_>>() {
            self.note_deleted(object);
        }
    }

    /// Keeps an event about contexts and surfaces, unless it says nothing new.
    pub fn keep_event(&mut self, node: &Rc<Node>) {
        let (call, events) = (node.call(), &mut self.kept.nodes);
        match call.func {
            _ if !self.is_running => {}
            f::reelUnrecorded if events.iter().any(|event| event.call() == call) => return,
            // Only a surface's size at each context's start matters, which sets the viewport, and its last one.
            f::reelSurface => {
                let is_resize = |event: &Rc<Node>| event.call().func == call.func && event.call().u32(0) == call.u32(0);
                if events.last_chunk::<2>().is_some_and(|last| last.iter().all(is_resize)) {
                    events.pop();
                }
            }
            _ => {}
        }
        self.kept.keep(node);
    }
}
