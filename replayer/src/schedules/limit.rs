//! Holds frames to a rate. Deadlines are absolute, so errors do not add up, and a slow frame moves them all, so that
//! no burst follows it.

use crate::clock::{cpu_ms, ms};
use crate::execute::{Executor, FrameRequest, Session};
use crate::flight::{Ending, FENCE_NANOSECONDS};
use crate::played::PlayedFrame;
use crate::schedule::{Family, Play, Schedule};
use crate::watchdog::Track;
use anyhow::Result;
use driver::gl;
use glapi::gl;
use reel::{FrameRange, Reel};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use transform::{Chosen, Entry, Kind, OptionSpec, PictureClass};

const FPS: OptionSpec = OptionSpec::new(
    "fps",
    "60",
    Kind::Or("recorded", &Kind::Number(0.1..=100_000.0)),
    "recorded is the program's own pacing",
);
const WAIT: OptionSpec = OptionSpec::new(
    "wait",
    "after",
    Kind::OneOf(&["after", "before"]),
    "after presenting, or just before the frame so that it is ready on time and no earlier",
);
const IN_FLIGHT: OptionSpec = OptionSpec::new(
    "in-flight",
    "none",
    Kind::Or("none", &Kind::Whole(1..=16)),
    "how many frames the driver may have queued; with none, each is finished",
);
const TIMER: OptionSpec = OptionSpec::new(
    "timer",
    "hybrid",
    Kind::OneOf(&["hybrid", "poll", "sleep"]),
    "sleep and then spin; poll input without sleeping; or one plain sleep for the rest of the frame",
);

const ENTRY: Entry = Entry {
    name: "limit",
    about: "hold a frame rate",
    class: PictureClass::Exact,
    options: &[FPS, WAIT, IN_FLIGHT, TIMER],
    advice: &[],
};

pub const FAMILY: Family = Family { entries: &[ENTRY], new: |own, _| Ok(Arc::new(Settings::of(own[0]))) };

/// Sleeps end this late, as a rule, so the last of a wait is spun.
const SPIN: Duration = Duration::from_micros(250);
/// Input is polled this often while asleep.
const NAP: Duration = Duration::from_millis(2);
/// The next frame's work is taken to be the most that one of so many had, and a tenth more.
const REMEMBERED_FRAMES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Timer {
    Hybrid,
    Poll,
    Sleep,
}

#[derive(Clone, Copy)]
struct Settings {
    /// `None` for the recorded pacing.
    fps: Option<f64>,
    waits_before: bool,
    in_flight: Option<usize>,
    timer: Timer,
}

impl Settings {
    fn of(chosen: &Chosen) -> Settings {
        let timer = match chosen.word(&TIMER) {
            "poll" => Timer::Poll,
            "sleep" => Timer::Sleep,
            _ => Timer::Hybrid,
        };
        let waits_before = chosen.word(&WAIT) == "before";
        Settings { fps: chosen.number(&FPS), waits_before, in_flight: chosen.number(&IN_FLIGHT), timer }
    }
}

impl Schedule for Settings {
    fn start(&self, play: &mut Play, inner: Box<dyn Executor>) -> Result<Box<dyn Executor>> {
        Ok(Box::new(Limiter::new(inner, *self, play.reel, play.range)))
    }

    fn conflict(&self, other: &dyn Schedule) -> Option<String> {
        other
            .is_projected()
            .then(|| "limit keeps to the real clock, so it does not go with timing=projected".to_owned())
    }

    fn paces(&self) -> bool {
        true
    }
}

/// What the limiter knows of a frame.
#[derive(Clone, Default)]
pub struct Pace {
    pub target_ms: f64,
    /// Without the waiting.
    pub work_ms: f64,
    pub waiting_cpu_ms: f64,
    /// From its start until its deadline, when a display of this rate would show it.
    pub age_ms: f64,
    /// From start to completion, unless that could not be seen.
    pub latency_ms: Option<f64>,
    /// How often the loop looked for input.
    pub polls: u64,
}

/// A frame that the driver has not been seen to complete.
#[derive(Clone, Copy)]
struct Queued {
    frame: u64,
    context: u32,
    fence: u64,
    start: Instant,
}

struct Limiter {
    inner: Box<dyn Executor>,
    settings: Settings,
    range: FrameRange,
    periods: Vec<Duration>,
    /// The last frame's deadline, and when its time ended.
    last: Option<(Instant, Instant)>,
    works: VecDeque<Duration>,
    queued: VecDeque<Queued>,
    /// The latency of each frame that has left the queue, by its number.
    latencies_ms: FxHashMap<u64, f64>,
    pace: Pace,
}

impl Limiter {
    fn new(inner: Box<dyn Executor>, settings: Settings, reel: &Reel, range: FrameRange) -> Limiter {
        let end = |frame: Option<u64>| frame.map_or(0, |frame| reel.index.nanoseconds[frame as usize]);
        // A program that was paused is not waited for.
        let recorded = |frame: u64| Duration::from_nanos(end(Some(frame)).saturating_sub(end(frame.checked_sub(1))));
        let period = |frame| {
            settings.fps.map_or(recorded(frame).min(Duration::from_secs(10)), |fps| Duration::from_secs_f64(1.0 / fps))
        };
        let periods = (range.first..=range.last).map(period).collect();
        Limiter {
            inner,
            settings,
            range,
            periods,
            last: None,
            works: VecDeque::new(),
            queued: VecDeque::new(),
            latencies_ms: FxHashMap::default(),
            pace: Pace::default(),
        }
    }

