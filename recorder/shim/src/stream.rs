//! This process's one stream of records. Threads take turns, which gives their calls an order.

use crate::link::{self, Notice};
use crate::ring::{Head, Lane, Ring};
use crate::{allocator, context, sampler, sys};
use glapi::{Func, MAX_SLOTS, f};
use std::borrow::Cow;
use std::cell::UnsafeCell;
use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::time::{Duration, Instant};

pub enum Value<'a> {
    Word(u64),
    Address(u64),
    Data(Cow<'a, [u8]>),
}

impl<'a> Value<'a> {
    pub fn of(bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Value<'a> {
        Value::Data(Cow::Borrowed(bytes.as_ref()))
    }
}

/// The arguments of a `reelMakeCurrent`: context, draw surface, read surface and thread.
pub type Binding = [u32; 4];

/// A lock that a forked child can break, whichever thread held it.
pub struct SpinLock<T> {
    held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `held` admits one thread at a time.
unsafe impl<T: Send> Sync for SpinLock<T> {}

impl<T> SpinLock<T> {
    pub const fn new(value: T) -> Self {
        SpinLock { held: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        while self.held.swap(true, Ordering::Acquire) {
            std::thread::yield_now();
        }
        // SAFETY: we hold the lock.
        let result = work(unsafe { &mut *self.value.get() });
        self.held.store(false, Ordering::Release);
        result
    }

    /// Replaces the value without dropping it, since it may be half changed.
    ///
    /// # Safety
    /// This is the only thread, and it is not inside [`SpinLock::with`].
    pub unsafe fn reset(&self, value: T) {
        // SAFETY: the caller's.
        unsafe { self.value.get().write(value) };
        self.held.store(false, Ordering::Release);
    }
}

struct Stream {
    ring: Ring,
    start: Instant,
    binding: Binding,
    frames: u64,
}

static STREAM: SpinLock<Option<Stream>> = SpinLock::new(None);
static TRIED: AtomicBool = AtomicBool::new(false);
static RECORDING: AtomicBool = AtomicBool::new(false);
static LANE: AtomicPtr<Lane> = AtomicPtr::new(std::ptr::null_mut());

#[cfg_attr(preload, used, unsafe(link_section = ".init_array"))]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        sys::pthread_atfork(0, 0, forked);
    }
    on_load
};

extern "C" fn forked() {
    RECORDING.store(false, Ordering::Relaxed);
    TRIED.store(false, Ordering::Relaxed);
    // SAFETY: a forked child has one thread, and the shim never forks.
    unsafe {
        allocator::forget_free_blocks();
        STREAM.reset(None);
        context::forget_all();
    }
}

/// As they are when the first context is made, since a program may set them itself.
fn driver_settings() -> String {
    let line = |(name, value): (OsString, OsString)| {
        let (name, value) = (name.to_str()?, value.to_str()?);
        driver::is_driver_setting(name, value).then(|| format!("{name}={value}\n"))
    };
    std::env::vars_os().filter_map(line).collect()
}

/// A sandbox may lack `/proc`, and `std` has no arguments while other libraries' constructors run.
fn command_line() -> Vec<u8> {
    let of_std = |_| std::env::args_os().flat_map(|word| word.into_encoded_bytes().into_iter().chain([0])).collect();
    std::fs::read("/proc/self/cmdline").unwrap_or_else(of_std)
}

fn open() -> Option<Stream> {
    let warn = |error: &std::io::Error| {
        link::notify(Notice::Warning, &format!("a process was not recorded, since it cannot map its ring: {error}"));
    };
    let ring = Ring::map(&link::ask_for_ring()?).inspect_err(warn).ok()?;
    LANE.store(std::ptr::from_ref(ring.lane).cast_mut(), Ordering::Release);
    sampler::follow(ring.lane);
    let mut stream = Stream { ring, start: Instant::now(), binding: [0; 4], frames: 0 };
    RECORDING.store(true, Ordering::Relaxed);
    stream.record(Head::SETTINGS, &[Value::of(&driver_settings())]);
    stream.record(Head::HELLO, &[Value::of(&command_line())]);
    Some(stream)
}

/// Starts the stream, the first time. Only a process that makes a context gets one.
pub fn connect() {
    STREAM.with(|stream| {
        if !TRIED.swap(true, Ordering::Relaxed) {
            *stream = open();
        }
    });
}

#[inline]
pub fn is_recording() -> bool {
    RECORDING.load(Ordering::Relaxed)
}

/// `None` unless this process is being recorded.
#[inline]
pub fn lane() -> Option<&'static Lane> {
    // SAFETY: a lane is never unmapped.
    unsafe { LANE.load(Ordering::Acquire).as_ref() }.filter(|_| is_recording())
}

pub fn wants_checksums() -> bool {
    lane().is_some_and(|lane| lane.checksums.load(Ordering::Relaxed) && lane.snapshots.may_keep_frames())
}

