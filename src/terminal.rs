//! Messages and progress, on standard error.

use analyzer::table::printable;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use reel::Reel;
use replayer::Platform;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;

/// Draws nothing unless standard error is a terminal.
static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("a valid template"))
});

pub fn progress(task: &str, done: u64, total: u64) {
    if BAR.message() != task || BAR.is_finished() {
        BAR.reset();
        BAR.set_message(printable(task));
    }
    BAR.set_length(total);
    BAR.set_position(done);
}

pub fn clear_progress() {
    BAR.finish_and_clear();
}

/// Prints one line. Control characters, which may come from a trace, are made harmless.
pub fn say(line: impl AsRef<str>) {
    clear_progress();
    _ = writeln!(std::io::stderr(), "{}", printable(line.as_ref()));
}

pub fn warn(line: impl AsRef<str>) {
    say(format!("warning: {}", line.as_ref()));
}

pub fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

/// Opens a trace and settles which frames to use, with a warning if the file stops early.
pub fn open(path: &Path, frames: Option<reel::FrameRange>) -> Result<(Reel, reel::FrameRange)> {
    let reel = Reel::open(path)?;
    let range = reel.select(frames)?;
    if let Some(flaw) = reel.flaw.as_ref().filter(|_| frames.is_none()) {
        warn(format!("{flaw}; frames {range} are whole"));
    }
    Ok((reel, range))
}

/// The driver, after checking that it can replay the trace.
pub fn driver(reel: &Reel, platform: &Rc<Platform>) -> Result<reel::DriverInfo> {
    let (driver, warnings) = replayer::require(platform, reel)?;
    warnings.iter().for_each(warn);
    Ok(driver)
}

pub fn describe(reel::DriverInfo { vendor, renderer, version, .. }: reel::DriverInfo) -> analyzer::results::Driver {
    analyzer::results::Driver { vendor, renderer, version }
}
