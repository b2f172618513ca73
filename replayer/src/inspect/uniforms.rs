//! A program's active uniforms, and their values as text.

use super::{ask, has_failed, integer};
use driver::{Live, gl};
use glapi::{Func, Scalar, enum_name, f, gl};
use std::ffi::{CStr, CString};

const LONGEST_NAME: usize = 1024;
/// Of an array, so many elements are shown.
const MOST_ELEMENTS: u32 = 32;

/// What a type's name has for each kind of texture, with its target and the query for what is bound there.
pub const TARGETS: [(&str, u32, u32); 11] = [
    ("2D_MULTISAMPLE_ARRAY", gl::TEXTURE_2D_MULTISAMPLE_ARRAY, gl::TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY),
    ("2D_MULTISAMPLE", gl::TEXTURE_2D_MULTISAMPLE, gl::TEXTURE_BINDING_2D_MULTISAMPLE),
    ("CUBE_MAP_ARRAY", gl::TEXTURE_CUBE_MAP_ARRAY, gl::TEXTURE_BINDING_CUBE_MAP_ARRAY),
    ("2D_ARRAY", gl::TEXTURE_2D_ARRAY, gl::TEXTURE_BINDING_2D_ARRAY),
    ("1D_ARRAY", gl::TEXTURE_1D_ARRAY, gl::TEXTURE_BINDING_1D_ARRAY),
    ("BUFFER", gl::TEXTURE_BUFFER, gl::TEXTURE_BINDING_BUFFER),
    // From here on, in the order in which fixed function prefers them.
    ("CUBE", gl::TEXTURE_CUBE_MAP, gl::TEXTURE_BINDING_CUBE_MAP),
    ("3D", gl::TEXTURE_3D, gl::TEXTURE_BINDING_3D),
    ("2D_RECT", gl::TEXTURE_RECTANGLE, gl::TEXTURE_BINDING_RECTANGLE),
    ("2D", gl::TEXTURE_2D, gl::TEXTURE_BINDING_2D),
    ("1D", gl::TEXTURE_1D, gl::TEXTURE_BINDING_1D),
];

#[derive(Clone, Copy)]
pub enum Type {
    Numbers(Shape),
    /// With its target, and the query for what is bound there.
    Sampler(u32, u32),
    Image,
}

#[derive(Clone, Copy)]
pub struct Shape {
    scalar: Scalar,
    columns: usize,
    rows: usize,
}

impl Type {
    /// GL's names for types say what they are, as `GL_FLOAT_MAT3x4` and `GL_INT_SAMPLER_2D_ARRAY` do.
    fn of(ty: u32) -> Option<Type> {
        let name = enum_name(&f::glGetActiveUniform.slots[5], ty)?.strip_prefix("GL_")?;
        if let Some((_, kind)) = name.split_once("SAMPLER_") {
            return TARGETS.iter().find(|row| kind.starts_with(row.0)).map(|row| Type::Sampler(row.1, row.2));
        } else if name.contains("IMAGE_") {
            return Some(Type::Image);
        }
        let (base, sizes) = name.split_once("_VEC").or(name.split_once("_MAT")).unwrap_or((name, "1"));
        let sizes = Vec::from_iter(sizes.chars().filter_map(|size| size.to_digit(5)).map(|size| size as usize));
        let scalar = match base {
            "FLOAT" => Scalar::F32,
            "DOUBLE" => Scalar::F64,
            "INT" | "BOOL" => Scalar::I32,
            "UNSIGNED_INT" => Scalar::U32,
            _ => return None,
        };
        let columns = if name.contains("_MAT") { *sizes.first()? } else { 1 };
        Some(Type::Numbers(Shape { scalar, columns, rows: *sizes.last()? }))
    }
}

/// Where an element's value is.
#[derive(Clone, Copy)]
pub enum Place {
    Location(u32),
    /// Bytes into a block, from one column to the next, and from one row to the next.
    Block {
        index: u32,
        offset: usize,
        steps: [usize; 2],
    },
}

/// A uniform, or an element of one that is an array.
pub struct Uniform {
    pub name: String,
    pub ty: Type,
    pub place: Place,
}

/// What is active in a linked program.
pub struct Layout {
    pub uniforms: Vec<Uniform>,
    pub blocks: Vec<String>,
    /// Each with its location.
    pub attributes: Vec<(u32, String)>,
}

fn text(name: &[u8]) -> String {
    CStr::from_bytes_until_nul(name).map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

/// The name, the number of elements and the type of an active uniform or attribute.
fn active(live: &Live, func: Func, program: u32, index: u32) -> (String, u32, u32) {
    let (mut name, mut count, mut ty) = ([0u8; LONGEST_NAME], 0u32, 0u32);
    let outputs = [&raw mut count as u64, &raw mut ty as u64, name.as_mut_ptr() as u64];
    let words = [[program.into(), index.into(), LONGEST_NAME as u64, 0].as_slice(), &outputs].concat();
    // SAFETY: there is room for each answer.
    unsafe { live.gl.call(func, &words) };
    (text(&name), count, ty)
}

fn location(live: &Live, func: Func, program: u32, name: &str) -> Option<u32> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends with a NUL.
    u32::try_from(unsafe { live.gl.call(func, &[program.into(), name.as_ptr() as u64]) } as i32).ok()
}

