//! Where the pixels of an image lie in memory (GL 4.6, sections 8.4.4.1 and 8.7).

use crate::{Extent, gl, type_bytes};

/// The bits of one pixel; 0 if the format or type is not one.
pub fn pixel_bits(format: u32, ty: u32) -> u64 {
    let components = match format {
        gl::RED | gl::GREEN | gl::BLUE | gl::ALPHA | gl::LUMINANCE | gl::INTENSITY | gl::COLOR_INDEX => 1,
        gl::RED_INTEGER | gl::GREEN_INTEGER | gl::BLUE_INTEGER | gl::ALPHA_INTEGER | gl::LUMINANCE_INTEGER_EXT => 1,
        gl::DEPTH_COMPONENT | gl::STENCIL_INDEX => 1,
        gl::RG | gl::RG_INTEGER | gl::LUMINANCE_ALPHA | gl::LUMINANCE_ALPHA_INTEGER_EXT => 2,
        gl::DEPTH_STENCIL | gl::YCBCR_MESA => 2,
        gl::RGB | gl::BGR | gl::RGB_INTEGER | gl::BGR_INTEGER | gl::SRGB => 3,
        gl::RGBA | gl::BGRA | gl::RGBA_INTEGER | gl::BGRA_INTEGER | gl::ABGR_EXT | gl::SRGB_ALPHA => 4,
        _ => return 0,
    };
    match ty {
        gl::BITMAP => 1,
        gl::UNSIGNED_BYTE_3_3_2 | gl::UNSIGNED_BYTE_2_3_3_REV => 8,
        gl::UNSIGNED_SHORT_5_6_5
        | gl::UNSIGNED_SHORT_5_6_5_REV
        | gl::UNSIGNED_SHORT_4_4_4_4
        | gl::UNSIGNED_SHORT_4_4_4_4_REV
        | gl::UNSIGNED_SHORT_5_5_5_1
        | gl::UNSIGNED_SHORT_1_5_5_5_REV
        | gl::UNSIGNED_SHORT_8_8_MESA
        | gl::UNSIGNED_SHORT_8_8_REV_MESA => 16,
        gl::UNSIGNED_INT_8_8_8_8
        | gl::UNSIGNED_INT_8_8_8_8_REV
        | gl::UNSIGNED_INT_10_10_10_2
        | gl::UNSIGNED_INT_2_10_10_10_REV
        | gl::UNSIGNED_INT_24_8
        | gl::UNSIGNED_INT_10F_11F_11F_REV
        | gl::UNSIGNED_INT_5_9_9_9_REV => 32,
        gl::FLOAT_32_UNSIGNED_INT_24_8_REV => 64,
        _ => 8 * components * type_bytes(ty),
    }
}

/// The pack or the unpack half of `glPixelStore`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Store {
    pub alignment: u32,
    pub row_length: u32,
    pub image_height: u32,
    /// Pixels, rows and images.
    pub skip: [u32; 3],
    pub block: [u32; 3],
    pub block_bytes: u32,
}

/// The bytes that GL touches: `images` times `rows` runs of `row_bytes`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Layout {
    first: u64,
    row_bytes: u64,
    row_stride: u64,
    rows: u64,
    image_stride: u64,
    images: u64,
}

impl Layout {
    pub fn dense(bytes: u64) -> Layout {
        Layout { row_bytes: bytes, rows: 1, images: 1, ..Layout::default() }
    }

    /// `counts` records of `bytes` bytes along each of two axes, which are `strides` bytes apart.
    pub(crate) fn grid(bytes: u64, counts: [u64; 2], strides: [u64; 2]) -> Layout {
        let ([images, rows], [image_stride, row_stride]) = (counts, strides);
        Layout { first: 0, row_bytes: bytes, row_stride, rows, image_stride, images }
    }

