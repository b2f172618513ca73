//! What is said about advice, before it is laid out for a terminal, a page or a spreadsheet.

use super::{Advice, Change, FrameTime, NoHelp, Pattern, Stretch, Stutter, WarmUp};
use crate::report::{ABSENT, Grid};
use crate::sequential::{Answer, Stakes};
use crate::stats::{Interval, Verdict};
use crate::{export, text};

pub fn speedup(speedup: Option<Interval>) -> String {
    match speedup.map(|speedup| (speedup, Verdict::of(speedup))) {
        None => ABSENT.to_owned(),
        Some((_, Verdict::NoChange)) => "no change".to_owned(),
        Some((speedup, _)) => text::speedup(speedup),
    }
}

/// Of the whole frame.
pub fn gain(change: &Change) -> String {
    change.unconfirmed_gain().map_or_else(|| speedup(change.whole), |gain| format!("about {gain:.1}×, unconfirmed"))
}

fn rate(fps: Option<[f64; 2]>) -> String {
    fps.map_or(ABSENT.to_owned(), |[before, after]| format!("{} → {}", text::count(before), text::count(after)))
}

/// Why the answer is open.
fn doubt(advice: &Advice) -> String {
    let open = || advice.no_help.iter().filter(|no| no.verdict == Answer::Inconclusive);
    let untried = open().filter(|no| !no.tried).count() as u64;
    match untried {
        0 => "the measurements are too noisy to tell a small gain from none. Give it an idle machine, or a larger --budget".to_owned(),
        _ => format!(
            "{} did not stand out from the noise, and there was no time for {untried} more. Give it a larger --budget",
            text::plural(open().count() as u64 - untried, "change")
        ),
    }
}

/// What it takes to reach the wanted frame rate, unless the picture can stay as it is.
fn at_rate(advice: &Advice) -> Option<String> {
    let (target, game) = (advice.at_fps.target, advice.split_ms.game.unwrap_or(0.0));
    if game >= 1e3 / target {
        return Some(format!("No change to GL reaches {target} fps: the game's own work takes {} ms.", text::ms(game)));
    }
    let change = advice.at_fps.change.as_ref()?;
    let (list, ssim) = (&change.transforms, text::ssim(change.ssim?));
    Some(match change.fps {
        Some([_, fps]) if fps >= target => {
            format!("The best picture at {target} fps: {list} gives {} fps, with an SSIM of {ssim}.", text::count(fps))
        }
        Some([_, fps]) => {
            format!("{target} fps was not reached: {list} gives {} fps, with an SSIM of {ssim}.", text::count(fps))
        }
        None => format!("Towards {target} fps: {list} gives {}, with an SSIM of {ssim}.", speedup(change.whole)),
    })
}

/// The answer, in a few sentences, of which the first matters most.
pub fn verdict(advice: &Advice) -> Vec<String> {
    let (split, mut sentences) = (&advice.split_ms, Vec::new());
    let side = if advice.device_draws { "GL's side of the frame" } else { "The driver's work on the CPU" };
    match (advice.verdict, advice.best.measured.as_ref().or(advice.changes.first())) {
        (Answer::Faster, Some(best)) => {
            let (speedup, list) = (speedup(best.whole), &best.transforms);
            sentences.push(format!("{side} can be {speedup} as fast, with the picture kept: {list}."));
            let subject = if split.game.is_some() { "With its own time, the game" } else { "GL alone" };
            sentences.extend(
                best.fps.map(|_| format!("{subject} would go from {} fps.", rate(best.fps).replace('→', "to"))),
            );
        }
        (Answer::NoGain, _) => {
            let percent = 100.0 * (Stakes::WHOLE_FRAME.ruled_out - 1.0);
            sentences
                .push(format!("No gain: no change that keeps the picture makes the whole frame {percent:.0}% faster."));
        }
        _ => {
            sentences.push(format!("Could not tell whether a change makes the whole frame faster: {}.", doubt(advice)))
        }
    }
    sentences.extend(advice.together.as_ref().map(|all| {
        let side = advice
            .cpu_renderer
            .as_ref()
            .map_or("which leaves out the pixels".to_owned(), |stub| format!("with the driver of {}", short(stub)));
        format!("The CPU side, {side}, can be {} as fast: {}.", speedup(all.cpu), all.transforms)
    }));
    sentences.extend(advice.changes.first().map(|first| {
        let gain =
            if first.is_faster() { speedup(first.whole) } else { format!("{} on the CPU side", speedup(first.cpu)) };
        format!("Start with {}, for {gain}. {}", first.name, first.action)
    }));
    sentences.extend(at_rate(advice));
    let ((bottleneck, ms), frame) =
        (split.bottleneck(&advice.frame_ms), advice.frame_ms.in_game(split.game.unwrap_or(0.0)));
    let scope = if advice.device_draws { "" } else { "The GPU's time is unknown. " };
    let place = if advice.device_draws { "The" } else { "On the CPU, the" };
    sentences.push(format!(
        "{scope}{place} bottleneck is {bottleneck}: {} ms in a frame of {} ms.",
        text::ms(ms.min(frame)),
        text::ms(frame)
    ));
    sentences
}

