//! Chooses the stretches of frames that stand for the play, and cuts each out of the recording, since an excerpt starts
//! quickly.

use super::budget::{Budget, Prices};
use super::imported;
use crate::excerpt::{self, Check, Excerpt, Filter, LEAD};
use analyzer::results::Compared;
use analyzer::text::plural;
use anyhow::{Context, Result};
use glapi::f;
use output::Draft;
use reel::{FrameRange, Index, Reel};
use replayer::Player;
use std::collections::BTreeSet;

/// What most frames need before them to be looped. Heavy ones get no more at first, since each start draws them all.
const SHORT_LEAD: u64 = 2;
/// With fewer, passes cannot tell what repeats.
const FEWEST_FRAMES: u64 = 2;
const MOST_FRAMES: u64 = 24;
/// About how often each frame is played in all. Many short rounds see through a machine's noise; few long ones do not.
const PLAYS: f64 = 900.0;
/// How often it is played to time the baseline alone, and to try every change as well.
const FEWEST_PLAYS: f64 = 24.0;
const PLAYS_FOR_ALL: f64 = 200.0;
/// How often it is rewritten, then.
const REWRITES_FOR_ALL: f64 = 60.0;

/// A part of the play, and the frames in it that are to be measured.
pub struct Part {
    frames: Vec<u64>,
    pub range: FrameRange,
    /// Its share of the play's frames.
    pub weight: f64,
}

pub struct Plan<'a> {
    reel: &'a Reel,
    pub parts: Vec<Part>,
    pub reason: String,
    /// Stutters, and frames that could not be looped.
    avoided: BTreeSet<u64>,
}

pub struct Cut {
    pub excerpt: Reel,
    /// In the excerpt.
    pub range: FrameRange,
    /// The recording's number for the excerpt's first frame.
    pub offset: u64,
    /// Whether every picture of the excerpt was compared, with the recording or with a replay of the whole trace.
    pub is_checked: bool,
    /// How far that replay was compared with the recording, if there was one.
    pub compared: Option<Compared>,
}

/// Uploads that come every `period` frames have to be seen twice, and to weigh what they weigh in the game.
fn affordable(seconds: f64, frame_seconds: f64, period: Option<u64>) -> u64 {
    let frames = ((seconds / PLAYS / frame_seconds) as u64).clamp(FEWEST_FRAMES, MOST_FRAMES);
    let period = period.filter(|period| 2 * period <= MOST_FRAMES.min(6 * frames));
    period.map_or(frames, |period| (period * (frames / period).max(2)).max(FEWEST_FRAMES))
}

/// Typical frames. An excerpt has to reach a picture of the recording's, so those around one are best.
fn near_a_thumbnail(index: &Index, frames: &[u64], length: u64, avoided: &BTreeSet<u64>) -> Option<FrameRange> {
    let anywhere = index.typical(frames, length as usize, avoided)?;
    if index.count(f::reelChecksum) > 0 {
        return Some(anywhere);
    }
    let is_near =
        |frame: &u64| index.thumbnails.range(frame.saturating_sub(LEAD + length - 1)..=*frame).next().is_some();
    let far = frames.iter().copied().filter(|frame| !is_near(frame));
    let avoided = BTreeSet::from_iter(far.chain(avoided.iter().copied()));
    let near = index.typical(frames, length as usize, &avoided)?;
    let is_as_good = index.oddness(near, frames) <= index.oddness(anywhere, frames);
    Some(if is_as_good && avoided.range(near.iter()).next().is_none() { near } else { anywhere })
}

