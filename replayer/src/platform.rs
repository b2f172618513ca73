//! EGL: a display, with or without a window system, and its contexts and surfaces.
//!
//! Recorded GLX programs are replayed on EGL too. Contexts are made without a configuration, so that any of
//! them can draw to any surface, and with raw calls, since glutin has no way to ask for that.

use crate::schedules::driver_settings::DriverSettings;
use crate::settings::with_glthread;
use crate::stub_fences::with_instant_gpu;
use crate::support::describe_any;
use crate::window::Windows;
use anyhow::{Context as _, Result, bail, ensure};
use driver::Gl;
use glapi::Func;
use glutin::api::egl::{config::Config, device::Device, display::Display, surface};
use glutin::config::{Api, AsRawConfig, ColorBufferType, ConfigSurfaceTypes, ConfigTemplateBuilder, RawConfig};
use glutin::display::{AsRawDisplay, GetDisplayExtensions, RawDisplay};
use glutin::prelude::*;
use glutin::surface::{AsRawSurface, RawSurface, SurfaceAttributesBuilder, WindowSurface};
use reel::event::{ContextSpec, SurfaceSpec};
use reel::limits::MAX_SIDE;
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{CString, c_void};
use std::num::NonZeroU32;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::OnceLock;
use winit::raw_window_handle::HasWindowHandle;

const CONFIG_ID: i32 = 0x3028;
const NONE: i32 = 0x3038;
const HEIGHT: i32 = 0x3056;
const WIDTH: i32 = 0x3057;
const SRGB: [i32; 2] = [0x309d, 0x3089];
const OPENGL_ES_API: u32 = 0x30a0;
const OPENGL_API: u32 = 0x30a2;
const MAJOR_VERSION: i32 = 0x3098;
const MINOR_VERSION: i32 = 0x30fb;
const FLAGS: i32 = 0x30fc;
const PROFILE_MASK: i32 = 0x30fd;
const ROBUST_ACCESS_EXT: i32 = 0x30bf;
const PLATFORM_SURFACELESS: u32 = 0x31dd;
const NO_ERROR: i32 = 0x31b3;

/// Any display will do for finding functions: EGL's answers depend on none.
static FIRST_DISPLAY: OnceLock<Display> = OnceLock::new();
pub(crate) static GL: Gl = Gl::new(look_up);
/// The driver's own functions, where [`GL`] has been given ours.
pub(crate) static UNINTERCEPTED: Gl = Gl::new(look_up);

// What the current context draws to and reads from in place of framebuffer 0; 0 for the real one. See `srgb`.
thread_local!(pub(crate) static STAND_INS: Cell<[u32; 2]> = const { Cell::new([0; 2]) });

/// Every driver has one of these.
pub(crate) const ANY_GL: ContextSpec = ContextSpec { es: false, major: 1, minor: 0, profile: 2, flags: 0 };
pub(crate) const ANY_GLES: ContextSpec = ContextSpec { es: true, major: 2, minor: 0, profile: 0, flags: 0 };

pub(crate) fn any_context(platform: &Rc<Platform>) -> Result<Context> {
    platform.context(ANY_GL, None).or_else(|_| platform.context(ANY_GLES, None))
}

fn look_up(func: Func) -> usize {
    FIRST_DISPLAY
        .get()
        .zip(CString::new(func.name).ok())
        .map_or(0, |(display, name)| display.get_proc_address(&name) as usize)
}

type Handle = *const c_void;

pub struct Platform {
    display: Display,
    /// That of `display`, or of a second display on its device.
    handle: Handle,
    windows: Option<Rc<RefCell<Windows>>>,
    /// Those that its contexts get beyond the program's.
    pub(crate) settings: DriverSettings,
    /// The index of its EGL device.
    pub(crate) device: usize,
    pub(crate) traits: OnceCell<Traits>,
}

/// What timing has to know of a driver.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub draws: bool,
    pub rasterizes_on_cpu: bool,
    /// Whether calls are queued for a thread of the driver's, which each query then waits for.
    pub queues_calls: bool,
    pub skips_errors: bool,
}

pub(crate) struct Context {
    platform: Rc<Platform>,
    handle: Handle,
    pub spec: ContextSpec,
}

/// A context for another thread to use, with no surface.
pub(crate) struct Loan {
    display: Display,
    display_handle: usize,
    handle: usize,
    api: u32,
}

impl Context {
    fn api(&self) -> u32 {
        if self.spec.es { OPENGL_ES_API } else { OPENGL_API }
    }

    pub fn lend(&self) -> Loan {
        Loan {
            display: self.platform.display.clone(),
            display_handle: self.platform.handle as usize,
            handle: self.handle as usize,
            api: self.api(),
        }
    }
}

