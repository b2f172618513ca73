//! Numbers for contents: two parts with the same number hold the same texels or bytes.

use crate::ir::effects::{Role, Written};
use crate::ir::liveness::Job;
use crate::ir::part::{Part, Storage};
use glstate::digest::digest;
use rustc_hash::FxHashMap;

/// An object with more writes showing has contents like no other.
const MOST_LAYERS: usize = 256;

/// A write that may still show, with the later ones to just the same part.
#[derive(Clone, Copy)]
struct Layer {
    part: Part,
    hides_all_below: bool,
    number: u64,
}

#[derive(Clone, Default)]
pub struct Contents {
    /// Stands for all that is below the layers.
    base: u64,
    /// The oldest first.
    layers: FxHashMap<Storage, Vec<Layer>>,
}

impl Contents {
    /// Of which nothing is known. `occasion` tells them from other such.
    pub fn unknown(occasion: u64) -> Contents {
        Contents { base: occasion, layers: FxHashMap::default() }
    }

    pub fn number(&self, part: &Part) -> u64 {
        let mut number = 0;
        for layer in
            self.layers.get(&part.storage).into_iter().flatten().rev().filter(|layer| layer.part.overlaps(part))
        {
            number = digest([number, layer.number]);
            if layer.hides_all_below && layer.part.contains(part) {
                return number;
            }
        }
        digest([number, self.base])
    }

    /// A number for what the job makes of these contents. `occasion` is like no other job's.
    pub fn result(&self, job: &Job, occasion: u64) -> u64 {
        let reads = job.effects.reads.iter().filter(|read| !read.is_digested);
        let with_reads = |inputs| reads.fold(inputs, |sum, read| digest((sum, read.part, self.number(&read.part))));
        job.effects.inputs.ok().filter(|_| job.effects.role != Role::Unknown).map_or(occasion, with_reads)
    }

    fn write(&mut self, write: &Written, result: u64) {
        let (layers, number) = (self.layers.entry(write.part.storage).or_default(), digest((result, write)));
        if write.replaces {
            layers.retain(|layer| !write.part.contains(&layer.part));
        } else if let Some(top) = layers.iter_mut().rfind(|layer| layer.part.overlaps(&write.part))
            && top.part == write.part
        {
            top.number = digest([top.number, number]);
            return;
        }
        layers.push(Layer { part: write.part, hides_all_below: write.replaces, number });
        if layers.len() > MOST_LAYERS {
            let number = layers.iter().fold(0, |sum, layer| digest([sum, layer.number]));
            *layers = vec![Layer { part: Part::whole(write.part.storage), hides_all_below: false, number }];
        }
    }

    pub fn follow(&mut self, job: &Job, result: u64) {
        if job.effects.role == Role::Unknown {
            *self = Contents::unknown(result);
        }
        job.effects.writes.iter().for_each(|write| self.write(write, result));
    }

    /// Forgets what is not the same in `other`. Says whether there was any such thing that it still knew.
    pub fn keep_only_what_is_in(&mut self, other: &Contents) -> bool {
        let (before, mut has_forgotten) = (self.clone(), false);
        for layer in self.layers.values_mut().flatten() {
            let forgotten = digest((self.base, layer.part));
            if layer.number != forgotten && before.number(&layer.part) != other.number(&layer.part) {
                (layer.number, has_forgotten) = (forgotten, true);
            }
        }
        has_forgotten
    }
}
