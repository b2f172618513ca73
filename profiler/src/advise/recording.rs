//! What the recording itself tells: which frames to measure, its stutters, and the game's own time.

use super::budget::Budget;
use super::imported;
use crate::excerpt::{self, Check, Excerpt, Filter};
use analyzer::advice::Stutter;
use analyzer::results::Compared;
use analyzer::stats::median;
use analyzer::text::plural;
use anyhow::{Context, Result};
use glapi::f;
use indicatif::DecimalBytes;
use output::Draft;
use reel::{FrameRange, Reel};
use replayer::Player;

/// The frames before those that are measured, of which looping may draw four.
const LEAD: u64 = 5;
/// With fewer, passes cannot tell what repeats.
const FEWEST_FRAMES: u64 = 3;
const MOST_FRAMES: u64 = 24;
/// About how often each frame is played in all. Many short rounds see through a machine's noise; few long ones do not.
const PLAYS: f64 = 1800.0;
const STUTTERS: usize = 5;
/// How far from the measured frames the game's own time is looked for.
const NEIGHBOURS: u64 = 30;

pub struct Choice {
    pub excerpt: Reel,
    /// In the excerpt.
    pub range: FrameRange,
    /// The recording's number for the excerpt's first frame.
    pub offset: u64,
    pub reason: String,
    /// Whether every picture of the excerpt was compared, with the recording or with a replay of the whole trace.
    pub is_checked: bool,
    /// How far that replay was compared with the recording, if there was one.
    pub compared: Option<Compared>,
}

impl Choice {
    /// Those of `frames` that are left for another choice. `None` if they are too few.
    pub fn spares(&self, frames: &[u64]) -> Option<Vec<u64>> {
        let taken = FrameRange { first: self.offset, ..self.as_recorded() };
        let rest = Vec::from_iter(frames.iter().copied().filter(|&frame| !taken.contains(frame)));
        rest.chunk_by(|a, b| a + 1 == *b).any(|run| run.len() as u64 >= LEAD + FEWEST_FRAMES).then_some(rest)
    }

    pub fn as_recorded(&self) -> FrameRange {
        FrameRange { first: self.offset + self.range.first, last: self.offset + self.range.last }
    }
}

/// Uploads that come every `period` frames have to be seen twice, and to weigh what they weigh in the game.
fn affordable(budget: &Budget, frame_ms: Option<f64>, period: Option<u64>) -> u64 {
    let frames = ((1e3 * budget.left() / PLAYS / frame_ms.unwrap_or(0.0)) as u64).clamp(FEWEST_FRAMES, MOST_FRAMES);
    let period = period.filter(|period| 2 * period <= MOST_FRAMES.min(4 * frames));
    period.map_or(frames, |period| (period * (frames / period).max(2)).max(FEWEST_FRAMES))
}

/// Chooses frames among `open` unless they are `given`, and makes an excerpt of them, since that starts quickly.
pub fn choose<'a>(
    reel: &'a Reel,
    play: &[u64],
    open: &[u64],
    given: Option<FrameRange>,
    budget: &Budget,
    player: impl Fn(FrameRange) -> Player<'a>,
) -> Result<Choice> {
    let index = &reel.index;
    let period = index.upload_period(play);
    let (window, lead) = match given {
        Some(range) => (FrameRange { first: range.first.saturating_sub(LEAD), ..range }, range.first.min(LEAD)),
        None => {
            // A replay is often quicker than the game was.
            let hoped = median(&Vec::from_iter(play.iter().map(|&frame| index.recorded_ms(frame) / 3.0)));
            let window =
                index.typical(open, (LEAD + affordable(budget, hoped, period)) as usize).context("it has no frames")?;
            (window, LEAD.min(window.count().saturating_sub(FEWEST_FRAMES)))
        }
    };
    let may_replay = (index.nanoseconds[window.last as usize] as f64) < 1e9 * budget.left() / 4.0;
    // Without a replay of the whole trace, the excerpt has to reach a picture of the recording's to be held against.
    let thumbnail = index.thumbnail_near(window).filter(|_| !may_replay && index.count(f::reelChecksum) == 0);
    let kept =
        thumbnail.map_or(window, |frame| FrameRange { first: window.first.min(frame), last: window.last.max(frame) });
    let filter = reel.header.is_imported().then_some(imported::without_apitraces_calls as Filter);
    let Excerpt { draft, check, ms, .. } = excerpt::cut(&mut player(kept), filter, Draft::temporary, may_replay)?;
    let lead = lead + window.first - kept.first;
    let mut range = FrameRange { first: lead, last: window.last - kept.first };
    let reason = if given.is_some() {
        "as --frames asked".to_owned()
    } else {
        range.last = range.last.min(lead + affordable(budget, median(&ms[lead as usize..]), period) - 1);
        format!("in work and in time they are typical of the {} of play", plural(play.len() as u64, "frame"))
    };
    let mut excerpt = Reel::open(&draft.path())?;
    // Errors about the excerpt end up in the report, which names no folders.
    excerpt.path = analyzer::names::file(&reel.path).into();
    let is_checked = !matches!(check, Check::Samples);
    let compared = if let Check::Replay(whole) = check { Some(whole.compared) } else { None };
    Ok(Choice { excerpt, range, offset: kept.first, reason, is_checked, compared })
}