fn elements(live: &Live, program: u32, index: u32) -> Vec<Uniform> {
    let (name, count, ty) = active(live, f::glGetActiveUniform, program, index);
    let property = |pname: u32| {
        let mut value = -1i32;
        // SAFETY: one index gives one integer.
        unsafe { gl!(live, glGetActiveUniformsiv(program, 1, &raw const index, pname, &raw mut value)) };
        usize::try_from(value).ok()
    };
    let element = |element: u32| {
        let (ty, name) =
            (Type::of(ty)?, name.strip_suffix("[0]").map_or(name.clone(), |array| format!("{array}[{element}]")));
        let place = match (property(gl::UNIFORM_BLOCK_INDEX), ty) {
            (Some(block), Type::Numbers(Shape { scalar, .. })) => {
                let offset = property(gl::UNIFORM_OFFSET)? + element as usize * property(gl::UNIFORM_ARRAY_STRIDE)?;
                let [across, down] = [property(gl::UNIFORM_MATRIX_STRIDE)?, scalar.bytes()];
                let steps = if property(gl::UNIFORM_IS_ROW_MAJOR)? == 1 { [down, across] } else { [across, down] };
                Place::Block { index: block as u32, offset, steps }
            }
            _ => Place::Location(location(live, f::glGetUniformLocation, program, &name)?),
        };
        Some(Uniform { name, ty, place })
    };
    (0..count.min(MOST_ELEMENTS)).filter_map(element).collect()
}

impl Layout {
    pub fn of(live: &Live, program: u32) -> Layout {
        let [uniforms, blocks, attributes] = [gl::ACTIVE_UNIFORMS, gl::ACTIVE_UNIFORM_BLOCKS, gl::ACTIVE_ATTRIBUTES]
            .map(|pname| 0..integer(live, f::glGetProgramiv, &[program, pname]));
        let block = |index: u32| {
            let mut name = [0u8; LONGEST_NAME];
            // SAFETY: the size is the name's.
            unsafe { gl!(live, glGetActiveUniformBlockName(program, index, LONGEST_NAME, 0, name.as_mut_ptr())) };
            text(&name)
        };
        let attribute = |index: u32| {
            let (name, ..) = active(live, f::glGetActiveAttrib, program, index);
            Some((location(live, f::glGetAttribLocation, program, &name)?, name))
        };
        let layout = Layout {
            uniforms: uniforms.flat_map(|index| elements(live, program, index)).collect(),
            blocks: blocks.map(block).collect(),
            attributes: attributes.filter_map(attribute).collect(),
        };
        has_failed(live);
        layout
    }
}

impl Shape {
    pub const fn floats(columns: usize, rows: usize) -> Shape {
        Shape { scalar: Scalar::F32, columns, rows }
    }

    /// `1, 0; 0, 1` for a matrix, column by column. Bytes that are not there give a `?`.
    fn text(self, bytes: &[u8], [across, down]: [usize; 2]) -> String {
        let number = |at: usize| match (self.scalar, bytes.get(at..).and_then(|rest| self.scalar.elements(rest).next()))
        {
            (_, None) => "?".to_owned(),
            // `{:?}` has an exponent for the very small and the very large.
            (Scalar::F32, Some(word)) => format!("{:?}", f32::from_bits(word as u32)).trim_end_matches(".0").to_owned(),
            (scalar, Some(word)) => scalar.number(word).to_string(),
        };
        let column =
            |column: usize| Vec::from_iter((0..self.rows).map(|row| number(column * across + row * down))).join(", ");
        Vec::from_iter((0..self.columns).map(column)).join("; ")
    }

    /// The answer to a query that takes `words`.
    pub fn asked(self, live: &Live, func: Func, words: &[u32]) -> Option<String> {
        let bytes = ask::<u64>(live, func, words)?.map(u64::to_le_bytes);
        Some(self.text(bytes.as_flattened(), [self.rows * self.scalar.bytes(), self.scalar.bytes()]))
    }

    pub fn at_location(self, live: &Live, program: u32, location: u32) -> Option<String> {
        let func = match self.scalar {
            Scalar::F32 => f::glGetUniformfv,
            Scalar::F64 => f::glGetUniformdv,
            Scalar::U32 => f::glGetUniformuiv,
            _ => f::glGetUniformiv,
        };
        self.asked(live, func, &[program, location])
    }

    pub fn in_block(self, block: &[u8], offset: usize, steps: [usize; 2]) -> String {
        self.text(block.get(offset..).unwrap_or_default(), steps)
    }
}
