//! The GPU's time for each frame, from two timestamp queries. A reading counts only if the wall clock allows it.

use crate::clock::ms;
use crate::contexts::Contexts;
use crate::undo::{delete, generate};
use driver::Live;
use glapi::{Func, f, gl};
use std::ops::Range;
use std::time::Instant;

/// By how much the two clocks may disagree: as a share, and in milliseconds.
const DRIFT: f64 = 0.02;
const SLACK_MS: f64 = 0.1;

/// The queries around one frame.
pub struct Stamps {
    context: u32,
    queries: [u32; 2],
    start: Instant,
}

/// A frame on both clocks. On the wall clock, it runs from its first call until it was seen to be complete.
#[derive(Clone)]
struct Span {
    nanoseconds: Range<u64>,
    wall: Range<Instant>,
}

#[derive(Default)]
pub struct GpuTimer {
    last: Option<Span>,
}

/// To make a query, to stamp it, to read it and to delete it.
fn functions(live: &Live) -> Option<[Func; 4]> {
    if live.version.es {
        live.has("GL_EXT_disjoint_timer_query").then_some([
            f::glGenQueriesEXT,
            f::glQueryCounterEXT,
            f::glGetQueryObjectui64vEXT,
            f::glDeleteQueriesEXT,
        ])
    } else {
        live.offers(33, 0, "GL_ARB_timer_query").then_some([
            f::glGenQueries,
            f::glQueryCounter,
            f::glGetQueryObjectui64v,
            f::glDeleteQueries,
        ])
    }
}

fn stamp(live: &Live) -> Option<u32> {
    let [make, counter, ..] = functions(live)?;
    let query = generate(live, make);
    // SAFETY: no pointers.
    unsafe { live.gl.call(counter, &[query.into(), gl::TIMESTAMP.into()]) };
    Some(query)
}

impl Span {
    /// The milliseconds that the GPU spent on it, unless the wall clock rules its timestamps out.
    fn busy_ms(&self, before: Option<&Span>) -> Option<f64> {
        let between = |from: u64, to: u64| to.checked_sub(from).map(|nanoseconds| nanoseconds as f64 / 1e6);
        let fits =
            |ms_on_gpu: f64, wall: Range<Instant>| ms_on_gpu <= ms(wall.end - wall.start) * (1.0 + DRIFT) + SLACK_MS;
        let whole = between(self.nanoseconds.start, self.nanoseconds.end).filter(|&ms| ms > 0.0)?;
        let Some(before) = before else { return fits(whole, self.wall.clone()).then_some(whole) };
        // A clock that runs too slowly shows in the time since the start of the frame before.
        let since = between(before.nanoseconds.start, self.nanoseconds.end)?;
        let least = ms(self.wall.start.saturating_duration_since(before.wall.end)) * (1.0 - DRIFT) - SLACK_MS;
        // A GPU may stamp a frame's start while it still works on the frame before.
        let own = between(before.nanoseconds.end, self.nanoseconds.end)?.min(whole);
        (fits(whole, self.wall.clone()) && fits(since, before.wall.start..self.wall.end) && since >= least)
            .then_some(own)
    }
}

impl GpuTimer {
    /// Before a frame's first call.
    pub fn start(&mut self, contexts: &mut Contexts) -> Option<Stamps> {
        let (context, start) = (contexts.current(), Instant::now());
        Some(Stamps { context, queries: [stamp(contexts.live().ok()?)?, 0], start })
    }

    /// After its last. Queries belong to their context, so a frame that ends in another has no time.
    pub fn stop(&mut self, contexts: &mut Contexts, stamps: Stamps) -> Option<Stamps> {
        let is_same = contexts.current() == stamps.context;
        let end = stamp(contexts.live().ok().filter(|_| is_same)?)?;
        Some(Stamps { queries: [stamps.queries[0], end], ..stamps })
    }

    /// Once the frame is complete.
    pub fn read(&mut self, live: &Live, Stamps { queries, start, .. }: Stamps) -> Option<f64> {
        let [.., read, remove] = functions(live)?;
        let [first, last] = queries.map(|query| {
            let mut nanoseconds = 0u64;
            // SAFETY: there is room for the answer. With a query buffer bound, GL refuses the address as an offset.
            unsafe { live.gl.call(read, &[query.into(), gl::QUERY_RESULT.into(), &raw mut nanoseconds as u64]) };
            nanoseconds
        });
        let span = Span { nanoseconds: first..last, wall: start..Instant::now() };
        delete(live, remove, &queries);
        span.busy_ms(self.last.replace(span.clone()).as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn a_reading_counts_only_within_what_the_wall_clock_saw() {
        let origin = Instant::now();
        let span = |gpu: Range<u64>, wall: Range<u64>| Span {
            nanoseconds: gpu.start * 1_000_000..gpu.end * 1_000_000,
            wall: origin + Duration::from_millis(wall.start)..origin + Duration::from_millis(wall.end),
        };
        let before = span(502..510, 0..11);
        assert_eq!(before.busy_ms(None), Some(8.0));
        assert_eq!(span(510..519, 3..20).busy_ms(Some(&before)), Some(9.0));
        assert_eq!(span(505..519, 3..20).busy_ms(Some(&before)), Some(9.0), "it started under the frame before");
        assert_eq!(span(0..1_000_000, 0..11).busy_ms(None), None, "longer than the frame");
        assert_eq!(span(7..7, 0..11).busy_ms(None), None, "a counter that stands still");
        assert_eq!(span(900..905, 3..20).busy_ms(Some(&before)), None, "a clock that jumps");
        assert_eq!(span(511..512, 100..120).busy_ms(Some(&before)), None, "a clock that is too slow");
    }
}
