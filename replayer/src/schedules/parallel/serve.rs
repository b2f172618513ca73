//! A further worker's side, as a thread or as a process: it plays what it is told to.

use super::Settings;
use super::shared::SharedState;
use super::sync::WorkerSync;
use super::worker::{Level, Worker};
use crate::devices;
use crate::played::Watch;
use crate::player::{Player, PreparedFrames};
use crate::watchdog::{Track, Trail};
use anyhow::{Context, Result};
use reel::{FrameRange, Reel};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::hash_map::Entry;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::Ordering;

/// With this argument, the program has to call [`serve`].
pub const WORKER_COMMAND: &str = "worker";

#[derive(Serialize, Deserialize)]
pub struct WorkerSetup {
    pub trace: PathBuf,
    pub frames: [u64; 2],
    pub device: usize,
    pub shared: PathBuf,
    pub pixels: usize,
    pub trail: Option<PathBuf>,
    pub page_faults: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct PlayRequest {
    pub id: u64,
    pub frames: PathBuf,
    pub index: usize,
    pub settings: Settings,
    pub level: Level,
    pub is_repeated: bool,
    pub no_raster: bool,
}

fn play_requests(socket: &UnixStream, is_process: bool) -> Result<()> {
    let mut lines = BufReader::new(socket).lines();
    let setup: WorkerSetup = serde_json::from_str(&lines.next().context("only a parallel replay starts a worker")??)?;
    setup.trail.as_deref().map(|path| Trail::share(Some(path))).transpose()?;
    let (reel, shared) = (Reel::open(&setup.trace)?, Rc::new(SharedState::open(&setup.shared, setup.pixels)?));
    if is_process {
        devices::prepare_for(&reel);
        setup.page_faults.into_iter().for_each(crate::overrule_page_faults);
    }
    let (range, heartbeat) = (FrameRange { first: setup.frames[0], last: setup.frames[1] }, shared.clone());
    let progress = Rc::new(move |_: &str, _, _| _ = heartbeat.counters().heartbeat.fetch_add(1, Ordering::SeqCst));
    let (mut player, mut kept) =
        (Player::new(&reel, range, devices::reopen(setup.device)?, progress), FxHashMap::default());
    for request in lines {
        let PlayRequest { id, frames, index, settings, level, is_repeated, no_raster } =
            serde_json::from_str(&request?)?;
        Track::adopt(index);
        let sync = WorkerSync::new(shared.clone(), index, settings.workers, settings.is_projected, None);
        let mut worker = Worker::new(sync, settings, level, None);
        if no_raster {
            player.suppress_raster();
        }
        let prepared = match kept.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let file = Reel::open(&frames)?;
                player.rewind = file.frames_from(range.count()).next().transpose()?;
                let frames = file.frames_from(0).take(range.count() as usize);
                if !is_repeated {
                    player.stream_through(&mut worker, "", frames, Watch::default(), |_| Ok(()))?;
                    continue;
                }
                new.insert(PreparedFrames::new(frames)?)
            }
        };
        player.play_through(&mut worker, prepared, Watch::default(), |_| Ok(()))?;
    }
    Ok(())
}

pub(super) fn serve_on(socket: UnixStream, is_process: bool) {
    if let Err(cause) = play_requests(&socket, is_process) {
        _ = write!(&socket, "{cause:#}");
    }
}

/// Works for the process that started this one, whose socket is the standard input.
pub fn serve() -> Result<()> {
    serve_on(std::io::stdin().as_fd().try_clone_to_owned()?.into(), true);
    Ok(())
}
