//! Compares results with earlier ones, for a game's CI. It passes only if it compared everything in the baseline, like with
//! like, and nothing was slower.

use std::collections::BTreeMap;

use crate::report::{self, Grid};
use crate::results::{Mode, Results, Trace};
use crate::stats::{Interval, MIN_ROUNDS};
use crate::thumbnail::Thumbnail;
use crate::{names, table, text};

/// One timing of one variant of one trace, then and now.
#[derive(Clone)]
struct Pair {
    name: String,
    old: Interval,
    new: Interval,
    /// Whether both were measured in the same way, on the same driver, and in enough rounds.
    is_comparable: bool,
    shows_the_same: bool,
}

impl Pair {
    fn percent(&self) -> f64 {
        100.0 * (self.new.median / self.old.median - 1.0)
    }

    /// Two runs have no rounds in common, so a change counts only where their intervals do not meet.
    fn is_measurable(&self) -> bool {
        self.new.low > self.old.high || self.new.high < self.old.low
    }

    fn is_over(&self, limit: f64) -> bool {
        self.is_comparable && self.percent() > limit
    }

    fn verdict(&self) -> &'static str {
        match self.is_measurable() {
            true if self.is_over(0.0) => "slower",
            _ if !self.is_comparable || !self.shows_the_same => "not comparable",
            true => "faster",
            false => "no measurable change",
        }
    }
}

/// The places of a trace and of its variant in the baseline, and the mode's in [`Mode::ALL`].
type Key = (usize, usize, usize);

#[derive(Default)]
struct Comparison {
    pairs: BTreeMap<Key, Pair>,
    /// Why something was not compared, or not like with like.
    obstacles: Vec<String>,
    /// The traces and variants that the baseline does not have.
    additions: Vec<String>,
}

/// Finds `names[place]` in `others`. Where a name repeats, the first goes with the first, and so on.
fn partner(names: &[&str], place: usize, others: &[&str]) -> Option<usize> {
    let earlier = names[..place].iter().filter(|name| **name == names[place]).count();
    (0..others.len()).filter(|&other| others[other] == names[place]).nth(earlier)
}

/// Those of `names` that `others` has no partner for.
fn unpaired<'a>(names: &[&'a str], others: &[&str]) -> Vec<&'a str> {
    (0..names.len()).filter(|&place| partner(names, place, others).is_none()).map(|place| names[place]).collect()
}

fn files(results: &Results) -> Vec<&str> {
    results.traces.iter().map(|trace| &*trace.file).collect()
}

fn lists(trace: &Trace) -> Vec<&str> {
    trace.variants.iter().map(|variant| &*variant.transforms).collect()
}

/// What has to be equal for two times to be comparable.
fn setting(results: &Results) -> [(&'static str, String); 5] {
    let (driver, machine) = (&results.driver, &results.machine);
    let variables = machine.environment.iter().filter(|(_, value)| *value != names::PATH);
    let variables = Vec::from_iter(variables.map(|(name, value)| format!("{name}={value}")));
    [
        ("driver", format!("{}, {}, {}", driver.renderer, driver.version, driver.vendor)),
        ("processor", format!("{}, {}", machine.cpu, text::plural(machine.cores.into(), "core"))),
        ("environment", if variables.is_empty() { "no driver variables".to_owned() } else { variables.join(" ") }),
        ("timing", if results.serial { "serial" } else { "with frames in flight" }.to_owned()),
        ("glreel version", results.glreel.clone()),
    ]
}

/// Why the two traces cannot be taken for the same scene.
fn other_picture(old: &Trace, new: &Trace) -> Option<&'static str> {
    let draws = |trace: &Trace| trace.variants.iter().flat_map(|variant| &variant.draws).any(|&draws| draws > 0);
    let is_blank = |trace: &Trace| trace.thumbnails.iter().all(Thumbnail::is_blank);
    // Any frame may match any other, since two recordings of one scene are seldom in step.
    let covers = |some: &Trace, others: &Trace| {
        some.thumbnails.iter().all(|one| others.thumbnails.iter().any(|other| one.resembles(other)))
    };
    if old.thumbnails.is_empty() {
        Some("the baseline holds no picture, so nothing shows that this is the same scene")
    } else if is_blank(new) && !is_blank(old) || !draws(new) && draws(old) {
        Some("it draws nothing")
    } else if !covers(old, new) || !covers(new, old) {
        Some("it shows another scene than the baseline")
    } else {
        None
    }
}

