//! Real windows, of exactly the recorded size. The replay drives the event loop, not the other way round.

use anyhow::{Context, Result, ensure};
use std::rc::Rc;
use std::time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::pump_events::EventLoopExtPumpEvents;
use winit::platform::x11::WindowAttributesExtX11;
use winit::raw_window_handle::{HasDisplayHandle, RawDisplayHandle};
use winit::window::{Window, WindowAttributes, WindowId};

const RESIZE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Inbox {
    wanted: Option<WindowAttributes>,
    made: Option<Result<Window, winit::error::OsError>>,
    closed: bool,
    mouse: Option<[f64; 2]>,
}

impl ApplicationHandler for Inbox {
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.closed |= event == WindowEvent::CloseRequested;
        if let WindowEvent::CursorMoved { position, .. } = event {
            self.mouse = Some(position.into());
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if let Some(attributes) = self.wanted.take() {
            self.made = Some(event_loop.create_window(attributes));
        }
    }
}

pub struct Windows {
    event_loop: EventLoop<()>,
    inbox: Inbox,
    title: String,
}

impl Windows {
    pub fn connect(title: &str) -> Result<Windows> {
        // winit panics where this library is missing.
        // SAFETY: the name is a C string.
        let keyboard = unsafe { libc::dlopen(c"libxkbcommon-x11.so.0".as_ptr(), libc::RTLD_LAZY) };
        ensure!(!keyboard.is_null(), "libxkbcommon-x11 is not installed");
        let event_loop =
            EventLoop::new().ok().context("cannot connect to the display, or libXcursor or libXi is missing")?;
        Ok(Windows { event_loop, inbox: Inbox::default(), title: title.to_owned() })
    }

    pub fn display_handle(&self) -> Result<RawDisplayHandle> {
        Ok(self.event_loop.display_handle()?.as_raw())
    }

    fn pump(&mut self, wait: Duration) -> Result<()> {
        self.event_loop.pump_app_events(Some(wait), &mut self.inbox);
        ensure!(!self.inbox.closed, "the window was closed before the replay ended");
        Ok(())
    }

    pub fn mouse(&self) -> Option<[f64; 2]> {
        self.inbox.mouse
    }

    pub fn poll(&mut self) -> Result<()> {
        self.pump(Duration::ZERO)
    }

    /// Resizes `old`, or makes a window.
    pub fn window(&mut self, old: Option<Rc<Window>>, width: u32, height: u32, visual: u32) -> Result<Rc<Window>> {
        let size = PhysicalSize::new(width, height);
        let deadline = Instant::now() + RESIZE_PATIENCE;
        let window = match old {
            Some(window) => window,
            None => {
                let attributes = Window::default_attributes().with_title(&self.title).with_resizable(false);
                self.inbox.wanted = Some(attributes.with_inner_size(size).with_x11_visual(visual));
                while self.inbox.made.is_none() && Instant::now() < deadline {
                    self.pump(Duration::from_millis(10))?;
                }
                Rc::new(self.inbox.made.take().context("the display does not answer")?.context("cannot open a window")?)
            }
        };
        _ = window.request_inner_size(size);
        while window.inner_size() != size {
            ensure!(Instant::now() < deadline, "the window manager refuses a {width}x{height} window; use --headless");
            self.pump(Duration::from_millis(10))?;
        }
        Ok(window)
    }
}