pub fn wants_backtraces() -> bool {
    lane().is_some_and(|lane| lane.backtraces.load(Ordering::Relaxed))
}

/// Waits for the launcher to do something, and says whether it did. If it has gone, the program runs on unrecorded.
pub fn wait_until(mut is_done: impl FnMut() -> bool) -> bool {
    const PATIENCE: Duration = Duration::from_millis(100);
    let mut heard = Instant::now();
    while let Some(lane) = lane() {
        std::thread::sleep(Duration::from_micros(200));
        let is_overdue = heard.elapsed() > PATIENCE;
        if lane.closed.load(Ordering::Relaxed) || is_overdue && !link::has_launcher() {
            RECORDING.store(false, Ordering::Relaxed);
        } else if is_done() {
            return true;
        } else if is_overdue {
            heard = Instant::now();
        }
    }
    false
}

impl Stream {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        let written = self.ring.write(bytes);
        if written < bytes.len() {
            self.put_waiting(&bytes[written..]);
        }
    }

    /// The ring is full.
    #[cold]
    fn put_waiting(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && is_recording() {
            self.ring.publish();
            wait_until(|| bytes.split_off(..self.ring.write(bytes)).is_some_and(|written| !written.is_empty()));
        }
    }

    #[inline]
    fn put_words(&mut self, words: &[u64]) {
        // SAFETY: any word is eight valid bytes.
        self.put(unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) });
    }

    #[inline]
    fn plain(&mut self, func: Func, words: &[u64]) {
        self.put_words(&[func.index() as u64]);
        self.put_words(words);
        self.ring.publish();
    }

    fn record(&mut self, func: u16, values: &[Value]) {
        let (mut head, mut words) = (Head { func, data: 0, addresses: 0 }, [0; MAX_SLOTS]);
        for (slot, value) in values.iter().enumerate() {
            head.data |= u32::from(matches!(value, Value::Data(_))) << slot;
            head.addresses |= u32::from(matches!(value, Value::Address(_))) << slot;
            words[slot] = match value {
                Value::Word(word) | Value::Address(word) => *word,
                Value::Data(data) => data.len() as u64,
            };
        }
        self.put_words(&[head.word()]);
        self.put_words(&words[..values.len()]);
        for value in values {
            if let Value::Data(data) = value {
                self.put(data);
            }
        }
        self.ring.publish();
    }
}

/// `binding` is the calling thread's, for a record that needs a current context.
#[inline]
fn with_stream(binding: Option<Binding>, work: impl FnOnce(&mut Stream)) {
    STREAM.with(|stream| {
        let Some(stream) = stream.as_mut().filter(|_| is_recording()) else { return };
        if let Some(binding) = binding.filter(|binding| *binding != stream.binding) {
            stream.binding = binding;
            stream.plain(f::reelMakeCurrent, &binding.map(u64::from));
        }
        work(stream);
    });
}

/// Records a call that has no pointers.
#[inline]
pub fn plain(binding: Option<Binding>, func: Func, words: &[u64]) {
    with_stream(binding, |stream| stream.plain(func, words));
}

pub fn record(binding: Option<Binding>, func: Func, values: &[Value]) {
    with_stream(binding, |stream| stream.record(func.index() as u16, values));
}

/// Records a call and the event that refers to it, with nothing of another thread's between them.
pub fn together(binding: Binding, records: &[(Func, &[Value])]) {
    with_stream(Some(binding), |stream| {
        records.iter().for_each(|(func, values)| stream.record(func.index() as u16, values));
    });
}

/// Sends the launcher something that is not a call.
pub fn message(binding: Option<Binding>, kind: u16, data: &[u8]) {
    with_stream(binding, |stream| stream.record(kind, &[Value::of(data)]));
}

/// How many frames have ended.
pub fn frames() -> u64 {
    STREAM.with(|stream| stream.as_ref().map_or(0, |stream| stream.frames))
}

pub fn touched_bytes() -> u64 {
    STREAM.with(|stream| stream.as_ref().map_or(0, |stream| stream.ring.touched_bytes()))
}

/// `picture` is the frame's size and pixels, for a checksum.
pub fn end_frame(binding: Option<Binding>, surface: u32, picture: Option<([u32; 2], Vec<u8>)>) {
    with_stream(binding, |stream| {
        if let Some((size, pixels)) = &picture {
            let [width, height] = size.map(|side| Value::Word(side.into()));
            stream.record(f::reelChecksum.index() as u16, &[width, height, Value::of(pixels)]);
        }
        stream.plain(f::reelSwap, &[surface.into(), stream.start.elapsed().as_nanos() as u64]);
        stream.frames += 1;
        if stream.ring.lane.closed.load(Ordering::Relaxed) {
            RECORDING.store(false, Ordering::Relaxed);
        }
    });
}

/// Names something that the program did and that the trace lacks.
pub fn unrecorded(name: &str) {
    record(None, f::reelUnrecorded, &[Value::of(name)]);
}
