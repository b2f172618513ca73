//! Holds passes to their promise: replays what they make of each frame, and takes back what looks different.
//!
//! A fault may show long after the call that causes it, so the pictures alone do not say what to take back.
//! The search starts from a set of calls that is known to be enough, and halves it by frame, by function and
//! by place in the frame. Only a set that has been replayed is ever kept.

use crate::baseline::Baseline;
use crate::likeness::Samples;
use crate::options::Console;
use crate::transforms::Transforms;
use crate::waits::{self, Waits};
use analyzer::results::Likeness;
use analyzer::text::plural;
use anyhow::{Result, bail};
use optimizer::probe::Facts;
use optimizer::{Optimizer, Report, Spared, Suspects, UNLINKED, Wants};
use reel::{Calls, FrameRange, Reel};
use replayer::{FrameHashes, Player, PreparedFrames, Watch, frames_to_the_end};
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use transform::PictureClass;

/// Each halving gives up after this many replays, or this many in a row that show a difference. With one
/// culprit there are at most two in a row.
const TRIES: usize = 24;
const FRUITLESS_TRIES: usize = 4;
/// Proven frames of up to this size are kept, so that they need not be rewritten again.
const KEPT_BYTES: usize = 16 << 20;

/// Transforms, and what they must leave alone to keep every picture.
pub struct Proof {
    pub transforms: Transforms,
    range: FrameRange,
    /// Frames with nothing to look at, which cannot be vouched for.
    unseen: Spared,
    suspects: Suspects,
    facts: Rc<Facts>,
    /// The frames that stay as recorded, wholly or in part.
    pub spared: Spared,
    /// The frames after the range that a lossy transform changes too.
    pub changed_later: u64,
    pub report: Report,
    /// What the driver said of the first rewritten program that it refused.
    link_error: Option<String>,
    kept: Option<Vec<Calls>>,
}

