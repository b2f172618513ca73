//! Looks at single calls of a replay: how long each takes, or which error it raises.

use crate::clock::ms;
use crate::commands::Op;
use crate::execute::{Executor, FrameRequest, Session};
use crate::platform::Platform;
use crate::played::{PlayedFrame, Watch};
use crate::player::{Player, PreparedFrames, Progress};
use anyhow::Result;
use glapi::{DrawKind, Effect, Func, f, gl};
use reel::{Calls, Reel, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::time::Instant;

/// Of frames that loop, so many plays are timed.
const TIMED_PLAYS: usize = 3;

/// A frame, and a call's place in it.
pub type Place = (u64, usize);

pub(crate) trait Observer {
    /// Says whether it wants the call made by itself. The calls before have not all run yet.
    fn wants(&mut self, place: Place, func: Func) -> bool;
    fn before(&mut self, session: &mut Session);
    fn after(&mut self, session: &mut Session, place: Place, func: Func);
}

pub(crate) struct Observed<'a, T>(pub &'a mut T);

impl<T: Observer> Executor for Observed<'_, T> {
    fn submit(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame> {
        let (ops, all) = (&request.commands.ops, request.frame.ops.clone());
        session.timed(request, |session, clock| {
            let mut done = all.start;
            for at in all.clone() {
                let Op::Call { func, place, .. } = ops[at] else { continue };
                let place = (request.frame.number, place as usize);
                if self.0.wants(place, func) {
                    let takes_result = |op: &&Op| matches!(op, Op::KeepResult { .. } | Op::Mapped { .. });
                    let start = at - usize::from(at > done && matches!(ops[at - 1], Op::Upload { .. }));
                    session.execute(request, done..start, clock)?;
                    done = at + 1 + ops[at + 1..all.end].iter().take_while(takes_result).count();
                    self.0.before(session);
                    session.execute(request, start..done, clock)?;
                    self.0.after(session, place, func);
                }
            }
            session.execute(request, done..all.end, clock)
        })
    }
}

struct Stopwatch {
    start: Instant,
    times: FxHashMap<Place, Vec<f64>>,
}

impl Observer for Stopwatch {
    fn wants(&mut self, place: Place, _: Func) -> bool {
        self.times.contains_key(&place)
    }

    fn before(&mut self, _: &mut Session) {
        self.start = Instant::now();
    }

    fn after(&mut self, _: &mut Session, place: Place, _: Func) {
        self.times.entry(place).or_default().push(ms(self.start.elapsed()));
    }
}

/// The milliseconds that each of these calls of the player's range takes, as recorded.
pub fn time_calls(player: &mut Player, places: impl Iterator<Item = Place>) -> Result<FxHashMap<Place, f64>> {
    let mut stopwatch = Stopwatch { start: Instant::now(), times: places.map(|place| (place, Vec::new())).collect() };
    let frames = player.reel.frames(player.range);
    if player.loops_in_place() {
        let mut prepared = PreparedFrames::new(frames)?;
        (0..PreparedFrames::CHECKED_RUNS).try_for_each(|_| player.play(&mut prepared, Watch::default(), |_| Ok(())))?;
        for _ in 0..TIMED_PLAYS {
            player.play_through(&mut Observed(&mut stopwatch), &mut prepared, Watch::default(), |_| Ok(()))?;
        }
    } else {
        player
            .stream_through(&mut Observed(&mut stopwatch), "timing the waits", frames, Watch::default(), |_| Ok(()))?;
    }
    let median = |(place, mut times): (Place, Vec<f64>)| {
        times.sort_by(f64::total_cmp);
        Some((place, *times.get(times.len() / 2)?))
    };
    Ok(stopwatch.times.into_iter().filter_map(median).collect())
}

#[derive(Default)]
struct Errors {
    /// There `glGetError` is itself an error.
    in_primitive: bool,
    first: Option<String>,
}

impl Observer for Errors {
    fn wants(&mut self, _: Place, _: Func) -> bool {
        self.first.is_none()
    }

    /// The replay's own queries may have raised one.
    fn before(&mut self, session: &mut Session) {
        session.contexts.live().iter().filter(|_| !self.in_primitive).for_each(|live| _ = live.take_error());
    }

    fn after(&mut self, session: &mut Session, (frame, _): Place, func: Func) {
        self.in_primitive = func == f::glBegin || self.in_primitive && func != f::glEnd;
        let name = match session.contexts.live().ok().filter(|_| !self.in_primitive).map(|live| live.take_error()) {
            None | Some(gl::NO_ERROR) => return,
            Some(gl::INVALID_ENUM) => "GL_INVALID_ENUM",
            Some(gl::INVALID_VALUE) => "GL_INVALID_VALUE",
            Some(gl::INVALID_OPERATION) => "GL_INVALID_OPERATION",
            Some(gl::INVALID_FRAMEBUFFER_OPERATION) => "GL_INVALID_FRAMEBUFFER_OPERATION",
            Some(gl::STACK_OVERFLOW) => "GL_STACK_OVERFLOW",
            Some(gl::STACK_UNDERFLOW) => "GL_STACK_UNDERFLOW",
            Some(_) => "an error",
        };
        self.first = Some(format!("{func:?} raises {name} in frame {frame}"));
    }
}

/// The same calls with no vertices. A driver checks a draw of nothing like any other.
fn without_vertices(calls: &Calls, in_primitive: &mut bool) -> Calls {
    let mut kept = Calls::default();
    for call in calls.iter() {
        *in_primitive = call.func == f::glBegin || *in_primitive && call.func != f::glEnd;
        match call.func.effect {
            Effect::Attribute { .. } if *in_primitive => {}
            Effect::Draw(glapi::Draw { kind: DrawKind::Single, count: Some(count), .. })
                if call.u32(count.into()) as i32 > 0 =>
            {
                let value = |(slot, value)| if slot == count { Value::Word(0) } else { value };
                kept.push(call.func, (0..).zip(call.values()).map(value));
            }
            _ => kept.extend([call]),
        }
    }
    kept
}

/// The first GL error of the whole trace, as in "glEnable raises GL_INVALID_ENUM in frame 3".
pub fn first_error(reel: &Reel, platform: &Rc<Platform>, progress: &Progress) -> Result<Option<String>> {
    let (mut errors, mut in_primitive) = (Errors::default(), false);
    let mut player = Player::new(reel, reel.select(None)?, platform.clone(), progress.clone());
    player.suppress_raster();
    let frames = reel.frames(player.range).map(|calls| calls.map(|calls| without_vertices(&calls, &mut in_primitive)));
    player
        .stream_through(&mut Observed(&mut errors), "looking for GL errors", frames, Watch::LATER_FRAMES, |_| Ok(()))?;
    Ok(errors.first)
}
