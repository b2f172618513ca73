//! Lays the views and their rings out in an atlas.

use super::{Layout, Settings};
use glam::{IVec2, Vec2};

/// A part of one view, at one resolution.
#[derive(Clone, Copy)]
pub struct Cell {
    pub view: usize,
    /// 0 is the whole view, and the last is the fovea.
    pub ring: usize,
    /// The size that the whole view would have at this resolution, and the part of that which the cell holds.
    pub whole: IVec2,
    pub corner: IVec2,
    pub size: IVec2,
    /// Where that part is in the atlas.
    pub at: IVec2,
}

impl Cell {
    /// Takes a corner of pixels from a target of `size` to the atlas.
    pub fn place(&self, point: IVec2, size: IVec2) -> IVec2 {
        (point.as_dvec2() * self.whole.as_dvec2() / size.as_dvec2())
            .round()
            .as_ivec2()
            .saturating_add(self.at - self.corner)
    }

    /// Its corners, as parts of the view.
    pub fn bounds(&self) -> [Vec2; 2] {
        [self.corner, self.corner + self.size].map(|corner| corner.as_vec2() / self.whole.as_vec2())
    }
}

pub struct Sheet {
    /// View by view, and in each from the outside in.
    pub cells: Vec<Cell>,
    /// The room for one view, how many are in a row, and the room for all.
    pub block: IVec2,
    pub columns: usize,
    pub size: IVec2,
}

/// The part of the screen's width and height that one view shows.
pub fn shown(settings: &Settings) -> Vec2 {
    let count = settings.views.count as f32;
    match settings.views.layout {
        Layout::SideBySide => Vec2::new(1.0 / count, 1.0),
        Layout::Interlaced => Vec2::new(1.0, 1.0 / count),
        Layout::Lenticular => Vec2::new((3.0 / count).min(1.0), 1.0 / count.min(3.0)),
    }
}

impl Sheet {
    /// For a target of `size`. `factor` may change from frame to frame, and the atlas stays the same up to `most`.
    pub fn new(settings: &Settings, size: IVec2, views: usize, [factor, most]: [f32; 2], gaze: Vec2) -> Sheet {
        let full = size.as_vec2() * shown(settings) * Vec2::from(settings.scale);
        // Each ring's part of the resolution, and of the view.
        let rings = settings.fovea.as_ref().map_or(vec![(1.0, Vec2::ONE)], |fovea| {
            let ring = |no: usize| {
                let inward = no as f32 / (fovea.rings + 1) as f32;
                let side = Vec2::splat(fovea.size.powf(inward) * size.y as f32) / size.as_vec2();
                (fovea.periphery.powf(1.0 - inward), if no == 0 { Vec2::ONE } else { side.min(Vec2::ONE) })
            };
            (0..fovea.rings + 2).map(ring).collect()
        });
        let measure = |factor: f32, (resolution, part): (f32, Vec2)| {
            let whole = (full * factor * resolution).round().max(Vec2::ONE);
            (whole.as_ivec2(), (whole * part).ceil().min(whole).as_ivec2())
        };
        let (mut block, mut cells) = (IVec2::ZERO, Vec::new());
        for (no, &ring) in rings.iter().enumerate() {
            let ((whole, size), (_, room)) = (measure(factor, ring), measure(most, ring));
            let corner =
                (gaze * whole.as_vec2() - size.as_vec2() / 2.0).round().as_ivec2().clamp(IVec2::ZERO, whole - size);
            cells.push(Cell { view: 0, ring: no, whole, corner, size, at: IVec2::new(block.x, 0) });
            block = IVec2::new(block.x + room.x, block.y.max(room.y));
        }
        let columns = views.isqrt();
        let of_view = |view: usize| {
            let origin = IVec2::new((view % columns) as i32, (view / columns) as i32) * block;
            cells.iter().map(move |cell| Cell { view, at: cell.at + origin, ..*cell })
        };
        let size = IVec2::new(columns as i32, views.div_ceil(columns) as i32) * block;
        Sheet { cells: (0..views).flat_map(of_view).collect(), block, columns, size }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lenticular_view_of_full_hd_is_720_by_360() {
        let list = transform::parse("views:layout=lenticular", &[super::super::VIEWS]).unwrap();
        let (settings, _) = Settings::of(&[&list[0]]).unwrap();
        let sheet = Sheet::new(&settings, IVec2::new(1920, 1080), settings.views.count, [1.0; 2], Vec2::ZERO);
        assert_eq!(Vec::from_iter(sheet.cells.iter().map(|cell| cell.size)), [IVec2::new(720, 360); 8]);
    }
}