impl Loan {
    fn bind(&self, context: Handle) -> bool {
        let (egl, display) = (self.display.egl(), self.display_handle as Handle);
        // SAFETY: EGL checks its handles, and keeps a context until it is no longer current.
        unsafe { egl.BindAPI(self.api) != 0 && egl.MakeCurrent(display, null(), null(), context) != 0 }
    }

    pub fn make_current(&self) -> bool {
        self.bind(self.handle as Handle)
    }

    pub fn release(&self) {
        self.bind(null());
    }
}

pub(crate) struct Surface {
    platform: Rc<Platform>,
    pub spec: SurfaceSpec,
    handle: Handle,
    /// Whether EGL made it with the sRGB colour space.
    is_srgb: bool,
    /// The surface goes first.
    window: Option<(surface::Surface<WindowSurface>, Rc<winit::window::Window>)>,
}

impl Platform {
    fn new(display: Display, windows: Option<Windows>, device: usize) -> Rc<Platform> {
        FIRST_DISPLAY.get_or_init(|| display.clone());
        let (RawDisplay::Egl(handle), windows) =
            (display.raw_display(), windows.map(|windows| Rc::new(windows.into())));
        Rc::new(Platform {
            display,
            handle,
            windows,
            settings: DriverSettings::default(),
            device,
            traits: OnceCell::new(),
        })
    }

    fn on_handle(&self, handle: Handle, settings: DriverSettings) -> Rc<Platform> {
        let (display, windows, device) = (self.display.clone(), self.windows.clone(), self.device);
        Rc::new(Platform { display, handle, windows, settings, device, traits: OnceCell::new() })
    }

    /// The same display, for contexts with other settings.
    pub(crate) fn with(&self, settings: DriverSettings) -> Rc<Platform> {
        self.on_handle(self.handle, settings)
    }

    /// A second display, for a driver that takes the settings when it opens one. A device has only one, so this is Mesa's
    /// surfaceless display, if that has the same driver.
    pub(crate) fn reopened_with(self: &Rc<Self>, settings: DriverSettings) -> Option<Rc<Platform>> {
        let egl = self.display.egl();
        if self.has_windows() || !egl.GetPlatformDisplayEXT.is_loaded() {
            return None;
        }
        // SAFETY: that platform takes no native display, and EGL checks its handles. The display is never closed.
        let open = || unsafe {
            let handle = egl.GetPlatformDisplayEXT(PLATFORM_SURFACELESS, null_mut(), null());
            (egl.Initialize(handle, null_mut(), null_mut()) != 0).then_some(handle)
        };
        let second = self.on_handle(with_glthread(|| with_instant_gpu(open))?, settings);
        (describe_any(self).ok()? == describe_any(&second).ok()?).then_some(second)
    }

    /// The configuration of this display that has the same number as one of `display`.
    fn raw_config(&self, config: &Config) -> Handle {
        let (RawConfig::Egl(mut config), RawDisplay::Egl(first)) = (config.raw_config(), self.display.raw_display());
        let (egl, mut id, mut count) = (self.display.egl(), 0, 0);
        if first != self.handle {
            // SAFETY: there is room for each answer, and the list ends properly.
            unsafe {
                egl.GetConfigAttrib(first, config, CONFIG_ID, &raw mut id);
                egl.ChooseConfig(self.handle, [CONFIG_ID, id, NONE].as_ptr(), &raw mut config, 1, &raw mut count);
            }
        }
        config
    }

    /// Headless.
    pub(crate) fn on_device(index: usize, device: &Device) -> Result<Rc<Platform>> {
        // SAFETY: no native display is involved.
        Ok(Self::new(with_instant_gpu(|| unsafe { Display::with_device(device, None) })?, None, index))
    }

    /// On the user's X11 or Wayland display. Possible once in a process, on its main thread.
    /// The display decides which GPU draws; parallel workers get the `device`.
    pub fn windowed(title: &str, device: usize) -> Result<Rc<Platform>> {
        let windows = Windows::connect(title)?;
        // SAFETY: the connection is kept beside the display.
        let display = unsafe { Display::new(windows.display_handle()?) }.context("the display has no EGL")?;
        Ok(Self::new(display, Some(windows), device))
    }

    pub(crate) fn has_windows(&self) -> bool {
        self.windows.is_some()
    }

    fn error(&self) -> String {
        // SAFETY: no arguments.
        match unsafe { self.display.egl().GetError() } {
            0x3003 => "EGL is out of memory".to_owned(),
            0x3004 | 0x3005 | 0x3009 | 0x300c => "the driver does not support that combination".to_owned(),
            code => format!("EGL error {code:#x}"),
        }
    }

