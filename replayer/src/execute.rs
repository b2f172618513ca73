//! The timed loop.

use crate::arena::Reserve;
use crate::compile::Cursor;
use crate::contexts::Contexts;
use crate::mirror::Mirror;
use crate::names::{NameSlot, Names};
use crate::platform::Platform;
use crate::program::{Event, Frame, Op, Program};
use anyhow::{Context, Result, ensure};
use reel::event::{picture_hash, read_back_hash};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// What to look at while replaying. The time that this takes is not counted.
#[derive(Clone, Copy, Default)]
pub struct Watch {
    pub pictures: bool,
    pub read_backs: bool,
}

impl Watch {
    pub const ALL: Watch = Watch { pictures: true, read_backs: true };
}

pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// Bottom row first.
    pub(crate) rgba: Vec<u8>,
}

impl Picture {
    pub fn hash(&self) -> u64 {
        picture_hash(&self.rgba)
    }

    /// Top row first.
    pub fn rgb(&self) -> Vec<u8> {
        let rows = self.rgba.chunks(4 * self.width.max(1) as usize).rev();
        rows.flat_map(|row| row.as_chunks::<4>().0).flat_map(|&[red, green, blue, _]| [red, green, blue]).collect()
    }
}

/// A frame that has been replayed.
pub struct Shown {
    pub number: u64,
    pub ms: f64,
    pub calls: u32,
    pub draws: u32,
    /// `None` also for a frame that ends on no surface.
    pub picture: Option<Picture>,
    /// The hash of the picture that the program showed.
    pub checksum: Option<u64>,
    /// For each `glReadPixels`, the recorded hash and ours.
    pub read_backs: Vec<(u64, u64)>,
}

#[derive(Clone, Copy, Default)]
pub struct Mapping {
    pub address: u64,
    pub offset: u64,
    pub length: u64,
}

/// One replay from the start of a trace: its contexts and objects.
pub struct Session {
    /// First, so that the driver has gone before the memory that it points to.
    pub contexts: Contexts,
    pub cursor: Cursor,
    pub names: Names,
    pub mirror: Mirror,
    /// Where queries write. Nothing reads it.
    pub scratch: Reserve,
    /// By the buffer's slot.
    pub mappings: Vec<Mapping>,
    pub binaries: FxHashMap<u32, (u32, Vec<u8>)>,
    pub no_raster: bool,
    /// The programs that passes have added: the one being linked, all that were, and those that failed. They stay
    /// from round to round, so that compiling them is not timed.
    pub linking: Option<(NameSlot, u32)>,
    pub linked_once: FxHashSet<NameSlot>,
    pub unlinked: BTreeSet<u32>,
}

fn untimed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

impl Session {
    pub fn new(platform: Rc<Platform>) -> Result<Session> {
        Ok(Session {
            contexts: Contexts::new(platform),
            cursor: Cursor::default(),
            names: Names::default(),
            mirror: Mirror::default(),
            scratch: Reserve::new(reel::MAX_BLOB_BYTES)?,
            mappings: Vec::new(),
            binaries: FxHashMap::default(),
            no_raster: false,
            linking: None,
            linked_once: FxHashSet::default(),
            unlinked: BTreeSet::new(),
        })
    }

    /// Affects what is compiled from now on, and every context from when it is next made current.
    pub fn suppress_raster(&mut self) {
        self.no_raster = true;
        self.contexts.suppress_raster();
    }

    /// Runs a program that this session compiled. Unless it has already run from the same state, `checked`
    /// must be set.
    pub fn run(
        &mut self,
        program: &Program,
        checked: bool,
        watch: Watch,
        mut each: impl FnMut(Shown) -> Result<()>,
    ) -> Result<()> {
        if let Some(first) = program.frames.first() {
            self.contexts.resume(first.binding)?;
        }
        for frame in &program.frames {
            each(self.frame(program, frame, checked, watch).with_context(|| format!("frame {}", frame.number))?)?;
            self.contexts.platform.poll()?;
        }
        Ok(())
    }

