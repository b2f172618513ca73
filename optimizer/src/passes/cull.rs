//! Drops the draws that leave no trace. It knows what no game can, so its gain is the most that culling could give.

use super::pass::{Pass, PassContext};
use crate::ir::facts::DrawFacts;
use crate::ir::footprint::GRID;
use crate::ir::frame::Frame;
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use transform::{Advice, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};

const DROP: OptionSpec = OptionSpec::new(
    "drop",
    "all",
    Kind::OneOf(&["all", "off-screen"]),
    "off-screen leaves the hidden draws, as frustum culling does",
);

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::HIDDEN, run: cull };

pub const ENTRY: Entry = Entry {
    name: "cull",
    about: "drop draws that are off screen or hidden: the most that culling could give",
    class: PictureClass::Exact,
    options: &[DROP],
    advice: &[
        Advice {
            name: "cull:drop=off-screen",
            order: 80,
            eases: Side::Either,
            needs: &[],
            section: Section::Keeps,
            findings: Findings::Materials("draws lie wholly off screen"),
            title: "Skip what is off screen",
            remedy: "Test each object's bounds against the view before drawing it.",
            also_costs: None,
        },
        Advice {
            name: "cull",
            order: 190,
            eases: Side::Either,
            needs: &[],
            section: Section::Ceiling,
            findings: Findings::None,
            title: "Skip all that does not show",
            remedy: "Cull by occlusion as well as by the view. This is the gain if that were perfect and free.",
            also_costs: None,
        },
    ],
};

fn cull(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let drops_hidden = pass_context.chosen(&ENTRY).word(&DROP) == "all";
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        run.stretches(|draws| {
            // For each direction of depth: the tiles in which a later draw writes it without hiding what was there.
            let mut see_through = [[0; GRID]; 2];
            draws.reverse();
            draws.retain(|draw| {
                let verdict = draw.facts().and_then(|facts| verdict(facts, &see_through, drops_hidden));
                if let (Err(_), Ok(DrawFacts { setup, footprint, .. })) = (verdict, &draw.facts) {
                    for (sign, tiles) in [1, -1].into_iter().zip(&mut see_through) {
                        let hides =
                            setup.covers() && setup.color_mask[..3] == [true; 3] && setup.depth_sign() == Some(sign);
                        if setup.writes_depth && !hides || setup.tests_stencil {
                            footprint.mark(tiles);
                        }
                    }
                }
                !outcome.tally(verdict)
            });
            draws.reverse();
        });
    }
}

fn verdict(facts: &DrawFacts, see_through: &[[u64; GRID]; 2], drops_hidden: bool) -> Result<&'static str, Reason> {
    let is_covered = |sign: i8| !facts.shows_at_last && !facts.footprint.touches(&see_through[usize::from(sign < 0)]);
    match facts.setup.depth_sign() {
        _ if facts.footprint.is_empty() => Ok("draws off screen"),
        _ if !drops_hidden => Err("draws on screen"),
        _ if facts.setup.tests_stencil => Err("draws with a stencil test"),
        _ if facts.samples == 0 => Ok("draws hidden"),
        Some(sign) if is_covered(sign) => Ok("draws hidden"),
        _ if !facts.shows_at_last => Err("draws behind others that blend"),
        _ => Err("draws that show"),
    }
}
