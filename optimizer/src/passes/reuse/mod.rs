//! Drops the render passes, copies, mipmap builds and uploads whose result is still there from the last time. It looks
//! only backwards, as a game can. All that a later frame sees is as it was recorded, so that frame may fall back.

mod contents;
mod plan;

use super::pass::{Pass, PassContext};
use super::waste;
use crate::ir::effects::{Role, Written};
use crate::ir::frame::Frame;
use crate::ir::liveness::{Job, Liveness, Seen};
use crate::ir::part::Storage;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use contents::Contents;
use glapi::Class;
use glstate::digest::digest;
use rustc_hash::{FxHashMap, FxHashSet};
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::LIVENESS.and(Wants::INPUTS), run: reuse };

pub const ENTRY: Entry = Entry {
    name: "reuse",
    about: "keep a render pass's result while its inputs stay the same, and skip uploads of bytes that are there",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "reuse",
        order: 16,
        eases: Side::Either,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Calls("draws, clears, copies and uploads write what is still there from the last time"),
        title: "Keep results that have not changed",
        remedy: "Give each render target, texture and buffer a dirty flag. Draw or upload it again only when one of its \
                 inputs has changed.",
        also_costs: None,
    }],
};

const DROPPED: [&str; 6] = [
    "draws whose result is still there",
    "clears whose result is still there",
    "copies whose result is still there",
    "mipmap builds whose result is still there",
    "uploads of bytes that are there",
    "dispatches whose result is still there",
];
const NEEDED: [&str; 6] = [
    "draws with new inputs, or to a target that has been used since",
    "clears of a target that has been used since",
    "copies of new contents",
    "mipmap builds of new contents",
    "uploads of new bytes",
    "dispatches",
];

/// Says for each job of each frame whether it stays. Also returns the contents that they leave.
fn plans(liveness: &Liveness, seen: &[Seen], mut contents: Contents) -> (Vec<Vec<bool>>, Contents) {
    let mut last = None;
    let plan = |((frame, jobs), seen): (&(u64, Vec<Job>), &Seen)| {
        if last.replace(*frame).is_some_and(|last| last + 1 != *frame) {
            contents = Contents::unknown(digest(frame));
        }
        plan::plan(&mut contents, *frame, jobs, seen)
    };
    (liveness.0.iter().zip(seen).map(plan).collect(), contents)
}

/// What the earlier frames leave, as far as the pass's own frames leave the same: in a loop, their last leads to their first.
fn inherited(mut before: Liveness, own: &Liveness) -> Contents {
    // The earlier frames are not probed. With equal inputs, their draws cover the same.
    let draws = own.0.iter().flat_map(|(_, jobs)| jobs).filter(|job| job.func.is_none());
    let covering = draws.filter(|job| job.effects.writes.iter().any(|write| write.replaces));
    let covering =
        FxHashMap::from_iter(covering.filter_map(|job| Some((job.effects.inputs.ok()?, &job.effects.writes))));
    for job in before.0.iter_mut().flat_map(|(_, jobs)| jobs) {
        let same_parts = |writes: &&&Vec<Written>| {
            writes.iter().map(|write| write.part).eq(job.effects.writes.iter().map(|write| write.part))
        };
        if let Some(writes) = job.effects.inputs.ok().and_then(|inputs| covering.get(&inputs)).filter(same_parts) {
            job.effects.writes.clone_from(writes);
        }
    }
    let through = |frames: &Liveness, mut contents: Contents| {
        frames.0.iter().for_each(|(frame, jobs)| plan::follow(&mut contents, *frame, jobs, |_, _, _| {}));
        contents
    };
    let mut contents = through(&before, Contents::default());
    contents.keep_only_what_is_in(&through(own, contents.clone()));
    contents
}

fn reuse(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let (liveness, neighbours) = (Liveness::of(frames), pass_context.neighbours);
    let start = inherited(Liveness::of(neighbours.before), &liveness);
    let decide = |seen: &[Seen]| {
        let mut start = start.clone();
        loop {
            let (stays, end) = plans(&liveness, seen, start.clone());
            if !start.keep_only_what_is_in(&end) {
                return stays;
            }
        }
    };
    let mut reused = FxHashSet::default();
    for ((frame, (_, jobs)), stays) in frames.iter_mut().zip(&liveness.0).zip(liveness.decide(neighbours, decide)) {
        let dropped = || jobs.iter().zip(&stays).filter(|(_, stays)| !**stays).map(|(job, _)| job);
        reused.extend(dropped().flat_map(|job| &job.effects.writes).map(|write| write.part.storage));
        let wasted = dropped().map(|job| (job, job.effects.writes.iter().collect()));
        outcome.patterns.extend(waste::patterns(frame, wasted, "whose result is still there"));
        let mut goes = Vec::new();
        for (job, stays) in jobs.iter().zip(stays) {
            goes.resize(job.work.end, !stays);
            // A swap leaves nothing in the window to be kept.
            let is_kept = job.effects.writes.iter().any(|write| write.part.storage.0 != Class::Framebuffer);
            let verdict = match job.effects.role {
                _ if !stays => Ok(job.kind(DROPPED)),
                Role::Removable if is_kept => job.effects.inputs.and(Err(job.kind(NEEDED))),
                Role::Pinned(reason) if is_kept => Err(reason),
                _ => continue,
            };
            job.work.clone().for_each(|_| _ = outcome.tally(verdict));
        }
        frame.remove_work(|place| goes[place]);
    }
    for attached in frames.iter_mut().flat_map(|frame| &mut frame.framebuffers.attached) {
        attached.is_reused = reused.contains(&Storage(attached.object.class, attached.object.name));
    }
}
