//! Searches for the changes that would make a recorded program faster, within a budget of time.

mod budget;
mod candidates;
mod confirm;
mod costs;
mod findings;
mod imported;
mod recording;
mod search;
mod trials;

pub use budget::Budget;

use crate::benchmark::Benchmark;
use crate::options::{ReplayOptions, require_drawing};
use crate::transforms::Transforms;
use analyzer::advice::{Advice, FORMAT};
use analyzer::doubts;
use analyzer::results::{Results, Trace};
use anyhow::Result;
use confirm::{Finalists, Middle};
use recording::Choice;
use reel::{FrameRange, Reel};
use search::Search;
use trials::{BASELINE, Trials};

/// How many stretches of play are tried, in search of one that can be looped.
const CHOICES: u32 = 3;

/// Fills in all that takes a replay, and returns the runs behind it. `offset` is the excerpt's start in the recording.
fn measure(
    benchmark: Benchmark,
    offset: u64,
    budget: &Budget,
    own_ms: Option<f64>,
    advice: &mut Advice,
) -> Result<Trace> {
    let (excerpt, middle) = (benchmark.player.reel, benchmark.player.range.middle());
    let (mut trials, mut search) = (Trials::new(benchmark, budget)?, Search::default());
    let promising = search.screen(&mut trials)?;
    let [winner, together] = search.combine(&mut trials, &promising)?;
    let facts = trials.benchmark.baseline.facts.get(&mut trials.benchmark.player, &Transforms::default())?;
    let survey = optimizer::survey::survey(excerpt, middle, &facts)?;
    let middle = Middle { survey: &survey, offset, frame: offset + middle };
    let kept = Finalists { search, promising, winner, together }.confirm(&mut trials, middle, own_ms, advice)?;

    let mut trace = trials.benchmark.count_overdraw(|number| number == BASELINE || Some(number) == winner);
    let variants = trace.variants.into_iter().enumerate();
    trace.variants = variants.filter(|(number, _)| kept.contains(number)).map(|(_, variant)| variant).collect();
    trace.renumber(offset);
    Ok(trace)
}

/// `given` are the frames to measure, if the user chose them.
pub fn advise(reel: &Reel, given: Option<FrameRange>, budget: &Budget, options: &ReplayOptions) -> Result<Advice> {
    let (platform, play) = (options.headless(reel)?, reel.index.frames_of_play());
    let machine = options.driver(reel, &platform)?;
    require_drawing(&platform, "tell which changes keep the picture")?;
    let (mut open, mut tries) = (play.clone(), 1);
    loop {
        replayer::watchdog::count_frames_from(0);
        let choice =
            recording::choose(reel, &play, &open, given, budget, |range| options.player(reel, range, &platform))?;
        replayer::watchdog::count_frames_from(choice.offset);
        let player = options.player(&choice.excerpt, choice.range, &platform);
        let mut benchmark = Benchmark::new(player, "")?;
        if let Some(whole) = choice.compared.clone().filter(|_| benchmark.trace.compared.is_nothing()) {
            benchmark.trace.compared = whole;
        }
        // Frames that cannot be looped are slow to measure, and their times include the driver's first-use costs.
        let looks_on = !benchmark.player.loops_in_place() && given.is_none() && tries < CHOICES && budget.is_young();
        match choice.spares(&open).filter(|_| looks_on) {
            Some(rest) => (open, tries) = (rest, tries + 1),
            None => {
                let (frames, seconds) = (choice.as_recorded(), budget.left());
                (options.console.say)(&format!("measuring frames {frames}, for up to {seconds:.0} s more"));
                return advise_on(reel, &play, &choice, benchmark, Results::new(machine), budget);
            }
        }
    }
}

fn advise_on(
    reel: &Reel,
    play: &[u64],
    choice: &Choice,
    benchmark: Benchmark,
    results: Results,
    budget: &Budget,
) -> Result<Advice> {
    let frames = choice.as_recorded();
    let mut advice = Advice {
        format: FORMAT,
        file: analyzer::names::file(&reel.path),
        program: reel.header.program().to_owned(),
        renderer: results.driver.renderer.clone(),
        compared: benchmark.trace.compared.clone(),
        frames: frames.to_string(),
        frames_reason: choice.reason.clone(),
        stutters: recording::stutters(reel, play)?,
        recorded_ms: (0..reel.index.frames()).map(|frame| reel.index.recorded_ms(frame)).collect(),
        results: Results { complete: true, ..results },
        ..Advice::default()
    };
    let trace = measure(benchmark, choice.offset, budget, recording::own_ms(reel, play, frames), &mut advice)?;
    advice.results.traces.push(Trace { file: advice.file.clone(), ..trace });
    advice.results.summarise();

    let unchecked = "replaying the whole trace up to these frames would take too long, so they were cut from it without \
                     comparing each of their pictures; give a larger --budget";
    let overrun =
        "even the shortest measurement took longer than the budget; choose fewer --frames, or a larger --budget";
    let own = [
        (!choice.is_checked, unchecked),
        (budget.is_overrun(), overrun),
        (reel.header.is_imported(), imported::WARNING),
    ]
    .into_iter()
    .filter(|(applies, _)| *applies);
    advice.warnings.extend(own.map(|(_, text)| text.to_owned()).chain(recording::capped(reel, play)));
    advice.warnings.extend(doubts::all(&advice.results));
    advice.seconds = budget.spent();
    Ok(advice)
}
