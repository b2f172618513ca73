//! Records what the program writes into mapped buffers.
//!
//! Reading a mapping that is for writing is undefined, and on a GPU very slow. So the program gets a shadow of the buffer
//! instead, and what it writes there is copied to the driver's mapping and into the trace: when it flushes or unmaps, and
//! for a persistent mapping before each call that could read it. The program's pictures depend on that, so it goes on
//! after the recording has ended.
//!
//! A shadow has to hold the buffer's contents, since bytes beside the written ones are copied too. It follows uploads,
//! and is read back from GL only when it is new or GL has written to the buffer.

mod faults;
mod pages;
mod ranges;
mod read_back;
mod role;
mod shadow;

pub use faults::DrawFaults;
pub use role::{Role, may_wait, needs_writes};

use crate::context::Current;
use crate::stream::{self, SpinLock};
use crate::sys::program_bytes;
use driver::gl;
use glapi::{Func, Operand, Scalar, Target, buffer_binding, f, gl};
use pages::WriteWatch;
use shadow::{Mapping, Shadow};
use std::cell::LazyCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const INVALIDATES: u32 = gl::MAP_INVALIDATE_BUFFER_BIT | gl::MAP_INVALIDATE_RANGE_BIT;
const SHADERS_WRITE_TO: [u32; 3] =
    [gl::SHADER_STORAGE_BUFFER, gl::ATOMIC_COUNTER_BUFFER, gl::TRANSFORM_FEEDBACK_BUFFER];
/// How much of a persistent mapping is read back at a time.
const READ_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Buffers {
    shadows: BTreeMap<u32, Shadow>,
    /// Those whose shadow outlives a mapping. Many a buffer is mapped only once, to be filled.
    kept: BTreeSet<u32>,
    persistent: BTreeSet<u32>,
    /// Those that any draw may write to, and those of textures, which only an image unit can write to.
    shader_written: BTreeSet<u32>,
    of_textures: BTreeSet<u32>,
    has_written_images: bool,
}

/// The buffers of a share group.
pub struct Mappings {
    buffers: SpinLock<Buffers>,
    has_shadows: AtomicBool,
}

impl Default for Mappings {
    fn default() -> Self {
        Mappings { buffers: SpinLock::new(Buffers::default()), has_shadows: AtomicBool::new(false) }
    }
}

impl Mappings {
    #[inline]
    pub fn has_shadows(&self) -> bool {
        self.has_shadows.load(Relaxed)
    }
}

/// A forked child needs one of its own.
fn write_watch() -> Option<WriteWatch> {
    static OPENED: SpinLock<(u32, Option<WriteWatch>)> = SpinLock::new((0, None));
    OPENED.with(|opened| {
        if opened.0 != std::process::id() {
            *opened = (std::process::id(), WriteWatch::open());
        }
        opened.1
    })
}

/// `None` unless it lies within `length` bytes.
fn range_within(offset: u64, size: u64, length: usize) -> Option<Range<usize>> {
    let end = offset.checked_add(size).filter(|&end| size > 0 && end <= length as u64)?;
    Some(offset as usize..end as usize)
}

/// # Safety
/// `address` is null, or that of `count` names.
unsafe fn names(count: u64, address: u64) -> impl Iterator<Item = u32> {
    // SAFETY: the caller's.
    let bytes = unsafe { program_bytes(address, 4 * (count as i32).max(0) as u64) };
    Scalar::U32.elements(bytes.unwrap_or_default()).map(|name| name as u32)
}

/// The access bits of a call that maps a buffer.
fn access_of(words: &[u64]) -> u32 {
    match *words {
        [_, _, _, access, _] => access as u32,
        _ if words[1] as u32 == gl::READ_ONLY => gl::MAP_READ_BIT,
        _ => gl::MAP_WRITE_BIT,
    }
}

/// The range that it maps, of a buffer of `length` bytes.
fn range_of(words: &[u64], length: usize) -> Option<Range<usize>> {
    if let [_, offset, size, _, _] = *words { range_within(offset, size, length) } else { Some(0..length) }
}

impl Buffers {
    fn close(&mut self, buffer: u32) {
        self.persistent.remove(&buffer);
        if self.kept.insert(buffer) {
            self.shadows.remove(&buffer);
        } else if let Some(shadow) = self.shadows.get_mut(&buffer) {
            shadow.mapping = None;
        }
    }

    fn before_gl_writes(&mut self, current: &Current, buffer: u32) {
        self.shadows.get_mut(&buffer).into_iter().for_each(|shadow| shadow.share(current));
    }

    fn let_shaders_write(&mut self, current: &Current, buffer: u32) {
        if buffer != 0 && self.shader_written.insert(buffer) {
            self.before_gl_writes(current, buffer);
        }
    }
}

