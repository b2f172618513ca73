//! Finds the octagon outside of which a sprite's lookups give only clear texels.
//!
//! A texel shows as far as the filter reaches from it. That grows with the mipmap level, so a sprite that is smaller on
//! screen gets a wider margin.

use crate::glsl::sprites::Zeros;
use crate::ir::reason::Reason;
use crate::ir::texture::{Sampled, Texture};
use crate::ir::triangles::{area, clip};
use glam::{DVec2, IVec2};
use glapi::gl;
use glstate::digest::digest;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The outward directions of the octagon's sides, those of a rectangle first.
const SIDES: [[f64; 2]; 8] = [[1., 0.], [0., 1.], [-1., 0.], [0., -1.], [1., 1.], [-1., 1.], [-1., -1.], [1., -1.]];
/// A corner is cut off only if that saves this share of what is left.
const LEAST_CORNER: f64 = 0.025;
/// How far texture coordinates may lie from 0, and how many times a sprite may repeat its texture.
const FARTHEST: f64 = 64.0;
const MOST_REPEATS: f64 = 2.0;
const LARGEST_SIDE: u32 = 4096;

/// How far what shows extends towards each side, where the rectangle that was searched goes from 0 to 1.
type Extents = [f64; 8];

/// A rectangle of texture coordinates, which is searched as one level of a texture shows in it.
struct Search {
    low: DVec2,
    size: DVec2,
    level: u32,
    /// In that level's texels, from a texel's edge.
    margin: f64,
    wraps: [u32; 2],
}

/// For each texel of a level, whether it is not clear.
struct Mask {
    size: IVec2,
    shows: Vec<bool>,
}

/// A texture's border is taken to be like its edge, which shows no less than the default border does.
fn wrap(mode: u32, at: i32, side: i32) -> usize {
    (match mode {
        gl::REPEAT => at.rem_euclid(side),
        gl::MIRRORED_REPEAT => at.rem_euclid(2 * side).min((-1 - at).rem_euclid(2 * side)),
        _ => at.clamp(0, side - 1),
    }) as usize
}

impl Mask {
    fn extents(&self, search: &Search) -> Extents {
        let (scale, mut extents) = (self.size.as_dvec2(), [f64::NEG_INFINITY; 8]);
        let first = (search.low * scale - search.margin).floor().as_ivec2();
        let end = ((search.low + search.size) * scale + search.margin).ceil().as_ivec2();
        for y in first.y..end.y {
            let row = &self.shows[wrap(search.wraps[1], y, self.size.y) * self.size.x as usize..];
            let shows = |x: &i32| row[wrap(search.wraps[0], *x, self.size.x)];
            let Some(left) = (first.x..end.x).find(shows) else { continue };
            let right = (left..end.x).rfind(shows).unwrap_or(left);
            let place = |x: i32, y: i32, margin: f64| {
                ((IVec2::new(x, y).as_dvec2() + margin) / scale - search.low) / search.size
            };
            let (low, high) = (place(left, y, -search.margin), place(right + 1, y + 1, search.margin));
            for (extent, side) in extents.iter_mut().zip(SIDES.map(DVec2::from)) {
                *extent = extent.max((side * low).max(side * high).element_sum());
            }
        }
        extents
    }
}

/// Remembers what it has found in each texture.
#[derive(Default)]
pub struct Outlines {
    masks: FxHashMap<u64, Option<Rc<Mask>>>,
    extents: FxHashMap<u64, Option<Extents>>,
}

impl Outlines {
    fn extents(&mut self, texture: &Texture, clear: Zeros, search: &Search) -> Option<Extents> {
        let image = digest((texture.id, texture.written.map(|write| write.at), search.level, clear));
        let numbers = [search.low.x, search.low.y, search.size.x, search.size.y, search.margin].map(f64::to_bits);
        let decode = || {
            let (size, texels) = texture.texels(search.level)?;
            let is_clear = |texel: &[u8; 4]| (!clear.rgb || texel[..3] == [0; 3]) && (!clear.alpha || texel[3] == 0);
            let shows = texels.iter().map(|texel| !is_clear(texel)).collect();
            Some(Rc::new(Mask { size: IVec2::new(size.width as i32, size.height as i32), shows }))
        };
        let find = || Some(self.masks.entry(image).or_insert_with(decode).as_ref()?.extents(search));
        *self.extents.entry(digest((image, numbers, search.wraps))).or_insert_with(find)
    }

