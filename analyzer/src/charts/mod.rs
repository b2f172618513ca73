//! Draws results as SVG and PNG. Each chart is laid out once, as a [`Figure`], and painted twice.

mod advice;
mod axis;
mod distribution;
mod figure;
mod lines;
mod maps;
mod paint;
mod quality;
mod scaling;
mod series;
mod speedup;
mod stacks;
mod workers;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::advice::model::Advice;
use crate::results::{Mode, Results, Trace};
use figure::Figure;
use lines::Quantity;

/// More rows than this make a picture that nobody can read.
const MAX_VARIANTS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chart {
    /// For its files, without an extension.
    pub name: String,
    pub title: String,
    pub svg: String,
    pub png: Vec<u8>,
}

/// Draws each chart that there is data for. With several traces, `speedup` and `comparison` show them all, and the names of
/// the others end in `-1`, `-2`, … by trace.
pub fn plot(results: &[Results]) -> Result<Vec<Chart>> {
    let chart = |(name, figure): (String, Figure)| {
        Ok(Chart { name, svg: paint::svg(&figure)?, png: paint::png(&figure)?, title: figure.title })
    };
    figures(results)?.into_iter().map(chart).collect()
}

/// The charts of a report, as HTML by name.
pub(crate) fn for_advice(advice: &Advice) -> Result<BTreeMap<String, String>> {
    let own = [("split", advice::split(advice)), ("recording", advice::recording(advice))];
    let mut figures = figures(std::slice::from_ref(&advice.overall))?;
    figures.retain(|(name, _)| ["speedup", "overdraw"].contains(&&**name));
    figures.extend(own.map(|(name, figure)| (name.to_owned(), figure)));
    let inline =
        |(name, figure): (String, Figure)| Ok((name, crate::html::chart(&figure.title, &paint::svg(&figure)?)));
    figures.into_iter().map(inline).collect()
}

/// A trace, with the results that it came from and a name that no other trace in the charts has.
struct Subject<'a> {
    name: String,
    results: &'a Results,
    trace: &'a Trace,
}

impl Subject<'_> {
    fn driver(&self) -> String {
        format!("{}, {}", self.results.driver.renderer, self.results.driver.version)
    }

    fn figure(&self, title: &str) -> Figure {
        Figure::new(&format!("{title}: {}", self.name), &format!("{} · {}", self.driver(), self.frames()))
    }

    fn frames(&self) -> String {
        let Trace { first_frame, last_frame, width, height, .. } = self.trace;
        let unfinished = if self.results.complete { "" } else { ", unfinished benchmark" };
        format!("frames {first_frame}-{last_frame} at {width}×{height}{unfinished}")
    }
}

fn figures(results: &[Results]) -> Result<Vec<(String, Figure)>> {
    let mut subjects: Vec<_> = results
        .iter()
        .flat_map(|results| {
            results.traces.iter().map(move |trace| Subject { name: trace.file_name().to_owned(), results, trace })
        })
        .collect();
    let variants: usize = subjects.iter().map(|subject| subject.trace.variants.len()).sum();
    ensure!(
        variants <= MAX_VARIANTS,
        "{variants} variants are too many for one chart: plot up to {MAX_VARIANTS} at once"
    );
    let several = subjects.len() > 1;
    if several {
        subjects.iter_mut().zip(1..).for_each(|(subject, no)| subject.name = format!("{no}. {}", subject.name));
    }

    let mut figures = Vec::from_iter(speedup::figure(&subjects).map(|figure| ("speedup".to_owned(), figure)));
    figures.extend(stacks::comparison(&subjects).map(|figure| ("comparison".to_owned(), figure)));
    for (subject, no) in subjects.iter().zip(1..) {
        for (name, figure) in [
            ("frame-time", lines::figure(subject, Quantity::Time(Mode::Whole))),
            ("frame-time-no-raster", lines::figure(subject, Quantity::Time(Mode::NoRaster))),
            ("distribution", distribution::figure(subject)),
            ("load", stacks::load(subject)),
            ("quality", quality::speedup_against_quality(subject)),
            ("resolution", quality::resolution(subject)),
            ("scaling", scaling::figure(subject, Mode::Whole)),
            ("scaling-no-raster", scaling::figure(subject, Mode::NoRaster)),
            ("breakdown", stacks::breakdown(subject, Mode::Whole)),
            ("breakdown-no-raster", stacks::breakdown(subject, Mode::NoRaster)),
            ("workers", workers::figure(subject, Mode::Whole)),
            ("workers-no-raster", workers::figure(subject, Mode::NoRaster)),
            ("calls", lines::figure(subject, Quantity::Calls)),
            ("draws", lines::figure(subject, Quantity::Draws)),
            ("overdraw", maps::figure(subject, &subjects, maps::Quantity::Overdraw)),
            ("difference", maps::figure(subject, &subjects, maps::Quantity::Difference)),
        ] {
            let name = if several { format!("{name}-{no}") } else { name.to_owned() };
            figures.extend(figure.map(|figure| (name, figure)));
        }
    }
    ensure!(!figures.is_empty(), "the results hold no measurements to plot");
    Ok(figures)
}