impl Proof {
    /// The range's frames, as they were proven.
    pub fn frames<'a>(&self, reel: &'a Reel) -> Result<Optimizer<'a>> {
        self.avoiding(reel, self.suspects.clone())
    }

    fn avoiding<'a>(&self, reel: &'a Reel, suspects: Suspects) -> Result<Optimizer<'a>> {
        Optimizer::new(reel, self.range, &self.transforms.passes, self.facts.clone(), self.unseen.clone(), suspects)
    }

    fn kept_frames<'a>(&'a self, reel: &'a Reel) -> Result<Box<dyn Iterator<Item = Result<Calls>> + 'a>> {
        Ok(match &self.kept {
            Some(frames) => Box::new(frames.iter().cloned().map(Ok)),
            None => Box::new(self.frames(reel)?),
        })
    }

    pub fn prepared(&self, reel: &Reel) -> Result<PreparedFrames> {
        let mut prepared = PreparedFrames::new(self.kept_frames(reel)?)?;
        prepared.schedules = self.transforms.schedules.clone();
        Ok(prepared)
    }

    /// Of frames that had to stay as they were, and of shaders that did.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let Proof { transforms, spared, .. } = self;
        let fall_back = spared.first().map(|first| {
            let frames = plural(spared.len() as u64, "frame");
            format!("{transforms} could not be shown to keep the picture of {frames} (first: {first}), left wholly or partly as recorded")
        });
        let is_affected =
            self.report.outcomes.iter().any(|(_, outcome)| outcome.left.keys().any(|reason| UNLINKED.contains(reason)));
        let unlinked = self.link_error.as_ref().filter(|_| is_affected).map(|log| {
            format!("a shader that {transforms} rewrote does not link, so its draws stay as recorded: {log}")
        });
        fall_back.into_iter().chain(unlinked)
    }

    /// For each transform that was asked for and changed nothing, a sentence with the reason.
    pub(crate) fn idle(&self) -> Vec<String> {
        self.report.idle().into_iter().map(|(name, reason)| format!("{name} did nothing: {reason}")).collect()
    }

    /// What `unstall` has found.
    pub fn waits(&self) -> Vec<Waits> {
        self.report.outcomes.iter().flat_map(|(_, outcome)| Waits::all_of(outcome, self.range)).collect()
    }

    /// Notes which driver settings the player that takes the times does not apply.
    pub fn take_refusals(&mut self, timer: &mut Player) {
        self.report.refusals = timer.refusals(&self.transforms.schedules);
    }

    /// Tells of frames that fell back, of transforms that did nothing, and of how the schedules were carried out.
    pub fn tell(&self, player: &Player, console: Console) {
        self.warnings().for_each(|text| (console.warn)(&text));
        self.idle().iter().for_each(|text| (console.say)(text));
        for waits in self.waits() {
            (console.say)(&waits.sentence(self.range, &format!("call {} of frame {}", waits.call, waits.frame)));
        }
        player.notes().for_each(|text| (console.warn)(text));
    }

    /// How far its pictures are from the recorded ones, or from those of its reference. `None` if there are no pictures,
    /// or if the transforms did nothing.
    pub fn likeness(&self, player: &mut Player, baseline: &mut Baseline) -> Result<Option<Likeness>> {
        if self.report.is_idle() || !player.platform.draws() {
            return Ok(None);
        }
        let samples = |player: &mut Player, proof: &Proof| {
            Samples::of_variant(player, &proof.transforms.schedules, proof.kept_frames(player.reel)?)
        };
        let reference = self.transforms.reference().map(|views| Proof::find(player, baseline, &views)).transpose()?;
        let reference = reference.map(|proof| samples(player, &proof)).transpose()?;
        reference.as_ref().unwrap_or(&baseline.samples).compare(&samples(player, self)?)
    }

    /// The baseline may go on past the player's range, and what the rest of the trace shows then has to stay
    /// exactly the same. On a device that draws nothing, the transforms are applied and nothing is compared.
    pub fn find(player: &mut Player, baseline: &mut Baseline, transforms: &Transforms) -> Result<Proof> {
        let range = player.range;
        let draws = player.platform.draws();
        let facts = baseline.facts.get(player, transforms)?;
        // The first frame may count on what is in the render targets, and another variant may have left that otherwise.
        if transforms.passes.wants().has(Wants::LEAD_IN) && player.loops_in_place() {
            player.stream("replaying as recorded", player.reel.frames(range), Watch::LATER_FRAMES, |_| Ok(()))?;
        }
        let unseen =
            range.iter().zip(&baseline.hashes).filter(|(_, hashes)| draws && hashes.is_empty()).map(|(frame, _)| frame);
        let proof = Proof {
            transforms: transforms.without_lossy(),
            facts,
            range,
            unseen: unseen.collect(),
            suspects: Suspects::default(),
            spared: Spared::new(),
            changed_later: 0,
            report: Report::default(),
            link_error: None,
            kept: None,
        };
        let mut search = Search { player, baseline, proof };
        // Many lossy lists come to the same passes.
        let (lossless, is_lossy) = (search.proof.transforms.to_string(), transforms.class() == PictureClass::Lossy);
        let is_known = is_lossy && search.baseline.holding.contains(&lossless);
        let mut differing = if is_known { BTreeSet::new() } else { search.attempt(Suspects::default())? };
        if differing.is_empty() && search.proof.suspects.unlinked.is_empty() {
            search.baseline.holding.insert(lossless);
        }
        if !differing.is_empty() && search.baseline.look_for_noise(search.player)? {
            differing = search.attempt(Suspects::default())?;
        }
        if !differing.is_empty() {
            search.find_culprits(differing)?;
        }
        // A lossy pass promises nothing, but those around it have been held to their own class.
        let broken = transforms.neutral().map(|neutral| search.frames_that_lens_breaks(neutral)).transpose()?;
        search.proof.kept.take_if(|_| broken.is_some());
        search.proof.transforms = transforms.clone();
        search.proof.transforms.passes.without_lens = broken.unwrap_or_default();
        if is_lossy {
            search.attempt(search.proof.suspects.clone())?;
        }
        search.proof.spared.extend(&search.proof.transforms.passes.without_lens);
        search.proof.take_refusals(search.player);
        waits::time(search.player, &mut search.baseline.waits_ms, &mut search.proof.report)?;
        Ok(search.proof)
    }
}

