//! Replays traces. Frames are compiled to flat operations first, and then executed.

mod arena;
mod arguments;
mod checks;
mod clock;
mod compile;
mod contexts;
pub mod dissect;
mod events;
mod execute;
mod front;
mod mirror;
mod names;
mod overdraw;
mod platform;
mod player;
mod probe;
mod program;
mod proof;
mod reference;
mod rewind;
pub mod schedules;
mod shared_memory;
mod support;
mod transforms;
mod undo;
pub mod watchdog;
mod window;

pub use execute::{Picture, Shown, Upload, Watch};
pub use overdraw::{Overdraw, overdraw};
pub use platform::Platform;
pub use player::{Evidence, Player, Prepared, Progress};
pub use proof::{Proof, prove};
pub use support::{describe, require};
pub use transforms::Transforms;
