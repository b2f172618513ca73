//! Packs textures into pages, and has the GPU copy each one there with a border that filters as its edge did.

use crate::ir::load::{Load, level_size, own_name};
use crate::ir::texture::{Format, Parameters, Texture};
use glam::{UVec2, Vec2};
use glapi::gl;
use glstate::ContextId;
use glstate::digest::digest;
use reel::{Calls, Size};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

const PAGE_SIDE: u32 = 4096;

/// What the textures of one page have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kind {
    pub format: Format,
    pub parameters: Parameters,
    pub levels: u32,
    /// With mipmaps: the longer side, so that all reach their last level together.
    pub side: Option<u32>,
}

#[derive(Clone)]
pub struct Tile {
    pub kind: Kind,
    pub texture: Rc<Texture>,
    pub wraps: [u32; 2],
}

pub struct Place {
    pub page: u32,
    /// In the page's coordinates.
    pub corner: Vec2,
    pub size: Vec2,
    /// Those that make the page, and that copy the tile.
    pub loads: [Rc<Load>; 2],
}

#[derive(Default)]
pub struct Pages {
    places: FxHashMap<(ContextId, u64), Place>,
    /// At four bytes a texel.
    pub bytes: u64,
}

impl Tile {
    fn id(&self) -> u64 {
        digest((self.texture.id, self.texture.written.map(|write| write.at), self.wraps, &self.kind))
    }

    fn size(&self) -> UVec2 {
        UVec2::new(self.texture.size.width, self.texture.size.height)
    }

    /// The room that it takes, and its corner in that. With mipmaps there is a border down to the last level.
    fn cell(&self) -> [UVec2; 2] {
        self.kind.side.map_or([self.size() + 2, UVec2::ONE], |side| [2 * side, side / 2].map(UVec2::splat))
    }

    fn copy_to(&self, page: u32, cell: UVec2) -> Load {
        let mut load = Load { id: digest((page, self.id())), makes: None, calls: Calls::default() };
        for level in 0..self.kind.levels {
            let (Size { width, height }, corner) = (level_size(self.texture.size, level), cell + self.cell()[1]);
            // Along one axis: from where, to where, and how many texels.
            let strips = |axis: usize| {
                let (length, start) = ([width, height][axis], corner[axis] >> level);
                let [before, after] = if self.wraps[axis] == gl::REPEAT { [length - 1, 0] } else { [0, length - 1] };
                let first = (start > cell[axis] >> level).then(|| [before, start - 1, 1]);
                first.into_iter().chain([[0, start, length], [after, start + length, 1]])
            };
            for (x, y) in strips(0).flat_map(|x| strips(1).map(move |y| (x, y))) {
                load.copy(level, [(self.texture.id.name, [x[0], y[0]]), (page, [x[1], y[1]])], [x[2], y[2]]);
            }
        }
        load
    }
}

/// Fills rows of a page from the first of `tiles`, the tallest first. Returns the cells of those that fit.
fn shelve(tiles: &[&Tile], side: u32) -> Vec<UVec2> {
    let (mut next, mut top) = (UVec2::ZERO, 0);
    let place = |tile: &&Tile| {
        let [room, _] = tile.cell();
        if next.x + room.x > side {
            next = UVec2::new(0, top);
        }
        let cell = next;
        (next.x, top) = (next.x + room.x, top.max(next.y + room.y));
        ((cell + room).max_element() <= side).then_some(cell)
    };
    tiles.iter().map_while(place).collect()
}

impl Pages {
    pub fn pack<'a>(wanted: impl Iterator<Item = (ContextId, &'a Tile)>) -> Pages {
        let mut kinds = BTreeMap::<_, BTreeMap<u64, &Tile>>::new();
        for (context, tile) in wanted {
            kinds.entry((context, digest(&tile.kind))).or_default().insert(tile.id(), tile);
        }
        let mut pages = Pages::default();
        for ((context, _), tiles) in kinds {
            let mut tiles = Vec::from_iter(tiles.into_values());
            tiles.sort_by_key(|tile| (Reverse(tile.cell()[0].y), tile.texture.id));
            let mut rest = &tiles[..];
            while !rest.is_empty() {
                let fits = |&side: &u32| side == PAGE_SIDE || shelve(rest, side).len() == rest.len();
                let cells = shelve(rest, (0..).map(|power| 1 << power).find(fits).unwrap_or(PAGE_SIDE));
                pages.add(context, &rest[..cells.len()], &cells);
                rest = &rest[cells.len()..];
            }
        }
        pages
    }

    fn add(&mut self, context: ContextId, tiles: &[&Tile], cells: &[UVec2]) {
        let end = tiles.iter().zip(cells).fold(UVec2::ONE, |end, (tile, cell)| end.max(cell + tile.cell()[0]));
        // Powers of two keep the moved coordinates exact.
        let (sides, kind) = (end.map(u32::next_power_of_two), &tiles[0].kind);
        let page = own_name(context, Vec::from_iter(tiles.iter().map(|tile| tile.id())));
        let size = Size { width: sides.x, height: sides.y };
        let storage = Rc::new(Load::texture(page, kind.format, size, kind.levels, &kind.parameters));
        self.bytes +=
            (0..kind.levels).map(|level| (4 * u64::from(sides.element_product())) >> (2 * level)).sum::<u64>();
        for (tile, &cell) in tiles.iter().zip(cells) {
            let [corner, size] = [cell + tile.cell()[1], tile.size()].map(|texels| texels.as_vec2() / sides.as_vec2());
            let loads = [storage.clone(), Rc::new(tile.copy_to(page, cell))];
            self.places.insert((context, tile.id()), Place { page, corner, size, loads });
        }
    }

    /// For one of the tiles that were packed.
    pub fn place(&self, context: ContextId, tile: &Tile) -> &Place {
        &self.places[&(context, tile.id())]
    }
}
