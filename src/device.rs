//! The device that a command replays on.

use crate::terminal::CONSOLE;
use profiler::ReplayOptions;
use replayer::devices::Gpu;

/// The options of every command that replays.
#[derive(clap::Args, Clone, Default)]
pub struct DeviceArgs {
    /// The GPU to replay on, as `doctor` lists them [default: that of DRI_PRIME, or the one that recorded the trace]
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// Go on without comparing the replay with the program's own pictures; reports then say so
    #[arg(long)]
    no_compare: bool,
}

impl DeviceArgs {
    pub fn options(&self) -> ReplayOptions {
        ReplayOptions {
            device: self.device.clone(),
            no_compare: self.no_compare,
            times_on_stub: false,
            is_serial: false,
            console: CONSOLE,
        }
    }
}

/// The options of every command that measures.
#[derive(clap::Args, Clone, Default)]
pub struct TimingArgs {
    /// Time Mesa's driver for this GPU on a stub device: vangogh (Steam Deck), navi21, nv134...; needs mesa-drm-shim
    #[arg(long, value_name = "NAME")]
    pub gpu: Option<Gpu>,
    /// Finish each frame before the next begins, which gives its latency [default: frames in flight, as in a game]
    #[arg(long)]
    serial: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

impl TimingArgs {
    /// A stub renumbers the devices, so none is added unasked beside `--device`.
    pub fn gpu_or_stand_in(&self) -> Option<Gpu> {
        self.gpu.clone().or_else(|| Gpu::stand_in().filter(|_| self.device.device.is_none()))
    }

    pub fn options(&self) -> ReplayOptions {
        ReplayOptions { times_on_stub: self.gpu.is_some(), is_serial: self.serial, ..self.device.options() }
    }
}
