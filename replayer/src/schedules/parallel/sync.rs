//! How workers wait for each other, and where their time goes.
//!
//! To project a frame they take turns. Each has a clock that runs only during its own, and the turn always goes to
//! the one whose clock is furthest behind. So queues are served in the order that a core for each would give.

use super::WorkerPool;
use super::shared::{Counters, SharedState};
use crate::clock::monotonic;
use crate::watchdog::{Fault, Track, Trail};
use anyhow::{Result, bail, ensure};
use std::rc::Rc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

const POLLS_A_SECOND: u32 = 10;
/// The clock of a worker that cannot take the turn.
const BLOCKED: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub enum Work {
    State,
    Serial,
    Drawing,
    Binning,
    Merging,
    Sync,
}

/// A worker's milliseconds in one frame. For the rest of it, the worker was idle.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub state: f64,
    pub serial: f64,
    pub drawing: f64,
    pub binning: f64,
    pub merging: f64,
    /// From the last worker's arrival at a barrier until this one went on.
    pub sync: f64,
}

pub struct WorkerSync {
    pub shared: Rc<SharedState>,
    pub index: usize,
    pub size: usize,
    takes_turns: bool,
    /// The first worker watches over the others, for so many seconds.
    watch: Option<(Rc<WorkerPool>, u32)>,
    /// When this worker's clock was 0, and what it showed at the last lap.
    origin: u64,
    lapped: u64,
    nanoseconds: [u64; 6],
}

fn futex(word: &AtomicU32, operation: i32, value: u32) {
    let timeout = libc::timespec { tv_sec: 0, tv_nsec: (1_000_000_000 / POLLS_A_SECOND).into() };
    // SAFETY: the word and the timeout outlive the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, &raw const timeout) };
}

fn announce(word: &AtomicU32, value: u32) {
    word.store(value, SeqCst);
    futex(word, libc::FUTEX_WAKE, i32::MAX as u32);
}

impl WorkerSync {
    pub fn new(
        shared: Rc<SharedState>,
        index: usize,
        size: usize,
        takes_turns: bool,
        watch: Option<(Rc<WorkerPool>, u32)>,
    ) -> WorkerSync {
        WorkerSync { shared, index, size, takes_turns, watch, origin: 0, lapped: 0, nanoseconds: [0; 6] }
    }

    fn counters(&self) -> &Counters {
        self.shared.counters()
    }

    /// Nanoseconds into the frame.
    pub fn clock(&self) -> u64 {
        monotonic().saturating_sub(self.origin)
    }

    pub fn spent(&self, work: Work) -> u64 {
        self.nanoseconds[work as usize]
    }

    /// Books the time since the last lap.
    pub fn lap(&mut self, work: Work) {
        let now = self.clock();
        self.nanoseconds[work as usize] += now.saturating_sub(std::mem::replace(&mut self.lapped, now));
    }

    pub fn leave_out(&mut self, untimed: Duration) {
        self.origin += untimed.as_nanos() as u64;
    }

    fn wait(&self, word: &AtomicU32, is_over: impl Fn(u32) -> bool) -> Result<()> {
        let (counters, mut heartbeat, mut silent_polls) = (self.counters(), 0, 0);
        counters.heartbeat.fetch_add(1, SeqCst);
        counters.slots[self.index].is_waiting.store(true, SeqCst);
        while let Some(value) = Some(word.load(SeqCst)).filter(|&value| !is_over(value)) {
            Track::waiting(|| futex(word, libc::FUTEX_WAIT, value));
            if word.load(SeqCst) != value {
                continue;
            }
            ensure!(!counters.is_abandoned.load(SeqCst), "the replay has ended");
            let Some((pool, patience)) = &self.watch else { continue };
            pool.check()?;
            // Polls are counted and not seconds, so that being suspended does not look like a hang.
            let now = counters.heartbeat.load(SeqCst);
            silent_polls = if std::mem::replace(&mut heartbeat, now) == now { silent_polls + 1 } else { 0 };
            let busy = (0..self.size).find(|&worker| !counters.slots[worker].is_waiting.load(SeqCst));
            if silent_polls >= patience * POLLS_A_SECOND {
                let who = busy.map_or("a worker".to_owned(), |worker| format!("worker {}", worker + 1));
                let place = busy.map(|worker| Trail::get().tracks[worker].whereabouts()).unwrap_or_default();
                let advice = "and is taken to hang; the option patience= allows more";
                bail!(Fault(format!("{who} has been silent for {patience} s{place}, {advice}")));
            }
        }
        counters.slots[self.index].is_waiting.store(false, SeqCst);
        Ok(())
    }

