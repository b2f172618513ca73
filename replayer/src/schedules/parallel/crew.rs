//! The first worker's side: it starts the helpers, tells them what to play, and ends them.

use super::Settings;
use super::board::Board;
use super::helper::{self, Hiring, Order, WORKER_COMMAND};
use super::team::Team;
use super::tiles::{self, Borders};
use super::worker::{Level, Trial, Worker};
use crate::shared_memory::path_of;
use crate::watchdog::{Fault, Trail};
use anyhow::{Context, Result, bail};
use reel::limits::MAX_SIDE;
use reel::{Calls, FrameRange, Header, Reel, Writer};
use rustc_hash::FxHashMap;
use std::borrow::Borrow;
use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;

/// Split frames, in a temporary file that every worker reads.
pub struct Script {
    id: u64,
    file: File,
    /// The tiles for the next frame, and those that each frame last had.
    next: RefCell<Option<Vec<Borders>>>,
    used: RefCell<FxHashMap<u64, Vec<Borders>>>,
}

impl Script {
    /// `rewind` follows the last frame.
    pub fn new(frames: impl Iterator<Item = Result<impl Borrow<Calls>>>, rewind: Option<&Calls>) -> Result<Rc<Script>> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        const CAUSE: &str =
            "cannot keep the workers' frames in a temporary file; choose fewer with --frames, or set TMPDIR";
        let file = tempfile::tempfile().context(CAUSE)?;
        let mut writer = Writer::new(BufWriter::new(&file), &Header::default()).context(CAUSE)?;
        for frame in frames {
            writer.calls(frame?.borrow()).context(CAUSE)?;
        }
        rewind.map(|calls| writer.calls(calls)).transpose().and_then(|_| writer.finish(None)).context(CAUSE)?;
        Ok(Rc::new(Script {
            id: MADE.fetch_add(1, Ordering::Relaxed),
            file,
            next: None.into(),
            used: RefCell::default(),
        }))
    }

    pub fn open(&self) -> Result<Reel> {
        Reel::open(&path_of(&self.file))
    }

    pub(super) fn borders(&self, frame: u64, grid: [usize; 2], is_trial: bool) -> Vec<Borders> {
        let kept = if is_trial { self.used.borrow().get(&frame).cloned() } else { self.next.borrow().clone() };
        let borders = kept.filter(|kept| kept.len() == grid[0] * grid[1]).unwrap_or_else(|| tiles::even(grid));
        (!is_trial).then(|| self.used.borrow_mut().insert(frame, borders.clone()));
        borders
    }

    pub(super) fn move_borders(&self, borders: Vec<Borders>) {
        self.next.replace(Some(borders));
    }
}

/// Orders go down the line. Only a cause of failure comes back, and the line closes when the helper ends.
struct Helper {
    line: UnixStream,
    process: Option<Child>,
    thread: Option<JoinHandle<()>>,
}

/// The helpers stay from play to play, each with a session of its own.
pub struct Crew {
    board: Rc<Board>,
    hiring: Hiring,
    /// Threads, and processes.
    helpers: [RefCell<Vec<Helper>>; 2],
    /// Whether the last play was in processes, and of how many workers.
    playing: Cell<(bool, usize)>,
}

impl Crew {
    pub fn new(reel: &Reel, range: FrameRange, device: usize) -> Result<Rc<Crew>> {
        let pixels = reel
            .index
            .surfaces
            .iter()
            .map(|spec| spec.width.min(MAX_SIDE) as usize * spec.height.min(MAX_SIDE) as usize);
        let board = Board::new(pixels.max().unwrap_or(0))?;
        let hiring = Hiring {
            trace: path_of(reel.file()),
            frames: [range.first, range.last],
            device,
            board: board.path(),
            pixels: board.pixels(),
            trail: Trail::path(),
        };
        Ok(Rc::new(Crew { board: Rc::new(board), hiring, helpers: Default::default(), playing: Cell::default() }))
    }

