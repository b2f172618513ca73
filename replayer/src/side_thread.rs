//! Stands in for a thread of the program that loads data beside the one that draws. Its context stays current here, so
//! the drawing context is neither flushed nor rebound for each of its calls.

use crate::platform::Loan;
use anyhow::{Context, Result, ensure};
use std::sync::mpsc::{Receiver, RecvError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const SPIN: Duration = Duration::from_micros(100);

/// Work that borrows from a thread which waits for it.
struct Errand(*mut dyn FnMut());

// SAFETY: its owner waits until it is done, so only one thread at a time touches what it borrows.
unsafe impl Send for Errand {}

pub struct SideThread {
    errands: Option<Sender<Errand>>,
    done: Receiver<bool>,
    thread: Option<JoinHandle<()>>,
}

/// Turns are often short and close together, and a thread that has slept runs slowly at first.
fn receive<T>(inbox: &Receiver<T>) -> Result<T, RecvError> {
    let start = Instant::now();
    while start.elapsed() < SPIN {
        if let Ok(message) = inbox.try_recv() {
            return Ok(message);
        }
        std::hint::spin_loop();
    }
    inbox.recv()
}

impl SideThread {
    /// The context must not be current anywhere.
    pub fn start(context: Loan) -> Result<SideThread> {
        let ((errands, inbox), (outbox, done)) = (channel::<Errand>(), channel());
        let thread = std::thread::Builder::new().spawn(move || {
            _ = outbox.send(context.make_current());
            while let Ok(errand) = receive(&inbox) {
                // SAFETY: see `Errand`.
                unsafe { (*errand.0)() };
                _ = outbox.send(true);
            }
            context.release();
        })?;
        let side = SideThread { errands: Some(errands), done, thread: Some(thread) };
        ensure!(side.done.recv() == Ok(true), "cannot make a context current on a second thread");
        Ok(side)
    }

    /// `work` must not depend on this thread's locals.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let (mut work, mut result) = (Some(work), None);
        let errand: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
        // SAFETY: only the lifetime changes, and this waits until the other thread is done with it or gone.
        let errand = Errand(unsafe { std::mem::transmute::<&mut dyn FnMut(), *mut dyn FnMut()>(errand) });
        if self.errands.as_ref().is_some_and(|errands| errands.send(errand).is_ok()) {
            _ = receive(&self.done);
        }
        result.context("a thread of the replay has ended")
    }
}

impl Drop for SideThread {
    fn drop(&mut self) {
        self.errands = None;
        self.thread.take().map(JoinHandle::join);
    }
}