/// The milliseconds that the program spent outside GL in a frame. An import has only the replayer's.
pub fn own_ms(reel: &Reel, play: &[u64], range: FrameRange) -> Option<f64> {
    let near = reel.index.own_nanoseconds.range(range.first.saturating_sub(NEIGHBOURS)..=range.last + NEIGHBOURS);
    let alike = near.filter(|(frame, _)| range.contains(**frame) || play.binary_search(frame).is_ok());
    median(&Vec::from_iter(alike.map(|(_, &nanoseconds)| nanoseconds as f64 / 1e6)))
        .filter(|_| !reel.header.is_imported())
}

/// A warning if the game kept to a display's rate.
pub fn capped(reel: &Reel, play: &[u64]) -> Option<String> {
    let ms = Vec::from_iter(play.iter().map(|&frame| reel.index.recorded_ms(frame)));
    analyzer::doubts::locked_rate(&ms).map(|rate| {
        format!(
            "vsync or a limiter held the game to {rate} fps; under that cap a speedup saves power and not time, and a \
             limiter's sleep counts as the game's own time"
        )
    })
}

/// What a frame does that the one before it does not.
fn cause(reel: &Reel, frame: u64, usual_ms: f64) -> Result<String> {
    let (index, at) = (&reel.index, frame as usize);
    let calls = reel.frames_from(frame).next().context("the trace ends early")??;
    let count = |func| calls.iter().filter(|call| call.func.canonical == func).count() as u64;
    let mut causes = Vec::new();
    for (func, verb, thing) in [
        (f::glCompileShader, "compiles", "shader"),
        (f::glLinkProgram, "links", "program"),
        (f::glTexImage2D, "makes", "texture image"),
        (f::glNewList, "builds", "display list"),
        (f::glReadPixels, "reads back", "picture"),
    ] {
        causes.extend((count(func) > 0).then(|| format!("{verb} {}", plural(count(func), thing))));
    }
    let before = at.saturating_sub(1);
    let (data, draws) = ([at, before].map(|at| index.data_bytes[at]), [at, before].map(|at| index.draws[at]));
    causes.extend(
        (data[0] / 2 > data[1].max(50_000))
            .then(|| format!("brings {} of data, after {}", DecimalBytes(data[0]), DecimalBytes(data[1]))),
    );
    causes.extend((draws[0] / 2 > draws[1]).then(|| format!("has {} draws, after {}", draws[0], draws[1])));
    let own = index.own_nanoseconds.get(&frame).map(|&nanoseconds| nanoseconds as f64 / 1e6);
    causes.extend(own.filter(|&own| own > usual_ms).map(|own| format!("spends {own:.0} ms outside GL")));
    let unexplained = "nothing unusual in GL, so look to the game, the system, or a state's first use in the driver";
    Ok(if causes.is_empty() { unexplained.to_owned() } else { causes.join("; ") })
}

pub fn stutters(reel: &Reel, play: &[u64]) -> Result<Vec<Stutter>> {
    let stutter = |(frame, usual_ms)| {
        Ok(Stutter { frame, ms: reel.index.recorded_ms(frame), usual_ms, cause: cause(reel, frame, usual_ms)? })
    };
    reel.index.stutters(play).into_iter().take(STUTTERS).map(stutter).collect()
}
