//! Turns measured frame times into figures, tables and charts. Measures nothing and calls no GL.

#![forbid(unsafe_code)]

mod machine;
pub mod picture;
pub mod results;
pub mod stats;
mod store;
mod summarise;
