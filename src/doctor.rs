//! `glreel doctor`

use analyzer::table::printable;
use analyzer::text::plural;
use anyhow::{Context, Result, ensure};
use reel::event::ContextSpec;
use reel::{DriverInfo, Reel};
use replayer::devices::{self, Opened};
use replayer::{Platform, Player, Watch};
use std::io::{Write, stdout};
use std::process::Command;
use std::rc::Rc;

const CONTEXTS: [(&str, ContextSpec); 4] = [
    ("OpenGL, compatibility", ContextSpec { es: false, major: 1, minor: 0, profile: 2, flags: 0 }),
    ("OpenGL, core", ContextSpec { es: false, major: 3, minor: 2, profile: 1, flags: 0 }),
    ("OpenGL ES 1", ContextSpec { es: true, major: 1, minor: 0, profile: 0, flags: 0 }),
    ("OpenGL ES 2 and 3", ContextSpec { es: true, major: 2, minor: 0, profile: 0, flags: 0 }),
];

/// Records a few frames of a bundled scene, and requires their replay to be the same.
fn round_trip() -> Result<String> {
    let folder = tempfile::tempdir()?;
    let options = crate::demo::recording(&traces::SCENES[0], 2, folder.path().join("doctor.reel"))?;
    let outcome = recorder::record(&options, drop)?;
    ensure!(outcome.nothing.is_none(), "nothing was recorded: {}", outcome.nothing.unwrap_or_default());
    let reel = Reel::open(&options.output)?;
    let (range, platform) = (reel.select(None)?, devices::choose(None, &reel.index.drivers)?.platform);
    profiler::require_drawing(&platform, "be checked")?;
    Player::new(&reel, range, platform, Rc::new(|_, _, _| {})).stream(
        "",
        reel.frames(range),
        Watch::ALL,
        |played| {
            ensure!(
                played.checksum.is_some() && played.picture.map(|picture| picture.hash()) == played.checksum,
                "the replay shows another picture"
            );
            Ok(())
        },
    )?;
    Ok(format!("{} recorded and replayed exactly", plural(range.count(), "frame")))
}

fn program(name: &str, package: &str) -> Result<String> {
    Command::new(name)
        .arg("--help")
        .output()
        .map(|_| "found".to_owned())
        .with_context(|| format!("not found (Debian's package is {package})"))
}

pub fn run() -> Result<()> {
    let mut out = stdout().lock();
    let machine = analyzer::results::Machine::this();
    writeln!(out, "glreel {}, trace format {}", env!("CARGO_PKG_VERSION"), reel::FORMAT_VERSION)?;
    writeln!(
        out,
        "{}\n",
        printable(&format!("{}, {}, {}", machine.cpu, plural(machine.cores.into(), "core"), machine.os))
    )?;
    let mut report = |what: &str, result: Result<String>| -> Result<bool> {
        let (verdict, text) =
            result.as_ref().map_or_else(|cause| ("missing", format!("{cause:#}")), |text| ("ok", text.clone()));
        writeln!(out, "{verdict:<9}{what:<24}{}", printable(&text))?;
        Ok(result.is_ok())
    };

    let mut hidden = std::collections::BTreeSet::new();
    let works = match devices::choose(None, &[]) {
        Err(cause) => report("headless replay", Err(cause))?,
        Ok(Opened { device: chosen, platform, warning, .. }) => {
            warning.iter().for_each(crate::terminal::warn);
            for (device, platform) in devices::list()? {
                let DriverInfo { renderer, version, .. } = &device.driver;
                let remarks =
                    [(!platform.draws(), "; draws nothing"), (device.index == chosen.index, "; tested below")];
                let remarks = String::from_iter(remarks.iter().filter(|(applies, _)| *applies).map(|(_, text)| *text));
                report(&format!("device {}", device.index), Ok(format!("{renderer}, {version}{remarks}")))?;
            }
            for (name, spec) in CONTEXTS {
                let driver =
                    replayer::describe(&platform, spec).map(|DriverInfo { renderer, version, extensions, .. }| {
                        hidden.extend(
                            extensions
                                .split_whitespace()
                                .filter(|name| !glapi::extension_is_recordable(name))
                                .map(str::to_owned),
                        );
                        format!("{version} on {renderer}")
                    });
                report(name, driver)?;
            }
            report("record and replay", round_trip())?
        }
    };
    report("replay in a window", Platform::windowed("glreel", 0).map(|_| "the display answers".to_owned()))?;
    report("import: apitrace", program("apitrace", "apitrace"))?;
    report("import: Xvfb", program("Xvfb", "xvfb"))?;
    for (name, value) in &machine.environment {
        writeln!(out, "{}", printable(&format!("set      {name}={value}")))?;
    }
    if !hidden.is_empty() {
        writeln!(out, "\nhidden from recorded programs: {}", printable(&Vec::from_iter(hidden).join(" ")))?;
    }
    ensure!(works, "glreel cannot work here until what is missing above is mended");
    Ok(())
}
