//! One scene on its way through the atlas: which cells each draw goes to, and how they are put together.

use super::aim::Warp;
use super::cells::{Cell, Sheet};
use super::painter::{Stroke, Style};
use super::{Layout, Settings};
use glam::{IVec2, Vec2};
use reel::Rectangle;
use reel::marks::{COLOUR_ATTACHMENTS, Role, SceneDraw, SceneStart};

const PLAIN: Style = Style { layout: Layout::SideBySide, is_round: false, fades: false, blurs: false, copies: false };

/// Cells, and the atlas that has them.
pub struct Plane {
    pub sheet: Sheet,
    pub atlas: usize,
}

/// What is beyond the split, from the middle view.
pub struct Far {
    pub plane: Plane,
    pub split: f32,
    pub overlap: f32,
    /// One over the distance that it is shifted for.
    pub nearness: f32,
    /// It is drawn in this frame, and is being drawn now.
    pub is_due: bool,
    pub is_drawing: bool,
}

pub struct ScenePass {
    pub target: u32,
    pub size: IVec2,
    pub scene_start: SceneStart,
    pub views: Plane,
    pub far: Option<Far>,
    /// The buffers of the atlas that have been neither cleared nor filled from the target: colours by attachment, and
    /// the bits of depth and stencil.
    pub stale_colours: [bool; COLOUR_ATTACHMENTS],
    pub stale_bits: u32,
}

impl Far {
    /// The depths of a draw that belong to the part being drawn. `None` if none do.
    fn depths(&self, scene_draw: &SceneDraw) -> Option<[f32; 2]> {
        let border = self.split * if self.is_drawing { 1.0 - self.overlap } else { 1.0 + self.overlap };
        let crossing = scene_draw
            .reach
            .zip(scene_draw.depth_line)
            .filter(|([near, far], _)| scene_draw.role == Role::Scene && (*near..*far).contains(&border));
        let Some((_, [a, b])) = crossing else {
            return (scene_draw.is_beyond(border) == self.is_drawing).then_some(Warp::NONE.depths);
        };
        let depth = (a + b / border).clamp(-1.0, 1.0);
        Some(if self.is_drawing == (b < 0.0) { [depth, 1.0] } else { [-1.0, depth] }).filter(|[low, high]| low < high)
    }
}

impl ScenePass {
    /// The plane that draws go to now.
    pub fn plane(&self) -> &Plane {
        self.far.as_ref().filter(|far| far.is_drawing).map_or(&self.views, |far| &far.plane)
    }

    /// Those that are drawn in this frame.
    pub fn planes(&self) -> impl Iterator<Item = &Plane> {
        self.far.iter().filter(|far| far.is_due).map(|far| &far.plane).chain([&self.views])
    }

    /// Moves x so that the views agree at the focus. What is infinitely far has no part that falls with distance.
    fn shift(&self, settings: &Settings, view: usize, role: Role) -> [f32; 2] {
        let is_middle = role == Role::Flat || self.far.as_ref().is_some_and(|far| far.is_drawing);
        let offset = if is_middle { 0.0 } else { self.scene_start.zoom * settings.views.eye(view) };
        [offset / settings.views.focus, if role == Role::Backdrop { 0.0 } else { -offset }]
    }

    /// How a draw is made in a cell. `None` if it is not.
    pub fn warp(&self, settings: &Settings, cell: &Cell, scene_draw: &SceneDraw) -> Option<Warp> {
        let depths = self.far.as_ref().map_or(Some(Warp::NONE.depths), |far| far.depths(scene_draw))?;
        let (shift, [low, high]) =
            (self.shift(settings, cell.view, scene_draw.role), cell.bounds().map(|part| part * self.size.as_vec2()));
        let nearest = scene_draw.reach.map_or(0.0, |[near, _]| near).max(1e-6);
        let slack = Vec2::new((shift[0].abs() + shift[1].abs() / nearest) * self.size.x as f32 / 2.0, 0.0);
        let touches = |Rectangle { left, bottom, right, top }| {
            let [from, to] = [IVec2::new(left, bottom), IVec2::new(right, top)].map(|corner| corner.as_vec2());
            // A draw that is off the screen may be on that of another view.
            if from == to { slack.x > 0.0 } else { (from - slack).cmplt(high).all() && (to + slack).cmpgt(low).all() }
        };
        // Each view gets every draw that the program made. Culling those would be a gain of another technique.
        (cell.ring == 0 || scene_draw.bounds.is_none_or(touches)).then_some(Warp { shift, depths })
    }

