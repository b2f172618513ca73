//! Takes work out of a frame, and changes its barriers.

use super::effects::Effects;
use super::frame::{Frame, Run, Span, Step};
use super::state::State;
use reel::Calls;
use std::ops::Range;
use std::rc::Rc;

impl Span {
    pub fn all(calls: Calls) -> Span {
        Span { range: 0..calls.len(), calls: Rc::new(calls) }
    }
}

impl Step {
    /// `None` for a step that is not in [`Frame::work`].
    pub fn effects_mut(&mut self) -> Option<&mut Option<Effects>> {
        match self {
            Step::Draw(draw) => draw.access.as_mut().map(|access| &mut Rc::make_mut(access).effects),
            Step::Upload(upload) => upload.access.as_mut().map(|access| &mut access.effects),
            Step::Idle { .. } => None,
        }
    }

    pub fn is_work(&self) -> bool {
        match self {
            Step::Draw(draw) => draw.access.is_some(),
            Step::Upload(upload) => upload.access.is_some(),
            Step::Idle { .. } => false,
        }
    }
}

impl Run {
    /// Puts `new` in the place of neighbouring calls of its barrier.
    pub fn replace(&mut self, old: &Span, new: Option<Span>) {
        let has_them = |span: &Span| {
            Rc::ptr_eq(&span.calls, &old.calls)
                && span.range.start <= old.range.start
                && old.range.end <= span.range.end
        };
        if let Some(place) = self.barrier.iter().rposition(has_them) {
            let Range { start, end } = self.barrier[place].range;
            let part = |range| Some(Span { calls: old.calls.clone(), range });
            let spans = [part(start..old.range.start), new, part(old.range.end..end)];
            self.barrier.splice(place..=place, spans.into_iter().flatten().filter(|span| !span.range.is_empty()));
        }
    }

    /// Gives its first `count` steps a run of their own, which ends with `calls` under `state`.
    pub fn split_off_front(&mut self, count: usize, state: State, calls: Calls, origin: usize) -> Run {
        Run {
            context: self.context,
            version: self.version,
            start: std::mem::replace(&mut self.start, state.clone()),
            end: state,
            objects: self.objects.iter().map(|(owner, start, _)| (*owner, start.clone(), start.clone())).collect(),
            loads: std::mem::take(&mut self.loads),
            steps: self.steps.drain(..count).collect(),
            barrier: vec![Span::all(calls)],
            origin,
            operations: Vec::new(),
        }
    }

    fn absorb(&mut self, mut next: Run) {
        for (owner, start, end) in next.objects {
            match self.objects.iter_mut().find(|(other, ..)| *other == owner) {
                Some(known) => known.2 = end,
                None => self.objects.push((owner, start, end)),
            }
        }
        self.loads.append(&mut next.loads);
        self.steps.append(&mut next.steps);
        (self.end, self.barrier, self.origin, self.operations) = (next.end, next.barrier, next.origin, next.operations);
    }
}

impl Frame {
    /// `goes` gets each place in [`Frame::work`]. It must not choose an operation that is pinned.
    pub fn remove_work(&mut self, goes: impl Fn(usize) -> bool) {
        let mut places = 0..;
        let mut next_goes = || places.next().is_some_and(&goes);
        for run in &mut self.runs {
            run.steps.retain(|step| !(step.is_work() && next_goes()));
            let gone = Vec::from_iter(run.operations.extract_if(.., |_| next_goes()));
            gone.iter().filter_map(|operation| operation.call.as_ref()).for_each(|call| run.replace(call, None));
        }
        self.join_runs();
    }

    /// Where no call is left of a barrier, the state for it need not be set.
    pub fn join_runs(&mut self) {
        for run in std::mem::take(&mut self.runs) {
            match self.runs.last_mut() {
                Some(last) if last.barrier.is_empty() && last.end.looks_like(&run.start) => last.absorb(run),
                _ => self.runs.push(run),
            }
        }
    }
}
