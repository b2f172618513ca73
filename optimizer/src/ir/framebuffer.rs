//! The framebuffer objects that a frame starts with.

use super::texture::Format;
use glstate::ObjectId;
use reel::Size;

/// How a renderbuffer, or level 0 of a 2D texture, got its storage.
#[derive(Clone, Copy)]
pub struct Storage {
    pub format: Format,
    pub size: Size,
    pub samples: u32,
}

#[derive(Clone, Copy)]
pub struct Attached {
    pub framebuffer: u32,
    pub point: u32,
    pub object: ObjectId,
    /// The texture's target, or 0 for a renderbuffer.
    pub target: u32,
    /// `None` for a mipmap, layer or face, and for an image whose storage is not known.
    pub storage: Option<Storage>,
    /// Whether `reuse` has some frame count on what an earlier one left in it.
    pub is_reused: bool,
}

#[derive(Default)]
pub struct Framebuffers {
    pub attached: Vec<Attached>,
    /// The name of the read framebuffer as the frame starts, and as it ends.
    pub read: [u32; 2],
}
