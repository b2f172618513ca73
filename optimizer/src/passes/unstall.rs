//! Not written yet: this changes nothing.

use super::pass::Pass;
use crate::ir::wants::Wants;
use transform::{Entry, PictureClass};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::NOTHING, run: |_, _, _| {} };

pub const ENTRY: Entry =
    Entry { name: "unstall", about: "remove waits for the GPU", class: PictureClass::Exact, options: &[], advice: &[] };
