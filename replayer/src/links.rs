//! Finds GLSL programs that linked for the recorded program and do not link here.

use driver::{Live, gl};
use glapi::{Func, f, gl};

/// More than a program has stages.
const MOST_SHADERS: usize = 32;

#[derive(Clone)]
pub struct RefusedProgram {
    /// Its recorded name, and the frame that uses it first.
    pub name: u32,
    pub frame: u64,
    /// The driver's first error.
    pub log: String,
}

impl std::fmt::Display for RefusedProgram {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let RefusedProgram { name, frame, log } = self;
        write!(out, "program {name}, which frame {frame} uses, does not link on this driver ({log})")
    }
}

impl RefusedProgram {
    pub fn into_error(self) -> anyhow::Error {
        anyhow::anyhow!("the replay differs from the recording: {self}")
    }
}

/// The first line of an object's log that reports an error.
fn first_error(live: &Live, get_log: Func, object: u32) -> Option<String> {
    let (mut log, mut length) = (vec![0u8; 1 << 16], 0i32);
    // SAFETY: the size is the buffer's.
    unsafe {
        live.gl.call(get_log, &[object.into(), log.len() as u64, &raw mut length as u64, log.as_mut_ptr() as u64])
    };
    log.truncate(length.max(0) as usize);
    String::from_utf8_lossy(&log).lines().find(|line| line.to_lowercase().contains("error")).map(str::to_owned)
}

/// `None` if the `program` that the driver knows has linked.
pub fn refused(live: &Live, program: u32, name: u32, frame: u64) -> Option<RefusedProgram> {
    let (mut status, mut shaders, mut count) = (1u32, [0u32; MOST_SHADERS], 0u32);
    // SAFETY: there is room for each answer.
    unsafe {
        gl!(live, glGetProgramiv(program, gl::LINK_STATUS, &raw mut status));
        if status != 0 {
            return None;
        }
        gl!(live, glGetAttachedShaders(program, MOST_SHADERS, &raw mut count, shaders.as_mut_ptr()));
    }
    // A link only says that a shader did not compile, and the shader says why.
    let log = shaders.iter().take(count as usize).find_map(|&shader| first_error(live, f::glGetShaderInfoLog, shader));
    let log = log.or_else(|| first_error(live, f::glGetProgramInfoLog, program));
    Some(RefusedProgram { name, frame, log: log.unwrap_or_else(|| "it gives no reason".to_owned()) })
}
