//! The pixel transfer that takes an image out of GL and back in with every bit unchanged. It is worked out from the sizes
//! of the components, since an unsized internal format says nothing of what the driver chose.

use glapi::gl;

/// What GL says of an image's components.
#[derive(Clone, Copy)]
pub struct Components {
    /// Bits of red, green, blue and alpha. Luminance and intensity count as red.
    pub color: [u32; 4],
    pub is_luminance: bool,
    pub is_srgb: bool,
    pub depth: u32,
    pub stencil: u32,
    /// Such as `GL_UNSIGNED_NORMALIZED`.
    pub kind: u32,
}

pub struct Transfer {
    /// A sized format that holds the image, if it is of depth, of stencil, or has all four colours.
    pub internal: u32,
    pub format: u32,
    pub ty: u32,
}

impl Components {
    pub fn is_color(self) -> bool {
        self.depth + self.stencil == 0
    }

    pub fn as_rgba(self) -> Components {
        Components { color: self.color.map(|bits| bits.max(1)), is_luminance: false, ..self }
    }

    /// Makes pixels that were read with [`Components::transfer`] ready for their upload. A depth of 24 bits travels in 32,
    /// and drivers round or truncate on its way back, so it is moved a quarter of a step up.
    pub fn guard_against_truncation(self, pixels: &mut [u8]) {
        if (self.depth, self.stencil) == (24, 0) && self.kind != gl::FLOAT {
            for [lowest, _, _, highest] in pixels.as_chunks_mut().0 {
                *lowest = highest.saturating_add(64);
            }
        }
    }

    /// `None` for components that no format has.
    pub fn transfer(self, is_es: bool) -> Option<Transfer> {
        let (internal, format, ty) = match (self.depth, self.stencil, self.kind) {
            (0, 0, _) => return self.color_transfer(is_es),
            (0, _, _) => (gl::STENCIL_INDEX8, gl::STENCIL_INDEX, gl::UNSIGNED_BYTE),
            (_, 0, gl::FLOAT) => (gl::DEPTH_COMPONENT32F, gl::DEPTH_COMPONENT, gl::FLOAT),
            (_, _, gl::FLOAT) => (gl::DEPTH32F_STENCIL8, gl::DEPTH_STENCIL, gl::FLOAT_32_UNSIGNED_INT_24_8_REV),
            (..=16, 0, _) => (gl::DEPTH_COMPONENT16, gl::DEPTH_COMPONENT, gl::UNSIGNED_SHORT),
            (..=24, 0, _) => (gl::DEPTH_COMPONENT24, gl::DEPTH_COMPONENT, gl::UNSIGNED_INT),
            (_, 0, _) => (gl::DEPTH_COMPONENT32, gl::DEPTH_COMPONENT, gl::UNSIGNED_INT),
            _ => (gl::DEPTH24_STENCIL8, gl::DEPTH_STENCIL, gl::UNSIGNED_INT_24_8),
        };
        Some(Transfer { internal, format, ty })
    }

    fn color_transfer(self, is_es: bool) -> Option<Transfer> {
        let (internal, ty) = match (self.kind, self.color.into_iter().max()?) {
            (_, 0) => return None,
            (gl::UNSIGNED_NORMALIZED, ..=8) if self.is_srgb => (gl::SRGB8_ALPHA8, gl::UNSIGNED_BYTE),
            (gl::UNSIGNED_NORMALIZED, ..=8) => (gl::RGBA8, gl::UNSIGNED_BYTE),
            (gl::UNSIGNED_NORMALIZED, 10) if self.color[3] != 0 => (gl::RGB10_A2, gl::UNSIGNED_INT_2_10_10_10_REV),
            (gl::UNSIGNED_NORMALIZED, _) => (gl::RGBA16, gl::UNSIGNED_SHORT),
            (gl::SIGNED_NORMALIZED, ..=8) => (gl::RGBA8_SNORM, gl::BYTE),
            (gl::SIGNED_NORMALIZED, _) => (gl::RGBA16_SNORM, gl::SHORT),
            // GLES is sure to read floats only as such.
            (gl::FLOAT, ..=16) => (gl::RGBA16F, if is_es { gl::FLOAT } else { gl::HALF_FLOAT }),
            (gl::FLOAT, _) => (gl::RGBA32F, gl::FLOAT),
            (gl::UNSIGNED_INT, ..=8) => (gl::RGBA8UI, gl::UNSIGNED_BYTE),
            (gl::UNSIGNED_INT, 10) => (gl::RGB10_A2UI, gl::UNSIGNED_INT_2_10_10_10_REV),
            (gl::UNSIGNED_INT, ..=16) => (gl::RGBA16UI, gl::UNSIGNED_SHORT),
            (gl::UNSIGNED_INT, _) => (gl::RGBA32UI, gl::UNSIGNED_INT),
            (gl::INT, ..=8) => (gl::RGBA8I, gl::BYTE),
            (gl::INT, ..=16) => (gl::RGBA16I, gl::SHORT),
            (gl::INT, _) => (gl::RGBA32I, gl::INT),
            _ => return None,
        };
        let [plain, integer] = match (self.color.map(|bits| bits != 0), self.is_luminance) {
            ([_, _, _, false], true) => [gl::LUMINANCE, gl::LUMINANCE_INTEGER_EXT],
            (_, true) => [gl::LUMINANCE_ALPHA, gl::LUMINANCE_ALPHA_INTEGER_EXT],
            ([false, ..], _) => [gl::ALPHA, gl::ALPHA_INTEGER],
            ([_, false, ..], _) => [gl::RED, gl::RED_INTEGER],
            ([_, _, false, _], _) => [gl::RG, gl::RG_INTEGER],
            ([_, _, _, false], _) => [gl::RGB, gl::RGB_INTEGER],
            _ => [gl::RGBA, gl::RGBA_INTEGER],
        };
        let format = if matches!(self.kind, gl::INT | gl::UNSIGNED_INT) { integer } else { plain };
        Some(Transfer { internal, format, ty })
    }
}
