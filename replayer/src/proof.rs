//! Holds passes to their promise: replays what they make of each frame, and takes back what looks different.

use crate::player::{Evidence, Player, Prepared};
use anyhow::{Result, ensure};
use optimizer::{Optimizer, Pipeline, Report, Spared};
use reel::{FrameRange, Reel};

/// After this many tries the whole range stays as recorded.
const TRIES: usize = 4;

/// Passes, and the frames that they must leave alone to keep every picture.
pub struct Proof {
    pipeline: Pipeline,
    range: FrameRange,
    pub spared: Spared,
    pub report: Report,
}

impl Proof {
    /// The range's frames, as they were proven.
    pub fn frames<'a>(&self, reel: &'a Reel) -> Optimizer<'a> {
        Optimizer::new(reel, self.range, &self.pipeline, self.spared.clone())
    }

    pub fn prepared(&self, reel: &Reel) -> Result<Prepared> {
        Prepared::new(self.frames(reel))
    }
}

/// `expected` is what the range's own frames show.
pub fn prove(player: &mut Player, pipeline: &Pipeline, expected: &[Evidence]) -> Result<Proof> {
    let range = player.range;
    // A frame with nothing to look at cannot be vouched for.
    let mut spared: Spared =
        (range.first..).zip(expected).filter(|(_, evidence)| evidence.is_empty()).map(|(frame, _)| frame).collect();
    for attempt in 1.. {
        let mut optimizer = Optimizer::new(player.reel, range, pipeline, spared.clone());
        let seen = player.evidence(&format!("checking the pictures of {pipeline}"), &mut optimizer)?;
        let differing: Vec<u64> = (range.first..)
            .zip(seen.iter().zip(expected))
            .filter(|(_, (a, b))| a != b)
            .map(|(frame, _)| frame)
            .collect();
        if differing.is_empty() {
            return Ok(Proof { pipeline: pipeline.clone(), range, spared, report: optimizer.into_report() });
        }
        ensure!(
            (spared.len() as u64) < range.count(),
            "frame {} differs from one replay to the next even as recorded, so no transform can be checked; leave it out with --frames",
            differing[0]
        );
        let before = spared.len();
        spared.extend(differing);
        // A frame that is wrong although it was spared inherits the fault from an earlier one.
        if spared.len() == before || attempt + 1 == TRIES {
            spared.extend(range.first..=range.last);
        }
    }
    unreachable!("every frame is spared in the end")
}