impl Comparison {
    fn of(old: &Results, new: &Results) -> Comparison {
        let mut comparison = Comparison::default();
        if !old.complete {
            comparison.obstacles.push("the baseline is from a benchmark that did not finish".to_owned());
        }
        for ((what, then), (_, now)) in setting(old).into_iter().zip(setting(new)) {
            if then != now {
                comparison.obstacles.push(format!("the {what} differs: {now}, and in the baseline {then}"));
            }
        }
        let is_same_setting = setting(old) == setting(new);
        let (old_files, new_files) = (files(old), files(new));
        for (place, trace) in old.traces.iter().enumerate() {
            match partner(&old_files, place, &new_files) {
                Some(other) => comparison.add_trace(place, trace, &new.traces[other], is_same_setting),
                None => comparison.obstacles.push(format!("{} is in the baseline, and was not given", trace.file)),
            }
        }
        comparison.additions.extend(unpaired(&new_files, &old_files).into_iter().map(str::to_owned));
        for Trace { file, crashed, .. } in &new.traces {
            comparison
                .obstacles
                .extend(crashed.iter().map(|list| format!("{file}: {list} crashed or hung the driver")));
        }
        if comparison.pairs.is_empty() && comparison.obstacles.is_empty() {
            comparison.obstacles.push("the baseline holds no times".to_owned());
        }
        comparison
    }

    fn add_trace(&mut self, place: usize, old: &Trace, new: &Trace, is_same_setting: bool) {
        let mut obstacle = |text: &str| {
            let text = format!("{}: {text}", new.file);
            if !self.obstacles.contains(&text) {
                self.obstacles.push(text);
            }
        };
        let shape = |Trace { first_frame, last_frame, width, height, .. }: &Trace| {
            format!("frames {first_frame}-{last_frame} at {width}×{height}")
        };
        if shape(old) != shape(new) {
            return obstacle(&format!("{} were measured, and in the baseline {}", shape(new), shape(old)));
        }
        if old.restarted != new.restarted {
            obstacle("its frames could be looped in only one of the two runs, which changes their times");
        }
        let other_picture = other_picture(old, new).inspect(|cause| obstacle(cause));

        let (old_lists, new_lists) = (lists(old), lists(new));
        for (number, before) in old.variants.iter().enumerate() {
            let Some(after) = partner(&old_lists, number, &new_lists).map(|other| &new.variants[other]) else {
                if !new.crashed.contains(&before.transforms) {
                    obstacle(&format!("{} is in the baseline, and was not asked for", report::full_name(before)));
                }
                continue;
            };
            // A build that has made the change itself leaves the transform nothing to do, and its own frames to time.
            let after = if after.did_nothing.is_some() { &new.variants[0] } else { after };
            for (mode_number, mode) in Mode::ALL.into_iter().enumerate() {
                let [then, now] = [before, after].map(|variant| {
                    variant.timing(mode).and_then(|timing| Some((timing.frame_ms?, timing.rounds.len())))
                });
                let Some((old_ms, old_rounds)) = then else { continue };
                let Some((new_ms, new_rounds)) = now else {
                    obstacle(&format!("the baseline has times for \"{}\", and this run has none", mode.name()));
                    continue;
                };
                let has_enough_rounds = old_rounds.min(new_rounds) >= MIN_ROUNDS;
                if !has_enough_rounds {
                    obstacle(&format!("no change can be shown in under {MIN_ROUNDS} rounds, here or in the baseline"));
                }
                let pair = Pair {
                    name: format!("{}, {}, {}", new.file, before.label(), mode.name()),
                    old: old_ms,
                    new: new_ms,
                    is_comparable: is_same_setting && has_enough_rounds && old.restarted == new.restarted,
                    shows_the_same: other_picture.is_none(),
                };
                self.pairs.insert((place, number, mode_number), pair);
            }
        }
        self.additions.extend(unpaired(&new_lists, &old_lists).iter().map(|list| format!("{list} on {}", new.file)));
    }
}

