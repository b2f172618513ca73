//! Names the jobs that `dead-work` and `reuse` drop, by what they write.

use crate::ir::effects::Written;
use crate::ir::frame::{DrawId, Frame, Step};
use crate::ir::liveness::Job;
use crate::ir::part::Storage;
use crate::outcome::Pattern;
use glapi::Class;
use std::collections::{BTreeMap, BTreeSet};

const NOUNS: [[&str; 2]; 6] = [
    ["draw to", "draws to"],
    ["clear of", "clears of"],
    ["copy to", "copies to"],
    ["mipmap build of", "mipmap builds of"],
    ["upload to", "uploads to"],
    ["dispatch to", "dispatches to"],
];

fn name(Storage(class, name): Storage) -> String {
    if class == Class::Framebuffer { "the window".to_owned() } else { format!("{class:?} {name}").to_lowercase() }
}

/// Such as "12 draws to texture 5", and then `verdict`. Each job comes with those of its writes that are meant.
pub fn patterns<'a>(
    frame: &Frame,
    jobs: impl Iterator<Item = (&'a Job, Vec<&'a Written>)>,
    verdict: &str,
) -> Vec<Pattern> {
    let ids = frame.runs.iter().flat_map(|run| {
        let steps = run.steps.iter().filter(|step| step.is_work()).map(|step| Step::draw(step).map(|draw| draw.id()));
        steps.chain(run.operations.iter().map(|_| None))
    });
    let (ids, mut groups) = (Vec::from_iter(ids), BTreeMap::<_, (usize, BTreeSet<DrawId>)>::new());
    for (job, writes) in jobs {
        let names = BTreeSet::from_iter(writes.iter().map(|write| name(write.part.storage)));
        let nothing = if job.func.is_none() { "no image" } else { "a uniform buffer" };
        let names = names.into_iter().reduce(|some, more| format!("{some} and {more}")).unwrap_or(nothing.to_owned());
        let (count, draws) = groups.entry((names, job.kind(NOUNS))).or_default();
        *count += job.work.len();
        draws.extend(ids[job.work.clone()].iter().flatten());
    }
    let pattern = |((names, nouns), (count, draws)): ((String, [&str; 2]), (usize, _))| Pattern {
        frame: frame.number,
        text: format!("{count} {} {names}, {verdict}", nouns[usize::from(count > 1)]),
        draws,
        obstacle: None,
    };
    groups.into_iter().map(pattern).collect()
}
