//! Compares results with earlier ones, for a game's CI.

use anyhow::{Result, ensure};

use crate::report::Grid;
use crate::results::{Interval, Mode, Results, Trace};
use crate::stats::MIN_ROUNDS;
use crate::text;

struct Pair {
    name: String,
    old: Interval,
    new: Interval,
    has_enough_rounds: bool,
}

impl Pair {
    fn percent(&self) -> f64 {
        100.0 * (self.new.median / self.old.median - 1.0)
    }

    /// Two runs have no rounds in common, so a change counts only where their intervals do not meet.
    fn is_measurable(&self) -> bool {
        self.has_enough_rounds && (self.new.low > self.old.high || self.new.high < self.old.low)
    }
}

pub struct Gate {
    pairs: Vec<Pair>,
    pub warnings: Vec<String>,
}

fn pairs(old: &Trace, new: &Trace) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for variant in &new.variants {
        let earlier = old.variants.iter().find(|earlier| earlier.transforms == variant.transforms);
        pairs.extend(Mode::ALL.into_iter().filter_map(|mode| {
            let (before, after) = (earlier?.timing(mode)?, variant.timing(mode)?);
            Some(Pair {
                name: format!("{}, {}, {}", text::file_name(new), variant.label(), mode.name()),
                old: before.frame_ms?,
                new: after.frame_ms?,
                has_enough_rounds: before.rounds.len().min(after.rounds.len()) >= MIN_ROUNDS,
            })
        }));
    }
    pairs
}

impl Gate {
    /// Traces are paired by their files' names, or else by their places. Variants are paired by their lists.
    pub fn new(old: &Results, new: &Results) -> Result<Gate> {
        let mut gate = Gate { pairs: Vec::new(), warnings: Vec::new() };
        for (place, trace) in new.traces.iter().enumerate() {
            let (name, in_place) = (text::file_name(trace), old.traces.get(place));
            let named = in_place.into_iter().chain(&old.traces).find(|old| text::file_name(old) == name);
            let Some(earlier) = named.or(in_place.filter(|_| old.traces.len() == new.traces.len())) else {
                gate.warnings.push(format!("the baseline has no {name}, so that was not compared"));
                continue;
            };
            let shape = |trace: &Trace| (trace.first_frame, trace.last_frame, trace.width, trace.height);
            if shape(earlier) != shape(trace) {
                gate.warnings.push(format!("the baseline has other frames of {name}, or another window size"));
            }
            gate.pairs.extend(pairs(earlier, trace));
        }
        ensure!(!gate.pairs.is_empty(), "the baseline has no timing of these traces to compare with");
        let setting = |results: &Results| {
            let machine = &results.machine;
            (results.driver.clone(), machine.cpu.clone(), machine.cores, machine.environment.clone())
        };
        if setting(old) != setting(new) {
            let warning = "the baseline is from another machine, driver or environment, which may be all that changed";
            gate.warnings.push(warning.to_owned());
        }
        Ok(gate)
    }

    pub fn table(&self) -> String {
        let warnings = self.warnings.iter().flat_map(|text| crate::table::paragraph(2, &format!("warning: {text}")));
        crate::table::aligned(&[self.grid()]).concat().into_iter().chain(warnings).map(|line| line + "\n").collect()
    }

    fn grid(&self) -> Grid {
        let row = |pair: &Pair| {
            let verdict = match pair.is_measurable() {
                true if pair.percent() > 0.0 => "slower",
                true => "faster",
                false => "no measurable change",
            };
            let (old, new) = (text::ms(pair.old.median), text::ms(pair.new.median));
            vec![pair.name.clone(), old, new, format!("{:+.1}%", pair.percent()), verdict.to_owned()]
        };
        Grid::new(
            &["against the baseline file", "#old ms", "#new ms", "#change", "verdict"],
            self.pairs.iter().map(row),
        )
    }

    /// Fails if anything is measurably slower, by more than `percent`.
    pub fn pass(&self, percent: f64) -> Result<()> {
        ensure!(
            self.pairs.iter().all(|pair| pair.has_enough_rounds),
            "no change can be shown in under {MIN_ROUNDS} rounds, here or in the baseline; run longer"
        );
        let slower = self.pairs.iter().filter(|pair| pair.is_measurable() && pair.percent() > percent);
        let slower = Vec::from_iter(slower.map(|pair| format!("{} ({:+.1}%)", pair.name, pair.percent())));
        ensure!(slower.is_empty(), "over {percent}% slower than the baseline: {}", slower.join("; "));
        Ok(())
    }
}
