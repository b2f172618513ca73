//! Stops a replay between the calls of a frame, to ask the driver what it has there.
//!
//! Questions that a context does not know raise GL errors, which are taken at once. So an answer is absent where the
//! context lacks the feature, and no list of versions is needed.

mod images;
mod messages;
mod state;
mod uniforms;

pub use images::Pixels;
pub use messages::{Message, messages};
pub use state::{Section, State};

use crate::dissect::{around, read_texture};
use crate::execute::Session;
use crate::played::Picture;
use crate::player::{Player, PreparedFrames};
use crate::probe::query_result;
use crate::undo::{delete, generate};
use anyhow::Result;
use driver::{Live, gl};
use glapi::{Class, Effect, Func, f, gl};
use glstate::Image;
use reel::Calls;

/// A context has a flag for each kind of error, and a lost one reports that for ever.
const MOST_ERRORS: usize = 8;

/// Whether the driver has refused a call since the last time.
fn has_failed(live: &Live) -> bool {
    (0..MOST_ERRORS).take_while(|_| live.take_error() != gl::NO_ERROR).count() > 0
}

/// `func` is a query that takes `words`, and then room for at most a matrix.
fn ask<Number: Default + Copy>(live: &Live, func: Func, words: &[u32]) -> Option<[Number; 16]> {
    let mut values = [Number::default(); 16];
    let words = Vec::from_iter(words.iter().map(|&word| u64::from(word)).chain([values.as_mut_ptr() as u64]));
    // SAFETY: there is room for the answer.
    unsafe { live.gl.call(func, &words) };
    (!has_failed(live)).then_some(values)
}

/// The same for one integer, which is 0 if the driver refuses.
fn integer(live: &Live, func: Func, words: &[u32]) -> u32 {
    ask(live, func, words).map_or(0, |values| values[0])
}

/// A replay that stands before one of a frame's calls. It must not stop inside `glBegin` or `glNewList`.
pub struct Stepper<'a> {
    session: &'a mut Session,
    calls: &'a Calls,
    next: usize,
    reader: state::Reader,
}

impl Stepper<'_> {
    /// Makes the calls before `end`.
    pub fn play_to(&mut self, end: usize) -> Result<()> {
        let start = self.next;
        self.session.play_until(self.calls, &mut self.next, end)?;
        if self.calls.range(start..self.next).any(state::changes_objects) {
            self.reader = state::Reader::default();
        }
        Ok(())
    }

    /// The current context, with no error waiting.
    fn live(&mut self) -> Option<&Live> {
        self.session.contexts.live().ok().map(|live| &*live).inspect(|live| _ = has_failed(live))
    }

    /// Makes the calls before `end`, and counts the samples that pass. `None` on GLES, which only tells whether any did, and
    /// inside a query of the program's.
    pub fn count_fragments(&mut self, end: usize) -> Result<Option<u64>> {
        let begin = |live: &Live| {
            let query = generate(live, f::glGenQueries);
            // SAFETY: no pointers.
            unsafe { gl!(live, glBeginQuery(gl::SAMPLES_PASSED, query)) };
            (query, !has_failed(live))
        };
        let begun = self.live().filter(|live| live.version.at_least(15, 0)).map(begin);
        self.play_to(end)?;
        let Some(((query, counts), live)) = begun.zip(self.live()) else { return Ok(None) };
        // SAFETY: no pointers.
        let has_counted = counts && unsafe { gl!(live, glEndQuery(gl::SAMPLES_PASSED)) } == 0 && !has_failed(live);
        let fragments = has_counted.then(|| query_result(live, query));
        delete(live, f::glDeleteQueries, &[query]);
        Ok(fragments)
    }

    /// What the next call meets.
    pub fn state(&mut self) -> State {
        self.live();
        let dispatches = self.next < self.calls.len() && self.calls.get(self.next).func.effect == Effect::Dispatch;
        self.reader.read(self.session, dispatches).unwrap_or_default()
    }

    /// An image as it is now, shrunk until no side is longer than `side`. `None` if the driver cannot copy it.
    pub fn look(&mut self, image: &Image, side: u32) -> Option<Pixels> {
        let name = if image.point == 0 { 0 } else { self.session.live_name(image.object.class, image.object.name) };
        images::look(self.live().filter(|live| live.version.at_least(30, 30))?, image, name, side)
    }

    /// Level 0 of a 2D texture with colours.
    pub fn texture(&mut self, name: u32) -> Option<Picture> {
        let name = self.session.live_name(Class::Texture, name);
        read_texture(self.live()?, name)
    }
}

/// Plays the frames once, and lets `work` step through one of them.
pub fn step_through(
    player: &mut Player,
    frames: &PreparedFrames,
    frame: u64,
    mut work: impl FnMut(&mut Stepper) -> Result<()>,
) -> Result<()> {
    around(player, frames, frame, |session, calls| {
        session.contexts.resume(session.cursor.binding)?;
        let mut stepper = Stepper { session, calls, next: 0, reader: state::Reader::default() };
        work(&mut stepper)?;
        stepper.play_to(calls.len())
    })
}
