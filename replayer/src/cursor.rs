//! How far compiling has got, and what the calls so far mean for the next ones.

use crate::contexts::Binding;
use crate::front::SideTracker;
use crate::names::NameSlot;
use glstate::{Contexts, Programs};
use reel::DrawCounter;
use rustc_hash::FxHashSet;

/// What names in a context's later calls depend on.
#[derive(Clone, Default)]
pub struct ContextState {
    pub programs: Programs,
    /// Whether the current program was chosen by the last call.
    pub has_new_program: bool,
    pub in_primitive: bool,
    pub window: SideTracker,
}

#[derive(Clone, Default)]
pub struct Cursor {
    pub frame: u64,
    pub binding: Binding,
    pub contexts: Contexts<ContextState>,
    pub counter: DrawCounter,
    /// The programs that have been in use since they were last linked.
    pub used_programs: FxHashSet<NameSlot>,
    /// Whether shaders have been able to write into buffers.
    pub gpu_writes_buffers: bool,
}
