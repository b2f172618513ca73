//! Takes the updates of textures that are in use off the render thread.
//!
//! Each such texture becomes a ring of several. An update goes to the next of them, along with the updates that this
//! one has missed, and the recorded name then stands for it. `rewrite` puts marks into the frames, and `rings` acts
//! on them.

mod background;
mod follow;
mod history;
mod rewrite;
mod rings;

pub(crate) use rewrite::Rewriter;
pub(crate) use rings::Rings;

use history::Change;
use optimizer::PictureClass;
use optimizer::list::{Choice, Chosen, Entry, Kind};
use serde::{Deserialize, Serialize};

/// One is drawn with, one was until this frame, and one is being written for the next.
const MEMBERS: usize = 3;

pub const ENTRY: Entry = Entry {
    name: "async-upload",
    about: "update textures that are in use in the background, in a ring of three",
    class: PictureClass::Exact,
    options: &[
        Choice {
            name: "mode",
            about: "only rotate; also fill pixel buffers on a thread; also upload from a second context there",
            kind: Kind::OneOf(&["multibuffer", "pbo", "thread"]),
            default: "thread",
        },
        Choice {
            name: "late",
            about: "how many frames the old texture may show for; lossy unless 0",
            kind: Kind::Whole(0..=60),
            default: "0",
        },
        Choice { name: "memory", about: "the most that it adds, in MB", kind: Kind::Whole(0..=65536), default: "256" },
        Choice {
            name: "jitter",
            about: "the longest random delay before each background step, in ms, as on a busy machine",
            kind: Kind::Whole(0..=1000),
            default: "0",
        },
    ],
};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Multibuffer,
    Pbo,
    Thread,
}

#[derive(Clone, Copy)]
pub struct Settings {
    mode: Mode,
    late: u64,
    most_bytes: u64,
    jitter_ms: u64,
}

impl Settings {
    pub fn of(chosen: &Chosen) -> Settings {
        let mode = match chosen.word("mode") {
            "multibuffer" => Mode::Multibuffer,
            "pbo" => Mode::Pbo,
            _ => Mode::Thread,
        };
        let number = |option| chosen.number::<u64>(option).unwrap_or(0);
        Settings { mode, late: number("late"), most_bytes: number("memory") * 1_000_000, jitter_ms: number("jitter") }
    }
}

/// What is done to a texture's ring. Each step that names a member takes the changes that come before it. A step may
/// bind the active unit's texture, and counts on GL's initial unpack state.
#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    Change(Change),
    /// Makes the other members, and for each member a pixel buffer of so many bytes. Untimed.
    Open {
        target: u32,
        bytes: u64,
    },
    /// Starts bringing a member up to date.
    Start {
        member: usize,
    },
    /// Lets the name stand for the member that was started first, if it is ready or `is_due`.
    Switch {
        is_due: bool,
    },
    /// Brings the program's own texture up to date, and deletes the rest. Untimed.
    Close,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub texture: u32,
    pub step: Step,
}

impl Mark {
    fn write(&self, out: &mut reel::Calls) {
        let about = serde_json::to_vec(self).expect("a mark is plain data").into();
        let data = if let Step::Change(change) = &self.step { change.data.clone() } else { reel::Bytes::new() };
        out.push(glapi::f::reelPart, [about, data, reel::Bytes::new()].map(reel::Value::Data));
    }

    /// `None` for a `reelPart` of another kind.
    pub fn read(call: reel::Call) -> Option<Mark> {
        let mut mark: Mark = serde_json::from_slice(call.bytes(0)).ok()?;
        if let Step::Change(change) = &mut mark.step {
            change.data = call.data(1).cloned().unwrap_or_default();
        }
        Some(mark)
    }
}
