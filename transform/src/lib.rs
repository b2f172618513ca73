//! What passes and schedules have in common: a name, options, a promise about the picture, and advice.

#![forbid(unsafe_code)]

mod advice;
mod entry;
mod list;
mod option;

pub use advice::{Advice, Findings, Section, Side};
pub use entry::{Entry, PictureClass};
pub use list::{Chosen, parse, spell};
pub use option::{Kind, OptionSpec};
