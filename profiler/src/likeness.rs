//! Compares a few of a variant's pictures with the recording's, where a transform may change them.

use analyzer::picture::Picture;
use analyzer::results::Likeness;
use anyhow::Result;
use reel::{Calls, FrameRange};
use replayer::{PlayedFrame, Player, Schedules, Watch};
use std::borrow::Borrow;
use std::collections::BTreeMap;

const FRAMES: u64 = 8;

/// The pictures of some frames spread evenly over a range.
#[derive(Default)]
pub struct Samples(BTreeMap<u64, Option<Picture>>);

/// A replay's picture as the analyzer takes it.
pub fn in_rgb(picture: &replayer::Picture) -> Picture {
    Picture { width: picture.width, height: picture.height, rgb: picture.rgb() }
}

impl Samples {
    pub fn new(range: FrameRange) -> Samples {
        Samples((0..FRAMES).map(|no| (range.first + no * (range.count() - 1) / (FRAMES - 1), None)).collect())
    }

    /// The width and height of the last picture.
    pub fn size(&self) -> Option<(u32, u32)> {
        self.0.values().flatten().last().map(|picture| (picture.width, picture.height))
    }

    pub fn offer(&mut self, played: &PlayedFrame) {
        if let (Some(sample), Some(picture)) = (self.0.get_mut(&played.number), &played.picture) {
            *sample = Some(in_rgb(picture));
        }
    }

    /// Plays `frames`, which were made for `schedules`, in place of the range.
    pub fn of_variant(
        player: &mut Player,
        schedules: &Schedules,
        frames: impl Iterator<Item = Result<impl Borrow<Calls>>>,
    ) -> Result<Samples> {
        let (mut samples, watch) = (Samples::new(player.range), Watch { pictures: true, ..Watch::default() });
        player.stream_under(schedules, "measuring the difference", frames, watch, |played| {
            samples.offer(&played);
            Ok(())
        })?;
        Ok(samples)
    }

    /// `None` if nothing is shown.
    pub fn compare(&self, theirs: &Samples) -> Result<Option<Likeness>> {
        let pairs = self.0.iter().zip(theirs.0.values());
        analyzer::likeness::compare(pairs.filter_map(|((&frame, a), b)| Some((frame, a.as_ref()?, b.as_ref()?))))
    }
}