    /// Returns the moment at which the last worker arrived.
    fn barrier(&self) -> Result<u64> {
        let counters = self.counters();
        let openings = counters.openings.load(SeqCst);
        if counters.arrived.fetch_add(1, SeqCst) as usize + 1 == self.size {
            counters.arrived.store(0, SeqCst);
            counters.opened_at.store(monotonic(), SeqCst);
            announce(&counters.openings, openings.wrapping_add(1));
        }
        self.wait(&counters.openings, |now| now != openings)?;
        Ok(counters.opened_at.load(SeqCst))
    }

    fn hand_over(&self) {
        let counters = self.counters();
        let next = (0..self.size).min_by_key(|&worker| counters.slots[worker].clock.load(SeqCst));
        announce(&counters.turn, next.unwrap_or(0) as u32);
    }

    fn await_turn(&mut self) -> Result<()> {
        self.wait(&self.counters().turn, |turn| turn as usize == self.index)?;
        self.lapped = self.counters().slots[self.index].clock.load(SeqCst);
        self.origin = monotonic() - self.lapped;
        Ok(())
    }

    /// Starts the frame's clock once all are ready.
    pub fn start(&mut self) -> Result<()> {
        if self.index == 0 {
            self.counters().turn.store(0, SeqCst);
            self.counters().tickets.store(0, SeqCst);
            self.counters().slots.iter().for_each(|worker| worker.clock.store(0, SeqCst));
        }
        (self.origin, self.lapped, self.nanoseconds) = (self.barrier()?, 0, [0; 6]);
        self.lap(Work::Sync);
        if self.takes_turns {
            self.nanoseconds = [0; 6];
            self.await_turn()?;
        }
        Ok(())
    }

    /// Waits for all the others. What came before must have been booked.
    pub fn meet(&mut self) -> Result<()> {
        if !self.takes_turns {
            self.lapped = self.barrier()?.saturating_sub(self.origin);
            self.lap(Work::Sync);
            return Ok(());
        }
        let counters = self.counters();
        counters.latest.fetch_max(self.clock(), SeqCst);
        counters.slots[self.index].clock.store(BLOCKED, SeqCst);
        if counters.met.fetch_add(1, SeqCst) as usize + 1 == self.size {
            let latest = counters.latest.swap(0, SeqCst);
            counters.met.store(0, SeqCst);
            counters.slots[..self.size].iter().for_each(|worker| worker.clock.store(latest, SeqCst));
        }
        self.hand_over();
        self.await_turn()
    }

    /// The next number of the frame's queue. What came before must have been booked.
    pub fn ticket(&mut self) -> Result<usize> {
        if self.takes_turns {
            self.counters().slots[self.index].clock.store(self.clock(), SeqCst);
            self.hand_over();
            self.await_turn()?;
        }
        self.counters().heartbeat.fetch_add(1, SeqCst);
        Ok(self.counters().tickets.fetch_add(1, SeqCst) as usize)
    }

    /// Ends the frame, and returns every worker's times.
    pub fn end(&mut self) -> Result<Vec<Times>> {
        let slots = &self.counters().slots[..self.size];
        slots[self.index].nanoseconds.iter().zip(self.nanoseconds).for_each(|(slot, spent)| slot.store(spent, SeqCst));
        if self.takes_turns {
            slots[self.index].clock.store(BLOCKED, SeqCst);
            self.hand_over();
        }
        self.barrier()?;
        let times = slots.iter().map(|worker| {
            let [state, serial, drawing, binning, merging, sync] =
                worker.nanoseconds.each_ref().map(|spent| spent.load(SeqCst) as f64 / 1e6);
            Times { state, serial, drawing, binning, merging, sync }
        });
        Ok(times.collect())
    }
}
