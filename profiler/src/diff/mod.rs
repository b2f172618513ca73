//! Says why one recording is slower than another, and why it looks different.

mod causes;
mod frames;
mod matching;
mod pictures;
mod timing;

use crate::bench::{page_faults, require_same_settings};
use crate::benchmark::Benchmark;
use crate::excerpt::Shortcut;
use crate::options::{ReplayOptions, require_drawing};
use analyzer::diff::{Build, Cause, Diff, FORMAT, Kind};
use analyzer::stats;
use anyhow::{Context, Result};
use causes::Comparison;
use matching::Matching;
use optimizer::workload::{Workload, workload};
use reel::{FrameRange, Reel, Selection};
use replayer::watchdog;

const OUT_OF_STEP: &str = "these frames differ in their draws by no more than each recording does from one moment to the \
    next, so only what no scene would explain counts as a cause; line them up with --frames and --b-frames";

/// One of the two recordings.
struct Side<'a> {
    benchmark: Benchmark<'a>,
    workload: Workload,
    /// As the recording numbers them. The benchmark may have an excerpt.
    range: FrameRange,
}

impl<'a> Side<'a> {
    /// For work in which a fault is to be reported with the recording's own frame.
    fn bench(&mut self) -> &mut Benchmark<'a> {
        watchdog::count_frames_from(self.range.first - self.benchmark.player.range.first);
        &mut self.benchmark
    }

    fn build(&self) -> Result<Build> {
        let (trace, range) = (&self.benchmark.trace, self.range);
        let frame_ms = stats::frame_ms(self.rounds(0)).context("the frames take no time")?;
        Ok(Build { file: trace.file.clone(), program: trace.program.clone(), frames: range.to_string(), frame_ms })
    }
}

/// `given` are the frames of A and of B, where the user chose them.
pub fn diff(reels: [&Reel; 2], given: [Option<Selection>; 2], options: &ReplayOptions) -> Result<Diff> {
    let ranges = frames::choose(reels, given)?;
    require_same_settings(reels[0], reels[1])?;
    let platform = options.headless(reels[0])?;
    require_drawing(&platform, "compare two recordings")?;
    let renderer = options.driver(reels[0], &platform).and(options.driver(reels[1], &platform))?.renderer;
    (options.console.say)(&format!("comparing frames {} of A with frames {} of B", ranges[0], ranges[1]));
    // Whether `malloc` trims a program's heap in every frame differs from run to run.
    let had_faults = [page_faults(reels[0], ranges[0])? > 0, page_faults(reels[1], ranges[1])? > 0];
    replayer::overrule_page_faults(0);
    let failure = |side: usize| format!("cannot measure {}", reels[side].path.display());
    let [a, b] = [0, 1].map(|side| {
        Shortcut::to(options.player(reels[side], ranges[side], &platform), true).with_context(|| failure(side))
    });
    let shortcuts = [a?, b?];
    let side = |side: usize| {
        watchdog::count_frames_from(shortcuts[side].offset);
        let (benchmark, range) = (Benchmark::new(shortcuts[side].player(options, &platform), ""), ranges[side]);
        let own =
            benchmark.and_then(|benchmark| Ok(Side { benchmark, workload: workload(reels[side], range)?, range }));
        own.with_context(|| failure(side))
    };
    let mut sides = [side(0)?, side(1)?];
    let matching = Matching::of(sides.each_ref().map(|side| &side.workload));
    let pictures = pictures::compare(&mut sides, &matching)?;
    let pictures_differ = pictures.as_ref().map(|pictures| pictures.differing > 0);

    let waits = sides.each_ref().map(|side| timing::waits(side.benchmark.entries[0].prepared.frames()));
    let waits = causes::changed_waits(waits);
    let times = timing::measure(&mut sides, !waits.is_empty())?;
    let (a, b) = (sides[0].build()?, sides[1].build()?);
    let speedup = stats::speedup(sides[0].rounds(0), sides[1].rounds(0)).context("the frames take no time")?;
    let comparison = Comparison {
        workloads: sides.each_ref().map(|side| &side.workload),
        matching: &matching,
        times: &times,
        frame_ms: a.frame_ms.median.max(b.frame_ms.median),
        is_out_of_step: pictures_differ != Some(false) && frames::are_two_moments(reels, ranges),
    };
    let mut all = comparison.causes();
    all.extend((!waits.is_empty()).then(|| comparison.waits(&waits)));
    all.sort_by(|x, y| y.0.ms.abs().total_cmp(&x.0.ms.abs()));
    let those = |are_causes: bool| all.iter().filter(|(_, is)| *is == are_causes).map(|(it, _)| it.clone()).collect();

    let mut warnings = Vec::from_iter(comparison.is_out_of_step.then(|| OUT_OF_STEP.to_owned()));
    for (name, Side { benchmark: Benchmark { trace, .. }, .. }) in ["A", "B"].into_iter().zip(&sides) {
        warnings.extend(analyzer::doubts::of_trace(trace).iter().map(|text| format!("{name}: {text}")));
    }
    if had_faults[0] != had_faults[1] {
        warnings.push(format!(
            "only {} had many page faults a frame while it was recorded, which slows a game but can differ between two runs \
             of one build; they are not in these times",
            if had_faults[0] { "A" } else { "B" }
        ));
    }
    let changes_look =
        |(cause, is_cause): &(Cause, bool)| *is_cause && matches!(cause.kind, Kind::Shader | Kind::State);
    warnings.extend(pictures.as_ref().filter(|_| !all.iter().any(changes_look)).and_then(|pictures| pictures.doubt()));
    Ok(Diff {
        format: FORMAT,
        renderer,
        speedup: speedup.median,
        speedup_interval: speedup,
        rounds: sides[0].rounds(0).len() as u64,
        pictures_differ,
        causes: those(true),
        other_differences: those(false),
        passes: comparison.passes(),
        a,
        b,
        pictures,
        warnings,
    })
}
