//! Gathers what the report needs besides the finalists' times: pictures, the frame's parts, and the stretches as one.

use super::confirm::Finalists;
use super::ranking::Evidence;
use super::trials::{BASELINE, Question, Stretch, Trials};
use super::{costs, split};
use crate::transforms::Transforms;
use analyzer::advice::{self, Advice};
use analyzer::in_recording::InRecording;
use analyzer::picture::Picture;
use analyzer::results::{Mode, Results, Timing, Trace};
use analyzer::sequential::Answer;
use analyzer::stats;
use anyhow::Result;
use optimizer::COALESCE;
use optimizer::survey::{Survey, survey};
use reel::Reel;
use replayer::watchdog;
use std::collections::{BTreeMap, BTreeSet};
use transform::Section;

/// What counting overdraw takes, in plays of a stretch. It starts a new replay.
const OVERDRAW_PLAYS: f64 = 12.0;

fn numbered_as_recorded(stretch: &Stretch) -> Trace {
    let mut trace = stretch.benchmark.trace.clone();
    trace.renumber(stretch.offset);
    trace
}

/// The `main` stretch's trace, with the rounds, checks and warnings of all.
fn overall(trials: &Trials, main: usize) -> Trace {
    let traces = Vec::from_iter(trials.stretches.iter().map(numbered_as_recorded));
    let mut all = traces[main].clone();
    for (_, other) in traces.iter().enumerate().filter(|(place, _)| *place != main) {
        all.compared.checksums += other.compared.checksums;
        all.compared.thumbnails += other.compared.thumbnails;
        all.compared.read_backs += other.compared.read_backs;
        let warnings = Vec::from_iter(other.warnings.iter().filter(|text| !all.warnings.contains(text)).cloned());
        all.warnings.extend(warnings);
        for (variant, other) in all.variants.iter_mut().zip(&other.variants) {
            if let Some((check, other)) = variant.picture.as_mut().zip(other.picture.as_ref()) {
                check.frames += other.frames;
                check.fallen_back.extend(&other.fallen_back);
                check.fallen_back.sort_unstable();
            }
            let likenesses = variant.likeness.take().into_iter().chain(other.likeness.clone());
            variant.likeness = likenesses.min_by(|a, b| a.mean_ssim.total_cmp(&b.mean_ssim));
        }
    }
    all.compared.why_not = all.compared.why_not.take().filter(|_| all.compared.is_nothing());
    let weights = trials.stretches.iter().map(|stretch| stretch.weight);
    let times = weights.zip(&traces).filter_map(|(weight, trace)| Some((weight, trace.in_recording.as_ref()?)));
    all.in_recording = InRecording::overall(&Vec::from_iter(times));
    for (number, variant) in all.variants.iter_mut().enumerate() {
        for mode in trials.modes() {
            variant
                .timing_mut(mode)
                .iter_mut()
                .for_each(|timing| *timing = Timing { rounds: trials.rounds(number, mode), ..timing.clone() });
        }
    }
    all
}

fn survey_of(stretch: &mut Stretch) -> Result<Survey> {
    let benchmark = stretch.bench();
    let facts = benchmark.baseline.facts.get(&mut benchmark.player, &Transforms::default())?;
    survey(benchmark.player.reel, benchmark.player.range.middle(), &facts)
}

/// Of the changes that the report may show before and after.
fn pictures(stretch: &mut Stretch, finalists: &Finalists, timed: &BTreeSet<usize>) -> Result<BTreeMap<usize, Picture>> {
    let shown = finalists
        .search
        .applied
        .iter()
        .filter(|trial| matches!(trial.candidate.section, Section::Keeps | Section::Lossy));
    let shown = shown.filter(|trial| timed.contains(&trial.question.number) || trial.early_gain.is_some());
    let lists = [finalists.winner, finalists.together, finalists.at_rate].into_iter().flatten();
    let mut pictures = BTreeMap::new();
    for number in shown.map(|trial| trial.question.number).chain(lists.filter(|number| timed.contains(number))) {
        pictures.extend(stretch.picture(number)?.map(|picture| (number, picture)));
    }
    Ok(pictures)
}

fn describe(reel: &Reel, stretch: &mut Stretch, best: Option<usize>) -> Result<advice::Stretch> {
    let (picture, trace) = (stretch.picture(BASELINE)?, numbered_as_recorded(stretch));
    let rounds = |number: usize| trace.variants[number].whole.as_ref().map_or(&[][..], |timing| &timing.rounds);
    let start = trace.first_frame.checked_sub(1).map_or(0, |before| reel.index.nanoseconds[before as usize]);
    Ok(advice::Stretch {
        first_frame: trace.first_frame,
        last_frame: trace.last_frame,
        seconds: start as f64 / 1e9,
        weight: stretch.weight,
        frame_ms: stats::frame_ms(rounds(BASELINE)).map_or(0.0, |ms| ms.median),
        speedup: best.and_then(|best| stats::speedup(rounds(BASELINE), rounds(best))),
        in_recording: trace.in_recording.clone(),
        picture,
    })
}

