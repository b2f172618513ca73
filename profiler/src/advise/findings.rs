//! Says which draws and calls a change is about, in the program's own names.

use super::imported::is_apitraces;
use super::trials::{BASELINE, Stretch, Trial};
use analyzer::advice::{Finding, Tiles};
use analyzer::text::{self, plural};
use glapi::gl;
use optimizer::Pattern;
use optimizer::survey::{Item, Survey};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use transform::Findings;

const FINDINGS: usize = 4;

/// `texture 12 "bark"`
fn object(survey: &Survey, class: u32, kind: &str, name: u32) -> String {
    let label = survey.labels.get(&(class, name)).filter(|label| !label.is_empty());
    format!("{kind} {name}{}", label.map_or(String::new(), |label| format!(" “{label}”")))
}

pub fn texture(survey: &Survey, name: u32) -> String {
    object(survey, gl::TEXTURE, "texture", name)
}

pub fn program(survey: &Survey, name: u32) -> String {
    if name == 0 { "fixed function".to_owned() } else { object(survey, gl::PROGRAM, "program", name) }
}

/// What all of the draws have in common.
fn shared<'a, T: PartialEq>(draws: &[&'a Item], what: impl Fn(&'a Item) -> T) -> Option<T> {
    let first = what(draws.first()?);
    draws.iter().all(|draw| what(draw) == first).then_some(first)
}

/// `with program 3 and texture 12, in “scene / trees”`, as far as the draws agree.
pub fn material(survey: &Survey, draws: &[&Item]) -> String {
    let program = shared(draws, |draw| draw.program).map(|name| program(survey, name));
    let texture = shared(draws, |draw| draw.textures.first()).flatten().map(|&name| texture(survey, name));
    let with = program.into_iter().chain(texture).reduce(|some, more| format!("{some} and {more}"));
    let groups = shared(draws, |draw| &draw.groups).filter(|groups| !groups.is_empty());
    let parts = [with.map(|with| format!("with {with}")), groups.map(|groups| format!("in “{}”", groups.join(" / ")))];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

/// Those that made most of the draws.
pub fn callers(draws: &[&Item]) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    draws.iter().for_each(|draw| *counts.entry(&draw.callers).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(callers, _)| callers.clone()).unwrap_or_default()
}

/// `None` if none is known to be on screen.
pub fn tiles(draws: &[&Item]) -> Option<Tiles> {
    let all = draws.iter().filter_map(|draw| draw.tiles).reduce(|a, b| std::array::from_fn(|row| a[row] | b[row]));
    all.filter(|tiles| tiles.iter().any(|&row| row != 0))
}

pub fn triangles(draws: &[&Item]) -> Option<u64> {
    draws.iter().map(|draw| draw.triangles).sum()
}

fn about(draws: &[&Item], text: String) -> Finding {
    let mut calls = Vec::from_iter(draws.iter().map(|draw| draw.id.call));
    calls.dedup();
    Finding { text, callers: callers(draws), frame: None, calls, tiles: tiles(draws) }
}

fn of_draws(survey: &Survey, touched: &[&Item], by_mesh: bool) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<&Item>>::new();
    for &draw in touched {
        let mesh = draw.mesh.filter(|_| by_mesh);
        groups
            .entry((draw.program, draw.textures.first(), mesh, &draw.groups, draw.callers.first()))
            .or_default()
            .push(draw);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    // A draw costs about as much as this many triangles.
    groups.sort_by_key(|draws| Reverse(1000 * draws.len() as u64 + triangles(draws).unwrap_or(0)));
    let finding = |draws: &Vec<&Item>| {
        let count = plural(draws.len() as u64, "draw");
        let subject = match (draws.len() > 1 && shared(draws, |draw| draw.mesh).flatten().is_some(), draws[0].triangles)
        {
            (true, Some(2)) => format!("{count} repeat one quad"),
            (true, Some(each)) => format!("{count} repeat one mesh of {}", plural(each, "triangle")),
            _ => triangles(draws).map_or(count.clone(), |all| format!("{count} ({})", plural(all, "triangle"))),
        };
        about(draws, format!("{subject} {}", material(survey, draws)))
    };
    groups.iter().take(FINDINGS).map(finding).collect()
}

