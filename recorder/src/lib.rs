//! Runs a program under the shim, and drains each process's ring into a file.

mod children;
mod diagnosis;
mod folder;
mod hidden;
mod key;
mod launcher;
mod listener;
mod outputs;
mod partial;
mod preload;
mod process;
mod recording;
mod shared;
mod symbols;

pub use children::{Xvfb, output_of};
pub use key::Key;
pub use launcher::{Options, Outcome, record};
pub use outputs::Recorded;
pub use partial::Start;
