//! `glreel cold`, which `advise` starts.

use crate::device::DeviceArgs;
use std::path::PathBuf;

/// Time what a recording compiles during play
#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(Args { file, device }: Args) -> anyhow::Result<()> {
    profiler::cold::serve(&file, &device.options())
}
