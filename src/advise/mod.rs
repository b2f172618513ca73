//! `glreel advise`

mod budget;
mod candidates;
mod confirm;
mod costs;
mod findings;
mod imported;
mod recording;
mod search;
mod trials;

pub use budget::seconds;

use crate::benchmark::Benchmark;
use crate::device::{DeviceArgs, require_drawing};
use crate::terminal::{self, say};
use analyzer::advice::{Advice, FORMAT, PAGE};
use analyzer::doubts;
use analyzer::results::{Results, Trace};
use anyhow::Result;
use budget::Budget;
use confirm::{Finalists, Middle};
use output::{Folder, Outputs};
use recording::Choice;
use reel::{FrameRange, Reel};
use replayer::Transforms;
use search::Search;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;
use trials::{BASELINE, Trials};

/// How many stretches of play are tried, in search of one that can be looped.
const CHOICES: u32 = 3;

/// Say what would make a recorded program faster: a ranked list of changes, each measured and with its pictures checked
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glreel advise game.reel -o report && xdg-open report/index.html")]
pub struct Args {
    pub file: PathBuf,
    /// The frames to measure, counted from 0 [default: typical ones of play, as many as the budget allows]
    #[arg(long, value_name = "A-B")]
    pub frames: Option<FrameRange>,
    /// About how long it may take; more time finds smaller gains
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub budget: Duration,
    /// Print the advice as one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// The folder for index.html, and for the same as JSON, CSV and Markdown
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
}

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
    let facts = trials.benchmark.player.facts(&Transforms::default())?;
    let survey = optimizer::survey::survey(excerpt, middle, &facts)?;
    let middle = Middle { survey: &survey, offset, frame: offset + middle };
    let kept = Finalists { search, promising, winner, together }.confirm(&mut trials, middle, own_ms, advice)?;

    let mut trace = trials.benchmark.count_overdraw(|number| number == BASELINE || Some(number) == winner);
    let variants = trace.variants.into_iter().enumerate();
    trace.variants = variants.filter(|(number, _)| kept.contains(number)).map(|(_, variant)| variant).collect();
    trace.renumber(offset);
    Ok(trace)
}

fn advise(reel: &Reel, given: Option<FrameRange>, budget: &Budget, device: &DeviceArgs) -> Result<Advice> {
    let (platform, play) = (device.headless(reel)?, reel.index.frames_of_play());
    let machine = terminal::describe(terminal::driver(reel, &platform)?);
    require_drawing(&platform, "tell which changes keep the picture")?;
    let (mut open, mut tries) = (play.clone(), 1);
    loop {
        replayer::watchdog::count_frames_from(0);
        let choice =
            recording::choose(reel, &play, &open, given, budget, |range| device.player(reel, range, &platform))?;
        replayer::watchdog::count_frames_from(choice.offset);
        let player = device.player(&choice.excerpt, choice.range, &platform);
        let mut benchmark = Benchmark::new(player, "")?;
        if let Some(whole) = choice.compared.clone().filter(|_| benchmark.trace.compared.is_nothing()) {
            benchmark.trace.compared = whole;
        }
        // Frames that cannot be looped are slow to measure, and their times include the driver's first-use costs.
        let looks_on = !benchmark.player.loops_in_place() && given.is_none() && tries < CHOICES && budget.is_young();
        match choice.spares(&open).filter(|_| looks_on) {
            Some(rest) => (open, tries) = (rest, tries + 1),
            None => return advise_on(reel, &play, &choice, benchmark, Results::new(machine), budget),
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
    say(format!("measuring frames {frames}, for up to {:.0} s more", budget.left()));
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

/// Fails if the report could not be written into `folder` without losing something.
pub fn claim(folder: &Path, trace: &Path) -> Result<Folder> {
    Outputs::new([trace]).folder(folder, "advise", Advice::file_names())
}

pub fn run(Args { file, frames, budget, json, device, output }: Args) -> Result<()> {
    let (budget, (reel, range)) = (Budget::new(budget), terminal::open(&file, frames)?);
    let mut folder = claim(&output, &file)?;
    let advice = advise(&reel, frames.map(|_| range), &budget, &device)?;
    for (name, contents) in advice.files()? {
        folder.write(&name, &contents)?;
    }
    folder.finish()?;
    let page = analyzer::table::printable(&output.join(PAGE).display().to_string());
    terminal::clear_progress();
    if json {
        say(format!("open {page}"));
        return Ok(writeln!(stdout(), "{}", serde_json::to_string(&advice)?)?);
    }
    Ok(writeln!(stdout(), "{}\nopen {page}", analyzer::advice::summary(&advice))?)
}
