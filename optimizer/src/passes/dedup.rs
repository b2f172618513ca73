//! Drops the calls that no pixel depends on. Queries and hints go here. State calls that change nothing, or
//! that no draw sees, are gone once a frame is lifted, which is why every list of passes includes this one.

use super::{Outcome, Pass, PictureClass};
use crate::form::{Frame, Step};
use crate::lift::Wants;

pub const PASS: Pass = Pass {
    name: "dedup",
    about: "drop state calls that change nothing or that no draw sees, and queries",
    class: PictureClass::Exact,
    wants: Wants { meshes: false, open_lists: false },
    run: dedup,
};

fn dedup(frame: &mut Frame, outcome: &mut Outcome) {
    for run in &mut frame.runs {
        run.steps.retain(|step| !matches!(step, Step::Idle { what, .. } if outcome.tally(Ok(what))));
    }
}
