//! The device that a command replays on.

use crate::terminal::{self, warn};
use analyzer::table::printable;
use anyhow::{Result, bail};
use reel::{FrameRange, Reel};
use replayer::devices::{self, Opened};
use replayer::{Platform, Player};
use std::rc::Rc;

/// The options of every command that replays.
#[derive(clap::Args, Clone, Default)]
pub struct DeviceArgs {
    /// The GPU to replay on, as `doctor` lists them [default: that of DRI_PRIME, or the one that recorded the trace]
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// Go on without comparing the replay with the program's own pictures; reports then say so
    #[arg(long)]
    no_compare: bool,
}

impl DeviceArgs {
    fn choose(&self, reel: &Reel) -> Result<Opened> {
        devices::prepare_for(reel);
        let opened = devices::choose(self.device.as_deref(), &reel.index.drivers)?;
        opened.warning.iter().for_each(warn);
        Ok(opened)
    }

    /// Opens the device, with the driver settings that the trace's program had.
    pub fn headless(&self, reel: &Reel) -> Result<Rc<Platform>> {
        Ok(self.choose(reel)?.platform)
    }

    /// The same on the user's display, unless that would be another GPU than the one asked for.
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
            warn(format!("replaying headless: {cause:#}"));
            headless
        }))
    }

    /// A player that shows its progress. The driver has not been checked for what the trace needs.
    pub fn player<'a>(&self, reel: &'a Reel, range: FrameRange, platform: &Rc<Platform>) -> Player<'a> {
        let mut player = Player::new(reel, range, platform.clone(), Rc::new(terminal::progress));
        player.compares_with_recording = !self.no_compare;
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
