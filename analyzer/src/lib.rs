//! Turns measured frame times into figures, tables and charts. Measures nothing, calls no GL and writes no file.

#![forbid(unsafe_code)]

pub mod advice;
pub mod charts;
pub mod diff;
pub mod doubts;
pub mod export;
pub mod gate;
mod html;
pub mod in_recording;
pub mod inspection;
pub mod likeness;
mod machine;
pub mod map;
pub mod names;
pub mod page;
pub mod parallel;
pub mod picture;
mod report;
pub mod results;
pub mod sequential;
pub mod shaders;
pub mod smoothness;
pub mod stats;
mod store;
mod summarise;
pub mod table;
pub mod text;
pub mod thumbnail;
pub mod twins;

/// The names and contents of the files of a report.
pub type Files = Vec<(String, Vec<u8>)>;
