//! The machine's GPUs and software renderers, and opening the one that a trace is to be replayed on.

mod choice;
mod stub;

pub use stub::Gpu;

use crate::platform::Platform;
use crate::{settings, srgb, stub_fences, support};
use anyhow::{Context, Result, ensure};
use choice::Wishes;
use glutin::api::egl::device::Device as EglDevice;
use reel::{DriverInfo, Reel};
use std::path::Path;
use std::rc::Rc;

const ADVICE: &str = "is an EGL driver installed? On Debian: libegl1 libegl-mesa0 libgl1-mesa-dri";

#[derive(Clone, Default)]
pub struct Device {
    /// Its place among EGL's devices.
    pub index: usize,
    pub driver: DriverInfo,
    pub is_software: bool,
    pci: Option<Pci>,
}

#[derive(Clone, Default)]
struct Pci {
    /// `0000:03:00.0`
    slot: String,
    /// The vendor's and the device's, as `1002:163f`.
    ids: String,
    /// Whether the firmware shows its pictures with this one.
    is_primary: bool,
}

impl Pci {
    /// `node` is a file in `/dev/dri`.
    fn of(node: &Path) -> Option<Pci> {
        let folder = Path::new("/sys/class/drm").join(node.file_name()?).join("device");
        let read = |name: &str| std::fs::read_to_string(folder.join(name)).ok();
        let facts = read("uevent")?;
        let fact = |name: &str| facts.lines().find_map(|line| line.strip_prefix(name)).map(str::to_lowercase);
        let is_primary = read("boot_vga").is_some_and(|flag| flag.trim() == "1");
        Some(Pci { slot: fact("PCI_SLOT_NAME=")?, ids: fact("PCI_ID=")?, is_primary })
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}: {}", self.index, self.driver.renderer)
    }
}

fn egl_devices() -> Result<impl Iterator<Item = EglDevice>> {
    EglDevice::query_devices().with_context(|| format!("cannot list the EGL devices ({ADVICE})"))
}

/// Every device that can make a context, each with its headless platform. Drivers list hardware before software.
pub fn list() -> Result<Vec<(Device, Rc<Platform>)>> {
    let open = |(index, egl): (usize, EglDevice)| {
        let platform = Platform::on_device(index, &egl).ok()?;
        let device = Device {
            index,
            driver: support::describe_any(&platform).ok()?,
            is_software: egl.extensions().contains("EGL_MESA_device_software"),
            pci: egl.drm_render_device_node_path().or(egl.drm_device_node_path()).and_then(Pci::of),
        };
        Some((device, platform))
    };
    let devices = Vec::from_iter(egl_devices()?.enumerate().filter_map(open));
    ensure!(!devices.is_empty(), "no EGL device can be opened ({ADVICE})");
    Ok(devices)
}

pub struct Opened {
    pub device: Device,
    pub platform: Rc<Platform>,
    /// Whether the user or the trace asked for this device, and it is not merely the first.
    pub was_asked_for: bool,
    pub warning: Option<String>,
    /// Another device, which is a stub.
    pub stub: Option<(Device, Rc<Platform>)>,
}

/// Opens the device that `wanted` names by index or by a part of its name. Otherwise it is the one that the
/// environment's GPU offload variables ask for, or else the one that `recorded` the trace, or else the first.
pub fn choose(wanted: Option<&str>, recorded: &[DriverInfo]) -> Result<Opened> {
    let (mut devices, mut platforms): (Vec<_>, Vec<_>) = list()?.into_iter().unzip();
    let take_stub = |devices: &mut Vec<Device>, platforms: &mut Vec<Rc<Platform>>| {
        let is_stub =
            |&place: &usize| stub_fences::is_preloaded() && !devices[place].is_software && !platforms[place].draws();
        let place = (0..devices.len()).find(is_stub)?;
        Some((devices.remove(place), platforms.remove(place)))
    };
    // A stub that the user has preloaded may be chosen like any other device.
    let ours = stub::is_loaded().then(|| take_stub(&mut devices, &mut platforms)).flatten();
    ensure!(!devices.is_empty(), "beside the stub, there is no device that draws ({ADVICE})");
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let (asked_for, warning) = Wishes { wanted, variable: &variable, recorded }.among(&devices)?;
    let place = asked_for.unwrap_or(0);
    let (device, platform) = (devices.swap_remove(place), platforms.swap_remove(place));
    let stub = ours.or_else(|| take_stub(&mut devices, &mut platforms));
    Ok(Opened { device, platform, was_asked_for: asked_for.is_some(), warning, stub })
}

/// Makes this process look to the driver as the program did. Call it before any device is opened and any thread started.
pub fn prepare_for(reel: &Reel) {
    // SAFETY: commands call this while they have one thread.
    unsafe {
        settings::apply(&reel.header);
        if srgb::may_be_needed(&reel.index) {
            settings::keep_zink_in_order();
        }
    }
}

/// Lets GLES contexts draw to sRGB surfaces that EGL cannot make, if the trace has both. Call it before the trace's
/// frames are compiled.
pub(crate) fn provide_for(reel: &Reel) {
    if srgb::may_be_needed(&reel.index) {
        srgb::intercept();
    }
}

/// For a worker, which has to use the device of the replay that it helps.
pub(crate) fn reopen(index: usize) -> Result<Rc<Platform>> {
    Platform::on_device(index, &egl_devices()?.nth(index).with_context(|| format!("there is no device {index}"))?)
}
