//! Guesses which frames are play, and not menus or loading.

use crate::{FrameRange, Index};
use std::collections::BTreeSet;

const FRAMES: usize = 60;
/// A stretch this close to the median in work and in time is as typical as any.
const TYPICAL: f64 = 0.1;

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn gap(figures: [f64; 2], usual: [f64; 2]) -> f64 {
    figures.into_iter().zip(usual).map(|(own, usual)| (own / usual - 1.0).abs()).fold(TYPICAL, f64::max)
}

impl Index {
    /// Draws count for little, since menus draw many sprites with few calls.
    fn weight(&self, frame: u64) -> u64 {
        4 * u64::from(self.draws[frame as usize]) + u64::from(self.calls[frame as usize])
    }

    /// Whether a frame brings far more data than its neighbours. The first one always loads.
    fn is_loading(&self, range: FrameRange) -> bool {
        let data = &self.data_bytes[range.first as usize..=range.last as usize];
        let most = data.iter().min().map(|least| least.saturating_mul(8).saturating_add(1 << 20));
        range.first == 0 || data.iter().max() > most.as_ref()
    }

    /// The stretch whose lightest frame is the heaviest, and that does not load.
    pub fn play(&self) -> Option<FrameRange> {
        let length = (self.calls.len() / 4).clamp(1, FRAMES) as u64;
        let spare = self.frames().checked_sub(length)?;
        // Among equals, the middle of the trace is furthest from start-up and shutdown.
        let score = |range: &FrameRange| {
            let lightest = range.iter().map(|frame| self.weight(frame)).min();
            (!self.is_loading(*range), lightest, std::cmp::Reverse(range.first.abs_diff(spare / 2)))
        };
        (0..=spare).map(|first| FrameRange { first, last: first + length - 1 }).max_by_key(score)
    }

    /// How long the frame took while it was recorded.
    pub fn recorded_ms(&self, frame: u64) -> f64 {
        let start = frame.checked_sub(1).map_or(0, |before| self.nanoseconds[before as usize]);
        self.nanoseconds[frame as usize].saturating_sub(start) as f64 / 1e6
    }

    /// The frames with at least half the work of those of [`Index::play`], in order.
    pub fn frames_of_play(&self) -> Vec<u64> {
        let lightest = self.play().and_then(|range| range.iter().map(|frame| self.weight(frame)).min());
        let first = u64::from(self.frames() > 1);
        (first..self.frames()).filter(|&frame| 2 * self.weight(frame) >= lightest.unwrap_or(0)).collect()
    }

