//! Lays results out as one self-contained web page.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::charts::Chart;
use crate::report::{self, Align, Grid};
use crate::results::{Mode, Results, Trace};
use crate::stats::{MIN_ROUNDS, Verdict};
use crate::text;

/// Writes `dir/index.html`, with the charts' SVG inside it, and returns its path.
pub fn write_page(results: &Results, charts: &[Chart], dir: &Path) -> Result<PathBuf> {
    let files: Vec<_> = results.traces.iter().map(text::file_name).collect();
    let title = format!("glreel: {}", files.join(", "));
    let mut html = format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n{}<style>\n{}</style>\n{}",
        element("title", &title),
        include_str!("page.css"),
        element("h1", &title),
    );
    html += &verdicts(results);
    for trace in &results.traces {
        html += &figures(trace, &results.traces[0]);
    }
    if !charts.is_empty() {
        html += &element("h2", "Charts");
    }
    for chart in charts {
        let svg = fs::read_to_string(&chart.svg).with_context(|| format!("cannot read {}", chart.svg.display()))?;
        html += &format!("<figure aria-label=\"{}\">\n{svg}</figure>\n", escape(&chart.title));
    }
    html += &method(results);
    html += "</html>\n";

    let path = dir.join("index.html");
    fs::create_dir_all(dir)
        .and_then(|()| fs::write(&path, html))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Warnings stand here too, because they qualify the verdict.
fn verdicts(results: &Results) -> String {
    let warning = |text: &str| format!("<p class=\"warning\">Warning: {}</p>\n", escape(text));
    let mut html = "<section class=\"verdict\">\n".to_owned();
    for trace in &results.traces {
        for mode in Mode::ALL.into_iter().filter(|&mode| report::rounds(trace, mode).is_some()) {
            let subject = escape(&format!("{}, {}:", text::file_name(trace), mode.name()));
            html += &format!("<p><b>{subject}</b> {}</p>\n", escape(&verdict(trace, mode)));
            if let Some(speedup) = trace.variants.first().and_then(|baseline| baseline.timing(mode)?.against_first) {
                let first = text::file_name(&results.traces[0]);
                html +=
                    &element("p", &format!("Against {first}: {}, {}.", text::speedup(speedup), Verdict::of(speedup)));
            }
        }
        html.extend(report::warnings(trace).iter().map(|text| warning(text)));
    }
    if !results.complete {
        html += &warning(report::INCOMPLETE);
    }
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

fn table(grid: &Grid) -> String {
    let row = |tag: &str, cells: &[String]| {
        let cell = |(cell, (_, align)): (&String, &(String, Align))| {
            let class = if *align == Align::Right { " class=\"number\"" } else { "" };
            format!("<{tag}{class}>{}</{tag}>", escape(cell))
        };
        format!("<tr>{}</tr>\n", cells.iter().zip(&grid.columns).map(cell).collect::<String>())
    };
    let header: Vec<_> = grid.columns.iter().map(|(name, _)| name.clone()).collect();
    let body: String = grid.rows.iter().map(|cells| row("td", cells)).collect();
    format!("<table>\n{}{body}</table>\n", row("th", &header))
}

fn method(results: &Results) -> String {
    let setting = report::setting(results).into_iter().chain([("glreel", results.glreel.clone())]);
    let setting: String = setting.map(|(name, value)| element("dt", name) + &element("dd", &value)).collect();
    let paragraphs = [
        format!(
            "Each round replays every variant once, in shuffled order, and takes its mean frame time. A speedup is the \
             median over rounds of the baseline's time divided by the variant's, with a 95% bootstrap interval that is \
             never narrower than the exact order-statistic one. An interval that spans 1 is no measurable change, and \
             so is anything with fewer than {MIN_ROUNDS} rounds. Up to one comparison in twenty shows a change by \
             chance."
        ),
        "Whole frame is the time to replay and finish a frame. No raster is the same without filling pixels: calls and \
         geometry, the side that batching changes. Neither includes the program's own work."
            .to_owned(),
        "Beyond dedup compares a list of passes with dedup alone, so that dedup's gain is not credited to the others."
            .to_owned(),
        "Overdraw is the number of fragments that pass the depth, stencil and alpha tests, per pixel of the window, in \
         the middle frame. It is counted in a separate replay."
            .to_owned(),
    ];
    let paragraphs: String = paragraphs.iter().map(|text| element("p", text)).collect();
    format!("{}<dl>\n{setting}</dl>\n{paragraphs}", element("h2", "Machine and method"))
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escape(text))
}

fn escape(text: &str) -> String {
    text::printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
