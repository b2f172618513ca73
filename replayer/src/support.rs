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

fn provides(drivers: &[DriverInfo], func: glapi::Func) -> bool {
    let has = |driver: &DriverInfo| {
        Version::parse(&driver.version).provides(&func, |name| driver.extensions.split(' ').any(|each| each == name))
    };
    drivers.iter().any(has)
}

/// Fails, naming it, if the driver lacks something that the trace uses. Otherwise returns the driver, and
/// warnings about what may make the pictures differ.
pub fn require(platform: &Rc<Platform>, index: &Index) -> Result<(DriverInfo, Vec<String>)> {
    let drivers = index.contexts.iter().map(|&spec| describe(platform, spec)).collect::<Result<Vec<_>>>()?;
    let driver = drivers.last().cloned().unwrap_or_default();
    // What the recording driver lacked too did nothing there either.
    let lacking = index.gl_functions().filter(|&(func, _)| provides(&index.drivers, func) && !provides(&drivers, func));
    let lacking: Vec<_> = lacking
        .map(|(func, _)| {
            let core = (func.since_gl != 0).then(|| Version { es: false, number: func.since_gl }.to_string());
            format!(
                "{func:?} ({})",
                func.extensions.first().map(|name| (*name).to_owned()).or(core).unwrap_or_default()
            )
        })
        .collect();
    let more = lacking
        .len()
        .checked_sub(6)
        .filter(|&more| more > 0)
        .map(|more| format!(" and {more} more"))
        .unwrap_or_default();
    let DriverInfo { renderer, version, .. } = &driver;
    ensure!(
        lacking.is_empty(),
        "the trace calls {}{more}, which {renderer} ({version}) lacks",
        lacking[..lacking.len().min(6)].join(", ")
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