/// A renderer without the versions of its kernel and compiler.
fn short(renderer: &str) -> String {
    renderer
        .split_once(", LLVM")
        .or(renderer.split_once(", DRM"))
        .map_or(renderer.to_owned(), |(name, _)| format!("{name})"))
}

pub fn stretch(stretch: &Stretch) -> String {
    format!("{}-{} ({:.1} s)", stretch.first_frame, stretch.last_frame, stretch.seconds)
}

pub fn frames(advice: &Advice) -> String {
    let Advice { stretches, renderer, frames_reason, compared, .. } = advice;
    let frames = Vec::from_iter(stretches.iter().map(stretch)).join(", ");
    let compared = if compared.is_nothing() { String::new() } else { format!(" Their replay was {compared}.") };
    let time = advice.in_recording.as_ref().filter(|time| time.is_accounted_for);
    let time = time.map_or(String::new(), |time| format!(" They take {time}."));
    format!("Frames {frames} were measured on {renderer}: {frames_reason}.{compared}{time}")
}

pub fn split(advice: &Advice) -> String {
    let parts =
        Vec::from_iter(advice.split_ms.shown().map(|(_, (name, ms))| format!("{name} {}", text::ms(ms)))).join(", ");
    format!("One after the other, in ms: {parts}. {}", overlap(advice))
}

pub fn overlap(advice: &Advice) -> String {
    let FrameTime { interval, cpu, gpu, .. } = advice.frame_ms;
    let gpu = gpu.map_or("unknown".to_owned(), |gpu| format!("{} ms", text::ms(gpu)));
    format!(
        "Replayed frames follow each other every {} ms; submitting one takes {} ms of CPU time, and its GPU time is {gpu}.",
        text::ms(interval),
        text::ms(cpu)
    )
}

pub fn stretches(advice: &Advice) -> Grid {
    let row = |each: &Stretch| {
        let recorded = each.in_recording.as_ref().map_or(ABSENT.to_owned(), |time| text::ms(time.gl_ms));
        vec![
            stretch(each),
            format!("{:.0}", 100.0 * each.weight),
            text::ms(each.frame_ms),
            recorded,
            speedup(each.speedup),
        ]
    };
    Grid::new(&["frames", "#% of play", "#replay ms", "#recorded GL ms", "best list"], advice.stretches.iter().map(row))
}

pub fn ranking(changes: &[Change]) -> Grid {
    let row = |(change, rank): (&Change, u32)| {
        let (name, picture) = (format!("{rank}. {}", change.name), change.picture.clone());
        vec![name, speedup(change.whole), speedup(change.cpu), rate(change.fps), picture]
    };
    Grid::new(&["change", "whole frame", "CPU side", "game fps", "picture"], changes.iter().zip(1..).map(row))
}

/// For changes that are timed with raster only.
pub fn options(heading: &str, changes: &[Change]) -> Grid {
    let row = |change: &Change| {
        let ssim = change.ssim.filter(|_| change.picture.starts_with("lossy"));
        let picture = ssim.map_or(change.picture.clone(), |ssim| format!("SSIM {}", text::ssim(ssim)));
        vec![change.name.clone(), gain(change), rate(change.fps), picture]
    };
    Grid::new(&[heading, "whole frame", "game fps", "picture"], changes.iter().filter(|it| it.is_faster()).map(row))
}

/// The lossy and parallel changes and the ceilings that were timed, and were no faster.
pub fn no_faster(advice: &Advice) -> impl Iterator<Item = &Change> {
    advice.lossy.iter().chain(&advice.parallel).chain(&advice.ceilings).filter(|change| !change.is_faster())
}

