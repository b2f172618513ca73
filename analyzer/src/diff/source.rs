//! The lines in which two versions of a shader differ.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 2;
/// After this, the diff is still right, but may be longer than need be.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize)]
pub struct Source {
    pub stage: &'static str,
    /// Those of a unified diff: each starts with `@`, `-`, `+` or a space.
    pub lines: Vec<String>,
}

impl Source {
    /// `None` if they are equal.
    pub fn of(stage: &'static str, before: &str, after: &str) -> Option<Source> {
        let (diff, mut lines) = (TextDiff::configure().timeout(PATIENCE).diff_lines(before, after), Vec::new());
        for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
            lines.push(hunk.header().to_string());
            lines.extend(hunk.iter_changes().map(|change| {
                let sign = match change.tag() {
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                    ChangeTag::Equal => ' ',
                };
                format!("{sign}{}", change.value().trim_end().replace('\t', "    "))
            }));
        }
        (!lines.is_empty()).then_some(Source { stage, lines })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changed_lines_and_their_neighbours_are_shown() {
        let lines = Source::of("fragment", "a\nb\nc\n\td\ne\n", "a\nb\nc\nD\ne\n").unwrap().lines;
        assert_eq!(lines, ["@@ -2,4 +2,4 @@", " b", " c", "-    d", "+D", " e"]);
        assert!(Source::of("vertex", "a\n", "a\n").is_none());
    }
}
