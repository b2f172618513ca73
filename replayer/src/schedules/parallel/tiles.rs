//! How the screen is cut, and how the cuts follow the cost.

use reel::{Rectangle, Size};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Left, bottom, right and top, as parts of the screen.
pub type Borders = [f32; 4];

/// How much of the way to the balanced place a border moves in one frame. Less than all keeps noise out.
const STEP: f32 = 0.7;

/// Row by row.
pub fn even([across, down]: [usize; 2]) -> Vec<Borders> {
    let tile = |index: usize| {
        let (x, y) = ((index % across) as f32, (index / across) as f32);
        [x / across as f32, y / down as f32, (x + 1.0) / across as f32, (y + 1.0) / down as f32]
    };
    (0..across * down).map(tile).collect()
}

pub fn pixels(borders: Borders, Size { width, height }: Size) -> Rectangle {
    let [left, bottom, right, top] =
        std::array::from_fn(|side| (borders[side] * [width, height][side % 2] as f32).round() as i32);
    Rectangle { left, bottom, right, top }
}

/// `spans` are the start, end and cost of neighbours that fill 0 to 1. Returns their new borders, taking each one's
/// cost as evenly spread.
fn shift(spans: &[(f32, f32, f32)]) -> Vec<f32> {
    let each = spans.iter().map(|span| span.2).sum::<f32>() / spans.len() as f32;
    let inner = (1..spans.len()).map(|border| {
        let mut missing = each * border as f32;
        let balanced = spans.iter().find_map(|&(start, end, cost)| {
            missing -= cost;
            (missing < 0.0).then(|| end + (end - start) * missing / cost)
        });
        spans[border].0 + STEP * (balanced.unwrap_or(spans[border].0) - spans[border].0)
    });
    [0.0].into_iter().chain(inner).chain([1.0]).collect()
}

/// Moves the rows, and within each row the columns, toward equal cost.
pub fn adapt(tiles: &[(Borders, f64)], across: usize) -> Vec<Borders> {
    let cost = |row: &[(Borders, f64)]| row.iter().map(|(_, cost)| *cost as f32).sum();
    let rows = shift(&Vec::from_iter(tiles.chunks(across).map(|row| (row[0].0[1], row[0].0[3], cost(row)))));
    let row = |(row, y): (&[(Borders, f64)], &[f32])| {
        let columns = shift(&Vec::from_iter(row.iter().map(|(tile, cost)| (tile[0], tile[2], *cost as f32))));
        Vec::from_iter(columns.windows(2).map(|x| [x[0], y[0], x[1], y[1]]))
    };
    tiles.chunks(across).zip(rows.windows(2)).flat_map(row).collect()
}

/// The tiles of some frames, which last from one play of them to the next. They go by the key of a render pass, or by
/// `None` for the window.
#[derive(Default)]
pub struct Tiling {
    /// For the next frame.
    next: RefCell<FxHashMap<Key, Vec<Borders>>>,
    /// Those that each frame last had.
    used: RefCell<FxHashMap<(u64, Key), Vec<Borders>>>,
}

pub type Key = Option<u64>;

impl Tiling {
    /// A trial gets the borders that the frame last had.
    pub fn borders(&self, frame: u64, key: Key, grid: [usize; 2], is_trial: bool) -> Vec<Borders> {
        let kept = if is_trial {
            self.used.borrow().get(&(frame, key)).cloned()
        } else {
            self.next.borrow().get(&key).cloned()
        };
        let borders = kept.filter(|kept| kept.len() == grid[0] * grid[1]).unwrap_or_else(|| even(grid));
        if !is_trial {
            self.used.borrow_mut().insert((frame, key), borders.clone());
        }
        borders
    }

    pub fn move_borders(&self, key: Key, borders: Vec<Borders>) {
        self.next.borrow_mut().insert(key, borders);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn borders_settle_where_costs_are_equal_and_leave_no_gap() {
        // The cost of a pixel grows to the right and upwards.
        let cost = |[left, bottom, right, top]: Borders| {
            f64::from((right * right - left * left) * (top.powi(3) - bottom.powi(3)))
        };
        let mut tiles = even([3, 2]);
        for _ in 0..20 {
            tiles = adapt(&Vec::from_iter(tiles.iter().map(|&tile| (tile, cost(tile)))), 3);
            let area = |tile: Rectangle| tile.width() * tile.height();
            assert_eq!(
                tiles.iter().map(|&tile| area(pixels(tile, Size { width: 801, height: 599 }))).sum::<i32>(),
                801 * 599
            );
        }
        assert!(tiles.iter().all(|&tile| (cost(tile) - 1.0 / 6.0).abs() < 0.002), "{tiles:?}");
    }
}
