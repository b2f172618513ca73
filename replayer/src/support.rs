//! What this machine's driver offers, and whether that is enough for a trace.

use crate::contexts::{Binding, Contexts};
use crate::platform::Platform;
use anyhow::{Result, ensure};
use glapi::{Version, f, gl};
use reel::event::ContextSpec;
use reel::{DriverInfo, Index};
use std::rc::Rc;

/// The driver behind a context of this kind.
pub fn describe(platform: &Rc<Platform>, spec: ContextSpec) -> Result<DriverInfo> {
    let mut contexts = Contexts::new(platform.clone());
    contexts.create(1, 0, spec)?;
    contexts.bind(Binding { context: 1, ..Binding::default() })?;
    let live = contexts.live()?;
    let [vendor, renderer, version] = [gl::VENDOR, gl::RENDERER, gl::VERSION].map(|name| live.string(name));
    Ok(DriverInfo { vendor, renderer, version, extensions: live.extensions.join(" ") })
}

fn has(driver: &DriverInfo, extension: &str) -> bool {
    driver.extensions.split(' ').any(|name| name == extension)
}

/// `need` is one of [`Index::needs`].
fn meets(driver: &DriverInfo, need: &str) -> bool {
    let version = Version::parse(&driver.version);
    let number = |text: &str| (text.parse::<u16>().unwrap_or(0) / 10).min(255) as u8;
    match (need.strip_prefix("GLSL ES ").map(number), need.strip_prefix("GLSL ").map(number)) {
        (Some(es @ ..=30), _) => version.at_least(43, es) || has(driver, "GL_ARB_ES3_compatibility"),
        (Some(es), _) => version.at_least(0, es) || has(driver, &format!("GL_ARB_ES3_{}_compatibility", es % 10)),
        (_, Some(..=11)) => version.at_least(20, 20),
        (_, Some(glsl @ 12..=15)) => version.at_least([21, 30, 31, 32][usize::from(glsl) - 12], 0),
        (_, Some(glsl)) => version.at_least(glsl, 0),
        _ => has(driver, need),
    }
}

/// What the trace uses that `drivers` lack. What the recording driver lacked too did nothing there either.
fn lacking(index: &Index, drivers: &[DriverInfo]) -> Vec<String> {
    let is_lost =
        |offers: &dyn Fn(&DriverInfo) -> bool| index.drivers.iter().any(offers) && !drivers.iter().any(offers);
    let functions = index.gl_functions().filter(|(func, _)| {
        is_lost(&|driver| Version::parse(&driver.version).provides(func, |name| has(driver, name)))
    });
    let functions = functions.map(|(func, _)| {
        let core = (func.since_gl != 0).then(|| Version { es: false, number: func.since_gl }.to_string());
        format!("{func:?} ({})", func.extensions.first().map(|name| (*name).to_owned()).or(core).unwrap_or_default())
    });
    index.needs.iter().filter(|need| is_lost(&|driver| meets(driver, need))).cloned().chain(functions).collect()
}

/// Fails, naming it, if the driver lacks something that the trace uses. Otherwise returns the driver, and
/// warnings about what may make the pictures differ.
pub fn require(platform: &Rc<Platform>, index: &Index) -> Result<(DriverInfo, Vec<String>)> {
    const NAMED: usize = 6;
    let drivers = index.contexts.iter().map(|&spec| describe(platform, spec)).collect::<Result<Vec<_>>>()?;
    let (driver, mut lacking) = (drivers.last().cloned().unwrap_or_default(), lacking(index, &drivers));
    if lacking.len() > NAMED + 1 {
        let more = lacking.drain(NAMED..).count();
        lacking.push(format!("and {more} more"));
    }
    ensure!(
        lacking.is_empty(),
        "the trace uses {}, which {} ({}) lacks",
        lacking.join(", "),
        driver.renderer,
        driver.version
    );

    let mut warnings = Vec::new();
    for surface in &index.surfaces {
        if !platform.config(surface)?.1 {
            warnings.push(format!("this driver has no {surface}; the nearest format is used, so pictures may differ"));
            break;
        }
    }
    if index.count(f::glAccum) > 0 && index.surfaces.iter().any(|surface| surface.accum > 0) {
        warnings.push("the trace uses an accumulation buffer, which EGL lacks, so pictures may differ".to_owned());
    }
    if !index.unrecorded.is_empty() {
        let names: Vec<_> = index.unrecorded.iter().map(String::as_str).collect();
        warnings.push(format!("the trace lacks the program's calls of {}, so pictures may differ", names.join(", ")));
    }
    Ok((driver, warnings))
}
