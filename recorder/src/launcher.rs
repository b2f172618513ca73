//! Starts the program and follows it, and whatever it starts, to the end.

use crate::children::end_with_us;
use crate::diagnosis::Evidence;
use crate::folder::Folder;
use crate::hidden::Hidden;
use crate::listener::Listener;
use crate::outputs::{Outputs, Recorded};
use crate::process::{self, Process, shares_terminal, signal};
use crate::recording::Recording;
use crate::{Key, Start, preload, shared};
use anyhow::{Result, anyhow};
use shim::link::Notice;
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGXFSZ};
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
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
    /// Keep no frame before this.
    pub from: Option<Start>,
    /// Keep only so many frames before each mark, or before the end.
    pub last: Option<u64>,
    /// The key that sets a mark, if it is not the usual one.
    pub key: Option<Key>,
    /// Gets what the user should know while the program runs.
    pub tell: Option<fn(String)>,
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
    pub nothing: Option<String>,
    /// The options that a sandbox was given, to let the shim in.
    pub granted: Vec<OsString>,
    /// The extensions that the program looked for, that the driver has, and that were hidden.
    pub hidden: Vec<String>,
    /// What else the recording may lack.
    pub warnings: BTreeSet<String>,
    /// Files that are numbered like those of further processes, and that are not from this recording.
    pub strangers: Vec<PathBuf>,
    /// The signal that was meant to end us.
    pub interrupt: Option<i32>,
}

struct Launcher<'a> {
    options: &'a Options,
    listener: Listener,
    outputs: Outputs,
    drawing: Vec<(Process, Recording)>,
    finished: Vec<Recorded>,
    /// Those that have their final names and are yet to be reported, and how many have been.
    named: Vec<Recorded>,
    reported: usize,
    /// No further process gets a ring.
    is_closed: bool,
    /// Why a process that made a context may have no file.
    no_frames: Option<String>,
    evidence: Evidence,
    hidden: Hidden,
    warnings: BTreeSet<String>,
    strangers: Vec<PathBuf>,
    /// How our own children, and the orphans that we adopt, have ended.
    statuses: HashMap<u32, ExitStatus>,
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

    fn pids(&self) -> Vec<u32> {
        self.drawing.iter().filter_map(|(process, _)| process.pid).collect()
    }

    fn admit(&mut self, connection: UnixStream) -> std::io::Result<()> {
        let (ring, memory) = shared::new_ring()?;
        ring.lane.checksums.store(self.options.checksums, Ordering::Relaxed);
        ring.lane.backtraces.store(self.options.backtraces, Ordering::Relaxed);
        process::peer(&connection).into_iter().for_each(|pid| self.hidden.note_files_of(pid));
        let recording = Recording::new(ring, self.options);
        self.drawing.push((Process::give_ring(connection, &memory)?, recording));
        Ok(())
    }

    fn listen(&mut self) {
        while let Some((notice, text, connection)) = self.listener.next() {
            match notice {
                Notice::Loaded => self.evidence.note_load(&text),
                Notice::ContextRefused => self.evidence.context_refused = true,
                _ if self.is_closed => {}
                Notice::WantsRing => {
                    let failure = self.admit(connection).err();
                    self.warnings.extend(failure.map(|error| format!("a process was not recorded: {error}")));
                }
                Notice::Hidden => self.hidden.extensions.extend(text.split_whitespace().map(str::to_owned)),
                Notice::LookedUp => _ = self.hidden.looked_up.insert(text),
                Notice::Warning => _ = self.warnings.insert(text),
            }
        }
    }

    /// Says whether there was anything to do.
    fn drain(&mut self) -> bool {
        self.listen();
        let mut busy = false;
        for (_, recording) in &mut self.drawing {
            busy |= recording.drain(&self.outputs);
            self.named.extend(recording.marked(false, &self.outputs));
        }
        while let Some(at) = self.drawing.iter().position(|(_, recording)| recording.has_failed()) {
            self.close(at, None);
        }
        busy
    }

    fn close(&mut self, at: usize, status: Option<ExitStatus>) {
        let (_, mut recording) = self.drawing.remove(at);
        recording.ring.lane.closed.store(true, Ordering::Relaxed);
        self.named.extend(std::iter::from_fn(|| recording.marked(true, &self.outputs)));
        self.no_frames = recording.why_no_frames(self.no_frames.take());
        let recorded = recording.finish(status, &self.outputs);
        self.finished.extend(recorded.and_then(|recorded| self.outputs.keep(recorded)));
    }

    /// Finishes the files of processes that have ended.
    fn retire(&mut self) {
        while let Some(at) = self.drawing.iter().position(|(process, _)| process.has_ended()) {
            self.reap();
            let (process, recording) = &mut self.drawing[at];
            while !recording.has_failed() && recording.drain(&self.outputs) {}
            let status = process.pid.and_then(|pid| self.statuses.get(&pid).copied());
            self.close(at, status);
        }
    }

    /// Stops recording, and gives the files their names.
    fn settle(&mut self) -> Result<()> {
        self.listen();
        self.is_closed = true;
        while !self.drawing.is_empty() {
            self.close(0, None);
        }
        self.strangers.extend(self.outputs.settle(&mut self.finished)?);
        self.named.append(&mut self.finished);
        Ok(())
    }

    fn publish(&mut self, report: impl FnMut(Recorded)) {
        self.reported += self.named.len();
        self.named.drain(..).for_each(report);
    }
}

