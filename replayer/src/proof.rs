//! Holds passes to their promise: replays what they make of each frame, and takes back what looks different.
//!
//! A fault may show long after the call that causes it, so the pictures alone do not say what to take back.
//! The search starts from a set of calls that is known to be enough, and halves it by frame, by function and
//! by place in the frame. Only a set that has been replayed is ever kept.

use crate::player::{Evidence, Player, Prepared};
use anyhow::{Result, bail};
use optimizer::{Optimizer, Pipeline, Report, Spared, Suspects};
use reel::{FrameRange, Reel};
use std::collections::{BTreeSet, VecDeque};

/// Each halving gives up after this many replays, or this many in a row that show a difference. With one
/// culprit there are at most two in a row.
const TRIES: usize = 24;
const FRUITLESS_TRIES: usize = 4;

/// Passes, and what they must leave alone to keep every picture.
pub struct Proof {
    pipeline: Pipeline,
    range: FrameRange,
    /// Frames with nothing to look at, which cannot be vouched for.
    unseen: Spared,
    suspects: Suspects,
    /// The frames that stay as recorded, wholly or in part.
    pub spared: Spared,
    pub report: Report,
}

impl Proof {
    /// The range's frames, as they were proven.
    pub fn frames<'a>(&self, reel: &'a Reel) -> Optimizer<'a> {
        Optimizer::new(reel, self.range, &self.pipeline, self.unseen.clone()).avoiding(self.suspects.clone())
    }

    pub fn prepared(&self, reel: &Reel) -> Result<Prepared> {
        Prepared::new(self.frames(reel))
    }
}

struct Search<'a, 'reel> {
    player: &'a mut Player<'reel>,
    expected: &'a [Evidence],
    /// The last that held.
    proof: Proof,
}

impl Search<'_, '_> {
    /// The frames that differ if `suspects` are left alone. If none does, that becomes the proof.
    fn attempt(&mut self, suspects: Suspects) -> Result<BTreeSet<u64>> {
        let Proof { pipeline, range, unseen, .. } = &self.proof;
        let mut frames = Optimizer::new(self.player.reel, *range, pipeline, unseen.clone()).avoiding(suspects.clone());
        let seen = self.player.evidence(&format!("checking the pictures of {pipeline}"), &mut frames)?;
        let compared = (range.first..).zip(seen.iter().zip(self.expected));
        let differing: BTreeSet<u64> = compared.filter(|(_, (a, b))| a != b).map(|(frame, _)| frame).collect();
        if differing.is_empty() {
            self.proof.spared = unseen | &suspects.frames;
            (self.proof.suspects, self.proof.report) = (suspects, frames.into_report());
        }
        Ok(differing)
    }

    /// Clears as much of one of the suspects' sets as it finds to be innocent.
    fn halve<Item: Ord + Copy>(&mut self, set: fn(&mut Suspects) -> &mut BTreeSet<Item>) -> Result<()> {
        let halves = |items: Vec<Item>| {
            let (left, right) = items.split_at(items.len() / 2);
            if left.is_empty() { Vec::new() } else { vec![left.to_vec(), right.to_vec()] }
        };
        let mut groups = VecDeque::from(halves(set(&mut self.proof.suspects).iter().copied().collect()));
        let mut fruitless = 0;
        for _ in 0..TRIES {
            let Some(group) = groups.pop_front().filter(|_| fruitless < FRUITLESS_TRIES) else { break };
            let mut fewer = self.proof.suspects.clone();
            set(&mut fewer).retain(|item| group.binary_search(item).is_err());
            // That it does not hold with no suspect at all is known.
            if !set(&mut fewer).is_empty() && self.attempt(fewer)?.is_empty() {
                fruitless = 0;
            } else {
                fruitless += 1;
                groups.extend(halves(group));
            }
        }
        Ok(())
    }

    /// `differing` are the frames that differ when nothing is left alone.
    fn find_culprits(&mut self, differing: BTreeSet<u64>) -> Result<()> {
        let range = self.proof.range;
        let mut funcs = BTreeSet::new();
        for frame in self.player.reel.frames(range) {
            funcs.extend(frame?.iter().map(|call| call.func).filter(|func| !func.is_event()));
        }
        let all_of = |frames| Suspects { frames, funcs: funcs.clone(), parts: (0..Suspects::PARTS).collect() };
        // A frame that is wrong although it is left alone inherits the fault from an earlier one.
        if !self.attempt(all_of(differing))?.is_empty()
            && let Some(frame) = self.attempt(all_of((range.first..=range.last).collect()))?.first()
        {
            bail!(
                "frame {frame} differs from one replay to the next even as recorded, so no transform can be checked; \
                 leave it out with --frames"
            );
        }
        self.halve(|suspects| &mut suspects.frames)?;
        self.halve(|suspects| &mut suspects.funcs)?;
        self.halve(|suspects| &mut suspects.parts)
    }
}

/// `expected` is what the range's own frames show.
pub fn prove(player: &mut Player, pipeline: &Pipeline, expected: &[Evidence]) -> Result<Proof> {
    let range = player.range;
    let unseen = (range.first..).zip(expected).filter(|(_, evidence)| evidence.is_empty()).map(|(frame, _)| frame);
    let proof = Proof {
        pipeline: pipeline.clone(),
        range,
        unseen: unseen.collect(),
        suspects: Suspects::default(),
        spared: Spared::new(),
        report: Report::default(),
    };
    let mut search = Search { player, expected, proof };
    let differing = search.attempt(Suspects::default())?;
    if !differing.is_empty() {
        search.find_culprits(differing)?;
    }
    Ok(search.proof)
}
