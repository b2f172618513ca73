//! Holds passes to their promise: replays what they make of each frame, and takes back what looks different.
//!
//! A fault may show long after the call that causes it, so the pictures alone do not say what to take back.
//! The search starts from a set of calls that is known to be enough, and halves it by frame, by function and
//! by place in the frame. Only a set that has been replayed is ever kept.

use crate::execute::Watch;
use crate::player::{FrameHashes, Player, PreparedFrames};
use crate::probe::Probe;
use crate::reads::frames_to_the_end;
use crate::reference::Reference;
use crate::schedules::upload::Rewriter;
use crate::transforms::Transforms;
use crate::watchdog::{self, Track};
use anyhow::{Result, bail, ensure};
use optimizer::facts::Facts;
use optimizer::{Optimizer, PictureClass, Report, Spared, Suspects, Wants};
use reel::{Calls, FrameRange, Reel};
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

/// Each halving gives up after this many replays, or this many in a row that show a difference. With one
/// culprit there are at most two in a row.
const TRIES: usize = 24;
const FRUITLESS_TRIES: usize = 4;

/// What is found out about a range once, for all the transforms that are proven on it.
#[derive(Default)]
pub struct Findings {
    wants: Wants,
    facts: Option<Rc<Facts>>,
    reference: Option<Rc<Reference>>,
}

impl Player<'_> {
    /// Saves probing the range again for each of several lists.
    pub fn foresee(&mut self, transforms: &Transforms) {
        let (findings, pipeline) = (&mut self.findings, &transforms.passes);
        findings.facts.take_if(|_| pipeline.wants().has(Wants::PROBE) && !findings.wants.has(pipeline.wants()));
        findings.wants = findings.wants.and(pipeline.wants());
    }

    pub fn facts(&mut self, transforms: &Transforms) -> Result<Rc<Facts>> {
        self.foresee(transforms);
        if transforms.passes.wants().has(Wants::PROBE) && self.findings.facts.is_none() {
            ensure!(
                self.platform.draws(),
                "{transforms} has to see what each draw covers, and this device draws nothing; choose another with --device"
            );
            let (reel, range, wants, progress) = (self.reel, self.range, self.findings.wants, self.progress.clone());
            let on_frame = |frame: u64| progress("probing each draw", frame + 1 - range.first, range.count());
            let session = self.rewind()?;
            session.contexts.resume(session.cursor.binding())?;
            let probe = || optimizer::facts::probe(reel, range, wants, &mut Probe::new(session, &on_frame));
            self.findings.facts = Some(Rc::new(watchdog::trying("the probe", || Track::busy(probe))?));
        }
        Ok(self.findings.facts.clone().unwrap_or_default())
    }

    fn reference(&mut self) -> Result<Rc<Reference>> {
        if let Some(reference) = &self.findings.reference {
            return Ok(reference.clone());
        }
        let mut reference = Reference::new()?;
        self.stream("keeping the pictures", self.reel.frames(self.range), Watch::ALL, |played| {
            reference.push(played.picture.as_ref())
        })?;
        Ok(self.findings.reference.insert(Rc::new(reference)).clone())
    }
}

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
}

/// A range's frames, after the passes and with a schedule's marks.
pub struct Transformed<'a> {
    optimizer: Optimizer<'a>,
    uploads: Option<Rewriter>,
}

impl Transformed<'_> {
    fn into_report(self) -> Report {
        let mut report = self.optimizer.into_report();
        report.outcomes.extend(self.uploads.map(Rewriter::into_outcome));
        report
    }
}

impl Iterator for Transformed<'_> {
    type Item = Result<Calls>;

    fn next(&mut self) -> Option<Result<Calls>> {
        let Some(uploads) = &mut self.uploads else { return self.optimizer.next() };
        let ready = self.optimizer.find_map(|frame| frame.map(|frame| uploads.push(Some(frame))).transpose());
        ready.or_else(|| uploads.push(None).map(Ok))
    }
}

