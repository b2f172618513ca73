//! Calls as text, with enums by name.

use crate::calls::{Call, Value};
use crate::event;
use glapi::{Extent, Param, Scalar, bit_names, enum_name, gl};
use std::fmt::{Display, Formatter, Result};

/// Longer arrays are shown by their size.
const SHOWN_ELEMENTS: usize = 16;

/// Whether a parameter of this name takes an enum, although its C type is a number.
fn takes_enum(pname: u32) -> bool {
    matches!(
        pname,
        gl::TEXTURE_MAG_FILTER..=gl::TEXTURE_WRAP_T
            | gl::TEXTURE_WRAP_R
            | gl::TEXTURE_ENV_MODE
            | gl::TEXTURE_GEN_MODE
            | gl::TEXTURE_COMPARE_MODE
            | gl::TEXTURE_COMPARE_FUNC
            | gl::DEPTH_TEXTURE_MODE
            | gl::TEXTURE_SWIZZLE_R..=gl::TEXTURE_SWIZZLE_RGBA
            | gl::COMBINE_RGB
            | gl::COMBINE_ALPHA
            | gl::SOURCE0_RGB..=gl::OPERAND2_ALPHA
            | gl::FOG_MODE
            | gl::FOG_COORD_SRC
            | gl::LIGHT_MODEL_COLOR_CONTROL
    )
}

struct ArgText<'a> {
    call: Call<'a>,
    slot: usize,
}

impl ArgText<'_> {
    fn scalar(&self, out: &mut Formatter, param: &Param, word: u64) -> Result {
        let pname = self.call.func.position("pname").map(|slot| self.call.u32(slot));
        let is_enum = param.ty == Scalar::Enum
            || param.name.eq_ignore_ascii_case("internalformat")
            || param.name.starts_with("param") && pname.is_some_and(takes_enum);
        match param.ty {
            _ if is_enum => match enum_name(param, param.ty.number(word) as u32) {
                Some(name) => out.write_str(name),
                None if word < 0x100 => write!(out, "{word}"),
                None => write!(out, "{:#x}", param.ty.number(word) as u32),
            },
            Scalar::Bitfield => match bit_names(param, word as u32) {
                (names, 0) if !names.is_empty() => out.write_str(&names.join(" | ")),
                _ => write!(out, "{word:#x}"),
            },
            Scalar::Bool => out.write_str(if word == 0 { "GL_FALSE" } else { "GL_TRUE" }),
            Scalar::F32 => write!(out, "{:?}", f32::from_bits(word as u32)),
            Scalar::F64 => write!(out, "{:?}", f64::from_bits(word)),
            Scalar::U64 if word >> 40 != 0 => write!(out, "{word:#x}"),
            ty if ty.is_signed() => write!(out, "{}", word as i64),
            _ => write!(out, "{word}"),
        }
    }
}

impl Display for ArgText<'_> {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let param = &self.call.func.slots[self.slot];
        match (self.call.arg(self.slot), param.pointer.map(|pointer| pointer.extent)) {
            (Value::Word(word), None) => self.scalar(out, param, word),
            (Value::Word(0), _) => out.write_str("NULL"),
            (Value::Word(offset), _) => write!(out, "+{offset}"),
            (Value::Address(0), _) => out.write_str("&out"),
            (Value::Address(address), _) => write!(out, "{address:#x}"),
            // `{:?}` escapes control characters, so text from a trace cannot drive a terminal.
            (Value::Data(data), Some(Extent::Text { .. })) => write!(out, "{:?}", String::from_utf8_lossy(data)),
            (Value::Data(data), Some(Extent::Texts { .. })) => {
                let texts = event::texts(data).unwrap_or_default();
                out.debug_list().entries(texts.into_iter().map(String::from_utf8_lossy)).finish()
            }
            (Value::Data(data), _) if param.ty == Scalar::Void || data.len() > SHOWN_ELEMENTS * param.ty.bytes() => {
                write!(out, "<{} bytes>", data.len())
            }
            (Value::Data(data), _) => {
                out.write_str("{")?;
                for (index, word) in param.ty.elements(data).enumerate() {
                    out.write_str(if index == 0 { "" } else { ", " })?;
                    self.scalar(out, param, word)?;
                }
                out.write_str("}")
            }
        }
    }
}

impl<'a> Call<'a> {
    pub fn arg_text(self, slot: usize) -> impl Display + 'a {
        ArgText { call: self, slot }
    }
}

impl Display for Call<'_> {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}(", self.func.name)?;
        let params = self.func.params().len();
        for slot in 0..params {
            write!(out, "{}{}", if slot == 0 { "" } else { ", " }, self.arg_text(slot))?;
        }
        out.write_str(")")?;
        if self.func.returns { write!(out, " = {}", self.arg_text(params)) } else { Ok(()) }
    }
}

impl std::fmt::Debug for Call<'_> {
    fn fmt(&self, out: &mut Formatter) -> Result {
        Display::fmt(self, out)
    }
}
