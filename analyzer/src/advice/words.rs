//! What is said about advice, before it is laid out for a terminal, a page or a spreadsheet.

use super::{Advice, Change};
use crate::report::{ABSENT, Grid};
use crate::stats::{Interval, Verdict};
use crate::{export, text};

pub fn speedup(speedup: Option<Interval>) -> String {
    match speedup.map(|speedup| (speedup, Verdict::of(speedup))) {
        None => ABSENT.to_owned(),
        Some((_, Verdict::NoChange)) => "no change".to_owned(),
        Some((speedup, _)) => text::speedup(speedup),
    }
}

fn rate(fps: Option<[f64; 2]>) -> String {
    fps.map_or(ABSENT.to_owned(), |[before, after]| format!("{} → {}", text::count(before), text::count(after)))
}

/// The answer, in a few sentences, of which the first matters most.
pub fn verdict(advice: &Advice) -> Vec<String> {
    let (split, mut sentences) = (&advice.split_ms, Vec::new());
    match &advice.best.measured {
        Some(best) => {
            let (speedup, list) = (speedup(best.whole), &best.transforms);
            sentences.push(format!("GL's side of the frame can be {speedup} as fast, with the picture kept: {list}."));
            let subject = if split.game.is_some() { "With its own time, the game" } else { "GL alone" };
            sentences.push(format!("{subject} would go from {} fps.", rate(best.fps).replace('→', "to")));
        }
        None => sentences.push("No list that keeps the picture made the whole frame measurably faster.".to_owned()),
    }
    sentences.extend(advice.together.as_ref().map(|all| {
        format!("The CPU side, which leaves out the pixels, can be {} as fast: {}.", speedup(all.cpu), all.transforms)
    }));
    sentences.extend(advice.changes.first().map(|first| {
        let is_faster = first.whole.is_some_and(|whole| Verdict::of(whole) == Verdict::Faster);
        let gain = if is_faster { speedup(first.whole) } else { format!("{} on the CPU side", speedup(first.cpu)) };
        format!("Start with {}, for {gain}. {}", first.name, first.action)
    }));
    let (bottleneck, ms) = split.largest();
    let (share, total) = (100.0 * ms / split.total(), text::ms(split.total()));
    sentences.push(format!("The bottleneck is {bottleneck}: {share:.0}% of a frame of {total} ms."));
    sentences
}

pub fn frames(advice: &Advice) -> String {
    let Advice { frames, renderer, frames_reason, compared, .. } = advice;
    let compared = if compared.is_nothing() { String::new() } else { format!(" Their replay was {compared}.") };
    format!("Frames {frames} were measured on {renderer}: {frames_reason}.{compared}")
}

pub fn split(advice: &Advice) -> String {
    let known = advice.split_ms.named().into_iter().skip(usize::from(advice.split_ms.game.is_none()));
    format!("In ms: {}.", Vec::from_iter(known.map(|(name, ms)| format!("{name} {}", text::ms(ms)))).join(", "))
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
        vec![change.name.clone(), speedup(change.whole), rate(change.fps), picture]
    };
    Grid::new(&[heading, "whole frame", "game fps", "picture"], changes.iter().map(row))
}

pub fn no_help(advice: &Advice) -> Grid {
    Grid::new(&["transform", "why not"], advice.no_help.iter().map(|no| vec![no.name.clone(), no.reason.clone()]))
}

pub fn stutters(advice: &Advice) -> Grid {
    let row = |stutter: &super::Stutter| {
        vec![stutter.frame.to_string(), text::ms(stutter.ms), text::ms(stutter.usual_ms), stutter.cause.clone()]
    };
    Grid::new(&["frame", "#ms", "#usual ms", "what it does"], advice.stutters.iter().map(row))
}

/// Every section in one table, with plain numbers.
pub fn all_changes(advice: &Advice) -> Grid {
    let sections = [
        ("best", advice.best.measured.as_slice()),
        ("together", advice.together.as_slice()),
        ("keeps the picture", &advice.changes),
        ("lossy", &advice.lossy),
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