    /// Those that put the far part behind each view.
    pub fn far_strokes<'a>(&'a self, settings: &'a Settings, far: &'a Far) -> impl Iterator<Item = Stroke> + 'a {
        self.views.sheet.cells.iter().map(move |cell| {
            let parallax =
                self.scene_start.zoom * settings.views.eye(cell.view) * (1.0 / settings.views.focus - far.nearness);
            let low = (cell.at - cell.corner).as_vec2() + Vec2::new(parallax * cell.whole.x as f32 / 2.0, 0.0);
            let from = far.plane.sheet.cells[cell.ring];
            Stroke {
                style: Style { copies: parallax == 0.0 && from.whole == cell.whole, ..PLAIN },
                cell: from,
                view: [low, low + cell.whole.as_vec2()],
                area: [cell.at, cell.at + cell.size],
                edge: 0.0,
                blur: 0.0,
                views: (IVec2::ZERO, 1, 1),
                slant_and_phase: [0.0; 2],
                is_flipped: false,
            }
        })
    }

    /// Those that put the views on the target.
    pub fn strokes<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = Stroke> + 'a {
        let (views, sheet) = (&settings.views, &self.views.sheet);
        sheet.cells.iter().filter(|cell| cell.view == 0 || views.layout == Layout::SideBySide).map(move |&cell| {
            let part = if views.layout == Layout::SideBySide {
                column(self.size, cell.view, views.count)
            } else {
                column(self.size, 0, 1)
            };
            let view @ [low, high] = [part.at, part.at + part.size].map(|corner| corner.as_vec2());
            let (fovea, density) = (settings.fovea.as_ref(), (cell.whole.as_vec2() / (high - low)).min_element());
            let (inner, blurs) =
                (fovea.filter(|_| cell.ring > 0), cell.ring == 0 && fovea.is_some_and(|fovea| fovea.blurs));
            // A later pass that reads repeated texels gets back the very ones that were drawn.
            let repeats = !self.scene_start.is_shown && views.count == 1 && cell.whole.cmple(part.size).all();
            let blurs = blurs && !repeats;
            let edge = inner.map_or(0.0, |fovea| fovea.edge);
            Stroke {
                style: Style {
                    layout: views.layout,
                    is_round: inner.is_some_and(|fovea| fovea.is_round),
                    fades: edge > 0.0,
                    blurs: blurs || density > 2.0,
                    copies: repeats || !blurs && cell.whole == part.size,
                },
                cell,
                view,
                area: cell.bounds().map(|part| (low + part * (high - low)).round().as_ivec2()),
                edge,
                blur: if blurs { 0.6 } else { density / 4.0 },
                views: (sheet.block, sheet.columns, views.count),
                slant_and_phase: [views.slant, views.phase],
                is_flipped: self.scene_start.is_flipped,
            }
        })
    }
}

/// The part of a target that one of several views has, side by side.
pub fn column(size: IVec2, view: usize, count: usize) -> Cell {
    let [left, right] = [view, view + 1].map(|edge| size.x * edge as i32 / count as i32);
    let whole = IVec2::new((right - left).max(1), size.y);
    Cell { view, ring: 0, whole, corner: IVec2::ZERO, size: whole, at: IVec2::new(left, 0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draw_off_screen_is_still_made_once_for_each_view() {
        for (list, views) in [("scale:factor=1", 1), ("foveate:rings=2", 1), ("views:count=3:separation=0", 3)] {
            let list = transform::parse(list, super::super::FAMILY.entries).unwrap();
            let ((settings, _), size) = (Settings::of(&[&list[0]]).unwrap(), IVec2::new(640, 480));
            let pass = ScenePass {
                target: 0,
                size,
                scene_start: SceneStart { zoom: 1.0, ..SceneStart::default() },
                views: Plane { sheet: Sheet::new(&settings, size, views, [1.0; 2], Vec2::splat(0.5)), atlas: 0 },
                far: None,
                stale_colours: Default::default(),
                stale_bits: 0,
            };
            let (bounds, reach) = (Some(Rectangle::default()), Some([5.0, 6.0]));
            let scene_draw =
                SceneDraw { role: Role::Scene, bounds, weight: 1, reach, depth_line: None, has_width: false };
            let cells = pass.views.sheet.cells.iter().filter(|cell| pass.warp(&settings, cell, &scene_draw).is_some());
            assert!(cells.map(|cell| cell.view).eq(0..views));
        }
    }
}
