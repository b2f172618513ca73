//! Contexts and surfaces, whichever window system they come from. The trace numbers them from 1.

use crate::callers::Callers;
use crate::client::ClientMemory;
use crate::extensions::Extensions;
use crate::frames::{self, Frame};
use crate::link::{self, Notice};
use crate::loader::DRIVER;
use crate::mappings::{DrawFaults, Mappings};
use crate::sampler::Place;
use crate::stopwatch::{Stopwatch, Times};
use crate::stream::{self, Binding, SpinLock, Value};
use crate::surface::{Surface, WindowSystem, pixel_format};
use crate::sys;
use crate::thumbnails::Transfer;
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
    /// The flags that GLX and EGL take as bits: debug, forward-compatible and robust access.
    pub const BIT_FLAGS: u32 = 7;
    pub const NO_ERROR: u32 = 8;
}

/// A context that has been current.
pub struct Current {
    pub live: Live,
    pub binding: Binding,
    pub mappings: Arc<Mappings>,
    pub draw_faults: DrawFaults,
    pub client: ClientMemory,
    pub extensions: Extensions,
    pub callers: Callers,
    /// Between `glBegin` and `glEnd`, where GL allows no query.
    pub in_primitive: bool,
    pub frame: Frame,
    pub transfers: Vec<Transfer>,
    /// The program's GL error that we took in order to see our own, or 0. Its next `glGetError` gets it.
    pub held_error: Cell<u32>,
    /// The one that is drawn to.
    pub surface: Option<Arc<Surface>>,
    /// The viewport sizes that did not turn out to be a new size of the window.
    pub viewports: Vec<[u32; 2]>,
    system: &'static WindowSystem,
    /// The display, draw surface, read surface and context, as the window system knows them.
    handles: [u64; 4],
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
}

const EMPTY: Registry =
    Registry { contexts: BTreeMap::new(), surfaces: BTreeMap::new(), off_screen: Vec::new(), made: [0; 2] };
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

/// For a hook, which is shielded. `None` if no context is current. `work` must not call this again.
pub fn with_current<T>(work: impl FnOnce(&mut Current) -> T) -> Option<T> {
    // SAFETY: hooks are shielded, and the reference ends with `work`.
    THREAD.with(|thread| unsafe { current(thread) }.map(work))
}

/// Ends a frame for this thread's stopwatch.
pub fn frame_times(is_disturbed: bool) -> Option<Times> {
    THREAD.with(|thread| thread.stopwatch.end_frame(is_disturbed))
}

/// For a call that the program made, and none that the recorder adds.
#[inline]
pub fn in_driver<T>(call: Place, work: impl FnOnce() -> T) -> T {
    THREAD.with(|thread| thread.stopwatch.in_driver(call, work))
}

pub fn excuse(ticks: u64) {
    THREAD.with(|thread| thread.stopwatch.excuse(ticks));
}

/// For a query that the recorder adds.
pub fn own_query(query: &mut dyn FnMut() -> u64) -> u64 {
    THREAD.with(|thread| thread.stopwatch.own_query(query))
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
    frames::forget_all();
    THREAD.with(|thread| thread.context.set(std::ptr::null()));
}

fn register(handle: u64, share: u64, request: Request) -> Arc<Context> {
    stream::connect();
    REGISTRY.with(|registry| {
        registry.made[0] += 1;
        let (id, shared) = (registry.made[0], registry.contexts.get(&share));
        let Request { es, major, minor, profile, flags } = request;
        let words = [id, shared.map_or(0, |context| context.id), es.into(), major, minor, profile, flags];
        stream::plain(None, f::reelContext, &words.map(u64::from));
        let mappings = shared.map(|context| context.mappings.clone()).unwrap_or_default();
        let context = Arc::new(Context { id, mappings, current: UnsafeCell::new(None) });
        registry.contexts.insert(handle, context.clone());
        context
    })
}

/// Takes the result of a call that creates a context, and returns it.
pub fn created(handle: u64, share: u64, request: impl FnOnce() -> Request) -> u64 {
    match handle {
        0 => link::notify(Notice::ContextRefused, ""),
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

/// The window system flushes the context or sets a fence in it, so another thread may count on its work.
pub fn note_sync() {
    with_current(|current| current.plain(f::reelSync, &[]));
}

pub fn release() {
    note_sync();
    leave();
}

fn leave() {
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

/// `None` for one that has never been current.
pub fn surface_named(handle: u64) -> Option<Arc<Surface>> {
    REGISTRY.with(|registry| registry.surfaces.get(&handle).cloned())
}

fn surface(handle: u64, display: u64, system: &'static WindowSystem, live: &Live) -> Arc<Surface> {
    let surface = surface_named(handle).unwrap_or_else(|| {
        let format = pixel_format(live);
        REGISTRY.with(|registry| {
            registry.made[1] += 1;
            let window = !registry.off_screen.contains(&handle);
            if window {
                frames::note_window();
            }
            let surface = Arc::new(Surface::new(registry.made[1], window, format, handle, system));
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
    system: &'static WindowSystem,
    forward: impl FnOnce() -> u64,
) -> u64 {
    if with_current(|current| current.handles[3] != handle) == Some(true) {
        note_sync();
    }
    let result = forward();
    if result as u32 == 0 {
        return result;
    }
    let known = REGISTRY.with(|registry| registry.contexts.get(&handle).cloned());
    leave();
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
            draw_faults: DrawFaults::default(),
            client: ClientMemory::default(),
            callers: Callers::default(),
            in_primitive: false,
            frame: Frame::default(),
            transfers: Vec::new(),
            held_error: Cell::new(0),
            surface: None,
            viewports: Vec::new(),
            system,
            handles: [0; 4],
        }
    });
    let describe = |handle: u64| (handle != 0).then(|| surface(handle, display, system, &current.live));
    let draw = describe(surfaces[0]);
    let read = if surfaces[0] == surfaces[1] { draw.clone() } else { describe(surfaces[1]) };
    let id = |surface: &Option<Arc<Surface>>| surface.as_ref().map_or(0, |surface| surface.id);
    current.binding = [context.id, id(&draw), id(&read), sys::gettid() as u32];
    (current.surface, current.handles) = (draw, [display, surfaces[0], surfaces[1], handle]);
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

impl Current {
    pub fn record(&self, func: Func, values: &[Value]) {
        stream::record(Some(self.binding), func, values);
    }

    #[inline]
    pub fn plain(&self, func: Func, words: &[u64]) {
        stream::plain(Some(self.binding), func, words);
    }

    /// Runs `work` with the surface that is drawn to as the one that is read from.
    pub fn reading_draw_surface<T>(&self, work: impl FnOnce() -> T) -> T {
        let [display, draw, read, context] = self.handles;
        if draw == read {
            return work();
        }
        (self.system.make_current)([display, draw, draw, context]);
        let result = work();
        (self.system.make_current)(self.handles);
        result
    }

    /// A new viewport size is the usual sign of a resize.
    pub fn before_viewport(&mut self, size: [u32; 2]) {
        let Some(surface) = &self.surface else { return };
        if size == surface.size() || self.viewports.contains(&size) {
            return;
        }
        let resized = surface.remeasure();
        self.frame.resized |= resized;
        if resized || self.viewports.len() == 64 {
            self.viewports.clear();
        }
        self.viewports.push(size);
    }
}
