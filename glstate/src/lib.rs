//! The one model of GL. It is fed a trace call by call, and never asks a driver.
//!
//! [`Contexts`] follows contexts and share groups, and holds whatever a client keeps for each. [`Model`] builds on it:
//! which object a name means, what is bound and attached where, and which call last wrote each object's contents.
//! [`live`] has what only a driver can tell.
//!
//! The model takes every call to succeed. It leaves out what has no bearing on those questions, such as blending.

#![forbid(unsafe_code)]

mod attachments;
mod bindings;
mod contexts;
pub mod digest;
mod lists;
pub mod live;
mod model;
mod object;
mod operands;
mod programs;

pub use bindings::Bindings;
pub use contexts::{ContextChange, ContextId, Contexts, GroupId};
pub use model::{Model, units};
pub use object::{Attachment, Object, ObjectId, Position, Version, Write};
pub use operands::{Image, Target, buffers};
pub use programs::Programs;
