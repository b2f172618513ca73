//! The clocks that `std` does not give.

fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: there is room for the answer.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// All processes share it.
pub fn monotonic() -> u64 {
    nanoseconds(libc::CLOCK_MONOTONIC)
}

/// Of all threads, the driver's included.
pub fn cpu_ms() -> f64 {
    nanoseconds(libc::CLOCK_PROCESS_CPUTIME_ID) as f64 / 1e6
}

/// Of the calling thread alone.
pub fn thread_cpu_ms() -> f64 {
    nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID) as f64 / 1e6
}

pub fn ms(duration: std::time::Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
