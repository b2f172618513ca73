//! What a file says about itself. The index is derived from the calls, so a cut file's can be made again.

use crate::calls::{Arg, Value};
use crate::event::{ContextSpec, SurfaceSpec};
use crate::range::FrameRange;
use glapi::{Effect, Func, MAX_SLOTS, f};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How many different contexts, surfaces and drivers the index lists.
const LISTED: usize = 64;

#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// The version that wrote the file.
    pub glreel: String,
    /// The program that was started. Its arguments follow only if the user asked for them.
    pub command: Vec<String>,
    /// That of the process which drew; it differs behind a launch script.
    pub process: Vec<String>,
    /// What has been done to the trace since, in order.
    pub history: Vec<String>,
    /// Read it with [`Header::is_imported`].
    pub imported: bool,
    /// Whether the user asked for checksums.
    pub checksums: bool,
    /// Whether a `reelSync` marks each place where another thread may have waited for a context outside GL.
    pub has_syncs: bool,
    /// How many frames the program had drawn before the first one of the trace.
    pub first_frame: u64,
    /// The variables in the program's environment that change what its driver offers.
    pub settings: BTreeMap<String, String>,
}

/// A program's name without its folders, which under Wine end in backslashes.
fn program_name(first_word: &str) -> &str {
    // A program that sets its title in `ps` has its whole command line in the first word.
    let is_option = |&at: &usize| !first_word[at + 2..].starts_with(' ');
    let end = first_word.match_indices(" -").map(|(at, _)| at).find(is_option).unwrap_or(first_word.len());
    first_word[..end].rsplit(['/', '\\']).next().unwrap_or_default()
}

impl Header {
    /// The file name of the program that drew.
    pub fn program(&self) -> &str {
        self.process.first().or(self.command.first()).map_or("", |word| program_name(word))
    }

    /// Whether the calls are those of apitrace's replayer, which drops the game's queries and adds pointer calls.
    pub fn is_imported(&self) -> bool {
        // Version 0.1.0 wrote no mark.
        self.imported || matches!(self.program(), "glretrace" | "eglretrace")
    }

    /// Leaves the programs' names without their folders. Their arguments, which may hold access tokens, go too unless
    /// they are asked for.
    pub fn redact(&mut self, keeps_arguments: bool) {
        for line in [&mut self.command, &mut self.process] {
            if let Some(program) = line.first_mut() {
                *program = program_name(program).to_owned();
            }
            if !keeps_arguments {
                line.truncate(1);
            }
        }
    }
}

#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct DriverInfo {
    pub vendor: String,
    pub renderer: String,
    pub version: String,
    /// Separated by spaces.
    pub extensions: String,
}

#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Index {
    /// Each chunk of calls: its offset, and the number of frames that end before it.
    pub call_chunks: Vec<(u64, u64)>,
    pub blob_chunks: Vec<u64>,
    /// These four have an entry for each frame.
    pub calls: Vec<u32>,
    pub draws: Vec<u32>,
    pub data_bytes: Vec<u64>,
    pub nanoseconds: Vec<u64>,
    /// For some frames, how long the thread that ended them was outside GL.
    pub own_nanoseconds: BTreeMap<u64, u64>,
    /// For the same frames, how long it was in the driver. Traces of format 1 lack this.
    pub driver_nanoseconds: BTreeMap<u64, u64>,
    /// By frame, the offset of each thumbnail's chunk.
    pub thumbnails: BTreeMap<u64, u64>,
    /// The calls of each function and event, those after the last frame included.
    pub functions: BTreeMap<String, u64>,
    pub contexts: Vec<ContextSpec>,
    pub surfaces: Vec<SurfaceSpec>,
    pub drivers: Vec<DriverInfo>,
    /// Shading language versions and extensions that shaders and texture formats take.
    pub needs: BTreeSet<String>,
    /// The frames in which the user set a mark.
    pub marks: Vec<u64>,
    /// Functions that the program called and that are not in the trace.
    pub unrecorded: BTreeSet<String>,
    /// What the frames use from before the trace's start, and the trace lacks.
    pub inexact: BTreeSet<String>,
    /// How the program ended, if that is known.
    pub ending: Option<String>,
}

impl Index {
    pub fn frames(&self) -> u64 {
        self.calls.len() as u64
    }

