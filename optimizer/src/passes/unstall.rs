//! Removes the waits for the GPU. What the program got by waiting, it gets a frame later. A wait stays where another
//! context or an unsynchronized mapping may count on it.

use super::pass::{Pass, PassContext};
use crate::ir::effects::{Effects, Remedy, Role, Stall};
use crate::ir::frame::{Change, Frame, Run, Span, Step};
use crate::ir::wants::Wants;
use crate::lower::pools::on_names;
use crate::outcome::{Outcome, Wait};
use glapi::{f, gl};
use glstate::ContextId;
use reel::event::{FRONT_BUFFER_FRAME, READ_BACK_BUFFERS};
use reel::{Call, Calls, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::STALLS, run: unstall };

pub const ENTRY: Entry = Entry {
    name: "unstall",
    about: "remove waits for the GPU: glFinish, read-backs, query results, and writes to a buffer in use",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "unstall",
        order: 12,
        eases: Side::Either,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Calls("calls can wait for the GPU"),
        title: "Stop waiting for the GPU",
        remedy: "Drop glFinish. Read pixels into a buffer and map it a frame later, and take query results a frame late too. \
                 Orphan a buffer before refilling it.",
        also_costs: Some("read-backs and query results arrive a frame later"),
    }],
};

const PACK: u32 = gl::PIXEL_PACK_BUFFER;

/// Two buffers, which the read-backs at one place of each frame fill in turn.
#[derive(Default)]
struct Ring {
    first_name: u32,
    bytes: u64,
    reads: usize,
    done: usize,
}

impl Ring {
    /// Reads into one buffer, and maps the other, which the frame before has filled.
    fn calls_for(&mut self, read: Call) -> Calls {
        let (mut calls, names) = (Calls::default(), [self.first_name, self.first_name + 1]);
        if self.done == 0 {
            calls.push_words(f::reelLoading, &[true]);
            on_names(&mut calls, f::glGenBuffers, &names);
            for name in names {
                calls.push_words(f::glBindBuffer, &[PACK, name]);
                calls.push_words(f::glBufferData, &[PACK.into(), self.bytes, 0, gl::STREAM_READ.into()]);
            }
            calls.push_words(f::reelLoading, &[false]);
        }
        calls.push_words(f::glBindBuffer, &[PACK, names[self.done % 2]]);
        calls.push(read.func, read.values().take(read.words.len() - 1).chain([Value::Word(0)]));
        self.done += 1;
        if self.done > 1 {
            calls.push_words(f::glBindBuffer, &[PACK, names[self.done % 2]]);
            calls.push_words(f::glMapBufferRange, &[PACK.into(), 0, self.bytes, gl::MAP_READ_BIT.into(), 0]);
            calls.push_words(f::glUnmapBuffer, &[PACK, 1]);
        }
        calls.push_words(f::glBindBuffer, &[PACK, 0]);
        if self.done == self.reads {
            on_names(&mut calls, f::glDeleteBuffers, &names);
        }
        calls
    }
}

/// A context, and how many delayed read-backs it has made before in the frame.
type Place = (ContextId, usize);

fn next_place(counts: &mut FxHashMap<ContextId, usize>, context: ContextId) -> Place {
    (context, *counts.entry(context).and_modify(|count| *count += 1).or_default())
}

fn rings(frames: &[Frame]) -> FxHashMap<Place, Ring> {
    let mut rings = FxHashMap::<Place, Ring>::default();
    for frame in frames {
        let mut counts = FxHashMap::default();
        for (run, operation) in frame.runs.iter().flat_map(|run| run.operations.iter().map(move |each| (run, each))) {
            if let Some(Effects { stall: Some(Stall { remedy: Ok(Remedy::Delay(bytes)), .. }), .. }) =
                operation.access.effects
            {
                let first_name = READ_BACK_BUFFERS.start + 2 * rings.len() as u32;
                let ring =
                    rings.entry(next_place(&mut counts, run.context)).or_insert(Ring { first_name, ..Ring::default() });
                (ring.bytes, ring.reads) = (ring.bytes.max(bytes), ring.reads + 1);
            }
        }
    }
    rings.retain(|_, ring| ring.reads > 1 && READ_BACK_BUFFERS.contains(&(ring.first_name + 1)));
    rings
}

