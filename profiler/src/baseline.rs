//! A range as it was recorded. It is held against the program's own pictures before anything is compared with it.

use crate::facts::FactsCache;
use crate::likeness::Samples;
use crate::reference::Reference;
use crate::transforms::applied_class;
use analyzer::results::Compared;
use anyhow::Result;
use reel::Calls;
use replayer::{Comparison, Counts, FrameHashes, PlayedFrame, Player, Watch};
use std::collections::BTreeSet;
use std::rc::Rc;

#[derive(Default)]
pub struct Baseline {
    pub(crate) samples: Samples,
    /// What each frame shows.
    pub hashes: Vec<FrameHashes>,
    pub compared: Compared,
    pub(crate) facts: FactsCache,
    pub(crate) waits_ms: crate::waits::Times,
    /// The lists that have kept every picture with nothing left alone.
    pub(crate) holding: BTreeSet<String>,
    /// Every picture, once a transform of the near class has needed them.
    reference: Option<Rc<Reference>>,
    /// Whether the pictures differ faintly from one replay to the next, once a difference has raised the question.
    is_noisy: Option<bool>,
}

/// How often the frames are replayed in search of such a difference.
const NOISE_PLAYS: usize = 3;

/// Why this player's frames are not compared with the recording at all.
fn exemption(player: &Player) -> Option<&'static str> {
    if !player.platform.draws() {
        Some("the device draws nothing")
    } else if !player.compares_with_recording {
        Some("--no-compare was given")
    } else {
        None
    }
}

/// `None` where there is an exemption.
pub fn comparison<'a>(player: &Player<'a>) -> Result<Option<Comparison<'a>>> {
    exemption(player)
        .is_none()
        .then(|| Comparison::new(player.reel, &player.platform, applied_class(player.reel)))
        .transpose()
}

/// For `--check`, under which hashes count on any driver.
pub fn exact_comparison<'a>(player: &Player<'a>) -> Result<Comparison<'a>> {
    Ok(Comparison::new(player.reel, &player.platform, applied_class(player.reel))?.exactly())
}

/// Fails unless the range, which has just been played and shown to `comparison`, replays as it was recorded. A range with
/// no recorded picture of its own is judged by the next one, or at the trace's end by the last.
pub fn conclude(player: &mut Player, comparison: Option<Comparison>) -> Result<Compared> {
    let refused = player.refused_program().filter(|_| player.compares_with_recording).cloned();
    let Some(mut comparison) = comparison else {
        refused.map_or(Ok(()), |refused| Err(refused.into_error()))?;
        return Ok(Compared::not(exemption(player).unwrap_or_default()));
    };
    if refused.is_none() && !comparison.has_seen_a_picture() && comparison.uses_thumbnails() {
        let nearest = player.reel.index.thumbnail_near(player.range);
        if let Some(frame) = nearest.filter(|&frame| !player.range.contains(frame)) {
            comparison.take(&player.show_other(frame)?, false)?;
        }
    }
    Ok(match comparison.verdict(refused)? {
        Counts { checksums: 0, thumbnails: 0, read_backs: 0 } => Compared::not(comparison.obstacle()),
        Counts { checksums, thumbnails, read_backs } => Compared { checksums, thumbnails, read_backs, why_not: None },
    })
}

impl Baseline {
    pub fn play(player: &mut Player) -> Result<Baseline> {
        Baseline::of(player, None)
    }

    /// For a range that ends with the trace. What the program read back after its last frame counts as one more.
    pub fn play_with_tail(player: &mut Player) -> Result<Baseline> {
        Baseline::of(player, replayer::tail(player.reel)?)
    }

    fn of(player: &mut Player, tail: Option<Calls>) -> Result<Baseline> {
        let (mut baseline, mut strict) = Baseline::held_to(player, tail.clone(), comparison(player)?)?;
        if strict.as_ref().is_some_and(Comparison::only_hashes_differ) && baseline.look_for_noise(player)? {
            let lenient = comparison(player)?.map(Comparison::without_hashes);
            (_, strict) = Baseline::held_to(player, tail, lenient)?;
        }
        Ok(Baseline { compared: conclude(player, strict)?, ..baseline })
    }

    fn held_to<'a>(
        player: &mut Player,
        tail: Option<Calls>,
        mut comparison: Option<Comparison<'a>>,
    ) -> Result<(Baseline, Option<Comparison<'a>>)> {
        let (mut samples, mut hashes) = (Samples::new(player.range), Vec::new());
        let watch = if player.platform.draws() { Watch::ALL } else { Watch::default() };
        player.stream(
            "replaying as recorded",
            player.reel.frames(player.range).chain(tail.map(Ok)),
            watch,
            |played| {
                samples.offer(&played);
                hashes.push(FrameHashes::of(&played));
                comparison.iter_mut().try_for_each(|comparison| comparison.take(&played, played.picture.is_none()))
            },
        )?;
        Ok((Baseline { samples, hashes, ..Baseline::default() }, comparison))
    }

    pub fn is_noisy(&self) -> bool {
        self.is_noisy == Some(true)
    }

    /// Whether `played` shows what the frame at this place does, but for the program's own noise.
    pub(crate) fn shows_the_same(&self, place: usize, played: &PlayedFrame) -> Result<bool> {
        let (seen, expected) = (FrameHashes::of(played), &self.hashes[place]);
        match self
            .reference
            .as_ref()
            .filter(|reference| self.is_noisy() && place < reference.len())
            .zip(played.picture.as_ref())
        {
            Some((reference, picture)) if seen.read_backs == expected.read_backs => {
                reference.differs_only_faintly(place, picture)
            }
            _ => Ok(seen == *expected),
        }
    }

    /// Replays the frames as recorded, to see whether they differ faintly from run to run, as those of a shader with a
    /// race or a clock do. Returns whether that is news.
    pub(crate) fn look_for_noise(&mut self, player: &mut Player) -> Result<bool> {
        if self.is_noisy.is_some() || !player.platform.draws() {
            return Ok(false);
        }
        let (reference, range) = (self.reference(player)?, player.range);
        let (mut differs, mut is_faint, mut plays) = (false, true, 0);
        while !differs && plays < NOISE_PLAYS {
            player.stream("looking for noise in the pictures", player.reel.frames(range), Watch::ALL, |played| {
                let (place, Some(picture)) = ((played.number - range.first) as usize, &played.picture) else {
                    return Ok(());
                };
                differs |= Some(picture.hash()) != self.hashes[place].picture;
                is_faint &= reference.differs_only_faintly(place, picture)?;
                Ok(())
            })?;
            plays += 1;
        }
        Ok(*self.is_noisy.insert(differs && is_faint))
    }

    pub(crate) fn reference(&mut self, player: &mut Player) -> Result<Rc<Reference>> {
        if let Some(reference) = &self.reference {
            return Ok(reference.clone());
        }
        let mut reference = Reference::new()?;
        player.stream("keeping the pictures", player.reel.frames(player.range), Watch::ALL, |played| {
            reference.push(played.picture.as_ref())
        })?;
        Ok(self.reference.insert(Rc::new(reference)).clone())
    }
}

/// `3 pictures and 2 read-backs`, or `None` if the frames show nothing.
pub fn count(hashes: &[FrameHashes]) -> Option<String> {
    let pictures = hashes.iter().filter(|frame| frame.picture.is_some()).count();
    let read_backs: usize = hashes.iter().map(|frame| frame.read_backs.len()).sum();
    analyzer::text::counts(&[(pictures as u64, "picture"), (read_backs as u64, "read-back")])
}
