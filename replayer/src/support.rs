//! What this machine's driver offers, and whether that is enough for a trace.

use crate::contexts::{Binding, Contexts};
use crate::platform::{ANY_GL, ANY_GLES, Platform, Traits};
use crate::undo::generate;
use crate::{settings, srgb};
use anyhow::{Result, ensure};
use driver::{Live, gl};
use glapi::{Version, f, gl};
use reel::event::ContextSpec;
use reel::{DriverInfo, Index, Reel};
use std::rc::Rc;

pub fn describe_any(platform: &Rc<Platform>) -> Result<DriverInfo> {
    describe(platform, ANY_GL).or_else(|_| describe(platform, ANY_GLES))
}

/// Whether both are one release of a driver on one device. A version string starts with the context's API, and ends with
/// the driver's release.
pub(crate) fn is_same_driver(a: &DriverInfo, b: &DriverInfo) -> bool {
    a.renderer == b.renderer && a.version.rsplit(' ').next() == b.version.rsplit(' ').next()
}

impl Platform {
    /// False for a stub device or a driver that is told to do nothing, whose pictures are blank or garbage.
    pub fn draws(self: &Rc<Self>) -> bool {
        self.traits().draws
    }

    /// The first time, this leaves no context current.
    pub(crate) fn traits(self: &Rc<Self>) -> Traits {
        *self.traits.get_or_init(|| {
            let (mut contexts, threads) = (Contexts::new(self.clone()), gl_threads());
            let made = contexts.create(1, 0, ANY_GLES).or_else(|_| contexts.create(1, 0, ANY_GL));
            let live =
                made.and_then(|()| contexts.bind(Binding { context: 1, ..Binding::default() })).and(contexts.live());
            let is_nvidias = |live: &Live| live.string(gl::VENDOR).starts_with("NVIDIA");
            let asks_nvidia = std::env::var("__GL_THREADED_OPTIMIZATIONS").is_ok_and(|value| value == "1");
            live.map_or(Traits::default(), |live| Traits {
                draws: draws(live),
                rasterizes_on_cpu: live.rasterizes_on_cpu(),
                queues_calls: gl_threads() > threads || asks_nvidia && is_nvidias(live),
                skips_errors: live.version.at_least(30, 32)
                    && live.integer(gl::CONTEXT_FLAGS) & gl::CONTEXT_FLAG_NO_ERROR_BIT != 0,
            })
        })
    }
}

/// How many of Mesa's glthreads this process has. It starts one for each context where a setting or a profile says so.
fn gl_threads() -> usize {
    let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let names = tasks.filter_map(|task| std::fs::read_to_string(task.path().join("comm")).ok());
    names.filter(|name| name.trim_end().rsplit(':').next() == Some("gl0")).count()
}

/// Whether colours that are written into a texture can be read back.
fn draws(live: &Live) -> bool {
    let [texture, framebuffer] = [f::glGenTextures, f::glGenFramebuffers].map(|func| generate(live, func));
    // SAFETY: the only pointer is null.
    unsafe {
        gl!(live, glBindTexture(gl::TEXTURE_2D, texture));
        gl!(live, glTexImage2D(gl::TEXTURE_2D, 0, gl::RGBA, 1, 1, 0, gl::RGBA, gl::UNSIGNED_BYTE, 0));
        gl!(live, glBindFramebuffer(gl::FRAMEBUFFER, framebuffer));
        gl!(live, glFramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0));
        // Two colours, since stale memory could hold one.
        [[255, 0, 255, 0], [0, 255, 0, 255]].into_iter().all(|color: [u8; 4]| {
            let [red, green, blue, alpha] = color.map(|channel| f32::from(channel) / 255.0);
            gl!(live, glClearColor(red, green, blue, alpha));
            gl!(live, glClear(gl::COLOR_BUFFER_BIT));
            live.read_rgba([0, 0, 1, 1], 0x55) == color
        })
    }
}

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
pub fn require(platform: &Rc<Platform>, reel: &Reel) -> Result<(DriverInfo, Vec<String>)> {
    let overruled = settings::overruled(&reel.header);
    require_of_driver(platform, &reel.index).map_err(|cause| match &overruled[..] {
        [] => cause,
        _ => anyhow::anyhow!("{cause:#}; the program ran with {}, and this replay does not", overruled.join(" ")),
    })
}

fn require_of_driver(platform: &Rc<Platform>, index: &Index) -> Result<(DriverInfo, Vec<String>)> {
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

    ensure!(
        index.count(f::glAccum) == 0 || index.surfaces.iter().all(|surface| surface.accum == 0),
        "the trace uses an accumulation buffer (glAccum), and EGL, which replays run on, has none"
    );
    // The framebuffer that stands in for such a surface could not be read as a window can.
    for &spec in index.surfaces.iter().filter(|spec| srgb::may_be_needed(index) && spec.srgb && spec.samples > 1) {
        ensure!(
            !platform.surface(spec, None)?.lacks_srgb(),
            "the trace draws with OpenGL ES to a multisampled sRGB window, which {} ({}) has only on a display; replay it \
             in a window",
            driver.renderer,
            driver.version
        );
    }

    let mut warnings = Vec::new();
    for surface in &index.surfaces {
        if !platform.config(surface)?.1 {
            warnings.push(format!("this driver has no {surface}; the nearest format is used, so pictures may differ"));
            break;
        }
    }
    if !index.unrecorded.is_empty() {
        let names: Vec<_> = index.unrecorded.iter().map(String::as_str).collect();
        warnings.push(format!("the trace lacks the program's calls of {}, so pictures may differ", names.join(", ")));
    }
    warnings.extend(index.inexact.iter().map(|reason| format!("pictures may differ from the program's: {reason}")));
    Ok((driver, warnings))
}
