//! `bench --baseline`: measures again what looks slower, prints the comparison, and chooses the exit code.

use crate::terminal::{say, warn};
use analyzer::gate::Failure;
use analyzer::results::{Mode, Results, Trace};
use anyhow::{Context, Result};
use std::io::{Write, stdout};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

const SLOWER: u8 = 3;
const NOT_COMPARED: u8 = 4;
/// The wait before each further measurement, in which a burst of load can pass.
const PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(8)];

pub struct Gate {
    comparison: analyzer::gate::Gate,
    /// The percentage of `--fail-over`.
    limit: Option<f64>,
}

impl Gate {
    pub fn open(baseline: &Path, limit: Option<f64>) -> Result<Gate> {
        Ok(Gate { comparison: analyzer::gate::Gate::new(Results::load(baseline)?), limit })
    }

    /// The baseline's trace for `files[place]`.
    pub fn earlier(&self, files: &[&str], place: usize) -> Option<&Trace> {
        self.comparison.earlier(files, place)
    }

    /// Takes the times of one mode, and has them measured again while one is over the limit. That happens in the same
    /// replay as before, since a new one would find the heap and the driver's caches in another state.
    pub fn take(
        &mut self,
        results: &mut Results,
        mode: Mode,
        mut measure_again: impl FnMut(&mut Results) -> Result<()>,
    ) -> Result<()> {
        self.comparison.compare(results);
        for pause in PAUSES {
            if !self.limit.is_some_and(|limit| self.comparison.is_over(limit, mode)) {
                break;
            }
            warn(format!("{}: slower than the baseline; measuring again in {} s", mode.name(), pause.as_secs()));
            std::thread::sleep(pause);
            measure_again(results)?;
            self.comparison.compare(results);
        }
        Ok(())
    }

    /// Prints the benchmark's own table and the comparison. A failure keeps its exit code even if that cannot be printed.
    pub fn finish(self, table: &str) -> Result<ExitCode> {
        let printed = write!(stdout(), "{table}\n{}", self.comparison.table());
        let (code, reasons) = match self.comparison.verdict(self.limit) {
            Ok(()) => return printed.context("cannot print the comparison").map(|()| ExitCode::SUCCESS),
            Err(Failure::Slower(reasons)) => (SLOWER, reasons),
            Err(Failure::NotCompared(reasons)) => (NOT_COMPARED, reasons),
        };
        say(format!("error: {reasons}"));
        Ok(code.into())
    }
}
