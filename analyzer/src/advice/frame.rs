//! What a frame's time is made of, which part holds the game back, and what rate a speedup would give.
//!
//! The game's own work and its GL calls take turns on one thread. The driver's threads and the GPU run beside that
//! thread, so a frame takes as long as the slower of the two sides, and not as their sum.

use serde::Serialize;

/// The thread counts as the slower side unless the interval is this much longer.
const OVERLAPPING: f64 = 1.05;

/// Milliseconds of a replayed frame, with frames in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct FrameTime {
    pub interval: f64,
    /// The part of that in which the thread is in GL calls, waiting or not.
    pub submit: f64,
    /// That thread's CPU time, and the GPU's time if it is known.
    pub cpu: f64,
    pub gpu: Option<f64>,
}

impl FrameTime {
    /// With `game` milliseconds of the game's own in each frame.
    pub fn in_game(&self, game: f64) -> f64 {
        self.interval.max(game + self.submit)
    }

    /// The same proportions, at another interval.
    pub fn at(&self, interval: f64) -> FrameTime {
        let scale = interval / self.interval;
        FrameTime { interval, submit: scale * self.submit, cpu: scale * self.cpu, gpu: self.gpu.map(|gpu| scale * gpu) }
    }
}

/// Milliseconds of a frame that is finished before the next begins.
#[derive(Clone, Copy, Default)]
pub struct Serial {
    pub ms: f64,
    pub upload_ms: f64,
    pub swap_ms: f64,
}

/// The work in a frame. The GL parts add up to its serial time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Split {
    /// Outside GL, while it was recorded. `None` if the recording does not tell.
    pub game: Option<f64>,
    pub calls: f64,
    pub geometry: f64,
    pub pixels: f64,
    pub compute: f64,
    pub uploads: f64,
    pub presenting: f64,
}

impl Split {
    /// `bare` is the frame without raster. `geometry` and `compute` are what that saves by drawing next to no vertices,
    /// and by dispatching nothing. Where noise makes the measurements overlap, the later part gives way.
    pub fn new(game: Option<f64>, whole: Serial, bare: Serial, geometry: f64, compute: f64) -> Split {
        let mut rest = whole.ms;
        let mut take = |ms: f64| {
            let taken = ms.clamp(0.0, rest);
            rest -= taken;
            taken
        };
        // With raster, an upload also waits for the pixels before it.
        let (presenting, uploads) = (take(whole.swap_ms), take(bare.upload_ms));
        let drawing = (bare.ms - bare.swap_ms - bare.upload_ms).max(0.0);
        let compute = take(compute.min(drawing));
        let geometry = take(geometry.min(drawing - compute));
        let calls = take(drawing - compute - geometry);
        Split { game, calls, geometry, pixels: rest, compute, uploads, presenting }
    }

    pub fn named(&self) -> [(&'static str, f64); 7] {
        [
            ("the game's own time", self.game.unwrap_or(0.0)),
            ("GL calls", self.calls),
            ("geometry", self.geometry),
            ("pixels", self.pixels),
            ("compute", self.compute),
            ("uploads", self.uploads),
            ("presenting", self.presenting),
        ]
    }

    /// Those that are known, without compute if there is none.
    pub fn shown(&self) -> impl Iterator<Item = (usize, (&'static str, f64))> {
        let is_left_out = |place: usize| place == 0 && self.game.is_none() || place == 4 && self.compute == 0.0;
        self.named().into_iter().enumerate().filter(move |(place, _)| !is_left_out(*place))
    }

    pub fn total(&self) -> f64 {
        self.named().iter().map(|(_, ms)| ms).sum()
    }

    /// The largest part on the slower side, and its milliseconds.
    pub fn bottleneck(&self, frame: &FrameTime) -> (&'static str, f64) {
        let mut felt = *self;
        if frame.interval > OVERLAPPING * (self.game.unwrap_or(0.0) + frame.submit) {
            felt.game = None;
        } else {
            // Of the GPU's work, the thread feels only what it does itself or waits for.
            let in_calls = (frame.submit - self.calls - self.uploads - self.presenting).max(0.0);
            let share = (in_calls / (self.geometry + self.pixels + self.compute).max(f64::MIN_POSITIVE)).min(1.0);
            [felt.geometry, felt.pixels, felt.compute] =
                [self.geometry, self.pixels, self.compute].map(|ms| share * ms);
        }
        let parts = felt.named().into_iter().zip(self.named());
        parts.max_by(|a, b| a.0.1.total_cmp(&b.0.1)).map(|(_, part)| part).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(interval: f64, submit: f64) -> FrameTime {
        FrameTime { interval, submit, ..FrameTime::default() }
    }

    #[test]
    fn the_parts_add_up_to_the_frame_even_where_the_measurements_disagree() {
        let parts = |whole, geometry, compute| {
            let serial = |ms, upload_ms| Serial { ms, upload_ms, swap_ms: 1.0 };
            Split::new(Some(20.0), serial(whole, 9.0), serial(10.0, 2.0), geometry, compute).named().map(|(_, ms)| ms)
        };
        assert_eq!(parts(30.0, 3.0, 1.0), [20.0, 3.0, 3.0, 20.0, 1.0, 2.0, 1.0]);
        assert_eq!(parts(9.0, 8.0, 0.0), [20.0, 0.0, 6.0, 0.0, 0.0, 2.0, 1.0]);
    }

    #[test]
    fn a_frame_takes_as_long_as_its_slower_side() {
        let split = |game| Split { game: Some(game), calls: 3.0, pixels: 10.0, ..Split::default() };
        let (on_gpu, waiting) = (frame(10.0, 3.0), frame(13.0, 13.0));
        assert_eq!((on_gpu.in_game(4.0), split(4.0).bottleneck(&on_gpu).0), (10.0, "pixels"));
        assert_eq!((on_gpu.in_game(8.0), split(8.0).bottleneck(&on_gpu).0), (11.0, "the game's own time"));
        assert_eq!((waiting.in_game(8.0), split(8.0).bottleneck(&waiting).0), (21.0, "pixels"));
        assert_eq!(on_gpu.at(5.0).in_game(8.0), 9.5, "the game's own time is not sped up");
    }
}
