//! What a draw or another call reads and writes. These are the edges of the frame's graph.

use super::effects::Effects;
use super::frame::Span;
use super::program::Program;
use super::state::Block;
use glapi::Func;
use glstate::{ObjectId, Target, Version};
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Access {
    /// The images of the framebuffer that it draws to, clears or blits to.
    pub target: Option<Target>,
    /// Textures, images and buffers, as they were when the call was recorded.
    pub reads: Vec<Version>,
    /// The buffers of its vertex array object. A draw from the shared buffers no longer reads these.
    pub vertices: Vec<Version>,
    pub writes: Vec<ObjectId>,
    /// If they are wanted.
    pub effects: Option<Effects>,
}

/// A clear, upload, copy, blit, dispatch, read-back or swap, or a draw that is not lifted. Its call is in a barrier.
pub struct Operation {
    pub origin: usize,
    pub func: Func,
    pub access: Access,
    /// Where that is, if a pass may change it.
    pub call: Option<Span>,
    pub dispatch: Option<Dispatch>,
}

/// What a dispatch runs, if its source is known.
pub struct Dispatch {
    /// The program's recorded name.
    pub name: u32,
    pub program: Rc<Program>,
    pub uniforms: Block,
}
