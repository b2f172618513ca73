//! Confines draws to a tile, within whatever scissor the program has.

use super::tiles::overlap;
use driver::{Live, gl};
use glapi::gl;
use reel::marks::Rectangle;

#[derive(Default)]
pub struct Scissor {
    /// While ours is set: whether the program's is on, its box, and our tile.
    held: Option<(bool, [i32; 4], Rectangle)>,
}

impl Scissor {
    pub fn confine(&mut self, live: &Live, tile: Rectangle) {
        if self.held.is_some_and(|(.., held)| held == tile) {
            return;
        }
        let (is_on, area @ [x, y, width, height], _) = self.held.unwrap_or_else(|| {
            let area = live.integers(gl::SCISSOR_BOX);
            (live.is_enabled(gl::SCISSOR_TEST), [area[0], area[1], area[2], area[3]], tile)
        });
        let program = [x, y, x.saturating_add(width), y.saturating_add(height)];
        let [left, bottom, right, top] = if is_on { overlap(tile, program).unwrap_or_default() } else { tile };
        // SAFETY: no pointers.
        unsafe {
            gl!(live, glEnable(gl::SCISSOR_TEST));
            gl!(live, glScissor(left, bottom, right - left, top - bottom));
        }
        self.held = Some((is_on, area, tile));
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    /// Gives the program its own back.
    pub fn release(&mut self, live: &Live) {
        let Some((is_on, [x, y, width, height], _)) = self.held.take() else { return };
        // SAFETY: no pointers.
        unsafe {
            (!is_on).then(|| gl!(live, glDisable(gl::SCISSOR_TEST)));
            gl!(live, glScissor(x, y, width, height));
        }
    }
}
