//! Calls that depend on calls, and objects that consist of calls. What nothing refers to any more is freed.

use super::updates::{NODE_BYTES, Updates};
use glapi::Class;
use glapi::state::Key;
use reel::{Call, Calls};
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::{Rc, Weak};

/// The arguments of a `reelMakeCurrent`.
pub type Binding = [u32; 4];

#[derive(Default)]
pub struct Node {
    pub order: u64,
    pub binding: Binding,
    pub calls: Calls,
    pub needs: Vec<Rc<Node>>,
    /// Objects whose contents matter for as long as this call's effect lasts, as a framebuffer's textures do.
    pub refers: Vec<Rc<Object>>,
    /// The call that undoes this one, such as a pop for a push. One is never kept without the other.
    pub end: OnceCell<Rc<Node>>,
    /// For a call inside a display list, the call of that list, which does the same if it is kept.
    pub within: Option<Rc<Node>>,
    /// The object that it changes.
    pub subject: OnceCell<Weak<Object>>,
    /// For a call that deletes, its number among those, from 1.
    pub deletion: u64,
    /// For a stand-in after a pop: the calls of which the driver takes one, each with the masks of the pops since.
    pub candidates: Vec<(u32, Rc<Node>)>,
    pub kept: Cell<bool>,
}

impl Node {
    pub fn call(&self) -> Call<'_> {
        self.calls.get(0)
    }

    pub fn bytes(&self) -> u64 {
        NODE_BYTES + self.calls.bytes() as u64
    }

    /// A node that makes no call itself. It stands for `shown` in a cell, and keeps all that it `needs`.
    pub fn stand_in(shown: &Rc<Node>, needs: Vec<Rc<Node>>) -> Node {
        let mut node = Node::default();
        (node.calls, node.refers) = (shown.calls.clone(), shown.refers.clone());
        (node.needs, node.within) = (needs, Some(shown.clone()));
        node
    }
}

/// Chains can be as long as the trace, too long to drop by recursion.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = std::mem::take(&mut self.needs);
        while let Some(node) = orphans.pop() {
            if let Ok(mut node) = Rc::try_unwrap(node) {
                orphans.append(&mut node.needs);
            }
        }
    }
}

/// What a call overwrites: state that `glapi` knows, or else whatever a call with the same arguments wrote.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    State(Key),
    Same(u64),
}

pub type Cells = FxHashMap<Place, Rc<Node>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObjectId {
    pub class: Class,
    /// The share group or the context.
    pub owner: u32,
    pub name: u32,
}

#[derive(Default)]
pub struct Object {
    /// The calls that make it exist: the one that gives its name, and its first binding.
    pub origin: RefCell<Vec<Rc<Node>>>,
    pub cells: RefCell<Cells>,
    /// Only for a running program. In a file, they are among the cells.
    pub updates: RefCell<Updates>,
    /// The size of a buffer.
    pub buffer_bytes: Cell<u64>,
    /// The last frame that drew into it.
    pub drawn_in: Cell<Option<u64>>,
    /// While it is mapped, the calls that mapped it.
    pub mapping: RefCell<Vec<Rc<Node>>>,
    /// For a display list, its calls that change state.
    pub effects: RefCell<Rc<Calls>>,
    /// For a program, shader or list, whose name may stay in use: the order of the call that deleted it, or 0.
    pub deleted: Cell<u64>,
    visit: Cell<u64>,
    /// For a buffer with many writes, all of which were kept: those since. Each draw would otherwise go through all of them.
    fresh: RefCell<Option<Vec<Rc<Node>>>>,
}

/// From so many writes on, a buffer's fresh ones are noted, and up to so many of those.
const MANY_WRITES: usize = 256;

impl Object {
    /// The calls that make it what it is now.
    pub fn contents(&self) -> Vec<Rc<Node>> {
        self.contents_within(0..u64::MAX)
    }

    /// The same for some bytes of a buffer.
    pub fn contents_within(&self, bytes: Range<u64>) -> Vec<Rc<Node>> {
        self.origin
            .borrow()
            .iter()
            .chain(self.cells.borrow().values())
            .chain(self.updates.borrow().within(bytes))
            .chain(&*self.mapping.borrow())
            .cloned()
            .collect()
    }

