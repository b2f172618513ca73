//! Which of the devices the user, the environment or the trace asks for.

use super::Device;
use crate::support::is_same_driver;
use anyhow::{Result, bail};
use reel::DriverInfo;

pub struct Wishes<'a> {
    /// The value of `--device`.
    pub wanted: Option<&'a str>,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub recorded: &'a [DriverInfo],
}

fn listed<'a>(devices: impl Iterator<Item = &'a Device>) -> String {
    Vec::from_iter(devices.map(Device::to_string)).join("; ")
}

fn named(devices: &[Device], wanted: &str) -> Result<usize> {
    let text = wanted.trim().to_lowercase();
    if let Some(place) = devices.iter().position(|device| text.parse() == Ok(device.index)) {
        return Ok(place);
    }
    // A short number is an index, and not a part of a name such as "RX 6600" or "LLVM 15.0.6".
    let is_index = text.len() <= 2 && text.bytes().all(|byte| byte.is_ascii_digit());
    let has_name = |device: &Device| {
        !is_index
            && [&device.driver.renderer, &device.driver.vendor].iter().any(|name| name.to_lowercase().contains(&text))
    };
    match Vec::from_iter((0..devices.len()).filter(|&place| has_name(&devices[place])))[..] {
        [place] => Ok(place),
        [] => bail!("there is no device {wanted:?}; the devices are {}", listed(devices.iter())),
        ref places => {
            let matching = listed(places.iter().map(|&place| &devices[place]));
            bail!("several devices match {wanted:?}, so give the number of one: {matching}")
        }
    }
}

/// As Mesa reads `DRI_PRIME`: the Nth GPU besides the primary one, `pci-0000_03_00_0`, or `1002:163f`.
fn prime(devices: &[Device], value: &str) -> Option<usize> {
    let value = value.trim().trim_end_matches('!').to_lowercase();
    let gpus = || (0..devices.len()).filter(|&place| !devices[place].is_software);
    let pci = |place: &usize| devices[*place].pci.as_ref();
    let primary = gpus().find(|place| pci(place).is_some_and(|pci| pci.is_primary)).or(gpus().next());
    match value.parse::<usize>() {
        Ok(0) => primary,
        Ok(number) => gpus().filter(|&place| Some(place) != primary).take(number).last(),
        Err(_) => gpus().find(|place| {
            pci(place)
                .is_some_and(|pci| value == pci.ids || value == format!("pci-{}", pci.slot.replace([':', '.'], "_")))
        }),
    }
}

/// Without the versions of the kernel and the compiler, which Mesa adds in brackets.
fn model(driver: &DriverInfo) -> &str {
    driver.renderer.split(" (").next().unwrap_or_default()
}