impl<'a> Plan<'a> {
    /// A few frames that are `given` are measured as they are. Many are taken for the play.
    pub fn new(reel: &'a Reel, given: Option<FrameRange>, budget: &Budget) -> Result<Plan<'a>> {
        let (index, prices) = (&reel.index, Prices(&reel.index));
        let play = given.map_or_else(|| index.frames_of_play(), |range| range.iter().collect());
        let cost = |frame: u64| prices.play(frame) + prices.rewrite(frame) / 10.0;
        let fits = |range: &FrameRange| {
            range.count() <= MOST_FRAMES || PLAYS * range.iter().map(cost).sum::<f64>() < budget.left()
        };
        if let Some(range) = given.filter(fits) {
            let (parts, reason) = (vec![Part { frames: play, range, weight: 1.0 }], "as --frames asked".to_owned());
            return Ok(Plan { reel, parts, reason, avoided: BTreeSet::new() });
        }
        let avoided = BTreeSet::from_iter(index.stutters(&play).into_iter().map(|(frame, _)| frame));
        let all = index.parts(&play, FEWEST_FRAMES as usize);
        let part = |frames: &&[u64]| {
            let length = affordable(
                budget.left() / all.len() as f64,
                cost(*frames.get(frames.len() / 2)?),
                index.upload_period(frames),
            );
            let range = near_a_thumbnail(index, frames, length, &avoided)?;
            Some(Part { frames: frames.to_vec(), range, weight: frames.len() as f64 / play.len() as f64 })
        };
        let parts = all.iter().map(part).collect::<Option<Vec<_>>>().context("it has no frames")?;
        let subject = if given.is_some() { "that --frames asked for" } else { "of play" };
        let reason = format!(
            "in work and in time, each stretch is typical of its part of the {} {subject}",
            plural(play.len() as u64, "frame")
        );
        Ok(Plan { reel, parts, reason, avoided })
    }

    /// About how many seconds it takes to time the baseline alone, and to try every change too.
    pub fn needs(&self) -> [f64; 2] {
        let prices = Prices(&self.reel.index);
        let seconds = |plays: f64, rewrites: f64| {
            let of_part = |part: &Part| {
                let frames =
                    part.range.iter().map(|frame| plays * prices.play(frame) + rewrites * prices.rewrite(frame));
                frames.sum::<f64>() + 3.0 * prices.reach(part.range.last)
            };
            self.parts.iter().map(of_part).sum()
        };
        [seconds(FEWEST_PLAYS, 3.0), seconds(PLAYS_FOR_ALL, REWRITES_FOR_ALL)]
    }

    /// Chooses other frames of a part. `false` if it has none to spare, as when all of them were given.
    pub fn move_on(&mut self, place: usize) -> bool {
        let part = &mut self.parts[place];
        self.avoided.extend(part.range.iter());
        let other = self.reel.index.typical(&part.frames, part.range.count() as usize, &self.avoided);
        let other = other.filter(|other| self.avoided.range(other.iter()).next().is_none());
        other.map(|other| part.range = other).is_some()
    }

    /// `is_retry` says that other frames of the part could not be looped.
    pub fn cut(
        &self,
        place: usize,
        is_retry: bool,
        budget: &Budget,
        player: impl Fn(FrameRange) -> Player<'a>,
    ) -> Result<Cut> {
        let (reel, index, range) = (self.reel, &self.reel.index, self.parts[place].range);
        let lead = if is_retry || 2.0 * self.needs()[1] < budget.seconds() { LEAD } else { SHORT_LEAD };
        let window = FrameRange { first: range.first.saturating_sub(lead), ..range };
        let to_replay =
            (0..=window.last).map(|frame| Prices(index).play(frame)).sum::<f64>() + Prices(index).reach(window.last);
        let may_replay = to_replay < budget.left() / 40.0;
        let kept = if may_replay { window } else { excerpt::with_a_picture(index, window) };
        let filter = reel.header.is_imported().then_some(imported::without_apitraces_calls as Filter);
        let Excerpt { draft, check, .. } = excerpt::cut(&mut player(kept), filter, Draft::temporary, may_replay)?;
        let mut excerpt = Reel::open(&draft.path())?;
        // Errors about the excerpt end up in the report, which names no folders.
        excerpt.path = analyzer::names::file(&reel.path).into();
        let is_checked = !matches!(check, Check::Samples);
        let compared = if let Check::Replay(whole) = check { Some(whole.compared) } else { None };
        let range = FrameRange { first: range.first - kept.first, last: range.last - kept.first };
        Ok(Cut { excerpt, range, offset: kept.first, is_checked, compared })
    }
}
