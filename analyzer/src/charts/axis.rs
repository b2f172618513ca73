//! Maps values to positions, with ticks at round numbers.

use std::ops::Range;

pub struct Axis {
    values: Range<f64>,
    pixels: Range<f64>,
    step: f64,
}

impl Axis {
    /// From zero, so that heights compare as the values do, to the tick above `max`.
    pub fn from_zero(max: f64, least_step: f64, pixels: Range<f64>) -> Self {
        let max = max.max(least_step) * 1.03;
        let step = round_step((max / 7.0).max(least_step));
        Self { values: 0.0..(max / step).ceil() * step, pixels, step }
    }

    /// Exactly the frames, with ticks at whole ones. A lone frame stands in the middle.
    pub fn frames(first: f64, last: f64, pixels: Range<f64>) -> Self {
        let values = if last > first { first..last } else { first - 0.5..first + 0.5 };
        Self { values, pixels, step: round_step(((last - first) / 8.0).max(1.0)) }
    }

    pub fn at(&self, value: f64) -> f64 {
        let share = (value - self.values.start) / (self.values.end - self.values.start);
        self.pixels.start + share * (self.pixels.end - self.pixels.start)
    }

    /// Each tick's position and label.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        let (first, last) = ((self.values.start / self.step).ceil(), self.values.end / self.step + 1e-9);
        (first as u64..=last as u64).map(move |no| {
            let value = no as f64 * self.step;
            (self.at(value), if self.step >= 1e10 { format!("{value:.1e}") } else { format!("{value:.decimals$}") })
        })
    }
}

/// The smallest of 1, 2 or 5 times a power of ten that reaches `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0)
}
