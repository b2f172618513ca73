//! The user's own experiment: leaves some draws or a render pass out of every frame. All state is still set.

use super::pass::{Pass, PassContext};
use crate::ir::frame::{Frame, Run, Span, Step};
use crate::ir::graph::{Graph, NodeKind};
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::state::Key;
use glapi::{Drawn, Effect, f, gl};
use reel::Calls;
use std::collections::BTreeSet;
use transform::{Chosen, Entry, Kind, OptionSpec, PictureClass};

const DRAWS: OptionSpec =
    OptionSpec::new("draws", "none", Kind::Or("none", &Kind::Span), "these of a frame's draws, counted from 0");
const RENDER_PASS: OptionSpec = OptionSpec::new(
    "pass",
    "none",
    Kind::Or("none", &Kind::Whole(1..=u32::MAX)),
    "the draws and clears of this render pass, counted from 1",
);

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::GRAPH, run: skip };

pub const ENTRY: Entry = Entry {
    name: "skip",
    about: "your experiment: leave out some draws or a render pass, as `inspect` numbers them",
    class: PictureClass::Lossy,
    options: &[DRAWS, RENDER_PASS],
    advice: &[],
};

/// The calls of the frame that are to go.
fn chosen_calls(frame: &Frame, chosen: &Chosen) -> BTreeSet<usize> {
    let span =
        chosen.word(&DRAWS).split_once('-').and_then(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?));
    let draws =
        (0usize..).zip(frame.draw_calls()).filter(|(draw, _)| span.as_ref().is_some_and(|span| span.contains(draw)));
    let is_wanted = |kind: &NodeKind| matches!(kind, NodeKind::RenderPass { number, .. } if Some(*number) == chosen.number(&RENDER_PASS));
    let pass = Graph::of(frame).nodes.into_iter().find(|node| is_wanted(&node.kind));
    let in_pass = frame.work().filter(|work| {
        work.renders_to().is_some() && pass.as_ref().is_some_and(|pass| pass.calls.contains(&work.origin))
    });
    draws.map(|(_, call)| call).chain(in_pass.map(|work| work.origin)).collect()
}

/// A display list, or a `glBegin` that is not lifted, may also set state. So it stays, with the rasteriser off.
fn skip_in_barrier(run: &mut Run, origin: usize) -> Result<&'static str, Reason> {
    const LEFT: Reason = "draws that glreel cannot look into, such as some display lists";
    // Calls that a pass has put in are no frame.
    let span = run.barrier.iter().find(|span| span.range.contains(&origin) && span.calls.is_frame()).ok_or(LEFT)?;
    let (calls, func) = (span.calls.clone(), span.calls.get(origin).func);
    if func != f::glBegin && func.work.draws != Some(Drawn::Lists) {
        run.replace(&Span::one(&calls, origin), None);
        return Ok(if func.effect == Effect::Clear { "clears skipped" } else { "draws skipped" });
    }
    let last = (origin..span.range.end).find(|&place| func != f::glBegin || calls.get(place).func == f::glEnd);
    let discard = run.end.settings.get(Key::new(f::glEnable, gl::RASTERIZER_DISCARD, 0));
    let can_discard = run.version.at_least(30, 30) && discard.is_none_or(|set| set.call().func == f::glDisable);
    let (old, mut new) =
        (Span { calls, range: origin..last.filter(|_| can_discard).ok_or(LEFT)? + 1 }, Calls::default());
    new.push_words(f::glEnable, &[gl::RASTERIZER_DISCARD]);
    new.extend(old.iter());
    new.push_words(f::glDisable, &[gl::RASTERIZER_DISCARD]);
    run.replace(&old, Some(Span::all(new)));
    Ok("display lists and the like whose pixels are skipped, and not their vertices")
}

fn skip(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let chosen = pass_context.chosen(&ENTRY);
    for frame in frames {
        let gone = chosen_calls(frame, &chosen);
        if gone.is_empty() {
            outcome.tally(Err("frames without such a pass or draw; `inspect` has their numbers"));
        } else {
            // The probe saw what the skipped draws hide.
            frame.draws_mut().for_each(|draw| draw.facts = Err("draws of a frame that skip has changed"));
        }
        for run in &mut frame.runs {
            let is_gone = |step: &mut Step| step.draw().is_some_and(|draw| gone.contains(&draw.origin));
            run.steps.extract_if(.., is_gone).for_each(|_| _ = outcome.tally(Ok("draws skipped")));
            let origins = BTreeSet::from_iter(run.operations.iter().map(|operation| operation.origin));
            for &origin in origins.intersection(&gone) {
                if outcome.tally(skip_in_barrier(run, origin)) {
                    run.operations.retain(|operation| operation.origin != origin);
                }
            }
        }
        frame.join_runs();
    }
}
