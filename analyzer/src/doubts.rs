//! What about a machine or a run makes its figures mean less than they seem to.

use crate::results::{Mode, Results, Trace};
use crate::smoothness::Load;
use crate::stats::{self, MIN_ROUNDS, Verdict};
use crate::text;

const SOFTWARE_RENDERERS: [&str; 4] = ["llvmpipe", "softpipe", "swiftshader", "software rasterizer"];
const REFRESH_RATES: [f64; 12] = [30.0, 50.0, 60.0, 72.0, 75.0, 90.0, 100.0, 120.0, 144.0, 165.0, 240.0, 360.0];
/// The share by which rounds may scatter or drift before it is worth a warning.
const UNSTEADY: f64 = 0.15;

/// The warnings that hold for all traces of the results.
pub fn about(results: &Results) -> Vec<String> {
    let renderer = results.driver.renderer.to_lowercase();
    let software = SOFTWARE_RENDERERS.iter().find(|name| renderer.contains(**name)).map(|name| {
        format!(
            "{name} draws on the CPU, where pixels and vertices cost far more than on a GPU; --gpu measures \
             what saving calls would give on a GPU's driver"
        )
    });
    let incomplete = "the benchmark did not finish: these are the rounds that it had saved";
    let proof = results
        .proven_on
        .as_ref()
        .map_or("no picture was compared".to_owned(), |device| format!("the pictures were compared on {device}"));
    let blind = &*format!(
        "this device draws nothing: the times are those of the driver's work on the CPU, the GPU's time is unknown, and {proof}"
    );
    let plain = [(!results.complete, incomplete), (!results.device_draws, blind)];
    let plain = plain.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned());
    plain.chain(software.filter(|_| results.device_draws)).collect()
}

/// The trace's own warnings, then the reasons to doubt its figures.
pub fn of_trace(trace: &Trace) -> Vec<String> {
    let mut warnings = trace.warnings.clone();
    if trace.compared.is_nothing() {
        warnings.push(format!("the baseline was {}", trace.compared));
    }
    let unexplained = trace.in_recording.as_ref().filter(|time| !time.is_accounted_for);
    warnings.extend(unexplained.map(|time| format!("the baseline takes {time}")));
    warnings.extend(Mode::ALL.into_iter().find_map(|mode| unsteady(trace, mode)));
    for mode in Mode::ALL {
        if crate::report::rounds(trace, mode).is_some_and(|rounds| rounds < MIN_ROUNDS) {
            warnings.push(format!("{}: no change can be shown in under {MIN_ROUNDS} rounds; run longer", mode.name()));
        }
        let control = trace.variants.iter().find(|variant| variant.transforms == "none");
        let control = control.and_then(|control| control.timing(mode)?.speedup);
        if let Some(speedup) = control.filter(|&speedup| Verdict::of(speedup) != Verdict::NoChange) {
            warnings.push(format!(
                "{}: the unchanged copy (none) measured {}, so a change of that size may be noise; run again on \
                 an idle machine",
                mode.name(),
                text::speedup(speedup),
            ));
        }
    }
    warnings
}

/// Those of each trace, and then those that hold for all.
pub fn all(results: &Results) -> Vec<String> {
    results.traces.iter().flat_map(of_trace).chain(about(results)).collect()
}

/// A warning if the baseline's rounds drift or scatter.
pub fn unsteady(trace: &Trace, mode: Mode) -> Option<String> {
    let rounds = &trace.variants.first()?.timing(mode)?.rounds;
    let mut ms = Vec::from_iter(rounds.iter().filter_map(|round| stats::round_ms(round)));
    if ms.len() < MIN_ROUNDS {
        return None;
    }
    let (early, late) = (&ms[..ms.len() / 3], &ms[ms.len() - ms.len() / 3..]);
    let slowing = stats::median(late)? / stats::median(early)? - 1.0;
    let is_apart = late.iter().all(|late| early.iter().all(|early| late > early));
    ms.sort_unstable_by(f64::total_cmp);
    let scatter = (ms[ms.len() * 3 / 4] - ms[ms.len() / 4]) / stats::median(&ms)?;
    if slowing > UNSTEADY && is_apart {
        return Some(format!(
            "{}: the machine became {:.0}% slower during the run, as one that throttles does; speedups compare \
             neighbouring rounds and hold, but the milliseconds do not",
            mode.name(),
            100.0 * slowing
        ));
    }
    (scatter > UNSTEADY).then(|| {
        format!(
            "{}: the machine is noisy, and the middle half of the baseline's rounds spreads over {:.0}%; intervals are \
             wide and small gains go unseen, so close other programs or run longer",
            mode.name(),
            100.0 * scatter
        )
    })
}

/// The display's rate that most of these frames keep to, if there is one.
pub fn locked_rate(ms: &[f64]) -> Option<f64> {
    const FEWEST: usize = 20;
    let keeps_to =
        |rate: &f64| 3 * ms.iter().filter(|&&ms| (ms * rate / 1e3 - 1.0).abs() < 0.02).count() > 2 * ms.len();
    REFRESH_RATES.into_iter().find(keeps_to).filter(|_| ms.len() >= FEWEST)
}

/// A warning if a replay's swaps wait for the display.
pub fn waits_for_display(ms: &[f64], load: &Load) -> Option<String> {
    let rate = locked_rate(ms).filter(|rate| load.pacing.is_none() && load.swap_ms * rate > 100.0)?;
    Some(format!(
        "vsync holds the frames to {rate} a second, so their times are the display's; measure with --headless"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Timing, Variant};

    fn doubt(ms: [f32; 9]) -> Option<String> {
        let whole = Some(Timing { rounds: ms.map(|ms| vec![ms]).into(), ..Timing::default() });
        unsteady(&Trace { variants: vec![Variant { whole, ..Variant::default() }], ..Trace::default() }, Mode::Whole)
    }

    #[test]
    fn drift_and_scatter_are_told_apart_and_one_stall_is_neither() {
        assert_eq!(doubt([10.0, 10.2, 9.9, 10.1, 30.0, 10.0, 10.3, 9.8, 10.1]), None);
        assert!(doubt([10.0, 10.0, 10.0, 11.0, 12.0, 12.0, 13.0, 13.0, 13.0]).unwrap().contains("30% slower"));
        assert!(doubt([10.0, 14.0, 9.0, 13.0, 10.0, 15.0, 9.0, 13.0, 10.0]).unwrap().contains("noisy"));
    }

    #[test]
    fn only_a_steady_display_rate_spent_in_the_swap_is_vsync() {
        let (steady, waiting) = ([16.68; 30], Load { swap_ms: 12.0, ..Load::default() });
        assert!(waits_for_display(&steady, &waiting).unwrap().contains("60 a second"));
        assert_eq!(waits_for_display(&steady, &Load::default()), None);
        assert_eq!(waits_for_display(&[18.0; 30], &waiting), None);
    }
}
