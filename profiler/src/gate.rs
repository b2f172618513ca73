//! Compares a benchmark with earlier results while it runs, and has what looks slower measured again.

use crate::options::Console;
use analyzer::results::{Mode, Results, Trace};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The wait before each further measurement, in which a burst of load can pass.
const PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(8)];

pub struct Gate {
    pub comparison: analyzer::gate::Gate,
    /// The percentage of `--fail-over`.
    pub limit: Option<f64>,
    /// Whether the earlier results finished each frame.
    pub(crate) is_serial: bool,
    baseline: PathBuf,
}

impl Gate {
    pub fn open(baseline: &Path, limit: Option<f64>) -> Result<Gate> {
        let earlier = Results::load(baseline)?;
        let (is_serial, baseline) = (earlier.serial, baseline.to_owned());
        Ok(Gate { is_serial, comparison: analyzer::gate::Gate::new(earlier), limit, baseline })
    }

    /// For each of the files that fails, a line with the command that says why. Results hold no folders, so the earlier
    /// recording is looked for beside them.
    pub fn next_steps(&self, files: &[PathBuf]) -> String {
        let names = Vec::from_iter(files.iter().map(|file| analyzer::names::file(file)));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        let step = |(place, new): (usize, &PathBuf)| {
            let earlier = self.comparison.failing(&names, place, self.limit?)?;
            let is_other = |old: &PathBuf| old.canonicalize().is_ok_and(|old| Some(old) != new.canonicalize().ok());
            let beside = [self.baseline.with_file_name(names[place]), self.baseline.with_extension("reel")];
            let (old, note) = match beside.into_iter().find(is_other) {
                Some(old) => (old, ""),
                None => ("OLD.reel".into(), ", with the baseline's recording as OLD.reel"),
            };
            let command = analyzer::diff::command(&old, new, [earlier.first_frame, earlier.last_frame]);
            Some(format!("\nTo see why{note}:\n  {command}\n"))
        };
        files.iter().enumerate().filter_map(step).collect()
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
