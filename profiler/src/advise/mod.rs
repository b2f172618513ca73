//! Searches for the changes that would make a recorded program faster, within a budget of time.

mod budget;
mod candidates;
mod confirm;
mod costs;
mod findings;
mod imported;
mod ranking;
mod recording;
mod report;
mod search;
mod split;
mod stretches;
mod target;
mod thinning;
mod trials;

pub use budget::Budget;

use crate::benchmark::Benchmark;
use crate::options::{Devices, ReplayOptions, require_drawing, shader_statistics};
use analyzer::advice::{Advice, AtRate, FORMAT};
use analyzer::doubts;
use analyzer::results::{Mode, Results};
use anyhow::Result;
use confirm::Finalists;
use reel::{FrameRange, Reel};
use replayer::watchdog;
use search::Search;
use std::cell::OnceCell;
use stretches::{Cut, Plan};
use target::Target;
use trials::{BASELINE, Stretch, Trials};

/// How many choices of frames are tried in each part of the play, in search of one that can be looped.
const CHOICES: usize = 3;
/// The estimate of the time needed is rough, so it is told from this share of the budget on.
const TIGHT: f64 = 0.5;

/// Says so at the start if the budget is too short.
fn announce(plan: &Plan, budget: &Budget, options: &ReplayOptions) {
    let [least, all] = plan.needs();
    if least > TIGHT * budget.seconds() {
        (options.console.warn)(&format!(
            "these frames are heavy: the shortest measurement needs about {least:.0} s, which may be over the budget, and \
             trying every change needs about --budget {all:.0}"
        ));
    }
}

/// Cuts a part's frames out into one of `cuts`. Frames that cannot be looped are slow to measure, and their times include
/// the driver's first-use costs, so those give way to others.
fn stretch<'a>(
    (reel, plan, place): (&Reel, &mut Plan, usize),
    cuts: &'a [OnceCell<Cut>; CHOICES],
    devices: &Devices,
    budget: &Budget,
    options: &ReplayOptions,
) -> Result<(Stretch<'a>, &'a Cut)> {
    let mut tries = 0;
    loop {
        watchdog::count_frames_from(0);
        let cut = plan.cut(place, tries > 0, budget, |range| options.player(reel, range, &devices.main))?;
        let cut = cuts[tries].get_or_init(|| cut);
        watchdog::count_frames_from(cut.offset);
        let mut benchmark = Benchmark::new(options.player(&cut.excerpt, cut.range, &devices.main), "")?;
        if let Some(whole) = cut.compared.clone().filter(|_| benchmark.trace.compared.is_nothing()) {
            benchmark.trace.compared = whole;
        }
        tries += 1;
        let looks_on = !benchmark.player.loops_in_place() && tries < CHOICES && budget.is_young();
        if !(looks_on && plan.move_on(place)) {
            return Ok((
                Stretch {
                    benchmark: benchmark.with_stub(devices),
                    offset: cut.offset,
                    weight: plan.parts[place].weight,
                },
                cut,
            ));
        }
    }
}

/// How the CPU side is to be timed. Beside a software renderer, a stub device is the better guide to a GPU's driver.
fn cpu_mode(reel: &Reel, stretches: &mut [Stretch], devices: &Devices, advice: &mut Advice) -> Mode {
    let stub = match &devices.stub {
        _ if devices.timing_stub().is_some() => return Mode::Whole,
        Some((stub, _)) if devices.is_software => stub,
        _ => return Mode::NoRaster,
    };
    let tried = watchdog::trying("the stub device", || {
        let (driver, _) = replayer::require(stub, reel)?;
        stretches.iter_mut().try_for_each(|stretch| stretch.bench().try_stub()).map(|()| driver.renderer)
    });
    match tried {
        Ok(renderer) => advice.cpu_renderer = Some(renderer),
        Err(cause) => advice.warnings.push(format!("the CPU side was not timed on the stub device: {cause:#}")),
    }
    if advice.cpu_renderer.is_some() { Mode::Stub } else { Mode::NoRaster }
}

