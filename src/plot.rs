//! `glreel plot`

use analyzer::Files;
use analyzer::charts::Chart;
use analyzer::results::Results;
use analyzer::table::printable;
use anyhow::Result;
use output::Outputs;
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
    let charts = analyzer::charts::plot(&results)?;
    let page = analyzer::page::page(&results, &charts);
    let mut files = Files::new();
    for Chart { name, svg, png, .. } in charts {
        files.extend([(format!("{name}.svg"), svg.into()), (format!("{name}.png"), png)]);
    }
    files.extend(analyzer::export::results(&results)?);
    files.push(("index.html".to_owned(), page.into()));

    let mut folder = Outputs::new(&args.files).folder(&args.output, "plot", files.iter().map(|(name, _)| name))?;
    let paths = files.iter().map(|(name, contents)| Ok(folder.write(name, contents)?.display().to_string()));
    let paths = paths.collect::<Result<Vec<_>>>()?;
    folder.finish()?;
    // Each chart and the table have two files, which share a line.
    Ok(paths.chunks(2).try_for_each(|pair| writeln!(stdout(), "{}", printable(&pair.join("  "))))?)
}
