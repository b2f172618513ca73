//! What is said about a diff, before it is laid out for a terminal or a page.

use super::{Build, Cause, Diff, PassTimes};
use crate::report::{ABSENT, Grid};
use crate::stats::Verdict;
use crate::text;

fn signed(ms: f64) -> String {
    format!("{}{}", if ms < 0.0 { "-" } else { "+" }, text::ms(ms.abs()))
}

pub fn builds(diff: &Diff) -> [String; 2] {
    let line = |name: &str, Build { file, program, frames, .. }: &Build| {
        format!("{name} is {file} ({program}), frames {frames}.")
    };
    [line("A", &diff.a), line("B", &diff.b)]
}

fn speed(diff: &Diff) -> String {
    let [a, b] = [&diff.a, &diff.b].map(|build| text::ms(build.frame_ms.median));
    let verdict = match Verdict::of(diff.speedup_interval) {
        Verdict::NoChange => "not measurably faster or slower".to_owned(),
        verdict => verdict.to_string(),
    };
    format!("B is {verdict}: {a} → {b} ms a frame, a speedup of {}.", text::speedup(diff.speedup_interval))
}

fn first_cause(diff: &Diff) -> String {
    match diff.causes.first() {
        Some(cause) if cause.is_measurable => {
            format!("Most of all: {}, {} ms: {}.", cause.what, signed(cause.ms), cause.changes[0])
        }
        Some(_) => "None of the changes has a measurable time.".to_owned(),
        None if diff.other_differences.is_empty() => "No cause: the passes, programs and draws match.".to_owned(),
        None => "No cause: what differs is too small, or may be the scene's.".to_owned(),
    }
}

fn pictures(diff: &Diff) -> String {
    let Some(pictures) = &diff.pictures else { return "These frames show no picture to compare.".to_owned() };
    let all = text::plural(pictures.compared, "frame");
    if pictures.differing == 0 {
        return format!("The pictures are equal in every pixel of {all}.");
    }
    let how = pictures.differing_share.zip(pictures.ssim).map_or("they differ in size".to_owned(), |(share, ssim)| {
        format!("{} of pixels differ by more than 2/255, SSIM {}", text::percent(share), text::ssim(ssim))
    });
    let pass = pictures.first_pass.as_ref().map_or(String::new(), |pass| {
        let doubt = match pass.not_compared {
            0 => String::new(),
            count => format!(", not counting {count} before it that could not be compared"),
        };
        format!(" The first pass that differs is {}{doubt}.", pass.name)
    });
    format!("The pictures differ in {} of {all}. In B's frame {}, {how}.{pass}", pictures.differing, pictures.frames[1])
}

pub fn verdict(diff: &Diff) -> [String; 3] {
    [speed(diff), first_cause(diff), pictures(diff)]
}

pub fn kind(cause: &Cause) -> String {
    format!("{:?}", cause.kind).to_lowercase()
}

pub fn causes(heading: &str, causes: &[Cause]) -> Grid {
    let row = |(cause, rank): (&Cause, usize)| {
        let [low, high] = cause.ms_interval.map(signed);
        let doubt = if cause.is_measurable { "" } else { ", not measurable" };
        vec![format!("{rank}. {}", cause.what), kind(cause), signed(cause.ms), format!("{low} to {high}{doubt}")]
    };
    Grid::new(&[heading, "kind", "#ms", "95% interval"], causes.iter().zip(1..).map(row))
}

/// How much of the change in time is left over.
pub fn rest(diff: &Diff) -> String {
    let change = diff.b.frame_ms.median - diff.a.frame_ms.median;
    let explained = diff.causes.iter().map(|cause| cause.ms).sum();
    format!("The causes add up to {} ms, and the frame changed by {} ms.", signed(explained), signed(change))
}

pub fn passes(diff: &Diff) -> Grid {
    let row = |PassTimes { name, ms, draws }: &PassTimes| {
        let [a, b] = ms.map(|ms| ms.map_or(ABSENT.to_owned(), text::ms));
        let change = signed(ms[1].unwrap_or(0.0) - ms[0].unwrap_or(0.0));
        vec![name.clone(), a, b, change, text::count(draws[0]), text::count(draws[1])]
    };
    Grid::new(&["render pass", "#A ms", "#B ms", "#change", "#A draws", "#B draws"], diff.passes.iter().map(row))
}
