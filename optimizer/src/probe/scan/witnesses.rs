//! Chooses the frames that a scan looks at. The choice depends on the trace alone, and never on the clock.

use reel::Index;
use std::collections::BTreeSet;

/// What a scan takes on llvmpipe, in seconds: for a call and a byte of any frame, and for a call and a draw of a witness.
const PASSED_CALL: f64 = 1.5e-7;
const PASSED_BYTE: f64 = 1e-9;
const WITNESS_CALL: f64 = 1e-6;
const WITNESS_DRAW: f64 = 8e-5;
/// For the witnesses that are spread over the play.
const BUDGET: f64 = 2.0;
const FEWEST_PAIRS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Planned,
    /// The frame before it uploaded a texture.
    AfterUpload,
}

pub struct Witnesses {
    play: Vec<u64>,
    planned: BTreeSet<u64>,
    /// Whether a texture has been uploaded since the last witness started, and how many more that may call for.
    has_new_texture: bool,
    spare: usize,
    pub taken: u64,
}

fn witness_seconds(index: &Index, frame: u64) -> f64 {
    let (calls, draws) = (index.calls[frame as usize], index.draws[frame as usize]);
    // A frame of few calls costs something too, and may draw much from display lists.
    2e-3 + WITNESS_CALL * f64::from(calls) + WITNESS_DRAW * f64::from(draws)
}

/// The first and the last two of `play`, and between them two neighbours in each of some equal stretches.
fn spread(play: &[u64], pairs: usize) -> BTreeSet<u64> {
    // Even steps could keep time with something that repeats.
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let last = play.len().saturating_sub(2);
    let start = |pair: usize| (pair as f64 + (pair as f64 * GOLDEN_RATIO).fract()) * last as f64 / (pairs - 1) as f64;
    (0..pairs).flat_map(|pair| play.iter().skip(last.min(start(pair) as usize)).take(2)).copied().collect()
}

impl Witnesses {
    pub fn of(index: &Index) -> Witnesses {
        let play = index.frames_of_play();
        let share = BUDGET / play.iter().map(|&frame| witness_seconds(index, frame)).sum::<f64>();
        let pairs = ((share.min(1.0) * play.len() as f64) as usize / 2).max(FEWEST_PAIRS);
        let planned = if share >= 1.0 { play.iter().copied().collect() } else { spread(&play, pairs) };
        Witnesses { play, planned, has_new_texture: false, spare: pairs / 2, taken: 0 }
    }

    pub fn planned(&self) -> usize {
        self.planned.len()
    }

    pub fn frames_of_play(&self) -> u64 {
        self.play.len() as u64
    }

    pub fn is_play(&self, frame: u64) -> bool {
        self.play.binary_search(&frame).is_ok()
    }

    /// `None` if the frame is no witness. Must be asked for every frame in turn.
    pub fn role(&mut self, frame: u64, uploads_texture: impl FnOnce() -> bool) -> Option<Role> {
        let is_play = self.is_play(frame);
        let role = if self.planned.contains(&frame) {
            Some(Role::Planned)
        } else if is_play && self.has_new_texture && self.spare > 0 {
            self.spare -= 1;
            Some(Role::AfterUpload)
        } else {
            None
        };
        self.has_new_texture = is_play && self.spare > 0 && uploads_texture();
        self.taken += u64::from(role.is_some());
        role
    }
}

/// Roughly how long a scan takes.
pub fn seconds(index: &Index) -> f64 {
    let Witnesses { play, planned, .. } = Witnesses::of(index);
    let passed =
        |frame: usize| PASSED_CALL * f64::from(index.calls[frame]) + PASSED_BYTE * index.data_bytes[frame] as f64;
    let replayed = play.last().map_or(0, |&last| last as usize + 1);
    (0..replayed).map(passed).sum::<f64>() + planned.iter().map(|&frame| witness_seconds(index, frame)).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(frames: usize, draws: u32) -> Index {
        Index {
            calls: vec![4 * draws; frames],
            draws: vec![draws; frames],
            data_bytes: vec![0; frames],
            ..Index::default()
        }
    }

    #[test]
    fn a_light_play_is_looked_at_in_every_frame() {
        assert!(Witnesses::of(&index(100, 10)).planned.into_iter().eq(1..100));
    }

    #[test]
    fn a_heavy_play_is_looked_at_in_pairs_from_its_start_to_its_end() {
        let planned = Vec::from_iter(Witnesses::of(&index(2000, 500)).planned);
        assert!((20..100).contains(&planned.len()), "{planned:?}");
        assert_eq!([planned[0], planned[planned.len() - 1]], [1, 1999]);
        assert!(planned.chunks(2).all(|pair| pair[0] + 1 == pair[1]), "{planned:?}");
        assert!(planned.windows(2).all(|pair| pair[1] - pair[0] < 200), "{planned:?}");
    }

    #[test]
    fn uploads_in_every_frame_do_not_make_every_frame_a_witness() {
        let mut witnesses = Witnesses::of(&index(2000, 500));
        let roles = Vec::from_iter((0..2000).filter_map(|frame| witnesses.role(frame, || true)));
        assert!(roles.contains(&Role::AfterUpload) && roles.len() < 2 * witnesses.planned());
    }
}
