//! Records what the driver chose when it linked a program, so that another driver's choices can be mapped.

use crate::context::Current;
use crate::loader::PROGRAM;
use crate::stream::{SpinLock, Value};
use crate::sys::program_bytes;
use driver::gl;
use glapi::{Func, f, gl};
use std::ffi::CString;
use std::hash::{DefaultHasher, Hasher};

/// The hashes of the binaries that the driver has given the program in this run.
static BINARIES: SpinLock<Vec<u64>> = SpinLock::new(Vec::new());

fn hash(binary: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(binary);
    hasher.finish()
}

/// Calls a query that writes a name, given the room, where its length goes, and where it goes.
fn written_name(query: impl FnOnce(usize, *mut i32, *mut u8) -> u64) -> Vec<u8> {
    let (mut name, mut length) = ([0u8; 4096], 0i32);
    query(name.len(), &mut length, name.as_mut_ptr());
    name[..length.clamp(0, 4095) as usize].to_vec()
}

impl Current {
    fn program_parameter(&self, program: u32, pname: u32) -> u32 {
        let mut value = 0u32;
        // SAFETY: each parameter that we ask for is one integer.
        unsafe { gl!(self.live, glGetProgramiv(program, pname, &raw mut value)) };
        value
    }

    fn is_linked(&self, program: u32) -> bool {
        // SAFETY: no pointers.
        unsafe { gl!(self.live, glIsProgram(program)) != 0 && self.program_parameter(program, gl::LINK_STATUS) != 0 }
    }

    /// Records each active attribute or uniform, the latter with every element of an array.
    fn record_locations(&self, program: u32, event: Func, count: u32, [describe, locate]: [Func; 2]) {
        for index in 0..self.program_parameter(program, count) {
            let (mut size, mut ty) = (0u32, 0u32);
            let outputs = [&raw mut size as u64, &raw mut ty as u64];
            // SAFETY: there is room for each output.
            let name = written_name(|room, length, name| unsafe {
                let words =
                    [program.into(), index.into(), room as u64, length as u64, outputs[0], outputs[1], name as u64];
                self.live.gl.call(describe, &words)
            });
            let names = match name.strip_suffix(b"[0]") {
                Some(stem) if event == f::reelUniform => {
                    (0..size).map(|at| [stem, format!("[{at}]").as_bytes()].concat()).collect()
                }
                stem => vec![stem.unwrap_or(&name).to_vec()],
            };
            for name in names.into_iter().filter(|name| !name.is_empty() && !name.starts_with(b"gl_")) {
                let Ok(name) = CString::new(name) else { continue };
                // SAFETY: the name is a C string.
                let location = unsafe { self.live.gl.call(locate, &[program.into(), name.as_ptr() as u64]) };
                if (location as i64) < 0 {
                    break;
                }
                self.record(event, &[Value::Word(program.into()), Value::Word(location), Value::of(name.as_bytes())]);
            }
        }
    }

    /// After a link, but in the trace before it: a replay binds the attributes to the same locations.
    pub fn record_attributes(&self, program: u32) {
        if self.is_linked(program) {
            let queries = [f::glGetActiveAttrib, f::glGetAttribLocation];
            self.record_locations(program, f::reelAttribute, gl::ACTIVE_ATTRIBUTES, queries);
        }
    }

    pub fn record_uniforms(&self, program: u32) {
        if !self.is_linked(program) {
            return;
        }
        self.record_locations(
            program,
            f::reelUniform,
            gl::ACTIVE_UNIFORMS,
            [f::glGetActiveUniform, f::glGetUniformLocation],
        );
        let live = &self.live;
        let block = |interface: u32, index: u32, name: Vec<u8>| {
            let [program, interface, index] = [program, interface, index].map(|word| Value::Word(word.into()));
            self.record(f::reelBlock, &[program, interface, index, Value::of(&name)]);
        };
        // SAFETY: there is room for each output.
        unsafe {
            if live.offers(31, 30, "GL_ARB_uniform_buffer_object") {
                for index in 0..self.program_parameter(program, gl::ACTIVE_UNIFORM_BLOCKS) {
                    let name = written_name(|room, length, name| {
                        gl!(live, glGetActiveUniformBlockName(program, index, room, length, name))
                    });
                    block(gl::UNIFORM_BLOCK, index, name);
                }
            }
            if live.version.at_least(43, 0) {
                let (interface, mut count) = (gl::SHADER_STORAGE_BLOCK, 0u32);
                gl!(live, glGetProgramInterfaceiv(program, interface, gl::ACTIVE_RESOURCES, &raw mut count));
                for index in 0..count {
                    let name = written_name(|room, length, name| {
                        gl!(live, glGetProgramResourceName(program, interface, index, room, length, name))
                    });
                    block(interface, index, name);
                }
            }
        }
    }

    /// After `glUseProgram`. If the driver refused it, the program that stays in use is recorded as used again,
    /// since readers of the trace look up later uniform locations in the last one.
    pub fn record_program_in_use(&self, func: Func, asked: u32) {
        let in_use = self.live.integer(gl::CURRENT_PROGRAM);
        // A call that goes into a display list changes nothing either.
        if in_use != asked && asked != 0 && !self.in_primitive && !self.is_linked(asked) {
            self.plain(func, &[in_use.into()]);
        }
    }

    /// After `glGetProgramBinary`.
    ///
    /// # Safety
    /// `words` are its arguments.
    pub unsafe fn binary_saved(&self, words: &[u64]) {
        let program = words[0] as u32;
        let length =
            if self.is_linked(program) { self.program_parameter(program, gl::PROGRAM_BINARY_LENGTH) } else { 0 };
        if length == 0 || i64::from(length) > words[1] as i64 {
            return;
        }
        // SAFETY: the driver has just written this much.
        let Some(binary) = (unsafe { program_bytes(words[4], length.into()) }) else { return };
        let number = BINARIES.with(|binaries| {
            binaries.push(hash(binary));
            binaries.len()
        });
        self.plain(f::reelSaveBinary, &[program.into(), number as u64]);
    }

    /// In place of `glProgramBinary`. A binary from an earlier run has no source in the trace, and no other
    /// driver could load it. It is made to fail, as after a driver update, so the program compiles its source.
    ///
    /// # Safety
    /// `words` are its arguments.
    pub unsafe fn load_binary(&self, func: Func, words: &[u64]) {
        // SAFETY: the caller's.
        let binary = unsafe { program_bytes(words[2], (words[3] as i64).max(0) as u64) }.map(hash);
        let number = BINARIES.with(|binaries| binaries.iter().position(|&known| Some(known) == binary));
        let spoilt = [0u8; 16];
        let length = (words[3] as i64).min(spoilt.len() as i64) as u64;
        // SAFETY: the arguments are the program's, or ours.
        unsafe {
            if let Some(number) = number {
                PROGRAM.call(func, words);
                self.plain(f::reelLoadBinary, &[words[0], number as u64 + 1]);
                self.record_uniforms(words[0] as u32);
            } else {
                PROGRAM.call(func, &[words[0], words[1], spoilt.as_ptr() as u64, length]);
                self.record(
                    func,
                    &[Value::Word(words[0]), Value::Word(words[1]), Value::of(&spoilt), Value::Word(length)],
                );
            }
        }
    }
}
