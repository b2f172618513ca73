//! The first worker's side: it starts the other workers, tells them what to play, and ends them.

use super::Settings;
use super::serve::{self, PlayRequest, WORKER_COMMAND, WorkerSetup};
use super::shared::SharedState;
use super::sync::WorkerSync;
use super::tiles::Tiling;
use super::worker::{Level, Trial, Worker};
use crate::frame_file::FrameFile;
use crate::schedule::Play;
use crate::shared_memory::path_of;
use crate::watchdog::{Fault, Trail};
use anyhow::{Context, Result, bail};
use reel::limits::MAX_SIDE;
use reel::{FrameRange, Reel};
use std::cell::{Cell, RefCell};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;

/// Requests go out through the socket. Only a cause of failure comes back, and the socket closes when the worker ends.
struct WorkerHandle {
    socket: UnixStream,
    process: Option<Child>,
    thread: Option<JoinHandle<()>>,
}

/// The other workers stay from play to play, each with a session of its own.
pub struct WorkerPool {
    shared: Rc<SharedState>,
    setup: WorkerSetup,
    /// Threads, and processes.
    handles: [RefCell<Vec<WorkerHandle>>; 2],
    /// Whether the last play was in processes, and of how many workers.
    playing: Cell<(bool, usize)>,
}

impl WorkerPool {
    pub fn new(reel: &Reel, range: FrameRange, device: usize) -> Result<Rc<WorkerPool>> {
        let pixels = reel
            .index
            .surfaces
            .iter()
            .map(|spec| spec.width.min(MAX_SIDE) as usize * spec.height.min(MAX_SIDE) as usize);
        let shared = SharedState::new(pixels.max().unwrap_or(0))?;
        let setup = WorkerSetup {
            trace: path_of(reel.file()),
            frames: [range.first, range.last],
            device,
            shared: shared.path(),
            pixels: shared.pixels(),
            trail: Trail::path(),
            page_faults: crate::heap::OVERRULED.get().copied(),
        };
        Ok(Rc::new(WorkerPool {
            shared: Rc::new(shared),
            setup,
            handles: Default::default(),
            playing: Cell::default(),
        }))
    }

    fn spawn(&self, in_process: bool) -> Result<WorkerHandle> {
        let (socket, far_end) = UnixStream::pair()?;
        let (process, thread) = if in_process {
            let mut command = Command::new("/proc/self/exe");
            command.arg0("glreel").arg(WORKER_COMMAND).stdin(OwnedFd::from(far_end)).stdout(Stdio::null());
            // SAFETY: one system call. It ends the worker with this process, however that ends.
            unsafe {
                command.pre_exec(|| {
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                    Ok(())
                })
            };
            (Some(command.spawn()?), None)
        } else {
            (None, Some(std::thread::Builder::new().spawn(move || serve::serve_on(far_end, false))?))
        };
        // That a worker has gone is found out while waiting for it. A broken pipe would pass for a closed standard output.
        _ = writeln!(&socket, "{}", serde_json::to_string(&self.setup)?);
        socket.set_nonblocking(true)?;
        Ok(WorkerHandle { socket, process, thread })
    }

    /// Fails if a worker has ended.
    pub(super) fn check(&self) -> Result<()> {
        let (in_processes, workers) = self.playing.get();
        for (number, handle) in (2..=workers).zip(self.handles[usize::from(in_processes)].borrow_mut().iter_mut()) {
            let mut cause = String::new();
            let is_there = handle
                .socket
                .read_to_string(&mut cause)
                .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock);
            match &mut handle.process {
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

    /// Sets the other workers playing, and returns the first worker.
    pub fn start(
        self: &Rc<Self>,
        play: &Play,
        file: &FrameFile,
        tiling: Rc<Tiling>,
        mut settings: Settings,
        trial: Option<Trial>,
    ) -> Result<Worker> {
        settings.is_projected |= trial.is_some();
        if trial.is_some_and(|trial| trial.is_solo) {
            (settings.workers, settings.grid) = (1, [1, 1]);
        }
        let level = trial.map_or(Level::Whole, |trial| trial.level);
        let mut handles = self.handles[usize::from(settings.in_processes)].borrow_mut();
        for index in 1..settings.workers {
            if handles.len() < index {
                handles.push(self.spawn(settings.in_processes).context("cannot start a worker")?);
            }
            let request = PlayRequest {
                id: file.id,
                frames: file.path(),
                index,
                settings,
                level,
                is_repeated: play.is_repeated,
                no_raster: play.no_raster,
            };
            // That a worker has gone is found out while waiting for it.
            _ = writeln!(&handles[index - 1].socket, "{}", serde_json::to_string(&request)?);
        }
        self.playing.set((settings.in_processes, settings.workers));
        let watch = Some((self.clone(), settings.patience));
        let sync = WorkerSync::new(self.shared.clone(), 0, settings.workers, settings.is_projected, watch);
        Ok(Worker::new(sync, settings, level, Some((tiling, trial.is_some()))))
    }
}

impl Drop for WorkerPool {
    fn drop(&mut self) {
        self.shared.counters().is_abandoned.store(true, Ordering::SeqCst);
        for mut handle in self.handles.iter().flat_map(RefCell::take) {
            if let Some(process) = &mut handle.process {
                _ = process.kill().and_then(|()| process.wait());
                continue;
            }
            // A thread has to be out of the driver before the process exits. One that hangs is not waited for.
            _ = handle.socket.shutdown(std::net::Shutdown::Write).and_then(|()| handle.socket.set_nonblocking(false));
            _ = handle.socket.set_read_timeout(Some(std::time::Duration::from_secs(5)));
            // The socket closes before EGL frees its state for that thread, which EGL's exit handler would free again.
            if let (Ok(_), Some(thread)) = (handle.socket.read_to_end(&mut Vec::new()), handle.thread) {
                _ = thread.join();
            }
        }
    }
}