struct Search<'a, 'reel> {
    player: &'a mut Player<'reel>,
    baseline: &'a mut Baseline,
    /// The last that held.
    proof: Proof,
}

impl Search<'_, '_> {
    /// The frames that differ if `suspects` are left alone. If none does, that becomes the proof.
    fn attempt(&mut self, mut suspects: Suspects) -> Result<BTreeSet<u64>> {
        let Proof { transforms, range, unseen, .. } = &self.proof;
        let unseen = unseen.clone();
        let (draws, mut changed_later) = (self.player.platform.draws(), 0);
        let is_near = draws && transforms.class() == PictureClass::Near;
        let reference = is_near.then(|| self.baseline.reference(self.player)).transpose()?;
        let later = frames_to_the_end(self.player.reel, range.last + 1)
            .take(self.baseline.hashes.len() - range.count() as usize);
        suspects.unlinked.extend(self.player.unlinked().map(|(program, _)| program));
        let (mut frames, mut differing) = (self.proof.avoiding(self.player.reel, suspects.clone())?, BTreeSet::new());
        let (mut kept, mut bytes) = (Some(Vec::new()), 0);
        let keep = |frame: &Result<Calls>| {
            bytes += frame.as_ref().map_or(0, Calls::bytes);
            kept.take_if(|_| bytes > KEPT_BYTES);
            kept.iter_mut().for_each(|kept| kept.extend(frame.iter().cloned()));
        };
        self.player.stream_under(
            &transforms.schedules.unpaced(),
            &format!("checking the pictures of {transforms}"),
            frames.by_ref().inspect(keep).chain(later),
            if draws { Watch::ALL } else { Watch::default() },
            |played| {
                let index = (played.number - range.first) as usize;
                let (seen, expected) = (FrameHashes::of(&played), &self.baseline.hashes[index]);
                changed_later += u64::from(played.number > range.last && seen != *expected);
                let holds = match (&reference, &played.picture) {
                    _ if seen == *expected || transforms.class() == PictureClass::Lossy => true,
                    (Some(reference), Some(picture)) if range.contains(played.number) => {
                        seen.read_backs == expected.read_backs && reference.is_near(index, picture)?
                    }
                    _ => self.baseline.shows_the_same(index, &played)?,
                };
                if !holds {
                    differing.insert(played.number);
                }
                Ok(())
            },
        )?;
        if let Some((_, log)) = self.player.unlinked().next() {
            self.proof.link_error.get_or_insert_with(|| log.to_owned());
        }
        if self.player.unlinked().any(|(program, _)| !suspects.unlinked.contains(&program)) {
            return self.attempt(suspects);
        }
        if differing.is_empty() {
            self.proof.spared = &unseen | &suspects.frames;
            (self.proof.changed_later, self.proof.kept) = (changed_later, kept);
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
        let all_of = |frames| Suspects {
            frames,
            funcs: funcs.clone(),
            parts: (0..Suspects::PARTS).collect(),
            ..Suspects::default()
        };
        // A frame that is wrong although it is left alone inherits the fault from an earlier one.
        if !self.attempt(all_of(differing.into_iter().filter(|&frame| range.contains(frame)).collect()))?.is_empty()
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

    /// The frames that a lens has to leave alone, so that at its `neutral` settings every picture is kept.
    fn frames_that_lens_breaks(&mut self, neutral: Transforms) -> Result<Spared> {
        self.proof.transforms = neutral;
        let differing = self.attempt(self.proof.suspects.clone())?;
        self.proof.transforms.passes.without_lens = differing.clone();
        if differing.is_empty() || self.attempt(self.proof.suspects.clone())?.is_empty() {
            return Ok(differing);
        }
        // A frame that is wrong although it is left alone inherits the fault from an earlier one.
        Ok(self.proof.range.iter().collect())
    }
}
