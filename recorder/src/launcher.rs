//! Starts the program and follows it, and whatever it starts, to the end.

use crate::children::end_with_us;
use crate::diagnosis::why_nothing;
use crate::outputs::{Outputs, Recorded};
use crate::recording::Recording;
use crate::shared::Shared;
use anyhow::{Context, Result, anyhow};
use shim::ring::RINGS;
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGXFSZ};
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// How long a process that a script left in the background gets to make a context.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Options {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    pub output: PathBuf,
    /// Store the program's arguments, and not only its name.
    pub arguments: bool,
    /// The program is apitrace's replayer: it is silent and ends when we do, and `output` is a file that the caller has made.
    pub imported: bool,
    pub checksums: bool,
    /// Name the functions that make each draw.
    pub backtraces: bool,
    /// Stop recording after this many frames.
    pub frames: Option<u64>,
    /// And then end the program.
    pub quit: bool,
    /// Variables to set for the program.
    pub environment: Vec<(&'static str, String)>,
}

pub struct Outcome {
    /// The program's exit code, or 128 and its signal.
    pub exit_code: u8,
    /// Why there is no file, if there is none.
    pub nothing: Option<&'static str>,
    /// More processes drew at one time than can be recorded.
    pub missed_processes: bool,
    /// Files that are numbered like those of further processes, and that are not from this recording.
    pub strangers: Vec<PathBuf>,
    /// The signal that was meant to end us.
    pub interrupt: Option<i32>,
}

struct Launcher<'a> {
    options: &'a Options,
    shared: Shared,
    outputs: Outputs,
    lanes: Vec<Option<Recording>>,
    finished: Vec<Recorded>,
    had_context: bool,
    strangers: Vec<PathBuf>,
    /// How our own children, and the orphans that we adopt, have ended.
    statuses: HashMap<u32, ExitStatus>,
}

fn signal(pid: u32, signal: i32) -> bool {
    // SAFETY: no pointers.
    unsafe { libc::kill(pid as i32, signal) == 0 }
}

/// A process that has ended and that nobody has waited for has no executable any more.
fn is_running(pid: u32) -> bool {
    let tasks = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    tasks
        .map(|task| task.path().join("exe").read_link())
        .any(|exe| !exe.is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound))
}

impl Launcher<'_> {
    /// Collects the children that have ended, and says whether any are left.
    fn reap(&mut self) -> bool {
        loop {
            let mut status = 0;
            // SAFETY: `status` is ours.
            match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
                ..0 => return false,
                0 => return true,
                pid => _ = self.statuses.insert(pid as u32, ExitStatus::from_raw(status)),
            }
        }
    }

    fn recordings(&mut self) -> impl Iterator<Item = &mut Recording> {
        self.lanes.iter_mut().flatten()
    }

    fn pids(&mut self) -> Vec<u32> {
        self.recordings().map(|recording| recording.ring.lane.pid.load(Ordering::Relaxed)).collect()
    }

    /// Says whether there was anything to do.
    fn drain(&mut self) -> Result<bool> {
        let mut busy = false;
        for (index, lane) in self.shared.control.lanes.iter().enumerate() {
            if self.lanes[index].is_none()
                && lane.pid.load(Ordering::Acquire) != 0
                && !lane.closed.load(Ordering::Relaxed)
            {
                self.lanes[index] = Some(Recording::new(self.shared.ring(index)?, self.options));
            }
            if let Some(recording) = &mut self.lanes[index] {
                busy |= recording.drain(&self.outputs);
                if recording.has_failed() {
                    self.close(index, None);
                }
            }
        }
        Ok(busy)
    }

    fn close(&mut self, index: usize, status: Option<ExitStatus>) {
        self.shared.control.lanes[index].closed.store(true, Ordering::Relaxed);
        let crashed = status
            .and_then(|status| status.signal())
            .is_some_and(|signal| ![SIGINT, SIGTERM, SIGHUP].contains(&signal));
        let recorded = self.lanes[index]
            .take()
            .and_then(|recording| recording.finish(status.map(|status| status.to_string()), crashed));
        self.had_context |= recorded.is_some();
        self.finished.extend(recorded.and_then(|recorded| self.outputs.keep(recorded)));
    }

    /// Finishes the files of processes that have ended, and frees their lanes.
    fn retire(&mut self) {
        for (index, lane) in self.shared.control.lanes.iter().enumerate() {
            let pid = lane.pid.load(Ordering::Relaxed);
            let Some(recording) = self.lanes[index].as_mut().filter(|_| !is_running(pid)) else { continue };
            while !recording.has_failed() && recording.drain(&self.outputs) {}
            // A process loses its executable a moment before it can be waited for.
            let mut status = 0;
            // SAFETY: `status` is ours.
            if unsafe { libc::waitpid(pid as i32, &mut status, 0) } > 0 {
                self.statuses.insert(pid, ExitStatus::from_raw(status));
            }
            self.close(index, self.statuses.get(&pid).copied());
            [&lane.written, &lane.read].iter().for_each(|position| position.0.store(0, Ordering::Relaxed));
            lane.closed.store(false, Ordering::Relaxed);
            lane.pid.store(0, Ordering::Release);
        }
    }

    /// Stops recording, and gives the files their names.
    fn settle(&mut self) -> Result<Vec<Recorded>> {
        self.shared.control.closed.store(true, Ordering::Relaxed);
        (0..RINGS).for_each(|index| self.close(index, None));
        self.strangers.extend(self.outputs.settle(&mut self.finished)?);
        Ok(std::mem::take(&mut self.finished))
    }
}