/// The functions whose calls fall the most.
fn of_calls(stretch: &Stretch, trial: &Trial) -> Vec<Finding> {
    let (mut counts, is_imported) =
        (BTreeMap::<&str, [u64; 2]>::new(), stretch.benchmark.player.reel.header.is_imported());
    for (side, number) in [BASELINE, trial.question.number].into_iter().enumerate() {
        let calls = stretch.benchmark.entries[number].prepared.frames().iter().flat_map(|calls| calls.iter());
        calls
            .filter(|call| !(call.func.is_event() || is_imported && is_apitraces(call.func)))
            .for_each(|call| counts.entry(call.func.name).or_default()[side] += 1);
    }
    let mut counts = Vec::from_iter(counts.into_iter().filter(|(_, [before, after])| before > after));
    counts.sort_by_key(|(_, [before, after])| Reverse(before - after));
    let finding = |(name, counts): &(&str, [u64; 2])| {
        let [before, after] = counts.map(|count| text::count(count as f64 / stretch.benchmark.trace.frames() as f64));
        Finding { text: format!("calls of {name} fall from {before} to {after} a frame"), ..Finding::default() }
    };
    counts.iter().take(FINDINGS).map(finding).collect()
}

fn touched<'a>(stretch: &Stretch, trial: &Trial, survey: &'a Survey) -> Vec<&'a Item> {
    let is_touched = |draw: &&Item| stretch.outcome(trial).is_some_and(|outcome| outcome.touched.contains(&draw.id));
    survey.items.iter().filter(|item| item.is_draw).filter(is_touched).collect()
}

/// What the change found in a frame, with its number. `survey` is of the stretch's middle frame.
pub fn fault(stretch: &Stretch, trial: &Trial, survey: &Survey) -> Option<String> {
    match trial.candidate.findings {
        Findings::Calls(fault) => {
            let total = stretch.outcome(trial)?.changed.values().sum::<u64>() as f64;
            (total > 0.0).then(|| format!("{} {fault}", text::count(total / stretch.benchmark.trace.frames() as f64)))
        }
        Findings::Materials(fault) | Findings::Meshes(fault) => {
            let (count, all) = (touched(stretch, trial, survey).len(), survey.items.iter().filter(|item| item.is_draw));
            (count > 0).then(|| format!("{count} of {} {fault}", all.count()))
        }
        Findings::None => None,
    }
}

fn of_patterns(survey: &Survey, patterns: &[Pattern]) -> Vec<Finding> {
    let finding = |Pattern { text, draws, obstacle, .. }: &Pattern| {
        let draws = Vec::from_iter(survey.items.iter().filter(|item| item.is_draw && draws.contains(&item.id)));
        let parts = [text.clone(), material(survey, &draws)].into_iter().filter(|part| !part.is_empty());
        let text = Vec::from_iter(parts.chain(obstacle.map(|why| format!("and are left as {why}")))).join(", ");
        about(&draws, text)
    };
    let mut patterns = Vec::from_iter(patterns);
    patterns.sort_by_key(|pattern| (pattern.obstacle.is_some(), Reverse(pattern.draws.len())));
    patterns.into_iter().take(FINDINGS).map(finding).collect()
}

/// What to do, and where.
pub fn describe(stretch: &Stretch, trial: &Trial, survey: &Survey) -> (String, Vec<Finding>) {
    let (remedy, frame) = (trial.candidate.remedy, stretch.offset + stretch.benchmark.player.range.middle());
    let Some(fault) = fault(stretch, trial, survey) else { return (remedy.to_owned(), Vec::new()) };
    let findings = match (trial.candidate.findings, stretch.outcome(trial).map_or(&[][..], |outcome| &outcome.patterns))
    {
        (Findings::Calls(_), []) => return (format!("In a frame, {fault}. {remedy}"), of_calls(stretch, trial)),
        (about, []) => of_draws(survey, &touched(stretch, trial, survey), matches!(about, Findings::Meshes(_))),
        (_, patterns) => of_patterns(survey, patterns),
    };
    let findings = findings.into_iter().map(|finding| Finding { frame: Some(frame), ..finding });
    (format!("In frame {frame}, {fault}. {remedy}"), findings.collect())
}
