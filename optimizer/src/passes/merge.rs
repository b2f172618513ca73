//! Joins neighbouring draws that share all state. Never reorders, so blending is safe.

use super::pass::{Pass, PassContext};
use crate::ir::frame::{Draw, Frame, Geometry, Recorded, Source, Span, Step};
use crate::ir::mesh::{Mesh, list_mode, primitive_size};
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::{f, type_bytes};
use glstate::digest::digest;
use reel::{Calls, Value};
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::MESHES, run: merge };

pub const ENTRY: Entry = Entry {
    name: "merge",
    about: "join neighbouring draws with equal state; most need coalesce first",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "merge",
        order: 30,
        eases: Side::Calls,
        needs: &["coalesce"],
        section: Section::Keeps,
        findings: Findings::Materials("draws follow each other with the same state"),
        title: "Batch neighbouring draws",
        remedy: "Collect their triangles, and draw each batch in one call.",
        also_costs: None,
    }],
};

const APART: Reason = "draws whose geometry is not in one place";

fn merge(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    for run in frames.iter_mut().flat_map(|frame| &mut frame.runs) {
        run.steps.dedup_by(|next, last| match (last, next) {
            (Step::Draw(last), Step::Draw(next)) => outcome.tally(absorb(last, next).map(|()| "draws merged")),
            _ => false,
        });
    }
}

/// Equal for draws from the shared buffers whose geometry can be joined.
pub(super) fn kind(draw: &Draw) -> Option<u64> {
    let (mode, meshes) = draw.meshes().ok()?;
    Some(digest((&meshes[0].layout, list_mode(mode).filter(|_| draw.may_become_list(mode).is_ok()).unwrap_or(mode))))
}

pub(super) fn absorb(last: &mut Draw, next: &mut Draw) -> Result<(), Reason> {
    if !last.state.matrices.have_same_tops(&next.state.matrices) {
        return Err("draws with other matrices");
    }
    if !last.state.looks_like(&next.state) {
        return Err("draws with other state");
    }
    if last.uniforms != next.uniforms {
        return Err("draws with other uniforms");
    }
    let as_list = |mode: u32| last.may_become_list(mode);
    let as_lists =
        [&*last, &*next].iter().filter_map(|draw| draw.meshes().ok()).try_for_each(|(mode, _)| as_list(mode));
    match (&mut last.geometry, &mut next.geometry) {
        (Geometry::Shared { mode, meshes }, Geometry::Shared { mode: next_mode, meshes: more }) => {
            if meshes[0].layout != more[0].layout {
                return Err("draws with another vertex layout");
            }
            if mode != next_mode || primitive_size(*mode).is_none() {
                let list = list_mode(*mode)
                    .filter(|list| Some(*list) == list_mode(*next_mode))
                    .ok_or("draws of another kind of primitive")?;
                as_lists?;
                *mode = list;
            }
            meshes.append(more);
        }
        (Geometry::Recorded(last), Geometry::Recorded(next)) => extend(last, next)?,
        _ => return Err(APART),
    }
    last.absorb_facts(next);
    Ok(())
}

/// Joins geometry where the program had it: two `glBegin`s, or ranges of a buffer that touch.
fn extend(last: &mut Recorded, next: &mut Recorded) -> Result<(), Reason> {
    let (first, second) = (last.mesh.clone()?, next.mesh.clone()?);
    let is_whole = |mesh: &Mesh| primitive_size(mesh.mode).is_some_and(|size| mesh.count().is_multiple_of(size));
    if first.mode != second.mode || first.layout != second.layout || !is_whole(&first) || !is_whole(&second) {
        return Err(APART);
    }
    let has_end = last.calls.iter().flat_map(Span::iter).next_back().is_some_and(|call| call.func == f::glEnd);
    match (&mut last.source, &mut next.source) {
        // Without its `glBegin`, the second starts from the values that the first leaves.
        (Source::Immediate { leaves, .. }, Source::Immediate { leaves: later, sets_all_first: true }) if has_end => {
            last.calls.last_mut().ok_or(APART)?.range.end -= 1;
            next.calls[0].range.start += 1;
            last.calls.append(&mut next.calls);
            *leaves = std::mem::take(later);
        }
        (Source::Arrays(arrays), Source::Arrays(others)) if arrays == others => {
            last.calls = vec![adjoin(&last.calls, &next.calls).ok_or(APART)?]
        }
        _ => return Err(APART),
    }
    last.joined = true;
    Ok(())
}

/// One call for two draws from buffers, if the second starts where the first ends.
fn adjoin(last: &[Span], next: &[Span]) -> Option<Span> {
    let [last, next] = [last, next].map(|spans| spans.iter().flat_map(Span::iter).next());
    let (last, next) = (last?, next.filter(|next| Some(next.func) == last.map(|last| last.func))?);
    let (count, start, step) = match (last.func, last.words) {
        (f::glDrawArrays, _) => (2, 1, 1),
        (f::glDrawElements, [_, _, ty, _]) if *ty == next.words[2] => (1, 3, type_bytes(*ty as u32)),
        _ => return None,
    };
    let (Value::Word(from), total) = (last.arg(start), last.words[count] + next.words[count]) else { return None };
    let mut words = last.words.to_vec();
    words[count] = total;
    let mut call = Calls::default();
    call.push_words(last.func, &words);
    (next.arg(start) == Value::Word(from + last.words[count] * step) && total <= i32::MAX as u64)
        .then(|| Span::one(&Rc::new(call), 0))
}
