//! Lays results out as one self-contained web page.

use crate::charts::Chart;
use crate::html::{self, element, escape, table, warning};
use crate::results::{Mode, Results, Trace};
use crate::stats::{MIN_ROUNDS, Verdict};
use crate::{doubts, report, text};

/// The page's HTML, with the charts' SVG inside it.
pub fn page(all: &[Results], charts: &[Chart]) -> String {
    let files: Vec<_> = all.iter().flat_map(|results| &results.traces).map(Trace::file_name).collect();
    let mut html = String::from_iter(all.iter().map(verdicts));
    if !charts.is_empty() {
        html += &element("h2", "Charts");
    }
    for chart in charts {
        html += &html::chart(&chart.title, &chart.svg);
    }
    for results in all {
        html.extend(results.traces.iter().map(|trace| figures(trace, &results.traces[0])));
        html += &html::setting(results);
    }
    html += &method();
    html += &element(
        "p",
        "Beyond dedup compares a list with dedup alone, so that dedup's gain is not credited to the others.",
    );
    html::document(&format!("glreel: {}", files.join(", ")), &html)
}

/// Warnings stand here too, because they qualify the verdict.
fn verdicts(results: &Results) -> String {
    let mut html = "<section class=\"verdict\">\n".to_owned();
    for trace in &results.traces {
        for mode in Mode::ALL.into_iter().filter(|&mode| report::rounds(trace, mode).is_some()) {
            let subject = escape(&format!("{}, {}:", trace.file_name(), mode.name()));
            html += &format!("<p><b>{subject}</b> {}</p>\n", escape(&verdict(trace, mode)));
            if let Some(speedup) = trace.variants.first().and_then(|baseline| baseline.timing(mode)?.against_first) {
                let first = results.traces[0].file_name();
                html +=
                    &element("p", &format!("Against {first}: {}, {}.", text::speedup(speedup), Verdict::of(speedup)));
            }
        }
        html.extend(crate::doubts::of_trace(trace).iter().map(|text| warning(text)));
    }
    html.extend(doubts::about(results).iter().map(|text| warning(text)));
    html + "</section>\n"
}

fn verdict(trace: &Trace, mode: Mode) -> String {
    // The control can come out ahead by chance, and is never advice.
    let candidates = trace.variants.iter().filter(|variant| variant.transforms != "none");
    let measured: Vec<_> = candidates.filter_map(|variant| Some((variant, variant.timing(mode)?.speedup?))).collect();
    let with = |verdict| measured.iter().filter(move |(_, speedup)| Verdict::of(*speedup) == verdict);

    if let Some((best, speedup)) = with(Verdict::Faster).max_by(|a, b| a.1.median.total_cmp(&b.1.median)) {
        let caveat = report::caveat(best).map_or(String::new(), |caveat| format!(", {caveat}"));
        let mut verdict = format!("{} is faster, at {}{caveat}.", report::full_name(best), text::speedup(*speedup));
        if let Some(beyond) = best.timing(mode).and_then(|timing| timing.beyond_dedup) {
            verdict += &format!(" Beyond dedup alone: {}, {}.", text::speedup(beyond), Verdict::of(beyond));
        }
        let picture = best.picture.as_ref().map_or("not checked".to_owned(), report::picture);
        let likeness = best.likeness.as_ref().map_or(String::new(), |likeness| format!("; {likeness}"));
        return format!("{verdict} Picture: {picture}{likeness}.");
    }
    match with(Verdict::Slower).count() {
        _ if measured.is_empty() => "no transform was timed against the baseline.".to_owned(),
        0 => format!("{}.", Verdict::NoChange),
        slower => format!("no variant is measurably faster; slower: {slower} of {}.", measured.len()),
    }
}

fn figures(trace: &Trace, first: &Trace) -> String {
    let mut html = element("h2", &report::heading(trace));
    html.extend(report::baseline(trace).iter().map(|sentence| element("p", sentence)));
    html.extend(report::grids(trace, first).iter().map(table));
    for variant in &trace.variants {
        let items: String = report::details(trace, variant).iter().map(|line| element("li", line)).collect();
        if !items.is_empty() {
            let summary = element("summary", &format!("What {} did and what it costs", report::full_name(variant)));
            html += &format!("<details>{summary}<ul>\n{items}</ul></details>\n");
        }
    }
    html
}

pub(crate) fn method() -> String {
    let paragraphs = [
        format!(
            "Each round replays every variant once, in shuffled order, and takes its mean frame time. A speedup is the \
             median over rounds of the baseline's time divided by the variant's, with a 95% bootstrap interval that is \
             never narrower than the exact order-statistic one. An interval that spans 1 is no measurable change, and \
             so is anything with fewer than {MIN_ROUNDS} rounds. Up to one comparison in twenty shows a change by \
             chance."
        ),
        "Whole frame is the time from one frame to the next, with two in flight unless the measurement was serial. No \
         raster is the same without filling pixels: calls and geometry. Neither includes the program's own work."
            .to_owned(),
        "Overdraw is the number of fragments that pass the depth, stencil and alpha tests, per pixel of the window, in \
         the middle frame. It is counted in a separate replay."
            .to_owned(),
    ];
    let paragraphs: String = paragraphs.iter().map(|text| element("p", text)).collect();
    element("h2", "Method") + &paragraphs
}
