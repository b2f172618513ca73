//! Not written yet: this changes nothing.

use super::pass::Pass;
use crate::ir::wants::Wants;
use transform::{Entry, PictureClass};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::NOTHING, run: |_, _, _| {} };

pub const ENTRY: Entry = Entry {
    name: "tighten",
    about: "cut sprites to the part of their texture that shows",
    class: PictureClass::Near,
    options: &[],
    advice: &[],
};
