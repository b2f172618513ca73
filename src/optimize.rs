//! `glreel optimize`

use crate::device::DeviceArgs;
use crate::terminal::{self, size};
use analyzer::text::plural;
use anyhow::Result;
use output::{Kind, Outputs};
use profiler::baseline::{self, Baseline};
use profiler::{Proof, Transforms, require_drawing};
use reel::{FrameRange, Selection, Writer};
use std::io::{Write, stdout};
use std::path::PathBuf;
use transform::PictureClass;

/// Write a trace with passes applied, after checking that its pictures stay the same
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel optimize game.reel -t dedup,coalesce,merge -o faster.reel")]
pub struct Args {
    file: PathBuf,
    /// The passes, separated by commas; `glreel transforms` lists them
    #[arg(short, long, value_name = "LIST", value_parser = passes)]
    transforms: Transforms,
    /// Change only these frames or times; the others are copied, and must look as before
    #[arg(long, value_name = "A-B")]
    frames: Option<Selection>,
    /// Keep the program's arguments, if the trace has them
    #[arg(long)]
    arguments: bool,
    #[command(flatten)]
    device: DeviceArgs,
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

fn passes(text: &str) -> Result<Transforms, String> {
    let transforms: Transforms = text.parse()?;
    let schedule = transforms.schedule_names().next();
    match schedule {
        Some(schedule) => {
            Err(format!("{schedule} changes how a trace is played and not the trace; give it to replay or bench"))
        }
        None => Ok(transforms),
    }
}

pub fn run(args: Args) -> Result<()> {
    let options = args.device.options();
    let (reel, range) = options.open(&args.file, args.frames)?;
    let inputs = args.transforms.files().chain([&*args.file]);
    let output = Outputs::new(inputs).file(&args.output, Kind::Trace)?;
    let platform = options.headless(&reel)?;
    options.driver(&reel, &platform)?;
    require_drawing(&platform, "check the passes")?;
    // What the range draws can show in any later frame, so those are replayed too.
    let to_the_end = FrameRange { first: range.first, last: reel.index.frames() - 1 };
    let mut baseline = Baseline::play_with_tail(&mut options.player(&reel, to_the_end, &platform))?;
    let mut player = options.player(&reel, range, &platform);
    let proof = Proof::find(&mut player, &mut baseline, &args.transforms)?;
    proof.tell(&player, options.console);
    let likeness = if args.transforms.class() == PictureClass::Lossy {
        let mut of_range = Baseline::play(&mut player)?;
        proof.likeness(&mut player, &mut of_range)?
    } else {
        None
    };

    let mut header = reel.header.clone();
    header.redact(args.arguments);
    header
        .history
        .push(format!("optimize -t {} --frames {range}", analyzer::names::list(&args.transforms.to_string())));
    let draft = output.draft()?;
    let index = draft.fill(|file| {
        let mut writer = Writer::new(file, &header)?;
        let before = reel.frames_from(0).take(range.first as usize);
        for frame in before.chain(proof.frames(&reel)?).chain(reel.frames_from(range.last + 1)) {
            writer.calls(&frame?)?;
            terminal::progress("writing", writer.frames(), reel.index.frames());
        }
        for &frame in reel.index.thumbnails.keys() {
            reel.thumbnail(frame)?.iter().try_for_each(|thumbnail| writer.thumbnail(thumbnail))?;
        }
        writer.finish(reel.index.ending.clone())
    })?;
    output.commit(draft)?;
    terminal::clear_progress();

    let mut out = stdout().lock();
    let per_frame = |total: u64| total as f64 / range.count() as f64;
    let mean = |counts: &[u32]| {
        per_frame(counts[range.first as usize..=range.last as usize].iter().map(|&count| u64::from(count)).sum())
    };
    writeln!(out, "wrote {}: frames {range} with {}", args.output.display(), args.transforms)?;
    match baseline::count(&baseline.hashes) {
        Some(shown) => {
            let promise = args.transforms.class().promise();
            writeln!(out, "{shown} of frames {to_the_end} compared with a replay of the trace: {promise}")?;
            writeln!(out, "that replay was {}", baseline.compared)?;
        }
        None => writeln!(out, "they show no picture and read nothing back, so they are left as they were")?,
    }
    if proof.changed_later > 0 {
        writeln!(out, "the change also shows in {} after frame {}", plural(proof.changed_later, "frame"), range.last)?;
    }
    likeness.iter().try_for_each(|likeness| writeln!(out, "picture: {likeness}"))?;
    writeln!(out, "per frame:\n  calls {:.0} -> {:.0}", mean(&reel.index.calls), mean(&index.calls))?;
    writeln!(out, "  draws {:.0} -> {:.0}", mean(&reel.index.draws), mean(&index.draws))?;
    for (pass, outcome) in &proof.report.outcomes {
        for (verb, counts) in [("", &outcome.changed), ("left: ", &outcome.left)] {
            counts
                .iter()
                .try_for_each(|(what, &count)| writeln!(out, "  {pass:<15}{:>9.1} {verb}{what}", per_frame(count)))?;
        }
        for (figure, [before, after]) in outcome.figures() {
            writeln!(out, "  {pass:<15}{before:>9.2} -> {after:.2} {figure}")?;
        }
    }
    let (once, streamed) = (proof.report.uploaded_once, per_frame(proof.report.uploaded_per_use) as u64);
    let ms = 1e3 * proof.report.time.as_secs_f64() / range.count() as f64;
    Ok(writeln!(out, "uploads {} once and {} a frame; optimising took {ms:.1} ms a frame", size(once), size(streamed))?)
}
