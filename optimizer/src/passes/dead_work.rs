//! Drops the work whose result nothing later in the recording sees. It never changes which storage an object has, and
//! leaves the draws that a query counts.

use super::pass::{Pass, PassContext};
use super::waste;
use crate::ir::effects::{Effects, Role, Written};
use crate::ir::frame::{Frame, Run, Span, Step};
use crate::ir::liveness::{Job, Liveness, Seen};
use crate::ir::part::DEPTH_AND_STENCIL;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::{f, gl};
use reel::{Call, Calls, Value};
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::LIVENESS, run: dead_work };

pub const ENTRY: Entry = Entry {
    name: "dead-work",
    about: "drop render passes, attachments, clears, copies, mipmap builds and uploads that nothing later sees",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "dead-work",
        order: 14,
        eases: Side::Either,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Calls("draws, clears, copies and uploads write something that nothing sees"),
        title: "Skip work whose result is never used",
        remedy: "Run a render pass, clear, copy, mipmap build or upload only when something will read its result, and \
                 detach the attachments that nothing samples.",
        also_costs: None,
    }],
};

const DROPPED: [&str; 6] = [
    "draws that nothing sees",
    "clears that nothing sees",
    "copies that nothing sees",
    "mipmap builds that nothing sees",
    "uploads that nothing sees",
    "dispatches that nothing sees",
];
const NEEDED: [&str; 6] = [
    "draws that are seen",
    "clears that are seen",
    "copies that are seen",
    "mipmap builds that are seen",
    "uploads that are seen",
    "dispatches that are seen",
];

#[derive(Clone, PartialEq)]
enum Cut {
    None,
    /// Nothing sees it, and it cannot go.
    Refused(&'static str),
    All,
    Narrow(Narrowing),
}

/// The images that a job no longer writes.
#[derive(Clone, Default, PartialEq)]
struct Narrowing {
    /// As bits of a clear's or a blit's mask.
    buffers: u32,
    draw_buffers: Vec<usize>,
}

impl Narrowing {
    fn drops(&self, write: &Written) -> bool {
        write.buffer & self.buffers != 0 || write.draw_buffer.is_some_and(|place| self.draw_buffers.contains(&place))
    }

    /// The calls that switch the draw buffers off, and on again.
    fn switches(&self, recorded: &[u32]) -> [Calls; 2] {
        let keep = |(place, &buffer): (usize, &u32)| if self.draw_buffers.contains(&place) { gl::NONE } else { buffer };
        [recorded.iter().enumerate().map(keep).collect(), recorded.to_vec()].map(|buffers| {
            let (mut call, data) = (Calls::default(), buffers.iter().flat_map(|buffer| buffer.to_le_bytes()).collect());
            call.push(f::glDrawBuffers, [Value::Word(buffers.len() as u64), Value::Data(data)]);
            call
        })
    }

