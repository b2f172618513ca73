//! GLSL programs as the passes see them, and the rewriting of their source.

#[cfg(fuzzing)]
pub mod exercise;
mod fixed;
pub mod grouping;
mod inputs;
pub mod instancing;
pub mod lens;
mod limits;
mod lookups;
mod parse;
mod pose;
mod reflection;
mod source;
pub mod usage;

pub use inputs::{Input, Place};
pub use parse::Dialect;
pub use pose::{Motion, Pose};
pub use reflection::{Reflection, Reflections};
