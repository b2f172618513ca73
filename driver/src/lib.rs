//! Calls a live driver, and asks it how far a call's pointers reach.
//!
//! The shim uses the answers to copy memory, and the executor to check what a file brings, so the two cannot
//! disagree. Asking, instead of shadowing the state, stays right across attribute stacks, display lists and
//! the program's own GL errors. This crate is compiled into the shim, so it depends on `std` alone.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("glreel runs on x86-64 Linux only");

#[macro_use]
mod dispatch;
mod arrays;
mod contents;
mod fetch;
mod live;
mod readback;
mod settings;
mod snapshot;
mod texels;
mod thumbnail;

pub use contents::{BufferRead, reads_texture};
pub use dispatch::{Gl, Thunk, Word, thunk};
pub use fetch::ClientRead;
pub use glapi;
pub use live::Live;
pub use settings::is_driver_setting;
pub use snapshot::{Image, Source};
pub use thumbnail::thumbnail;
