//! Contexts and their share groups.

use glapi::f;
use reel::Call;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A context's number in the trace.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct ContextId(pub u32);

impl ContextId {
    /// What is current while no context is.
    pub const NONE: ContextId = ContextId(0);
}

/// A share group goes by the number of its first context, even after that one is destroyed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct GroupId(pub u32);

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum ContextChange {
    Created(ContextId),
    /// Another context is current now.
    Switched,
    Destroyed(ContextId),
}

/// An `Own` for each context that exists, and a `Shared` for each share group.
#[derive(Clone, Default)]
pub struct Contexts<Own, Shared = ()> {
    /// Those of the current context. While there is none, they are stand-ins that nothing else sees.
    pub current: Own,
    pub shared: Shared,
    id: ContextId,
    group: GroupId,
    others: FxHashMap<ContextId, (GroupId, Own)>,
    other_groups: FxHashMap<GroupId, Shared>,
}

impl<Own: Default, Shared: Default> Contexts<Own, Shared> {
    pub fn id(&self) -> ContextId {
        self.id
    }

    pub fn group(&self) -> GroupId {
        self.group
    }

    /// `None` if there is no such context.
    pub fn group_of(&self, id: ContextId) -> Option<GroupId> {
        if id == self.id { Some(self.group) } else { self.others.get(&id).map(|(group, _)| *group) }
    }

    /// Whether a context of the group exists.
    pub fn has_group(&self, group: GroupId) -> bool {
        self.group == group || self.others.values().any(|(other, _)| *other == group)
    }

    pub fn get_mut(&mut self, id: ContextId) -> Option<&mut Own> {
        if id == self.id { Some(&mut self.current) } else { self.others.get_mut(&id).map(|(_, own)| own) }
    }

    /// The current one comes last.
    pub fn iter(&self) -> impl Iterator<Item = (ContextId, &Own)> {
        self.others.iter().map(|(&id, (_, own))| (id, own)).chain([(self.id, &self.current)])
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Own> {
        self.others.values_mut().map(|(_, own)| own).chain([&mut self.current])
    }

    /// The other contexts of the current one's share group.
    pub fn sharing_mut(&mut self) -> impl Iterator<Item = &mut Own> {
        self.others.values_mut().filter(|(group, _)| *group == self.group).map(|(_, own)| own)
    }

    /// A context that the trace has not created is taken to be new, and to share with none.
    fn switch(&mut self, id: ContextId) {
        let (group, own) = self.others.remove(&id).unwrap_or_else(|| (GroupId(id.0), Own::default()));
        self.others
            .insert(std::mem::replace(&mut self.id, id), (self.group, std::mem::replace(&mut self.current, own)));
        if group != self.group {
            let shared = std::mem::replace(&mut self.shared, self.other_groups.remove(&group).unwrap_or_default());
            self.other_groups.insert(std::mem::replace(&mut self.group, group), shared);
        }
    }

    /// Takes any call, and says what it changed here.
    #[inline]
    pub fn follow(&mut self, call: Call) -> Option<ContextChange> {
        let is_ours = matches!(call.func, f::reelContext | f::reelMakeCurrent | f::reelDestroyContext);
        if is_ours { self.change(call) } else { None }
    }

    fn change(&mut self, call: Call) -> Option<ContextChange> {
        let id = ContextId(call.u32(0));
        match call.func {
            f::reelMakeCurrent if id == self.id => None,
            f::reelMakeCurrent => {
                self.switch(id);
                Some(ContextChange::Switched)
            }
            f::reelContext if id != self.id => {
                let share = Some(ContextId(call.u32(1))).filter(|&share| share != ContextId::NONE);
                let group = share.and_then(|share| self.group_of(share)).unwrap_or(GroupId(id.0));
                self.others.insert(id, (group, Own::default()));
                Some(ContextChange::Created(id))
            }
            f::reelDestroyContext if id != ContextId::NONE => {
                if id == self.id {
                    self.switch(ContextId::NONE);
                }
                let (group, _) = self.others.remove(&id)?;
                if self.others.values().all(|(other, _)| *other != group) {
                    self.other_groups.remove(&group);
                }
                Some(ContextChange::Destroyed(id))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use glapi::Func;
    use reel::Calls;

    fn follow(contexts: &mut Contexts<u32, u32>, func: Func, words: &[u32]) {
        let mut calls = Calls::default();
        calls.push_words(func, &Vec::from_iter(words.iter().copied().chain([0; 7]).take(func.slots.len())));
        contexts.follow(calls.get(0));
    }

    #[test]
    fn a_group_outlives_its_first_context_and_goes_with_its_last() {
        let contexts = &mut Contexts::default();
        for (func, words) in [(f::reelContext, [1, 0]), (f::reelContext, [2, 1]), (f::reelMakeCurrent, [1, 0])] {
            follow(contexts, func, &words);
        }
        (contexts.current, contexts.shared) = (7, 8);
        follow(contexts, f::reelDestroyContext, &[1]);
        assert_eq!((contexts.id(), contexts.current, contexts.shared), (ContextId::NONE, 0, 0));
        follow(contexts, f::reelContext, &[3, 2]);
        follow(contexts, f::reelMakeCurrent, &[3]);
        assert_eq!((contexts.group(), contexts.current, contexts.shared), (GroupId(1), 0, 8));
        follow(contexts, f::reelDestroyContext, &[2]);
        follow(contexts, f::reelDestroyContext, &[3]);
        assert_eq!((contexts.iter().count(), contexts.other_groups.len()), (1, 0));
    }
}