/// Each with its reasons, in one line.
#[derive(Debug, PartialEq)]
pub enum Failure {
    Slower(String),
    NotCompared(String),
}

pub struct Gate {
    baseline: Results,
    latest: Comparison,
    /// Each pair from the measurement in which it was quickest. Load on the machine only ever adds time.
    quickest: BTreeMap<Key, Pair>,
}

impl Gate {
    pub fn new(baseline: Results) -> Gate {
        let latest = Comparison::of(&baseline, &Results::default());
        Gate { baseline, latest, quickest: BTreeMap::new() }
    }

    /// The baseline's trace for one of the files that are about to be measured.
    pub fn earlier(&self, new_files: &[&str], place: usize) -> Option<&Trace> {
        partner(new_files, place, &files(&self.baseline)).map(|other| &self.baseline.traces[other])
    }

    /// Takes in a measurement. A later one may repeat its timings, or add those of another mode.
    pub fn compare(&mut self, new: &Results) {
        self.latest = Comparison::of(&self.baseline, new);
        for (key, pair) in &self.latest.pairs {
            if self.quickest.get(key).is_none_or(|quickest| pair.new.median < quickest.new.median) {
                self.quickest.insert(*key, pair.clone());
            }
        }
    }

    /// Whether a timing in this mode has been over `limit` percent slower in every measurement so far.
    pub fn is_over(&self, limit: f64, mode: Mode) -> bool {
        self.quickest.iter().any(|(&(.., number), pair)| Mode::ALL[number] == mode && pair.is_over(limit))
    }

    /// The baseline's trace for a file, if that is over `limit` percent slower now or shows something else.
    pub fn failing(&self, new_files: &[&str], place: usize, limit: f64) -> Option<&Trace> {
        let earlier = partner(new_files, place, &files(&self.baseline))?;
        let mut pairs = self.quickest.iter().filter(|((trace, ..), _)| *trace == earlier);
        pairs.any(|(_, pair)| pair.is_over(limit) || !pair.shows_the_same).then(|| &self.baseline.traces[earlier])
    }

    /// What `bench --baseline` prints. It ends with a line break.
    pub fn table(&self) -> String {
        let row = |pair: &Pair| {
            let (old, new) = (text::ms(pair.old.median), text::ms(pair.new.median));
            vec![pair.name.clone(), old, new, format!("{:+.1}%", pair.percent()), pair.verdict().to_owned()]
        };
        let columns = ["against the baseline file", "#old ms", "#new ms", "#change", "verdict"];
        let mut lines = table::aligned(&[Grid::new(&columns, self.quickest.values().map(row))]).concat();
        let obstacles = self.latest.obstacles.iter().map(|text| format!("warning: {text}"));
        let additions = self.latest.additions.iter().map(|name| format!("{name} is new, so it was not compared"));
        lines.extend(obstacles.chain(additions).flat_map(|text| table::paragraph(2, &text)));
        lines.join("\n") + "\n"
    }

    /// With no `limit`, it fails only if nothing at all was compared.
    pub fn verdict(&self, limit: Option<f64>) -> Result<(), Failure> {
        let mut obstacles = self.latest.obstacles.clone();
        if let Some(limit) = limit {
            let describe = |pair: &Pair| format!("{} ({:+.1}%)", pair.name, pair.percent());
            let over = self.quickest.values().filter(|pair| pair.is_over(limit));
            let (slower, unclear): (Vec<_>, Vec<_>) = over.partition(|pair| pair.is_measurable());
            if !slower.is_empty() {
                let reasons = Vec::from_iter(slower.into_iter().map(describe).chain(obstacles)).join("; ");
                return Err(Failure::Slower(format!("over {limit}% slower than the baseline: {reasons}")));
            }
            let noisy = |pair| format!("{} is over the limit, but the times scatter too much to tell", describe(pair));
            obstacles.extend(unclear.into_iter().map(noisy));
        }
        if obstacles.is_empty() || limit.is_none() && !self.quickest.is_empty() {
            return Ok(());
        }
        Err(Failure::NotCompared(format!("could not compare with the baseline: {}", obstacles.join("; "))))
    }
}
