//! The textures that a draw samples: their images, how they are filtered, and where the coordinates come from.

use super::load::level_size;
use super::reason::Reason;
use glapi::pixels::{Layout, Store};
use glapi::{Slot, gl};
use glstate::{ObjectId, Write};
use reel::{Calls, Size};
use std::collections::BTreeMap;
use std::rc::Rc;

/// The parameters that a sampler object has in place of the texture's (GL 4.6, table 23.18).
pub const SAMPLER_PARAMETERS: [u32; 13] = [
    gl::TEXTURE_MIN_FILTER,
    gl::TEXTURE_MAG_FILTER,
    gl::TEXTURE_WRAP_S,
    gl::TEXTURE_WRAP_T,
    gl::TEXTURE_WRAP_R,
    gl::TEXTURE_MIN_LOD,
    gl::TEXTURE_MAX_LOD,
    gl::TEXTURE_LOD_BIAS,
    gl::TEXTURE_COMPARE_MODE,
    gl::TEXTURE_COMPARE_FUNC,
    gl::TEXTURE_BORDER_COLOR,
    gl::TEXTURE_MAX_ANISOTROPY,
    gl::TEXTURE_SRGB_DECODE_EXT,
];

/// The parameters that were set, of a texture or a sampler object. A float holds any enum exactly.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Parameters(BTreeMap<u32, Vec<u32>>);

impl Parameters {
    pub fn set(&mut self, name: u32, values: &[f32]) {
        self.0.insert(name, values.iter().map(|value| value.to_bits()).collect());
    }

    pub fn get(&self, name: u32) -> Option<f32> {
        self.0.get(&name)?.first().copied().map(f32::from_bits)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, Vec<f32>)> {
        self.0.iter().map(|(&name, values)| (name, values.iter().copied().map(f32::from_bits).collect()))
    }

    pub fn only(&self, counts: impl Fn(u32) -> bool) -> Parameters {
        Parameters(self.0.iter().filter(|(name, _)| counts(**name)).map(|(&name, bits)| (name, bits.clone())).collect())
    }

    fn word(&self, name: u32, initial: u32) -> u32 {
        self.get(name).map_or(initial, |value| value as u32)
    }

    pub fn min_filter(&self) -> u32 {
        self.word(gl::TEXTURE_MIN_FILTER, gl::NEAREST_MIPMAP_LINEAR)
    }

    pub fn uses_mipmaps(&self) -> bool {
        !matches!(self.min_filter(), gl::NEAREST | gl::LINEAR)
    }

    /// Whether a lookup can mix neighbouring texels of one level.
    pub fn is_linear(&self) -> bool {
        self.word(gl::TEXTURE_MAG_FILTER, gl::LINEAR) == gl::LINEAR
            || matches!(self.min_filter(), gl::LINEAR | gl::LINEAR_MIPMAP_NEAREST | gl::LINEAR_MIPMAP_LINEAR)
    }

    pub fn wraps(&self) -> [u32; 2] {
        [gl::TEXTURE_WRAP_S, gl::TEXTURE_WRAP_T].map(|name| self.word(name, gl::REPEAT))
    }

    pub fn anisotropy(&self) -> f32 {
        self.get(gl::TEXTURE_MAX_ANISOTROPY).unwrap_or(1.0)
    }
}

/// How a texture got its storage. Drivers choose the layout of an unsized format by the pixels that came with it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format {
    pub internal: u32,
    /// The format and type of `glTexImage2D`. `None` for immutable storage.
    pub pixels: Option<[u32; 2]>,
}

/// One upload, from client memory.
pub struct Texels {
    pub call: Calls,
    pub store: Store,
}

#[derive(Clone)]
pub struct Texture {
    pub id: ObjectId,
    pub target: u32,
    pub size: Size,
    /// Only for a 2D texture of plain, uncompressed colours.
    pub format: Option<Format>,
    /// A bit for each level that has an image.
    pub levels: u32,
    pub parameters: Parameters,
    /// The last write, and whether the GPU made that.
    pub written: Option<Write>,
    pub is_drawn: bool,
    /// All that made its levels, if they came from the program's memory.
    pub uploads: Option<Vec<Rc<Texels>>>,
}

impl Texels {
    pub fn level(&self) -> u32 {
        self.call.get(0).named_u32("level").unwrap_or(0)
    }

    fn copy(&self, to: &mut [[u8; 4]], size: Size) -> Option<()> {
        const LACKING: usize = 4;
        let call = self.call.get(0);
        let (pixels, named) = (call.func.position("pixels")?, |name| call.named_u32(name).map(|word| word as usize));
        // The bytes of a texel, and the one that has each of its red, green, blue and alpha.
        let (channels, places) = match [call.named_u32("format")?, call.named_u32("type")?] {
            [gl::RGBA | gl::SRGB_ALPHA, gl::UNSIGNED_BYTE | gl::UNSIGNED_INT_8_8_8_8_REV] => (4, [0, 1, 2, 3]),
            [gl::BGRA, gl::UNSIGNED_BYTE | gl::UNSIGNED_INT_8_8_8_8_REV] => (4, [2, 1, 0, 3]),
            [gl::RGB, gl::UNSIGNED_BYTE] => (3, [0, 1, 2, LACKING]),
            [gl::BGR, gl::UNSIGNED_BYTE] => (3, [2, 1, 0, LACKING]),
            [gl::LUMINANCE_ALPHA, gl::UNSIGNED_BYTE] => (2, [0, 0, 0, 1]),
            [gl::LUMINANCE, gl::UNSIGNED_BYTE] => (1, [0, 0, 0, LACKING]),
            [gl::ALPHA, gl::UNSIGNED_BYTE] => (1, [LACKING, LACKING, LACKING, 0]),
            _ => return None,
        };
        let (data, layout) =
            (call.bytes(pixels), Layout::of(call.func.slots[pixels].pointer?.extent, call.words, &self.store)?);
        let ([left, bottom], width) = (["xoffset", "yoffset"].map(|name| named(name).unwrap_or(0)), named("width")?);
        if layout.end() > data.len() as u64 || left + width > size.width as usize {
            return None;
        }
        for (at, texel) in layout.runs().flat_map(|run| data[run].chunks_exact(channels)).enumerate() {
            *to.get_mut((bottom + at / width) * size.width as usize + left + at % width)? =
                places.map(|place| texel.get(place).copied().unwrap_or(u8::MAX));
        }
        Some(())
    }
}

