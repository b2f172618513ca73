//! The matrix stacks and the attribute stacks.

use super::follow::Tracker;
use super::graph::{Node, Place, Pushed};
use super::subject::{VERTEX_ARRAY, binding, selector};
use glapi::state::{attrib_bits, is_client_state};
use glapi::{MatrixOp, f, gl};
use reel::Call;
use std::rc::Rc;

/// Whether a pop certainly restores the place.
fn restores(push: Call, place: Place) -> bool {
    let Place::State(key) = place else { return false };
    let is_arrays = [
        selector(f::glClientActiveTexture),
        selector(f::glBindVertexArray),
        binding(f::glBindBuffer, gl::ARRAY_BUFFER),
    ]
    .contains(&place);
    let bits = match (push.func, key.family) {
        (f::glPushClientAttrib, _) if is_arrays => gl::CLIENT_VERTEX_ARRAY_BIT,
        (f::glPushClientAttrib, _) => gl::CLIENT_PIXEL_STORE_BIT * u32::from(is_client_state(key)),
        (_, f::glActiveTexture) => gl::TEXTURE_BIT,
        (_, f::glMatrixMode) => gl::TRANSFORM_BIT,
        (_, glapi::state::CURRENT_VALUE) => gl::CURRENT_BIT,
        _ => attrib_bits(key),
    };
    push.u32(0) & bits != 0
}

/// Stands for a place that a pop with this mask may or may not have restored. With both calls and the pop kept, the driver
/// decides. It decides alike for equal masks, so of the calls behind one mask only the last can matter.
fn undecided(then: Option<&Rc<Node>>, now: &Rc<Node>, mask: u32) -> Rc<Node> {
    let candidates =
        |node: &Rc<Node>| if node.candidates.is_empty() { vec![(0, node.clone())] } else { node.candidates.clone() };
    let mut all = then.map(candidates).unwrap_or_default();
    let mut inner = candidates(now);
    inner.retain(|(_, node)| !all.iter().any(|(_, outer)| Rc::ptr_eq(node, outer)));
    for (masks, node) in inner {
        all.retain(|(other, _)| *other != masks | mask);
        all.push((masks | mask, node));
    }
    let (_, last) = all.last().expect("a node is its own candidate, or has some");
    let mut node = Node::stand_in(last, all.iter().map(|(_, node)| node.clone()).collect());
    node.refers = all.iter().rev().flat_map(|(_, node)| node.refers.iter().cloned()).collect();
    node.candidates = all;
    Rc::new(node)
}

impl Tracker {
    /// The calls that the modelview's top, or every stack's, depends on.
    pub fn matrices(&self, only_modelview: bool) -> Vec<Rc<Node>> {
        let stacks =
            self.contexts.current.matrices.iter().filter(|((mode, _), _)| !only_modelview || *mode == gl::MODELVIEW);
        stacks.flat_map(|(_, stack)| stack.last()).flatten().flatten().cloned().collect()
    }

    pub fn matrix(&mut self, call: Call, op: MatrixOp) {
        let mode = self.value(selector(f::glMatrixMode)).unwrap_or(gl::MODELVIEW);
        let id = (mode, if mode == gl::TEXTURE { self.texture_unit() } else { 0 });
        let mut stack = self.contexts.current.matrices.remove(&id).unwrap_or_else(|| vec![[None, None]]);
        let level = stack.len() - 1;
        let [push, top] = stack[level].clone();
        let mut needs = self.selectors();
        needs.extend(push.clone().filter(|_| op != MatrixOp::Pop));
        needs.extend(top.filter(|_| matches!(op, MatrixOp::Multiply | MatrixOp::Push)));
        let node = self.node(call, needs, Vec::new());
        match (op, push) {
            (MatrixOp::Load | MatrixOp::Multiply, _) => stack[level][1] = Some(node),
            (MatrixOp::Push, _) => stack.push([Some(node), None]),
            (MatrixOp::Pop, Some(push)) => {
                self.kept.pair(&push, &node);
                stack.pop();
            }
            (MatrixOp::Pop, None) => {}
        }
        self.contexts.current.matrices.insert(id, stack);
    }

    pub fn push_attributes(&mut self, call: Call) {
        let client = call.func == f::glPushClientAttrib;
        let saves_arrays = client && call.u32(0) & gl::CLIENT_VERTEX_ARRAY_BIT != 0;
        let arrays = self
            .resolve(call, &VERTEX_ARRAY)
            .filter(|_| saves_arrays)
            .map(|(object, _)| (object.clone(), object.cells.borrow().clone()));
        let needs =
            Vec::from_iter(self.contexts.current.pushed[usize::from(client)].last().map(|outer| outer.push.clone()));
        let pushed =
            Pushed { push: self.node(call, needs, Vec::new()), cells: self.contexts.current.cells.clone(), arrays };
        self.contexts.current.pushed[usize::from(client)].push(pushed);
    }

    pub fn pop_attributes(&mut self, call: Call) {
        if call.func == f::glPopAttrib {
            self.note_tracked_material(None);
        }
        let Some(Pushed { push, cells: saved, arrays }) =
            self.contexts.current.pushed[usize::from(call.func == f::glPopClientAttrib)].pop()
        else {
            return;
        };
        let pop = self.node(call, Vec::new(), Vec::new());
        self.kept.pair(&push, &pop);
        if let Some((object, cells)) = arrays {
            object.cells.replace(cells);
        }
        for (place, now) in std::mem::take(&mut self.contexts.current.cells) {
            let value = match saved.get(&place) {
                Some(then) if Rc::ptr_eq(then, &now) => Some(now),
                then if restores(push.call(), place) => then.cloned(),
                then => Some(undecided(then, &now, push.call().u32(0))),
            };
            self.contexts.current.cells.extend(value.map(|node| (place, node)));
        }
    }

    /// All that the next draw, or the next pop, could depend on.
    pub fn context_state(context: &super::follow::Context) -> Vec<Rc<Node>> {
        let pushed = context.pushed.iter().flatten();
        let saved = pushed.flat_map(|pushed| {
            pushed
                .cells
                .values()
                .chain(pushed.arrays.iter().flat_map(|(_, cells)| cells.values()))
                .chain([&pushed.push])
        });
        context
            .cells
            .values()
            .chain(saved)
            .chain(context.matrices.values().flatten().flatten().flatten())
            .cloned()
            .collect()
    }
}