    pub fn note_change(&self, node: &Rc<Node>) {
        let mut fresh = self.fresh.borrow_mut();
        fresh.take_if(|nodes| nodes.len() >= MANY_WRITES || !node.refers.is_empty());
        fresh.iter_mut().for_each(|nodes| nodes.push(node.clone()));
    }

    /// Its contents for one who keeps them for good, without most of what was kept so before.
    fn contents_to_keep(&self) -> Vec<Rc<Node>> {
        if let Some(fresh) = self.fresh.borrow_mut().as_mut() {
            return fresh.drain(..).chain(self.origin.borrow().clone()).chain(self.mapping.borrow().clone()).collect();
        }
        let cells = self.cells.borrow();
        if self.buffer_bytes.get() > 0
            && cells.len() >= MANY_WRITES
            && cells.values().all(|node| node.refers.is_empty())
        {
            self.fresh.replace(Some(Vec::new()));
        }
        self.contents()
    }

    /// Lets go of all its calls.
    pub fn empty(&self) {
        drop((self.origin.take(), self.cells.take(), self.updates.take(), self.mapping.take(), self.effects.take()));
        self.fresh.take();
    }
}

#[derive(Default)]
pub struct Kept {
    pub nodes: Vec<Rc<Node>>,
    pub sources: BTreeSet<u64>,
    visits: u64,
}

impl Kept {
    pub fn keep(&mut self, node: &Rc<Node>) {
        let mut waiting = vec![node.clone()];
        while let Some(node) = waiting.pop() {
            if !node.kept.replace(true) {
                waiting.extend(node.needs.iter().chain(node.end.get()).cloned());
                self.nodes.push(node);
            }
        }
    }

    /// Keeps the nodes and the objects as they are now, and in turn all objects that those refer to.
    pub fn keep_in_use(&mut self, nodes: Vec<Rc<Node>>, objects: Vec<Rc<Object>>) {
        self.keep_with(nodes, objects, Object::contents_to_keep);
    }

    fn keep_with(
        &mut self,
        mut nodes: Vec<Rc<Node>>,
        mut objects: Vec<Rc<Object>>,
        contents: fn(&Object) -> Vec<Rc<Node>>,
    ) {
        self.visits += 1;
        while !nodes.is_empty() || !objects.is_empty() {
            for node in nodes.drain(..) {
                self.keep(&node);
                objects.extend(node.refers.iter().cloned());
            }
            for object in objects.drain(..).filter(|object| object.visit.replace(self.visits) != self.visits) {
                self.sources.extend(object.drawn_in.get());
                nodes.extend(contents(&object));
            }
        }
    }

    /// The calls that would be kept with these nodes and objects, in their order.
    pub fn without_keeping(&mut self, nodes: Vec<Rc<Node>>, objects: Vec<Rc<Object>>) -> Vec<Rc<Node>> {
        let before = self.nodes.clone();
        self.keep_with(nodes, objects, Object::contents);
        let added = self.nodes[before.len()..].to_vec();
        let all = self.in_order(u64::MAX);
        added.iter().for_each(|node| node.kept.set(false));
        self.nodes = before;
        all
    }

    pub fn has_just_visited(&self, object: &Object) -> bool {
        object.visit.get() == self.visits
    }

    /// The calls up to `last` in the order of nodes, without those that a kept call of a list makes anyway.
    pub fn in_order(&mut self, last: u64) -> Vec<Rc<Node>> {
        let mut nodes = std::mem::take(&mut self.nodes);
        nodes.retain(|node| {
            node.order <= last
                && !std::iter::successors(node.within.as_ref(), |list| list.within.as_ref()).any(|list| list.kept.get())
        });
        nodes.sort_by_key(|node| node.order);
        nodes
    }

    /// Makes `end` the call that undoes `start`.
    pub fn pair(&mut self, start: &Node, end: &Rc<Node>) {
        if start.end.set(end.clone()).is_ok() && start.kept.get() {
            self.keep(end);
        }
    }
}

/// For each level, bottom first: the push that made it, and the last call that changed it.
pub type MatrixStack = Vec<[Option<Rc<Node>>; 2]>;

pub struct Pushed {
    pub push: Rc<Node>,
    pub cells: Cells,
    pub arrays: Option<(Rc<Object>, Cells)>,
}
