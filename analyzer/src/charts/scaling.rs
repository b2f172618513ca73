//! Speedup and efficiency over the number of workers.

use super::Subject;
use super::figure::{Figure, NOTE};
use super::series::{self, Series};
use crate::parallel::Amdahl;
use crate::results::Mode;
use crate::text;

/// One schedule: its name, and its workers, speedups and whether they are projected.
type Sweep<'a> = (&'a str, Vec<(f64, f64, bool)>);

fn panel(figure: &mut Figure, sweeps: &[Sweep], most: f64, is_speedup: bool) -> Vec<Series> {
    let value = |workers: f64, speedup: f64| if is_speedup { speedup } else { 100.0 * speedup / workers };
    let points = sweeps.iter().flat_map(|(_, points)| points);
    let max = points.map(|&(workers, speedup, _)| value(workers, speedup)).fold(value(most, most), f64::max);
    figure.paragraph(if is_speedup { "speedup (× plain replay)" } else { "efficiency (speedup per worker, %)" }, NOTE);
    let (x, y) = series::axes(figure, ((1.0, most), "workers"), (max, 0.5), if is_speedup { 300.0 } else { 140.0 });
    let place = |workers: f64, speedup: f64| (x.at(workers), y.at(value(workers, speedup)));
    let mut all = vec![Series { look: 0, label: "ideal".to_owned(), covers: 1 }];
    all[0].stroke(figure, &[place(1.0, 1.0), place(most, most)]);
    for ((name, points), look) in sweeps.iter().zip(1..) {
        let fit = Amdahl::fit(&Vec::from_iter(points.iter().map(|&(workers, speedup, _)| (workers, speedup))));
        let serial = fit.map_or(String::new(), |fit| format!(": {} serial", text::percent(fit.serial_share())));
        let one = Series { look, label: format!("{name}{serial}"), covers: 0 };
        let steps = (0..=60).map(|step| 1.0 + (most - 1.0) * f64::from(step) / 60.0);
        if let Some(fit) = fit {
            one.stroke(figure, &Vec::from_iter(steps.map(|workers| place(workers, fit.speedup(workers).min(max)))));
        }
        points.iter().for_each(|&(workers, speedup, projected)| one.marker(figure, place(workers, speedup), projected));
        all.push(one);
    }
    all
}

/// `None` without parallel variants.
pub fn figure(subject: &Subject, mode: Mode) -> Option<Figure> {
    let variants = subject.trace.parallel_variants(mode);
    let most = variants.iter().map(|(_, parallel)| f64::from(parallel.workers)).reduce(f64::max)?.max(2.0);
    let sweeps = Vec::from_iter(variants.chunk_by(|a, b| a.1.sweep == b.1.sweep).map(|sweep| {
        let points = sweep.iter().filter_map(|(variant, parallel)| {
            Some((f64::from(parallel.workers.max(1)), variant.timing(mode)?.speedup?.median, parallel.projected))
        });
        (text::short_list(&sweep[0].1.sweep), points.collect())
    }));
    let mut figure = subject.figure(&format!("Scaling, {}", mode.name()));
    let series = panel(&mut figure, &sweeps, most, true);
    panel(&mut figure, &sweeps, most, false);
    series::legend(&mut figure, &series);
    figure
        .paragraph("Lines are Amdahl's law, fitted. Hollow points are projected from each worker's time alone.", NOTE);
    Some(figure)
}
