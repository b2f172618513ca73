//! Cuts frames out of a trace, with only the earlier calls that their pictures need.

use crate::baseline::{self, Baseline};
use crate::options::ReplayOptions;
use anyhow::{Result, ensure};
use glapi::f;
use output::Draft;
use reel::event::is_about_its_frame;
use reel::{Calls, FrameRange, Index, Reel, Thumbnail, Writer};
use replayer::{FrameHashes, Platform, Player, Watch};
use std::collections::BTreeSet;
use std::fs::File;
use std::rc::Rc;

/// The first excerpt has no earlier drawing, and the second what drew into the textures in use. Most traces need no more.
const QUICK_TRIES: u32 = 2;

/// The frames before those in question that an excerpt has, of which looping may draw four.
pub const LEAD: u64 = 5;
/// Frames that the recording reached within so many nanoseconds are replayed up to, and not cut out.
const NEAR_THE_START: u64 = 3_000_000_000;

/// What an excerpt was found to agree with.
pub enum Check {
    /// The checksum of every frame, and the hash of every read-back.
    Recording,
    /// A replay of the whole trace.
    Replay(Box<Baseline>),
    /// Whatever thumbnails and checksums its frames have, which may be none.
    Samples,
}

pub struct Excerpt {
    pub draft: Draft,
    pub check: Check,
    /// Whether no earlier call could be left out.
    pub keeps_all: bool,
    /// What each frame showed.
    pub hashes: Vec<FrameHashes>,
}

/// What an excerpt shows.
#[derive(Default)]
struct Showing {
    hashes: Vec<FrameHashes>,
    /// Whether something differs from the recording.
    differs: bool,
    /// Whether the recording vouches for every picture and every read-back.
    is_as_recorded: bool,
    /// Whether something differs from a replay of the whole trace, if there was one.
    is_unexpected: bool,
}

/// Changes a frame on its way into the excerpt.
pub type Filter = fn(&Calls) -> Calls;

fn write(
    file: &File,
    whole: &Player,
    filter: Option<Filter>,
    setup: impl Iterator<Item = Result<Calls>>,
) -> Result<()> {
    let (reel, range) = (whole.reel, whole.range);
    let mut header = reel.header.clone();
    header.history.push(format!("trim --frames {range}"));
    header.first_frame = header.first_frame.saturating_add(range.first);
    let mut writer = Writer::new(file, &header)?;
    let start = range.first.checked_sub(1).map_or(0, |before| reel.index.nanoseconds[before as usize]);
    let frames =
        reel.frames(range).map(|calls| calls.map(|calls| filter.map(|filter| filter(&calls)).unwrap_or(calls)));
    for calls in setup.chain(frames) {
        let calls = calls?;
        let mut rebased: Calls = calls.iter().filter(|call| call.func != f::reelSwap).collect();
        for swap in calls.iter().filter(|call| call.func == f::reelSwap) {
            rebased.push_words(f::reelSwap, &[swap.words[0], swap.words[1].saturating_sub(start)]);
        }
        writer.calls(&rebased)?;
    }
    for frame in range.iter() {
        if let Some(thumbnail) = reel.thumbnail(frame)? {
            writer.thumbnail(&Thumbnail { frame: frame - range.first, ..thumbnail })?;
        }
    }
    writer.finish(None).map(drop)
}

/// The frames before the range as one stretch of loading, with nothing left out but their ends.
fn everything_before(reel: &Reel, range: FrameRange) -> impl Iterator<Item = Result<Calls>> {
    let loading = |starts: bool| {
        let mut calls = Calls::default();
        calls.push_words(f::reelLoading, &[starts]);
        [Ok(calls)]
    };
    let frames = reel.frames_from(0).take(range.first as usize);
    let frames = frames.map(move |calls| Ok(calls?.iter().filter(|call| !is_about_its_frame(call.func)).collect()));
    loading(true).into_iter().chain(frames).chain(loading(false))
}

/// `None` if it does not replay.
fn show(draft: &Draft, whole: &Player, expected: Option<&Baseline>) -> Result<Option<Showing>> {
    let reel = Reel::open(&draft.path())?;
    let (all, mut showing) = (reel.select(None)?, Showing::default());
    let mut player = Player::new(&reel, all, whole.platform.clone(), whole.progress.clone());
    player.compares_with_recording = whole.compares_with_recording;
    let mut comparison = baseline::comparison(&player)?;
    let played = player.stream("checking the pictures", reel.frames(all), Watch::ALL, |played| {
        if let Some(expected) = expected {
            showing.is_unexpected |= !expected.shows_the_same(showing.hashes.len(), &played)?;
        }
        showing.hashes.push(FrameHashes::of(&played));
        comparison.iter_mut().try_for_each(|comparison| comparison.take(&played, played.picture.is_none()))
    });
    if let Some(comparison) = comparison {
        let read_backs: usize = showing.hashes.iter().map(|frame| frame.read_backs.len()).sum();
        showing.differs = !comparison.differing.is_empty() || player.refused_program().is_some();
        showing.is_as_recorded = !showing.differs
            && comparison.agreed.checksums == all.count()
            && comparison.agreed.read_backs == read_backs as u64;
    }
    Ok(played.ok().map(|()| showing))
}

/// Whether the excerpt shows what the whole trace does. Only one that differs from itself can blame noise.
fn agrees(draft: &Draft, showing: Option<&Showing>, whole: &mut Player, expected: &mut Baseline) -> Result<bool> {
    let Some(showing) = showing else { return Ok(false) };
    if showing.hashes == expected.hashes {
        return Ok(true);
    }
    if !expected.is_noisy() && show(draft, whole, None)?.is_some_and(|again| again.hashes != showing.hashes) {
        expected.look_for_noise(whole)?;
    }
    Ok(expected.is_noisy() && show(draft, whole, Some(expected))?.is_some_and(|again| !again.is_unexpected))
}