#[cfg(test)]
mod tests {
    use super::figure::{Anchor, Shape, WIDTH};
    use super::*;
    use crate::map::Map;
    use crate::parallel::{Parallel, Tile};
    use crate::results::{Likeness, Overdraw, Variant};
    use crate::smoothness::Load;

    fn crowded() -> Results {
        let mut results = Results::load("tests/format-1.json".as_ref()).unwrap();
        results.driver.renderer = "Wide Renderer ".repeat(20);
        let trace = &mut results.traces[0];
        (trace.first_frame, trace.last_frame) = (4_000_000_000, 4_000_000_002);
        trace.file = "W".repeat(300);
        let mut model = Variant {
            overdraw: Some(Overdraw::new(4_000_000_001, 2, 1, &[1, 255])),
            likeness: Some(Likeness { difference: Some(Map::peaks(1, 3, |_| 37)), ..Likeness::default() }),
            ..trace.variants[2].clone()
        };
        let tiles = vec![Tile { borders: [0.0, 0.0, 1.0, 1.0], ms: 1e9 }];
        let sweep = "sort-last:assign=round-robin:workers=processes,".repeat(9);
        let parallel =
            Parallel { sweep, workers: 16, frame_ms: 1e9, worker_ms: vec![1.0; 16], tiles, ..Parallel::default() };
        let timing = model.whole.as_mut().unwrap();
        (timing.parallel, timing.load) = (Some(parallel), Some(Load::default()));
        let named = |n| Variant { transforms: format!("dedup{}", ",sort-last:threads=2".repeat(n)), ..model.clone() };
        trace.variants.extend((1..12).map(named));
        trace.variants[3].calls = vec![u32::MAX; 3];
        trace.variants[3].whole.as_mut().unwrap().rounds = vec![vec![1e-6; 3]; 6];
        results.traces.push(results.traces[0].clone());
        results.summarise();
        results
    }

    #[test]
    fn many_long_labels_neither_overlap_nor_leave_the_picture() {
        for (name, figure) in figures(&[crowded()]).unwrap() {
            let labels: Vec<_> = (figure.shapes.iter())
                .filter_map(|shape| match shape {
                    Shape::Text { at: (x, y), text, font, anchor } => {
                        let left = match anchor {
                            Anchor::Start => *x,
                            Anchor::Middle => x - font.width(text) / 2.0,
                            Anchor::End => x - font.width(text),
                        };
                        Some((text, left, left + font.width(text), y - font.size / 2.0, y + font.size / 2.0))
                    }
                    _ => None,
                })
                .collect();
            assert!(labels.len() > 14);
            for (no, &(text, left, right, top, bottom)) in labels.iter().enumerate() {
                assert!(left >= 0.0 && right <= WIDTH && top >= 0.0 && bottom <= figure.height(), "{name}: {text}");
                for other in &labels[..no] {
                    let apart = right <= other.1 || other.2 <= left || bottom <= other.3 || other.4 <= top;
                    assert!(apart, "{name}: {text} overlaps {}", other.0);
                }
            }
        }
    }
}
