//! Sets the speedups that passes predict beside those of programs that really make the change.

use crate::report::{Align, Grid};
use crate::results::{Mode, Results, Variant};
use crate::{stats, text};

/// The first trace is the program as written. Each later one is a twin, and is predicted by one of the first trace's
/// variants: these end its list, in the same order.
pub fn grids(results: &Results) -> Vec<Grid> {
    let Some((scene, twins)) = results.traces.split_first() else { return Vec::new() };
    let predictions = &scene.variants[scene.variants.len().saturating_sub(twins.len())..];
    let pairs = || {
        predictions
            .iter()
            .zip(twins)
            .filter_map(|(pass, twin)| Some((text::file_name(twin), pass, twin.variants.first()?)))
    };
    let grid = |columns: [String; 4], rows: Vec<Vec<String>>| Grid {
        columns: columns.map(|name| (name, Align::Left)).into(),
        rows,
    };

    let timings = |mode: Mode| {
        let row = |(name, pass, twin): (&str, &Variant, &Variant)| {
            let (pass, twin) = (pass.timing(mode)?, twin.timing(mode)?);
            let ratio = stats::speedup(&twin.rounds, &pass.rounds)?;
            Some(
                [name.to_owned()]
                    .into_iter()
                    .chain([pass.speedup?, twin.against_first?, ratio].map(text::speedup))
                    .collect(),
            )
        };
        let ms = text::ms(scene.variants.first()?.timing(mode)?.frame_ms?.median);
        let title = format!("{}, {}, {ms} ms", text::file_name(scene), mode.name());
        Some(grid(
            [title, "predicted".into(), "twin".into(), "predicted / twin".into()],
            pairs().filter_map(row).collect(),
        ))
    };
    let work = |(name, pass, twin): (&str, &Variant, &Variant)| {
        let both = |figure: fn(&Variant) -> Option<String>| {
            [pass, twin].map(|each| figure(each).unwrap_or("-".into())).join(" / ")
        };
        vec![
            name.to_owned(),
            both(|each| stats::mean(&each.calls).map(text::count)),
            both(|each| stats::mean(&each.draws).map(text::count)),
            both(|each| each.overdraw.as_ref().map(|overdraw| format!("{:.2}", overdraw.mean))),
        ]
    };
    let work =
        grid(["per frame, pass / twin", "calls", "draws", "overdraw"].map(String::from), pairs().map(work).collect());
    Mode::ALL.into_iter().filter_map(timings).chain([work]).collect()
}
