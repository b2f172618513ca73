//! The device that a command replays on.

use crate::terminal::CONSOLE;
use profiler::ReplayOptions;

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
        ReplayOptions { device: self.device.clone(), no_compare: self.no_compare, console: CONSOLE }
    }
}
