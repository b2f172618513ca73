//! `glreel dump`

use crate::device::DeviceArgs;
use crate::terminal;
use analyzer::text::printable_json;
use anyhow::{Error, Result};
use reel::{Call, Selection};
use regex::Regex;
use replayer::schedules::lens::SCALE;
use serde_json::{Value, json};
use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;

/// Print a trace's calls, or the draws that they amount to
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel dump game.reel --frames 500 --grep 'glDraw|glBindTexture'")]
pub struct Args {
    file: PathBuf,
    /// Only these frames, counted from 0, or times such as 10s-20s
    #[arg(long, value_name = "A-B")]
    frames: Option<Selection>,
    /// Only the lines that match
    #[arg(long, value_name = "REGEX")]
    grep: Option<Regex>,
    /// Draws and barriers with the state that changes between them, as the optimizer sees them
    #[arg(long)]
    draws: bool,
    /// With --draws: do not replay to tell the scene from the HUD
    #[arg(long, requires = "draws")]
    no_layers: bool,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

fn call_json(call: Call) -> Value {
    let arg = |slot: usize| {
        let text = call.arg_text(slot).to_string();
        text.parse().map_or(Value::String(text), Value::Number)
    };
    let args: serde_json::Map<_, _> =
        call.func.slots.iter().enumerate().map(|(slot, param)| (param.name.to_owned(), arg(slot))).collect();
    json!({ "function": call.func.name, "args": args })
}

pub fn run(args: Args) -> Result<()> {
    let options = DeviceArgs::default().options();
    let (reel, range) = options.open(&args.file, args.frames)?;
    let (mut out, mut printed) = (BufWriter::new(stdout().lock()), 0);
    let mut print = |frame: u64, call: usize, text: &str, details: &dyn Fn() -> Value| -> Result<()> {
        if args.grep.as_ref().is_some_and(|pattern| !pattern.is_match(text)) {
            return Ok(());
        }
        printed += 1;
        if !args.json {
            return Ok(writeln!(out, "{frame}:{call} {text}")?);
        }
        let mut entry = details();
        (entry["frame"], entry["call"], entry["text"]) = (frame.into(), call.into(), text.into());
        Ok(write!(out, "{}\n{}", if printed == 1 { "[" } else { "," }, printable_json(&entry)?)?)
    };
    if args.draws {
        let probe = || {
            let platform = options.headless(&reel)?;
            options.driver(&reel, &platform)?;
            let mut player = options.player(&reel, range, &platform);
            player.suppress_raster();
            profiler::FactsCache::default().get(&mut player, &SCALE.name.parse().map_err(Error::msg)?)
        };
        let facts = (!args.no_layers).then(probe).transpose().unwrap_or_else(|cause| {
            terminal::warn(format!("the scene is not told from the HUD: {cause:#}"));
            None
        });
        terminal::clear_progress();
        for lines in optimizer::print(&reel, range, facts.as_deref()) {
            for line in lines? {
                print(line.frame, line.call, &line.text, &|| json!({ "kind": line.kind, "layer": line.layer }))?;
            }
        }
    } else {
        // Without a range, the calls after the last frame are shown too.
        let count = range.count() as usize + usize::from(args.frames.is_none());
        for (frame, calls) in (range.first..).zip(reel.frames_from(range.first).take(count)) {
            for (index, call) in calls?.iter().enumerate() {
                print(frame, index, &call.to_string(), &|| call_json(call))?;
            }
        }
    }
    if args.json {
        writeln!(out, "{}\n]", if printed == 0 { "[" } else { "" })?;
    }
    Ok(out.flush()?)
}
