//! sRGB surfaces for GLES, where EGL cannot make one.
//!
//! Mesa 25 has no sRGB pbuffers. Desktop GL can encode sRGB on a plain one, but GLES cannot. So there a framebuffer
//! object stands in for framebuffer 0. The few functions that could tell the difference are intercepted, for the trace's
//! calls and ours alike. The pixels are copied to the real surface whenever another context may look at it.

use crate::platform::{GL, STAND_INS, UNINTERCEPTED};
use crate::undo::{Undo, delete, generate};
use driver::{Live, gl};
use glapi::{Func, f, gl};
use reel::Index;
use reel::event::SurfaceSpec;
use rustc_hash::{FxHashMap, FxHashSet};

/// Of `GL_MESA_framebuffer_flip_y`. With it a framebuffer rounds edges as a window does.
const FRAMEBUFFER_FLIP_Y: u32 = 0x8bbb;
const TARGETS: [(u32, u32); 2] =
    [(gl::DRAW_FRAMEBUFFER, gl::DRAW_FRAMEBUFFER_BINDING), (gl::READ_FRAMEBUFFER, gl::READ_FRAMEBUFFER_BINDING)];

pub fn may_be_needed(index: &Index) -> bool {
    index.contexts.iter().any(|context| context.es) && index.surfaces.iter().any(|surface| surface.srgb)
}

/// # Safety
/// As for [`driver::Gl::call`].
unsafe fn real(func: Func, words: &[u64]) {
    // SAFETY: the caller's.
    unsafe { UNINTERCEPTED.call(func, words) };
}

fn bind_really(target: u32, name: u32) {
    // SAFETY: no pointers.
    unsafe { real(f::glBindFramebuffer, &[target.into(), name.into()]) };
}

fn really_bound(binding: u32) -> u32 {
    let mut name = 0u32;
    // SAFETY: the answer is one integer.
    unsafe { real(f::glGetIntegerv, &[binding.into(), &raw mut name as u64]) };
    name
}

fn has_stand_in_bound(target: u32) -> bool {
    let side = usize::from(target == gl::READ_FRAMEBUFFER);
    let stand_in = STAND_INS.get()[side];
    stand_in != 0 && really_bound(TARGETS[side].1) == stand_in
}

extern "C" fn bind_framebuffer(target: u32, name: u32) {
    match (target, STAND_INS.get()) {
        (_, stand_ins) if name != 0 || stand_ins == [0; 2] => bind_really(target, name),
        (gl::FRAMEBUFFER, _) => TARGETS.iter().for_each(|&(target, _)| bind_framebuffer(target, 0)),
        (gl::READ_FRAMEBUFFER, [_, read]) => bind_really(target, read),
        (_, [draw, _]) => bind_really(target, draw),
    }
}

unsafe extern "C" fn delete_framebuffers(count: i32, names: *const u32) {
    // SAFETY: the arguments are the caller's.
    unsafe { real(f::glDeleteFramebuffers, &[count as u64, names as u64]) };
    // Deleting a bound framebuffer binds the real surface.
    for (target, binding) in TARGETS {
        if STAND_INS.get() != [0; 2] && really_bound(binding) == 0 {
            bind_framebuffer(target, 0);
        }
    }
}

unsafe extern "C" fn get_integers(pname: u32, values: *mut u32) {
    // SAFETY: the arguments are the caller's, and each of these names has one value.
    unsafe {
        real(f::glGetIntegerv, &[pname.into(), values as u64]);
        let target = match pname {
            gl::DRAW_FRAMEBUFFER_BINDING | gl::DRAW_BUFFER0 => gl::DRAW_FRAMEBUFFER,
            gl::READ_FRAMEBUFFER_BINDING | gl::READ_BUFFER => gl::READ_FRAMEBUFFER,
            _ => return,
        };
        if has_stand_in_bound(target) {
            let is_color = matches!(pname, gl::DRAW_BUFFER0 | gl::READ_BUFFER) && *values == gl::COLOR_ATTACHMENT0;
            *values = if is_color { gl::BACK } else { 0 };
        }
    }
}