struct Rewriter<'a> {
    rings: &'a mut FxHashMap<Place, Ring>,
    outcome: &'a mut Outcome,
    frame: u64,
    /// A frame that is drawn to the front buffer shows once it is finished.
    shows_front: bool,
    counts: FxHashMap<ContextId, usize>,
    /// The calls that map, fill and flush the buffers which are uploaded to now.
    mappings: BTreeSet<usize>,
}

impl Rewriter<'_> {
    /// What takes the place of the call at `origin`, if anything does.
    fn remedy(&mut self, context: ContextId, origin: usize, span: &Span, effects: &mut Effects) -> Option<Calls> {
        let Stall { call, remedy } = effects.stall.take()?;
        let (func, own) = (span.calls.get(call).func, span.calls.get(origin));
        let attempt = remedy.and_then(|remedy| match remedy {
            Remedy::Drop(_) if self.shows_front && func == f::glFinish => {
                Err("calls of glFinish that show the front buffer")
            }
            Remedy::Drop(what) => Ok((what, Calls::default())),
            Remedy::Replace(what, calls, buffer) => {
                *effects = Effects { role: Role::Pinned("writes that unstall has changed"), ..Effects::default() };
                effects.write(buffer, false);
                self.mappings.extend(call..origin);
                Ok((what, calls))
            }
            Remedy::Delay(_) => {
                let ring = self.rings.get_mut(&next_place(&mut self.counts, context));
                Ok((
                    "read-backs that are fetched a frame later",
                    ring.ok_or("read-backs that do not repeat")?.calls_for(own),
                ))
            }
        });
        let verdict = attempt.as_ref().map(|(what, _)| *what).map_err(|reason| *reason);
        self.outcome.tally(verdict);
        self.outcome.waits.push(Wait { frame: self.frame, call, func, left: verdict.err(), ms: 0.0 });
        attempt.ok().map(|(_, calls)| calls)
    }

    fn rewrite(&mut self, run: &mut Run) {
        for step in &mut run.steps {
            if let Step::Upload(upload) = step
                && let Some(effects) = upload.access.as_mut().and_then(|access| access.effects.as_mut())
                && let Some(calls) = self.remedy(run.context, upload.origin, &upload.span, effects)
            {
                (upload.span, upload.change) = (Span::all(calls), Change::Whole);
            }
        }
        for place in 0..run.operations.len() {
            let operation = &mut run.operations[place];
            if let (Some(old), Some(effects)) = (&mut operation.call, &mut operation.access.effects)
                && let Some(calls) = self.remedy(run.context, operation.origin, old, effects)
            {
                let new = Span::all(calls);
                let old = std::mem::replace(old, new.clone());
                run.replace(&old, Some(new));
            }
        }
    }

    fn drop_mappings(&self, run: &mut Run) {
        let is_mapping = |origin: usize| self.mappings.contains(&origin);
        run.steps.retain(|step| !matches!(step, Step::Upload(upload) if is_mapping(upload.origin)));
        let calls = run.operations.extract_if(.., |each| is_mapping(each.origin)).filter_map(|each| each.call);
        for mut call in Vec::from_iter(calls) {
            let is_marked = call.range.end < call.calls.len() && call.calls.get(call.range.end).func == f::reelMapped;
            call.range.end += usize::from(is_marked);
            run.replace(&call, None);
        }
    }
}

fn unstall(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    let mut rings = rings(frames);
    outcome.extra_bytes = outcome.extra_bytes.max(rings.values().map(|ring| 2 * ring.bytes).sum());
    for frame in frames {
        let swap = frame.runs.last().and_then(|run| run.barrier.last()?.iter().next_back());
        let shows_front = swap.is_some_and(|swap| swap.func == f::reelSwap && swap.u32(0) & FRONT_BUFFER_FRAME != 0);
        let (counts, mappings) = Default::default();
        let mut rewriter = Rewriter { rings: &mut rings, outcome, frame: frame.number, shows_front, counts, mappings };
        frame.runs.iter_mut().for_each(|run| rewriter.rewrite(run));
        frame.runs.iter_mut().for_each(|run| rewriter.drop_mappings(run));
        frame.join_runs();
    }
}
