//! Not written yet: this changes nothing.

use super::pass::Pass;
use crate::ir::wants::Wants;
use transform::{Entry, PictureClass};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::NOTHING, run: |_, _, _| {} };

pub const ENTRY: Entry =
    Entry { name: "prepass", about: "shade each pixel once", class: PictureClass::Near, options: &[], advice: &[] };
