//! Finds the jobs of a frame that only put back what is there already.
//!
//! Writes that overlap make up a *cell*. A cell has to hold what was recorded wherever a job that stays reads it, and at
//! the frame's end. Between two such moments, only the writes that it takes to get from one number to the other stay.

use super::contents::Contents;
use crate::ir::effects::Role;
use crate::ir::liveness::{Job, Seen};
use crate::ir::part::{Part, Storage};
use glstate::digest::digest;
use rustc_hash::FxHashMap;

/// An object with more is one cell.
const MOST_CELLS: usize = 256;

struct Write {
    job: usize,
    /// Whether it replaces the whole cell.
    starts_afresh: bool,
    /// Of the cell afterwards.
    number: u64,
}

struct Cell {
    part: Part,
    /// At the frame's start.
    number: u64,
    writes: Vec<Write>,
    /// Each job that reads it, and how many writes came before.
    readers: Vec<(usize, usize)>,
}

impl Cell {
    /// Marks the jobs that have to stay for the sake of those that do. Says whether there was a new one.
    fn demand(&self, jobs: &[Job], is_seen_after: bool, stays: &mut [bool]) -> bool {
        let number = |count: usize| count.checked_sub(1).map_or(self.number, |last| self.writes[last].number);
        let mut is_needed = Vec::from_iter(self.writes.iter().map(|write| stays[write.job] && !write.starts_afresh));
        is_needed.push(is_seen_after);
        self.readers.iter().for_each(|&(job, count)| is_needed[count] |= stays[job]);
        let (mut right_after, mut wanted) = (0, Vec::new());
        for (count, write) in (1..).zip(&self.writes) {
            if stays[write.job] {
                right_after = count;
            } else if is_needed[count] {
                let end = (right_after..count).find(|&earlier| number(earlier) == write.number).unwrap_or(count);
                let between = &self.writes[right_after..end];
                wanted.extend(&between[between.iter().rposition(|write| write.starts_afresh).unwrap_or(0)..]);
                right_after = count;
            }
        }
        let discards = |write: &&Write| jobs[write.job].effects.role == Role::Discards;
        let mut others = self.writes.iter().filter(|write| !discards(write)).peekable();
        if others.peek().is_none() || others.any(|write| stays[write.job]) {
            wanted.extend(self.writes.iter().filter(discards));
        }
        wanted.into_iter().fold(false, |grew, write| !std::mem::replace(&mut stays[write.job], true) | grew)
    }
}

/// Of the objects that a job which may go writes.
fn cells(jobs: &[Job], stays: &[bool], contents: &Contents) -> FxHashMap<Storage, Vec<Cell>> {
    let open = jobs.iter().zip(stays).filter(|(_, stays)| !**stays).flat_map(|(job, _)| &job.effects.writes);
    let mut parts = FxHashMap::<Storage, Vec<Part>>::from_iter(open.map(|write| (write.part.storage, Vec::new())));
    for mut part in jobs.iter().flat_map(|job| &job.effects.writes).map(|write| write.part) {
        let Some(apart) = parts.get_mut(&part.storage) else { continue };
        while let Some(place) = apart.iter().position(|other| other.overlaps(&part)) {
            part = part.around(&apart.swap_remove(place));
        }
        apart.push(part);
        if apart.len() > MOST_CELLS {
            *apart = vec![Part::whole(part.storage)];
        }
    }
    let cell = |part: Part| Cell { part, number: contents.number(&part), writes: Vec::new(), readers: Vec::new() };
    parts.into_iter().map(|(storage, parts)| (storage, parts.into_iter().map(cell).collect())).collect()
}

/// Takes `contents` through the frame as it was recorded. `each` gets every job's place and result once it is done.
pub fn follow(contents: &mut Contents, frame: u64, jobs: &[Job], mut each: impl FnMut(usize, u64, &Contents)) {
    for (place, job) in jobs.iter().enumerate() {
        let result = contents.result(job, digest((frame, place)));
        contents.follow(job, result);
        each(place, result, contents);
    }
}

/// Says for each job whether it stays, and takes `contents` through those that do.
pub fn plan(contents: &mut Contents, frame: u64, jobs: &[Job], seen: &Seen) -> Vec<bool> {
    let has_unknown = jobs.iter().any(|job| job.effects.role == Role::Unknown);
    let must_stay = |(job, seen): (&Job, &Vec<bool>)| match job.effects.role {
        Role::Repeats => false,
        // What nothing sees is for `dead-work` to drop.
        Role::Removable => has_unknown || !seen.contains(&true),
        Role::Discards => has_unknown || job.effects.writes.is_empty(),
        Role::Pinned(_) | Role::Shows | Role::Unknown => true,
    };
    let mut stays = Vec::from_iter(jobs.iter().zip(&seen.writes).map(must_stay));
    let (mut cells, mut results) = (cells(jobs, &stays, contents), Vec::new());
    follow(&mut contents.clone(), frame, jobs, |job, result, contents| {
        results.push(result);
        let effects = &jobs[job].effects;
        for read in &effects.reads {
            let touched =
                cells.get_mut(&read.part.storage).into_iter().flatten().filter(|cell| cell.part.overlaps(&read.part));
            touched.for_each(|cell| cell.readers.push((job, cell.writes.len())));
        }
        for write in &effects.writes {
            for cell in
                cells.get_mut(&write.part.storage).into_iter().flatten().filter(|cell| cell.part.overlaps(&write.part))
            {
                let starts_afresh = write.replaces && write.part.contains(&cell.part);
                // A job counts once, however many of its writes the cell has.
                let earlier = cell.writes.pop_if(|last| last.job == job).is_some_and(|last| last.starts_afresh);
                cell.writes.push(Write {
                    job,
                    starts_afresh: starts_afresh || earlier,
                    number: contents.number(&cell.part),
                });
            }
        }
    });
    let cells = Vec::from_iter(cells.values().flatten().map(|cell| (cell, seen.after.touches(&cell.part))));
    while cells.iter().fold(false, |grew, (cell, is_seen_after)| cell.demand(jobs, *is_seen_after, &mut stays) | grew) {
    }
    for ((job, result), _) in jobs.iter().zip(results).zip(&stays).filter(|(_, stays)| **stays) {
        contents.follow(job, result);
    }
    stays
}
