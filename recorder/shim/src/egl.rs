//! EGL contexts and surfaces.

use crate::context::{self, Request};
use crate::hooks::{Hooked, Lazy};
use crate::surface::WindowSystem;

const NONE: u32 = 0x3038;
const HEIGHT: u64 = 0x3056;
const WIDTH: u64 = 0x3057;
const OPENGL_API: u32 = 0x30a2;
const MAJOR_VERSION: u32 = 0x3098;
const MINOR_VERSION: u32 = 0x30fb;
const FLAGS: u32 = 0x30fc;
const PROFILE_MASK: u32 = 0x30fd;
const ROBUST_ACCESS_EXT: u32 = 0x30bf;
/// Debug, forward-compatible and robust access follow each other, as their flags do.
const DEBUG: u32 = 0x31b0;
const ROBUST_ACCESS: u32 = 0x31b2;
const NO_ERROR: u32 = 0x31b3;

static MAKE_CURRENT: Lazy = Lazy::new(c"eglMakeCurrent");
static EGL: WindowSystem = WindowSystem { measure: size, make_current: |handles| _ = MAKE_CURRENT.call(&handles) };

pub fn create_context(call: &Hooked) -> u64 {
    static QUERY_API: Lazy = Lazy::new(c"eglQueryAPI");
    context::created(call.forward(), call.args[2], || {
        let mut request = Request { es: QUERY_API.call(&[]) as u32 != OPENGL_API, profile: 1, ..Request::LEGACY };
        for [name, value] in call.attributes(3, NONE) {
            match name {
                MAJOR_VERSION => request.major = value,
                MINOR_VERSION => request.minor = value,
                PROFILE_MASK => request.profile = value,
                FLAGS => request.flags |= value & Request::BIT_FLAGS,
                NO_ERROR if value != 0 => request.flags |= Request::NO_ERROR,
                DEBUG..=ROBUST_ACCESS if value != 0 => request.flags |= 1 << (name - DEBUG),
                ROBUST_ACCESS_EXT if value != 0 => request.flags |= 4,
                _ => {}
            }
        }
        request
    })
}

fn size(display: u64, surface: u64) -> [u32; 2] {
    static QUERY: Lazy = Lazy::new(c"eglQuerySurface");
    [WIDTH, HEIGHT].map(|attribute| {
        let mut value = 0u32;
        QUERY.call(&[display, surface, attribute, &raw mut value as u64]);
        value
    })
}

pub fn make_current(call: &Hooked) -> u64 {
    let [display, draw, read, handle, ..] = call.args;
    context::make_current(handle, display, [draw, read], &EGL, || call.forward())
}

/// After it, the program may read what GL has written to its mappings.
pub fn wait_for_sync(call: &Hooked) -> u64 {
    let result = call.forward();
    context::with_current(|current| current.refresh_persistent_mappings());
    result
}
