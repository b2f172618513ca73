//! Which pieces of state a setter overwrites.

use crate::{Effect, Func, Slot, f, gl};
use std::ops::Range;

/// A piece of state that setters overwrite as a whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Key {
    pub family: Func,
    /// The texture unit, for state that each unit has.
    pub unit: Option<u32>,
    pub which: [u32; 2],
}

impl Key {
    pub const fn new(family: Func, first: u32, second: u32) -> Key {
        Key { family, unit: None, which: [first, second] }
    }

    /// The state of a family for one texture target of one unit.
    pub const fn on_unit(family: Func, unit: u32, target: u32) -> Key {
        Key { family, unit: Some(unit), which: [target, 0] }
    }
}

/// The keys of state that has no family of setters.
pub fn slot_key(family: Func, slot: Slot) -> Key {
    Key::new(family, slot.index() as u32, 0)
}

pub const CURRENT_VALUE: Func = f::glVertexAttrib4f;
pub const ARRAY_POINTER: Func = f::glVertexAttribPointer;
pub const ARRAY_SWITCH: Func = f::glEnableVertexAttribArray;
pub const ARRAY_DIVISOR: Func = f::glVertexAttribDivisor;
pub const ARRAY_FORMAT: Func = f::glVertexAttribFormat;
pub const ARRAY_BINDING: Func = f::glVertexAttribBinding;
/// These two are by binding point.
pub const VERTEX_BUFFER: Func = f::glBindVertexBuffer;
pub const BINDING_DIVISOR: Func = f::glVertexBindingDivisor;
pub const INDEX_BUFFER: Key = Key::new(f::glBindBuffer, gl::ELEMENT_ARRAY_BUFFER, 0);

fn is_per_unit(family: Func, first: u32) -> bool {
    match family {
        f::glBindTexture | f::glTexEnvf | f::glTexGenf => true,
        f::glEnable => matches!(
            first,
            gl::TEXTURE_1D
                | gl::TEXTURE_2D
                | gl::TEXTURE_3D
                | gl::TEXTURE_CUBE_MAP
                | gl::TEXTURE_RECTANGLE
                | gl::TEXTURE_GEN_S..=gl::TEXTURE_GEN_Q | gl::TEXTURE_GEN_STR_OES
        ),
        _ => false,
    }
}

/// The enums that one stands for, where it names several.
fn members(name: &u32) -> &[u32] {
    match *name {
        gl::FRONT_AND_BACK => &[gl::FRONT, gl::BACK],
        gl::AMBIENT_AND_DIFFUSE => &[gl::AMBIENT, gl::DIFFUSE],
        gl::FRAMEBUFFER => &[gl::DRAW_FRAMEBUFFER, gl::READ_FRAMEBUFFER],
        gl::TEXTURE_SWIZZLE_RGBA => {
            &[gl::TEXTURE_SWIZZLE_R, gl::TEXTURE_SWIZZLE_G, gl::TEXTURE_SWIZZLE_B, gl::TEXTURE_SWIZZLE_A]
        }
        _ => std::slice::from_ref(name),
    }
}

/// The state that a call with [`Effect::Set`] overwrites while texture unit `unit` is active.
/// Keys of the `glTexParameterf` family belong to the bound texture.
pub fn keys(func: Func, words: &[u64], unit: u32) -> Vec<Key> {
    let Effect::Set { family, keys } = func.effect else { return Vec::new() };
    let mut which = [0, 1].map(|arg| if arg < usize::from(keys) { words[arg] as u32 } else { 0 });
    if matches!(family, f::glStencilFunc | f::glStencilMask | f::glStencilOp | f::glPolygonMode) {
        let names_face = func.slots[0].name == "face";
        which[0] = if names_face { words[0] as u32 } else { gl::FRONT_AND_BACK };
    }
    let unit = is_per_unit(family, which[0]).then_some(unit);
    let mut all: Vec<Key> = (members(&which[0]).iter())
        .flat_map(|&first| members(&which[1]).iter().map(move |&second| Key { family, unit, which: [first, second] }))
        .collect();
    if family == f::glBindBufferBase {
        all.push(Key::new(f::glBindBuffer, which[0], 0));
    }
    all
}

/// The state that a call with [`Effect::SetIndexed`] overwrites a part of, and the draw buffers or viewports of that part.
pub fn indexed_key(func: Func, words: &[u64]) -> Option<(Key, Range<u32>)> {
    let Effect::SetIndexed { family, .. } = func.effect else { return None };
    let (which, first) = if family == f::glEnable { (words[0], words[1]) } else { (0, words[0]) };
    let count = func.position("count").map_or(1, |slot| words[slot] as u32);
    Some((Key::new(family, which as u32, 0), first as u32..(first as u32).saturating_add(count)))
}

