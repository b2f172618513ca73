//! Not written yet: this changes nothing.

use super::pass::Pass;
use crate::ir::wants::Wants;
use transform::{Entry, PictureClass};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::NOTHING, run: |_, _, _| {} };

pub const ENTRY: Entry = Entry {
    name: "dead-work",
    about: "drop passes, clears, copies and uploads that nothing later sees",
    class: PictureClass::Exact,
    options: &[],
    advice: &[],
};
