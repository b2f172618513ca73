//! What a trace needs of a driver that the names of its functions do not show.

use crate::calls::{Arg, Value};
use crate::event;
use glapi::{Func, f, gl};

fn of_format(format: u32) -> Option<&'static str> {
    Some(match format {
        gl::COMPRESSED_RGB_S3TC_DXT1_EXT..=gl::COMPRESSED_RGBA_S3TC_DXT5_EXT => "GL_EXT_texture_compression_s3tc",
        gl::COMPRESSED_RGBA_BPTC_UNORM..=gl::COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT => "GL_ARB_texture_compression_bptc",
        0x93b0..=0x93dd => "GL_KHR_texture_compression_astc_ldr",
        gl::ETC1_RGB8_OES => "GL_OES_compressed_ETC1_RGB8_texture",
        _ => return None,
    })
}

fn of_directive(line: &str) -> Option<String> {
    let words: Vec<_> =
        line.trim_start().strip_prefix('#')?.split([' ', '\t', ':']).filter(|word| !word.is_empty()).collect();
    match words[..] {
        ["version", number, "es", ..] => Some(format!("GLSL ES {}", number.parse::<u16>().ok()?)),
        ["version", number, ..] => Some(format!("GLSL {}", number.parse::<u16>().ok()?)),
        ["extension", name, "require", ..] => Some(name.to_owned()),
        _ => None,
    }
}

/// Extensions by name, and shading languages as `GLSL 330` or `GLSL ES 300`.
pub fn needs(func: Func, args: &[Arg]) -> Vec<String> {
    match (func.canonical, args.get(2)) {
        (f::glShaderSource | f::glCreateShaderProgramv, Some(Value::Data(data))) => {
            String::from_utf8_lossy(&event::texts(data).unwrap_or_default().concat())
                .lines()
                .filter_map(of_directive)
                .collect()
        }
        _ if args.len() < 5 => Vec::new(),
        _ => match func.position("internalformat").map(|slot| args[slot]) {
            Some(Value::Word(format)) => Vec::from_iter(of_format(format as u32).map(str::to_owned)),
            _ => Vec::new(),
        },
    }
}
