//! Contexts, surfaces and frames, whichever window system they come from. The trace numbers them from 1.

use crate::callers::Callers;
use crate::client::ClientMemory;
use crate::extensions::Extensions;
use crate::loader::DRIVER;
use crate::mappings::Mappings;
use crate::stopwatch::Stopwatch;
use crate::stream::{self, Binding, SpinLock, Value};
use crate::surface::{Measure, Surface, pixel_format};
use crate::{sys, unknown};
use driver::Live;
use glapi::{Func, f, gl};
use std::cell::{Cell, UnsafeCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// What the program asked for; the parameters of a `reelContext`.
#[derive(Clone, Copy)]
pub struct Request {
    pub es: bool,
    pub major: u32,
    pub minor: u32,
    pub profile: u32,
    pub flags: u32,
}

impl Request {
    pub const LEGACY: Request = Request { es: false, major: 1, minor: 0, profile: 2, flags: 0 };
}

/// A context that has been current.
pub struct Current {
    pub live: Live,
    pub binding: Binding,
    pub mappings: Arc<Mappings>,
    pub client: ClientMemory,
    pub extensions: Extensions,
    pub callers: Callers,
    /// Between `glBegin` and `glEnd`, where GL allows no query.
    pub in_primitive: bool,
    /// Whether anything was drawn since the last frame.
    pub drew: bool,
    surface: Option<Arc<Surface>>,
    /// The viewport sizes that did not turn out to be a new size of the window.
    viewports: Vec<[u32; 2]>,
    /// Whether the window was resized after this frame began.
    resized: bool,
    /// Whether the last frame was ended by a flush.
    ended_by_flush: bool,
}

struct Context {
    id: u32,
    mappings: Arc<Mappings>,
    current: UnsafeCell<Option<Current>>,
}

// SAFETY: only the thread on which the context is current touches `current`, and GL allows just one.
unsafe impl Sync for Context {}
// SAFETY: nothing in it is tied to a thread.
unsafe impl Send for Context {}

/// A destroyed context lives on while it is current.
impl Drop for Context {
    fn drop(&mut self) {
        stream::plain(None, f::reelDestroyContext, &[self.id.into()]);
    }
}

struct Registry {
    contexts: BTreeMap<u64, Arc<Context>>,
    surfaces: BTreeMap<u64, Arc<Surface>>,
    off_screen: Vec<u64>,
    made: [u32; 2],
    /// Whether the program has shown that it ends frames by swapping.
    has_window_or_swapped: bool,
}

const EMPTY: Registry = Registry {
    contexts: BTreeMap::new(),
    surfaces: BTreeMap::new(),
    off_screen: Vec::new(),
    made: [0; 2],
    has_window_or_swapped: false,
};
static REGISTRY: SpinLock<Registry> = SpinLock::new(EMPTY);

/// Has no destructor, so that calls from other thread-local destructors still find it.
struct Thread {
    /// An `Arc` of the current context.
    context: Cell<*const Context>,
    /// Inside a call, so that further calls are the driver's or an overlay's.
    shielded: Cell<bool>,
    stopwatch: Stopwatch,
}

thread_local! {
    static THREAD: Thread = const {
        Thread { context: Cell::new(std::ptr::null()), shielded: Cell::new(false), stopwatch: Stopwatch::new() }
    };
}

pub fn is_shielded() -> bool {
    THREAD.with(|thread| thread.shielded.get())
}

pub fn shielded<T>(work: impl FnOnce() -> T) -> T {
    THREAD.with(|thread| {
        let before = thread.shielded.replace(true);
        let result = if before { work() } else { thread.stopwatch.inside(work) };
        thread.shielded.set(before);
        result
    })
}

/// # Safety
/// The caller is shielded, and holds no other reference from here.
unsafe fn current<'a>(thread: &Thread) -> Option<&'a mut Current> {
    // SAFETY: the thread holds an `Arc`, and nobody else uses a context while it is current here.
    unsafe { (*thread.context.get().as_ref()?.current.get()).as_mut() }
}

/// Runs `work` shielded, with the current context if there is one. `None` inside another call.
#[inline]
pub fn outermost<T>(work: impl FnOnce(Option<&mut Current>) -> T) -> Option<T> {
    THREAD.with(|thread| {
        if thread.shielded.replace(true) {
            return None;
        }
        // SAFETY: we have just raised the shield.
        let result = thread.stopwatch.inside(|| work(unsafe { current(thread) }));
        thread.shielded.set(false);
        Some(result)
    })
}

/// # Safety
/// As for [`SpinLock::reset`].
pub unsafe fn forget_all() {
    // SAFETY: the caller's.
    unsafe { REGISTRY.reset(EMPTY) };
    THREAD.with(|thread| thread.context.set(std::ptr::null()));
}

fn register(handle: u64, share: u64, request: Request) -> Arc<Context> {
    stream::connect();
    REGISTRY.with(|registry| {
        registry.made[0] += 1;
        let (id, shared) = (registry.made[0], registry.contexts.get(&share));
        let Request { es, major, minor, profile, flags } = request;
        let words = [id, shared.map_or(0, |context| context.id), es.into(), major, minor, profile, flags & 7];
        stream::plain(None, f::reelContext, &words.map(u64::from));
        let mappings = shared.map(|context| context.mappings.clone()).unwrap_or_default();
        let context = Arc::new(Context { id, mappings, current: UnsafeCell::new(None) });
        registry.contexts.insert(handle, context.clone());
        context
    })
}

/// Takes the result of a call that creates a context, and returns it.
pub fn created(handle: u64, share: u64, request: impl FnOnce() -> Request) -> u64 {
    match (handle, stream::launcher()) {
        (0, Some(launcher)) => launcher.control.context_failed.store(true, Ordering::Relaxed),
        _ => _ = register(handle, share, request()),
    }
    handle
}

pub fn destroy(handle: u64) {
    REGISTRY.with(|registry| registry.contexts.remove(&handle));
}

pub fn created_off_screen(handle: u64) -> u64 {
    REGISTRY.with(|registry| registry.off_screen.push(handle));
    handle
}

pub fn destroy_surface(handle: u64) {
    REGISTRY.with(|registry| {
        registry.off_screen.retain(|&other| other != handle);
        registry.surfaces.remove(&handle)
    });
}

pub fn release() {
    // SAFETY: hooks are shielded. The pointer came from `Arc::into_raw`.
    THREAD.with(|thread| unsafe {
        if let Some(current) = current(thread) {
            current.surface = None;
        }
        let context = thread.context.replace(std::ptr::null());
        if !context.is_null() {
            drop(Arc::from_raw(context));
        }
    });
}

fn surface(handle: u64, display: u64, measure: Measure, live: &Live) -> Arc<Surface> {
    let known = REGISTRY.with(|registry| registry.surfaces.get(&handle).cloned());
    let surface = known.unwrap_or_else(|| {
        let format = pixel_format(live);
        REGISTRY.with(|registry| {
            registry.made[1] += 1;
            let window = !registry.off_screen.contains(&handle);
            registry.has_window_or_swapped |= window;
            let surface = Arc::new(Surface::new(registry.made[1], window, format, handle, measure));
            registry.surfaces.insert(handle, surface.clone());
            surface
        })
    });
    surface.display.store(display, Ordering::Relaxed);
    surface.remeasure();
    surface
}

pub fn make_current(
    handle: u64,
    display: u64,
    surfaces: [u64; 2],
    measure: Measure,
    forward: impl FnOnce() -> u64,
) -> u64 {
    let result = forward();
    if result as u32 == 0 {
        return result;
    }
    let known = REGISTRY.with(|registry| registry.contexts.get(&handle).cloned());
    release();
    if handle == 0 {
        return result;
    }
    // One that was made out of our sight, as before a `fork`, is taken for a legacy context.
    let context = known.unwrap_or_else(|| register(handle, 0, Request::LEGACY));
    // SAFETY: the context is now current on this thread, and hooks are shielded.
    let slot = unsafe { &mut *context.current.get() };
    let is_new = slot.is_none();
    let current = slot.get_or_insert_with(|| {
        // SAFETY: `Current` is used only while its context is current.
        let live = unsafe { Live::new(&DRIVER) };
        Current {
            extensions: Extensions::of(&live),
            live,
            binding: [0; 4],
            mappings: context.mappings.clone(),
            client: ClientMemory::default(),
            callers: Callers::default(),
            in_primitive: false,
            drew: false,
            surface: None,
            viewports: Vec::new(),
            resized: false,
            ended_by_flush: false,
        }
    });
    let describe = |handle: u64| (handle != 0).then(|| surface(handle, display, measure, &current.live));
    let draw = describe(surfaces[0]);
    let read = if surfaces[0] == surfaces[1] { draw.clone() } else { describe(surfaces[1]) };
    let id = |surface: &Option<Arc<Surface>>| surface.as_ref().map_or(0, |surface| surface.id);
    current.binding = [context.id, id(&draw), id(&read), sys::gettid() as u32];
    current.surface = draw;
    if is_new {
        let [vendor, renderer, version] = [gl::VENDOR, gl::RENDERER, gl::VERSION].map(|name| current.live.string(name));
        let extensions = current.extensions.joined.to_bytes();
        current.record(
            f::reelDriver,
            &[Value::of(&vendor), Value::of(&renderer), Value::of(&version), Value::of(extensions)],
        );
    }
    THREAD.with(|thread| thread.context.set(Arc::into_raw(context)));
    result
}

pub fn swap(handle: u64, forward: impl FnOnce() -> u64) -> u64 {
    let surface = REGISTRY.with(|registry| {
        registry.has_window_or_swapped = true;
        registry.surfaces.get(&handle).cloned()
    });
    // SAFETY: hooks are shielded.
    let current = THREAD.with(|thread| unsafe { current(thread) });
    match (current, surface) {
        (Some(current), Some(surface)) if current.binding[1] == surface.id => {
            // A swap straight after such a flush shows the same frame.
            if !std::mem::take(&mut current.ended_by_flush) || current.drew {
                current.end_frame();
            }
            let result = forward();
            if stream::is_recording() && surface.remeasure() {
                current.viewports.clear();
            }
            result
        }
        (_, surface) => {
            surface.inspect(|surface| stream::end_frame(None, surface.id, None));
            forward()
        }
    }
}

impl Current {
    pub fn record(&self, func: Func, values: &[Value]) {
        stream::record(Some(self.binding), func, values);
    }

    #[inline]
    pub fn plain(&self, func: Func, words: &[u64]) {
        stream::plain(Some(self.binding), func, words);
    }

    /// The picture, unless the window was resized during the frame and the driver may not have followed.
    fn picture(&self) -> Option<([u32; 2], Vec<u8>)> {
        let surface =
            self.surface.as_ref().filter(|surface| !self.in_primitive && surface.measure() == surface.size())?;
        let [width, height] = surface.size();
        let pixels = self.live.read_window(width, height, 0);
        (!self.resized || pixels == self.live.read_window(width, height, 0xff)).then_some(([width, height], pixels))
    }

    fn end_frame(&mut self) {
        let [_, draw, read, _] = self.binding;
        let picture = (stream::wants_checksums() && draw == read).then(|| self.picture()).flatten();
        self.resized = false;
        unknown::report();
        self.callers.end_frame();
        if let Some(nanoseconds) = THREAD.with(|thread| thread.stopwatch.end_frame()) {
            self.plain(f::reelOwnTime, &[nanoseconds]);
        }
        stream::end_frame(Some(self.binding), draw, picture);
        self.client.forget_pages();
        self.drew = false;
    }

    /// After a `glFlush` or `glFinish`, which is how a program with nothing to swap ends a frame.
    pub fn flushed(&mut self) {
        let single_buffered = self.surface.as_ref().is_some_and(|surface| surface.is_single_buffered_window());
        if self.drew && (single_buffered || !REGISTRY.with(|registry| registry.has_window_or_swapped)) {
            self.end_frame();
            self.ended_by_flush = true;
        }
    }

    /// A new viewport size is the usual sign of a resize.
    pub fn before_viewport(&mut self, size: [u32; 2]) {
        let Some(surface) = &self.surface else { return };
        if size == surface.size() || self.viewports.contains(&size) {
            return;
        }
        let resized = surface.remeasure();
        self.resized |= resized;
        if resized || self.viewports.len() == 64 {
            self.viewports.clear();
        }
        self.viewports.push(size);
    }
}
