//! Lays advice out for a terminal.

use super::{Advice, NoHelp, Stutter, WarmUp, words};
use crate::sequential::Answer;
use crate::table::{aligned, paragraph};
use crate::text::plural;

const PATTERNS: usize = 3;
/// The page and the JSON have them all.
const STUTTERS: usize = 12;

fn stutters(advice: &Advice) -> Vec<String> {
    let list = |heading: &str, items: Vec<String>| {
        let rest = (items.len() > STUTTERS).then(|| format!("and {} more in the report", items.len() - STUTTERS));
        let lines = items.iter().take(STUTTERS).chain(&rest).flat_map(|item| paragraph(2, item));
        items.first().map_or(Vec::new(), |_| paragraph(0, &format!("{heading}:")).into_iter().chain(lines).collect())
    };
    let stutter = |it: &Stutter| format!("frame {}, {:.0} ms: {}", it.frame, it.ms, words::stutter_cause(it));
    let program = |it: &WarmUp| {
        format!("{} in frame {}, {:.0} ms: {}", it.program, it.frame, it.cold_ms, words::warm_up_action(it))
    };
    let heading = plural(advice.stutters.len() as u64, "stutter");
    let stutters = list(&heading, advice.stutters.iter().map(stutter).collect());
    [stutters, list(words::WARM_UP, advice.warm_up.iter().map(program).collect())].concat()
}

/// What `advise` prints. It ends with a line break.
pub fn summary(advice: &Advice) -> String {
    let paragraphs = |indent, texts: &[String]| Vec::from_iter(texts.iter().flat_map(|text| paragraph(indent, text)));
    let mut grids = vec![words::ranking(&advice.changes)];
    let others = [("lossy", &advice.lossy), ("parallel", &advice.parallel), ("ceiling", &advice.ceilings)];
    grids.extend(others.map(|(heading, changes)| words::options(heading, changes)));
    grids.retain(|grid| !grid.rows.is_empty());

    let findings = advice.changes.first().and_then(|first| first.findings.first()).map(|finding| {
        let from = finding.callers.first().map_or(String::new(), |caller| format!(", from {caller}"));
        format!("Most of all: {}{from}.", finding.text)
    });
    let mut verdict = words::verdict(advice);
    let bottleneck = verdict.pop().unwrap_or_default();
    verdict.extend(findings);
    let mut frames = vec![format!("{bottleneck} {}", words::split(advice)), words::frames(advice)];
    let kinds = [(true, Answer::NoGain, "No help by itself"), (true, Answer::Inconclusive, "Could not tell")];
    for (tried, verdict, heading) in kinds.into_iter().chain([(false, Answer::Inconclusive, "Not tried")]) {
        let is_of_kind = |no: &&NoHelp| no.tried == tried && (no.verdict == verdict || !tried);
        let names = Vec::from_iter(advice.no_help.iter().filter(is_of_kind).map(|no| &*no.name));
        frames.extend(names.first().map(|_| format!("{heading}: {}.", names.join(", "))));
    }

    let slower = Vec::from_iter(words::no_faster(advice).map(|change| &*change.name));
    frames.extend(slower.first().map(|_| format!("No faster: {}.", slower.join(", "))));
    let mut patterns = Vec::from_iter(advice.no_help.iter().filter_map(|no| Some((&no.name, no.pattern.as_ref()?))));
    patterns.sort_by(|a, b| b.1.at_most.unwrap_or(0.0).total_cmp(&a.1.at_most.unwrap_or(0.0)));
    let seen = |&(name, pattern): &(&String, _)| format!("Also seen, by {name}: {}.", words::pattern(pattern));
    frames.extend(patterns.iter().take(PATTERNS).map(seen));

    let mut blocks = vec![paragraphs(0, &verdict)];
    blocks.extend(aligned(&grids));
    blocks.push(paragraphs(0, &frames));
    blocks.push(stutters(advice));
    blocks.push(crate::shaders::lines(&advice.shaders));
    blocks.push(paragraphs(0, &Vec::from_iter(advice.warnings.iter().map(|text| format!("warning: {text}")))));
    Vec::from_iter(blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n")).join("\n")
}
