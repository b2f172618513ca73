//! GLSL programs as the passes see them, and the rewriting of their source.

#[cfg(fuzzing)]
pub mod exercise;
mod fixed;
pub mod grouping;
mod inputs;
pub mod instancing;
pub mod lens;
mod pose;
mod shader;
mod source;

pub use inputs::{Input, Place, Reflection, Reflections};
pub use pose::{Motion, Pose};
pub use shader::{Program, Stage, retarget};