/// Cuts the range of the `whole` trace's player, with each try in a `new_draft`. The excerpt has to agree with the
/// recording's hashes of every frame, or else with a replay of the whole trace, which is itself held to the recording.
/// Without `may_replay`, agreeing with what the recording has of these frames is enough.
pub fn cut(
    whole: &mut Player,
    filter: Option<Filter>,
    new_draft: impl Fn() -> Result<Draft>,
    may_replay: bool,
) -> Result<Excerpt> {
    let (reel, range) = (whole.reel, whole.range);
    let (mut drawn, mut lead_in, mut tries) = (BTreeSet::new(), 1, 0);
    let (mut keeps_all, mut baseline) = (false, None::<Baseline>);
    loop {
        tries += 1;
        let (draft, mut sources) = (new_draft()?, BTreeSet::new());
        if keeps_all {
            draft.fill(|file| write(file, whole, filter, everything_before(reel, range)))?;
        } else {
            let progress = |done| (whole.progress)("finding what the frames use", done, range.last + 1);
            let setup = trim::setup(reel, range, &drawn, progress)?;
            draft.fill(|file| write(file, whole, filter, [Ok(setup.calls)].into_iter()))?;
            sources = setup.sources;
        }
        // Thumbnails vouch for too little to take an excerpt that has no earlier drawing.
        let is_futile = tries < QUICK_TRIES && !may_replay && reel.index.count(f::reelChecksum) == 0;
        let showing = if is_futile { None } else { show(&draft, whole, None)? };
        let check = match &showing {
            Some(showing) if showing.is_as_recorded => Some(Check::Recording),
            // A second try is quicker than a replay of the whole trace, and may make that unnecessary.
            _ if tries < QUICK_TRIES && (reel.index.count(f::reelChecksum) > 0 || !may_replay) => None,
            Some(showing) if !may_replay && !showing.differs && baseline.is_none() => Some(Check::Samples),
            _ => {
                let mut expected = baseline.take().map_or_else(|| Baseline::play(whole), Ok)?;
                // Frames that show nothing cannot tell what they need.
                let can_tell = keeps_all || baseline::count(&expected.hashes).is_some();
                if can_tell && agrees(&draft, showing.as_ref(), whole, &mut expected)? {
                    Some(Check::Replay(expected.into()))
                } else {
                    baseline = Some(expected);
                    None
                }
            }
        };
        if let Some((check, Showing { hashes, .. })) = check.zip(showing) {
            return Ok(Excerpt { draft, check, keeps_all, hashes });
        }
        ensure!(!keeps_all, "frames {range} differ from one replay to the next, so a trimmed trace cannot be checked");
        let shows_nothing = baseline.as_ref().is_some_and(|baseline| baseline::count(&baseline.hashes).is_none());
        keeps_all = shows_nothing || drawn.len() as u64 == range.first && tries >= QUICK_TRIES;
        drawn.extend(sources.into_iter().chain(range.first.saturating_sub(lead_in)..range.first));
        lead_in *= 4;
    }
}

/// Without a replay of the whole trace, an excerpt has to reach a picture of the recording's to be held against.
pub fn with_a_picture(index: &Index, range: FrameRange) -> FrameRange {
    let distance = |frame: &u64| frame.saturating_sub(range.last).max(range.first.saturating_sub(*frame));
    let nearest = index.thumbnails.range(..index.frames()).map(|(&frame, _)| frame).min_by_key(distance);
    let frame = nearest.filter(|_| index.count(f::reelChecksum) == 0).unwrap_or(range.first);
    FrameRange { first: range.first.min(frame), last: range.last.max(frame) }
}

/// Frames of a recording, in a trace that gets to them quickly.
pub struct Shortcut<'a> {
    recording: &'a Reel,
    /// `None` if the recording itself is quick.
    excerpt: Option<Reel>,
    /// The recording's number for the trace's first frame.
    pub offset: u64,
    range: FrameRange,
    /// Whether every picture is known to be the recording's.
    pub is_checked: bool,
}

impl<'a> Shortcut<'a> {
    /// `may_replay` is as for [`cut`].
    pub fn to(mut whole: Player<'a>, may_replay: bool) -> Result<Shortcut<'a>> {
        let (recording, range) = (whole.reel, whole.range);
        if range.first <= LEAD || recording.index.nanoseconds[range.first as usize] < NEAR_THE_START {
            return Ok(Shortcut { recording, excerpt: None, offset: 0, range, is_checked: true });
        }
        let window = FrameRange { first: range.first - LEAD, ..range };
        whole.range = if may_replay { window } else { with_a_picture(&recording.index, window) };
        let Excerpt { draft, check, .. } = cut(&mut whole, None, Draft::temporary, may_replay)?;
        let mut excerpt = Reel::open(&draft.path())?;
        excerpt.path.clone_from(&recording.path);
        let offset = whole.range.first;
        let range = FrameRange { first: range.first - offset, last: range.last - offset };
        Ok(Shortcut { recording, excerpt: Some(excerpt), offset, range, is_checked: !matches!(check, Check::Samples) })
    }

    /// An excerpt has been compared with the recording already.
    pub fn is_excerpt(&self) -> bool {
        self.excerpt.is_some()
    }

    pub fn player(&self, options: &ReplayOptions, platform: &Rc<Platform>) -> Player<'_> {
        options.player(self.excerpt.as_ref().unwrap_or(self.recording), self.range, platform)
    }
}
