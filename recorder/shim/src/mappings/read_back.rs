//! Reads a buffer without looking into a mapping that was made for writing.

use driver::{Live, gl};
use glapi::gl;

/// OpenGL ES 2 cannot. There GL never writes to a buffer either.
pub fn is_possible(live: &Live) -> bool {
    live.version.at_least(15, 30) || !live.version.es
}

/// The buffer has to exist, to reach that far, and to have no mapping but a persistent one.
pub fn read(live: &Live, buffer: u32, offset: usize, into: &mut [u8]) {
    let (length, to) = (into.len(), into.as_mut_ptr());
    // SAFETY: `length` bytes are written to `to`, and the other pointers are to one name.
    live.with_buffer(buffer, |target| unsafe {
        if !live.version.es {
            gl!(live, glGetBufferSubData(target, offset, length, to));
            return;
        }
        // ES can only map for reading, which a buffer's storage may forbid.
        let (before, mut copy) = (live.integer(gl::COPY_WRITE_BUFFER_BINDING), 0u32);
        gl!(live, glGenBuffers(1, &raw mut copy));
        gl!(live, glBindBuffer(gl::COPY_WRITE_BUFFER, copy));
        gl!(live, glBufferData(gl::COPY_WRITE_BUFFER, length, 0, gl::STREAM_READ));
        gl!(live, glCopyBufferSubData(target, gl::COPY_WRITE_BUFFER, offset, 0, length));
        let from = gl!(live, glMapBufferRange(gl::COPY_WRITE_BUFFER, 0, length, gl::MAP_READ_BIT)) as *const u8;
        if !from.is_null() {
            to.copy_from_nonoverlapping(from, length);
        }
        gl!(live, glBindBuffer(gl::COPY_WRITE_BUFFER, before));
        gl!(live, glDeleteBuffers(1, &raw const copy));
    });
}
