//! The `glreel` command. Each subcommand is one file that parses, calls and prints.

#![forbid(unsafe_code)]

mod advise;
mod bench;
mod cold;
mod demo;
mod device;
mod diff;
mod doctor;
mod dump;
mod import;
mod info;
mod inspect;
mod manual;
mod optimize;
mod plot;
mod record;
mod replay;
mod scene;
mod terminal;
mod transforms;
mod trim;
mod twins;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use replayer::devices::Gpu;
use replayer::schedules::parallel;
use std::io::{Write, stdout};
use std::process::ExitCode;

/// Says what would make an OpenGL program faster, by how much, and proves that the picture stays the same.
#[derive(Parser)]
#[command(
    version,
    after_help = "Start with `glreel demo`, or with `glreel record -- PROGRAM` and then `glreel advise`."
)]
enum Command {
    Record(record::Args),
    Advise(advise::Args),
    Inspect(inspect::Args),
    Diff(diff::Args),
    Import(import::Args),
    Info(info::Args),
    Dump(dump::Args),
    Trim(trim::Args),
    Replay(replay::Args),
    Optimize(optimize::Args),
    Bench(bench::Args),
    Plot(plot::Args),
    /// List the transforms that -t takes
    #[command(after_help = "Example:\n  glreel transforms")]
    Transforms,
    Demo(demo::Args),
    /// Say which driver is here, what works and what is missing
    #[command(after_help = "Example:\n  glreel doctor")]
    Doctor,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  glreel completions bash > ~/.local/share/bash-completion/completions/glreel")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command, as `make dist` does
    #[command(hide = true)]
    Manual {
        folder: std::path::PathBuf,
    },
    #[command(hide = true)]
    Scene(scene::Args),
    #[command(hide = true)]
    Twins(twins::Args),
    #[command(hide = true, name = profiler::cold::COMMAND)]
    Cold(cold::Args),
    /// Work for the parallel replay that started this process
    #[command(hide = true, name = parallel::WORKER_COMMAND)]
    Worker,
}

impl Command {
    /// The stub device that has to be loaded before anything else.
    fn stub(&self) -> Option<Gpu> {
        match self {
            Command::Advise(args) => args.device.gpu_or_stand_in(),
            Command::Demo(_) => Gpu::stand_in(),
            Command::Bench(args) => args.device.gpu.clone(),
            Command::Replay(args) => args.device.gpu.clone(),
            Command::Inspect(args) => args.gpu.clone(),
            Command::Twins(args) => args.device.gpu.clone(),
            _ => None,
        }
    }

    /// Whether exit code 0 says that a check was passed.
    fn gives_verdict(&self) -> bool {
        match self {
            Command::Bench(args) => args.fail_over.is_some(),
            Command::Replay(args) => args.check,
            _ => false,
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    use Command::{Advise, Bench, Demo, Diff, Doctor, Dump, Inspect, Optimize, Replay, Trim};
    command.stub().iter().try_for_each(Gpu::load)?;
    replayer::make_zink_repeatable();
    let is_long = matches!(command, Advise(_) | Bench(_) | Demo(_) | Diff(_) | Inspect(_));
    if matches!(
        command,
        Advise(_) | Bench(_) | Demo(_) | Diff(_) | Doctor | Dump(_) | Inspect(_) | Optimize(_) | Replay(_) | Trim(_)
    ) && let Some(code) = replayer::watchdog::supervise(is_long, terminal::warn)?
    {
        return Ok(code.into());
    }
    match command {
        Command::Record(args) => return record::run(args),
        Command::Advise(args) => advise::run(args)?,
        Command::Diff(args) => diff::run(args)?,
        Command::Cold(args) => cold::run(args)?,
        Command::Import(args) => return import::run(args),
        Command::Trim(args) => trim::run(args)?,
        Command::Doctor => doctor::run()?,
        Command::Inspect(args) => inspect::run(args)?,
        Command::Info(args) => info::run(args)?,
        Command::Dump(args) => dump::run(args)?,
        Command::Replay(args) => replay::run(args)?,
        Command::Optimize(args) => optimize::run(args)?,
        Command::Bench(args) => return bench::run(args),
        Command::Plot(args) => plot::run(args)?,
        Command::Transforms => transforms::run()?,
        Command::Demo(args) => demo::run(args)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "glreel", &mut script);
            std::io::stdout().write_all(&script)?;
        }
        Command::Manual { folder } => manual::run(Command::command(), &folder)?,
        Command::Scene(args) => scene::run(args)?,
        Command::Twins(args) => twins::run(args)?,
        Command::Worker => parallel::serve()?,
    }
    Ok(ExitCode::SUCCESS)
}

/// clap's message and its suggestion, without the usage text.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.split("\n\n").take_while(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
    paragraphs.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("; ")
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(error) if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            error.exit()
        }
        Err(error) => {
            terminal::say(one_line(&error));
            return ExitCode::from(2);
        }
    };
    let gives_verdict = command.gives_verdict();
    run(command).unwrap_or_else(|error| {
        let cause = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        // If the pipe that broke is the output, its reader has what it wanted.
        if cause == Some(std::io::ErrorKind::BrokenPipe) && !gives_verdict && writeln!(stdout()).is_err() {
            return ExitCode::SUCCESS;
        }
        terminal::say(format!("error: {error:#}"));
        ExitCode::FAILURE
    })
}
