//! Keeps a small picture about once a second, which a replay is later held against.
//!
//! The frame is read into a pixel buffer and fetched once a fence says that it is there, so that after its first frames
//! the game never waits for the GPU.

use crate::context::Current;
use crate::ring::Head;
use crate::stream::{self, SpinLock};
use driver::{Live, gl};
use glapi::{Target, gl};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const EVERY: Duration = Duration::from_secs(1);

static LAST: SpinLock<Option<Instant>> = SpinLock::new(None);

/// A frame on its way from the GPU.
pub struct Transfer {
    frame: u64,
    size: [u32; 2],
    buffer: u32,
    fence: u64,
}

/// Frames 0, 1, 2, 4, 8... also get one, for programs that run for less than a second. So do those at snapshots, so
/// that a short file of the last frames has one. `frame` counts from the first that may be kept.
pub fn is_due(frame: u64, has_snapshot: bool) -> bool {
    // That driver of Mesa's draws nothing, so a read gives stale memory, which no replay would match.
    static DRAWS_NOTHING: LazyLock<bool> = LazyLock::new(|| std::env::var_os("GALLIUM_NOOP").is_some());
    if *DRAWS_NOTHING {
        return false;
    }
    LAST.with(|last| {
        let is_due = has_snapshot || frame.count_ones() <= 1 || last.is_none_or(|last| last.elapsed() >= EVERY);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    })
}

pub fn send(frame: u64, size: [u32; 2], rgba: &[u8]) {
    let (small, rgb) = driver::thumbnail(rgba, size);
    let sides = [size, small].concat().into_iter().flat_map(u32::to_le_bytes);
    stream::message(None, Head::THUMBNAIL, &Vec::from_iter(frame.to_le_bytes().into_iter().chain(sides).chain(rgb)));
}

/// A software rasteriser waits for the frame either way. Its pixel buffer would come from `malloc`, and freeing a block of
/// that size changes when glibc trims the program's heap. On zink (Mesa 25.0), a transfer from a window can lose the next
/// frame's clear, or hang the program.
pub fn can_transfer(live: &Live) -> bool {
    (live.version.at_least(32, 30) || live.version.at_least(30, 0) && live.has("GL_ARB_sync"))
        && !live.rasterizes_on_cpu()
        && !live.string(gl::RENDERER).starts_with("zink")
}

impl Transfer {
    /// Starts to read the current read buffer. `None` if GL refuses.
    pub fn start(live: &Live, frame: u64, size @ [width, height]: [u32; 2]) -> Option<Transfer> {
        let (mut buffer, before) = (0u32, live.bound(Target::PixelPack));
        // SAFETY: there is room for one name, and the pixels go into a buffer that is as large as they are.
        unsafe {
            gl!(live, glGenBuffers(1, &raw mut buffer));
            live.with_plain_packing(|| {
                gl!(live, glBindBuffer(gl::PIXEL_PACK_BUFFER, buffer));
                gl!(live, glBufferData(gl::PIXEL_PACK_BUFFER, bytes(size), 0, gl::STREAM_READ));
                gl!(live, glReadPixels(0, 0, width, height, gl::RGBA, gl::UNSIGNED_BYTE, 0));
                gl!(live, glBindBuffer(gl::PIXEL_PACK_BUFFER, before));
            });
            if live.take_error() != 0 {
                gl!(live, glDeleteBuffers(1, &raw const buffer));
                return None;
            }
            Some(Transfer { frame, size, buffer, fence: gl!(live, glFenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0)) })
        }
    }

    fn has_arrived(&self, live: &Live) -> bool {
        // SAFETY: the fence is ours.
        unsafe { gl!(live, glClientWaitSync(self.fence, 0, 0)) as u32 != gl::TIMEOUT_EXPIRED }
    }

    fn finish(self, live: &Live) {
        // SAFETY: the mapping is as long as the buffer, and both objects are ours.
        unsafe {
            live.with_buffer(self.buffer, |target| {
                let pixels = gl!(live, glMapBufferRange(target, 0, bytes(self.size), gl::MAP_READ_BIT)) as *const u8;
                if !pixels.is_null() {
                    send(self.frame, self.size, std::slice::from_raw_parts(pixels, bytes(self.size)));
                    gl!(live, glUnmapBuffer(target));
                }
            });
            gl!(live, glDeleteSync(self.fence));
            gl!(live, glDeleteBuffers(1, &raw const self.buffer));
        }
    }
}

fn bytes([width, height]: [u32; 2]) -> usize {
    4 * width as usize * height as usize
}

impl Current {
    /// The first transfer is waited for, since the driver may compile a shader for it. lavapipe does that on a thread of
    /// its own, which crashes if the program exits meanwhile.
    pub fn follow_transfer(&mut self, transfer: Transfer) {
        static IS_FIRST: AtomicBool = AtomicBool::new(true);
        if IS_FIRST.swap(false, Ordering::Relaxed) {
            transfer.finish(&self.live);
        } else {
            self.transfers.push(transfer);
        }
    }

    /// Sends the thumbnails that the GPU has finished.
    pub fn collect_thumbnails(&mut self) {
        if !self.in_primitive {
            let live = &self.live;
            self.transfers.extract_if(.., |transfer| transfer.has_arrived(live)).for_each(|done| done.finish(live));
        }
    }

    /// Before the program binds or deletes a buffer. It may make a name up or use a stale one, which could be ours.
    pub fn free_buffer_name(&mut self, name: u32) {
        if !self.in_primitive {
            let live = &self.live;
            self.transfers.extract_if(.., |transfer| transfer.buffer == name).for_each(|taken| taken.finish(live));
        }
    }
}
