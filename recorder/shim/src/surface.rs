//! A window or off-screen surface: its real size and pixel format.

use crate::ring::Head;
use crate::stream::{self, SpinLock};
use driver::{Live, gl};
use glapi::{f, gl};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// What we ask of GLX or EGL.
pub struct WindowSystem {
    /// Takes a display and a surface, and gives its size.
    pub measure: fn(u64, u64) -> [u32; 2],
    /// Takes a display, a draw surface, a read surface and a context.
    pub make_current: fn([u64; 4]),
}

/// The parameters of a `reelSurface` from `red` on.
pub type PixelFormat = [u32; 10];
const RED: usize = 0;
const DOUBLE: usize = 8;

/// The latest surfaces that were made for a native window, each with that window.
static NATIVE_WINDOWS: SpinLock<Vec<(u64, u64)>> = SpinLock::new(Vec::new());

/// Takes the result of a call that makes a surface, and returns it. `window` is asked only if the call succeeded.
pub fn made_for(handle: u64, window: impl FnOnce() -> u64) -> u64 {
    crate::frames::note_window();
    if handle != 0 {
        let window = window();
        NATIVE_WINDOWS.with(|windows| {
            windows.truncate(15);
            windows.insert(0, (handle, window));
        });
    }
    handle
}

/// The same where the window is behind a pointer. Wayland's starts with a small version number, which is no X window.
pub fn made_for_pointer(handle: u64, window: u64) -> u64 {
    // SAFETY: the driver has just read the native window, and none is shorter than an X window's number.
    made_for(handle, || if window == 0 { 0 } else { unsafe { (window as *const u32).read_unaligned() }.into() })
}

pub struct Surface {
    pub id: u32,
    pub display: AtomicU64,
    pub is_window: bool,
    format: PixelFormat,
    handle: u64,
    has_shown: AtomicBool,
    system: &'static WindowSystem,
    /// As the trace has it; `None` until it is in the trace.
    size: SpinLock<Option<[u32; 2]>>,
}

/// A destroyed surface lives on while it is current.
impl Drop for Surface {
    fn drop(&mut self) {
        stream::plain(None, f::reelDestroySurface, &[self.id.into()]);
    }
}

impl Surface {
    pub fn new(id: u32, is_window: bool, format: PixelFormat, handle: u64, system: &'static WindowSystem) -> Surface {
        let (display, has_shown) = Default::default();
        Surface { id, display, is_window, format, handle, has_shown, system, size: SpinLock::new(None) }
    }

    /// The first time, tells the launcher where the key that sets a mark will be pressed.
    pub fn note_shown(&self) {
        /// The numbers that a server gives to its clients' windows.
        const X_WINDOWS: std::ops::Range<u64> = 1 << 16..1 << 29;
        if !self.has_shown.swap(true, Ordering::Relaxed) {
            let native = NATIVE_WINDOWS.with(|all| all.iter().find(|(handle, _)| *handle == self.handle).copied());
            // GLX also takes an X window in place of a surface.
            let window = native.map_or(self.handle, |(_, window)| window);
            let window = if self.is_window && X_WINDOWS.contains(&window) { window as u32 } else { 0 };
            let display = std::env::var_os("DISPLAY").unwrap_or_default();
            stream::message(None, Head::WINDOW, &[&window.to_le_bytes(), display.as_encoded_bytes()].concat());
        }
    }

    pub fn size(&self) -> [u32; 2] {
        self.size.with(|size| size.unwrap_or_default())
    }

    pub fn is_double(&self) -> bool {
        self.format[DOUBLE] != 0
    }

    pub fn is_float(&self) -> bool {
        self.format[RED] >= 16
    }

    pub fn measure(&self) -> [u32; 2] {
        let fixed = self.size.with(|size| size.filter(|_| !self.is_window));
        fixed.unwrap_or_else(|| (self.system.measure)(self.display.load(Ordering::Relaxed), self.handle))
    }

    /// Records the size if it is new, and says whether it was.
    pub fn remeasure(&self) -> bool {
        let now = self.measure();
        let changed = self.size.with(|size| size.replace(now) != Some(now));
        if changed {
            let words = [self.id, self.is_window.into(), now[0], now[1]].into_iter().chain(self.format);
            stream::plain(None, f::reelSurface, &words.map(u64::from).collect::<Vec<_>>());
        }
        changed
    }
}

/// The format of the current surface. GL is asked, since the configuration need not be what it draws to.
pub fn pixel_format(live: &Live) -> PixelFormat {
    live.with_window(|| {
        let double = live.version.es || live.integer(gl::DOUBLEBUFFER) != 0;
        let attachment = |which: u32, pname: u32| {
            let ask = |pname: u32| {
                let mut value = 0u32;
                // SAFETY: the answer is one integer.
                unsafe {
                    gl!(live, glGetFramebufferAttachmentParameteriv(gl::FRAMEBUFFER, which, pname, &raw mut value))
                };
                value
            };
            if ask(gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == gl::NONE { 0 } else { ask(pname) }
        };
        let color = match (live.version.es, double) {
            (true, _) => gl::BACK,
            (_, true) => gl::BACK_LEFT,
            _ => gl::FRONT_LEFT,
        };
        let modern = live.version.at_least(30, 30);
        let [red, green, blue, alpha, depth, stencil] = [
            (color, gl::FRAMEBUFFER_ATTACHMENT_RED_SIZE, gl::RED_BITS),
            (color, gl::FRAMEBUFFER_ATTACHMENT_GREEN_SIZE, gl::GREEN_BITS),
            (color, gl::FRAMEBUFFER_ATTACHMENT_BLUE_SIZE, gl::BLUE_BITS),
            (color, gl::FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE, gl::ALPHA_BITS),
            (gl::DEPTH, gl::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE, gl::DEPTH_BITS),
            (gl::STENCIL, gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE, gl::STENCIL_BITS),
        ]
        .map(|(which, pname, legacy)| if modern { attachment(which, pname) } else { live.integer(legacy) });
        let accum = if live.fixed_function && !live.version.es { live.integer(gl::ACCUM_RED_BITS) } else { 0 };
        let srgb = modern && attachment(color, gl::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == gl::SRGB
            || live.has("GL_EXT_framebuffer_sRGB") && live.integer(gl::FRAMEBUFFER_SRGB_CAPABLE_EXT) != 0;
        [red, green, blue, alpha, depth, stencil, live.integer(gl::SAMPLES), accum, double.into(), srgb.into()]
    })
}
