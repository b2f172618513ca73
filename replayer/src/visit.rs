//! Gives a turn to a thread of the program that only loads data.

use crate::commands::{Event, Op};
use crate::contexts::Binding;
use crate::execute::{FrameClock, FrameRequest, Session};
use crate::watchdog::Track;
use anyhow::Result;
use glapi::{Effect, Func, f};
use std::time::Instant;

/// Whether a call works on objects alone, and so does the same in a context that has no surface.
fn loads_data(func: Func) -> bool {
    let may_touch_surface = matches!(
        func.effect,
        Effect::Draw(_)
            | Effect::Special
            | Effect::Rasterize
            | Effect::Clear
            | Effect::Invalidate
            | Effect::Copy
            | Effect::ReadBack
            | Effect::Attach
    );
    let is_on_framebuffer = func.canonical == f::glBindFramebuffer;
    !(may_touch_surface || is_on_framebuffer) || matches!(func.canonical, f::glGenerateMipmap | f::glCopyBufferSubData)
}

impl Session {
    /// Makes the calls of another of the program's threads on a side thread, if they only load data and the same
    /// binding follows them. Returns how many of `ops` that has dealt with.
    pub fn visit(
        &mut self,
        binding: Binding,
        request: FrameRequest,
        ops: &[Op],
        clock: &mut FrameClock,
    ) -> Result<usize> {
        let (home, events) = (self.contexts.binding(), &request.commands.events);
        let needs_no_surface = |op: &&Op| match **op {
            Op::Call { func, .. } => loads_data(func),
            Op::Event(index) => {
                matches!(events[index as usize], Event::Sync | Event::Locate { .. } | Event::BindAttribute { .. })
            }
            _ => true,
        };
        let count = ops.iter().take_while(needs_no_surface).count();
        let returns = matches!(ops.get(count), Some(&Op::Event(index)) if matches!(events[index as usize], Event::Bind(next) if next == home));
        let Some(thread) = returns.then(|| self.contexts.side_thread(binding)).transpose()?.flatten() else {
            return self.contexts.bind(binding).map(|()| 0);
        };
        self.contexts.yield_thread();
        self.contexts.assume(binding);
        let (track, start) = (Track::ours(), Instant::now());
        let worked = thread.run(|| {
            let start = Instant::now();
            self.execute_ops(request, &ops[..count], clock, track)?;
            self.contexts.yield_thread();
            anyhow::Ok(start.elapsed())
        });
        self.contexts.assume(home);
        // The program's threads did not have to take turns.
        clock.leave_out(start.elapsed().saturating_sub(worked??));
        Ok(count)
    }
}
