//! Drops the calls that no pixel depends on. Queries and hints go here. State calls that change nothing, or
//! that no draw sees, are gone once a frame is lifted, which is why every list of passes includes this one.

use super::pass::{Pass, PassContext};
use crate::ir::frame::{Frame, Step};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::NOTHING, run: dedup };

pub const ENTRY: Entry = Entry {
    name: "dedup",
    about: "drop state calls that change nothing or that no draw sees, and queries",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "dedup",
        order: 10,
        eases: Side::Either,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Calls(
            "calls set state that is already set or that no draw sees, or ask the driver what the game could remember",
        ),
        title: "Drop calls that change nothing",
        remedy: "Keep a copy of the state, and call GL only where it differs.",
        also_costs: None,
    }],
};

fn dedup(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        run.steps.retain(|step| !matches!(step, Step::Idle { what, .. } if outcome.tally(Ok(what))));
    }
}
