//! An OpenGL 3.3 core context, made with raw calls since glutin cannot ask for one without a configuration.

use anyhow::{Result, ensure};
use glutin::api::egl::display::Display;
use glutin::display::{AsRawDisplay, RawDisplay};
use glutin::prelude::*;
use std::ffi::{CStr, c_void};
use std::ptr::null;

pub type Handle = *const c_void;

const OPENGL_API: u32 = 0x30a2;
/// `EGL_CONTEXT_MAJOR_VERSION`, `EGL_CONTEXT_MINOR_VERSION`, `EGL_CONTEXT_OPENGL_PROFILE_MASK` and `EGL_NONE`.
const ATTRIBUTES: [i32; 7] = [0x3098, 3, 0x30fb, 3, 0x30fd, 1, 0x3038];

pub struct Context {
    display: Display,
    config: Handle,
    handle: Handle,
}

// SAFETY: EGL's handles belong to no thread, and it refuses a context that is current on another.
unsafe impl Send for Context {}

impl Context {
    /// `config` may be null.
    pub fn new(display: &Display, config: Handle) -> Result<Context> {
        Context { display: display.clone(), config, handle: null() }.sibling()
    }

    fn raw_display(&self) -> Handle {
        let RawDisplay::Egl(handle) = self.display.raw_display();
        handle
    }

    fn check(&self, has_worked: bool, call: &str) -> Result<()> {
        // SAFETY: no arguments.
        ensure!(has_worked, "{call} failed with {:#x}", unsafe { self.display.egl().GetError() });
        Ok(())
    }

    /// One that shares its objects.
    pub fn sibling(&self) -> Result<Context> {
        let egl = self.display.egl();
        // SAFETY: the list ends properly, and EGL checks its handles.
        let handle = unsafe {
            egl.BindAPI(OPENGL_API);
            egl.CreateContext(self.raw_display(), self.config, self.handle, ATTRIBUTES.as_ptr())
        };
        self.check(!handle.is_null(), "eglCreateContext")?;
        Ok(Context { display: self.display.clone(), config: self.config, handle })
    }

    /// `surface` may be null.
    pub fn make_current(&self, surface: Handle) -> Result<glow::Context> {
        let egl = self.display.egl();
        // SAFETY: EGL checks its handles.
        let is_current = unsafe {
            egl.BindAPI(OPENGL_API) != 0 && egl.MakeCurrent(self.raw_display(), surface, surface, self.handle) != 0
        };
        self.check(is_current, "eglMakeCurrent")?;
        // SAFETY: the context is current, and the addresses come from its display.
        Ok(unsafe { glow::Context::from_loader_function_cstr(|name| self.display.get_proc_address(name)) })
    }

    /// For a function that `glow` lacks.
    pub fn address(&self, name: &CStr) -> *const c_void {
        self.display.get_proc_address(name)
    }

    pub fn release(&self) {
        // SAFETY: null handles are allowed here.
        unsafe { self.display.egl().MakeCurrent(self.raw_display(), null(), null(), null()) };
    }

    pub fn swap(&self, surface: Handle) -> Result<()> {
        // SAFETY: EGL checks its handles.
        self.check(unsafe { self.display.egl().SwapBuffers(self.raw_display(), surface) } != 0, "eglSwapBuffers")
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle is ours. EGL keeps a context until it is no longer current.
            unsafe { self.display.egl().DestroyContext(self.raw_display(), self.handle) };
        }
    }
}