/// The attachment of the framebuffer that is bound to `target` which stands for one of a surface's buffers.
fn attachment(target: u32, buffer: u32) -> u32 {
    let attachment = match buffer {
        gl::BACK => gl::COLOR_ATTACHMENT0,
        gl::DEPTH => gl::DEPTH_ATTACHMENT,
        gl::STENCIL => gl::STENCIL_ATTACHMENT,
        _ => return buffer,
    };
    if has_stand_in_bound(target) { attachment } else { buffer }
}

extern "C" fn read_buffer(buffer: u32) {
    // SAFETY: no pointers.
    unsafe { real(f::glReadBuffer, &[attachment(gl::READ_FRAMEBUFFER, buffer).into()]) };
}

unsafe extern "C" fn draw_buffers(count: i32, buffers: *const u32) {
    // SAFETY: the caller gives `count` buffers.
    unsafe {
        let only = if count == 1 { attachment(gl::DRAW_FRAMEBUFFER, *buffers) } else { 0 };
        real(f::glDrawBuffers, &[count as u64, if count == 1 { &raw const only } else { buffers } as u64]);
    }
}

unsafe extern "C" fn attachment_parameter(target: u32, buffer: u32, pname: u32, value: *mut i32) {
    let words = [target.into(), attachment(target, buffer).into(), pname.into(), value as u64];
    // SAFETY: the pointer is the caller's.
    unsafe { real(f::glGetFramebufferAttachmentParameteriv, &words) };
}

/// From now on, in the whole process. It changes nothing for a context that has no stand-in.
pub fn intercept() {
    for func in Func::all() {
        let ours = match func.canonical {
            f::glBindFramebuffer => bind_framebuffer as *const (),
            f::glDeleteFramebuffers => delete_framebuffers as *const (),
            f::glGetIntegerv => get_integers as *const (),
            f::glReadBuffer => read_buffer as *const (),
            f::glDrawBuffers => draw_buffers as *const (),
            f::glGetFramebufferAttachmentParameteriv => attachment_parameter as *const (),
            _ => continue,
        };
        GL.provide(func, ours as usize);
    }
}

fn make_framebuffer(live: &Live, spec: SurfaceSpec) -> u32 {
    let color = if spec.color[3] == 0 && live.has("GL_NV_sRGB_formats") { gl::SRGB8 } else { gl::SRGB8_ALPHA8 };
    let depth = match (spec.depth, spec.stencil) {
        (0, 0) => None,
        (..=16, 0) => Some((gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT16)),
        (_, 0) => Some((gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT24)),
        _ => Some((gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH24_STENCIL8)),
    };
    let (framebuffer, mut undo) = (generate(live, f::glGenFramebuffers), Undo::default());
    undo.bind(live, f::glBindFramebuffer, [gl::DRAW_FRAMEBUFFER, framebuffer], gl::DRAW_FRAMEBUFFER_BINDING);
    let attach = |(attachment, format): (u32, u32)| {
        let name = generate(live, f::glGenRenderbuffers);
        undo.bind(live, f::glBindRenderbuffer, [gl::RENDERBUFFER, name], gl::RENDERBUFFER_BINDING);
        // SAFETY: no pointers.
        unsafe {
            gl!(live, glRenderbufferStorage(gl::RENDERBUFFER, format, spec.width.max(1), spec.height.max(1)));
            gl!(live, glFramebufferRenderbuffer(gl::DRAW_FRAMEBUFFER, attachment, gl::RENDERBUFFER, name));
        }
        name
    };
    let renderbuffers = Vec::from_iter([(gl::COLOR_ATTACHMENT0, color)].into_iter().chain(depth).map(attach));
    if live.has("GL_MESA_framebuffer_flip_y") {
        // SAFETY: no pointers.
        unsafe { gl!(live, glFramebufferParameteri(gl::DRAW_FRAMEBUFFER, FRAMEBUFFER_FLIP_Y, 1)) };
    }
    undo.run(live);
    // They stay attached to a framebuffer that is not bound, and their names are free for the trace.
    delete(live, f::glDeleteRenderbuffers, &renderbuffers);
    framebuffer
}

