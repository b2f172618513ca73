//! Moves geometry into the shared buffers. Keeps every draw, its primitives and its place.

use super::pass::{Pass, PassContext};
use crate::ir::frame::{Change, Draw, Frame, Geometry, Run, Source, Span, Step, Upload};
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::f;
use reel::{Calls, Value};
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::OPEN_LISTS, run: coalesce };

pub const ENTRY: Entry = Entry {
    name: "coalesce",
    about: "draw from one vertex buffer per layout and one index buffer, uploading what repeats once",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "coalesce",
        order: 20,
        eases: Side::Calls,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Materials(
            "draws take their vertices from calls, client memory, display lists or buffers of their own",
        ),
        title: "Draw from shared buffers",
        remedy: "Keep the geometry in one vertex and one index buffer, and draw by offset.",
        also_costs: None,
    }],
};

fn coalesce(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        for step in &mut run.steps {
            if let Step::Draw(draw) = step {
                outcome.tally(share(draw));
            }
        }
        sink_uploads(run, outcome);
    }
}

fn share(draw: &mut Draw) -> Result<&'static str, Reason> {
    let Geometry::Recorded(recorded) = &draw.geometry else { return Ok("array draws moved") };
    let mesh = recorded.mesh.clone()?;
    let what = if matches!(recorded.source, Source::Arrays(_)) { "array draws moved" } else { "glBegin draws moved" };
    draw.share(mesh.mode, vec![mesh]);
    Ok(what)
}

fn overwrites(later: &Upload, earlier: &Upload) -> bool {
    later.buffer == earlier.buffer
        && match (&later.change, &earlier.change) {
            (Change::Part(later), Change::Part(earlier)) | (Change::Mapped(later), Change::Mapped(earlier)) => {
                later.start <= earlier.start && earlier.end <= later.end
            }
            (later, _) => matches!(later, Change::Whole),
        }
}

fn continues(last: &Upload, next: &Upload) -> bool {
    matches!((&last.change, &next.change), (Change::Mapped(ours), Change::Mapped(theirs)) if ours.end == theirs.start)
        && last.buffer == next.buffer
}

/// One write for some through a mapping, of which each starts where the last ends.
fn joined(mut writes: Vec<Upload>) -> Option<Upload> {
    let last = writes.pop()?;
    let (Some(Change::Mapped(first)), Change::Mapped(end)) = (writes.first().map(|first| &first.change), &last.change)
    else {
        return Some(last);
    };
    let parts = writes.iter().chain([&last]).flat_map(|write| write.span.iter()).flat_map(|call| call.bytes(2));
    let (mut call, words) = (Calls::default(), [last.buffer.into(), first.start].map(Value::Word));
    call.push(f::reelBufferWrite, words.into_iter().chain([Value::Data(parts.copied().collect())]));
    Some(Upload { span: Span::one(&Rc::new(call), 0), change: Change::Mapped(first.start..end.end), ..last })
}

/// After the last draw that still reads the program's buffers, only their final contents matter. Those
/// uploads move to the end of the run, where they part no draws.
fn sink_uploads(run: &mut Run, outcome: &mut Outcome) {
    /// How many later uploads each is compared with.
    const LOOK_AHEAD: usize = 64;
    let reads_buffers = |step: &Step| step.draw().is_some_and(|draw| matches!(draw.geometry, Geometry::Recorded(_)));
    let start = run.steps.iter().rposition(reads_buffers).map_or(0, |last| last + 1);
    let uploads: Vec<_> = run.steps.extract_if(start.., |step| matches!(step, Step::Upload(_))).collect();
    let mut kept = Vec::new();
    for step in uploads.into_iter().rev() {
        let Step::Upload(upload) = step else { continue };
        if kept.iter().rev().take(LOOK_AHEAD).any(|later| overwrites(later, &upload)) {
            outcome.tally(Ok("uploads dropped"));
        } else {
            kept.push(upload);
        }
    }
    kept.reverse();
    kept.sort_by_key(|upload| upload.buffer);
    let mut writes: Vec<Upload> = Vec::new();
    for upload in kept {
        if writes.last().is_some_and(|last| !continues(last, &upload)) {
            run.steps.extend(joined(std::mem::take(&mut writes)).map(Step::Upload));
        }
        writes.push(upload);
    }
    run.steps.extend(joined(writes).map(Step::Upload));
}