    /// The configuration nearest to the recorded one, and whether it is the same.
    pub(crate) fn config(&self, spec: &SurfaceSpec) -> Result<(Config, bool)> {
        let kind = if spec.window && self.windows.is_some() {
            ConfigSurfaceTypes::WINDOW
        } else {
            ConfigSurfaceTypes::PBUFFER
        };
        let template = (ConfigTemplateBuilder::new().with_surface_type(kind).with_api(Api::GLES2))
            .with_buffer_type(ColorBufferType::Rgb { r_size: 1, g_size: 1, b_size: 1 })
            .with_float_pixels(spec.color[0] >= 16)
            .with_alpha_size(0)
            .with_depth_size(0)
            .with_stencil_size(0);
        let distance = |config: &Config| {
            let Some(ColorBufferType::Rgb { r_size, g_size, b_size }) = config.color_buffer_type() else {
                return u64::MAX;
            };
            let have = [r_size, g_size, b_size, config.alpha_size(), config.depth_size(), config.stencil_size()];
            let wanted = spec.color.into_iter().chain([spec.depth, spec.stencil]);
            let pairs = have.into_iter().zip(wanted).chain([(config.num_samples().max(1), spec.samples.max(1))]);
            // Too few bits are worse than too many.
            pairs
                .map(|(have, want)| u64::from(want.abs_diff(have.into())) * if want > have.into() { 100 } else { 1 })
                .sum()
        };
        // SAFETY: the template names no native window.
        let configs = unsafe { self.display.find_configs(template.build()) }.into_iter().flatten();
        let config =
            configs.min_by_key(distance).with_context(|| format!("this driver has no configuration for a {spec}"))?;
        let exact = distance(&config) == 0;
        Ok((config, exact))
    }

    fn context_attributes(&self, mut spec: ContextSpec) -> Vec<i32> {
        if self.settings.skips_errors {
            // EGL refuses either beside it.
            spec.flags = spec.flags & !(ContextSpec::DEBUG | ContextSpec::ROBUST) | ContextSpec::NO_ERROR;
        }
        let has = |flag: u32, extension: &str| spec.flags & flag != 0 && self.display.extensions().contains(extension);
        let no_error = has(ContextSpec::NO_ERROR, "EGL_KHR_create_context_no_error");
        // GLX gives a context without errors to a program that names no version, and EGL does so only from 2.0 on.
        let (major, minor) = if no_error && spec.major < 2 { (2, 0) } else { (spec.major, spec.minor) };
        let mut attributes = vec![MAJOR_VERSION, major as i32, MINOR_VERSION, minor as i32];
        let bits = match (spec.es, major) {
            (true, _) => ContextSpec::DEBUG,
            (_, ..3) => ContextSpec::DEBUG | ContextSpec::ROBUST,
            _ => ContextSpec::DEBUG | ContextSpec::ROBUST | ContextSpec::FORWARD_COMPATIBLE,
        };
        attributes.extend([FLAGS, (spec.flags & bits) as i32]);
        if !spec.es {
            attributes.extend([PROFILE_MASK, spec.profile as i32]);
        } else if has(ContextSpec::ROBUST, "EGL_EXT_create_context_robustness") {
            attributes.extend([ROBUST_ACCESS_EXT, 1]);
        }
        if no_error {
            attributes.extend([NO_ERROR, 1]);
        }
        attributes.push(NONE);
        attributes
    }

    pub(crate) fn context(self: &Rc<Self>, spec: ContextSpec, share: Option<&Context>) -> Result<Context> {
        ensure!(
            self.display.extensions().contains("EGL_KHR_no_config_context"),
            "this driver lacks EGL_KHR_no_config_context"
        );
        let attributes = self.context_attributes(spec);
        let egl = self.display.egl();
        // SAFETY: the list ends properly, and the handles are this display's.
        let create = || unsafe {
            egl.BindAPI(if spec.es { OPENGL_ES_API } else { OPENGL_API });
            egl.CreateContext(self.handle, null(), share.map_or(null(), |share| share.handle), attributes.as_ptr())
        };
        let handle = with_instant_gpu(|| if self.settings.has_thread { with_glthread(create) } else { create() });
        ensure!(!handle.is_null(), "this driver has no {spec} context ({})", self.error());
        Ok(Context { platform: self.clone(), handle, spec })
    }

