//! Lays results out for a terminal.

use crate::report::{self, Align, Grid};
use crate::results::{Results, Trace};
pub use crate::text::printable;
use crate::{doubts, text};

const WIDTH: usize = 110;
/// Leaves the other columns room within [`WIDTH`]; longer names wrap.
const NAME_WIDTH: usize = 46;

/// What `bench` prints. It ends with a line break.
pub fn table(results: &Results) -> String {
    let mut lines = Vec::new();
    for (name, value) in report::setting(results) {
        lines.extend(paragraph(0, &format!("{name}: {value}")));
    }
    for trace in &results.traces {
        lines.extend(trace_lines(trace, &results.traces[0]));
    }
    for doubt in doubts::about(results) {
        lines.push(String::new());
        lines.extend(paragraph(0, &format!("warning: {doubt}")));
    }
    lines.join("\n") + "\n"
}

/// The lines of each grid, with their first columns equally wide.
pub(crate) fn aligned(grids: &[Grid]) -> Vec<Vec<String>> {
    let name_width = grids.iter().map(|grid| column_width(grid, 0)).max().unwrap_or(0).min(NAME_WIDTH);
    grids.iter().map(|grid| grid_lines(grid, name_width)).collect()
}

fn trace_lines(trace: &Trace, first: &Trace) -> Vec<String> {
    let mut blocks = vec![paragraph(0, &report::heading(trace))];
    blocks[0].extend(report::baseline(trace).iter().flat_map(|sentence| paragraph(0, sentence)));
    blocks.extend(aligned(&report::grids(trace, first)));
    for variant in &trace.variants {
        let details: Vec<_> = report::details(trace, variant).iter().flat_map(|line| paragraph(4, line)).collect();
        if !details.is_empty() {
            blocks.push([paragraph(2, &report::full_name(variant)), details].concat());
        }
    }
    blocks.push(
        crate::doubts::of_trace(trace).iter().flat_map(|text| paragraph(2, &format!("warning: {text}"))).collect(),
    );
    blocks.retain(|block| !block.is_empty());
    blocks.into_iter().flat_map(|block| [String::new()].into_iter().chain(block)).collect()
}

fn column_width(grid: &Grid, column: usize) -> usize {
    let cells = grid.rows.iter().map(|row| &row[column]).chain([&grid.columns[column].0]);
    cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
}

fn grid_lines(grid: &Grid, name_width: usize) -> Vec<String> {
    let widths: Vec<_> = (0..grid.columns.len()).map(|column| column_width(grid, column).min(WIDTH)).collect();
    let header: Vec<_> = grid.columns.iter().map(|(name, _)| name.clone()).collect();
    let mut lines = Vec::new();
    for row in [&header].into_iter().chain(&grid.rows) {
        let name = text::wrap(&printable(&row[0]), |line| line.chars().count() <= name_width);
        let mut line = format!("  {:name_width$}", name[0]);
        for ((cell, &width), (_, align)) in row.iter().zip(&widths).zip(&grid.columns).skip(1) {
            line += &match align {
                Align::Left => format!("  {:<width$}", printable(cell)),
                Align::Right => format!("  {:>width$}", printable(cell)),
            };
        }
        lines.push(line.trim_end().to_owned());
        lines.extend(name[1..].iter().map(|rest| format!("    {rest}")));
    }
    let rule = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0).saturating_sub(2);
    lines.insert(1, format!("  {}", "-".repeat(rule)));
    lines
}

/// Wrapped, with later lines indented further.
pub(crate) fn paragraph(indent: usize, text: &str) -> Vec<String> {
    let lines = text::wrap(&printable(text), |line| line.chars().count() <= WIDTH - indent - 2);
    lines.iter().enumerate().map(|(no, line)| " ".repeat(if no == 0 { indent } else { indent + 2 }) + line).collect()
}