impl Wishes<'_> {
    /// A variable that asks for a device, and that device if it is here.
    fn of_environment(&self, devices: &[Device]) -> Option<(String, Option<usize>)> {
        let set = |name: &str| (self.variable)(name).map(|value| (format!("{name}={value}"), value));
        let is_on = |(_, value): &(String, String)| !matches!(&*value.to_lowercase(), "0" | "n" | "no" | "f" | "false");
        if let Some((setting, _)) = set("LIBGL_ALWAYS_SOFTWARE").filter(is_on) {
            return Some((setting, devices.iter().position(|device| device.is_software)));
        }
        let provider = set("__NV_PRIME_RENDER_OFFLOAD_PROVIDER");
        let number = provider.as_ref().and_then(|(_, name)| name.strip_prefix("NVIDIA-G")?.parse().ok());
        let vendor = set("__GLX_VENDOR_LIBRARY_NAME").filter(|(_, name)| name == "nvidia");
        if let Some((setting, _)) = provider.or(set("__NV_PRIME_RENDER_OFFLOAD").filter(is_on)).or(vendor) {
            let mut nvidia = (0..devices.len()).filter(|&place| devices[place].driver.vendor.starts_with("NVIDIA"));
            return Some((setting, nvidia.nth(number.unwrap_or(0))));
        }
        set("DRI_PRIME").map(|(setting, value)| (setting, prime(devices, &value)))
    }

    /// A GPU is the same device under a newer driver. A software renderer is nothing but its driver.
    fn that_recorded(&self, devices: &[Device]) -> Option<usize> {
        let find = |is_it: &dyn Fn(&Device, &DriverInfo) -> bool| {
            self.recorded.iter().rev().find_map(|recorded| devices.iter().position(|device| is_it(device, recorded)))
        };
        find(&|device, recorded| is_same_driver(&device.driver, recorded))
            .or_else(|| find(&|device, recorded| !device.is_software && model(&device.driver) == model(recorded)))
    }

    /// The place of the device that is asked for, if any is, and a warning about a variable that cannot be honoured.
    pub fn among(&self, devices: &[Device]) -> Result<(Option<usize>, Option<String>)> {
        if let Some(wanted) = self.wanted {
            return Ok((Some(named(devices, wanted)?), None));
        }
        Ok(match self.of_environment(devices) {
            Some((_, Some(place))) => (Some(place), None),
            unmet => {
                let warning =
                    |(setting, _)| format!("{setting} matches none of the devices ({})", listed(devices.iter()));
                (self.that_recorded(devices), unmet.map(warning))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::Pci;
    use super::*;

    fn driver(vendor: &str, renderer: &str, version: &str) -> DriverInfo {
        DriverInfo { vendor: vendor.into(), renderer: renderer.into(), version: version.into(), ..Default::default() }
    }

    /// The primary GPU is not the first in the list.
    fn laptop() -> Vec<Device> {
        let gpu = |index, driver, slot: &str, ids: &str| {
            let pci = Pci { slot: slot.into(), ids: ids.into(), is_primary: index == 1 };
            Device { index, driver, is_software: false, pci: Some(pci) }
        };
        let software = driver("Mesa", "llvmpipe (LLVM 15.0.6, 256 bits)", "4.5 Mesa 25.0.7");
        vec![
            gpu(
                0,
                driver("AMD", "AMD Radeon RX 6600 (navi23, DRM 3.57)", "4.6 Mesa 25.0.7"),
                "0000:03:00.0",
                "1002:73ff",
            ),
            gpu(1, driver("Intel", "Mesa Intel(R) Xe (TGL GT2)", "4.6 Mesa 25.0.7"), "0000:00:02.0", "8086:9a49"),
            gpu(2, driver("NVIDIA Corporation", "NVIDIA T500/PCIe", "4.6.0 NVIDIA 550.1"), "0000:01:00.0", "10de:1fbb"),
            Device { index: 4, driver: software, is_software: true, pci: None },
        ]
    }

    fn chosen(wanted: Option<&str>, setting: &str, recorded: &[DriverInfo]) -> Result<(Option<usize>, Option<String>)> {
        let variable = |name: &str| setting.strip_prefix(name)?.strip_prefix('=').map(str::to_owned);
        Wishes { wanted, variable: &variable, recorded }.among(&laptop())
    }

    #[test]
    fn the_device_that_recorded_is_found_also_under_a_newer_driver() {
        let place = |renderer, version| chosen(None, "", &[driver("", renderer, version)]).unwrap().0;
        assert_eq!(place("Mesa Intel(R) Xe (TGL GT2)", "OpenGL ES 3.2 Mesa 22.3.6"), Some(1));
        assert_eq!(place("AMD Radeon RX 6600 (navi23, DRM 3.49)", "4.6 Mesa 22.3.6"), Some(0));
        assert_eq!(place("llvmpipe (LLVM 15.0.6, 256 bits)", "OpenGL ES 3.2 Mesa 25.0.7"), Some(3));
        assert_eq!(place("llvmpipe (LLVM 15.0.6, 256 bits)", "4.5 Mesa 22.3.6"), None);
    }

    #[test]
    fn offload_variables_overrule_the_trace() {
        let recorded = [laptop()[1].driver.clone()];
        for (setting, place) in [
            ("DRI_PRIME=0", 1),
            ("DRI_PRIME=1", 0),
            ("DRI_PRIME=2", 2),
            ("DRI_PRIME=pci-0000_01_00_0", 2),
            ("DRI_PRIME=1002:73FF!", 0),
            ("__NV_PRIME_RENDER_OFFLOAD=1", 2),
            ("__NV_PRIME_RENDER_OFFLOAD=0", 1),
            ("__NV_PRIME_RENDER_OFFLOAD_PROVIDER=NVIDIA-G0", 2),
            ("__GLX_VENDOR_LIBRARY_NAME=nvidia", 2),
            ("LIBGL_ALWAYS_SOFTWARE=1", 3),
        ] {
            assert_eq!(chosen(None, setting, &recorded).unwrap(), (Some(place), None), "{setting}");
        }
        let (place, warning) = chosen(None, "DRI_PRIME=1234:5678", &recorded).unwrap();
        assert!(place == Some(1) && warning.unwrap().contains("DRI_PRIME=1234:5678"));
    }

    #[test]
    fn the_option_overrules_all_and_must_name_one_device() {
        let place = |wanted| chosen(Some(wanted), "DRI_PRIME=1", &[]).map(|(place, _)| place.unwrap());
        assert_eq!(["4", "nvidia", " LLVMpipe", "6600"].map(|wanted| place(wanted).unwrap()), [3, 2, 3, 0]);
        assert!(place("3").unwrap_err().to_string().contains("4: llvmpipe"));
        assert!(place("mesa").unwrap_err().to_string().contains("several"));
    }
}
