//! Asks the driver for the attributes, uniforms and blocks of the current program.

use driver::{Live, gl};
use glapi::{Func, f, gl};
use glstate::live::{Interface, Uniform, UniformBlock, VertexInput};
use std::ffi::CStr;

const LONGEST_NAME: usize = 1024;

fn text(name: &[u8]) -> String {
    CStr::from_bytes_until_nul(name).map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

pub fn interface(live: &Live) -> Interface {
    let (program, has_blocks) =
        (live.integer(gl::CURRENT_PROGRAM), live.offers(31, 30, "GL_ARB_uniform_buffer_object"));
    let written = |query: &dyn Fn(*mut i32) -> u64| {
        let mut value = -1;
        query(&raw mut value);
        value
    };
    // SAFETY: every query here writes one integer through each pointer to one, and at most `LONGEST_NAME` bytes of a
    // name, with a NUL.
    unsafe {
        let indices = |pname: u32| 0..written(&|to| gl!(live, glGetProgramiv(program, pname, to))).max(0) as u32;
        let active = |func: Func, index: u32| {
            let (mut name, mut count, mut ty) = ([0u8; LONGEST_NAME], 0u32, 0u32);
            let outputs = [&raw mut count as u64, &raw mut ty as u64, name.as_mut_ptr() as u64];
            live.gl.call(func, &[[program.into(), index.into(), LONGEST_NAME as u64, 0].as_slice(), &outputs].concat());
            (name, count, ty)
        };
        let attribute = |index: u32| {
            let (name, count, ty) = active(f::glGetActiveAttrib, index);
            let location = u32::try_from(gl!(live, glGetAttribLocation(program, name.as_ptr())) as i32).ok()?;
            Some(VertexInput { name: text(&name), ty, count, location })
        };
        let uniform = |index: u32| {
            let (name, _, ty) = active(f::glGetActiveUniform, index);
            let ask = |pname: u32| {
                written(&|to| {
                    if has_blocks {
                        gl!(live, glGetActiveUniformsiv(program, 1, &raw const index, pname, to))
                    } else {
                        0
                    }
                })
            };
            Uniform {
                name: text(&name),
                ty,
                block: ask(gl::UNIFORM_BLOCK_INDEX).try_into().ok(),
                offset: ask(gl::UNIFORM_OFFSET) as u32,
                matrix_stride: ask(gl::UNIFORM_MATRIX_STRIDE) as u32,
                is_row_major: ask(gl::UNIFORM_IS_ROW_MAJOR) == 1,
            }
        };
        let block = |index: u32| {
            let mut name = [0u8; LONGEST_NAME];
            gl!(live, glGetActiveUniformBlockName(program, index, LONGEST_NAME, 0, name.as_mut_ptr()));
            let ask =
                |pname: u32| written(&|to| gl!(live, glGetActiveUniformBlockiv(program, index, pname, to))) as u32;
            UniformBlock {
                name: text(&name),
                binding: ask(gl::UNIFORM_BLOCK_BINDING),
                size: ask(gl::UNIFORM_BLOCK_DATA_SIZE),
            }
        };
        Interface {
            attributes: indices(gl::ACTIVE_ATTRIBUTES).filter_map(attribute).collect(),
            uniforms: indices(gl::ACTIVE_UNIFORMS).map(uniform).collect(),
            blocks: if has_blocks { indices(gl::ACTIVE_UNIFORM_BLOCKS).map(block).collect() } else { Vec::new() },
        }
    }
}
