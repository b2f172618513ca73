//! An OpenGL 3.3 core context that needs no display server.

use std::num::NonZeroU32;
use std::ptr::null;
use std::thread::JoinHandle;

use anyhow::{Context as _, Result, anyhow};
use glow::HasContext;
use glutin::api::egl::device::Device;
use glutin::api::egl::display::Display;
use glutin::api::egl::surface::Surface;
use glutin::config::{Api, AsRawConfig, ColorBufferType, ConfigSurfaceTypes, ConfigTemplateBuilder, RawConfig};
use glutin::prelude::*;
use glutin::surface::{AsRawSurface, PbufferSurface, RawSurface, SurfaceAttributesBuilder};

use crate::context::{Context, Handle};

pub const WIDTH: u32 = 640;
pub const HEIGHT: u32 = 480;

/// Takes the mode, the type of the indices, and the offset, count and stride of the commands.
pub type MultiDrawIndirect = unsafe extern "system" fn(u32, u32, usize, i32, i32);

/// Current on the thread that opened it, which it cannot leave. A thread opens one at a time.
pub struct Pbuffer {
    gl: glow::Context,
    surface: Surface<PbufferSurface>,
    context: Context,
}

/// A thread that is waited for when this is dropped.
pub struct Beside(Option<JoinHandle<Result<()>>>);

impl Drop for Beside {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

impl Pbuffer {
    /// Uses the EGL device of this index, or else the first that works: a GPU may be listed and yet be closed to this user.
    ///
    /// Mesa presents a pbuffer at each flush, as it does a window at each swap, only if the context has no configuration.
    /// A replay's has none, so a scene that times itself `presents` too.
    pub fn open(index: Option<usize>, presents: bool) -> Result<Self> {
        let first_working = || {
            let mut failure = anyhow!("EGL lists no device");
            for (_, device) in
                Device::query_devices()?.enumerate().filter(|(place, _)| index.is_none_or(|index| index == *place))
            {
                match Self::on(&device, presents) {
                    Ok(pbuffer) => return Ok(pbuffer),
                    Err(error) => failure = error,
                }
            }
            Err(failure)
        };
        first_working().context("cannot start OpenGL 3.3 (on Debian: apt install libegl1 libgl1-mesa-dri)")
    }

    fn on(device: &Device, presents: bool) -> Result<Self> {
        // SAFETY: no native display is passed, so there is no handle to keep alive.
        let display = unsafe { Display::with_device(device, None) }?;
        let template =
            ConfigTemplateBuilder::new().with_api(Api::OPENGL).with_surface_type(ConfigSurfaceTypes::PBUFFER);
        // SAFETY: the template names no native window.
        let config = unsafe { display.find_configs(template.build()) }?
            .find(|config| {
                // EGL takes sizes as minimums and lists the deepest colour first.
                config.color_buffer_type() == Some(ColorBufferType::Rgb { r_size: 8, g_size: 8, b_size: 8 })
                    && (config.alpha_size(), config.depth_size(), config.num_samples()) == (8, 24, 0)
            })
            .context("the driver has no RGBA8 pbuffer with 24 bits of depth")?;

        let [width, height] = const { [NonZeroU32::new(WIDTH).unwrap(), NonZeroU32::new(HEIGHT).unwrap()] };
        let size = SurfaceAttributesBuilder::<PbufferSurface>::new().build(width, height);
        // SAFETY: the config is this display's, and a pbuffer refers to no native object.
        let surface = unsafe { display.create_pbuffer_surface(&config, &size) }?;
        let (RawConfig::Egl(config), RawSurface::Egl(handle)) = (config.raw_config(), surface.raw_surface());
        let context = Context::new(&display, if presents { null() } else { config })?;
        let gl = context.make_current(handle)?;
        Ok(Self { gl, surface, context })
    }

    pub fn gl(&self) -> &glow::Context {
        &self.gl
    }

    /// `None` before OpenGL 4.3.
    pub fn multi_draw_indirect(&self) -> Option<MultiDrawIndirect> {
        let (version, address) = (self.gl.version(), self.context.address(c"glMultiDrawElementsIndirect"));
        // SAFETY: the function has that signature, and a null address becomes `None`.
        let function = unsafe { std::mem::transmute::<Handle, Option<MultiDrawIndirect>>(address) };
        function.filter(|_| (version.major, version.minor) >= (4, 3))
    }

    /// Runs `work` on another thread, in a context that shares this one's objects.
    pub fn beside(&self, work: impl FnOnce(&glow::Context) -> Result<()> + Send + 'static) -> Result<Beside> {
        let context = self.context.sibling()?;
        Ok(Beside(Some(std::thread::spawn(move || {
            work(&context.make_current(null())?).inspect(|()| context.release())
        }))))
    }

    /// Marks the end of the calls so far, and sends them off.
    pub fn fence(&self) -> Result<glow::Fence> {
        // SAFETY: the context is current.
        unsafe {
            let fence = self.gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0).map_err(anyhow::Error::msg)?;
            self.gl.flush();
            Ok(fence)
        }
    }

    pub fn wait_for(&self, fence: glow::Fence) {
        // SAFETY: the context is current, and the fence is its own.
        unsafe {
            while self.gl.client_wait_sync(fence, 0, i32::MAX) == glow::TIMEOUT_EXPIRED {}
            self.gl.delete_sync(fence);
        }
    }

    /// Shows nothing, but marks the end of a frame for the recorder.
    pub fn swap(&self) -> Result<()> {
        let RawSurface::Egl(surface) = self.surface.raw_surface();
        self.context.swap(surface)
    }
}