    /// `None` for an extent that is not an image.
    pub fn of(extent: Extent, words: &[u64], store: &Store) -> Option<Layout> {
        let count = |arg: u8| (words[usize::from(arg)] as i32).max(0) as u64;
        let name = |arg: u8| words[usize::from(arg)] as u32;
        let given = |size: [Option<u8>; 3]| size.map(|arg| arg.map(count));
        Some(match extent {
            Extent::Image { format, ty, size } => Self::plain(pixel_bits(name(format), name(ty)), given(size), store),
            // The polygon stipple.
            Extent::Bitmap { size: [None, ..] } => Self::plain(1, [Some(32), Some(32), None], store),
            Extent::Bitmap { size } => Self::plain(1, given(size), store),
            Extent::Compressed { bytes, .. } if store.block_bytes == 0 || store.block[0] == 0 => {
                Self::dense(count(bytes))
            }
            Extent::Compressed { bytes, size } => Self::blocks(count(bytes), given(size), store),
            _ => return None,
        })
    }

    fn plain(bits: u64, size: [Option<u64>; 3], store: &Store) -> Layout {
        let [width, rows, images] = size.map(|length| length.unwrap_or(1));
        let [skip_pixels, skip_rows, skip_images] = store.skip.map(u64::from);
        let row_stride = (or(store.row_length, width) * bits).div_ceil(8).next_multiple_of(or(store.alignment, 1));
        let image_stride = row_stride.saturating_mul(or(store.image_height, rows));
        let skipped = (row_stride.saturating_mul(skip_rows))
            .saturating_add(size[2].map_or(0, |_| image_stride.saturating_mul(skip_images)));
        Layout {
            first: skipped.saturating_add(skip_pixels * bits / 8),
            row_bytes: if width == 0 { 0 } else { (skip_pixels * bits % 8 + width * bits).div_ceil(8) },
            row_stride,
            rows,
            image_stride,
            images,
        }
    }

    /// Compressed blocks. A dimension whose block size is unset ignores its pixel-store values.
    fn blocks(bytes: u64, size: [Option<u64>; 3], store: &Store) -> Layout {
        let [width, height, depth] = size.map(|length| length.unwrap_or(1));
        let [across, down, deep] = store.block.map(|length| or(length, 1));
        let applies = |axis: usize| store.block[axis] != 0 && size[axis].is_some();
        let skip = |axis: usize| if applies(axis) { u64::from(store.skip[axis] / store.block[axis]) } else { 0 };
        let block = u64::from(store.block_bytes);
        let (row_bytes, images) = (width.div_ceil(across) * block, depth.div_ceil(deep));
        let rows = if applies(1) { height.div_ceil(down) } else { bytes / row_bytes.saturating_mul(images).max(1) };
        let row_stride = or(store.row_length, width).div_ceil(across) * block;
        let image_rows = if applies(1) { or(store.image_height, height).div_ceil(down) } else { rows };
        let image_stride = row_stride.saturating_mul(image_rows);
        let first = (skip(0) * block)
            .saturating_add(skip(1).saturating_mul(row_stride))
            .saturating_add(skip(2).saturating_mul(image_stride));
        Layout { first, row_bytes, row_stride, rows, image_stride, images }
    }

    /// One past the last byte.
    pub fn end(&self) -> u64 {
        if self.row_bytes == 0 || self.rows == 0 || self.images == 0 {
            return 0;
        }
        [(self.images - 1).saturating_mul(self.image_stride), (self.rows - 1).saturating_mul(self.row_stride)]
            .into_iter()
            .fold(self.first.saturating_add(self.row_bytes), u64::saturating_add)
    }

    /// Whether every byte before [`Layout::end`] is touched.
    pub fn is_dense(&self) -> bool {
        self.end() == 0
            || self.first == 0
                && (self.rows == 1 || self.row_stride == self.row_bytes)
                && (self.images == 1 || self.image_stride == self.rows.saturating_mul(self.row_bytes))
    }

    /// The byte ranges, for a layout whose end is known to fit in memory.
    pub fn runs(self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let layout = if self.is_dense() { Layout::dense(self.end()) } else { self };
        (0..layout.images).flat_map(move |image| {
            (0..layout.rows).map(move |row| {
                let start = layout.first + image * layout.image_stride + row * layout.row_stride;
                start as usize..(start + layout.row_bytes) as usize
            })
        })
    }
}

/// A pixel-store length, for which 0 means the image's own.
fn or(length: u32, own: u64) -> u64 {
    if length == 0 { own } else { length.into() }
}
