//! Runs a program under the shim, and drains each process's ring into a file.

mod children;
mod diagnosis;
mod folder;
mod hidden;
mod launcher;
mod listener;
mod outputs;
mod preload;
mod process;
mod recording;
mod shared;
mod symbols;

pub use children::{Xvfb, output_of};
pub use launcher::{Options, Outcome, record};
pub use outputs::Recorded;
