//! The GLX and EGL functions that we intercept. All take at most six integers, so one signature serves.

#![allow(non_snake_case)]

use crate::sampler::Place;
use crate::{context, egl, frames, glx, link, loader, stream, surface, sys, xfont};
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};

type Entry = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;

/// A call that has yet to be forwarded.
pub struct Hooked {
    pub name: &'static CStr,
    pub args: [u64; 6],
    target: usize,
}

impl Hooked {
    pub fn forward(&self) -> u64 {
        context::in_driver(Place::WindowSystem(self.name), || call(self.target, &self.args))
    }

    /// The pairs of a list of attributes that ends in `end`.
    pub fn attributes(&self, arg: usize, end: u32) -> Vec<[u32; 2]> {
        let list = self.args[arg] as *const u32;
        // SAFETY: the driver has accepted the list, so it is null or ends properly.
        let pair = |at: usize| unsafe {
            (!list.is_null() && *list.add(at) != end).then(|| [*list.add(at), *list.add(at + 1)])
        };
        (0..).step_by(2).map_while(pair).collect()
    }
}

/// Calls a GLX or EGL function.
pub fn call(address: usize, args: &[u64]) -> u64 {
    let [a, b, c, d, e, f] = std::array::from_fn(|at| args.get(at).copied().unwrap_or(0));
    // SAFETY: registers that a function does not take are ignored; the rest are the program's or our own.
    if address == 0 { 0 } else { unsafe { std::mem::transmute::<usize, Entry>(address)(a, b, c, d, e, f) } }
}

/// A function of the driver that we call ourselves, looked up once.
pub struct Lazy(&'static CStr, AtomicUsize);

impl Lazy {
    pub const fn new(name: &'static CStr) -> Lazy {
        Lazy(name, AtomicUsize::new(0))
    }

    pub fn call(&self, args: &[u64]) -> u64 {
        call(cached(&self.1, || loader::in_driver(self.0)).unwrap_or(0), args)
    }
}

fn cached(cell: &AtomicUsize, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
    match cell.load(Ordering::Relaxed) {
        0 => find().inspect(|&address| cell.store(address, Ordering::Relaxed)),
        address => Some(address),
    }
}

struct Hook {
    name: &'static CStr,
    handle: fn(&Hooked) -> u64,
    /// The entry point for programs that look the function up.
    handed_out: Entry,
    /// What a linked call goes to, which may be an overlay.
    next: AtomicUsize,
    /// The driver's own.
    found: AtomicUsize,
}

impl Hook {
    /// An overlay behind us may have got our entry point as "the real one". A call from inside a call
    /// therefore goes straight to the driver.
    fn enter(&self, linked: bool, args: [u64; 6]) -> u64 {
        let next = || cached(&self.next, || loader::next(self.name));
        let found = || cached(&self.found, || loader::in_driver(self.name));
        let nested = context::is_shielded();
        let target = if linked && !nested { next().or_else(found) } else { found().or_else(next) };
        let hooked = Hooked { name: self.name, args, target: target.unwrap_or(0) };
        if nested || !link::had_launcher() {
            call(hooked.target, &args)
        } else {
            context::shielded(|| {
                loader::catch_up();
                (self.handle)(&hooked)
            })
        }
    }
}

macro_rules! hooks {
    ($($($name:ident)+ => $handle:expr,)*) => {
        $($(mod $name {
            use super::*;

            pub static HOOK: Hook = Hook {
                name: match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => unreachable!(),
                },
                handle: $handle,
                handed_out,
                next: AtomicUsize::new(0),
                found: AtomicUsize::new(0),
            };

            #[cfg_attr(preload, unsafe(no_mangle))]
            extern "C" fn $name(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
                HOOK.enter(true, [a, b, c, d, e, f])
            }

            extern "C" fn handed_out(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
                HOOK.enter(false, [a, b, c, d, e, f])
            }
        })+)*
        static HOOKS: &[&Hook] = &[$($(&$name::HOOK,)+)*];
    };
}

