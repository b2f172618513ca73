//! `glreel info`

use crate::terminal::size;
use analyzer::stats::frame_summary;
use analyzer::table::printable;
use analyzer::text::plural;
use anyhow::Result;
use glapi::f;
use reel::{Index, Reel};
use serde_json::json;
use std::io::{Write, stdout};
use std::path::PathBuf;

const LISTED_FUNCTIONS: usize = 12;
const STRETCHES: usize = 12;

/// Summarise a trace, and suggest frames to measure
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel info game.reel")]
pub struct Args {
    file: PathBuf,
    /// Print one JSON document, with every frame and function
    #[arg(long)]
    json: bool,
}

/// How long each frame took in the program. The first includes its start-up.
fn recorded_ms(index: &Index) -> Vec<f64> {
    (0..index.frames()).map(|frame| index.recorded_ms(frame)).collect()
}

fn total(counts: &[u32]) -> u64 {
    counts.iter().map(|&count| u64::from(count)).sum()
}

fn as_json(reel: &Reel) -> serde_json::Value {
    let Reel { header, index, .. } = reel;
    let drivers = index
        .drivers
        .iter()
        .map(|driver| json!({ "vendor": driver.vendor, "renderer": driver.renderer, "version": driver.version }));
    json!({
        "frames": index.frames(),
        "calls": total(&index.calls),
        "draws": total(&index.draws),
        "complete": reel.is_complete(),
        "flaw": reel.flaw,
        "format": reel.version,
        "bytes": reel.bytes,
        "command": header.command,
        "process": header.process,
        "history": header.history,
        "imported": header.is_imported(),
        "ending": index.ending,
        "drivers": drivers.collect::<Vec<_>>(),
        "contexts": index.contexts,
        "surfaces": index.surfaces,
        "checksums": index.count(f::reelChecksum),
        "read_backs": index.count(f::reelReadBack),
        "thumbnails": index.thumbnails.len(),
        "settings": header.settings,
        "marks": index.marks,
        "unrecorded": index.unrecorded,
        "first_frame": header.first_frame,
        "inexact": index.inexact,
        "suggested_frames": index.play().map(|range| range.to_string()),
        "functions": index.gl_functions().map(|(func, count)| (func.name.to_owned(), count.into())).collect::<serde_json::Map<_, _>>(),
        "per_frame": { "calls": index.calls, "draws": index.draws, "data_bytes": index.data_bytes, "ms": recorded_ms(index) },
    })
}

fn facts(reel: &Reel) -> Vec<(&'static str, String)> {
    let Reel { header, index, .. } = reel;
    let seconds = index.nanoseconds.last().map_or(0.0, |&last| last as f64 / 1e9);
    let mut facts = vec![
        ("file", format!("{}, {}, format {}", reel.path.display(), size(reel.bytes), reel.version)),
        ("state", reel.flaw.clone().unwrap_or("complete".to_owned())),
        ("command", header.command.join(" ")),
    ];
    facts.extend((header.process != header.command).then(|| ("process", header.process.join(" "))));
    if header.is_imported() {
        facts.push(("imported", "from apitrace; the calls and times are its replayer's, not the game's".to_owned()));
    }
    facts
        .extend((header.first_frame > 0).then(|| ("starts at", format!("the program's frame {}", header.first_frame))));
    facts.extend(index.ending.clone().map(|ending| ("ended by", ending)));
    facts.extend(header.history.iter().map(|step| ("since", step.clone())));
    facts.extend(index.drivers.iter().map(|driver| ("driver", format!("{}, {}", driver.renderer, driver.version))));
    facts.extend(header.settings.iter().map(|(name, value)| ("setting", format!("{name}={value}"))));
    facts.extend(index.contexts.iter().map(|context| ("context", context.to_string())));
    facts.extend(index.surfaces.iter().take(8).map(|surface| ("surface", surface.to_string())));
    facts.push(("frames", format!("{} in {seconds:.1} s", index.frames())));
    facts.push(("calls", format!("{}, with {}", total(&index.calls), plural(total(&index.draws), "draw"))));
    facts.push((
        "checksums",
        format!(
            "{}, {}",
            plural(index.count(f::reelChecksum), "frame"),
            plural(index.count(f::reelReadBack), "read-back")
        ),
    ));
    facts.push(("thumbnails", plural(index.thumbnails.len() as u64, "frame")));
    facts.extend(index.marks.iter().map(|frame| ("mark", format!("frame {frame}"))));
    facts.extend(index.unrecorded.iter().map(|name| ("unrecorded", name.clone())));
    facts.extend(index.inexact.iter().map(|reason| ("inexact", reason.clone())));
    facts.extend(index.play().map(|range| ("play", format!("--frames {range} (the busiest steady stretch)"))));
    facts
}

pub fn run(args: Args) -> Result<()> {
    let reel = Reel::open(&args.file)?;
    let (index, mut out) = (&reel.index, stdout().lock());
    if args.json {
        return Ok(writeln!(out, "{}", analyzer::text::printable_json(&as_json(&reel))?)?);
    }
    for (name, fact) in facts(&reel) {
        writeln!(out, "{name:<11}{}", printable(&fact))?;
    }

    writeln!(out, "\n{:<15}{:>12}{:>12}{:>12}{:>12}   (medians per frame)", "frames", "calls", "draws", "data", "ms")?;
    let (frames, ms) = (index.calls.len(), recorded_ms(index));
    let length = frames.div_ceil(STRETCHES).max(1);
    for first in (0..frames).step_by(length) {
        let stretch = first..frames.min(first + length);
        let median = |value: &dyn Fn(usize) -> f64| {
            frame_summary(&Vec::from_iter(stretch.clone().map(value))).map_or(0.0, |summary| summary.median)
        };
        writeln!(
            out,
            "{:<15}{:>12.0}{:>12.0}{:>12}{:>12.2}",
            format!("{first}-{}", stretch.end - 1),
            median(&|frame| index.calls[frame].into()),
            median(&|frame| index.draws[frame].into()),
            size(median(&|frame| index.data_bytes[frame] as f64) as u64),
            median(&|frame| ms[frame]),
        )?;
    }

    let mut functions: Vec<_> = index.gl_functions().collect();
    functions.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    writeln!(out, "\n{:<39}{:>12}{:>12}", "function", "calls", "per frame")?;
    for (func, count) in functions.iter().take(LISTED_FUNCTIONS) {
        writeln!(out, "{:<39}{count:>12}{:>12.1}", func.name, *count as f64 / frames.max(1) as f64)?;
    }
    if functions.len() > LISTED_FUNCTIONS {
        writeln!(out, "and {} more, which --json lists", functions.len() - LISTED_FUNCTIONS)?;
    }
    Ok(())
}
