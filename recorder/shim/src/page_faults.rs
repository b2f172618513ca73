//! Counts the process's page faults. Many in every frame show that `malloc` hands memory back to the kernel between
//! frames, which can cost a driver most of its time, and which a replay then has to do too.

use crate::stream;
use crate::sys::{PAGE, Usage, page_faults};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static MARK: AtomicU64 = AtomicU64::new(0);
static EXCUSED: AtomicU64 = AtomicU64::new(0);

/// For faults that the recorder has caused.
pub fn excuse(faults: u64) {
    EXCUSED.fetch_add(faults, Relaxed);
}

/// Without those, and without those of the ring's first lap.
fn of_program() -> u64 {
    page_faults(Usage::Process).saturating_sub(stream::touched_bytes() / PAGE + EXCUSED.load(Relaxed))
}

pub fn mark() {
    MARK.store(of_program(), Relaxed);
}

pub fn since_mark() -> Option<u64> {
    let mark = MARK.load(Relaxed);
    of_program().checked_sub(mark).filter(|_| mark != 0)
}
