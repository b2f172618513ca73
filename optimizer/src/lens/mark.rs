//! The marks in a frame whose scene is drawn through a lens. Each says what the calls up to the next one are.

use super::{Distances, Role};
use crate::facts::Formats;
use crate::split::Rectangle;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub enum LensMark {
    /// These calls need the program's own target, viewport, scissor and widths.
    Native,
    /// These set other state.
    Setting,
    /// The scene starts, on the target that is bound.
    Open(SceneStart),
    /// One clear, with its bits as for `glClear`, and its draw buffer if it has only one.
    Clear {
        bits: u32,
        draw_buffer: Option<u32>,
    },
    SceneDraw(SceneDraw),
    /// These may draw, and cannot be made twice.
    Once,
    /// The scene's draws start, and these calls lead from their end back to there.
    Again,
    Back,
    /// The scene ends.
    Close,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SceneStart {
    pub formats: Formats,
    /// Of the depth and stencil buffers, as bits for `glClear`: those that the scene tests, and those that it changes
    /// for later draws.
    pub tests: u32,
    pub keeps: u32,
    /// Half the screen's width is 1 in clip space, and so much of that is one unit at a distance of one.
    pub zoom: f32,
    /// If what is far is drawn first and apart. There is a [`LensMark::Again`] then.
    pub far: Option<Distances>,
}

/// One draw, which can be made any number of times.
#[derive(Clone, Serialize, Deserialize)]
pub struct SceneDraw {
    pub role: Role,
    /// `None` if it may not be left out.
    pub bounds: Option<Rectangle>,
    /// An estimate of its cost.
    pub weight: u64,
    /// Its least and greatest distance, and the `a` and `b` for which its clip-space depth is a × distance + b.
    pub reach: Option<[f32; 2]>,
    pub depth_line: Option<[f32; 2]>,
    pub has_width: bool,
}
