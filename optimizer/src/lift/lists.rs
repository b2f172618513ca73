//! Display lists: kept as their calls, and followed wherever they are called.

use super::Lifter;
use super::batch::Batch;
use crate::ir::frame::{Geometry, Span};
use crate::ir::mesh::Mesh;
use crate::ir::wants::Wants;
use glapi::{Class, Effect, f, gl};
use reel::event::list_offsets;
use reel::{Call, Calls};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// GL's own limit on nesting.
const DEPTH: usize = 64;
/// How many calls inside lists are taken out of them in one frame, and how many are followed at all.
const MOST_OPENED: usize = 2_000_000;
const MOST_CALLS: usize = 50_000_000;

pub struct Compiling {
    name: u32,
    runs_now: bool,
    calls: Calls,
    meshes: FxHashMap<usize, Rc<Mesh>>,
    can_open: bool,
    batch: Batch,
}

pub struct List {
    calls: Rc<Calls>,
    /// An array draw keeps the vertices that it had when it was compiled. By the call's place.
    meshes: FxHashMap<usize, Rc<Mesh>>,
    /// Whether making its calls directly does the same as calling it.
    can_open: bool,
}

impl Lifter {
    pub(super) fn manage_lists(&mut self, call: Call) {
        let context = &mut self.contexts.current;
        match call.func {
            f::glNewList if context.compiling.is_none() && call.u32(0) != 0 => {
                let runs_now = call.u32(1) == gl::COMPILE_AND_EXECUTE;
                context.compiling = Some(Compiling {
                    name: call.u32(0),
                    runs_now,
                    calls: Calls::default(),
                    meshes: FxHashMap::default(),
                    can_open: true,
                    batch: Batch::default(),
                });
            }
            f::glEndList => {
                if let Some(Compiling { name, calls, meshes, can_open, .. }) = context.compiling.take() {
                    self.contexts.shared.lists.insert(name, Rc::new(List { calls: Rc::new(calls), meshes, can_open }));
                }
            }
            f::glDeleteLists => self
                .contexts
                .shared
                .lists
                .retain(|name, _| name.wrapping_sub(call.u32(0)) >= (call.words[1] as i32).max(0) as u32),
            f::glListBase => context.list_base = call.u32(0),
            _ => {}
        }
    }

    /// Adds a call to the list that is being compiled, and says whether it also runs now.
    pub(super) fn compile(&mut self, call: Call) -> bool {
        let mesh = match call.func.effect {
            Effect::Draw(draw) if !self.may_restart() => self.decode(call, draw).ok(),
            _ => None,
        };
        let Some(list) = &mut self.contexts.current.compiling else { return true };
        // A list that changes what lets it be opened, or that holds a barrier, stays closed.
        list.can_open &= match call.func.effect {
            Effect::Draw(_) => mesh.is_some(),
            Effect::Set { family: f::glPolygonMode, .. } => false,
            Effect::Set { family, .. } => {
                family != f::glEnable
                    || ![gl::PRIMITIVE_RESTART, gl::PRIMITIVE_RESTART_FIXED_INDEX].contains(&call.u32(0))
            }
            Effect::Attribute { .. } | Effect::Matrix(_) | Effect::Uniform => true,
            _ => matches!(
                call.func.canonical,
                f::glBegin | f::glEnd | f::glCallList | f::glActiveTexture | f::glMatrixMode
            ),
        };
        list.can_open &= list.batch.is_plain(call, mesh.as_deref());
        list.meshes.extend(mesh.map(|mesh| (list.calls.len(), mesh)));
        list.calls.extend([call]);
        list.runs_now
    }

    pub(super) fn call_lists(&mut self, span: Span, call: Call) {
        let names = match call.func {
            f::glCallList => vec![call.u32(0)],
            _ => list_offsets(call)
                .into_iter()
                .map(|offset| offset.wrapping_add(self.contexts.current.list_base))
                .collect(),
        };
        let lists: Vec<_> = names.iter().filter_map(|name| self.contexts.shared.lists.get(name).cloned()).collect();
        let follow = |lifter: &mut Lifter| lists.iter().for_each(|list| lifter.follow_list(list));
        let is_offscreen =
            || self.model.bound(Class::Framebuffer, gl::DRAW_FRAMEBUFFER).is_some_and(|it| it.id.name != 0);
        // Outlines would show how the driver has joined a list's strips.
        if (self.wants.has(Wants::OPEN_LISTS) || self.wants.has(Wants::LIVENESS) && is_offscreen())
            && self.fills_polygons()
            && self.list_calls < MOST_OPENED
            && self.can_move().is_ok()
            && lists.len() == names.len()
            && lists.iter().all(|list| list.can_open)
        {
            follow(self);
        } else {
            self.barrier(span, follow);
        }
    }

    fn follow_list(&mut self, list: &List) {
        self.list_calls += 1 + list.calls.len();
        self.contexts.current.lost |= self.list_calls > MOST_CALLS;
        if self.list_depth == DEPTH || self.contexts.current.lost && self.muted {
            return;
        }
        self.list_depth += 1;
        for index in 0..list.calls.len() {
            let mesh = list.meshes.get(&index);
            // Drivers differ in the current values that a list's draws leave.
            let func = list.calls.get(index).func;
            if self.muted && (func == f::glEnd || matches!(func.effect, Effect::Draw(_))) {
                self.contexts.current.state.forget_current(mesh.map_or(u64::MAX, |mesh| mesh.layout.slots()));
            }
            match mesh {
                Some(mesh) => {
                    let supplied = mesh.layout.slots();
                    let geometry = Geometry::Shared { mode: mesh.mode, meshes: vec![mesh.clone()] };
                    self.with_access(list.calls.get(index), |lifter| lifter.draw(lifter.origin, supplied, geometry));
                }
                None => self.call(&list.calls, index),
            }
        }
        self.list_depth -= 1;
    }
}
