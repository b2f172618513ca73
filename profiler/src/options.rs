//! Where an experiment replays, and how it speaks to its user meanwhile.

use analyzer::results::{Driver, Results};
use analyzer::shaders::Shader;
use analyzer::table::printable;
use anyhow::{Result, bail, ensure};
use reel::{DriverInfo, FrameRange, Reel, Selection};
use replayer::devices::{self, Opened};
use replayer::{Compiled, Platform, Player};
use std::path::Path;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub struct Console {
    /// Told what is being done, how much of it is done, and of how much.
    pub progress: fn(&str, u64, u64),
    pub say: fn(&str),
    pub warn: fn(&str),
}

#[derive(Clone)]
pub struct ReplayOptions {
    /// An index, or a part of a name.
    pub device: Option<String>,
    /// Whether to go on without holding the replay against the program's own pictures.
    pub no_compare: bool,
    /// Whether the times are to be those of the stub device, which has been loaded.
    pub times_on_stub: bool,
    /// Whether each frame is finished before the next begins.
    pub is_serial: bool,
    pub console: Console,
}

pub struct Devices {
    /// For pictures, and for times unless those are the stub's.
    pub main: Rc<Platform>,
    pub is_software: bool,
    /// With its index among EGL's devices.
    pub stub: Option<(Rc<Platform>, usize)>,
    times_on_stub: bool,
}

impl Devices {
    /// The stub, if every time is to be measured on it.
    pub fn timing_stub(&self) -> Option<&Rc<Platform>> {
        self.stub.as_ref().map(|(stub, _)| stub).filter(|_| self.times_on_stub)
    }

    /// Empty results for the times that these will give.
    pub fn results(&self, reel: &Reel, options: &ReplayOptions) -> Result<Results> {
        let (main, timer) = (options.driver(reel, &self.main)?, self.timing_stub().unwrap_or(&self.main));
        let (driver, proven_on) = match self.timing_stub() {
            Some(stub) => (options.driver(reel, stub)?, Some(main.renderer)),
            None => (main, None),
        };
        Ok(Results { device_draws: timer.draws(), proven_on, serial: options.is_serial, ..Results::new(driver) })
    }
}

impl ReplayOptions {
    /// Opens a trace and settles which frames to use, with a warning if the file stops early.
    pub fn open(&self, path: &Path, frames: Option<Selection>) -> Result<(Reel, FrameRange)> {
        let reel = Reel::open(path)?;
        let range = reel.select(frames.map(|frames| frames.frames(&reel.index)).transpose()?)?;
        if let Some(flaw) = reel.flaw.as_ref().filter(|_| frames.is_none()) {
            (self.console.warn)(&format!("{flaw}; frames {range} are whole"));
        }
        Ok((reel, range))
    }

    /// The driver, after checking that it can replay the trace.
    pub fn driver(&self, reel: &Reel, platform: &Rc<Platform>) -> Result<Driver> {
        let (DriverInfo { vendor, renderer, version, .. }, warnings) = replayer::require(platform, reel)?;
        warnings.iter().for_each(|text| (self.console.warn)(text));
        Ok(Driver { vendor, renderer, version })
    }

    fn choose(&self, reel: &Reel) -> Result<Opened> {
        devices::prepare_for(reel);
        let opened = devices::choose(self.device.as_deref(), &reel.index.drivers)?;
        opened.warning.iter().for_each(|text| (self.console.warn)(text));
        Ok(opened)
    }

    /// Opens the device, with the driver settings that the trace's program had.
    pub fn headless(&self, reel: &Reel) -> Result<Rc<Platform>> {
        Ok(self.choose(reel)?.platform)
    }

    /// The same, with a stub device if there is one beside it.
    pub fn devices(&self, reel: &Reel) -> Result<Devices> {
        let Opened { device, platform: main, stub, .. } = self.choose(reel)?;
        ensure!(
            stub.is_some() || !self.times_on_stub,
            "Mesa has no driver here for the stub device of --gpu; is libgl1-mesa-dri installed, and new enough for that GPU?"
        );
        let (stub, times_on_stub) = (stub.map(|(device, stub)| (stub, device.index)), self.times_on_stub);
        Ok(Devices { main, is_software: device.is_software, stub, times_on_stub })
    }

    /// The device alone, on the user's display, unless that would be another GPU than the one asked for.
    pub fn windowed(&self, reel: &Reel) -> Result<Rc<Platform>> {
        let Opened { device, platform: headless, was_asked_for, .. } = self.choose(reel)?;
        let title = format!("glreel: {}", printable(reel.header.program()));
        let windowed = Platform::windowed(&title, device.index).and_then(|windowed| {
            let renderer = replayer::describe_any(&windowed)?.renderer;
            if was_asked_for && renderer != device.driver.renderer {
                bail!("the display draws with {renderer}, and not with {}", device.driver.renderer);
            }
            Ok(windowed)
        });
        Ok(windowed.unwrap_or_else(|cause| {
            (self.console.warn)(&format!("replaying headless: {cause:#}"));
            headless
        }))
    }

    /// A player that shows its progress. The driver has not been checked for what the trace needs.
    pub fn player<'a>(&self, reel: &'a Reel, range: FrameRange, platform: &Rc<Platform>) -> Player<'a> {
        let mut player = Player::new(reel, range, platform.clone(), Rc::new(self.console.progress));
        player.compares_with_recording = !self.no_compare;
        player.is_serial = self.is_serial;
        player
    }
}

/// Fails on a stub device. `task` completes "so it cannot".
pub fn require_drawing(platform: &Rc<Platform>, task: &str) -> Result<()> {
    if !platform.draws() {
        let renderer = replayer::describe_any(platform)?.renderer;
        bail!("{renderer} draws nothing here, so it cannot {task}; `glreel doctor` lists the devices for --device");
    }
    Ok(())
}

/// What the compiler of a stub's driver says of the shaders of the player's range.
pub fn shader_statistics(player: &Player, stub: &Rc<Platform>) -> Result<Vec<Shader>> {
    let shader = |Compiled { program, stage, figures }| Shader {
        program,
        stage: stage.to_owned(),
        statistics: figures.into_iter().collect(),
    };
    let all = replayer::shader_statistics(player.reel, player.range, stub, &player.progress)?;
    Ok(all.into_iter().map(shader).collect())
}
