//! Not written yet: this changes nothing.

use super::pass::Pass;
use crate::ir::wants::Wants;
use transform::{Entry, PictureClass};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::NOTHING, run: |_, _, _| {} };

pub const ENTRY: Entry = Entry {
    name: "reuse",
    about: "keep a render pass's result while its inputs stay the same, and skip uploads of bytes that are there",
    class: PictureClass::Exact,
    options: &[],
    advice: &[],
};