impl Current {
    fn buffer_parameter(&self, buffer: u32, pname: u32) -> u32 {
        self.live.with_buffer(buffer, |target| self.live.buffer_parameter(target, pname))
    }

    fn is_buffer(&self, buffer: u32) -> bool {
        // SAFETY: no pointers.
        unsafe { gl!(self.live, glIsBuffer(buffer)) != 0 }
    }

    fn buffer_size(&self, buffer: u32) -> usize {
        if !self.live.version.at_least(32, 30) {
            return self.buffer_parameter(buffer, gl::BUFFER_SIZE) as usize;
        }
        let mut size = 0usize;
        // SAFETY: the answer is one 64-bit integer.
        let ask =
            |target: u32| unsafe { gl!(self.live, glGetBufferParameteri64v(target, gl::BUFFER_SIZE, &raw mut size)) };
        self.live.with_buffer(buffer, ask);
        size
    }

    fn is_immutable(&self, buffer: u32) -> bool {
        (self.live.offers(44, 0, "GL_ARB_buffer_storage") || self.live.has("GL_EXT_buffer_storage"))
            && self.buffer_parameter(buffer, gl::BUFFER_IMMUTABLE_STORAGE) != 0
    }

    /// Runs `work` if the buffer that a call is about has a shadow.
    fn with_shadow<T>(&self, func: Func, words: &[u64], work: impl FnOnce(&mut Shadow) -> Option<T>) -> Option<T> {
        let buffer = self.mappings.has_shadows().then(|| self.live.buffer_of(func, words))??;
        self.mappings.buffers.with(|buffers| work(buffers.shadows.get_mut(&buffer)?))
    }

    fn written_buffer(&self, operand: Operand, words: &[u64]) -> Option<u32> {
        match operand {
            Operand::Named(_, slot) => Some(words[usize::from(slot)] as u32),
            Operand::Bound(_, slot) => Some(self.live.integer(buffer_binding(words[usize::from(slot)] as u32)?)),
            Operand::Binding(_, gl::QUERY_BUFFER) => Some(self.live.bound(Target::Query)),
            Operand::Binding(_, gl::PIXEL_PACK_BUFFER) => Some(self.live.bound(Target::PixelPack)),
            _ => None,
        }
    }

    /// Brings the shadow up to date while the buffer can still be read.
    fn before_map(&self, buffers: &mut Buffers, buffer: u32, words: &[u64]) -> Option<()> {
        let access = access_of(words);
        if let Entry::Vacant(place) = buffers.shadows.entry(buffer) {
            place.insert(Shadow::new(buffer, self.is_buffer(buffer).then(|| self.buffer_size(buffer))?)?);
            self.mappings.has_shadows.store(true, Relaxed);
        }
        let shadow = buffers.shadows.get_mut(&buffer).filter(|shadow| shadow.mapping.is_none())?;
        let (range, is_shared) = (range_of(words, shadow.length())?, buffers.shader_written.contains(&buffer));
        if (shadow.is_stale || is_shared)
            && access & INVALIDATES == 0
            && read_back::is_possible(&self.live)
            && self.buffer_parameter(buffer, gl::BUFFER_MAPPED) == 0
        {
            // The next mapping of another part is then spared the wait.
            let range = if is_shared { range } else { 0..shadow.length() };
            shadow.load(range.clone(), |bytes| read_back::read(&self.live, buffer, range.start, bytes));
            shadow.is_stale = is_shared;
        }
        Some(())
    }