    /// `old` is the same surface before it was resized. It must not be current.
    pub(crate) fn surface(self: &Rc<Self>, spec: SurfaceSpec, old: Option<Surface>) -> Result<Surface> {
        ensure!(spec.width.max(spec.height) <= MAX_SIDE, "a {spec} is over the limit of {MAX_SIDE} pixels a side");
        let [width, height] = [spec.width, spec.height].map(|side| NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN));
        let (config, _) = self.config(&spec)?;
        let srgb = spec.srgb && self.display.extensions().contains("EGL_KHR_gl_colorspace");
        let old_window = old.and_then(|old| old.window.as_ref().map(|(_, window)| window.clone()));
        if let Some(windows) = self.windows.as_ref().filter(|_| spec.window) {
            let window = windows.borrow_mut().window(old_window, width.get(), height.get(), config.native_visual())?;
            let native = window.window_handle()?.as_raw();
            let make = |srgb: Option<bool>| {
                let attributes = SurfaceAttributesBuilder::<WindowSurface>::new().with_srgb(srgb);
                // SAFETY: the window is kept beside its surface.
                unsafe { self.display.create_window_surface(&config, &attributes.build(native, width, height)) }
            };
            let encoding = if srgb { make(Some(true)).ok() } else { None };
            let is_srgb = encoding.is_some();
            let surface = encoding.map_or_else(|| make(None), Ok).with_context(|| format!("cannot make a {spec}"))?;
            let RawSurface::Egl(handle) = surface.raw_surface();
            return Ok(Surface { platform: self.clone(), spec, handle, is_srgb, window: Some((surface, window)) });
        }
        let config = self.raw_config(&config);
        let size = [WIDTH, width.get() as i32, HEIGHT, height.get() as i32];
        let pbuffer = |colorspace: &[i32]| {
            let attributes = [&size[..], colorspace, &[NONE]].concat();
            // SAFETY: the list ends properly, and the handles are this display's.
            let handle = unsafe { self.display.egl().CreatePbufferSurface(self.handle, config, attributes.as_ptr()) };
            Some(handle).filter(|handle| !handle.is_null())
        };
        // Mesa 25 has no sRGB pbuffers. To desktop GL, each of its 8-bit surfaces can encode sRGB all the same.
        let encoding = if srgb { pbuffer(&SRGB) } else { None };
        let handle = encoding.or_else(|| pbuffer(&[]));
        let handle = handle.with_context(|| format!("cannot make a {spec} ({})", self.error()))?;
        Ok(Surface { platform: self.clone(), spec, handle, is_srgb: encoding.is_some(), window: None })
    }

    pub(crate) fn make_current(&self, context: &Context, draw: Option<&Surface>, read: Option<&Surface>) -> Result<()> {
        let handle = |surface: Option<&Surface>| surface.map_or(null(), |surface| surface.handle);
        let egl = self.display.egl();
        STAND_INS.set([0; 2]);
        // SAFETY: the handles are this display's, and alive.
        unsafe {
            egl.BindAPI(context.api());
            if egl.MakeCurrent(self.handle, handle(draw), handle(read), context.handle) == 0 {
                bail!("cannot make a context current ({})", self.error());
            }
            if draw.is_some_and(|surface| surface.window.is_some()) {
                egl.SwapInterval(self.handle, 0);
            }
        }
        Ok(())
    }

    pub(crate) fn release(&self) {
        // SAFETY: null handles are allowed here.
        unsafe { self.display.egl().MakeCurrent(self.handle, null(), null(), null()) };
    }

    /// In pixels from a window's top left, once it has been over one.
    pub(crate) fn mouse(&self) -> Option<[f64; 2]> {
        self.windows.as_ref()?.borrow().mouse()
    }

    /// Fails once the user has closed the window.
    pub(crate) fn poll(&self) -> Result<()> {
        self.windows.as_ref().map_or(Ok(()), |windows| windows.borrow_mut().poll())
    }
}

impl Surface {
    /// Whether the program had a front buffer here that the driver does not give us.
    pub fn lacks_front(&self) -> bool {
        self.spec.double && self.window.is_none()
    }

    /// Whether a GLES context would not encode sRGB here, although the program's did.
    pub fn lacks_srgb(&self) -> bool {
        self.spec.srgb && !self.is_srgb
    }

    pub fn is_window(&self) -> bool {
        self.window.is_some()
    }

    pub fn swap(&self) {
        if self.window.is_some() {
            // SAFETY: the handles are alive.
            unsafe { self.platform.display.egl().SwapBuffers(self.platform.handle, self.handle) };
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // Mesa 25 crashes on destroying a context of the driver that this variable selects.
        if std::env::var_os("GALLIUM_NOOP").is_some() {
            return;
        }
        // SAFETY: the handle is ours. EGL keeps a context until it is no longer current.
        unsafe { self.platform.display.egl().DestroyContext(self.platform.handle, self.handle) };
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        if self.window.is_none() {
            // SAFETY: as for a context.
            unsafe { self.platform.display.egl().DestroySurface(self.platform.handle, self.handle) };
        }
    }
}
