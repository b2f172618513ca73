//! Lays a diff out for a terminal.

use super::{Cause, Diff, words};
use crate::table::{aligned, paragraph};
use crate::text::{plural, printable};

/// The page has the rest.
const CAUSES: usize = 8;
const CHANGES: usize = 5;
const OTHERS: usize = 3;
const SOURCE_LINES: usize = 24;

/// The first of some lines, and how many are left out.
fn first(lines: impl IntoIterator<Item = Vec<String>>, most: usize, indent: usize) -> Vec<String> {
    let mut lines = Vec::from_iter(lines);
    if let more @ 1.. = lines.len().saturating_sub(most) {
        lines.splice(most.., [paragraph(indent, &format!("and {more} more on the page"))]);
    }
    lines.concat()
}

fn details((cause, rank): (&Cause, usize)) -> Vec<String> {
    let mut lines = paragraph(0, &format!("{rank}. {}", cause.what));
    lines.extend(first(cause.changes.iter().map(|change| paragraph(3, change)), CHANGES, 3));
    lines.extend(cause.callers.first().into_iter().flat_map(|caller| paragraph(3, &format!("from {caller}"))));
    for source in &cause.sources {
        lines.push(format!("   {} shader:", source.stage));
        lines.extend(first(source.lines.iter().map(|line| vec![format!("     {}", printable(line))]), SOURCE_LINES, 5));
    }
    lines
}

/// What `diff` prints. It ends with a line break.
pub fn summary(diff: &Diff) -> String {
    let paragraphs = |texts: &[String]| Vec::from_iter(texts.iter().flat_map(|text| paragraph(0, text)));
    let mut blocks = vec![paragraphs(&words::builds(diff)), paragraphs(&words::verdict(diff))];
    if !diff.causes.is_empty() {
        blocks.push(
            [aligned(&[words::causes("cause", &diff.causes)]).concat(), paragraph(2, &words::rest(diff))].concat(),
        );
        blocks.extend(diff.causes.iter().zip(1..).take(CAUSES).map(details));
    }
    if let count @ 1.. = diff.other_differences.len() {
        let line = |other: &Cause| paragraph(2, &format!("{}: {}", other.what, other.changes[0]));
        let heading = vec![format!("{}:", plural(count as u64, "other difference"))];
        blocks.push([heading, first(diff.other_differences.iter().map(line), OTHERS, 2)].concat());
    }
    blocks.push(paragraphs(&Vec::from_iter(diff.warnings.iter().map(|text| format!("warning: {text}")))));
    Vec::from_iter(blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n")).join("\n")
}