hooks! {
    glXGetProcAddress glXGetProcAddressARB eglGetProcAddress => get_proc_address,
    glXCreateContext => |call| glx::create_context(call, 2),
    glXCreateNewContext glXCreateContextWithConfigSGIX => |call| glx::create_context(call, 3),
    glXCreateContextAttribsARB => glx::create_context_with_attributes,
    eglCreateContext => egl::create_context,
    glXDestroyContext eglDestroyContext => |call| { context::destroy(call.args[1]); call.forward() },
    glXMakeCurrent => |call| glx::make_current(call, [1, 1, 2]),
    glXMakeContextCurrent glXMakeCurrentReadSGI => |call| glx::make_current(call, [1, 2, 3]),
    eglMakeCurrent => egl::make_current,
    eglReleaseThread => |call| { context::release(); call.forward() },
    glXSwapBuffers glXSwapBuffersMscOML glXCopySubBufferMESA eglSwapBuffers eglSwapBuffersWithDamageKHR
        eglSwapBuffersWithDamageEXT eglSwapBuffersRegionNOK eglSwapBuffersRegion2NOK eglPostSubBufferNV
        => |call| frames::swap(call.args[1], || call.forward()),
    glXWaitGL eglWaitGL eglWaitClient => |call| frames::wait(|| call.forward()),
    eglCreateSync eglCreateSyncKHR eglCreateSync64KHR eglCreateFenceSyncNV
        => |call| { context::note_sync(); call.forward() },
    eglClientWaitSync eglClientWaitSyncKHR eglClientWaitSyncNV eglGetSyncAttrib eglGetSyncAttribKHR eglGetSyncAttribNV
        => egl::wait_for_sync,
    glXCreateWindow eglCreateWindowSurface => |call| surface::made_for(call.forward(), || call.args[2]),
    eglCreatePlatformWindowSurface eglCreatePlatformWindowSurfaceEXT
        => |call| surface::made_for_pointer(call.forward(), call.args[2]),
    glXCreatePbuffer glXCreateGLXPbufferSGIX glXCreatePixmap glXCreateGLXPixmap eglCreatePbufferSurface
        eglCreatePixmapSurface eglCreatePlatformPixmapSurface eglCreatePlatformPixmapSurfaceEXT
        => |call| context::created_off_screen(call.forward()),
    glXDestroyPbuffer glXDestroyGLXPbufferSGIX glXDestroyPixmap glXDestroyGLXPixmap glXDestroyWindow eglDestroySurface
        => |call| { context::destroy_surface(call.args[1]); call.forward() },
    glXUseXFont => xfont::use_x_font,
    glXCopyContext glXBindTexImageEXT eglBindTexImage
        => |call| { stream::unrecorded(&call.name.to_string_lossy()); call.forward() },
}

fn get_proc_address(call: &Hooked) -> u64 {
    match (call.args[0], call.forward()) {
        (0, real) => real,
        // SAFETY: the argument is a C string.
        (name, real) => loader::substitute(unsafe { sys::c_string(name) }, real as usize) as u64,
    }
}

fn hook(name: &CStr) -> Option<&'static Hook> {
    HOOKS.iter().copied().find(|hook| hook.name == name)
}

pub fn is_hooked(name: &CStr) -> bool {
    hook(name).is_some()
}

/// The driver's own function, if the program has looked it up.
pub fn found(name: &CStr) -> Option<usize> {
    hook(name).map(|hook| hook.found.load(Ordering::Relaxed)).filter(|&address| address != 0)
}

/// Our entry point for a function that the program looked up. `symbol` is what `dlsym` found for it.
pub fn hand_out(name: &CStr, symbol: Option<usize>) -> Option<usize> {
    let hook = hook(name)?;
    if let Some(address) = symbol {
        hook.found.store(address, Ordering::Relaxed);
    }
    Some(hook.handed_out as usize)
}
