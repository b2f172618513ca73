//! Calls → frames of draws → passes → calls. Nothing here calls GL.
//!
//! Lifting follows the program's calls with a model of GL's state. State calls vanish into the model, draws
//! take a snapshot of it, and whatever is not modelled is a barrier. Lowering emits what differs between one
//! snapshot and the next. At every barrier the driver's state is exactly the program's, so any frame can be
//! swapped for the recorded one.

#![forbid(unsafe_code)]

mod glsl;
mod ir;
mod later;
mod lens;
mod lift;
mod lower;
mod outcome;
pub mod outline;
mod passes;
mod pipeline;
mod print;
pub mod probe;
mod report;
mod spill;
mod split;
mod stream;
pub mod survey;
#[cfg(test)]
mod tests;
mod uploads;
pub mod workload;

#[cfg(fuzzing)]
pub use glsl::exercise::rewrite_every_way;
pub use ir::frame::DrawId;
pub use ir::reason::UNLINKED;
pub use ir::wants::Wants;
pub use later::LaterFrames;
pub use lift::suspects::Suspects;
pub use outcome::{Outcome, Pattern, Wait};
pub use passes::{COALESCE, DEDUP, PASSES, Pass, REPLACE, STAGES};
pub use pipeline::Pipeline;
pub use print::{Line, print};
pub use probe::premises::Premises;
pub use report::Report;
pub use spill::SpillFile;
pub use stream::{Optimizer, Spared};
