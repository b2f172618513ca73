//! `glreel bench`

use crate::device::TimingArgs;
use crate::terminal::{self, say};
use analyzer::gate::Failure;
use anyhow::{Context, Result};
use profiler::bench::{BenchSpec, measure};
use profiler::{Case, Gate, Plan, Transforms};
use reel::Selection;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

const SLOWER: u8 = 3;
const NOT_COMPARED: u8 = 4;

/// Measure what transforms gain, with intervals, after checking their pictures
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  glreel bench game.reel --frames 500-559 -t dedup -t dedup,coalesce,merge -o results.json"
)]
pub struct Args {
    /// Further traces are also compared with the first, where the same frames are measured
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// One variant: transforms separated by commas, or `none` as a control; the baseline is always added
    #[arg(short, long, value_name = "LIST")]
    transforms: Vec<Transforms>,
    /// Named variants from a file, measured before those of -t
    #[arg(long, value_name = "FILE.toml")]
    plan: Option<PathBuf>,
    /// The frames to measure, counted from 0, or times such as 10s-20s [default: the plan's, or those that `info` suggests]
    #[arg(long, value_name = "A-B")]
    frames: Option<Selection>,
    /// Measure only without filling pixels [default: both with and without]
    #[arg(long)]
    no_raster: bool,
    /// How often each variant is timed [default: 12 to 60, by how long that takes]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    rounds: Option<u32>,
    /// Earlier results to compare with; their frames are measured unless others are given
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// Exit with 3 if a frame is over this much slower than in OLD.json, and with 4 if anything there could not be compared
    #[arg(long, value_name = "PERCENT", requires = "baseline", value_parser = percent)]
    pub fail_over: Option<f64>,
    #[command(flatten)]
    pub device: TimingArgs,
    /// Saved after every round; finished results there stay until the new ones are finished too
    #[arg(short, long, value_name = "RESULTS.json")]
    output: PathBuf,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number.filter(|percent| (0.0..f64::INFINITY).contains(percent)).ok_or("expected a percentage such as 5 or 2.5")
}

/// Prints the benchmark's own table and the comparison. A failure keeps its exit code even if that cannot be printed.
fn conclude(gate: &Gate, table: &str, files: &[PathBuf]) -> Result<ExitCode> {
    let printed = write!(stdout(), "{table}\n{}{}", gate.comparison.table(), gate.next_steps(files));
    let (code, reasons) = match gate.comparison.verdict(gate.limit) {
        Ok(()) => return printed.context("cannot print the comparison").map(|()| ExitCode::SUCCESS),
        Err(Failure::Slower(reasons)) => (SLOWER, reasons),
        Err(Failure::NotCompared(reasons)) => (NOT_COMPARED, reasons),
    };
    say(format!("error: {reasons}"));
    Ok(code.into())
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut plan = args.plan.as_deref().map(Plan::load).transpose()?.unwrap_or_default();
    plan.cases.extend(args.transforms.into_iter().map(Case::from));
    let mut gate = args.baseline.as_deref().map(|baseline| Gate::open(baseline, args.fail_over)).transpose()?;
    let spec = BenchSpec {
        traces: args.files.iter().map(|file| (file.clone(), plan.clone())).collect(),
        frames: args.frames.or(plan.frames),
        no_raster: args.no_raster || plan.no_raster,
        rounds: args.rounds,
        options: args.device.options(),
        output: args.output,
    };
    let other_inputs = Vec::from_iter(args.plan.as_deref().into_iter().chain(args.baseline.as_deref()));
    let table = analyzer::table::table(&measure(&spec, &other_inputs, gate.as_mut())?);
    terminal::clear_progress();
    match gate {
        Some(gate) => conclude(&gate, &table, &args.files),
        None => Ok(write!(stdout(), "{table}").map(|()| ExitCode::SUCCESS)?),
    }
}
