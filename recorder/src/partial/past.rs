//! The thread that boils the frames which are not kept down to the calls that still matter, and that writes the last frames.
//! Neither may hold up the draining of the ring.

use super::queue::Excerpt;
use super::restore::{Contents, Snapshot};
use anyhow::{Context, Result, anyhow};
use glapi::f;
use output::Draft;
use reel::{Calls, Index, Reel};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use trim::Running;

/// When so many wait, the program has to.
const MOST_TASKS: usize = 32;

type Task = Box<dyn FnOnce(&mut Result<Running>) + Send>;

pub struct Past(SyncSender<Task>);

/// Waits for a task's result.
pub fn result<T>(receiver: &Receiver<Result<T>>) -> Result<T> {
    receiver.recv().context("the thread that follows the program's objects has ended")?
}

/// The calls that stand for all that has been followed, with the snapshot's contents put back. They start the loading.
pub fn setup(running: &mut Running, snapshot: &Snapshot) -> Result<Calls> {
    let (mut calls, mut result) = (Calls::default(), Ok(()));
    calls.push_words(f::reelLoading, &[true]);
    let kept = running.setup(|deletion, binding, out| {
        if result.is_ok() {
            result = snapshot.put_back(Some(deletion), binding, out);
        }
    });
    calls.extend(kept.iter());
    result.and_then(|()| snapshot.put_back(None, snapshot.binding, &mut calls)).map(|()| calls)
}

impl Past {
    pub fn start() -> Past {
        let (tasks, waiting) = sync_channel::<Task>(MOST_TASKS);
        std::thread::spawn(move || {
            let mut running = Ok(Running::default());
            waiting.into_iter().for_each(|task| task(&mut running));
        });
        Past(tasks)
    }

    /// For work that has no answer. If it fails, every later answer is that error.
    fn tell(&self, work: impl FnOnce(&mut Running) -> Result<()> + Send + 'static) {
        _ = self.0.send(Box::new(move |state| {
            if let Ok(Err(cause)) = state.as_mut().map(work) {
                *state = Err(cause);
            }
        }));
    }

    fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Running) -> Result<T> + Send + 'static,
    ) -> Receiver<Result<T>> {
        let (answer, receiver) = sync_channel(1);
        _ = self.0.send(Box::new(move |state| {
            _ = answer.send(state.as_mut().map_err(|cause| anyhow!("{cause:#}")).and_then(work));
        }));
        receiver
    }

    pub fn follow(&self, calls: Calls) {
        self.tell(move |running| {
            running.follow(&calls);
            Ok(())
        });
    }

    pub fn follow_file(&self, file: Arc<Draft>) {
        self.tell(move |running| {
            Reel::open(&file.path())?.frames_from(0).try_for_each(|calls| calls.map(|calls| running.follow(&calls)))
        });
    }

    pub fn compress(&self, contents: Arc<Contents>) {
        self.tell(move |_| contents.compress());
    }

    pub fn setup(&self, snapshot: Snapshot) -> Result<Calls> {
        result(&self.ask(move |running| setup(running, &snapshot)))
    }

    pub fn write(&self, excerpt: Excerpt, draft: Draft) -> Receiver<Result<(Draft, Index)>> {
        self.ask(move |running| {
            let write = |file: &std::fs::File| Ok((excerpt.write(running, file)?, file.sync_all()?));
            draft.fill(write).map(|(index, ())| (draft, index))
        })
    }
}
