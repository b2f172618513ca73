//! The GL registry as one table: every GL and GLES command with its arguments, pointer sizes, object
//! classes, effect on state, and what it reads, writes, draws and waits for.
//!
//! An argument is always a `u64` *word*: an integer extended by its sign, or the bits of a float.
//! This crate is compiled into the preload shim, so it depends on `std` alone.

#![forbid(unsafe_code)]

mod command;
mod effect;
mod enums;
mod extent;
pub mod pixels;
pub mod state;
mod version;
pub mod vertices;
mod work;

pub use command::{Class, Command, Func, MAX_SLOTS, Param, Scalar};
pub use effect::{Area, Conversion, Draw, DrawKind, Effect, Input, MatrixOp, Slot};
pub use enums::{bit_names, enum_name, gl};
pub use extent::{Access, Extent, Pointer, Target, buffer_binding, type_bytes, vertex_bytes};
pub use version::Version;
pub use work::{Drawn, Operand, Work};

include!(concat!(env!("OUT_DIR"), "/commands.rs"));

/// Extensions that the registry lacks and that add no commands, so need no rules.
const WITHOUT_COMMANDS: &[&str] = &[
    "GL_APPLE_packed_pixels",
    "GL_ATI_blend_equation_separate",
    "GL_ATI_texture_compression_3dc",
    "GL_EXT_compressed_ETC1_RGB8_sub_texture",
    "GL_EXT_demote_to_helper_invocation",
    "GL_EXT_frag_depth",
    "GL_EXT_texture_edge_clamp",
    "GL_EXT_texture_rectangle",
    "GL_INTEL_shader_atomic_float_minmax",
    "GL_MESA_texture_signed_rgba",
    "GL_NV_ES1_1_compatibility",
    "GL_OES_EGL_sync",
    "GL_OES_depth_texture_cube_map",
    "GL_SUN_multi_draw_arrays",
];

/// Whether a program that uses the extension can be recorded. The shim hides the others.
pub fn extension_is_recordable(name: &str) -> bool {
    match EXTENSIONS.binary_search_by_key(&name, |row| row.0) {
        Ok(row) => EXTENSIONS[row].1,
        Err(_) => WITHOUT_COMMANDS.contains(&name),
    }
}
