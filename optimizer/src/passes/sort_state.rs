//! Brings together draws with the same program, textures, buffers and other state, wherever they commute.

use super::order::{arrange, class, permuted};
use super::pass::{Pass, PassContext};
use crate::ir::frame::{Draw, Frame, Geometry, Recorded, Source};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::f;
use glstate::digest::digest;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PLACE, run: sort_state };

pub const ENTRY: Entry = Entry {
    name: "sort-state",
    about: "order draws by program, textures, buffers and other state, wherever they commute",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "sort-state",
        order: 70,
        eases: Side::Calls,
        needs: &["opaque"],
        section: Section::Keeps,
        findings: Findings::Materials("draws return to a program, texture or state that was left in between"),
        title: "Sort draws by material",
        remedy: "Order the opaque draws by program, and then by texture.",
        also_costs: None,
    }],
};

/// From all of its state down to its program. Each stands for those after it too.
fn keys(draw: &Draw) -> [u64; 5] {
    let (settings, program) = (&draw.state.settings, digest(draw.state.selectors.program));
    let textures = digest((program, settings.digest(|key| matches!(key.family, f::glBindTexture | f::glBindSampler))));
    let buffers = match &draw.geometry {
        Geometry::Shared { meshes, .. } => digest((textures, &meshes[0].layout)),
        Geometry::Recorded(Recorded { source: Source::Arrays(arrays), .. }) => {
            let mut buffers = Vec::from_iter(arrays.iter().filter_map(|(_, setting)| setting.needs.array_buffer));
            buffers.dedup();
            digest((textures, draw.state.selectors.vertex_array, buffers))
        }
        Geometry::Recorded(_) => digest(textures),
    };
    [digest((buffers, draw.state_digest())), digest((buffers, settings.digest(|_| true))), buffers, textures, program]
}

const FIGURES: [(usize, &str); 3] =
    [(4, "program changes a frame"), (3, "program or texture changes a frame"), (0, "changes of any state a frame")];

fn sort_state(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    for frame in frames {
        FIGURES.iter().for_each(|(_, figure)| outcome.measure(figure, [0, 0], 1));
        for run in &mut frame.runs {
            run.stretches(|draws| {
                let keys = Vec::from_iter(draws.iter().map(keys));
                let [recorded, sorted] = [(0..draws.len()).collect(), arrange(draws, &keys, |index| index)];
                let changes = |order: &[usize], level: usize| {
                    order.windows(2).filter(|pair| keys[pair[0]][level] != keys[pair[1]][level]).count() as u64
                };
                // Where few draws are free to move, the greedy order can be the worse one.
                let cost = |order: &[usize]| (0..5).map(|level| changes(order, level)).sum::<u64>();
                let order = if cost(&sorted) < cost(&recorded) { &sorted } else { &recorded };
                for (level, figure) in FIGURES {
                    outcome.measure(figure, [changes(&recorded, level), changes(order, level)], 0);
                }
                let mut follows = None;
                for &index in order {
                    let has_moved = follows.replace(index).map_or(0, |last| last + 1) != index;
                    let stays = || draws[index].facts().and_then(class).and(Err("draws already beside their like"));
                    outcome.tally(if has_moved { Ok("draws moved") } else { stays() });
                }
                *draws = permuted(std::mem::take(draws), order);
            });
        }
    }
}