/// The game's own time in a frame. An import's is that of apitrace's replayer.
fn own_ms(reel: &Reel, trials: &mut Trials, renderer: &str) -> f64 {
    let of_stretch = |stretch: &mut Stretch| {
        stretch.benchmark.hold_against(reel, stretch.offset, renderer);
        stretch.benchmark.trace.in_recording.as_ref().map_or(0.0, |time| stretch.weight * time.own_ms)
    };
    trials.stretches.iter_mut().filter(|_| !reel.header.is_imported()).map(of_stretch).sum()
}

/// `given` are the frames to measure, if the user chose them, and `fps` is the rate that lossy changes aim for.
pub fn advise(
    reel: &Reel,
    given: Option<FrameRange>,
    fps: f64,
    budget: &Budget,
    options: &ReplayOptions,
) -> Result<Advice> {
    let devices = options.devices(reel)?;
    let results = Results { complete: true, ..devices.results(reel, options)? };
    require_drawing(&devices.main, "tell which changes keep the picture")?;
    let (mut plan, play) = (Plan::new(reel, given, budget)?, reel.index.frames_of_play());
    announce(&plan, budget, options);

    let cuts = Vec::from_iter(plan.parts.iter().map(|_| [const { OnceCell::new() }; CHOICES]));
    let cut = |(place, cuts)| stretch((reel, &mut plan, place), cuts, &devices, budget, options);
    let (mut stretches, cuts): (Vec<_>, Vec<_>) = cuts.iter().enumerate().map(cut).collect::<Result<_>>()?;
    let frames = Vec::from_iter(plan.parts.iter().map(|part| part.range.to_string())).join(", ");
    (options.console.say)(&format!("measuring frames {frames}"));
    let mut advice = Advice {
        format: FORMAT,
        file: analyzer::names::file(&reel.path),
        program: reel.header.program().to_owned(),
        renderer: results.driver.renderer.clone(),
        device_draws: results.device_draws,
        proven_on: results.proven_on.clone(),
        frames_reason: plan.reason.clone(),
        stutters: recording::stutters(reel, &play)?,
        recorded_ms: (0..reel.index.frames()).map(|frame| reel.index.recorded_ms(frame)).collect(),
        thumbnails: recording::thumbnails(reel)?,
        at_fps: AtRate { target: fps, change: None },
        results,
        ..Advice::default()
    };
    if let Some((stub, stretch)) =
        devices.timing_stub().zip(stretches.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)))
    {
        advice.shaders = shader_statistics(&stretch.benchmark.player, stub)?;
    }

    let cpu_mode = cpu_mode(reel, &mut stretches, &devices, &mut advice);
    let recording = options.player(reel, plan.parts[0].range, &devices.main);
    let (mut trials, mut search) = (Trials::new(stretches, recording, cpu_mode, budget)?, Search::default());
    let [promising, open] = search.screen(&mut trials, fps)?;
    let [winner, together] = search.combine(&mut trials, &promising)?;
    let (winner, game) = (winner.filter(|&winner| winner != BASELINE), own_ms(reel, &mut trials, &advice.renderer));
    trials.reserved = 0.0;
    let mut finalists = Finalists { search, promising, open, winner, together, at_rate: None };
    let timed = finalists.time(&mut trials, Target { fps, game })?;
    report::complete(reel, trials, finalists, &timed, &mut advice)?;

    let unchecked = "replaying the whole trace up to these frames would take too long, so they were cut from it without \
                     comparing each of their pictures; give a larger --budget";
    let overrun =
        "even the shortest measurement took longer than the budget; choose fewer --frames, or a larger --budget";
    let own = [
        (cuts.iter().any(|cut| !cut.is_checked), unchecked),
        (budget.is_overrun(), overrun),
        (reel.header.is_imported(), imported::WARNING),
    ];
    let own = own.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned());
    advice.warnings.extend(own.chain(recording::capped(reel, &play)).chain(doubts::all(&advice.overall)));
    advice.seconds = budget.spent();
    Ok(advice)
}
