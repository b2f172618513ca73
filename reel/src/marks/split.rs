//! The marks in a split frame. Each says what the calls up to the next one are.

use crate::rectangle::{Rectangle, Size};
use bytes::Bytes;
use glapi::gl;
use serde::{Deserialize, Serialize};

/// Of one [`RenderPass`].
pub const MOST_EXCHANGED_BYTES: u64 = 256 << 20;

/// What a parallel schedule does with the parts.
#[derive(Clone, Copy)]
pub struct Split {
    pub name: &'static str,
    /// It gives a draw only to the tiles that it touches.
    pub sorts: bool,
    /// It sorts triangles into tiles.
    pub bins: bool,
    /// It draws one tile after another.
    pub repeats: bool,
    /// It deals draws out, and merges by depth.
    pub deals: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum SplitMark {
    /// Every worker makes these calls. They draw nothing, and `scissors` if they change the program's scissor.
    State { scissors: bool },
    /// Every worker makes these calls, and draws all that they draw.
    Serial,
    /// Clears the open render pass's target or else the window, which a worker may confine to its tile. A driver takes
    /// its time over a clear that `is_scissored` anyway.
    Clear { is_scissored: bool },
    /// A render pass to a framebuffer object starts, of which each worker draws one tile.
    Open(RenderPass),
    /// It ends, with its target still bound, and the workers exchange their tiles.
    Close,
    /// From here on, nothing reads the window. With `keeps`, the next frame may build on this one's picture.
    Split { keeps: bool },
    /// One draw, which a worker may leave out, repeat or confine.
    Draw(Piece),
    /// These calls lead back to the state at [`SplitMark::Split`], and are made only to draw from there again.
    Restore,
    /// The dealt draws are over. `sign` is 1 if the least depth wins, and -1 if the greatest.
    Merge { sign: i8, is_last: bool },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RenderPass {
    /// Among the frame's.
    pub number: usize,
    /// The same in each frame that has the pass.
    pub key: u64,
    pub size: Size,
    pub planes: Vec<Plane>,
}

impl RenderPass {
    pub fn bytes(&self) -> u64 {
        let a_pixel = self.planes.iter().map(|plane| u64::from(plane.bytes)).sum::<u64>();
        (u64::from(self.size.width) * u64::from(self.size.height)).saturating_mul(a_pixel)
    }
}

/// One buffer of a target: an internal format that holds it, and the format, type and bytes of its pixels in memory.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Plane {
    pub attachment: u32,
    pub internal: u32,
    pub format: u32,
    pub ty: u32,
    pub bytes: u32,
}

impl Plane {
    pub fn has(self, attachment: u32) -> bool {
        self.attachment == attachment
            || self.attachment == gl::DEPTH_STENCIL_ATTACHMENT
                && matches!(attachment, gl::DEPTH_ATTACHMENT | gl::STENCIL_ATTACHMENT)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    /// The number of its [`RenderPass`], or `None` for a draw to the window.
    pub pass: Option<usize>,
    pub bounds: Rectangle,
    /// An estimate of its cost.
    pub weight: u64,
    /// Any one worker may draw it, into its own colour and depth.
    pub is_dealt: bool,
    pub triangles: Option<Triangles>,
}

/// A draw that is a plain list of triangles, so that any of them can be drawn by itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Triangles {
    pub count: u32,
    /// The first vertex or, if `is_indexed`, the offset of the first 32-bit index.
    pub start: u64,
    pub is_indexed: bool,
    /// From `positions` to homogeneous window pixels, column by column. `None` if they cannot be binned.
    pub to_window: Option<[f32; 16]>,
    /// Four floats for each vertex, and three 32-bit indices for each triangle.
    #[serde(skip)]
    pub positions: Bytes,
    #[serde(skip)]
    pub corners: Bytes,
}
