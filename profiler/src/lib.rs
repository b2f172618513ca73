//! Experiments on a trace: prove that transforms keep its pictures, time them in rounds, and search for advice.

#![forbid(unsafe_code)]

pub mod advise;
pub mod baseline;
pub mod bench;
mod benchmark;
pub mod cold;
pub mod diff;
pub mod excerpt;
mod facts;
mod first_uses;
mod gate;
mod in_recording;
pub mod inspect;
mod likeness;
mod meter;
mod options;
mod plan;
mod proof;
mod reference;
mod rewind;
mod rounds;
mod timeline;
mod transforms;
pub mod twins;
mod waits;

pub use facts::FactsCache;
pub use gate::Gate;
pub use in_recording::{Replayed, in_recording};
pub use likeness::in_rgb;
pub use meter::Meter;
pub use options::{Console, Devices, ReplayOptions, require_drawing, shader_statistics};
pub use plan::{Case, Plan};
pub use proof::Proof;
pub use rewind::loop_in_place;
pub use timeline::Timeline;
pub use transforms::{Transforms, passes, schedules};
