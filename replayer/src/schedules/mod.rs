//! The schedules. A new one is a file or folder here, and a row in [`SCHEDULES`].

pub mod driver_settings;
mod framebuffers;
pub mod lens;
pub mod limit;
pub mod parallel;
pub mod upload;

use crate::schedule::Family;

/// Each wraps those before it.
pub const SCHEDULES: &[Family] =
    &[parallel::FAMILY, upload::FAMILY, lens::FAMILY, limit::FAMILY, driver_settings::FAMILY];
