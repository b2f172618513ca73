//! Sets the speedups that passes predict beside those of programs that really make the change.

use crate::report::{Align, Grid};
use crate::results::{Mode, Results, Variant};
use crate::{stats, text};

/// By how much a prediction may be off its twin.
pub const TOLERANCE: f64 = 0.1;

/// The first trace is the program as written, with a variant for each later trace. Each of those is a twin, and its
/// file has that variant's name. Yields the name, the variant and the twin.
fn pairs(results: &Results) -> impl Iterator<Item = (&str, Option<&Variant>, Option<&Variant>)> {
    results.traces.iter().skip(1).map(|twin| {
        let name = twin.file_name();
        (name, results.traces[0].variants.iter().find(|variant| variant.name == name), twin.variants.first())
    })
}

/// Why a prediction fails, if it does: all of the interval of predicted / twin is beyond the tolerance, or there are too
/// few rounds for an interval. Each round has figures of which less is better, such as frame times.
pub fn miss(predicted: &[Vec<f32>], twin: &[Vec<f32>]) -> Option<String> {
    let has_rounds = predicted.len().min(twin.len()) >= stats::MIN_ROUNDS;
    match stats::speedup(twin, predicted).filter(|_| has_rounds) {
        None => Some("it was not measured".to_owned()),
        Some(ratio) if ratio.low > 1.0 + TOLERANCE || ratio.high < 1.0 - TOLERANCE => {
            Some(format!("the predicted gain is {} the twin's", text::speedup(ratio)))
        }
        Some(_) => None,
    }
}

/// Each prediction that fails, by name and with the cause.
pub fn misses(results: &Results) -> Vec<String> {
    let mut misses = Vec::new();
    for (name, pass, twin) in pairs(results) {
        for mode in Mode::ALL {
            let [pass, twin] =
                [pass, twin].map(|variant| variant.and_then(|each| each.timing(mode)).map_or(&[][..], |it| &it.rounds));
            misses.extend(miss(pass, twin).map(|cause| format!("{name}, {}: {cause}", mode.name())));
        }
    }
    misses
}

pub(crate) fn grids(results: &Results) -> Vec<Grid> {
    let Some(scene) = results.traces.first() else { return Vec::new() };
    let pairs = || pairs(results).filter_map(|(name, pass, twin)| Some((name, pass?, twin?)));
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
        let title = format!("{}, {}, {ms} ms", scene.file_name(), mode.name());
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Timing, Trace};

    /// Rounds of one frame, which takes from `ms` to `ms` × (1 + `spread`).
    fn rounds(ms: f32, spread: f32) -> Vec<Vec<f32>> {
        (0..8).map(|round| vec![ms * (1.0 + spread * round as f32 / 7.0)]).collect()
    }

    #[test]
    fn a_prediction_fails_only_where_it_is_measurably_beyond_the_tolerance() {
        let twin = rounds(10.0, 0.0);
        for (ms, spread) in [(10.0, 0.0), (9.2, 0.01), (10.9, 0.01), (8.0, 0.2), (10.5, 0.5)] {
            assert_eq!(miss(&rounds(ms, spread), &twin), None, "{ms} ms");
        }
        assert!(miss(&rounds(8.0, 0.0), &twin).unwrap().contains("1.25×"));
        assert!(miss(&rounds(12.5, 0.0), &twin).unwrap().contains("0.80×"));
        assert!(miss(&twin[..stats::MIN_ROUNDS - 1], &twin).unwrap().contains("not measured"));
    }

    #[test]
    fn each_miss_is_named_and_a_missing_variant_is_one() {
        let variant = |name: &str, [whole, no_raster]: [f32; 2]| {
            let timing = |ms| Some(Timing { rounds: rounds(ms, 0.0), ..Timing::default() });
            Variant { name: name.to_owned(), whole: timing(whole), no_raster: timing(no_raster), ..Variant::default() }
        };
        let trace = |file: &str, variants| Trace { file: format!("folder/{file}"), variants, ..Trace::default() };
        let scene = vec![variant("", [20.0, 8.0]), variant("cull", [10.0, 4.0]), variant("opaque", [10.0, 2.0])];
        let mut results = Results::new(Default::default());
        results.traces.push(trace("scene", scene));
        results.traces.extend(["cull", "opaque", "instance"].map(|twin| trace(twin, vec![variant("", [10.0, 4.0])])));
        let [whole, no_raster] = Mode::ALL.map(Mode::name);
        assert_eq!(
            misses(&results),
            [
                format!("opaque, {no_raster}: the predicted gain is 2.00× (2.00–2.00) the twin's"),
                format!("instance, {whole}: it was not measured"),
                format!("instance, {no_raster}: it was not measured"),
            ]
        );
    }
}