    /// Notes the frames that are complete, and waits until at most `most` are not.
    fn retire(&mut self, session: &mut Session, most: usize) {
        while let Some(&Queued { frame, context, fence, start }) = self.queued.front() {
            let patience = if self.queued.len() > most { FENCE_NANOSECONDS } else { 0 };
            // A fence is of no use in another context, and goes with its own.
            if let (true, Ok(live)) = (context == session.contexts.current(), session.contexts.live()) {
                // SAFETY: the fence is this context's.
                unsafe {
                    let answer = gl!(live, glClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, patience));
                    if answer as u32 == gl::TIMEOUT_EXPIRED && patience == 0 {
                        return;
                    }
                    gl!(live, glDeleteSync(fence));
                }
                self.latencies_ms.insert(frame, ms(start.elapsed()));
            }
            self.queued.pop_front();
        }
    }

    fn wait_until(&mut self, session: &mut Session, moment: Instant) -> Result<()> {
        let cpu = cpu_ms();
        while let Some(left) = moment.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) {
            let nap = if self.queued.is_empty() { NAP } else { SPIN };
            match self.settings.timer {
                Timer::Sleep => Track::waiting(|| std::thread::sleep(left)),
                Timer::Hybrid if left <= SPIN => continue,
                Timer::Hybrid => std::thread::sleep((left - SPIN).min(nap)),
                Timer::Poll => {}
            }
            self.retire(session, usize::MAX);
            if self.settings.timer != Timer::Sleep {
                self.pace.polls += 1;
                Track::waiting(|| session.contexts.platform.poll())?;
            }
        }
        self.pace.waiting_cpu_ms += cpu_ms() - cpu;
        Ok(())
    }

    fn work(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame> {
        let has_fences = session.contexts.live().is_ok_and(|live| live.offers(32, 30, "GL_ARB_sync"));
        let Some(most) = self.settings.in_flight.filter(|_| has_fences) else {
            let played = self.inner.submit(session, FrameRequest { ending: Ending::Finished, ..request })?;
            self.latencies_ms.insert(played.number, played.ms);
            return Ok(played);
        };
        let start = Instant::now();
        let mut played = self.inner.submit(session, FrameRequest { ending: Ending::Submitted, ..request })?;
        let (submitted, cpu, context) = (Instant::now(), cpu_ms(), session.contexts.current());
        if let Ok(live) = session.contexts.live() {
            // SAFETY: no pointers.
            let fence = unsafe { gl!(live, glFenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0)) };
            let start = start.max(submitted - Duration::from_secs_f64(played.ms / 1e3));
            self.queued.push_back(Queued { frame: played.number, context, fence, start });
        }
        self.retire(session, if request.frame.number >= self.range.last { 0 } else { most - 1 });
        let blocked = ms(submitted.elapsed());
        (played.ms, played.swap_ms, played.all_cores_ms) =
            (played.ms + blocked, played.swap_ms + blocked, played.all_cores_ms + cpu_ms() - cpu);
        Ok(played)
    }
}

impl Executor for Limiter {
    fn submit(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame> {
        let period = self.periods.get((request.frame.number - self.range.first) as usize).copied().unwrap_or_default();
        // What the replay does between frames, such as writing a picture, is not part of any.
        let (now, is_plain) = (Instant::now(), self.settings.timer == Timer::Sleep);
        let (tick, since) = self.last.filter(|(_, ended)| now - *ended < period / 2).unwrap_or((now, now));
        let deadline = if is_plain { now } else { tick } + period;
        self.pace = Pace { target_ms: ms(period), polls: 1, ..Pace::default() };
        if self.settings.waits_before {
            let expected = self.works.iter().max().map_or(period, |work| work.mul_f32(1.1) + SPIN);
            self.wait_until(session, deadline - expected.min(period))?;
        }
        let start = Instant::now();
        let mut played = self.work(session, request)?;
        let (work, done) = (Duration::from_secs_f64(played.ms / 1e3), Instant::now());
        self.works.truncate(REMEMBERED_FRAMES - 1);
        self.works.push_front(work);
        self.wait_until(session, deadline)?;
        let ended = Instant::now();
        // Untimed work that made the frame late does not count.
        let untimed = done.saturating_duration_since(deadline).min((done - start).saturating_sub(work));
        (self.pace.work_ms, self.pace.age_ms) = (played.ms, ms(ended - start - untimed));
        self.last = Some((deadline.max(done), ended));
        (played.ms, played.all_cores_ms) =
            (ms(ended - since - untimed), played.all_cores_ms + self.pace.waiting_cpu_ms);
        played.reports.insert(std::mem::take(&mut self.pace));
        Ok(played)
    }

    fn collect(&mut self, session: &mut Session, frame: &mut PlayedFrame, waits: bool) -> Result<bool> {
        if waits {
            self.retire(session, 0);
        }
        if self.queued.iter().any(|queued| queued.frame == frame.number)
            || !self.inner.collect(session, frame, waits)?
        {
            return Ok(false);
        }
        let pace = frame.reports.remove().unwrap_or_default();
        frame.reports.insert(Pace { latency_ms: self.latencies_ms.remove(&frame.number), ..pace });
        Ok(true)
    }
}