    pub fn count(&self, func: Func) -> u64 {
        self.functions.get(func.name).copied().unwrap_or(0)
    }

    /// The first frame from the range's start on that has a thumbnail, or else the last one before it.
    pub fn thumbnail_near(&self, range: FrameRange) -> Option<u64> {
        let whole = || self.thumbnails.range(..self.frames()).map(|(&frame, _)| frame);
        whole().find(|&frame| frame >= range.first).or_else(|| whole().next_back())
    }

    /// The GL functions that were called, and how often.
    pub fn gl_functions(&self) -> impl Iterator<Item = (Func, u64)> {
        let known = self.functions.iter().filter_map(|(name, &count)| Some((Func::named(name)?, count)));
        known.filter(|(func, _)| !func.is_event())
    }
}

/// Counts GL calls and draws. A display list that is called, or a `glBegin`, is one draw.
#[derive(Clone, Copy, Default)]
pub struct DrawCounter {
    pub calls: u32,
    pub draws: u32,
    compiling: bool,
}

impl DrawCounter {
    #[inline]
    pub fn count(&mut self, func: Func, words: &[u64]) {
        match func {
            f::glNewList => self.compiling = words[1] as u32 == glapi::gl::COMPILE,
            f::glEndList => self.compiling = false,
            _ => {}
        }
        self.calls += u32::from(!func.is_event());
        self.draws += u32::from(func.work.draws_geometry() && !self.compiling);
    }

    /// The calls and draws since the last time.
    pub fn take(&mut self) -> (u32, u32) {
        (std::mem::take(&mut self.calls), std::mem::take(&mut self.draws))
    }
}

/// Builds the index from the calls.
pub(crate) struct Tally {
    pub index: Index,
    counts: Vec<u64>,
    counter: DrawCounter,
    data_bytes: u64,
}

impl Default for Tally {
    fn default() -> Self {
        Tally { index: Index::default(), counts: vec![0; Func::COUNT], counter: DrawCounter::default(), data_bytes: 0 }
    }
}

fn list<Item: PartialEq>(items: &mut Vec<Item>, item: Item) {
    if items.len() < LISTED && !items.contains(&item) {
        items.push(item);
    }
}

impl Tally {
    pub fn call(&mut self, func: Func, args: &[Arg]) {
        let mut words = [0; MAX_SLOTS];
        for (word, arg) in words.iter_mut().zip(args) {
            match arg {
                Value::Data(data) => self.data_bytes += data.len() as u64,
                Value::Word(value) | Value::Address(value) => *word = *value,
            }
        }
        self.counts[func.index()] += 1;
        self.counter.count(func, &words);
        let text = |slot: usize| match args[slot] {
            Value::Data(data) => String::from_utf8_lossy(data).into_owned(),
            _ => String::new(),
        };
        let index = &mut self.index;
        match func {
            f::reelSwap => {
                let (calls, draws) = self.counter.take();
                index.calls.push(calls);
                index.draws.push(draws);
                index.data_bytes.push(std::mem::take(&mut self.data_bytes));
                index.nanoseconds.push(words[1]);
            }
            f::reelContext => list(&mut index.contexts, ContextSpec::of(&words)),
            f::reelSurface => list(&mut index.surfaces, SurfaceSpec::of(&words)),
            f::reelDriver => {
                let [vendor, renderer, version, extensions] = std::array::from_fn(text);
                list(&mut index.drivers, DriverInfo { vendor, renderer, version, extensions });
            }
            f::reelOwnTime => _ = index.own_nanoseconds.insert(index.frames(), words[0]),
            f::reelDriverTime => _ = index.driver_nanoseconds.insert(index.frames(), words[0]),
            f::reelMark => index.marks.push(index.frames()),
            f::reelUnrecorded => _ = index.unrecorded.insert(text(0)),
            f::reelInexact => _ = index.inexact.insert(text(0)),
            _ if matches!(
                func.effect,
                Effect::Upload | Effect::Copy | Effect::Attach | Effect::Create | Effect::Configure
            ) =>
            {
                index.needs.extend(crate::needs::needs(func, args))
            }
            _ => {}
        }
    }

    pub fn finish(mut self) -> Index {
        let called = Func::all().zip(self.counts).filter(|&(_, count)| count > 0);
        self.index.functions = called.map(|(func, count)| (func.name.to_owned(), count)).collect();
        self.index
    }
}
