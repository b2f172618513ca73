//! OpenGL's state, as all crates that follow a trace see it.

#![forbid(unsafe_code)]

pub mod live;
