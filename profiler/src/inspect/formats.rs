//! How much memory an image takes, from its internal format. GL's names for formats say what they hold.

/// Of one texel. `name` is as in `GL_RGB10_A2`. Drivers pad three channels to four, and 24 bits of depth to 32.
pub fn bits(name: &str) -> f64 {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if let Some((_, block)) = name.split_once("ASTC_") {
        let sides = block.split('_').next().unwrap_or_default().split(['x', 'X']);
        return 128.0 / sides.filter_map(|side| side.parse::<f64>().ok()).product::<f64>();
    } else if has(&["COMPRESSED", "S3TC", "ETC1"]) {
        let is_small = has(&["DXT1", "RGTC1", "LATC1", "ETC1", "RGB8_ETC2", "ALPHA1_ETC2", "_R11_EAC", "RGB_S3TC"]);
        return if is_small { 4.0 } else { 8.0 };
    }
    let part_bits = |part: &str| {
        let (channels, rest) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap_or(part.len()));
        let bits = rest.trim_end_matches(char::is_alphabetic).parse::<u32>().ok();
        match (channels, bits) {
            (_, Some(565)) => 16,
            ("RGBA" | "BGRA", _) => 4 * bits.unwrap_or(8),
            ("RGB" | "SRGB" | "BGR", _) => 3 * bits.unwrap_or(8),
            ("RG", _) => 2 * bits.unwrap_or(8),
            ("RED" | "ALPHA" | "LUMINANCE" | "INTENSITY", None) => 8,
            _ => bits.unwrap_or(0),
        }
    };
    match name.split('_').map(part_bits).sum::<u32>() {
        0 => 32.0,
        bits => bits.next_power_of_two().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sized_unsized_packed_and_compressed_formats_have_their_bits() {
        for (names, expected) in [
            ("GL_RGBA32F", 128.0),
            ("GL_RGBA16F GL_RGB16F GL_DEPTH32F_STENCIL8 GL_RG32UI", 64.0),
            (
                "GL_RGB GL_RGB8 GL_RGB10_A2 GL_R11F_G11F_B10F GL_RGB9_E5 GL_SRGB8_ALPHA8 GL_DEPTH_COMPONENT GL_DEPTH_COMPONENT24",
                32.0,
            ),
            ("GL_RGB565 GL_RGB5_A1 GL_LUMINANCE_ALPHA GL_RG8_SNORM GL_DEPTH_COMPONENT16", 16.0),
            ("GL_R8 GL_ALPHA GL_COMPRESSED_RGBA_S3TC_DXT5_EXT GL_COMPRESSED_RG11_EAC GL_COMPRESSED_RGBA_ASTC_4x4", 8.0),
            ("GL_COMPRESSED_RGB_S3TC_DXT1_EXT GL_COMPRESSED_SRGB8_ETC2", 4.0),
            ("GL_COMPRESSED_RGBA_ASTC_8x8_KHR", 2.0),
        ] {
            names.split(' ').for_each(|name| assert_eq!(bits(name), expected, "{name}"));
        }
    }
}