    /// # Safety
    /// `words` are the arguments of a call that the program is making.
    pub unsafe fn before_buffer_call(&self, role: Role, func: Func, words: &[u64]) {
        let (buffer, state) = (|| self.live.buffer_of(func, words), &self.mappings.buffers);
        match role {
            Role::Map if access_of(words) & gl::MAP_WRITE_BIT != 0 && stream::is_recording() => {
                buffer().and_then(|buffer| state.with(|buffers| self.before_map(buffers, buffer, words)));
            }
            Role::Flush => {
                self.with_shadow(func, words, |shadow| {
                    let mapping = shadow.mapping.as_ref().filter(|it| it.access & gl::MAP_FLUSH_EXPLICIT_BIT != 0)?;
                    let (start, flushed) =
                        (mapping.range.start, range_within(words[1], words[2], mapping.range.len())?);
                    shadow.pass_on(self, start + flushed.start..start + flushed.end);
                    Some(())
                });
            }
            Role::Unmap if self.mappings.has_shadows() => state.with(|buffers| {
                let Some(buffer) = buffer() else { return };
                if let Some(shadow) = buffers.shadows.get_mut(&buffer).filter(|shadow| shadow.mapping.is_some()) {
                    shadow.pass_on_writes(self, || self.fault_stamp());
                    buffers.close(buffer);
                }
            }),
            // SAFETY: the caller's.
            Role::Delete => unsafe { names(words[0], words[1]) }.for_each(|buffer| {
                state.with(|Buffers { shadows, kept, persistent, shader_written, of_textures, .. }| {
                    // A vertex array that is not bound keeps the buffer, and may still draw from it.
                    let unmapped = shadows.remove(&buffer).filter(|_| persistent.contains(&buffer));
                    unmapped.into_iter().for_each(|mut shadow| shadow.pass_on_writes(self, || self.fault_stamp()));
                    [kept, persistent, shader_written, of_textures].into_iter().for_each(|set| _ = set.remove(&buffer));
                })
            }),
            Role::Write(operand) if self.mappings.has_shadows() => {
                let written = self.written_buffer(operand, words);
                written.into_iter().for_each(|buffer| state.with(|buffers| buffers.before_gl_writes(self, buffer)));
            }
            Role::BindIndexed if SHADERS_WRITE_TO.contains(&(words[0] as u32)) => state.with(|buffers| {
                if func.slots.get(3).is_some_and(|slot| slot.pointer.is_some()) {
                    // SAFETY: the caller's.
                    unsafe { names(words[2], words[3]) }.for_each(|buffer| buffers.let_shaders_write(self, buffer));
                } else {
                    buffers.let_shaders_write(self, words[2] as u32);
                }
            }),
            Role::AttachToFeedback(slot) => state.with(|buffers| buffers.let_shaders_write(self, words[slot] as u32)),
            Role::AttachToTexture(_) | Role::BindImage => state.with(|buffers| {
                match (role, func.position("access")) {
                    (Role::AttachToTexture(slot), _) => _ = buffers.of_textures.insert(words[slot] as u32),
                    (_, access) => {
                        buffers.has_written_images |= access.is_none_or(|at| words[at] as u32 != gl::READ_ONLY)
                    }
                }
                while let Some(buffer) = buffers.has_written_images.then(|| buffers.of_textures.pop_first()).flatten() {
                    buffers.let_shaders_write(self, buffer);
                }
            }),
            _ => {}
        }
    }

    /// Puts our pointer in place of the result. Returns the arguments of a `reelMapped`.
    fn after_map(&self, func: Func, words: &mut [u64]) -> Option<[u64; 3]> {
        let (address, access) = (words[words.len() - 1], access_of(words));
        let is_lent = address != 0 && access & gl::MAP_WRITE_BIT != 0;
        let buffer = is_lent.then(|| self.live.buffer_of(func, words))??;
        self.mappings.buffers.with(|buffers| {
            if !stream::is_recording() {
                buffers.shadows.remove(&buffer);
                return None;
            }
            let found = buffers.shadows.get_mut(&buffer);
            let Some((range, shadow)) = found.and_then(|shadow| Some((range_of(words, shadow.length())?, shadow)))
            else {
                stream::unrecorded("writes to a mapping that there was no memory for");
                return None;
            };
            if access & gl::MAP_INVALIDATE_BUFFER_BIT != 0 {
                shadow.forget(0..shadow.length());
                shadow.is_stale = false;
            } else if access & gl::MAP_INVALIDATE_RANGE_BIT != 0 {
                shadow.forget(range.clone());
            }
            shadow.open(Mapping { address, range: range.clone(), access }, write_watch);
            words[words.len() - 1] = shadow.pointer()?;
            if access & gl::MAP_PERSISTENT_BIT != 0 {
                buffers.persistent.insert(buffer);
            }
            Some([buffer.into(), range.start as u64, range.len() as u64])
        })
    }

    /// # Safety
    /// As for [`Current::before_buffer_call`].
    unsafe fn after_allocate(&self, func: Func, words: &[u64]) -> Option<()> {
        let is_storage = matches!(func.canonical, f::glBufferStorage | f::glNamedBufferStorage);
        // These get a shadow at once, which is then never read back: the one would be in vain, the other cannot be.
        let is_early = is_storage && words[3] as u32 & gl::MAP_PERSISTENT_BIT != 0 && words[2] == 0
            || !read_back::is_possible(&self.live) && self.live.has("GL_OES_mapbuffer");
        let buffer = (is_early || self.mappings.has_shadows()).then(|| self.live.buffer_of(func, words))??;
        self.mappings.buffers.with(|buffers| {
            let (length, old) = (words[1] as usize, buffers.shadows.get(&buffer));
            let is_wanted = old.is_some() || is_early && self.is_buffer(buffer);
            let was_mapped = old.is_some_and(|old| old.mapping.is_some());
            let has_failed = || {
                (length as isize) < 0
                    || was_mapped && self.buffer_parameter(buffer, gl::BUFFER_MAPPED) != 0
                    || !is_storage && self.is_immutable(buffer)
            };
            if !is_wanted || has_failed() {
                return None;
            }
            buffers.persistent.remove(&buffer);
            let old = buffers.shadows.remove(&buffer).filter(|old| old.length() == length);
            let mut shadow = old.or_else(|| Shadow::new(buffer, length))?;
            shadow.forget(0..length);
            (shadow.mapping, shadow.is_stale) = (None, false);
            // SAFETY: the caller's.
            unsafe { program_bytes(words[2], words[1]) }.into_iter().for_each(|bytes| shadow.upload(0, bytes));
            buffers.shadows.insert(buffer, shadow);
            buffers.kept.insert(buffer);
            self.mappings.has_shadows.store(true, Relaxed);
            Some(())
        })
    }