/// Copies every buffer between two framebuffers, byte for byte.
fn copy(live: &Live, [to, from]: [u32; 2], spec: SurfaceSpec) {
    let (before, mut undo) = (TARGETS.map(|(_, binding)| really_bound(binding)), Undo::default());
    for cap in [gl::SCISSOR_TEST, gl::FRAMEBUFFER_SRGB] {
        undo.switch(live, cap, false);
    }
    TARGETS.iter().zip([to, from]).for_each(|(&(target, _), name)| bind_really(target, name));
    for mask in [gl::COLOR_BUFFER_BIT, gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT] {
        let (width, height) = (spec.width, spec.height);
        // SAFETY: no pointers.
        unsafe { gl!(live, glBlitFramebuffer(0, 0, width, height, 0, 0, width, height, mask, gl::NEAREST)) };
    }
    TARGETS.iter().zip(before).for_each(|(&(target, _), name)| bind_really(target, name));
    undo.run(live);
}

/// The stand-ins of one replay.
#[derive(Default)]
pub struct StandIns {
    /// By context and surface.
    framebuffers: FxHashMap<[u32; 2], (u32, SurfaceSpec)>,
    /// The surfaces whose stand-in has newer pixels than they have.
    outdated: FxHashSet<u32>,
}

impl StandIns {
    /// After `context` was made current. `surfaces` are its draw and read surface, where they need a stand-in.
    pub fn enter(&mut self, live: &Live, context: u32, surfaces: [Option<(u32, SurfaceSpec)>; 2]) {
        let own = Vec::from_iter(self.framebuffers.iter().filter(|(key, _)| key[0] == context).map(|(_, own)| own.0));
        if own.is_empty() && surfaces == [None; 2] {
            return;
        }
        let is_on_surface =
            TARGETS.map(|(_, binding)| really_bound(binding)).map(|name| name == 0 || own.contains(&name));
        STAND_INS.set(surfaces.map(|surface| {
            let Some((id, spec)) = surface else { return 0 };
            let entry = self.framebuffers.entry([context, id]).or_insert_with(|| (make_framebuffer(live, spec), spec));
            if entry.1 != spec {
                let (before_resize, _) = std::mem::replace(entry, (make_framebuffer(live, spec), spec));
                delete(live, f::glDeleteFramebuffers, &[before_resize]);
            }
            if self.outdated.insert(id) {
                copy(live, [entry.0, 0], spec);
            }
            entry.0
        }));
        for ((target, _), _) in TARGETS.into_iter().zip(is_on_surface).filter(|(_, is_on_surface)| *is_on_surface) {
            bind_framebuffer(target, 0);
        }
    }

    /// Gives the surface that the current `context` draws to the pixels of its stand-in, if it has one.
    pub fn write_back(&self, live: &Live, context: u32, surface: u32) {
        if let Some(&(framebuffer, spec)) = self.framebuffers.get(&[context, surface]) {
            copy(live, [0, framebuffer], spec);
        }
    }

    /// Before `context` stops being current on the draw and read surface.
    pub fn leave(&mut self, live: &Live, context: u32, surfaces: [u32; 2]) {
        if self.outdated.contains(&surfaces[0]) {
            self.write_back(live, context, surfaces[0]);
        }
        self.outdated.retain(|surface| !surfaces.contains(surface));
    }

    pub fn forget_context(&mut self, context: u32) {
        self.framebuffers.retain(|key, _| key[0] != context);
    }
}
