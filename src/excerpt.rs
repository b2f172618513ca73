//! Cuts frames out of a trace, with only the earlier calls that their pictures need.

use crate::terminal;
use anyhow::{Result, ensure};
use glapi::f;
use output::Draft;
use reel::{Calls, FrameRange, Reel, Writer};
use replayer::{Evidence, Platform, Player, Watch};
use std::collections::BTreeSet;
use std::fs::File;
use std::rc::Rc;

/// The first excerpt has no earlier drawing, and the second what drew into the textures in use. Most traces need no more.
const QUICK_TRIES: u32 = 2;

pub struct Excerpt {
    pub draft: Draft,
    /// Whether its pictures were compared with the whole trace's.
    pub is_checked: bool,
    /// How long each frame took when it was first replayed.
    pub ms: Vec<f64>,
}

/// What an excerpt shows.
#[derive(Default)]
struct Showing {
    evidence: Vec<Evidence>,
    ms: Vec<f64>,
    /// The frames that have a checksum and match it, and whose read-backs are the recorded ones.
    as_recorded: u64,
}

fn write(file: &File, reel: &Reel, range: FrameRange, setup: impl Iterator<Item = Result<Calls>>) -> Result<()> {
    let mut header = reel.header.clone();
    header.history.push(format!("trim --frames {range}"));
    let mut writer = Writer::new(file, &header)?;
    let start = range.first.checked_sub(1).map_or(0, |before| reel.index.nanoseconds[before as usize]);
    for calls in setup.chain(reel.frames(range)) {
        let calls = calls?;
        let mut rebased: Calls = calls.iter().filter(|call| call.func != f::reelSwap).collect();
        for swap in calls.iter().filter(|call| call.func == f::reelSwap) {
            rebased.push_words(f::reelSwap, &[swap.words[0], swap.words[1].saturating_sub(start)]);
        }
        writer.calls(&rebased)?;
    }
    writer.finish(None).map(drop)
}

/// The frames before the range with nothing left out but their ends.
fn everything_before(reel: &Reel, range: FrameRange) -> impl Iterator<Item = Result<Calls>> {
    let is_end = |call: &reel::Call| {
        matches!(call.func, f::reelSwap | f::reelChecksum | f::reelReadBack | f::reelMark | f::reelOwnTime)
    };
    reel.frames_from(0)
        .take(range.first as usize)
        .map(move |calls| Ok(calls?.iter().filter(|call| !is_end(call)).collect()))
}

/// `None` if it does not replay.
fn show(draft: &Draft, platform: &Rc<Platform>) -> Result<Option<Showing>> {
    let reel = Reel::open(&draft.path())?;
    let (all, mut showing) = (reel.select(None)?, Showing::default());
    let mut player = Player::new(&reel, all, platform.clone(), Rc::new(terminal::progress));
    let played = player.stream("checking the pictures", reel.frames(all), Watch::ALL, |shown| {
        let has_picture = shown.picture.as_ref().is_some_and(|picture| Some(picture.hash()) == shown.checksum);
        showing.as_recorded += u64::from(has_picture && shown.read_backs.iter().all(|(theirs, ours)| theirs == ours));
        showing.evidence.push(Evidence::of(&shown));
        showing.ms.push(shown.ms);
        Ok(())
    });
    Ok(played.ok().map(|()| showing))
}

/// Each try fills a `new_draft`. Its pictures are held to the recording's checksums, or else to a replay of the whole
/// trace. Without `may_replay`, an excerpt that only that replay could vouch for is written unchecked.
pub fn cut(
    reel: &Reel,
    range: FrameRange,
    new_draft: impl Fn() -> Result<Draft>,
    platform: &Rc<Platform>,
    may_replay: bool,
) -> Result<Excerpt> {
    let mut whole = Player::new(reel, range, platform.clone(), Rc::new(terminal::progress));
    let (mut drawn, mut lead_in, mut tries, mut expected) = (BTreeSet::new(), 1, 0, None);
    let mut keeps_all = false;
    loop {
        tries += 1;
        let draft = new_draft()?;
        let mut sources = BTreeSet::new();
        if keeps_all {
            draft.fill(|file| write(file, reel, range, everything_before(reel, range)))?;
        } else {
            let progress = |done| terminal::progress("finding what the frames use", done, range.last + 1);
            let setup = optimizer::trim::setup(reel, range, &drawn, progress)?;
            draft.fill(|file| write(file, reel, range, [Ok(setup.calls)].into_iter()))?;
            sources = setup.sources;
        }
        if let Some(Showing { evidence, ms, as_recorded }) = show(&draft, platform)? {
            let mut is_checked = as_recorded == range.count();
            let waits = tries < QUICK_TRIES && (reel.index.count(f::reelChecksum) > 0 || !may_replay);
            if !is_checked && !waits && may_replay {
                if expected.is_none() {
                    expected = Some(whole.evidence("replaying as recorded", reel.frames(range))?);
                }
                is_checked = expected.as_ref() == Some(&evidence);
            }
            if is_checked || !waits && !may_replay {
                keeps_all.then(|| terminal::warn("the pictures came out right only with every earlier call kept"));
                return Ok(Excerpt { draft, is_checked, ms });
            }
        }
        if keeps_all {
            // A fault in the trace itself is the better message.
            whole.evidence("replaying as recorded", reel.frames(range))?;
        }
        ensure!(!keeps_all, "frames {range} differ from one replay to the next, so a trimmed trace cannot be checked");
        keeps_all = drawn.len() as u64 == range.first && tries >= QUICK_TRIES;
        drawn.extend(sources.into_iter().chain(range.first.saturating_sub(lead_in)..range.first));
        lead_in *= 4;
    }
}
