//! `glreel plot`

use analyzer::results::Results;
use anyhow::Result;
use std::io::{Write, stdout};
use std::path::PathBuf;

/// Draw the results of `bench` as SVG and PNG charts
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel plot results.json -o charts")]
pub struct Args {
    #[arg(value_name = "RESULTS.json", required = true)]
    files: Vec<PathBuf>,
    /// The folder for the charts
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let results = args.files.iter().map(|file| Results::load(file)).collect::<Result<Vec<_>>>()?;
    for chart in analyzer::charts::plot(&results, &args.output)? {
        writeln!(stdout(), "{}  {}", chart.svg.display(), chart.png.display())?;
    }
    Ok(())
}
