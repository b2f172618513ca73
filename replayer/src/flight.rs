//! The frames that the driver has not finished. A game goes on to its next frame while the GPU draws the last, so a
//! frame's time is that of its calls, and of the wait for it once the next has been submitted too.

use crate::clock::ms;
use crate::contexts::{Binding, Contexts};
use crate::gpu_timer::{GpuTimer, Stamps};
use driver::gl;
use glapi::gl;
use std::collections::VecDeque;
use std::time::Instant;

/// How many frames may be queued while the next is submitted.
const QUEUED: usize = 1;
/// How long a replay waits for any fence.
pub const FENCE_NANOSECONDS: u64 = 10_000_000_000;

/// How a frame's time ends.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ending {
    /// Once the driver has drawn it, before the next one starts.
    Finished,
    InFlight,
    /// In flight, with no frame to follow at once.
    Last,
    /// With its calls. The caller sees to the rest.
    Submitted,
}

/// What is known of a frame only once it has been drawn.
#[derive(Default)]
pub struct Landing {
    pub wait_ms: f64,
    pub gpu_ms: Option<f64>,
}

/// The time of a frame that none follows, and its [overhang](crate::PlayedFrame::overhang_ms). In a game, the next frame's
/// calls would overlap the wait for it, but only for as long as they are not blocked themselves.
pub fn last_frame(calls_ms: f64, unblocked_ms: f64, wait_ms: f64) -> (f64, f64) {
    (calls_ms.max(wait_ms), (calls_ms.min(wait_ms) - unblocked_ms).max(0.0))
}

struct Queued {
    binding: Binding,
    /// 0 if there is nothing to wait for.
    fence: u64,
    stamps: Option<Stamps>,
}

#[derive(Default)]
pub struct Flight {
    queued: VecDeque<Queued>,
    /// One for each frame that has left the queue, in their order.
    pub landed: VecDeque<Landing>,
    pub timer: GpuTimer,
}

impl Flight {
    /// Ends a frame's calls. Unless the context has fences, that finishes it.
    pub fn depart(&mut self, contexts: &mut Contexts, ending: Ending, stamps: Option<Stamps>) {
        let (binding, mut fence) = (contexts.binding(), 0);
        let stamps = stamps.and_then(|stamps| self.timer.stop(contexts, stamps));
        if let Ok(live) = contexts.live() {
            // SAFETY: no pointers.
            unsafe {
                match ending {
                    Ending::Submitted => {}
                    Ending::InFlight | Ending::Last if live.offers(32, 30, "GL_ARB_sync") => {
                        fence = gl!(live, glFenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0));
                    }
                    _ => _ = gl!(live, glFinish()),
                }
            }
        }
        self.queued.push_back(Queued { binding, fence, stamps });
    }

    /// Waits until no more frames are queued than a game would have. With `all`, until there is none.
    pub fn land(&mut self, contexts: &mut Contexts, all: bool) {
        while (self.queued.len() > if all { 0 } else { QUEUED } || self.queued.front().is_some_and(|it| it.fence == 0))
            && let Some(Queued { binding, fence, stamps }) = self.queued.pop_front()
        {
            let landing = contexts.in_binding(binding, |live| {
                let start = Instant::now();
                if fence != 0 {
                    // SAFETY: GL checks that the fence is still one.
                    unsafe {
                        gl!(live, glClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, FENCE_NANOSECONDS));
                        gl!(live, glDeleteSync(fence));
                    }
                }
                Landing {
                    wait_ms: ms(start.elapsed()),
                    gpu_ms: stamps.and_then(|stamps| self.timer.read(live, stamps)),
                }
            });
            self.landed.push_back(landing.unwrap_or_default());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_wait_for_the_frame_before_do_not_hide_the_wait_for_their_own() {
        assert_eq!(last_frame(2.0, 2.0, 30.0), (30.0, 0.0));
        assert_eq!(last_frame(20.0, 20.0, 5.0), (20.0, 0.0));
        // The first frame had nothing to wait for, and took 2 ms of its 30.
        assert_eq!(last_frame(30.0, 2.0, 30.0), (30.0, 28.0));
    }
}