/// Records the program. `report` gets each file as soon as it is final, which with a frame limit is while the
/// program still runs. SIGUSR1 sets a mark, and signals that would end us go to the program instead.
pub fn record(options: &Options, mut report: impl FnMut(Recorded)) -> Result<Outcome> {
    let outputs = Outputs::new(options)?;
    shared::check_size_limit()?;
    let (folder, socket) = Folder::new()?;
    let listener = Listener::new(socket)?;
    let (mut command, granted) = preload::command(options, &folder)?;
    let program = &options.command[0];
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

    let mut launcher = Launcher {
        options,
        listener,
        outputs,
        drawing: Vec::new(),
        finished: Vec::new(),
        named: Vec::new(),
        reported: 0,
        is_closed: false,
        no_frames: None,
        evidence: Evidence::default(),
        hidden: Hidden::default(),
        warnings: BTreeSet::new(),
        strangers: Vec::new(),
        statuses: HashMap::new(),
    };
    let (mut quit, mut interrupt) = (false, None);
    let (mut looked, mut child_ended) = (Instant::now(), None);
    // A signal that only the child has got. A script or a sandbox may die of it, and leave the game running.
    let mut unpassed = None;
    let status = loop {
        if !launcher.drain() {
            std::thread::sleep(Duration::from_millis(2));
        }
        if launcher.drawing.iter().any(|(_, recording)| recording.reached_limit()) {
            let drawing = launcher.pids();
            launcher.settle()?;
            quit = options.quit;
            let running = Some(child).filter(|child| !launcher.statuses.contains_key(child));
            drawing.into_iter().chain(running).filter(|_| quit).for_each(|pid| signal(pid, SIGTERM));
        }
        launcher.publish(&mut report);
        if looked.elapsed() < Duration::from_millis(10) {
            continue;
        }
        looked = Instant::now();
        for origin in signals.pending() {
            match origin.signal {
                SIGUSR1 => {
                    // The program may have started to draw since we last looked.
                    launcher.drain();
                    launcher.drawing.iter_mut().for_each(|(_, recording)| recording.mark(&launcher.outputs));
                }
                // The write fails too, and is reported.
                SIGXFSZ => {}
                number if options.imported => {
                    interrupt = Some(number);
                    if !launcher.statuses.contains_key(&child) {
                        signal(child, SIGKILL);
                    }
                }
                // What the terminal sends, those in our group have got already.
                number if origin.process.is_none() => {
                    interrupt = Some(number);
                    launcher
                        .pids()
                        .into_iter()
                        .filter(|&pid| !shares_terminal(pid))
                        .for_each(|pid| signal(pid, number));
                }
                number => {
                    (interrupt, unpassed) = (Some(number), Some(number));
                    if !launcher.statuses.contains_key(&child) {
                        signal(child, number);
                    }
                }
            }
        }
        let has_children = launcher.reap();
        launcher.drain();
        launcher.retire();
        let Some(&status) = launcher.statuses.get(&child) else { continue };
        if let Some(number) = unpassed.take() {
            launcher.pids().into_iter().for_each(|pid| signal(pid, number));
        }
        let ended = *child_ended.get_or_insert_with(Instant::now);
        let may_yet_draw =
            has_children && !options.imported && interrupt.is_none() && !launcher.is_closed && ended.elapsed() < GRACE;
        let has_files = launcher.finished.len() + launcher.named.len() + launcher.reported > 0;
        if launcher.drawing.is_empty() && (has_files || !may_yet_draw) {
            break status;
        }
    };
    launcher.settle()?;
    launcher.publish(report);

    let nothing = (launcher.reported == 0)
        .then(|| launcher.no_frames.unwrap_or_else(|| launcher.evidence.why_nothing(program, folder.parent())));
    let exit_code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    Ok(Outcome {
        // A script may pass on the game's end before our signal reaches it too.
        exit_code: if quit && [SIGTERM, SIGKILL].contains(&(i32::from(exit_code) - 128)) { 0 } else { exit_code },
        nothing,
        granted,
        hidden: launcher.hidden.wanted(),
        warnings: launcher.warnings,
        strangers: launcher.strangers,
        interrupt,
    })
}
