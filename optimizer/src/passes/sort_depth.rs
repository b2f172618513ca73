//! Orders the draws that cover what is behind them by their distance. `instance` keeps that order among the
//! instances of a draw.

use super::order::{Class, arrange, class, permuted};
use super::pass::{Pass, PassContext};
use crate::ir::frame::{Draw, Frame};
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use transform::{Advice, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};

const ORDER: OptionSpec = OptionSpec::new("order", "front", Kind::OneOf(&["front", "back"]), "which come first");

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PLACE, run: sort_depth };

pub const ENTRY: Entry = Entry {
    name: "sort-depth",
    about: "order opaque draws by distance, so that hidden fragments fail the depth test",
    class: PictureClass::Near,
    options: &[ORDER],
    advice: &[Advice {
        name: "sort-depth",
        order: 60,
        eases: Side::Drawing,
        needs: &["opaque"],
        section: Section::Keeps,
        findings: Findings::Materials("draws come after farther ones, whose pixels are shaded and may then be covered"),
        title: "Draw from front to back",
        remedy: "Sort the opaque draws by distance, the nearest first.",
        also_costs: None,
    }],
};

fn distance(draw: &Draw) -> Result<f32, Reason> {
    let Class::Covers { depth_sign, .. } = class(draw.facts()?)? else { return Err("draws that blend") };
    Ok(f32::from(depth_sign) * draw.facts()?.footprint.distance.ok_or("draws whose place is not known")?)
}

fn sort_depth(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let direction = if pass_context.chosen(&ENTRY).word(&ORDER) == "front" { 1.0 } else { -1.0 };
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        run.stretches(|draws| {
            // The sortable draws swap ranks among themselves, so that the others stay about where they are.
            let mut sortable = Vec::from_iter(
                draws
                    .iter()
                    .enumerate()
                    .filter_map(|(index, draw)| Some((index, direction * outcome.unless_left(distance(draw))?))),
            );
            let (places, mut ranks) =
                (Vec::from_iter(sortable.iter().map(|(index, _)| *index)), Vec::from_iter(0..draws.len()));
            sortable.sort_by(|a, b| a.1.total_cmp(&b.1));
            sortable.iter().zip(places).for_each(|((index, _), place)| ranks[*index] = place);
            let order = arrange(draws, &vec![[]; draws.len()], |index| ranks[index]);
            for (place, &index) in order.iter().enumerate().filter(|(_, index)| distance(&draws[**index]).is_ok()) {
                outcome.tally(if place == index { Err("draws already in their place") } else { Ok("draws moved") });
            }
            *draws = permuted(std::mem::take(draws), &order);
        });
    }
}
