//! The library that is preloaded into the recorded program. It forwards every call, and copies it into a
//! shared-memory ring; the launcher does the rest.
//!
//! Cargo builds this as an ordinary library, which exports nothing and gives the launcher [`link`] and [`ring`].
//! The recorder's build script compiles it again, with `--cfg preload` and `std` alone, as a shared object.

#![cfg_attr(not(preload), allow(dead_code))]

mod allocator;
mod arguments;
mod callers;
mod capture;
mod client;
mod context;
mod egl;
mod exports;
mod extensions;
mod frames;
mod glx;
mod hooks;
pub mod link;
mod loader;
mod mappings;
mod modules;
mod page_faults;
mod programs;
pub mod ring;
mod sampler;
mod sanitizers;
pub mod snapshots;
mod stopwatch;
mod stream;
mod surface;
mod sys;
mod thumbnails;
mod unknown;
mod unseen;
mod xfont;
