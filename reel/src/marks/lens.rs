//! The marks in a frame whose scene is drawn through a lens. Each says what the calls up to the next one are.

use super::formats::Formats;
use crate::rectangle::Rectangle;
use serde::{Deserialize, Serialize};

/// Two vectors. The first adds x × w + y to the position's x, and z × z + w × w to its z. The second's x is the part
/// by which points grow.
pub const VERTEX_UNIFORM: &std::ffi::CStr = c"glreel_lens";
/// Two vectors, which take `gl_FragCoord` back to the program's pixels. The first adds xy × itself + zw. For a shader
/// that counts from the upper left, the second's zw take the place of the first's.
pub const FRAGMENT_UNIFORM: &std::ffi::CStr = c"glreel_pixel";

/// The name of the schedule that [`Lens::reuse`] is for.
pub const DEPTH_REUSE: &str = "depth-reuse";

#[derive(Clone, Copy)]
pub struct Lens {
    /// The schedules that it is made of.
    pub schedules: [Option<&'static str>; 5],
    pub hud: Hud,
    /// It changes the positions of vertices.
    pub shifts: bool,
    /// It draws parts of a view again, at a higher resolution.
    pub has_rings: bool,
    /// It draws the scene in two passes.
    pub reuse: Option<Reuse>,
}

impl Lens {
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.schedules.into_iter().flatten()
    }
}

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

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SceneStart {
    pub formats: Formats,
    /// Of the depth and stencil buffers, as bits for `glClear`: those that the scene tests, and those that it changes
    /// for later draws.
    pub tests: u32,
    pub keeps: u32,
    /// Those that it takes over from the last pass with such buffers, at the resolution that they were drawn at.
    pub carries: u32,
    /// Its first draw replaces every pixel's colours.
    pub overwrites: bool,
    /// Its pixels reach the window. Otherwise they only feed later passes.
    pub is_shown: bool,
    /// Its target reaches the window upside down.
    pub is_flipped: bool,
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

/// Which of the window's draws are the HUD.
#[derive(Clone, Copy, PartialEq)]
pub enum Hud {
    /// Those after the last one in perspective whose viewport is at least a quarter of the window. With no such draw,
    /// the last ones, as far as they cover little.
    Auto,
    Last(usize),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// To a target of another size, such as a shadow map. Left alone.
    Offscreen,
    /// Drawn before any depth is written or at the far plane, and so taken to be infinitely far.
    Backdrop,
    Scene,
    /// Of the scene, but not in perspective.
    Flat,
    /// Post-processing that comes before any HUD, and is scaled with the scene.
    Filter,
    /// Any other draw that copies, filters or covers the finished scene. Left alone.
    Composite,
    Hud,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Offscreen => "offscreen",
            Role::Backdrop => "backdrop",
            Role::Scene => "scene",
            Role::Flat => "flat",
            Role::Filter => "filter",
            Role::Composite => "composite",
            Role::Hud => "HUD",
        }
    }

    pub fn is_in_scene(self) -> bool {
        matches!(self, Role::Backdrop | Role::Scene | Role::Flat | Role::Filter)
    }
}

#[derive(Clone, Copy)]
pub struct Reuse {
    /// The distance from which things are far. `None` chooses it for each scene.
    pub split: Option<f32>,
    /// The least distance at which no view is off by more than is allowed, for each pixel that a unit at a distance of
    /// one takes in the window.
    pub distance_per_pixel: f32,
    /// The part of its cost that what is far still has.
    pub cost: f32,
}

/// Where a scene is split.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Distances {
    pub split: f32,
    /// One over the distance that the far part is shifted for.
    pub nearness: f32,
}

impl SceneDraw {
    pub fn is_beyond(&self, distance: f32) -> bool {
        self.role == Role::Backdrop || self.role == Role::Scene && self.reach.is_some_and(|[near, _]| near >= distance)
    }
}
