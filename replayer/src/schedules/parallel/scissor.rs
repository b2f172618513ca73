//! Confines draws to a tile, within whatever scissor the program has.

use driver::{Live, gl};
use glapi::gl;
use reel::Rectangle;

#[derive(Default)]
pub struct Scissor {
    /// While ours is set: whether the program's is on, its box, and our tile.
    held: Option<(bool, Rectangle, Rectangle)>,
}

impl Scissor {
    pub fn confine(&mut self, live: &Live, tile: Rectangle) {
        if self.held.is_some_and(|(.., held)| held == tile) {
            return;
        }
        let (is_on, area, _) = self.held.unwrap_or_else(|| {
            let area = live.integers(gl::SCISSOR_BOX);
            (live.is_enabled(gl::SCISSOR_TEST), Rectangle::from_gl([area[0], area[1], area[2], area[3]]), tile)
        });
        let [x, y, width, height] = if is_on { tile.overlap(area).unwrap_or_default() } else { tile }.to_gl();
        // SAFETY: no pointers.
        unsafe {
            gl!(live, glEnable(gl::SCISSOR_TEST));
            gl!(live, glScissor(x, y, width, height));
        }
        self.held = Some((is_on, area, tile));
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    /// Gives the program its own back.
    pub fn release(&mut self, live: &Live) {
        let Some((is_on, area, _)) = self.held.take() else { return };
        let [x, y, width, height] = area.to_gl();
        // SAFETY: no pointers.
        unsafe {
            if !is_on {
                gl!(live, glDisable(gl::SCISSOR_TEST));
            }
            gl!(live, glScissor(x, y, width, height));
        }
    }
}
