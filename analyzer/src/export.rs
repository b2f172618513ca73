//! Tables as CSV and Markdown.

use anyhow::Result;

use crate::report::{self, Align, Grid};
use crate::results::{Mode, Results, Trace, Variant};
use crate::stats::{self, Interval, Verdict};
use crate::{Files, text};

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn csv(grid: &Grid) -> Result<Vec<u8>> {
    let cell = |cell: &String| {
        let quote = if cell.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        if cell == report::ABSENT { String::new() } else { format!("{quote}{}", text::printable(cell)) }
    };
    // Quoted, because some spreadsheets split at semicolons.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    writer.write_record(grid.columns.iter().map(|(name, _)| name))?;
    grid.rows.iter().try_for_each(|row| writer.write_record(row.iter().map(cell)))?;
    Ok(writer.into_inner()?)
}

fn markdown(grid: &Grid) -> String {
    let escape = |c: char| "\\`*_[]<>|&~$!@".contains(c).then_some('\\').into_iter().chain([c]);
    let cell = |cell: &String| format!("| {} ", String::from_iter(text::printable(cell).chars().flat_map(escape)));
    let rule = |(_, align): &(String, Align)| if *align == Align::Right { "|--:" } else { "|---" };
    let head = String::from_iter(grid.columns.iter().map(|(name, _)| cell(name)));
    let rows = grid.rows.iter().map(|row| String::from_iter(row.iter().map(cell)));
    [head, grid.columns.iter().map(rule).collect()].into_iter().chain(rows).map(|line| line + "|\n").collect()
}

/// `name.csv` and `name.md`.
pub(crate) fn files(grid: &Grid, name: &str) -> Result<Files> {
    Ok(vec![(format!("{name}.csv"), csv(grid)?), (format!("{name}.md"), markdown(grid).into())])
}

/// The median and both ends.
pub(crate) fn interval(interval: Option<Interval>) -> [String; 3] {
    let cells = |Interval { median, low, high }| [median, low, high].map(|value| format!("{value:.4}"));
    interval.map(cells).unwrap_or_default()
}

fn row(results: &Results, trace: &Trace, variant: &Variant, mode: Mode) -> Option<Vec<String>> {
    let timing = variant.timing(mode).filter(|timing| !timing.rounds.is_empty())?;
    let mean = |counts: &[u32]| stats::mean(counts).map(|mean| format!("{mean:.1}")).unwrap_or_default();
    let mut row = vec![trace.file.clone(), trace.program.clone(), results.driver.renderer.clone()];
    row.extend([results.machine.cpu.clone(), variant.label().to_owned(), mode.name().to_owned()]);
    row.extend([timing.frame_ms, timing.speedup].into_iter().flat_map(interval));
    let verdict = timing.speedup.map(|speedup| Verdict::of(speedup).to_string());
    row.push(Vec::from_iter(verdict.into_iter().chain(report::caveat(variant))).join(", "));
    row.extend([mean(&variant.calls), mean(&variant.draws)]);
    row.push(variant.picture.as_ref().map(report::picture).unwrap_or_default());
    Some(row)
}

/// `results.csv` and `results.md`, with a row for each timing of each variant.
pub fn results(all: &[Results]) -> Result<Files> {
    let mut rows = Vec::new();
    for (results, trace) in all.iter().flat_map(|results| results.traces.iter().map(move |trace| (results, trace))) {
        for variant in &trace.variants {
            rows.extend(Mode::ALL.into_iter().filter_map(|mode| row(results, trace, variant, mode)));
        }
    }
    let subject = ["file", "program", "renderer", "processor", "variant", "timing"];
    let times = ["#frame ms", "#ms low", "#ms high", "#speedup", "#speedup low", "#speedup high"];
    let columns = [&subject[..], &times, &["verdict", "#calls", "#draws", "picture"]].concat();
    files(&Grid::new(&columns, rows), "results")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_and_markup_stay_text() {
        let cells = [" =1+1", "a;=2,\"b\"", "<b>|[x](y)\n", "2.5"];
        let grid = Grid::new(&["a", "b", "c", "#d"], [cells.map(str::to_owned).into()]);
        let csv = String::from_utf8(csv(&grid).unwrap()).unwrap();
        assert_eq!(csv.lines().nth(1), Some("\"' =1+1\",\"a;=2,\"\"b\"\"\",\"<b>|[x](y)\u{fffd}\",2.5"));
        let row = "|  =1+1 | a;=2,\"b\" | \\<b\\>\\|\\[x\\](y)\u{fffd} | 2.5 |\n";
        assert_eq!(markdown(&grid), format!("| a | b | c | d |\n|---|---|---|--:|\n{row}"));
    }
}
