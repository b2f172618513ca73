//! Settings of the driver that a player can turn on without changing the game. They change no call: the player replays
//! the frames in contexts that were made with them, beside those of the baseline.

use crate::execute::Executor;
use crate::platform::Platform;
use crate::schedule::{Family, Play, Schedule};
use crate::support;
use anyhow::Result;
use reel::Reel;
use reel::event::ContextSpec;
use std::rc::Rc;
use std::sync::Arc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const DRIVER_THREAD: Entry = Entry {
    name: "driver-thread",
    about: "have the driver make the calls on a thread of its own, as mesa_glthread=true does",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "driver-thread",
        order: 74,
        eases: Side::Calls,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::None,
        title: "Give the driver a thread of its own",
        remedy: "The game need not change. Its launch option is `mesa_glthread=true %command%` on Mesa, and \
                 `__GL_THREADED_OPTIMIZATIONS=1 %command%` on NVIDIA's driver.",
        also_costs: Some("a second core"),
    }],
};

pub const NO_ERROR: Entry = Entry {
    name: "no-error",
    about: "have the driver skip its checks for GL errors, as MESA_NO_ERROR=1 does",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "no-error",
        order: 76,
        eases: Side::Calls,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::None,
        title: "Turn the driver's error checks off",
        remedy: "The recording has no GL error. The launch option is `MESA_NO_ERROR=1 %command%` on Mesa. NVIDIA's driver has \
                 none: there the game has to ask for a KHR_no_error context.",
        also_costs: Some("a GL error in another part of the game may crash it"),
    }],
};

pub const FAMILY: Family = Family {
    entries: &[DRIVER_THREAD, NO_ERROR],
    new: |own, _| {
        let [has_thread, skips_errors] =
            [DRIVER_THREAD, NO_ERROR].map(|entry| own.iter().any(|chosen| chosen.is(&entry)));
        Ok(Arc::new(DriverSettings { has_thread, skips_errors }))
    },
};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct DriverSettings {
    pub has_thread: bool,
    pub skips_errors: bool,
}

impl Schedule for DriverSettings {
    fn start(&self, _: &mut Play, inner: Box<dyn Executor>) -> Result<Box<dyn Executor>> {
        Ok(inner)
    }

    fn conflict(&self, other: &dyn Schedule) -> Option<String> {
        let text = "driver-thread and no-error do not reach parallel workers; set mesa_glthread or MESA_NO_ERROR for glreel itself";
        other.needs_file().then(|| text.to_owned())
    }
}

/// The platform on which contexts get a thread, or why there is none.
fn with_thread(platform: &Rc<Platform>) -> Result<Rc<Platform>, String> {
    if platform.traits().queues_calls {
        return Err("the driver has such a thread for this program already".to_owned());
    }
    let settings = DriverSettings { has_thread: true, ..platform.settings };
    let works = |other: &Rc<Platform>| other.traits().queues_calls;
    // Mesa 22 reads the variable when it opens a display, and later ones when they make a context.
    let found = Some(platform.with(settings)).filter(works).or_else(|| platform.reopened_with(settings).filter(works));
    found.ok_or_else(|| match support::describe_any(platform) {
        Ok(driver) if driver.vendor.starts_with("NVIDIA") => {
            "NVIDIA's driver takes this setting once for a whole process, so it cannot be timed beside the baseline; run \
             `bench` again with __GL_THREADED_OPTIMIZATIONS=1"
        }
        _ if platform.has_windows() => "this driver starts no thread for a window that is open; try --headless",
        _ => "this driver starts no thread when mesa_glthread is set",
    }.to_owned())
}

/// The same for contexts without error checks.
fn without_errors(platform: &Rc<Platform>, reel: &Reel) -> Result<Rc<Platform>, String> {
    let contexts = &reel.index.contexts;
    let other = platform.with(DriverSettings { skips_errors: true, ..platform.settings });
    let obstacle =
        if platform.traits().skips_errors || contexts.iter().all(|spec| spec.flags & ContextSpec::NO_ERROR != 0) {
            "the driver skips its error checks for this program already"
        } else if contexts.iter().any(|spec| spec.es && spec.major < 2) {
            "GLES 1 has no contexts without error checks"
        } else if !other.traits().skips_errors {
            "this driver has no contexts without error checks"
        } else {
            return Ok(other);
        };
    Err(obstacle.to_owned())
}

/// A setting's name, and why it is not applied.
pub type Refusal = (&'static str, String);

impl DriverSettings {
    /// A platform with those of the settings that make a difference there. It leaves no context current.
    pub(crate) fn apply(
        self,
        platform: &Rc<Platform>,
        reel: &Reel,
        error: Option<&str>,
    ) -> (Rc<Platform>, Vec<Refusal>) {
        let (mut platform, mut refusals) = (platform.clone(), Vec::new());
        for (name, is_wanted) in [(DRIVER_THREAD.name, self.has_thread), (NO_ERROR.name, self.skips_errors)] {
            let attempt = match error {
                _ if !is_wanted => continue,
                _ if name == DRIVER_THREAD.name => with_thread(&platform),
                Some(error) => Err(format!("without its error checks the driver might crash, since {error}")),
                None => without_errors(&platform, reel),
            };
            match attempt {
                Ok(other) => platform = other,
                Err(why) => refusals.push((name, why)),
            }
        }
        (platform, refusals)
    }
}