    fn hire(&self, in_process: bool) -> Result<Helper> {
        let (line, far_end) = UnixStream::pair()?;
        let (process, thread) = if in_process {
            let mut command = Command::new("/proc/self/exe");
            command.arg0("glreel").arg(WORKER_COMMAND).stdin(OwnedFd::from(far_end)).stdout(Stdio::null());
            // SAFETY: one system call. It ends the helper with this process, however that ends.
            unsafe {
                command.pre_exec(|| {
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                    Ok(())
                })
            };
            (Some(command.spawn()?), None)
        } else {
            (None, Some(std::thread::Builder::new().spawn(move || helper::attend(far_end, false))?))
        };
        writeln!(&line, "{}", serde_json::to_string(&self.hiring)?)?;
        line.set_nonblocking(true)?;
        Ok(Helper { line, process, thread })
    }

    /// Fails if a helper has ended.
    pub(super) fn check(&self) -> Result<()> {
        let (in_processes, workers) = self.playing.get();
        for (number, helper) in (2..=workers).zip(self.helpers[usize::from(in_processes)].borrow_mut().iter_mut()) {
            let mut cause = String::new();
            let is_there = helper
                .line
                .read_to_string(&mut cause)
                .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock);
            match &mut helper.process {
                _ if !cause.is_empty() => bail!("worker {number} failed: {cause}"),
                _ if is_there => {}
                Some(process) => {
                    let place = Trail::get().tracks[number - 1].whereabouts();
                    bail!(Fault(format!("worker {number} died{place}, with {}", process.wait()?)))
                }
                None => bail!("worker {number} died"),
            }
        }
        Ok(())
    }

    /// Sets the helpers playing, and returns the first worker. With `is_kept`, they keep the frames compiled.
    pub fn start(
        self: &Rc<Self>,
        script: &Rc<Script>,
        mut settings: Settings,
        (is_kept, no_raster): (bool, bool),
        trial: Option<Trial>,
    ) -> Result<Worker> {
        settings.is_projected |= trial.is_some();
        if trial.is_some_and(|trial| trial.is_solo) {
            (settings.workers, settings.grid) = (1, [1, 1]);
        }
        let level = trial.map_or(Level::Whole, |trial| trial.level);
        let mut helpers = self.helpers[usize::from(settings.in_processes)].borrow_mut();
        for index in 1..settings.workers {
            if helpers.len() < index {
                helpers.push(self.hire(settings.in_processes).context("cannot start a worker")?);
            }
            let order =
                Order { id: script.id, script: path_of(&script.file), index, settings, level, is_kept, no_raster };
            // That a helper has gone is found out while waiting for it.
            _ = writeln!(&helpers[index - 1].line, "{}", serde_json::to_string(&order)?);
        }
        self.playing.set((settings.in_processes, settings.workers));
        let watch = Some((self.clone(), settings.patience));
        let team = Team::new(self.board.clone(), 0, settings.workers, settings.is_projected, watch);
        Ok(Worker::new(team, settings, level, Some((script.clone(), trial.is_some()))))
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.board.notices().is_abandoned.store(true, Ordering::SeqCst);
        for mut helper in self.helpers.iter().flat_map(RefCell::take) {
            if let Some(process) = &mut helper.process {
                _ = process.kill().and_then(|()| process.wait());
                continue;
            }
            // A thread has to be out of the driver before the process exits. One that hangs is not waited for.
            _ = helper.line.shutdown(std::net::Shutdown::Write).and_then(|()| helper.line.set_nonblocking(false));
            _ = helper.line.set_read_timeout(Some(std::time::Duration::from_secs(5)));
            // The line closes before EGL frees its state for that thread, which EGL's exit handler would free again.
            if let (Ok(_), Some(thread)) = (helper.line.read_to_end(&mut Vec::new()), helper.thread) {
                _ = thread.join();
            }
        }
    }
}
