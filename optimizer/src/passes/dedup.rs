//! Drops the calls that no pixel depends on. Queries and hints go here. State calls that change nothing, or
//! that no draw sees, are gone once a frame is lifted, which is why every list of passes includes this one.

use super::{Outcome, Pass, PassContext, PictureClass, Wants};
use crate::form::{Frame, Step};

pub const PASS: Pass = Pass {
    name: "dedup",
    about: "drop state calls that change nothing or that no draw sees, and queries",
    class: PictureClass::Exact,
    options: &[],
    wants: Wants::NOTHING,
    run: dedup,
};

fn dedup(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        run.steps.retain(|step| !matches!(step, Step::Idle { what, .. } if outcome.tally(Ok(what))));
    }
}
