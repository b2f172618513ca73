//! An update of one texture, and the thread that works on updates.

use crate::platform::{GL, Loan};
use anyhow::{Context, Result};
use glapi::{f, gl};
use reel::marks::{TextureChange, UNPACK};
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Mesa holds a lock on all of a share group's textures during an upload, and a draw waits for it. So the second
/// context uploads in bands, with a pause in which the render thread can take the lock.
const BAND_BYTES: u64 = 384 << 10;
const PAUSE: Duration = Duration::from_micros(10);

/// A pixel buffer that stays mapped. All 0 for none.
#[derive(Clone, Copy, Default)]
pub struct Buffer {
    pub name: u32,
    pub address: usize,
    pub bytes: usize,
}

pub struct TextureUpdate {
    pub target: u32,
    pub texture: u32,
    pub buffer: Buffer,
    /// Each with its place in the buffer, once it is there.
    pub changes: Vec<(TextureChange, Option<usize>)>,
    /// Passes when the second context's upload is complete.
    pub fence: Option<u64>,
    /// When the background thread worked on it.
    pub during: Option<Range<Instant>>,
}

impl TextureUpdate {
    /// What does not fit is later uploaded from where it is.
    ///
    /// # Safety
    /// The buffer is mapped, and nothing else uses it.
    unsafe fn fill(&mut self) {
        let mut end = 0;
        for (change, place) in self.changes.iter_mut().filter(|(change, _)| change.has_pixels()) {
            if end + change.data.len() <= self.buffer.bytes {
                // SAFETY: the caller's.
                unsafe { ((self.buffer.address + end) as *mut u8).copy_from(change.data.as_ptr(), change.data.len()) };
                *place = Some(end);
                end = (end + change.data.len()).next_multiple_of(64);
            }
        }
    }

    /// Leaves the texture bound. `between` runs before each band of `band_bytes`.
    ///
    /// # Safety
    /// A context that has the texture and the buffer is current, with GL's initial unpack state.
    pub unsafe fn upload_in_bands(&self, band_bytes: u64, mut between: impl FnMut()) {
        // SAFETY: the caller's. Each change's data was measured against its own unpack state.
        let call =
            |func, words: &[u32]| unsafe { GL.call(func, &Vec::from_iter(words.iter().map(|&word| word.into()))) };
        call(f::glBindTexture, &[self.target, self.texture]);
        for (change, place) in &self.changes {
            let unpack = |sets: bool| {
                for ((name, initial), value) in
                    UNPACK.into_iter().zip(change.unpack).filter(|(pair, value)| pair.1 != *value)
                {
                    call(f::glPixelStorei, &[name, if sets { value } else { initial }]);
                }
                place.map(|_| {
                    call(f::glBindBuffer, &[gl::PIXEL_UNPACK_BUFFER, if sets { self.buffer.name } else { 0 }])
                });
            };
            unpack(true);
            for (mut words, offset) in change.bands(band_bytes) {
                if let Some(pointer) = words.last_mut().filter(|_| !change.data.is_empty()) {
                    *pointer = place.unwrap_or(change.data.as_ptr() as usize) as u64 + offset;
                }
                between();
                // SAFETY: as above.
                unsafe { GL.call(change.func(), &words) };
            }
            unpack(false);
        }
    }

    /// # Safety
    /// As for [`TextureUpdate::upload_in_bands`].
    pub unsafe fn upload(&self) {
        // SAFETY: the caller's.
        unsafe { self.upload_in_bands(u64::MAX, || {}) }
    }
}

pub struct Background {
    updates: Option<Sender<TextureUpdate>>,
    pub done: Receiver<TextureUpdate>,
    thread: Option<JoinHandle<()>>,
}

fn work(updates: Receiver<TextureUpdate>, done: Sender<TextureUpdate>, uploads: bool, jitter_ms: u64) {
    let dawdle =
        || (jitter_ms > 0).then(|| std::thread::sleep(Duration::from_micros(fastrand::u64(..1000 * jitter_ms))));
    for mut update in updates {
        let start = Instant::now();
        dawdle();
        // SAFETY: an update's texture and buffer are its own until it is handed back, and the context is current.
        unsafe {
            update.fill();
            if uploads {
                update.upload_in_bands(BAND_BYTES, || dawdle().unwrap_or_else(|| std::thread::sleep(PAUSE)));
                GL.call(f::glBindTexture, &[update.target.into(), 0]);
                update.fence = Some(GL.call(f::glFenceSync, &[gl::SYNC_GPU_COMMANDS_COMPLETE.into(), 0]));
                GL.call(f::glFlush, &[]);
            }
        }
        update.during = Some(start..Instant::now());
        _ = done.send(update);
    }
}

impl Background {
    /// With a context, which has to outlive this, the thread also uploads.
    pub fn start(context: Option<Loan>, jitter_ms: u64) -> Result<Background> {
        let ((updates, incoming), (outgoing, done), (report, started)) = (channel(), channel(), channel());
        let thread = std::thread::Builder::new().spawn(move || {
            let is_current = context.as_ref().is_none_or(Loan::make_current);
            _ = report.send(is_current);
            if is_current {
                work(incoming, outgoing, context.is_some(), jitter_ms);
            }
            context.inspect(Loan::release);
        })?;
        let background = Background { updates: Some(updates), done, thread: Some(thread) };
        started.recv()?.then_some(background).context("a context cannot be current without a surface")
    }

    pub fn send(&self, update: TextureUpdate) {
        self.updates.as_ref().map(|updates| updates.send(update));
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.updates = None;
        self.thread.take().map(JoinHandle::join);
    }
}
