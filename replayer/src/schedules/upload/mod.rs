//! Takes the updates of textures that are in use off the render thread.
//!
//! Each such texture becomes a ring of several. An update goes to the next of them, along with the updates that this
//! one has missed, and the recorded name then stands for it. The optimizer puts marks in place of the updates, and
//! `rings` acts on them.

mod background;
mod rings;

use crate::execute::Executor;
use crate::schedule::{Family, Play, Schedule};
use anyhow::Result;
use reel::marks::{Marking, Uploads};
use rings::Rings;
use std::sync::Arc;
use transform::{Advice, Chosen, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};

const MODE: OptionSpec = OptionSpec::new(
    "mode",
    "thread",
    Kind::OneOf(&["multibuffer", "pbo", "thread"]),
    "only rotate; also fill pixel buffers on a thread; also upload from a second context there",
);
const LATE: OptionSpec =
    OptionSpec::new("late", "0", Kind::Whole(0..=60), "how many frames the old texture may show for; lossy unless 0")
        .lossy();
const MEMORY: OptionSpec = OptionSpec::new("memory", "256", Kind::Whole(0..=65536), "the most that it adds, in MB");
const JITTER: OptionSpec = OptionSpec::new(
    "jitter",
    "0",
    Kind::Whole(0..=1000),
    "the longest random delay before each background step, in ms, as on a busy machine",
);

const ENTRY: Entry = Entry {
    name: "async-upload",
    about: "update textures that are in use in the background, in a ring of three",
    class: PictureClass::Exact,
    options: &[MODE, LATE, MEMORY, JITTER],
    advice: &[Advice {
        name: "async-upload",
        order: 100,
        eases: Side::Either,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Calls("calls update a texture that is in use, and the frame waits for them"),
        title: "Upload textures in the background",
        remedy: "Rotate through three textures, fill the next from a thread with a context of its own, and hand it over with a fence.",
        also_costs: None,
    }],
};

pub const FAMILY: Family = Family { entries: &[ENTRY], new: |own, _| Ok(Arc::new(Settings::of(own[0]))) };

/// By how many frames each texture that began to show in a frame was late.
pub struct Lateness(pub Vec<u32>);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Multibuffer,
    Pbo,
    Thread,
}

#[derive(Clone, Copy)]
struct Settings {
    mode: Mode,
    late: u64,
    most_bytes: u64,
    jitter_ms: u64,
}

impl Settings {
    fn of(chosen: &Chosen) -> Settings {
        let mode = match chosen.word(&MODE) {
            "multibuffer" => Mode::Multibuffer,
            "pbo" => Mode::Pbo,
            _ => Mode::Thread,
        };
        let number = |option| chosen.number::<u64>(option).unwrap_or(0);
        Settings { mode, late: number(&LATE), most_bytes: number(&MEMORY) * 1_000_000, jitter_ms: number(&JITTER) }
    }
}

impl Schedule for Settings {
    fn start(&self, _: &mut Play, _: Box<dyn Executor>) -> Result<Box<dyn Executor>> {
        Ok(Box::new(Rings::new(*self)))
    }

    fn marking(&self) -> Option<Marking> {
        let Settings { mode, late, most_bytes, .. } = *self;
        Some(Marking::Uploads(Uploads { name: ENTRY.name, has_buffers: mode != Mode::Multibuffer, late, most_bytes }))
    }
}
