//! The most costly draws, programs and textures of one frame.

use serde::Serialize;

use super::Tiles;
use crate::picture::Picture;
use crate::report::{ABSENT, Grid};
use crate::{stats, text};

/// Pieces that add up to more or less than the frame by this factor say little about it.
const DISAGREEMENT: f64 = 2.0;

#[derive(Default, Serialize)]
pub struct Costs {
    pub frame: u64,
    /// Of the frame in one go, and the sum of its pieces timed apart. All times below are scaled to the former.
    pub frame_ms: f64,
    pub pieces_ms: f64,
    pub draws: Vec<Costly>,
    pub programs: Vec<Costly>,
    pub textures: Vec<Costly>,
}

#[derive(Default, Serialize)]
pub struct Costly {
    pub name: String,
    pub about: String,
    pub callers: Vec<String>,
    pub ms: f64,
    pub draws: u64,
    pub triangles: Option<u64>,
    /// That passed the tests.
    pub fragments: Option<u64>,
    #[serde(skip)]
    pub tiles: Option<Tiles>,
    #[serde(skip)]
    pub picture: Option<Picture>,
}

/// Takes several runs with a time for each piece of a frame, and whether each piece `fills` pixels. Returns each piece's
/// part of `frame_ms`, and what the pieces measured together. Waiting for the driver costs about as much after every
/// piece of one kind, so the time of the cheap ones comes off.
pub fn apportion(runs: &[Vec<f64>], fills: &[bool], frame_ms: f64) -> (Vec<f64>, f64) {
    let piece = |no: usize| stats::median(&Vec::from_iter(runs.iter().map(|run| run[no]))).unwrap_or(0.0);
    let pieces = Vec::from_iter((0..fills.len()).map(piece).zip(fills.iter().copied()));
    let cheap = [false, true].map(|kind| {
        let mut ms = Vec::from_iter(pieces.iter().filter(|(_, fills)| *fills == kind).map(|(ms, _)| *ms));
        ms.sort_unstable_by(f64::total_cmp);
        ms.get(ms.len() / 4).copied().unwrap_or(0.0)
    });
    let waiting = |&(ms, fills): &(f64, bool)| cheap[usize::from(fills)].min(ms);
    // No more than the pieces have in excess: equal draws are all among the cheap ones.
    let excess = pieces.iter().map(|(ms, _)| ms).sum::<f64>() - frame_ms;
    let part = (excess / pieces.iter().map(waiting).sum::<f64>().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    let own = Vec::from_iter(pieces.iter().map(|piece| piece.0 - part * waiting(piece)));
    let sum: f64 = own.iter().sum();
    (own.iter().map(|ms| frame_ms * ms / sum.max(f64::MIN_POSITIVE)).collect(), sum)
}

impl Costs {
    pub(super) const TABLES: [&str; 3] = ["draws", "programs", "textures"];

    pub fn is_trusted(&self) -> bool {
        (1.0 / DISAGREEMENT..=DISAGREEMENT).contains(&(self.pieces_ms / self.frame_ms))
    }

    pub(super) fn check(&self) -> String {
        let verdict =
            if self.is_trusted() { "" } else { " That is too far apart to trust more than their rough order." };
        format!(
            "Frame {} takes {} ms. Its draws were also timed one by one, with the state calls before each. Less the cost of \
             waiting for each, they add up to {} ms, and are scaled to the frame here.{verdict}",
            self.frame,
            text::ms(self.frame_ms),
            text::ms(self.pieces_ms)
        )
    }

    /// Each with its name and its rows' subjects.
    pub(super) fn grids(&self) -> [(&'static str, Grid, &[Costly]); 3] {
        let count = |count: Option<u64>| count.map_or(ABSENT.to_owned(), |count| count.to_string());
        let row = |costly: &Costly| {
            let from = (!costly.callers.is_empty()).then(|| format!("from {}", costly.callers.join(" ← ")));
            let about = [costly.about.clone()].into_iter().chain(from).filter(|text| !text.is_empty());
            let mut row = vec![costly.name.clone(), Vec::from_iter(about).join("; "), text::ms(costly.ms)];
            row.extend([format!("{:.1}", 100.0 * costly.ms / self.frame_ms), costly.draws.to_string()]);
            row.into_iter().chain([costly.triangles, costly.fragments].map(count)).collect()
        };
        let columns = ["name", "what", "#ms", "#% of frame", "#draws", "#triangles", "#fragments"];
        let [draws, programs, textures] = Self::TABLES;
        [(draws, &self.draws), (programs, &self.programs), (textures, &self.textures)]
            .map(|(name, rows)| (name, Grid::new(&columns, rows.iter().map(row)), &rows[..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_waiting_nor_one_wild_reading_makes_a_draw_costly() {
        let runs = [vec![1.0, 2_496_000.0, 7.0], vec![1.0, 3.0, 7.0], vec![1.0, 3.0, 7.0]];
        assert_eq!(apportion(&runs, &[true; 3], 8.0), (vec![0.0, 2.0, 6.0], 8.0));
        assert_eq!(apportion(&[vec![4.0; 4]], &[true; 4], 8.0), (vec![2.0; 4], 8.0));
        let mixed = apportion(&[vec![0.5, 2.0, 2.0, 10.0]], &[false, true, true, true], 8.0);
        assert_eq!(mixed, (vec![0.0, 0.0, 0.0, 8.0], 8.0));
    }

    #[test]
    fn pieces_that_do_not_add_up_to_the_frame_are_not_trusted() {
        let (ms, pieces_ms) = apportion(&[vec![1.0, 2_496_000.0]], &[true; 2], 8.0);
        assert!(ms[1] <= 8.0 && !Costs { frame_ms: 8.0, pieces_ms, ..Costs::default() }.is_trusted());
    }
}