    /// # Safety
    /// As for [`Current::before_buffer_call`].
    unsafe fn after_upload(&self, func: Func, words: &[u64]) -> Option<()> {
        let buffer = self.mappings.has_shadows().then(|| self.live.buffer_of(func, words))??;
        self.mappings.buffers.with(|buffers| {
            let shadow = buffers.shadows.get_mut(&buffer)?;
            let range = range_within(words[1], words[2], shadow.length())?;
            let is_refused = shadow.mapping.as_ref().is_some_and(|mapping| !mapping.is_persistent())
                || self.is_immutable(buffer)
                    && self.buffer_parameter(buffer, gl::BUFFER_STORAGE_FLAGS) & gl::DYNAMIC_STORAGE_BIT == 0;
            // SAFETY: the caller's.
            unsafe { program_bytes(words[3], words[2]) }
                .filter(|_| !is_refused)
                .map(|it| shadow.upload(range.start, it))
        })
    }

    /// Returns the arguments of a `reelMapped`, for a call that has mapped a buffer for writing.
    ///
    /// # Safety
    /// As for [`Current::before_buffer_call`], with the result in `words` too.
    pub unsafe fn after_buffer_call(&self, role: Role, func: Func, words: &mut [u64]) -> Option<[u64; 3]> {
        // SAFETY: the caller's. A call that asks for a pointer has just written one there.
        unsafe {
            match role {
                Role::Map => return self.after_map(func, words),
                Role::Allocate => self.after_allocate(func, words),
                Role::Upload => self.after_upload(func, words),
                Role::Pointer if words[1] as u32 == gl::BUFFER_MAP_POINTER && words[2] != 0 => self
                    .with_shadow(func, words, |shadow| shadow.pointer())
                    .map(|ours| (words[2] as *mut u64).write(ours)),
                Role::Invalidate => self.with_shadow(func, words, |shadow| {
                    let length = shadow.length();
                    let range =
                        if let [_, offset, size] = *words { range_within(offset, size, length)? } else { 0..length };
                    // GL refuses the call for an ordinary mapping, and writes to a persistent one have to stay exact.
                    shadow.mapping.is_none().then(|| shadow.forget(range))
                }),
                _ => None,
            };
        }
        None
    }

    /// Before a call that [`needs_writes`].
    pub fn pass_on_persistent_writes(&self) {
        let stamp = LazyCell::new(|| self.fault_stamp());
        self.for_persistent(|shadow, is_shared| {
            if is_shared {
                shadow.share(self);
            }
            shadow.pass_on_writes(self, || *stamp);
        });
    }

    /// After a call that [`may_wait`], and after each frame.
    pub fn refresh_persistent_mappings(&self) {
        self.for_persistent(|shadow, _| {
            let Some(range) = shadow.mapping.as_ref().map(|mapping| mapping.range.clone()) else { return };
            if !self.in_primitive && std::mem::take(&mut shadow.is_shared) {
                let mut contents = vec![0; range.len().min(READ_BYTES)];
                for start in range.clone().step_by(READ_BYTES) {
                    let contents = &mut contents[..READ_BYTES.min(range.end - start)];
                    read_back::read(&self.live, shadow.buffer, start, contents);
                    shadow.refresh(start, contents);
                }
            }
        });
    }

    /// `work` also gets whether any draw may write to the buffer.
    #[inline]
    fn for_persistent(&self, mut work: impl FnMut(&mut Shadow, bool)) {
        if self.mappings.has_shadows() {
            self.mappings.buffers.with(|Buffers { shadows, persistent, shader_written, .. }| {
                for buffer in &*persistent {
                    shadows
                        .get_mut(buffer)
                        .into_iter()
                        .for_each(|shadow| work(shadow, shader_written.contains(buffer)));
                }
            });
        }
    }
}
