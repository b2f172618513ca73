//! The calls that lead from the end of a range back to its start, in the same contexts.
//!
//! They reset the contexts that the range used, delete the objects that it made, and then repeat the calls that
//! last wrote each piece of state before it. Objects that it left alone are not touched, so the driver keeps
//! what it has compiled. A program that the range links is deleted and built again, since GL has no call that takes
//! back a bound location. Nothing is drawn: only a replay can tell whether the range shows earlier pixels.

use super::follow::{Context, Tracker};
use super::graph::{Binding, Cells, Kept, Node, Object, ObjectId};
use super::undo;
use glapi::{Class, Effect, f, gl};
use reel::{Call, Calls, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Flipped in the name of a deleted object that is needed for a moment, while another object has its name.
const SPARE_NAME: u64 = 1 << 30;

/// An object as it was at the range's start.
struct Then {
    id: ObjectId,
    object: Rc<Object>,
    cells: Cells,
    mapping: Vec<Rc<Node>>,
}

/// Everything as it was at the range's start.
pub struct Start {
    order: u64,
    binding: Binding,
    contexts: FxHashMap<u32, Vec<Rc<Node>>>,
    objects: FxHashMap<*const Object, Then>,
}

impl Then {
    /// The calls that made it what it was.
    fn contents(&self) -> Vec<Rc<Node>> {
        self.object.origin.borrow().iter().chain(self.cells.values()).chain(&self.mapping).cloned().collect()
    }

    /// Whether the object is a program that has been given a new executable since.
    fn was_linked_since(&self) -> bool {
        let cells = self.object.cells.borrow();
        cells.iter().any(|(place, node)| links(node.call()) && !is_same(self.cells.get(place), Some(node)))
    }
}

fn links(call: Call) -> bool {
    matches!(call.func.canonical, f::glLinkProgram | f::glProgramBinary | f::reelLoadBinary)
}

/// Whether the call links a program, or has no effect on it until it is next linked.
fn builds_program(call: Call) -> bool {
    links(call)
        || matches!(
            call.func.canonical,
            f::glAttachShader
                | f::glDetachShader
                | f::glBindAttribLocation
                | f::reelAttribute
                | f::glBindFragDataLocation
                | f::glBindFragDataLocationIndexed
                | f::glTransformFeedbackVaryings
                | f::glProgramParameteri
        )
}

fn binds_block(call: Call) -> bool {
    matches!(call.func.canonical, f::glUniformBlockBinding | f::glShaderStorageBlockBinding)
}

/// Uniforms, block bindings and parameters overwrite only their own kind. Any other change may undo whatever came after it.
fn overwrites(call: Call, later: Call) -> bool {
    match call.func.effect {
        Effect::Uniform => later.func.effect == Effect::Uniform,
        Effect::Set { .. } => matches!(later.func.effect, Effect::Set { .. }),
        _ if binds_block(call) => binds_block(later),
        _ => true,
    }
}

fn is_same(a: Option<&Rc<Node>>, b: Option<&Rc<Node>>) -> bool {
    a.map(Rc::as_ptr) == b.map(Rc::as_ptr)
}

/// Calls, each in its context.
#[derive(Default)]
struct Script {
    calls: Calls,
    binding: Binding,
}

impl Script {
    fn within(&mut self, binding: Binding) -> &mut Calls {
        if binding[0] != 0 && std::mem::replace(&mut self.binding, binding) != binding {
            self.calls.push_words(f::reelMakeCurrent, &binding);
        }
        &mut self.calls
    }
}

/// Makes a context as it was when new, as far as is known. The calls that are repeated may count on that.
fn reset(context: &Context, out: &mut Calls) {
    for (stack, pop) in context.pushed.iter().zip([f::glPopAttrib, f::glPopClientAttrib]) {
        stack.iter().for_each(|_| out.push(pop, []));
    }
    for (&(mode, unit), stack) in &context.matrices {
        if mode == gl::TEXTURE {
            out.push_words(f::glActiveTexture, &[gl::TEXTURE0.wrapping_add(unit)]);
        }
        out.push_words(f::glMatrixMode, &[mode]);
        stack.iter().skip(1).for_each(|_| out.push(f::glPopMatrix, []));
        out.push(f::glLoadIdentity, []);
    }
    let (selectors, others): (Vec<_>, Vec<_>) =
        context.cells.values().partition(|node| node.call().func.effect == Effect::Select);
    selectors.into_iter().chain(others).for_each(|node| undo::setting(node, out));
}

impl Start {
    pub fn of(tracker: &Tracker) -> Start {
        let then = |(&id, object): (&ObjectId, &Rc<Object>)| {
            let (cells, mapping) = (object.cells.borrow().clone(), object.mapping.borrow().clone());
            (Rc::as_ptr(object), Then { id, object: object.clone(), cells, mapping })
        };
        Start {
            order: tracker.order,
            binding: tracker.binding,
            contexts: tracker.contexts().map(|(id, context)| (id, Tracker::context_state(context))).collect(),
            objects: tracker.objects.iter().map(then).collect(),
        }
    }

    /// `end` has followed the range.
    pub fn rewind(self, end: &Tracker) -> Calls {
        let lasts = |then: &&Then| {
            let deleted = then.object.deleted.get();
            // A list that was deleted earlier has been made anew, or is not used.
            let is_gone = deleted > if then.id.class == Class::List { self.order } else { 0 };
            !is_gone
                && !then.was_linked_since()
                && end.objects.get(&then.id).is_some_and(|now| Rc::ptr_eq(now, &then.object))
        };
        let lasting = self.objects.values().filter(lasts).map(|then| (Rc::as_ptr(&then.object), then)).collect();
        Rewind { start: &self, end, lasting, script: Script::default(), repeated: Kept::default() }.calls()
    }
}

struct Rewind<'a> {
    start: &'a Start,
    end: &'a Tracker,
    /// The objects that exist at both ends of the range, but for the programs that it links.
    lasting: FxHashMap<*const Object, &'a Then>,
    script: Script,
    repeated: Kept,
}

