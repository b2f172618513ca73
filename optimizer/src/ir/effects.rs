//! Just which texels and bytes a draw or another call uses, and whether it could be left out.

use super::part::Part;
use super::reason::Reason;
use glstate::digest::digest;
use reel::Calls;
use std::hash::Hash;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Role {
    #[default]
    Removable,
    /// It gives contents up, as orphaning a buffer does. That saves the driver work, so it only goes with the writes
    /// around it.
    Discards,
    /// It uploads bytes that a uniform buffer already has.
    Repeats,
    /// It stays even if nothing sees what it writes.
    Pinned(Reason),
    /// The player or the program gets what it reads: a swap, a read-back, or a draw that a query counts.
    Shows,
    /// It may read and write anything.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Read {
    pub part: Part,
    /// Whether [`Effects::inputs`] stands for these contents too.
    pub is_digested: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Written {
    /// It writes nothing outside this.
    pub part: Part,
    /// Whether nothing is left of what the part held.
    pub replaces: bool,
    /// The bit for `glClear` of a framebuffer's image, and otherwise 0.
    pub buffer: u32,
    /// Its place in [`Effects::draw_buffers`], if it can be switched off there.
    pub draw_buffer: Option<usize>,
}

#[derive(Clone)]
pub struct Effects {
    pub role: Role,
    pub reads: Vec<Read>,
    pub writes: Vec<Written>,
    /// Those of the framebuffer object that it draws to.
    pub draw_buffers: Vec<u32>,
    /// Whether it draws triangles that replace the colour of each pixel that they give a fragment, in one plain image.
    pub is_opaque: bool,
    /// Equal for calls that write the same, provided that they read the same contents.
    pub inputs: Result<u64, Reason>,
    pub stall: Option<Stall>,
}

/// A call that can hold the program up until the GPU has caught up.
#[derive(Clone)]
pub struct Stall {
    /// The call that waits. For a mapping, that is not the one that ends it.
    pub call: usize,
    pub remedy: Result<Remedy, Reason>,
}

#[derive(Clone)]
pub enum Remedy {
    /// With the words for what goes.
    Drop(&'static str),
    /// These take the place of the calls from the one that waits to this one. They may fill all of the buffer.
    Replace(&'static str, Calls, Part),
    /// Read so many bytes of pixels into a buffer, and fetch them later.
    Delay(u64),
}

impl Default for Effects {
    fn default() -> Self {
        Effects {
            role: Role::default(),
            reads: Vec::new(),
            writes: Vec::new(),
            draw_buffers: Vec::new(),
            is_opaque: false,
            inputs: Err("calls whose inputs are not known"),
            stall: None,
        }
    }
}

impl Effects {
    pub fn read(&mut self, part: Part) {
        self.reads.extend((!part.is_empty()).then_some(Read { part, is_digested: false }));
    }

    pub fn write(&mut self, part: Part, replaces: bool) {
        self.writes.extend((!part.is_empty()).then_some(Written { part, replaces, buffer: 0, draw_buffer: None }));
    }

    /// Makes the value one of its inputs.
    pub fn mix(&mut self, value: impl Hash) {
        self.inputs = self.inputs.map(|sum| digest((sum, value)));
    }

    pub fn pin(&mut self, reason: Reason) {
        if matches!(self.role, Role::Removable | Role::Discards | Role::Repeats) {
            self.role = Role::Pinned(reason);
        }
    }
}
