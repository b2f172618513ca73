//! The GL errors that a frame's calls raise, and what the driver says of their performance.

use super::has_failed;
use crate::execute::Session;
use crate::played::Watch;
use crate::player::{Player, PreparedFrames};
use crate::single_calls::{Observed, Observer, Place};
use anyhow::Result;
use driver::{Live, gl};
use glapi::{Func, enum_name, f, gl};

const LONGEST_MESSAGE: usize = 4096;
/// More than a driver's log holds.
const MOST_LOGGED: usize = 1024;

pub struct Message {
    pub call: usize,
    pub func: Func,
    /// `None` for a message about performance.
    pub error: Option<&'static str>,
    /// The driver's own words, if it has any.
    pub text: String,
}

struct Listener {
    frame: u64,
    /// There `glGetError` is itself an error. One between `glBegin` and `glEnd` counts for the latter.
    in_primitive: bool,
    /// Whether the program had debug output on before the call, if the context has that.
    was_on: Option<bool>,
    messages: Vec<Message>,
}

/// Empties the log, and returns the type and text of each message.
fn logged(live: &Live) -> Vec<(u32, String)> {
    let next = || {
        let (mut ty, mut length, mut text) = (0u32, 0u32, [0u8; LONGEST_MESSAGE]);
        // SAFETY: there is room for one message, and the other arrays may be null.
        let count = unsafe {
            gl!(live, glGetDebugMessageLog(1, text.len(), 0, &raw mut ty, 0, 0, &raw mut length, text.as_mut_ptr()))
        };
        let text = text.get(..length.saturating_sub(1) as usize).filter(|_| count == 1)?;
        Some((ty, String::from_utf8_lossy(text).trim_end().to_owned()))
    };
    std::iter::from_fn(next).take(MOST_LOGGED).collect()
}

impl Observer for Listener {
    fn wants(&mut self, (frame, _): Place, _: Func) -> bool {
        frame == self.frame
    }

    fn before(&mut self, session: &mut Session) {
        let Some(live) = session.contexts.live().ok().filter(|_| !self.in_primitive) else { return };
        self.was_on = live.offers(43, 32, "GL_KHR_debug").then(|| live.is_enabled(gl::DEBUG_OUTPUT));
        if self.was_on.is_some() {
            // SAFETY: the list of messages is empty.
            unsafe {
                gl!(live, glEnable(gl::DEBUG_OUTPUT));
                for ty in [gl::DEBUG_TYPE_ERROR, gl::DEBUG_TYPE_PERFORMANCE] {
                    gl!(live, glDebugMessageControl(gl::DONT_CARE, ty, gl::DONT_CARE, 0, 0, 1));
                }
            }
            logged(live);
        }
        // The replay's own queries may have raised one.
        has_failed(live);
    }

    fn after(&mut self, session: &mut Session, (_, call): Place, func: Func) {
        self.in_primitive = func == f::glBegin || self.in_primitive && func != f::glEnd;
        let Some(live) = session.contexts.live().ok().filter(|_| !self.in_primitive) else { return };
        let error = live.take_error();
        if self.was_on == Some(false) {
            // SAFETY: no pointers.
            unsafe { gl!(live, glDisable(gl::DEBUG_OUTPUT)) };
        }
        let log = self.was_on.map(|_| logged(live)).unwrap_or_default();
        let texts = |wanted: u32| log.iter().filter(move |(ty, _)| *ty == wanted).map(|(_, text)| text.clone());
        if error != gl::NO_ERROR {
            let error = Some(enum_name(&f::glGetError.slots[0], error).unwrap_or("an unknown error"));
            let text = texts(gl::DEBUG_TYPE_ERROR).next().unwrap_or_default();
            self.messages.push(Message { call, func, error, text });
        }
        self.messages.extend(texts(gl::DEBUG_TYPE_PERFORMANCE).map(|text| Message { call, func, error: None, text }));
    }
}

/// Of the range's middle frame, in the order of its calls.
pub fn messages(player: &mut Player, frames: &PreparedFrames) -> Result<Vec<Message>> {
    let mut listener =
        Listener { frame: player.range.middle(), in_primitive: false, was_on: None, messages: Vec::new() };
    let (task, frames) = ("looking for GL errors", frames.frames().iter().map(Ok));
    player.stream_through(&mut Observed(&mut listener), task, frames, Watch::default(), |_| Ok(()))?;
    Ok(listener.messages)
}
