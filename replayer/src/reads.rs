//! What a program reads back besides pictures: pixels, and the contents of buffers and textures. These are hashed, so that
//! a program that only computes has results to compare.

use crate::execute::Session;
use crate::played::ReadBack;
use anyhow::Result;
use driver::{BufferRead, gl};
use glapi::{Func, f};
use reel::event::read_back_hash;
use reel::{Call, Calls, Reel};

pub fn reads_pixels(func: Func) -> bool {
    matches!(func.canonical, f::glReadPixels | f::glReadnPixels)
}

/// The calls after the last frame, up to the last that reads something back. `None` if none does.
pub fn tail(reel: &Reel) -> Result<Option<Calls>> {
    let reads = |call: Call| {
        call.func == f::reelReadBack
            || reads_pixels(call.func)
            || driver::reads_texture(call.func)
            || BufferRead::of(call.func, call.words).is_some()
    };
    let Some(calls) = reel.frames_from(reel.index.frames()).next().transpose()? else { return Ok(None) };
    let last = calls.iter().rposition(reads);
    Ok(last.map(|last| calls.range(0..last + 1).collect()))
}

/// The frames from `first` on, and then the [`tail`].
pub fn frames_to_the_end(reel: &Reel, first: u64) -> impl Iterator<Item = Result<Calls>> {
    let frames = reel.frames_from(first).take(reel.index.frames().saturating_sub(first) as usize);
    frames.chain(std::iter::once_with(|| tail(reel)).filter_map(Result::transpose))
}

impl Session {
    /// The hash of what a call that has yet to run will read.
    pub(crate) fn hash_read(&mut self, func: Func, words: &[u64]) -> Result<u64> {
        let live = self.contexts.live()?;
        let bytes = if reads_pixels(func) { live.read_again(func, words) } else { live.contents_read_by(func, words) };
        Ok(read_back_hash(&bytes.unwrap_or_default()))
    }

    /// Before a call that maps a buffer persistently for reading.
    pub(crate) fn note_read_mapping(&mut self, func: Func, words: &[u64]) -> Result<()> {
        let context = self.contexts.current();
        if let Some((buffer, read)) = self.contexts.live()?.buffer_of(func, words).zip(BufferRead::of(func, words)) {
            self.read_mappings.retain(|mapping| (mapping.0, mapping.1) != (context, buffer));
            self.read_mappings.push((context, buffer, read));
        }
        Ok(())
    }

    /// The hashes of the current context's persistent mappings, which the program may have read at any time.
    pub(crate) fn hash_read_mappings(&mut self) -> Vec<ReadBack> {
        let (context, mut hashes) = (self.contexts.current(), Vec::new());
        let Ok(live) = self.contexts.live() else { return hashes };
        let gpu_writes_buffers = self.cursor.gpu_writes_buffers;
        self.read_mappings.retain(|&(owner, buffer, read)| {
            if owner != context {
                return true;
            }
            // SAFETY: no pointers.
            let is_mapped = unsafe { gl!(live, glIsBuffer(buffer)) } != 0
                && live.with_buffer(buffer, |target| live.buffer_parameter(target, glapi::gl::BUFFER_MAPPED)) != 0;
            let bytes = if is_mapped && (gpu_writes_buffers || !read.may_only_write()) {
                live.buffer_contents(buffer, read)
            } else {
                None
            };
            hashes.extend(bytes.map(|bytes| ReadBack { recorded: None, replayed: read_back_hash(&bytes) }));
            is_mapped
        });
        hashes
    }
}
