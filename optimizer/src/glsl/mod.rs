//! GLSL programs as the passes see them, and the rewriting of their source.

pub mod constants;
#[cfg(fuzzing)]
pub mod exercise;
mod fixed;
pub mod fragment;
pub mod grouping;
mod inputs;
pub mod instancing;
pub mod lens;
mod limits;
mod lookups;
pub mod outputs;
mod parse;
mod pose;
mod reflection;
mod source;
pub mod sprites;
pub mod usage;

pub use inputs::{Input, Place};
pub use parse::Dialect;
pub use pose::{Motion, Pose};
pub use reflection::{Reflection, Reflections};