    /// Runs a frame's operations. Returns the time that does not count, and the hashes of what was read back.
    pub fn execute(
        &mut self,
        program: &Program,
        frame: &Frame,
        checked: bool,
        watch: Watch,
    ) -> Result<(Duration, Vec<(u64, u64)>)> {
        self.mappings.resize(self.names.len(), Mapping::default());
        let (mut aside, mut read_backs, mut result) = (Duration::ZERO, Vec::new(), 0);
        let (mut ops, mut loading) = (program.ops[frame.ops.clone()].iter(), None);
        while let Some(op) = ops.next() {
            // SAFETY: compiling made every pointer, and measured every blob. What depends on the driver's
            // state is checked on this run, or was on the last.
            unsafe {
                match *op {
                    Op::Call { thunk, address, args } => result = thunk(address, args),
                    Op::Name { slot, to } => *to = self.names.get(slot),
                    Op::NameElement { slot, to } => *to = self.names.get(slot) as u32,
                    Op::KeepResult { slot, mask } => self.names.set(slot, result & mask),
                    Op::KeepElement { slot, from } => self.names.set(slot, (*from).into()),
                    Op::Forget(slot) => self.names.forget(slot),
                    Op::Copy { from, to, length } => to.copy_from_nonoverlapping(from, length),
                    Op::Mapped { buffer, offset, length } => {
                        self.mappings[buffer.index()] = Mapping { address: result, offset, length }
                    }
                    Op::WriteMapped { buffer, offset, from, length } => {
                        let mapping = self.mappings[buffer.index()];
                        let at = offset.wrapping_sub(mapping.offset);
                        let fits = mapping.address != 0 && at.saturating_add(length.into()) <= mapping.length;
                        ensure!(fits, "a write lies outside the mapped part of its buffer");
                        ((mapping.address + at) as *mut u8).copy_from_nonoverlapping(from, length as usize);
                    }
                    Op::Check(index) if checked => {
                        let check = &program.checks[index as usize];
                        let mut counted_already = Duration::ZERO;
                        let aside = if loading.is_some() { &mut counted_already } else { &mut aside };
                        untimed(aside, || self.check(check))
                            .with_context(|| format!("call {} ({:?}) cannot be replayed", check.call, check.func))?;
                    }
                    Op::Check(_) => {}
                    Op::Event(index) => match program.events[index as usize] {
                        Event::ReadBack { func, args, hash } if watch.read_backs => {
                            let (live, words) =
                                (self.contexts.live()?, std::slice::from_raw_parts(args, func.params().len()));
                            untimed(&mut aside, || {
                                read_backs
                                    .push((hash, read_back_hash(&live.read_again(func, words).unwrap_or_default())))
                            });
                        }
                        Event::Loading(true) => loading = Some(Instant::now()),
                        Event::Loading(false) => {
                            aside += loading.take().map_or(Duration::ZERO, |since| since.elapsed())
                        }
                        Event::Once(slot, _) if self.linked_once.contains(&slot) => {
                            ops.find(|op| matches!(op, Op::Event(index) if matches!(program.events[*index as usize], Event::EndOnce)));
                        }
                        event => self.event(event)?,
                    },
                }
            }
        }
        Ok((aside, read_backs))
    }

    fn frame(&mut self, program: &Program, frame: &Frame, checked: bool, watch: Watch) -> Result<Shown> {
        let start = Instant::now();
        let (mut aside, read_backs) = self.execute(program, frame, checked, watch)?;
        self.contexts.finish();
        let picture = if watch.pictures { untimed(&mut aside, || self.contexts.picture(frame.surface))? } else { None };
        let picture = picture.map(|(spec, rgba)| Picture { width: spec.width, height: spec.height, rgba });
        self.contexts.swap(frame.surface)?;
        let ms = start.elapsed().saturating_sub(aside).as_secs_f64() * 1e3;
        Ok(Shown {
            number: frame.number,
            ms,
            calls: frame.calls,
            draws: frame.draws,
            picture,
            checksum: frame.checksum,
            read_backs,
        })
    }
}