impl Rewind<'_> {
    fn calls(mut self) -> Calls {
        let (start, end) = (self.start, self.end);
        let is_used = |&(id, context): &(u32, &Context)| id == start.binding[0] || context.entered > start.order;
        let used: BTreeMap<_, _> = end.contexts().filter(|(id, _)| *id != 0).filter(is_used).collect();
        used.values().for_each(|context| reset(context, self.script.within(context.binding)));
        self.delete_all_but_lasting();

        let mut wanted: Vec<_> = used.keys().filter_map(|id| start.contexts.get(id)).flatten().cloned().collect();
        // The reset's pops have taken these vertex arrays back to when they were pushed.
        let popped =
            used.values().flat_map(|context| context.pushed.iter().flatten().flat_map(|pushed| &pushed.arrays));
        let popped = popped.filter_map(|(arrays, _)| self.lasting.get(&Rc::as_ptr(arrays)));
        wanted.extend(popped.flat_map(|then| then.cells.values().cloned()));
        for (address, then) in &start.objects {
            if self.lasting.contains_key(address) {
                wanted.extend(self.changed_in(then));
            } else if !(1..=start.order).contains(&then.object.deleted.get()) {
                wanted.extend(then.contents());
            }
        }
        self.repeat(wanted);
        self.script.within(start.binding);
        self.script.calls
    }

    /// The script, in the context that the node's call was made in.
    fn beside(&mut self, node: &Node) -> &mut Calls {
        // The surfaces of that time may be gone.
        let binding = self.end.contexts().find(|(id, _)| *id == node.binding[0]).map(|(_, context)| context.binding);
        self.script.within(binding.unwrap_or(node.binding))
    }

    fn delete_all_but_lasting(&mut self) {
        for (&id, object) in &self.end.objects {
            let goes = !self.lasting.contains_key(&Rc::as_ptr(object)) && object.deleted.get() == 0;
            if let Some(origin) = object.origin.borrow().first().filter(|_| goes) {
                undo::object(id, origin.call(), self.beside(origin));
            }
        }
    }

    /// Takes back what the range added to a lasting object, and returns the earlier calls that it overwrote.
    fn changed_in(&mut self, then: &Then) -> Vec<Rc<Node>> {
        let (cells, mapping) = (then.object.cells.borrow(), then.object.mapping.borrow());
        // What gave the object its existence must not happen twice.
        then.object
            .origin
            .borrow()
            .iter()
            .filter(|node| node.call().func.effect != Effect::Create)
            .for_each(|node| node.kept.set(true));
        // A lasting program still has its executable. Building it again would attach its shaders a second time.
        then.cells.values().filter(|node| builds_program(node.call())).for_each(|node| node.kept.set(true));
        let mut added = FxHashMap::default();
        for (_, node) in cells.iter().filter(|(place, _)| !then.cells.contains_key(place)) {
            undo::setting(node, self.beside(node));
            added.insert(node.call().func, node);
        }
        // Nothing else that is done to a lasting program or shader changes what an earlier call gave it.
        added.retain(|_, node| {
            let call = node.call();
            then.id.class != Class::Program
                || call.func.effect == Effect::Uniform
                || call.func.canonical == f::glShaderSource
                || binds_block(call)
        });
        let is_remade = |object: &Rc<Object>| {
            let address = Rc::as_ptr(object);
            self.start.objects.contains_key(&address)
                && !self.lasting.contains_key(&address)
                && !(1..=self.start.order).contains(&object.deleted.get())
        };
        let is_stale = |(place, node): &(_, &Rc<Node>)| {
            !is_same(cells.get(*place), Some(node))
                || node.refers.iter().any(is_remade)
                || added.values().any(|new| overwrites(new.call(), node.call()))
        };
        let mut wanted = Vec::from_iter(then.cells.iter().filter(is_stale).map(|(_, node)| node.clone()));

        // A mapping that is still there stays, unless calls from before it are repeated: they may end it.
        let precedes = |map: &Rc<Node>| wanted.iter().any(|node| node.order < map.order);
        if is_same(mapping.first(), then.mapping.first()) && !mapping.first().is_some_and(precedes) {
            mapping.iter().for_each(|node| node.kept.set(true));
        } else {
            if let Some(map) = mapping.first() {
                let out = self.beside(map);
                out.push_words(f::glBindBuffer, &[gl::ARRAY_BUFFER, then.id.name]);
                out.push_words(f::glUnmapBuffer, &[gl::ARRAY_BUFFER, 0]);
                out.push_words(f::glBindBuffer, &[gl::ARRAY_BUFFER, 0]);
            }
            wanted.extend(then.mapping.iter().cloned());
        }
        wanted
    }

    /// Appends the nodes, what they need, and whatever those would in turn overwrite, in the recorded order.
    fn repeat(&mut self, mut wanted: Vec<Rc<Node>>) {
        // For each object and function, the earliest call whose successors have been added.
        let mut followed: FxHashMap<_, u64> = FxHashMap::default();
        let mut remade = FxHashSet::default();
        while let Some(node) = wanted.pop() {
            let known = self.repeated.nodes.len();
            self.repeated.keep(&node);
            for node in self.repeated.nodes[known..].iter().filter(|node| node.order <= self.start.order) {
                let Some(subject) = node.subject.get().map(|subject| subject.as_ptr()) else { continue };
                let earliest = followed.entry((subject, node.call().func)).or_insert(u64::MAX);
                if let Some(then) = self.lasting.get(&subject).filter(|_| node.order < *earliest) {
                    *earliest = node.order;
                    let is_undone =
                        |later: &&Rc<Node>| later.order > node.order && overwrites(node.call(), later.call());
                    wanted.extend(then.cells.values().filter(is_undone).cloned());
                }
            }
            // An object that was deleted before the range, and is still in use, has to be made anew.
            for object in node.refers.iter().filter(|object| !self.lasting.contains_key(&Rc::as_ptr(object))) {
                if node.call().func.effect == Effect::Select && remade.insert(Rc::as_ptr(object)) {
                    let then = self.start.objects.get(&Rc::as_ptr(object));
                    wanted.extend(then.map_or_else(|| object.contents(), Then::contents));
                }
            }
        }
        for node in self.repeated.in_order(self.start.order) {
            if let Some(values) = self.renamed(&node) {
                self.beside(&node).push(node.call().func, values);
            }
        }
    }

    /// The call's values, kept away from the lasting objects that came after it. `None` if all that it would do
    /// is make lasting objects again.
    fn renamed(&self, node: &Node) -> Option<Vec<Value>> {
        let call = node.call();
        let birth = |class: Class, name: u64| {
            let object = self.end.objects.get(&self.end.id_in(node.binding[0], class.resolve(call.words), name as u32));
            let object = object.filter(|object| self.lasting.contains_key(&Rc::as_ptr(object)))?;
            object.origin.borrow().first().map(|origin| origin.order)
        };
        let (makes_names, last) = (call.func.effect == Effect::Create, call.words.len().saturating_sub(1));
        if let Some(class) = call.func.slots.last().and_then(|param| param.class).filter(|_| makes_names)
            && call.elements(last).all(|name| birth(class, name) == Some(node.order))
        {
            return None;
        }
        let rename = |class, name| match birth(class, name) {
            Some(birth) if node.order < birth || node.order == birth && makes_names => name ^ SPARE_NAME,
            _ => name,
        };
        let values = call.values().enumerate().map(|(slot, value)| match (call.func.slots[slot].class, value) {
            (Some(class), Value::Word(name)) => Value::Word(rename(class, name)),
            (Some(class), Value::Data(_)) if call.func.slots[slot].ty.bytes() == 4 => {
                Value::Data(call.elements(slot).flat_map(|name| (rename(class, name) as u32).to_le_bytes()).collect())
            }
            (_, value) => value,
        });
        Some(values.collect())
    }
}
