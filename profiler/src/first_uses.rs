//! Finds the draws at which a driver may have to compile: the first with each program, and with each new set of enables.

use glapi::{Effect, enum_name, f};
use glstate::digest::digest;
use glstate::{ContextId, GroupId, Model};
use reel::Call;
use std::collections::{BTreeSet, HashMap, HashSet};

/// A share group, and a recorded name in it or 0.
pub type Program = (GroupId, u32);

pub struct FirstUse {
    pub program: Program,
    /// How the enables differ from those of the program's draw before, as in `GL_BLEND on`. Empty for its first draw.
    pub state: Vec<String>,
}

#[derive(Default)]
pub struct FirstUses {
    pub model: Model,
    enabled: HashMap<ContextId, BTreeSet<u32>>,
    /// For each program, the digests of the enables that it has drawn with, and the last of those sets.
    drawn: HashMap<Program, (HashSet<u64>, BTreeSet<u32>)>,
}

/// `program 3`
pub fn program_name(name: u32) -> String {
    if name == 0 { "fixed function".to_owned() } else { format!("program {name}") }
}

/// The program that a call links.
pub fn linked(call: Call) -> Option<u32> {
    match call.func.canonical {
        f::glLinkProgram | f::reelLoadBinary => Some(call.u32(0)),
        f::glCreateShaderProgramv => Some(call.u32(3)),
        _ => None,
    }
}

impl FirstUses {
    /// Whether the trace's next call runs shaders.
    pub fn is_draw(&self, call: Call) -> bool {
        (call.func.work.draws.is_some() || call.func.effect == Effect::Dispatch) && !self.model.is_compiling_list()
    }

    /// Takes every call of a trace.
    pub fn follow(&mut self, call: Call) -> Option<FirstUse> {
        self.model.follow(call);
        let (context, group) = (self.model.context(), self.model.group());
        match call.func {
            f::glEnable => _ = self.enabled.entry(context).or_default().insert(call.u32(0)),
            f::glDisable => _ = self.enabled.entry(context).or_default().remove(&call.u32(0)),
            _ => _ = linked(call).map(|name| self.drawn.remove(&(group, name))),
        }
        if !self.is_draw(call) {
            return None;
        }
        let (program, enabled) =
            ((group, self.model.bindings().programs.current), self.enabled.entry(context).or_default());
        let (known, last) = self.drawn.entry(program).or_default();
        let is_first = known.is_empty();
        if !is_first && last == enabled {
            return None;
        }
        let before = std::mem::replace(last, enabled.clone());
        let change = |cap: &u32| {
            let name = enum_name(&f::glEnable.slots[0], *cap)?;
            Some(format!("{name} {}", if enabled.contains(cap) { "on" } else { "off" }))
        };
        let state = || before.symmetric_difference(enabled).filter(|_| !is_first).filter_map(change).collect();
        known.insert(digest(&*enabled)).then(|| FirstUse { program, state: state() })
    }
}
