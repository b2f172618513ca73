//! Compares a benchmark with earlier results while it runs, and has what looks slower measured again.

use crate::options::Console;
use analyzer::results::{Mode, Results, Trace};
use anyhow::Result;
use std::path::Path;
use std::time::Duration;

/// The wait before each further measurement, in which a burst of load can pass.
const PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(8)];

pub struct Gate {
    pub comparison: analyzer::gate::Gate,
    /// The percentage of `--fail-over`.
    pub limit: Option<f64>,
    /// Whether the earlier results finished each frame.
    pub(crate) is_serial: bool,
}

impl Gate {
    pub fn open(baseline: &Path, limit: Option<f64>) -> Result<Gate> {
        let earlier = Results::load(baseline)?;
        Ok(Gate { is_serial: earlier.serial, comparison: analyzer::gate::Gate::new(earlier), limit })
    }

    /// The baseline's trace for `files[place]`.
    pub(crate) fn earlier(&self, files: &[&str], place: usize) -> Option<&Trace> {
        self.comparison.earlier(files, place)
    }

    /// Takes the times of one mode, and has them measured again while one is over the limit. That happens in the same
    /// replay as before, since a new one would find the heap and the driver's caches in another state.
    pub(crate) fn take(
        &mut self,
        results: &mut Results,
        mode: Mode,
        console: Console,
        mut measure_again: impl FnMut(&mut Results) -> Result<()>,
    ) -> Result<()> {
        self.comparison.compare(results);
        for pause in PAUSES {
            if !self.limit.is_some_and(|limit| self.comparison.is_over(limit, mode)) {
                break;
            }
            (console.warn)(&format!(
                "{}: slower than the baseline; measuring again in {} s",
                mode.name(),
                pause.as_secs()
            ));
            std::thread::sleep(pause);
            measure_again(results)?;
            self.comparison.compare(results);
        }
        Ok(())
    }
}