/// The finalists' whole frames have just been timed.
pub fn complete(
    reel: &Reel,
    mut trials: Trials,
    finalists: Finalists,
    timed: &BTreeSet<usize>,
    advice: &mut Advice,
) -> Result<()> {
    let budget = trials.budget;
    let best = finalists
        .winner
        .filter(|&winner| trials.answer(&Question::against_baseline(winner), Mode::Whole) == Answer::Faster);
    for stretch in &mut trials.stretches {
        stretch.benchmark.hold_against(reel, stretch.offset, &advice.renderer);
        advice.stretches.push(describe(reel, stretch, best)?);
    }
    trials.each(|benchmark| timed.iter().try_for_each(|&number| benchmark.measure_likeness(number)))?;
    let share = |place: &usize| advice.stretches[*place].weight * advice.stretches[*place].frame_ms;
    let main = (0..advice.stretches.len()).max_by(|a, b| share(a).total_cmp(&share(b))).unwrap_or(0);
    let advice::Stretch { first_frame, last_frame, picture, .. } = &advice.stretches[main];
    (advice.frames, advice.before) = (format!("{first_frame}-{last_frame}"), picture.clone());
    let pictures = pictures(&mut trials.stretches[main], &finalists, timed)?;
    let has_findings = timed.len() > 1 || trials.can_afford(0);
    let mut surveys =
        trials.stretches.iter_mut().filter(|_| has_findings).map(survey_of).collect::<Result<Vec<_>>>()?;

    let play = trials.play / trials.stretches.len() as f64;
    let mut shares = costs::Shares::new();
    match surveys.get_mut(main).filter(|survey| costs::is_affordable(survey, play, budget)) {
        _ if !advice.device_draws => {}
        None => {
            advice.warnings.push("there was no time to time the draws one by one; give a larger --budget".to_owned())
        }
        Some(survey) => {
            match costs::inspect(reel, &mut trials.stretches[main], survey, budget) {
                Ok(inspection) => advice.inspection = Some(inspection),
                Err(cause) => advice.warnings.push(format!("the frame was not inspected: {cause:#}")),
            }
            match watchdog::trying("timing each draw", || costs::measure(&mut trials.stretches[main], survey, budget)) {
                Ok((costs, of_draws)) => (advice.costs, shares) = (Some(costs), of_draws),
                Err(cause) => advice.warnings.push(format!("the draws were not timed one by one: {cause:#}")),
            }
        }
    }
    let Trace { in_recording, compared, .. } = overall(&trials, main);
    // An import's own time is that of apitrace's replayer.
    let game = in_recording.as_ref().filter(|_| !reel.header.is_imported()).map(|time| time.own_ms);
    let shared = finalists.search.applied.iter().find(|trial| trial.candidate.name == COALESCE.name);
    advice.split_ms =
        split::measure(&mut trials, shared.map(|trial| trial.question.number), game, advice.device_draws)?;
    advice.frame_ms = trials.frame_time(BASELINE).unwrap_or_default();
    advice.bottleneck = advice.split_ms.bottleneck(&advice.frame_ms).0;
    (advice.in_recording, advice.compared) = (in_recording, compared);
    finalists.time_cpu_side(&mut trials, timed)?;

    let mut all = overall(&trials, main);
    Evidence { trials: &trials, timed, overall: &all, surveys: &surveys, main, pictures, shares }
        .sort_into(finalists, advice);

    let counts_overdraw = advice.device_draws && budget.spent() + OVERDRAW_PLAYS * play < budget.seconds();
    let mut traces = Vec::new();
    for (place, Stretch { benchmark, offset, .. }) in trials.stretches.into_iter().enumerate() {
        watchdog::count_frames_from(offset);
        let wanted = |number| number == BASELINE || Some(number) == best;
        let mut trace =
            if place == main && counts_overdraw { benchmark.count_overdraw(wanted) } else { benchmark.trace };
        trace.renumber(offset);
        traces.push(trace);
    }
    all.variants
        .iter_mut()
        .zip(&traces[main].variants)
        .for_each(|(variant, own)| variant.overdraw = own.overdraw.clone());
    let summarised = |traces: Vec<Trace>| {
        let timed_only = |trace: Trace| {
            let variants = trace.variants.into_iter().enumerate().filter(|(number, _)| timed.contains(number));
            Trace { variants: variants.map(|(_, variant)| variant).collect(), ..trace }
        };
        let mut results = Results { traces: traces.into_iter().map(timed_only).collect(), ..advice.results.clone() };
        results.summarise();
        results
    };
    (advice.overall, advice.results) = (summarised(vec![all]), summarised(traces));
    Ok(())
}