pub fn pattern(Pattern { text, at_most }: &Pattern) -> String {
    at_most.map_or(text.clone(), |share| format!("{text}, worth at most {:.0}% of the frame", (100.0 * share).ceil()))
}

pub fn no_help(advice: &Advice) -> Grid {
    let row =
        |no: &NoHelp| vec![no.name.clone(), no.reason.clone(), no.pattern.as_ref().map(pattern).unwrap_or_default()];
    let other = |change: &Change| {
        let whole = change.whole.map_or("not timed".to_owned(), text::speedup);
        vec![change.name.clone(), format!("no gain shown: whole frame {whole}"), String::new()]
    };
    Grid::new(
        &["transform", "why not", "what it found"],
        advice.no_help.iter().map(row).chain(no_faster(advice).map(other)),
    )
}

pub fn stutters(advice: &Advice) -> Grid {
    let row = |stutter: &Stutter| {
        vec![stutter.frame.to_string(), text::ms(stutter.ms), text::ms(stutter.usual_ms), stutter_cause(stutter)]
    };
    Grid::new(&["frame", "#ms", "#usual ms", "cause"], advice.stutters.iter().map(row))
}

pub fn stutter_cause(stutter: &Stutter) -> String {
    let side = if stutter.function.is_some() { "from" } else { "before the GL call in" };
    let from = stutter.callers.first().map_or(String::new(), |caller| format!("; {side} {caller}"));
    stutter.cause.clone() + &from
}

pub const WARM_UP: &str = "With an empty shader cache, as on a player's first run, these are compiled during play";

pub fn warm_up_action(WarmUp { is_linked, state, .. }: &WarmUp) -> String {
    let link = if *is_linked { "link it and " } else { "" };
    let state = if state.is_empty() { String::new() } else { format!(", with {}", state.join(", ")) };
    format!("{link}draw with it once while loading{state}")
}

pub fn warm_up(advice: &Advice) -> Grid {
    let row = |it: &WarmUp| vec![it.program.clone(), it.frame.to_string(), text::ms(it.cold_ms), warm_up_action(it)];
    Grid::new(&["program", "#frame", "#cold ms", "what to do"], advice.warm_up.iter().map(row))
}

/// Every section in one table, with plain numbers.
pub fn all_changes(advice: &Advice) -> Grid {
    let sections = [
        ("best", advice.best.measured.as_slice()),
        ("together", advice.together.as_slice()),
        ("keeps the picture", &advice.changes),
        ("lossy", &advice.lossy),
        ("at the wanted rate", advice.at_fps.change.as_slice()),
        ("parallel", &advice.parallel),
        ("ceiling", &advice.ceilings),
    ];
    let row = |section: &str, change: &Change| {
        let mut row = vec![section.to_owned(), change.name.clone(), change.transforms.clone()];
        row.extend([change.whole, change.cpu].into_iter().flat_map(export::interval));
        row.extend([0, 1].map(|when| change.fps.map(|fps| format!("{:.1}", fps[when])).unwrap_or_default()));
        let findings = change.findings.iter().map(|finding| format!(" {}.", finding.text));
        row.extend([change.picture.clone(), change.cost.clone(), change.action.clone() + &String::from_iter(findings)]);
        row
    };
    let figures = ["#speedup", "#low", "#high", "#CPU speedup", "#CPU low", "#CPU high", "#fps before", "#fps after"];
    let columns = [&["section", "change", "transforms"], &figures[..], &["picture", "cost", "what to do"]].concat();
    let rows =
        sections.into_iter().flat_map(|(section, changes)| changes.iter().map(move |change| row(section, change)));
    Grid::new(&columns, rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_from_the_search_alone_is_shown_without_an_interval() {
        let early = |median| Change { whole: Some(Interval { median, low: 1.0, high: 2.0 }), ..Change::default() };
        assert_eq!(gain(&early(1.62)), "about 1.6×, unconfirmed");
        assert!(early(1.62).is_faster() && !early(1.05).is_faster());
        let whole = Some(Interval { median: 1.05, low: 1.03, high: 1.07 });
        assert_eq!(gain(&Change { whole, total: whole, ..Change::default() }), "1.05× (1.03–1.07)");
    }
}
