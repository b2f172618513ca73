//! `glreel scene`

use anyhow::Result;
use std::io::{Write, stdin, stdout};

/// Run a bundled scene, as `demo` does under the shim
#[derive(clap::Args)]
pub struct Args {
    name: String,
    frames: u32,
    /// The optimisations to make in the scene's own source, named as the passes are
    #[arg(long, value_name = "LIST", default_value = "")]
    twin: String,
    /// The GPU to draw on, as `doctor` numbers them
    #[arg(long, value_name = "INDEX")]
    device: Option<usize>,
    /// Draw the frames once for each line of input, and print their milliseconds as a line of JSON
    #[arg(long)]
    time: bool,
    /// Finish each frame before the next
    #[arg(long, requires = "time")]
    serial: bool,
}

pub fn run(Args { name, frames, twin, device, time, serial }: Args) -> Result<()> {
    replayer::keep_heap_whole();
    let run = traces::Run {
        name: &name,
        twin: &twin,
        frames,
        device,
        around_context: |make| replayer::with_instant_gpu(make),
    };
    let print = |ms: Vec<f32>| Ok(writeln!(stdout(), "{}", serde_json::to_string(&ms)?)?);
    if time { run.time(serial, stdin().lines().map_while(Result::ok), print) } else { run.play() }
}