    /// What takes the place of a clear or a blit.
    fn calls_for(&self, call: Call, effects: &Effects) -> Calls {
        let (mut values, mut calls) = (Vec::from_iter(call.values()), Calls::default());
        if let Some(mask) = call.func.position("mask") {
            values[mask] = Value::Word((call.u32(mask) & !self.buffers).into());
        }
        let [off, on] =
            if self.draw_buffers.is_empty() { Default::default() } else { self.switches(&effects.draw_buffers) };
        calls.extend(off.iter());
        calls.push(call.func, values);
        calls.extend(on.iter());
        calls
    }
}

fn cuts(jobs: &[Job], seen: &Seen) -> Vec<Cut> {
    // Switching an attachment off for only some draws would break their render pass up.
    let needed = jobs.iter().zip(&seen.writes).filter(|(job, seen)| job.func.is_none() && seen.contains(&true));
    let writes = needed.flat_map(|(job, seen)| job.effects.writes.iter().zip(seen));
    let stuck = Vec::from_iter(writes.filter(|(write, seen)| !**seen && write.draw_buffer.is_none()));
    let cut = |(job, seen): (&Job, &Vec<bool>)| {
        let Effects { role, writes, .. } = &job.effects;
        match (role, seen.contains(&true)) {
            (Role::Removable, false) => return Cut::All,
            (Role::Pinned(reason), false) if !writes.is_empty() => return Cut::Refused(reason),
            (Role::Removable, true) => {}
            _ => return Cut::None,
        }
        let is_unseen = |bits: u32| {
            let mut own = writes.iter().zip(seen).filter(|(write, _)| write.buffer & bits != 0).peekable();
            own.peek().is_some() && own.all(|(_, seen)| !seen)
        };
        let has_mask = job.func.is_some_and(|func| func.position("mask").is_some());
        // Depth and stencil are mostly one buffer, and then slower to clear apart.
        let buffers = [gl::COLOR_BUFFER_BIT, DEPTH_AND_STENCIL].into_iter().filter(|&bits| has_mask && is_unseen(bits));
        let mut narrowing = Narrowing { buffers: buffers.sum(), draw_buffers: Vec::new() };
        for (write, _) in writes.iter().zip(seen).filter(|(_, seen)| !**seen) {
            if !narrowing.drops(write) && !stuck.iter().any(|(other, _)| other.part.overlaps(&write.part)) {
                narrowing.draw_buffers.extend(write.draw_buffer);
            }
        }
        if narrowing == Narrowing::default() { Cut::None } else { Cut::Narrow(narrowing) }
    };
    jobs.iter().zip(&seen.writes).map(cut).collect()
}

/// Neighbouring draws whose draw buffers are switched alike.
struct Switched {
    steps: std::ops::Range<usize>,
    calls: [Calls; 2],
    target: Option<glstate::Target>,
}

/// `cuts` has those of the run's work, and then those that follow. Returns the runs that go before this one.
fn narrow<'a>(run: &mut Run, cuts: &mut impl Iterator<Item = &'a Cut>) -> Vec<Run> {
    let (mut groups, mut is_open) = (Vec::<Switched>::new(), false);
    for (place, step) in run.steps.iter_mut().enumerate().filter(|(_, step)| step.is_work()) {
        let Some(Cut::Narrow(narrowing)) = cuts.next() else {
            is_open &= step.draw().is_none();
            continue;
        };
        let target = step.draw().and_then(|draw| draw.access.as_ref()?.target.clone());
        let Some(Some(effects)) = step.effects_mut() else { continue };
        effects.writes.retain(|write| !narrowing.drops(write));
        let calls = narrowing.switches(&effects.draw_buffers);
        let is_alike = |last: &&mut Switched| {
            is_open && last.target == target && last.calls.iter().zip(&calls).all(|(a, b)| a.get(0) == b.get(0))
        };
        match groups.last_mut().filter(is_alike) {
            Some(last) => last.steps.end = place + 1,
            None => groups.push(Switched { steps: place..place + 1, calls, target }),
        }
        is_open = true;
    }
    for (place, cut) in (0..run.operations.len()).zip(cuts) {
        let operation = &mut run.operations[place];
        if let (Cut::Narrow(narrowing), Some(old), Some(effects)) =
            (cut, &mut operation.call, &mut operation.access.effects)
        {
            effects.writes.retain(|write| !narrowing.drops(write));
            let new = Span::all(narrowing.calls_for(old.calls.get(old.range.start), effects));
            let old = std::mem::replace(old, new.clone());
            run.replace(&old, Some(new));
        }
    }
    let (mut before, mut taken) = (Vec::new(), 0);
    for Switched { steps, calls: [off, on], .. } in groups {
        for (draw, end, calls) in [(steps.start, steps.start, off), (steps.end - 1, steps.end, on)] {
            let Some(Step::Draw(draw)) = run.steps.get(draw - taken) else { continue };
            let (state, origin) = (draw.state.clone(), draw.origin);
            before.push(run.split_off_front(end - std::mem::replace(&mut taken, end), state, calls, origin));
        }
    }
    before
}

fn apply(frame: &mut Frame, jobs: &[Job], cuts: &[Cut]) {
    let of_work = Vec::from_iter(jobs.iter().zip(cuts).flat_map(|(job, cut)| job.work.clone().map(move |_| cut)));
    frame.remove_work(|place| *of_work[place] == Cut::All);
    let mut rest = of_work.into_iter().filter(|cut| **cut != Cut::All);
    for mut run in std::mem::take(&mut frame.runs) {
        frame.runs.extend(narrow(&mut run, &mut rest));
        frame.runs.push(run);
    }
}

fn dead_work(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let liveness = Liveness::of(frames);
    let decide = |seen: &[Seen]| Vec::from_iter(liveness.0.iter().zip(seen).map(|((_, jobs), seen)| cuts(jobs, seen)));
    let decided = liveness.decide(pass_context.neighbours, decide);
    for ((frame, (_, jobs)), cuts) in frames.iter_mut().zip(&liveness.0).zip(decided) {
        for (job, cut) in jobs.iter().zip(&cuts) {
            let verdict = match cut {
                Cut::None if job.effects.role != Role::Removable => continue,
                Cut::None => Err(job.kind(NEEDED)),
                Cut::Refused(reason) => Err(*reason),
                Cut::All => Ok(job.kind(DROPPED)),
                Cut::Narrow(_) if job.func.is_none() => Ok("draws that lose an attachment"),
                Cut::Narrow(_) => Ok("clears and copies that lose an attachment"),
            };
            job.work.clone().for_each(|_| _ = outcome.tally(verdict));
        }
        let wasted = jobs.iter().zip(&cuts).filter_map(|(job, cut)| match cut {
            Cut::All => Some((job, job.effects.writes.iter().collect())),
            Cut::Narrow(narrowing) => Some((job, job.effects.writes.iter().filter(|it| narrowing.drops(it)).collect())),
            Cut::None | Cut::Refused(_) => None,
        });
        outcome.patterns.extend(waste::patterns(frame, wasted, "whose result nothing sees"));
        apply(frame, jobs, &cuts);
    }
}
