//! Messages and progress, on standard error.

use analyzer::table::printable;
use indicatif::{ProgressBar, ProgressStyle};
use profiler::Console;
use std::io::Write;
use std::sync::LazyLock;

pub const CONSOLE: Console = Console { progress, say: |line| say(line), warn: |line| warn(line) };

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