impl Proof {
    /// The range's frames, as they were proven.
    pub fn frames<'a>(&self, reel: &'a Reel) -> Result<Transformed<'a>> {
        self.avoiding(reel, self.suspects.clone())
    }

    fn avoiding<'a>(&self, reel: &'a Reel, suspects: Suspects) -> Result<Transformed<'a>> {
        let rewriter = |settings| Rewriter::new(reel, self.range, settings, &self.unseen | &suspects.frames);
        let uploads = self.transforms.uploads.map(rewriter).transpose()?;
        let optimizer = Optimizer::new(reel, self.range, &self.transforms.passes, self.unseen.clone());
        Ok(Transformed { optimizer: optimizer.knowing(self.facts.clone()).avoiding(suspects), uploads })
    }

    pub fn prepared(&self, reel: &Reel) -> Result<PreparedFrames> {
        let mut prepared = PreparedFrames::new(self.frames(reel)?)?;
        prepared.transforms = self.transforms.clone();
        Ok(prepared)
    }
}

struct Search<'a, 'reel> {
    player: &'a mut Player<'reel>,
    expected: &'a [FrameHashes],
    /// The last that held.
    proof: Proof,
}

impl Search<'_, '_> {
    /// The frames that differ if `suspects` are left alone. If none does, that becomes the proof.
    fn attempt(&mut self, mut suspects: Suspects) -> Result<BTreeSet<u64>> {
        let Proof { transforms, range, unseen, .. } = &self.proof;
        let (draws, mut changed_later) = (self.player.platform.draws(), 0);
        let is_near = draws && transforms.class() == PictureClass::Near;
        let reference = is_near.then(|| self.player.reference()).transpose()?;
        let later =
            frames_to_the_end(self.player.reel, range.last + 1).take(self.expected.len() - range.count() as usize);
        suspects.unlinked.extend(self.player.unlinked());
        let (mut frames, mut differing) = (self.proof.avoiding(self.player.reel, suspects.clone())?, BTreeSet::new());
        self.player.stream_as(
            &transforms.unpaced(),
            &format!("checking the pictures of {transforms}"),
            frames.by_ref().chain(later),
            if draws { Watch::ALL } else { Watch::default() },
            |played| {
                let index = (played.number - range.first) as usize;
                let (seen, expected) = (FrameHashes::of(&played), &self.expected[index]);
                changed_later += u64::from(played.number > range.last && seen != *expected);
                let holds = match (&reference, &played.picture) {
                    _ if seen == *expected || transforms.class() == PictureClass::Lossy => true,
                    (Some(reference), Some(picture)) if range.contains(played.number) => {
                        seen.read_backs == expected.read_backs && reference.is_near(index, picture)?
                    }
                    _ => false,
                };
                differing.extend((!holds).then_some(played.number));
                Ok(())
            },
        )?;
        if self.player.unlinked().any(|program| !suspects.unlinked.contains(&program)) {
            return self.attempt(suspects);
        }
        if differing.is_empty() {
            self.proof.spared = unseen | &suspects.frames;
            self.proof.changed_later = changed_later;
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

/// `expected` is what the range's own frames show. It may go on with what the rest of the trace shows, which then has to
/// stay exactly the same. On a device that draws nothing, the transforms are applied and nothing is compared.
pub fn prove(player: &mut Player, transforms: &Transforms, expected: &[FrameHashes]) -> Result<Proof> {
    let range = player.range;
    let draws = player.platform.draws();
    let unseen = range.iter().zip(expected).filter(|(_, hashes)| draws && hashes.is_empty()).map(|(frame, _)| frame);
    let proof = Proof {
        transforms: transforms.without_lossy(),
        facts: player.facts(transforms)?,
        range,
        unseen: unseen.collect(),
        suspects: Suspects::default(),
        spared: Spared::new(),
        changed_later: 0,
        report: Report::default(),
    };
    let mut search = Search { player, expected, proof };
    let differing = search.attempt(Suspects::default())?;
    if !differing.is_empty() {
        search.find_culprits(differing)?;
    }
    // A lossy pass promises nothing, but those around it have been held to their own class.
    let broken = transforms.neutral().map(|neutral| search.frames_that_lens_breaks(neutral)).transpose()?;
    search.proof.transforms = transforms.clone();
    search.proof.transforms.passes.without_lens = broken.unwrap_or_default();
    if transforms.class() == PictureClass::Lossy {
        search.attempt(search.proof.suspects.clone())?;
    }
    search.proof.spared.extend(&search.proof.transforms.passes.without_lens);
    Ok(search.proof)
}
