//! Describes the machine that a benchmark runs on.

use std::{env, fs, thread};

use crate::names;
use crate::results::Machine;

const DRIVER_VARIABLES: [&str; 6] = ["LP_", "GALLIUM_", "MESA_", "mesa_", "LIBGL_", "__GL_"];

impl Machine {
    /// What the system will not tell is left empty: that is no reason to lose a benchmark.
    pub fn this() -> Self {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let memory_kib = field(&read("/proc/meminfo"), "MemTotal", ':')
            .and_then(|total| total.trim_end_matches(" kB").parse::<f64>().ok());
        Self {
            cpu: field(&read("/proc/cpuinfo"), "model name", ':').unwrap_or_else(|| env::consts::ARCH.to_owned()),
            cores: thread::available_parallelism().map_or(0, |cores| cores.get() as u32),
            memory_gib: (memory_kib.unwrap_or(0.0) / (1024.0 * 1024.0) * 10.0).round() / 10.0,
            os: field(&read("/etc/os-release"), "PRETTY_NAME", '=').unwrap_or_else(|| env::consts::OS.to_owned()),
            kernel: read("/proc/sys/kernel/osrelease").trim().to_owned(),
            environment: env::vars_os()
                .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
                .filter(|(name, _)| DRIVER_VARIABLES.iter().any(|prefix| name.starts_with(prefix)))
                .map(|(name, value)| (name.clone(), names::variable(&name, &value)))
                .collect(),
        }
    }
}

fn field(text: &str, key: &str, separator: char) -> Option<String> {
    let (_, value) = text.lines().filter_map(|line| line.split_once(separator)).find(|(name, _)| name.trim() == key)?;
    Some(value.trim().trim_matches('"').to_owned())
}
