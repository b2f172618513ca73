//! Replays traces. Frames are compiled to flat operations first, and then executed.

mod arena;
mod arguments;
mod blitter;
mod checks;
mod clock;
mod commands;
mod compile;
mod contexts;
mod cursor;
pub mod devices;
pub mod dissect;
mod events;
mod execute;
mod frame_file;
mod front;
mod links;
mod mirror;
#[cfg(test)]
mod model_tests;
mod names;
mod overdraw;
mod platform;
mod player;
mod probe;
mod reads;
mod recorded;
mod schedule;
pub mod schedules;
mod settings;
mod shared_memory;
mod srgb;
mod support;
mod type_map;
mod undo;
pub mod watchdog;
mod window;

pub use execute::{Picture, PlayedFrame, ReadBack, Upload, Watch};
pub use overdraw::{Overdraw, overdraw};
pub use platform::Platform;
pub use player::{FrameHashes, Player, PreparedFrames, Progress};
pub use reads::{frames_to_the_end, tail};
pub use recorded::{Comparison, Counts};
pub use schedule::Schedules;
pub use settings::make_zink_repeatable;
pub use support::{describe, describe_any, require};
