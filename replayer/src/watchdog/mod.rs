//! Outlives a driver that crashes or hangs. The command runs in a child process, which leaves a trail of where it is.
//!
//! If it ends inside a task that can be done without, such as one variant of a benchmark, the command starts again,
//! and this time the task fails at once. A long measurement also gets a second start after one crash elsewhere, since a
//! driver's race may not come again: llvmpipe can free a fence that one of its threads is still signalling.

mod trail;

pub(crate) use trail::{NO_PLACE, TRACKS, Track, Trail};

use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The variable with the seconds that a call may take. With 0 there is no child, which suits a debugger.
const PATIENCE: &str = "GLREEL_PATIENCE";
const USUAL_PATIENCE: u32 = 120;
const CRASH: &str = "the driver crashed";

/// What a child knows of those before it.
struct Legacy {
    /// For each task that ended one, the cause.
    faults: BTreeMap<String, String>,
    time: Duration,
}

static LEGACY: OnceLock<Legacy> = OnceLock::new();

/// The error of a task that crashed or hung.
#[derive(Debug)]
pub struct Fault(pub(crate) String);

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Fault {}

/// Runs `work` unless it has crashed or hung before, which gives a [`Fault`].
pub fn trying<T>(task: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (Some(legacy), trail) = (LEGACY.get(), Trail::get()) else { return work() };
    let outer = trail.task.get();
    trail.task.set(task);
    let result = legacy.faults.get(&trail.task.get()).map_or_else(work, |cause| Err(Fault(cause.clone()).into()));
    // A worker that is lost between rounds would leave the other variants with uneven ones.
    if let Some(Fault(cause)) = result.as_ref().err().and_then(|error| error.downcast_ref())
        && !legacy.faults.values().any(|known| known == cause)
    {
        trail.cause.set(cause);
        // SAFETY: no pointers. The driver's exit handlers are not to be trusted now.
        unsafe { libc::_exit(1) }
    }
    trail.task.set(&outer);
    result
}

/// What the children before this one took.
pub fn time_lost() -> Duration {
    LEGACY.get().map_or(Duration::ZERO, |legacy| legacy.time)
}

/// For an excerpt, so that a fault is reported with the recording's own frame.
pub fn count_frames_from(first: u64) {
    Trail::get().first_frame.store(first, Relaxed);
}

/// Returns when the child's end of `line` closes, or `false` if it stands still for `patience` seconds.
fn watch(mut line: UnixStream, patience: u32) -> io::Result<bool> {
    // Polls are counted and not seconds, so that being suspended does not look like a hang.
    line.set_read_timeout(Some(Duration::from_secs(1)))?;
    let (mut last, mut silent_polls) = (None, 0);
    while silent_polls < patience {
        match line.read(&mut [0]) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            closed => return closed.map(|_| true),
        }
        let now = Trail::get().tracks[0].progress();
        silent_polls = if now.is_some() && now == last { silent_polls + 1 } else { 0 };
        last = now;
    }
    Ok(false)
}

/// The child's exit code, or what went wrong in it.
fn outcome(child: i32, line: UnixStream, patience: u32) -> Result<Result<u8, String>> {
    let (has_ended, trail, mut status) = (watch(line, patience)?, Trail::get(), 0);
    // SAFETY: the child is ours, and so is `status`.
    unsafe {
        if !has_ended {
            libc::kill(child, libc::SIGKILL);
        }
        libc::waitpid(child, &mut status, 0);
    }
    let status = ExitStatus::from_raw(status);
    let busy = trail.tracks.iter().find(|track| track.progress().is_some());
    let place = busy.unwrap_or(&trail.tracks[0]).whereabouts();
    Ok(match (status.code(), status.signal().unwrap_or(0)) {
        _ if !has_ended => Err(format!("the driver hung for {patience} s{place}; {PATIENCE}=SECONDS allows more")),
        _ if !trail.cause.get().is_empty() => Err(trail.cause.get()),
        (Some(code), _) => Ok(code as u8),
        (_, signal @ (libc::SIGINT | libc::SIGTERM | libc::SIGHUP | libc::SIGQUIT)) => Ok(128 + signal as u8),
        (_, libc::SIGKILL) => Err(format!("the replay was killed{place}; the machine may be out of memory")),
        (_, libc::SIGXFSZ) => bail!("a file is over the size that `ulimit -f` allows"),
        _ => Err(format!("{}{place}, with {status}", if busy.is_some() { CRASH } else { "the replay crashed" })),
    })
}

/// Returns `None` in a child, which is to run the command, and then its exit code in the parent. `warn` is told of each
/// task that is given up. `may_repeat` is for a command that prints nothing before its end. Only the calling thread is in the child, so call this before starting any other.
pub fn supervise(mut may_repeat: bool, warn: impl Fn(String)) -> Result<Option<u8>> {
    let patience = std::env::var(PATIENCE).map_or(Ok(USUAL_PATIENCE), |seconds| seconds.trim().parse());
    let patience @ 1.. = patience.with_context(|| format!("{PATIENCE} has to be a whole number of seconds"))? else {
        return Ok(None);
    };
    Trail::share(None)?;
    let (trail, start, mut faults) = (Trail::get(), Instant::now(), BTreeMap::new());
    loop {
        trail.wipe();
        let (line, far_end) = UnixStream::pair()?;
        // SAFETY: there is no other thread, so no lock is held.
        let child = match unsafe { libc::fork() } {
            ..0 => return Err(io::Error::last_os_error()).context("cannot start a process for the replay"),
            0 => {
                // SAFETY: no pointers. The child ends with the parent, however that ends.
                unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
                std::mem::forget(far_end);
                _ = LEGACY.set(Legacy { faults, time: start.elapsed() });
                return Ok(None);
            }
            child => child,
        };
        drop(far_end);
        match (outcome(child, line, patience)?, trail.task.get()) {
            (Ok(code), _) => return Ok(Some(code)),
            (Err(cause), task) if task.is_empty() && cause.starts_with(CRASH) && std::mem::take(&mut may_repeat) => {
                warn(format!("starting again: {cause}"));
            }
            (Err(cause), task) if task.is_empty() || faults.contains_key(&task) => bail!("{cause}"),
            (Err(cause), task) => {
                warn(format!("starting again without {task}: {cause}"));
                faults.insert(task, cause);
            }
        }
    }
}
