//! Display lists: objects made of calls, whose changes to state count wherever they are called.

use super::follow::Tracker;
use super::graph::Place;
use super::subject::VERTEX_ARRAY;
use super::updates::NODE_BYTES;
use glapi::{Class, Effect, Slot, f, gl};
use reel::{Call, Calls};
use std::rc::Rc;

/// GL's own limit on the nesting of display lists.
const LIST_DEPTH: usize = 64;

impl Tracker {
    /// Adds the call to the list that is being compiled, if there is one, and says whether it did.
    pub fn compile(&mut self, call: Call) -> bool {
        if call.func == f::glNewList && self.contexts.current.compiling.is_none() {
            let list = self.object(Class::List, call.u32(0));
            list.cells.borrow_mut().clear();
            if self.is_running {
                list.deleted.set(0);
            }
            let mut runs_as = Calls::default();
            if call.u32(1) == gl::COMPILE_AND_EXECUTE {
                runs_as.push_words(f::glCallList, &call.words[..1]);
            }
            self.contexts.current.compiling = Some((list, runs_as, Calls::default()));
        }
        let belongs = call.func.listed || matches!(call.func, f::glNewList | f::glEndList | f::reelClientMemory);
        let Some(list) = self.contexts.current.compiling.as_ref().filter(|_| belongs).map(|(list, ..)| list.clone())
        else {
            return false;
        };
        let mut needs = self.inputs(call);
        if matches!(call.func.effect, Effect::Draw(_)) || call.func.canonical == f::glArrayElement {
            let (arrays, binds) = self.resolve(call, &VERTEX_ARRAY).unzip();
            let state: Vec<_> = arrays.iter().flat_map(|arrays| arrays.contents()).collect();
            needs.extend(
                state
                    .iter()
                    .flat_map(|node| &node.refers)
                    .flat_map(|buffer| buffer.contents())
                    .chain(state.clone())
                    .chain(binds.into_iter().flatten()),
            );
        }
        // A kept list is compiled without running, since its effects are kept by themselves.
        let mut only_compile = Calls::default();
        only_compile.push_words(f::glNewList, &[call.words.first().copied().unwrap_or(0), gl::COMPILE.into()]);
        let (stored, refers) =
            if call.func == f::glNewList { (only_compile.get(0), Vec::new()) } else { (call, self.all_named(call)) };
        let node = self.node(stored, needs, refers);
        list.cells.borrow_mut().insert(Place::Same(node.order), node);
        let changes_state = matches!(
            call.func.effect,
            Effect::Set { .. } | Effect::SetIndexed { .. } | Effect::Select | Effect::Matrix(_) | Effect::Uniform
        ) || matches!(
            call.func.effect,
            Effect::Configure
                | Effect::BindUnits
                | Effect::AssemblyParameter { .. }
                | Effect::Clobbers(_)
                | Effect::Upload
        ) || matches!(
            call.func,
            f::glCallList | f::glCallLists | f::glPushAttrib | f::glPopAttrib | f::glListBase
        ) || matches!(call.func.effect, Effect::Attribute { input, .. } if !input.slot(call.words[0], 0).is_none_or(Slot::is_position));
        if let Some((_, _, effects)) = &mut self.contexts.current.compiling {
            effects.extend(changes_state.then_some(call));
        }
        if let Some((list, runs_as, effects)) = self.contexts.current.compiling.take_if(|_| call.func == f::glEndList) {
            list.effects.replace(Rc::new(last_values(&effects)));
            runs_as.iter().for_each(|call| self.call_lists(call));
        }
        true
    }

    pub fn delete_lists(&mut self, first: u32, count: u32, order: u64) {
        // The range may be all the names there are.
        let names = match count as usize <= self.objects.len() {
            true => Vec::from_iter((first..=u32::MAX).take(count as usize)),
            false => self.objects.keys().map(|id| id.name).filter(|name| name.wrapping_sub(first) < count).collect(),
        };
        for name in names {
            let Some(list) = self.objects.get(&self.id(Class::List, name)) else { continue };
            list.deleted.set(order);
            if self.is_running {
                list.empty();
                self.deleted_bytes += NODE_BYTES;
            }
        }
    }

    pub fn call_lists(&mut self, call: Call) {
        let lists = self.all_named(call);
        let before = self.kept.nodes.len();
        if self.within.is_empty() {
            self.action(call);
        }
        let kept = self.kept.nodes[before..].iter().find(|node| node.order == self.order).cloned();
        let node = kept.unwrap_or_else(|| self.node(call, Vec::new(), Vec::new()));
        if self.within.len() < LIST_DEPTH {
            self.within.push(node);
            lists
                .iter()
                .map(|list| list.effects.borrow().clone())
                .collect::<Vec<_>>()
                .iter()
                .flat_map(|effects| effects.iter())
                .for_each(|effect| self.call(effect));
            self.within.pop();
        }
    }
}

/// Without the current values that the next calls replace straight away.
fn last_values(calls: &Calls) -> Calls {
    let mut replaced = 0;
    let mut kept: Vec<Call> = (calls.iter().rev())
        .filter(|call| match call.func.effect {
            Effect::Attribute { input, .. } => {
                let bit = input.slot(call.words[0], 0).map_or(0, Slot::bit);
                let is_last = replaced & bit == 0;
                replaced |= bit;
                is_last
            }
            _ => true,
        })
        .collect();
    kept.reverse();
    kept.into_iter().collect()
}