    /// Cuts `frames` into three parts, where their work and time change the most, or else evenly. A few frames give fewer
    /// parts, each of at least `fewest`.
    pub fn parts<'a>(&self, frames: &'a [u64], fewest: usize) -> Vec<&'a [u64]> {
        const BINS: usize = 20;
        const FEWEST_BINS: usize = 3;
        /// What unequal parts cost, against the squared logarithms of the differences within a part.
        const UNEVENNESS: f64 = 0.002;
        let cut = |from: usize, to: usize, of: usize| &frames[from * frames.len() / of..to * frames.len() / of];
        if frames.len() * FEWEST_BINS < BINS * fewest {
            let count = (frames.len() / fewest).clamp(1, 3);
            return (0..count).map(|part| cut(part, part + 1, count)).collect();
        }
        let logarithms = |bin: usize| self.figures(cut(bin, bin + 1, BINS)).map(|figure| figure.max(1e-3).ln());
        let bins = Vec::from_iter((0..BINS).map(logarithms));
        let cost = |part: &[[f64; 2]]| {
            let spread = |figure: usize| {
                let mean = part.iter().map(|bin| bin[figure]).sum::<f64>() / part.len() as f64;
                part.iter().map(|bin| (bin[figure] - mean).powi(2)).sum::<f64>()
            };
            spread(0) + spread(1) + UNEVENNESS * part.len().pow(2) as f64
        };
        let cuts =
            (FEWEST_BINS..BINS).flat_map(|a| (a + FEWEST_BINS..=BINS - FEWEST_BINS).map(move |b| [0, a, b, BINS]));
        let total = |cuts: &[usize; 4]| cuts.windows(2).map(|part| cost(&bins[part[0]..part[1]])).sum::<f64>();
        let best = cuts.min_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or_default();
        best.windows(2).map(|part| cut(part[0], part[1], BINS)).collect()
    }

    /// The median work and recorded time.
    fn figures(&self, frames: &[u64]) -> [f64; 2] {
        let weight = median(frames.iter().map(|&frame| self.weight(frame) as f64));
        [weight, median(frames.iter().map(|&frame| self.recorded_ms(frame)))].map(|figure| figure.unwrap_or(0.0))
    }

    /// By what share a range's work or time is off that of `frames`. It is the same for all that are typical.
    pub fn oddness(&self, range: FrameRange, frames: &[u64]) -> f64 {
        gap(self.figures(&Vec::from_iter(range.iter())), self.figures(frames))
    }

    /// Up to `length` neighbours among `frames` whose work and recorded time are near the medians of all of them, and none
    /// of which is to be `avoided`, if that can be had. Of several it takes the most central.
    pub fn typical(&self, frames: &[u64], length: usize, avoided: &BTreeSet<u64>) -> Option<FrameRange> {
        let runs = || frames.chunk_by(|a, b| a + 1 == *b);
        let length = length.min(runs().map(<[u64]>::len).max()?);
        let (usual, centre) = (self.figures(frames), frames[frames.len() / 2]);
        let score = |window: &[u64]| {
            let range = FrameRange { first: window[0], last: window[length - 1] };
            let is_unfit = self.is_loading(range) || avoided.range(range.iter()).next().is_some();
            (is_unfit, gap(self.figures(window), usual), range.middle().abs_diff(centre), range)
        };
        let windows = runs().flat_map(|run| run.windows(length)).map(score);
        windows.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(a.2.cmp(&b.2))).map(|(.., range)| range)
    }

    /// The same among all frames of play, away from their stutters.
    pub fn typical_of_play(&self, length: usize) -> Option<FrameRange> {
        let play = self.frames_of_play();
        self.typical(&play, length, &self.stutters(&play).into_iter().map(|(frame, _)| frame).collect())
    }

    /// Every how many frames far more data comes than usual, if that goes on through most of `frames`.
    pub fn upload_period(&self, frames: &[u64]) -> Option<u64> {
        let data = |frame: u64| self.data_bytes[frame as usize] as f64;
        let usual = median(frames.iter().map(|&frame| data(frame)))?;
        let bursts = Vec::from_iter(frames.iter().filter(|&&frame| data(frame) > 2.0 * usual + 250e3));
        let period = median(bursts.windows(2).map(|pair| (pair[1] - pair[0]) as f64))? as u64;
        (2 * period * (bursts.len() as u64 - 1) >= frames.len() as u64).then_some(period)
    }

    /// Whether a frame took over twice as long as usual, by a delay that can be seen.
    pub fn is_stutter(ms: f64, usual_ms: f64) -> bool {
        const NOTICED_MS: f64 = 4.0;
        ms > usual_ms + usual_ms.max(NOTICED_MS)
    }

    /// The stutters among `frames`, the worst first, each with its neighbours' median.
    pub fn stutters(&self, frames: &[u64]) -> Vec<(u64, f64)> {
        const NEIGHBOURS: usize = 30;
        let around = |at: usize| &frames[at.saturating_sub(NEIGHBOURS)..frames.len().min(at + NEIGHBOURS)];
        let usual = |at: usize| median(around(at).iter().map(|&frame| self.recorded_ms(frame)));
        let mut stutters = Vec::from_iter((0..frames.len()).filter_map(|at| Some((frames[at], usual(at)?))));
        stutters.retain(|&(frame, usual)| Index::is_stutter(self.recorded_ms(frame), usual));
        stutters.sort_by(|a, b| (self.recorded_ms(b.0) - b.1).total_cmp(&(self.recorded_ms(a.0) - a.1)));
        stutters
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A menu, then a quiet start, then 300 ordinary frames with a hitch at 250, then a busy end.
    fn game() -> Index {
        let mut index = Index::default();
        for frame in 0..600 {
            let (draws, ms) = match frame {
                ..100 => (5, 2),
                100..150 => (300, 15),
                250 => (400, 90),
                150..450 => (400, 20),
                _ => (520, 26),
            };
            index.draws.push(draws);
            index.calls.push(10 * draws);
            index.data_bytes.push(if frame == 155 { 30 << 20 } else { 1000 });
            index.nanoseconds.push(index.nanoseconds.last().unwrap_or(&0) + ms * 1_000_000);
        }
        index
    }

    #[test]
    fn typical_frames_are_neither_menu_nor_loading_nor_the_busiest() {
        let index = game();
        let play = index.frames_of_play();
        assert_eq!((play[0], play.len()), (100, 500));
        let none = BTreeSet::new();
        assert_eq!(index.typical(&play, 20, &none), Some(FrameRange { first: 341, last: 360 }));
        assert_eq!(index.typical(&play, 20, &[345].into()), Some(FrameRange { first: 346, last: 365 }));
        assert_eq!(index.typical(&[7, 9, 10, 12], 20, &none), Some(FrameRange { first: 9, last: 10 }));
        assert_eq!(Index::default().typical(&Index::default().frames_of_play(), 20, &none), None);
    }

    #[test]
    fn the_play_is_cut_where_it_changes_and_evenly_where_it_does_not() {
        let index = game();
        let ends = |frames: std::ops::Range<u64>| {
            Vec::from_iter(index.parts(&Vec::from_iter(frames), 2).iter().map(|part| [part[0], part[part.len() - 1]]))
        };
        assert_eq!(ends(0..600), [[0, 89], [90, 449], [450, 599]]);
        assert_eq!(ends(260..440).iter().map(|[first, last]| last - first + 1).min(), Some(54));
        assert_eq!(ends(1..6), [[1, 2], [3, 5]]);
        assert_eq!(ends(1..2), [[1, 1]]);
    }

    #[test]
    fn uploads_have_a_period_only_if_they_go_on() {
        let mut index = game();
        let play = index.frames_of_play();
        (100..130).step_by(5).for_each(|frame| index.data_bytes[frame] = 4 << 20);
        assert_eq!(index.upload_period(&play), None);
        (130..600).step_by(5).for_each(|frame| index.data_bytes[frame] = 4 << 20);
        assert_eq!(index.upload_period(&play), Some(5));
    }

    #[test]
    fn a_scene_that_gets_heavier_is_no_stutter() {
        let index = game();
        assert_eq!(index.stutters(&index.frames_of_play()), [(250, 20.0)]);
    }
}
