//! Decides which timings are compared with which.

use crate::results::{Mode, Results, Timing, Trace, Variant};
use crate::smoothness::Smoothness;
use crate::stats;

impl Results {
    /// Recomputes every derived figure from the raw rounds, however few or unequal they are.
    pub fn summarise(&mut self) {
        for mode in Mode::ALL.into_iter().chain([Mode::Stub]) {
            for trace in 0..self.traces.len() {
                let dedup = self.traces[trace].variants.iter().position(|variant| variant.transforms == "dedup");
                for variant in 0..self.traces[trace].variants.len() {
                    let figures = figures(&self.traces, trace, variant, dedup, mode);
                    if let Some(timing) = self.traces[trace].variants[variant].timing_mut(mode) {
                        let Timing { rounds, load, parallel, .. } = std::mem::take(timing);
                        *timing = Timing { rounds, load, parallel, ..figures };
                    }
                }
            }
        }
    }
}

/// The derived fields of one variant's timing.
fn figures(traces: &[Trace], trace_no: usize, variant_no: usize, dedup: Option<usize>, mode: Mode) -> Timing {
    let (first, trace) = (&traces[0], &traces[trace_no]);
    let variant = &trace.variants[variant_no];
    let Some(timing) = variant.timing(mode) else { return Timing::default() };
    let against = |other: Option<&Variant>| stats::speedup(&other?.timing(mode)?.rounds, &timing.rounds);

    let is_baseline = variant_no == 0;
    let extends_dedup = variant.transforms.starts_with("dedup,");
    let matches_first = trace_no > 0 && (trace.first_frame, trace.last_frame) == (first.first_frame, first.last_frame);
    Timing {
        smoothness: Smoothness::of(timing.rounds.iter().flatten().map(|&ms| ms.into())),
        frame_ms: stats::frame_ms(&timing.rounds),
        speedup: against(trace.variants.first().filter(|_| !is_baseline)),
        beyond_dedup: against(dedup.filter(|_| extends_dedup).map(|dedup| &trace.variants[dedup])),
        against_reference: against(
            trace.variants.iter().find(|other| Some(&other.transforms) == variant.reference.as_ref()),
        ),
        against_first: against(first.variants.first().filter(|_| is_baseline && matches_first)),
        ..Timing::default()
    }
}
