//! `glreel plot`

use analyzer::results::Results;
use anyhow::Result;
use std::io::{Write, stdout};
use std::path::PathBuf;

/// Turn the results of `bench` into charts, tables and a page; several files are compared
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel plot results.json -o charts")]
pub struct Args {
    #[arg(value_name = "RESULTS.json", required = true)]
    files: Vec<PathBuf>,
    /// The folder for the SVG and PNG charts, results.csv, results.md and index.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let results = args.files.iter().map(|file| Results::load(file)).collect::<Result<Vec<_>>>()?;
    let charts = analyzer::charts::plot(&results, &args.output)?;
    let [csv, markdown] = analyzer::export::results(&results, &args.output)?;
    let page = analyzer::page::write_page(&results, &charts, &args.output)?;
    for chart in charts {
        writeln!(stdout(), "{}  {}", chart.svg.display(), chart.png.display())?;
    }
    Ok(writeln!(stdout(), "{}  {}\n{}", csv.display(), markdown.display(), page.display())?)
}
