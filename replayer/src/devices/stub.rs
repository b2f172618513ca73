//! Mesa's stub devices. A preloaded library plays the kernel's part, so the real driver does all of its work on the CPU
//! and compiles its shaders, and nothing is drawn.

use crate::stub_fences::{is_preloaded, is_stub};
use anyhow::{Context, Result, bail};
use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Set in a process that has started itself anew with a stub.
const LOADED: &str = "GLREEL_STUB";
/// The Steam Deck's.
const USUAL: &str = "vangogh";
const RADEONS: [&str; 15] = [
    "vangogh",
    "navi31",
    "navi21",
    "navi10",
    "gfx1150",
    "raphael_mendocino",
    "renoir",
    "raven",
    "raven2",
    "vega10",
    "polaris10",
    "polaris12",
    "stoney",
    "bonaire",
    "pitcairn",
];
/// They would give the stub device another driver too.
const OVERRIDES: [&str; 3] = ["LIBGL_ALWAYS_SOFTWARE", "GALLIUM_DRIVER", "MESA_LOADER_DRIVER_OVERRIDE"];
const FOLDERS: [&str; 4] = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib"];

/// The value of `--gpu`.
#[derive(Clone, Debug, PartialEq)]
pub enum Gpu {
    Radeon(&'static str),
    /// nouveau's number for the chip, in hexadecimal.
    Nvidia(String),
}

impl std::str::FromStr for Gpu {
    type Err = String;

    fn from_str(text: &str) -> Result<Gpu, String> {
        let text = text.trim().to_lowercase();
        let name = text.strip_prefix("amd:").unwrap_or(&text);
        let name = if matches!(&*name.replace([' ', '-'], ""), "deck" | "steamdeck") { USUAL } else { name };
        let chip = name.trim_start_matches("nv").trim_start_matches(':');
        let is_chip = u32::from_str_radix(chip, 16).is_ok_and(|number| (0x30..0x200).contains(&number));
        let radeon = RADEONS.iter().find(|radeon| **radeon == name).map(|radeon| Gpu::Radeon(radeon));
        radeon.or(is_chip.then(|| Gpu::Nvidia(chip.to_owned()))).ok_or_else(|| {
            format!(
                "expected a Radeon ({}), or an NVIDIA chip such as nv134 (Pascal) or nvf0 (Kepler)",
                RADEONS.join(", ")
            )
        })
    }
}

impl Gpu {
    fn library(&self) -> Result<PathBuf> {
        let name = match self {
            Gpu::Radeon(_) => "libamdgpu_noop_drm_shim.so",
            Gpu::Nvidia(_) => "libnouveau_noop_drm_shim.so",
        };
        let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = env::split_paths(&path).filter(|folder| folder.is_absolute()).chain(FOLDERS.map(PathBuf::from));
        folders.map(|folder| folder.join(name)).find(|library| library.is_file()).with_context(|| {
            format!("--gpu needs {name}; on Debian that is in the package mesa-drm-shim (for Debian 12, in bookworm-backports)")
        })
    }

    /// Starts this program anew with the stub, unless it has been. Call it before anything is written.
    pub fn load(&self) -> Result<()> {
        if is_loaded() {
            return Ok(());
        }
        let (variable, value) = match self {
            Gpu::Radeon(name) => ("AMDGPU_GPU_ID", *name),
            Gpu::Nvidia(chip) => ("NOUVEAU_CHIPSET", &**chip),
        };
        // By its bare name, since a space or a colon in a path would split it.
        let mut preload = OsString::from(self.library()?.file_name().unwrap_or_default());
        let others = env::var("LD_PRELOAD").unwrap_or_default();
        others
            .split([':', ' '])
            .filter(|other| !other.is_empty() && !is_stub(other))
            .for_each(|other| preload.push(format!(":{other}")));
        let mut arguments = env::args_os();
        let mut command = Command::new(env::current_exe()?);
        command.arg0(arguments.next().unwrap_or_default()).args(arguments);
        OVERRIDES.iter().for_each(|name| _ = command.env_remove(name));
        let cause = command.env("LD_PRELOAD", preload).env(variable, value).env(LOADED, value).exec();
        bail!("cannot start again with the stub device: {cause}")
    }

    /// The stub that stands in for a GPU on a machine which has only llvmpipe, if it is installed.
    pub fn stand_in() -> Option<Gpu> {
        let nodes = std::fs::read_dir("/dev/dri").into_iter().flatten().flatten();
        let mut nodes = nodes.filter(|node| node.file_name().to_string_lossy().starts_with("renderD"));
        let has_gpu = nodes.next().is_some() || Path::new("/dev/nvidiactl").exists();
        let is_llvmpipe =
            OVERRIDES[1..].iter().all(|name| env::var(name).ok().is_none_or(|driver| driver == "llvmpipe"));
        Some(Gpu::Radeon(USUAL)).filter(|gpu| {
            !has_gpu && is_llvmpipe && env::var_os("GALLIUM_NOOP").is_none() && !is_preloaded() && gpu.library().is_ok()
        })
    }
}

/// By [`Gpu::load`], and not by the user.
pub(super) fn is_loaded() -> bool {
    env::var_os(LOADED).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_is_found_however_its_name_is_typed() {
        for name in ["vangogh", " VanGogh", "amd:vangogh", "Steam Deck"] {
            assert_eq!(name.parse(), Ok(Gpu::Radeon("vangogh")), "{name}");
        }
        for name in ["nv134", "NV:134", "134"] {
            assert_eq!(name.parse(), Ok(Gpu::Nvidia("134".to_owned())), "{name}");
        }
        assert!(["", "4090", "navi"].iter().all(|name| name.parse::<Gpu>().unwrap_err().contains("navi21")));
    }
}