/// For state that each draw buffer has: the call that sets what a new context has (GL 4.6, tables 23.21 and 23.22).
pub fn initial_draw_buffer_state(key: Key) -> Option<(Func, &'static [u32])> {
    match (key.family, key.which[0]) {
        (f::glEnable, gl::BLEND) => Some((f::glDisable, &[gl::BLEND])),
        (f::glBlendFunc, _) => Some((f::glBlendFunc, &[gl::ONE, gl::ZERO])),
        (f::glBlendEquation, _) => Some((f::glBlendEquation, &[gl::FUNC_ADD])),
        (f::glColorMask, _) => Some((f::glColorMask, &[1; 4])),
        _ => None,
    }
}

/// Every target that `glBindTexture` takes.
pub const TEXTURE_TARGETS: [u32; 11] = [
    gl::TEXTURE_1D,
    gl::TEXTURE_2D,
    gl::TEXTURE_3D,
    gl::TEXTURE_1D_ARRAY,
    gl::TEXTURE_2D_ARRAY,
    gl::TEXTURE_RECTANGLE,
    gl::TEXTURE_BUFFER,
    gl::TEXTURE_CUBE_MAP,
    gl::TEXTURE_CUBE_MAP_ARRAY,
    gl::TEXTURE_2D_MULTISAMPLE,
    gl::TEXTURE_2D_MULTISAMPLE_ARRAY,
];

/// Whether GL transforms the value by the modelview matrix of the moment when it is set.
pub fn captures_modelview(key: Key) -> bool {
    matches!(
        (key.family, key.which[1]),
        (f::glClipPlane, _) | (f::glLightf, gl::POSITION | gl::SPOT_DIRECTION) | (f::glTexGenf, gl::EYE_PLANE)
    )
}

/// The material keys that follow the current colour under `glColorMaterial(face, mode)`.
pub fn tracked_material(face: u32, mode: u32) -> Vec<Key> {
    keys(f::glMaterialfv, &[face.into(), mode.into()], 0)
}

/// Whether `glPushClientAttrib` saves the key, and not `glPushAttrib`.
pub fn is_client_state(key: Key) -> bool {
    key.family == f::glPixelStorei
        || key.family == f::glBindBuffer && matches!(key.which[0], gl::PIXEL_PACK_BUFFER | gl::PIXEL_UNPACK_BUFFER)
}

/// The `glPushAttrib` bits that certainly save the key (GL 4.6 compatibility, chapter 23). Other bits may too.
pub fn attrib_bits(key: Key) -> u32 {
    match key.family {
        f::glEnable => match key.which[0] {
            gl::ALPHA_TEST | gl::BLEND | gl::DITHER | gl::COLOR_LOGIC_OP => gl::ENABLE_BIT | gl::COLOR_BUFFER_BIT,
            gl::LIGHTING | gl::COLOR_MATERIAL | gl::LIGHT0..=gl::LIGHT7 => gl::ENABLE_BIT | gl::LIGHTING_BIT,
            gl::CULL_FACE | gl::POLYGON_OFFSET_FILL => gl::ENABLE_BIT | gl::POLYGON_BIT,
            gl::NORMALIZE | gl::RESCALE_NORMAL => gl::ENABLE_BIT | gl::TRANSFORM_BIT,
            gl::DEPTH_TEST => gl::ENABLE_BIT | gl::DEPTH_BUFFER_BIT,
            gl::STENCIL_TEST => gl::ENABLE_BIT | gl::STENCIL_BUFFER_BIT,
            gl::SCISSOR_TEST => gl::ENABLE_BIT | gl::SCISSOR_BIT,
            gl::FOG => gl::ENABLE_BIT | gl::FOG_BIT,
            _ if key.unit.is_some() => gl::ENABLE_BIT | gl::TEXTURE_BIT,
            _ => 0,
        },
        f::glAlphaFunc | f::glBlendFunc | f::glBlendEquation | f::glBlendColor => gl::COLOR_BUFFER_BIT,
        f::glClearColor | f::glColorMask | f::glLogicOp => gl::COLOR_BUFFER_BIT,
        f::glClearDepth | f::glDepthFunc | f::glDepthMask => gl::DEPTH_BUFFER_BIT,
        f::glClearStencil | f::glStencilFunc | f::glStencilMask | f::glStencilOp => gl::STENCIL_BUFFER_BIT,
        f::glLightf | f::glLightModelf | f::glMaterialf | f::glColorMaterial | f::glShadeModel => gl::LIGHTING_BIT,
        f::glCullFace | f::glFrontFace | f::glPolygonMode | f::glPolygonOffset => gl::POLYGON_BIT,
        f::glBindTexture | f::glTexGenf => gl::TEXTURE_BIT,
        f::glViewport | f::glDepthRange => gl::VIEWPORT_BIT,
        f::glScissor => gl::SCISSOR_BIT,
        f::glFogf => gl::FOG_BIT,
        _ => 0,
    }
}
