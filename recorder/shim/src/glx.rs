//! GLX contexts and drawables.

use crate::context::{self, Request};
use crate::hooks::{Hooked, Lazy};
use crate::surface::WindowSystem;

const WIDTH: u64 = 0x801d;
const HEIGHT: u64 = 0x801e;
const MAJOR_VERSION: u32 = 0x2091;
const MINOR_VERSION: u32 = 0x2092;
const FLAGS: u32 = 0x2094;
const PROFILE_MASK: u32 = 0x9126;
const ES_PROFILE_BIT: u32 = 4;
const NO_ERROR: u32 = 0x31b3;

static MAKE_CURRENT: Lazy = Lazy::new(c"glXMakeContextCurrent");
static GLX: WindowSystem = WindowSystem { measure: size, make_current: |handles| _ = MAKE_CURRENT.call(&handles) };

pub fn create_context(call: &Hooked, share_arg: usize) -> u64 {
    context::created(call.forward(), call.args[share_arg], || Request::LEGACY)
}

pub fn create_context_with_attributes(call: &Hooked) -> u64 {
    context::created(call.forward(), call.args[2], || {
        let mut request = Request { profile: 1, ..Request::LEGACY };
        for [name, value] in call.attributes(4, 0) {
            match name {
                MAJOR_VERSION => request.major = value,
                MINOR_VERSION => request.minor = value,
                FLAGS => request.flags |= value & Request::BIT_FLAGS,
                NO_ERROR if value != 0 => request.flags |= Request::NO_ERROR,
                PROFILE_MASK if value == ES_PROFILE_BIT => request.es = true,
                PROFILE_MASK => request.profile = value,
                _ => {}
            }
        }
        request
    })
}

fn size(display: u64, drawable: u64) -> [u32; 2] {
    static QUERY: Lazy = Lazy::new(c"glXQueryDrawable");
    [WIDTH, HEIGHT].map(|attribute| {
        let mut value = 0u32;
        QUERY.call(&[display, drawable, attribute, &raw mut value as u64]);
        value
    })
}

/// `positions` are those of the draw drawable, the read drawable and the context.
pub fn make_current(call: &Hooked, positions: [usize; 3]) -> u64 {
    let [draw, read, handle] = positions.map(|arg| call.args[arg]);
    context::make_current(handle, call.args[0], [draw, read], &GLX, || call.forward())
}
