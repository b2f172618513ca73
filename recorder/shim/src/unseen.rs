//! Tells the user of calls that the driver got and the trace lacks.

use crate::link::{self, Notice};
use crate::loader::DRIVER;
use crate::stream;
use glapi::{Func, f, gl};
use std::sync::atomic::{AtomicBool, Ordering};

/// In the trace, if this process has one.
pub fn report(calls: &str) {
    if stream::is_recording() {
        stream::unrecorded(calls);
    } else {
        link::notify(Notice::Warning, &format!("could not record {calls}"));
    }
}

/// For a call on a thread that has no context that we know of. Mostly it has none, and the call does nothing.
#[cold]
pub fn check_for_context(func: Func) {
    static TOLD: AtomicBool = AtomicBool::new(false);
    // SAFETY: it takes no pointer. No `glBegin` has gone unchecked, so it is allowed here.
    let has_context = || unsafe { DRIVER.call(f::glGetString, &[gl::VERSION.into()]) } != 0;
    if func.work.touches_contents() && !TOLD.load(Ordering::Relaxed) && has_context() {
        TOLD.store(true, Ordering::Relaxed);
        report("calls in a context that was made current out of the shim's sight");
    }
}