pub const REWRITTEN: Reason = "draws whose texture is drawn to or rewritten";

impl Texture {
    /// Whether its texels were uploaded before this frame.
    pub fn is_settled(&self, frame: u64) -> Result<(), Reason> {
        if !self.is_drawn && self.written.is_some_and(|write| write.at.frame < frame) { Ok(()) } else { Err(REWRITTEN) }
    }

    /// How many levels a whole chain of mipmaps has.
    pub fn full_chain(&self) -> u32 {
        self.size.width.max(self.size.height).max(1).ilog2() + 1
    }

    /// How many levels lookups with these parameters can reach. `None` if one is missing, or the first is not level 0.
    pub fn levels_in_use(&self, sampling: &Parameters) -> Option<u32> {
        let allowed = self.parameters.word(gl::TEXTURE_MAX_LEVEL, 1000).saturating_add(1).min(self.full_chain());
        let is_immutable = self.format.is_some_and(|format| format.pixels.is_none());
        let chain = if is_immutable { allowed.min(self.levels.trailing_ones()) } else { allowed };
        let count = if sampling.uses_mipmaps() { chain } else { 1 };
        (self.parameters.word(gl::TEXTURE_BASE_LEVEL, 0) == 0 && (1..=self.levels.trailing_ones()).contains(&count))
            .then_some(count)
    }

    /// Whether the driver has made all levels after the first from that, as it is now.
    pub fn has_generated_levels(&self) -> bool {
        let is_automatic = self.parameters.get(gl::GENERATE_MIPMAP).is_some_and(|is_on| is_on != 0.0);
        (is_automatic || self.written.is_some_and(|write| write.func.name.starts_with("glGenerate")))
            && self.uploads.iter().flatten().all(|upload| upload.level() == 0)
    }

    /// A level's size, and its texels as they were uploaded, in rows from t = 0 on. A channel that the texture lacks, and a
    /// texel that was never given, is 255. `None` if they are not known, or a lookup gives other channels.
    pub fn texels(&self, level: u32) -> Option<(Size, Vec<[u8; 4]>)> {
        let lacking = match self.format?.internal {
            2 | gl::LUMINANCE_ALPHA | gl::LUMINANCE8_ALPHA8 => 0..0,
            4 | gl::RGBA | gl::RGBA8 | gl::RGBA4 | gl::RGB5_A1 | gl::BGRA | gl::SRGB_ALPHA | gl::SRGB8_ALPHA8 => 0..0,
            1 | 3 | gl::LUMINANCE | gl::LUMINANCE8 | gl::RGB | gl::RGB8 | gl::RGB5 | gl::SRGB | gl::SRGB8 => 3..4,
            gl::ALPHA | gl::ALPHA8 => 0..3,
            _ => return None,
        };
        let mut swizzles = (gl::TEXTURE_SWIZZLE_R..).zip([gl::RED, gl::GREEN, gl::BLUE, gl::ALPHA]);
        swizzles.all(|(name, own)| self.parameters.word(name, own) == own).then_some(())?;
        let size = level_size(self.size, level);
        let mut texels = vec![[u8::MAX; 4]; size.width as usize * size.height as usize];
        let mut uploads = self.uploads.as_ref()?.iter().filter(|upload| upload.level() == level);
        uploads.try_for_each(|upload| upload.copy(&mut texels, size))?;
        texels.iter_mut().for_each(|texel| texel[lacking.clone()].fill(u8::MAX));
        Some((size, texels))
    }
}

/// A texture as one draw samples it.
#[derive(Clone)]
pub struct Sampled {
    pub unit: u32,
    pub texture: Rc<Texture>,
    /// Those of the sampler object on its unit.
    pub sampler: Option<Rc<Parameters>>,
    /// The attribute whose first two components are the coordinates of all its lookups, and serve for nothing else.
    pub coordinates: Result<Slot, Reason>,
    /// Whether the context has `glCopyImageSubData`.
    pub can_copy: bool,
}

impl Sampled {
    /// Has the filters and wrap modes that apply.
    pub fn sampling(&self) -> &Parameters {
        self.sampler.as_deref().unwrap_or(&self.texture.parameters)
    }

    /// The format in which a pass can make a copy while loading, for a draw of this frame.
    pub fn copyable(&self, frame: u64) -> Result<Format, Reason> {
        let texture = &self.texture;
        texture.is_settled(frame)?;
        if !self.can_copy {
            return Err("draws in a context without glCopyImageSubData");
        }
        let format = texture.format.ok_or("draws whose texture is compressed, or no plain 2D image")?;
        let is_complete = [self.sampling(), &texture.parameters].map(|with| texture.levels_in_use(with).is_some());
        if is_complete == [true; 2] { Ok(format) } else { Err("draws whose texture lacks levels") }
    }
}
