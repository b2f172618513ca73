//! This process's one stream of records. Threads take turns, which gives their calls an order.

use crate::ring::{Control, Head, Ring, VARIABLE};
use crate::{allocator, context, sys};
use glapi::{Func, MAX_SLOTS, f};
use std::borrow::Cow;
use std::cell::UnsafeCell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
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

pub struct Launcher {
    pub control: &'static Control,
    path: PathBuf,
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

/// Runs when the shim is loaded, before the program can change its environment.
#[cfg_attr(preload, used, unsafe(link_section = ".init_array"))]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        launcher();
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

pub fn launcher() -> Option<&'static Launcher> {
    static LAUNCHER: OnceLock<Option<Launcher>> = OnceLock::new();
    let find = || {
        let path = PathBuf::from(std::env::var_os(VARIABLE)?);
        let control = Control::map(&File::options().read(true).write(true).open(&path).ok()?).ok()?;
        control.shim_loaded.store(true, Ordering::Relaxed);
        sys::pthread_atfork(0, 0, forked);
        Some(Launcher { control, path })
    };
    LAUNCHER.get_or_init(find).as_ref()
}

/// As they are when the first context is made, since a program may set them itself.
fn driver_settings() -> String {
    let line = |(name, value): (OsString, OsString)| {
        let (name, value) = (name.to_str()?, value.to_str()?);
        driver::is_driver_setting(name, value).then(|| format!("{name}={value}\n"))
    };
    std::env::vars_os().filter_map(line).collect()
}

fn open() -> Option<Stream> {
    let Launcher { control, path } = launcher().filter(|launcher| !launcher.control.closed.load(Ordering::Relaxed))?;
    let file = File::options().read(true).write(true).open(path).ok()?;
    let claim = |lane: &crate::ring::Lane| {
        lane.pid.compare_exchange(0, std::process::id(), Ordering::AcqRel, Ordering::Relaxed).is_ok()
    };
    let Some(index) = control.lanes.iter().position(claim) else {
        control.out_of_lanes.store(true, Ordering::Relaxed);
        return None;
    };
    let ring = Ring::map(&file, control, index).ok()?;
    let mut stream = Stream { ring, start: Instant::now(), binding: [0; 4], frames: 0 };
    RECORDING.store(true, Ordering::Relaxed);
    stream.record(Head::SETTINGS, &[Value::of(&driver_settings())]);
    stream.record(Head::HELLO, &[Value::of(&fs::read("/proc/self/cmdline").unwrap_or_default())]);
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

pub fn wants_checksums() -> bool {
    is_recording() && launcher().is_some_and(|launcher| launcher.control.checksums.load(Ordering::Relaxed))
}

pub fn wants_backtraces() -> bool {
    launcher().is_some_and(|launcher| launcher.control.backtraces.load(Ordering::Relaxed))
}

impl Stream {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        let written = self.ring.write(bytes);
        if written < bytes.len() {
            self.put_waiting(&bytes[written..]);
        }
    }

    /// The ring is full. If the launcher has gone, the program runs on unrecorded.
    #[cold]
    fn put_waiting(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && is_recording() {
            self.ring.publish();
            std::thread::sleep(Duration::from_micros(200));
            if self.ring.lane.closed.load(Ordering::Relaxed)
                || !launcher().is_some_and(|launcher| launcher.path.exists())
            {
                RECORDING.store(false, Ordering::Relaxed);
            } else {
                bytes = &bytes[self.ring.write(bytes)..];
            }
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
pub fn message(kind: u16, data: &[u8]) {
    with_stream(None, |stream| stream.record(kind, &[Value::of(data)]));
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
