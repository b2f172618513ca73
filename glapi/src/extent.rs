//! How far a pointer argument reaches.

use crate::pixels::{self, Layout};
use crate::{Param, gl};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Pointer {
    pub access: Access,
    pub extent: Extent,
    /// While a buffer is bound here, the pointer is an offset into it.
    pub buffer: Option<Target>,
    /// Whether null has a meaning.
    pub optional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Access {
    Read,
    Write,
    /// Written with the names of new objects.
    Create,
    /// Kept, and read by later draws.
    Keep,
    /// A callback or its argument: null in a replay.
    Withhold,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Target {
    Array,
    ElementArray,
    PixelPack,
    PixelUnpack,
    DrawIndirect,
    Query,
}

impl Target {
    pub fn name(self) -> u32 {
        match self {
            Self::Array => gl::ARRAY_BUFFER,
            Self::ElementArray => gl::ELEMENT_ARRAY_BUFFER,
            Self::PixelPack => gl::PIXEL_PACK_BUFFER,
            Self::PixelUnpack => gl::PIXEL_UNPACK_BUFFER,
            Self::DrawIndirect => gl::DRAW_INDIRECT_BUFFER,
            Self::Query => gl::QUERY_BUFFER,
        }
    }
}

/// The enum that queries which buffer is bound to a target.
pub fn buffer_binding(target: u32) -> Option<u32> {
    Some(match target {
        gl::ARRAY_BUFFER => gl::ARRAY_BUFFER_BINDING,
        gl::ELEMENT_ARRAY_BUFFER => gl::ELEMENT_ARRAY_BUFFER_BINDING,
        gl::PIXEL_PACK_BUFFER => gl::PIXEL_PACK_BUFFER_BINDING,
        gl::PIXEL_UNPACK_BUFFER => gl::PIXEL_UNPACK_BUFFER_BINDING,
        gl::DRAW_INDIRECT_BUFFER => gl::DRAW_INDIRECT_BUFFER_BINDING,
        gl::DISPATCH_INDIRECT_BUFFER => gl::DISPATCH_INDIRECT_BUFFER_BINDING,
        gl::QUERY_BUFFER => gl::QUERY_BUFFER_BINDING,
        gl::UNIFORM_BUFFER => gl::UNIFORM_BUFFER_BINDING,
        gl::SHADER_STORAGE_BUFFER => gl::SHADER_STORAGE_BUFFER_BINDING,
        gl::ATOMIC_COUNTER_BUFFER => gl::ATOMIC_COUNTER_BUFFER_BINDING,
        gl::TRANSFORM_FEEDBACK_BUFFER => gl::TRANSFORM_FEEDBACK_BUFFER_BINDING,
        gl::PARAMETER_BUFFER => gl::PARAMETER_BUFFER_BINDING,
        gl::COPY_READ_BUFFER | gl::COPY_WRITE_BUFFER | gl::TEXTURE_BUFFER => target,
        _ => return None,
    })
}

/// A size rule. Its numbers are positions of arguments, unless they are called `times` or `bytes`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Extent {
    /// This many elements.
    Fixed(u32),
    Count {
        arg: u8,
        times: u8,
    },
    /// As many elements as the `pname` takes.
    Parameter(u8),
    ClearValue(u8),
    Texel {
        format: u8,
        ty: u8,
    },
    /// Elements of a type that an argument names: indices, display lists.
    Typed {
        count: u8,
        ty: u8,
    },
    /// Each order follows its stride.
    ControlPoints {
        u_order: u8,
        v_order: Option<u8>,
    },
    /// Records of `bytes` bytes, packed if the stride is 0.
    Strided {
        count: Option<u8>,
        stride: Option<u8>,
        bytes: u8,
    },
    /// Enums; a stride of 0 repeats the first.
    Modes {
        count: u8,
        stride: u8,
    },
    /// Ends at a NUL, unless a length is given and not negative.
    Text {
        length: Option<u8>,
    },
    Texts {
        count: u8,
        lengths: Option<u8>,
    },
    /// An array of pointers to indices.
    IndexLists {
        count: u8,
    },
    /// These three depend on the pixel-store state: see [`pixels::Layout`].
    Image {
        format: u8,
        ty: u8,
        size: [Option<u8>; 3],
    },
    Bitmap {
        size: [Option<u8>; 3],
    },
    Compressed {
        bytes: u8,
        size: [Option<u8>; 3],
    },
    /// What a query writes; only the driver knows how much.
    Answer,
    /// The data of an event, which is as long as it is.
    Any,
}

/// The size of an index, a display list's name or a component of a vertex.
pub fn type_bytes(ty: u32) -> u64 {
    match ty {
        gl::BYTE | gl::UNSIGNED_BYTE => 1,
        gl::SHORT | gl::UNSIGNED_SHORT | gl::HALF_FLOAT | gl::HALF_FLOAT_OES | TWO_BYTES => 2,
        THREE_BYTES => 3,
        gl::INT | gl::UNSIGNED_INT | gl::FLOAT | gl::FIXED | FOUR_BYTES => 4,
        gl::DOUBLE | gl::INT64_ARB | gl::UNSIGNED_INT64_ARB => 8,
        _ => 0,
    }
}

/// The size of one element of a vertex array. `size` may be `GL_BGRA`.
pub fn vertex_bytes(size: u32, ty: u32) -> u64 {
    match ty {
        gl::INT_2_10_10_10_REV | gl::UNSIGNED_INT_2_10_10_10_REV | gl::UNSIGNED_INT_10F_11F_11F_REV => 4,
        _ => u64::from(size.min(4)) * type_bytes(ty),
    }
}

// `GL_2_BYTES` and its like have no Rust name.
const TWO_BYTES: u32 = 0x1407;
const THREE_BYTES: u32 = 0x1408;
const FOUR_BYTES: u32 = 0x1409;

fn parameter_count(pname: u32) -> u64 {
    match pname {
        gl::AMBIENT
        | gl::DIFFUSE
        | gl::SPECULAR
        | gl::EMISSION
        | gl::AMBIENT_AND_DIFFUSE
        | gl::POSITION
        | gl::FOG_COLOR
        | gl::LIGHT_MODEL_AMBIENT
        | gl::TEXTURE_ENV_COLOR
        | gl::OBJECT_PLANE
        | gl::EYE_PLANE
        | gl::TEXTURE_BORDER_COLOR
        | gl::TEXTURE_SWIZZLE_RGBA
        | gl::TEXTURE_CROP_RECT_OES
        | gl::PATCH_DEFAULT_OUTER_LEVEL
        | gl::COLOR_TABLE_SCALE
        | gl::COLOR_TABLE_BIAS
        | gl::CONVOLUTION_BORDER_COLOR
        | gl::CONVOLUTION_FILTER_SCALE
        | gl::CONVOLUTION_FILTER_BIAS => 4,
        gl::SPOT_DIRECTION | gl::COLOR_INDEXES | gl::POINT_DISTANCE_ATTENUATION => 3,
        gl::PATCH_DEFAULT_INNER_LEVEL => 2,
        _ => 1,
    }
}

/// The components of an evaluator's control point. `GL_MAP1_*` and `GL_MAP2_*` come in the same order.
fn control_point(target: u32) -> u64 {
    let first = if target >= gl::MAP2_COLOR_4 { gl::MAP2_COLOR_4 } else { gl::MAP1_COLOR_4 };
    [4, 1, 3, 1, 2, 3, 4, 3, 4].get(target.wrapping_sub(first) as usize).copied().unwrap_or(0)
}

impl Param {
    /// The bytes behind this pointer, where the arguments alone settle it. A negative count, which GL
    /// refuses, reaches none.
    pub fn bytes(&self, words: &[u64]) -> Option<u64> {
        self.layout(words).map(|layout| layout.end())
    }

    /// Which of [`Param::bytes`] GL touches.
    pub fn layout(&self, words: &[u64]) -> Option<Layout> {
        let name = |arg: u8| words[usize::from(arg)] as u32;
        let count = |arg: u8| (words[usize::from(arg)] as i64).max(0) as u64;
        let size = |elements: u64| elements.saturating_mul(self.ty.bytes() as u64);
        let elements = match self.pointer?.extent {
            Extent::Fixed(elements) => elements.into(),
            Extent::Count { arg, times } => count(arg).saturating_mul(times.into()),
            Extent::Parameter(pname) => parameter_count(name(pname)),
            Extent::ClearValue(buffer) => 1 + 3 * u64::from(name(buffer) == gl::COLOR),
            Extent::Texel { format, ty } => pixels::pixel_bits(name(format), name(ty)) / 8,
            Extent::Typed { count: arg, ty } => count(arg) * type_bytes(name(ty)),
            Extent::ControlPoints { u_order, v_order } => {
                let (counts, strides) = (
                    [count(u_order), v_order.map_or(1, count)],
                    [count(u_order - 1), v_order.map_or(0, |order| count(order - 1))],
                );
                return Some(Layout::grid(size(control_point(name(0))), counts, strides.map(size)));
            }
            Extent::Strided { count: records, stride, bytes } => {
                let stride = stride.map(count).filter(|&stride| stride != 0).unwrap_or(bytes.into());
                return Some(Layout::grid(bytes.into(), [1, records.map_or(1, count)], [0, stride]));
            }
            Extent::Modes { count: modes, stride } => {
                return Some(Layout::grid(4, [1, count(modes)], [0, count(stride)]));
            }
            _ => return None,
        };
        Some(Layout::dense(size(elements)))
    }
}
