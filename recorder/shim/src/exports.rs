//! The generated C entry point of every GL command.

#![allow(non_snake_case)]

use crate::capture::enter;
use driver::Word;
use glapi::{Func, f};
use std::ptr::null;

struct Entries([*const (); Func::COUNT]);

// SAFETY: the pointers are those of functions.
unsafe impl Sync for Entries {}

include!(concat!(env!("OUT_DIR"), "/exports.rs"));

pub fn entry(func: Func) -> usize {
    ENTRIES.0[func.index()] as usize
}
