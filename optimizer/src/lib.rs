//! Calls → frames of draws → passes → calls. Nothing here calls GL.
//!
//! Lifting follows the program's calls with a model of GL's state. State calls vanish into the model, draws
//! take a snapshot of it, and whatever is not modelled is a barrier. Lowering emits what differs between one
//! snapshot and the next. At every barrier the driver's state is exactly the program's, so any frame can be
//! swapped for the recorded one.

#![forbid(unsafe_code)]

mod emit;
pub mod facts;
mod form;
mod glsl;
mod lens;
mod lift;
mod lower;
mod matrix;
mod mesh;
mod order;
mod outcome;
mod passes;
mod pipeline;
mod pools;
mod print;
mod region;
mod repeats;
mod report;
mod rigid;
mod spill;
mod split;
mod state;
mod stream;
pub mod survey;
mod suspects;
#[cfg(test)]
mod tests;
pub mod trim;
mod uploads;
mod wants;

#[cfg(fuzzing)]
pub use glsl::exercise::rewrite_every_way;
pub use outcome::Outcome;
pub use passes::{COALESCE, DEDUP, PASSES, Pass};
pub use pipeline::Pipeline;
pub use print::{Line, print};
pub use report::Report;
pub use spill::SpillFile;
pub use stream::{Optimizer, Spared};
pub use suspects::Suspects;
pub use wants::Wants;