/// Records the program. `report` gets each file as soon as it is final, which with a frame limit is while the
/// program still runs. SIGUSR1 sets a mark, and signals that would end us go to the program instead.
pub fn record(options: &Options, mut report: impl FnMut(Recorded)) -> Result<Outcome> {
    let (program, args) = options.command.split_first().context("no program was given")?;
    let (outputs, shared) = (Outputs::new(options)?, Shared::new()?);
    let control = shared.control;
    control.checksums.store(options.checksums, Ordering::Relaxed);
    control.backtraces.store(options.backtraces, Ordering::Relaxed);
    let mut command = Command::new(program);
    shared.preload_into(command.args(args).envs(options.environment.clone()));
    if options.imported {
        end_with_us(command.stdout(Stdio::null()), SIGKILL);
    }
    let mut signals = SignalsInfo::<WithOrigin>::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGXFSZ])?;
    // SAFETY: no pointers. A game whose launch script has ended becomes our child.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
    let child = (command.spawn().map(|child| child.id())).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound if !program.as_encoded_bytes().contains(&b'/') => {
            anyhow!("cannot run {}: it is not on PATH; for a file in this folder, write ./{0}", program.display())
        }
        _ => anyhow!("cannot run {}: {error}", program.display()),
    })?;

    let lanes = (0..RINGS).map(|_| None).collect();
    let mut launcher = Launcher {
        options,
        shared,
        outputs,
        lanes,
        finished: Vec::new(),
        had_context: false,
        strangers: Vec::new(),
        statuses: HashMap::new(),
    };
    let (mut files, mut quit, mut interrupt) = (0, false, None);
    let mut publish = |launcher: &mut Launcher| -> Result<()> {
        for recorded in launcher.settle()? {
            files += 1;
            report(recorded);
        }
        Ok(())
    };
    let (mut looked, mut child_ended) = (Instant::now(), None);
    let status = loop {
        if !launcher.drain()? {
            std::thread::sleep(Duration::from_millis(2));
        }
        if launcher.recordings().any(|recording| recording.reached_limit()) {
            let drawing = launcher.pids();
            publish(&mut launcher)?;
            quit = options.quit;
            drawing.into_iter().chain([child]).filter(|_| quit).for_each(|pid| _ = signal(pid, SIGTERM));
        }
        if looked.elapsed() < Duration::from_millis(10) {
            continue;
        }
        looked = Instant::now();
        for origin in signals.pending() {
            match origin.signal {
                SIGUSR1 => {
                    // The program may have started to draw since we last looked.
                    launcher.drain()?;
                    launcher.lanes.iter_mut().flatten().for_each(|recording| recording.mark(&launcher.outputs));
                }
                // The write fails too, and is reported.
                SIGXFSZ => {}
                number if options.imported => {
                    interrupt = Some(number);
                    if !launcher.statuses.contains_key(&child) {
                        signal(child, SIGKILL);
                    }
                }
                number => {
                    interrupt = Some(number);
                    // What the terminal sends, the program has got already.
                    let targets = if launcher.statuses.contains_key(&child) { launcher.pids() } else { vec![child] };
                    targets.into_iter().filter(|_| origin.process.is_some()).for_each(|pid| _ = signal(pid, number));
                }
            }
        }
        let has_children = launcher.reap();
        launcher.drain()?;
        launcher.retire();
        let Some(&status) = launcher.statuses.get(&child) else { continue };
        let ended = *child_ended.get_or_insert_with(Instant::now);
        let may_yet_draw = has_children
            && !options.imported
            && interrupt.is_none()
            && !control.closed.load(Ordering::Relaxed)
            && ended.elapsed() < GRACE;
        if launcher.recordings().next().is_none() && !(may_yet_draw && launcher.finished.is_empty()) {
            break status;
        }
    };
    publish(&mut launcher)?;

    let nothing = if launcher.had_context { "it ended before its first frame" } else { why_nothing(program, control) };
    let exit_code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    Ok(Outcome {
        // A script may pass on the game's end before our signal reaches it too.
        exit_code: if quit && i32::from(exit_code) == 128 + SIGTERM { 0 } else { exit_code },
        nothing: (files == 0).then_some(nothing),
        missed_processes: control.out_of_lanes.load(Ordering::Relaxed),
        strangers: launcher.strangers,
        interrupt,
    })
}
