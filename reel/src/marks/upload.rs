//! The marks that stand in for the updates of a texture which has become a ring of several.

use super::texture_change::TextureChange;
use serde::{Deserialize, Serialize};

/// The textures of a ring. One is drawn with, one was until this frame, and one is being written for the next.
pub const RING_MEMBERS: usize = 3;

/// Which updates are replaced by marks.
#[derive(Clone, Copy)]
pub struct Uploads {
    /// Of the schedule.
    pub name: &'static str,
    /// Whether each member of a ring has a pixel buffer.
    pub has_buffers: bool,
    /// How many frames the old texture may show for.
    pub late: u64,
    /// The most memory that the rings may add.
    pub most_bytes: u64,
}

/// What is done to a texture's ring. Each step that names a member takes the changes that come before it. A step may
/// bind the active unit's texture, and counts on GL's initial unpack state.
#[derive(Clone, Serialize, Deserialize)]
pub enum RingStep {
    Change(TextureChange),
    /// Makes the other members, and for each member a pixel buffer of so many bytes. Untimed.
    Open {
        target: u32,
        bytes: u64,
    },
    /// Starts bringing a member up to date.
    Start {
        member: usize,
    },
    /// Lets the name stand for the member that was started first, if it is ready or `is_due`.
    Switch {
        is_due: bool,
    },
    /// Brings the program's own texture up to date, and deletes the rest. Untimed.
    Close,
}
