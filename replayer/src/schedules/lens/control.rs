//! Chooses the factor of the resolution that holds a frame rate.

use super::{CONTROLLER, EVERY, FPS, MAX, MIN};
use transform::Chosen;

const DEADBAND_FPS: f64 = 2.0;

#[derive(Clone, Copy)]
pub struct Settings {
    fps: f64,
    pub range: [f64; 2],
    every_ms: f64,
    has_deadband: bool,
}

impl Settings {
    pub fn of(chosen: &Chosen) -> Result<Settings, String> {
        let [fps, min, max, every] = [&FPS, &MIN, &MAX, &EVERY].map(|option| chosen.number(option).unwrap_or(1.0));
        let settings = Settings {
            fps,
            range: [min, max],
            every_ms: 1e3 * every,
            has_deadband: chosen.word(&CONTROLLER) == "deadband",
        };
        if min <= max { Ok(settings) } else { Err(format!("dynamic-res:min={min} is above max={max}")) }
    }
}

/// One interval of the controller.
#[derive(Clone, Copy)]
pub struct Adjustment {
    pub ms: f64,
    pub fps: f64,
    pub target_fps: f64,
    /// The factor in the interval, and after it.
    pub factor: f64,
    pub next: f64,
    /// The target asked for a factor beyond the range.
    pub is_at_limit: bool,
}

pub struct Controller {
    settings: Settings,
    pub factor: f64,
    ms: f64,
    frames: f64,
}

impl Controller {
    pub fn new(settings: Settings) -> Controller {
        Controller { settings, factor: 1f64.clamp(settings.range[0], settings.range[1]), ms: 0.0, frames: 0.0 }
    }

    pub fn observe(&mut self, frame_ms: f64) -> Option<Adjustment> {
        let Settings { fps: target_fps, range: [min, max], every_ms, has_deadband } = self.settings;
        (self.ms, self.frames) = (self.ms + frame_ms, self.frames + 1.0);
        if self.ms < every_ms {
            return None;
        }
        let (ms, factor) = (std::mem::take(&mut self.ms), self.factor);
        let fps = 1e3 * std::mem::take(&mut self.frames) / ms;
        // Pixels go with the square of the factor.
        let wanted = if has_deadband && (fps - target_fps).abs() <= DEADBAND_FPS {
            factor
        } else {
            factor * (fps / target_fps).sqrt()
        };
        self.factor = wanted.clamp(min, max);
        Some(Adjustment {
            ms,
            fps,
            target_fps,
            factor,
            next: self.factor,
            is_at_limit: wanted != self.factor && factor == self.factor,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last interval, on a frame of 2 ms and `pixels_ms` at a factor of 1.
    fn after(controller: &mut Controller, pixels_ms: f64, seconds: f64) -> Adjustment {
        let mut steps =
            std::iter::repeat_with(|| controller.observe(2.0 + pixels_ms * controller.factor.powi(2))).flatten();
        steps.nth((10.0 * seconds) as usize - 1).unwrap()
    }

    #[test]
    fn both_settle_within_a_second_of_a_doubled_load_and_know_their_limit() {
        for has_deadband in [false, true] {
            let mut controller =
                Controller::new(Settings { fps: 100.0, range: [0.6, 2.0], every_ms: 100.0, has_deadband });
            for pixels_ms in [6.0, 12.0] {
                let last = after(&mut controller, pixels_ms, 1.0);
                assert!(
                    (last.fps - 100.0).abs() <= 2.0 && !last.is_at_limit && (last.next == last.factor) == has_deadband
                );
            }
            let last = after(&mut controller, 50.0, 1.0);
            assert!(last.is_at_limit && last.factor == 0.6);
        }
    }
}