    /// The part of a sprite that can show, in its own coordinates. `corners` are its texture coordinates, `height` is the
    /// least that it has on screen, and a texel is clear if it has all the zeros of `clear`.
    pub fn of(
        &mut self,
        sampled: &Sampled,
        clear: Zeros,
        corners: [DVec2; 4],
        height: f32,
    ) -> Result<Vec<DVec2>, Reason> {
        let (texture, sampling) = (&sampled.texture, sampled.sampling());
        let [low, high] = [DVec2::min, DVec2::max].map(|extreme| corners.into_iter().fold(corners[0], extreme));
        let (size, wraps) = (high - low, sampling.wraps());
        if !(size.min_element() > 0.0 && size.max_element() <= MOST_REPEATS && low.abs().max_element() < FARTHEST) {
            return Err("quads that repeat their texture, or show a single line of it");
        }
        let known_wraps = [gl::REPEAT, gl::MIRRORED_REPEAT, gl::CLAMP, gl::CLAMP_TO_EDGE, gl::CLAMP_TO_BORDER];
        let has_border = sampling.iter().any(|(name, values)| name == gl::TEXTURE_BORDER_COLOR && values != [0.0; 4]);
        if has_border || !wraps.iter().all(|mode| known_wraps.contains(mode)) {
            return Err("sprites whose texture has a border colour");
        }
        if texture.size.width.max(texture.size.height) > LARGEST_SIDE {
            return Err("sprites whose texture is very large");
        }
        let levels = texture.levels_in_use(sampling).ok_or("draws whose texture lacks levels")?;
        let texels = DVec2::new(texture.size.width.into(), texture.size.height.into());
        let longest = [corners[1], corners[3]].map(|corner| ((corner - corners[0]) * texels).length());
        // The texels that a pixel spans, as a power of two so that a sprite keeps its outline from frame to frame.
        let lod = (longest[0].max(longest[1]) / f64::from(height)).log2();
        let span = lod.ceil().clamp(0.0, 16.0).exp2();
        if 4.0 * span > texels.max_element() {
            return Err("sprites so small or thin that their filter spans much of the texture");
        }
        let biased = lod as f32 + sampling.get(gl::TEXTURE_LOD_BIAS).unwrap_or(0.0);
        let top = (biased.max(sampling.get(gl::TEXTURE_MIN_LOD).unwrap_or(0.0)).ceil() as u32).min(levels - 1);
        // Samples lie up to half a pixel from its centre, and anisotropic filtering looks a pixel farther.
        let spread = span * if sampling.anisotropy() > 1.0 { 1.5 } else { 0.5 };
        let search = |level: u32, margin: f64| Search { low, size, level, margin, wraps };
        let searches = if texture.has_generated_levels() {
            let is_even = texture.size.width.is_power_of_two() && texture.size.height.is_power_of_two();
            vec![search(0, spread - 1.0 + f64::from(top).exp2() * if is_even || top == 0 { 1.5 } else { 3.5 })]
        } else {
            (0..=top).map(|level| search(level, 0.5 + spread / f64::from(level).exp2())).collect()
        };
        let mut extents = [f64::NEG_INFINITY; 8];
        for search in searches {
            let found = self.extents(texture, clear, &search).ok_or("sprites whose texels are not known")?;
            extents = std::array::from_fn(|side| extents[side].max(found[side]));
        }
        let mut polygon = vec![DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y];
        let place =
            |at: DVec2| (corners[0] + at.x * (corners[1] - corners[0]) + at.y * (corners[3] - corners[0]) - low) / size;
        for (index, (side, extent)) in SIDES.map(DVec2::from).into_iter().zip(extents).enumerate() {
            let smaller = clip(&polygon, |at| side.dot(place(at)) - extent);
            if index < 4 || area(&smaller) <= (1.0 - LEAST_CORNER) * area(&polygon) {
                polygon = smaller;
            }
        }
        Ok(polygon)
    }
}
